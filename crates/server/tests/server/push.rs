//! Push notifications, received by webhooks on loopback.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use axum::http::{HeaderMap, StatusCode};
use nuncio_a2a::{Event, TaskState};
use nuncio_server::{PushReceiver, Server, Store};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::restart::on_disk;
use crate::support::*;

#[derive(Clone, Default)]
pub(crate) struct Webhook {
    pub(crate) url: String,
    status: Arc<AtomicU16>,
    hits: Arc<Mutex<Vec<(HeaderMap, Value)>>>,
}

impl Webhook {
    pub(crate) async fn start(status: u16) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let hook = Self { url, status: Arc::new(status.into()), hits: Arc::default() };
        let this = hook.clone();
        let receive = async move |headers: HeaderMap, body: String| {
            this.hits.lock().push((headers, serde_json::from_str(&body).unwrap()));
            (StatusCode::from_u16(this.status.load(Ordering::SeqCst)).unwrap(), [("location", "/elsewhere")])
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(receive)).into_future());
        hook
    }

    fn bodies(&self) -> Vec<Value> {
        self.hits.lock().iter().map(|(_, body)| body.clone()).collect()
    }

    pub(crate) async fn until(&self, text: &str) -> Vec<Value> {
        eventually(async || self.bodies().iter().any(|body| body.to_string().contains(text))).await;
        self.bodies()
    }
}

fn pushed(text: &str, config: Value) -> Value {
    merged(message(text, json!({})), json!({"configuration": {"taskPushNotificationConfig": config}}))
}

#[tokio::test]
async fn each_version_gets_its_own_payload_with_token_and_credentials() {
    let (_server, caller) = start(<Script>::new().server()).await;
    let hooks = [Webhook::start(200).await, Webhook::start(200).await, Webhook::start(200).await];
    let older = |hook: &Webhook| json!({"url": hook.url, "token": "t", "authentication": {"schemes": ["Bearer"], "credentials": "c"}});
    let config = json!({"url": hooks[0].url, "token": "t", "authentication": {"scheme": "Bearer", "credentials": "c"}});
    caller.result("SendMessage", pushed("a b c", config)).await;
    let sent = json!({"kind": "message", "messageId": "m", "role": "user", "parts": [{"kind": "text", "text": "a"}]});
    let params = json!({"message": sent, "configuration": {"pushNotificationConfig": older(&hooks[1])}});
    caller.unversioned().result("message/send", params).await;
    let sent = json!({"role": "user", "parts": [{"type": "text", "text": "a"}]});
    caller
        .unversioned()
        .result("tasks/send", json!({"id": "mine", "message": sent, "pushNotification": older(&hooks[2])}))
        .await;

    let events = hooks[0].until("TASK_STATE_COMPLETED").await;
    assert_eq!((events.len(), assemble(&events).as_str()), (4, "abc"), "the three chunks come as one");
    assert_eq!(hooks[1].until("completed").await.last().unwrap()["kind"], "task");
    let task = hooks[2].until("completed").await.pop().unwrap();
    assert_eq!((&task["id"], &task["artifacts"][0]["parts"][0]["type"]), (&json!("mine"), &json!("text")));
    for (headers, _) in hooks.iter().flat_map(|hook| hook.hits.lock().clone()) {
        assert!(headers["authorization"] == "Bearer c" && headers["x-a2a-notification-token"] == "t");
    }
}

#[tokio::test]
async fn a_failed_delivery_is_retried_in_order_across_a_restart() {
    let (script, folder, hook) = (<Script>::new(), tempfile::tempdir().unwrap(), Webhook::start(503).await);
    let (server, caller) = on_disk(&script, &folder).await;
    let task = caller.result("SendMessage", pushed("a ask", json!({"url": hook.url}))).await["task"].take();
    assert_eq!(state(&caller.send("b", json!({"taskId": task["id"]})).await), "COMPLETED");
    assert!(hook.until("SUBMITTED").await.iter().all(|body| body.get("task").is_some()));
    server.stop().await;

    hook.hits.lock().clear();
    hook.status.store(200, Ordering::SeqCst);
    let (_server, _) = on_disk(&script, &folder).await;
    let events = hook.until("TASK_STATE_COMPLETED").await;
    let states: Vec<_> = events.iter().map(|event| state(&event["statusUpdate"])).filter(|s| !s.is_empty()).collect();
    assert_eq!((states, assemble(&events).as_str()), (vec!["WORKING", "INPUT_REQUIRED", "WORKING", "COMPLETED"], "ab"));
}

