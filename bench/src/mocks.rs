//! An instant chat-completions model, an instant A2A 1.0 agent and a webhook, on one loopback port.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Mutex;

use anyhow::Result;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use uuid::Uuid;

use crate::replies::COMPLETED;

/// To this the remote agent replies with the question `WHICH`.
pub const VAGUE: &str = "What is the weather over there?";
pub const WHICH: &str = "At which station?";
pub const SKILL: &str = "Reports the sky.";

/// Who waits for a task's end, by the token of its push config.
static AWAITED: Mutex<BTreeMap<Uuid, oneshot::Sender<String>>> = Mutex::new(BTreeMap::new());

/// A token for a push config, and the event in which the webhook is told that its task has completed.
pub fn expect_completion() -> (Uuid, oneshot::Receiver<String>) {
    let (token, (sender, receiver)) = (Uuid::new_v4(), oneshot::channel());
    AWAITED.lock().expect("nothing panics with the lock").insert(token, sender);
    (token, receiver)
}

async fn webhook(headers: HeaderMap, event: String) {
    if event.contains(COMPLETED)
        && let Some(token) = headers.get("x-a2a-notification-token")
        && let Ok(token) = Uuid::try_parse_ascii(token.as_bytes())
        && let Some(waiter) = AWAITED.lock().expect("nothing panics with the lock").remove(&token)
    {
        // A waiter that has given up has reported that itself.
        waiter.send(event).ok();
    }
}

/// What the remote agent answers to `question`.
pub fn forecast(question: &str) -> String {
    format!("It is 17 C and foggy. You asked: {question}")
}

pub async fn start() -> Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let routes = Router::new()
        .route("/v1/chat/completions", post(model))
        .route("/.well-known/agent-card.json", get(async move || card(address)))
        .route("/keys", get(async || crate::apps::ISSUER))
        .route("/hook", post(webhook))
        .route("/", post(remote_agent));
    let listener = listener.tap_io(|socket| socket.set_nodelay(true).expect("TCP_NODELAY can be set"));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(address)
}

/// Passes a user's text to the first tool, and repeats a tool's result as the answer.
async fn model(Json(request): Json<Value>) -> Response {
    let Some(newest) = request["messages"].as_array().and_then(|messages| messages.last()) else {
        return (StatusCode::BAD_REQUEST, "no messages").into_response();
    };
    let text = newest["content"].as_str().map_or_else(|| joined_text(&newest["content"]), str::to_owned);
    let (message, finish) = if newest["role"] == "tool" {
        (json!({"role": "assistant", "content": text}), "stop")
    } else {
        let tool = &request["tools"][0]["function"];
        // Nuncio names the one parameter `task`, and ADK `request`.
        let Some(parameter) = tool["parameters"]["required"][0].as_str() else {
            return (StatusCode::BAD_REQUEST, "no tool with a required parameter").into_response();
        };
        let function = json!({"name": tool["name"], "arguments": json!({parameter: text}).to_string()});
        let id = format!("call_{}", Uuid::new_v4().simple());
        let call = json!({"index": 0, "id": id, "type": "function", "function": function});
        (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
    };

    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15});
    if request["stream"] != true {
        let choice = json!({"index": 0, "message": message, "finish_reason": finish});
        return Json(completion("chat.completion", choice, usage)).into_response();
    }
    let chunk = |delta: Value, finish: Option<&str>, usage: Value| {
        completion("chat.completion.chunk", json!({"index": 0, "delta": delta, "finish_reason": finish}), usage)
            .to_string()
    };
    event_stream([chunk(message, None, Value::Null), chunk(json!({}), Some(finish), usage), "[DONE]".to_owned()])
}

fn completion(object: &str, choice: Value, usage: Value) -> Value {
    json!({"id": "chatcmpl-1", "object": object, "created": 1, "model": "mock", "choices": [choice], "usage": usage})
}

fn card(address: SocketAddr) -> Json<Value> {
    let interface =
        json!({"url": format!("http://{address}/"), "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    Json(json!({
        "name": "weather",
        "description": "Knows the weather.",
        "version": "1.0.0",
        "supportedInterfaces": [interface],
        "capabilities": {"streaming": true},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "weather", "name": "Weather", "description": SKILL, "tags": ["weather"]}],
    }))
}

async fn remote_agent(Json(request): Json<Value>) -> Response {
    let message = &request["params"]["message"];
    let [id, context] = ["taskId", "contextId"]
        .map(|key| message[key].as_str().map_or_else(|| Uuid::new_v4().to_string(), str::to_owned));
    let text = joined_text(&message["parts"]);
    let (status, artifact) = if text == VAGUE {
        let question =
            json!({"messageId": Uuid::new_v4().to_string(), "role": "ROLE_AGENT", "parts": [{"text": WHICH}]});
        (json!({"state": "TASK_STATE_INPUT_REQUIRED", "message": question}), None)
    } else {
        (json!({"state": COMPLETED}), Some(json!({"artifactId": "forecast", "parts": [{"text": forecast(&text)}]})))
    };
    let reply = |result: Value| json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    match request["method"].as_str() {
        Some("SendMessage") => {
            let task = json!({"id": id, "contextId": context, "status": status, "artifacts": artifact.as_slice()});
            Json(reply(json!({"task": task}))).into_response()
        }
        Some("SendStreamingMessage") => {
            let update =
                |artifact| json!({"taskId": id, "contextId": context, "artifact": artifact, "lastChunk": true});
            let events = [
                Some(json!({"task": {"id": id, "contextId": context, "status": {"state": "TASK_STATE_WORKING"}}})),
                artifact.map(|artifact| json!({"artifactUpdate": update(artifact)})),
                Some(json!({"statusUpdate": {"taskId": id, "contextId": context, "status": status}})),
            ];
            event_stream(events.into_iter().flatten().map(|event| reply(event).to_string()))
        }
        _ => (StatusCode::BAD_REQUEST, "this agent only takes sends").into_response(),
    }
}

fn joined_text(parts: &Value) -> String {
    parts.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str()).collect()
}

fn event_stream(events: impl IntoIterator<Item = String>) -> Response {
    let body: String = events.into_iter().map(|data| format!("data: {data}\n\n")).collect();
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}
