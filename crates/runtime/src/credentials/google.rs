//! Google's tokens, all from the process's Application Default Credentials.

use std::collections::HashMap;
use std::env;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;

use google_cloud_auth::credentials::idtoken::{self, IDTokenCredentials};
use google_cloud_auth::credentials::{self, CacheableResource};
use google_cloud_auth::errors::CredentialsError;
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue, StatusCode};
use nuncio_a2a::client::{ClientError, Http, Limits, Secrets};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use url::Url;

use super::cache::{Cache, FETCH_TIMEOUT, Fetched, Refused};
use super::service::{Answer, ask};
use super::{Error, ServiceAccount};

pub(super) const USER_PROJECT: HeaderName = HeaderName::from_static("x-goog-user-project");
const CLOUD_PLATFORM: &str = "https://www.googleapis.com/auth/cloud-platform";
const IAM: [&str; 2] = ["NUNCIO_IAM_CREDENTIALS_URL", "https://iamcredentials.googleapis.com"];

static SHARED: LazyLock<Arc<Google>> = LazyLock::new(Arc::default);

#[derive(Default)]
pub(crate) struct Google {
    http: OnceLock<Result<Http, ClientError>>,
    /// By the audience of their ID tokens, or `None` for access tokens, with when each was made.
    sources: Mutex<HashMap<Option<String>, (Instant, Source)>>,
    impersonated: Cache<ServiceAccount>,
    pub(super) secrets: Cache<String>,
}

/// It caches its token and renews it early. It cannot be told of a refusal, and gives up for good after some
/// failures, so in both cases it is replaced.
#[derive(Clone)]
enum Source {
    Access(credentials::Credentials),
    Id(IDTokenCredentials),
}

pub(super) struct Token {
    pub(super) value: SecretString,
    /// The project that is billed for the call.
    pub(super) user_project: Option<HeaderValue>,
}

/// Whether `url` is one of Google's APIs, which alone get a token that nobody asked to send.
pub(super) fn is_api(url: &Url) -> bool {
    url.scheme() == "https" && url.domain().is_some_and(|name| name.trim_end_matches('.').ends_with(".googleapis.com"))
}

impl Google {
    pub(crate) fn shared() -> &'static Arc<Self> {
        &SHARED
    }

    /// One whose access tokens come from `credentials`, so that a test never looks for the machine's.
    #[cfg(test)]
    pub(crate) fn with(credentials: credentials::Credentials) -> Arc<Self> {
        let sources =
            HashMap::from([(None, (Instant::now() + std::time::Duration::from_hours(1), Source::Access(credentials)))]);
        Arc::new(Self { sources: sources.into(), ..Self::default() })
    }

    /// The process's own token: an ID token for `audience`, or else an access token.
    pub(super) async fn token(&self, audience: Option<&str>, refused: Refused) -> Result<Token, Error> {
        let key = audience.map(str::to_owned);
        let explain = |error: Error| match audience {
            Some(_) => error.of("no Google ID token, which needs a service account or the impersonation of one"),
            None => error.of("no Google access token (try `gcloud auth application-default login`)"),
        };
        let (made, source) = {
            let mut sources = self.sources.lock();
            if sources.get(&key).is_none_or(|(made, _)| Some(*made) <= refused) {
                sources.insert(key.clone(), (Instant::now(), Source::new(audience).map_err(explain)?));
            }
            sources[&key].clone()
        };
        let late = || Error::passing(format!("none came within {FETCH_TIMEOUT:?}"));
        let token = tokio::time::timeout(FETCH_TIMEOUT, source.token()).await.unwrap_or_else(|_| Err(late()));
        if token.is_err() {
            self.sources.lock().retain(|other, (other_made, _)| (other, *other_made) != (&key, made));
        }
        token.map_err(explain)
    }

    /// An access token of `account`, on which the process needs the role Service Account Token Creator.
    pub(super) async fn token_of(self: &Arc<Self>, account: &ServiceAccount, refused: Refused) -> Result<Token, Error> {
        let fetch = || self.clone().impersonate(account.clone());
        let value = self.impersonated.get(account, refused, fetch).await;
        let value = value.map_err(|error| error.of(format_args!("no token of {} from IAM", account.email)))?;
        // The project in a person's credentials file is theirs, and the account may have no right to it.
        let user_project = env::var("GOOGLE_CLOUD_QUOTA_PROJECT").ok().and_then(|name| name.parse().ok());
        Ok(Token { value, user_project })
    }

    async fn impersonate(self: Arc<Self>, ServiceAccount { email, scopes }: ServiceAccount) -> Result<Fetched, Error> {
        let url = address(IAM, &format!("projects/-/serviceAccounts/{email}:generateAccessToken"));
        let body = json!({"scope": if scopes.is_empty() { json!([CLOUD_PLATFORM]) } else { json!(scopes) }});
        let (answer, sent) = self.call(|http| http.post(&url).json(&body)).await?;
        let ends = answer.text("/expireTime", &sent)?.parse::<jiff::Timestamp>();
        let ends = ends.map_err(|_| Error::lasting("its expireTime is no time"))?;
        let life = ends.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default();
        Ok(Fetched { value: answer.text("/accessToken", &sent)?.into(), life, outlasts_outages: false })
    }

    pub(super) async fn call(
        &self,
        request: impl Fn(&reqwest::Client) -> reqwest::RequestBuilder,
    ) -> Result<(Answer, Secrets), Error> {
        let http = self.http.get_or_init(|| Http::new(Limits::default()));
        let http = http.as_ref().map_err(|error| Error::lasting(error.to_string()))?;
        let (mut sent, mut refused) = (Secrets::default(), None);
        loop {
            let Token { value, user_project } = self.token(None, refused).await?;
            let made = Instant::now();
            sent.add(value.expose_secret());
            let request = request(http.client()).bearer_auth(value.expose_secret());
            let answer = ask(user_project.into_iter().fold(request, |it, name| it.header(USER_PROJECT, name))).await?;
            if answer.status != StatusCode::UNAUTHORIZED || refused.replace(made).is_some() {
                return Ok((answer, sent));
            }
        }
    }
}

