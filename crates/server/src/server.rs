//! Putting a server together, and stopping it.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::DropGuard;
use tokio_util::task::TaskTracker;
use url::Url;

use crate::engine::Engine;
use crate::front::{Front, Listening, OperatorRoutes, Uploads, accept};
use crate::push::Pusher;
use crate::service::{Address, Gate, Quotas, Service, Site, Slot};
use crate::{AllowedWebhook, App, Limits, Operator, OperatorRoute, Store, StoreError, Tls};

/// A server that is being set up.
///
/// ```
/// use nuncio_server::{App, Server, Store};
///
/// async fn serve(app: App) -> Result<(), Box<dyn std::error::Error>> {
///     let server = Server::new(app).store(Store::sqlite("tasks.db")?).start("127.0.0.1:0").await?;
///     println!("serving at {}", server.url());
///     Ok(server.until_interrupted().await?)
/// }
/// ```
pub struct Server {
    apps: Vec<App>,
    store: Option<Store>,
    retain: Duration,
    public_url: Option<String>,
    allow_unauthenticated: bool,
    allowed_webhooks: Vec<AllowedWebhook>,
    listening: Listening,
    mounted: Vec<(String, Box<dyn OperatorRoute>)>,
    operator_key: Option<String>,
}

/// Why a server, or a part of one, cannot be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The address cannot be listened on.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The server could be reached from other machines, and would let anyone in.
    #[error(
        "{address} can be reached from other machines, and anyone there could use the app {app:?}; give it `callers`, or if that is meant, say so with --allow-unauthenticated"
    )]
    Unguarded {
        /// The app that has no callers.
        app: String,
        /// The address that is listened on, or the public URL.
        address: String,
    },
    /// The apps or the settings are wrong.
    #[error("{0}")]
    Setup(String),
    /// The store cannot be opened.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Server {
    /// A server of one app, on the SQLite store at [`Store::DEFAULT_PATH`].
    pub fn new(app: App) -> Self {
        Self::of_all([app])
    }

    /// A server of several apps.
    pub fn of_all(apps: impl IntoIterator<Item = App>) -> Self {
        Self {
            apps: apps.into_iter().collect(),
            store: None,
            retain: Duration::from_hours(30 * 24),
            public_url: None,
            allow_unauthenticated: false,
            allowed_webhooks: Vec::new(),
            listening: Listening::default(),
            mounted: Vec::new(),
            operator_key: None,
        }
    }

    /// Keeps tasks in `store`.
    pub fn store(mut self, store: Store) -> Self {
        self.store = Some(store);
        self
    }

    /// How long finished tasks and idle sessions are kept. 30 days by default.
    pub fn retain(mut self, period: Duration) -> Self {
        self.retain = period;
        self
    }

    /// The address that cards give, for a server behind a proxy. Without it, they give the one that the caller used.
    pub fn public_url(mut self, url: impl Into<String>) -> Self {
        self.public_url = Some(url.into());
        self
    }

    /// Opens the apps that have no [authenticator](App::with_authenticator) to anyone who can reach the server.
    /// Without it, only programs on the same machine get into those.
    pub fn allow_unauthenticated(mut self, allow: bool) -> Self {
        self.allow_unauthenticated = allow;
        self
    }

    /// Lets webhooks reach hosts that are not public.
    pub fn allow_webhooks(mut self, hosts: impl IntoIterator<Item = AllowedWebhook>) -> Self {
        self.allowed_webhooks.extend(hosts);
        self
    }

    /// How long a stream may be quiet before it gets a comment line, so that proxies keep it open. 15 s by default.
    pub fn keep_alive(mut self, every: Duration) -> Self {
        self.listening.keep_alive = every.max(Duration::from_millis(10));
        self
    }

    /// Holds callers to these limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.listening.limits = limits;
        self
    }

    /// Speaks TLS, and nothing else.
    pub fn tls(mut self, tls: Tls) -> Self {
        self.listening.tls = Some(Arc::new(tls));
        self
    }

    /// Gives `route` the path `prefix`, such as `/metrics`, and those under it.
    #[doc(hidden)]
    pub fn mount(mut self, prefix: &str, route: impl OperatorRoute) -> Self {
        self.mounted.push((format!("/{}", prefix.trim_matches('/')), Box::new(route)));
        self
    }

    /// Makes [mounted](Server::mount) routes ask for this key. See [`Running::operator_key`] for the default.
    #[doc(hidden)]
    pub fn operator_key(mut self, key: impl Into<String>) -> Self {
        self.operator_key = Some(key.into().trim().to_owned());
        self
    }

    /// Listens on `address`, such as `127.0.0.1:8080`, and takes up the tasks that the store holds. Port 0 picks a
    /// free one.
    pub async fn start(self, address: &str) -> Result<Running, StartError> {
        let cannot_listen = |cause| StartError::Listen { address: address.to_owned(), cause };
        let public_url = self.public_url.as_deref().map(read_public_url).transpose()?;
        let candidates: Vec<SocketAddr> = tokio::net::lookup_host(address).await.map_err(cannot_listen)?.collect();
        let exposed = candidates.iter().any(|candidate| !candidate.ip().is_loopback()).then(|| address.to_owned());
        let exposed = exposed.or(self.public_url);
        let operator = OperatorRoutes::new(self.mounted, self.operator_key, exposed.is_some())?;
        let needs_callers_at = exposed.filter(|_| !self.allow_unauthenticated);
        // Before the port is open, and not only when each app is hosted.
        self.apps.iter().try_for_each(|app| app.check_guarded(needs_callers_at.as_deref()))?;

        let listener = TcpListener::bind(&candidates[..]).await.map_err(cannot_listen)?;
        let bound = listener.local_addr().map_err(cannot_listen)?;
        let Listening { keep_alive, limits, ref tls, .. } = self.listening;
        let url = Address::url_of(if tls.is_some() { "https" } else { "http" }, bound);
        let site = Site {
            address: public_url.map_or_else(|| Address::AsCalled(url.clone()), Address::Fixed),
            is_wildcard: bound.ip().is_unspecified(),
            is_only_app: self.apps.len() == 1,
            asks_for_client_certificates: tls.as_ref().is_some_and(|tls| tls.asks_for_client_certificates()),
            needs_callers_at,
        };
        let apps = host(self.apps, &site)?;

        let store = self.store.map_or_else(|| Store::sqlite(Store::DEFAULT_PATH), Ok)?;
        let has_several_apps = apps.len() > 1;
        let agents = apps.iter().map(|(id, slot)| (id.clone(), slot.clone() as _)).collect();
        let engine = Engine::start(store.0, agents, Pusher::new(self.allowed_webhooks), limits, self.retain).await;
        let (stopping, workers) = (engine.stopping.clone(), engine.workers.clone());
        let (closing, listening) =
            (engine.closing.clone(), Listening { drained: Some(stopping.clone()), ..self.listening });
        let quotas = Arc::new(Quotas::new(limits, has_several_apps));
        workers.spawn(stopping.clone().run_until_cancelled_owned(quotas.clone().forget_quiet_callers()));
        if let Some(tls) = listening.tls.clone() {
            workers.spawn(stopping.clone().run_until_cancelled_owned(tls.follow_files()));
        }
        let service = Service { engine, gate: Gate { apps, is_open_to_all: self.allow_unauthenticated, quotas } };
        let (uploads, json_depth) = (Uploads::new(limits, has_several_apps), limits.json_depth);
        let front = Arc::new(Front { service, keep_alive, uploads, json_depth, operator });
        let serving = Arc::downgrade(&front);
        let accepting =
            workers.spawn(accept(listener, closing, listening, move |request| front.clone().handle(request)));
        let url = url.as_str().trim_end_matches('/').to_owned();
        Ok(Running { address: bound, url, front: serving, accepting, workers, stop: stopping.drop_guard() })
    }
}

