//! A test of a session's variables.

use jiff::tz::TimeZone;

use super::expression::{Bindings, Expression};
use super::grammar;

/// An expression such as `verified == true AND attempts < 3`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Condition(Expression, TimeZone);

impl Condition {
    /// The error says what is wrong with `text`.
    pub(crate) fn parse(text: &str, zone: &TimeZone) -> Result<Self, String> {
        grammar::parse(text).map(|expression| Self(expression, zone.clone()))
    }

    /// The variables that it reads.
    pub(crate) fn variables(&self) -> Vec<&str> {
        self.0.variables()
    }

    /// `variable` gives a variable's value as JSON text.
    pub(crate) fn holds<'v>(&self, variable: impl Fn(&str) -> Option<&'v str>) -> bool {
        self.0.holds(&Bindings::new(&|name| variable(name), &self.1))
    }
}
