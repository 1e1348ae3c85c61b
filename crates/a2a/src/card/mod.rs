//! The card by which an agent describes itself.

mod canonical;
mod every_version;
mod read;
mod security;
mod signing;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::security::{Credential, OAuthFlow, OAuthGrant, SecurityRequirement, SecurityScheme};
pub use self::signing::{CardKeyError, CardSignature, CardSigner, CardVerifier, VerifyError};
use crate::model::lenient;
use crate::{Dialect, Metadata};

/// What an agent does, where it listens and what it supports.
///
/// It is written as A2A 1.0, and read from a card of any version.
///
/// ```
/// use nuncio_a2a::{AgentCard, AgentSkill};
///
/// let ours = AgentCard::new("Weather", "Knows the weather.").with_skill(AgentSkill::new("rain", "Forecasts rain."));
/// assert!(ours.capabilities.streaming);
///
/// let older = r#"{"name": "Clock", "url": "https://clock.example", "protocolVersion": "0.3.0"}"#;
/// let theirs: AgentCard = serde_json::from_str(older)?;
/// assert_eq!(theirs.supported_interfaces[0].url, "https://clock.example");
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AgentCard {
    /// A name for people.
    pub name: String,
    /// What the agent is for.
    pub description: String,
    /// The agent's own version.
    pub version: String,
    /// Where and how to call it, best first.
    pub supported_interfaces: Vec<AgentInterface>,
    /// Who runs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<AgentProvider>,
    /// Where to read more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub documentation_url: Option<String>,
    /// Its icon.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub icon_url: Option<String>,
    /// The optional parts of the protocol that it supports.
    pub capabilities: AgentCapabilities,
    /// The credentials that it knows, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub security_schemes: BTreeMap<String, SecurityScheme>,
    /// The ways to be let in. Any one will do.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub security_requirements: Vec<SecurityRequirement>,
    /// The media types that it takes.
    pub default_input_modes: Vec<String>,
    /// The media types that it gives.
    pub default_output_modes: Vec<String>,
    /// What it can do.
    pub skills: Vec<AgentSkill>,
    /// Who vouches for the card. Reading a card checks none of them: [`CardVerifier`] does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signatures: Vec<CardSignature>,
}

impl AgentCard {
    /// A card for an agent that streams, sends push notifications, takes any media type and gives text.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            version: "1.0.0".into(),
            capabilities: AgentCapabilities { streaming: true, push_notifications: true, ..Default::default() },
            default_input_modes: vec!["text/plain".into(), "*/*".into()],
            default_output_modes: vec!["text/plain".into()],
            ..Self::default()
        }
    }

    /// Adds a skill.
    pub fn with_skill(mut self, skill: AgentSkill) -> Self {
        self.skills.push(skill);
        self
    }

    /// Declares a scheme, and that it is enough to be let in.
    pub fn with_security(mut self, name: impl Into<String>, scheme: impl Into<SecurityScheme>) -> Self {
        let name = name.into();
        self.security_requirements.push(SecurityRequirement::of(&name));
        self.security_schemes.insert(name, scheme.into());
        self
    }
}

/// One way to call an agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct AgentInterface {
    /// The address.
    pub url: String,
    /// `JSONRPC`, `HTTP+JSON`, `GRPC` or the name of a custom binding.
    pub protocol_binding: String,
    /// The version of A2A, such as `1.0`. It is empty where the card could be one of 0.1 or of 0.2.
    pub protocol_version: String,
    /// Names the agent, where several share the address. Every request must carry it.
    #[serde(deserialize_with = "lenient::non_empty", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
}

impl AgentInterface {
    /// The agent speaks `dialect` at `url`.
    pub fn new(url: impl Into<String>, dialect: Dialect) -> Self {
        let (protocol_binding, protocol_version) = (dialect.binding().into(), dialect.version().into());
        Self { url: url.into(), protocol_binding, protocol_version, tenant: None }
    }
}

/// Who runs an agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AgentProvider {
    /// The organization's name.
    pub organization: String,
    /// Its site.
    pub url: String,
}

impl AgentProvider {
    /// An organization and its site.
    pub fn new(organization: impl Into<String>, url: impl Into<String>) -> Self {
        Self { organization: organization.into(), url: url.into() }
    }
}

/// The optional parts of the protocol that an agent supports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct AgentCapabilities {
    /// Streamed sends and subscriptions.
    pub streaming: bool,
    /// Webhooks.
    pub push_notifications: bool,
    /// A fuller card for authenticated callers.
    #[serde(skip_serializing_if = "lenient::is_default")]
    pub extended_agent_card: bool,
    /// Additions to the protocol.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<AgentExtension>,
}

/// An addition to the protocol that an agent supports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AgentExtension {
    /// Names the extension.
    pub uri: String,
    /// How the agent uses it.
    pub description: String,
    /// Whether a client that does not ask for it is refused.
    pub required: bool,
    /// Its settings.
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub params: Metadata,
}

impl AgentExtension {
    /// Declares that a send with an `Idempotency-Key` header is safe to repeat.
    pub const IDEMPOTENCY: &str = "urn:nuncio:extension:idempotency-key:v1";

    /// An extension that clients may ignore.
    pub fn new(uri: impl Into<String>, description: impl Into<String>) -> Self {
        Self { uri: uri.into(), description: description.into(), ..Self::default() }
    }
}

/// One thing that an agent can do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct AgentSkill {
    /// Unique within the card.
    pub id: String,
    /// A name for people.
    pub name: String,
    /// What the skill does.
    pub description: String,
    /// Keywords.
    pub tags: Vec<String>,
    /// Messages that the skill would handle.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
    /// The media types that it takes, where they differ from the card's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub input_modes: Vec<String>,
    /// The media types that it gives, where they differ from the card's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub output_modes: Vec<String>,
    /// The ways to be let in to this skill.
    #[serde(deserialize_with = "read::requirements_field", skip_serializing_if = "Vec::is_empty")]
    pub security_requirements: Vec<SecurityRequirement>,
}

impl AgentSkill {
    /// A skill whose name and only tag are its id.
    pub fn new(id: impl Into<String>, description: impl Into<String>) -> Self {
        let id = id.into();
        Self { name: id.clone(), tags: vec![id.clone()], id, description: description.into(), ..Self::default() }
    }
}
