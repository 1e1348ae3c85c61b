//! An agent's instruction: parsed once when the app loads, and rendered for each model step.

mod blocks;
mod condition;
mod expression;
mod grammar;
mod render;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::borrow::Cow;
use std::collections::BTreeSet;

use jiff::tz::TimeZone;

pub(crate) use self::condition::Condition;
use self::expression::{Bindings, Expression};
use self::render::{MAX_WORK, Renderer};
use crate::model;

/// The variable that needs no declaration: today's date in the app's time zone, as `2027-01-31`.
const CURRENT_DATE: &str = "current_date";
/// The variable that modality and channel sections test. Without it, a session is one of text through the API.
const SESSION: &str = "_session";
/// The variables that have a value without being declared.
pub(crate) const PREDEFINED: [&str; 2] = [CURRENT_DATE, SESSION];

/// An instruction whose references are resolved, with its `{{values}}` and `{% blocks %}` still to fill in.
#[derive(Debug, Clone, PartialEq)]
pub struct Instruction {
    pieces: Vec<Piece>,
    macros: Vec<Macro>,
    watched: BTreeSet<String>,
    /// The variables in its values and expressions, whichever branch they stand in.
    read: BTreeSet<String>,
    zone: TimeZone,
}

#[derive(Debug, Clone, PartialEq)]
enum Piece {
    Text(String),
    Value {
        expression: Expression,
        placeholder: String,
    },
    /// The first branch whose test holds, or that has none.
    If(Vec<(Option<Expression>, Vec<Self>)>),
    For {
        item: String,
        list: Expression,
        body: Vec<Self>,
    },
    /// A macro by its position, and what is given for each of its parameters.
    Call(usize, Vec<Option<Expression>>),
}

#[derive(Debug, Clone, PartialEq)]
struct Macro {
    name: String,
    /// Each with its default.
    parameters: Vec<(String, Option<Expression>)>,
    body: Vec<Piece>,
}

/// What the reader of an instruction is shown, to check it against the app.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark<'a> {
    /// `{@TOOL: name}`
    Tool(&'a str),
    /// `{@AGENT: name}`
    Agent(&'a str),
    /// `{name}`, or a variable in the test of `{% if %}`.
    Watched(&'a str),
    /// `{{name}}` or `{{name.member}}`
    Value(&'a str),
    /// A variable in any other expression.
    Variable(&'a str),
    /// Why something that looks like an expression stays as it is written.
    Doubt(&'a str),
    /// Why the instruction cannot be used.
    Mistake(&'a str),
}

/// An instruction's loops and macros would make more of a prompt than any model takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the instruction's loops and macros go over {} MiB of text, or too deep", MAX_WORK >> 20)]
#[non_exhaustive]
pub struct TooLarge;

impl From<TooLarge> for model::Error {
    fn from(error: TooLarge) -> Self {
        Self::new(model::ErrorKind::Setup, error.to_string())
    }
}

impl Instruction {
    /// The variables that need no declaration, with their values as JSON text.
    pub(crate) fn predefined(&self) -> [(&str, String); 2] {
        PREDEFINED.map(|name| (name, Bindings::new(&|_| None, &self.zone).get(name).unwrap_or_default().into()))
    }

    /// An empty one, for an app in `zone`.
    pub(crate) fn new(zone: TimeZone) -> Self {
        Self { pieces: Vec::new(), macros: Vec::new(), watched: BTreeSet::new(), read: BTreeSet::new(), zone }
    }

    /// This instruction, a blank line, and `text`, which can call its macros. `resolve` is shown each mark and its
    /// line within `text`, from 0.
    ///
    /// For a tool or an agent `resolve` gives the name that the model knows, and for a variable its declared name.
    pub(crate) fn followed_by<'n>(
        mut self,
        text: &str,
        mut resolve: impl FnMut(Mark<'_>, usize) -> Option<&'n str>,
    ) -> Self {
        if !self.pieces.is_empty() && !text.is_empty() {
            if let Some(Piece::Text(last)) = self.pieces.last_mut() {
                last.truncate(last.trim_end().len());
            }
            self.push_text("\n\n");
        }
        let mut read = std::mem::take(&mut self.read);
        blocks::append(&mut self, text, &mut |mark, line| {
            if let Mark::Value(path) | Mark::Variable(path) = mark {
                read.extend(path.split('.').next().map(str::to_owned));
            }
            resolve(mark, line)
        });
        Self { read, ..self }
    }

    /// Whether the variable's value may come into a prompt.
    pub(crate) fn uses(&self, variable: &str) -> bool {
        self.read.contains(variable) || self.watched.contains(variable)
    }

    fn push_text(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.pieces.push(Piece::Text(text.to_owned())),
        }
    }

    /// The prompt. `variable` gives a variable's value as JSON text; a missing or null one leaves its placeholder.
    pub fn render<'v>(&self, variable: impl Fn(&str) -> Option<&'v str>) -> Result<Cow<'_, str>, TooLarge> {
        if let [Piece::Text(text)] = &self.pieces[..] {
            return Ok(text.into());
        }
        let variable = |name: &str| variable(name);
        let bindings = Bindings::new(&variable, &self.zone);
        let mut renderer = Renderer { macros: &self.macros, bindings, prompt: String::new() };
        renderer.write(&self.pieces, 0)?;
        Ok(renderer.prompt.into())
    }

    /// The declared variables written as `{name}` or tested by `{% if %}`. Their values go in `<state_update>`s.
    pub(crate) fn watched(&self) -> impl Iterator<Item = &str> {
        self.watched.iter().map(String::as_str)
    }
}
