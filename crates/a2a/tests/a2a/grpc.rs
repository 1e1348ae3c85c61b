//! The gRPC codecs.

use bytes::Bytes;
use nuncio_a2a::grpc::{JSON_AS_TEXT, Method, PREFIX, error_of, only_message, status_of};
use nuncio_a2a::wire::Dialect;
use nuncio_a2a::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tonic::{Code, Status};

use crate::arbitrary::{event, message, metadata};
use crate::card::everything;

const BOTH: [Dialect; 2] = [Dialect::Grpc1, Dialect::Grpc03];

fn send(part: Part) -> Request {
    Request::Send(Message::user(part).into())
}

fn served(method: Method, user_agent: &str) -> Method {
    let request = http::Request::post(method.path()).header("user-agent", user_agent).body(()).unwrap();
    Method::called_by(&request.into_parts().0).unwrap()
}

fn request_trip(dialect: Dialect, request: &Request) -> Result<Request, Error> {
    let method = Method::of(dialect, request)?;
    let call = served(method, "test").read_request(only_message(&method.write_request(request, Some("app")))?)?;
    assert_eq!(call.tenant.as_deref(), (dialect == Dialect::Grpc1).then_some("app"));
    Ok(call.request)
}

fn response_trip(dialect: Dialect, request: &Request, response: &Response) -> Response {
    let method = Method::of(dialect, request).unwrap();
    method.read_response(only_message(&method.write_response(response).unwrap()).unwrap()).unwrap()
}

fn holds(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn events_survive_both_versions(event in event()) {
        for dialect in BOTH {
            let plain = Method::of(dialect, &Request::Subscribe("t".into())).unwrap();
            for method in [plain, plain.with_base64_files()] {
                let mut frame = Vec::new();
                method.write_event(&event, false, &mut frame);
                prop_assert_eq!(&method.read_event(only_message(&frame.into())?)?, &event);
            }
        }
    }

    #[test]
    fn sends_survive_both_versions(message in message(), fields in (metadata(), any::<bool>(), proptest::option::of(1..9_u32))) {
        let mut send = SendMessage::from(message);
        (send.metadata, send.configuration.return_immediately, send.configuration.history_length) = fields;
        for request in [Request::Send(send.clone()), Request::Stream(send)] {
            for dialect in BOTH {
                prop_assert_eq!(&request_trip(dialect, &request)?, &request);
            }
        }
    }

    #[test]
    fn a_damaged_request_is_read_or_refused(message in message(), at: prop::sample::Index, byte: u8) {
        let request = Request::Send(message.into());
        for dialect in BOTH {
            let mut method = Method::of(dialect, &request)?;
            let mut bytes = method.write_request(&request, None)[PREFIX..].to_vec();
            *at.get_mut(&mut bytes) = byte;
            if let Err(error) = method.read_request(bytes.into()) {
                prop_assert_eq!(error.kind.codes().grpc_name, "INVALID_ARGUMENT");
            }
        }
    }
}

fn push_config() -> PushConfig {
    let authentication = json!({"scheme": "Bearer", "credentials": "secret"});
    serde_json::from_value(
        json!({"id": "p", "taskId": "t", "url": "u", "token": "k", "authentication": authentication}),
    )
    .unwrap()
}

#[test]
fn the_other_requests_survive() {
    let page = json!({"id": "t", "taskId": "t", "historyLength": 2, "pageSize": 3, "pageToken": "next", "contextId": "c",
        "status": "TASK_STATE_WORKING", "statusTimestampAfter": "2030-01-31T09:30:00.123Z", "includeArtifacts": true});
    let requests = [
        Request::Get(serde_json::from_value(page.clone()).unwrap()),
        Request::Cancel("t".into()),
        Request::Subscribe("t".into()),
        Request::SetPush(push_config()),
        Request::GetPush("t".into(), Some("p".into())),
        Request::GetPush("t".into(), None),
        Request::ListPush(serde_json::from_value(page.clone()).unwrap()),
        Request::DeletePush("t".into(), "p".into()),
        Request::ExtendedCard,
    ];
    for (dialect, request) in BOTH.into_iter().flat_map(|dialect| requests.iter().map(move |one| (dialect, one))) {
        assert_eq!(request_trip(dialect, request).as_ref(), Ok(request), "{dialect}");
    }
    let list = Request::List(serde_json::from_value(page).unwrap());
    assert_eq!(request_trip(Dialect::Grpc1, &list).as_ref(), Ok(&list));
    assert_eq!(request_trip(Dialect::Grpc03, &list).unwrap_err().kind, ErrorKind::UnsupportedOperation);
    assert_eq!(request_trip(Dialect::Grpc1, &Request::Cancel("".into())).unwrap_err().field.as_deref(), Some("id"));
}

