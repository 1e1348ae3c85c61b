//! What the PostgreSQL store must do besides.

#[path = "../../../tests/server/database.rs"]
pub(super) mod database;

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::join_all;
use nuncio_a2a::{TaskId, TaskState};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use self::database::{Database, empty_schema, sql};
use super::{commit, first, ids, next, ours, turn};
use crate::store::{Depth, Filter, Holder, News, Store, StoreError, Write};

const TERM: i64 = 600_000_000;

pub(super) async fn replica(url: &str) -> Store {
    let store = Store::postgres(url).await.unwrap();
    renew(&store).await.unwrap();
    store
}

async fn renew(store: &Store) -> Option<i64> {
    store.0.cluster().unwrap().renew(TERM).await.unwrap()
}

async fn refusal(url: &str) -> String {
    Store::postgres(url).await.err().unwrap_or_else(|| panic!("{url} was opened")).to_string()
}

#[tokio::test]
async fn replicas_that_start_together_make_one_store_and_refuse_a_newer_one() {
    let url = empty_schema();
    assert_eq!(Store::usage_in_postgres(&url).await.unwrap(), []);
    let stores = join_all((0..4).map(|_| replica(&url))).await;
    assert!(stores.iter().all(|store| store.0.id() == stores[0].0.id()));
    commit(&*stores[0].0, &[&Write { usage: vec![(1, "turns", 2)], ..first("t", TaskState::Completed, 1) }]).await;
    assert_eq!(Store::usage_in_postgres(&url).await.unwrap()[0].count, 2);
    sql(&url, "UPDATE nuncio_store SET format = 99");
    assert!(matches!(Store::postgres(&url).await, Err(StoreError::TooNew { found: 99, .. })));
    assert!(matches!(Store::usage_in_postgres(&url).await, Err(StoreError::TooNew { .. })));
}

