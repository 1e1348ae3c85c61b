//! A store of either durable kind, which can be written out as SQL and filled from it.

use std::path::Path;
use std::process::Command;

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use tempfile::{TempDir, tempdir};

use super::database::{Database, program, run};

pub(super) struct Place {
    folder: TempDir,
    database: Option<Database>,
}

impl Place {
    /// An empty store of the kind `sqlite` or `postgres`.
    pub(super) fn new(kind: &str) -> Self {
        Self { folder: tempdir().unwrap(), database: (kind == "postgres").then(Database::new) }
    }

    /// Where its server is to run.
    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn url(&self) -> String {
        self.database.as_ref().map_or("sqlite:store.db".into(), Database::url)
    }

    pub(super) fn dump(&self) -> String {
        let Some(database) = &self.database else { return dump_sqlite(&self.sqlite()).unwrap() };
        let mut pg_dump = Command::new(program("pg_dump"));
        let dump = run(pg_dump.args(["--no-owner", &database.url()]).env("PGOPTIONS", "-c bytea_output=escape"));
        // Only some releases of psql know these two commands.
        let is_kept = |line: &&str| !["--", r"\restrict", r"\unrestrict"].iter().any(|start| line.starts_with(start));
        Vec::from_iter(dump.lines().filter(is_kept).filter(|line| !line.is_empty())).join("\n")
    }

    pub(super) fn load(&self, dump: &str) {
        let Some(database) = &self.database else { return self.sqlite().execute_batch(dump).unwrap() };
        let file = self.folder().join("dump.sql");
        std::fs::write(&file, dump).unwrap();
        run(Command::new(program("psql")).args(["-Xq1", "-vON_ERROR_STOP=1", "-d", &database.url(), "-f"]).arg(file));
    }

    fn sqlite(&self) -> Connection {
        Connection::open(self.folder().join("store.db")).unwrap()
    }
}

fn dump_sqlite(db: &Connection) -> rusqlite::Result<String> {
    let mut lines = vec!["BEGIN;".to_owned()];
    for name in ["application_id", "user_version"] {
        lines.push(format!("PRAGMA {name} = {};", db.pragma_query_value(None, name, |row| row.get::<_, i64>(0))?));
    }
    let mut schema = db.prepare("SELECT sql, name, type = 'table' FROM sqlite_schema WHERE sql IS NOT NULL")?;
    for entry in schema.query_map([], |row| <(String, String, bool)>::try_from(row))? {
        let (definition, name, is_table) = entry?;
        lines.push(format!("{definition};"));
        if is_table {
            let mut select = db.prepare(&format!("SELECT * FROM {name}"))?;
            let (columns, mut rows) = (select.column_count(), select.query([])?);
            while let Some(row) = rows.next()? {
                let values = Vec::from_iter((0..columns).map(|column| literal(row.get_ref_unwrap(column))));
                lines.push(format!("INSERT INTO {name} VALUES ({});", values.join(", ")));
            }
        }
    }
    Ok(lines.join("\n") + "\nCOMMIT;")
}

/// Bytes are written as text where they are that, so that their times and addresses can be found.
fn literal(value: ValueRef) -> String {
    let quoted = |bytes| str::from_utf8(bytes).map(|text| format!("'{}'", text.replace('\'', "''")));
    match value {
        ValueRef::Null => "NULL".into(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => format!("{number:?}"),
        ValueRef::Text(text) => quoted(text).unwrap(),
        ValueRef::Blob(bytes) => match quoted(bytes) {
            Ok(text) => format!("CAST({text} AS BLOB)"),
            Err(_) => format!("X'{}'", String::from_iter(bytes.iter().map(|byte| format!("{byte:02X}")))),
        },
    }
}
