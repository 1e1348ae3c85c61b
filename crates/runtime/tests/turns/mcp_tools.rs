//! `mcpToolset`, and through it the rules that every tool that runs is held to.

use std::sync::Arc;

use axum::response::IntoResponse;
use http::{HeaderMap, StatusCode};
use nuncio_a2a::{Content, Message, TaskState};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{World, eventually, listen, merged, with_variables};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/mcp_server.py");

/// Not yet serving. The toolset is `s`, and `settings` go over those of the stand-in program.
pub(crate) async fn world_with(settings: Value) -> World {
    let mut world = World::new().await;
    let settings = merged(json!({"command": ["python3", "-S", SERVER]}), settings);
    world.app["toolsets"] = json!([{"displayName": "s", "mcpToolset": settings}]);
    world.app["agents"][0]["toolsets"] = json!([{"toolset": "s"}]);
    world
}

async fn serving(settings: Value) -> World {
    let mut world = world_with(settings).await;
    world.restart().await;
    world
}

async fn outcome(world: &World, text: &str) -> String {
    assert_eq!(world.say(text).await.state(), TaskState::Completed);
    world.model.outcomes().concat()
}

fn log(world: &World) -> Vec<String> {
    std::fs::read_to_string(world.folder.path().join("log")).unwrap_or_default().lines().map(Into::into).collect()
}

#[tokio::test]
async fn every_page_is_offered_and_a_change_is_noticed() {
    let world = serving(json!({})).await;
    assert_eq!(outcome(&world, "[[s_new_tool|{}]]").await, "There is no tool named \"s_new_tool\".");
    assert!(world.model.prompt().contains("\"s_pid\"") && world.model.prompt().contains("\"s_big\""));
    let task = world.say("[[s_grow|{}]]").await;
    world.then(&task, "[[s_new_tool|{}]]").await;
    assert_eq!(world.model.outcomes(), ["new.tool ran"]);
}

#[tokio::test]
async fn each_session_has_its_own_process_unless_it_is_shared() {
    for shared in [false, true] {
        let world = serving(json!({"shared": shared.then_some(true)})).await;
        let (task, first) = (world.say("[[s_pid|{}]]").await, world.model.outcomes().concat());
        let second = outcome(&world, "[[s_pid|{}]]").await;
        assert_eq!(first.parse::<u32>().unwrap() == second.parse::<u32>().unwrap(), shared);
        world.then(&task, "[[s_pid|{}]]").await;
        assert_eq!(world.model.outcomes(), [first]);
    }
}

#[tokio::test]
async fn a_program_is_told_to_stop_before_it_is_made_to() {
    for (ending, last_words) in [("soon", &["pid", "saved"][..]), ("never", &["pid", "saved", "terminated"])] {
        let mut world = serving(json!({"shared": true, "env": {"ENDING": ending}})).await;
        std::fs::write(world.folder.path().join("pid"), outcome(&world, "[[s_pid|{}]]").await).unwrap();
        world.reopen().await;
        world.outlive_process().await;
        assert_eq!(log(&world), last_words);
    }
}

#[tokio::test]
async fn an_agent_has_only_its_tool_ids_under_their_overrides() {
    let changes = json!([{"tool": "fail", "nameOverride": "lookup", "descriptionOverride": "Finds a city."}]);
    let mut world = world_with(json!({"toolOverrides": changes})).await;
    world.app["agents"][0]["toolsets"][0]["toolIds"] = json!(["fail"]);
    world.restart().await;
    world.say("[[s_lookup|{}]] [[s_pid|{}]]").await;
    assert_eq!(world.model.results()[0], json!({"status": "error", "state": "failed", "error": "No such city."}));
    assert_eq!(log(&world), ["fail"]);
    assert!(world.model.ever_saw("Finds a city.") && !world.model.ever_saw("s_big"));
}

