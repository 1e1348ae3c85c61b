//! Which model an agent uses, and how it is tuned.

use std::fmt;

use url::Url;

use crate::credentials::Access;
use crate::secret::Secret;

/// An agent's model settings, with everything inherited filled in.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ModelSettings {
    /// The model.
    pub(crate) model: ModelChoice,
    /// Where to reach it, in place of the provider's address. The provider's usual credential is never sent there.
    pub(crate) base_url: Option<Url>,
    /// The key, in place of the provider's usual credential.
    pub(crate) api_key: Option<Secret>,
    /// Another kind of credential in place of a key, more headers, and certificate authorities.
    pub(crate) access: Access,
    /// `None` leaves it to the provider.
    pub(crate) temperature: Option<f64>,
    /// `None` leaves it to the provider.
    pub(crate) thinking_level: Option<ThinkingLevel>,
}

impl From<ModelChoice> for ModelSettings {
    fn from(model: ModelChoice) -> Self {
        Self {
            model,
            base_url: None,
            api_key: None,
            access: Access::default(),
            temperature: None,
            thinking_level: None,
        }
    }
}

/// How much a model thinks before it answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ThinkingLevel {
    /// `LOW`
    Low,
    /// `MEDIUM`
    Medium,
    /// `HIGH`
    High,
}

/// A parsed model name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum ModelChoice {
    /// `router`
    Router,
    /// A model that is reached over HTTP.
    Hosted {
        /// Whose API it speaks.
        provider: Provider,
        /// Its name there.
        name: String,
    },
}

/// A model API.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Provider {
    /// OpenAI, or any server of its chat completions.
    OpenAi,
    /// The Gemini API.
    Gemini,
    /// Gemini and Claude on Vertex AI.
    Vertex,
    /// Anthropic.
    Anthropic,
    /// Ollama.
    Ollama,
}

impl Provider {
    const ALL: [Self; 5] = [Self::OpenAi, Self::Gemini, Self::Vertex, Self::Anthropic, Self::Ollama];

    fn prefix(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Gemini => "gemini",
            Self::Vertex => "vertex",
            Self::Anthropic => "anthropic",
            Self::Ollama => "ollama",
        }
    }
}

/// A text that names no model.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BadModelName {
    /// It names no provider, or no model after one.
    #[error("unknown model {0:?}; write {choices}", choices = ModelChoice::CHOICES)]
    Unknown(String),
    /// It names a Vertex AI model of another publisher.
    #[error("vertex/ serves models named gemini-* or claude-*, not {0:?}")]
    NotOnVertex(String),
}

impl ModelChoice {
    /// The forms that a model's name can take, for messages.
    pub(crate) const CHOICES: &str =
        "openai/NAME, gemini/NAME, vertex/NAME, anthropic/NAME, ollama/NAME, or router (which needs no model or key)";

    /// Parses a name. Beside a `baseUrl`, one without a provider belongs to a chat-completions server.
    pub(crate) fn parse(text: &str, has_base_url: bool) -> Result<Self, BadModelName> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("router") {
            return Ok(Self::Router);
        }
        let (prefix, rest) = text.split_once('/').unwrap_or_default();
        let (provider, name) = match Provider::ALL.into_iter().find(|p| prefix.eq_ignore_ascii_case(p.prefix())) {
            Some(provider) => (provider, rest.trim()),
            None if has_base_url => (Provider::OpenAi, text),
            None if text.starts_with("gemini-") => (Provider::Gemini, text),
            None => return Err(BadModelName::Unknown(text.to_owned())),
        };
        if name.is_empty() {
            return Err(BadModelName::Unknown(text.to_owned()));
        }
        if provider == Provider::Vertex && !name.starts_with("gemini") && !name.starts_with("claude") {
            return Err(BadModelName::NotOnVertex(name.to_owned()));
        }
        Ok(Self::Hosted { provider, name: name.to_owned() })
    }

    /// Its provider; `router` has none.
    pub(crate) fn provider(&self) -> Option<Provider> {
        match self {
            Self::Router => None,
            Self::Hosted { provider, .. } => Some(*provider),
        }
    }
}

impl fmt::Display for ModelChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Router => f.write_str("router"),
            Self::Hosted { provider, name } => write!(f, "{}/{name}", provider.prefix()),
        }
    }
}
