//! Streams whose credential stops being good.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryStreamExt};
use nuncio_a2a::client::{CallOptions, ClientError, Credentials, Events, Http, Proof, Secrets, Settings};
use nuncio_a2a::{Client, Dialect, ErrorKind, Event, Message, TaskState};
use nuncio_server::{ApiKeys, App, Running, Server, Store};
use parking_lot::Mutex;
use url::Url;

use crate::support::*;

/// Longer than the server relies on a check.
const A_MOMENT: Duration = Duration::from_millis(1100);

struct Key(Mutex<&'static str>);

impl Credentials for Key {
    fn proof<'a>(&'a self, _: &'a Url) -> BoxFuture<'a, Result<Proof, ClientError>> {
        let mut proof = Proof::default();
        proof.headers.insert("x-api-key", self.0.lock().parse().unwrap());
        async { Ok(proof) }.boxed()
    }

    fn renew<'a>(&'a self, _: &'a Url, _: &'a Proof) -> BoxFuture<'a, Result<Option<Proof>, ClientError>> {
        async { Ok(None) }.boxed()
    }

    fn secrets(&self) -> Secrets {
        Secrets::default()
    }
}

fn guarded(script: &Script, keys: &[(&str, &str)]) -> App {
    script.app().with_authenticator(ApiKeys::new(keys.iter().copied()).unwrap())
}

async fn stream(server: &Running, dialect: Dialect, key: &'static str) -> (Events, Arc<Key>) {
    let (mut settings, mut options, key) = (Settings::default(), CallOptions::default(), Arc::new(Key(key.into())));
    settings.dialect = Some(dialect);
    options.credentials = Some(key.clone());
    let client = Client::from_address(&Http::new(Default::default()).unwrap(), server.url(), settings).unwrap();
    (client.with(options).stream(Message::user("hold private")).await.unwrap(), key)
}

#[tokio::test]
async fn a_reload_ends_the_streams_of_a_withdrawn_key_and_a_client_with_a_new_one_goes_on() {
    let script = Script::new();
    let app = guarded(&script, &[("kept", "k"), ("gone", "g"), ("moved", "m"), ("renewed", "old")]);
    let (server, _) = start(Server::new(app).store(Store::memory())).await;
    let (mut ending, mut lasting) = (Vec::new(), Vec::new());
    for dialect in
        [Dialect::JsonRpc1, Dialect::Rest1].into_iter().chain(cfg!(feature = "grpc").then_some(Dialect::Grpc1))
    {
        ending.push((stream(&server, dialect, "g").await.0, ErrorKind::Unauthenticated));
        ending.push((stream(&server, dialect, "m").await.0, ErrorKind::TaskNotFound));
        lasting.push(stream(&server, dialect, "k").await.0);
        let (events, key) = stream(&server, dialect, "old").await;
        *key.0.lock() = "new";
        lasting.push(events);
    }
    server.replacer().replace(guarded(&script, &[("kept", "k"), ("another", "m"), ("renewed", "new")])).unwrap();
    tokio::time::sleep(A_MOMENT).await;
    (0..ending.len() + lasting.len()).for_each(|_| script.release());

    for (mut events, kind) in ending {
        let error = loop {
            match events.next().await.unwrap() {
                Ok(event) => assert!(event.state().is_some_and(|state| !state.is_settled()), "{event:?}"),
                Err(error) => break error,
            }
        };
        assert_eq!(error.kind(), Some(kind), "{error}");
    }
    for events in lasting {
        let events: Vec<_> = events.try_collect().await.unwrap();
        let Event::Task(mut task) = events[0].clone() else { panic!("{events:?}") };
        events.iter().for_each(|event| task.apply(event));
        assert_eq!((task.state(), &*task.text()), (TaskState::Completed, "private"));
    }
}
