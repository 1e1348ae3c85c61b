//! `pythonFunction`, and the processes that run it.

use nuncio_a2a::{Message, TaskState};
use serde_json::{Value, json};

use crate::support::*;

async fn with(functions: &[&str]) -> World {
    let mut world = World::new().await;
    world.app["variableDeclarations"] = json!([
        {"name": "count", "schema": {"type": "INTEGER", "default": 0}},
        {"name": "token", "schema": {"type": "STRING"}},
    ]);
    world.set_tool(json!({"apiAuthentication": {"bearerTokenConfig": {"token": "$context.variables.token"}}}));
    functions.iter().for_each(|code| world.add_function(code));
    world.restart().await;
    world
}

impl World {
    /// What the first call of a new session gives the model.
    async fn result_of(&self, text: &str) -> Value {
        self.say(text).await;
        self.model.results().remove(0)
    }
}

#[tokio::test]
async fn the_signature_and_the_docstring_are_the_schema() {
    let code = r#"
def quote(item: str, sizes: list[Literal["s", "l"]], count: int = 1, note: Optional[str] = None) -> dict:
    """Prices an item.

    Args:
        item (str): What to
            price.
    """
    return {"total": 7 * count, "note": note}
"#;
    let world = with(&[code]).await;
    let result = world.result_of(r#"[[quote|{"sizes": ["s"], "item": "tea", "count": 9007199254740993}]]"#).await;
    assert_eq!(result, json!({"result": {"total": 63050394783186951_u64, "note": null}}));
    let function = &serde_json::from_str::<Value>(&world.model.prompt()).unwrap()["tools"][1]["function"];
    assert!(function["description"].as_str().unwrap().starts_with("Prices an item."));
    let properties = json!({
        "item": {"type": "string", "description": "What to price."},
        "sizes": {"type": "array", "items": {"type": "string", "enum": ["s", "l"]}},
        "count": {"type": "integer", "default": 1},
        "note": {"type": "string"},
    });
    assert_eq!(
        function["parameters"],
        json!({"type": "object", "properties": properties, "required": ["item", "sizes"]})
    );
    world.say(r#"[[quote|{"sizes": [], "item": 3}]] [[quote|{"item": "a"}]]"#).await;
    let errors = world.model.outcomes();
    assert!(errors[0].contains("item: must be of type string") && errors[1].contains("'sizes'"), "{errors:?}");
}

#[tokio::test]
async fn classes_in_a_signature_are_described_and_built() {
    let code = "from __future__ import annotations\nimport dataclasses, enum
class Size(enum.Enum):\n  LARGE = 'l'\n@dataclasses.dataclass\nclass Line:\n  size: Size
def order(line: Line): return line.size.name";
    let world = with(&[code]).await;
    assert_eq!(world.result_of(r#"[[order|{"line": {"size": "l"}}]]"#).await["result"], "LARGE");
    assert!(world.model.ever_saw(r#""size":{"type":"string","enum":["l"]}"#));
}

#[tokio::test]
async fn the_members_of_a_dict_are_checked_too() {
    let code = "import typing\nclass Noted(typing.TypedDict, total=False):\n  note: str
class Line(Noted):\n  count: int
def order(line: Line, stock: dict[str, int]): return 'x' * line['count'] * stock['tea']";
    let world = with(&[code]).await;
    let order = async |line: Value, tea: Value| {
        world.result_of(&format!("[[order|{:#}]]", json!({"line": line, "stock": {"tea": tea}}))).await
    };
    assert_eq!(order(json!({"count": 2.0, "note": null}), json!(2.0)).await["result"], "xxxx");
    assert!(world.model.ever_saw(r#""additionalProperties":{"type":"integer"}"#));
    assert!(order(json!({}), json!(1)).await["error"].to_string().contains("line: must have the members ['count']"));
    assert!(order(json!({"count": 1}), json!("1")).await["error"].to_string().contains("stock: must be of type"));
}

#[tokio::test]
async fn the_precision_of_decimals_is_each_calls_own() {
    let code = "import decimal\ndef third():\n  found, settings = decimal.Decimal(100) / 3, decimal.getcontext()
  settings.prec = 2\n  return round(float(found), 2)";
    let world = with(&[code]).await;
    for _ in 0..2 {
        assert_eq!(world.result_of("[[third|{}]]").await["result"], 33.33);
    }
}

#[tokio::test]
async fn a_request_follows_redirects_and_its_headers_stay_within_the_origin() {
    use axum::response::Redirect;
    use axum::routing::any;

    let echo = async |method: http::Method, uri: http::Uri, headers: http::HeaderMap, body: String| {
        format!("{method} {uri} {} {body}", headers.contains_key("x-key"))
    };
    let other = listen(axum::Router::new().fallback(echo)).await;
    let router = axum::Router::new()
        .route("/near", any(Redirect::temporary("/end")))
        .route("/done", any(Redirect::to("/end")))
        .route("/far", any(Redirect::permanent(&format!("{other}/end"))));
    let service = listen(router.fallback(echo)).await;
    let code = format!(
        "def post():\n  paths = ['near', 'done', 'far', 'a b?q=é %26']
  return [ces_requests.post('{service}/' + path, json=1, headers={{'X-Key': 'k'}}).text for path in paths]"
    );
    let expected = ["POST /end true 1", "GET /end true ", "POST /end false 1", "POST /a%20b?q=%C3%A9%20%26 true 1"];
    assert_eq!(with(&[&code]).await.result_of("[[post|{}]]").await["result"], json!(expected));
}

#[tokio::test]
async fn a_failure_of_any_kind_is_a_tool_error() {
    let mut world = with(&[
        "def divide():\n  return 1 / 0",
        "def leave():\n  import os; os._exit(1)",
        "def flood():\n  return 'x' * 2_000_000",
        "def odd():\n  return object()",
        "def mistype():\n  set_variable('count', 'many')",
        "def spin():\n  while True: pass",
    ])
    .await;
    world.app["tools"][6]["timeout"] = json!("0.3s");
    world.restart().await;
    let task = world.say("[[divide|{}]] [[leave|{}]] [[flood|{}]] [[odd|{}]] [[mistype|{}]] [[spin|{}]]").await;
    let causes = ["ZeroDivisionError", "outcome is unknown", "more than", "no JSON form", "\"count\"", "timed out"];
    let errors = world.model.outcomes();
    assert!(errors.iter().zip(causes).all(|(error, cause)| error.contains(cause)), "{errors:?}");
    assert_eq!((task.state(), &agent_context(&task)["variables"]["count"]), (TaskState::Completed, &json!(0)));
    assert!(!world.model.ever_saw("Traceback"));
}

#[tokio::test]
async fn nothing_outlives_a_call_but_the_sessions_variables() {
    let keep = "seen = []\ndef keep(default=[]):\n  seen.append(1); default.append(1); print('noise')
  context.state['count'] += 1; context.state['own'] = get_variable('own', 0) + 1
  return [len(seen), len(default), context.state['count'], context.state['own']]";
    let mark =
        "import json, os\ndef mark():\n  found = [hasattr(json, 'mark'), hasattr(Part, 'mark'), 'MARK' in os.environ]
  json.mark = Part.mark = os.environ['MARK'] = 'x'\n  return found + ['CARGO_PKG_NAME' in os.environ]";
    let world = with(&[keep, mark]).await;
    for _ in 0..2 {
        let task = world.say("[[keep|{}]] [[keep|{}]]").await;
        let task = world.then(&task, "[[keep|{}]] [[mark|{}]]").await;
        assert_eq!(
            world.model.results(),
            [json!({"result": [1, 1, 3, 3]}), json!({"result": [false, false, false, false]})]
        );
        assert_eq!(agent_context(&task)["variables"], json!({"count": 3}));
    }
}

#[tokio::test]
async fn code_calls_tools_and_services() {
    let service =
        listen(axum::Router::new().fallback(async |uri: http::Uri, body: String| format!("{uri} {body}"))).await;
    let outer = format!(
        "def outer():\n  set_variable('count', 5)\n  later = async_tools.inner({{'by': 2}})
  sent = ces_requests.post('{service}/a', params={{'q': 'é &'}}, json=[1])
  return [later().json(), context.state['count'], tools.missing({{}}).ok, sent.text]"
    );
    let inner = "def inner(by: int):\n  context.state['count'] += by\n  return 'added'";
    let mut world = with(&[&outer, inner, "def again():\n  return tools.again().json()"]).await;
    world.app["agents"][0]["tools"] = json!(["outer", "again"]);
    world.restart().await;
    let expected = json!([{"result": "added"}, 7, false, "/a?q=%C3%A9+%26 [1]"]);
    assert_eq!(world.result_of("[[outer|{}]]").await["result"], expected);
    assert!(world.result_of("[[again|{}]]").await.to_string().contains("which is the limit"));
    assert_eq!(world.result_of(r#"[[inner|{"by": 1}]]"#).await["status"], "error");
}

#[tokio::test]
async fn code_knows_a_toolsets_function_by_its_whole_name() {
    let (mut world, id) = (World::new().await, "upload_".repeat(10) + "post");
    let url = listen(axum::Router::new().fallback(async || "stored")).await;
    let document = json!({"openapi": "3.0.0", "paths": {"/a": {"post": {"operationId": id}}}});
    world.app["toolsets"] = json!([{"displayName": "bank", "openApiToolset": {"openApiSchema": document, "url": url}}]);
    world.app["agents"][0]["toolsets"] = json!([{"toolset": "bank"}]);
    world.add_function(&format!("def upload(): return tools.bank_{id}().json()['text']"));
    world.add_callback(
        "afterTool",
        "def after_tool_callback(tool, input, context, response): response['by'] = tool.name",
    );
    let hide =
        format!("def before_model_callback(c, request):\n  if c.turn_index > 1: request.config.hide_tool('bank_{id}')");
    world.add_callback("beforeModel", &hide);
    world.restart().await;
    assert_eq!(world.result_of("[[upload|{}]]").await["result"], "stored");
    let prompt: Value = serde_json::from_str(&world.model.prompt()).unwrap();
    let call = format!("[[{}|{{}}]]", prompt["tools"][2]["function"]["name"].as_str().unwrap());
    let task = world.say(&call).await;
    assert_eq!(world.model.results()[0]["by"], format!("bank_{id}"));
    world.then(&task, &call).await;
    assert_eq!(world.model.results()[0]["status"], "error");
}

#[tokio::test]
async fn code_sets_a_write_only_variable_and_never_reads_or_shows_one() {
    let sign_in = "def sign_in():\n  context.state['token'] = 'made-' + 'by-the-code-itself'
  return [context.state['token'], tools.weather(task='a').ok]";
    let world =
        with(&["def peek():\n  return [sorted(context.state), get_variable('_session')['channel']]", sign_in]).await;
    let task = world.send(with_variables("[[peek|{}]]", json!({"token": "sent-by-the-caller"}))).await;
    assert_eq!(world.model.results(), [json!({"result": [["_session", "count", "current_date"], "API"]})]);
    let task = world.then(&task, "[[sign_in|{}]]").await;
    assert_eq!(world.remote.named("Send")[0].headers["authorization"], "Bearer made-by-the-code-itself");
    assert!(!world.model.ever_saw("by-the-") && !json!(task).to_string().contains("by-the-"));
}

#[tokio::test]
async fn unusable_code_is_refused_at_the_start() {
    let mut world = World::new().await;
    world.add_function("def broken(:\n  pass");
    world.add_function("import no_such_module\ndef needy(): pass");
    let why = world.host().await.err().unwrap().to_string();
    assert!(why.contains("SyntaxError") && why.contains("no_such_module") && why.contains("app.json:1"), "{why}");
    let why = nuncio_runtime::check_code(&world.loaded()).await.unwrap_err().to_string();
    assert!(why.contains("SyntaxError") && !why.contains("no_such_module"), "{why}");
}

#[tokio::test]
async fn a_cancel_or_a_stop_ends_the_process() {
    let code = "import os, time\ndef rest(seconds: int):
  with open('FOLDER/pid', 'w') as file: file.write(str(os.getpid()))\n  time.sleep(seconds)";
    let mut world = with(&[code]).await;
    let task = world.begin(Message::user(r#"[[rest|{"seconds": 999}]]"#)).await;
    eventually("the code runs", async || !world.file("pid").is_empty()).await;
    world.client().cancel(task.id).await.unwrap();
    world.outlive_process().await;
    world.say(r#"[[rest|{"seconds": 0}]]"#).await;
    world.reopen().await;
    world.outlive_process().await;
}
