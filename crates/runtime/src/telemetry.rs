//! Spans and metrics of turns, model calls and tool calls. Neither holds any content, or any id that a caller chose.
//!
//! Spans go to OpenTelemetry's global tracer, under its names for generative AI.

use std::fmt;
use std::sync::LazyLock;
use std::time::Instant;

use http::{HeaderMap, HeaderName, HeaderValue};
use nuncio_server::{AgentError, Outcome, TaskHandle};
use opentelemetry::context::{FutureExt, WithContext};
use opentelemetry::propagation::{Extractor, Injector};
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue, global};
use prometheus_client::encoding::text::encode_registry;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::model::{self, ModelChoice, Provider, Reply};

pub(crate) const TRACE_PARENT: &str = "traceparent";
pub(crate) const TRACE_STATE: &str = "tracestate";

type Labels = [(&'static str, String); 3];
type Durations = Family<Labels, Histogram, fn() -> Histogram>;

fn durations() -> Durations {
    Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.005, 3.0, 11)))
}

static TURNS: LazyLock<Durations> = LazyLock::new(durations);
static MODEL_CALLS: LazyLock<Durations> = LazyLock::new(durations);
static TOOL_CALLS: LazyLock<Durations> = LazyLock::new(durations);
static TOKENS: LazyLock<Family<Labels, Counter>> = LazyLock::new(Family::default);

/// Writes the metrics of this process's apps as OpenMetrics text, without the `# EOF` that must end it.
pub fn write_metrics(text: &mut String) -> fmt::Result {
    let mut registry = Registry::with_prefix("nuncio");
    registry.register("turn_seconds", "Runs of a turn, each to its answer or its next pause", TURNS.clone());
    registry.register("model_call_seconds", "Model calls, with their retries", MODEL_CALLS.clone());
    registry.register("model_tokens", "Tokens that models reported", TOKENS.clone());
    registry.register("tool_call_seconds", "Tool calls, each to its result or its next pause", TOOL_CALLS.clone());
    encode_registry(text, &registry)
}

/// Work under way. If it is dropped before its end, it was interrupted: by a cancel, a time-out or a stop.
pub(crate) struct Span {
    context: Context,
    started: Instant,
    durations: &'static Durations,
    labels: Labels,
}

impl Span {
    pub(crate) fn turn(app: &str, agent: &str, task: &TaskHandle) -> Self {
        let caller = global::get_text_map_propagator(|propagator| {
            propagator.extract_with_context(&Context::new(), &Inbound(task))
        });
        let span = Self::start(&caller, SpanKind::Server, &TURNS, app, ("agent", agent));
        span.describe("invoke_agent", "gen_ai.agent.name");
        span.context.span().set_attribute(KeyValue::new("a2a.task.id", task.id().to_string()));
        span
    }

    pub(crate) fn model_call(app: &str, model: &ModelChoice) -> Self {
        let name = match model {
            ModelChoice::Router => "router",
            ModelChoice::Hosted { name, .. } => name,
        };
        let span = Self::start(&Context::current(), SpanKind::Client, &MODEL_CALLS, app, ("model", name));
        span.describe("chat", "gen_ai.request.model");
        let provider = match model.provider() {
            Some(Provider::OpenAi) => "openai",
            Some(Provider::Gemini) => "gcp.gemini",
            Some(Provider::Vertex) => "gcp.vertex_ai",
            Some(Provider::Anthropic) => "anthropic",
            Some(Provider::Ollama) => "ollama",
            None => "nuncio",
        };
        span.context.span().set_attribute(KeyValue::new("gen_ai.provider.name", provider));
        span
    }

    pub(crate) fn tool_call(app: &str, tool: &str) -> Self {
        let span = Self::start(&Context::current(), SpanKind::Client, &TOOL_CALLS, app, ("tool", tool));
        span.describe("execute_tool", "gen_ai.tool.name");
        span
    }

