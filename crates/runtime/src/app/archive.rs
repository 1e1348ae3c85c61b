//! A zip, read in place: nothing of it is ever written to disk.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use icu_normalizer::ComposingNormalizerBorrowed;
use zip::ZipArchive;

use super::Problem;
use super::files::{Item, read_text, steps};

const MAX_ENTRIES: usize = 20_000;
/// Packed or unpacked.
const MAX_BYTES: u64 = 128 << 20;

pub(super) struct Archive {
    zip: RefCell<ZipArchive<BufReader<File>>>,
    /// Each file's index, by its [`key`].
    files: BTreeMap<String, usize>,
}

/// One spelling for a path. macOS stores an accent apart from its letter.
fn key(path: &str) -> io::Result<String> {
    Ok(ComposingNormalizerBorrowed::new_nfc().normalize(&steps(path)?.join("/")).into_owned())
}

/// Whether `file` is named or starts like a zip.
pub(super) fn is_zip(file: &Path) -> bool {
    let mut start = [0; 4];
    // Looking into a pipe would use up its start.
    let has_start = file.is_file() && File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    has_start && start == *b"PK\x03\x04" || file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("zip"))
}

impl Archive {
    pub(super) fn open(file: &Path) -> Result<Self, Problem> {
        Self::index(file).map_err(|cause| Problem::about(file, format!("this zip cannot be read: {cause}")))
    }

    fn index(file: &Path) -> io::Result<Self> {
        let too_large = || io::Error::other(format!("it is over {} MiB, packed or unpacked", MAX_BYTES >> 20));
        let file = File::open(file)?;
        if file.metadata()?.len() > MAX_BYTES {
            return Err(too_large());
        }
        let zip = ZipArchive::new(BufReader::new(file)).map_err(io::Error::other)?;
        if zip.len() > MAX_ENTRIES {
            return Err(io::Error::other(format!("it has over {MAX_ENTRIES} entries")));
        }
        let (mut files, mut bytes) = (BTreeMap::new(), 0_u64);
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index)?;
            bytes = bytes.saturating_add(entry.size());
            // Some programs write UTF-8 without saying so.
            let name = str::from_utf8(entry.name_raw()).map(Into::into).or_else(|_| entry.name())?;
            let path = key(&name).map_err(|_| io::Error::other(format!("its entry {name:?} leads out of it")))?;
            if !name.ends_with(['/', '\\']) && files.insert(path, index).is_some() {
                return Err(io::Error::other(format!("it holds {name:?} twice")));
            }
        }
        if bytes > MAX_BYTES { Err(too_large()) } else { Ok(Self { zip: zip.into(), files }) }
    }

    pub(super) fn has_file(&self, path: &str) -> bool {
        key(path).is_ok_and(|path| self.files.contains_key(&path))
    }

    /// Whether there is a file or a folder at `path`.
    pub(super) fn has(&self, path: &str) -> bool {
        let has_inside = |prefix: String| {
            self.files.range(prefix.clone()..).next().is_some_and(|(path, _)| path.starts_with(&prefix))
        };
        self.has_file(path) || key(path).is_ok_and(|path| has_inside(path + "/"))
    }

    pub(super) fn list(&self, folder: &str) -> io::Result<Vec<Item>> {
        let prefix = format!("{}/", key(folder)?).trim_start_matches('/').to_owned();
        let inside = self.files.range(prefix.clone()..).map_while(|(path, _)| path.strip_prefix(&prefix));
        let item =
            |path: &str| Item { name: path.split('/').next().unwrap_or(path).into(), is_folder: path.contains('/') };
        Ok(inside.map(item).collect())
    }

    /// `shown` is what messages call the file.
    pub(super) fn read(&self, path: &str, shown: &Path) -> Result<String, Problem> {
        let mut zip = self.zip.borrow_mut();
        let index = key(path)
            .and_then(|path| self.files.get(&path).copied().ok_or(io::Error::other("the zip does not hold it")));
        let entry = index.and_then(|index| match zip.by_index(index)? {
            entry if entry.is_symlink() => Err(io::Error::other("it is a link; zip the file itself")),
            entry => Ok(entry),
        });
        read_text(shown, entry)
    }
}
