//! `nuncio init`.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use clap::Args;

use crate::Failure;

/// The JSON Schema of an app file. A test holds it to the loader.
pub(crate) const SCHEMA: &str = include_str!("app.schema.json");

#[derive(Args)]
pub(crate) struct Init {
    /// The folder to write app.yaml and app.schema.json in. No file there is replaced
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Init {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let mut present = ["app.yaml", "app.yml", "app.json"].into_iter().map(|name| self.folder.join(name));
        if let Some(file) = present.find(|file| file.exists()) {
            return Err(format!("{} is already there; name another folder", file.display()).into());
        }
        let file = self.folder.join("app.yaml");
        fs::create_dir_all(&self.folder)
            .and_then(|()| File::create_new(&file)?.write_all(include_bytes!("init.yaml")))
            .map_err(|error| format!("cannot write {}: {error}", file.display()))?;
        let schema = self.folder.join("app.schema.json");
        match File::create_new(&schema).and_then(|mut file| file.write_all(SCHEMA.as_bytes())) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                return Err(format!("cannot write {}: {error}", schema.display()).into());
            }
            _ => {}
        }
        println!("Wrote {}. Start the agent that it delegates to, and talk to it:", file.display());
        println!("  nuncio serve --echo --port 8081 --store memory &");
        println!("  nuncio chat {}", shell_words::quote(&self.folder.to_string_lossy()));
        Ok(())
    }
}
