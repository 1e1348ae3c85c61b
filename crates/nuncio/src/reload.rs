//! Serving an app anew when its files change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use nuncio_runtime::app::{self, Overrides};
use nuncio_runtime::{HostError, Runtime};
use nuncio_server::Replacer;

use crate::Failure;

/// Files are polled, since a mounted volume is swapped without an event for the files in it.
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// An app that loads may still lack a secret or a program, which can come without any change to its files.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// `None` for a file that is not there.
type Stamp = Option<(SystemTime, u64)>;

fn stamp(file: &Path) -> Stamp {
    let metadata = file.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// One app's files, as they were when it was last loaded.
pub(crate) struct Watched {
    path: PathBuf,
    id: String,
    files: BTreeMap<PathBuf, Stamp>,
}

impl Watched {
    pub(crate) fn new(path: &Path, loaded: &app::Loaded) -> Self {
        let mut watched = Self { path: path.to_owned(), id: loaded.app.name.clone(), files: BTreeMap::new() };
        watched.add(loaded.files.iter().map(PathBuf::as_path));
        watched
    }

    fn add<'a>(&mut self, files: impl IntoIterator<Item = &'a Path>) {
        for file in files {
            self.files.entry(file.to_owned()).or_insert_with(|| stamp(file));
        }
    }

    /// Never returns. `console` is the console's address without a key.
    pub(crate) async fn follow(mut self, overrides: &Overrides, runtime: &Runtime, server: &Replacer, console: &str) {
        let (mut before, mut pause, mut retry_at) = (self.files.clone(), FIRST_RETRY, None);
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let now: BTreeMap<_, _> = self.files.keys().map(|file| (file.clone(), stamp(file))).collect();
            let has_changed = now != self.files;
            // A file that is still being written could load as an app with a part missing.
            if now == before && (has_changed || retry_at.is_some_and(|time| time <= Instant::now())) {
                self.files.clone_from(&now);
                let had_key = server.operator_key().is_some();
                let outcome = self.reload(overrides, runtime, server).await;
                if let Some(key) = server.operator_key().filter(|_| !had_key) {
                    tracing::info!("the console now needs its key, since an app has callers: {console}#key={key}");
                }
                pause = if has_changed { FIRST_RETRY } else { LONGEST_PAUSE.min(2 * pause) };
                retry_at = outcome.as_ref().is_err_and(|error| error.is::<HostError>()).then(|| Instant::now() + pause);
                match outcome {
                    Ok(()) => tracing::info!(app = self.id, "reloaded"),
                    Err(problems) => tracing::error!(app = self.id, "not reloaded, so it runs as before: {problems}"),
                }
            }
            before = now;
        }
    }

    async fn reload(&mut self, overrides: &Overrides, runtime: &Runtime, server: &Replacer) -> Result<(), Failure> {
        let loaded = tokio::task::block_in_place(|| app::load(&self.path, overrides));
        let loaded = loaded.inspect_err(|problems| self.add(problems.files()))?;
        self.add(loaded.files.iter().map(PathBuf::as_path));
        if loaded.app.name != self.id {
            let name = &loaded.app.name;
            return Err(format!("its name is now {name:?}, and that is its address, so it needs a restart").into());
        }
        loaded.notes.iter().for_each(|note| tracing::warn!("{note}"));
        Ok(server.replace(runtime.host(loaded.app).await?)?)
    }
}
