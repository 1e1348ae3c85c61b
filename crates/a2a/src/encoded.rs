//! Values that are encoded at most once.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::text::write_json;
use crate::{Error, Task};

/// A value, its A2A 1.0 JSON, or both.
///
/// A server keeps tasks and events as 1.0 JSON. A 1.0 caller gets those same bytes, and only another dialect pays
/// for reading them. Cloning is cheap.
#[derive(Debug)]
pub struct Encoded<T>(Form<T>);

#[derive(Debug)]
enum Form<T> {
    Value(Arc<T>),
    Json(Bytes),
    Both(Arc<T>, Bytes),
}

impl<T: Clone + Serialize + DeserializeOwned> Encoded<T> {
    /// Wraps what [`Encoded::json`] gave earlier.
    pub fn from_json(json: Bytes) -> Self {
        Self(Form::Json(json))
    }

    /// The A2A 1.0 JSON, on one line.
    pub fn json(&self) -> Bytes {
        match &self.0 {
            Form::Value(value) => encode(value),
            Form::Json(json) | Form::Both(_, json) => json.clone(),
        }
    }

    /// The value. Fails only if stored JSON is damaged.
    pub fn value(&self) -> Result<Cow<'_, T>, Error> {
        match &self.0 {
            Form::Value(value) | Form::Both(value, _) => Ok(Cow::Borrowed(value)),
            Form::Json(json) => serde_json::from_slice(json).map(Cow::Owned).map_err(Error::internal),
        }
    }

    /// The value, to keep or change.
    pub fn into_value(self) -> Result<T, Error> {
        match self.0 {
            Form::Value(value) | Form::Both(value, _) => Ok(Arc::unwrap_or_clone(value)),
            Form::Json(_) => self.value().map(Cow::into_owned),
        }
    }
}

impl Encoded<Task> {
    /// Encodes `task` now, and keeps both forms.
    pub fn both(task: Arc<Task>) -> Self {
        let expected = task.json_size();
        let mut json = Vec::with_capacity(expected + expected / 16);
        write_json(&mut json, &task);
        // A store may keep these bytes for long, and a buffer that has had to grow is up to twice their size.
        let is_slack = json.capacity() > json.len() + json.len() / 4;
        Self(Form::Both(task, if is_slack { Bytes::copy_from_slice(&json) } else { json.into() }))
    }
}

fn encode(value: &impl Serialize) -> Bytes {
    let mut json = Vec::with_capacity(1024);
    write_json(&mut json, value);
    json.into()
}

impl<T> From<T> for Encoded<T> {
    fn from(value: T) -> Self {
        Arc::new(value).into()
    }
}

impl<T> From<Arc<T>> for Encoded<T> {
    fn from(value: Arc<T>) -> Self {
        Self(Form::Value(value))
    }
}

impl<T> Clone for Encoded<T> {
    fn clone(&self) -> Self {
        Self(match &self.0 {
            Form::Value(value) => Form::Value(value.clone()),
            Form::Json(json) => Form::Json(json.clone()),
            Form::Both(value, json) => Form::Both(value.clone(), json.clone()),
        })
    }
}
