//! Typed reading of a tree. A reader that meets a mistake reports it and gives `None`, so that reading goes on.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use url::Url;

use super::files::steps;
use super::problem::{Problem, Report, fold, nearest};
use super::tree::{AsJson, Entry, Node, Style, Value};
use crate::secret::Secret;

/// What an export has in place of a value that its `environment.json` gives.
pub(super) const PLACEHOLDER: &str = "$env_var";

/// A value in a file, with the key and line that messages about it name.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub(super) name: &'a str,
    pub(super) file: &'a Arc<Path>,
    pub(super) line: usize,
    pub(super) report: &'a Report,
    node: &'a Node,
    is_item: bool,
}

impl<'a> Field<'a> {
    pub(super) fn root(node: &'a Node, report: &'a Report) -> Self {
        Self { name: "an app", file: &node.file, line: node.line, report, node, is_item: false }
    }

    pub(super) fn problem(self, message: impl Into<String>) {
        match self.is_placeholder() {
            true => self.report.problem(self.file, self.line, self.lacks_value()),
            false => self.report.problem(self.file, self.line, message),
        }
    }

    fn is_placeholder(self) -> bool {
        self.peek_text().is_some_and(|text| text.trim() == PLACEHOLDER)
    }

    fn lacks_value(self) -> String {
        let cure = if self.report.is_export { "give it one in environment.json" } else { "write it here" };
        format!("{} is {PLACEHOLDER}, which has no value; {cure}", self.name.escape_debug())
    }

    /// For what is likely a slip in a file written by hand, and what CX Agent Studio lets pass in an export.
    pub(super) fn fail_unless_exported<T>(self, message: impl Into<String>) -> Option<T> {
        if self.report.is_export {
            self.note(message)
        } else {
            self.problem(message)
        }
        None
    }