#[tokio::test]
async fn files_go_to_the_caller_and_the_rest_to_the_model() {
    let world = serving(json!({})).await;
    let task = world.say("[[s_rich|{}]] [[s_big|{}]]").await;
    let data = json!([
        {"uri": "demo://notes", "text": "A note."},
        {"type": "resource_link", "uri": "demo://more", "name": "More"},
        {"n": 9_007_199_254_740_993_u64},
    ]);
    let files = json!([{"type": "image/png", "size": 3}, {"name": "a.bin", "size": 1}]);
    assert_eq!(world.model.results()[0], json!({"status": "completed", "data": data, "files": files}));
    let mut parts = task.artifacts.iter().flat_map(|artifact| &artifact.parts);
    assert!(parts.any(|part| part.content == Content::Raw(vec![0, 1, 255].into())));
    assert!(world.model.results()[1]["text"].as_str().unwrap().ends_with("[Cut: 136000 more bytes did not fit.]"));
}

#[tokio::test]
async fn a_program_gets_its_own_variables_and_its_secrets_stay_out_of_results() {
    let mut world = world_with(json!({"env": {"COLOR": "blue", "TOKEN": "file:token"}})).await;
    std::fs::write(world.folder.path().join("token"), "open-sesame-now").unwrap();
    world.restart().await;
    assert_eq!(outcome(&world, "[[s_env|{}]]").await, "['blue', '[secret]', None]");
}

#[tokio::test]
async fn a_server_that_dies_is_restarted_and_its_call_is_not_repeated() {
    let mut world = world_with(json!({"shared": true})).await;
    world.app["maxSteps"] = 3.into();
    world.add_agent(json!({"displayName": "stubborn", "instruction": "Forever [[s_die|{}]]", "toolsets": ["s"]}));
    world.add_tool("agentTool", json!({"name": "stubborn", "agent": "stubborn"}));
    world.restart().await;
    let first = outcome(&world, "[[s_pid|{}]]").await;
    world.say(r#"[[stubborn|{"request": "Go."}]]"#).await;
    assert!(world.model.ever_saw("outcome is unknown") && world.model.ever_saw("Refused: this call was already made"));
    assert_ne!(outcome(&world, "[[s_pid|{}]]").await.parse::<u32>().unwrap().to_string(), first);
    assert_eq!(log(&world), ["pid", "die", "pid"]);
}

#[tokio::test]
async fn an_idempotent_call_is_tried_three_times() {
    let world = serving(json!({"idempotent": true})).await;
    assert!(outcome(&world, "[[s_die|{}]]").await.contains("outcome is unknown"));
    assert_eq!(log(&world), ["die"; 3]);
}

#[tokio::test]
async fn a_cancel_reaches_the_server() {
    let world = serving(json!({})).await;
    let task = world.begin(Message::user("[[s_hang|{}]]")).await;
    eventually("the call arrives", async || log(&world) == ["hang"]).await;
    world.client().cancel(task.id).await.unwrap();
    eventually("the cancel arrives", async || log(&world) == ["hang", "canceled"]).await;
}

#[tokio::test]
async fn a_server_that_is_down_blocks_nothing_and_is_used_once_it_is_up() {
    let world = serving(json!({"command": ["python3", "-S", "later.py"]})).await;
    world.say("[[s_grow|{}]] [[weather|Paris]]").await;
    assert!(world.model.outcomes()[0].contains("no call was made"), "{:?}", world.model.outcomes());
    assert_eq!(world.model.results()[1]["status"], "completed");
    std::fs::copy(SERVER, world.folder.path().join("later.py")).unwrap();
    eventually("it is found", async || outcome(&world, "[[s_grow|{}]]").await == "grow ran").await;
}

#[tokio::test]
async fn a_missing_program_refuses_the_app() {
    let why = world_with(json!({"command": ["no-such-server"]})).await.host().await.err().unwrap().to_string();
    assert!(why.contains("\"no-such-server\": there is no such program in PATH"), "{why}");
}

/// It has one tool, `who`, which gives the `X-User` with which the session was opened. It refuses a
/// forgotten session with 404, or for `u1` with 400. It breaks off a call from `lost`, and resumes no stream.
async fn http_server(sessions: Arc<Mutex<Vec<String>>>) -> String {
    let handler = move |headers: HeaderMap, axum::Json(request): axum::Json<Value>| async move {
        let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap()).to_owned();
        let (mut sessions, mut session) = (sessions.lock(), header("mcp-session-id"));
        let result = match request["method"].as_str().unwrap() {
            "initialize" => {
                session = header("x-user");
                sessions.push(session.clone());
                json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "h", "version": "1"}})
            }
            _ if !sessions.contains(&session) && session == "u1" => {
                let error = json!({"jsonrpc": "2.0", "error": {"code": -32000, "message": "No valid session ID"}});
                return (StatusCode::BAD_REQUEST, axum::Json(error)).into_response();
            }
            _ if !sessions.contains(&session) => return StatusCode::NOT_FOUND.into_response(),
            "tools/list" => json!({"tools": [{"name": "who", "inputSchema": {"type": "object"}}], "ttlMs": 600_000}),
            "tools/call" if session == "lost" => {
                return ([("content-type", "text/event-stream")], "id: 1\nretry: 1\ndata:\n\n").into_response();
            }
            "tools/call" => json!({"content": [{"type": "text", "text": format!("I see {session}")}]}),
            _ => return StatusCode::ACCEPTED.into_response(),
        };
        let reply = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
        ([("mcp-session-id", session)], axum::Json(reply)).into_response()
    };
    let resume = async |headers: HeaderMap| match headers.contains_key("last-event-id") {
        true => StatusCode::NOT_FOUND,
        false => StatusCode::METHOD_NOT_ALLOWED,
    };
    listen(axum::Router::new().route("/mcp", axum::routing::post(handler).get(resume))).await + "/mcp"
}

