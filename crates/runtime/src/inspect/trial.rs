//! An app that the operator has put together in the console, to try a remote agent.

use nuncio_a2a::{Error, ErrorKind};
use url::Url;

use crate::app::{AgentKind, App, CardSource, RemoteAgentTool, ToolKind};
use crate::credentials::{Authentication, OAuthClient};
use crate::secret::Secret;

/// Gives `app`'s remote agents the `typed` secret in place of their own. The page chooses the address, so it must not
/// choose among the server's secrets. Nor may it use the server's Google identity while any local program counts as
/// the operator, as it does unless the server `has_key`.
pub fn confine(app: &mut App, typed: &str, has_key: bool) -> Result<(), Error> {
    for remote in remotes(app) {
        if !has_key && acts_as_server(remote) {
            let cure =
                "This would use the server's Google identity, which needs an operator key; set NUNCIO_OPERATOR_KEY";
            return Err(Error::new(ErrorKind::Forbidden, cure));
        }
        match secret_of(remote) {
            Some(_) if typed.trim().is_empty() => {
                let cure = "Enter the secret to try it with; the console never reads the server's own";
                return Err(Error::new(ErrorKind::InvalidParams, cure));
            }
            Some(secret) => *secret = Secret::given(typed.trim()),
            None => {}
        }
    }
    Ok(())
}

fn remotes(app: &mut App) -> impl Iterator<Item = &mut RemoteAgentTool> {
    let of_agents = app.agents.iter_mut().filter_map(|agent| match &mut agent.kind {
        AgentKind::Remote(remote) => Some(&mut remote.tool),
        _ => None,
    });
    app.tools.iter_mut().chain(of_agents).filter_map(|tool| match &mut tool.kind {
        ToolKind::RemoteAgent(remote) => Some(&mut **remote),
        _ => None,
    })
}

fn secret_of(remote: &mut RemoteAgentTool) -> Option<&mut Secret> {
    match remote.access.authentication.as_mut()? {
        Authentication::HeaderKey(_, secret)
        | Authentication::QueryKey(_, secret)
        | Authentication::BearerKey(secret)
        | Authentication::OAuth(OAuthClient { secret, .. }) => Some(secret),
        Authentication::UserToken(_)
        | Authentication::GoogleAccessToken
        | Authentication::GoogleIdToken(_)
        | Authentication::GoogleServiceAccount(_) => None,
    }
}

fn acts_as_server(remote: &RemoteAgentTool) -> bool {
    let is_googles = |address: &str| {
        Url::parse(address)
            .is_ok_and(|url| url.domain().is_some_and(|host| host.trim_end_matches('.').ends_with("googleapis.com")))
    };
    match (&remote.access.authentication, &remote.card) {
        (Some(given), _) => matches!(
            given,
            Authentication::GoogleAccessToken
                | Authentication::GoogleIdToken(_)
                | Authentication::GoogleServiceAccount(_)
        ),
        (None, CardSource::Url(url)) => is_googles(url.as_str()),
        (None, CardSource::Inline(card)) => card.supported_interfaces.iter().any(|one| is_googles(&one.url)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::app::load_text;

    fn confined(url: &str, authentication: &Value, has_key: bool) -> Result<Option<Authentication>, Error> {
        let remote = json!({"a2aConfig": {"url": url, "apiAuthentication": authentication}});
        let text = json!({"name": "a", "agents": [{"displayName": "a", "remoteA2aAgent": remote}]}).to_string();
        let mut app = load_text(&text, "a.json".as_ref(), &Default::default()).unwrap().app;
        confine(&mut app, "typed", has_key)?;
        Ok(remotes(&mut app).next().unwrap().access.authentication.clone())
    }

    #[test]
    fn a_trial_has_only_the_secret_that_was_typed() {
        let key = json!({"keyName": "key", "requestLocation": "QUERY_STRING", "apiKeySecretVersion": "env:KEY"});
        let typed = Authentication::QueryKey("key".into(), Secret::given("typed"));
        assert_eq!(confined("https://agent.example", &json!({"apiKeyConfig": key}), true).unwrap(), Some(typed));
    }

    #[test]
    fn the_servers_google_identity_needs_an_operator_key() {
        let account = json!({"serviceAccount": "bot@p.iam.gserviceaccount.com"});
        for (url, authentication) in [
            ("https://agent.example", json!({"serviceAgentIdTokenAuthConfig": {}})),
            ("https://agent.example", json!({"serviceAccountAuthConfig": account})),
            ("https://ces.GoogleAPIs.com/v1/projects/p/locations/l/apps/a", Value::Null),
        ] {
            assert_eq!(confined(url, &authentication, false).unwrap_err().kind, ErrorKind::Forbidden);
            assert!(confined(url, &authentication, true).is_ok());
        }
    }
}
