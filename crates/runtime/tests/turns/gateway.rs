//! `remoteA2aAgent`: as the root agent, as a child and as a tool.

use http::StatusCode;
use nuncio_a2a::client::CallOptions;
use nuncio_a2a::wire::Dialect;
use nuncio_a2a::{ErrorKind, Event, Json, Message, Metadata, Part, Role, SendMessage, Task, TaskState};
use nuncio_runtime::AgentContext;
use serde_json::{Value, json};

use crate::support::*;

fn agent(config: Value) -> Value {
    json!({"displayName": "far", "description": "Far away.", "remoteA2aAgent": {"a2aConfig": config}})
}

/// Not yet serving.
pub(crate) async fn planned(settings: Value) -> World {
    let mut world = World::new().await;
    world.app = json!({"name": "gateway", "agents": [agent(merged(json!({"url": world.remote.url}), settings))]});
    world
}

async fn gateway() -> World {
    let mut world = planned(json!({})).await;
    world.restart().await;
    world
}

/// An app whose model may transfer to the remote agent, or ask it through `desk`.
async fn with_child() -> World {
    let mut world = World::new().await;
    world.add_agent(agent(json!({"url": world.remote.url})));
    world.add_tool("agentTool", json!({"name": "desk", "agent": "far"}));
    world.app["agents"][0]["childAgents"] = json!(["far"]);
    world.restart().await;
    world
}

const TRANSFER: &str = r#"[[transfer_to_agent|{"agent_name": "far"}]]"#;

async fn streamed(client: &nuncio_a2a::Client, message: Message) -> (Task, Vec<Event>) {
    let (mut stream, mut events) = (client.stream(message).await.unwrap(), Vec::new());
    while let Some(event) = stream.next().await {
        events.push(event.unwrap());
    }
    let Event::Task(mut task) = events[0].clone() else { panic!("{events:?}") };
    events.iter().for_each(|event| task.apply(event));
    (task, events)
}

#[tokio::test]
async fn every_client_dialect_reaches_every_remote_dialect() {
    let mut world = World::new().await;
    for remote in Dialect::ALL {
        let url = world.remote.own_url();
        let interface = json!({"url": url, "protocolBinding": remote.binding(), "protocolVersion": remote.version()});
        let config = json!({"agentCard": {"supportedInterfaces": [interface]}, "streamingEnabled": true});
        world.app = json!({"name": "gateway", "agents": [agent(config)]});
        world.restart().await;
        for dialect in Dialect::ALL {
            let cell = format!("{dialect} to {remote}");
            let client = client_of(world.url(), dialect.binding(), dialect.version(), true);
            let send = async |message: Message| match client.send(message).await.unwrap() {
                nuncio_a2a::client::Reply::Task(task) => task,
                other => panic!("{cell}: {other:?}"),
            };

            let (task, _) = streamed(&client, Message::user("chunks")).await;
            assert_eq!((task.state(), &*task.text()), (TaskState::Completed, "It is 17 C.\nTake a coat."), "{cell}");
            assert_eq!(status_text(&task), "Done.", "{cell}");

            let asked = send(Message::user("ask size")).await;
            assert_eq!((asked.state(), &*status_text(&asked)), (TaskState::InputRequired, "Which size?"), "{cell}");
            assert_eq!(send(Message::user("large").for_task(asked.id)).await.text(), "ordered large", "{cell}");

            let parts = [files(), vec![Part::data(json!({"n": 3}))]].concat();
            let mirrored = send(Message::new(Role::User, [vec!["mirror".into()], parts.clone()].concat())).await;
            assert_eq!(mirrored.artifacts[0].parts[1..], parts, "{cell}");

            let failed = send(Message::user("fail")).await;
            assert_eq!((failed.state(), &*status_text(&failed)), (TaskState::Failed, "Payment declined"), "{cell}");

            let waiting = send(Message::user("ask again")).await;
            assert_eq!(client.cancel(waiting.id).await.unwrap().state(), TaskState::Canceled, "{cell}");
            eventually(&cell, async || world.remote.count(TaskState::InputRequired).await == 0).await;
        }
    }
}

