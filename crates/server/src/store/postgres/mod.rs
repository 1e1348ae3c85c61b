//! The PostgreSQL store, which any number of servers can share. Each change is one call of a function in
//! `schema.sql`, so it takes one round trip, and a server that freezes holds no lock.

mod address;
mod open;
mod pooler;
mod read;
mod replica;
mod survey;
mod tls;
mod write;

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use deadpool_postgres::{Object, Pool};
use nuncio_a2a::{ContextId, TaskId};
use parking_lot::Mutex;
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use self::replica::Replica;
use super::{
    Answer, Backend, Cluster, Depth, EXPIRY_BATCH, Expired, Filter, JOURNAL_MARK, Name, Page, Scope, StoreError,
    Stored, Usage, Write,
};

/// Joins the pieces of a key. No UTF-8 text holds it.
const JOINT: u8 = 0xFF;

type Values<'a> = [&'a (dyn ToSql + Sync)];

pub(super) struct Postgres {
    id: String,
    pool: Pool,
    replica: Replica,
    groups: Mutex<write::Groups>,
    /// The apps whose last claim may have taken leases without saying so.
    unsure: Mutex<HashSet<Arc<str>>>,
}

/// The innermost cause that names the trouble. The server's details are left out, since they can quote a row.
fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let mut chain = std::iter::successors(Some(error), |error| error.source());
    match chain.find_map(|error| error.downcast_ref::<tokio_postgres::Error>()) {
        Some(error) => error.as_db_error().map_or_else(|| crate::causes(error), |error| error.message().to_owned()),
        None => error.to_string(),
    }
}

#[doc(hidden)]
impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Failed(describe(&error))
    }
}

impl Scope {
    fn key(&self) -> Vec<u8> {
        [self.app.as_bytes(), self.caller.as_bytes()].join(&JOINT)
    }

    /// The key of a context or a name.
    fn key_of(&self, name: &str) -> Vec<u8> {
        [self.app.as_bytes(), self.caller.as_bytes(), name.as_bytes()].join(&JOINT)
    }
}

/// The last piece of the key in a column, which is all of a plain one.
fn text<T: for<'a> From<&'a str>>(row: &Row, column: usize) -> Result<T, StoreError> {
    let piece = row.try_get::<_, &[u8]>(column)?.rsplit(|byte| *byte == JOINT).next().unwrap_or_default();
    Ok(str::from_utf8(piece).map_err(|error| StoreError::Failed(error.to_string()))?.into())
}

/// Reads a row that begins with a scope's key and a task's id.
fn task_of(app: &Arc<str>, row: &Row) -> Result<(Scope, TaskId), StoreError> {
    Ok((Scope { app: app.clone(), caller: text(row, 0)? }, text(row, 1)?))
}

/// A connection that is closed, and not used again, if its query is dropped half way.
struct Borrowed(Option<Object>);

impl Drop for Borrowed {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

impl Postgres {
    pub(super) async fn open(url: &str) -> Result<Self, StoreError> {
        let address = open::address(url)?;
        open::check_pooler(&address).await?;
        let (pool, mut client) = open::reach(&address).await?;
        let id = open::migrate(&mut client, &address.label()).await?;
        Ok(Self { id, pool, replica: Replica::new(address), groups: Mutex::default(), unsure: Mutex::default() })
    }

    /// Fails as soon as the database is known to be away, however long a connection would take to notice.
    async fn with<T>(&self, work: impl AsyncFnOnce(&Object) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let work = async {
            let client = self.pool.get().await.map_err(|error| StoreError::Failed(describe(&error)))?;
            let mut borrowed = Borrowed(None);
            let value = work(borrowed.0.insert(client)).await?;
            borrowed.0 = None;
            Ok(value)
        };
        let contact = self.replica.contact();
        contact.run_until_cancelled(work).await.ok_or_else(|| StoreError::Failed("the database is away".into()))?
    }

    async fn query(&self, sql: &str, values: &Values<'_>) -> Result<Vec<Row>, StoreError> {
        self.with(async |db| Ok(db.query(&db.prepare_cached(sql).await?, values).await?)).await
    }

    async fn query_one(&self, sql: &str, values: &Values<'_>) -> Result<Row, StoreError> {
        self.query(sql, values).await?.pop().ok_or_else(|| StoreError::Failed("a query gave no row".into()))
    }
}

pub(super) async fn usage_in(url: &str) -> Result<Vec<Usage>, StoreError> {
    let address = open::address(url)?;
    let (_pool, client) = open::reach(&address).await?;
    match open::format(&**client, &address.label()).await? {
        0 => Ok(Vec::new()),
        _ => read::usage(&client).await,
    }
}

impl Backend for Postgres {
    fn id(&self) -> &str {
        &self.id
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        Some(self)
    }