#[tokio::test]
async fn a_lease_keeps_others_out_until_its_holder_is_given_up_which_is_for_good() {
    let (url, app) = (empty_schema(), Arc::from("app"));
    let a = replica(&url).await;
    let begun = first("t", TaskState::Working, 1);
    let done = next(&begun, TaskState::Completed, 2);
    commit(&*a.0, &[&begun]).await;
    let b = replica(&url).await;
    assert_eq!((commit(&*b.0, &[&done]).await, b.0.claim(&app, 0).await.unwrap()), (vec![false], vec![]));

    // A replica that has just come, or come back, gives nobody up.
    sql(&url, "UPDATE nuncio_replicas SET expires = now()");
    renew(&b).await;
    assert_eq!(b.0.claim(&app, 0).await.unwrap(), []);
    sql(&url, "UPDATE nuncio_replicas SET steady = now() - interval '1 day'");
    renew(&b).await;
    assert_eq!(commit(&*a.0, &[&done, &first("u", TaskState::Working, 1)]).await, [false, false]);
    assert_eq!(b.0.claim(&app, 0).await.unwrap(), [(ours(), TaskId::from("t"))]);
    assert_eq!((renew(&a).await.is_some(), renew(&a).await.is_some()), (false, true));
    assert_eq!(commit(&*a.0, &[&done]).await, [false]);
    assert_eq!(b.0.read(&ours(), &"t".into(), Depth::Public).await.unwrap().unwrap().holder, Holder::Us);

    let cluster = b.0.cluster().unwrap();
    a.0.cluster().unwrap().post_errand(&"t".into(), b"errand").await.unwrap();
    while cluster.news().await != News::Errand {}
    assert_eq!(a.0.cluster().unwrap().take_errands().await.unwrap(), []);
    assert_eq!(cluster.take_errands().await.unwrap(), [("t".into(), "errand".into())]);
    cluster.leave().await.unwrap();
    assert_eq!(a.0.claim(&app, 0).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_write_whose_name_has_been_taken_or_that_cannot_fit_is_refused_alone() {
    let store = replica(&empty_schema()).await.0;
    let (winner, mut loser) = (turn("winner", "c", 1), turn("loser", "c", 2));
    loser.names[0].name = "winner".into();
    let huge = turn("huge", &(0..200).map(|_| nuncio_a2a::new_id()).collect::<String>(), 3);
    assert_eq!(commit(&*store, &[&huge, &winner, &loser]).await, [false, true, false]);
    assert_eq!(ids(&*store, Filter::default()).await, (vec!["winner".into()], 1));
}

#[tokio::test]
async fn a_group_whose_reply_was_lost_is_stored_once() {
    let store = replica(&empty_schema()).await.0;
    commit(&*store, &[&first("before", TaskState::Completed, 1)]).await;
    let group: Arc<[Write]> = [first("t", TaskState::Completed, 2)].into();
    let mut attempt = store.commit(group.clone());
    assert!(attempt.as_mut().now_or_never().is_none());
    while ids(&*store, Filter::default()).await.1 < 2 {}
    drop(attempt);
    assert_eq!(store.commit(group).await.unwrap(), [true]);
    assert_eq!(ids(&*store, Filter::default()).await.1, 2);
}

#[tokio::test]
async fn a_pooler_that_drops_notifications_is_refused() {
    let url = empty_schema();
    let database = url.split(['@', '/']).nth(3).unwrap().to_owned();
    let pooler = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let through = format!("{}&sslmode=disable", url.replace(&database, &pooler.local_addr().unwrap().to_string()));
    tokio::spawn(async move {
        while let Ok((client, _)) = pooler.accept().await {
            let (mut requests, mut client) = client.into_split();
            let (mut replies, mut server) = TcpStream::connect(&database).await.unwrap().into_split();
            tokio::spawn(async move { tokio::io::copy(&mut requests, &mut server).await });
            tokio::spawn(async move {
                while let (Ok(kind), Ok(length)) = (replies.read_u8().await, replies.read_u32().await) {
                    let mut body = vec![0; length as usize - 4];
                    replies.read_exact(&mut body).await.unwrap();
                    if kind != b'A' {
                        client.write_all(&[&[kind][..], &length.to_be_bytes(), &body].concat()).await.unwrap();
                    }
                }
            });
        }
    });
    assert!(refusal(&through).await.contains("session mode"));
    assert_eq!(Store::usage_in_postgres(&through).await.unwrap(), []);
}

#[tokio::test]
async fn a_url_means_what_it_does_to_libpq_and_its_password_is_never_shown() {
    let database = Database::new();
    let (folder, port) = (database.folder.display(), database.port);
    assert!(refusal(&format!("{}?sslmode=require", database.url())).await.contains("does not support TLS"));
    let authority = |name| {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        database.write(name, &authority.pem());
        authority
    };
    let (root, _) = (authority("root"), authority("stranger"));
    for name in ["server", "client"] {
        let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::new(["127.0.0.1".into()]).unwrap());
        params.distinguished_name.push(DnType::CommonName, "postgres");
        database.write(&format!("{name}.crt"), &params.signed_by(&key, &root).unwrap().pem());
        database.write(&format!("{name}.key"), &key.serialize_pem());
    }
    sql(&database.url(), "CREATE ROLE app SUPERUSER LOGIN PASSWORD 'hunter@2'");
    database.write("more.conf", "ssl = on\nssl_ca_file = 'root'");
    database
        .write("pg_hba.conf", "local all all trust\nhostssl all app all scram-sha-256\nhostssl all postgres all cert");
    database.control("restart");

    let by_name = format!("postgres://app:hunter%402@127.0.0.1:{port}/postgres?");
    let misnamed = format!("postgresql://app:hunter%402@db.invalid:{port}/postgres?hostaddr=127.0.0.1&");
    for url in [
        by_name.clone(),
        format!("{by_name}sslmode=require&application_name=test"),
        format!("{by_name}sslmode=verify-full&sslrootcert={folder}/root"),
        format!("{misnamed}sslmode=verify-ca&sslrootcert={folder}/root"),
        format!("{}?sslcert={folder}/client.crt&sslkey={folder}/client.key", database.url()),
        format!("postgres://app@/postgres?host={folder}&port={port}&sslmode=require"),
    ] {
        replica(&url).await;
    }
    for (url, cause) in [
        (format!("{by_name}sslmode=disable"), "no encryption"),
        (format!("{by_name}sslmode=verify-full"), "UnknownIssuer"),
        (format!("{by_name}sslmode=require&sslrootcert={folder}/stranger"), "UnknownIssuer"),
        (format!("{misnamed}sslmode=verify-full&sslrootcert={folder}/root"), "not valid for name"),
        (format!("{by_name}sslmode=verify-ca"), "needs sslrootcert"),
        (format!("{by_name}sslrootcert={folder}/missing"), "cannot read sslrootcert"),
        (format!("{by_name}sslmod=require"), "sslmod"),
        (by_name.replace("%402", "3"), "password authentication failed"),
        (by_name.replace("hunter%402", "2@hunter"), "%40"),
    ] {
        let message = refusal(&url).await;
        assert!(message.contains(cause) && !message.contains("hunter"), "{url}: {message}");
    }
}
