use base64::prelude::{BASE64_STANDARD, Engine};
use nuncio_a2a::TaskState;

use super::*;
use crate::run;
use crate::serve::{send, start};

#[tokio::test]
async fn each_token_is_fetched_once_for_many_calls_and_once_more_when_refused() {
    let mut world = World::new().await;
    world.add("oauth", world.oauth("token"));
    world.add("twin", world.oauth("token"));
    world.add("id", json!({"apiAuthentication": {}}));
    world.add("account", service_account());
    world.add("open", json!({}));
    let (_server, url, _) = start(world.command("serve").env("GOOGLE_CLOUD_QUOTA_PROJECT", "billed")).await;
    let services = &world.services;
    let fetches = || ["/token?", "/identity", ":generateAccessToken"].map(|target| services.requests(target).len());
    let oauth_fetches =
        || services.state().seen.iter().filter(|seen| seen.target == "/token").cloned().collect::<Vec<_>>();
    for round in 1..=2 {
        let answer = send(&url, &"oauth:a twin:a id:a account:a open:a ".repeat(3)).await.text();
        assert_eq!(answer.matches("\"completed\"").count(), 15, "{answer}");
        // IAM's own 401 makes it two calls in the second round.
        assert_eq!((oauth_fetches().len(), fetches()), (round, [round, round, 2 * round - 1]));
        services.state().revoke_tokens();
    }

    for (tool, kind) in [("oauth", "oauth"), ("id", "id"), ("account", "account")] {
        for route in ["message:send", ".well-known"] {
            let sent = services.last(&format!("{tool}/{route}"));
            assert!(sent.header("authorization").starts_with(&format!("Bearer {MARK}-{kind}")), "{sent:?}");
        }
    }
    assert_eq!(services.last("open/message:send").header("authorization"), "");
    assert_eq!(services.last("account/message:send").header("x-goog-user-project"), "billed");
    let grant = oauth_fetches().remove(0);
    assert_eq!(grant.body, "grant_type=client_credentials&scope=read+write");
    let basic = BASE64_STANDARD.encode(format!("our+app:{MARK}-client%2F%2B"));
    assert_eq!(grant.header("authorization"), format!("Basic {basic}"));
    let audience: String = url::form_urlencoded::byte_serialize(world.url.as_bytes()).collect();
    assert!(services.last("/identity").target.contains(&format!("audience={audience}&format=full")));
    let iam = services.last("/v1/projects/-/serviceAccounts/bot@p.iam.gserviceaccount.com:generateAccessToken");
    assert_eq!(iam.body, r#"{"scope":["https://www.googleapis.com/auth/cloud-platform"]}"#);
    assert!(iam.header("authorization").contains("-google-") && iam.header("x-goog-user-project") == "billed");
}

#[tokio::test]
async fn polls_grpc_and_the_model_renew_too_and_nobody_tries_a_third_time() {
    let mut world = World::new().await;
    world.add("oauth", world.oauth("token-by-form"));
    let mut grpc = world.oauth("token-by-form");
    grpc["agentCard"] = services::card(&world.url, "GRPC");
    world.add("grpc", grpc);
    world.app["modelSettings"]["apiAuthentication"] = world.oauth("token")["apiAuthentication"].take();
    world.app["modelSettings"]["customHeaders"] = json!({"X-Team": "travel"});
    let (_server, url, _) = start(&mut world.command("serve")).await;
    let services = &world.services;
    let count = |target| services.requests(target).len();

    assert!(send(&url, "oauth:outlive-token").await.text().contains("\"completed\""));
    assert_eq!([count("message:send"), count("tasks/t"), count("completions")], [1, 2, 3]);
    assert_eq!(services.last("completions").header("x-team"), "travel");
    assert!(send(&url, "oauth:deny").await.text().contains("HTTP 401"));
    assert_eq!(count("message:send"), 3);
    services.state().revoke_tokens();
    let answer = send(&url, "grpc:a").await.text();
    assert!(
        answer.contains("you sent Bearer [secret]") && !answer.contains(MARK) && count("A2AService") == 2,
        "{answer}"
    );
}

#[tokio::test]
async fn vertex_gets_the_default_token_and_the_billed_project() {
    let mut world = World::new().await;
    world.app["modelSettings"] = json!({"model": "vertex/gemini-3"});
    let mut command = world.command("serve");
    command.env("GOOGLE_VERTEX_BASE_URL", &world.url).env("GOOGLE_CLOUD_PROJECT", "p");
    let (_server, url, _) = start(command.env("GOOGLE_CLOUD_QUOTA_PROJECT", "billed")).await;
    send(&url, "Hi").await;
    world.services.state().revoke_tokens();
    send(&url, "Hi").await;
    let [first, refused, renewed] = &world.services.requests(":streamGenerateContent")[..] else { panic!() };
    assert_eq!(first.header("authorization"), refused.header("authorization"));
    assert!(
        renewed.header("authorization").contains("-google-")
            && renewed.headers["authorization"] != first.headers["authorization"]
    );
    assert_eq!(renewed.header("x-goog-user-project"), "billed");
}

#[tokio::test]
async fn keys_rotate_without_a_restart_or_a_fetch_for_each_call() {
    let mut world = World::new().await;
    world.add("file", api_key("QUERY_STRING", "file:key"));
    world.add("managed", api_key("HEADER", "projects/p/secrets/key/versions/latest"));
    world.save("key", "first\r\n");
    let missing = run(&mut world.command("serve"), "").await;
    assert!(missing.err.contains("projects/p/secrets/key/versions/latest: it answered HTTP 404"), "{missing:?}");
    assert!(missing.code == Some(1) && !missing.err.contains(MARK), "{missing:?}");

    let services = &world.services;
    services.state().secrets.insert("key", format!("{MARK}-old\n"));
    let (_server, url, _) = start(&mut world.command("serve")).await;
    send(&url, "file:a managed:a managed:b").await;
    assert!(services.last("file/message:send").target.ends_with("?X-Key=first"));
    assert_eq!(services.requests(":access").len(), 2);

    world.save("key", "a&b=c");
    services.state().secrets.insert("key", format!("{MARK}-new"));
    services.state().revoked.push(format!("{MARK}-old"));
    assert_eq!(send(&url, "file:a managed:a").await.text().matches("\"completed\"").count(), 2);
    assert!(services.last("file/message:send").target.ends_with("?X-Key=a%26b%3Dc"));
    assert_eq!(services.last("managed/message:send").header("x-key"), format!("{MARK}-new"));
}

#[tokio::test]
async fn a_users_token_stays_in_its_session_and_cancels_after_a_restart() {
    let mut world = World::new().await;
    world.add("user", user_token());
    world.add("oauth", world.oauth("token"));
    let (mut server, url, _) = start(&mut world.command("serve")).await;
    let (client, services) = (Client::new(&url).unwrap(), &world.services);
    let first = task(&client, with_variables("user:a", json!({"token": "bearer of-one"}))).await;
    task(&client, with_variables("user:a", json!({"token": "of-another"}))).await;
    assert!(send(&url, "user:a").await.text().contains("the variable token is not set"));
    let refused = client.send(with_variables("user:a", json!({"token": 7}))).await.unwrap_err();
    assert!(refused.to_string().contains("must be"), "{refused}");
    let waiting = task(&client, Message::user("user:ask oauth:ask").in_context(first.context_id)).await;
    assert_eq!(waiting.state(), TaskState::InputRequired);
    let sent = services.requests("user/message:send");
    let tokens: Vec<_> = sent.iter().map(|seen| seen.header("authorization")).collect();
    assert_eq!(tokens, ["Bearer of-one", "Bearer of-another", "Bearer of-one"]);

    server.kill().await.unwrap();
    services.state().revoke_tokens();
    let (_server, url, _) = start(&mut world.command("serve")).await;
    Client::new(&url).unwrap().cancel(waiting.id).await.unwrap();
    world.until_seen(":cancel", 2).await;
    assert_eq!(services.last("user/tasks/t:cancel").header("authorization"), "Bearer of-one");
    let newest = services.state().issued.last().cloned().unwrap();
    assert!(services.last("oauth/tasks/t:cancel").header("authorization").ends_with(&newest));
}

#[tokio::test]
async fn check_names_each_mistake_and_quotes_no_secret() {
    let mut world = World::new().await;
    let mut clash = user_token();
    clash["customHeaders"] = json!({"Authorization": "env:KEY"});
    clash["inputVariableMapping"] = json!({"theirs": "token"});
    world.add("clash", clash);
    world.add("literal", api_key("HEADER", MARK));
    world.add("place", api_key("REQUEST_LOCATION_UNSPECIFIED", "projects/p/secrets/s"));
    world.add("pasted", authenticated("bearerTokenConfig", json!({"token": MARK})));
    world.add("account", authenticated("serviceAccountAuthConfig", json!({"serviceAccount": "a@b/../c"})));
    world.add("tls", json!({"tlsConfig": {"caCerts": [{"cert": "bm8="}]}}));
    world.app["agents"][0]["instruction"] = "Use {{token}}.".into();
    world.app["variableDeclarations"][0]["default"] = MARK.into();
    world.app["modelSettings"]["customHeaders"] = json!({"X-Session": "$context.session_id"});
    let ran = run(&mut world.command("check"), "").await;
    let causes = [
        "also set by apiAuthentication",
        "never sent as a variable",
        "apiKeySecretVersion: a secret is never written",
        "one of HEADER, QUERY_STRING",
        "versions/V",
        "token must be $context.variables.NAME",
        "serviceAccount must be an address",
        "cert must be one certificate",
        "no model may see it",
        "remove the default",
        "$context is not available to a model",
    ];
    assert!(causes.iter().all(|cause| ran.err.contains(cause)) && !ran.err.contains(MARK), "{}", ran.err);
    assert_eq!(ran.err.lines().count(), causes.len(), "{}", ran.err);
}

#[tokio::test]
async fn a_secret_that_is_down_or_damaged_is_read_again() {
    let mut world = World::new().await;
    world.add("managed", api_key("HEADER", "projects/p/secrets/flaky/versions/latest"));
    let (_server, url, _) = start(&mut world.command("serve")).await;
    send(&url, "managed:a").await;
    assert_eq!(world.services.last("managed/message:send").header("x-key"), "123456789");
}
