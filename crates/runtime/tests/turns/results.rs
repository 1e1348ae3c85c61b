//! What the model and the caller get of a call.

use http::StatusCode;
use nuncio_a2a::{Event, Message, TaskState};
use serde_json::json;

use crate::support::{FORM, Fault, World, files, listen};

#[tokio::test]
async fn every_shape_of_reply_arrives_once_however_it_is_fetched() {
    for (streams, long_running) in [(true, false), (false, false), (false, true)] {
        let world = World::with_tool(json!({"longRunning": long_running})).await;
        if !streams {
            world.remote.stop_streaming();
        }
        let script = ["chunks", "message", "status", "slow a", "data", "fail", "reject"];
        world.say(&script.map(|task| format!("[[weather|{task}]]")).concat()).await;
        let expected = [
            json!({"status": "completed", "text": "It is 17 C.\nTake a coat."}),
            json!({"status": "completed", "text": "a bare message"}),
            json!({"status": "completed", "text": "only in the status"}),
            json!({"status": "completed", "text": "slowly a"}),
            json!({"status": "completed", "data": [FORM.parse::<serde_json::Value>().unwrap()]}),
            json!({"status": "error", "state": "failed", "error": "Payment declined"}),
            json!({"status": "error", "state": "rejected", "error": "Not my job"}),
        ];
        assert_eq!(world.model.results(), expected);
        assert_eq!(world.remote.messages().len(), script.len());
        assert_eq!(world.remote.named("GetTask").is_empty(), !long_running);
    }
}

#[tokio::test]
async fn files_reach_the_caller_whole_and_the_model_by_name() {
    let world = World::plain().await;
    let task = world.say("[[weather|files]]").await;
    let parts = task.artifacts.iter().flat_map(|artifact| &artifact.parts).filter(|part| part.as_text().is_none());
    assert_eq!(Vec::from_iter(parts.cloned()), files());
    let listed = json!([{"name": "all.bin", "type": "application/octet-stream", "size": 256}, {"name": "map.png", "type": "image/png"}]);
    assert_eq!(world.model.results(), [json!({"status": "completed", "files": listed})]);
}

#[tokio::test]
async fn an_oversized_result_is_cut_visibly_and_an_endless_one_is_stopped() {
    let world = World::plain().await;
    world.say("[[weather|big]] [[weather|flood]]").await;
    let [big, flood] = &world.model.outcomes()[..] else { panic!() };
    assert!(big.len() < 65_000 && big.ends_with("é\n[Cut: 136000 more bytes did not fit.]"));
    assert!(flood.contains("answer is larger than"), "{flood}");
    world.wait_for_remote(&["canceled", "completed"]).await;
}

#[tokio::test]
async fn a_wrong_call_is_an_error_and_the_turn_goes_on() {
    let world = World::plain().await;
    let script = r#"[[nothing|a]] [[end_session|{}]] [[weather|{"task": 7}]] [[weather|{"task]] [[weather|fine]]"#;
    assert_eq!(world.say(script).await.state(), TaskState::Completed);
    let expected = ["no tool named", "no tool named", "must be a string", "must be a JSON object", "saw fine"];
    for (outcome, expected) in world.model.outcomes().iter().zip(expected) {
        assert!(outcome.contains(expected), "{outcome}");
    }
    assert!(world.model.results()[..4].iter().all(|result| result["status"] == "error" && result["state"] == "failed"));
    assert_eq!(world.remote.messages().len(), 1);
}

#[tokio::test]
async fn progress_goes_to_the_caller_with_its_source_and_not_to_the_model() {
    let world = World::plain().await;
    let (mut events, mut notes) =
        (world.client().stream(Message::user("[[weather|hold a]]")).await.unwrap(), Vec::new());
    while let Some(event) = events.next().await {
        if let Event::Status(update) = event.unwrap()
            && let Some(note) = update.status.message
        {
            notes.push((update.status.state, note.text(), note.metadata.read::<String>("nuncio_tool").unwrap()));
            world.remote.open_gate();
        }
    }
    assert_eq!(notes, [(TaskState::Working, "halfway there".into(), "weather".into())]);
    assert!(!world.model.ever_saw("halfway there"));
}

#[tokio::test]
async fn a_broken_stream_is_picked_up_without_sending_again() {
    let world = World::plain().await;
    world.remote.break_on("SendStreaming", Fault::Cut);
    world.say("[[weather|slow a]]").await;
    assert_eq!((world.model.outcomes(), world.remote.messages().len()), (vec!["slowly a".into()], 1));
}

#[tokio::test]
async fn a_call_that_may_have_arrived_is_repeated_only_if_that_is_safe() {
    // The model makes the same call in each of its three steps that have calls.
    for (fault, idempotent, sends, told) in [
        (Fault::LostReply, false, 1, "Refused"),
        (Fault::LostReply, true, 9, "outcome is unknown"),
        (Fault::Status(StatusCode::FORBIDDEN), false, 3, "403"),
    ] {
        let mut world = World::new().await;
        world.app["agents"][0]["instruction"] = json!("Forever [[weather|pay]]");
        world.app["maxSteps"] = json!(4);
        world.set_tool(json!({"idempotent": idempotent}));
        world.remote.break_on("Send", fault);
        world.restart().await;
        assert_eq!(world.say("go").await.state(), TaskState::Failed);
        assert_eq!((world.model.count(), world.remote.messages().len()), (4, sends));
        assert!(world.model.outcomes()[0].contains(told), "{:?}", world.model.outcomes());
    }
}

#[tokio::test]
async fn an_answer_that_the_model_could_not_finish_says_so() {
    let mut world = World::new().await;
    let frame = json!({"choices": [{"delta": {"content": "First, turn"}, "finish_reason": "length"}]});
    let reply = ([("content-type", "text/event-stream")], format!("data: {frame}\n\ndata: [DONE]\n\n"));
    world.app["modelSettings"]["baseUrl"] = json!(listen(axum::Router::new().fallback(reply)).await);
    world.restart().await;
    assert_eq!(world.say("How?").await.text(), "First, turn\n[Cut: the model reached its output limit.]");
}
