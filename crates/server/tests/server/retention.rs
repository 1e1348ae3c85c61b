//! What leaves the store, by age and on request, and the bounds on what may wait.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use futures_util::future::join_all;
use nuncio_server::{Limits, Store};
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::restart::on_disk;
use crate::support::*;

#[tokio::test]
async fn in_the_end_every_row_of_a_task_is_gone_and_its_pages_are_used_again() {
    let (script, folder) = (Script::<true>::new(), TempDir::new().unwrap());
    let path = folder.path().join("store.db");
    let (_server, caller) =
        start(script.server().store(Store::sqlite(&path).unwrap()).retain(Duration::from_millis(300))).await;
    let file = rusqlite::Connection::open(&path).unwrap();
    let number = |sql: &str| file.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap();
    let tables = ["tasks", "events", "notes", "names", "history", "counts"];
    let (order, mut pages) = (format!("remember {}", "x".repeat(10_000)), Vec::new());
    for round in 0..4 {
        let turn =
            async |n| caller.with("idempotency-key", n).begin(&order, json!({"contextId": format!("c{round}")})).await;
        join_all((0..4).map(turn)).await;
        caller.send("ask", json!({})).await;
        eventually(async || tables.iter().all(|table| number(&format!("SELECT count(*) FROM {table}")) == 0)).await;
        pages.push(number("PRAGMA page_count"));
    }
    assert!(pages[3] < 2 * pages[0], "{pages:?}");
}

