//! From an operation and a model's arguments to an HTTP request. Errors are fit for a model.

use http::header::{CONTENT_TYPE, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue};
use nuncio_a2a::{Json, Metadata};
use reqwest::multipart;
use serde_json::Value;
use url::Url;

use super::style::{escape, inline, pairs, pieces, text};
use crate::app::{Body, Encoding, Form, Operation, Parameter, Place, Source, Style};
use crate::tool::Context;

const MOST_MISMATCHES: usize = 5;

pub(super) struct Call {
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) payload: Payload,
}

pub(super) enum Payload {
    None,
    Text(String),
    Multipart(multipart::Form),
}

pub(super) fn build(operation: &Operation, arguments: &Metadata, context: &dyn Context) -> Result<Call, String> {
    let mut arguments = checked(operation, arguments)?;
    let mut take = |source: &Source| match source {
        Source::Argument(name) => arguments.remove(name).filter(|value| value.as_str() != "null"),
        Source::Context(value) => context.value(*value),
    };
    let (mut path, mut headers) = (operation.path.clone(), HeaderMap::new());
    let (mut query, mut cookies) = (Vec::from_iter(operation.server.query().map(str::to_owned)), Vec::new());
    for Parameter { name, place, style, required, source } in &operation.parameters {
        let Some(value) = take(source) else {
            if *required && (*place == Place::Path || matches!(source, Source::Context(_))) {
                return Err(unset(name));
            }
            continue;
        };
        match place {
            // Braces are escaped, so no value can pass for another parameter's gap.
            Place::Path => path = path.replace(&format!("{{{name}}}"), &filling(name, &value, *style)?),
            Place::Query => query.extend(own_pairs(name, &value, *style, |key| has_parameter(operation, key))?),
            Place::Cookie => cookies.extend(own_pairs(name, &value, *style, |key| has_parameter(operation, key))?),
            Place::Header => set(&mut headers, name, &inline(name, &value, *style, str::to_owned))?,
        }
    }
    if !cookies.is_empty() {
        set(&mut headers, COOKIE.as_str(), &cookies.join("; "))?;
    }
    // Some documents tell two operations on one path apart by a fixed query, or by a fragment that is never sent.
    let path = path.split('#').next().unwrap_or_default();
    let (path, fixed) = path.split_once('?').map_or((path, None), |(path, fixed)| (path, Some(fixed.to_owned())));
    query.extend(fixed);
    // Clients and servers resolve these even when they are escaped.
    if path.split('/').any(|segment| matches!(segment, "." | "..")) {
        return Err("A path parameter cannot be \".\" or \"..\".".into());
    }
    let mut url = operation.server.clone();
    url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), path.strip_prefix('/').unwrap_or(path)));
    url.set_query(Some(&*query.join("&")).filter(|query| !query.is_empty()));
    let payload = match &operation.body {
        Some(body) => {
            let given = body.source.as_ref().map(take);
            let given = given.unwrap_or_else(|| (body.required || !arguments.is_empty()).then(|| object(&arguments)));
            payload(body, given, context, &mut headers)?
        }
        None => Payload::None,
    };
    Ok(Call { url, headers, payload })
}

/// Models write null for an argument that they mean to leave out, so one that cannot be null is dropped.
fn checked(operation: &Operation, arguments: &Metadata) -> Result<Metadata, String> {
    let read =
        |arguments: &Metadata| object(arguments).parse::<Value>().map_err(|error| format!("Bad arguments: {error}."));
    let mut arguments = arguments.clone();
    for error in operation.validator.iter_errors(&read(&arguments)?).filter(|error| error.instance().is_null()) {
        arguments.remove(error.instance_path().as_str().trim_start_matches('/'));
    }
    let value = read(&arguments)?;
    let mismatches = operation.validator.iter_errors(&value).take(MOST_MISMATCHES);
    let mismatches: Vec<_> =
        mismatches.map(|error| format!("{} {:.300}", error.instance_path(), error.to_string())).collect();
    match mismatches.join(";").trim() {
        "" => Ok(arguments),
        all => Err(format!("The arguments do not fit the function: {all}.")),
    }
}

fn object(members: &Metadata) -> Json {
    Json::new(members).expect("members have a JSON form")
}

