//! What an operator relies on: traces, metrics, usage and reloading.

use std::path::Path;

use axum::body::Bytes;
use nuncio_a2a::Message;
use nuncio_a2a::client::{CallOptions, Client};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message as _;
use serde_json::{Value, json};
use tempfile::tempdir;
use tokio::sync::mpsc::unbounded_channel;

use crate::serve::{logged, send, serve, start};
use crate::{nuncio, run, stand_in};

/// An app that passes every message that holds "repeat" to the agent at `url`.
fn write_app(folder: &Path, name: &str, url: &str) -> String {
    let tool = json!({"remoteAgentTool": {"name": format!("{name}_tool"), "description": "Can repeat.", "url": url}});
    let agent = json!({"displayName": format!("{name}_agent"), "tools": [tool["remoteAgentTool"]["name"]]});
    let app = json!({"name": name, "modelSettings": {"model": "router"}, "agents": [agent], "tools": [tool]});
    let file = format!("{name}.json");
    std::fs::write(folder.join(&file), app.to_string()).unwrap();
    file
}

#[tokio::test]
async fn one_trace_runs_through_every_hop_and_holds_no_content() {
    let (folder, (exports, mut exported)) = (tempdir().unwrap(), unbounded_channel());
    let collect = move |body: Bytes| async move { exports.send(body).unwrap() };
    let collector = stand_in(axum::Router::new().route("/v1/traces", axum::routing::post(collect))).await;
    let (_echo, mut url) = serve(folder.path(), &["--echo", "--store", "memory"]).await;
    let mut servers = Vec::new();
    // The middle ones export nothing, and must still pass the trace on.
    for (name, collector, exporter) in [
        ("inner", &*collector, "otlp"),
        ("middle", "", "otlp"),
        ("muted", &collector, "none"),
        ("outer", &collector, ""),
    ] {
        let mut command = nuncio(folder.path(), &["serve", &write_app(folder.path(), name, &url), "--store", "memory"]);
        command.env("OTEL_TRACES_EXPORTER", exporter).env("OTEL_RESOURCE_ATTRIBUTES", "service.name=front-desk");
        let started =
            start(command.env("OTEL_EXPORTER_OTLP_ENDPOINT", collector).env("OTEL_BSP_SCHEDULE_DELAY", "20")).await;
        servers.push(started.0);
        url = started.1;
    }
    let mut options = CallOptions::default();
    let parent = format!("00-{}-{}-01", "ab".repeat(16), "cd".repeat(8));
    options.public_headers.insert("traceparent", parent.parse().unwrap());
    Client::new(&url)
        .unwrap()
        .with(options)
        .send(Message::user("repeat marigold").in_context("marigold"))
        .await
        .unwrap();

    let mut spans: Vec<Span> = Vec::new();
    // Each of the two has a turn, two model calls and a tool call.
    while spans.len() < 8 {
        let body = exported.recv().await.unwrap();
        let text = String::from_utf8_lossy(&body);
        assert!(text.contains("front-desk") && !text.contains("marigold"));
        let resources = ExportTraceServiceRequest::decode(body).unwrap().resource_spans;
        spans.extend(resources.into_iter().flat_map(|resource| resource.scope_spans).flat_map(|scope| scope.spans));
    }
    assert!(spans.iter().all(|span| span.trace_id == [0xab; 16]));
    let mut chats = spans.iter().filter(|span| span.name == "chat router");
    assert!(chats.all(|span| span.attributes.iter().any(|pair| pair.key == "gen_ai.provider.name")));
    let mut parent = vec![0xcd; 8];
    for name in ["invoke_agent outer_agent", "execute_tool outer_tool", "invoke_agent inner_agent", "chat router"] {
        let child = spans.iter().find(|span| span.name == name && span.parent_span_id == parent);
        parent.clone_from(&child.unwrap_or_else(|| panic!("no {name} in {spans:?}")).span_id);
    }
}

