//! Clients that ask too much, or take too long.

use std::time::Duration;

use nuncio_server::{ApiKeys, Limits, Running, Server, Store};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::push::Webhook;
use crate::support::*;

/// Gives two callers.
async fn limited(change: impl FnOnce(&mut Limits)) -> (Running, Caller, Caller) {
    let mut limits = Limits::default();
    change(&mut limits);
    let app = <Script>::new().app().with_authenticator(ApiKeys::new([("ann", "a"), ("bob", "b")]).unwrap());
    let server = Server::new(app).store(Store::memory()).allow_webhooks(["127.0.0.1".parse().unwrap()]);
    let (running, nobody) = start(server.limits(limits)).await;
    (running, nobody.holding("a"), nobody.holding("b"))
}

async fn write(server: &Running, text: &str) -> TcpStream {
    let mut socket = TcpStream::connect(server.address()).await.unwrap();
    socket.write_all(text.as_bytes()).await.unwrap();
    socket
}

fn upload(key: &str, declared: usize, sent: usize) -> String {
    format!("POST / HTTP/1.1\r\nHost: x\r\nX-API-Key: {key}\r\nContent-Length: {declared}\r\n\r\n{}", " ".repeat(sent))
}

async fn status(mut socket: TcpStream) -> String {
    let mut line = [0; 12];
    socket.read_exact(&mut line).await.unwrap();
    String::from_utf8_lossy(&line[9..]).into()
}

/// The status, if the reply says when to try again.
fn passing(reply: &reqwest::Response) -> Option<u16> {
    reply.headers().contains_key("retry-after").then(|| reply.status().as_u16())
}

#[tokio::test]
async fn a_refusal_needs_no_body_and_reaches_a_client_that_sends_one() {
    let (server, ann, _) = limited(|limits| (limits.body_size, limits.json_depth) = (1000, 8)).await;
    for (key, sent, expected) in [("x", 0, "401"), ("x", 8 << 20, "401"), ("a", 0, "413"), ("a", 8 << 20, "413")] {
        assert_eq!(status(write(&server, &upload(key, 8 << 20, sent)).await).await, expected);
    }
    let chunks = format!("3e8\r\n{}\r\n", " ".repeat(1000)).repeat(2);
    let chunked = format!("POST / HTTP/1.1\r\nHost: x\r\nX-API-Key: a\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}");
    assert_eq!(status(write(&server, &chunked).await).await, "413");
    let deep = message("a", json!({"metadata": {"deep": [[[[[1]]]]]}}));
    assert_eq!(ann.post("SendMessage", deep).await.status(), 400);
}

#[tokio::test]
async fn a_refused_upload_is_not_reset_on_http_2() {
    let (_server, ann, _) = limited(|_| {}).await;
    let (chunks, mut queue) = tokio::sync::mpsc::channel::<std::io::Result<Vec<u8>>>(1);
    let body = reqwest::Body::wrap_stream(futures_util::stream::poll_fn(move |cx| queue.poll_recv(cx)));
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).http2_prior_knowledge().build().unwrap();
    let refusal = client.post(&ann.url).body(body).send().await.unwrap();
    assert_eq!(refusal.status(), 401);
    for _ in 0..8 {
        chunks.send(Ok(vec![b' '; 512 << 10])).await.expect("the upload was reset");
    }
}

#[tokio::test]
async fn bodies_share_their_memory_and_give_it_back() {
    let (server, ann, _) = limited(|limits| (limits.body_size, limits.body_memory) = (1 << 20, 1 << 20)).await;
    let large = async || ann.post("GetTask", json!({"id": "t", "padding": "x".repeat(300_000)})).await;
    let hoarder = write(&server, &upload("b", 900_000, 899_999)).await;
    eventually(async || passing(&large().await) == Some(503)).await;
    assert_eq!(state(&ann.send("small", json!({})).await), "COMPLETED");
    drop(hoarder);
    eventually(async || large().await.status() == 200).await;
}

