//! `openApiToolset` and `openApiTool`: an OpenAPI 3 document, read into operations that are ready to call.

mod body;
mod document;
mod operation;
mod schemas;

use std::cell::Cell;
use std::collections::HashSet;

use http::Method;
use serde_json::{Map, Value};

use self::document::Document;
use self::operation::{Reader, Unfit, schema_of};
use self::schemas::{Converter, SESSION_CONTEXT};
use super::names::without;
use super::{Scope, auth};
use crate::app::OpenApi;
use crate::app::field::{Field, Object};
use crate::credentials::Access;
use crate::tool::Namer;

const METHODS: [Method; 7] =
    [Method::GET, Method::PUT, Method::POST, Method::DELETE, Method::OPTIONS, Method::HEAD, Method::PATCH];

/// What a document belongs to, by name. A toolset's functions are named after it.
#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    Tool(&'a str),
    Toolset(&'a str),
}

pub(super) fn read(settings: &mut Object<'_>, owner: Owner<'_>, scope: &Scope<'_>) -> Option<OpenApi> {
    let (name, toolset) = match owner {
        Owner::Tool(name) => (name, ""),
        Owner::Toolset(name) => (name, name),
    };
    // A reply is never held to its schema, so unknown fields are always let through.
    settings.ignore(&["ignoreUnknownFields"]);
    let url = settings.get("url").map(Field::url);
    let (access, idempotent) = (auth::read(settings, scope), settings.flag("idempotent"));
    let field = settings.need("openApiSchema")?;
    let document = Document::read(field)?;
    let url = url.map_or(Some(None), |url| url.map(Some))?;
    let reader = Reader { document: &document, converted: &Cell::new(0), url, access: &access, scope };

    let (mut found, mut is_sound) = (Vec::new(), true);
    let paths = document.root["paths"].as_object().into_iter().flatten();
    for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
        let item = document.resolve(item).map_err(|why| field.problem(format!("{path:?}: {why}"))).ok()?;
        for method in METHODS {
            let Some(operation) = item.get(method.as_str().to_ascii_lowercase()) else { continue };
            let id = id(operation, &method, path);
            found.push((if field.report.is_export { exported_id(&id) } else { id }, method, path, item, operation));
        }
    }
    let (mut namer, mut ids) = (Namer::new(toolset, found.iter().map(|(id, ..)| &**id)), HashSet::new());
    let mut operations = Vec::new();
    for (id, method, path, item, operation) in &found {
        let about = |why: String| format!("{method} {}: {why}", path.escape_debug());
        let read = match ids.insert(id) {
            true => reader.read(id, namer.name(id), method, path, item, operation),
            false => {
                Err(Unfit::Broken(format!("another operation has the id {id:?} too; give each its own operationId")))
            }
        };
        match read {
            Ok(operation) => operations.push(operation),
            Err(Unfit::Unsupported(why)) => field.note(about(format!("{why}, so the model is not offered it"))),
            Err(Unfit::Broken(why)) => is_sound = field.fail::<()>(about(why)).is_some(),
            Err(Unfit::NoServer(why)) if field.report.is_export => {
                let (kind, flag) = (settings.field.name, without(name));
                return field.fail(format!("{why}; set {kind}.url in environment.json, or leave this out with {flag}"));
            }
            Err(Unfit::NoServer(why)) => {
                return field.fail(format!("{why}; add the API's address as url, beside this"));
            }
        }
    }
    let operations = is_sound.then_some(operations)?;
    let Some(first) = operations.first() else {
        return field.fail("the document has no operation that a model can call; look at its paths");
    };
    let server = reader.server(&[&document.root]).unwrap_or_else(|_| first.server.clone());
    if let Some(stray) =
        operations.iter().find(|one| one.server.origin() != server.origin() && access != Access::default())
    {
        let (id, origin) = (&stray.id, server.origin().ascii_serialization());
        field.note(format!("{id:?} has a server of its own, and credentials go only to {origin}"));
    }
    Some(OpenApi { operations, server, access, idempotent })
}

fn id(operation: &Value, method: &Method, path: &str) -> String {
    if let Some(id) = operation["operationId"].as_str().map(str::trim).filter(|id| !id.is_empty()) {
        return id.to_owned();
    }
    let words = path.split(['/', '{', '}']).filter(|word| !word.is_empty());
    words.fold(method.as_str().to_ascii_lowercase(), |id, word| format!("{id}_{word}"))
}

/// An operation's id as CX Agent Studio spells it, with one `_` for each run of them.
pub(super) fn exported_id(id: &str) -> String {
    let mut characters = Vec::from_iter(id.chars());
    characters.dedup_by(|next, last| [*next, *last] == ['_'; 2]);
    String::from_iter(characters)
}

/// The variables that an app's documents put in a header that holds a credential. It reports nothing.
pub(super) fn credential_variables(app: Field<'_>) -> Vec<&str> {
    let Some(declared) = app.peek("variableDeclarations") else { return Vec::new() };
    let owners = ["tools", "toolsets"].into_iter().filter_map(|list| app.peek(list)).flat_map(Field::items);
    let fields = owners.flat_map(Field::peek_all).filter_map(|kind| kind.peek("openApiSchema"));
    let mut names = HashSet::new();
    for document in fields.filter_map(Document::peek) {
        let (mut unseen, converted) = (Vec::from_iter(document.parts()), Cell::new(0));
        while let Some(value) = unseen.pop() {
            if value["in"] == "header" && value["name"].as_str().is_some_and(auth::holds_credential) {
                let schema = Converter::new(&document, &converted).convert(schema_of(value)).unwrap_or_default();
                let mark = value.get(SESSION_CONTEXT).or(schema.get(SESSION_CONTEXT)).and_then(Value::as_str);
                names.extend(mark.and_then(|mark| mark.trim().strip_prefix("$context.variables.")).map(str::to_owned));
            }
            unseen.extend(value.as_object().into_iter().flat_map(Map::values));
            unseen.extend(value.as_array().into_iter().flatten());
        }
    }
    let declared = declared.items().into_iter().filter_map(|one| Some(one.peek("name")?.peek_text()?.trim()));
    declared.filter(|name| names.contains(*name)).collect()
}
