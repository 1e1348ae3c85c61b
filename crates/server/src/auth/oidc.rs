//! Signed tokens.

use std::time::Duration;

use futures_util::future::BoxFuture;
use http::request::Parts;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Header, Validation, dangerous, get_current_timestamp};
use nuncio_a2a::client::Http;
use nuncio_a2a::{Credential, SecurityScheme};
use serde::Deserialize;
use serde_json::Value;

use super::issuer::{Issuer, Keys, Source, trusted_url, unfit};
use super::verdicts::{TRUST, Verdict, Verdicts};
use super::{Authenticator, Holder, Refusal, bearer, bearer_scheme, google};
use crate::StartError;

/// By how many seconds the issuer's clock may differ from ours.
const LEEWAY: u64 = 5;

/// Callers who bring a JWT of one issuer as a bearer token. A caller is the issuer and the token's subject.
pub struct Oidc {
    /// Without a slash at the end, which people and providers put in or leave out as they please.
    name: String,
    issuer: Issuer,
    audiences: Vec<String>,
    allow: Vec<String>,
    verdicts: Verdicts,
}

#[derive(Deserialize)]
struct Claims {
    exp: f64,
    #[serde(default)]
    aud: Value,
    #[serde(flatten)]
    holder: Holder,
}

impl Oidc {
    /// The issuer of Google's ID tokens.
    pub const GOOGLE: &str = google::ISSUER;
    /// Where Google publishes the keys to them.
    pub const GOOGLE_KEYS: &str = "https://www.googleapis.com/oauth2/v3/certs";

    /// Lets in tokens of `issuer` for one of `audiences` whose subject or verified email is in `allow`.
    ///
    /// The keys are at `jwks_url`, or else where the issuer's discovery document says. Nothing is fetched until a token
    /// comes. An error says which address is unfit.
    pub fn new(
        http: &Http,
        issuer: &str,
        jwks_url: Option<&str>,
        audiences: Vec<String>,
        allow: Vec<String>,
    ) -> Result<Self, StartError> {
        let name = canonical(issuer).to_owned();
        let source = match jwks_url {
            Some(url) => Source::KeySet(trusted_url(url).map_err(unfit("jwksUrl"))?),
            None => {
                let url = trusted_url(&format!("{name}/.well-known/openid-configuration"));
                Source::Discovery { url: url.map_err(unfit("issuer"))?, issuer: name.clone() }
            }
        };
        Ok(Self { name, issuer: Issuer::new(http, source), audiences, allow, verdicts: Verdicts::default() })
    }

    /// Whether an address is fit to learn from who may get in. An error says what it must be.
    #[doc(hidden)]
    pub fn check_url(url: &str) -> Result<url::Url, String> {
        trusted_url(url)
    }

    async fn verify(&self, token: &[u8]) -> Verdict {
        #[derive(Deserialize)]
        struct Origin {
            iss: String,
        }
        let unchecked = dangerous::insecure_decode::<Origin>(token).map_err(|_| Refusal::Unknown)?;
        if canonical(&unchecked.claims.iss) != self.name {
            return self.verdicts.keep(token, Err(Refusal::Unknown), TRUST);
        }
        let header = unchecked.header;
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(Refusal::Invalid(
                "the token is signed with a shared secret, and only public keys are taken".into(),
            ));
        }
        let mut claims = self.issuer.known_keys().and_then(|keys| signed_claims(token, &header, &keys));
        if claims.is_none() {
            claims = signed_claims(token, &header, &*self.issuer.fresh_keys().await?);
        }
        let claims = claims.ok_or_else(|| Refusal::Invalid("no key of its issuer signed the token".into()))??;
        let life = Duration::from_secs((claims.exp as u64).saturating_sub(get_current_timestamp()));
        self.verdicts.keep(token, self.judge(&claims), life)
    }

    fn judge(&self, Claims { aud, holder, .. }: &Claims) -> Verdict {
        let given = aud.as_array().map_or(std::slice::from_ref(aud), Vec::as_slice);
        if !given.iter().any(|given| self.audiences.iter().any(|ours| given == ours)) {
            tracing::info!(
                issuer = self.name,
                "a token is for the audience {aud}, which is not in {:?}",
                self.audiences
            );
            return Err(Refusal::Invalid(format!("the token is for another audience, {aud}")));
        }
        holder.admit(&self.name, &self.allow)
    }
}

/// Google names itself in two ways.
fn canonical(issuer: &str) -> &str {
    if issuer == "accounts.google.com" { google::ISSUER } else { issuer.trim_end_matches('/') }
}

/// The claims, if they are in force. `None` if none of the keys signed them.
fn signed_claims(token: &[u8], header: &Header, keys: &Keys) -> Option<Result<Claims, Refusal>> {
    let mut validation = Validation::new(header.alg);
    (validation.leeway, validation.validate_nbf, validation.validate_aud) = (LEEWAY, true, false);
    keys.fitting(header).find_map(|key| {
        let why = match jsonwebtoken::decode(token, key, &validation).map_err(|error| error.into_kind()) {
            Ok(token) => return Some(Ok(token.claims)),
            Err(ErrorKind::ExpiredSignature) => "the token has expired",
            Err(ErrorKind::ImmatureSignature) => "the token is not valid yet",
            Err(ErrorKind::Json(_) | ErrorKind::MissingRequiredClaim(_) | ErrorKind::InvalidClaimFormat(_)) => {
                "the token has no expiry, or a claim of the wrong type"
            }
            Err(_) => return None,
        };
        Some(Err(Refusal::Invalid(why.into())))
    })
}

impl Authenticator for Oidc {
    fn schemes(&self) -> Vec<(String, SecurityScheme)> {
        let description = format!("A token of {} for the audience {}.", self.name, self.audiences.join(" or "));
        let mut scheme = bearer_scheme(Some("JWT"), description);
        if let Source::Discovery { url, .. } = &self.issuer.source {
            scheme.credential = Credential::OpenIdConnect { url: url.to_string() };
        }
        vec![(if self.name == google::ISSUER { "googleIdToken" } else { "oidc" }.into(), scheme)]
    }

    fn authenticate<'a>(&'a self, request: &'a Parts) -> BoxFuture<'a, Verdict> {
        let Some(token) = bearer(&request.headers) else { return Box::pin(async { Err(Refusal::Unknown) }) };
        match self.verdicts.get(token) {
            Some(verdict) => Box::pin(async { verdict }),
            None => Box::pin(self.verify(token)),
        }
    }
}
