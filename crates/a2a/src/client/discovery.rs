//! Finding and fetching a card.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use serde_json::Value;
use url::Url;

use super::address::{self, Platform};
use super::json::read_failure;
use super::{CallOptions, ClientError, Failure, Http, Proof, tap};
use crate::wire::{Dialect, headers};
use crate::{AgentCard, AgentInterface, CardVerifier};

const MOST_REDIRECTS: usize = 5;
const DEFAULT_LIFETIME: Duration = Duration::from_secs(5 * 60);
/// Even a card that forbids caching is not fetched for each of a burst of calls.
const SHORTEST_LIFETIME: Duration = Duration::from_secs(1);
const LONGEST_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// A card as its agent served it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PublishedCard {
    /// Where it was found.
    pub url: Url,
    /// The body of the reply.
    pub json: Bytes,
    etag: Option<HeaderValue>,
}

pub(super) struct Found {
    pub(super) card: AgentCard,
    /// None for an agent that publishes no card, but whose address tells how to call it.
    pub(super) published: Option<PublishedCard>,
    pub(super) lifetime: Duration,
}

pub(super) struct Search<'a> {
    pub(super) http: &'a Http,
    pub(super) named: &'a Url,
    pub(super) options: &'a CallOptions,
    pub(super) verifier: Option<&'a CardVerifier>,
}

impl Search<'_> {
    /// Looks in each likely place. A card that is `held` is only asked for again, lest another agent's be found.
    pub(super) async fn run(&self, held: Option<&PublishedCard>) -> Result<Found, ClientError> {
        let locations = held.map_or_else(|| address::card_locations(self.named), |held| vec![held.url.clone()]);
        let mut tried = Vec::new();
        for url in locations {
            let limit = self.http.limits().read_timeout;
            let outcome = tokio::time::timeout(limit, self.fetch(&url, held)).await;
            let error = match outcome.unwrap_or_else(|_| Err(ClientError::timed_out(limit))) {
                Ok(found) => return self.trusted(found),
                Err(error) => error.without(&self.options.possible_secrets()),
            };
            // The other places are on the same server, and what they hold may be the card of its other agent.
            let server_is_down = error.is_transient();
            tried.push((url, error));
            if server_is_down {
                break;
            }
        }
        let is_absent =
            |error: &ClientError| matches!(error.status().map(|it| it.as_u16()), Some(400 | 404 | 405 | 501));
        let telling = tried.iter().map(|(_, error)| error).find(|error| !is_absent(error));
        if let (None, None, Some(Platform::Cx(base))) = (telling, self.verifier, Platform::of(self.named)) {
            let name = base.path().rsplit('/').next().unwrap_or_default().into();
            let card = on_cx_base(AgentCard { name, ..AgentCard::default() }, &base);
            return Ok(Found { card, published: None, lifetime: DEFAULT_LIFETIME });
        }
        let list: Vec<_> = tried.iter().map(|(url, error)| format!("{} ({error})", address::shown(url))).collect();
        let message = format!("no agent card was found; tried {}", list.join(", "));
        Err(telling.unwrap_or(&tried[0].1).clone().into_no_card(message))
    }

    async fn fetch(&self, location: &Url, held: Option<&PublishedCard>) -> Result<Found, ClientError> {
        let reply = self.get_as_known(location, held.and_then(|held| held.etag.as_ref())).await?;
        let lifetime = lifetime(reply.headers());
        let published = match held {
            Some(held) if reply.status() == StatusCode::NOT_MODIFIED => held.clone(),
            _ if reply.status().is_success() => {
                let etag = reply.headers().get(header::ETAG).cloned();
                PublishedCard { url: location.clone(), etag, json: self.http.read_body(reply).await? }
            }
            _ if reply.status() == StatusCode::NOT_FOUND => return Err(ClientError::of_status(reply.status())),
            _ => return Err(read_failure(Dialect::Rest1, None, reply, self.options).await),
        };
        let json = self.http.limits().admit(&published.json)?;
        let card = serde_json::from_str::<AgentCard>(&self.options.secrets().mask_answer(json)).ok();
        let card = match Platform::of(self.named) {
            Some(Platform::Cx(base)) => card.map(|card| on_cx_base(card, &base)),
            _ => card.filter(|card| !card.supported_interfaces.is_empty()),
        };
        let card = card.ok_or_else(|| ClientError::new(Failure::BadReply, "not a card that names an address"))?;
        Ok(Found { card, published: Some(published), lifetime })
    }

    /// Most cards are public, so one is asked for even when there is no credential to show.
    async fn get_as_known(&self, url: &Url, etag: Option<&HeaderValue>) -> Result<reqwest::Response, ClientError> {
        let proof = self.options.proof(self.named).await;
        let reply = self.get(url, etag, proof.as_ref().ok().and_then(Option::as_ref)).await?;
        if !matches!(reply.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Ok(reply);
        }
        let is_renewable = reply.status() == StatusCode::UNAUTHORIZED && reply.url().origin() == self.named.origin();
        match self.options.renew(self.named, proof?.as_ref().filter(|_| is_renewable)).await? {
            Some(renewed) => self.get(url, etag, Some(&renewed)).await,
            None => Ok(reply),
        }
    }

    /// Redirects are followed here and not by reqwest, which would take custom headers along to another origin.
    async fn get(
        &self,
        location: &Url,
        etag: Option<&HeaderValue>,
        proof: Option<&Proof>,
    ) -> Result<reqwest::Response, ClientError> {
        let mut url = location.clone();
        for _ in 0..=MOST_REDIRECTS {
            let is_named = url.origin() == self.named.origin();
            let mut request = reqwest::Request::new(Method::GET, url.clone());
            let (headers, query) = self.options.for_request(is_named, proof);
            *request.headers_mut() = headers;
            request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(headers::JSON));
            request.headers_mut().insert(headers::VERSION, HeaderValue::from_static(Dialect::JsonRpc1.version()));
            request.headers_mut().extend(etag.map(|etag| (header::IF_NONE_MATCH, etag.clone())));
            if !query.is_empty() {
                request.url_mut().query_pairs_mut().extend_pairs(&query);
            }
            let reply = tap::execute(self.http.for_origin(is_named).client(), request, None, self.options).await?;
            let target = reply.headers().get(header::LOCATION).and_then(|target| url.join(target.to_str().ok()?).ok());
            let Some(target) = target.filter(|_| reply.status().is_redirection()) else { return Ok(reply) };
            let downgrade = (url.scheme() == "https" && target.scheme() != "https").then_some("which has no TLS");
            let foreign = target.origin() != self.named.origin();
            if let Some(objection) = address::objection(&target, Some(self.named)).filter(|_| foreign).or(downgrade) {
                let message = format!("it redirects to {}, {objection}", address::shown(&target));
                return Err(ClientError::new(Failure::BadReply, message));
            }
            url = target;
        }
        Err(ClientError::new(Failure::BadReply, format!("more than {MOST_REDIRECTS} redirects")))
    }

    fn trusted(&self, found: Found) -> Result<Found, ClientError> {
        let (Some(verifier), Some(published)) = (self.verifier, &found.published) else { return Ok(found) };
        let received = serde_json::from_str::<Value>(self.http.limits().admit(&published.json)?).unwrap_or_default();
        let card = verifier.verify(&received).map_err(|error| {
            let message = format!("the card at {} is not trusted: {error}", address::shown(&published.url));
            ClientError::new(Failure::NoCard, message)
        })?;
        Ok(Found { card, ..found })
    }
}

