//! What the client writes, a server reads, and the other way round, in each JSON dialect.

use std::sync::{Arc, LazyLock};

use axum::body::Body;
use nuncio_a2a::client::{Http, Reply, Settings};
use nuncio_a2a::wire::{Dialect, read_push};
use nuncio_a2a::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::runtime::Runtime;

use crate::arbitrary;
use crate::stand_in::*;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
static HTTP: LazyLock<Http> = LazyLock::new(|| http_with(|_| ()));

const LOSSLESS: [Dialect; 4] = [Dialect::JsonRpc1, Dialect::Rest1, Dialect::JsonRpc03, Dialect::Rest03];

fn client_of(agent: &StandIn, dialect: Dialect) -> Client {
    inline_with(&HTTP, card(&agent.url, dialect), Settings::default())
}

/// The send as the server read it, and the reply as the client read it.
fn exchange(dialect: Dialect, send: &SendMessage, reply: &Task) -> (wire::Call, Task) {
    RUNTIME.block_on(async {
        let reply = reply.clone();
        let agent = StandIn::start(move |seen| seen.respond(reply.clone())).await;
        let Reply::Task(task) = client_of(&agent, dialect).send(send.clone()).await.unwrap() else { panic!() };
        (agent.seen()[0].read().1, task)
    })
}

