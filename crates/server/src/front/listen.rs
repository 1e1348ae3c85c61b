//! Accepting connections, of HTTP/1 and HTTP/2, with or without TLS.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{Either, select};
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::activity::{Activity, Watched};
use super::socket::Socket;
use crate::metrics::count_response;
use crate::{Limits, Tls};

/// How long replies that are under way get once a connection is to close.
const LAST_REPLIES: Duration = Duration::from_millis(250);

/// How many connections past the limit are kept to be told so, and for how long. Any more are closed at once.
const MAX_SURPLUS: usize = 1024;
const SURPLUS_LIFE: Duration = Duration::from_secs(2);

const MAX_HEAD: usize = 64 << 10;

/// Marks a request whose connection is past the limit.
#[derive(Clone)]
pub(super) struct Surplus;

/// How connections are served.
pub(crate) struct Listening {
    pub(crate) keep_alive: Duration,
    pub(crate) limits: Limits,
    pub(crate) tls: Option<Arc<Tls>>,
    /// After a stop, requests that are under way go on until this is canceled.
    pub(crate) drained: Option<CancellationToken>,
}

impl Default for Listening {
    fn default() -> Self {
        Self { keep_alive: Duration::from_secs(15), limits: Limits::default(), tls: None, drained: None }
    }
}

/// Serves until `stop`, and then closes every connection.
pub(crate) async fn accept<H, F, B>(listener: TcpListener, stop: CancellationToken, listening: Listening, handle: H)
where
    H: Fn(Request<Incoming>) -> F + Clone + Send + 'static,
    F: Future<Output = Response<B>> + Send + 'static,
    B: http_body::Body<Data = Bytes, Error = Infallible> + Send + Unpin + 'static,
{
    let places = Arc::new(Semaphore::new(listening.limits.connections.min(Semaphore::MAX_PERMITS)));
    let surplus = Arc::new(Semaphore::new(MAX_SURPLUS));
    let http = [false, true].map(|is_surplus| http_settings(listening.keep_alive, is_surplus));
    let port = Arc::new(Port { listening, places: places.clone(), http });
    let mut connections = JoinSet::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        while connections.try_join_next().is_some() {}
        let socket = match accepted.and_then(|(socket, _)| socket.set_nodelay(true).map(|()| socket)) {
            Ok(socket) => socket,
            Err(error) => {
                // Usually there are too many open files, which only time can mend.
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            }
        };
        let place = places.clone().try_acquire_owned();
        let is_surplus = place.is_err();
        let Ok(place) = place.or_else(|_| surplus.clone().try_acquire_owned()) else { continue };
        let connection = Connection { port: port.clone(), stop: stop.child_token(), is_surplus };
        connections.spawn(connection.run(socket, handle.clone()).map(|()| drop(place)));
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}

fn http_settings(keep_alive: Duration, is_surplus: bool) -> Builder<TokioExecutor> {
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(MAX_HEAD).keep_alive(!is_surplus);
    // A gRPC client puts all its streams on one connection, and a ping is the only keep-alive that they have.
    builder.http2().max_concurrent_streams(10_000).timer(TokioTimer::new()).keep_alive_interval(keep_alive);
    builder
}

/// What all connections share.
struct Port {
    listening: Listening,
    places: Arc<Semaphore>,
    /// For a connection within the limit, and for one past it.
    http: [Builder<TokioExecutor>; 2],
}

struct Connection {
    port: Arc<Port>,
    stop: CancellationToken,
    is_surplus: bool,
}

impl Connection {
    async fn run<H, F, B>(self, socket: TcpStream, handle: H)
    where
        H: Fn(Request<Incoming>) -> F + Send + 'static,
        F: Future<Output = Response<B>> + Send + 'static,
        B: http_body::Body<Data = Bytes, Error = Infallible> + Send + Unpin + 'static,
    {
        let socket = Socket::new(socket);
        let Some(tls) = &self.port.listening.tls else {
            return socket.drive(pin!(self.serve(socket.clone(), handle))).await;
        };
        let secured = async {
            let patience = if self.is_surplus { SURPLUS_LIFE } else { self.port.listening.limits.client_timeout };
            match self.stop.run_until_cancelled(timeout(patience, tls.acceptor().accept(socket.clone()))).await {
                Some(Ok(Ok(stream))) => self.serve(stream, handle).await,
                Some(Ok(Err(error))) => tracing::debug!("a TLS handshake failed: {error}"),
                _ => {}
            }
        };
        // Boxed, so that a connection without TLS has no room set aside for it.
        socket.drive(pin!(Box::pin(secured))).await;
    }

    async fn serve<H, F, B>(&self, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, handle: H)
    where
        H: Fn(Request<Incoming>) -> F + Send + 'static,
        F: Future<Output = Response<B>> + Send + 'static,
        B: http_body::Body<Data = Bytes, Error = Infallible> + Send + Unpin + 'static,
    {
        let Port { listening: Listening { limits, drained, .. }, places, http } = &*self.port;
        let is_surplus = self.is_surplus;
        let activity = Arc::new(Activity::default());
        let lapsed = pin!(activity.lapsed(limits, || places.available_permits() <= limits.connections / 10));
        let activity = activity.clone();
        let service = service_fn(move |mut request: Request<Incoming>| {
            if is_surplus {
                request.extensions_mut().insert(Surplus);
            }
            let exchange = activity.begin();
            // Boxed, since a handler's state is large and hyper moves it several times.
            Box::pin(handle(request)).map(|response| {
                count_response(response.status());
                Ok::<_, Infallible>(response.map(|body| Watched(body, exchange)))
            })
        });
        let over =
            if is_surplus { Either::Left(Box::pin(tokio::time::sleep(SURPLUS_LIFE))) } else { Either::Right(lapsed) };
        let mut connection = pin!(http[usize::from(is_surplus)].serve_connection(TokioIo::new(stream), service));
        if !matches!(self.stop.run_until_cancelled(select(connection.as_mut(), over)).await, Some(Either::Left(_))) {
            connection.as_mut().graceful_shutdown();
            if let Some(drained) = drained.as_ref().filter(|_| self.stop.is_cancelled())
                && Box::pin(drained.run_until_cancelled(connection.as_mut())).await.is_some()
            {
                return;
            }
            let _ = timeout(LAST_REPLIES, connection).await;
        }
    }
}
