//! Models that are reached over HTTP. `genai` speaks the wire formats; retries, limits and errors are ours.

mod connector;
mod failure;
mod frames;
mod gauge;
mod prompt;
mod reading;

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ReasoningEffort};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use nuncio_a2a::client::Proof;
use secrecy::SecretString;
use serde_json::json;
use url::Url;

pub(crate) use self::connector::Connector;
use self::reading::Reading;
use super::{Error, ErrorKind, Event, Model, ModelSettings, Request, ThinkingLevel};
use crate::credentials::{Credentials, Pass};

/// Bounds on one model call.
#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    pub(super) retries: usize,
    pub(super) first_wait: Duration,
    /// A provider that asks for a longer wait is not waited for.
    pub(super) longest_wait: Duration,
    pub(super) silence: Duration,
    pub(super) whole_reply: Duration,
    /// Counted as sent, where a token takes some hundred bytes.
    pub(super) reply_bytes: usize,
    /// The most reads that one event, or an error's body, may take. See [`gauge`].
    pub(super) event_reads: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            retries: 3,
            first_wait: Duration::from_millis(500),
            longest_wait: Duration::from_secs(60),
            silence: Duration::from_secs(300),
            whole_reply: Duration::from_secs(1800),
            reply_bytes: 64 << 20,
            event_reads: 1024,
        }
    }
}

/// A wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Api {
    ChatCompletions,
    Gemini,
    Anthropic,
    AnthropicOnVertex,
}

struct Hosted {
    client: genai::Client,
    api: Api,
    name: String,
    url: Url,
    credentials: Credentials,
    usual_key: Option<SecretString>,
    settings: ModelSettings,
    limits: Limits,
}

impl Model for Hosted {
    fn generate<'a>(&'a self, request: Request<'a>) -> BoxStream<'a, Result<Event, Error>> {
        let Limits { retries, first_wait, .. } = self.limits;
        let waits = ExponentialBuilder::new().with_min_delay(first_wait).with_max_times(retries).with_jitter().build();
        let call = Box::new(Call { model: self, request, waits, reading: None });
        stream::unfold(Some(call), |call| async {
            let mut call = call?;
            let event = call.next().await;
            let rest = matches!(event, Ok(Event::Text(_))).then_some(call);
            Some((event, rest))
        })
        .boxed()
    }
}

/// One model call, across its attempts.
struct Call<'a> {
    model: &'a Hosted,
    request: Request<'a>,
    waits: ExponentialBackoff,
    /// The attempt whose text has been passed on, after which a retry would repeat that text.
    reading: Option<Reading<'a>>,
}

impl Call<'_> {
    async fn next(&mut self) -> Result<Event, Error> {
        if let Some(reading) = &mut self.reading {
            return reading.next().await;
        }
        loop {
            let error = match self.attempt().await {
                Err(error) if error.kind == ErrorKind::Unavailable => error,
                outcome => return outcome,
            };
            let wait = self.waits.next().map(|backoff| backoff.max(error.retry_after.unwrap_or_default()));
            let Some(wait) = wait.filter(|wait| *wait <= self.model.limits.longest_wait) else { return Err(error) };
            tracing::warn!(model = self.model.name, "{error}; trying again in {wait:.1?}");
            tokio::time::sleep(wait).await;
        }
    }

    async fn attempt(&mut self) -> Result<Event, Error> {
        let model = self.model;
        let mut pass = model.credentials.shared_pass();
        if let Some(key) = &model.usual_key {
            pass.add_key(model.api.key_header(), key)?;
        }
        let (proof, pass) = (pass.first_proof(&model.url).await?, Arc::new(pass));
        let error = match self.begin(&pass, &proof).await {
            Err(error) if error.status == Some(401) => error,
            outcome => return outcome,
        };
        let renewed = pass.second_proof(&model.url, &proof).await?.ok_or(error)?;
        self.begin(&pass, &renewed).await
    }

    async fn begin(&mut self, pass: &Arc<Pass>, proof: &Proof) -> Result<Event, Error> {
        let mut reading = Reading::start(self.model, self.request, pass.clone(), proof).await?;
        let event = reading.next().await?;
        self.reading = Some(reading);
        Ok(event)
    }
}

impl Hosted {
    fn target(&self, pass: &Pass, proof: &Proof) -> ServiceTarget {
        let mut request = reqwest::Request::new(http::Method::POST, self.url.clone());
        *request.headers_mut() = pass.public_headers();
        proof.sign(&mut request);
        let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let mut headers: Vec<_> =
            request.headers().iter().map(|(name, value)| (name.to_string(), text(value))).collect();
        // genai takes an ending such as the "-max" of "qwen-max" for a setting, so where it can it gets a stand-in name.
        let (adapter, name) = match self.api {
            Api::ChatCompletions => (AdapterKind::OpenAI, "model"),
            Api::Gemini if self.name.starts_with("gemini-2") => (AdapterKind::Gemini, "gemini-2"),
            // Later generations keep the third's rules for signatures and thinking levels.
            Api::Gemini => (AdapterKind::Gemini, "gemini-3"),
            Api::Anthropic => {
                headers.push(("anthropic-version".into(), "2023-06-01".into()));
                (AdapterKind::Anthropic, self.name.as_str())
            }
            Api::AnthropicOnVertex => (AdapterKind::Vertex, self.name.as_str()),
        };
        ServiceTarget {
            // The override replaces the endpoint, and keeps genai from looking for a key of its own.
            endpoint: Endpoint::from_static("http://unused.invalid/"),
            auth: AuthData::RequestOverride { url: request.url().to_string(), headers: headers.into() },
            model: ModelIden::new(adapter, name),
        }
    }

    fn options(&self) -> ChatOptions {
        ChatOptions {
            temperature: self.settings.temperature,
            reasoning_effort: self.settings.thinking_level.map(|level| match level {
                ThinkingLevel::Low => ReasoningEffort::Low,
                ThinkingLevel::Medium => ReasoningEffort::Medium,
                ThinkingLevel::High => ReasoningEffort::High,
            }),
            capture_usage: Some(true),
            // Chat-completions calls are put together in `frames`.
            capture_tool_calls: Some(self.api != Api::ChatCompletions),
            capture_reasoning_content: Some(matches!(self.api, Api::Anthropic | Api::AnthropicOnVertex)),
            extra_body: matches!(self.api, Api::ChatCompletions | Api::Anthropic).then(|| json!({"model": self.name})),
            ..ChatOptions::default()
        }
    }
}
