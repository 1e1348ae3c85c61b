//! Reading JSON and queries, with errors that name the field.

use std::fmt;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_path_to_error::Path;

use crate::{Error, ErrorKind};

/// The body as text. UTF-8 is checked here once, so that the parser need not check each string.
pub(crate) fn text(body: &[u8]) -> Result<&str, Error> {
    let text = simdutf8::compat::from_utf8(body).map_err(|error| not_json(format_args!("it is not UTF-8: {error}")))?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

pub(crate) fn json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| {
        if !error.is_data() {
            return not_json(error);
        }
        // Tracking the path allocates for every key, so only a failed parse pays for it.
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text)).err();
        let problem = error.to_string();
        let problem = problem.rsplit_once(" at line ").map_or(&*problem, |(problem, _)| problem);
        invalid(tracked.as_ref().map(serde_path_to_error::Error::path), problem)
    })
}

/// Reads a request's body. An error names the field at fault.
pub fn read_json<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Error> {
    json(text(body)?)
}

pub(super) fn query<T: DeserializeOwned>(query: &str) -> Result<T, Error> {
    let pairs = serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(pairs).map_err(|error| invalid(Some(error.path()), &error.inner().to_string()))
}

fn invalid(path: Option<&Path>, problem: &str) -> Error {
    let path = path.filter(|path| path.iter().next().is_some()).map(|path| excerpt(&path.to_string()));
    let missing = problem.strip_prefix("missing field `").and_then(|name| name.strip_suffix('`'));
    match (path, missing) {
        (Some(path), Some(name)) => Error::invalid(format!("{path}.{name}"), "is required"),
        (None, Some(name)) => Error::invalid(name, "is required"),
        (Some(path), None) => Error::invalid(path, excerpt(problem)),
        (None, None) => Error::new(ErrorKind::InvalidParams, excerpt(problem)),
    }
}

pub(super) fn not_json(cause: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Parse, format!("The body is not JSON: {cause}"))
}

/// A peer's text made fit to quote in an error: short, on one line and with no control characters.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 500;
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut chars = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut short: String = chars.by_ref().take(LONGEST).collect();
    short.extend(chars.next().map(|_| '…'));
    short
}

/// Refuses JSON whose arrays and objects nest more than `limit` deep.
pub fn check_depth(json: &[u8], limit: usize) -> Result<(), Error> {
    // Most bodies do not even hold that many brackets.
    if memchr::memchr2_iter(b'{', b'[', json).nth(limit).is_none() {
        return Ok(());
    }
    let (mut depth, mut in_string, mut bytes) = (0_usize, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            _ if in_string => {}
            b'{' | b'[' if depth == limit => {
                return Err(Error::new(ErrorKind::InvalidRequest, format!("The JSON nests more than {limit} deep")));
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}
