//! The files of an app, in a folder or a zip. No path leads out of them, and a path that works on Windows or macOS,
//! whatever its letter case, works here.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use icu_normalizer::ComposingNormalizerBorrowed;

use super::Problem;
use super::archive::Archive;

const MAX_FILE_BYTES: u64 = 8 << 20;
/// A file counts each time that it is named.
const MAX_APP_BYTES: usize = 64 << 20;
const MAX_FOLDER_ITEMS: usize = 5000;

pub(super) struct Files {
    /// What paths start at, as messages show it.
    root: PathBuf,
    /// Where a path on disk that is not part of the app starts: a secret's, or a program's.
    pub(super) folder: PathBuf,
    /// The zip, and the path within it that paths start at.
    zip: Option<(Archive, String)>,
    bytes_read: Cell<usize>,
    /// The names in each folder where one was not found as written, by their [`comparable`] form.
    spellings: RefCell<HashMap<PathBuf, HashMap<String, String>>>,
    /// Every file and folder on disk that was looked at, so that an edit is noticed.
    pub(super) sources: RefCell<BTreeSet<PathBuf>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Item {
    pub(super) name: String,
    pub(super) is_folder: bool,
}

impl Item {
    pub(super) fn is_named(&self, name: &str) -> bool {
        comparable(&self.name) == comparable(name)
    }
}

impl Files {
    pub(super) fn in_folder(folder: &Path) -> Self {
        Self {
            root: folder.into(),
            folder: folder.into(),
            zip: None,
            bytes_read: Cell::new(0),
            spellings: RefCell::default(),
            sources: RefCell::default(),
        }
    }

    /// Those in the folder of `file`.
    pub(super) fn beside(file: &Path) -> Self {
        Self {
            sources: BTreeSet::from([file.to_owned()]).into(),
            ..Self::in_folder(file.parent().unwrap_or(Path::new("")))
        }
    }

    pub(super) fn in_zip(file: &Path) -> Result<Self, Problem> {
        Ok(Self { root: file.into(), zip: Some((Archive::open(file)?, String::new())), ..Self::beside(file) })
    }

    /// Makes one of the root's folders the root.
    pub(super) fn descend(&mut self, name: &str) {
        self.root.push(name);
        match &mut self.zip {
            Some((_, prefix)) => prefix.extend([name, "/"]),
            None => self.folder.push(name),
        }
    }

    /// What messages call the file at `path`.
    pub(super) fn shown(&self, path: &str) -> PathBuf {
        self.spelled(path).map_or_else(|_| path.into(), |path| self.under_root(&path))
    }

    fn under_root(&self, spelled: &str) -> PathBuf {
        if spelled.is_empty() { self.root.clone() } else { self.root.join(spelled) }
    }

    /// `path` with plain slashes, and each of its names as its folder has it.
    fn spelled(&self, path: &str) -> io::Result<String> {
        let (mut names, mut is_there) = (Vec::new(), true);
        for step in steps(path)? {
            let found = if is_there { self.name_in(&names.join("/"), step) } else { None };
            is_there = found.is_some();
            names.push(found.unwrap_or_else(|| step.into()));
        }
        Ok(names.join("/"))
    }

    /// `name` if `folder` holds it, or else the first there that differs only in case or in how its accents are stored.
    fn name_in(&self, folder: &str, name: &str) -> Option<String> {
        let is_there = match &self.zip {
            Some((zip, prefix)) => zip.has(format!("{prefix}{folder}/{name}").trim_start_matches('/')),
            None => self.under_root(folder).join(name).symlink_metadata().is_ok(),
        };
        if is_there {
            return Some(name.into());
        }
        let mut spellings = self.spellings.borrow_mut();
        let names = spellings.entry(self.under_root(folder)).or_insert_with_key(|place| {
            let items = match &self.zip {
                Some((zip, prefix)) => zip.list(&format!("{prefix}{folder}")),
                None => list_on_disk(Path::new(".").join(place)),
            };
            let names = BTreeSet::from_iter(items.into_iter().flatten().map(|item| item.name));
            names.into_iter().rev().map(|name| (comparable(&name), name)).collect()
        });
        names.get(&comparable(name)).cloned()
    }

    pub(super) fn is_file(&self, path: &str) -> bool {
        self.spelled(path).is_ok_and(|path| match &self.zip {
            Some((zip, prefix)) => zip.has_file(&format!("{prefix}{path}")),
            None => self.under_root(&path).is_file(),
        })
    }

