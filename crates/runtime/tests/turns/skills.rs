//! `QuerySkill` and the `skillId` hint.

use http::StatusCode;
use nuncio_a2a::{ErrorKind, Json, Message, Part};
use serde_json::{Value, json};

use crate::support::{Fault, HTTP, World, listen};

async fn shop() -> World {
    let mut world = World::new().await;
    world.add_agent(json!({"displayName": "clerk", "description": "Refunds invoices.", "instruction": "I AM CLERK"}));
    world.add_tool("agentTool", json!({"name": "desk", "agent": "clerk", "description": "Prints invoices."}));
    world.app["agents"][0]["childAgents"] = json!(["clerk"]);
    world.restart().await;
    world
}

async fn post(world: &World, path: &str, origin: &str, body: Value) -> (StatusCode, Value) {
    let request = HTTP.with(|http| http.client().post(format!("{}{path}", world.url())));
    let reply = request.header("origin", origin).json(&body).send().await.unwrap();
    (reply.status(), reply.json().await.unwrap())
}

async fn ranked(world: &World, query: &str) -> Value {
    let call = json!({"jsonrpc": "2.0", "id": 7, "method": "QuerySkill", "params": {"query": query}});
    let (_, reply) = post(world, "/", world.url(), call).await;
    let (_, ranking) = post(world, "/skills:query", world.url(), json!({"query": query})).await;
    assert_eq!(reply, json!({"jsonrpc": "2.0", "id": 7, "result": ranking}));
    let ids: Vec<_> = ranking["skills"].as_array().unwrap().iter().map(|skill| &skill["id"]).collect();
    assert_eq!(ranking["canHandle"], !ids.is_empty());
    json!(ids)
}

fn hinted(text: &str, skill: &str) -> Message {
    let mut message = Message::user(text);
    message.metadata.insert("skillId", json!(skill));
    message
}

#[tokio::test]
async fn skills_are_ranked_on_both_bindings() {
    let world = shop().await;
    assert!(world.card().await["capabilities"]["extensions"].to_string().contains("query-skill"));
    assert_eq!(ranked(&world, "refund my invoice").await, json!(["clerk", "desk"]));
    // Only the remote agent's own card speaks of rain.
    assert_eq!(ranked(&world, "is it raining?").await, json!(["weather"]));
    assert_eq!(ranked(&world, "juggle").await, json!([]));
    assert_eq!(world.model.count(), 0);
}

#[tokio::test]
async fn a_query_is_checked_and_guarded() {
    let world = shop().await;
    for bad in [json!({}), json!({"query": 1}), json!({"query": " "}), json!({"query": "a".repeat(70_000)})] {
        let (status, reply) = post(&world, "/skills:query", world.url(), bad).await;
        assert!(status == StatusCode::BAD_REQUEST && reply.to_string().contains("query"), "{reply}");
    }
    let unknown = post(&world, "/", world.url(), json!({"jsonrpc": "2.0", "id": 1, "method": "QuerySkills"})).await;
    assert_eq!(unknown.1["error"]["code"], -32601);
    let foreign = post(&world, "/skills:query", "https://elsewhere.example", json!({"query": "rain"})).await;
    assert_eq!(foreign.0, StatusCode::FORBIDDEN);
}

#[tokio::test]
async fn a_hint_skips_the_model_for_that_message() {
    let world = shop().await;
    let asked = world.send(hinted("ask city", "weather")).await;
    assert_eq!((&*world.then(&asked, "Oslo").await.text(), world.model.count()), ("ordered Oslo", 0));
    assert_eq!(world.then(&asked, "thanks").await.text(), "You said: thanks");

    for skill in ["desk", "clerk"] {
        let before = world.model.count();
        assert_eq!(world.send(hinted("add up", skill)).await.text(), "You said: add up");
        assert!(world.model.count() == before + 1 && world.model.prompt().contains("I AM CLERK"));
    }
    let refused = world.client().send(hinted("a", "juggling")).await.unwrap_err();
    assert_eq!(refused.kind(), Some(ErrorKind::InvalidParams));
    assert!(refused.to_string().contains(r#"["weather", "desk", "clerk"]"#), "{refused}");
}

#[tokio::test]
async fn a_gateway_answers_for_the_remote_agents_skills_and_passes_a_hint_on() {
    let mut world = crate::gateway::planned(json!({})).await;
    world.restart().await;
    crate::support::eventually("the skills come", async || world.card().await["name"] == "Remote").await;
    assert_eq!(ranked(&world, "rain").await, json!(["forecast"]));
    world.send(hinted("a", "forecast")).await;
    assert_eq!(world.remote.messages()[0]["metadata"], json!({"skillId": "forecast"}));
}

#[tokio::test]
async fn an_answer_that_no_model_reads_reaches_the_caller_whole_and_an_address_does_not() {
    let mut world = World::new().await;
    world.remote.break_on(".json", Fault::Status(StatusCode::NOT_FOUND));
    world.restart().await;
    let failed = world.send(hinted("a", "weather")).await.text();
    assert!(failed.contains("failed") && !failed.contains("127.0.0.1"), "{failed}");

    world.remote.mend();
    world.restart().await;
    assert_eq!(world.send(hinted("big", "weather")).await.text().len(), 200_000);
    world.app["modelSettings"] = json!({"model": "router"});
    world.restart().await;
    assert_eq!(world.say("big rain").await.text().len(), 200_000);

    let answer = json!({"role": "ROLE_AGENT", "messageId": "m", "parts": [{"text": "17 C"}, {"data": {"n": 3}}]});
    let reply = move |axum::Json(call): axum::Json<Value>| async move {
        axum::Json(json!({"jsonrpc": "2.0", "id": call["id"], "result": {"message": answer}}))
    };
    world.remote.stop_streaming();
    world.remote.card.lock()["supportedInterfaces"][0]["url"] =
        json!(listen(axum::Router::new().fallback(reply)).await);
    world.restart().await;
    let parts = world.say("rain").await.artifacts.into_iter().flat_map(|artifact| artifact.parts);
    assert_eq!(Vec::from_iter(parts), [Part::data(json!({"n": 3})), "17 C".into()]);
}

#[tokio::test]
async fn a_program_that_is_named_as_a_skill_keeps_its_data() {
    let mut world = World::new().await;
    let program = json!({"command": ["echo", r#"{"text": "Paid.", "data": {"n": 3}}"#], "jsonLines": true});
    world.add_agent(json!({"displayName": "till", "commandAgent": program}));
    world.add_tool("agentTool", json!({"name": "pay", "agent": "till", "description": "Pays."}));
    world.restart().await;
    let parts = world.send(hinted("a", "pay")).await.artifacts.into_iter().flat_map(|artifact| artifact.parts);
    assert_eq!(Vec::from_iter(parts), [Part::data(r#"{"n": 3}"#.parse::<Json>().unwrap()), "Paid.".into()]);
}
