use std::fs;

use axum::Router;
use nuncio_server::Tls;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::agent::{HOSTILE, actor, mirror, stage};
use crate::{call, nuncio, run, stand_in};

#[tokio::test]
async fn every_dialect_gives_the_same_answer_and_the_same_error() {
    let (folder, agent) = (tempdir().unwrap(), actor().await);
    let dialects =
        ["1.0", "0.3"].into_iter().flat_map(|version| ["JSONRPC", "HTTP+JSON", "GRPC"].map(|b| (version, b)));
    for (version, binding) in dialects.chain([("0.1", "JSONRPC")]) {
        let flags = format!("-a {} --a2a-version {version} --transport {binding}", agent.url());
        let ran = call(folder.path(), &format!("send {flags} --debug chunks")).await;
        assert!(ran.out.contains("Text:\n  It is 17 C and foggy.\n\n") && ran.field("State") == "completed", "{ran:?}");
        assert!(ran.err.contains(&format!("A2A {version} on {binding}")) && ran.err.contains("foggy"), "{ran:?}");
        let ran = call(folder.path(), &format!("task get {flags} -o json nothing")).await;
        assert_eq!((ran.code, &ran.json()["error"]["code"]), (Some(1), &json!("TaskNotFoundError")));
    }
}

#[tokio::test]
async fn parts_keep_their_order_their_bytes_and_their_numbers() {
    let (folder, agent) = (tempdir().unwrap(), actor().await);
    fs::write(folder.path().join("a.png"), [0, 255]).unwrap();
    let line =
        "send -o json --file a.png two words --data - --text x --media-type text/html --file https://f.example/b.pdf";
    let mut command = nuncio(folder.path(), &line.split(' ').collect::<Vec<_>>());
    let ran = run(command.env("A2ACLI_AGENT_CARD", agent.url()), "\u{feff}{\"n\":\r\n 9007199254740993}").await;
    let parts = json!([
        {"raw": "AP8=", "filename": "a.png", "mediaType": "image/png"},
        {"text": "two words"},
        {"data": {"n": 9007199254740993_u64}},
        {"text": "x", "mediaType": "text/html"},
        {"url": "https://f.example/b.pdf", "filename": "b.pdf", "mediaType": "application/pdf"},
    ]);
    assert_eq!(ran.json()["task"]["artifacts"][0]["parts"], parts);
}

#[tokio::test]
async fn a_question_comes_with_the_command_that_answers_it() {
    let (folder, agent) = (tempdir().unwrap(), actor().await);
    let asked = call(folder.path(), &format!("send -a {} ask", agent.url())).await;
    assert!(asked.code == Some(0) && asked.out.contains("  Which size?"), "{asked:?}");
    let resume = asked.field("Resume").replace("nuncio ", "").replace("<reply>", "large");
    let answered = call(folder.path(), &format!("{resume} --stream")).await;
    let tail =
        format!("Task ID: {}\nContext ID: {}\nState: completed\n", asked.field("Task ID"), asked.field("Context ID"));
    assert!(answered.out.contains("  large\n") && answered.out.ends_with(&tail), "{answered:?}");
    assert_eq!(call(folder.path(), &resume).await.code, Some(1));
}

#[tokio::test]
async fn a_stream_in_json_has_an_event_on_each_line_and_a_failed_task_is_no_failed_command() {
    let (folder, agent) = (tempdir().unwrap(), actor().await);
    let ran = call(folder.path(), &format!("send -a {} -o json --stream fail", agent.url())).await;
    let events: Vec<Value> = ran.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(ran.code == Some(0) && events[0]["task"].is_object() && ran.err.contains("failed"), "{ran:?}");
    assert!(events.last().unwrap().to_string().contains("TASK_STATE_FAILED"), "{ran:?}");
}

