//! CX Agent Studio's Schema: checking a value against one, and writing one as JSON Schema.

use std::collections::{HashMap, HashSet};
use std::{fmt, ptr};

use serde_json::{Map, Value, json};

/// What a value must look like. The default schema accepts every value.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Schema {
    pub(super) kind: Option<Kind>,
    pub(super) title: String,
    pub(super) description: String,
    pub(super) default: Option<Value>,
    pub(super) nullable: bool,
    /// `enum`, which CX Agent Studio writes as strings whatever the type.
    pub(super) choices: Vec<String>,
    pub(super) minimum: Option<f64>,
    pub(super) maximum: Option<f64>,
    pub(super) properties: Vec<(String, Schema)>,
    pub(super) required: Vec<String>,
    pub(super) additional_properties: Option<Box<Schema>>,
    /// `additionalProperties: false`
    pub(super) closed: bool,
    pub(super) prefix_items: Vec<Schema>,
    pub(super) items: Option<Box<Schema>>,
    pub(super) min_items: Option<usize>,
    pub(super) max_items: Option<usize>,
    pub(super) unique_items: bool,
    pub(super) any_of: Vec<Schema>,
    /// The name of one of the root's `defs`.
    pub(super) reference: Option<String>,
    pub(super) defs: Vec<(String, Schema)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    String,
    Integer,
    Number,
    Boolean,
    Object,
    Array,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Object => "object",
            Self::Array => "array",
        }
    }

    fn admits(self, value: &Value) -> bool {
        match self {
            Self::String => value.is_string(),
            // Protobuf's JSON values are all doubles, so a whole number may come as 3.0.
            Self::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            Self::Number => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::Object => value.is_object(),
            Self::Array => value.is_array(),
        }
    }
}

/// How a value departs from a schema. It never quotes the value, and displays as `/items/0 must be of type string`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Mismatch {
    path: String,
    demand: String,
}

impl Mismatch {
    fn within(mut self, step: impl fmt::Display) -> Self {
        self.path = format!("/{step}{}", self.path);
        self
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.path.is_empty() { "the value" } else { &self.path };
        write!(f, "{} must {}", path.escape_debug(), self.demand)
    }
}

impl std::error::Error for Mismatch {}

fn demand(holds: bool, demand: impl FnOnce() -> String) -> Result<(), Mismatch> {
    if holds { Ok(()) } else { Err(Mismatch { path: String::new(), demand: demand() }) }
}

impl Schema {
    /// Checks a value, given as JSON text.
    pub(crate) fn check(&self, json: &str) -> Result<(), Mismatch> {
        match serde_json::from_str(json) {
            Ok(value) => Checker { defs: &self.defs, outcomes: HashMap::new() }.check(self, &value),
            Err(error) => demand(false, || format!("be JSON ({error})")),
        }
    }

    /// The same schema as JSON Schema, which is what models read.
    pub(crate) fn to_json_schema(&self) -> Value {
        let text = |text: &str| (!text.is_empty()).then(|| json!(text));
        let list = |items: Vec<Value>| (!items.is_empty()).then_some(Value::Array(items));
        let each = |schemas: &[Self]| list(schemas.iter().map(Self::to_json_schema).collect());
        let named = |schemas: &[(String, Self)]| schemas.iter().map(|(k, s)| (k.clone(), s.to_json_schema())).collect();
        let additional = self.additional_properties.as_deref().map(Self::to_json_schema);
        // OpenAI refuses an array without `items` and an object without `properties`.
        let any_item = (self.kind == Some(Kind::Array)).then(|| json!({}));
        let has_properties = self.kind == Some(Kind::Object) || !self.properties.is_empty();
        let members = [
            ("type", self.kind.map(|kind| json!(kind.name()))),
            ("title", text(&self.title)),
            ("description", text(&self.description)),
            ("default", self.default.clone()),
            ("enum", list(self.choices().collect())),
            ("minimum", self.minimum.map(Value::from)),
            ("maximum", self.maximum.map(Value::from)),
            ("properties", has_properties.then(|| named(&self.properties))),
            ("required", list(self.required.iter().map(|name| json!(name)).collect())),
            ("additionalProperties", additional.or(self.closed.then_some(json!(false)))),
            ("prefixItems", each(&self.prefix_items)),
            ("items", self.items.as_deref().map(Self::to_json_schema).or(any_item)),
            ("minItems", self.min_items.map(Value::from)),
            ("maxItems", self.max_items.map(Value::from)),
            ("uniqueItems", self.unique_items.then_some(json!(true))),
            ("anyOf", each(&self.any_of)),
            ("$ref", self.reference.as_ref().map(|name| json!(format!("#/$defs/{name}")))),
        ];
        let members: Map<_, _> = members.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
        let mut schema = if self.nullable { json!({"anyOf": [members, {"type": "null"}]}) } else { members.into() };
        if !self.defs.is_empty() {
            schema["$defs"] = named(&self.defs);
        }
        schema
    }

