//! The flags that say which agent to call, and how (section 13).

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::BoolishValueParser;
use nuncio_a2a::client::{Http, Limits, Settings};
use nuncio_a2a::wire::Dialect;
use nuncio_a2a::{AgentCard, AgentInterface, ErrorKind};

use super::credentials::Credentials;
use super::trouble::{Code, Trouble};
use crate::outbound::Outbound;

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
    pub(super) extension: Vec<String>,
    /// Refuse a card that is not signed with this public key: a PEM file or a JWK set
    #[arg(long, env = "A2ACLI_CARD_KEY", value_name = "FILE")]
    pub(super) card_key: Option<PathBuf>,
    /// Accept any TLS certificate; for development only
    #[arg(long, env = "A2ACLI_INSECURE", value_parser = BoolishValueParser::new())]
    pub(super) insecure: bool,
    #[command(flatten)]
    tls: Outbound,
    /// Log each request and reply to standard error, with secrets hidden
    #[arg(long, env = "A2ACLI_DEBUG", value_parser = BoolishValueParser::new())]
    pub(super) debug: bool,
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

impl Connection {
    /// Must come before any HTTP client is made.
    pub(crate) fn install_tls(&self) -> Result<(), Trouble> {
        self.tls.install().map_err(|error| Trouble::new(Code::Usage, error))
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
    pub(super) fn narrow(&self, card: &AgentCard) -> Result<(Vec<AgentInterface>, Option<Dialect>), Trouble> {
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

/// A query may hold a key.
pub(crate) fn without_query(address: &str) -> &str {
    address.split('?').next().unwrap_or_default()
}
