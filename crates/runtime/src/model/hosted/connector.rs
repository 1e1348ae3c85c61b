//! From settings to a model: its address and its credential.

use std::env;
use std::sync::{Arc, OnceLock};

use http::HeaderName;
use http::header::AUTHORIZATION;
use nuncio_a2a::client::Http;
use secrecy::SecretString;
use url::Url;

use super::{Api, Hosted, Limits};
use crate::credentials::{Access, Authentication, Credentials, Google};
use crate::model::{Error, ErrorKind, Model, ModelChoice, ModelSettings, Provider, Router};

type Environment = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// Makes models. They share its HTTP client and Google credentials.
pub(crate) struct Connector {
    http: Http,
    /// For the models that have no `tlsConfig`.
    shared_client: OnceLock<Result<reqwest::Client, Error>>,
    pub(in crate::model) environment: Environment,
    pub(in crate::model) google: Arc<Google>,
    pub(in crate::model) limits: Limits,
}

/// What a provider's own tools assume.
struct Conventions {
    address: &'static str,
    address_variable: &'static str,
    /// Added to an address that does not end in a version.
    version: Option<&'static str>,
    key_variables: &'static [&'static str],
}

fn conventions(provider: Provider) -> Conventions {
    let (address, address_variable, version, key_variables): (_, _, _, &[&str]) = match provider {
        Provider::OpenAi => ("https://api.openai.com/v1", "OPENAI_BASE_URL", None, &["OPENAI_API_KEY"]),
        Provider::Gemini => (
            "https://generativelanguage.googleapis.com",
            "GOOGLE_GEMINI_BASE_URL",
            Some("v1beta"),
            &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        ),
        Provider::Vertex => ("https://aiplatform.googleapis.com", "GOOGLE_VERTEX_BASE_URL", Some("v1"), &[]),
        Provider::Anthropic => ("https://api.anthropic.com", "ANTHROPIC_BASE_URL", Some("v1"), &["ANTHROPIC_API_KEY"]),
        Provider::Ollama => ("http://127.0.0.1:11434", "OLLAMA_HOST", Some("v1"), &[]),
    };
    Conventions { address, address_variable, version, key_variables }
}

fn setup(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Setup, message)
}

impl Connector {
    /// Models will send their requests through `http`.
    pub(crate) fn new(http: Http) -> Self {
        let environment = Box::new(|name: &str| env::var(name).ok());
        Self {
            http,
            shared_client: OnceLock::new(),
            environment,
            google: Google::shared().clone(),
            limits: Limits::default(),
        }
    }

    /// The model that `settings` name. It calls no model, and fails if a key or project is missing.
    pub(crate) async fn connect(&self, settings: &ModelSettings) -> Result<Arc<dyn Model>, Error> {
        let ModelChoice::Hosted { provider, name } = &settings.model else { return Ok(Arc::new(Router)) };
        let (api, url) = self.endpoint(*provider, name, settings.base_url.as_ref())?;
        if api == Api::AnthropicOnVertex && settings.thinking_level.is_some() {
            return Err(setup("thinkingLevel is not supported for Claude on Vertex AI; remove it"));
        }
        let (access, usual_key) = self.access(*provider, api, settings)?;
        let credentials = Credentials::with_google(&self.http, &access, Some(&url), &self.google);
        let credentials = credentials.map_err(|error| setup(error.to_string()))?;
        credentials.check().await.map_err(|error| setup(error.to_string()))?;
        let http = match access.authorities.is_empty() {
            true => self.shared_client.get_or_init(|| self.timed_client(&self.http)).clone(),
            false => self.timed_client(credentials.http()),
        };
        let client = genai::Client::builder().with_reqwest(http?).build();
        let client = client.map_err(|error| setup(error.to_string()))?;
        let (name, settings) = (name.clone(), settings.clone());
        Ok(Arc::new(Hosted { client, api, name, url, credentials, usual_key, settings, limits: self.limits }))
    }

