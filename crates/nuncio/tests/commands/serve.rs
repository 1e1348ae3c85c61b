use std::path::Path;
use std::time::Duration;

use nuncio_a2a::client::{Client, Reply};
use nuncio_a2a::{Message, Task};
use serde_json::Value;
use tempfile::tempdir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::{nuncio, run};

/// What a server has logged since it started, an entry a line.
pub(crate) type Log = UnboundedReceiver<Value>;

/// Starts a `nuncio serve` command on a free port, and gives its address.
pub(crate) async fn start(command: &mut Command) -> (Child, String, Log) {
    watch(command.env("PORT", "0")).await
}

/// As [`start`], on the port that the command names.
pub(crate) async fn watch(command: &mut Command) -> (Child, String, Log) {
    let mut child = command.spawn().unwrap();
    let (mut lines, (entries, mut log)) = (BufReader::new(child.stderr.take().unwrap()).lines(), unbounded_channel());
    tokio::spawn(async move {
        while let Ok(Some(line)) = lines.next_line().await {
            let _ = entries.send(serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}")));
        }
    });
    let url = logged(&mut log, "serving ").await.split_once(" at ").unwrap().1.to_owned();
    (child, url, log)
}

/// Waits for an entry whose message begins so.
pub(crate) async fn entry(log: &mut Log, beginning: &str) -> Value {
    loop {
        let entry = tokio::time::timeout(Duration::from_secs(60), log.recv()).await.unwrap().unwrap();
        if entry["message"].as_str().is_some_and(|message| message.starts_with(beginning)) {
            return entry;
        }
    }
}

pub(crate) async fn logged(log: &mut Log, beginning: &str) -> String {
    entry(log, beginning).await["message"].as_str().unwrap().to_owned()
}

pub(crate) async fn serve(folder: &Path, arguments: &[&str]) -> (Child, String) {
    let (child, url, _) = start(nuncio(folder, &["serve"]).args(arguments)).await;
    (child, url)
}

pub(crate) async fn send(url: &str, text: &str) -> Task {
    match Client::new(url).unwrap().send(Message::user(text)).await.unwrap() {
        Reply::Task(task) => task,
        Reply::Message(message) => panic!("{message:?}"),
    }
}

#[tokio::test]
async fn what_was_acknowledged_outlives_a_kill_and_the_store_has_one_server() {
    let folder = tempdir().unwrap();
    let (mut server, url) = serve(folder.path(), &["--echo"]).await;
    let tasks = [send(&url, "héllo").await, send(&url, "stream 300").await];
    assert_eq!((tasks[0].text().as_str(), tasks[1].text().len()), ("héllo", 6000));
    let second = run(&mut nuncio(folder.path(), &["serve", "--echo", "--port", "0"]), "").await;
    assert!(second.code == Some(1) && second.err.contains("in use by another server"), "{second:?}");
    server.kill().await.unwrap();

    let (_server, url) = serve(folder.path(), &["--echo"]).await;
    for task in tasks {
        assert_eq!(Client::new(&url).unwrap().get(task.id.clone()).await.unwrap(), task);
    }
}

#[tokio::test]
async fn the_app_that_init_writes_delegates_to_an_echo_agent() {
    let folder = tempdir().unwrap();
    let (_echo, echo_url) = serve(folder.path(), &["--echo", "--store", "memory"]).await;
    run(&mut nuncio(folder.path(), &["init", "."]), "").await;
    let file = folder.path().join("app.yaml");
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("http://127.0.0.1:8081", &echo_url)).unwrap();
    let (_server, url) = serve(folder.path(), &["."]).await;
    assert_eq!(send(&url, "Repeat this").await.text(), "Repeat this");
}

#[tokio::test]
async fn unsafe_or_unknown_settings_are_refused_with_the_cure() {
    let folder = tempdir().unwrap();
    for (variable, value, cure) in [
        ("NUNCIO_HOST", "0.0.0.0", "--allow-unauthenticated"),
        ("NUNCIO_PUBLIC_URL", "https://agents.example", "--allow-unauthenticated"),
        ("NUNCIO_STORE", "mysql://user:hunter2@db/x", "sqlite:PATH"),
        ("NUNCIO_ALLOW_WEBHOOK", "http://10.0.0.1", "no scheme"),
    ] {
        let ran = run(nuncio(folder.path(), &["serve", "--echo", "--port", "0"]).env(variable, value), "").await;
        assert!(ran.code != Some(0) && ran.err.contains(cure) && !ran.err.contains("hunter2"), "{ran:?}");
    }
}

#[tokio::test]
async fn a_server_with_no_app_does_not_start() {
    let folder = tempdir().unwrap();
    let ran = run(nuncio(folder.path(), &["serve", "--port", "0"]).env("NUNCIO_ECHO", "false"), "").await;
    assert!(ran.code == Some(1) && ran.err.contains("nothing to serve"), "{ran:?}");
}

#[tokio::test]
async fn a_router_tells_its_caller_that_an_agent_is_down_but_not_where_it_is() {
    let (folder, gone) = (tempdir().unwrap(), crate::stand_in(axum::Router::new()).await);
    run(&mut nuncio(folder.path(), &["init", "."]), "").await;
    let file = folder.path().join("app.yaml");
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("http://127.0.0.1:8081", &gone)).unwrap();
    let (_server, url) = serve(folder.path(), &["."]).await;
    let answer = send(&url, "Repeat this").await.text();
    assert!(answer.starts_with("The request failed") && !answer.contains("127.0.0.1"), "{answer}");
    assert_eq!(std::fs::read_to_string(folder.path().join(".nuncio/.gitignore")).unwrap(), "*\n");
}

#[tokio::test]
async fn only_a_local_caller_of_an_app_without_callers_may_ask_for_tool_fakes() {
    let folder = tempdir().unwrap();
    let app = "name: a\nmodelSettings: {model: router}\nagents: [{displayName: a}]\n";
    for (callers, is_open, status) in
        [("", "false", 200), ("", "true", 403), ("callers: [{name: a, apiKey: env:KEY}]", "false", 403)]
    {
        std::fs::write(folder.path().join("app.yaml"), format!("{app}{callers}")).unwrap();
        let mut command = nuncio(folder.path(), &["serve", ".", "--store", "memory"]);
        let (_server, url, _) = start(command.env("KEY", "k3y").env("NUNCIO_ALLOW_UNAUTHENTICATED", is_open)).await;
        let body = serde_json::json!({"config": {"useToolFakes": true}, "inputs": [{"text": "Hello"}]});
        let request = reqwest::Client::new().post(format!("{url}/sessions/s:runSession")).bearer_auth("k3y");
        assert_eq!(request.json(&body).send().await.unwrap().status(), status, "{callers} {is_open}");
    }
}

#[tokio::test]
async fn the_echo_agent_can_be_asked_to_stay_working() {
    let folder = tempdir().unwrap();
    let (_echo, url) = serve(folder.path(), &["--echo", "--store", "memory"]).await;
    let sent = run(&mut nuncio(folder.path(), &["send", "-a", &url, "--async", "stay working 3600"]), "").await;
    let canceled = run(&mut nuncio(folder.path(), &["task", "cancel", "-a", &url, sent.field("Task ID")]), "").await;
    assert_eq!(canceled.field("State"), "canceled");
}
