use google_cloud_auth::credentials::mds;

use super::*;

fn candidate(parts: Value, finish_reason: Option<&str>) -> Value {
    let mut candidate = json!({"content": {"role": "model", "parts": parts}, "index": 0});
    if let Some(reason) = finish_reason {
        candidate["finishReason"] = reason.into();
    }
    let usage = json!({"promptTokenCount": 9, "candidatesTokenCount": 3, "thoughtsTokenCount": 20});
    json!({"candidates": [candidate], "usageMetadata": usage})
}

fn says(text: &str) -> Response {
    sse(&[candidate(json!([{"text": text}]), Some("STOP"))])
}

fn call(task: &str) -> Value {
    json!({"name": "weather", "args": {"task": task}})
}

#[tokio::test]
async fn signatures_go_back_on_the_parts_that_carried_them() {
    let signed_call = json!({"functionCall": call("Oslo"), "thoughtSignature": "c2lnLUE="});
    let server = StandIn::start([
        sse(&[
            candidate(json!([{"text": "Private.", "thought": true}, {"text": "Checking."}]), None),
            candidate(json!([signed_call]), None),
            candidate(json!([{"functionCall": call("Rome")}]), Some("STOP")),
        ]),
        sse(&[
            candidate(json!([{"text": "Cold."}]), None),
            candidate(json!([{"text": "", "thoughtSignature": "c2lnLUI="}]), Some("STOP")),
        ]),
        says("Bye."),
    ])
    .await;
    let tuned = ModelSettings { thinking_level: Some(ThinkingLevel::High), ..settings("gemini-4-pro") };
    let model = server.connector().connect(&tuned).await.unwrap();
    let first = ask(&*model).await.unwrap();
    assert_eq!((first.answer.text.as_str(), first.usage), ("Checking.", Usage { input: 9, output: 23 }));
    assert_ne!(first.answer.calls[0].id, first.answer.calls[1].id);
    let mut history = after_calls(&first);
    history.extend([Message::Model(reply(&*model, &history).await.unwrap().answer), Message::user("Thanks")]);
    reply(&*model, &history).await.unwrap();

    let Received { target, headers, body } = server.request(2);
    assert_eq!(target, "/v1beta/models/gemini-4-pro:streamGenerateContent?alt=sse");
    assert_eq!(headers["x-goog-api-key"], "the-GEMINI_API_KEY");
    assert_eq!(body["generationConfig"], json!({"thinkingConfig": {"thinkingLevel": "HIGH"}}));
    assert_eq!(body["systemInstruction"]["parts"][0]["text"], "Be brief.");
    let contents = &body["contents"];
    assert_eq!(contents[1]["parts"], json!([{"text": "Checking."}, signed_call, {"functionCall": call("Rome")}]));
    let response = json!({"functionResponse": {"name": "weather", "response": {"name": "weather", "content": RESULT}}});
    assert_eq!(contents[2], json!({"role": "user", "parts": [response, response]}));
    assert_eq!(contents[3]["parts"], json!([{"text": "Cold.", "thoughtSignature": "c2lnLUI="}]));
}

#[tokio::test]
async fn own_call_ids_go_back_and_no_other_model_sees_a_signature() {
    let part = json!({"functionCall": {"id": "g.1", "name": "weather"}, "thoughtSignature": "c2ln"});
    let server = StandIn::start([sse(&[candidate(json!([part]), Some("STOP"))]), says("Cold.")]).await;
    let model = server.model("gemini/gemini-3-pro").await;
    let history = after_calls(&ask(&*model).await.unwrap());
    reply(&*model, &history).await.unwrap();
    let contents = &server.request(1).body["contents"];
    assert_eq!(contents[1]["parts"][0]["functionCall"], json!({"id": "g.1", "name": "weather", "args": {}}));
    assert_eq!(contents[2]["parts"][0]["functionResponse"]["id"], "g.1");

    reply(&*server.model("anthropic/claude").await, &history).await.unwrap_err();
    let sent = &server.request(2).body["messages"][1]["content"];
    assert_eq!(*sent, json!([{"type": "tool_use", "id": "g_1", "name": "weather", "input": {}}]));
}

