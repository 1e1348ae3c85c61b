//! `commandAgent`, with shell scripts as the programs.

use nuncio_a2a::{Content, Event, Message, Part, Role, TaskState};
use serde_json::{Value, json};

use crate::support::*;

fn agent(script: &str, settings: Value) -> Value {
    json!({"displayName": "script", "commandAgent": merged(json!({"command": ["sh", "-c", script]}), settings)})
}

async fn serving(script: &str, settings: Value) -> World {
    let mut world = World::new().await;
    let variables = json!([{"name": "count", "schema": {"type": "INTEGER", "default": 0}}]);
    world.app = json!({"name": "app", "agents": [agent(script, settings)], "variableDeclarations": variables});
    world.restart().await;
    world
}

#[tokio::test]
async fn the_message_is_input_and_the_environment_is_bare() {
    let world = serving("cat", json!({})).await;
    let large = "é$(touch x)\n".repeat(50_000);
    assert_eq!(world.say(&large).await.text(), large);
    let parts = vec!["a".into(), Part::data(json!({"n": 1})), Part::raw("b").with_media_type("text/csv")];
    assert_eq!(world.send(Message::new(Role::User, parts)).await.text(), "a\n{\"n\":1}\nb");
    let binary = Part::raw(vec![255]).with_media_type("text/plain");
    assert_eq!(world.send(Message::user(binary)).await.state(), TaskState::Rejected);

    let world = serving("env", json!({"env": {"MODE": "fast", "MY_TOKEN": "env:CARGO_PKG_NAME"}})).await;
    let env = world.say(&large).await.text();
    assert!(env.contains("MODE=fast\n") && env.contains("MY_TOKEN=[secret]\n") && env.contains("PATH="), "{env}");
    assert!(!env.contains("CARGO_PKG"), "{env}");
}

#[tokio::test]
async fn output_streams_in_whole_characters() {
    let world = serving(r"printf 'a\303'; until [ -e go ]; do sleep 0.02; done; printf '\251b'", json!({})).await;
    let (mut events, mut chunks) = (world.client().stream(Message::user("x")).await.unwrap(), Vec::new());
    while let Some(event) = events.next().await {
        if let Event::Artifact(update) = event.unwrap() {
            chunks.push(update.artifact.text());
            std::fs::write(world.folder.path().join("go"), "").unwrap();
        }
    }
    assert_eq!(chunks, ["a", "éb", "aéb"]);

    let task = serving(r"printf 'a\377b'", json!({})).await.say("x").await;
    assert_eq!(
        (&*task.text(), &task.artifacts[1].parts[0].content),
        ("a\u{fffd}b", &Content::Raw(b"a\xffb"[..].into()))
    );
}

