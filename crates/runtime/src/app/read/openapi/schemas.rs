//! An OpenAPI document's schemas as JSON Schema 2020-12 that stands alone, for models and for checking arguments.

use std::cell::Cell;

use serde_json::{Map, Value, json};

use super::document::Document;

/// Marks a value that the session supplies, not the model.
pub(super) const SESSION_CONTEXT: &str = "x-ces-session-context";

/// References are written out, which models read best, until an operation has this many schemas or is this deep.
const INLINE_SCHEMAS: usize = 500;
const INLINE_DEPTH: usize = 16;
/// For all of a document's operations, each of which has its own copy of what it refers to.
const MAX_SCHEMAS: usize = 500_000;

const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "object", "array", "null"];

/// Converts the schemas of one operation.
pub(super) struct Converter<'d> {
    document: &'d Document,
    /// How many schemas have been converted for all its operations.
    total: &'d Cell<usize>,
    /// The references that are being written out.
    open: Vec<&'d str>,
    /// Those that stay references, with their keys in `$defs`.
    kept: Map<String, Value>,
    /// The `readOnly` properties of the schemas that are being put together. Another part may list one as required.
    read_only: Vec<String>,
    count: usize,
}

impl<'d> Converter<'d> {
    pub(super) fn new(document: &'d Document, total: &'d Cell<usize>) -> Self {
        Self { document, total, open: Vec::new(), kept: Map::new(), read_only: Vec::new(), count: 0 }
    }

    pub(super) fn convert(&mut self, schema: &'d Value) -> Result<Value, String> {
        self.nested(schema, 0)
    }

    /// The `$defs` that the converted schemas refer to.
    pub(super) fn definitions(mut self) -> Result<Map<String, Value>, String> {
        let mut definitions = Map::new();
        self.count = INLINE_SCHEMAS;
        while definitions.len() < self.kept.len() {
            let waiting: Vec<_> =
                self.kept.iter().skip(definitions.len()).map(|(r, k)| (r.clone(), k.clone())).collect();
            for (reference, key) in waiting {
                let target = self.document.target(&reference)?;
                self.document.resolve(target)?;
                definitions.insert(key.as_str().unwrap_or_default().to_owned(), self.convert(target)?);
            }
        }
        Ok(definitions)
    }

    fn follow(&mut self, reference: &'d str, depth: usize) -> Result<Value, String> {
        let target = self.document.target(reference)?;
        if self.open.contains(&reference) || self.count >= INLINE_SCHEMAS || depth >= INLINE_DEPTH {
            let name =
                reference.rsplit('/').next().unwrap_or_default().replace(|c: char| !c.is_ascii_alphanumeric(), "");
            let fresh = format!("{name}_{}", self.kept.len());
            let key = self.kept.entry(reference).or_insert(fresh.into()).as_str().unwrap_or_default();
            return Ok(json!({"$ref": format!("#/$defs/{key}")}));
        }
        self.open.push(reference);
        let converted = self.part(target, depth + 1);
        self.open.pop();
        converted
    }

    /// The whole schema of a value, as against one [part](Self::part) of it.
    fn nested(&mut self, schema: &'d Value, depth: usize) -> Result<Value, String> {
        let outer = std::mem::take(&mut self.read_only);
        let converted = self.part(schema, depth);
        self.read_only = outer;
        converted
    }

