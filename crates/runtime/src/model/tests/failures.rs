use super::*;

fn busy(status: u16) -> Response {
    refusal(status, json!({"error": {"message": "Busy."}}))
}

async fn error_from(responses: impl IntoIterator<Item = Response>) -> (Error, usize) {
    let server = StandIn::start(responses).await;
    (ask(&*server.model("openai/gpt").await).await.unwrap_err(), server.count())
}

#[tokio::test]
async fn passing_failures_are_retried_until_text_has_come() {
    let server = StandIn::start([busy(429), busy(503), raw_sse("data: {\"choi"), hello()]).await;
    let (pieces, outcome) = step(&*server.model("openai/gpt").await, &[Message::user("Hi")], &[]).await;
    assert_eq!((pieces, outcome.is_ok()), (vec!["Hello".into()], true));
}

#[tokio::test]
async fn retries_run_out() {
    let (error, requests) = error_from([500, 502, 529, 503, 500].map(busy)).await;
    assert_eq!((error.to_string().as_str(), requests), ("the model is unavailable (HTTP 503): Busy.", 4));
}

#[tokio::test]
async fn broken_connection_is_retried() {
    let server = StandIn::start([]).await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let base_url = Some(format!("http://{address}/v1?key=hidden").parse().unwrap());
    let model = server.connector().connect(&ModelSettings { base_url, ..settings("openai/gpt") }).await.unwrap();
    let hang_up = async {
        for _ in 0..4 {
            listener.accept().await.unwrap();
        }
    };
    let error = tokio::join!(ask(&*model), hang_up).0.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Unavailable);
    assert!(error.message.contains(&address.to_string()) && !error.message.contains("hidden"), "{error}");
}

#[tokio::test]
async fn stream_cut_after_text_is_an_error_and_not_retried() {
    let (error, requests) = error_from([sse(&[chunk(json!({"content": "Half"}))]), hello()]).await;
    assert_eq!((error.kind, requests), (ErrorKind::Unavailable, 1));
}

#[tokio::test]
async fn wait_beyond_the_limit_fails_at_once() {
    let tomorrow = httpdate::fmt_http_date(std::time::SystemTime::now() + Duration::from_secs(86_400));
    let google = json!({"error": {"details": [{"@type": "google.rpc.RetryInfo", "retryDelay": "3600.5s"}]}});
    for response in [
        ([("retry-after", "3600")], busy(429)).into_response(),
        ([("retry-after", tomorrow)], busy(503)).into_response(),
        refusal(429, google),
    ] {
        let (error, requests) = error_from([response, hello()]).await;
        assert!(requests == 1 && error.retry_after >= Some(Duration::from_secs(3600)), "{error:?}");
    }
}

#[tokio::test]
async fn overflow_is_told_from_other_refusals() {
    use ErrorKind::{ContextOverflow, Rejected};
    for (status, body, kind) in [
        (400, json!({"error": {"message": "Too long.", "code": "context_length_exceeded"}}), ContextOverflow),
        (
            400,
            json!({"error": {"code": 400, "message": "request exceeds the available context size"}}),
            ContextOverflow,
        ),
        (400, json!({"message": "This model's maximum context length is 4096 tokens."}), ContextOverflow),
        (400, json!({"type": "error", "error": {"message": "prompt is too long: 9 tokens > 8"}}), ContextOverflow),
        (400, json!([{"error": {"message": "The input token count (9) exceeds the maximum"}}]), ContextOverflow),
        (413, json!("Request Entity Too Large"), ContextOverflow),
        (429, json!({"error": {"message": "Request too large for gpt on tokens per min (TPM)"}}), ContextOverflow),
        (400, json!({"error": "temperature is out of range"}), Rejected),
        (429, json!({"error": {"message": "Check your plan.", "code": "insufficient_quota"}}), Rejected),
    ] {
        let (error, requests) = error_from([refusal(status, body), hello()]).await;
        assert_eq!((error.kind, error.status, requests), (kind, Some(status), 1), "{error}");
    }
}

