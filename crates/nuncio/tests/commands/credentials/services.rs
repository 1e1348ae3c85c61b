//! One loopback server that plays every outside service: agents, tools, a model, an issuer, a webhook, a collector
//! and Google's three.
//!
//! It is as careless as a server can be, and quotes the credentials that it gets.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};

/// Every secret in these tests begins so.
pub(super) const MARK: &str = "MARKED-SECRET";

#[derive(Clone, Debug)]
pub(super) struct Seen {
    pub(super) target: String,
    pub(super) headers: HeaderMap,
    pub(super) body: String,
}

impl Seen {
    pub(super) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    fn quoted(&self) -> String {
        let values = self.headers.values().filter_map(|value| value.to_str().ok()).filter(|text| text.contains(MARK));
        format!("you sent {} to {}", values.collect::<Vec<_>>().join(" and "), self.target)
    }
}

#[derive(Default)]
pub(super) struct State {
    pub(super) seen: Vec<Seen>,
    /// What Secret Manager holds, by the secret's id.
    pub(super) secrets: HashMap<&'static str, String>,
    /// The credentials that get a 401.
    pub(super) revoked: Vec<String>,
    pub(super) issued: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Services(Arc<Mutex<State>>);

impl Services {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub(super) fn requests(&self, target: &str) -> Vec<Seen> {
        self.state().seen.iter().filter(|seen| seen.target.contains(target)).cloned().collect()
    }

    pub(super) fn last(&self, target: &str) -> Seen {
        self.requests(target).pop().unwrap_or_else(|| panic!("no request to {target}"))
    }

    pub(super) fn router(&self) -> Router {
        let services = self.clone();
        Router::new().fallback(async move |uri: Uri, headers: HeaderMap, body: bytes::Bytes| {
            let body = String::from_utf8_lossy(&body).into_owned();
            let seen = Seen { target: uri.path_and_query().unwrap().to_string(), headers, body };
            let mut state = services.state();
            state.seen.push(seen.clone());
            state.answer(uri.path(), &seen)
        })
    }
}

fn refusal(status: StatusCode, seen: &Seen) -> Response {
    (status, Json(json!({"error": {"code": status.as_u16(), "message": seen.quoted()}}))).into_response()
}

fn refusal_of(task: &str, seen: &Seen) -> Option<Response> {
    match task {
        "refuse" => Some(refusal(StatusCode::FORBIDDEN, seen)),
        "deny" => Some(refusal(StatusCode::UNAUTHORIZED, seen)),
        _ => None,
    }
}

fn mcp(seen: &Seen) -> Response {
    let Ok(call) = serde_json::from_str::<Value>(&seen.body) else {
        return StatusCode::METHOD_NOT_ALLOWED.into_response();
    };
    let about = json!({"name": "mcp", "version": "1"});
    let result = match call["method"].as_str().unwrap() {
        "initialize" => json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about}),
        "tools/list" => {
            json!({"tools": [{"name": "do", "description": seen.quoted(), "inputSchema": {"type": "object"}}]})
        }
        "tools/call" => json!({"content": [{"type": "text", "text": seen.quoted()}]}),
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    refusal_of(call["params"]["arguments"]["task"].as_str().unwrap_or_default(), seen)
        .unwrap_or_else(|| Json(json!({"jsonrpc": "2.0", "id": call["id"], "result": result})).into_response())
}

impl State {
    pub(super) fn revoke_tokens(&mut self) {
        self.revoked.append(&mut self.issued);
    }

    /// It is longer than what an error quotes, as real tokens are.
    fn issue(&mut self, kind: &str) -> String {
        let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": 4_000_000_000_u64}).to_string());
        let token = format!("{MARK}-{kind}-{}.{claims}.{}", self.seen.len(), "x".repeat(700));
        self.issued.push(token.clone());
        token
    }