#[tokio::test]
async fn over_http_each_set_of_headers_has_its_own_session() {
    let sessions = Arc::<Mutex<Vec<String>>>::default();
    let (address, headers) = (http_server(sessions.clone()).await, json!({"X-User": "$context.variables.user"}));
    let settings = json!({"command": null, "serverAddress": address, "customHeaders": headers, "shared": true});
    let mut world = world_with(settings).await;
    world.app["variableDeclarations"] = json!([{"name": "user", "schema": {"type": "STRING"}}]);
    world.restart().await;
    let who = async |user: &str| {
        world.send(with_variables("[[s_who|{}]]", json!({"user": user}))).await;
        world.model.outcomes().concat()
    };
    assert_eq!([who("u1").await, who("u2").await, who("u1").await], ["I see u1", "I see u2", "I see u1"]);
    assert_eq!(std::mem::take(&mut *sessions.lock()), ["u1", "u2"]);
    assert_eq!([who("u1").await, who("u2").await], ["I see u1", "I see u2"]);
}

#[tokio::test]
async fn a_session_calls_over_the_connection_that_gave_it_the_list() {
    let sessions = Arc::<Mutex<Vec<String>>>::default();
    let (address, headers) = (http_server(sessions.clone()).await, json!({"X-User": "$context.session_id"}));
    let world = serving(json!({"command": null, "serverAddress": address, "customHeaders": headers})).await;
    let task = world.say("[[s_who|{}]]").await;
    world.then(&task, "[[s_who|{}]]").await;
    assert_eq!(world.model.outcomes(), [format!("I see {}", task.context_id)]);
    assert_eq!(sessions.lock().len(), 1);
}

#[tokio::test]
async fn a_call_whose_session_is_lost_on_the_way_may_have_run() {
    let (address, headers) = (http_server(Arc::default()).await, json!({"X-User": "lost"}));
    let world = serving(json!({"command": null, "serverAddress": address, "customHeaders": headers})).await;
    let outcome = outcome(&world, "[[s_who|{}]]").await;
    assert!(outcome.contains("404") && outcome.contains("outcome is unknown"), "{outcome}");
}