#[tokio::test]
async fn parts_chunks_and_metadata_pass_as_they_are_and_ids_do_not() {
    let world = gateway().await;
    let exact: Json = FORM.parse().unwrap();
    let mut request = SendMessage::from(with_variables("mirror", json!({"undeclared": 1})).in_context("chosen"));
    request.message.parts.push(Part::data(exact.clone()));
    request.message.metadata.insert("exact", exact.clone());
    request.metadata.insert("outer", json!(true));
    request.configuration.accepted_output_modes = vec!["text/plain".into()];
    let task = world.send(request.clone()).await;
    assert_eq!((&task.artifacts[0].parts, &task.metadata), (&request.message.parts, &request.message.metadata));
    assert_eq!(task.artifacts[0].name.as_deref(), Some("Mirror"));

    let sent = &world.remote.named("Send")[0].params;
    assert_eq!(
        (&sent["metadata"], &sent["configuration"]["acceptedOutputModes"][0]),
        (&json!({"outer": true}), &json!("text/plain"))
    );
    for id in ["chosen", &request.message.message_id, &task.id] {
        assert!(!sent.to_string().contains(id), "{sent}");
    }

    let (_, events) = streamed(&world.client(), Message::user("chunks")).await;
    let chunks = events.iter().filter_map(|event| match event {
        Event::Artifact(update) => Some((update.artifact.artifact_id.as_str(), update.artifact.text(), update.append)),
        _ => None,
    });
    let expected = [("a", "It is ".into(), false), ("b", "Take a coat.".into(), false), ("a", "17 C.".into(), true)];
    assert_eq!(Vec::from_iter(chunks), expected);

    let (_, events) = streamed(&world.client(), Message::user("status")).await;
    let notes = events.iter().filter_map(|event| match event {
        Event::Status(update) => update.status.message.as_ref().map(|note| (note.text(), note.metadata.clone())),
        _ => None,
    });
    let expected = ["halfway there", "only in the status"].map(|text| (text.to_owned(), Metadata::default()));
    assert_eq!(Vec::from_iter(notes), expected);
}

#[tokio::test]
async fn every_ending_is_the_remote_agents_own() {
    for streams in [true, false] {
        let mut world = planned(json!({})).await;
        world.remote.card.lock()["capabilities"]["streaming"] = json!(streams);
        world.restart().await;
        for (text, state, said, artifacts) in [
            ("fail", TaskState::Failed, "Payment declined", "Booking made for"),
            ("reject", TaskState::Rejected, "Not my job", ""),
            ("quit", TaskState::Canceled, "Called off", ""),
            ("message", TaskState::Completed, "a bare message", ""),
            ("signin", TaskState::AuthRequired, "Sign in at https://login.example", ""),
        ] {
            let task = world.say(text).await;
            assert_eq!((task.state(), &*status_text(&task), &*task.text()), (state, said, artifacts));
        }
        let form = world.say("form").await;
        assert_eq!(world.then(&form, "yes").await.text(), "drafted\nordered yes");
        let signing = world.say("signin").await;
        world.remote.open_gate();
        assert_eq!(world.wait_for(&signing, TaskState::Completed).await.text(), "signed in");
    }
}

#[tokio::test]
async fn a_session_keeps_its_context_and_refers_to_its_own_tasks_only() {
    let mut world = gateway().await;
    let (first, strangers) = (world.say("one").await, world.say("other").await);
    world.restart().await;
    let mut message = Message::user("two").in_context(first.context_id.clone());
    message.reference_task_ids = vec![strangers.id, first.id.clone(), "guessed".into()];
    world.send(message).await;

    let theirs = world.remote.tasks().await.into_iter().find(|task| task.history[0].text() == "one").unwrap();
    let sent = &world.remote.messages()[2];
    assert_eq!((&sent["contextId"], &sent["referenceTaskIds"]), (&json!(theirs.context_id), &json!([theirs.id])));

    assert_eq!(agent_context(&world.then(&first, "close Rome").await)["sessionMetadata"]["closed"], true);
    let refused = world.client().send(Message::user("more").in_context(first.context_id)).await.unwrap_err();
    assert_eq!(refused.kind(), Some(ErrorKind::UnsupportedOperation));
}