#[tokio::test]
async fn error_is_one_short_line_without_the_key() {
    let message = format!("Bad key\nthe-OPENAI_API_KEY{}", "!".repeat(10_000));
    let (error, _) = error_from([refusal(401, json!({"error": {"message": message}}))]).await;
    assert!(error.to_string().contains("(HTTP 401): Bad key [secret]!") && error.message.len() <= 600, "{error}");
}

#[tokio::test]
async fn filtered_or_unreadable_reply_is_an_error() {
    let filtered = completion(&[json!({"content": "Half"})], "content_filter");
    assert_eq!(error_from([filtered]).await.0.kind, ErrorKind::Filtered);
    let refused = error_from([completion(&[json!({"refusal": "I can"}), json!({"refusal": "not."})], "stop")]).await.0;
    assert_eq!((refused.kind, &*refused.message), (ErrorKind::Filtered, "I cannot."));
    assert_eq!(error_from([raw_sse("data: <html>\n\n")]).await.0.kind, ErrorKind::BadReply);
    assert_eq!(error_from([completion(&[json!({"tool_calls": 7})], "stop")]).await.0.kind, ErrorKind::BadReply);
}

#[tokio::test]
async fn stalled_stream_times_out() {
    let stalled = Body::from_stream(stream::pending::<Result<String, Infallible>>()).into_response();
    let server = StandIn::start([stalled]).await;
    let mut connector = server.connector();
    connector.limits.silence = Duration::from_millis(20);
    let model = connector.connect(&settings("openai/gpt")).await.unwrap();
    assert_eq!(ask(&*model).await.unwrap_err().kind, ErrorKind::TimedOut);
}

#[tokio::test]
async fn endless_stream_is_cut_off() {
    for frame in [frames(&[chunk(json!({"content": "more"}))]), ": keep-alive\n\n".to_owned()] {
        let endless = Body::from_stream(stream::repeat(Ok::<_, Infallible>(frame))).into_response();
        let server = StandIn::start([endless]).await;
        let mut connector = server.connector();
        connector.limits.reply_bytes = 10_000;
        let model = connector.connect(&settings("openai/gpt")).await.unwrap();
        assert_eq!(ask(&*model).await.unwrap_err().message, "it is longer than 10000 bytes");
    }
}

#[tokio::test]
async fn endless_event_or_error_is_cut_off() {
    for status in [StatusCode::OK, StatusCode::INTERNAL_SERVER_ERROR] {
        let endless = Body::from_stream(stream::repeat(Ok::<_, Infallible>("data: more ".repeat(100))));
        let server = StandIn::start([(status, endless).into_response()]).await;
        let mut connector = server.connector();
        connector.limits.event_reads = 50;
        let model = connector.connect(&settings("openai/gpt")).await.unwrap();
        assert_eq!(ask(&*model).await.unwrap_err().message, "an event or an error in it is too long");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn event_that_comes_faster_than_it_is_read_ends_with_the_calls_time() {
    let endless = Body::from_stream(stream::repeat(Ok::<_, Infallible>(Bytes::from(vec![b'x'; 1 << 20]))));
    let server = StandIn::start([endless.into_response()]).await;
    let mut connector = server.connector();
    connector.limits.whole_reply = Duration::from_millis(500);
    let model = connector.connect(&settings("openai/gpt")).await.unwrap();
    assert_eq!(ask(&*model).await.unwrap_err().kind, ErrorKind::TimedOut);
}

#[tokio::test]
async fn reads_are_counted_for_each_event_and_not_for_the_stream() {
    let server = StandIn::start([completion(&vec![json!({"content": "a"}); 200], "stop")]).await;
    let mut connector = server.connector();
    connector.limits.event_reads = 50;
    let model = connector.connect(&settings("openai/gpt")).await.unwrap();
    assert_eq!(ask(&*model).await.unwrap().answer.text.len(), 200);
}

#[tokio::test]
async fn missing_key_is_named_before_any_call() {
    let mut connector = StandIn::start([]).await.connector();
    connector.environment = Box::new(|_| None);
    let error = connector.connect(&settings("anthropic/claude")).await.err().unwrap();
    assert!(error.kind == ErrorKind::Setup && error.message.contains("ANTHROPIC_API_KEY"), "{error}");
}