#[tokio::test]
async fn a_running_task_can_be_listed_watched_and_canceled() {
    let (folder, agent) = (tempdir().unwrap(), actor().await);
    let nuncio = async |line: &str| call(folder.path(), &format!("{line} -a {}", agent.url())).await;
    nuncio("send other").await;
    let id = nuncio("send --async hang").await.field("Task ID").to_owned();
    let late = nuncio(&format!("task get {id} --wait --timeout 2s --poll-interval 50ms")).await;
    assert!(late.code == Some(5) && late.err.contains("A2ACLI_ERR_TIMEOUT"), "{late:?}");
    assert_eq!(nuncio("task list --status working").await.field("Task ID"), id);
    assert_eq!(nuncio("task list --limit 1 --all -o json --stream").await.out.lines().count(), 2);

    let hook = stand_in(Router::new()).await;
    let made = nuncio(&format!("task push-config create {id} --url {hook} --id h --token hush --debug")).await;
    assert!(made.field("URL").starts_with(&hook) && !format!("{made:?}").contains("hush"), "{made:?}");
    assert_eq!(nuncio(&format!("task push-config get {id} h")).await.field("Config ID"), "h");
    assert_eq!(nuncio(&format!("task push-config delete {id} h")).await.code, Some(0));
    assert_eq!(nuncio(&format!("task push-config list {id}")).await.field("Total"), "0");

    let (subscribe, cancel) = (format!("task subscribe {id} -o json"), format!("task cancel {id}"));
    let (followed, canceled) = tokio::join!(nuncio(&subscribe), nuncio(&cancel));
    assert_eq!(followed.json()["status"]["state"], "TASK_STATE_CANCELED");
    assert_eq!([canceled.field("State"), nuncio(&cancel).await.field("State")], ["canceled"; 2]);
}

#[tokio::test]
async fn an_agents_text_is_only_text() {
    let (folder, agent) = (tempdir().unwrap(), actor().await);
    for flags in ["", "--stream --verbose --debug", "--save out", "-o json"] {
        let ran = call(folder.path(), &format!("send -a {} hostile {flags}", agent.url())).await;
        let all = [&*ran.out, &ran.err].concat();
        assert!(all.contains("forged") && !all.contains("\nState: forged"), "{ran:?}");
        assert!(!all.contains(|c: char| c.is_control() && c != '\n'), "{ran:?}");
        assert!(flags != "-o json" || ran.json()["task"]["artifacts"][0]["parts"][0]["text"] == HOSTILE);
    }
}