    fn commit(&self, writes: Arc<[Write]>) -> Answer<'_, Vec<bool>> {
        Box::pin(self.commit_group(writes))
    }

    fn read<'a>(&'a self, scope: &'a Scope, id: &'a TaskId, depth: Depth) -> Answer<'a, Option<Stored>> {
        Box::pin(self.task(scope, id, depth, 0))
    }

    fn list<'a>(&'a self, scope: &'a Scope, filter: Filter) -> Answer<'a, Page> {
        Box::pin(async move { self.with(async |db| read::list(db, scope, &filter, self.replica.id()).await).await })
    }

    fn resolve<'a>(&'a self, scope: &'a Scope, name: &'a str) -> Answer<'a, Option<Name>> {
        Box::pin(async move {
            let sql = "SELECT task_id, fingerprint FROM nuncio_names WHERE key = $1";
            let Some(row) = self.query(sql, &[&scope.key_of(name)]).await?.pop() else { return Ok(None) };
            Ok(Some(Name { name: name.into(), task_id: text(&row, 0)?, fingerprint: row.try_get(1)?, replaces: None }))
        })
    }

    fn unfinished<'a>(&'a self, scope: &'a Scope, context_id: &'a ContextId) -> Answer<'a, Vec<TaskId>> {
        Box::pin(async move {
            let sql = "SELECT id FROM nuncio_tasks WHERE session = $1 AND folded IS NULL ORDER BY position";
            self.query(sql, &[&scope.key_of(context_id)]).await?.iter().map(|row| text(row, 0)).collect()
        })
    }

    fn past_notes<'a>(
        &'a self,
        scope: &'a Scope,
        context_id: &'a ContextId,
        before: i64,
        limit: usize,
    ) -> Answer<'a, Vec<(i64, Vec<Bytes>)>> {
        Box::pin(async move {
            let rows = self.query(read::PAST_NOTES, &[&scope.key_of(context_id), &before, &(limit as i64)]).await?;
            rows.iter().map(|row| Ok((row.try_get(0)?, read::segments(row, 1)?))).collect()
        })
    }

    fn claim<'a>(&'a self, app: &'a Arc<str>, now: i64) -> Answer<'a, Vec<(Scope, TaskId)>> {
        Box::pin(async move {
            let with_own = !self.unsure.lock().insert(app.clone());
            let values: &Values = &[&self.replica.id(), &&**app, &now, &with_own];
            let rows = self.query("SELECT * FROM nuncio_claim($1, $2, $3, $4)", values).await?;
            self.unsure.lock().remove(app);
            rows.iter().map(|row| task_of(app, row)).collect()
        })
    }

    fn usage(&self) -> Answer<'_, Vec<Usage>> {
        Box::pin(async move { self.with(async |db| read::usage(db).await).await })
    }

    fn drop_events(&self, finished_before: i64) -> Answer<'_, ()> {
        let sql = "
            DELETE FROM nuncio_events WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM nuncio_events
                WHERE (SELECT folded IS NOT NULL AND lease IS NULL AND status_time < $1 FROM nuncio_tasks WHERE id = task_id)
                    AND (SELECT pg_try_advisory_xact_lock(1314213445, 1))
                FOR UPDATE SKIP LOCKED
            ))";
        Box::pin(async move { self.query(sql, &[&finished_before]).await.map(drop) })
    }

    fn expire<'a>(&'a self, app: &'a Arc<str>, before: i64) -> Answer<'a, Expired> {
        Box::pin(async move {
            let values: &Values = &[&app.as_bytes(), &before, &(EXPIRY_BATCH as i64), &JOURNAL_MARK];
            let rows = self.query("SELECT * FROM nuncio_expire($1, $2, $3, $4)", values).await?;
            let waiting = rows.iter().filter(|row| !row.get::<_, bool>(2)).map(|row| task_of(app, row));
            Ok(Expired { waiting: waiting.collect::<Result<_, _>>()?, more: rows.len() == EXPIRY_BATCH })
        })
    }

    fn delete<'a>(
        &'a self,
        scope: &'a Scope,
        context_id: &'a ContextId,
        spares_leased: bool,
    ) -> Answer<'a, Option<usize>> {
        Box::pin(async move {
            let values: &Values =
                &[&self.replica.id(), &scope.app.as_bytes(), &scope.key_of(context_id), &spares_leased];
            let row = self.query_one("SELECT nuncio_delete($1, $2, $3, $4)", values).await?;
            Ok(row.try_get::<_, Option<i64>>(0)?.map(|tasks| tasks as usize))
        })
    }
}
