//! One operation: where it goes, and the arguments of its function.

use std::cell::Cell;

use http::{HeaderName, Method};
use serde_json::{Map, Value, json};
use url::Url;

use super::document::Document;
use super::schemas::{Converter, SESSION_CONTEXT};
use crate::app::read::Scope;
use crate::app::{ContextValue, Form, Operation, Parameter, Place, Source, Style, VariableId};
use crate::credentials::{Access, Authentication};

/// They frame the request, so no parameter sets them.
const FRAMING_HEADERS: [&str; 7] =
    ["accept", "accept-encoding", "connection", "content-length", "content-type", "host", "transfer-encoding"];

/// Why an operation gives no function.
pub(super) enum Unfit {
    Broken(String),
    Unsupported(String),
    NoServer(String),
}

impl From<String> for Unfit {
    fn from(why: String) -> Self {
        Self::Broken(why)
    }
}

pub(super) struct Reader<'d> {
    pub(super) document: &'d Document,
    /// How many schemas its operations have needed so far.
    pub(super) converted: &'d Cell<usize>,
    /// It stands in for the document's servers.
    pub(super) url: Option<Url>,
    pub(super) access: &'d Access,
    pub(super) scope: &'d Scope<'d>,
}

/// The arguments of a function, as they are gathered.
#[derive(Default)]
pub(super) struct Arguments {
    pub(super) properties: Map<String, Value>,
    pub(super) required: Vec<Value>,
}

impl Arguments {
    /// Adds one under `name`, or a name like it that is free and that every model API takes.
    pub(super) fn add(&mut self, name: &str, schema: Value, required: bool) -> Source {
        let mut name = format!("{:.56}", name.replace(|c| !is_name_character(c), "_"));
        while self.properties.contains_key(&name) {
            name.push('_');
        }
        self.required.extend(required.then(|| json!(name)));
        self.properties.insert(name.clone(), schema);
        Source::Argument(name)
    }
}

pub(super) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

impl<'d> Reader<'d> {
    pub(super) fn read(
        &self,
        id: &str,
        name: String,
        method: &Method,
        path: &str,
        item: &'d Value,
        operation: &'d Value,
    ) -> Result<Operation, Unfit> {
        let server = self.server(&[operation, item, &self.document.root]).map_err(Unfit::NoServer)?;
        let (mut converter, mut arguments) = (Converter::new(self.document, self.converted), Arguments::default());
        let mut listed: Vec<&Value> = Vec::new();
        for parameter in [item, operation].iter().filter_map(|owner| owner["parameters"].as_array()).flatten() {
            let parameter = self.document.resolve(parameter)?;
            listed.retain(|earlier| (&earlier["name"], &earlier["in"]) != (&parameter["name"], &parameter["in"]));
            listed.push(parameter);
        }
        let mut parameters = Vec::new();
        for parameter in listed {
            parameters.extend(self.parameter(parameter, &mut converter, &mut arguments)?);
        }
        for (gap, _) in path.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
            if !parameters.iter().any(|parameter| parameter.place == Place::Path && parameter.name == gap) {
                let (source, place) = (arguments.add(gap, json!({"type": "string"}), true), Place::Path);
                let style = style(&Value::Null, place);
                parameters.push(Parameter { name: gap.to_owned(), place, style, required: true, source });
            }
        }
        let body = operation.get("requestBody").map(|body| self.body(body, &mut converter, &mut arguments));
        let body = body.transpose()?.flatten();

