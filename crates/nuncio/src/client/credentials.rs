//! Putting the user's credentials where a card wants them (section 12.1).

use clap::Args;
use http::{HeaderName, HeaderValue};
use nuncio_a2a::client::CallOptions;
use nuncio_a2a::{AgentCard, Credential, OAuthFlow, OAuthGrant};

use super::trouble::{Code, Trouble};

#[derive(Args, Clone)]
pub(crate) struct Credentials {
    /// A bearer token. Other users of this machine can see a flag, so prefer the variable
    #[arg(long, env = "A2ACLI_BEARER", value_name = "TOKEN", allow_hyphen_values = true)]
    pub(crate) bearer: Option<String>,
    /// An API key, sent where the card says, or else in X-API-Key. Prefer the variable
    #[arg(long, env = "A2ACLI_API_KEY", value_name = "KEY", allow_hyphen_values = true)]
    pub(crate) api_key: Option<String>,
    /// A service parameter, sent as a header (repeatable)
    #[arg(long, env = "A2ACLI_SVC_PARAM", value_name = "NAME:VALUE")]
    svc_param: Vec<String>,
}

/// Where an API key goes: `header`, `query` or `cookie`, and its name there.
pub(crate) fn key_place(card: Option<&AgentCard>) -> (String, &str) {
    let declared = card.into_iter().flat_map(wanted).find_map(|credential| match credential {
        Credential::ApiKey { location, name } => Some((location.to_lowercase(), &**name)),
        _ => None,
    });
    declared.unwrap_or(("header".into(), "X-API-Key"))
}

/// The credentials that a card knows, the required ones first.
pub(crate) fn wanted(card: &AgentCard) -> impl Iterator<Item = &Credential> {
    let required = card.security_requirements.iter().flat_map(|requirement| requirement.schemes.keys());
    let required = required.filter_map(|name| card.security_schemes.get(name));
    required.chain(card.security_schemes.values()).map(|scheme| &scheme.credential)
}

pub(crate) fn oauth_flow(card: &AgentCard, grant: OAuthGrant) -> Option<&OAuthFlow> {
    wanted(card).find_map(|credential| match credential {
        Credential::OAuth2 { flows, .. } => flows.iter().find(|flow| flow.grant == grant),
        _ => None,
    })
}

pub(crate) fn required_scopes(card: &AgentCard) -> Vec<String> {
    let required = card.security_requirements.iter().flat_map(|requirement| requirement.schemes.values());
    required.into_iter().find(|scopes| !scopes.is_empty()).cloned().unwrap_or_default()
}

pub(crate) fn describe(credential: &Credential) -> String {
    match credential {
        Credential::ApiKey { location, name } => format!("an API key in the {location} {name} (--api-key)"),
        Credential::Http { scheme, .. } if scheme.eq_ignore_ascii_case("bearer") => "a bearer token (--bearer)".into(),
        Credential::Http { scheme, .. } => format!("HTTP {scheme} authentication in the Authorization header"),
        Credential::OAuth2 { .. } => "an OAuth 2 token (nuncio auth login, or --bearer)".into(),
        Credential::OpenIdConnect { url } => format!("an OpenID Connect token from {url} (--bearer)"),
        Credential::MutualTls => "a client certificate (--outbound-cert)".into(),
        _ => "a credential of another kind".into(),
    }
}

pub(super) fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

impl Credentials {
    pub(crate) fn are_given(&self) -> bool {
        given(&self.bearer).or(given(&self.api_key)).is_some() || !self.svc_param.is_empty()
    }

    /// Without a `card`, these are the options by which to fetch it.
    pub(super) fn added_to(&self, mut options: CallOptions, card: Option<&AgentCard>) -> Result<CallOptions, Trouble> {
        let mut headers = Vec::new();
        for pair in self.svc_param.iter().filter(|pair| !pair.is_empty()) {
            let malformed = || Trouble::new(Code::Usage, "--svc-param takes NAME:VALUE");
            let (name, value) = pair.split_once([':', '=']).ok_or_else(malformed)?;
            headers.push(("--svc-param", name.trim(), value.trim().to_owned()));
        }
        if let Some(token) = given(&self.bearer) {
            let pasted = token.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
            headers.push(("--bearer", "authorization", format!("Bearer {}", pasted.map_or(token, |pair| pair.1))));
        }
        if let Some(key) = given(&self.api_key) {
            match key_place(card) {
                (location, name) if location == "query" => options.query.push((name.into(), key.into())),
                (location, name) if location == "cookie" => {
                    headers.push(("--api-key", "cookie", format!("{name}={key}")))
                }
                (_, name) => headers.push(("--api-key", name, key.into())),
            }
        }
        for (flag, name, value) in headers {
            // Neither is quoted, since a secret may have ended up in either.
            let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
                return Err(Trouble::new(Code::Usage, format!("{flag} holds a character that a header cannot have")));
            };
            options.headers.append(name, value);
        }
        Ok(options)
    }
}
