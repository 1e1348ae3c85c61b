//! Telling who a request is from.

mod google;
mod issuer;
mod keys;
mod oidc;
mod verdicts;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use http::request::Parts;
use nuncio_a2a::{Credential, Error, ErrorKind, SecurityScheme};

pub use self::google::GoogleAccessTokens;
pub use self::keys::ApiKeys;
pub use self::oidc::Oidc;

/// One way to be let into an [app](crate::App::with_authenticator). It sees each request before the body is read.
pub trait Authenticator: Send + Sync + 'static {
    /// What the card declares, by name. Any one of the schemes is enough.
    fn schemes(&self) -> Vec<(String, SecurityScheme)>;

    /// Who the request is from. It is asked for every request, so it should remember what is slow to find out.
    ///
    /// It is asked again, at most once a second, while the request's stream has events. A refusal ends the stream:
    /// [`Refusal::Invalid`] and [`Refusal::Unavailable`] 5 minutes after the last good answer, and any other at once.
    fn authenticate<'a>(&'a self, request: &'a Parts) -> BoxFuture<'a, Result<Caller, Refusal>>;
}

impl<A: Authenticator + ?Sized> Authenticator for Arc<A> {
    fn schemes(&self) -> Vec<(String, SecurityScheme)> {
        A::schemes(self)
    }

    fn authenticate<'a>(&'a self, request: &'a Parts) -> BoxFuture<'a, Result<Caller, Refusal>> {
        A::authenticate(self, request)
    }
}

/// The owner of tasks, sessions and push configs. Equal callers share theirs, and others see none of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Caller(pub(crate) Arc<str>);

impl Caller {
    /// Neither this nor the empty name of a caller to an app without authenticators is one that `new` can make.
    pub(crate) const OPERATOR: &str = "operator";

    /// The one whom `issuer` knows as `subject`. Both are stored with the caller's tasks, so neither may be a secret.
    pub fn new(issuer: &str, subject: &str) -> Self {
        // The quotes keep any two pairs apart, and apart from the operator and the anonymous caller.
        Self(serde_json::json!([issuer, subject]).to_string().into())
    }

    /// The issuer and the subject, which for [`ApiKeys`] are `apiKey` and the key's name. `None` for the callers
    /// of an app that has no authenticator, and for the operator of the `nuncio` command's console.
    pub fn identity(&self) -> Option<(String, String)> {
        serde_json::from_str(&self.0).ok()
    }

    /// Whether this is the server's [operator](crate::Operator::line).
    #[doc(hidden)]
    pub fn is_operator(&self) -> bool {
        &*self.0 == Self::OPERATOR
    }
}

/// Why an [`Authenticator`] names no caller. Where all of an app's refuse, the latest in this list is the answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Refusal {
    /// The request has no credential that this authenticator knows: 401.
    Unknown,
    /// The credential is bad, for this reason, which the caller sees: 401.
    Invalid(String),
    /// The credential is good, but whom it names here is not allowed: 403.
    Stranger(String),
    /// The credential cannot be checked at the moment: 503.
    Unavailable,
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Unknown => Self::new(
                ErrorKind::Unauthenticated,
                "The request has no credential that this agent knows; its card lists the kinds that it takes",
            ),
            Refusal::Invalid(why) => Self::new(ErrorKind::Unauthenticated, format!("The credential is refused: {why}")),
            Refusal::Stranger(who) => {
                Self::new(ErrorKind::Forbidden, format!("{who} is not among this agent's callers"))
            }
            Refusal::Unavailable => {
                Self::new(ErrorKind::Unavailable, "The credential cannot be checked at the moment; try again shortly")
            }
        }
    }
}

/// The caller that the first of `authenticators` to accept the request names.
pub(crate) async fn identify(authenticators: &[Box<dyn Authenticator>], request: &Parts) -> Result<Caller, Refusal> {
    let mut refusal = Refusal::Unknown;
    for authenticator in authenticators {
        match authenticator.authenticate(request).await {
            Ok(caller) => return Ok(caller),
            Err(other) => refusal = refusal.max(other),
        }
    }
    Err(refusal)
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| token.trim_ascii())
}

fn bearer_scheme(format: Option<&str>, description: impl Into<String>) -> SecurityScheme {
    let credential = Credential::Http { scheme: "Bearer".into(), bearer_format: format.map(Into::into) };
    let mut scheme = SecurityScheme::from(credential);
    scheme.description = Some(description.into());
    scheme
}

/// What an issuer says of a token's holder.
#[derive(serde::Deserialize)]
struct Holder {
    sub: Option<String>,
    email: Option<String>,
    #[serde(default)]
    email_verified: serde_json::Value,
}

impl Holder {
    /// The caller, if `allow` lists its subject or its verified email.
    fn admit(&self, issuer: &str, allow: &[String]) -> Result<Caller, Refusal> {
        // OpenID Connect Core, 2: at most 255 characters.
        let subject = self.sub.as_deref().filter(|subject| (1..=255).contains(&subject.len()));
        let subject = subject.ok_or_else(|| Refusal::Invalid("the token names no subject".into()))?;
        // Google's tokeninfo and Amazon Cognito write the flag as a string.
        let email = self.email.as_deref().filter(|_| self.email_verified == true || self.email_verified == "true");
        let is_holder = |entry: &String| {
            entry == subject || entry.contains('@') && email.is_some_and(|email| entry.eq_ignore_ascii_case(email))
        };
        if allow.iter().any(is_holder) {
            return Ok(Caller::new(issuer, subject));
        }
        let who = format!("The subject {subject:?} ({})", email.unwrap_or("with no verified email").escape_debug());
        tracing::info!(issuer, "{who} has a good token, but is not in the list of those allowed");
        Err(Refusal::Stranger(who))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Caller;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn no_two_ways_to_cut_a_text_name_one_caller(text in "[a\", \\\\\0]{1,8}") {
            let cuts = (0..=text.len()).map(|at| Caller::new(&text[..at], &text[at..]));
            prop_assert_eq!(cuts.collect::<std::collections::HashSet<_>>().len(), text.len() + 1);
        }
    }
}