#[tokio::test]
async fn a_caller_s_unfinished_uploads_leave_room_for_another_s() {
    let (server, ann, bob) = limited(|limits| (limits.body_size, limits.body_memory) = (1 << 20, 2 << 20)).await;
    let large =
        async |caller: &Caller| caller.post("GetTask", json!({"id": "t", "padding": "x".repeat(300_000)})).await;
    let _hoarder = write(&server, &upload("b", 900_000, 899_999)).await;
    eventually(async || passing(&large(&bob).await) == Some(429)).await;
    assert_eq!(large(&ann).await.status(), 200);
}

#[tokio::test]
async fn a_large_message_counts_for_as_long_as_its_task_runs() {
    let (_server, ann, bob) = limited(|limits| (limits.body_size, limits.body_memory) = (1 << 20, 1 << 20)).await;
    let large = json!({"metadata": {"padding": "x".repeat(600_000)}});
    let running = ann.begin("hold", large.clone()).await;
    let send = async || bob.post("SendMessage", message("x", large.clone())).await;
    assert_eq!(passing(&send().await), Some(503));
    assert_eq!(state(&bob.send("small", json!({})).await), "COMPLETED");
    ann.result("CancelTask", json!({"id": running["id"]})).await;
    eventually(async || send().await.status() == 200).await;
}

#[tokio::test]
async fn no_caller_can_take_all_running_tasks_webhooks_or_memory() {
    let down = Webhook::start(500).await;
    let at_once = |text, fields| merged(message(text, fields), json!({"configuration": {"returnImmediately": true}}));
    let pushed = json!({"configuration": {"taskPushNotificationConfig": {"url": down.url}}});
    let cases: [(fn(&mut Limits), _); 3] = [
        (|limits| limits.running_tasks = 8, at_once("hold", json!({}))),
        (|limits| limits.webhooks = 8, merged(message("x", json!({})), pushed)),
        (
            |limits| (limits.body_size, limits.body_memory) = (200_000, 850_000),
            at_once("hold", json!({"metadata": {"padding": "x".repeat(100_000)}})),
        ),
    ];
    for (limit, send) in cases {
        let (_server, ann, bob) = limited(limit).await;
        for (caller, share) in [(&ann, 4), (&bob, 2)] {
            for _ in 0..share {
                caller.result("SendMessage", send.clone()).await;
            }
            assert_eq!(passing(&caller.post("SendMessage", send.clone()).await), Some(429));
        }
    }
}

#[tokio::test]
async fn webhooks_that_are_down_cannot_fill_the_memory() {
    let ((_server, ann, _), down) = (limited(|limits| limits.webhooks = 1).await, Webhook::start(500).await);
    let pushed = |id: &str| {
        let config = json!({"id": id, "url": down.url});
        merged(message("x", json!({})), json!({"configuration": {"taskPushNotificationConfig": config}}))
    };
    assert!(ann.error("SendMessage", pushed(&"i".repeat(513))).await.1.contains("longer than 512 bytes"));
    let mut long = pushed("hook");
    long["configuration"]["taskPushNotificationConfig"]["token"] = "t".repeat(20_000).into();
    assert!(ann.error("SendMessage", long).await.1.contains("longer than 16 KiB"));
    let first = ann.result("SendMessage", pushed("hook")).await;
    assert_eq!(passing(&ann.post("SendMessage", pushed("hook")).await), Some(503));
    assert_eq!(state(&ann.send("plain", json!({})).await), "COMPLETED");
    ann.result("DeleteTaskPushNotificationConfig", json!({"taskId": first["task"]["id"], "id": "hook"})).await;
    eventually(async || ann.post("SendMessage", pushed("hook")).await.status() == 200).await;
}