    pub(super) fn node(self) -> &'a Node {
        self.node
    }

    pub(super) fn fail<T>(self, message: impl Into<String>) -> Option<T> {
        self.problem(message);
        None
    }

    pub(super) fn note(self, message: impl Into<String>) {
        self.report.note(self.file, self.line, message);
    }

    /// Never quotes the value, which may be a misplaced secret.
    pub(super) fn must_be<T>(self, wanted: &str) -> Option<T> {
        let each = if self.is_item { "each item of " } else { "" };
        self.fail(format!("{each}{} must be {wanted}", self.name.escape_debug()))
    }

    /// This field, under another name in messages.
    pub(super) fn called(self, name: &'a str) -> Self {
        Self { name, ..self }
    }

    /// Where this field is, as a message about `other` puts it.
    pub(super) fn place_from(self, other: Field<'_>) -> String {
        match self.file == other.file {
            true => format!("on line {}", self.line),
            false => format!("at {}:{}", self.file.display(), self.line),
        }
    }

    /// The text of the file that this field names, by its path from the app's root.
    pub(super) fn named_file(self) -> Option<Self> {
        let (path, files) = (self.word()?, &self.report.files);
        let node = self.node.named_file.get_or_init(|| match files.read(path) {
            Ok(text) => {
                let text = Value::Scalar(text.replace("\r\n", "\n").replace('\r', "\n").into(), Style::Block);
                Some(Node::new(files.shown(path).into(), 1, text).into())
            }
            Err(problem) if steps(path).is_err() => self.fail(problem.to_string()),
            // The problem is the file's own, so that a server reloads when the file is mended.
            Err(problem) => {
                let message = format!("{} (it is named at {}:{})", problem.message, self.file.display(), self.line);
                self.report.add(Problem { message, ..problem });
                None
            }
        });
        node.as_deref().map(|node| Self { file: &node.file, line: 1, node, ..self })
    }

    fn entry(self, entry: &'a Entry) -> Self {
        Self { name: &entry.key, file: &entry.node.file, line: entry.line, node: &entry.node, is_item: false, ..self }
    }

    /// The members, if this is a mapping. Like `peek` and `peek_text`, it reports nothing.
    pub(super) fn peek_all(self) -> impl Iterator<Item = Self> {
        let entries: &[Entry] = if let Value::Map(entries) = &self.node.value { entries } else { &[] };
        entries.iter().map(move |entry| self.entry(entry))
    }

    /// A member. As in CX Agent Studio's JSON, null is the same as absent.
    pub(super) fn peek(self, key: &str) -> Option<Self> {
        self.peek_all().find(|member| member.name == key && !matches!(member.node.value, Value::Null))
    }

    pub(super) fn peek_text(self) -> Option<&'a str> {
        if let Value::Scalar(text, _) = &self.node.value { Some(text) } else { None }
    }

    /// This field, placed at one line of its text. Only a literal block keeps the lines of the file.
    pub(super) fn at_text_line(self, offset: usize) -> Self {
        match self.node.value {
            Value::Scalar(_, Style::Block) => Self { line: self.node.line + offset, ..self },
            _ => self,
        }
    }

    pub(super) fn text(self) -> Option<&'a str> {
        self.peek_text()
            .filter(|_| !self.is_placeholder())
            .or_else(|| self.must_be("text (in quotes, if it holds \": \" or starts with a bracket)"))
    }

    /// Text without the spaces around it, which cannot be all there is.
    pub(super) fn word(self) -> Option<&'a str> {
        Some(self.text()?.trim()).filter(|word| !word.is_empty()).or_else(|| self.must_be("text that is not empty"))
    }

    /// Reads a scalar with `parse`, or says what it must be.
    pub(super) fn parsed<T>(self, wanted: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        self.peek_text()
            .filter(|_| !self.is_placeholder())
            .map(str::trim)
            .and_then(parse)
            .or_else(|| self.must_be(wanted))
    }

    pub(super) fn flag(self) -> Option<bool> {
        self.parsed("true or false", |text| match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        })
    }

    pub(super) fn number(self) -> Option<f64> {
        self.parsed("a number", |text| text.parse().ok().filter(|number: &f64| number.is_finite()))
    }

    pub(super) fn count(self, least: usize) -> Option<usize> {
        self.parsed(&format!("a whole number, {least} or more"), |text| {
            text.strip_suffix(".0").unwrap_or(text).parse().ok().filter(|count| *count >= least)
        })
    }

    pub(super) fn duration(self) -> Option<Duration> {
        const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);
        self.parsed("a time with its unit, such as 30s or 5m, above zero and at most 720h", |text| {
            let duration = Duration::try_from(text.to_lowercase().parse::<SignedDuration>().ok()?).ok()?;
            (!duration.is_zero() && duration <= LONGEST).then_some(duration)
        })
    }

    pub(super) fn url(self) -> Option<Url> {
        let url = self.parsed("an http or https address, such as https://example.com/path", |text| {
            Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
        })?;
        if url.username().is_empty() && url.password().is_none() {
            return Some(url);
        }
        self.must_be("an address without a user or password; a secret is never written into an app file")
    }

    pub(super) fn secret(self) -> Option<Secret> {
        let secret = Secret::parse(self.peek_text().unwrap_or_default(), &self.report.files.folder);
        secret.map_err(|error| self.problem(format!("{}: {error}", self.name.escape_debug()))).ok()
    }

    /// One of the `choices`, in any case. The `*_UNSPECIFIED` of a CX Agent Studio enum is like no value.
    pub(super) fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Option<T> {
        let is_unspecified = self.peek_text().is_some_and(|text| fold(text).ends_with("unspecified"));
        if is_unspecified { None } else { self.needed_choice(choices) }
    }

    pub(super) fn needed_choice<T: Copy>(self, choices: &[(&str, T)]) -> Option<T> {
        let given = self.peek_text().map(fold).unwrap_or_default();
        match choices.iter().find(|(name, _)| fold(name) == given) {
            Some((_, value)) => Some(*value),
            None => self.must_be(&format!("one of {}", choices.iter().map(|c| c.0).collect::<Vec<_>>().join(", "))),
        }
    }

    /// JSON text, in which the values of `text_keys` are strings whatever they look like.
    pub(super) fn json(self, text_keys: &[&str]) -> String {
        serde_json::to_string(&AsJson { node: self.node, text_keys, is_text: false }).unwrap_or_default()
    }

    pub(super) fn items(self) -> Vec<Self> {
        let Value::List(items) = &self.node.value else {
            return self.must_be("a list: [a, b], or one \"- item\" a line").unwrap_or_default();
        };
        items.iter().map(|node| Self { file: &node.file, line: node.line, node, is_item: true, ..self }).collect()
    }

    /// The members of a mapping whose keys the user chooses.
    pub(super) fn members(self) -> Vec<Self> {
        self.mapping().map(|()| self.peek_all().collect()).unwrap_or_default()
    }

    pub(super) fn mapping(self) -> Option<()> {
        matches!(self.node.value, Value::Map(_)).then_some(()).or_else(|| self.must_be("a mapping of \"key: value\""))
    }

    /// Reads a mapping with fixed keys. Each key that `read` does not ask for is reported.
    pub(super) fn object<T>(self, read: impl FnOnce(&mut Object<'a>) -> Option<T>) -> Option<T> {
        self.mapping()?;
        let (known, passed_over, missing) = Default::default();
        let mut object = Object { field: self, may_be_newer: self.report.is_export, known, passed_over, missing };
        let value = read(&mut object);
        object.finish();
        value
    }
}

