//! The stores that each release has left in `tests/stores`, which every later one must open and resume.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use axum::http::StatusCode;
use nuncio_a2a::Timestamp;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::process::Child;

use super::database::run;
use super::peers;
use super::place::Place;
use crate::nuncio;
use crate::serve::start;

/// The first line of a dump, as a comment.
#[derive(Serialize, Deserialize)]
struct Label {
    /// When the store was written, in microseconds since the epoch.
    time: i64,
    /// The address that its peers had.
    peers: String,
    /// The request that made `finished`.
    request: Value,
    finished: Value,
    waiting: Value,
    /// Its webhook has had none of its events.
    unannounced: Value,
}

fn stores() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores")
}

async fn serve(store: &Place, peers: &str) -> (Child, Website) {
    let app = std::fs::read_to_string(stores().join("app.yaml")).unwrap().replace("PEERS", peers);
    std::fs::write(store.folder().join("app.yaml"), app).unwrap();
    let mut command = nuncio(store.folder(), &["serve", ".", "--store", &store.url(), "--allow-webhook", "127.0.0.1"]);
    let (server, url, _) = start(command.env("WEBSITE_KEY", "key")).await;
    (server, Website(url))
}

/// The app's caller.
struct Website(String);

impl Website {
    async fn call(&self, method: &str, params: &Value) -> Value {
        let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(60)).build().unwrap();
        let mut request = http.post(&self.0).bearer_auth("key");
        if let Some(key) = params["message"]["messageId"].as_str() {
            request = request.header("idempotency-key", key);
        }
        let reply = request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).send().await;
        let reply: Value = reply.unwrap().json().await.unwrap();
        reply.get("result").unwrap_or_else(|| panic!("{method} answered {reply}")).clone()
    }

    async fn send(&self, request: &Value) -> Value {
        self.call("SendMessage", request).await["task"].take()
    }
}

fn say(context: &str, text: &str) -> Value {
    json!({"message": {"messageId": text, "contextId": context, "role": "ROLE_USER", "parts": [{"text": text}]}})
}

fn answer(task: &Value) -> &str {
    assert_eq!(task["status"]["state"], "TASK_STATE_COMPLETED", "{task}");
    task["artifacts"][0]["parts"][0]["text"].as_str().unwrap()
}

async fn eventually(holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.expect("it never came about");
}

/// Moves the times in a dump from `then` to now, so that nothing in it has expired. They are its numbers that lie
/// within a week of `then`, in microseconds or milliseconds.
fn as_if_written_now(dump: &str, then: i64) -> String {
    const WEEK: i64 = 7 * 86_400_000_000;
    let delay = Timestamp::now().as_micros() - then;
    let moved = |number: i64| {
        let unit = [1, 1000].into_iter().find(|unit| number.abs_diff(then / unit) < (WEEK / unit) as u64)?;
        Some((number + delay / unit).to_string())
    };
    let rewrite = |digits: &Captures| digits[0].parse().ok().and_then(moved).unwrap_or_else(|| digits[0].into());
    Regex::new("[0-9]+").unwrap().replace_all(dump, rewrite).into()
}

async fn resume(kind: &str, dump: &str) {
    let (label, dump) = dump.split_once('\n').unwrap();
    let label: Label = serde_json::from_str(label.trim_start_matches('-')).unwrap();
    let (place, (peers, heard)) = (Place::new(kind), peers::start(StatusCode::OK).await);
    place.load(&as_if_written_now(dump, label.time).replace(&label.peers, &peers));
    let (_server, website) = serve(&place, &peers).await;

    for task in [&label.finished, &label.waiting, &label.unannounced] {
        assert_eq!(website.call("GetTask", &json!({"id": task["id"]})).await, *task);
    }
    assert_eq!(website.call("ListTasks", &json!({})).await["totalSize"], 3);
    assert_eq!(website.send(&label.request).await, label.finished);

    assert_eq!(answer(&website.send(&say("weather", "And tomorrow?")).await), "17 C and foggy.");
    let prompt = heard.lock().unwrap().prompts[0].to_string();
    for remembered in ["Answer in imperial units about Oslo.", "Is it raining?", "17 C and foggy."] {
        assert!(prompt.contains(remembered), "{prompt}");
    }
    assert_eq!(heard.lock().unwrap().messages[0]["contextId"], "forecast");

    let answered = website.send(&say("trip", "Friday")).await;
    assert_eq!((&answered["id"], answer(&answered)), (&label.waiting["id"], "Booked for Friday."));
    assert_eq!(heard.lock().unwrap().messages.len(), 2);

    let is_the_end = |(token, event): &(String, Value)| {
        token == "token" && event["statusUpdate"]["status"] == label.unannounced["status"]
    };
    eventually(|| heard.lock().unwrap().events.iter().any(is_the_end)).await;
}

async fn resume_every_release(kind: &str) {
    let releases = stores().read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let releases = Vec::from_iter(releases);
    assert!(!releases.is_empty());
    for release in releases {
        println!("resuming {}", release.display());
        resume(kind, &std::fs::read_to_string(release.join(format!("{kind}.sql"))).unwrap()).await;
    }
}

#[tokio::test]
async fn the_sqlite_store_of_every_release_is_resumed() {
    resume_every_release("sqlite").await;
}

#[tokio::test]
async fn the_postgres_store_of_every_release_is_resumed() {
    resume_every_release("postgres").await;
}

#[tokio::test]
#[ignore = "writes into the source tree, once for each release"]
async fn write_the_stores_of_this_release() {
    let release = stores().join(env!("CARGO_PKG_VERSION"));
    std::fs::create_dir(&release).expect("a release's stores are written once");
    for kind in ["sqlite", "postgres"] {
        let (place, (peers, heard)) = (Place::new(kind), peers::start(StatusCode::SERVICE_UNAVAILABLE).await);
        let (mut server, website) = serve(&place, &peers).await;

        let mut request = say("weather", "Is it raining?");
        request["metadata"] = json!({"gecx_a2a_agent_context": {"variables": {"units": "imperial"}}});
        let finished = website.send(&request).await;
        let waiting = website.send(&say("trip", "Book a room.")).await;
        let mut pushed = say("news", "Will it snow?");
        let webhook = json!({"url": format!("{peers}/webhook"), "token": "token"});
        pushed["configuration"] = json!({"taskPushNotificationConfig": webhook});
        let unannounced = website.send(&pushed).await;
        eventually(|| heard.lock().unwrap().events.len() > 1).await;
        run(Command::new("sh").args(["-c", &format!("kill -TERM {}", server.id().unwrap())]));
        assert!(server.wait().await.unwrap().success());

        let label = Label { time: Timestamp::now().as_micros(), peers, request, finished, waiting, unannounced };
        let dump = format!("-- {}\n{}\n", json!(label), place.dump());
        resume(kind, &dump).await;
        std::fs::write(release.join(format!("{kind}.sql")), dump).unwrap();
    }
}
