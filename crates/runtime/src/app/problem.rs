//! What is wrong with an app file, collected so that all of it can be told at once.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::Files;

/// A mistake in an app file, or a remark about it. It displays as `file:line: message`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Problem {
    /// The file, as it was named.
    pub(crate) file: Arc<Path>,
    /// The line, from 1; `None` for the file as a whole.
    pub(crate) line: Option<usize>,
    /// The cause and the cure.
    pub message: String,
}

impl Problem {
    pub(super) fn about(file: &Path, message: impl Into<String>) -> Self {
        Self { file: file.into(), line: None, message: message.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.message)
    }
}

/// Every reason why an app did not load, in file order. It displays as one line each.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problems(pub Vec<Problem>, BTreeSet<PathBuf>);

impl Problems {
    /// The files and folders in which an edit could mend them.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|problem| &*problem.file).chain(self.1.iter().map(PathBuf::as_path))
    }
}

impl From<Vec<Problem>> for Problems {
    fn from(problems: Vec<Problem>) -> Self {
        Self(problems, BTreeSet::new())
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Problems {}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        vec![problem].into()
    }
}

/// The reading of one app: its files, and the findings about them.
pub(super) struct Report {
    pub(super) files: Files,
    /// It is laid out as CX Agent Studio exports it, and so may hold fields that are newer than this program.
    pub(super) is_export: bool,
    /// The folders of an export, such as `tools/a`, that lack the file which would declare a resource.
    pub(super) bare_folders: RefCell<HashSet<String>>,
    problems: RefCell<Vec<Problem>>,
    notes: RefCell<Vec<Problem>>,
}

impl Report {
    pub(super) fn new(files: Files) -> Self {
        let (bare_folders, problems, notes) = Default::default();
        Self { files, is_export: false, bare_folders, problems, notes }
    }

    pub(super) fn add(&self, problem: Problem) {
        self.problems.borrow_mut().push(problem);
    }

    pub(super) fn remark(&self, note: Problem) {
        self.notes.borrow_mut().push(note);
    }

    pub(super) fn problem(&self, file: &Arc<Path>, line: usize, message: impl Into<String>) {
        self.add(Problem { file: file.clone(), line: Some(line), message: message.into() });
    }

    pub(super) fn note(&self, file: &Arc<Path>, line: usize, message: impl Into<String>) {
        self.remark(Problem { file: file.clone(), line: Some(line), message: message.into() });
    }

    /// What was read and the notes on it, unless there is a problem. A reader gives `None` only after reporting one.
    pub(super) fn conclude<T>(self, read: Option<T>) -> Result<(T, Vec<Problem>), Problems> {
        let [problems, notes] = [self.problems, self.notes].map(|found| {
            let mut found = found.into_inner();
            found.sort();
            found.dedup();
            found
        });
        match read {
            Some(read) if problems.is_empty() => Ok((read, notes)),
            _ => Err(Problems(problems, self.files.sources.take())),
        }
    }

    /// The [`nearest`] of names that the app declares, which may be many.
    pub(super) fn nearest<'k>(&self, given: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
        // Comparing is quadratic, and a file with hundreds of mistakes needs more than hints.
        let is_swamped = self.problems.borrow().len() + self.notes.borrow().len() > 200;
        if is_swamped { None } else { nearest(given, known) }
    }
}

/// The known name that `given` is most likely a slip for.
pub(super) fn nearest<'k>(given: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let given = fold(Some(given).filter(|given| given.len() <= 128)?);
    let close = known.into_iter().filter(|name| name.len() <= 128).filter_map(|name| {
        let folded = fold(name);
        let distance = strsim::osa_distance(&given, &folded);
        let shortened = given.len() >= 4 && folded.starts_with(&given);
        (shortened || distance <= given.chars().count().div_ceil(4)).then_some((distance, name))
    });
    close.min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

/// A name without its case and punctuation.
pub(super) fn fold(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
