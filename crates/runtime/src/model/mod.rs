//! Language models behind one streaming trait: the providers' APIs, and `router`, which needs none.

mod choice;
mod error;
mod history;
mod hosted;
mod router;
#[cfg(test)]
mod tests;

use futures_util::stream::BoxStream;
use nuncio_a2a::AgentSkill;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use choice::{ModelChoice, ModelSettings, Provider, ThinkingLevel};
pub(crate) use error::{Error, ErrorKind};
pub(crate) use history::{Answer, Content, Message, Replay, ToolCall, ToolResult};
pub(crate) use hosted::Connector;
pub(crate) use router::Router;
pub(crate) use router::rank_skills;

/// The one argument of a remote agent's function.
pub(crate) const TASK_ARGUMENT: &str = "task";

/// Something that writes the next step of a conversation.
pub(crate) trait Model: Send + Sync {
    /// Yields any number of [`Event::Text`], then one [`Event::Done`] or one error. Dropping the stream ends the call.
    fn generate<'a>(&'a self, request: Request<'a>) -> BoxStream<'a, Result<Event, Error>>;
}

/// What a model is given for one step. All of it is borrowed, so a session's history is never copied to build one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Request<'a> {
    /// The system prompt, which may be empty.
    pub(crate) instruction: &'a str,
    /// Oldest first. An [`Answer`] with calls must be followed directly by the results of them all.
    pub(crate) history: &'a [&'a Message],
    /// The functions that the model may call.
    pub(crate) tools: &'a [&'a ToolDeclaration],
}

/// An item of a model's stream.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Event {
    /// The next piece of the answer's text. It is never taken back or repeated.
    Text(String),
    /// The whole reply.
    Done(Reply),
}

/// A finished model step.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Reply {
    /// What goes into the history. Its text is all the streamed pieces, joined.
    pub(crate) answer: Answer,
    /// What the step cost.
    pub(crate) usage: Usage,
    /// The model stopped at its output limit, not by choice.
    pub(crate) truncated: bool,
}

/// Tokens, as the provider counted them; zero where it did not say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Usage {
    /// The prompt, cached parts included.
    pub(crate) input: u32,
    /// The answer, thinking included.
    pub(crate) output: u32,
}

/// A function that a model may call.
#[derive(Debug, Clone)]
pub(crate) struct ToolDeclaration {
    name: String,
    description: String,
    parameters: Value,
    remote: Option<RemoteAgent>,
}

/// What `router` ranks.
#[derive(Debug, Clone)]
struct RemoteAgent {
    summary: String,
    skills: Vec<AgentSkill>,
}

impl ToolDeclaration {
    /// A function whose arguments follow `parameters`, the JSON Schema of an object.
    pub(crate) fn function(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self { name: name.into(), description: description.into(), parameters, remote: None }
    }

    /// A remote agent: a function of one string, [`TASK_ARGUMENT`], described by `summary` and its card's skills.
    pub(crate) fn remote_agent(name: impl Into<String>, summary: &str, skills: &[AgentSkill]) -> Self {
        let mut description = summary.to_owned();
        if !skills.is_empty() {
            description.push_str("\n\nSkills:");
        }
        for skill in skills {
            description.push_str(&format!("\n- {}: {}", skill.name, skill.description));
            if !skill.tags.is_empty() {
                description.push_str(&format!(" Tags: {}.", skill.tags.join(", ")));
            }
            if !skill.examples.is_empty() {
                description.push_str(&format!(" Examples: {}", json!(skill.examples)));
            }
        }
        let remote = RemoteAgent { summary: summary.to_owned(), skills: skills.to_vec() };
        Self {
            remote: Some(remote),
            ..Self::function(name, description.trim_start(), request_parameters(TASK_ARGUMENT))
        }
    }

    /// The name that the model calls it by.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn description(&self) -> &str {
        &self.description
    }
}

/// The parameters of a function that asks another agent: one string, under the name `argument`.
pub(crate) fn request_parameters(argument: &str) -> Value {
    let request = json!({
        "type": "string",
        "description": "The request, with every detail that it needs: the agent does not see this conversation.",
    });
    json!({"type": "object", "properties": {argument: request}, "required": [argument]})
}
