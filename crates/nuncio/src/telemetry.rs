//! Where logs and traces go.

use std::io::{IsTerminal, stderr};
use std::time::Duration;

use opentelemetry::global;
use opentelemetry_otlp::{OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT, SpanExporter};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::resource::{EnvResourceDetector, ResourceDetector};
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing_subscriber::EnvFilter;

use crate::Failure;

/// How long a stop waits for the collector. Cloud Run allows 10 seconds for everything.
const LAST_EXPORT: Duration = Duration::from_secs(2);

/// A server logs for a person on a terminal, and elsewhere for a program. Other commands own their terminal.
pub(crate) fn start_log(is_server: bool) -> Result<(), Failure> {
    let level = if is_server { "info" } else { "error" };
    let given = std::env::var("NUNCIO_LOG").unwrap_or_default();
    let given = Vec::from_iter(given.split(',').map(str::trim)).join(",");
    // The level stands first so that a filter for one module, or a misspelled level, silences nothing else.
    // The MCP library logs whole messages, and several lines for each request.
    let filter = EnvFilter::try_new(format!("{level},{given},rmcp=off"));
    let filter =
        filter.map_err(|error| format!("NUNCIO_LOG is neither a level such as debug nor a filter: {error}"))?;
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        // A line that cannot be written, as to a full disk, would be reported with `eprintln!`, which then panics.
        .log_internal_errors(false)
        .with_writer(stderr);
    if is_server && !stderr().is_terminal() {
        log.json().flatten_event(true).with_current_span(false).with_span_list(false).init();
    } else {
        log.with_ansi(stderr().is_terminal()).init();
    }
    Ok(())
}

/// Exports spans until it is dropped, if the environment names a collector.
pub(crate) struct Traces(Option<SdkTracerProvider>);

impl Traces {
    pub(crate) fn start() -> Result<Self, Failure> {
        global::set_text_map_propagator(TraceContextPropagator::new());
        let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let says = |name: &str, word: &str| std::env::var(name).is_ok_and(|value| value.eq_ignore_ascii_case(word));
        let is_disabled = says("OTEL_SDK_DISABLED", "true") || says("OTEL_TRACES_EXPORTER", "none");
        if is_disabled || !is_set(OTEL_EXPORTER_OTLP_ENDPOINT) && !is_set(OTEL_EXPORTER_OTLP_TRACES_ENDPOINT) {
            return Ok(Self(None));
        }
        let exporter = SpanExporter::builder().with_http().build();
        let exporter = exporter.map_err(|error| format!("cannot export traces: {error}"))?;
        let mut resource = Resource::builder();
        if !is_set("OTEL_SERVICE_NAME") && EnvResourceDetector::new().detect().get(&"service.name".into()).is_none() {
            resource = resource.with_service_name("nuncio");
        }
        let provider =
            SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource.build()).build();
        global::set_tracer_provider(provider.clone());
        Ok(Self(Some(provider)))
    }
}

impl Drop for Traces {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.as_ref().map(|provider| provider.shutdown_with_timeout(LAST_EXPORT)) {
            tracing::warn!("the last spans were not exported: {error}");
        }
    }
}
