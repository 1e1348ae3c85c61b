//! The one policy for outbound HTTP.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use reqwest::{Certificate, NoProxy, Proxy, redirect};

use super::{ClientError, Tls};
use crate::wire::{check_depth, parse};

/// How long to wait for a remote, and how much to take from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// For making a connection. 10 seconds by default.
    pub connect_timeout: Duration,
    /// For the whole of a call that waits for no work, such as getting a task or a card. 30 seconds by default.
    pub read_timeout: Duration,
    /// For a blocking send, and for each silence in a stream. 15 minutes by default.
    pub work_timeout: Duration,
    /// How long a broken stream or a wait keeps trying an agent that is down. One minute by default.
    pub reconnect_timeout: Duration,
    /// The most bytes in one reply or one event. 32 MiB by default.
    pub reply_size: usize,
    /// The deepest nesting of JSON. 64 by default.
    pub json_depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connect_timeout: Duration::from_secs(10),
            read_timeout: Duration::from_secs(30),
            work_timeout: Duration::from_secs(15 * 60),
            reconnect_timeout: Duration::from_secs(60),
            reply_size: 32 << 20,
            json_depth: 64,
        }
    }
}

impl Limits {
    pub(crate) fn too_large(&self) -> ClientError {
        ClientError::bad_reply(format_args!("it is larger than {} bytes", self.reply_size))
    }

    /// `json` as text, unless it nests too deep.
    pub(super) fn admit<'a>(&self, json: &'a [u8]) -> Result<&'a str, ClientError> {
        check_depth(json, self.json_depth).and_then(|()| parse::text(json)).map_err(ClientError::bad_reply)
    }
}

/// A pool of connections with its [`Limits`]. Make one and share it: cloning is cheap, and making one is not.
///
/// It follows no redirect, uses the proxy that the environment names for all but loopback addresses, and has the
/// [installed](Tls::install) TLS settings.
#[derive(Clone, Debug)]
pub struct Http {
    client: reqwest::Client,
    limits: Limits,
    tls: Arc<Tls>,
    /// The same without the client certificate, if there is one.
    anonymous: Option<Arc<Http>>,
    #[cfg(feature = "grpc")]
    http2: Arc<std::sync::OnceLock<Result<reqwest::Client, ClientError>>>,
}

impl Http {
    /// Fails if the system's certificates or proxy settings cannot be read.
    pub fn new(limits: Limits) -> Result<Self, ClientError> {
        Self::with_tls(limits, Tls::installed().clone())
    }

    /// Like [`Self::new`], but it accepts any certificate, so anyone on the path can read and change its calls.
    pub fn insecure(limits: Limits) -> Result<Self, ClientError> {
        Self::with_tls(limits, Tls { is_insecure: true, ..Tls::installed().clone() })
    }

    /// Another pool, which trusts these certificates in DER form: in place of all others if it `is_exclusive`.
    pub fn trusting(&self, certificates: &[Vec<u8>], is_exclusive: bool) -> Result<Self, ClientError> {
        let mut tls = Tls { is_exclusive, ..Tls::clone(&self.tls) };
        tls.authorities.retain(|_| !is_exclusive);
        for der in certificates {
            tls.authorities.push(Certificate::from_der(der).map_err(ClientError::from_reqwest)?);
        }
        Self::with_tls(self.limits, tls)
    }

    /// A client certificate is a credential, so it is shown only to an origin that the user named.
    #[doc(hidden)]
    pub fn for_origin(&self, is_named: bool) -> &Self {
        self.anonymous.as_deref().filter(|_| !is_named).unwrap_or(self)
    }

    fn with_tls(limits: Limits, tls: Tls) -> Result<Self, ClientError> {
        let anonymous = tls.identity.is_some().then(|| Self::with_tls(limits, Tls { identity: None, ..tls.clone() }));
        Ok(Self {
            client: builder(&limits, &tls)?.build().map_err(ClientError::from_reqwest)?,
            limits,
            tls: tls.into(),
            anonymous: anonymous.transpose()?.map(Arc::new),
            #[cfg(feature = "grpc")]
            http2: Default::default(),
        })
    }

    /// The limits.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The client, for calls that are not A2A. It limits only the time to connect, so its user bounds the rest.
    #[doc(hidden)]
    pub fn client(&self) -> &reqwest::Client {
        &self.client
    }

    /// The settings of [`Self::client`], for a client that needs more, such as a resolver of its own.
    #[doc(hidden)]
    pub fn client_builder(&self) -> Result<reqwest::ClientBuilder, ClientError> {
        builder(&self.limits, &self.tls)
    }

    /// For gRPC, which needs HTTP/2 even without TLS. It is made on first use, since most agents never need it.
    #[cfg(feature = "grpc")]
    pub(super) fn http2_client(&self) -> Result<reqwest::Client, ClientError> {
        let build = || self.client_builder()?.http2_prior_knowledge().build().map_err(ClientError::from_reqwest);
        self.http2.get_or_init(build).clone()
    }

    /// Reads a whole body, unless it is over the limit.
    #[doc(hidden)]
    pub async fn read_body(&self, reply: reqwest::Response) -> Result<Bytes, ClientError> {
        let limit = self.limits.reply_size;
        if reply.content_length().is_some_and(|length| length > limit as u64) {
            return Err(self.limits.too_large());
        }
        let body = read_past(reply, limit).await?;
        if body.len() > limit { Err(self.limits.too_large()) } else { Ok(body) }
    }
}

/// Reads a body to its end, or until it is longer than `length`.
pub(super) async fn read_past(mut reply: reqwest::Response, length: usize) -> Result<Bytes, ClientError> {
    let mut body = BytesMut::new();
    while body.len() <= length
        && let Some(chunk) = reply.chunk().await.map_err(ClientError::from_reqwest)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body.freeze())
}

fn builder(limits: &Limits, tls: &Tls) -> Result<reqwest::ClientBuilder, ClientError> {
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("nuncio/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(limits.connect_timeout)
        .tls_danger_accept_invalid_certs(tls.is_insecure)
        .redirect(redirect::Policy::none())
        .no_proxy();
    // reqwest reads these variables too, but cannot add exceptions to what it has read.
    let variable = |name: &str| {
        [name.to_uppercase(), name.into()]
            .iter()
            .filter_map(|name| std::env::var(name).ok())
            .find(|text| !text.is_empty())
    };
    let direct =
        NoProxy::from_string(&format!("localhost,127.0.0.0/8,::1,{}", variable("no_proxy").unwrap_or_default()));
    let proxies = [
        variable("https_proxy").map(Proxy::https),
        variable("http_proxy").map(Proxy::http),
        variable("all_proxy").map(Proxy::all),
    ];
    for proxy in proxies.into_iter().flatten() {
        builder = builder.proxy(proxy.map_err(ClientError::from_reqwest)?.no_proxy(direct.clone()));
    }
    Ok(tls.used_by(builder))
}