    /// What a folder holds, by name, without what operating systems and tools leave there.
    pub(super) fn list(&self, path: &str) -> Result<Vec<Item>, Problem> {
        let items = match &self.zip {
            Some((zip, prefix)) => self.spelled(path).and_then(|path| zip.list(&format!("{prefix}{path}"))),
            None => self.on_disk(path).and_then(list_on_disk),
        };
        let about = |message| Problem::about(&self.shown(path), message);
        let mut items = items.map_err(|error| about(format!("cannot be read: {error}")))?;
        items.sort();
        items.dedup();
        if items.len() > MAX_FOLDER_ITEMS {
            return Err(about(format!("this folder holds over {MAX_FOLDER_ITEMS} files and folders")));
        }
        items.retain(|item| !item.name.starts_with('.') && !["__MACOSX", "__pycache__"].contains(&&*item.name));
        Ok(items)
    }

    pub(super) fn read(&self, path: &str) -> Result<String, Problem> {
        let file = self.shown(path);
        if self.bytes_read.get() > MAX_APP_BYTES {
            return Err(Problem::about(
                &file,
                format!("an app's files are at most {} MiB in all", MAX_APP_BYTES >> 20),
            ));
        }
        let text = match (&self.zip, self.spelled(path)) {
            (Some((zip, prefix)), Ok(path)) => zip.read(&format!("{prefix}{path}"), &file),
            _ => read_text(&file, self.on_disk(path).and_then(open_regular)),
        };
        // A file that is refused may have been read to the limit.
        self.bytes_read.update(|bytes| bytes + text.as_ref().map_or(MAX_APP_BYTES / 256, String::len));
        text
    }

    fn on_disk(&self, path: &str) -> io::Result<PathBuf> {
        let (here, file) = (Path::new("."), self.under_root(&self.spelled(path)?));
        self.sources.borrow_mut().insert(if file.is_empty() { here.into() } else { file.clone() });
        let real = here.join(file).canonicalize()?;
        match real.starts_with(here.join(&self.root).canonicalize()?) {
            true => Ok(real),
            false => Err(io::Error::other("a link leads out of the app's folder; put the file itself there")),
        }
    }
}

fn comparable(name: &str) -> String {
    ComposingNormalizerBorrowed::new_nfc().normalize(name).to_lowercase()
}

fn list_on_disk(folder: PathBuf) -> io::Result<Vec<Item>> {
    let item = |entry: fs::DirEntry| Item {
        name: entry.file_name().to_string_lossy().into(),
        is_folder: entry.path().is_dir(),
    };
    fs::read_dir(folder)?.take(MAX_FOLDER_ITEMS + 1).map(|entry| entry.map(item)).collect()
}

/// The names along a path from the app's root, which may be written as on Windows.
pub(super) fn steps(path: &str) -> io::Result<Vec<&str>> {
    let outside = || io::Error::other("the path leads out of the app's folder; keep the file inside it");
    if path.starts_with(['/', '\\']) || path.get(1..2) == Some(":") {
        return Err(outside());
    }
    let mut steps = Vec::new();
    for step in path.split(['/', '\\']) {
        match step {
            "" | "." => {}
            ".." => _ = steps.pop().ok_or_else(outside)?,
            name => steps.push(name),
        }
    }
    Ok(steps)
}

/// Opening a pipe would wait for ever.
fn open_regular(file: PathBuf) -> io::Result<File> {
    if fs::metadata(&file)?.is_file() { File::open(file) } else { Err(io::Error::other("it is not a regular file")) }
}

/// The text of `file`, without a byte order mark.
pub(super) fn read_text(file: &Path, opened: io::Result<impl Read>) -> Result<String, Problem> {
    let about = |message: &str| Problem::about(file, message);
    let mut bytes = Vec::new();
    let read = opened.and_then(|opened| opened.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    let size = read.map_err(|error| about(&format!("cannot be read: {error}")))?;
    if size as u64 > MAX_FILE_BYTES {
        return Err(about(&format!("an app file is at most {} MiB", MAX_FILE_BYTES >> 20)));
    }
    if bytes.contains(&0) || matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Err(about("the file is saved as UTF-16, or is not text; save it as UTF-8"));
    }
    let text = str::from_utf8(&bytes).map_err(|error| {
        let lines = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n');
        Problem { line: Some(lines.count()), ..about("this line is not UTF-8; save the file as UTF-8") }
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
