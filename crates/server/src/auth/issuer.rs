//! An issuer's signing keys, fetched when needed and again when they may have changed.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Header};
use nuncio_a2a::client::Http;
use reqwest::RequestBuilder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::Instant;
use url::Url;

use super::Refusal;
use super::verdicts::TRUST;
use crate::service::is_loopback;
use crate::{StartError, causes};

pub(super) const PATIENCE: Duration = Duration::from_secs(5);
/// Anyone can make up a token that calls for a fetch, so fetches are paced and those who wait for one are counted.
const PACE: Duration = Duration::from_secs(1);
pub(super) const MAX_WAITING: usize = 1024;

pub(super) enum Source {
    Discovery { url: Url, issuer: String },
    KeySet(Url),
}

pub(super) struct Issuer {
    http: Http,
    pub(super) source: Source,
    keys: ArcSwapOption<Keys>,
    /// When the last fetch began, and whether it came to an end.
    last_fetch: Mutex<Option<(Instant, bool)>>,
    waiting: Semaphore,
}

pub(super) struct Keys {
    keys: Vec<(Jwk, DecodingKey)>,
    asked: Instant,
}

impl Keys {
    /// The keys that may have signed a token with this header.
    pub(super) fn fitting<'a>(&'a self, header: &'a Header) -> impl Iterator<Item = &'a DecodingKey> {
        let fits = |(Jwk { common, .. }, key): &&(Jwk, DecodingKey)| {
            key.family() == header.alg.family()
                && common.key_algorithm.is_none_or(|pinned| pinned.to_string().parse() == Ok(header.alg))
                && (header.kid.is_none() || common.key_id == header.kid)
        };
        self.keys.iter().filter(fits).map(|(_, key)| key)
    }
}

impl Issuer {
    pub(super) fn new(http: &Http, source: Source) -> Self {
        let waiting = Semaphore::new(MAX_WAITING);
        Self { http: http.clone(), source, keys: ArcSwapOption::empty(), last_fetch: Mutex::new(None), waiting }
    }

    pub(super) fn known_keys(&self) -> Option<Arc<Keys>> {
        self.keys.load_full().filter(|keys| keys.asked.elapsed() < TRUST)
    }

    /// The keys as a fetch that began after this call found them. Calls that wait together share one fetch.
    pub(super) async fn fresh_keys(&self) -> Result<Arc<Keys>, Refusal> {
        let wanted = Instant::now();
        let _place = self.waiting.try_acquire().map_err(|_| Refusal::Unavailable)?;
        let mut last_fetch = self.last_fetch.lock().await;
        if !last_fetch.is_some_and(|(began, ended)| ended && began >= wanted) {
            tokio::time::sleep_until(last_fetch.map_or(wanted, |(began, _)| began + PACE)).await;
            let asked = Instant::now();
            *last_fetch = Some((asked, false));
            match self.fetch().await {
                Ok(keys) => self.keys.store(Some(Arc::new(Keys { keys, asked }))),
                Err(problem) => tracing::warn!("cannot get the keys to check tokens with: {problem}"),
            }
            *last_fetch = Some((asked, true));
        }
        self.keys.load_full().filter(|keys| keys.asked >= wanted).ok_or(Refusal::Unavailable)
    }

    async fn fetch(&self) -> Result<Vec<(Jwk, DecodingKey)>, String> {
        #[derive(Deserialize)]
        struct Discovered {
            issuer: String,
            jwks_uri: String,
        }
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<serde_json::Value>,
        }
        let url = match &self.source {
            Source::KeySet(url) => url.clone(),
            Source::Discovery { url, issuer } => {
                let found: Discovered = self.get(url).await?;
                if found.issuer.trim_end_matches('/') != issuer {
                    return Err(format!("{url} is that of another issuer, {:?}", found.issuer));
                }
                trusted_url(&found.jwks_uri).map_err(|problem| format!("the jwks_uri in {url} {problem}"))?
            }
        };
        // RFC 7517, 5: a key that is not understood is passed over.
        let keys = self.get::<KeySet>(&url).await?.keys.into_iter().filter_map(|key| Jwk::deserialize(key).ok());
        let signing = keys.filter(|jwk| matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature)));
        Ok(signing.filter_map(|jwk| DecodingKey::from_jwk(&jwk).ok().map(|key| (jwk, key))).collect())
    }

    async fn get<T: DeserializeOwned>(&self, url: &Url) -> Result<T, String> {
        let answer = ask(&self.http, self.http.client().get(url.clone())).await;
        answer
            .and_then(|answer| answer.map_err(|status| format!("HTTP {status}")))
            .map_err(|why| format!("{url}: {why}"))
    }
}

/// The JSON that answers `request`, or else the status.
pub(super) async fn ask<T: DeserializeOwned>(http: &Http, request: RequestBuilder) -> Result<Result<T, u16>, String> {
    let reply = request.timeout(PATIENCE).send().await.map_err(|error| causes(&error.without_url()))?;
    if !reply.status().is_success() {
        return Ok(Err(reply.status().as_u16()));
    }
    let body = http.read_body(reply).await.map_err(|error| error.to_string())?;
    serde_json::from_slice(&body).map(Ok).map_err(|error| format!("the answer is not the JSON expected: {error}"))
}

/// Whoever can change the answers from this address can get in, so it must be out of the network's reach.
pub(super) fn trusted_url(text: &str) -> Result<Url, String> {
    let is_local = |url: &Url| url.scheme() == "http" && url.host().is_some_and(|host| is_loopback(&host));
    let url = Url::parse(text).ok().filter(|url| url.scheme() == "https" || is_local(url));
    let url = url.filter(|url| url.username().is_empty() && url.password().is_none());
    url.ok_or_else(|| "must be an https address with no user or password (http will do on loopback)".into())
}

/// Names the setting that [`trusted_url`] refused.
pub(super) fn unfit(setting: &str) -> impl FnOnce(String) -> StartError {
    move |problem| StartError::Setup(format!("{setting} {problem}"))
}
