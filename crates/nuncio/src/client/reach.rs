//! From flags and a reference to a card, and from that to a client.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use nuncio_a2a::client::{CallOptions, ClientError, Http, Settings};
use nuncio_a2a::{AgentCard, AgentInterface, CardVerifier, Client};
use serde_json::Value;
use url::Url;

use super::connection::{Connection, without_query};
use super::credentials::given;
use super::parts::read_text;
use super::trouble::{Code, Trouble};
use super::{tokens, warn, wire_log};
use crate::terminal::note;

/// All that is needed to call an agent, before its card has been fetched.
pub(crate) struct Reach {
    pub(crate) http: Http,
    pub(crate) flags: Connection,
    pub(crate) verifier: Option<Arc<CardVerifier>>,
    source: Source,
    options: CallOptions,
}

enum Source {
    Address(Client),
    File(PathBuf, Value),
}

/// An agent's card, and where it came from.
pub(crate) struct Found {
    pub(crate) card: Arc<AgentCard>,
    /// The place and the JSON as it stood there. A CX Agent Studio app may publish none.
    pub(crate) original: Option<(String, Value)>,
    options: CallOptions,
}

impl Connection {
    pub(crate) fn reach(&self, reference: &str) -> Result<Reach, Trouble> {
        if self.insecure {
            warn(
                "--insecure checks no certificate, so anyone on the path can read and change messages and credentials",
            );
        }
        let http = self.http()?;
        let source = match card_file(reference) {
            Some(path) => read_card(&path).map(|json| Source::File(path, json))?,
            None => Source::Address(
                Client::from_address(&http, reference, self.settings(None))
                    .map_err(|error| Trouble::new(Code::Usage, error))?,
            ),
        };
        let mut options = CallOptions::default();
        (options.extensions, options.tap) = (self.extension.clone(), self.debug.then(wire_log::tap));
        let verifier = self.card_key.as_deref().map(read_key).transpose()?.map(Arc::new);
        Ok(Reach { http, flags: self.clone(), verifier, source, options })
    }
}

impl Reach {
    pub(crate) fn address(&self) -> Option<&Url> {
        if let Source::Address(client) = &self.source { client.address() } else { None }
    }

    /// What a login is kept under.
    pub(super) fn name(&self) -> String {
        match &self.source {
            Source::File(path, _) => std::path::absolute(path).as_ref().unwrap_or(path).display().to_string(),
            Source::Address(client) => client.address().map(tokens::name_of).unwrap_or_default(),
        }
    }

    pub(crate) fn has_credentials(&self) -> bool {
        self.flags.credentials.are_given()
    }

    /// Takes up the token that `auth login` has kept, unless the user gave another.
    pub(crate) async fn signed_in(mut self) -> Result<Self, Trouble> {
        if given(&self.flags.credentials.bearer).is_none() {
            self.flags.credentials.bearer = tokens::current(&self.http, &self.name()).await?;
        }
        Ok(self)
    }

    /// Gets the card, without looking at its signature.
    pub(crate) async fn find_unverified(&self) -> Result<Found, Trouble> {
        let with_credentials = |card| self.flags.credentials.added_to(self.options.clone(), card);
        let (card, original) = match &self.source {
            Source::File(path, json) => {
                (Arc::new(serde_json::from_value(json.clone())?), Some((path.display().to_string(), json.clone())))
            }
            Source::Address(client) => {
                let client = client.with(with_credentials(None)?);
                let original = client.published_card().await?.map(|card| {
                    let json = serde_json::from_slice(card.json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&card.json));
                    (without_query(card.url.as_str()).to_owned(), json.unwrap_or_default())
                });
                (client.card().await?, original)
            }
        };
        Ok(Found { options: with_credentials(Some(&card))?, card, original })
    }

    /// Gets the card, and refuses it unless it is signed with the key of `--card-key`.
    pub(crate) async fn find(&self) -> Result<Found, Trouble> {
        let found = self.find_unverified().await?;
        match self.signature(&found) {
            Ok(_) => Ok(found),
            Err(problem) => Err(Trouble::new(Code::CardInvalid, problem)),
        }
    }

    /// What can be said of the card's signature, or why the card is not to be trusted.
    pub(crate) fn signature(&self, found: &Found) -> Result<&'static str, String> {
        let json = found.original.as_ref().map_or(&Value::Null, |(_, json)| json);
        match &self.verifier {
            Some(verifier) => verifier.verify(json).map(|_| "verified").map_err(|error| error.to_string()),
            None if found.card.signatures.is_empty() => Ok("absent"),
            None => Ok("not verified; --card-key gives the key to check it with"),
        }
    }

    /// A client that chooses among these of the card's interfaces.
    pub(crate) async fn through(
        &self,
        found: &Found,
        interfaces: Vec<AgentInterface>,
        settings: Settings,
    ) -> Result<Client, ClientError> {
        let client = match &self.source {
            Source::Address(client) => client.with(found.options.clone()).through(interfaces, settings).await?,
            Source::File(..) => {
                let mut card = AgentCard::clone(&found.card);
                card.supported_interfaces = interfaces;
                Client::from_card(&self.http, card, settings)?
            }
        };
        Ok(client.with(found.options.clone()))
    }

    pub(crate) async fn client_for(&self, found: &Found) -> Result<Client, Trouble> {
        let (interfaces, dialect) = self.flags.narrow(&found.card)?;
        let client = match self.through(found, interfaces, self.flags.settings(dialect)).await {
            Err(_) if dialect.is_none() => {
                self.through(found, found.card.supported_interfaces.clone(), self.flags.settings(None)).await?
            }
            outcome => outcome?,
        };
        let endpoint = client.endpoint().await?;
        if self.flags.debug || dialect.is_none() && endpoint.dialect.version() != "1.0" {
            note(format_args!("Speaking {} at {}", endpoint.dialect, without_query(endpoint.url.as_str())));
        }
        Ok(client)
    }

    pub(crate) async fn open(&self) -> Result<Client, Trouble> {
        self.client_for(&self.find().await?).await
    }
}

fn card_file(reference: &str) -> Option<PathBuf> {
    if reference.starts_with("file:") {
        let relative = || reference.trim_start_matches("file:").trim_start_matches("//").into();
        return Some(Url::parse(reference).ok().and_then(|url| url.to_file_path().ok()).unwrap_or_else(relative));
    }
    let is_bare_name = !reference.contains('/') && reference.to_lowercase().ends_with(".json");
    (is_bare_name || reference.starts_with(['.', '/']) || Path::new(reference).is_file()).then(|| reference.into())
}

fn read_card(path: &Path) -> Result<Value, Trouble> {
    let text = read_text(path).map_err(|trouble| Trouble { code: Code::CardNotFound, ..trouble })?;
    let invalid = |error| Trouble::new(Code::CardInvalid, format!("{} is not a card in JSON: {error}", path.display()));
    serde_json::from_str(&text).map(Value::Object).map_err(invalid)
}

fn read_key(path: &Path) -> Result<CardVerifier, Trouble> {
    let text = read_text(path)?;
    let key = match serde_json::from_str(&text) {
        Ok(set) => CardVerifier::from_jwks(&set),
        Err(_) => CardVerifier::from_pem(text),
    };
    key.map_err(|error| Trouble::new(Code::Usage, format!("--card-key {}: {error}", path.display())))
}