#[tokio::test]
async fn malformed_call_is_a_call_with_bad_arguments() {
    let message = "Malformed function call: print(default_api.weather(task=";
    let stop = json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": message}]});
    let server = StandIn::start([sse(&[stop])]).await;
    let calls = ask(&*server.model("gemini-3-pro").await).await.unwrap().answer.calls;
    assert_eq!((calls[0].name.as_str(), calls[0].arguments.as_str()), ("weather", message));
}

#[tokio::test]
async fn blocked_and_unfinished_answers_are_errors() {
    for (event, kind, cause) in [
        (json!({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}), ErrorKind::Filtered, "PROHIBITED_CONTENT"),
        (candidate(json!([{"text": "Half"}]), Some("SAFETY")), ErrorKind::Filtered, "SAFETY"),
        (candidate(json!([]), Some("MODEL_ARMOR")), ErrorKind::Filtered, "MODEL_ARMOR"),
        (candidate(json!([]), Some("MISSING_THOUGHT_SIGNATURE")), ErrorKind::Rejected, "SIGNATURE"),
        (candidate(json!([{"text": "Half"}]), Some("OTHER")), ErrorKind::Unavailable, "OTHER"),
        (candidate(json!([{"text": "Half"}]), None), ErrorKind::Unavailable, "ended before"),
    ] {
        let server = StandIn::start([sse(&[event])]).await;
        let error = ask(&*server.model("gemini-3-pro").await).await.unwrap_err();
        assert!(error.kind == kind && error.message.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn vertex_sends_a_google_token_to_the_projects_address() {
    let token = json!({"access_token": "ya29.token", "expires_in": 3600, "token_type": "Bearer"});
    let metadata = StandIn::start([([("metadata-flavor", "Google")], axum::Json(token)).into_response()]).await;
    let denied = refusal(403, json!({"error": {"code": 403, "message": "ya29.token may not"}}));
    let server = StandIn::start([says("Hello"), denied]).await;
    let mut connector = server.connector();
    connector.google = Google::with(mds::Builder::default().with_endpoint(&metadata.url).build().unwrap());

    let gemini = connector.connect(&settings("vertex/gemini-3-pro")).await.unwrap();
    assert_eq!(ask(&*gemini).await.unwrap().answer.text, "Hello");
    let claude = connector.connect(&settings("vertex/claude-opus-4-6")).await.unwrap();
    assert_eq!(ask(&*claude).await.unwrap_err().message, "[secret] may not");

    let base = "/v1/projects/the-GOOGLE_CLOUD_PROJECT/locations/global/publishers";
    assert_eq!(server.request(0).target, format!("{base}/google/models/gemini-3-pro:streamGenerateContent?alt=sse"));
    assert_eq!(server.request(0).headers["authorization"], "Bearer ya29.token");
    assert_eq!(server.request(1).target, format!("{base}/anthropic/models/claude-opus-4-6:streamRawPredict"));
    assert_eq!(server.request(1).body["anthropic_version"], "vertex-2023-10-16");
    assert_eq!(metadata.count(), 1);
}

#[tokio::test]
async fn of_two_keys_the_one_that_googles_own_clients_take_is_sent() {
    let server = StandIn::start([sse(&[candidate(json!([{"text": "Half"}]), Some("CONTINUATION"))])]).await;
    let mut connector = server.connector();
    let usual = connector.environment;
    connector.environment = Box::new(move |name| usual(name).or((name == "GOOGLE_API_KEY").then(|| "first".into())));
    assert!(ask(&*connector.connect(&settings("gemini-3-pro")).await.unwrap()).await.unwrap().truncated);
    assert_eq!(server.request(0).headers["x-goog-api-key"], "first");
}
