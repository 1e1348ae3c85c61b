//! Turns that lose their server.

use std::collections::BTreeSet;
use std::pin::pin;

use futures_util::future::{Either, select};
use nuncio_a2a::client::{CallOptions, Reply};
use nuncio_a2a::{Message, Task, TaskState};
use serde_json::json;
use tokio::sync::watch;

use crate::support::{Fault, Mishap, Remote, World, agent_context, eventually, status_text};

/// A world whose first server dies at one commit.
struct Doomed {
    world: World,
    fatal: usize,
    commits: Option<watch::Receiver<usize>>,
}

impl Doomed {
    /// Sends as a careful caller does: with a key, and again to the next server if this one dies.
    async fn send(&mut self, message: Message) -> Task {
        let mut options = CallOptions::default();
        options.idempotency_key = Some(message.message_id.clone());
        if let Some(commits) = &mut self.commits {
            let client = self.world.client().with(options.clone());
            let crash = commits.wait_for(|count| *count >= self.fatal);
            if let Either::Right((Ok(Reply::Task(task)), _)) =
                select(pin!(crash), pin!(client.send(message.clone()))).await
            {
                return task;
            }
        }
        if self.commits.take().is_some() {
            self.world.restart().await;
        }
        let Reply::Task(task) = self.world.client().with(options).send(message).await.unwrap() else { panic!() };
        task
    }
}

/// Crashes a turn just before and just after each of its commits, and gives each call's outcomes over all runs.
async fn crash_everywhere(prepare: fn(&Remote)) -> BTreeSet<(usize, String)> {
    let (mut outcomes, mut world) = (BTreeSet::new(), World::new().await);
    prepare(&world.remote);
    for (fatal, is_stored) in (1..).flat_map(|fatal| [(fatal, false), (fatal, true)]) {
        world.remote.done.lock().clear();
        let (store, commits) = world.reopen().await.crashing_at(fatal, is_stored);
        world.serve_on(store).await;
        let mut doomed = Doomed { world, fatal, commits: Some(commits) };
        let mut task = doomed.send(Message::user("[[weather|slow a]] [[weather|ask size]]")).await;
        if task.state() == TaskState::InputRequired {
            assert_eq!(status_text(&task), "Which size?");
            task = doomed.send(Message::user("large").in_context(task.context_id)).await;
        }
        world = doomed.world;
        let run = format!("commit {fatal}, stored: {is_stored}");
        let results = world.model.results().iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
        assert_eq!((task.state(), task.text()), (TaskState::Completed, format!("Results: {results}")), "{run}");
        let done = world.remote.done.lock().clone();
        assert_eq!(BTreeSet::from_iter(&done).len(), done.len(), "{run}: {done:?}");
        outcomes.extend(world.model.outcomes().into_iter().enumerate());
        if doomed.commits.is_some() {
            assert!(fatal > 6, "only {fatal} commits");
            break;
        }
    }
    outcomes
}

fn answers() -> BTreeSet<(usize, String)> {
    [(0, "slowly a".into()), (1, "ordered large".into())].into()
}

fn answers_or_unknown() -> BTreeSet<(usize, String)> {
    let unknown =
        "The server restarted during the call. Its outcome is unknown: the work may or may not have been done.";
    answers().into_iter().chain([(0, unknown.into()), (1, unknown.into())]).collect()
}

#[tokio::test]
async fn a_crash_at_any_commit_repeats_no_call_to_a_streaming_remote() {
    assert_eq!(crash_everywhere(|_| {}).await, answers_or_unknown());
}

#[tokio::test]
async fn a_crash_at_any_commit_repeats_no_call_to_a_blocking_remote() {
    assert_eq!(crash_everywhere(Remote::stop_streaming).await, answers_or_unknown());
}

#[tokio::test]
async fn a_crash_at_any_commit_loses_nothing_if_the_remote_honours_keys() {
    assert_eq!(crash_everywhere(Remote::honour_idempotency_keys).await, answers());
}

