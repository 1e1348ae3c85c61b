//! `openApiToolset` and `openApiTool`.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::Arc;

use axum::response::IntoResponse;
use futures_util::future::select;
use http::{HeaderMap, Method, StatusCode, Uri};
use nuncio_a2a::client::CallOptions;
use nuncio_a2a::{Message, TaskState};
use nuncio_runtime::app;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{World, agent_context, eventually, listen, merged, with_variables};

const DOCUMENT: &str = include_str!("../fixtures/shop.yaml");

/// Each request's line, headers and body.
type Seen = Arc<Mutex<Vec<(String, HeaderMap, String)>>>;

/// Not yet serving. The toolset is `shop`, whose document is in a file as Windows saves it.
async fn shop(settings: Value) -> (World, Seen) {
    let (mut world, seen) = (World::new().await, Seen::default());
    let noted = seen.clone();
    let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: String| async move {
        noted.lock().push((format!("{method} {uri}"), headers.clone(), body));
        match uri.path().rsplit('/').next().unwrap() {
            "missing" => (StatusCode::NOT_FOUND, "No such order.").into_response(),
            "moved" => (StatusCode::FOUND, [("location", "/v2/orders/1")]).into_response(),
            "hang" => std::future::pending().await,
            "echo" => format!("{:?} {uri}", headers.get("x-key")).into_response(),
            "old" => ([("content-type", "text/plain; charset=ISO-8859-1")], b"caf\xe9".to_vec()).into_response(),
            "kana" => ([("content-type", "text/xml;charset=\"Shift_JIS\"; v=1")], b"\x82\xa0".to_vec()).into_response(),
            "label" => ([("content-type", "image/png")], vec![0, 255]).into_response(),
            _ => ([("content-type", "application/json")], r#"{"total":0.10000000000000000001}"#).into_response(),
        }
    };
    let url = listen(axum::Router::new().fallback(handler)).await;
    std::fs::write(world.folder.path().join("shop.yaml"), format!("\u{feff}{}", DOCUMENT.replace('\n', "\r\n")))
        .unwrap();
    let settings = merged(json!({"openApiSchema": "shop.yaml", "url": url}), settings);
    world.app["toolsets"] = json!([{"displayName": "shop", "openApiToolset": settings}]);
    world.app["agents"][0]["toolsets"] = json!([{"toolset": "shop"}]);
    world.app["variableDeclarations"] = json!([{"name": "customer", "schema": {"type": "STRING"}}]);
    (world, seen)
}

async fn serving() -> (World, Seen) {
    let (mut world, seen) = shop(json!({})).await;
    world.restart().await;
    (world, seen)
}

async fn call(world: &World, function: &str, arguments: Value) -> Value {
    world.send(with_variables(&format!("[[shop_{function}|{arguments:#}]]"), json!({"customer": "c 1"}))).await;
    world.model.results().remove(0)
}

#[tokio::test]
async fn arguments_stay_data_in_paths_queries_headers_and_cookies() {
    let (world, seen) = serving().await;
    let arguments =
        json!({"id": "7/../a?x#{id}", "tags": ["a&b", "c"], "X-Note": "hi", "lang": "a; b=c", "limit": null});
    assert_eq!(call(&world, "get_order", arguments).await["status"], "completed");
    let (line, headers, _) = seen.lock().remove(0);
    assert_eq!(line, "GET /v2/orders/7%2F..%2Fa%3Fx%23%7Bid%7D?tags=a%26b&tags=c&customer=c%201");
    assert_eq!([&headers["x-note"], &headers["cookie"]], ["hi", "lang=a%3B%20b%3Dc"]);
    assert!(world.model.ever_saw("0.10000000000000000001"));

    for (arguments, why) in [
        (json!({"id": ".."}), "cannot be \".\" or \"..\""),
        (json!({"id": ""}), "cannot be empty"),
        (json!({"id": "1", "X-Note": "a\r\nX-Admin: 1"}), "not one line"),
        (json!({"id": "1", "X-Note": "café"}), "ASCII"),
        (json!({"id": "1", "limit": 0}), "/limit"),
        (json!({"id": "1", "customer": "other"}), "customer"),
        (json!({"id": "1", "filter": {"customer": "other"}}), "a parameter of its own"),
        (json!({}), "\"id\" is a required"),
    ] {
        let result = call(&world, "get_order", arguments).await;
        assert!(result["error"].as_str().unwrap().contains(why), "{result}");
    }
    assert!(seen.lock().is_empty());
}

#[tokio::test]
async fn bodies_are_checked_through_cycles_and_filled_from_the_session() {
    let (world, seen) = serving().await;
    let item = json!({"sku": "a", "parts": [{"sku": "b", "parts": [{"sku": 3}]}]});
    assert!(
        call(&world, "add_order", json!({"item": item})).await["error"]
            .to_string()
            .contains("/item/parts/0/parts/0/sku")
    );
    let (item, payer) = (json!({"sku": "a", "parts": [{"sku": "b"}]}), json!({"kind": "card", "customer": "other"}));
    call(&world, "add_order", json!({"item": item, "note": null, "payer": payer})).await;
    call(&world, "post_login", json!({"user": "a b&c", "scopes": ["x", "y"]})).await;
    call(&world, "adopt", json!({"body": {"kind": "cat", "lives": 9}})).await;
    let seen = seen.lock();
    let expected = json!({"item": item, "note": null, "payer": {"kind": "card", "customer": "c 1"}, "turn": 1});
    assert_eq!(serde_json::from_str::<Value>(&seen[0].2).unwrap(), expected);
    assert_eq!(seen[1].2, "scopes=x%20y&user=a%20b%26c");
    assert_eq!(seen[1].1["content-type"], "application/x-www-form-urlencoded");
    assert_eq!(serde_json::from_str::<Value>(&seen[2].2).unwrap(), json!({"kind": "cat", "lives": 9}));
    assert!(
        !world.model.ever_saw("x-ces") && !world.model.ever_saw("createdAt") && !world.model.ever_saw("shop_upload")
    );
}

#[tokio::test]
async fn an_object_in_a_form_is_json_unless_it_has_a_style() {
    let encoding = json!({"a": {"contentType": "application/json"}, "b": {"explode": true}});
    let media = json!({"schema": {"properties": {"a": {}, "b": {}}}, "encoding": encoding});
    let post = |media_type: &str| json!({"post": {"requestBody": {"content": {media_type: media}}}});
    let paths = json!({"/form": post("application/x-www-form-urlencoded"), "/parts": post("multipart/form-data")});
    let document = json!({"openapi": "3.1.0", "paths": paths});
    let (mut world, seen) = shop(json!({"openApiSchema": document.to_string()})).await;
    world.restart().await;
    let one_line = |body: &str| body.replace("%0A", "").replace("%20", "").replace(char::is_whitespace, "");
    call(&world, "post_form", json!({"a": {"x": 1}, "b": {"y": 2}})).await;
    assert_eq!(one_line(&seen.lock()[0].2), "a=%7B%22x%22%3A1%7D&y=2");
    call(&world, "post_parts", json!({"a": {"x": 1}, "b": "plain"})).await;
    let body = one_line(&seen.lock()[1].2);
    assert!(body.contains(r#""a"Content-Type:application/json{"x":1}"#) && body.contains(r#""b"plain"#), "{body}");
}

#[tokio::test]
async fn a_read_only_property_is_not_asked_for_whichever_part_requires_it() {
    let base =
        json!({"properties": {"id": {"readOnly": true}, "owner": {"properties": {"id": {}}, "required": ["id"]}}});
    let schema = json!({"allOf": [{"required": ["id"]}, {"$ref": "#/x-base"}], "required": ["id", "owner"]});
    let post = json!({"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}});
    let document = json!({"openapi": "3.0.3", "x-base": base, "paths": {"/a": post}});
    let (mut world, seen) = shop(json!({"openApiSchema": document.to_string()})).await;
    world.restart().await;
    assert!(call(&world, "post_a", json!({"owner": {}})).await["error"].to_string().contains("/owner"));
    assert_eq!(call(&world, "post_a", json!({"owner": {"id": 1}})).await["status"], "completed");
    assert_eq!(serde_json::from_str::<Value>(&seen.lock()[0].2).unwrap(), json!({"owner": {"id": 1}}));
}

#[tokio::test]
async fn a_refusal_a_redirect_a_file_and_a_time_out_each_read_as_what_they_are() {
    let (mut world, seen) = shop(json!({})).await;
    world.restart().await;
    let error = async |world: &World, id: &str| call(world, "get_order", json!({"id": id})).await["error"].to_string();
    assert_eq!(error(&world, "missing").await, "\"The API answered HTTP 404 Not Found: No such order.\"");
    assert_eq!(error(&world, "moved").await, "\"The API answered HTTP 302 Found\"");
    let files = json!([{"name": "get_order", "type": "image/png", "size": 2}]);
    assert_eq!(call(&world, "get_order", json!({"id": "label"})).await["files"], files);
    assert_eq!(call(&world, "get_order", json!({"id": "old"})).await["text"], "café");
    assert_eq!(call(&world, "get_order", json!({"id": "kana"})).await["text"], "あ");
    assert_eq!(seen.lock().len(), 5);
    world.say(r#"[[shop_get_order|{"id": "1"}]]"#).await;
    assert_eq!(world.model.outcomes(), ["The call needs \"customer\", which has no value in this session."]);
    world.app["toolsets"][0]["timeout"] = "100ms".into();
    world.restart().await;
    assert!(error(&world, "hang").await.contains("timed out after 100ms. Its outcome is unknown"));
}

#[tokio::test]
async fn a_lone_tool_takes_its_name_and_its_document_inline() {
    let (mut world, seen) = shop(json!({})).await;
    let servers = json!([{"url": "{base}/x", "variables": {"base": {"default": world.app["toolsets"][0]["openApiToolset"]["url"]}}}]);
    let document = json!({"openapi": "3.1.0", "servers": servers, "paths": {"/ping": {"get": {}}}});
    world.add_tool("openApiTool", json!({"name": "ping", "openApiSchema": document.to_string()}));
    world.app["agents"][0]["instruction"] = "Use {@TOOL: ping}, {@TOOL: get_order} or {@TOOL: shop_adopt}.".into();
    world.restart().await;
    world.say("[[ping|{}]]").await;
    assert_eq!(seen.lock()[0].0, "GET /x/ping");
    assert!(world.model.ever_saw("Use ping, shop_get_order or shop_adopt."));
}

#[tokio::test]
async fn a_key_is_sent_and_neither_set_nor_seen_by_the_model() {
    let key = json!({"keyName": "X-Key", "requestLocation": "HEADER", "apiKeySecretVersion": "file:key"});
    let (mut world, seen) = shop(json!({"apiAuthentication": {"apiKeyConfig": key}})).await;
    std::fs::write(world.folder.path().join("key"), "open-sesame-now").unwrap();
    world.restart().await;
    assert!(call(&world, "get_order", json!({"id": "echo"})).await["text"].as_str().unwrap().contains("[secret]"));
    assert_eq!(seen.lock()[0].1["x-key"], "open-sesame-now");
    assert!(!world.model.ever_saw("X-Key") && !world.model.ever_saw("sesame"));
}

#[tokio::test]
async fn a_variable_that_a_document_sends_as_a_credential_is_write_only() {
    let parameter =
        json!({"name": "X-Api-Key", "in": "header", "x-ces-session-context": "$context.variables.customer"});
    let document = json!({"openapi": "3.1.0", "paths": {"/me": {"get": {"parameters": [parameter]}}}});
    let (mut world, seen) = shop(json!({"openApiSchema": document})).await;
    world.restart().await;
    let task = world.send(with_variables("[[shop_get_me|{}]]", json!({"customer": "open-sesame-now"}))).await;
    assert_eq!(seen.lock()[0].1["x-api-key"], "open-sesame-now");
    assert_eq!(agent_context(&task)["variables"].get("customer"), None);
}

#[tokio::test]
async fn a_document_may_span_files() {
    let (mut world, seen) = shop(json!({"openApiSchema": "api/root.yaml"})).await;
    let operation = "post:
  parameters: [{name: Authorization, in: header, schema: {$ref: '../my%20types.json#/Token'}}]
  requestBody: {content: {application/json: {schema: {$ref: '../my types.json#/Node'}}}}
  responses: {default: {$ref: missing.yaml}}";
    let node = json!({"properties": {"id": {"$ref": "./root.yaml#/x-id"}, "next": {"$ref": "#/Node"}}});
    let types = json!({"Node": node, "Token": {"x-ces-session-context": "$context.variables.customer"}});
    let api = world.folder.path().join("api");
    std::fs::create_dir_all(api.join("paths")).unwrap();
    for (file, text) in [
        ("root.yaml", "openapi: 3.1.0\nx-id: {type: integer}\npaths: {/a: {$ref: paths/a.yaml}}"),
        ("paths/a.yaml", operation),
        ("my types.json", &types.to_string()),
    ] {
        std::fs::write(api.join(file), text).unwrap();
    }
    world.restart().await;
    let refused = call(&world, "post_a", json!({"next": {"next": {"id": "x"}}})).await;
    assert!(refused["error"].to_string().contains("/next/next/id"), "{refused}");
    let task = world.send(with_variables(r#"[[shop_post_a|{"id": 1}]]"#, json!({"customer": "open-sesame"}))).await;
    let (_, headers, body) = seen.lock().remove(0);
    assert_eq!((headers["authorization"].to_str().unwrap(), &*body), ("open-sesame", r#"{"id":1}"#));
    assert_eq!(agent_context(&task)["variables"].get("customer"), None);
}

/// Crashes a turn just before and just after each commit. Gives how often the API was called and what the model heard.
async fn crash_everywhere(idempotent: bool) -> BTreeSet<(usize, String)> {
    let ((mut world, seen), mut outcomes) = (shop(json!({"idempotent": idempotent})).await, BTreeSet::new());
    for (fatal, is_stored) in (1..=3).flat_map(|fatal| [(fatal, false), (fatal, true)]) {
        let (store, mut commits) = world.reopen().await.crashing_at(fatal, is_stored);
        world.serve_on(store).await;
        let (message, mut options) = (Message::user(r#"[[shop_post_login|{"user": "a"}]]"#), CallOptions::default());
        options.idempotency_key = Some(message.message_id.clone());
        let client = world.client().with(options.clone());
        select(pin!(commits.wait_for(|count| *count >= fatal)), pin!(client.send(message.clone()))).await;
        world.restart().await;
        let reply = world.client().with(options).send(message).await.unwrap();
        assert!(matches!(reply, nuncio_a2a::client::Reply::Task(task) if task.state() == TaskState::Completed));
        let result = world.model.results().remove(0);
        outcomes.insert((std::mem::take(&mut *seen.lock()).len(), result["status"].as_str().unwrap().to_owned()));
    }
    outcomes
}

#[tokio::test]
async fn a_crash_repeats_a_call_only_if_it_is_idempotent() {
    let expected = [(0, "error"), (1, "completed"), (1, "error")].map(|(calls, status)| (calls, status.to_owned()));
    assert_eq!(crash_everywhere(false).await, expected.into());
    assert_eq!(crash_everywhere(true).await, [(1, "completed".to_owned()), (2, "completed".to_owned())].into());
}

#[tokio::test]
async fn a_canceled_call_is_remembered_as_one_that_may_have_arrived() {
    let (world, seen) = serving().await;
    let task = world.begin(with_variables(r#"[[shop_get_order|{"id": "hang"}]]"#, json!({"customer": "c"}))).await;
    eventually("the call arrives", async || seen.lock().len() == 1).await;
    world.client().cancel(task.id.clone()).await.unwrap();
    world.then(&task, "And?").await;
    assert!(world.model.prompt().contains("The call was interrupted. Its outcome is unknown"));
}

#[test]
fn a_document_that_cannot_work_is_refused_with_the_cause() {
    let get = |operation: Value| json!({"openapi": "3.0.0", "servers": [{"url": "https://a.example"}], "paths": {"/a": {"get": operation}}});
    let query = |schema: Value| get(json!({"parameters": [{"name": "q", "in": "query", "schema": schema}]}));
    let marked = |mark: &str| json!({"x-ces-session-context": mark});
    for (document, tool_id, why) in [
        (json!("gone.yaml"), "", "gone.yaml: cannot be read"),
        (json!("openapi: 3.0.0\npaths: [\n"), "", "openApiSchema:"),
        (json!({"swagger": "2.0"}), "", "Swagger 2"),
        (merged(get(json!({})), json!({"servers": []})), "", "add the API's address as url"),
        (query(json!({"$ref": "#/nope"})), "", "GET /a: the $ref \"#/nope\" names nothing"),
        (query(json!({"$ref": "other.yaml#/A"})), "", "leads to other.yaml: cannot be read"),
        (query(json!({"$ref": "../other.yaml#/A"})), "", "leads out of the app's folder"),
        (query(json!({"$ref": "https://a.example/a.json"})), "", "leads out of the app's folder"),
        (query(json!({"$ref": "#/paths/~1a/get/parameters/0/schema"})), "", "leads only to other references"),
        (query(marked("$context.variables.who")), "", "unknown variable \"who\""),
        (query(json!({"items": marked("$context.session_id")})), "", "nothing in a list"),
        (get(json!({"operationId": "list_all"})), "listAll", "did you mean \"list_all\"?"),
    ] {
        let ids = Vec::from_iter(Some(tool_id).filter(|id| !id.is_empty()));
        let app = json!({
            "name": "a",
            "modelSettings": {"model": "router"},
            "agents": [{"displayName": "a", "toolsets": [{"toolset": "t", "toolIds": ids}]}],
            "toolsets": [{"displayName": "t", "openApiToolset": {"openApiSchema": document}}],
        });
        let problems = app::load_text(&app.to_string(), "app.json".as_ref(), &Default::default()).unwrap_err();
        assert!(problems.0.len() == 1 && problems.to_string().contains(why), "{problems}");
        let mut without = app::Overrides::default();
        without.without.push("t".into());
        assert_eq!(app::load_text(&app.to_string(), "app.json".as_ref(), &without).unwrap().left_out, ["t"]);
    }
}