#[tokio::test]
async fn a_message_to_a_working_task_does_not_overwrite_the_first_answer() {
    let world = gateway().await;
    let task = world.begin_until_held("hold a").await;
    world.begin(Message::user("b").for_task(task.id.clone())).await;
    world.remote.open_gate();
    assert_eq!(world.wait_for(&task, TaskState::Completed).await.text(), "held a\nsaw b");
}

#[tokio::test]
async fn with_variables_of_its_own_only_the_mapped_ones_cross() {
    let mappings = json!({
        "inputVariableMapping": {"their_units": "units"},
        "outputVariableMapping": {"their_city": "city"},
        "contextId": "$context.variables.room",
    });
    let mut world = planned(mappings).await;
    let declare = |name| json!({"name": name, "schema": {"type": "STRING"}});
    world.app["variableDeclarations"] = json!(["units", "city", "room"].map(declare));
    world.restart().await;
    let task = world.send(with_variables("set Rome", json!({"units": "metric", "room": "r1", "role": "x"}))).await;
    let sent = &world.remote.messages()[0];
    assert_eq!(
        (&agent_context(sent)["variables"], &sent["contextId"]),
        (&json!({"their_units": "metric"}), &json!("r1"))
    );
    assert_eq!(agent_context(&task)["variables"], json!({"units": "metric", "room": "r1", "city": "Rome"}));
}

#[tokio::test]
async fn a_restart_reattaches_and_repeats_no_chunk() {
    let mut world = gateway().await;
    let task = world.begin_until_held("drip").await;
    world.restart().await;
    eventually("the task is followed again", async || !world.remote.named("Subscribe").is_empty()).await;
    world.remote.open_gate();
    assert_eq!(world.wait_for(&task, TaskState::Completed).await.text(), "before after");
    assert_eq!(world.remote.messages().len(), 1);
}

#[tokio::test]
async fn a_cancel_or_a_time_out_reaches_the_remote_agent() {
    let mut world = gateway().await;
    let task = world.begin_until_held("hold a").await;
    world.client().cancel(task.id).await.unwrap();
    world.wait_for_remote(&["canceled"]).await;

    world.app["agents"][0]["remoteA2aAgent"]["a2aConfig"]["timeout"] = json!("1s");
    world.restart().await;
    let task = world.say("hold b").await;
    assert!(task.state() == TaskState::Failed && status_text(&task).contains("timed out"), "{task:?}");
    world.wait_for_remote(&["canceled", "canceled"]).await;
}

#[tokio::test]
async fn a_cancel_reaches_an_agent_that_does_not_stream() {
    let mut world = planned(json!({})).await;
    world.remote.stop_streaming();
    world.restart().await;
    let task = world.begin_until_held("hold a").await;
    world.client().cancel(task.id).await.unwrap();
    world.wait_for_remote(&["canceled"]).await;
}

#[tokio::test]
async fn an_answer_and_a_stream_are_bounded() {
    let world = gateway().await;
    for (text, why) in [("flood", "larger than 1048576 bytes"), ("churn", "longer than can be stored")] {
        let task = world.begin(Message::user(text)).await;
        eventually("the remote task is canceled", async || {
            world.remote.tasks().await.iter().any(|task| task.history[0].text() == text && task.state().is_terminal())
        })
        .await;
        let task = world.get(&task).await;
        assert!(task.state() == TaskState::Failed && status_text(&task).contains(why), "{:?}", task.status);
    }
}

#[tokio::test]
async fn the_remote_agent_gets_the_apps_credential_and_the_caller_never_does() {
    let mut world = planned(with_key("env:CARGO_PKG_NAME")).await;
    world.restart().await;
    let mut options = CallOptions::default();
    options.public_headers.insert("authorization", "Bearer callers-own".parse().unwrap());
    streamed(&world.client().with(options), Message::user("a")).await;
    let headers = &world.remote.named("Send")[0].headers;
    assert_eq!((headers["x-key"].to_str().unwrap(), headers.get("authorization")), (env!("CARGO_PKG_NAME"), None));

    world.remote.break_on("Send", Fault::Status(StatusCode::UNAUTHORIZED));
    let task = world.say("b").await;
    assert!(task.state() == TaskState::Failed && !json!(task).to_string().contains(env!("CARGO_PKG_NAME")), "{task:?}");
}