#[tokio::test]
async fn a_session_in_use_outlives_its_old_tasks() {
    let script = Script::<true>::new();
    let (_server, caller) = start(script.server().retain(Duration::from_millis(500))).await;
    let old = caller.begin("remember hold", json!({"contextId": "c"})).await;
    let newer = caller.begin("hold recall", json!({"contextId": "c"})).await;
    let stream = caller.stream("SubscribeToTask", json!({"id": newer["id"]})).await;
    script.release();
    eventually(async || caller.result("ListTasks", json!({})).await["totalSize"] == 1).await;
    assert_eq!(caller.error("GetTask", json!({"id": old["id"]})).await.0, -32001);
    script.release();
    assert_eq!(assemble(&stream.rest().await), r#""remember hold""#);
}

#[tokio::test]
async fn deleting_a_session_cancels_its_turns_and_leaves_nothing_of_it() {
    let (script, folder) = (Script::<true>::new(), TempDir::new().unwrap());
    let (_server, caller) = on_disk(&script, &folder).await;
    let delete = async |path: &str| http().delete(format!("{}{path}", caller.url)).send().await.unwrap().status();
    let context = json!({"contextId": "a/b é"});
    let other = caller.send("remember", json!({"contextId": "other"})).await;
    caller.send("remember", context.clone()).await;
    let running = caller.stream("SendStreamingMessage", message("hold", context.clone())).await;
    let queued = caller.begin("never", context.clone()).await;

    assert_eq!(delete("/sessions/a%2Fb%20%C3%A9").await, 200);
    assert_eq!(state(&running.rest().await.pop().unwrap()["statusUpdate"]), "CANCELED");
    assert_eq!(caller.error("GetTask", json!({"id": queued["id"]})).await.0, -32001);
    assert_eq!(delete("/sessions/a%2Fb%20%C3%A9").await, 404);
    assert_eq!(output(&caller.send("recall", context).await), "");
    assert_eq!(script.runs(), ["remember", "remember", "hold", "recall"]);
    assert_eq!(caller.get(&other).await, other);
    assert_eq!(delete("/v1/projects/p/locations/l/apps/script/sessions/other").await, 200);
}

#[tokio::test]
async fn what_is_deleted_or_has_expired_leaves_the_files_too() {
    let (script, folder) = (Script::<true>::new(), TempDir::new().unwrap());
    let is_on_disk = |word: &str| {
        let mut files = ["store.db", "store.db-wal"].into_iter().map(|name| folder.path().join(name));
        files.any(|file| memchr::memmem::find(&std::fs::read(file).unwrap(), word.as_bytes()).is_some())
    };
    let (server, caller) = on_disk(&script, &folder).await;
    for word in ["unwanted", "outdated"] {
        caller.send(&format!("remember {word}"), json!({"contextId": word})).await;
        caller.send(&format!("remember {}", word.repeat(5000)), json!({"contextId": word})).await;
    }
    http().delete(format!("{}/sessions/unwanted", caller.url)).send().await.unwrap();
    eventually(async || !is_on_disk("unwanted")).await;
    assert!(is_on_disk("outdated"));

    server.stop().await;
    let store = Store::sqlite(folder.path().join("store.db")).unwrap();
    let _server = start(script.server().store(store).retain(Duration::from_millis(1))).await;
    eventually(async || !is_on_disk("outdated")).await;
}

#[tokio::test]
async fn a_copy_of_a_sqlite_store_in_use_can_be_served() {
    let (script, folder, backup) = (Script::<true>::new(), TempDir::new().unwrap(), TempDir::new().unwrap());
    let (_server, caller) = on_disk(&script, &folder).await;
    caller.send("remember", json!({"contextId": "c"})).await;
    let running = caller.begin("hold recall", json!({"contextId": "c"})).await;
    let file = rusqlite::Connection::open(folder.path().join("store.db")).unwrap();
    file.execute("VACUUM INTO ?1", [backup.path().join("store.db").to_str()]).unwrap();
    std::fs::set_permissions(backup.path().join("store.db"), PermissionsExt::from_mode(0o644)).unwrap();

    let script = Script::<true>::new();
    script.release();
    let (_server, caller) = on_disk(&script, &backup).await;
    assert_eq!(output(&caller.wait(&running, "COMPLETED").await), r#""remember""#);
    for folder in [&folder, &backup] {
        let modes =
            folder.path().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().permissions().mode());
        assert_eq!(Vec::from_iter(modes.map(|mode| mode & 0o777)), [0o600; 4]);
    }
}

#[tokio::test]
async fn past_the_bounds_on_turns_and_tasks_a_caller_is_told_to_come_back() {
    let (script, mut limits) = (Script::<true>::new(), Limits::default());
    (limits.running_tasks, limits.queued_turns) = (3, 1);
    let (_server, caller) = start(script.server().limits(limits)).await;
    let refusal = async |fields| {
        let reply = caller.post("SendMessage", message("x", fields)).await;
        (reply.status().as_u16(), reply.headers().contains_key("retry-after"))
    };
    let first = caller.begin("hold", json!({"contextId": "c"})).await;
    caller.begin("hold", json!({"contextId": "c"})).await;
    assert_eq!(refusal(json!({"contextId": "c"})).await, (429, true));
    caller.begin("hold", json!({})).await;
    assert_eq!(refusal(json!({})).await, (503, true));
    caller.result("CancelTask", json!({"id": first["id"]})).await;
    eventually(async || refusal(json!({})).await.0 == 200).await;
}

#[tokio::test]
async fn a_draining_server_takes_no_connection_and_answers_the_callers_that_it_has() {
    let script = <Script>::new();
    let (server, caller) = start(script.server()).await;
    let address = server.address();
    let drain = async {
        eventually(async || !script.runs().is_empty()).await;
        let release = async {
            eventually(async || tokio::net::TcpStream::connect(address).await.is_err()).await;
            script.release();
        };
        tokio::join!(server.drain(), release);
    };
    assert_eq!(output(&tokio::join!(caller.send("hold done", json!({})), drain).0), "done");
}

#[tokio::test]
async fn a_request_that_is_still_arriving_when_the_drain_begins_is_served() {
    let (server, _) = start(<Script>::new().server()).await;
    let (address, body) = (server.address(), message("done", json!({})).to_string());
    let mut socket = tokio::net::TcpStream::connect(address).await.unwrap();
    let head = "POST /message:send HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length";
    socket.write_all(format!("{head}: {}\r\n\r\n", body.len()).as_bytes()).await.unwrap();
    socket.read_exact(&mut [0; "HTTP/1.1 100".len()]).await.unwrap();
    let finish = async {
        eventually(async || tokio::net::TcpStream::connect(address).await.is_err()).await;
        socket.write_all(body.as_bytes()).await.unwrap();
        let mut reply = String::new();
        socket.read_to_string(&mut reply).await.unwrap();
        assert!(reply.contains("TASK_STATE_COMPLETED"), "{reply}");
    };
    tokio::join!(server.drain(), finish);
}