#[tokio::test]
async fn metrics_and_usage_count_a_turn_while_the_server_runs() {
    let folder = tempdir().unwrap();
    let (_echo, echo) = serve(folder.path(), &["--echo", "--store", "memory"]).await;
    let mut command = nuncio(folder.path(), &["serve", &write_app(folder.path(), "desk", &echo)]);
    let (_server, url, _) = start(command.env("NUNCIO_OPERATOR_KEY", "key-of-the-operator")).await;
    send(&url, "repeat this").await;

    let ask = |key| reqwest::Client::new().get(format!("{url}/metrics")).bearer_auth(key).send();
    assert_eq!(ask("wrong").await.unwrap().status(), 401);
    let metrics = ask("key-of-the-operator").await.unwrap().text().await.unwrap();
    for line in [
        r#"nuncio_http_responses_total{status="401"} 1"#,
        r#"nuncio_call_seconds_count{app="desk",operation="send",outcome="ok"} 1"#,
        r#"nuncio_tasks_ended_total{app="desk",state="completed"} 1"#,
        r#"nuncio_turn_seconds_count{app="desk",agent="desk_agent",outcome="completed"} 1"#,
        r#"nuncio_model_call_seconds_count{app="desk",model="router",outcome="completed"} 2"#,
        r#"nuncio_tool_call_seconds_count{app="desk",tool="desk_tool",outcome="completed"} 1"#,
    ] {
        assert!(metrics.lines().any(|found| found == line), "no {line} in {metrics}");
    }
    assert_eq!(metrics.find("# EOF\n"), Some(metrics.len() - 6));

    let usage: Value =
        serde_json::from_str(&run(&mut nuncio(folder.path(), &["usage", "-o", "json"]), "").await.out).unwrap();
    let figures = ["app", "sessions", "billableSessions", "turns", "delegations"].map(|name| &usage[0][name]);
    assert_eq!(json!(figures), json!(["desk", 1, 2, 1, 1]));
}

#[tokio::test]
async fn an_edit_is_served_and_a_broken_one_leaves_the_app_running() {
    let folder = tempdir().unwrap();
    let (_echo, echo) = serve(folder.path(), &["--echo", "--store", "memory"]).await;
    let file = folder.path().join(write_app(folder.path(), "desk", &echo));
    let (_server, url, mut log) = start(&mut nuncio(folder.path(), &["serve", "desk.json"])).await;
    let app = std::fs::read_to_string(&file).unwrap();

    for (from, to, cause) in
        [("\"agents\"", "\"agnets\"", "desk.json:1"), ("\"desk\"", "\"renamed\"", "needs a restart")]
    {
        std::fs::write(&file, app.replace(from, to)).unwrap();
        assert!(logged(&mut log, "not reloaded").await.contains(cause));
        assert_eq!(send(&url, "repeat this").await.text(), "repeat this");
    }
    std::fs::write(&file, app.replace("Can repeat.", "Can mimic.")).unwrap();
    logged(&mut log, "reloaded").await;
    assert_eq!(Client::new(&url).unwrap().card().await.unwrap().skills[0].description, "Can mimic.");
}

#[tokio::test]
async fn a_log_filter_silences_only_what_it_names() {
    let folder = tempdir().unwrap();
    let serve = || nuncio(folder.path(), &["serve", "--echo", "--store", "memory"]);
    for filter in ["", "warning", "hyper=debug", "warn, nuncio=info"] {
        let (_server, _, mut log) = start(serve().env("NUNCIO_LOG", filter)).await;
        logged(&mut log, "the console is at").await;
    }
    let ran = run(serve().env("NUNCIO_LOG", "hyper=loud"), "").await;
    assert!(ran.code == Some(1) && ran.err.contains("NUNCIO_LOG"), "{ran:?}");
}

#[tokio::test]
async fn a_reload_that_brings_the_first_callers_logs_the_operator_key() {
    let folder = tempdir().unwrap();
    let (file, app) =
        (folder.path().join("app.yaml"), "name: a\nmodelSettings: {model: router}\nagents: [{displayName: a}]\n");
    std::fs::write(&file, app).unwrap();
    let (_server, url, mut log) = start(nuncio(folder.path(), &["serve", "."]).env("KEY", "k3y")).await;
    std::fs::write(&file, format!("{app}callers: [{{name: a, apiKey: env:KEY}}]")).unwrap();
    let line = logged(&mut log, "the console now needs its key").await;
    let key = line.split_once(&format!("{url}/console#key=")).unwrap().1;
    for (key, status) in [("k3y", 401), (key, 200)] {
        let reply = reqwest::Client::new().get(format!("{url}/metrics")).bearer_auth(key).send().await.unwrap();
        assert_eq!(reply.status(), status);
    }
}
