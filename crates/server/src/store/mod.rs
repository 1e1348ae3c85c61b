//! Where tasks are kept.
//!
//! A store holds rows of bytes and no task rules. An unfinished task is its log; a finished one is also folded into
//! its row, so that reading it costs one look-up.

mod cluster;
#[cfg(test)]
mod contract;
mod crashing;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;
mod survey;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use nuncio_a2a::{ContextId, TaskId, TaskState};
use serde::{Deserialize, Serialize};

pub(crate) use self::cluster::{Cluster, Holder, News};
pub(crate) use self::survey::{Sighting, Survey, Sweep};

/// Where a server keeps its tasks.
#[derive(Clone)]
pub struct Store(pub(crate) Arc<dyn Backend>);

impl Store {
    /// Where a server keeps its tasks unless it is given a store.
    pub const DEFAULT_PATH: &str = ".nuncio/nuncio.db";

    /// Opens or creates a SQLite store, and its folder. Only one server can have it open.
    pub fn sqlite(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Ok(Self(Arc::new(sqlite::Sqlite::open(path.as_ref())?)))
    }

    /// Opens a PostgreSQL store, and makes or upgrades its tables. Any number of servers can share the database, each
    /// with a `Store` of its own.
    ///
    /// `url` is libpq's, and variables such as `PGPASSWORD` fill in what it leaves out.
    #[cfg(feature = "postgres")]
    pub async fn postgres(url: &str) -> Result<Self, StoreError> {
        Ok(Self(Arc::new(postgres::Postgres::open(url).await?)))
    }

    /// A store that is lost when the process ends. It keeps the most recently changed 128 MiB of tasks.
    pub fn memory() -> Self {
        Self::memory_capped(128 << 20)
    }

    /// A memory store that keeps about `bytes` of tasks. Running tasks are never dropped.
    pub fn memory_capped(bytes: usize) -> Self {
        Self(Arc::new(memory::Memory::new(bytes)))
    }

    /// What agents have [counted](crate::TaskHandle::count), by day, app and name.
    #[doc(hidden)]
    pub async fn usage(&self) -> Result<Vec<Usage>, StoreError> {
        self.0.usage().await
    }

    /// The same for the SQLite store at `path`, whether or not a server has it open. It changes nothing.
    #[doc(hidden)]
    pub fn usage_in(path: impl AsRef<Path>) -> Result<Vec<Usage>, StoreError> {
        sqlite::usage_in(path.as_ref())
    }

    /// The same for the PostgreSQL store at `url`. It changes nothing.
    #[cfg(feature = "postgres")]
    #[doc(hidden)]
    pub async fn usage_in_postgres(url: &str) -> Result<Vec<Usage>, StoreError> {
        postgres::usage_in(url).await
    }
}

/// How much of one thing an app counted in one day.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Days since the Unix epoch, in UTC.
    pub day: i64,
    /// The app's id.
    pub app: String,
    /// What was counted.
    pub name: String,
    /// The sum.
    pub count: u64,
}

/// Why a store cannot be opened, read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another server holds the store's lock.
    #[error("{} is in use by another server; stop that one, or give this one a --store of its own", .0.display())]
    InUse(PathBuf),
    /// A later release wrote the store.
    #[error("{} has format version {found}, and this release reads up to {known}; upgrade Nuncio", path.display())]
    TooNew {
        /// The store.
        path: PathBuf,
        /// Its format version.
        found: i64,
        /// The newest that this release reads.
        known: i64,
    },
    /// The file is some other program's database.
    #[error("{} is not a Nuncio store", .0.display())]
    Foreign(PathBuf),
    /// The store cannot be opened.
    #[error("cannot open the store {}: {cause}", path.display())]
    Open {
        /// The store.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// A read or a write failed.
    #[error("the store failed: {0}")]
    Failed(String),
}

impl From<StoreError> for nuncio_a2a::Error {
    // An outage must never read as "no such task".
    fn from(error: StoreError) -> Self {
        tracing::error!("{error}");
        Self::new(nuncio_a2a::ErrorKind::Unavailable, "The task store is not available; try again shortly")
    }
}

/// Whose tasks. No read reaches outside the scope that it names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Scope {
    pub(crate) app: Arc<str>,
    pub(crate) caller: Arc<str>,
}

/// What a store knows of a task without reading its bytes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Head {
    pub(crate) id: TaskId,
    pub(crate) context_id: ContextId,
    pub(crate) state: TaskState,
    /// Microseconds since the epoch.
    pub(crate) status_time: i64,
    /// How many writes the task has had. It fences writers: each write must follow the one before.
    pub(crate) version: u64,
    /// The number of its newest event.
    pub(crate) last_event: u64,
}

/// A caller's own name for a task: an idempotency key, or an id chosen under A2A 0.1. In a shared store, a context's
/// newest turn has a name too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Name {
    pub(crate) name: String,
    pub(crate) task_id: TaskId,
    /// Tells a repeated request from another one under the same name.
    pub(crate) fingerprint: Vec<u8>,
    /// In a write, the task that had the name when it was looked up.
    pub(crate) replaces: Option<TaskId>,
}

/// All that has happened to one task since its last write.
#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub(crate) scope: Scope,
    pub(crate) head: Head,
    /// The state in the write before, if there was one.
    pub(crate) previous_state: Option<TaskState>,
    /// Work is owed on the task, so another server must take it over if this one dies.
    pub(crate) leased: bool,
    pub(crate) wake_at: Option<i64>,
    /// Public events, a line each.
    pub(crate) events: Bytes,
    /// Private notes, a line each.
    pub(crate) notes: Bytes,
    /// The whole task, in the write that finishes it.
    pub(crate) folded: Option<Bytes>,
    pub(crate) names: Vec<Name>,
    /// Additions to the app's usage: day, name and count.
    pub(crate) usage: Vec<(i64, &'static str, u64)>,
}

