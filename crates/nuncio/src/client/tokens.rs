//! OAuth tokens: asking for them, and keeping them in a file that only the user can read.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use nuncio_a2a::client::Http;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::NamedTempFile;
use url::{Position, Url, form_urlencoded};

use super::config;
use super::trouble::{Code, Trouble};
use crate::terminal::one_line;

/// A token is renewed this many seconds before it expires.
const MARGIN: i64 = 30;

/// A client of an authorization server, with the token that it last got.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Login {
    pub(super) token_url: String,
    pub(super) client_id: String,
    pub(super) client_secret: Option<String>,
    pub(super) scope: String,
    /// Whether the client signs in as itself, and so can do so again unattended.
    pub(super) is_client_itself: bool,
    pub(super) access_token: String,
    pub(super) refresh_token: Option<String>,
    pub(super) expires_at: Option<i64>,
}

/// An agent's address as a login is kept under it.
pub(super) fn name_of(address: &Url) -> String {
    let base = address[..Position::AfterPath].split("/.well-known/").next().unwrap_or_default();
    base.trim_end_matches('/').into()
}

pub(super) fn refusal(reply: &Value) -> Trouble {
    let reason = ["error", "error_description"].map(|key| reply[key].as_str().unwrap_or_default()).join(" ");
    Trouble::new(Code::AuthFailed, format!("the authorization server gave no token: {}", one_line(reason.trim())))
}

impl Login {
    /// Posts a form as this client, and gives the JSON reply, which may be an error's.
    pub(super) async fn post(&self, http: &Http, url: &str, form: &[(&str, &str)]) -> Result<Value, Trouble> {
        let mut form: Vec<_> = form.iter().copied().filter(|(_, value)| !value.is_empty()).collect();
        let mut request = http.client().post(url).header("accept", "application/json");
        // RFC 6749, 2.3.1: every server takes Basic, with both halves encoded as in a form.
        let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        match &self.client_secret {
            Some(secret) => request = request.basic_auth(encoded(&self.client_id), Some(encoded(secret))),
            None => form.push(("client_id", &self.client_id)),
        }
        let reply = request.form(&form).timeout(http.limits().read_timeout).send().await;
        let reply =
            reply.map_err(|error| Trouble::new(Code::Unreachable, format!("the authorization server: {error}")))?;
        let status = reply.status();
        let json = serde_json::from_slice(&http.read_body(reply).await?).map(Value::Object);
        json.map_err(|_| {
            Trouble::new(Code::AuthFailed, format!("the authorization server answered {status}, not in JSON"))
        })
    }

    pub(super) fn accept(&mut self, reply: &Value) -> Result<(), Trouble> {
        self.access_token = reply["access_token"].as_str().ok_or_else(|| refusal(reply))?.into();
        self.refresh_token = reply["refresh_token"].as_str().map(Into::into).or(self.refresh_token.take());
        self.expires_at =
            seconds(&reply["expires_in"]).map(|seconds| Timestamp::now().as_second() + i64::from(seconds));
        Ok(())
    }

    pub(super) async fn renew(&mut self, http: &Http) -> Result<(), Trouble> {
        let form = match &self.refresh_token {
            _ if self.is_client_itself => [("grant_type", "client_credentials"), ("scope", &*self.scope)],
            Some(token) => [("grant_type", "refresh_token"), ("refresh_token", &**token)],
            None => return Err(Trouble::new(Code::AuthFailed, "the token has expired")),
        };
        let reply = self.post(http, &self.token_url, &form).await?;
        self.accept(&reply)
    }
}

/// Some servers write numbers as text.
pub(super) fn seconds(value: &Value) -> Option<u32> {
    value.to_string().trim_matches('"').parse().ok()
}

/// The access token for the agent of this name, renewed if need be.
pub(super) async fn current(http: &Http, name: &str) -> Result<Option<String>, Trouble> {
    if !path().is_some_and(|path| path.exists()) {
        return Ok(None);
    }
    // Held throughout, since a refresh token may be good for one use only.
    let mut vault = Vault::open()?;
    let Some(login) = vault.logins.get_mut(name) else { return Ok(None) };
    if login.expires_at.is_none_or(|time| time - MARGIN > Timestamp::now().as_second()) {
        return Ok(Some(login.access_token.clone()));
    }
    login
        .renew(http)
        .await
        .map_err(|trouble| trouble.hint("run `nuncio auth login` again, or `nuncio auth logout`"))?;
    let token = login.access_token.clone();
    vault.save()?;
    Ok(Some(token))
}

fn path() -> Option<PathBuf> {
    Some(config::home()?.join("nuncio/logins.json"))
}

/// The file of logins, locked against other commands.
pub(super) struct Vault {
    /// A file of its own, since each save replaces the other.
    _lock: File,
    pub(super) path: PathBuf,
    pub(super) logins: BTreeMap<String, Login>,
}

impl Vault {
    pub(super) fn open() -> Result<Self, Trouble> {
        let path = path().ok_or_else(|| Trouble::new(Code::Internal, "set HOME, so that logins have a place"))?;
        let open = || -> io::Result<_> {
            path.parent().map(fs::create_dir_all).transpose()?;
            let lock = File::options().append(true).create(true).mode(0o600).open(path.with_extension("lock"))?;
            lock.lock()?;
            let json = if path.try_exists()? { fs::read_to_string(&path)? } else { String::new() };
            let logins = if json.trim().is_empty() { Ok(BTreeMap::new()) } else { serde_json::from_str(&json) };
            // serde's message could quote a token.
            let damaged = |line| io::Error::other(format!("line {line} is damaged; delete the file and sign in again"));
            Ok((lock, logins.map_err(|error| damaged(error.line()))?))
        };
        let (_lock, logins) = open().map_err(|error| unusable(&path, &error))?;
        Ok(Self { _lock, path, logins })
    }

    /// A crash or a full disk leaves the logins as they were.
    pub(super) fn save(&self) -> Result<(), Trouble> {
        let replace = || -> io::Result<_> {
            let mut file = NamedTempFile::new_in(self.path.with_file_name(""))?;
            file.write_all(&serde_json::to_vec_pretty(&self.logins)?)?;
            file.as_file().sync_all()?;
            Ok(file.persist(&self.path)?)
        };
        replace().map(drop).map_err(|error| unusable(&self.path, &error))
    }
}

fn unusable(path: &Path, error: &io::Error) -> Trouble {
    Trouble::new(Code::Internal, format!("{}: {error}", path.display()))
}
