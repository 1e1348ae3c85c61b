//! Google's access tokens, which only Google can read.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::request::Parts;
use nuncio_a2a::SecurityScheme;
use nuncio_a2a::client::Http;
use serde::Deserialize;
use tokio::sync::{Mutex, Semaphore};
use url::Url;

use super::issuer::{MAX_WAITING, PATIENCE, ask, trusted_url, unfit};
use super::verdicts::{Verdict, Verdicts};
use super::{Authenticator, Holder, Refusal, bearer, bearer_scheme};
use crate::StartError;

pub(super) const ISSUER: &str = "https://accounts.google.com";

/// Nothing else is shown to Google, since it may be someone's key or another issuer's token.
const PREFIX: &[u8] = b"ya29.";

/// Every site at which a user signs in with Google gets a token that names the user, but not one with these scopes.
const SCOPES: [&str; 2] = ["https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/ces"];

/// Callers who bring a Google access token. An account is the same caller here as with its ID token.
///
/// A user's token, unlike a service account's, must have the scope `cloud-platform` or `ces`.
pub struct GoogleAccessTokens {
    http: Http,
    token_info: Url,
    allow: Vec<String>,
    verdicts: Verdicts,
    /// A token is always asked about in the same lane, so it is asked about once, and Google gets few calls at a time.
    lanes: [Mutex<()>; 32],
    hasher: RandomState,
    waiting: Semaphore,
}

#[derive(Deserialize)]
struct TokenInfo {
    expires_in: String,
    azp: Option<String>,
    #[serde(default)]
    scope: String,
    #[serde(flatten)]
    holder: Holder,
}

impl GoogleAccessTokens {
    /// Where Google says whose a token is.
    pub const TOKEN_INFO: &str = "https://oauth2.googleapis.com/tokeninfo";

    /// Lets in the accounts whose numeric id or verified email is in `allow`. An error says why the address is unfit.
    pub fn new(http: &Http, token_info_url: &str, allow: Vec<String>) -> Result<Self, StartError> {
        let token_info = trusted_url(token_info_url).map_err(unfit("tokenInfoUrl"))?;
        let (verdicts, lanes, hasher) = Default::default();
        Ok(Self {
            http: http.clone(),
            token_info,
            allow,
            verdicts,
            lanes,
            hasher,
            waiting: Semaphore::new(MAX_WAITING),
        })
    }

    async fn verify(&self, token: &[u8]) -> Verdict {
        let _place = self.waiting.try_acquire().map_err(|_| Refusal::Unavailable)?;
        let lane = &self.lanes[self.hasher.hash_one(token) as usize % self.lanes.len()];
        let _turn = tokio::time::timeout(PATIENCE, lane.lock()).await.map_err(|_| Refusal::Unavailable)?;
        if let Some(verdict) = self.verdicts.get(token) {
            return verdict;
        }
        // As a form, the token is in no URL that a proxy might log.
        let form = [("access_token", String::from_utf8_lossy(token))];
        let problem = match ask(&self.http, self.http.client().post(self.token_info.clone()).form(&form)).await {
            Ok(Ok(info)) => return self.judge(token, info),
            Ok(Err(400 | 401)) => {
                return Err(Refusal::Invalid("Google does not know the token, or it has expired".into()));
            }
            Ok(Err(status)) => format!("HTTP {status}"),
            Err(problem) => problem,
        };
        tracing::warn!("cannot check an access token: {}: {problem}", self.token_info);
        Err(Refusal::Unavailable)
    }

    fn judge(&self, token: &[u8], TokenInfo { expires_in, azp, scope, mut holder }: TokenInfo) -> Verdict {
        let life = expires_in.parse().ok().filter(|seconds| *seconds > 0).map(Duration::from_secs);
        let life = life.ok_or_else(|| Refusal::Invalid("the token has expired".into()))?;
        // A service account's id is in `azp`. For a user that names the OAuth client, which many users share.
        if azp.as_ref().is_some_and(|id| !id.bytes().all(|byte| byte.is_ascii_digit())) {
            if !scope.split(' ').any(|scope| SCOPES.contains(&scope)) {
                let refusal = Refusal::Invalid(format!("a user's token needs the scope {}", SCOPES.join(" or ")));
                return self.verdicts.keep(token, Err(refusal), life);
            }
        } else {
            holder.sub = holder.sub.or(azp);
        }
        self.verdicts.keep(token, holder.admit(ISSUER, &self.allow), life)
    }
}

impl Authenticator for GoogleAccessTokens {
    fn schemes(&self) -> Vec<(String, SecurityScheme)> {
        vec![("googleAccessToken".into(), bearer_scheme(None, "A Google OAuth 2 access token."))]
    }

    fn authenticate<'a>(&'a self, request: &'a Parts) -> BoxFuture<'a, Verdict> {
        let token = bearer(&request.headers).filter(|token| token.starts_with(PREFIX));
        let Some(token) = token else { return Box::pin(async { Err(Refusal::Unknown) }) };
        match self.verdicts.get(token) {
            Some(verdict) => Box::pin(async { verdict }),
            None => Box::pin(self.verify(token)),
        }
    }
}
