//! `--store`.

#[path = "../../../server/tests/server/database.rs"]
#[expect(dead_code, reason = "the server's own tests use the rest")]
mod database;
mod peers;
mod place;
mod releases;

use std::path::Path;
use std::time::Duration;

use tokio::process::Child;

use crate::{nuncio, run};

/// Waits for the address of a server that logs to a file.
pub(crate) async fn address_in(log: &Path, server: &mut Child) -> String {
    loop {
        let text = std::fs::read_to_string(log).unwrap_or_default();
        assert!(server.try_wait().unwrap().is_none(), "{text}");
        let address = text.split_once("\"serving ").and_then(|(_, rest)| rest.split_once(" at ")?.1.split_once('"'));
        if let Some((url, _)) = address {
            return url.to_owned();
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test]
async fn where_no_disk_is_kept_a_store_must_be_named() {
    let folder = tempfile::tempdir().unwrap();
    let ran = run(nuncio(folder.path(), &["serve", "--echo", "--port", "0"]).env("K_SERVICE", "agent"), "").await;
    assert!(ran.code == Some(1) && ran.err.contains("--store postgres://"), "{ran:?}");
    assert!(!folder.path().join(".nuncio").exists());
}

#[tokio::test]
async fn a_database_that_cannot_be_reached_is_named_without_its_password() {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("postgres://me:hunter2@/tasks?host={}", folder.path().display());
    for command in [&["serve", "--echo", "--port", "0"][..], &["usage"]] {
        let ran = run(nuncio(folder.path(), command).env("NUNCIO_STORE", &url), "").await;
        assert!(ran.code == Some(1) && ran.err.contains("/tasks") && !ran.err.contains("hunter2"), "{ran:?}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_that_holds_the_log_too_is_an_outage_that_ends_by_itself() {
    use crate::serve::send;

    let folder = tempfile::tempdir().unwrap();
    // With the signal ignored, a write past the limit on a file's size fails as one to a full disk does.
    let mut command = tokio::process::Command::new("/bin/sh");
    command.args(["-c", r#"trap "" XFSZ; exec "$0" serve --echo --port 0 2>log"#, env!("CARGO_BIN_EXE_nuncio")]);
    let mut server = command.current_dir(folder.path()).env_clear().kill_on_drop(true).spawn().unwrap();
    let url = address_in(&folder.path().join("log"), &mut server).await;
    let limit_files = |size| {
        let limits = Some((size, rlimit::INFINITY));
        rlimit::prlimit(server.id().unwrap() as i32, rlimit::Resource::FSIZE, limits, None).unwrap();
    };
    let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(60)).build().unwrap();
    let ready = async || http.get(format!("{url}/ready")).send().await.unwrap().status();
    let client = nuncio_a2a::Client::new(&url).unwrap();
    let before = send(&url, "before").await;

    limit_files(1);
    let message = serde_json::json!({"message": nuncio_a2a::Message::user("meanwhile")});
    let refused = http.post(format!("{url}/message:send")).json(&message).send().await.unwrap();
    assert_eq!([refused.status(), ready().await], [503, 503]);
    assert_eq!(client.get(before.id.clone()).await.unwrap(), before);

    limit_files(rlimit::INFINITY);
    let is_back = async {
        while ready().await != 200 {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), is_back).await.unwrap();
    assert_eq!(send(&url, "after").await.text(), "after");
}