#[tokio::test]
async fn a_crash_at_any_commit_of_a_gateway_repeats_no_message_and_no_chunk() {
    for honours_keys in [false, true] {
        let mut world = crate::gateway::planned(json!({})).await;
        if honours_keys {
            world.remote.honour_idempotency_keys();
        }
        for (fatal, is_stored) in (1..).flat_map(|fatal| [(fatal, false), (fatal, true)]) {
            world.remote.done.lock().clear();
            let (store, commits) = world.reopen().await.crashing_at(fatal, is_stored);
            world.serve_on(store).await;
            let mut doomed = Doomed { world, fatal, commits: Some(commits) };
            let mut task = doomed.send(Message::user("form")).await;
            if task.state() == TaskState::InputRequired {
                task = doomed.send(Message::user("yes").in_context(task.context_id)).await;
            }
            world = doomed.world;
            let (run, done) =
                (format!("commit {fatal}, stored: {is_stored}: {task:?}"), world.remote.done.lock().clone());
            if task.state() == TaskState::Completed || honours_keys {
                assert_eq!((&*task.text(), done), ("drafted\nordered yes", vec!["form".into(), "yes".into()]), "{run}");
            } else {
                assert!(status_text(&task).contains("outcome is unknown") && done.len() <= 1, "{run}");
            }
            if doomed.commits.is_some() {
                assert!(fatal > 4, "only {fatal} commits");
                break;
            }
        }
    }
}

#[tokio::test]
async fn a_crash_at_any_commit_repeats_no_python_that_has_effects() {
    let mut world = World::new().await;
    world.app["variableDeclarations"] = json!([{"name": "steps", "schema": {"type": "INTEGER", "default": 0}}]);
    let log = |word: &str| format!("with open('FOLDER/log', 'a') as log: log.write('{word} ')");
    world.add_function(&format!("def pay():\n  {}\n  return tools.weather(task='a').json()['text']", log("pay")));
    world.add_callback("beforeModel", "def before_model_callback(c, request): c.state['steps'] += 1");
    world.add_callback("beforeTool", &format!("def before_tool_callback(*_):\n  {}", log("before")));
    world.add_callback("afterModel", "def after_model_callback(c, response): response.content.parts[0].text += '!'");
    let mut answers = BTreeSet::new();
    for (fatal, is_stored) in (1..).flat_map(|fatal| [(fatal, false), (fatal, true)]) {
        world.remote.done.lock().clear();
        let (store, commits) = world.reopen().await.crashing_at(fatal, is_stored);
        std::fs::write(world.folder.path().join("log"), "").unwrap();
        world.serve_on(store).await;
        let mut doomed = Doomed { world, fatal, commits: Some(commits) };
        let task = doomed.send(Message::user("[[pay|{}]]")).await;
        world = doomed.world;
        let (run, log) = (format!("commit {fatal}, stored: {is_stored}: {task:?}"), world.file("log"));
        assert!("before pay ".starts_with(&log) && world.remote.done.lock().len() <= 1, "{run}: {log}");
        assert_eq!(agent_context(&task)["variables"]["steps"], 2, "{run}");
        assert_eq!(task.text(), format!("Results: {}!", world.model.results()[0]), "{run}");
        answers.insert(world.model.results()[0].get("result").map(ToString::to_string));
        assert!(task.text().contains("saw a") || task.text().contains("outcome is unknown"), "{run}");
        if doomed.commits.is_some() {
            break;
        }
    }
    assert_eq!(answers, [None, Some("\"saw a\"".into())].into());
}

#[tokio::test]
async fn a_delegated_turn_takes_three_commits() {
    let mut world = World::new().await;
    world.remote.stop_streaming();
    let (store, commits) = world.reopen().await.crashing_at(usize::MAX, false);
    world.serve_on(store).await;
    world.say("[[weather|a]]").await;
    assert_eq!(*commits.borrow(), 3);
}