fn parts(task: &Task) -> Vec<&Vec<Part>> {
    let messages = task.history.iter().chain(&task.status.message).map(|message| &message.parts);
    messages.chain(task.artifacts.iter().map(|artifact| &artifact.parts)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn sends_and_tasks_survive(
        message in arbitrary::message(),
        fields in (arbitrary::metadata(), any::<bool>(), proptest::option::of(1..9_u32)),
        task in arbitrary::task(),
    ) {
        let mut send = SendMessage::from(message);
        (send.metadata, send.configuration.return_immediately, send.configuration.history_length) = fields;
        for dialect in LOSSLESS {
            prop_assert_eq!(exchange(dialect, &send, &task), (Request::Send(send.clone()).into(), task.clone()));
        }
        let (call, read) = exchange(Dialect::JsonRpc01, &send, &task);
        let Request::Send(got) = call.request else { panic!() };
        prop_assert_eq!((&got.message.parts, &got.metadata), (&send.message.parts, &send.metadata));
        prop_assert!(send.message.task_id.is_none_or(|id| call.chosen_task_id == Some(id)));
        prop_assert_eq!((parts(&read), &read.metadata), (parts(&task), &task.metadata));
    }

    #[test]
    fn events_survive_streams_and_pushes(event in arbitrary::event()) {
        for dialect in LOSSLESS {
            prop_assert_eq!(&read_push(&dialect.write_push(&event).1)?, &event);
            let events = [Event::Task(task(TaskState::Working, "")), event.clone()];
            let second = RUNTIME.block_on(async {
                let agent = StandIn::start(move |seen| event_stream(seen.frames(None, &events), Then::Close)).await;
                let mut events = client_of(&agent, dialect).subscribe("t").await.unwrap();
                events.next().await;
                events.next().await.unwrap().unwrap()
            });
            prop_assert_eq!(&second, &event);
        }
    }

    #[test]
    fn a_task_pushed_in_0_1_keeps_its_parts(task in arbitrary::task()) {
        let Event::Task(read) = read_push(&Dialect::JsonRpc01.write_push(&Event::Task(task.clone())).1)? else { panic!() };
        prop_assert_eq!((parts(&read), &read.context_id), (parts(&task), &task.context_id));
    }
}

#[tokio::test]
async fn numbers_are_never_rounded() {
    let json: Json = r#"{"big":123456789012345678901234567890,"n":3,"x":1.10}"#.parse().unwrap();
    let mut message =
        Message::new(Role::User, vec![Part::data(json.clone()), Part::data("1e400".parse::<Json>().unwrap())]);
    message.metadata.insert("m", json);
    let agent = StandIn::start(|seen| {
        let Request::Send(send) = seen.read().1.request else { panic!() };
        let mut task = task(TaskState::Completed, "");
        task.history.push(send.message);
        seen.respond(task)
    })
    .await;
    for dialect in JSON_DIALECTS {
        let Reply::Task(task) = agent.client(dialect).send(message.clone()).await.unwrap() else { panic!() };
        assert_eq!((&task.history[0].parts, &task.history[0].metadata), (&message.parts, &message.metadata));
    }
}

#[tokio::test]
async fn the_other_operations_survive_with_awkward_ids() {
    let id = TaskId::from("a/b:cancel?é %");
    let mut config = PushConfig::new("https://hook.example/");
    (config.id, config.task_id, config.token) = (Some("c/1".into()), Some(id.clone()), Some("token".into()));
    config.authentication = Some(PushAuthentication::new("Bearer", "secret"));
    let page = PushConfigPage::new(vec![config.clone()], String::new());
    let stored = Arc::new((config.clone(), page.clone()));
    for dialect in LOSSLESS {
        let stored = stored.clone();
        let agent = StandIn::start(move |seen| {
            let (responder, call) = seen.read();
            let response = match call.request {
                Request::SetPush(_) | Request::GetPush(..) => Response::PushConfig(stored.0.clone()),
                Request::ListPush(_) => Response::PushConfigs(stored.1.clone()),
                Request::DeletePush(..) => Response::Deleted,
                Request::ExtendedCard => Response::Card(AgentCard::new("fuller", "").into()),
                _ => Response::Task(task(TaskState::Canceled, "").into()),
            };
            responder.response(&response).map(Body::from)
        })
        .await;
        let client = agent.client(dialect);
        let mut get = GetTask::from(id.clone());
        get.history_length = Some(2);
        assert_eq!(client.get(get.clone()).await.unwrap(), task(TaskState::Canceled, ""));
        assert_eq!(client.cancel(id.clone()).await.unwrap().state(), TaskState::Canceled);
        assert_eq!(client.set_push(id.clone(), config.clone()).await.unwrap(), config);
        assert_eq!(client.get_push(id.clone(), "c/1").await.unwrap(), config);
        assert_eq!(client.list_push(id.clone()).await.unwrap(), page);
        client.delete_push(id.clone(), "c/1").await.unwrap();
        assert_eq!(client.extended_card().await.unwrap().name, "fuller");
        let expected = [
            Request::Get(get),
            Request::Cancel(id.clone()),
            Request::SetPush(config.clone()),
            Request::GetPush(id.clone(), Some("c/1".into())),
            Request::ListPush(id.clone().into()),
            Request::DeletePush(id.clone(), "c/1".into()),
            Request::ExtendedCard,
        ];
        assert_eq!(Vec::from_iter(agent.seen().iter().map(|seen| seen.read().1.request)), expected, "{dialect}");
    }
}

#[tokio::test]
async fn a_list_carries_its_filters_and_the_tenant() {
    let mut list = ListTasks::default();
    (list.context_id, list.status, list.include_artifacts) = (Some("a&b".into()), TaskState::Working, true);
    (list.page_size, list.page_token, list.history_length) = (Some(2), Some("+/=".into()), Some(0));
    list.status_timestamp_after = Timestamp::from_micros(1000);
    let agent = StandIn::start(|seen| {
        let tasks = vec![task(TaskState::Working, "x").into(); 2];
        let page = TaskPage::new(tasks, "next".into(), 2, 3);
        seen.read().0.response(&Response::Tasks(page)).map(Body::from)
    })
    .await;
    for dialect in [Dialect::JsonRpc1, Dialect::Rest1] {
        let mut card = card(&agent.url, dialect);
        card["supportedInterfaces"][0]["tenant"] = "a b".into();
        let page = inline(card).list(list.clone()).await.unwrap();
        assert_eq!((page.tasks.len(), &*page.next_page_token, page.total_size), (2, "next", 3));
        let call = agent.seen().pop().unwrap().read().1;
        assert_eq!((call.request, call.tenant), (Request::List(list.clone()), Some("a b".into())));
    }
    let error = agent.client(Dialect::JsonRpc03).list(list).await.unwrap_err();
    assert_eq!((error.kind(), agent.seen().len()), (Some(ErrorKind::UnsupportedOperation), 2));
}

#[tokio::test]
async fn errors_keep_their_kind() {
    use ErrorKind::*;
    for kind in [InvalidParams, Internal, TaskNotFound, TaskNotCancelable, UnsupportedOperation, Forbidden, TooLarge] {
        let agent = StandIn::start(move |seen| seen.refuse(kind)).await;
        for dialect in JSON_DIALECTS {
            let error = client_of(&agent, dialect).send(Message::user("x")).await.unwrap_err();
            assert_eq!(error.protocol(), Some(&Error::new(kind, "refused")), "{dialect}");
            assert_eq!(error.may_have_arrived(), kind == Internal, "{dialect} {kind:?}");
        }
    }
}
