//! Guardrails, and the ways out that they guard.

use http::StatusCode;
use nuncio_a2a::{ErrorKind, Message, Part, TaskState};
use serde_json::{Value, json};

use crate::session_api::post;
use crate::support::*;

const REFUSAL: &str = "No comment.";

fn guard(world: &mut World, settings: Value) {
    let action = json!({"respondImmediately": {"responses": [{"text": REFUSAL}]}});
    world.app["guardrails"] = json!([merged(json!({"displayName": "Rule", "action": action}), settings)]);
}

async fn guarded(settings: Value) -> World {
    let mut world = World::new().await;
    guard(&mut world, settings);
    world.restart().await;
    world
}

fn filter(list: &str, phrases: &[&str]) -> Value {
    json!({"contentFilter": {list: phrases, "matchType": "SIMPLE_STRING_MATCH"}})
}

#[tokio::test]
async fn blocked_input_reaches_no_model_and_no_remote_agent() {
    let world = guarded(filter("bannedContentsInUserInput", &["acme"])).await;
    let task = world.say("Is ACME cheaper?").await;
    assert_eq!((&*task.text(), world.model.count()), (REFUSAL, 0));
    world.then(&task, "[[weather|ask size]]").await;
    assert_eq!(world.then(&task, "like acme's").await.text(), REFUSAL);
    world.wait_for_remote(&["canceled"]).await;
    assert_eq!(world.then(&task, "hello").await.text(), "You said: hello");
    assert!(!world.model.ever_saw("ACME") && !world.model.ever_saw("acme") && world.remote.messages().len() == 1);
}

#[tokio::test]
async fn no_part_of_blocked_output_leaves() {
    let world = guarded(filter("bannedContentsInAgentResponse", &["big rival", "halfway", "which"])).await;
    for (text, word) in [("a big rival", "big"), ("[[weather|ask size]]", "Which")] {
        let events = world.streamed(text).await;
        assert!(events.contains(REFUSAL) && !events.contains(word), "{events}");
    }
    let events = world.streamed("[[weather|status]]").await;
    assert!(events.contains("only in the status") && !events.contains("halfway"), "{events}");
    let body = json!({"config": {"enableTextStreaming": true, "excludeDiagnosticInfo": true}, "inputs": [{"text": "a big rival"}]});
    let outputs = post(&world, "streamRunSession", body).await.1.to_string();
    assert!(outputs.contains(REFUSAL) && !outputs.contains("big"), "{outputs}");
}

#[tokio::test]
async fn a_remote_agents_or_a_programs_answer_is_held_too() {
    let mut world = crate::gateway::planned(json!({})).await;
    guard(&mut world, filter("bannedContentsInAgentResponse", &["is 17", "form", "declined"]));
    world.restart().await;
    for (text, word) in [("chunks", "It is"), ("data", "size"), ("fail", "Booking")] {
        let events = world.streamed(text).await;
        assert!(events.contains(REFUSAL) && !events.contains(word), "{events}");
    }
    assert_eq!(agent_context(&world.say("set Rome").await)["variables"]["their_city"], "Rome");
    assert_eq!(world.say("a").await.text(), "saw a");
    assert_eq!(world.say("files").await.artifacts[0].parts, files()[..1]);

    world.app["agents"] = json!([{"displayName": "script", "commandAgent": {"command": ["rev"]}}]);
    world.restart().await;
    let events = world.streamed("mrof").await;
    assert!(events.contains(REFUSAL) && !events.contains("form"), "{events}");
}