    fn start(
        parent: &Context,
        kind: SpanKind,
        durations: &'static Durations,
        app: &str,
        (key, name): (&'static str, &str),
    ) -> Self {
        let tracer = global::tracer("nuncio");
        let context = parent.with_span(tracer.span_builder(key).with_kind(kind).start_with_context(&tracer, parent));
        let labels = [("app", app.to_owned()), (key, name.to_owned()), ("outcome", "interrupted".to_owned())];
        Self { context, started: Instant::now(), durations, labels }
    }

    fn describe(&self, operation: &'static str, name_key: &'static str) {
        let (span, [(_, app), (_, name), _]) = (self.context.span(), &self.labels);
        if span.is_recording() {
            span.update_name(format!("{operation} {name}"));
            span.set_attributes([
                KeyValue::new("gen_ai.operation.name", operation),
                KeyValue::new(name_key, name.clone()),
                KeyValue::new("nuncio.app", app.clone()),
            ]);
        }
    }

    /// Makes this the parent of the spans and requests that `work` starts.
    pub(crate) fn around<F: Future>(&self, work: F) -> WithContext<F> {
        work.with_context(self.context.clone())
    }

    pub(crate) fn end_turn(self, outcome: &Result<Outcome, AgentError>) {
        match outcome {
            Ok(Outcome::Failed(_)) | Err(_) => self.fail("error"),
            Ok(Outcome::Canceled(_)) => self.end("interrupted"),
            Ok(Outcome::Rejected(_)) => self.end("rejected"),
            Ok(Outcome::NeedsInput(_) | Outcome::NeedsAuth(_) | Outcome::StillWaiting) => self.end("paused"),
            Ok(_) => self.end("completed"),
        }
    }

    pub(crate) fn end_model_call(self, reply: &Result<Reply, model::Error>) {
        let usage = match reply {
            Ok(reply) => reply.usage,
            Err(error) => return self.fail(format!("{:?}", error.kind)),
        };
        for (direction, key, count) in [
            ("input", "gen_ai.usage.input_tokens", usage.input),
            ("output", "gen_ai.usage.output_tokens", usage.output),
        ] {
            self.context.span().set_attribute(KeyValue::new(key, i64::from(count)));
            let labels = [self.labels[0].clone(), self.labels[1].clone(), ("direction", direction.to_owned())];
            TOKENS.get_or_create(&labels).inc_by(count.into());
        }
        self.end("completed");
    }

    /// `failed` is `None` for a call that waits.
    pub(crate) fn end_tool_call(self, failed: Option<bool>) {
        match failed {
            Some(true) => self.fail("error"),
            Some(false) => self.end("completed"),
            None => self.end("paused"),
        }
    }

    fn fail(self, kind: impl Into<opentelemetry::Value>) {
        self.context.span().set_attribute(KeyValue::new("error.type", kind));
        self.context.span().set_status(Status::error(""));
        self.end("error");
    }

    fn end(mut self, outcome: &str) {
        outcome.clone_into(&mut self.labels[2].1);
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        self.durations.get_or_create(&self.labels).observe(self.started.elapsed().as_secs_f64());
        let span = self.context.span();
        span.set_attribute(KeyValue::new("nuncio.outcome", std::mem::take(&mut self.labels[2].1)));
        span.end();
    }
}

/// Adds the current span's `traceparent` to a request. With no tracer installed, that is the caller's own.
pub(crate) fn carry_trace(headers: &mut HeaderMap) {
    global::get_text_map_propagator(|propagator| propagator.inject(&mut Outbound(headers)));
}

struct Inbound<'a>(&'a TaskHandle);

impl Extractor for Inbound<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.header(key)
    }

    fn keys(&self) -> Vec<&str> {
        vec![TRACE_PARENT, TRACE_STATE]
    }
}

struct Outbound<'a>(&'a mut HeaderMap);

impl Injector for Outbound<'_> {
    fn set(&mut self, key: &str, value: String) {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(key), HeaderValue::try_from(value))
            && !value.is_empty()
        {
            self.0.insert(name, value);
        }
    }
}