fn unset(name: &str) -> String {
    format!("The call needs {name:?}, which has no value in this session.")
}

/// An empty one would turn `/orders/{id}` into the address of all orders.
fn filling(name: &str, value: &Json, style: Style) -> Result<String, String> {
    Some(inline(name, value, style, escape))
        .filter(|text| !text.is_empty())
        .ok_or_else(|| format!("The path parameter {name:?} cannot be empty."))
}

fn has_parameter(operation: &Operation, name: &str) -> bool {
    let is_named = |parameter: &&Parameter| matches!(parameter.place, Place::Query | Place::Cookie);
    operation.parameters.iter().filter(is_named).any(|parameter| parameter.name == name)
}

/// An exploded object's keys stand beside the other names, and must not pass for one that the session supplies.
fn own_pairs(name: &str, value: &Json, style: Style, is_taken: impl Fn(&str) -> bool) -> Result<Vec<String>, String> {
    let is_spread = style.explode && matches!(style.form, Form::Delimited(_));
    match pieces(value).into_iter().filter_map(|(key, _)| key).find(|key| is_spread && key != name && is_taken(key)) {
        Some(key) => Err(format!("{name:?} cannot have a member {key:?}, which is a parameter of its own.")),
        None => Ok(pairs(name, value, style)),
    }
}

fn set(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), String> {
    let header = HeaderName::try_from(name).ok().zip(HeaderValue::from_str(value).ok());
    let (name, value) =
        header.ok_or_else(|| format!("The value for the header {name} is not one line of ASCII text."))?;
    headers.insert(name, value);
    Ok(())
}

fn payload(
    body: &Body,
    mut given: Option<Json>,
    context: &dyn Context,
    headers: &mut HeaderMap,
) -> Result<Payload, String> {
    for filled in &body.filled {
        let value = context.value(filled.value);
        if value.is_none() && filled.required {
            return Err(unset(&filled.path.join(".")));
        }
        given = fill(given, &filled.path, value);
    }
    let Some(given) = given else {
        let is_owed = body.required && matches!(body.source, Some(Source::Context(_)));
        return if is_owed { Err(unset("body")) } else { Ok(Payload::None) };
    };
    let members = || pieces(&given).into_iter().filter_map(|(name, value)| Some((name?, value)));
    let text = match &body.encoding {
        Encoding::Json => given.to_string(),
        Encoding::Text => text(&given),
        _ if !given.is_object() => return Err("The body must be an object.".into()),
        Encoding::Form(styles) => {
            let mut all = Vec::new();
            for (name, value) in members() {
                let own = styles.iter().find(|(styled, _)| *styled == name).map(|(_, style)| *style);
                let form = if value.is_object() { Form::Json } else { Form::Delimited(",") };
                let is_filled = |key: &str| body.filled.iter().any(|filled| filled.path[0] == key);
                all.extend(own_pairs(&name, &value, own.unwrap_or(Style { form, explode: true }), is_filled)?);
            }
            all.join("&")
        }
        Encoding::Multipart => {
            let form = members().fold(multipart::Form::new(), |form, (name, value)| {
                let items = if value.is_object() { vec![(None, value)] } else { pieces(&value) };
                items.iter().fold(form, |form, (_, item)| form.part(name.clone(), part(item)))
            });
            return Ok(Payload::Multipart(form));
        }
    };
    set(headers, CONTENT_TYPE.as_str(), &body.media_type)?;
    Ok(Payload::Text(text))
}

/// Servers choose a part's reader by its type, and one without a type is plain text.
fn part(value: &Json) -> multipart::Part {
    let part = multipart::Part::text(text(value));
    if value.is_object() { part.mime_str("application/json").expect("it is a media type") } else { part }
}

/// Puts `value` at `path`. Whatever the model put there goes, even if there is no value.
fn fill(whole: Option<Json>, path: &[String], value: Option<Json>) -> Option<Json> {
    let Some((name, rest)) = path.split_first() else { return value };
    let mut members = whole.as_ref().and_then(|whole| whole.parse::<Metadata>().ok()).unwrap_or_default();
    match fill(members.remove(name), rest, value) {
        Some(member) => members.insert(name, member),
        None if !whole.as_ref().is_some_and(Json::is_object) => return whole,
        None => {}
    }
    Some(object(&members))
}
