//! An OpenAPI document, with the files that its references lead to.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::app::field::Field;
use crate::app::files::{Files, steps};
use crate::app::problem::Report;
use crate::app::{Problem, Problems, tree};

const MAX_CHAIN: usize = 16;

pub(super) struct Document {
    pub(super) root: Value,
    /// By path from the app's root. One that cannot be read matters only if a request refers to it.
    others: HashMap<String, Result<Value, String>>,
}

impl Document {
    /// The one that an `openApiSchema` holds or names.
    pub(super) fn read(field: Field<'_>) -> Option<Self> {
        let (root, path) = match inline(field) {
            Some(text) => {
                let report = |problem: Problem| field.problem(problem.to_string());
                (parse(&text, field.name.as_ref()).map_err(|found| found.0.into_iter().for_each(report)).ok()?, "")
            }
            None if is_address(field.word()?) => {
                return field.fail("a document is never fetched; save it beside the app file, and give its path");
            }
            None => {
                let (named, report) = (field.named_file()?, |problem| field.report.add(problem));
                let root = parse(named.peek_text()?, named.file);
                (root.map_err(|found| found.0.into_iter().for_each(report)).ok()?, field.word()?)
            }
        };
        if !root["openapi"].to_string().trim_start_matches('"').starts_with('3') {
            return match root.get("swagger") {
                Some(_) => field.fail("this document is Swagger 2; convert it to OpenAPI 3"),
                None => field.must_be("an OpenAPI 3 document, which has a line such as \"openapi: 3.1.0\""),
            };
        }
        Some(Self::gather(root, path, &field.report.files))
    }

    /// Likewise, but it reports nothing.
    pub(super) fn peek(field: Field<'_>) -> Option<Self> {
        let files = &field.report.files;
        let (text, path) = match inline(field) {
            Some(text) => (text, ""),
            None => field.peek_text().map(str::trim).and_then(|path| Some((files.read(path).ok()?, path)))?,
        };
        Some(Self::gather(parse(&text, path.as_ref()).ok()?, path, files))
    }

    fn gather(mut root: Value, path: &str, files: &Files) -> Self {
        let (own, mut others, mut wanted) = (steps(path).unwrap_or_default().join("/"), HashMap::new(), HashSet::new());
        anchor_references(&mut root, &own, &own, &mut wanted);
        while !wanted.is_empty() {
            for path in std::mem::take(&mut wanted) {
                others.entry(path).or_insert_with_key(|path| {
                    let text = files.read(path).map_err(|problem| problem.to_string())?;
                    let mut other =
                        parse(&text, &files.shown(path)).map_err(|found| found.to_string().replace('\n', "; "))?;
                    anchor_references(&mut other, path, &own, &mut wanted);
                    Ok(other)
                });
            }
        }
        Self { root, others }
    }

    /// What each of its files holds.
    pub(super) fn parts(&self) -> impl Iterator<Item = &Value> {
        self.others.values().flatten().chain([&self.root])
    }

    pub(super) fn target(&self, reference: &str) -> Result<&Value, String> {
        let (path, pointer) = split(reference);
        let file = match self.others.get(&*percent_decode_str(path).decode_utf8_lossy()) {
            _ if path.is_empty() => &self.root,
            Some(file) => file.as_ref().map_err(|why| format!("the $ref {reference:?} leads to {why}"))?,
            None => return Err(format!("the $ref {reference:?} leads out of the app's folder; save its file there")),
        };
        let found = file.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
        found.ok_or_else(|| format!("the $ref {reference:?} names nothing in the document"))
    }

    /// What a path item, a parameter or a request body stands for.
    pub(super) fn resolve<'d>(&'d self, mut value: &'d Value) -> Result<&'d Value, String> {
        for _ in 0..MAX_CHAIN {
            let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
            value = self.target(reference)?;
        }
        Err(format!("the $ref {} leads only to other references", value["$ref"]))
    }
}

fn split(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

fn is_address(text: &str) -> bool {
    text.contains("://")
}

/// Makes the references in `value`, which is in `file`, start at the app's root, and notes their files. Those that lead
/// into `own`, the document's first file, name none.
fn anchor_references(value: &mut Value, file: &str, own: &str, wanted: &mut HashSet<String>) {
    if let Some(Value::String(reference)) = value.get_mut("$ref") {
        let (written, pointer) = split(reference);
        let beside = format!(
            "./{file}{}{}",
            if file.is_empty() { "/" } else { "/../" },
            percent_decode_str(written).decode_utf8_lossy()
        );
        let path = match written {
            "" => Some(file.to_owned()),
            _ if is_address(written) || written.starts_with('/') => None,
            _ => steps(&beside).ok().map(|steps| steps.join("/")),
        };
        if let Some(path) = path.map(|path| if path == own { String::new() } else { path }) {
            *reference = format!("{}#{pointer}", path.replace('%', "%25").replace('#', "%23"));
            wanted.extend(Some(path).filter(|path| !path.is_empty()));
        }
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| anchor_references(item, file, own, wanted)),
        Value::Object(members) => members.values_mut().for_each(|one| anchor_references(one, file, own, wanted)),
        _ => {}
    }
}

/// The document that `field` holds, unless it names one.
fn inline(field: Field<'_>) -> Option<String> {
    let text = field.peek_text().map_or_else(|| field.json(&[]), str::to_owned);
    let word = text.trim();
    (word.is_empty() || word.contains('\n') || word.starts_with(['{', '[']) || word.contains(": ")).then_some(text)
}

fn parse(text: &str, file: &Path) -> Result<Value, Problems> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    // Far quicker than the YAML reader, which is left to say where JSON is wrong.
    if let Ok(root) = serde_json::from_str(text) {
        return Ok(root);
    }
    let report = Report::new(Files::beside(file));
    let json = tree::parse(text, file, &report).map(|root| Field::root(&root, &report).json(&[]));
    let (json, _) = report.conclude(json)?;
    serde_json::from_str(&json).map_err(|error| Problem::about(file, format!("it has no JSON form: {error}")).into())
}