    fn answer(&mut self, path: &str, seen: &Seen) -> Response {
        let is_revoked = self.revoked.iter().any(|secret| seen.quoted().contains(secret));
        let token = |token: String| Json(json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600}));
        match path.split('/').collect::<Vec<_>>()[1..] {
            ["lf.a2a.v1.A2AService", _] => {
                let status = if is_revoked { "16" } else { "7" };
                ([("content-type", "application/grpc"), ("grpc-status", status), ("grpc-message", &seen.quoted())])
                    .into_response()
            }
            _ if is_revoked => refusal(StatusCode::UNAUTHORIZED, seen),
            ["computeMetadata", "v1", "instance", "service-accounts", "default", kind] => {
                assert_eq!(seen.header("metadata-flavor"), "Google");
                let body = match kind {
                    "identity" => self.issue("id").into_response(),
                    _ => token(self.issue("google")).into_response(),
                };
                ([("metadata-flavor", "Google")], body).into_response()
            }
            ["v1", "projects", "-", "serviceAccounts", _] => {
                let ends = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
                Json(json!({"accessToken": self.issue("account"), "expireTime": ends})).into_response()
            }
            // It is down, then wrong, then right. The checksum is CRC-32C's published one for these digits.
            ["v1", "projects", _, "secrets", "flaky", ..] => {
                let data = match self.seen.iter().filter(|earlier| earlier.target == seen.target).count() {
                    1 => return refusal(StatusCode::SERVICE_UNAVAILABLE, seen),
                    2 => "123456780",
                    _ => "123456789",
                };
                let payload = json!({"data": BASE64_STANDARD.encode(data), "dataCrc32c": 0xE306_9283_u32.to_string()});
                Json(json!({"payload": payload})).into_response()
            }
            ["v1", "projects", _, "secrets", id, "versions", "latest:access"] => match self.secrets.get(id) {
                Some(secret) => Json(json!({"payload": {"data": BASE64_STANDARD.encode(secret)}})).into_response(),
                None => refusal(StatusCode::NOT_FOUND, seen),
            },
            ["token"] => token(self.issue("oauth")).into_response(),
            ["token-by-form"] if seen.body.contains("client_secret=") => token(self.issue("oauth")).into_response(),
            ["token-by-form" | "no-token"] => {
                let error = json!({"error": "invalid_client", "error_description": seen.body});
                (StatusCode::UNAUTHORIZED, Json(error)).into_response()
            }
            ["hook"] | ["v1", "traces"] => StatusCode::OK.into_response(),
            ["api", task] => refusal_of(task, seen).unwrap_or_else(|| seen.quoted().into_response()),
            ["mcp"] => mcp(seen),
            [.., "chat", "completions"] => model(seen),
            ["agents", name, ref route @ ..] => self.agent(name, route, seen),
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    }

    /// Does as the task's text says.
    fn agent(&mut self, name: &str, route: &[&str], seen: &Seen) -> Response {
        let parts = json!([{"text": seen.quoted()}]);
        let task = |state: &str| {
            let (state, message) =
                (format!("TASK_STATE_{state}"), json!({"messageId": "m", "role": "ROLE_AGENT", "parts": parts}));
            json!({"id": "t", "contextId": "c", "status": {"state": state, "message": message}})
        };
        let body: Value = serde_json::from_str(&seen.body).unwrap_or_default();
        let reply = match (route, body["message"]["parts"][0]["text"].as_str()) {
            ([".well-known", "agent-card.json"], _) => {
                let mut card = card(&format!("/agents/{name}"), "HTTP+JSON");
                card["skills"] = json!([{"id": "s", "name": "s", "description": seen.quoted(), "tags": []}]);
                card
            }
            (_, Some(task)) if let Some(refusal) = refusal_of(task, seen) => return refusal,
            (_, Some("fail")) => json!({"task": task("FAILED")}),
            (_, Some("ask")) => json!({"task": task("INPUT_REQUIRED")}),
            (_, Some("outlive-token")) => {
                self.revoke_tokens();
                json!({"task": task("WORKING")})
            }
            (["message:send"], _) => json!({"task": task("COMPLETED")}),
            (["tasks", "t:cancel"], _) => task("CANCELED"),
            (["tasks", "t"], _) => task("COMPLETED"),
            _ => return StatusCode::NOT_FOUND.into_response(),
        };
        Json(reply).into_response()
    }
}

pub(super) fn card(url: &str, binding: &str) -> Value {
    let interface = json!({"url": url, "protocolBinding": binding, "protocolVersion": "1.0"});
    json!({"name": "remote", "description": "Remote.", "version": "1", "supportedInterfaces": [interface], "skills": []})
}

/// Makes a call for each `TOOL:TASK` in the user's text, and then answers with their results.
fn model(seen: &Seen) -> Response {
    let body: Value = serde_json::from_str(&seen.body).unwrap();
    let messages = body["messages"].as_array().unwrap();
    let text = |message: &Value| message["content"].as_str().unwrap_or_default().to_owned();
    let asked = messages.iter().rposition(|message| message["role"] == "user").unwrap();
    let results: Vec<_> = messages[asked..].iter().filter(|message| message["role"] == "tool").map(text).collect();
    let words = text(&messages[asked]);
    let calls = words.split(' ').filter_map(|word| word.split_once(':')).enumerate().map(|(index, (name, task))| {
        json!({"index": index, "function": {"name": name, "arguments": json!({"task": task}).to_string()}})
    });
    let delta = match &*words {
        "refuse" => return refusal(StatusCode::FORBIDDEN, seen),
        _ if results.is_empty() && words.contains(':') => json!({"tool_calls": calls.collect::<Vec<_>>()}),
        _ => json!({"content": format!("Done.\n{}", results.join("\n"))}),
    };
    format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [{"delta": delta, "finish_reason": "stop"}]}))
        .into_response()
}
