//! Opening a store file: its lock, its mode and its format version.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::path::Path;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::StoreError;

/// Each step raises the format version by one. A released step never changes.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];

/// "NUNC"
const APPLICATION_ID: i64 = 0x4E55_4E43;

pub(super) struct Opened {
    pub(super) connection: Connection,
    pub(super) id: String,
    pub(super) epoch: i64,
    pub(super) lock: File,
}

pub(super) fn open(path: &Path) -> Result<Opened, StoreError> {
    let lock = create_files(path).map_err(|error| cannot_open(path, error))?;
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => StoreError::InUse(path.into()),
        TryLockError::Error(error) => cannot_open(path, error),
    })?;
    let (mut connection, version) = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    #[cfg(unix)]
    if let Err(error) = make_private(path) {
        tracing::warn!("other users may be able to read {}, whose mode cannot be changed: {error}", path.display());
    }
    let (id, epoch) = prepare(&mut connection, version).map_err(|error| cannot_open(path, error))?;
    Ok(Opened { connection, id, epoch, lock })
}

/// A connection to a store that this release can read, and its format version, which is 0 for an empty file.
pub(super) fn connect(path: &Path, access: OpenFlags) -> Result<(Connection, i64), StoreError> {
    let refused = |error: rusqlite::Error| match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => StoreError::Foreign(path.into()),
        _ => cannot_open(path, error),
    };
    let file = path.canonicalize().map_err(|error| cannot_open(path, error))?;
    let connection = Connection::open_with_flags(file, access | OpenFlags::SQLITE_OPEN_NO_MUTEX).map_err(refused)?;
    let (owner, found, tables) = identify(&connection).map_err(refused)?;
    let known = MIGRATIONS.len() as i64;
    if owner != APPLICATION_ID && (owner, found, tables) != (0, 0, 0) {
        return Err(StoreError::Foreign(path.into()));
    }
    if found > known {
        return Err(StoreError::TooNew { path: path.into(), found, known });
    }
    Ok((connection, found))
}

fn cannot_open(path: &Path, cause: impl ToString) -> StoreError {
    StoreError::Open { path: path.into(), cause: cause.to_string() }
}

/// Makes the database file private before SQLite sees it, since the log files copy its mode. Gives the lock file.
fn create_files(path: &Path) -> io::Result<File> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    // The default folder lies in the working one, which is often a repository.
    if path == Path::new(crate::Store::DEFAULT_PATH) && !path.exists() {
        fs::write(folder.join(".gitignore"), "*\n")?;
    }
    let mut private = OpenOptions::new();
    private.write(true).create(true).truncate(false);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600);
    // Closing any handle to an open database would drop this process's SQLite locks on it.
    if !path.is_file() {
        private.open(path)?;
    }
    // Beside the real file, so that a link to the store meets the same lock.
    private.open(path.canonicalize()?.with_added_extension("lock"))
}

/// A store that was restored from a backup, or made empty by hand, has the mode that its maker gave it.
#[cfg(unix)]
fn make_private(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    let store = path.canonicalize()?;
    let files = ["", "-wal", "-shm"].map(|ending| super::wal::beside(&store, ending));
    let is_shared =
        |file: &&std::path::PathBuf| file.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0);
    files.iter().filter(is_shared).try_for_each(|file| fs::set_permissions(file, PermissionsExt::from_mode(0o600)))
}

fn identify(connection: &Connection) -> rusqlite::Result<(i64, i64, i64)> {
    connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )
}

fn prepare(connection: &mut Connection, version: i64) -> rusqlite::Result<(String, i64)> {
    // `FULL` syncs the log at every commit; macOS needs `fullfsync` for that to reach the disk.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
         PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432;",
    )?;
    connection.set_prepared_statement_cache_capacity(32);
    let transaction = connection.transaction()?;
    for step in &MIGRATIONS[version.max(0) as usize..] {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
    let identity =
        transaction.query_row("UPDATE store SET epoch = epoch + 1 RETURNING id, epoch", [], |row| row.try_into())?;
    transaction.commit()?;
    Ok(identity)
}
