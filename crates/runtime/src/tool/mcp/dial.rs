//! Reaching an MCP server: starting its program, or calling its address.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use http::HeaderMap;
use nuncio_a2a::client::Secrets;
use parking_lot::Mutex;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientCacheConfig, ClientHandler, RoleClient};
use secrecy::ExposeSecret;

use super::courier::Courier;
use super::failure::{describe, is_unauthorized};
use super::process::{Launcher, Process};

pub(super) struct Target {
    place: Place,
    /// All that the server has been given.
    pub(super) secrets: Mutex<Secrets>,
    /// When its credential was made.
    pub(super) signed: Instant,
    /// The server has answered 401.
    pub(super) is_refused: AtomicBool,
}

pub(super) enum Place {
    Program(Arc<Launcher>),
    /// With the credentials in them.
    Address(Courier, HeaderMap),
}

/// Dropping it ends the session, and the program.
pub(super) struct Connection {
    pub(super) service: RunningService<RoleClient, Listener>,
    process: Option<Process>,
}

impl Connection {
    pub(super) fn is_closed(&self) -> bool {
        self.service.is_transport_closed() || self.process.as_ref().is_some_and(Process::has_ended)
    }
}

/// Notes that the server's tools have changed.
pub(super) struct Listener(Arc<AtomicBool>);

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("nuncio", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}

impl Target {
    pub(super) fn new(place: Place, secrets: Secrets, signed: Instant) -> Self {
        Self { place, secrets: secrets.into(), signed, is_refused: AtomicBool::new(false) }
    }

    pub(super) fn is_refused(&self) -> bool {
        self.is_refused.load(Ordering::Relaxed)
    }

    /// Takes note of an error, and puts it in words.
    pub(super) fn note(&self, error: &(dyn Error + 'static)) -> String {
        self.is_refused.fetch_or(is_unauthorized(error), Ordering::Relaxed);
        self.secrets.lock().mask_error(describe(error))
    }

    /// The handshake comes first: many servers from before 2026-07-28 meet any other opening with silence.
    pub(super) async fn dial(&self, toolset: &str, is_stale: &Arc<AtomicBool>) -> Result<Connection, String> {
        let mut outcome = self.open(toolset, Listener(is_stale.clone()), ClientLifecycleMode::Initialize).await?;
        if matches!(outcome, Err(ClientInitializeError::JsonRpcError(_))) {
            let mode = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            outcome = self.open(toolset, Listener(is_stale.clone()), mode).await?.or(outcome);
        }
        outcome.map_err(|error| match error {
            ClientInitializeError::TransportError { error, .. } => self.note(&error),
            ClientInitializeError::ConnectionClosed(_) => "it stopped before it answered".into(),
            other => self.note(&other),
        })
    }

    async fn open(
        &self,
        toolset: &str,
        listener: Listener,
        mode: ClientLifecycleMode,
    ) -> Result<Result<Connection, ClientInitializeError>, String> {
        let (service, process) = match &self.place {
            Place::Program(launcher) => {
                // Each start reads them anew.
                let secrets = launcher.program.secrets().await.map_err(|error| error.to_string())?;
                secrets.iter().for_each(|value| self.secrets.lock().add(value.expose_secret()));
                let (process, output, input) = launcher.start(toolset, &secrets).await?;
                let transport = AsyncRwTransport::new_client(output, input).with_max_line_length(launcher.limit);
                (serve_client_with_lifecycle(listener, transport, mode).await, Some(process))
            }
            Place::Address(courier, headers) => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(toolset)
                    .custom_headers(headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect())
                    .max_concurrent_requests(1024);
                // Otherwise a call whose server has died waits for it until its time is up.
                let mut resuming = ExponentialBackoff::default();
                resuming.max_times = Some(2);
                config.retry_config = Arc::new(resuming);
                let transport = StreamableHttpClientTransport::with_client(courier.clone(), config);
                (serve_client_with_lifecycle(listener, transport, mode).await, None)
            }
        };
        if let Ok(service) = &service {
            // Listing the tools is also the test of a connection, so it must reach the server.
            service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        }
        Ok(service.map(|service| Connection { service, process }))
    }
}