impl Write {
    pub(crate) fn size(&self) -> usize {
        self.events.len() + self.notes.len() + self.folded.as_ref().map_or(0, Bytes::len)
    }
}

/// How much of a task to read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    /// The folded task or, where there is none, the events.
    Public,
    Everything,
}

#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub(crate) head: Head,
    pub(crate) holder: Holder,
    pub(crate) folded: Option<Bytes>,
    pub(crate) events: Vec<Bytes>,
    pub(crate) notes: Vec<Bytes>,
}

impl Stored {
    pub(crate) fn size(&self) -> usize {
        self.folded.iter().chain(&self.events).chain(&self.notes).map(Bytes::len).sum()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    pub(crate) context_id: Option<ContextId>,
    pub(crate) state: Option<TaskState>,
    /// The earliest status time.
    pub(crate) since: Option<i64>,
    /// The status time and id of the last task on the page before.
    pub(crate) after: Option<(i64, TaskId)>,
    pub(crate) limit: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Page {
    pub(crate) tasks: Vec<Stored>,
    pub(crate) more: bool,
    pub(crate) total: u64,
    size: usize,
}

impl Page {
    /// A page of large tasks ends early, so that one list cannot fill the memory.
    pub(crate) const MAX_SIZE: usize = 32 << 20;

    fn is_full(&self, filter: &Filter) -> bool {
        self.tasks.len() >= filter.limit || self.size >= Self::MAX_SIZE
    }

    fn push(&mut self, task: Stored) {
        self.size += task.size();
        self.tasks.push(task);
    }
}

/// Expiry goes in short steps, so that tasks' writes get in between.
const EXPIRY_BATCH: usize = 500;

/// Begins each note that later turns of the context may read.
const JOURNAL_MARK: &[u8] = br#"{"journal":"#;

/// What its context keeps of an expired task's notes.
fn history_of(notes: &[Bytes]) -> Option<Bytes> {
    notes.iter().any(|lines| memchr::memmem::find(lines, JOURNAL_MARK).is_some()).then(|| notes.concat().into())
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Expired {
    /// Tasks that are as old, but wait for an answer.
    pub(crate) waiting: Vec<(Scope, TaskId)>,
    /// There may be more than one step has dealt with.
    pub(crate) more: bool,
}

impl Expired {
    /// Takes the finished tasks out of a batch of old ones.
    fn sort(batch: Vec<((Scope, TaskId), bool)>) -> (Vec<(Scope, TaskId)>, Self) {
        let (mut finished, mut expired) = (Vec::new(), Self { waiting: Vec::new(), more: batch.len() == EXPIRY_BATCH });
        for (task, is_finished) in batch {
            if is_finished { &mut finished } else { &mut expired.waiting }.push(task);
        }
        (finished, expired)
    }
}

pub(crate) type Answer<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// What every store does. `contract` holds each to it.
pub(crate) trait Backend: Survey + Send + Sync + 'static {
    /// Made up when the store was made, and the same for every server that opens it.
    fn id(&self) -> &str;

    fn cluster(&self) -> Option<&dyn Cluster> {
        None
    }

    /// Makes the writes durable, all or none, and tells for each whether it was taken. A write is refused unless
    /// its version is one more than the stored one.
    fn commit(&self, writes: Arc<[Write]>) -> Answer<'_, Vec<bool>>;

    fn read<'a>(&'a self, scope: &'a Scope, id: &'a TaskId, depth: Depth) -> Answer<'a, Option<Stored>>;

    /// Newest status first, at [`Depth::Public`].
    fn list<'a>(&'a self, scope: &'a Scope, filter: Filter) -> Answer<'a, Page>;

    fn resolve<'a>(&'a self, scope: &'a Scope, name: &'a str) -> Answer<'a, Option<Name>>;

    /// A context's unfinished tasks, in the order of their first writes.
    fn unfinished<'a>(&'a self, scope: &'a Scope, context_id: &'a ContextId) -> Answer<'a, Vec<TaskId>>;

    /// The status times and notes of a context's finished tasks from before a status time, newest first.
    fn past_notes<'a>(
        &'a self,
        scope: &'a Scope,
        context_id: &'a ContextId,
        before: i64,
        limit: usize,
    ) -> Answer<'a, Vec<(i64, Vec<Bytes>)>>;

    /// Takes the leases of an app's tasks whose server is gone or whose time to wake has come, oldest first.
    /// That may raise their versions.
    fn claim<'a>(&'a self, app: &'a Arc<str>, now: i64) -> Answer<'a, Vec<(Scope, TaskId)>>;

    /// Sorted by day, app and name.
    fn usage(&self) -> Answer<'_, Vec<Usage>>;

    /// Drops the events, but not the notes, of tasks that finished before a time and are not leased.
    fn drop_events(&self, finished_before: i64) -> Answer<'_, ()>;

    /// Removes a batch of an app's tasks that finished before a time and are not leased, with their names. Their
    /// journals stay among the [past notes](Backend::past_notes) until their context has no task left.
    fn expire<'a>(&'a self, app: &'a Arc<str>, before: i64) -> Answer<'a, Expired>;

    /// Removes all that a context holds, and tells how many tasks that was. Removes nothing and gives `None` if one
    /// is unfinished or, with `spares_leased`, leased.
    fn delete<'a>(
        &'a self,
        scope: &'a Scope,
        context_id: &'a ContextId,
        spares_leased: bool,
    ) -> Answer<'a, Option<usize>>;
}
