//! Messages.

use serde::{Deserialize, Serialize};

use super::lenient::{self, proto_enum};
use super::{ContextId, Metadata, Part, TaskId, new_id};

/// Who sent a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The client.
    User,
    /// The agent.
    Agent,
}

proto_enum!(Role, "ROLE_USER or ROLE_AGENT", {
    User = 1, "ROLE_USER";
    Agent = 2, "ROLE_AGENT";
});

/// One thing said by a client or an agent.
///
/// ```
/// use nuncio_a2a::{Message, Part};
///
/// let mut message = Message::user("Sum this up.").in_context("trip-to-oslo");
/// message.parts.push(Part::url("https://files.example/plan.pdf"));
/// assert_eq!(message.text(), "Sum this up.");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a message")]
#[non_exhaustive]
pub struct Message {
    /// Chosen by the sender.
    #[serde(alias = "message_id", default, deserialize_with = "lenient::or_default")]
    pub message_id: String,
    /// The conversation that the message belongs to.
    #[serde(alias = "context_id", default, deserialize_with = "lenient::non_empty")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_id: Option<ContextId>,
    /// The task that the message continues.
    #[serde(alias = "task_id", default, deserialize_with = "lenient::non_empty")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<TaskId>,
    /// Who sent it.
    pub role: Role,
    /// What it says. `content`, the name in A2A 0.3 over HTTP+JSON and in CX Agent Studio's guide, is read too.
    #[serde(alias = "content", default, deserialize_with = "lenient::or_default")]
    pub parts: Vec<Part>,
    /// Anything else that the sender attached.
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// The URIs of the extensions that shaped it.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
    /// Other tasks that it refers to.
    #[serde(alias = "reference_task_ids", default, deserialize_with = "lenient::or_default")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reference_task_ids: Vec<TaskId>,
}

impl Message {
    /// A message with a new id.
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self {
            message_id: new_id(),
            context_id: None,
            task_id: None,
            role,
            parts,
            metadata: Metadata::default(),
            extensions: Vec::new(),
            reference_task_ids: Vec::new(),
        }
    }

    /// A client's message of one part, which may be given as text.
    pub fn user(part: impl Into<Part>) -> Self {
        Self::new(Role::User, vec![part.into()])
    }

    /// An agent's message of one part, which may be given as text.
    pub fn agent(part: impl Into<Part>) -> Self {
        Self::new(Role::Agent, vec![part.into()])
    }

    /// Places the message in a conversation.
    pub fn in_context(mut self, id: impl Into<ContextId>) -> Self {
        self.context_id = Some(id.into());
        self
    }

    /// Makes the message continue a task.
    pub fn for_task(mut self, id: impl Into<TaskId>) -> Self {
        self.task_id = Some(id.into());
        self
    }

    /// The text parts, a line apart.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect::<Vec<_>>().join("\n")
    }
}