/// A mapping that is being read. A reader asks for all its fields before it gives up on any.
pub(super) struct Object<'a> {
    pub(super) field: Field<'a>,
    /// CX Agent Studio wrote it, perhaps with fields that are newer than this program.
    may_be_newer: bool,
    known: Vec<&'static str>,
    passed_over: Vec<&'static str>,
    missing: Vec<Vec<&'static str>>,
}

impl<'a> Object<'a> {
    pub(super) fn get(&mut self, key: &'static str) -> Option<Field<'a>> {
        self.known.push(key);
        self.field.peek(key)
    }

    pub(super) fn need(&mut self, key: &'static str) -> Option<Field<'a>> {
        self.one_of(&[key])
    }

    /// The one of `keys` that is present.
    pub(super) fn one_of(&mut self, keys: &[&'static str]) -> Option<Field<'a>> {
        let present: Vec<_> = keys.iter().filter_map(|key| self.get(key)).collect();
        match present[..] {
            [] => self.missing.push(keys.to_vec()),
            [first, second, ..] => second.problem(format!("both {} and {} are set; keep one", first.name, second.name)),
            [_] => {}
        }
        present.first().copied()
    }

    pub(super) fn text(&mut self, key: &'static str) -> String {
        self.get(key).and_then(Field::text).unwrap_or_default().to_owned()
    }

    pub(super) fn flag(&mut self, key: &'static str) -> bool {
        self.get(key).and_then(Field::flag).unwrap_or(false)
    }

    pub(super) fn items(&mut self, key: &'static str) -> Vec<Field<'a>> {
        self.get(key).map(Field::items).unwrap_or_default()
    }

    pub(super) fn members(&mut self, key: &'static str) -> Vec<Field<'a>> {
        self.get(key).map(Field::members).unwrap_or_default()
    }

    /// For a mapping that CX Agent Studio never writes, so that an export's must be as exact as any other.
    pub(super) fn refuse_unknown(&mut self) {
        self.may_be_newer = false;
    }

    /// Accepts fields that change nothing.
    pub(super) fn ignore(&mut self, keys: &[&'static str]) {
        self.passed_over.extend(keys);
    }

    /// Accepts fields that mean something only in CX Agent Studio, with a note on each.
    pub(super) fn pass_over(&mut self, keys: &[&'static str], reason: &str) {
        self.ignore(keys);
        for field in keys.iter().filter_map(|key| self.field.peek(key)) {
            field.note(format!("{} is passed over: {reason}", field.name));
        }
    }

    fn finish(mut self) {
        let all = || self.known.iter().chain(&self.passed_over).copied();
        for member in self.field.peek_all().filter(|member| !all().any(|key| key == member.name)) {
            let nearest = nearest(member.name, all());
            let cure = match nearest {
                Some(key) => format!("did you mean {key:?}?"),
                None if self.known.is_empty() => "nothing goes here".to_owned(),
                None => format!("the fields here are {}", self.known.join(", ")),
            };
            // Passing over a slip such as `caller` or `toolId` would drop a guard.
            let is_slip = nearest.is_some_and(|key| self.known.contains(&key));
            if self.may_be_newer && !is_slip && !member.name.contains([':', '=']) {
                member.note(format!("unknown field {:?}, passed over", member.name));
                continue;
            }
            // `{apiKey:sk-123}`, for want of a space, is one key that holds a secret.
            match member.name.split_once([':', '=']) {
                Some((key, _)) => {
                    member.problem(format!("unknown field after {key:?}; write \"key: value\", with a space"))
                }
                None => member.problem(format!("unknown field {:?}; {cure}", member.name)),
            }
            // A misspelt field is one mistake, not two.
            self.missing.retain(|keys| !nearest.is_some_and(|key| keys.contains(&key)));
        }
        for keys in self.missing {
            let keys: Vec<_> = keys.iter().map(|key| format!("{key:?}")).collect();
            self.field.problem(format!("missing field; add {}", keys.join(" or ")));
        }
    }
}