/// A CX base speaks 1.0 on HTTP+JSON, whatever else its card lists.
fn on_cx_base(card: AgentCard, base: &Url) -> AgentCard {
    let interface = AgentInterface::new(address::shown(base), Dialect::Rest1);
    AgentCard { supported_interfaces: vec![interface], ..card }
}

/// How long a reply stays fresh, by its cache headers.
fn lifetime(headers: &HeaderMap) -> Duration {
    let text = |name| headers.get(name).and_then(|value: &HeaderValue| value.to_str().ok());
    let control = headers.get_all(header::CACHE_CONTROL).into_iter().filter_map(|value| value.to_str().ok());
    let by_control = control.flat_map(|list| list.split(',')).filter_map(|directive| {
        match directive.trim().to_lowercase().as_str() {
            "no-cache" | "no-store" => Some(0),
            other => other.strip_prefix("max-age=")?.parse().ok(),
        }
    });
    let by_expiry = || {
        let expires = jiff::fmt::rfc2822::parse(text(header::EXPIRES)?).map(|time| time.timestamp().as_second());
        Some(u64::try_from(expires.unwrap_or(0) - jiff::Timestamp::now().as_second()).unwrap_or(0))
    };
    let age = text(header::AGE).and_then(|age| age.parse().ok()).unwrap_or(0);
    let seconds = by_control.min().map(|seconds: u64| seconds.saturating_sub(age)).or_else(by_expiry);
    seconds.map_or(DEFAULT_LIFETIME, Duration::from_secs).clamp(SHORTEST_LIFETIME, LONGEST_LIFETIME)
}