    fn choices(&self) -> impl Iterator<Item = Value> {
        let typed = !matches!(self.kind, None | Some(Kind::String));
        self.choices.iter().map(move |text| text.parse().ok().filter(|_| typed).unwrap_or_else(|| json!(text)))
    }
}

struct Checker<'s> {
    defs: &'s [(String, Schema)],
    /// By definition and value. It keeps a recursive schema from taking exponential time, or from never ending.
    outcomes: HashMap<(&'s str, usize), Result<(), Mismatch>>,
}

impl<'s> Checker<'s> {
    fn check(&mut self, schema: &'s Schema, value: &Value) -> Result<(), Mismatch> {
        if schema.nullable && value.is_null() {
            return Ok(());
        }
        if let Some(kind) = schema.kind {
            demand(kind.admits(value), || format!("be of type {}", kind.name()))?;
        }
        let is_chosen = |choice: Value| choice == *value || choice.is_number() && choice.as_f64() == value.as_f64();
        let listed = schema.choices.is_empty() || schema.choices().any(is_chosen);
        demand(listed, || format!("be one of {:?}", schema.choices))?;
        let fits_one = schema.any_of.is_empty() || schema.any_of.iter().any(|one| self.check(one, value).is_ok());
        demand(fits_one, || "match one of its anyOf schemas".into())?;
        if let Some(name) = &schema.reference {
            self.check_definition(name, value)?;
        }
        match value {
            Value::Number(number) => within(number.as_f64(), schema.minimum, schema.maximum, ""),
            Value::Array(items) => self.check_items(schema, items),
            Value::Object(members) => self.check_members(schema, members),
            _ => Ok(()),
        }
    }

    fn check_definition(&mut self, name: &'s str, value: &Value) -> Result<(), Mismatch> {
        let key = (name, ptr::from_ref(value).addr());
        if let Some(outcome) = self.outcomes.get(&key) {
            return outcome.clone();
        }
        self.outcomes.insert(key, demand(false, || format!("match {name:?}, which only refers to itself")));
        let definition = self.defs.iter().find(|(defined, _)| defined == name);
        let outcome = definition.map_or(Ok(()), |(_, schema)| self.check(schema, value));
        self.outcomes.insert(key, outcome.clone());
        outcome
    }

    fn check_items(&mut self, schema: &'s Schema, items: &[Value]) -> Result<(), Mismatch> {
        within(Some(items.len()), schema.min_items, schema.max_items, " items long")?;
        let distinct = || items.iter().collect::<HashSet<_>>().len() == items.len();
        demand(!schema.unique_items || distinct(), || "hold no item twice".into())?;
        for (position, item) in items.iter().enumerate() {
            if let Some(schema) = schema.prefix_items.get(position).or(schema.items.as_deref()) {
                self.check(schema, item).map_err(|mismatch| mismatch.within(position))?;
            }
        }
        Ok(())
    }

    fn check_members(&mut self, schema: &'s Schema, members: &Map<String, Value>) -> Result<(), Mismatch> {
        for name in &schema.required {
            demand(members.contains_key(name), || format!("have the member {name:?}"))?;
        }
        for (name, member) in members {
            let declared = schema.properties.iter().find(|(known, _)| known == name).map(|(_, schema)| schema);
            let outcome = match declared.or(schema.additional_properties.as_deref()) {
                Some(schema) => self.check(schema, member),
                None => demand(!schema.closed, || "be left out".into()),
            };
            outcome.map_err(|mismatch| mismatch.within(name))?;
        }
        Ok(())
    }
}

fn within<T>(size: Option<T>, least: Option<T>, most: Option<T>, unit: &str) -> Result<(), Mismatch>
where
    T: PartialOrd + fmt::Display,
{
    match (size, least, most) {
        (Some(size), Some(least), _) if size < least => demand(false, || format!("be at least {least}{unit}")),
        (Some(size), _, Some(most)) if size > most => demand(false, || format!("be at most {most}{unit}")),
        _ => Ok(()),
    }
}
