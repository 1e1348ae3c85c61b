//! References to secrets. An app file says where a secret is, never what it is.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};
use std::{env, fmt, fs};

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use crate::credentials::{Error, Google, Refused};

/// A file is read again after this long even if it looks the same, since some mounted volumes keep no times.
const FILE_LIFE: Duration = Duration::from_secs(5);
/// Two writes this close together may get the same time.
const CLOCK_STEP: Duration = Duration::from_millis(50);

static FILES: LazyLock<Mutex<HashMap<PathBuf, ReadFile>>> = LazyLock::new(Mutex::default);

struct ReadFile {
    text: SecretString,
    read: Instant,
    /// Its time and size.
    stamp: (SystemTime, u64),
}

/// Where a secret is kept. Rotating it needs no restart.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Secret {
    /// `env:NAME`
    Env(String),
    /// `file:PATH`
    File(PathBuf),
    /// `projects/P/secrets/S/versions/V`, in Google Secret Manager.
    SecretManager(String),
    /// One that the program holds itself. No app file can name it.
    Given(Given),
}

/// The value of a [`Secret::Given`].
#[derive(Clone, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Given(String);

impl fmt::Debug for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

/// Why a text is no reference. It may be the secret itself, so no variant repeats it.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BadReference {
    /// The text has no known prefix.
    #[error(
        "a secret is never written into an app file; write env:NAME or file:PATH, or name a Secret Manager version"
    )]
    Literal,
    /// What follows `env:` is no variable name.
    #[error("env: must be followed by a variable's name, such as env:MY_KEY")]
    VariableName,
    /// Nothing follows `file:`.
    #[error("file: must be followed by a path, such as file:keys/model.txt")]
    EmptyPath,
    /// The text names something in Google Secret Manager, but no version of a global secret.
    #[error("a secret in Secret Manager is written projects/P/secrets/S/versions/V, where V may be latest")]
    SecretManager,
}

/// A secret that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the secret {secret}: {}", error.cause)]
pub(crate) struct Unreadable {
    secret: Secret,
    error: Error,
}

impl Unreadable {
    /// Whether the service that keeps it is down, so that a later read may well work.
    pub(crate) fn is_transient(&self) -> bool {
        self.error.is_transient
    }
}

impl Secret {
    /// A secret with this value.
    pub fn given(value: impl Into<String>) -> Self {
        Self::Given(Given(value.into()))
    }

    /// Parses a reference. A relative path starts at `folder`.
    pub fn parse(reference: &str, folder: &Path) -> Result<Self, BadReference> {
        let (kind, place) = reference.split_once(':').unwrap_or_default();
        let place = place.trim();
        match kind.trim().to_ascii_lowercase().as_str() {
            "env" if is_identifier(place) => Ok(Self::Env(place.to_owned())),
            "env" => Err(BadReference::VariableName),
            "file" if place.is_empty() => Err(BadReference::EmptyPath),
            "file" => Ok(Self::File(folder.join(place))),
            _ if is_version(reference.trim()) => Ok(Self::SecretManager(reference.trim().to_owned())),
            _ if reference.starts_with("projects/") && reference.contains("/secrets/") => {
                Err(BadReference::SecretManager)
            }
            _ => Err(BadReference::Literal),
        }
    }

    /// The secret, without the byte order mark or line ending that an editor may have added.
    ///
    /// It is cheap enough for each request. A file is read when it has changed, and Secret Manager once a minute.
    pub(crate) async fn read(&self) -> Result<SecretString, Unreadable> {
        self.read_after(None).await
    }

    pub(crate) async fn read_after(&self, refused: Refused) -> Result<SecretString, Unreadable> {
        let unreadable = |error| Unreadable { secret: self.clone(), error };
        let text = match self {
            // `VarError` is not shown, because it quotes a value that is not UTF-8.
            Self::Env(name) => env::var(name).map(Into::into).map_err(|_| Error::lasting("the variable is not set")),
            Self::File(path) => read_file(path, refused).await.map_err(|error| Error::lasting(error.to_string())),
            Self::SecretManager(version) => Google::shared().secret(version, refused).await,
            Self::Given(Given(value)) => Ok(value.as_str().into()),
        };
        match text.map_err(unreadable)?.expose_secret().trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
            "" => Err(unreadable(Error::lasting("it is empty"))),
            value => Ok(value.into()),
        }
    }
}

