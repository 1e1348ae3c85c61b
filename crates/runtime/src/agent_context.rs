//! CX Agent Studio's agent context: how variables and the end of a session travel over A2A.

use nuncio_a2a::{Json, Metadata};
use serde::{Deserialize, Serialize};

/// What `metadata.gecx_a2a_agent_context` holds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AgentContext {
    /// Session variables, by name.
    pub variables: Metadata,
    /// The sender's session has ended.
    pub closed: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
struct Wire<V> {
    #[serde(default)]
    variables: V,
    #[serde(alias = "session_metadata")]
    session_metadata: Option<SessionMetadata>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object such as {\"closed\": false}")]
struct SessionMetadata {
    closed: Option<bool>,
}

impl AgentContext {
    /// Its key in metadata.
    pub const KEY: &str = "gecx_a2a_agent_context";

    /// Adds what `metadata` says, as a string of JSON or as an object. Later values replace earlier ones.
    pub fn absorb(&mut self, metadata: &Metadata) -> serde_json::Result<()> {
        let Some(value) = metadata.get(Self::KEY) else { return Ok(()) };
        let text = value.parse::<String>();
        let json = text.as_deref().unwrap_or(value.as_str());
        if !json.trim().is_empty()
            && let Some(wire) = serde_json::from_str::<Option<Wire<Metadata>>>(json)?
        {
            self.variables.merge(&wire.variables);
            self.closed |= wire.session_metadata.is_some_and(|session| session.closed == Some(true));
        }
        Ok(())
    }

    /// Takes the `is_withheld` variables out of `metadata`, and leaves the rest of its context as it was sent.
    pub(crate) fn withhold(metadata: &mut Metadata, is_withheld: impl Fn(&str) -> bool) -> serde_json::Result<()> {
        let mut read = Self::default();
        read.absorb(metadata)?;
        let kept = read.variables.iter().filter(|(name, _)| !is_withheld(name));
        let kept: Metadata = kept.map(|(name, value)| (name, value.clone())).collect();
        if let Some(value) = metadata.get(Self::KEY).filter(|_| kept != read.variables) {
            let text = value.parse::<String>().ok();
            let mut context: Metadata = serde_json::from_str(text.as_deref().unwrap_or(value.as_str()))?;
            context.insert("variables", Json::new(&kept)?);
            let json = Json::new(&context)?;
            metadata.insert(Self::KEY, if text.is_some() { Json::new(json.as_str())? } else { json });
        }
        Ok(())
    }

    /// The value to put under [`AgentContext::KEY`]: a string of JSON.
    pub fn to_json(&self) -> Json {
        let session_metadata = Some(SessionMetadata { closed: Some(self.closed) });
        let text = serde_json::to_string(&Wire { variables: &self.variables, session_metadata });
        serde_json::Value::String(text.expect("an agent context has a JSON form")).into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(value: impl Into<Json>) -> serde_json::Result<AgentContext> {
        let mut context = AgentContext::default();
        context.absorb(&Metadata::from_iter([(AgentContext::KEY, value.into())])).map(|()| context)
    }

    #[test]
    fn string_or_object_in_either_casing() {
        let expected =
            AgentContext { variables: Metadata::from_iter([("n", json!(9007199254740993u64))]), closed: true };
        for key in ["sessionMetadata", "session_metadata"] {
            let object = json!({"variables": {"n": 9007199254740993u64}, key: {"closed": true}, "history": []});
            assert_eq!(read(Value::String(object.to_string())).unwrap(), expected);
            assert_eq!(read(object).unwrap(), expected);
        }
        assert_eq!(read(expected.to_json()).unwrap(), expected);
    }

    #[test]
    fn withholding_keeps_the_form_and_all_else() {
        let sent = json!({"history": [1], "variables": {"token": "t", "n": 9007199254740993u64}});
        let left = json!({"history": [1], "variables": {"n": 9007199254740993u64}});
        for form in [|value: &Value| value.clone(), |value: &Value| Value::String(value.to_string())] {
            let mut metadata = Metadata::from_iter([(AgentContext::KEY, form(&sent))]);
            AgentContext::withhold(&mut metadata, |name| name == "token").unwrap();
            assert_eq!(metadata.read(AgentContext::KEY), Some(form(&left)));
        }
    }

    #[test]
    fn nothing_is_no_error_but_nonsense_is() {
        for empty in [json!(null), json!(""), json!("{}"), json!({"variables": null, "sessionMetadata": {}})] {
            assert_eq!(read(empty).unwrap(), AgentContext::default());
        }
        for nonsense in [json!("{"), json!(7), json!({"variables": [1]})] {
            assert!(read(nonsense).is_err());
        }
    }
}
