//! Writing the model in an older shape.

use super::{Shape, carry};
use crate::SendMessage;
use crate::model::{Base64, Text};
use crate::wire::write::{self, Object};
use crate::{Artifact, Content, Message, Part, PushConfig, PushConfigPage, Role, Task, TaskState, TaskStatus};

impl Shape {
    pub(in crate::wire) fn task(self, out: &mut Object<'_>, task: &Task) {
        self.kind(out, "task");
        out.value("id", &task.id);
        out.value(if self == Self::V01 { "sessionId" } else { "contextId" }, &task.context_id);
        out.object("status", |out| self.status(out, &task.status));
        if !task.artifacts.is_empty() {
            out.objects("artifacts", task.artifacts.iter().enumerate(), |out, (position, artifact)| {
                self.artifact(out, artifact, position);
            });
        }
        if !task.history.is_empty() {
            out.objects("history", &task.history, |out, message| self.message(out, message));
        }
        out.metadata(&task.metadata);
    }

    pub(super) fn kind(self, out: &mut Object<'_>, kind: &'static str) {
        out.optional("kind", (self == Self::V03).then_some(kind));
    }

    pub(super) fn status(self, out: &mut Object<'_>, status: &TaskStatus) {
        let state = match (self, status.state) {
            (Self::Proto, TaskState::Canceled) => "TASK_STATE_CANCELLED",
            (Self::Proto, state) => state.as_str(),
            (Self::V01, TaskState::Rejected) => TaskState::Failed.label(),
            (Self::V01, TaskState::AuthRequired) => TaskState::InputRequired.label(),
            (_, state) => state.label(),
        };
        out.value("state", state);
        if let Some(message) = &status.message {
            out.object("message", |out| self.message(out, message));
        }
        out.optional("timestamp", status.timestamp);
    }

    pub(in crate::wire) fn message(self, out: &mut Object<'_>, message: &Message) {
        self.kind(out, "message");
        if self != Self::V01 {
            out.value("messageId", &message.message_id);
            out.optional("contextId", message.context_id.as_ref());
            out.optional("taskId", message.task_id.as_ref());
            out.list("extensions", &message.extensions);
        }
        if self == Self::V03 {
            out.list("referenceTaskIds", &message.reference_task_ids);
        }
        let role = match (self, message.role) {
            (Self::Proto, role) => role.as_str(),
            (_, Role::User) => "user",
            (_, Role::Agent) => "agent",
        };
        out.value("role", role);
        out.objects(if self == Self::Proto { "content" } else { "parts" }, &message.parts, |out, part| {
            self.part(out, part);
        });
        out.metadata(&message.metadata);
    }

    pub(super) fn artifact(self, out: &mut Object<'_>, artifact: &Artifact, position: usize) {
        if self == Self::V01 {
            out.value("index", &position);
        } else {
            out.value("artifactId", &artifact.artifact_id);
            out.list("extensions", &artifact.extensions);
        }
        out.optional("name", artifact.name.as_ref());
        out.optional("description", artifact.description.as_ref());
        out.objects("parts", &artifact.parts, |out, part| self.part(out, part));
        out.metadata(&artifact.metadata);
    }

    fn part(self, out: &mut Object<'_>, part: &Part) {
        let part = carry::downgrade(part);
        let proto = self == Self::Proto;
        let key = match part.content {
            Content::Text(_) => "text",
            Content::Data(_) => "data",
            Content::Raw(_) | Content::Url(_) => "file",
        };
        out.optional("type", (self == Self::V01).then_some(key));
        self.kind(out, key);
        let describe = |file: &mut Object<'_>| {
            file.optional("name", part.filename.as_ref());
            file.optional("mimeType", part.media_type.as_ref());
        };
        match &part.content {
            Content::Text(text) => out.value(key, &Text(text)),
            Content::Data(data) if proto => out.object(key, |out| out.value("data", data)),
            Content::Data(data) => out.value(key, data),
            Content::Raw(bytes) => out.object(key, |file| {
                file.value(if proto { "fileWithBytes" } else { "bytes" }, &Base64(bytes.clone()));
                describe(file);
            }),
            Content::Url(url) => out.object(key, |file| {
                file.value(if proto { "fileWithUri" } else { "uri" }, url);
                describe(file);
            }),
        }
        out.metadata(&part.metadata);
    }

    /// The parameters of a send. In 0.1 the caller names a new task, and its conversation too: both get `fresh_id`.
    pub(in crate::wire) fn send(self, out: &mut Object<'_>, send: &SendMessage, fresh_id: &str) {
        let SendMessage { message, configuration, metadata } = send;
        let settings = |out: &mut Object<'_>| {
            out.optional("historyLength", configuration.history_length);
            if let Some(config) = &configuration.push {
                let key = if self == Self::V03 { "pushNotificationConfig" } else { "pushNotification" };
                out.object(key, |out| self.push(out, config));
            }
        };
        out.object("message", |out| self.message(out, message));
        out.metadata(metadata);
        if self == Self::V01 {
            out.value("id", message.task_id.as_deref().unwrap_or(fresh_id));
            out.optional("sessionId", session_of(message, fresh_id));
            out.list("acceptedOutputModes", &configuration.accepted_output_modes);
            return settings(out);
        }
        out.object("configuration", |out| {
            // 0.2 requires the list, and servers disagree on what a missing `blocking` means.
            out.value("acceptedOutputModes", &configuration.accepted_output_modes);
            out.value("blocking", &!configuration.return_immediately);
            settings(out);
        });
    }

    /// A push config together with the name of its task.
    pub(in crate::wire) fn task_push(self, out: &mut Object<'_>, config: &PushConfig) {
        let task = config.task_id.as_deref().unwrap_or_default();
        match self {
            Self::V01 => out.value("id", task),
            Self::V03 => out.value("taskId", task),
            Self::Proto => {
                let id = config.id.as_deref().unwrap_or(task);
                out.value("name", &format!("tasks/{task}/pushNotificationConfigs/{id}"));
            }
        }
        out.object("pushNotificationConfig", |out| self.push(out, config));
    }

    pub(in crate::wire) fn push(self, out: &mut Object<'_>, config: &PushConfig) {
        out.optional("id", config.id.as_ref().filter(|_| self != Self::V01));
        out.value("url", &config.url);
        out.optional("token", config.token.as_ref());
        if let Some(authentication) = &config.authentication {
            out.object("authentication", |out| {
                out.value("schemes", &[&authentication.scheme]);
                out.optional("credentials", authentication.credentials.as_ref());
            });
        }
    }

    pub(in crate::wire) fn push_page(self, out: &mut Vec<u8>, page: &PushConfigPage) {
        let configs = |out: &mut Vec<u8>| {
            write::array(out, &page.configs, |out, config| write::object(out, |out| self.task_push(out, config)));
        };
        if self != Self::Proto {
            return configs(out);
        }
        write::object(out, |out| {
            configs(out.key("configs"));
            out.value("nextPageToken", &page.next_page_token);
        });
    }
}

/// The `sessionId` of a 0.1 send. A task that goes on keeps the one it has.
pub(crate) fn session_of<'a>(message: &'a Message, fresh_id: &'a str) -> Option<&'a str> {
    message.context_id.as_deref().or(message.task_id.is_none().then_some(fresh_id))
}
