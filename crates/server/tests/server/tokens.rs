//! Callers who bring a token.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::future::join_all;
use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
use nuncio_a2a::client::{Http, Limits};
use nuncio_server::{Authenticator, GoogleAccessTokens, Oidc, Running, Server, Store};
use serde_json::{Value, json};

use crate::issuer::{self, Key};
use crate::support::{Caller, Script, http, merged, start};

fn outbound() -> Http {
    Http::new(Limits::default()).unwrap()
}

fn oidc(issuer: &str, jwks_url: Option<&str>) -> Oidc {
    let allow = vec!["ann".into(), "1042".into(), "bot@p.example".into()];
    Oidc::new(&outbound(), issuer, jwks_url, vec!["agents".into()], allow).unwrap()
}

async fn guarded_by(authenticator: impl Authenticator) -> (Running, Caller) {
    start(Server::new(<Script>::new().app().with_authenticator(authenticator)).store(Store::memory())).await
}

async fn status(caller: &Caller, token: &str) -> u16 {
    caller.holding(token).post("ListTasks", json!({})).await.status().as_u16()
}

#[tokio::test]
async fn a_token_gets_in_only_if_all_of_it_is_right() {
    let ((issuer, url), key) = (issuer::start().await, Key::new("one"));
    let secret = json!({"kty": "oct", "k": URL_SAFE_NO_PAD.encode("published")});
    issuer.lock().keys = vec![json!({"kty": "unheard of"}), secret, key.public()];
    let (_server, caller) = guarded_by(oidc(&format!("{url}/"), None)).await;
    let now = get_current_timestamp();
    for (claims, expected) in [
        (json!({}), 200),
        (json!({"aud": ["other", "agents"]}), 200),
        (json!({"sub": "x", "email": "Bot@p.example", "email_verified": true}), 200),
        (json!({"sub": "x", "email": "bot@p.example", "email_verified": false}), 403),
        (json!({"sub": "x", "email": "bot@p.example"}), 403),
        (json!({"sub": "x", "email": "robot@p.example", "email_verified": true}), 403),
        (json!({"sub": "x", "email": "ann", "email_verified": true}), 403),
        (json!({"sub": "Ann"}), 403),
        (json!({"sub": null}), 401),
        (json!({"aud": "other"}), 401),
        (json!({"aud": null}), 401),
        (json!({"iss": "https://other.example"}), 401),
        (json!({"exp": now - 30}), 401),
        (json!({"exp": null}), 401),
        (json!({"nbf": now + 600}), 401),
    ] {
        let token = key.token(&url, claims.clone());
        assert_eq!([status(&caller, &token).await, status(&caller, &token).await], [expected; 2], "{claims}");
    }
    assert_eq!(issuer.lock().key_fetches, 1);

    let good = key.token(&url, json!({}));
    let unsigned = format!("{}.{}.", URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#), good.split('.').nth(1).unwrap());
    let claims = json!({"iss": url, "sub": "ann", "aud": "agents", "exp": now + 600});
    let shared = jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(b"published").unwrap());
    for token in [unsigned, shared.unwrap(), Key::new("one").token(&url, json!({})), "a.b.c".into()] {
        assert_eq!(status(&caller, &token).await, 401, "{token}");
    }

    let card = http().get(format!("{}/.well-known/agent-card.json", caller.url)).send().await.unwrap();
    let scheme = card.json::<Value>().await.unwrap()["securitySchemes"]["oidc"].take();
    assert_eq!(scheme["openIdConnectUrl"], format!("{url}/.well-known/openid-configuration"));
    assert_eq!(scheme["openIdConnectSecurityScheme"]["openIdConnectUrl"], scheme["openIdConnectUrl"]);
}

#[tokio::test]
async fn keys_rotate_and_nobody_new_gets_in_while_the_issuer_is_down() {
    let ((issuer, url), old, new) = (issuer::start().await, Key::new("old"), Key::new("new"));
    issuer.lock().keys = vec![old.public()];
    let (_server, caller) = guarded_by(oidc(&url, None)).await;
    let (known, fresh) = (old.token(&url, json!({})), new.token(&url, json!({})));
    let task = caller.holding(&known).send("a", json!({})).await;

    issuer.lock().is_down = true;
    assert_eq!([status(&caller, &known).await, status(&caller, &fresh).await], [200, 503]);
    issuer.lock().is_down = false;
    issuer.lock().keys = vec![new.public()];
    assert_eq!(caller.holding(&fresh).get(&task).await, task);
    assert_eq!(status(&caller, &old.token(&url, json!({"jti": "another"}))).await, 401);
}

#[tokio::test]
async fn tokens_of_unknown_keys_share_their_fetches() {
    let (issuer, url) = issuer::start().await;
    let (oidc, token) = (oidc(&url, None), Key::new("unknown").token(&url, json!({})));
    let (head, ()) =
        http::Request::builder().header("authorization", format!("bearer {token}")).body(()).unwrap().into_parts();
    assert!(join_all((0..200).map(|_| oidc.authenticate(&head))).await.iter().all(Result::is_err));
    assert!((1..10).contains(&issuer.lock().key_fetches));
}

#[tokio::test]
async fn a_google_account_is_one_caller_by_either_kind_of_token() {
    let ((google, url), key) = (issuer::start().await, Key::new("one"));
    google.lock().keys = vec![key.public()];
    let client = "7.apps.googleusercontent.com";
    let of_user = |fields| {
        let scope = "openid https://www.googleapis.com/auth/cloud-platform";
        merged(json!({"azp": client, "scope": scope, "email": "bot@p.example", "email_verified": "true"}), fields)
    };
    google.lock().access_tokens.extend([
        ("ya29.service", json!({"azp": "1042", "aud": "1042"})),
        ("ya29.user", of_user(json!({"sub": "9"}))),
        ("ya29.sign-in", of_user(json!({"sub": "9", "scope": "openid email"}))),
        ("ya29.unverified", of_user(json!({"sub": "8", "email_verified": "false"}))),
        ("ya29.nameless", of_user(json!({}))),
        ("ya29.spent", json!({"azp": "1042", "expires_in": "0"})),
    ]);
    let allow = vec!["1042".into(), "bot@p.example".into(), client.into()];
    let app = (<Script>::new().app())
        .with_authenticator(oidc(Oidc::GOOGLE, Some(&format!("{url}/keys"))))
        .with_authenticator(GoogleAccessTokens::new(&outbound(), &format!("{url}/tokeninfo"), allow).unwrap());
    let (_server, caller) = start(Server::new(app).store(Store::memory())).await;

    assert_eq!(join_all([0; 5].map(|_| status(&caller, "ya29.service"))).await, [200; 5]);
    let task = caller.holding("ya29.service").send("a", json!({})).await;
    for name in ["https://accounts.google.com", "accounts.google.com"] {
        assert_eq!(caller.holding(&key.token(name, json!({"sub": "1042"}))).get(&task).await, task);
    }
    assert_eq!(status(&caller, "a-mistyped-key").await, 401);
    assert_eq!(google.lock().tokens_shown, ["ya29.service"]);

    assert_eq!(caller.holding("ya29.user").error("GetTask", json!({"id": task["id"]})).await.0, -32001);
    assert_eq!(status(&caller, "ya29.unverified").await, 403);
    for token in ["ya29.sign-in", "ya29.nameless", "ya29.spent", "ya29.x"] {
        assert_eq!(status(&caller, token).await, 401, "{token}");
    }
    google.lock().is_down = true;
    assert_eq!([status(&caller, "ya29.user").await, status(&caller, "ya29.new").await], [200, 503]);
}
