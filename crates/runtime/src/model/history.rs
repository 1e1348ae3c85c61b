//! The conversation as Nuncio keeps it. The serde form is stored in task journals, so it may only grow.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One entry of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Message {
    /// What the user sent.
    User(Vec<Content>),
    /// Words of the runtime, such as a `<state_update>`. Providers get them as user text; `router` passes over them.
    Note(String),
    /// One step of the model.
    Model(Answer),
    /// The results of the calls in the answer before, in call order.
    Results(Vec<ToolResult>),
}

impl Message {
    /// A user's message of text alone.
    pub(crate) fn user(text: impl Into<String>) -> Self {
        Self::User(vec![Content::Text(text.into())])
    }

    /// A guess at the tokens that this entry takes in a prompt: one for four bytes of text, and a flat sum for a file.
    pub(crate) fn estimated_tokens(&self) -> usize {
        const FILE_TOKENS: usize = 1500;
        const FRAMING_TOKENS: usize = 4;
        let of_text = |text: &str| FRAMING_TOKENS + text.len() / 4;
        let of_content = |content: &Content| match content {
            Content::Text(text) => of_text(text),
            Content::File { .. } => FILE_TOKENS,
        };
        match self {
            Self::User(contents) => contents.iter().map(of_content).sum(),
            Self::Note(text) => of_text(text),
            Self::Model(answer) => {
                of_text(&answer.text) + answer.calls.iter().map(|call| of_text(&call.arguments)).sum::<usize>()
            }
            Self::Results(results) => results.iter().map(|result| of_text(&result.json)).sum(),
        }
    }
}

/// A part of a user's message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Content {
    /// Text.
    Text(String),
    /// An image or other file, inline. A model that cannot read its type is told its name and type instead.
    File {
        /// Its media type, in lower case and without parameters.
        #[serde(rename = "type")]
        media_type: String,
        /// Its name.
        name: String,
        /// Its bytes.
        base64: Arc<str>,
    },
}

impl Content {
    /// A file that the user sent. A text file becomes text, which every model reads.
    pub(crate) fn file(name: Option<&str>, media_type: &str, bytes: &[u8]) -> Self {
        let name = name.unwrap_or("unnamed");
        let media_type = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        let textual =
            media_type.starts_with("text/") || ["json", "xml", "yaml"].iter().any(|s| media_type.ends_with(s));
        match str::from_utf8(bytes) {
            Ok(text) if textual => Self::Text(format!("File {name:?} ({media_type}):\n{text}")),
            _ => Self::File { media_type, name: name.to_owned(), base64: STANDARD.encode(bytes).into() },
        }
    }
}

/// What a model wrote in one step.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Answer {
    /// Its words for the user, never its thoughts.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) text: String,
    /// The tools that it wants run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) calls: Vec<ToolCall>,
    /// What the provider needs to see again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) replay: Option<Replay>,
}

/// A model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ToolCall {
    /// Never empty, and unique in the history that the model was given.
    pub(crate) id: String,
    /// The tool, which may be one that was never offered.
    pub(crate) name: String,
    /// As the model wrote them: meant to be a JSON object, but possibly cut off or not JSON at all.
    #[serde(rename = "args")]
    pub(crate) arguments: String,
}

const MINTED_ID_PREFIX: &str = "call_n_";

impl ToolCall {
    pub(crate) fn mint_id() -> String {
        format!("{MINTED_ID_PREFIX}{:016x}", rand::random::<u64>())
    }

    pub(super) fn has_minted_id(&self) -> bool {
        self.id.starts_with(MINTED_ID_PREFIX)
    }

    /// The result of this call, from JSON text.
    pub(crate) fn result(&self, json: impl Into<String>) -> ToolResult {
        ToolResult { id: self.id.clone(), json: json.into() }
    }
}

/// What a tool call gave.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ToolResult {
    /// The id of the call.
    pub(crate) id: String,
    /// JSON text. It reaches the model as it is, so no number is rounded.
    pub(crate) json: String,
}

/// Signed or hidden thinking, which goes back to the model that wrote it and to no other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Replay {
    pub(super) model: String,
    pub(super) thoughts: Vec<Thought>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Thought {
    /// Signs Gemini's text, or the Anthropic reasoning that follows.
    Signature(String),
    /// Signs the Gemini call at this position.
    CallSignature(usize, String),
    Reasoning(String),
    /// An Anthropic block, such as redacted thinking.
    Block(Value),
}