    /// While the bytes of one event come faster than `genai` takes them it never yields, so no timer of ours is heard.
    fn timed_client(&self, http: &Http) -> Result<reqwest::Client, Error> {
        let builder = http.client_builder().map_err(|error| setup(error.to_string()))?;
        builder.timeout(self.limits.whole_reply).build().map_err(|error| setup(error.to_string()))
    }

    /// The first of these variables that is set and not blank.
    fn variable(&self, names: &[&str]) -> Option<String> {
        let values = names.iter().filter_map(|name| (self.environment)(name));
        values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
    }

    /// What the app names, or else the provider's usual key.
    fn access(
        &self,
        provider: Provider,
        api: Api,
        settings: &ModelSettings,
    ) -> Result<(Access, Option<SecretString>), Error> {
        let mut access = settings.access.clone();
        if let Some(key) = settings.api_key.clone() {
            access.authentication = Some(match api.key_header() {
                AUTHORIZATION => Authentication::BearerKey(key),
                name => Authentication::HeaderKey(name, key),
            });
        }
        let has_own_key = access.headers.iter().any(|(name, _)| [AUTHORIZATION, api.key_header()].contains(name));
        if access.authentication.is_some() || has_own_key || settings.base_url.is_some() {
            return Ok((access, None));
        }
        if provider == Provider::Vertex {
            access.authentication = Some(Authentication::GoogleAccessToken);
            return Ok((access, None));
        }
        let Conventions { key_variables, address_variable, .. } = conventions(provider);
        match self.variable(key_variables) {
            Some(key) => Ok((access, Some(key.into()))),
            None if key_variables.is_empty() || self.variable(&[address_variable]).is_some() => Ok((access, None)),
            None => Err(setup(format!(
                "{} needs a key; set {}, or name one with modelSettings.apiKey",
                settings.model,
                key_variables.join(" or ")
            ))),
        }
    }