fn read_public_url(text: &str) -> Result<Url, StartError> {
    let is_plain = |url: &Url| url.query().is_none() && url.fragment().is_none() && url.username().is_empty();
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
    url.ok_or_else(|| StartError::Setup("the public URL must look like https://agents.example/path".into()))
}

fn host(apps: Vec<App>, site: &Site) -> Result<BTreeMap<Arc<str>, Arc<Slot>>, StartError> {
    let mut hosted = BTreeMap::new();
    for app in apps {
        let id = app.id.clone();
        if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
            return Err(StartError::Setup(format!(
                "the app id {id:?} must be ASCII letters, digits, '-', '_' and '.'"
            )));
        }
        let slot = Slot::new(app, site.clone())?;
        if hosted.insert(id.clone(), Arc::new(slot)).is_some() {
            return Err(StartError::Setup(format!("two apps have the id {id:?}; give one of them another name")));
        }
    }
    Ok(hosted)
}

/// A server that is running. It stops when this is dropped.
#[must_use = "the server stops when this is dropped"]
pub struct Running {
    address: SocketAddr,
    url: String,
    front: Weak<Front>,
    /// Ends when the last connection has closed.
    accepting: JoinHandle<()>,
    workers: TaskTracker,
    stop: DropGuard,
}

impl Running {
    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Its URL on this machine, with no slash at the end.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The key that [mounted](Server::mount) routes ask for, as a bearer token. Unless one was given it is made at
    /// start, and there is none while the server is for its own machine only and no app has callers.
    #[doc(hidden)]
    pub fn operator_key(&self) -> Option<String> {
        self.replacer().operator_key()
    }

