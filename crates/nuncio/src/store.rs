//! The `--store` and `--retain` flags.

use std::time::Duration;

use clap::Args;
use jiff::{Span, SpanRelativeTo};
use nuncio_server::{Server, Store, Usage};

use crate::Failure;

#[derive(Args)]
pub(crate) struct StoreChoice {
    /// Where tasks are kept: sqlite:PATH, a postgres:// address, or memory [default: sqlite:.nuncio/nuncio.db]
    #[arg(long, env = "NUNCIO_STORE")]
    store: Option<String>,
}

enum Place<'a> {
    Sqlite(&'a str),
    Postgres(&'a str),
    Memory,
}

impl StoreChoice {
    fn place(&self) -> Result<Place<'_>, Failure> {
        let Some(store) = self.store.as_deref().map(str::trim) else {
            if std::env::var_os("K_SERVICE").is_some() {
                return Err("Cloud Run and Knative keep no disk, so a SQLite file would be lost with its instance; \
                    give --store postgres://..., or --store memory if tasks may be lost"
                    .into());
            }
            return Ok(Place::Sqlite(Store::DEFAULT_PATH));
        };
        match store.split_once(':') {
            Some(("sqlite", path)) if !path.is_empty() && path != ":memory:" => Ok(Place::Sqlite(path)),
            Some(("postgres" | "postgresql", _)) => Ok(Place::Postgres(store)),
            None if store == "memory" => Ok(Place::Memory),
            // The value is not repeated, since a database URL may hold a password.
            _ => Err("--store must be sqlite:PATH, postgres://... or memory".into()),
        }
    }

    pub(crate) async fn usage(&self) -> Result<Vec<Usage>, Failure> {
        match self.place()? {
            Place::Sqlite(path) => Ok(Store::usage_in(path)?),
            Place::Postgres(url) => Ok(Store::usage_in_postgres(url).await?),
            Place::Memory => Err("a memory store can be read only by its own server; name another store".into()),
        }
    }
}

#[derive(Args)]
pub(crate) struct Storage {
    #[command(flatten)]
    store: StoreChoice,
    /// How long finished tasks and idle sessions are kept, such as 12h or 90d [default: 30d]
    #[arg(long, env = "NUNCIO_RETAIN", value_name = "TIME", value_parser = period)]
    retain: Option<Duration>,
}

impl Storage {
    pub(crate) async fn apply(&self, server: Server) -> Result<Server, Failure> {
        let server = server.store(match self.store.place()? {
            Place::Sqlite(path) => Store::sqlite(path)?,
            Place::Postgres(url) => Store::postgres(url).await?,
            Place::Memory => Store::memory(),
        });
        Ok(self.retain.into_iter().fold(server, Server::retain))
    }
}

fn period(text: &str) -> Result<Duration, &'static str> {
    // Read as minutes, "6m" would delete what was to be kept for half a year.
    if text.trim_start_matches(|c: char| !c.is_alphabetic()).trim_end().eq_ignore_ascii_case("m") {
        return Err("m could mean minutes or months; write min, or give days, such as 180d");
    }
    let span = text.trim().to_lowercase().parse::<Span>().ok();
    let period = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok());
    period
        .filter(|period| *period >= Duration::from_secs(1))
        .ok_or("write a time of 1s or more, in s, min, h, d or w, such as 30d")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_period_has_a_unit_that_leaves_no_doubt() {
        let seconds = |text| super::period(text).map(|period| period.as_secs()).ok();
        assert_eq!(
            ["30d", " 30 Days", "1h 30m", "2s", "1w"].map(seconds),
            [2_592_000, 2_592_000, 5400, 2, 604_800].map(Some)
        );
        assert_eq!(["", "30", "0s", "-1d", "6M", "6m", "6 m", "1mo"].map(seconds), [None; 8]);
    }
}
