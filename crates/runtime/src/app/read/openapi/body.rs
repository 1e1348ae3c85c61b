//! An operation's request body.

use serde_json::{Value, json};

use super::operation::{Arguments, Reader, Unfit, is_name_character, style};
use super::schemas::{Converter, SESSION_CONTEXT, remove_property};
use crate::app::{Body, Encoding, Filled, Form, Place, Source, Style};

/// The argument that holds a body whose members cannot be arguments of their own.
const WHOLE: &str = "body";

/// What an object's schema may hold and still be no more than its properties.
const PLAIN_KEYWORDS: [&str; 5] = ["type", "properties", "required", "description", "default"];

impl<'d> Reader<'d> {
    pub(super) fn body(
        &self,
        body: &'d Value,
        converter: &mut Converter<'d>,
        arguments: &mut Arguments,
    ) -> Result<Option<Body>, Unfit> {
        let body = self.document.resolve(body)?;
        let Some(content) = body["content"].as_object().filter(|content| !content.is_empty()) else { return Ok(None) };
        let known = content.iter().filter_map(|(media_type, media)| Some((encoding(media_type, media)?, media)));
        let Some(((_, media_type, encoding), media)) = known.min_by_key(|((rank, ..), _)| *rank) else {
            let types = Vec::from_iter(content.keys());
            return Err(Unfit::Unsupported(format!("its body is {types:?}, and not JSON, a form or text")));
        };
        let mut schema = match encoding {
            Encoding::Text => json!({"type": "string"}),
            _ => converter.convert(&media["schema"])?,
        };
        if matches!(encoding, Encoding::Multipart) {
            leave_out_files(&mut schema)?;
        }
        let (mut filled, required) = (Vec::new(), body["required"] == true);
        self.take_filled(&mut schema, &[], true, &mut filled)?;
        let source = if let Some(mark) = schema.get(SESSION_CONTEXT) {
            Some(Source::Context(self.context_value(mark)?))
        } else if spreads(&schema, arguments, !filled.is_empty()) {
            arguments.properties.extend(schema["properties"].as_object().cloned().unwrap_or_default());
            arguments.required.extend(schema["required"].as_array().cloned().unwrap_or_default());
            None
        } else {
            if let Some(description) = body["description"].as_str() {
                schema["description"] = description.into();
            }
            Some(arguments.add(WHOLE, schema, required))
        };
        Ok(Some(Body { media_type, encoding, required, source, filled }))
    }

    /// Takes the properties that the session supplies out of what the model sees.
    fn take_filled(
        &self,
        schema: &mut Value,
        within: &[String],
        is_required: bool,
        filled: &mut Vec<Filled>,
    ) -> Result<(), String> {
        let names = Vec::from_iter(schema["properties"].as_object().into_iter().flat_map(|all| all.keys().cloned()));
        for name in names {
            let required = is_required && schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            let (property, path) = (&mut schema["properties"][&name], [within, std::slice::from_ref(&name)].concat());
            match property.get(SESSION_CONTEXT) {
                None => self.take_filled(property, &path, required, filled)?,
                Some(mark) => {
                    filled.push(Filled { path, value: self.context_value(mark)?, required });
                    schema.as_object_mut().map(|schema| remove_property(schema, &name));
                }
            }
        }
        Ok(())
    }
}

/// How much we prefer a media type, the lowest most; what to call it in a request; and how to write it.
fn encoding(media_type: &str, media: &Value) -> Option<(u8, String, Encoding)> {
    let essence = media_type.split(';').next()?.trim().to_ascii_lowercase();
    let (rank, encoding) = match &*essence {
        "application/json" => (0, Encoding::Json),
        "*/*" | "application/*" | "application/*+json" => return Some((1, "application/json".into(), Encoding::Json)),
        other if other.ends_with("+json") => (1, Encoding::Json),
        "application/x-www-form-urlencoded" => {
            let own = media["encoding"].as_object().into_iter().flatten();
            (2, Encoding::Form(own.filter_map(|(name, own)| Some((name.clone(), member_style(own)?))).collect()))
        }
        "multipart/form-data" => (3, Encoding::Multipart),
        other if other.starts_with("text/") && !other.contains('*') => (4, Encoding::Text),
        _ => return None,
    };
    Some((rank, media_type.to_owned(), encoding))
}

/// A form's member goes by its `contentType`, unless it has any of a style's keywords.
fn member_style(encoding: &Value) -> Option<Style> {
    if ["style", "explode", "allowReserved"].iter().any(|key| encoding.get(key).is_some()) {
        return Some(style(encoding, Place::Query));
    }
    encoding["contentType"].as_str()?.contains("json").then_some(Style { form: Form::Json, explode: false })
}

/// A model has no file to send.
fn leave_out_files(schema: &mut Value) -> Result<(), Unfit> {
    fn is_file(schema: &Value) -> bool {
        schema["format"] == "binary"
            || schema.get("contentMediaType").is_some()
            || schema.get("items").into_iter().chain(schema["anyOf"].as_array().into_iter().flatten()).any(is_file)
    }
    let properties = schema["properties"].as_object().into_iter().flatten();
    let files: Vec<_> = properties.filter(|(_, one)| is_file(one)).map(|(name, _)| name.clone()).collect();
    for name in files {
        if schema.as_object_mut().is_some_and(|schema| remove_property(schema, &name)) {
            return Err(Unfit::Unsupported(format!("it needs the file {name:?}")));
        }
    }
    Ok(())
}

/// Whether the body's members can be arguments beside the parameters.
fn spreads(schema: &Value, arguments: &Arguments, is_partly_filled: bool) -> bool {
    let (Some(keywords), Some(properties)) = (schema.as_object(), schema["properties"].as_object()) else {
        return false;
    };
    let is_plain = |(key, value): (&String, &Value)| {
        PLAIN_KEYWORDS.contains(&&**key) || key == "additionalProperties" && *value == false
    };
    let is_free = |name: &String| {
        (1..=64).contains(&name.len())
            && name.chars().all(is_name_character)
            && !arguments.properties.contains_key(name)
    };
    let is_declared = |name: &Value| name.as_str().is_some_and(|name| properties.contains_key(name));
    (is_partly_filled || !properties.is_empty())
        && keywords.iter().all(is_plain)
        && properties.keys().all(is_free)
        && schema["required"].as_array().into_iter().flatten().all(is_declared)
}