        let Arguments { properties, required } = arguments;
        let mut schema =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        let definitions = converter.definitions()?;
        if !definitions.is_empty() {
            schema["$defs"] = definitions.into();
        }
        if schema.to_string().contains(&format!("\"{SESSION_CONTEXT}\":")) {
            let rule = "can mark a parameter or a property of the body, but nothing in a list, a choice or a cycle";
            return Err(format!("{SESSION_CONTEXT} {rule}; move it").into());
        }
        let validator = jsonschema::draft202012::new(&schema).map_err(|error| format!("a schema is wrong: {error}"))?;
        let mut about: Vec<_> = ["summary", "description"].iter().filter_map(|key| operation[key].as_str()).collect();
        about.dedup();
        let description = match about.join("\n").trim() {
            "" => format!("{method} {path}"),
            about => about.to_owned(),
        };
        let (id, method, path) = (id.to_owned(), method.clone(), path.to_owned());
        Ok(Operation { id, name, description, method, server, path, parameters, body, schema, validator })
    }

    /// The first server of the nearest owner that lists any.
    pub(super) fn server(&self, owners: &[&Value]) -> Result<Url, String> {
        let server = owners.iter().find_map(|owner| owner["servers"].get(0)).unwrap_or(&Value::Null);
        let mut address = server["url"].as_str().unwrap_or_default().trim().to_owned();
        for (name, variable) in server["variables"].as_object().into_iter().flatten() {
            let default = variable["default"].as_str().map_or_else(|| variable["default"].to_string(), str::to_owned);
            address = address.replace(&format!("{{{name}}}"), &default);
        }
        if let Some(mut url) = self.url.clone() {
            if url.path() == "/" && address.starts_with('/') && !address.starts_with("//") {
                url.set_path(&address);
            }
            return Ok(url);
        }
        match Url::parse(&address).ok().filter(|url| matches!(url.scheme(), "http" | "https") && !address.contains('{'))
        {
            Some(url) if url.username().is_empty() && url.password().is_none() => Ok(url),
            Some(_) => Err("the document's server has a user or password in its address".into()),
            None => Err("the document names no server by a full http or https address".into()),
        }
    }

    /// `None` for one that is not the document's to set.
    fn parameter(
        &self,
        parameter: &'d Value,
        converter: &mut Converter<'d>,
        arguments: &mut Arguments,
    ) -> Result<Option<Parameter>, Unfit> {
        let name = parameter["name"].as_str().ok_or_else(|| "a parameter has no name".to_owned())?;
        let place = match parameter["in"].as_str() {
            Some("path") => Place::Path,
            Some("query") => Place::Query,
            Some("header") if HeaderName::try_from(name).is_ok() => Place::Header,
            Some("header") => return Err(format!("{name:?} is no header name").into()),
            Some("cookie") => Place::Cookie,
            _ => return Err(format!("the parameter {name:?} must be in path, query, header or cookie").into()),
        };
        let mut schema = converter.convert(schema_of(parameter))?;
        let mark = parameter.get(SESSION_CONTEXT).or(schema.get(SESSION_CONTEXT));
        let is_header = |other: &&str| place == Place::Header && name.eq_ignore_ascii_case(other);
        let is_ours = match &self.access.authentication {
            Some(Authentication::HeaderKey(key, _)) => is_header(&key.as_str()),
            Some(Authentication::QueryKey(key, _)) => place == Place::Query && key == name,
            _ => false,
        } || self.access.headers.iter().any(|(custom, _)| is_header(&custom.as_str()));
        if is_ours || FRAMING_HEADERS.iter().any(is_header) || is_header(&"authorization") && mark.is_none() {
            return Ok(None);
        }
        let required = place == Place::Path || parameter["required"] == true;
        let source = match mark {
            Some(mark) => Source::Context(self.context_value(mark)?),
            None => {
                if let Some(description) = parameter["description"].as_str() {
                    schema["description"] = description.into();
                }
                arguments.add(name, schema, required)
            }
        };
        let style = match content_of(parameter) {
            Some((media_type, _)) if media_type.contains("json") => Style { form: Form::Json, explode: false },
            _ => style(parameter, place),
        };
        Ok(Some(Parameter { name: name.to_owned(), place, style, required, source }))
    }

    pub(super) fn context_value(&self, mark: &Value) -> Result<ContextValue, String> {
        let name = mark.as_str().and_then(|mark| mark.trim().strip_prefix("$context.")).unwrap_or_default();
        match (name, name.strip_prefix("variables.")) {
            ("app_id", _) => Ok(ContextValue::AppId),
            ("session_id", _) => Ok(ContextValue::SessionId),
            ("turn_index", _) => Ok(ContextValue::TurnIndex),
            ("variables", _) => Ok(ContextValue::Variables),
            (_, Some(variable)) => match self.scope.variables.find(variable) {
                Some(position) => Ok(ContextValue::Variable(VariableId(position))),
                None => Err(format!("{SESSION_CONTEXT} names the unknown variable {variable:?}; declare it")),
            },
            _ => Err(format!(
                "{SESSION_CONTEXT} is {mark}, which has no value here; use $context. and one of app_id, session_id, \
                 turn_index, variables and variables.NAME"
            )),
        }
    }
}

/// The media type that a parameter has in place of a style, and what is said of it.
fn content_of(parameter: &Value) -> Option<(&String, &Value)> {
    parameter["content"].as_object()?.iter().next()
}

pub(super) fn schema_of(parameter: &Value) -> &Value {
    &content_of(parameter).map_or(parameter, |(_, media)| media)["schema"]
}

/// That of a parameter, or of a member of a form.
pub(super) fn style(owner: &Value, place: Place) -> Style {
    let form = match (place, owner["style"].as_str()) {
        (Place::Path, Some("label")) => Form::Label,
        (Place::Path, Some("matrix")) => Form::Matrix,
        (Place::Path | Place::Header, _) => Form::Simple,
        (Place::Query, Some("spaceDelimited")) => Form::Delimited("%20"),
        (Place::Query, Some("pipeDelimited")) => Form::Delimited("%7C"),
        (Place::Query, Some("deepObject")) => Form::DeepObject,
        (Place::Query | Place::Cookie, _) => Form::Delimited(","),
    };
    Style { form, explode: owner["explode"].as_bool().unwrap_or(form == Form::Delimited(",")) }
}
