//! The tool definition for an agent, in YAML. Values are written as JSON, which YAML reads, so none can break out.

use nuncio_a2a::{Credential, OAuthGrant};
use serde_json::{Value, json};

use super::probe::Way;
use crate::client::connection::without_query;
use crate::client::credentials::{key_place, oauth_flow, required_scopes, wanted};
use crate::client::reach::{Found, Reach};

/// `is_usual` says that a client that reads the agent's card would choose `way` by itself.
pub(super) fn definition(reach: &Reach, found: &Found, way: &Way, is_usual: bool) -> String {
    let (card, name) = (&found.card, function_name(&found.card.name));
    let description = if card.description.trim().is_empty() { &card.name } else { &card.description };
    let mut tool = json!({"name": name, "description": description});
    match reach.address().filter(|_| is_usual) {
        Some(address) => {
            tool["url"] = without_query(address.as_str()).trim_end_matches('/').into();
            reach.flags.endpoint.iter().for_each(|endpoint| tool["endpoint"] = without_query(endpoint).into());
        }
        None => {
            let (url, dialect) = (without_query(way.endpoint.url.as_str()), way.endpoint.dialect);
            let mut interface =
                json!({"url": url, "protocolBinding": dialect.binding(), "protocolVersion": dialect.version()});
            way.endpoint.tenant.iter().for_each(|tenant| interface["tenant"] = json!(tenant));
            tool["agentCard"] = json!({
                "name": card.name,
                "description": description,
                "version": card.version,
                "supportedInterfaces": [interface],
                "capabilities": {"streaming": card.capabilities.streaming},
                "skills": card.skills,
            });
        }
    }
    if let Some((key, value)) = authentication(reach, found, way, &name.to_uppercase()) {
        tool[key] = value;
    }
    to_yaml(&json!({"tools": [{"remoteAgentTool": tool}]}))
}

pub(crate) fn to_yaml(file: &Value) -> String {
    let mut yaml = String::new();
    write_yaml(&mut yaml, file, 0);
    yaml.trim_start().to_owned() + "\n"
}

/// Secrets are named, never written.
fn authentication(reach: &Reach, found: &Found, way: &Way, prefix: &str) -> Option<(&'static str, Value)> {
    let (card, given) = (&*found.card, &reach.flags.credentials);
    let is_needed = way.is_locked || reach.has_credentials() || !card.security_requirements.is_empty();
    // A tool sends Google's own token there by itself.
    if !is_needed || way.endpoint.url.domain().is_some_and(|host| host.ends_with(".googleapis.com")) {
        return None;
    }
    let has_key = given.api_key.is_some()
        || given.bearer.is_none() && matches!(wanted(card).next(), Some(Credential::ApiKey { .. }));
    let (location, key_name) = key_place(Some(card));
    Some(match oauth_flow(card, OAuthGrant::ClientCredentials) {
        _ if has_key && location == "cookie" => ("customHeaders", json!({"Cookie": format!("env:{prefix}_COOKIE")})),
        _ if has_key => {
            let location = if location == "query" { "QUERY_STRING" } else { "HEADER" };
            let config = json!({"keyName": key_name, "requestLocation": location, "apiKeySecretVersion": format!("env:{prefix}_KEY")});
            ("apiAuthentication", json!({"apiKeyConfig": config}))
        }
        Some(flow) => {
            let config = json!({
                "oauthGrantType": "CLIENT_CREDENTIAL",
                "clientId": "YOUR_CLIENT_ID",
                "clientSecretVersion": format!("env:{prefix}_CLIENT_SECRET"),
                "tokenEndpoint": flow.token_url,
                "scopes": required_scopes(card),
            });
            ("apiAuthentication", json!({"oauthConfig": config}))
        }
        None => ("customHeaders", json!({"Authorization": format!("env:{prefix}_AUTHORIZATION")})),
    })
}

pub(crate) fn function_name(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty() && !word.eq_ignore_ascii_case("agent"));
    let mut name = words.collect::<Vec<_>>().join("_").to_lowercase();
    name.truncate(48);
    match name.trim_start_matches(|c: char| !c.is_ascii_alphabetic()) {
        "" | "transfer_to" => "remote_agent".into(),
        name => format!("{name}_agent"),
    }
}

fn write_yaml(yaml: &mut String, value: &Value, indent: usize) {
    let is_word = |key: &String| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    match value {
        Value::Object(members) if !members.is_empty() && members.keys().all(is_word) => {
            for (key, member) in members {
                let line_start = if yaml.ends_with(" -") { " ".into() } else { format!("\n{}", " ".repeat(indent)) };
                yaml.extend([&line_start, key, ":"]);
                write_yaml(yaml, member, indent + 2);
            }
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            for item in items {
                yaml.extend(["\n", &" ".repeat(indent), "-"]);
                write_yaml(yaml, item, indent + 2);
            }
        }
        _ => yaml.extend([" ", &value.to_string()]),
    }
}