#[tokio::test]
async fn the_session_api_gives_the_remote_agents_words_as_text() {
    let world = gateway().await;
    for (text, answer) in [("chunks", "It is 17 C.\nTake a coat."), ("message", "a bare message")] {
        let url = format!("{}/v1/projects/p/locations/l/apps/gateway/sessions/{text}:runSession", world.url());
        let request = HTTP.with(|http| http.client().post(url)).json(&json!({"inputs": [{"text": text}]}));
        let reply: Value = request.send().await.unwrap().json().await.unwrap();
        assert_eq!(reply["outputs"][0]["text"], answer, "{reply}");
    }
}

#[tokio::test]
async fn a_gateway_that_becomes_a_model_agent_has_no_empty_turns_in_its_prompt() {
    let mut world = gateway().await;
    let first = world.say("one").await;
    let model = json!({"model": "openai/scripted", "baseUrl": world.model.url});
    world.app["agents"][0] = json!({"displayName": "near", "modelSettings": model});
    world.restart().await;
    assert_eq!(world.then(&first, "two").await.text(), "You said: two");
    assert!(!world.model.prompt().contains("assistant"), "{}", world.model.prompt());
}

#[tokio::test]
async fn a_relayed_send_takes_two_commits() {
    let mut world = planned(json!({})).await;
    world.remote.stop_streaming();
    let (store, commits) = world.reopen().await.crashing_at(usize::MAX, false);
    world.serve_on(store).await;
    world.say("a").await;
    assert_eq!(*commits.borrow(), 2);
}

#[tokio::test]
async fn hops_are_counted_and_limited() {
    let world = gateway().await;
    for (hops, state) in [(7, TaskState::Completed), (8, TaskState::Failed)] {
        let mut options = CallOptions::default();
        options.public_headers.insert("nuncio-hops", hops.into());
        let (task, _) = streamed(&world.client().with(options), Message::user("a")).await;
        assert_eq!((task.state(), status_text(&task).contains("hop limit")), (state, hops == 8));
    }
    let hops: Vec<_> = world.remote.named("Send").iter().map(|sent| sent.headers["nuncio-hops"].clone()).collect();
    assert_eq!(hops, ["8"]);
}

#[tokio::test]
async fn the_card_follows_a_remote_agent_that_was_down_and_never_says_where_it_is() {
    let mut world = planned(json!({})).await;
    let extension = json!({"uri": "https://ui.example/v1", "required": true});
    world.remote.card.lock()["capabilities"]["extensions"] = json!([extension]);
    world.remote.card.lock()["documentationUrl"] = json!(world.remote.url);
    world.remote.break_on(".json", Fault::Status(StatusCode::BAD_GATEWAY));
    world.restart().await;
    let (task, inner) = (world.say("a").await, world.remote.url.trim_start_matches("http://"));
    assert!(task.state() == TaskState::Failed && !status_text(&task).contains(inner), "{task:?}");

    world.remote.mend();
    eventually("the skills come", async || world.card().await["skills"][0]["id"] == "forecast").await;
    let card = world.card().await;
    assert!(!card.to_string().contains(inner), "{card}");
    assert_eq!([&card["name"], &card["description"], &card["url"]], ["Remote", "Far away.", world.url()]);

    assert_eq!(world.client().send(Message::user("a")).await.unwrap_err().kind(), Some(ErrorKind::ExtensionRequired));
    let mut options = CallOptions::default();
    options.extensions = vec!["https://ui.example/v1".into()];
    world.client().with(options).send(Message::user("a")).await.unwrap();
    assert_eq!(world.remote.named("Send")[0].headers["a2a-extensions"], "https://ui.example/v1");
}

#[tokio::test]
async fn a_child_has_the_conversation_until_it_closes_it() {
    let world = with_child().await;
    let first = world.say(TRANSFER).await;
    assert!(first.text().ends_with(&format!("saw {TRANSFER}")), "{first:?}");
    assert_eq!(world.then(&first, "ask size").await.state(), TaskState::InputRequired);
    assert_eq!(world.then(&first, "large").await.text(), "ordered large");
    let closing = world.then(&first, "close Rome").await;
    assert_eq!(agent_context(&closing), json!({"variables": {}, "sessionMetadata": {"closed": false}}));
    assert_eq!(world.model.count(), 1);

    assert_eq!(world.then(&first, "back").await.text(), "You said: back");
    assert!(world.model.prompt().contains("ordered large"));
    world.then(&first, TRANSFER).await;
    let contexts: Vec<_> = world.remote.messages().iter().map(|sent| sent.get("contextId").is_some()).collect();
    assert_eq!(contexts, [false, true, true, true, false]);
    assert!(world.remote.messages()[0]["metadata"].get(AgentContext::KEY).is_some());
}