#[tokio::test]
async fn configs_are_set_read_listed_and_removed() {
    let script = <Script>::new();
    let (_server, caller) = start(script.server()).await;
    let (kept, removed) = (Webhook::start(200).await, Webhook::start(200).await);
    let id = caller.send("ask", json!({})).await["id"].take();
    let set = async |name, url| {
        caller.result("CreateTaskPushNotificationConfig", json!({"taskId": id, "id": name, "url": url})).await
    };
    let (config, _) = (set("kept", &kept.url).await, set("removed", &removed.url).await);
    assert_eq!(caller.result("GetTaskPushNotificationConfig", json!({"taskId": id, "id": "kept"})).await, config);
    let page = caller.result("ListTaskPushNotificationConfigs", json!({"taskId": id, "pageSize": 1})).await;
    let rest = caller
        .result("ListTaskPushNotificationConfigs", json!({"taskId": id, "pageToken": page["nextPageToken"]}))
        .await;
    assert_eq!((&page["configs"], &rest["configs"][0]["id"]), (&json!([config]), &json!("removed")));
    for _ in 0..2 {
        caller.result("DeleteTaskPushNotificationConfig", json!({"taskId": id, "id": "removed"})).await;
    }
    assert_eq!(caller.error("GetTaskPushNotificationConfig", json!({"taskId": id, "id": "removed"})).await.0, -32001);
    assert_eq!(caller.error("ListTaskPushNotificationConfigs", json!({"taskId": "unknown"})).await.0, -32001);
    let broken = json!({"taskId": id, "url": kept.url, "token": "a\r\nX-Added: 1"});
    assert!(caller.error("CreateTaskPushNotificationConfig", broken).await.1.starts_with("token"));

    caller.result("CancelTask", json!({"id": id})).await;
    assert_eq!((kept.until("CANCELED").await.len(), removed.bodies().len()), (1, 0));
}

#[tokio::test]
async fn a_loopback_webhook_is_not_reached_unless_it_is_allowed() {
    let hook = Webhook::start(200).await;
    let (_server, caller) = start(Server::new(<Script>::new().app()).store(Store::memory())).await;
    assert!(caller.error("SendMessage", pushed("a", json!({"url": hook.url}))).await.1.contains("--allow-webhook"));
    let by_name = json!({"url": hook.url.replace("127.0.0.1", "localhost")});
    caller.result("SendMessage", pushed("refused", by_name.clone())).await;

    let allowing =
        Server::new(<Script>::new().app()).store(Store::memory()).allow_webhooks(["localhost".parse().unwrap()]);
    let (_server, caller) = start(allowing).await;
    caller.result("SendMessage", pushed("allowed", by_name)).await;
    assert!(!json!(hook.until("COMPLETED").await).to_string().contains("refused"));
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_is_not_followed() {
    let hook = Webhook::start(307).await;
    let (_server, caller) = start(<Script>::new().server()).await;
    caller.result("SendMessage", pushed("a", json!({"url": hook.url}))).await;
    hook.until("SUBMITTED").await;
    hook.status.store(200, Ordering::SeqCst);
    let events = hook.until("COMPLETED").await;
    assert!(events.iter().filter(|event| event.get("task").is_some()).count() == 2, "{events:?}");
    assert!(hook.hits.lock().iter().all(|(headers, _)| !headers.contains_key("referer")));
}

#[tokio::test]
async fn the_receiver_takes_notifications_that_carry_its_token() {
    let mut receiver = PushReceiver::bind("127.0.0.1:0").await.unwrap();
    let forged = json!({"task": {"id": "forged", "status": {"state": "TASK_STATE_COMPLETED"}}});
    assert_eq!(http().post(receiver.config().url).json(&forged).send().await.unwrap().status(), 401);
    let (_server, caller) = start(<Script>::new().server()).await;
    caller.result("SendMessage", pushed("a b", json!(receiver.config()))).await;
    let Some(Event::Task(mut task)) = receiver.next().await else { panic!("the task comes first") };
    while task.state() != TaskState::Completed {
        task.apply(&receiver.next().await.unwrap());
    }
    assert_eq!(task.text(), "ab");
}

#[tokio::test]
async fn a_receiver_cannot_be_made_without_a_token() {
    let refusal = PushReceiver::bind_with_token("127.0.0.1:0", "").await.err().unwrap();
    assert_eq!(refusal.kind(), std::io::ErrorKind::InvalidInput);
}

#[tokio::test]
async fn a_receiver_takes_posts_before_they_are_read() {
    let mut receiver = nuncio_server::PushReceiver::bind_with_token("127.0.0.1:0", "secret").await.unwrap();
    for id in ["a", "b", "c"] {
        let post = http().post(receiver.config().url).header("x-a2a-notification-token", "secret");
        let event = json!({"task": {"id": id, "contextId": "x", "status": {"state": "TASK_STATE_WORKING"}}});
        let reply = post.json(&event).timeout(std::time::Duration::from_secs(60)).send().await.unwrap();
        assert_eq!(reply.status(), 200);
    }
    for id in ["a", "b", "c"] {
        assert_eq!(receiver.next().await.unwrap().task_id().unwrap().as_str(), id);
    }
}
