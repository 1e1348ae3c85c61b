//! `nuncio serve`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::BoolishValueParser;
use clap::{ArgGroup, Args};
use futures_util::FutureExt;
use futures_util::future::{join_all, pending};
use nuncio_runtime::Runtime;
use nuncio_server::{AllowedWebhook, Server};

use crate::access::Access;
use crate::console::{self, Console};
use crate::metrics::Metrics;
use crate::outbound::Outbound;
use crate::reload::Watched;
use crate::store::Storage;
use crate::telemetry::Traces;
use crate::voice::Voice;
use crate::{Failure, apps, echo};

const VARIABLES: &str = "\
`NUNCIO_OPERATOR_KEY` holds the key for the console and `/metrics`. Without it, one is made if need be, and logged in \
the console's link. `NUNCIO_LOG` sets the log's level.";

#[derive(Args)]
#[command(after_help = VARIABLES)]
#[command(group = ArgGroup::new("what").args(["apps", "echo", "proxy", "exec"]).required(true).multiple(true))]
pub(crate) struct Serve {
    /// App files in YAML or JSON, or folders or zips that hold one
    #[arg(value_name = "APP")]
    apps: Vec<PathBuf>,
    /// Serve an agent that returns each message's parts, for trying clients against. On "stream N" it streams N
    /// chunks, and on "stay working N" it takes N seconds
    #[arg(long, env = "NUNCIO_ECHO", value_parser = BoolishValueParser::new())]
    echo: bool,
    #[command(flatten)]
    shorthands: apps::Shorthands,
    /// The address to listen on
    #[arg(long, env = "NUNCIO_HOST", default_value = "127.0.0.1")]
    host: String,
    /// The port to listen on; 0 picks a free one [default: $PORT, or 8080]
    #[arg(long, env = "NUNCIO_PORT")]
    port: Option<u16>,
    /// The address that cards give, for a server behind a proxy [default: the one that the caller used]
    #[arg(long, env = "NUNCIO_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    #[command(flatten)]
    storage: Storage,
    /// Open the apps that have no `callers` to anyone who can reach the server
    #[arg(long, env = "NUNCIO_ALLOW_UNAUTHENTICATED", value_parser = BoolishValueParser::new())]
    allow_unauthenticated: bool,
    /// Let webhooks reach a host that is not public (repeatable)
    #[arg(long, env = "NUNCIO_ALLOW_WEBHOOK", value_name = "HOST_OR_CIDR", value_delimiter = ',')]
    allow_webhook: Vec<AllowedWebhook>,
    #[command(flatten)]
    changes: apps::Changes,
    #[command(flatten)]
    access: Access,
    #[command(flatten, next_help_heading = "Outbound TLS")]
    outbound: Outbound,
    #[command(flatten)]
    voice: Voice,
}

impl Serve {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        // Each stream is a socket, and shells commonly allow 1,024 until a program asks for more.
        if let Err(error) = rlimit::increase_nofile_limit(1 << 20) {
            tracing::warn!("cannot raise the limit on open files: {error}");
        }
        self.outbound.install()?;
        let address = self.address()?;
        let _traces = Traces::start()?;
        let (mut apps, mut watched) = (Vec::from_iter(self.echo.then(echo::app)), Vec::new());
        let runtime = Runtime::with_limits(self.access.client_limits())?.allow_tool_fakes(!self.allow_unauthenticated);
        let runtime = Arc::new(self.voice.apply(runtime).await?);
        let mut paths = self.apps.iter();
        for loaded in apps::load(&self.apps, &self.changes)?.into_iter().chain(self.shorthands.load()?) {
            loaded.notes.iter().for_each(|note| tracing::warn!("{note}"));
            watched.extend(paths.next().map(|path| Watched::new(path, &loaded)));
            apps.push(runtime.host(loaded.app).await?);
        }
        if apps.is_empty() {
            return Err("there is nothing to serve, since NUNCIO_ECHO is off; name an app".into());
        }
        let ids: Vec<String> = apps.iter().map(|app| app.id().to_owned()).collect();
        let mut server = self
            .access
            .apply(Server::of_all(apps))?
            .allow_unauthenticated(self.allow_unauthenticated)
            .allow_webhooks(self.allow_webhook)
            .mount("/metrics", Metrics)
            .mount(console::PATH, Console::new(runtime.clone()));
        let given_key = std::env::var("NUNCIO_OPERATOR_KEY").ok();
        if let Some(key) = &given_key {
            server = server.operator_key(key);
        }
        if let Some(url) = &self.public_url {
            server = server.public_url(url);
        }
        let running = self.storage.apply(server).await?.start(&address).await?;
        for id in &ids {
            let base = if ids.len() == 1 { String::new() } else { format!("/apps/{id}") };
            tracing::info!("serving {id} at {}{base}", running.url());
        }
        tracing::info!(
            "the console is at {}",
            console::link(&running, self.public_url.as_deref(), given_key.is_some())
        );
        let (overrides, replacer) = (self.changes.overrides(), running.replacer());
        let console = console::link(&running, self.public_url.as_deref(), true);
        let reloading = join_all(watched.into_iter().map(|app| app.follow(&overrides, &runtime, &replacer, &console)));
        tokio::select! {
            stopped = running.until_interrupted() => Ok(stopped?),
            never = reloading.then(|_| pending()) => never,
        }
    }

    fn address(&self) -> Result<String, Failure> {
        let port = match (self.port, std::env::var("PORT")) {
            (Some(port), _) => port,
            (None, Ok(port)) => port.trim().parse().map_err(|_| format!("PORT is \"{port}\", which is not a port"))?,
            (None, Err(_)) => 8080,
        };
        let is_bare_ipv6 = self.host.parse::<std::net::Ipv6Addr>().is_ok();
        Ok(if is_bare_ipv6 { format!("[{}]:{port}", self.host) } else { format!("{}:{port}", self.host) })
    }
}
