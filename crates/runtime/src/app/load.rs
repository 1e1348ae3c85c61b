//! From a path to an app.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::field::Field;
use super::files::{Files, read_text};
use super::layout::{self, ENDINGS};
use super::problem::Report;
use super::{App, Problem, Problems, archive, read, tree};

/// How many folders may stand around an app, as in a zip of a zip's folder.
const MAX_WRAPPING: usize = 3;

/// What the command line changes in an app.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Overrides {
    /// `--model`: it replaces every agent's model name.
    pub model: Option<String>,
    /// `--without`: tools, toolsets, guardrails and agents to leave out, unread.
    pub without: Vec<String>,
}

/// An app that loaded.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Loaded {
    /// The app.
    pub app: App,
    /// Things that are allowed but may not be meant.
    pub notes: Vec<Problem>,
    /// The names in [`Overrides::without`] that this app has. A name that no app has is the user's mistake.
    pub left_out: Vec<String>,
    /// The files and folders that it was read from.
    pub files: Vec<PathBuf>,
}

/// Loads a YAML or JSON file, or the `app.yaml`, `app.yml` or `app.json` of a folder or zip, with the files that it
/// needs. It reads no secret, runs no code and dials nothing.
pub fn load(path: &Path, overrides: &Overrides) -> Result<Loaded, Problems> {
    let mut files = match path {
        folder if folder.is_dir() => Files::in_folder(folder),
        zip if archive::is_zip(zip) => Files::in_zip(zip)?,
        file => return load_text(&read_text(file, File::open(file))?, file, overrides),
    };
    let name = find_in(&mut files)?;
    load_from(&files.read(&name)?, &files.shown(&name), files, overrides)
}

/// Loads an app from `text`, as if it were the content of `file`.
pub fn load_text(text: &str, file: &Path, overrides: &Overrides) -> Result<Loaded, Problems> {
    load_from(text.trim_start_matches('\u{feff}'), file, Files::beside(file), overrides)
}

fn load_from(text: &str, file: &Path, files: Files, overrides: &Overrides) -> Result<Loaded, Problems> {
    let mut report = Report::new(files);
    let root = tree::parse(text, file, &report);
    report.is_export = root.as_ref().is_some_and(|root| layout::is_export(root, &report));
    let whole = root.and_then(|root| {
        if report.is_export { layout::assemble(root, &overrides.without, &report) } else { Some((root, Vec::new())) }
    });
    let read = whole.and_then(|(root, guardrails)| {
        let guardrails = guardrails.iter().map(|node| Field::root(node, &report).called("a guardrail")).collect();
        read::app(Field::root(&root, &report), guardrails, overrides)
    });
    let files = Vec::from_iter(report.files.sources.borrow().iter().cloned());
    let ((app, left_out), notes) = report.conclude(read)?;
    Ok(Loaded { app, notes, left_out, files })
}

/// The name of the app's own file. `files` goes down to it through any folders that only wrap it.
fn find_in(files: &mut Files) -> Result<String, Problem> {
    let top = files.shown("");
    for _ in 0..=MAX_WRAPPING {
        let mut present = ENDINGS.map(|ending| format!("app.{ending}")).to_vec();
        present.retain(|name| files.is_file(name));
        if present.len() > 1 {
            let message = format!("this folder holds {}; keep one, or name the one to load", present.join(" and "));
            return Err(Problem::about(&files.shown(""), message));
        }
        if let Some(name) = present.pop() {
            return Ok(name);
        }
        match &Vec::from_iter(files.list("")?.into_iter().filter(|item| item.is_folder))[..] {
            [only] => files.descend(&only.name),
            _ => break,
        }
    }
    Err(Problem::about(&top, "it holds none of app.yaml, app.yml and app.json, at its top or in a sole folder there"))
}