#[tokio::test]
async fn downloads_stay_in_their_folder_and_replace_nothing() {
    let (folder, agent) = (tempdir().unwrap(), actor().await);
    let out = folder.path().join("a/b");
    fs::create_dir_all(&out).unwrap();
    fs::write(out.join("kept.bin"), "mine").unwrap();
    let sent = call(folder.path(), &format!("send -a {} files", agent.url())).await;
    call(folder.path(), &format!("task download -a {} {} --dir a/b", agent.url(), sent.field("Task ID"))).await;
    let (read, bytes) = (|name| fs::read(out.join(name)).unwrap(), (0..=255).collect::<Vec<u8>>());
    let files = ["kept.bin", "kept-2.bin", "kept-3.bin", "files.txt"].map(read);
    assert_eq!(files, [b"mine".into(), bytes.clone(), bytes, b"words".into()]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

    let elsewhere = stand_in(Router::new().fallback(async || "private")).await;
    let files = format!("--file {0}/health --file {elsewhere}/secret", agent.url());
    let ran = call(folder.path(), &format!("send -a {} {files} --save c", agent.url())).await;
    assert!(ran.code == Some(1) && ran.err.contains("/secret was not fetched"), "{ran:?}");
    assert_eq!(fs::read_dir(folder.path().join("c")).unwrap().count(), 1);
}

#[tokio::test]
async fn each_kind_of_trouble_has_its_code_and_its_status() {
    let folder = tempdir().unwrap();
    let (empty, locked) = (stand_in(Router::new()).await, mirror(|_, _| {}, |_| false, Router::new()).await);
    fs::write(folder.path().join("bad.json"), "[]").unwrap();
    for (flags, status, code) in [
        ("--no-such-flag".into(), 2, "USAGE"),
        (String::new(), 2, "USAGE"),
        (format!("-a {locked} --async --wait"), 2, "USAGE"),
        (format!("-a {locked} --media-type a/b"), 2, "USAGE"),
        (format!("-a {locked} --file missing"), 2, "USAGE"),
        (format!("-a {empty}"), 3, "CARD_NOT_FOUND"),
        ("-a missing.json".into(), 3, "CARD_NOT_FOUND"),
        ("-a bad.json".into(), 1, "CARD_INVALID"),
        (format!("-a {locked}"), 4, "CREDENTIALS_MISSING"),
        (format!("-a {locked} --bearer wrong"), 4, "AUTH_FAILED"),
    ] {
        let ran = call(folder.path(), &format!("send -o json {flags} hi")).await;
        assert_eq!(
            (ran.code, &ran.json()["error"]["code"]),
            (Some(status), &json!(format!("A2ACLI_ERR_{code}"))),
            "{flags}"
        );
    }
}

#[tokio::test]
async fn credentials_go_where_the_card_says_and_into_no_log() {
    let folder = tempdir().unwrap();
    for (location, sent) in
        [("header", r#""k": "hush-api-key""#), ("query", "?k=hush-api-key"), ("cookie", "k=hush-api-key")]
    {
        let scheme = json!({"key": {"apiKeySecurityScheme": {"location": location, "name": "k"}}});
        let url = mirror(move |card, _| card["securitySchemes"] = scheme.clone(), |_| true, Router::new()).await;
        let flags = "--api-key hush-api-key --bearer hush-bearer --svc-param x-a:hush-parameter --debug";
        let ran = call(folder.path(), &format!("send -a {url} {flags} hi")).await;
        assert!([sent, "Bearer hush-bearer", "hush-parameter"].iter().all(|text| ran.out.contains(text)), "{ran:?}");
        assert!(ran.err.contains("SendMessage") && !ran.err.contains("hush"), "{ran:?}");
    }
    let other = mirror(|_, _| {}, |_| true, Router::new()).await;
    let edit = move |card: &mut Value, _: &str| card["supportedInterfaces"][0]["url"] = format!("{other}/rpc").into();
    let url = mirror(edit, |_| true, Router::new()).await;
    let ran = call(folder.path(), &format!("send -a {url} --bearer hush hi")).await;
    assert!(ran.out.contains("a2a-version") && !ran.out.contains("hush"), "{ran:?}");
}

#[tokio::test]
async fn a_flag_beats_a_variable_which_beats_the_local_and_then_the_global_file() {
    let (folder, agent) = (tempdir().unwrap(), actor().await);
    let (home, inner) = (folder.path(), folder.path().join("project/src"));
    [&home.join(".config/a2a-cli"), &inner].into_iter().for_each(|path| fs::create_dir_all(path).unwrap());
    let global = format!("A2ACLI_AGENT_CARD={}\nA2ACLI_TIMEOUT=9m\nA2ACLI_BEARER=hush\nA2ACLI_ASYNC=1", agent.url());
    fs::write(home.join(".config/a2a-cli/.env"), global).unwrap();
    let local =
        "\u{feff}export A2ACLI_TIMEOUT = \"8m\" # note\r\nnot ours\r\nA2ACLI_OUTPUT=text\r\nA2ACLI_TRANSPORT=grpc";
    fs::write(home.join("project/.env"), local).unwrap();
    let nuncio = async |arguments: &[&str]| {
        let variables = [("A2ACLI_OUTPUT", "json"), ("A2ACLI_TRANSPORT", "rest")];
        run(nuncio(&inner, arguments).env("HOME", home).envs(variables), "").await.json()
    };
    let shown = nuncio(&["config", "show", "--transport", "jsonrpc"]).await;
    for (flag, value, source) in [
        ("transport", "jsonrpc", "flag --transport"),
        ("output", "json", "variable A2ACLI_OUTPUT"),
        ("timeout", "8m", "project/.env"),
        ("bearer", "[secret]", "a2a-cli/.env"),
        ("insecure", "false", "default"),
    ] {
        assert!(shown[flag]["value"] == value && shown[flag]["source"].as_str().unwrap().ends_with(source), "{shown}");
    }
    assert!(nuncio(&["send", "hang"]).await["task"]["id"].is_string());
    assert_eq!(nuncio(&["send", "--wait", "hi"]).await["task"]["status"]["state"], "TASK_STATE_COMPLETED");
}

#[tokio::test]
async fn settings_are_not_taken_from_a_folder_that_users_share() {
    let folder = tempdir().unwrap();
    let inner = folder.path().join("mine");
    fs::create_dir(&inner).and_then(|()| fs::write(folder.path().join(".env"), "A2ACLI_TIMEOUT=8m")).unwrap();
    for (mode, timeout) in [(0o755, Some("8m")), (0o1777, None)] {
        fs::set_permissions(folder.path(), std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
        assert_eq!(call(&inner, "config show -o json").await.json()["timeout"]["value"].as_str(), timeout);
    }
}

#[tokio::test]
async fn help_shows_no_variables_value() {
    let folder = tempdir().unwrap();
    let ran = run(nuncio(folder.path(), &["serve", "--help"]).env("NUNCIO_PROXY", "http://a/?key=hush"), "").await;
    assert!(ran.out.contains("NUNCIO_PROXY") && !ran.out.contains("hush"), "{ran:?}");
}

#[tokio::test]
async fn a_list_whose_pages_go_round_comes_to_an_end() {
    let page = async |uri: axum::http::Uri| {
        let next = if uri.to_string().contains("pageToken=one") { "two" } else { "one" };
        axum::Json(json!({"tasks": [], "nextPageToken": next}))
    };
    let edit = |card: &mut Value, origin: &str| {
        card["supportedInterfaces"][0]["url"] = origin.into();
        card["supportedInterfaces"][0]["protocolBinding"] = "HTTP+JSON".into();
    };
    let url = mirror(edit, |_| true, Router::new().route("/tasks", axum::routing::get(page))).await;
    let ran = call(tempdir().unwrap().path(), &format!("task list --all --timeout 60s -a {url}")).await;
    assert_eq!(ran.field("Next page token"), "one");
}

#[tokio::test]
async fn completions_know_the_nested_commands() {
    let ran = call(tempdir().unwrap().path(), "completion bash").await;
    assert!(ran.out.contains("push-config") && ran.out.contains("--agent-card"), "{ran:?}");
}

#[tokio::test]
async fn an_unknown_certificate_is_refused_unless_it_is_trusted_or_the_check_is_waived() {
    let (folder, own) = (tempdir().unwrap(), rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let (certificate, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
    fs::write(&certificate, own.cert.pem()).and_then(|()| fs::write(&key, own.signing_key.serialize_pem())).unwrap();
    let agent = stage().tls(Tls::from_files(&certificate, &key, None).unwrap()).start("127.0.0.1:0").await.unwrap();
    assert_eq!(call(folder.path(), &format!("send -a {} hi", agent.url())).await.code, Some(3));
    assert!(call(folder.path(), &format!("doctor {}", agent.url())).await.out.contains("certificate is not trusted"));
    assert_eq!(call(folder.path(), &format!("send -a {} --outbound-ca cert.pem hi", agent.url())).await.code, Some(0));
    let ran = call(folder.path(), &format!("send -a {} --insecure hi", agent.url())).await;
    assert!(ran.field("State") == "completed" && ran.err.starts_with("warning: --insecure"), "{ran:?}");
}
