//! The other end of a webhook.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use http::{Method, Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use nuncio_a2a::{Event, PushConfig, new_id, wire};
use subtle::ConstantTimeEq;
use tokio::net::{TcpListener, ToSocketAddrs};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::TOKEN_HEADER;
use crate::Limits;
use crate::front::{Listening, Uploads, accept};

/// Some agents post before they answer a send, so posts must be taken while their reader still waits for that answer.
const UNREAD: usize = 256;

/// A listener for the push notifications of agents of any version. It takes only those that carry its token.
///
/// ```no_run
/// # async fn example() -> std::io::Result<()> {
/// let mut receiver = nuncio_server::PushReceiver::bind("127.0.0.1:9000").await?;
/// let config = receiver.config(); // give this to the agent
/// while let Some(event) = receiver.next().await {
///     println!("{:?} is {:?}", event.task_id(), event.state());
/// }
/// # Ok(()) }
/// ```
pub struct PushReceiver {
    address: SocketAddr,
    token: Arc<str>,
    events: mpsc::Receiver<Event>,
    _stop: DropGuard,
}

impl PushReceiver {
    /// Listens until the receiver is dropped, with a new token.
    pub async fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        Self::bind_with_token(address, &new_id()).await
    }

    /// Listens with a token of your own, so that configs set before a restart keep working.
    pub async fn bind_with_token(address: impl ToSocketAddrs, token: &str) -> io::Result<Self> {
        if token.is_empty() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "an empty token would let anyone post"));
        }
        let listener = TcpListener::bind(address).await?;
        let (address, token) = (listener.local_addr()?, Arc::<str>::from(token));
        let (sender, events) = mpsc::channel(UNREAD);
        let (stop, expected) = (CancellationToken::new(), token.clone());
        tokio::spawn(accept(listener, stop.clone(), Listening::default(), move |request| {
            let (sender, token) = (sender.clone(), expected.clone());
            async move {
                let mut response = Response::new(Full::<bytes::Bytes>::default());
                *response.status_mut() = receive(request, &token, &sender).await;
                response
            }
        }));
        Ok(Self { address, token, events, _stop: stop.drop_guard() })
    }

    /// A config that points at this receiver. Set its `url` if agents reach the receiver by another address.
    pub fn config(&self) -> PushConfig {
        let mut config = PushConfig::new(format!("http://{}/", self.address));
        config.token = Some(self.token.to_string());
        config
    }

    /// The next notification. Agents before A2A 1.0 send the whole task each time. One may come twice.
    /// With 256 unread, further posts wait.
    pub async fn next(&mut self) -> Option<Event> {
        self.events.recv().await
    }
}

async fn receive(request: Request<Incoming>, token: &str, events: &mpsc::Sender<Event>) -> StatusCode {
    let given = request.headers().get(TOKEN_HEADER).map(|value| value.as_bytes()).unwrap_or_default();
    if request.method() != Method::POST {
        return StatusCode::METHOD_NOT_ALLOWED;
    }
    if !bool::from(given.ct_eq(token.as_bytes())) {
        return StatusCode::UNAUTHORIZED;
    }
    let body = Uploads::new(Limits::default(), false).read(None, &mut request.into_body()).await;
    match body.and_then(|body| wire::read_push(&body)) {
        Ok(event) => events.send(event).await.map_or(StatusCode::SERVICE_UNAVAILABLE, |()| StatusCode::OK),
        Err(_) => StatusCode::BAD_REQUEST,
    }
}
