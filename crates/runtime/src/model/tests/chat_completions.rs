use super::*;
use crate::secret::Secret;

async fn calls_from(deltas: Value, finish_reason: &str) -> Vec<ToolCall> {
    let deltas: Vec<_> = deltas.as_array().unwrap().iter().map(|call| json!({"tool_calls": [call]})).collect();
    let server = StandIn::start([completion(&deltas, finish_reason)]).await;
    ask(&*server.model("openai/gpt").await).await.unwrap().answer.calls
}

fn call(index: impl Into<Value>, id: impl Into<Value>, arguments: impl Into<Value>) -> Value {
    json!({"index": index.into(), "id": id.into(), "function": {"name": "weather", "arguments": arguments.into()}})
}

fn more(index: impl Into<Value>, arguments: &str) -> Value {
    json!({"index": index.into(), "function": {"arguments": arguments}})
}

#[tokio::test]
async fn recorded_llama_cpp_turn_is_read() {
    let recorded = [include_str!("fixtures/llama-cpp-call.sse"), include_str!("fixtures/llama-cpp-answer.sse")];
    let server = StandIn::start(recorded.map(raw_sse)).await;
    let model = server.model("openai/smol").await;
    let first = ask(&*model).await.unwrap();
    let (id, arguments) = ("iuUvXdqUrJRoU34l2sRLQ0TBH5kZdNPB", r#"{"task": "Is it sunny in Paris?"}"#);
    assert_eq!(
        first.answer.calls,
        [ToolCall { id: id.into(), name: "weather_agent".into(), arguments: arguments.into() }]
    );
    assert_eq!(first.usage, Usage { input: 359, output: 35 });

    let (pieces, second) = step(&*model, &after_calls(&first), &[]).await;
    assert_eq!(second.unwrap().answer.text, "It is 17 C and foggy in Paris.");
    assert!(pieces.len() > 5);
    let sent = server.request(1).body;
    assert_eq!(sent["messages"][2]["tool_calls"][0]["id"], id);
    assert_eq!(sent["messages"][3], json!({"role": "tool", "content": RESULT, "tool_call_id": id}));
    assert_eq!(sent.get("tools"), None);
}

#[tokio::test]
async fn request_holds_settings_tools_and_the_whole_model_name() {
    let server = StandIn::start([hello(), hello()]).await;
    let tuned =
        ModelSettings { temperature: Some(0.2), thinking_level: Some(ThinkingLevel::Low), ..settings("openai/o") };
    ask(&*server.connector().connect(&tuned).await.unwrap()).await.unwrap();
    let Received { target, headers, body } = server.request(0);
    assert_eq!(target, "/v1/chat/completions");
    assert_eq!(headers["authorization"], "Bearer the-OPENAI_API_KEY");
    assert_eq!((&body["temperature"], &body["reasoning_effort"]), (&json!(0.2), &json!("low")));
    assert_eq!(body["stream_options"], json!({"include_usage": true}));
    assert_eq!(
        body["messages"],
        json!([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}])
    );
    assert_eq!(body["tools"][0]["function"]["parameters"]["required"], json!(["task"]));

    ask(&*server.model("ollama/qwen-max").await).await.unwrap();
    let Received { target, headers, body } = server.request(1);
    assert_eq!((target.as_str(), headers.get("authorization")), ("/v1/chat/completions", None));
    assert_eq!((&body["model"], body.get("reasoning_effort")), (&json!("qwen-max"), None));
}

#[tokio::test]
async fn base_url_gets_only_the_key_that_the_app_names() {
    let server = StandIn::start([]).await;
    let base_url = Some(server.url.parse().unwrap());
    for (position, name) in ["openai/a", "gemini/a", "anthropic/a", "vertex/gemini-a"].into_iter().enumerate() {
        let settings = ModelSettings { base_url: base_url.clone(), ..settings(name) };
        ask(&*server.connector().connect(&settings).await.unwrap()).await.unwrap_err();
        let headers = server.request(position).headers;
        assert!(["authorization", "x-api-key", "x-goog-api-key"].iter().all(|name| !headers.contains_key(*name)));
    }

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "old").unwrap();
    let named = ModelSettings { base_url, api_key: Some(Secret::File(file.path().into())), ..settings("openai/a") };
    let model = server.connector().connect(&named).await.unwrap();
    std::fs::write(&file, "rotated\n").unwrap();
    ask(&*model).await.unwrap_err();
    assert_eq!(server.request(4).headers["authorization"], "Bearer rotated");
}