#[tokio::test]
async fn a_client_that_stops_sending_is_let_go_and_one_that_waits_is_not() {
    let time = Duration::from_secs(1);
    let (server, ann, _) = limited(|limits| (limits.client_timeout, limits.idle_timeout) = (time, time)).await;
    let mut waiting = ann.stream("SendStreamingMessage", message("hold", json!({}))).await;
    let task = waiting.next().await.unwrap().1["task"].take();

    let mut sockets = Vec::new();
    for sent in ["", "PRI * HTTP/2", "GET /health HTTP/1.1\r\nHo", "GET /health HTTP/1.1\r\nHost: x\r\n\r\n"] {
        sockets.push(write(&server, sent).await);
    }
    assert_eq!(status(write(&server, &upload("a", 100, 99)).await).await, "400");
    for mut socket in sockets {
        let ended = tokio::time::timeout(Duration::from_secs(30), socket.read_to_end(&mut Vec::new())).await;
        assert!(ended.is_ok());
    }
    ann.result("CancelTask", json!({"id": task["id"]})).await;
    assert_eq!(state(&waiting.rest().await.last().unwrap()["statusUpdate"]), "CANCELED");
}

#[tokio::test]
async fn a_client_that_stops_reading_loses_its_stream() {
    let (_server, ann, _) =
        limited(|limits| (limits.client_timeout, limits.streams) = (Duration::from_secs(1), 1)).await;
    let task = ann.begin(&format!("{} hold", "x".repeat(100_000)), json!({})).await;
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let client = builder.http2_prior_knowledge().http2_initial_stream_window_size(1000).build().unwrap();
    let url = format!("{}/tasks/{}:subscribe", ann.url, task["id"].as_str().unwrap());
    let stalled = client.get(url).bearer_auth("a").send().await.unwrap();
    assert_eq!(stalled.status(), 200);
    eventually(async || ann.post("SubscribeToTask", json!({"id": task["id"]})).await.status() == 200).await;
    assert!(stalled.bytes().await.is_err());
}

#[tokio::test]
async fn streams_are_counted_by_caller_and_in_all() {
    let (_server, ann, bob) = limited(|limits| (limits.streams, limits.streams_per_caller) = (3, 2)).await;
    let open = async |caller: &Caller| caller.post("SendStreamingMessage", message("hold", json!({}))).await;
    let mut held = vec![open(&ann).await, open(&ann).await];
    assert_eq!(passing(&open(&ann).await), Some(429));
    held.push(open(&bob).await);
    assert_eq!(passing(&open(&bob).await), Some(503));
    assert_eq!(bob.result("ListTasks", json!({})).await["totalSize"], 1);
    drop(held);
    eventually(async || open(&ann).await.status() == 200).await;
}

#[tokio::test]
async fn a_caller_past_its_rate_holds_no_other_up() {
    let (_server, ann, bob) = limited(|limits| limits.requests_per_second = 1).await;
    eventually(async || passing(&ann.post("ListTasks", json!({})).await) == Some(429)).await;
    assert_eq!(bob.post("ListTasks", json!({})).await.status(), 200);
    eventually(async || ann.post("ListTasks", json!({})).await.status() == 200).await;
}

#[tokio::test]
async fn a_connection_past_the_limit_is_told_so() {
    let (server, ann, _) = limited(|limits| limits.connections = 1).await;
    let only = write(&server, "").await;
    assert_eq!(passing(&ann.post("ListTasks", json!({})).await), Some(503));
    drop(only);
    eventually(async || ann.post("ListTasks", json!({})).await.status() == 200).await;
}

#[tokio::test]
async fn a_task_cannot_outgrow_its_store() {
    let (_server, ann, _) = limited(|limits| limits.task_size = 10_000).await;
    let task = ann.send("one ask", json!({})).await;
    let further = |length| message(&"a".repeat(length), json!({"taskId": task["id"]}));
    assert_eq!(ann.post("SendMessage", further(10_000)).await.status(), 413);
    assert_eq!(state(&ann.get(&task).await), "INPUT_REQUIRED");

    // This one fits, but not with its echo.
    let failed = &ann.result("SendMessage", further(6_000)).await["task"];
    assert_eq!((state(failed), output(failed).len()), ("FAILED", 6_003));
    assert_eq!(text(&failed["status"]["message"]), "The task is larger than 10000 bytes.");
}