async fn read_file(path: &Path, refused: Refused) -> std::io::Result<SecretString> {
    // Looking at a file costs less than waking another thread.
    let (facts, now) = (fs::metadata(path)?, Instant::now());
    let stamp = (facts.modified()?, facts.len());
    let is_good =
        |known: &&ReadFile| known.stamp == stamp && now < known.read + FILE_LIFE && Some(known.read) > refused;
    if let Some(known) = FILES.lock().get(path).filter(is_good) {
        return Ok(known.text.clone());
    }
    let is_settled = !stamp.0.elapsed().is_ok_and(|age| age < CLOCK_STEP);
    let text = SecretString::from(tokio::fs::read_to_string(path).await?);
    if is_settled {
        FILES.lock().insert(path.to_owned(), ReadFile { text: text.clone(), read: now, stamp });
    }
    Ok(text)
}

/// Only these characters, since the name becomes part of a URL. Older projects' ids hold a domain and a colon.
fn is_version(name: &str) -> bool {
    let is_id = |id: &&str| {
        id.starts_with(|c: char| c != '.') && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
    };
    let parts: Vec<_> = name.split('/').collect();
    matches!(parts[..], ["projects", _, "secrets", _, "versions", _]) && parts.iter().all(is_id)
}

impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Env(name) => write!(f, "env:{name}"),
            Self::File(path) => write!(f, "file:{}", path.display()),
            Self::SecretManager(version) => f.write_str(version),
            Self::Given(_) => f.write_str("that was given"),
        }
    }
}

/// Whether `name` is `[A-Za-z_][A-Za-z0-9_]*`, the rule for environment variables and an app's variables alike.
pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_references_parse() {
        let parse = |text| Secret::parse(text, Path::new("/apps"));
        assert_eq!(parse("env: MY_KEY"), Ok(Secret::Env("MY_KEY".into())));
        assert_eq!(parse("file:keys/a"), Ok(Secret::File("/apps/keys/a".into())));
        assert_eq!(parse("file:/run/a"), Ok(Secret::File("/run/a".into())));
        assert_eq!(parse("sk-123"), Err(BadReference::Literal));
        assert_eq!(parse("env:sk-123"), Err(BadReference::VariableName));
        assert_eq!(parse("env:"), Err(BadReference::VariableName));
        assert_eq!(parse("file:"), Err(BadReference::EmptyPath));
        let version = "projects/p/secrets/s/versions/latest";
        assert_eq!(parse(version), Ok(Secret::SecretManager(version.into())));
        for other in ["projects/p/secrets/s", "projects/p/secrets/../versions/1", "projects/p/secrets/s/versions/1?x"] {
            assert_eq!(parse(other), Err(BadReference::SecretManager));
        }
    }

    #[tokio::test]
    async fn file_is_read_anew_when_it_changes() {
        let folder = tempfile::tempdir().unwrap();
        let secret = Secret::parse("file:key", folder.path()).unwrap();
        assert!(secret.read().await.unwrap_err().to_string().contains("key"));
        for (saved, value) in [("first\n", "first"), ("\u{feff}second \r\n", "second ")] {
            std::fs::write(folder.path().join("key"), saved).unwrap();
            assert_eq!(secret.read().await.unwrap().expose_secret(), value);
        }
        let save_as_of = |text: &str, seconds| {
            fs::write(folder.path().join("key"), text).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            fs::File::open(folder.path().join("key")).unwrap().set_modified(time).unwrap();
        };
        for (text, seconds, refused) in [("one", 1, false), ("two", 2, false), ("six", 2, true)] {
            save_as_of(text, seconds);
            assert_eq!(secret.read_after(refused.then(Instant::now)).await.unwrap().expose_secret(), text);
        }
        std::fs::write(folder.path().join("key"), "\n").unwrap();
        assert!(secret.read().await.unwrap_err().to_string().ends_with("it is empty"));
    }

    #[tokio::test]
    async fn variable_is_read_or_named() {
        let set = Secret::Env("CARGO_PKG_NAME".into()).read().await.unwrap();
        assert_eq!(set.expose_secret(), env!("CARGO_PKG_NAME"));
        let unset = Secret::Env("NUNCIO_TEST_UNSET".into()).read().await.unwrap_err();
        assert_eq!(unset.to_string(), "cannot read the secret env:NUNCIO_TEST_UNSET: the variable is not set");
    }
}
