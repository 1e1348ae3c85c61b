//! An app's cards, with the addresses at which this server can be reached.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::SystemTime;

use bytes::Bytes;
use nuncio_a2a::wire::Dialect;
use nuncio_a2a::{AgentCard, AgentExtension, AgentInterface, Credential, Error, ErrorKind, SecurityRequirement};
use url::{Host, Url};

use crate::App;

const MUTUAL_TLS: &str = "mutualTls";

/// Where callers reach the server.
#[derive(Clone)]
pub(crate) enum Address {
    Fixed(Url),
    /// Wherever each caller found it. `Host` says that; forwarding headers are never believed.
    AsCalled(Url),
}

impl Address {
    /// A bound address as a URL that can be dialled, which a wildcard cannot.
    pub(crate) fn url_of(scheme: &str, mut bound: SocketAddr) -> Url {
        if bound.ip().is_unspecified() {
            bound.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let host = if bound.is_ipv6() { format!("[{}]", bound.ip()) } else { bound.ip().to_string() };
        Url::parse(&format!("{scheme}://{host}:{}", bound.port())).expect("an address and a port make a URL")
    }

    fn resolve(&self, host: Option<&str>) -> Url {
        let (Self::Fixed(url) | Self::AsCalled(url)) = self;
        let called = host
            .filter(|_| matches!(self, Self::AsCalled(_)))
            .and_then(|host| Url::parse(&format!("{}://{host}", url.scheme())).ok());
        let is_sound = |called: &Url| {
            let is_wildcard = matches!(called.host_str(), Some("0.0.0.0" | "[::]"));
            !is_wildcard && called.as_str() == format!("{}/", called.origin().ascii_serialization())
        };
        called.filter(is_sound).unwrap_or_else(|| url.clone())
    }
}

/// Where on the network an app is.
#[derive(Clone)]
pub(crate) struct Site {
    pub(crate) address: Address,
    /// The server listens on every address of its machine.
    pub(crate) is_wildcard: bool,
    pub(crate) is_only_app: bool,
    pub(crate) asks_for_client_certificates: bool,
    /// The address at which other machines reach the server, unless it may let anyone in.
    pub(crate) needs_callers_at: Option<String>,
}

pub(crate) struct Cards {
    pub(crate) card: AgentCard,
    pub(crate) extended_card: Option<AgentCard>,
    pub(crate) made: SystemTime,
    pub(super) site: Site,
    /// Signed once, since a signature may differ each time and would defeat caches.
    signed: Option<Bytes>,
}

impl Cards {
    pub(super) fn new(app: &App, card: AgentCard, site: Site) -> Result<Self, String> {
        let complete = |card| complete(app, &site, card);
        let (card, extended_card) = (complete(card), app.extended_card.clone().map(complete));
        let mut cards = Self { card, extended_card, made: SystemTime::now(), site, signed: None };
        if app.signer.is_some() {
            if matches!(cards.site.address, Address::AsCalled(_)) && cards.site.is_wildcard {
                return Err("a signed card needs an address, and a wildcard is none; give --public-url".into());
            }
            cards.signed = Some(cards.render(app, &cards.card, None)?.to_string().into());
        }
        Ok(cards)
    }

    /// The card that clients of every version read.
    pub(crate) fn public(&self, app: &App, host: Option<&str>) -> Result<Bytes, Error> {
        match &self.signed {
            Some(signed) => Ok(signed.clone()),
            None => Ok(self.render(app, &self.card, host).map_err(Error::internal)?.to_string().into()),
        }
    }

    pub(super) fn extended(&self, app: &App, host: Option<&str>) -> Result<AgentCard, Error> {
        let Some(card) = &self.extended_card else {
            let declared = self.card.capabilities.extended_agent_card;
            let kind = if declared { ErrorKind::ExtendedCardNotConfigured } else { ErrorKind::UnsupportedOperation };
            return Err(Error::new(kind, "This agent has no extended card"));
        };
        serde_json::from_value(self.render(app, card, host).map_err(Error::internal)?).map_err(Error::internal)
    }

    fn render(&self, app: &App, card: &AgentCard, host: Option<&str>) -> Result<serde_json::Value, String> {
        let mut card = card.clone();
        if card.supported_interfaces.is_empty() {
            // Nothing that a caller sends may shape what is signed.
            let server = self.site.address.resolve(host.filter(|_| app.signer.is_none()));
            card.supported_interfaces =
                Dialect::ALL.into_iter().filter_map(|d| self.interface(app, &server, d)).collect();
        }
        match &app.signer {
            Some(signer) => signer.sign(&card).map_err(|error| error.to_string()),
            None => Ok(card.to_json_for_every_version()),
        }
    }

    fn interface(&self, app: &App, server: &Url, dialect: Dialect) -> Option<AgentInterface> {
        let mut interface = AgentInterface::new(server.as_str().trim_end_matches('/'), dialect);
        match dialect {
            // gRPC's paths are fixed, so it cannot live under a prefix, and 0.3 has no field to name an app with.
            Dialect::Grpc1 | Dialect::Grpc03 if !cfg!(feature = "grpc") || server.path() != "/" => return None,
            Dialect::Grpc03 if !self.site.is_only_app => return None,
            // The address keeps its scheme: Google ADK refuses a whole card for one bare `host:port`.
            Dialect::Grpc1 | Dialect::Grpc03 => interface.tenant = (!self.site.is_only_app).then(|| app.id.to_string()),
            _ if self.site.is_only_app => {}
            _ => interface.url = format!("{}/apps/{}", interface.url, app.id),
        }
        Some(interface)
    }
}

/// Adds what the server itself has to declare.
fn complete(app: &App, site: &Site, mut card: AgentCard) -> AgentCard {
    card.capabilities.extended_agent_card |= app.extended_card.is_some();
    let extensions = &mut card.capabilities.extensions;
    if !extensions.iter().any(|extension| extension.uri == AgentExtension::IDEMPOTENCY) {
        let description = "A send with an Idempotency-Key header is safe to repeat: same key and body, same task.";
        extensions.push(AgentExtension::new(AgentExtension::IDEMPOTENCY, description));
    }
    if app.has_callers() {
        declare_callers(app, &mut card);
    }
    if site.asks_for_client_certificates {
        card.security_schemes.insert(MUTUAL_TLS.into(), Credential::MutualTls.into());
        if card.security_requirements.is_empty() {
            card.security_requirements.push(SecurityRequirement::default());
        }
        for requirement in &mut card.security_requirements {
            requirement.schemes.insert(MUTUAL_TLS.into(), Vec::new());
        }
    }
    card
}

fn declare_callers(app: &App, card: &mut AgentCard) {
    card.security_schemes.clear();
    card.security_requirements.clear();
    for (mut name, scheme) in app.authenticators.iter().flat_map(|authenticator| authenticator.schemes()) {
        match card.security_schemes.get(&name) {
            Some(same) if *same == scheme => continue,
            Some(_) => name = format!("{name}{}", card.security_schemes.len() + 1),
            None => {}
        }
        card.security_requirements.push(SecurityRequirement::of(&name));
        card.security_schemes.insert(name, scheme);
    }
    for skill in &mut card.skills {
        let is_declared = |name: &String| card.security_schemes.contains_key(name);
        skill.security_requirements.retain(|requirement| requirement.schemes.keys().all(is_declared));
    }
}

pub(crate) fn is_loopback<S: AsRef<str>>(host: &Host<S>) -> bool {
    match host {
        Host::Domain(name) => name.as_ref().eq_ignore_ascii_case("localhost"),
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.to_canonical().is_loopback(),
    }
}
