//! What an app file says about getting into a service.

use http::HeaderName;
use url::Url;

use crate::app::{HeaderSource, VariableId};
use crate::secret::Secret;

/// How a remote agent, a tool or a model is called.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Access {
    /// `apiAuthentication`. Without it, Google's APIs get the default access token and others get nothing.
    pub(crate) authentication: Option<Authentication>,
    /// `customHeaders`
    pub(crate) headers: Vec<(HeaderName, HeaderSource)>,
    /// `tlsConfig`: certificates in DER form. If there are any, they alone are trusted.
    pub(crate) authorities: Vec<Vec<u8>>,
}

/// The credential that a service takes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Authentication {
    /// `apiKeyConfig` with `HEADER`.
    HeaderKey(HeaderName, Secret),
    /// `apiKeyConfig` with `QUERY_STRING`.
    QueryKey(String, Secret),
    /// A model's `apiKey`, where that goes as a bearer token.
    BearerKey(Secret),
    /// Google's default access token, whatever the address: for Vertex AI, which a variable can move.
    GoogleAccessToken,
    /// `oauthConfig`
    OAuth(OAuthClient),
    /// `serviceAgentIdTokenAuthConfig`: a Google ID token for this audience, or else for the service's origin.
    GoogleIdToken(Option<String>),
    /// `serviceAccountAuthConfig`: an access token of another account.
    GoogleServiceAccount(ServiceAccount),
    /// `bearerTokenConfig`: the user's own token.
    UserToken(VariableId),
}

/// A client of OAuth 2's client credentials grant.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct OAuthClient {
    /// Where it gets tokens.
    pub(crate) token_endpoint: Url,
    /// Its id.
    pub(crate) id: String,
    /// Its secret.
    pub(crate) secret: Secret,
    /// What it asks for; may be empty.
    pub(crate) scopes: Vec<String>,
}

/// A Google service account to act as.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct ServiceAccount {
    /// Its address.
    pub(crate) email: String,
    /// With none, `cloud-platform`.
    pub(crate) scopes: Vec<String>,
}
