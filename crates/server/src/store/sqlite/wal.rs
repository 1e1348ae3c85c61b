//! Emptying the write-ahead log where SQLite would not.
//!
//! Its own checkpoints leave removed rows in the file, and never start the log over while reads overlap.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, Result};

/// Twice what the log is cut back to when it starts over.
const LARGEST: u64 = 64 << 20;
const PACE: Duration = Duration::from_secs(1);
/// Writes wait meanwhile. Our own reads are shorter, and someone else's, such as a backup, is not worth waiting for.
const WAIT_FOR_READERS: Duration = Duration::from_millis(100);
const WAIT_FOR_WRITERS: Duration = Duration::from_secs(5);

pub(super) struct Wal {
    path: PathBuf,
    pub(super) holds_removed: bool,
    next_look: Instant,
    /// How many of the log's frames the last try could copy, if a reader kept it from emptying the log.
    held_at: Option<i64>,
}

/// A file that SQLite keeps beside the store, such as the one that ends in `-wal`.
pub(super) fn beside(store: &Path, ending: &str) -> PathBuf {
    let mut name = store.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

impl Wal {
    /// The server before may have been killed just after a removal.
    pub(super) fn of(store: &Path) -> Self {
        Self { path: beside(store, "-wal"), holds_removed: true, next_look: Instant::now(), held_at: None }
    }

    /// Follows each write, and the engine's claims are one each second.
    pub(super) fn tend(&mut self, db: &Connection) {
        if Instant::now() < self.next_look {
            return;
        }
        if self.holds_removed || self.path.metadata().is_ok_and(|file| file.len() > LARGEST) {
            match self.empty(db) {
                Ok(is_empty) => self.holds_removed &= !is_empty,
                Err(error) => tracing::warn!("cannot empty the store's write-ahead log: {error}"),
            }
        }
        self.next_look = Instant::now() + PACE;
    }

    fn empty(&mut self, db: &Connection) -> Result<bool> {
        db.busy_timeout(self.patience(db)?)?;
        let outcome = checkpoint(db, "TRUNCATE");
        db.busy_timeout(WAIT_FOR_WRITERS)?;
        let (is_blocked, copied) = outcome?;
        self.held_at = is_blocked.then_some(copied);
        Ok(!is_blocked)
    }

    /// A reader that has outlasted one wait gets no other, or a long backup would hold writes up every second.
    fn patience(&self, db: &Connection) -> Result<Duration> {
        let is_still_held = self.held_at.is_some() && self.held_at == Some(checkpoint(db, "PASSIVE")?.1);
        Ok(if is_still_held { Duration::ZERO } else { WAIT_FOR_READERS })
    }
}

/// Whether a reader was in the way, and how many of the log's frames are now in the store's file.
fn checkpoint(db: &Connection, mode: &str) -> Result<(bool, i64)> {
    db.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |row| Ok((row.get(0)?, row.get(2)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_reader_is_waited_for_once_and_the_log_is_emptied_after_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.db");
        let (writer, reader) = (Connection::open(&path).unwrap(), Connection::open(&path).unwrap());
        writer.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; CREATE TABLE t (b)").unwrap();
        reader.execute_batch("BEGIN; SELECT * FROM t").unwrap();
        writer.execute("INSERT INTO t VALUES (zeroblob(?1))", [LARGEST as i64]).unwrap();
        let size_when_tended = |wal: &mut Wal| {
            wal.next_look = Instant::now();
            wal.tend(&writer);
            wal.path.metadata().unwrap().len()
        };
        let mut wal = Wal { holds_removed: false, ..Wal::of(&path) };
        assert!(size_when_tended(&mut wal) > LARGEST);
        writer.execute_batch("INSERT INTO t VALUES (1)").unwrap();
        assert_eq!(wal.patience(&writer).unwrap(), Duration::ZERO);
        reader.execute_batch("COMMIT").unwrap();
        assert_eq!(wal.patience(&writer).unwrap(), WAIT_FOR_READERS);
        assert_eq!(size_when_tended(&mut wal), 0);
    }
}