#[tokio::test]
async fn a_failure_says_what_went_wrong_and_keeps_standard_error_private() {
    for (script, json_lines, why) in [
        ("echo PRIVATE >&2; exit 3", false, "The program failed (exit status: 3)."),
        ("yes", false, "wrote more than 1048576 bytes"),
        ("yes {}", true, "wrote more than 1048576 bytes"),
        ("yes | tr -d '\\n'", true, "wrote more than 1048576 bytes"),
        ("echo {}; echo PRIVATE", true, "Line 2 of the program's output is unusable"),
        (r#"echo '{"txet": "PRIVATE"}'"#, true, "Line 1 of"),
        (r#"echo '{"variables": {"count": "PRIVATE"}}'"#, true, "Line 1 of"),
        (&format!(r#"echo '{{"data": {}{}}}'"#, "[".repeat(64), "]".repeat(64)), true, "Line 1 of"),
        (r#"echo '{"error": "Out of stock"}'; exit 1"#, true, "Out of stock"),
    ] {
        let task = serving(script, json!({"jsonLines": json_lines})).await.say("x").await;
        assert!(task.state() == TaskState::Failed && status_text(&task).contains(why), "{script}: {:?}", task.status);
        assert!(!json!(task).to_string().contains("PRIVATE"), "{script}");
    }
}

#[tokio::test]
async fn nothing_in_the_process_group_outlives_a_cancel_a_time_out_or_the_program() {
    const LINGER: &str = "sleep 600 & echo $! > pid; echo started";
    let world = serving(&format!("{LINGER}; wait"), json!({})).await;
    let task = world.begin(Message::user("x")).await;
    eventually("it runs", async || world.get(&task).await.text() == "started\n").await;
    world.client().cancel(task.id).await.unwrap();
    world.outlive_process().await;

    let world = serving(&format!("{LINGER}; wait"), json!({"timeout": "1500ms"})).await;
    assert!(status_text(&world.say("x").await).contains("timed out"));
    world.outlive_process().await;

    let world = serving(LINGER, json!({})).await;
    assert_eq!(world.say("x").await.state(), TaskState::Completed);
    world.outlive_process().await;
}

#[tokio::test]
async fn a_restart_runs_a_program_again_only_if_it_is_idempotent() {
    for (idempotent, state, runs) in [(false, TaskState::Failed, "x"), (true, TaskState::Completed, "xx")] {
        let script = "cat >> runs; echo started; [ -e go ] || sleep 600";
        let mut world = serving(script, json!({"idempotent": idempotent})).await;
        let task = world.begin(Message::user("x")).await;
        eventually("it runs", async || world.get(&task).await.text() == "started\n").await;
        let store = world.reopen().await;
        std::fs::write(world.folder.path().join("go"), "").unwrap();
        world.serve_on(store).await;
        let task = world.wait_for(&task, state).await;
        assert_eq!((&*world.file("runs"), &*task.text()), (runs, "started\n"));
        assert_eq!(status_text(&task).contains("outcome is unknown"), !idempotent);
    }
}

/// Saves its input, and writes the lines that the test has put in `out`.
const SCRIPTED: &str = "cat > in; cat out";

impl World {
    fn will_write(&self, lines: &[Value]) {
        let lines: String = lines.iter().map(|line| format!("{line}\r\n\n")).collect();
        std::fs::write(self.folder.path().join("out"), format!("\u{feff}{lines}")).unwrap();
    }

    fn input(&self) -> Value {
        serde_json::from_str(&self.file("in")).unwrap()
    }
}

#[tokio::test]
async fn json_lines_carry_history_variables_files_and_questions() {
    let mut world = serving(SCRIPTED, json!({"jsonLines": true})).await;
    let file = json!(files()[0]);
    world.will_write(&[json!({"progress": "Looking"}), json!({"text": "Hel"}), json!({"text": "lo", "file": file})]);
    let first = world.send(Message::new(Role::User, vec!["hi".into(), files().remove(1)])).await;
    assert_eq!((&*first.text(), &first.artifacts[1].parts[..]), ("Hello", &files()[..1]));
    assert_eq!(world.input()["parts"][1], json!(files()[1]));

    world.will_write(&[json!({"question": "Which size?", "variables": {"count": 1}})]);
    let asked = world.then(&first, "a shirt").await;
    assert_eq!((asked.state(), &*status_text(&asked)), (TaskState::InputRequired, "Which size?"));

    world.restart().await;
    world.will_write(&[json!({"text": "Ordered", "data": {"id": 7}, "closed": true})]);
    let task = world.then(&first, "large").await;
    let said = |role, text| json!({"role": role, "text": text});
    let with_file = "hi\nFile \"map.png\" (image/png) is at https://files.example/map.png";
    let history =
        [said("user", with_file), said("agent", "Hello"), said("user", "a shirt"), said("agent", "Which size?")];
    let expected = json!({
        "text": "large", "parts": [{"text": "large"}], "metadata": {}, "isAnswer": true,
        "history": history, "variables": {"count": 1}, "sessionId": first.context_id,
    });
    assert_eq!(world.input(), expected);
    assert_eq!(
        (&task.id, &*task.text(), &task.artifacts[1].parts[0]),
        (&asked.id, "Ordered", &Part::data(json!({"id": 7})))
    );
    assert_eq!(agent_context(&task), json!({"variables": {"count": 1}, "sessionMetadata": {"closed": true}}));
}

async fn with_child(script: &str, settings: Value) -> World {
    let mut world = World::new().await;
    world.add_agent(agent(script, settings));
    world.add_tool("agentTool", json!({"name": "desk", "agent": "script"}));
    world.app["agents"][0]["childAgents"] = json!(["script"]);
    world.restart().await;
    world
}

const TRANSFER: &str = r#"[[transfer_to_agent|{"agent_name": "script"}]]"#;

#[tokio::test]
async fn a_plain_child_answers_once_and_another_until_it_closes() {
    let world = with_child("tr a-z A-Z", json!({})).await;
    let task = world.say(TRANSFER).await;
    assert_eq!(task.text(), TRANSFER.to_uppercase());
    assert_eq!(world.then(&task, "next").await.text(), "You said: next");

    let world = with_child(SCRIPTED, json!({"jsonLines": true})).await;
    world.will_write(&[json!({"text": "Mine"})]);
    let task = world.say(TRANSFER).await;
    world.will_write(&[json!({"text": "Bye", "closed": true})]);
    assert_eq!(world.then(&task, "more").await.text(), "Bye");
    assert_eq!(world.then(&task, "next").await.text(), "You said: next");
}

#[tokio::test]
async fn as_a_tool_it_answers_the_model_and_may_ask_the_user() {
    let world = with_child("grep ok", json!({})).await;
    world.say(r#"[[desk|{"request": "ok"}]] [[desk|{"request": "no"}]]"#).await;
    assert_eq!(world.model.outcomes(), ["ok\n", "The program failed (exit status: 1)."]);

    let world = with_child(SCRIPTED, json!({"jsonLines": true})).await;
    world.will_write(&[json!({"question": "Which size?"})]);
    let asked = world.say(r#"EARLIER [[desk|{"request": "a shirt"}]]"#).await;
    world.will_write(&[json!({"text": "Ordered", "data": {"id": 7}})]);
    world.then(&asked, "large").await;
    assert_eq!(world.model.results(), [json!({"status": "completed", "text": "Ordered", "data": [{"id": 7}]})]);
    assert_eq!(
        world.input()["history"],
        json!([{"role": "user", "text": "a shirt"}, {"role": "agent", "text": "Which size?"}])
    );
}

#[tokio::test]
async fn null_and_empty_members_of_a_line_count_as_absent() {
    let first = json!({"text": "Hi", "variables": null, "closed": null, "question": "", "error": ""});
    let task = serving(&format!(r#"echo '{first}'; echo '{{"text": null}}'"#), json!({"jsonLines": true}))
        .await
        .say("x")
        .await;
    assert_eq!((task.state(), &*task.text()), (TaskState::Completed, "Hi"));
}

#[tokio::test]
async fn a_daemon_that_holds_the_pipes_is_not_waited_for() {
    let daemon = "import os, time\nos.setsid()\nopen('up', 'w')\nwhile os.path.exists('up'): time.sleep(0.1)";
    let script = format!("python3 -S -c \"{daemon}\" & until [ -e up ]; do sleep 0.02; done; echo started");
    let task = serving(&script, json!({"timeout": "60s"})).await.say("x").await;
    assert_eq!((task.state(), &*task.text()), (TaskState::Completed, "started\n"));
}

#[tokio::test]
async fn a_programs_own_secret_reaches_no_caller() {
    for (script, json_lines, shown) in [
        (r#"printf 'a nuncio-'; sleep 0.1; printf 'runtime nun'"#, false, "a [secret] nun"),
        (r#"printf '\377 %s' $MY_KEY"#, false, "\u{fffd} [secret]"),
        (r#"echo '{"text": "nuncio-"}'; echo '{"text": "runtime"}'"#, true, "[secret]"),
        (r#"printf '{"%s": "%s"}\n' progress $MY_KEY data $MY_KEY question $MY_KEY"#, true, "[secret]"),
        (r#"echo '{"text": "a", "data": [123456789012]}'"#, true, "a"),
        (r#"printf '{"error": "%s is wrong"}' $MY_KEY"#, true, "[secret] is wrong"),
        (r#"echo '{"text": "a", "file": {"raw": "bnVuY2lvLXJ1bnRpbWU="}}'"#, true, "a"),
    ] {
        let env = json!({"MY_KEY": "env:CARGO_PKG_NAME", "ACCOUNT": "file:account"});
        let mut world = World::new().await;
        std::fs::write(world.folder.path().join("account"), "123456789012").unwrap();
        world.app = json!({"name": "app", "agents": [agent(script, json!({"jsonLines": json_lines, "env": env}))]});
        world.restart().await;
        let (task, events) = (world.say("x").await, world.streamed("x").await);
        assert_eq!(task.text() + &status_text(&task), shown);
        assert!(!["nuncio-", "runtime", "123456789012"].iter().any(|part| events.contains(part)), "{events}");
        for part in task.artifacts.iter().flat_map(|artifact| &artifact.parts) {
            assert!(!matches!(&part.content, Content::Raw(bytes) if bytes.ends_with(b"runtime")), "{script}");
        }
    }
}