#[test]
fn push_configs_and_cards_survive() {
    let page = PushConfigPage::new(vec![push_config()], "next".into());
    for dialect in BOTH {
        let request = Request::ListPush(TaskId::from("t").into());
        let read = response_trip(dialect, &request, &Response::PushConfigs(page.clone()));
        assert!(matches!(read, Response::PushConfigs(read) if read == page), "{dialect}");

        let read = response_trip(dialect, &Request::ExtendedCard, &Response::Card(everything().into()));
        let (Response::Card(read), mut expected) = (read, everything()) else { panic!("not a card") };
        if dialect == Dialect::Grpc03 {
            expected.supported_interfaces = [3, 2].map(|at| expected.supported_interfaces[at].clone()).into();
        }
        assert_eq!(*read, expected);
    }
}

#[test]
fn what_a_double_cannot_hold_travels_as_marked_text() {
    let deep = format!("{}1{}", r#"{"a":"#.repeat(60), "}".repeat(60));
    let many = format!(r#"{{"{}":[{}1]}}"#, "k".repeat(2000), "9007199254740993,".repeat(2000));
    let cases = [
        (r#"{"big":9007199254740993,"n":3}"#, "/data/big"),
        (r#"{"a/b":[1,123456789012345678901234567890123456789012]}"#, "/data/a~1b/1"),
        (r#"{"huge":1e999}"#, "/data/huge"),
        (r#"{"half":"\ud800"}"#, "/data/half"),
        (&deep, "/data/a/a/a"),
        (&many, "/data"),
    ];
    for (dialect, (data, pointer)) in BOTH.into_iter().flat_map(|dialect| cases.map(|case| (dialect, case))) {
        let request = send(Part::data(data.parse::<Json>().unwrap()));
        let bytes = Method::of(dialect, &request).unwrap().write_request(&request, None);
        assert!(holds(&bytes, JSON_AS_TEXT) && holds(&bytes, pointer), "{pointer}");
        assert!(bytes.len() < 4 * data.len() + 500, "{pointer}");
        assert_eq!(request_trip(dialect, &request).unwrap(), request);
    }
}

#[test]
fn whole_numbers_come_back_whole_and_unmarked() {
    let request = send(Part::data("[3.0,-0.5,1152921504606846976,1e300]".parse::<Json>().unwrap()));
    assert!(!holds(&Method::of(Dialect::Grpc1, &request).unwrap().write_request(&request, None), JSON_AS_TEXT));
    let Ok(Request::Send(read)) = request_trip(Dialect::Grpc1, &request) else { panic!("not a send") };
    assert_eq!(json!(read.message.parts[0]).to_string(), r#"{"data":[3,-0.5,1152921504606846976,1e+300]}"#);
}

#[test]
fn marked_text_must_be_shallow_json() {
    for (text, problem) in [("{".to_owned(), "not JSON"), ("[".repeat(65) + &"]".repeat(65), "nests more than 64")] {
        let mut part = Part::data(json!(text));
        part.metadata.insert(JSON_AS_TEXT, json!(["/data"]));
        let error = request_trip(Dialect::Grpc1, &send(part)).unwrap_err();
        assert!(error.message.contains(problem), "{error}");
    }
}

#[test]
fn python_callers_of_0_3_exchange_files_in_base64() {
    let request = send(Part::raw(vec![0, 255, 16]));
    let plain = Method::of(Dialect::Grpc03, &request).unwrap();
    let Request::Send(sent) = &request else { panic!("not a send") };
    for (caller, in_base64) in [(plain.with_base64_files(), true), (plain, false)] {
        let mut server = served(plain, "grpc-python-asyncio/1.86.1");
        assert_eq!(
            server.read_request(only_message(&caller.write_request(&request, None)).unwrap()).unwrap().request,
            request
        );
        let reply = server.write_response(&Response::Message(sent.message.clone().into())).unwrap();
        assert_eq!(holds(&reply, "AP8Q"), in_base64);
    }
}

#[test]
fn a_body_is_exactly_one_plain_message() {
    assert_eq!(only_message(&Bytes::from_static(b"\0\0\0\0\x01a")).unwrap(), "a");
    for body in [&b""[..], b"\0\0\0\0\x02a", b"\0\0\0\0\x01ab", b"\x01\0\0\0\x01a"] {
        assert!(only_message(&Bytes::from_static(body)).is_err());
    }
}

#[test]
fn errors_keep_their_kind_and_field() {
    for error in [Error::invalid("message.parts", "is empty"), Error::new(ErrorKind::TaskNotCancelable, "Too late ☂")]
    {
        assert_eq!(error_of(&status_of(&error)), Some(error));
    }
    let older = Status::new(Code::Unimplemented, "TaskNotCancelableError: Task cannot be canceled");
    assert_eq!(error_of(&older).unwrap().kind, ErrorKind::TaskNotCancelable);
    assert_eq!(error_of(&Status::aborted("again")), None);
}