/// A service is the variable that moves it, and its usual address.
pub(super) fn address([variable, usual]: [&str; 2], resource: &str) -> String {
    let base = env::var(variable).ok().filter(|base| !base.trim().is_empty());
    format!("{}/v1/{resource}", base.as_deref().unwrap_or(usual).trim().trim_end_matches('/'))
}

impl Source {
    fn new(audience: Option<&str>) -> Result<Self, Error> {
        let source = match audience {
            Some(audience) => idtoken::Builder::new(audience).with_include_email().build().map(Self::Id),
            None => credentials::Builder::default().with_scopes([CLOUD_PLATFORM]).build().map(Self::Access),
        };
        source.map_err(|error| Error::lasting(error.to_string()))
    }

    async fn token(&self) -> Result<Token, Error> {
        let failed = |error: CredentialsError| {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            let cause = causes.last().map(ToString::to_string).unwrap_or_default();
            if error.is_transient() { Error::passing(cause) } else { Error::lasting(cause) }
        };
        let headers = match self {
            Self::Id(source) => {
                return Ok(Token { value: source.id_token().await.map_err(failed)?.into(), user_project: None });
            }
            Self::Access(source) => match source.headers(http::Extensions::new()).await.map_err(failed)? {
                CacheableResource::New { data, .. } => data,
                CacheableResource::NotModified => Default::default(),
            },
        };
        let value = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.rsplit(' ').next());
        let value = value.ok_or_else(|| Error::lasting("the credentials gave none"))?.into();
        Ok(Token { value, user_project: headers.get(USER_PROJECT).cloned() })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_googles_apis_over_tls_get_the_default_token() {
        let is_api = |url: &str| super::is_api(&url.parse().unwrap());
        assert!(is_api("https://ces.googleapis.com/v1") && is_api("https://CES.us.rep.GoogleApis.com./"));
        for url in [
            "http://ces.googleapis.com",
            "https://notgoogleapis.com",
            "https://ces.googleapis.com.example",
            "https://ces.googleapis.com@a.example",
            "https://a.example/.googleapis.com",
            "https://service.run.app",
        ] {
            assert!(!is_api(url), "{url}");
        }
    }
}
