//! From an app file's `callers` to the server's authenticators.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use nuncio_a2a::client::Http;
use nuncio_server::{ApiKeys, App, Authenticator, GoogleAccessTokens, Oidc};
use secrecy::ExposeSecret;

use crate::secret::Secret;

/// How often keys are read again, away from any request.
const REREAD: Duration = Duration::from_secs(1);

/// One entry of an app's `callers`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Callers {
    /// One caller with a key, or with several while one takes over from another.
    ApiKey {
        /// Its tasks belong to this name.
        name: String,
        /// Never empty.
        keys: Vec<Secret>,
    },
    /// Holders of an issuer's signed tokens, Google's among them.
    #[non_exhaustive]
    Oidc {
        /// The tokens' `iss`.
        issuer: String,
        /// Where the keys are, unless discovery is to find them.
        jwks_url: Option<String>,
        /// A token must be for one of these.
        audiences: Vec<String>,
        /// Subjects and verified emails.
        allow: Vec<String>,
    },
    /// Holders of Google's access tokens.
    #[non_exhaustive]
    GoogleAccessToken {
        /// Where Google says whose a token is.
        token_info_url: String,
        /// Account ids and verified emails.
        allow: Vec<String>,
    },
}

/// Lets only `callers` into `app`, if there are any. Fails if a key is unusable.
pub(crate) async fn guard(mut app: App, callers: Vec<Callers>, http: &Http) -> Result<App, String> {
    let (mut secrets, mut tokens) = (Vec::new(), Vec::<Arc<dyn Authenticator>>::new());
    for entry in callers {
        match entry {
            Callers::ApiKey { name, keys } => secrets.extend(keys.into_iter().map(|key| (name.clone(), key))),
            Callers::Oidc { issuer, jwks_url, audiences, allow } => {
                let oidc = Oidc::new(http, &issuer, jwks_url.as_deref(), audiences, allow);
                tokens.push(Arc::new(oidc.map_err(|error| error.to_string())?));
            }
            Callers::GoogleAccessToken { token_info_url, allow } => {
                let google = GoogleAccessTokens::new(http, &token_info_url, allow);
                tokens.push(Arc::new(google.map_err(|error| error.to_string())?));
            }
        }
    }
    // Keys come first: a proxy in front may add a token of its own to every caller's request.
    if !secrets.is_empty() {
        let keys = Arc::new(ApiKeys::default());
        read_keys(&secrets, &keys).await?;
        tokio::spawn(follow_keys(app.id().to_owned(), secrets, Arc::downgrade(&keys)));
        app = app.with_authenticator(keys);
    }
    Ok(tokens.into_iter().fold(app, App::with_authenticator))
}

/// A key that cannot be read lets nobody in, since taking its file away is a way to withdraw it.
async fn read_keys(secrets: &[(String, Secret)], keys: &ApiKeys) -> Result<(), String> {
    let values = join_all(secrets.iter().map(|(_, secret)| secret.read())).await;
    let read = || secrets.iter().map(|(name, _)| name.as_str()).zip(&values);
    let outcome = keys.set(read().filter_map(|(name, value)| Some((name, value.as_ref().ok()?.expose_secret()))));
    let unread = read().filter_map(|(name, value)| Some(format!("{name:?}: {}", value.as_ref().err()?)));
    let problems: Vec<_> = unread.chain(outcome.err().map(|error| error.to_string())).collect();
    if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
}

/// Runs for as long as the app has the keys.
async fn follow_keys(app: String, secrets: Vec<(String, Secret)>, keys: Weak<ApiKeys>) {
    let mut before = Ok(());
    loop {
        tokio::time::sleep(REREAD).await;
        let Some(keys) = keys.upgrade() else { return };
        let outcome = read_keys(&secrets, &keys).await;
        match &outcome {
            _ if outcome == before => {}
            Ok(()) => tracing::info!(app, "every caller's key is in force again"),
            Err(problems) => tracing::error!(app, "a caller's key is out of force: {problems}"),
        }
        before = outcome;
    }
}