    /// What the operator may reach, for the program that runs the server. `None` once it has stopped.
    #[doc(hidden)]
    pub fn operator(&self) -> Option<Operator> {
        Some(Operator { front: self.front.upgrade()? })
    }

    /// A way to replace the server's apps while it runs.
    pub fn replacer(&self) -> Replacer {
        Replacer(self.front.clone())
    }

    /// Stores what running tasks have done so far, and stops. The next server on the store takes them up.
    pub async fn stop(self) {
        drop(self.stop);
        self.workers.close();
        self.workers.wait().await;
    }

    /// Stops accepting connections, gives requests and tasks up to 5 seconds to settle, and [stops](Running::stop).
    pub async fn drain(mut self) {
        if let Some(front) = self.front.upgrade() {
            front.service.engine.drain((&mut self.accepting).map(drop)).await;
        }
        self.stop().await;
    }

    /// Serves until the process gets Ctrl-C, which [stops](Running::stop) it, or SIGTERM, which [drains](Running::drain) it.
    pub async fn until_interrupted(self) -> io::Result<()> {
        #[cfg(unix)]
        {
            let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
            tokio::select! {
                interrupted = tokio::signal::ctrl_c() => interrupted?,
                _ = terminate.recv() => {
                    self.drain().await;
                    return Ok(());
                }
            }
        }
        #[cfg(not(unix))]
        tokio::signal::ctrl_c().await?;
        self.stop().await;
        Ok(())
    }
}

/// Replaces the apps of a [running](Running::replacer) server.
#[derive(Clone)]
pub struct Replacer(Weak<Front>);

impl Replacer {
    /// Serves `app` in place of the one with its id. Runs that are under way finish on the old agent.
    ///
    /// An app that the server would not have started with is refused, and the old one stays.
    pub fn replace(&self, app: App) -> Result<(), StartError> {
        let front = self.0.upgrade().ok_or_else(|| StartError::Setup("the server has stopped".into()))?;
        let unknown = || StartError::Setup(format!("no app has the id {:?}; a new app needs a restart", app.id));
        front.service.gate.apps.get(&app.id).ok_or_else(unknown)?.replace(app)
    }

    /// As [`Running::operator_key`], which comes into use when a replacement brings the server's first callers.
    #[doc(hidden)]
    pub fn operator_key(&self) -> Option<String> {
        self.0.upgrade()?.operator_key().map(str::to_owned)
    }
}
