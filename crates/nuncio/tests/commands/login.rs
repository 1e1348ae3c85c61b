use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::HeaderMap;
use axum::routing::post;
use axum::{Json, Router};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::agent::mirror;
use crate::call;

/// An agent with its authorization server. Tokens are numbered, and the first is about to expire.
async fn guarded(grant: &'static str) -> String {
    let issued = Arc::new(AtomicUsize::new(0));
    let token = async move |headers: HeaderMap, body: String| {
        let form: HashMap<_, _> = url::form_urlencoded::parse(body.as_bytes()).into_owned().collect();
        let has = |name: &str, value: &str| form.get(name).is_some_and(|given| given == value);
        let is_client = headers.get("authorization").is_some_and(|value| value == "Basic bWU6cHclMkI=");
        let is_device = has("client_id", "me") && (has("device_code", "D") || has("refresh_token", "R"));
        if !(is_device || is_client && has("scope", "talk")) {
            return Json(json!({"error": "invalid_client"}));
        }
        let number = issued.fetch_add(1, Ordering::Relaxed);
        Json(json!({"access_token": format!("token-{number}"), "expires_in": 1 + number * 3600, "refresh_token": "R"}))
    };
    let offer =
        json!({"device_code": "D", "user_code": "WDJB", "verification_uri": "https://a.example", "interval": 1});
    let server = Router::new().route("/token", post(token)).route("/device", post(async || Json(offer)));
    let edit = move |card: &mut Value, origin: &str| {
        let flow = json!({"tokenUrl": format!("{origin}/token"), "deviceAuthorizationUrl": format!("{origin}/device")});
        card["securitySchemes"] = json!({"o": {"oauth2SecurityScheme": {"flows": {grant: flow}}}});
        card["securityRequirements"] = json!([{"schemes": {"o": {"list": ["talk"]}}}]);
    };
    mirror(edit, |headers| headers.contains_key("authorization"), server).await
}

#[tokio::test]
async fn a_token_is_kept_privately_renewed_and_sent_to_its_agent_only() {
    for (grant, flags) in [("clientCredentials", "--client-secret pw+"), ("deviceCode", "")] {
        let (folder, url, other) = (tempdir().unwrap(), guarded(grant).await, guarded(grant).await);
        let nuncio = async |line: &str| call(folder.path(), &format!("{line} -a {url}")).await;
        assert_eq!(nuncio("auth login --client-id you --client-secret no").await.code, Some(4));
        let ran = nuncio(&format!("auth login --client-id me {flags}")).await;
        assert_eq!(ran.err.contains("WDJB"), grant == "deviceCode", "{ran:?}");
        assert_eq!(std::fs::metadata(ran.field("Kept in")).unwrap().permissions().mode() & 0o777, 0o600);
        for _ in 0..2 {
            let ran = nuncio("send hi").await;
            assert!(ran.out.contains("Bearer token-1"), "{ran:?}");
        }
        assert_eq!(call(folder.path(), &format!("send hi -a {other}")).await.code, Some(4));
        nuncio("auth logout").await;
        assert_eq!(nuncio("send hi").await.code, Some(4));
    }
}

#[tokio::test]
async fn logins_are_replaced_whole_and_renewed_by_one_command_at_a_time() {
    let (folder, url) = (tempdir().unwrap(), guarded("clientCredentials").await);
    let nuncio = async |line: &str| call(folder.path(), &format!("{line} -a {url}")).await;
    let ran = nuncio("auth login --client-id me --client-secret pw+").await;
    let before = folder.path().join("before.json");
    std::fs::hard_link(ran.field("Kept in"), &before).unwrap();
    for ran in join_all(["send hi"; 4].map(&nuncio)).await {
        assert!(ran.out.contains("Bearer token-1"), "{ran:?}");
    }
    assert!(std::fs::read_to_string(before).unwrap().contains("token-0"));
}
