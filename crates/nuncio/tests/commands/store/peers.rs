//! The model, the remote agent and the webhook of a stored app. They keep no state, so they can stand in for those
//! that an earlier release talked to.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::stand_in;

/// What each has been sent, oldest first.
#[derive(Default)]
pub(super) struct Heard {
    pub(super) prompts: Vec<Value>,
    pub(super) messages: Vec<Value>,
    /// Each with its token.
    pub(super) events: Vec<(String, Value)>,
}

type Shared = Arc<Mutex<Heard>>;

/// Gives their address. The webhook answers with `webhook_status`.
pub(super) async fn start(webhook_status: StatusCode) -> (String, Shared) {
    let webhook = async move |State(heard): State<Shared>, headers: HeaderMap, event: String| {
        let token = headers["x-a2a-notification-token"].to_str().unwrap().to_owned();
        heard.lock().unwrap().events.push((token, serde_json::from_str(&event).unwrap()));
        webhook_status
    };
    let heard = Shared::default();
    let router = Router::new()
        .route("/v1/chat/completions", post(model))
        .route("/.well-known/agent-card.json", get(card))
        .route("/rpc", post(agent))
        .route("/webhook", post(webhook));
    (stand_in(router.with_state(heard.clone())).await, heard)
}

/// Delegates what the user says, and repeats the text of the result.
async fn model(State(heard): State<Shared>, Json(request): Json<Value>) -> ([(&'static str, &'static str); 1], String) {
    let last = request["messages"].as_array().unwrap().last().unwrap();
    let (delta, reason) = if last["role"] == "tool" {
        let result: Value = serde_json::from_str(last["content"].as_str().unwrap()).unwrap();
        (json!({"content": result["text"]}), "stop")
    } else {
        let function = json!({"name": "travel", "arguments": json!({"task": last["content"]}).to_string()});
        (json!({"tool_calls": [{"index": 0, "id": "call", "type": "function", "function": function}]}), "tool_calls")
    };
    heard.lock().unwrap().prompts.push(request["messages"].clone());
    let chunks = [json!({"delta": delta}), json!({"delta": {}, "finish_reason": reason})];
    let frames = chunks.map(|choice| format!("data: {}\n\n", json!({"choices": [choice]})));
    ([("content-type", "text/event-stream")], frames.concat() + "data: [DONE]\n\n")
}

async fn card(headers: HeaderMap) -> Json<Value> {
    let url = format!("http://{}/rpc", headers["host"].to_str().unwrap());
    let interface = json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    Json(json!({"name": "Travel", "supportedInterfaces": [interface]}))
}

/// Asks a question about a room, and tells the weather for anything else.
async fn agent(State(heard): State<Shared>, Json(request): Json<Value>) -> Json<Value> {
    assert_eq!(request["method"], "SendMessage");
    let message = &request["params"]["message"];
    let text = message["parts"][0]["text"].as_str().unwrap();
    let done = |id, text: &str| {
        let artifact = json!({"artifactId": "answer", "parts": [{"text": text}]});
        json!({"id": id, "contextId": id, "status": {"state": "TASK_STATE_COMPLETED"}, "artifacts": [artifact]})
    };
    let task = if message["taskId"] == "booking" {
        done("booking", &format!("Booked for {text}."))
    } else if text.contains("room") {
        let question = json!({"messageId": "question", "role": "ROLE_AGENT", "parts": [{"text": "Which night?"}]});
        let status = json!({"state": "TASK_STATE_INPUT_REQUIRED", "message": question});
        json!({"id": "booking", "contextId": "booking", "status": status})
    } else {
        let mut task = done("forecast", "17 C and foggy.");
        task["metadata"] = json!({"gecx_a2a_agent_context": {"variables": {"their_city": "Oslo"}}});
        task
    };
    heard.lock().unwrap().messages.push(message.clone());
    Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": {"task": task}}))
}