#[tokio::test]
async fn calls_are_put_together_however_they_are_numbered() {
    let (a, b, null) = (r#"{"task":"a"}"#, r#"{"task":"b"}"#, || Value::Null);
    for deltas in [
        json!([call(0, "x", ""), call(1, "y", r#"{"task":"#), more(0, a), more(1, r#""b"}"#)]),
        json!([call(1, "x", a), call(4_000_000_000_u32, "y", b)]),
        json!([call(0, "x", a), call(0, "y", ""), more(0, b)]),
        json!([call(null(), "x", r#"{"task":"#), more(null(), r#""a"}"#), call(null(), "y", b)]),
        json!([call(0, "x", r#"{"task":"#), call(0, "x", r#""a"}"#), call(1, "x", b)]),
        json!([call(null(), null(), a), call(null(), "", b)]),
        json!([call(0, "x", json!({"task": "a"})), call(1, "y", json!({"task": "b"}))]),
    ] {
        let calls = calls_from(deltas.clone(), "tool_calls").await;
        assert_eq!(calls.iter().map(|call| &call.arguments).collect::<Vec<_>>(), [a, b], "{deltas}");
        assert!(!calls[0].id.is_empty() && !calls[1].id.is_empty() && calls[0].id != calls[1].id, "{deltas}");
    }
}

#[tokio::test]
async fn no_arguments_are_an_empty_object_unless_the_model_was_cut_off() {
    assert_eq!(calls_from(json!([call(0, "x", "")]), "tool_calls").await[0].arguments, "{}");
    assert_eq!(calls_from(json!([call(0, "x", "")]), "length").await[0].arguments, "");
}

#[tokio::test]
async fn cut_off_arguments_reach_the_caller_and_do_not_spoil_the_next_request() {
    let delta = [json!({"tool_calls": [call(0, "x", r#"{"task": "Os"#)]})];
    let server = StandIn::start([completion(&delta, "length"), completion(&delta, "length")]).await;
    let model = server.model("openai/gpt").await;
    let first = ask(&*model).await.unwrap();
    assert_eq!((first.answer.calls[0].arguments.as_str(), first.truncated), (r#"{"task": "Os"#, true));
    let second = reply(&*model, &after_calls(&first)).await.unwrap();
    assert_eq!(server.request(1).body["messages"][2]["tool_calls"][0]["function"]["arguments"], "{}");
    assert_ne!(second.answer.calls[0].id, first.answer.calls[0].id);
}

#[tokio::test]
async fn reasoning_is_not_text_and_goes_back_only_to_its_model() {
    let deltas = [json!({"reasoning_content": "Hmm."}), json!({"tool_calls": [call(0, "x", "{}")]})];
    let server = StandIn::start([completion(&deltas, "tool_calls"), hello(), hello()]).await;
    let first = ask(&*server.model("openai/deep").await).await.unwrap();
    assert_eq!(first.answer.text, "");
    for (position, name, expected) in [(1, "openai/deep", json!("Hmm.")), (2, "openai/other", Value::Null)] {
        reply(&*server.model(name).await, &after_calls(&first)).await.unwrap();
        assert_eq!(server.request(position).body["messages"][2]["reasoning_content"], expected);
    }
}

#[tokio::test]
async fn files_go_inline_as_text_or_by_name() {
    let server = StandIn::start([hello()]).await;
    let files = [("image/png", &b"\x01\x02"[..]), ("text/csv", b"a,b"), ("application/zip", b"PK")];
    let message = Message::User(files.map(|(media_type, bytes)| Content::file(Some("f"), media_type, bytes)).into());
    reply(&*server.model("openai/gpt").await, &[message]).await.unwrap();
    let content = &server.request(0).body["messages"][1]["content"];
    assert_eq!(content[0]["image_url"]["url"], "data:image/png;base64,AQI=");
    assert_eq!(content[1]["text"], "File \"f\" (text/csv):\na,b");
    assert!(content[2]["text"].as_str().unwrap().contains("application/zip"));
}

#[tokio::test]
async fn finish_reason_ends_a_stream_that_has_no_done_mark() {
    let last = json!({"choices": [{"delta": {"content": "你好"}, "finish_reason": "eos"}]});
    let server = StandIn::start([sse(&[last])]).await;
    assert_eq!(ask(&*server.model("openai/gpt").await).await.unwrap().answer.text, "你好");
}

#[tokio::test]
async fn ollama_is_sent_no_file_that_it_would_refuse() {
    let server = StandIn::start([hello()]).await;
    let files = ["image/png", "image/gif", "application/pdf"].map(|media_type| Content::file(None, media_type, &[255]));
    reply(&*server.model("ollama/qwen").await, &[Message::User(files.into())]).await.unwrap();
    let content = &server.request(0).body["messages"][1]["content"];
    assert_eq!([0, 1, 2].map(|at| &content[at]["type"]), ["image_url", "text", "text"]);
}
