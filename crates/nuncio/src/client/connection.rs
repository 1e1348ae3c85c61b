//! From flags and a reference to a client (section 13).

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use clap::builder::BoolishValueParser;
use nuncio_a2a::client::{CallOptions, ClientError, Http, Limits, Settings};
use nuncio_a2a::wire::Dialect;
use nuncio_a2a::{AgentCard, AgentInterface, CardVerifier, Client, ErrorKind};
use serde_json::Value;
use url::Url;

use super::credentials::{Credentials, given};
use super::parts::read_text;
use super::trouble::{Code, Trouble};
use super::{tokens, warn, wire_log};
use crate::outbound::Outbound;
use crate::terminal::note;

/// Only the user's `--timeout` or Ctrl-C ends a wait.
const PATIENCE: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Args, Clone)]
#[command(next_help_heading = "Connection")]
pub(crate) struct Connection {
    #[command(flatten)]
    pub(crate) credentials: Credentials,
    /// Prefer this binding if the card offers it: jsonrpc, http+json or grpc (repeatable, best first)
    #[arg(long, env = "A2ACLI_TRANSPORT", value_name = "BINDING", value_delimiter = ',', value_parser = binding)]
    transport: Vec<&'static str>,
    /// Speak this version, whatever the card says: 1.0, 0.3 or 0.1 [default: the highest that the card offers]
    #[arg(long, env = "A2ACLI_A2A_VERSION", value_name = "VERSION")]
    a2a_version: Option<String>,
    /// Call this address in place of the card's, and trust it with credentials
    #[arg(long, value_name = "URL")]
    pub(crate) endpoint: Option<String>,
    /// Ask the agent to use this A2A extension (repeatable)
    #[arg(long, env = "A2ACLI_EXTENSION", value_name = "URI", value_delimiter = ',')]
    extension: Vec<String>,
    /// Refuse a card that is not signed with this public key: a PEM file or a JWK set
    #[arg(long, env = "A2ACLI_CARD_KEY", value_name = "FILE")]
    card_key: Option<PathBuf>,
    /// Accept any TLS certificate; for development only
    #[arg(long, env = "A2ACLI_INSECURE", value_parser = BoolishValueParser::new())]
    insecure: bool,
    #[command(flatten)]
    tls: Outbound,
    /// Log each request and reply to standard error, with secrets hidden
    #[arg(long, env = "A2ACLI_DEBUG", value_parser = BoolishValueParser::new())]
    debug: bool,
    /// Read A2ACLI_ settings from this file in place of the nearest .env
    #[arg(long, env = "A2ACLI_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

/// The agent of a command that also takes it as its argument.
#[derive(Args)]
pub(crate) struct Target {
    /// The agent: its address, its card's address, or a file that holds its card
    #[arg(value_name = "URL")]
    target: Option<String>,
    /// The agent, in place of the argument
    #[arg(short, long, env = "A2ACLI_AGENT_CARD", value_name = "URL_OR_FILE")]
    agent_card: Option<String>,
}

impl Target {
    pub(crate) fn positional(&self) -> Option<&str> {
        self.target.as_deref()
    }

    pub(crate) fn reference(&self) -> Result<&str, Trouble> {
        named(self.positional().or(self.agent_card.as_deref())).map_err(|none| none.hint("name it after the command"))
    }
}

pub(super) fn named(reference: Option<&str>) -> Result<&str, Trouble> {
    let missing = || Trouble::new(Code::Usage, "no agent is named").hint("give -a URL, or set A2ACLI_AGENT_CARD");
    reference.map(str::trim).filter(|reference| !reference.is_empty()).ok_or_else(missing)
}

fn binding(name: &str) -> Result<&'static str, &'static str> {
    match &*name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "") {
        "jsonrpc" => Ok(Dialect::JsonRpc1.binding()),
        "httpjson" | "rest" | "http" => Ok(Dialect::Rest1.binding()),
        "grpc" => Ok(Dialect::Grpc1.binding()),
        _ => Err("expected jsonrpc, http+json or grpc"),
    }
}

/// The version of the dialect that serves a version as a card or a user writes it.
pub(crate) fn spoken_version(version: &str) -> Option<&'static str> {
    Dialect::ALL.into_iter().find(|dialect| dialect.speaks(version)).map(Dialect::version)
}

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
    /// Must come before any HTTP client is made.
    pub(crate) fn install_tls(&self) -> Result<(), Trouble> {
        self.tls.install().map_err(|error| Trouble::new(Code::Usage, error))
    }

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

    pub(super) fn http(&self) -> Result<Http, Trouble> {
        let mut limits = Limits::default();
        limits.work_timeout = PATIENCE;
        let http = if self.insecure { Http::insecure(limits) } else { Http::new(limits) };
        http.map_err(|error| Trouble::new(Code::Internal, error))
    }

    pub(crate) fn settings(&self, dialect: Option<Dialect>) -> Settings {
        let mut settings = Settings::default();
        (settings.dialect, settings.endpoint) = (dialect, self.endpoint.clone());
        settings
    }

    /// The interfaces to choose among, and the dialect if the user has fixed it.
    fn narrow(&self, card: &AgentCard) -> Result<(Vec<AgentInterface>, Option<Dialect>), Trouble> {
        let unknown = |version| {
            let message = format!("--a2a-version {version} is not supported; use 1.0, 0.3, 0.2 or 0.1");
            Trouble::new(Code::Protocol(ErrorKind::VersionNotSupported), message)
        };
        let version = self.a2a_version.as_deref().map(|named| spoken_version(named).ok_or_else(|| unknown(named)));
        let version = version.transpose()?;
        let all = &card.supported_interfaces;
        let is_best = |one: &&AgentInterface| spoken_version(&one.protocol_version) == version.or(Some("1.0"));
        let in_card_order = all.iter().filter(is_best).chain(all.iter().filter(|_| version.is_some()));
        let bindings = self.transport.iter().copied().chain(in_card_order.map(|one| &*one.protocol_binding));
        for binding in bindings {
            let offered: Vec<_> = all.iter().filter(|one| one.protocol_binding == binding).cloned().collect();
            let fits =
                |dialect: &Dialect| dialect.binding() == binding && version.is_none_or(|v| v == dialect.version());
            if let Some(dialect) = Dialect::ALL.into_iter().find(fits).filter(|_| !offered.is_empty()) {
                return Ok((offered, version.and(Some(dialect))));
            }
        }
        Ok((all.clone(), Dialect::ALL.into_iter().find(|dialect| Some(dialect.version()) == version)))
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

/// A query may hold a key.
pub(crate) fn without_query(address: &str) -> &str {
    address.split('?').next().unwrap_or_default()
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
