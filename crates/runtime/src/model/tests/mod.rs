//! Each provider against a loopback stand-in that speaks its wire format.

mod anthropic;
mod chat_completions;
mod failures;
mod gemini;
mod router;

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http::{HeaderMap, StatusCode, Uri};
use nuncio_a2a::client::Http;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::choice::BadModelName;
use super::*;
use crate::credentials::Google;

static HTTP: LazyLock<Http> = LazyLock::new(|| Http::new(Default::default()).unwrap());

#[derive(Clone)]
struct Received {
    target: String,
    headers: HeaderMap,
    body: Value,
}

/// Gives its scripted responses in turn and records the requests.
struct StandIn {
    url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl StandIn {
    async fn start(responses: impl IntoIterator<Item = Response>) -> Self {
        let script = Arc::new(Mutex::new(responses.into_iter().collect::<VecDeque<_>>()));
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let log = received.clone();
        let handler = move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let body = serde_json::from_slice(&body).unwrap_or_default();
            log.lock().push(Received { target: uri.to_string(), headers, body });
            script.lock().pop_front().unwrap_or_else(|| StatusCode::IM_A_TEAPOT.into_response())
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, received }
    }

    fn request(&self, position: usize) -> Received {
        self.received.lock()[position].clone()
    }

    fn count(&self) -> usize {
        self.received.lock().len()
    }

    /// A connector whose every provider is this stand-in, with each usual key set.
    fn connector(&self) -> Connector {
        let mut variables = HashMap::from([("OPENAI_BASE_URL", format!("{}/v1", self.url))]);
        for name in ["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "ANTHROPIC_BASE_URL", "OLLAMA_HOST"] {
            variables.insert(name, self.url.clone());
        }
        for name in ["OPENAI_API_KEY", "GEMINI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_CLOUD_PROJECT"] {
            variables.insert(name, format!("the-{name}"));
        }
        let mut connector = Connector::new(HTTP.clone());
        connector.environment = Box::new(move |name| variables.get(name).cloned());
        connector.limits.first_wait = Duration::from_millis(1);
        // Left unset, these would be looked for on the machine and at its metadata address.
        connector.google = Google::with(google_cloud_auth::credentials::anonymous::Builder::new().build());
        connector
    }

    async fn model(&self, name: &str) -> Arc<dyn Model> {
        self.connector().connect(&settings(name)).await.unwrap()
    }
}

fn settings(name: &str) -> ModelSettings {
    ModelChoice::parse(name, false).unwrap().into()
}

/// An event stream that arrives in small pieces, cut without regard to frames or characters.
fn raw_sse(text: &str) -> Response {
    let pieces: Vec<_> = text.as_bytes().chunks(61).map(|piece| Ok::<_, Infallible>(piece.to_vec())).collect();
    ([("content-type", "text/event-stream")], Body::from_stream(stream::iter(pieces))).into_response()
}

fn frames(events: &[Value]) -> String {
    let name = |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect()
}

fn sse(events: &[Value]) -> Response {
    raw_sse(&frames(events))
}

fn chunk(delta: Value) -> Value {
    json!({"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta, "finish_reason": null}]})
}

fn completion(deltas: &[Value], finish_reason: &str) -> Response {
    let mut events: Vec<_> = deltas.iter().cloned().map(chunk).collect();
    events.push(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]}));
    raw_sse(&(frames(&events) + "data: [DONE]\n\n"))
}

fn hello() -> Response {
    completion(&[json!({"content": "Hello"})], "stop")
}

fn refusal(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response()
}

/// Runs one step, and gives the streamed pieces with its outcome.
async fn step(
    model: &dyn Model,
    history: &[Message],
    tools: &[ToolDeclaration],
) -> (Vec<String>, Result<Reply, Error>) {
    // The history makes the trip that it makes through a journal.
    let history: Vec<Message> = serde_json::from_str(&serde_json::to_string(history).unwrap()).unwrap();
    let (history, tools): (Vec<_>, Vec<_>) = (history.iter().collect(), tools.iter().collect());
    let mut events = model.generate(Request { instruction: "Be brief.", history: &history, tools: &tools });
    let mut pieces = Vec::new();
    let outcome = loop {
        match events.next().await.unwrap() {
            Ok(Event::Text(piece)) => pieces.push(piece),
            Ok(Event::Done(reply)) => break Ok(reply),
            Err(error) => break Err(error),
        }
    };
    assert!(events.next().await.is_none());
    assert!(outcome.iter().all(|reply| reply.answer.text == pieces.concat()));
    (pieces, outcome)
}

async fn reply(model: &dyn Model, history: &[Message]) -> Result<Reply, Error> {
    step(model, history, &[ToolDeclaration::remote_agent("weather", "Knows the weather.", &[])]).await.1
}

async fn ask(model: &dyn Model) -> Result<Reply, Error> {
    reply(model, &[Message::user("Hi")]).await
}

const RESULT: &str = r#"{"status":"completed","data":[123456789012345678901234567890]}"#;

/// The history after the calls of `first` have run.
fn after_calls(first: &Reply) -> Vec<Message> {
    let results = first.answer.calls.iter().map(|call| call.result(RESULT)).collect();
    vec![Message::user("Hi"), Message::Model(first.answer.clone()), Message::Results(results)]
}

#[test]
fn stored_form_of_history_is_stable() {
    let stored = json!([
        {"user": [{"text": "Hi"}, {"file": {"type": "image/png", "name": "a.png", "base64": "AQI="}}]},
        {"note": "<state_update>a: 1</state_update>"},
        {"model": {
            "calls": [{"id": "1", "name": "f", "args": "{"}],
            "replay": {"model": "m", "thoughts": [
                {"signature": "s"}, {"reasoning": "r"}, {"block": {"a": 1}}, {"callSignature": [0, "c"]},
            ]},
        }},
        {"results": [{"id": "1", "json": RESULT}]},
        {"model": {"text": "Done"}},
    ]);
    let history: Vec<Message> = serde_json::from_value(stored.clone()).unwrap();
    let image = Content::file(Some("a.png"), "Image/PNG; x=1", &[1, 2]);
    assert_eq!(history[0], Message::User(vec![Content::Text("Hi".into()), image]));
    assert_eq!(serde_json::to_value(&history).unwrap(), stored);
}

#[test]
fn token_estimate_follows_text_and_not_the_size_of_an_image() {
    assert_eq!(Message::user("word ".repeat(800)).estimated_tokens(), 1004);
    assert_eq!(Message::User(vec![Content::file(None, "image/png", &[0; 1 << 20])]).estimated_tokens(), 1500);
}

#[test]
fn model_names_parse() {
    let parse = |name, base_url| ModelChoice::parse(name, base_url).map(|choice| choice.to_string());
    assert_eq!(parse(" Router", true).unwrap(), "router");
    assert_eq!(parse("OpenAI/org/gpt", false).unwrap(), "openai/org/gpt");
    assert_eq!(parse("gemini-3-pro", false).unwrap(), "gemini/gemini-3-pro");
    assert_eq!(parse("gemini-3-pro", true).unwrap(), "openai/gemini-3-pro");
    assert!(matches!(parse("gpt-5", false), Err(BadModelName::Unknown(_))));
    assert!(matches!(parse("openai/", true), Err(BadModelName::Unknown(_))));
    assert!(matches!(parse("vertex/llama", false), Err(BadModelName::NotOnVertex(_))));
}
