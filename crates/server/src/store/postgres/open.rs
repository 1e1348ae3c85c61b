//! Reaching the database, and bringing its tables to this release's format.

use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Manager, Object, Pool};
use tokio_postgres::GenericClient;

use super::address::Address;
use super::{describe, pooler};
use crate::StoreError;

/// Each step raises the format version by one. A released step never changes.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];

const CONNECTIONS: usize = 8;
const OLDEST_SERVER: i32 = 14;
const FIRST_CONTACT: Duration = Duration::from_secs(20);

/// A plan made while a table was empty would go on scanning it. The rest undo server defaults that would be unsafe.
/// Only someone else's work, such as `VACUUM FULL`, holds a lock for seconds, and callers should not hang on it.
pub(super) const SETTINGS: &str = "
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
    SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = '5s';
    SET lock_timeout = '5s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';";

pub(super) fn address(url: &str) -> Result<Address, StoreError> {
    let address = Address::read(url, |name| std::env::var(name).ok().filter(|value| !value.is_empty()));
    address.map_err(|cause| StoreError::Open { path: "on PostgreSQL".into(), cause })
}

async fn first_contact<T>(address: &Address, work: impl Future<Output = Result<T, String>>) -> Result<T, StoreError> {
    let outcome = tokio::time::timeout(FIRST_CONTACT, work).await.unwrap_or_else(|_| Err("it does not answer".into()));
    outcome.map_err(|cause| StoreError::Open { path: address.label().into(), cause })
}

pub(super) async fn check_pooler(address: &Address) -> Result<(), StoreError> {
    let deaf =
        "LISTEN hears nothing there, as through a pooler in transaction mode; connect directly, or in session mode";
    let check = async {
        let is_heard = pooler::passes_news(address).await.map_err(|error| describe(&error))?;
        if is_heard { Ok(()) } else { Err(deaf.into()) }
    };
    first_contact(address, check).await
}

/// A pool, and its first connection.
pub(super) async fn reach(address: &Address) -> Result<(Pool, Object), StoreError> {
    let set_up = Hook::async_fn(|client, _| {
        Box::pin(async { client.batch_execute(SETTINGS).await.map_err(HookError::Backend) })
    });
    let pool = Pool::builder(Manager::new(address.config.clone(), address.tls.clone()));
    let pool = pool.max_size(CONNECTIONS).post_create(set_up).build().expect("a pool without time-outs can be built");
    let connect = async {
        let client = pool.get().await.map_err(|error| describe(&error))?;
        let row = client.query_one("SELECT current_setting('server_version_num')::int / 10000", &[]).await;
        match row.map_err(|error| describe(&error))?.get::<_, i32>(0) {
            old @ ..OLDEST_SERVER => Err(format!("it is PostgreSQL {old}, and Nuncio needs {OLDEST_SERVER} or later")),
            _ => Ok(client),
        }
    };
    let client = first_contact(address, connect).await?;
    Ok((pool, client))
}

/// The format version, which is 0 where there are no tables yet.
pub(super) async fn format(db: &impl GenericClient, label: &str) -> Result<i64, StoreError> {
    let exists = "SELECT FROM pg_tables WHERE tablename = 'nuncio_store' AND schemaname = ANY (current_schemas(false))";
    if db.execute(exists, &[]).await? == 0 {
        return Ok(0);
    }
    let (found, known) =
        (db.query_one("SELECT format FROM nuncio_store", &[]).await?.try_get(0)?, MIGRATIONS.len() as i64);
    if found > known { Err(StoreError::TooNew { path: label.into(), found, known }) } else { Ok(found) }
}

/// Gives the store's id.
pub(super) async fn migrate(db: &mut tokio_postgres::Client, label: &str) -> Result<String, StoreError> {
    let migrate = async {
        let transaction = db.transaction().await?;
        // Replicas that start together take turns.
        transaction.batch_execute("SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(1314213445, 0)").await?;
        let found = format(&transaction, label).await?;
        for step in &MIGRATIONS[found.max(0) as usize..] {
            transaction.batch_execute(step).await?;
        }
        let stamp = "UPDATE nuncio_store SET format = $1 RETURNING id";
        let id = transaction.query_one(stamp, &[&(MIGRATIONS.len() as i64)]).await?.try_get(0)?;
        transaction.commit().await?;
        Ok(id)
    };
    migrate.await.map_err(|error| match error {
        StoreError::Failed(cause) => StoreError::Open { path: label.into(), cause },
        other => other,
    })
}