#[tokio::test]
async fn a_restart_reattaches_though_the_remote_is_down_at_first() {
    let mut world = World::plain().await;
    let task = world.begin_until_held("[[weather|hold a]]").await;
    world.remote.break_on("GetTask", Fault::Status(http::StatusCode::SERVICE_UNAVAILABLE));
    world.restart().await;
    eventually("it has tried for a while", async || world.remote.named("GetTask").len() > 3).await;
    world.remote.mend();
    world.remote.open_gate();
    assert!(world.wait_for(&task, TaskState::Completed).await.text().contains("held a"));
    assert_eq!((world.remote.messages().len(), world.model.count()), (1, 2));
}

#[tokio::test]
async fn a_task_is_canceled_where_it_runs_and_not_looked_for_at_another_endpoint() {
    let (mut world, other) = (World::plain().await, Remote::start().await);
    let task = world.begin_until_held("[[weather|hold a]]").await;
    world.set_tool(json!({"url": other.url}));
    world.restart().await;
    assert!(world.wait_for(&task, TaskState::Completed).await.text().contains("outcome is unknown"));
    world.wait_for_remote(&["canceled"]).await;
    assert!(other.requests.lock().iter().all(|request| request.name.ends_with(".json")));
}

#[tokio::test]
async fn an_idempotent_call_is_sent_again_as_the_same_message() {
    let mut world = World::with_tool(json!({"idempotent": true})).await;
    world.remote.break_on("Send", Fault::Silence);
    let task = world.begin(Message::user("[[weather|a]]")).await;
    eventually("the call is made", async || world.remote.messages().len() == 1).await;
    world.remote.mend();
    world.restart().await;
    assert!(world.wait_for(&task, TaskState::Completed).await.text().contains("saw a"));
    assert_eq!(world.remote.messages()[0], world.remote.messages()[1]);
}

#[tokio::test]
async fn three_resumptions_without_progress_fail_the_turn_and_cancel_its_remotes() {
    let mut world = World::plain().await;
    let task = world.begin_until_held("[[weather|hold a]]").await;
    for _ in 0..4 {
        world.restart().await;
    }
    assert!(status_text(&world.wait_for(&task, TaskState::Failed).await).contains("no progress"));
    world.wait_for_remote(&["canceled"]).await;
}

#[tokio::test]
async fn a_finished_call_is_not_repeated_when_the_next_step_is_lost() {
    let mut world = World::plain().await;
    world.remote.stop_streaming();
    world.model.suffer([Mishap::None, Mishap::Silence]);
    let task = world.begin(Message::user("[[weather|a]]")).await;
    eventually("the second step has begun", async || world.model.count() == 2).await;
    world.restart().await;
    assert!(world.wait_for(&task, TaskState::Completed).await.text().contains("saw a"));
    assert_eq!((world.remote.messages().len(), world.model.count()), (1, 3));
}

#[tokio::test]
async fn a_cancel_has_the_credential_only_while_the_app_names_its_origin() {
    let key = json!({"keyName": "x-key", "requestLocation": "HEADER", "apiKeySecretVersion": "env:CARGO_PKG_NAME"});
    for (change, has_key) in [("path", true), ("origin", false), ("name", false)] {
        let mut world = World::with_tool(json!({"apiAuthentication": {"apiKeyConfig": key}})).await;
        let (asked, other) = (world.say("[[weather|ask size]]").await, Remote::start().await);
        let tool = world.app["tools"][0]["remoteAgentTool"].as_object_mut().unwrap();
        match change {
            "path" => _ = tool.insert("endpoint".into(), json!(format!("{}/v2", world.remote.url))),
            "origin" => _ = (tool.remove("url"), tool.insert("agentCard".into(), other.card.lock().clone())),
            _ => {
                tool["name"] = json!("climate");
                world.app["agents"][0]["tools"] = json!(["climate"]);
            }
        }
        world.restart().await;
        world.client().cancel(asked.id).await.unwrap();
        world.wait_for_remote(&["canceled"]).await;
        assert_eq!(world.remote.named("Cancel")[0].headers.contains_key("x-key"), has_key, "{change}");
    }
}
