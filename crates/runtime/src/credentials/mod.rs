//! The credentials that go out to remote agents, tools and models. `docs/credentials.md` says what users can count on.
//!
//! An app file gives an [`Access`]. It becomes `Credentials` when the app is hosted, and those give each session a
//! `Pass`, which sends HTTP requests itself or goes to an A2A client.

mod cache;
mod google;
mod oauth;
mod pass;
mod secret_manager;
mod service;
mod settings;

use std::fmt;
use std::sync::Arc;

use nuncio_a2a::client::{ClientError, Http};
use url::{Origin, Url};

pub(crate) use self::cache::Refused;
pub(crate) use self::google::Google;
pub(crate) use self::pass::Pass;
pub(crate) use self::settings::{Access, Authentication, OAuthClient, ServiceAccount};
use crate::app::{App, HeaderSource};
use crate::secret::{Secret, Unreadable};
use crate::turn::journal::Session;

/// The way into one service. Cloning is cheap.
#[derive(Clone)]
pub(crate) struct Credentials(Arc<Service>);

struct Service {
    access: Access,
    named: Option<Origin>,
    http: Http,
    /// For the token endpoint, whose authority may be the service's or a public one.
    issuer: reqwest::Client,
    google: Arc<Google>,
}

impl Credentials {
    /// [`Pass::send`] gives them only to the origin of `named`. An A2A client needs none: it has the same rule.
    pub(crate) fn new(http: &Http, access: &Access, named: Option<&Url>) -> Result<Self, ClientError> {
        Self::with_google(http, access, named, Google::shared())
    }

    pub(crate) fn with_google(
        http: &Http,
        access: &Access,
        named: Option<&Url>,
        google: &Arc<Google>,
    ) -> Result<Self, ClientError> {
        let trusting = |is_exclusive| match &access.authorities[..] {
            [] => Ok(http.clone()),
            own => http.trusting(own, is_exclusive),
        };
        let has_issuer = matches!(access.authentication, Some(Authentication::OAuth(_)));
        Ok(Self(Arc::new(Service {
            access: access.clone(),
            named: named.map(Url::origin),
            http: trusting(true)?,
            issuer: if has_issuer { trusting(false)?.client().clone() } else { http.client().clone() },
            google: google.clone(),
        })))
    }

    /// The connections to the service, which trust what its `tlsConfig` names.
    pub(crate) fn http(&self) -> &Http {
        &self.0.http
    }

    /// Reads each secret, so that a missing one stops the start and not a turn. It fetches no token.
    pub(crate) async fn check(&self) -> Result<(), Unreadable> {
        let Access { authentication, headers, .. } = &self.0.access;
        let own: Option<&Secret> = match authentication {
            Some(
                Authentication::HeaderKey(_, secret)
                | Authentication::QueryKey(_, secret)
                | Authentication::BearerKey(secret),
            ) => Some(secret),
            Some(Authentication::OAuth(client)) => Some(&client.secret),
            _ => None,
        };
        if let Some(secret) = own {
            secret.read().await?;
        }
        for (_, source) in headers {
            if let HeaderSource::Secret(secret) = source {
                secret.read().await?;
            }
        }
        Ok(())
    }

    /// For the calls of one session, or of none, such as listing a server's tools. The error is fit for a model.
    pub(crate) fn pass(&self, app: &App, session: Option<&Session>) -> Result<Pass, String> {
        Pass::of_session(self.0.clone(), app, session)
    }

    /// For a service whose headers take nothing from an app or a session.
    pub(crate) fn shared_pass(&self) -> Pass {
        Pass::new(self.0.clone())
    }
}

/// Why there is no credential. It holds no secret, but names the app's set-up, so it is for the operator.
#[derive(Debug, Clone)]
pub(crate) struct Error {
    pub(crate) cause: String,
    pub(crate) is_transient: bool,
}

impl Error {
    pub(crate) fn lasting(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), is_transient: false }
    }

    fn passing(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), is_transient: true }
    }

    fn of(self, what: impl fmt::Display) -> Self {
        Self { cause: format!("{what}: {}", self.cause), ..self }
    }
}

impl From<Unreadable> for Error {
    fn from(error: Unreadable) -> Self {
        Self { cause: error.to_string(), is_transient: error.is_transient() }
    }
}