#[tokio::test]
async fn a_child_that_cannot_be_reached_gives_the_session_back() {
    let world = with_child().await;
    world.remote.break_on("Send", Fault::Status(StatusCode::FORBIDDEN));
    let task = world.say(TRANSFER).await;
    assert_eq!((task.state(), &*status_text(&task)), (TaskState::Failed, "The remote agent answered with HTTP 403."));
    assert_eq!(world.then(&task, "hello").await.text(), "You said: hello");
}

#[tokio::test]
async fn as_a_tool_it_answers_the_model() {
    let world = with_child().await;
    let asked = world.say(r#"[[desk|{"request": "ask size"}]] [[desk|{"request": "fail"}]]"#).await;
    assert_eq!(status_text(&asked), "Which size?");
    let task = world.then(&asked, "large").await;
    assert_eq!(
        (world.model.outcomes(), task.artifacts.len()),
        (vec!["ordered large".into(), "Payment declined".into()], 1)
    );
}

#[tokio::test]
async fn a_cancel_reaches_a_turn_that_is_first_sent_after_a_restart() {
    let mut world = planned(json!({})).await;
    world.remote.stop_streaming();
    world.restart().await;
    let first = world.begin_until_held("hold a").await;
    let queued = world.begin(Message::user("hold b").in_context(first.context_id.clone())).await;
    world.restart().await;
    world.client().cancel(first.id).await.unwrap();
    eventually("its remote task is known", async || status_text(&world.get(&queued).await) == "halfway there").await;
    world.client().cancel(queued.id).await.unwrap();
    world.wait_for_remote(&["canceled", "canceled"]).await;
}

#[tokio::test]
async fn a_message_that_is_sent_again_after_a_restart_is_the_same_request() {
    let mut world = planned(json!({"idempotent": true})).await;
    world.remote.stop_streaming();
    world.remote.break_on("Send", Fault::Silence);
    world.restart().await;
    let task = world.begin(Message::user("a")).await;
    eventually("the call is made", async || world.remote.messages().len() == 1).await;
    world.remote.mend();
    world.restart().await;
    world.wait_for(&task, TaskState::Completed).await;
    let sent = world.remote.named("Send");
    assert_eq!(sent[0].params, sent[1].params);
}

fn with_key(secret: &str) -> Value {
    let key = json!({"keyName": "x-key", "requestLocation": "HEADER", "apiKeySecretVersion": secret});
    json!({"apiAuthentication": {"apiKeyConfig": key}})
}

#[tokio::test]
async fn a_former_address_gets_a_cancel_and_neither_the_answer_nor_a_credential() {
    let (mut world, other) = (planned(with_key("env:CARGO_PKG_NAME")).await, Remote::start().await);
    world.restart().await;
    let asked = world.say("ask size").await;
    world.app["agents"][0]["remoteA2aAgent"]["a2aConfig"]["url"] = json!(other.url);
    world.restart().await;
    let task = world.then(&asked, "large").await;
    assert!(task.state() == TaskState::Failed && status_text(&task).contains("was not sent"), "{task:?}");
    world.wait_for_remote(&["canceled"]).await;
    assert!(!world.remote.named("Cancel")[0].headers.contains_key("x-key"));
    assert_eq!((world.remote.messages().len(), other.messages().len()), (1, 0));
    assert_eq!(world.then(&asked, "anew").await.text(), "saw anew");
}

#[tokio::test]
async fn an_error_at_the_start_names_the_agent_as_the_app_file_does() {
    let why = planned(with_key("env:NUNCIO_TEST_UNSET")).await.host().await.err().unwrap().to_string();
    assert!(why.starts_with(r#"app "gateway", agent "far": cannot read the secret"#), "{why}");
}