    fn endpoint(&self, provider: Provider, name: &str, base_url: Option<&Url>) -> Result<(Api, Url), Error> {
        let conventions = conventions(provider);
        let location = self.variable(&["GOOGLE_CLOUD_LOCATION"]).unwrap_or_else(|| "global".into());
        let mut url = match (base_url, self.variable(&[conventions.address_variable])) {
            (Some(url), _) => url.clone(),
            (None, Some(address)) => parse_address(provider, &address)
                .ok_or_else(|| setup(format!("{} is not an http or https address", conventions.address_variable)))?,
            (None, None) => usual_address(provider, &location)
                .ok_or_else(|| setup("GOOGLE_CLOUD_LOCATION is not a location, such as us-central1 or global"))?,
        };
        let generate = format!("{name}:streamGenerateContent");
        let predict = format!("{name}:streamRawPredict");
        let project = self.variable(&["GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"]);
        let (api, path) = match provider {
            Provider::OpenAi | Provider::Ollama => (Api::ChatCompletions, vec!["chat", "completions"]),
            Provider::Anthropic => (Api::Anthropic, vec!["messages"]),
            Provider::Gemini => (Api::Gemini, vec!["models", &generate]),
            Provider::Vertex => {
                let project =
                    project.as_deref().ok_or_else(|| setup("Vertex AI needs GOOGLE_CLOUD_PROJECT to be set"))?;
                let (api, publisher, method) = match name.starts_with("claude") {
                    true => (Api::AnthropicOnVertex, "anthropic", &predict),
                    false => (Api::Gemini, "google", &generate),
                };
                (api, vec!["projects", project, "locations", &location, "publishers", publisher, "models", method])
            }
        };
        if !url.path().ends_with(&path.join("/")) {
            let last = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            let versioned = matches!(last.as_bytes(), [b'v', b'0'..=b'9', ..]);
            let mut segments =
                url.path_segments_mut().map_err(|()| setup("baseUrl is not an http or https address"))?;
            segments.pop_if_empty().extend(conventions.version.filter(|_| !versioned)).extend(path);
        }
        if api == Api::Gemini {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        Ok((api, url))
    }
}

fn usual_address(provider: Provider, location: &str) -> Option<Url> {
    let address = match (provider, location) {
        (Provider::Vertex, _) if !location.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') => return None,
        (Provider::Vertex, "us" | "eu") => format!("https://aiplatform.{location}.rep.googleapis.com"),
        (Provider::Vertex, region) if region != "global" => format!("https://{region}-aiplatform.googleapis.com"),
        _ => conventions(provider).address.to_owned(),
    };
    address.parse().ok()
}

fn parse_address(provider: Provider, address: &str) -> Option<Url> {
    // OLLAMA_HOST is usually a bare host, with or without a port.
    if provider == Provider::Ollama && !address.contains("://") {
        let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        return format!("http://{address}{}", if has_port { "" } else { ":11434" }).parse().ok();
    }
    address.parse().ok().filter(|url: &Url| matches!(url.scheme(), "http" | "https"))
}

impl Api {
    pub(super) fn key_header(self) -> HeaderName {
        match self {
            Self::ChatCompletions | Self::AnthropicOnVertex => AUTHORIZATION,
            Self::Gemini => HeaderName::from_static("x-goog-api-key"),
            Self::Anthropic => HeaderName::from_static("x-api-key"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(model: &str, base_url: Option<&str>, variables: &'static [(&str, &str)]) -> String {
        let mut connector = Connector::new(Http::new(Default::default()).unwrap());
        connector.environment = Box::new(|name| variables.iter().find(|v| v.0 == name).map(|v| v.1.to_owned()));
        let Ok(ModelChoice::Hosted { provider, name }) = ModelChoice::parse(model, base_url.is_some()) else {
            panic!()
        };
        let endpoint = connector.endpoint(provider, &name, base_url.map(|url| url.parse().unwrap()).as_ref());
        endpoint.map_or_else(|error| error.message, |(_, url)| url.into())
    }

    #[test]
    fn each_provider_has_its_usual_address() {
        assert_eq!(address("openai/gpt", None, &[]), "https://api.openai.com/v1/chat/completions");
        assert_eq!(address("anthropic/claude", None, &[]), "https://api.anthropic.com/v1/messages");
        assert_eq!(address("ollama/qwen:7b", None, &[]), "http://127.0.0.1:11434/v1/chat/completions");
        assert_eq!(address("ollama/q", None, &[("OLLAMA_HOST", "box")]), "http://box:11434/v1/chat/completions");
        assert_eq!(address("ollama/q", None, &[("OLLAMA_HOST", "box:81")]), "http://box:81/v1/chat/completions");
        assert_eq!(
            address("gemini-3-pro", None, &[]),
            "https://generativelanguage.googleapis.com/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse"
        );
    }

    #[test]
    fn vertex_address_follows_project_and_location() {
        const PROJECT: (&str, &str) = ("GOOGLE_CLOUD_PROJECT", "p");
        let vertex = |variables| address("vertex/gemini-3", None, variables);
        assert!(vertex(&[PROJECT]).starts_with("https://aiplatform.googleapis.com/v1/projects/p/locations/global/"));
        let regional = vertex(&[PROJECT, ("GOOGLE_CLOUD_LOCATION", "europe-west4")]);
        assert!(regional.starts_with("https://europe-west4-aiplatform.googleapis.com/v1/projects/p/locations/europe-"));
        assert!(vertex(&[PROJECT, ("GOOGLE_CLOUD_LOCATION", "a.test/")]).contains("is not a location"));
        assert!(vertex(&[]).contains("GOOGLE_CLOUD_PROJECT"));
    }

    #[test]
    fn base_url_is_read_however_it_ends() {
        for base in ["http://h/v1", "http://h/v1/", "http://h/v1/chat/completions"] {
            assert_eq!(address("org/llama", Some(base), &[]), "http://h/v1/chat/completions");
            assert_eq!(address("ollama/llama", Some(base), &[]), "http://h/v1/chat/completions");
        }
        assert_eq!(address("x", Some("http://h/d?api-version=1"), &[]), "http://h/d/chat/completions?api-version=1");
    }
}
