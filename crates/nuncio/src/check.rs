//! `nuncio check`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use crate::terminal::printable;
use crate::{Failure, apps};

#[derive(Args)]
pub(crate) struct Check {
    /// App files in YAML or JSON, or folders or zips that hold one
    #[arg(value_name = "APP", required = true)]
    apps: Vec<PathBuf>,
    #[command(flatten)]
    changes: apps::Changes,
}

impl Check {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let (mut out, mut problems) = (std::io::stdout().lock(), Vec::new());
        for (path, loaded) in self.apps.iter().zip(apps::load(&self.apps, &self.changes)?) {
            for note in &loaded.notes {
                writeln!(out, "note: {}", printable(&note.to_string()))?;
            }
            match nuncio_runtime::check_code(&loaded.app).await {
                Ok(()) => writeln!(out, "{}: the app \"{}\" is fine", path.display(), loaded.app.name)?,
                Err(found) => problems.push(found.to_string()),
            }
        }
        if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
    }
}
