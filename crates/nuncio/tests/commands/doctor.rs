use std::path::Path;

use axum::Router;
use axum::http::StatusCode;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::agent::{actor, mirror};
use crate::serve::start;
use crate::{Ran, call, nuncio, run, stand_in};

/// Puts the tool that the doctor printed into an app, and gives that app's answer to `text`.
async fn through_the_tool(folder: &Path, doctor: &Ran, text: &str) -> String {
    let tool = &doctor.out[doctor.out.find("tools:").unwrap_or_else(|| panic!("{doctor:?}"))..];
    let name = tool.split('"').nth(1).unwrap();
    let app =
        format!("name: a\nmodelSettings: {{model: router}}\nagents: [{{displayName: a, tools: [{name}]}}]\n{tool}");
    std::fs::write(folder.join("app.yaml"), app).unwrap();
    let ran = run(nuncio(folder, &["chat", "app.yaml"]).env("MIRROR_AGENT_KEY", "hush"), text).await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
    ran.out
}

#[tokio::test]
async fn a_sound_agent_passes_on_every_interface_and_does_no_work_unasked() {
    let (folder, agent) = (tempdir().unwrap(), actor().await);
    let ran = call(folder.path(), &format!("doctor {}", agent.url())).await;
    assert!(ran.code == Some(0) && ran.out.contains("ok    GRPC 1.0") && !ran.out.contains("\nnote"), "{ran:?}");
    assert_eq!(call(folder.path(), &format!("task list -a {}", agent.url())).await.field("Total"), "0");
    assert!(through_the_tool(folder.path(), &ran, "Play any part").await.contains("a> Play any part"));
    let ran = call(folder.path(), &format!("doctor {} --send fail", agent.url())).await;
    assert!(ran.code == Some(1) && ran.out.contains("Out of stock"), "{ran:?}");
}

#[tokio::test]
async fn a_wrong_card_is_explained_and_the_tool_works_all_the_same() {
    let folder = tempdir().unwrap();
    let behind_proxy = stand_in(Router::new().fallback(async || StatusCode::NOT_FOUND)).await + "/rpc";
    for (field, value, explanation) in [
        ("url", behind_proxy, "wrong address"),
        ("protocolVersion", "0.3".into(), "speaks A2A 1.0 on JSONRPC"),
        ("protocolBinding", "HTTP+JSON".into(), "speaks A2A 1.0 on JSONRPC"),
    ] {
        let edit = move |card: &mut Value, _: &str| card["supportedInterfaces"][0][field] = value.clone().into();
        let ran = call(folder.path(), &format!("doctor {}", mirror(edit, |_| true, Router::new()).await)).await;
        assert!(ran.code == Some(1) && ran.out.contains(explanation) && ran.err.contains("/rpc"), "{ran:?}");
        assert!(through_the_tool(folder.path(), &ran, "Reflect").await.contains("a2a-version"));
    }
}

#[tokio::test]
async fn a_locked_agent_gets_a_tool_with_its_credential() {
    let folder = tempdir().unwrap();
    let scheme = json!({"key": {"apiKeySecurityScheme": {"location": "header", "name": "X-Key"}}});
    let edit = move |card: &mut Value, _: &str| card["securitySchemes"] = scheme.clone();
    let url = mirror(edit, |headers| headers.get("x-key").is_some_and(|key| key == "hush"), Router::new()).await;
    let ran = call(folder.path(), &format!("doctor {url}")).await;
    assert!(ran.code == Some(1) && ran.out.contains("wants an API key in the header X-Key"), "{ran:?}");
    assert!(through_the_tool(folder.path(), &ran, "Reflect").await.contains("x-key"));
    let ran = call(folder.path(), &format!("doctor {url} --api-key hush")).await;
    assert!(ran.code == Some(0) && !ran.out.contains("hush"), "{ran:?}");
}

#[tokio::test]
async fn a_server_with_no_card_is_explained() {
    let folder = tempdir().unwrap();
    let page = stand_in(Router::new().fallback(async || "<html>")).await;
    for (url, explanation) in [
        (stand_in(Router::new()).await, "no card in the usual places"),
        (page.replace("http:", "https:"), "does not speak TLS"),
        (page, "a web page"),
    ] {
        let ran = call(folder.path(), &format!("doctor {url}")).await;
        assert!(ran.code == Some(1) && ran.out.contains(explanation) && ran.err.contains(&url), "{ran:?}");
    }
}

#[tokio::test]
async fn a_fault_of_every_interface_is_told_once() {
    let folder = tempdir().unwrap();
    let app = "name: a\ncallers: [{name: a, apiKey: env:KEY}]\nagents: [{displayName: a, commandAgent: {command: [/bin/cat]}}]";
    std::fs::write(folder.path().join("app.yaml"), app).unwrap();
    let (_server, url, _) = start(nuncio(folder.path(), &["serve", ".", "--store", "memory"]).env("KEY", "hush")).await;
    let ran = call(folder.path(), &format!("doctor {url}")).await;
    assert_eq!((ran.code, ran.out.matches("HTTP 401").count()), (Some(1), 1), "{ran:?}");
    assert!(ran.out.contains("FAIL  JSONRPC 1.0, HTTP+JSON 1.0, GRPC 1.0, "), "{ran:?}");
}

#[tokio::test]
async fn no_tool_is_offered_whose_credential_would_not_be_sent() {
    let folder = tempdir().unwrap();
    let locked = mirror(|_, _| {}, |headers| headers.contains_key("x-api-key"), Router::new()).await;
    let elsewhere = format!("{locked}/rpc");
    let edit = move |card: &mut Value, _: &str| card["supportedInterfaces"][0]["url"] = elsewhere.clone().into();
    let url = mirror(edit, |_| true, Router::new()).await;
    let ran = call(folder.path(), &format!("doctor {url}")).await;
    assert!(ran.code == Some(1) && ran.out.contains("--endpoint") && !ran.out.contains("tools:"), "{ran:?}");
    let ran = call(folder.path(), &format!("doctor {url} --endpoint {locked} --api-key hush")).await;
    assert!(through_the_tool(folder.path(), &ran, "Reflect").await.contains("x-api-key"));
}
