//! The SQLite store: one file, one server, one sync for each group of writes.

mod open;
mod read;
mod remove;
mod survey;
mod wal;
mod write;

use std::fs::File;
use std::future::ready;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use nuncio_a2a::{ContextId, TaskId};
use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags};

use self::wal::Wal;
use super::{Answer, Backend, Depth, Expired, Filter, Name, Page, Scope, StoreError, Stored, Usage, Write};

pub(super) struct Sqlite(Arc<Connections>);

// The fields drop in this order: the writer, which folds the log into the file, closes last, and then the lock goes.
struct Connections {
    path: PathBuf,
    id: String,
    epoch: i64,
    readers: Mutex<Vec<Connection>>,
    writer: Mutex<(Connection, Wal)>,
    _lock: File,
}

#[doc(hidden)]
impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Connections {
    const IDLE_READERS: usize = 8;

    /// Runs `read` on one consistent view of the store.
    fn read<T>(&self, read: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        let idle = self.readers.lock().pop();
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = idle.map_or_else(|| Connection::open_with_flags(&self.path, flags), Ok)?;
        connection.prepare_cached("BEGIN")?.execute([])?;
        let value = read(&connection)?;
        connection.prepare_cached("COMMIT")?.execute([])?;
        let mut readers = self.readers.lock();
        if readers.len() < Self::IDLE_READERS {
            readers.push(connection);
        }
        Ok(value)
    }

    fn write<T>(&self, write: impl FnOnce(&Connection, i64) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        let (connection, wal) = &mut *self.writer.lock();
        let transaction = connection.transaction()?;
        let value = write(&transaction, self.epoch)?;
        transaction.commit()?;
        wal.tend(connection);
        Ok(value)
    }

    /// Has the rows that were just removed erased from the files too.
    fn erase_soon(&self) {
        self.writer.lock().1.holds_removed = true;
    }
}

impl Sqlite {
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        let open::Opened { connection, id, epoch, lock } = open::open(path)?;
        let path = connection.path().map_or_else(|| path.into(), PathBuf::from);
        let (readers, writer) = (Mutex::default(), Mutex::new((connection, Wal::of(&path))));
        Ok(Self(Arc::new(Connections { path, id, epoch, readers, writer, _lock: lock })))
    }

    /// Reads on the calling thread: a look-up by key costs less than waking another.
    fn look_up<'a, T: Send + 'a>(&self, read: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Answer<'a, T> {
        Box::pin(ready(self.0.read(read)))
    }

    fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connections) -> Result<T, StoreError> + Send + 'static,
    ) -> Answer<'static, T> {
        let connections = self.0.clone();
        let job = tokio::task::spawn_blocking(move || work(&connections));
        Box::pin(async move { job.await.map_err(|error| StoreError::Failed(error.to_string()))? })
    }
}

pub(super) fn usage_in(path: &Path) -> Result<Vec<Usage>, StoreError> {
    match open::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)? {
        (_, 0) => Ok(Vec::new()),
        (connection, _) => Ok(read::usage(&connection)?),
    }
}

impl Backend for Sqlite {
    fn id(&self) -> &str {
        &self.0.id
    }

    fn commit(&self, writes: Arc<[Write]>) -> Answer<'_, Vec<bool>> {
        self.off_thread(move |store| store.write(|db, epoch| write::commit(db, epoch, &writes)))
    }

    fn read<'a>(&'a self, scope: &'a Scope, id: &'a TaskId, depth: Depth) -> Answer<'a, Option<Stored>> {
        self.look_up(|db| read::task(db, scope, id, depth))
    }

    fn list<'a>(&'a self, scope: &'a Scope, filter: Filter) -> Answer<'a, Page> {
        let scope = scope.clone();
        self.off_thread(move |store| store.read(|db| read::list(db, &scope, &filter)))
    }

    fn resolve<'a>(&'a self, scope: &'a Scope, name: &'a str) -> Answer<'a, Option<Name>> {
        self.look_up(|db| read::name(db, scope, name))
    }

    fn unfinished<'a>(&'a self, scope: &'a Scope, context_id: &'a ContextId) -> Answer<'a, Vec<TaskId>> {
        self.look_up(|db| read::unfinished(db, scope, context_id))
    }

    fn past_notes<'a>(
        &'a self,
        scope: &'a Scope,
        context_id: &'a ContextId,
        before: i64,
        limit: usize,
    ) -> Answer<'a, Vec<(i64, Vec<Bytes>)>> {
        self.look_up(|db| read::past_notes(db, scope, context_id, before, limit))
    }

    fn claim<'a>(&'a self, app: &'a Arc<str>, now: i64) -> Answer<'a, Vec<(Scope, TaskId)>> {
        let app = app.clone();
        self.off_thread(move |store| store.write(|db, epoch| write::claim(db, epoch, &app, now)))
    }

    fn usage(&self) -> Answer<'_, Vec<Usage>> {
        self.off_thread(|store| store.read(read::usage))
    }

    fn expire<'a>(&'a self, app: &'a Arc<str>, before: i64) -> Answer<'a, Expired> {
        let app = app.clone();
        self.off_thread(move |store| {
            let (finished, expired) = Expired::sort(store.read(|db| remove::expired(db, &app, before))?);
            if !finished.is_empty() {
                store.write(|db, _| remove::tasks(db, &finished, true))?;
                store.erase_soon();
            }
            Ok(expired)
        })
    }

    fn delete<'a>(
        &'a self,
        scope: &'a Scope,
        context_id: &'a ContextId,
        spares_leased: bool,
    ) -> Answer<'a, Option<usize>> {
        let (scope, context_id) = (scope.clone(), context_id.clone());
        self.off_thread(move |store| {
            let removed = store.write(|db, _| remove::context(db, &scope, &context_id, spares_leased))?;
            if removed.is_some_and(|tasks| tasks > 0) {
                store.erase_soon();
            }
            Ok(removed)
        })
    }

    fn drop_events(&self, finished_before: i64) -> Answer<'_, ()> {
        self.off_thread(move |store| {
            let expired = store.read(|db| read::with_expired_events(db, finished_before))?;
            // Short transactions, so that tasks' writes get in between.
            expired.chunks(256).try_for_each(|ids| store.write(|db, _| write::drop_events(db, ids)))
        })
    }
}