    /// Keeps the keywords that say something about a request, where they are well formed: real documents have slips.
    fn part(&mut self, schema: &'d Value, depth: usize) -> Result<Value, String> {
        self.count += 1;
        if self.total.replace(self.total.get() + 1) > MAX_SCHEMAS {
            return Err(format!("the operations refer to over {MAX_SCHEMAS} schemas in all; split the document"));
        }
        let Some(members) = schema.as_object() else {
            return Ok(if *schema == false { json!({"not": {}}) } else { json!({}) });
        };
        let (mut out, mut parts) = (Map::new(), Vec::new());
        let is_type = |name: &Value| TYPES.iter().any(|known| name == known);
        for (key, value) in members {
            let kept = match (key.as_str(), value) {
                ("$ref", Value::String(reference)) => {
                    parts.push(self.follow(reference, depth)?);
                    continue;
                }
                ("allOf", Value::Array(list)) => {
                    for one in list {
                        parts.push(self.part(one, depth + 1)?);
                    }
                    continue;
                }
                // Where a discriminator tells them apart, the alternatives of a `oneOf` often overlap.
                ("anyOf" | "oneOf", Value::Array(list)) if !list.is_empty() => {
                    parts.push(json!({"anyOf": self.each(list, depth)?}));
                    continue;
                }
                ("prefixItems", Value::Array(list)) if !list.is_empty() => self.each(list, depth)?.into(),
                ("properties" | "patternProperties", Value::Object(named)) => {
                    let named = named.iter().filter(|(name, _)| key == "properties" || is_pattern(name));
                    let named = named.map(|(name, one)| Ok((name.clone(), self.nested(one, depth + 1)?)));
                    named.collect::<Result<Map<_, _>, String>>()?.into()
                }
                ("items" | "additionalProperties" | "propertyNames" | "not", Value::Object(_)) => {
                    self.nested(value, depth + 1)?
                }
                ("type", Value::Array(names)) if !names.is_empty() && names.iter().all(is_type) => distinct(names),
                ("type", name) if is_type(name) => name.clone(),
                ("required", Value::Array(names)) if names.iter().all(Value::is_string) => distinct(names),
                ("enum", Value::Array(choices)) if !choices.is_empty() => value.clone(),
                ("pattern", Value::String(pattern)) if is_pattern(pattern) => value.clone(),
                ("description" | "format" | "contentMediaType", Value::String(_))
                | ("additionalProperties" | "uniqueItems" | "readOnly", Value::Bool(_))
                | ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", Value::Number(_))
                | ("const" | "default" | SESSION_CONTEXT, _) => value.clone(),
                ("multipleOf", _) if value.as_f64() > Some(0.0) => value.clone(),
                ("minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties", _)
                    if value.is_u64() =>
                {
                    value.clone()
                }
                _ => continue,
            };
            out.insert(key.clone(), kept);
        }
        parts.retain(|part| !absorb(&mut out, part));
        if !parts.is_empty() {
            out.insert("allOf".into(), parts.into());
        }
        let properties = out.get("properties").and_then(Value::as_object).into_iter().flatten();
        self.read_only.extend(properties.filter(|(_, one)| one["readOnly"] == true).map(|(name, _)| name.clone()));
        self.read_only.iter().for_each(|name| _ = remove_property(&mut out, name));
        Ok(finish(out, schema))
    }

    fn each(&mut self, schemas: &'d [Value], depth: usize) -> Result<Vec<Value>, String> {
        schemas.iter().map(|schema| self.nested(schema, depth + 1)).collect()
    }
}

/// One in another dialect, such as Java's, is left for the API to check.
fn is_pattern(pattern: &str) -> bool {
    jsonschema::draft202012::new(&json!({"pattern": pattern})).is_ok()
}

fn distinct(names: &[Value]) -> Value {
    let mut seen = std::collections::HashSet::new();
    names.iter().filter(|name| seen.insert(name.as_str())).cloned().collect()
}

/// Makes `schema` demand what `part` does too, unless both have their own word on something.
fn absorb(schema: &mut Map<String, Value>, part: &Value) -> bool {
    let Some(part) = part.as_object() else { return false };
    let clashes = |(key, theirs): (&String, &Value)| match (key.as_str(), schema.get(key)) {
        (_, None) | ("description" | "default" | "required", _) => false,
        ("properties", Some(ours)) => {
            theirs.as_object().into_iter().flatten().any(|(name, one)| ours.get(name).is_some_and(|same| same != one))
        }
        (_, Some(ours)) => ours != theirs,
    };
    if part.iter().any(clashes) {
        return false;
    }
    for (key, theirs) in part {
        match (schema.entry(key).or_insert_with(|| theirs.clone()), theirs) {
            (Value::Object(ours), Value::Object(theirs)) if key == "properties" => ours.extend(theirs.clone()),
            (ours, Value::Array(theirs)) if key == "required" => {
                *ours = distinct(&[ours.as_array().map_or(&[][..], Vec::as_slice), theirs].concat());
            }
            _ => {}
        }
    }
    true
}

/// Translates what only OpenAPI has.
fn finish(mut out: Map<String, Value>, source: &Value) -> Value {
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if source[flag] == true
            && let Some(bound) = out.shift_remove(bound)
        {
            out.insert(flag.into(), bound);
        }
    }
    if out.get("type").is_some_and(|kind| kind == "string") {
        // In YAML, `enum: [1, 2]` under `type: string` is a common slip.
        let choices = out.get_mut("enum").and_then(Value::as_array_mut).into_iter().flatten();
        choices.filter(|one| one.is_number() || one.is_boolean()).for_each(|one| *one = one.to_string().into());
    }
    // OpenAI refuses an array without `items` and an object without `properties`.
    for (kind, key) in [("array", "items"), ("object", "properties")] {
        if out.get("type").is_some_and(|given| given == kind) {
            out.entry(key).or_insert(json!({}));
        }
    }
    if source["nullable"] != true {
        return out.into();
    }
    let about = ["description", "readOnly", SESSION_CONTEXT].map(|key| out.shift_remove_entry(key));
    about.into_iter().flatten().chain([("anyOf".into(), json!([out, {"type": "null"}]))]).collect()
}

pub(super) fn remove_property(schema: &mut Map<String, Value>, name: &str) -> bool {
    schema.get_mut("properties").and_then(Value::as_object_mut).map(|properties| properties.shift_remove(name));
    let required = schema.get_mut("required").and_then(Value::as_array_mut);
    required.is_some_and(|required| required.extract_if(.., |listed| listed == name).count() > 0)
}
