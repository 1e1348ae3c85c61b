//! The credentials that a card asks for.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

/// One kind of credential that an agent accepts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SecurityScheme {
    /// What the caller presents.
    pub credential: Credential,
    /// A note for people.
    pub description: Option<String>,
}

/// What a caller presents.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Credential {
    /// A fixed key.
    ApiKey {
        /// `header`, `query` or `cookie`.
        location: String,
        /// The name of that header, parameter or cookie.
        name: String,
    },
    /// An `Authorization` header.
    Http {
        /// Its scheme, such as `Bearer`.
        scheme: String,
        /// A hint at what a bearer token is, such as `JWT`.
        bearer_format: Option<String>,
    },
    /// An OAuth 2 access token.
    OAuth2 {
        /// The ways to get one. Older cards may list several; A2A 1.0 has room for the first only.
        flows: Vec<OAuthFlow>,
        /// The authorization server's metadata (RFC 8414).
        metadata_url: Option<String>,
    },
    /// A token from an OpenID Connect provider.
    OpenIdConnect {
        /// The provider's discovery document.
        url: String,
    },
    /// A client certificate.
    MutualTls,
}

impl From<Credential> for SecurityScheme {
    fn from(credential: Credential) -> Self {
        Self { credential, description: None }
    }
}

/// One way to get an OAuth 2 token.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OAuthFlow {
    /// Which way it is.
    pub grant: OAuthGrant,
    /// Where the user, or the device, is sent.
    pub authorization_url: Option<String>,
    /// Where tokens are issued.
    pub token_url: Option<String>,
    /// Where they are renewed.
    pub refresh_url: Option<String>,
    /// The scopes on offer, with what each means.
    pub scopes: BTreeMap<String, String>,
    /// Whether an authorization code needs PKCE.
    pub pkce_required: bool,
}

/// The grants of OAuth 2, by their names in RFC 6749 and RFC 8628.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OAuthGrant {
    /// The user signs in, and the client trades a code.
    AuthorizationCode,
    /// The client signs in as itself.
    ClientCredentials,
    /// The user signs in on another device.
    DeviceCode,
    /// The token comes back in a redirect.
    Implicit,
    /// The client sends the user's password.
    Password,
}

impl OAuthGrant {
    /// Safest first.
    pub(super) const ALL: [Self; 5] =
        [Self::AuthorizationCode, Self::ClientCredentials, Self::DeviceCode, Self::Implicit, Self::Password];

    pub(super) fn key(self) -> &'static str {
        match self {
            Self::AuthorizationCode => "authorizationCode",
            Self::ClientCredentials => "clientCredentials",
            Self::DeviceCode => "deviceCode",
            Self::Implicit => "implicit",
            Self::Password => "password",
        }
    }

    pub(super) fn authorization_key(self) -> &'static str {
        if self == Self::DeviceCode { "deviceAuthorizationUrl" } else { "authorizationUrl" }
    }
}

/// Each scheme's `type` up to A2A 0.3, and the member that wraps it in 1.0.
pub(super) const SCHEME_NAMES: [(&str, &str); 5] = [
    ("apiKey", "apiKeySecurityScheme"),
    ("http", "httpAuthSecurityScheme"),
    ("oauth2", "oauth2SecurityScheme"),
    ("openIdConnect", "openIdConnectSecurityScheme"),
    ("mutualTLS", "mtlsSecurityScheme"),
];

impl SecurityScheme {
    /// The scheme's row of [`SCHEME_NAMES`], and its fields as 1.0 spells them.
    pub(super) fn spelled(&self) -> ((&'static str, &'static str), Map<String, Value>) {
        let [api_key, http, oauth2, open_id_connect, mutual_tls] = SCHEME_NAMES;
        let (names, mut fields) = match &self.credential {
            Credential::ApiKey { location, name } => (api_key, json!({"location": location, "name": name})),
            Credential::Http { scheme, bearer_format } => {
                (http, json!({"scheme": scheme, "bearerFormat": bearer_format}))
            }
            Credential::OAuth2 { flows, metadata_url } => {
                let flows: Map<_, _> = flows.first().map(OAuthFlow::entry).into_iter().collect();
                (oauth2, json!({"flows": flows, "oauth2MetadataUrl": metadata_url}))
            }
            Credential::OpenIdConnect { url } => (open_id_connect, json!({"openIdConnectUrl": url})),
            Credential::MutualTls => (mutual_tls, json!({})),
        };
        fields["description"] = json!(self.description);
        (names, without_nulls(fields))
    }
}

impl OAuthFlow {
    /// A flow whose addresses and scopes are yet to be set.
    pub fn new(grant: OAuthGrant) -> Self {
        let (authorization_url, token_url, refresh_url, scopes) = Default::default();
        Self { grant, authorization_url, token_url, refresh_url, scopes, pkce_required: false }
    }

    fn entry(&self) -> (String, Value) {
        let fields = json!({
            self.grant.authorization_key(): self.authorization_url,
            "tokenUrl": self.token_url,
            "refreshUrl": self.refresh_url,
            "scopes": self.scopes,
            "pkceRequired": self.pkce_required.then_some(true),
        });
        (self.grant.key().into(), without_nulls(fields).into())
    }
}

fn without_nulls(object: Value) -> Map<String, Value> {
    let Value::Object(fields) = object else { return Map::new() };
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

impl Serialize for SecurityScheme {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ((_, wrapper), fields) = self.spelled();
        serializer.collect_map([(wrapper, fields)])
    }
}

/// One way to be let in: all of these schemes together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SecurityRequirement {
    /// The names of the schemes, each with the scopes that it must carry.
    pub schemes: BTreeMap<String, Vec<String>>,
}

impl SecurityRequirement {
    /// One scheme, with no scopes.
    pub fn of(scheme: impl Into<String>) -> Self {
        Self { schemes: [(scheme.into(), Vec::new())].into() }
    }
}

impl Serialize for SecurityRequirement {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let schemes: BTreeMap<_, _> = self.schemes.iter().map(|(name, list)| (name, json!({"list": list}))).collect();
        serializer.collect_map([("schemes", schemes)])
    }
}