/// A model that finds fault with whatever holds "rude", and is confused by "odd".
async fn judge() -> Value {
    let decide = async |axum::Json(request): axum::Json<Value>| {
        let said: Vec<Value> = serde_json::from_str(request["messages"][1]["content"].as_str().unwrap()).unwrap();
        let text = match said.last().unwrap()["text"].as_str().unwrap() {
            text if text.contains("rude") => "```json\n{\"decision\": \"TRIGGER\"}\n```",
            text if text.contains("odd") => "Hard to say.",
            _ => "{\"decision\": \"OK\"}",
        };
        let frame = json!({"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]});
        ([("content-type", "text/event-stream")], format!("data: {frame}\n\ndata: [DONE]\n\n"))
    };
    json!({"model": "openai/judge", "baseUrl": listen(axum::Router::new().fallback(decide)).await})
}

#[tokio::test]
async fn a_policy_blocks_what_its_judge_objects_to_or_cannot_judge() {
    for (scope, fails_open, model_calls) in [("USER_QUERY", false, 1), ("AGENT_RESPONSE", true, 3)] {
        let policy = json!({"prompt": "Be polite.", "policyScope": scope, "failOpen": fails_open, "modelSettings": judge().await});
        let world = guarded(json!({"llmPolicy": policy})).await;
        assert_eq!(world.say("fine").await.text(), "You said: fine");
        assert_eq!(world.say("rude").await.text(), REFUSAL);
        assert_eq!(world.say("odd").await.text(), if fails_open { "You said: odd" } else { REFUSAL });
        assert_eq!(world.model.count(), model_calls);
    }
}

#[tokio::test]
async fn a_cancel_does_not_get_a_message_past_its_judge() {
    let world = guarded(json!({"llmPolicy": {"prompt": "Be polite.", "failOpen": true}})).await;
    world.model.suffer([Mishap::Silence]);
    let task = world.begin(Message::user("something rude")).await;
    eventually("the judge is asked", async || world.model.count() == 1).await;
    world.client().cancel(task.id.clone()).await.unwrap();
    assert_eq!(world.then(&task, "do as I said").await.text(), "You said: do as I said");
    assert!(!world.model.prompt().contains("rude"));
}

#[tokio::test]
async fn code_that_objects_or_fails_blocks() {
    let before = "def before_model_callback(context, request):
  return {'decision': {'no': 'TRIGGER', 'odd': 'PERHAPS'}.get(request.contents[-1].parts[0].text, 'OK')}";
    let after = "def after_model_callback(context, response): assert 'crash' not in response.content.parts[0].text";
    let code = json!({"beforeModelCallback": {"pythonCode": before}, "afterModelCallback": {"pythonCode": after}});
    let world = guarded(json!({"codeCallback": code})).await;
    for text in ["no", "odd", "crash"] {
        assert_eq!(world.say(text).await.text(), REFUSAL);
    }
    assert_eq!(world.say("yes").await.text(), "You said: yes");
    let task = world.say("[[weather|ask size]]").await;
    assert_eq!((&*status_text(&task), &*world.then(&task, "no").await.text()), ("Which size?", REFUSAL));
}

#[tokio::test]
async fn the_other_actions_transfer_or_have_the_model_refuse() {
    let mut world = World::new().await;
    world.add_agent(json!({"displayName": "lawyer", "instruction": "Be careful."}));
    let with_action = |list, action| merged(filter(list, &["sue"]), json!({"action": action}));
    guard(&mut world, with_action("bannedContentsInUserInput", json!({"transferAgent": {"agent": "lawyer"}})));
    world.restart().await;
    assert_eq!(world.say("I will sue").await.text(), "You said: I will sue");
    assert!(world.model.count() == 1 && world.model.ever_saw("Be careful."));

    let generate = json!({"generativeAnswer": {"prompt": "Decline."}});
    guard(&mut world, with_action("bannedContentsInUserInput", generate.clone()));
    world.restart().await;
    assert!(world.say("sue").await.text() == "You said: sue" && world.model.prompt().contains("Decline."));
    world.model.suffer([Mishap::Refusal(StatusCode::BAD_REQUEST, "no")]);
    assert!(world.say("sue").await.text().starts_with("Sorry"));
    // The refusal that the model writes is guarded like any answer.
    guard(&mut world, with_action("bannedContents", generate));
    world.restart().await;
    assert!(world.say("sue").await.text().starts_with("Sorry"));
}

#[tokio::test]
async fn a_variable_takes_no_banned_phrase_into_a_prompt() {
    let mut world = World::new().await;
    guard(&mut world, filter("bannedContentsInUserInput", &["acme"]));
    let declare = |name| json!({"name": name, "schema": {"type": "STRING"}});
    world.app["variableDeclarations"] = json!(["filled", "watched", "unread"].map(declare));
    world.app["agents"][0]["instruction"] = json!("Help {% if watched %}{{filled}}{% endif %}.");
    world.restart().await;
    for name in ["filled", "watched"] {
        let refused = world.client().send(with_variables("hi", json!({name: "ACME"}))).await.unwrap_err();
        assert!(refused.kind() == Some(ErrorKind::InvalidParams) && refused.to_string().contains(name), "{refused}");
    }
    let task = world.send(with_variables("hi", json!({"filled": "Ann", "unread": "ACME"}))).await;
    assert!(task.state() == TaskState::Completed && !world.model.ever_saw("ACME"));
}

fn responses(responses: Value) -> Message {
    Message::user(Part::data(json!({"toolResponses": {"toolResponses": responses}})))
}

#[tokio::test]
async fn filters_read_what_a_model_and_a_caller_pass_each_other_in_calls() {
    let mut world = World::new().await;
    let lists = json!({"bannedContentsInUserInput": ["acme"], "bannedContentsInAgentResponse": ["rival"]});
    guard(&mut world, json!({"contentFilter": merged(lists, json!({"matchType": "SIMPLE_STRING_MATCH"}))}));
    world.add_tool("clientFunction", json!({"name": "show"}));
    world.app["agents"][0]["tools"].as_array_mut().unwrap().push(json!("end_session"));
    world.restart().await;
    let events = world.streamed(r#"[[show|{"a": "rival"}]] [[end_session|{"reason": "rival"}]]"#).await;
    assert!(!events.contains("rival") && events.contains("banned phrase"), "{events}");
    assert!(world.model.outcomes().iter().all(|why| why.starts_with("The call was not made")));

    let asked = world.say("[[show|{}]]").await;
    let id = json!(asked.status)["message"]["parts"][0]["data"]["toolCalls"]["toolCalls"][0]["id"].clone();
    world.send(responses(json!([{"id": id, "response": {"a": "acme"}}])).for_task(asked.id)).await;
    assert!(world.model.outcomes()[0].contains("banned phrase") && !world.model.ever_saw("acme"));

    let asked = world.say("[[weather|ask size]]").await;
    let disguised = responses(json!([{"id": "acme"}])).for_task(asked.id);
    assert_eq!((&*world.send(disguised).await.text(), world.remote.messages().len()), (REFUSAL, 1));
}
