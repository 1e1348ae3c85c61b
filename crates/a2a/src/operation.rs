//! What a client asks and a server answers, in any dialect.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::lenient;
use crate::{AgentCard, ContextId, Encoded, Message, Metadata, Task, TaskId, TaskState, Timestamp};

/// One call of the protocol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// Send a message and get a task or a message.
    Send(SendMessage),
    /// Send a message and follow what comes of it.
    Stream(SendMessage),
    /// Read a task.
    Get(GetTask),
    /// List tasks.
    List(ListTasks),
    /// Stop a task.
    Cancel(TaskId),
    /// Follow a task.
    Subscribe(TaskId),
    /// Add or replace a push config.
    SetPush(PushConfig),
    /// Read a push config. With no id, which older versions allow, it is the task's first.
    GetPush(TaskId, Option<String>),
    /// List a task's push configs.
    ListPush(ListPushConfigs),
    /// Remove a push config.
    DeletePush(TaskId, String),
    /// Read the card for authenticated callers.
    ExtendedCard,
}

/// The answer to a [`Request`] that does not stream.
#[derive(Clone, Debug)]
pub enum Response {
    /// Answers `Send`, `Get` and `Cancel`.
    Task(Encoded<Task>),
    /// Answers a `Send` that needed no task.
    Message(Box<Message>),
    /// Answers `List`.
    Tasks(TaskPage<Encoded<Task>>),
    /// Answers `SetPush` and `GetPush`.
    PushConfig(PushConfig),
    /// Answers `ListPush`.
    PushConfigs(PushConfigPage),
    /// Answers `DeletePush`.
    Deleted,
    /// Answers `ExtendedCard`.
    Card(Box<AgentCard>),
}

/// A message, and how to deal with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(expecting = "an object with a `message`")]
#[non_exhaustive]
pub struct SendMessage {
    /// The message.
    pub message: Message,
    /// How the caller wants it answered.
    #[serde(default, deserialize_with = "lenient::or_default", skip_serializing_if = "lenient::is_default")]
    pub configuration: SendConfiguration,
    /// Anything else that the caller attached.
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
}

impl From<Message> for SendMessage {
    fn from(message: Message) -> Self {
        Self { message, configuration: SendConfiguration::default(), metadata: Metadata::default() }
    }
}

/// How a caller wants its message answered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[non_exhaustive]
pub struct SendConfiguration {
    /// The media types that the caller can use. None means any.
    #[serde(alias = "accepted_output_modes", deserialize_with = "lenient::or_default")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accepted_output_modes: Vec<String>,
    /// A webhook for the task's events.
    #[serde(rename = "taskPushNotificationConfig", alias = "task_push_notification_config")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub push: Option<Box<PushConfig>>,
    /// At most this many messages of the history in the reply.
    #[serde(alias = "history_length", deserialize_with = "lenient::count", skip_serializing_if = "Option::is_none")]
    pub history_length: Option<u32>,
    /// Answer once the task exists, without waiting for it to settle.
    #[serde(alias = "return_immediately", deserialize_with = "lenient::or_default")]
    #[serde(skip_serializing_if = "lenient::is_default")]
    pub return_immediately: bool,
}

/// Which task to read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with an `id`")]
#[non_exhaustive]
pub struct GetTask {
    /// The task.
    pub id: TaskId,
    /// At most this many messages of the history.
    #[serde(alias = "history_length", default, deserialize_with = "lenient::count")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history_length: Option<u32>,
}

impl From<TaskId> for GetTask {
    fn from(id: TaskId) -> Self {
        Self { id, history_length: None }
    }
}

/// Which tasks to list. They come newest status first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[non_exhaustive]
pub struct ListTasks {
    /// Only those of this conversation.
    #[serde(alias = "context_id", deserialize_with = "lenient::non_empty", skip_serializing_if = "Option::is_none")]
    pub context_id: Option<ContextId>,
    /// Only those in this state, unless it is `Unspecified`.
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "lenient::is_default")]
    pub status: TaskState,
    /// Only those whose status is from this moment or later.
    #[serde(alias = "status_timestamp_after", skip_serializing_if = "Option::is_none")]
    pub status_timestamp_after: Option<Timestamp>,
    /// From 1 to 100; 50 if not given.
    #[serde(alias = "page_size", deserialize_with = "lenient::count", skip_serializing_if = "Option::is_none")]
    pub page_size: Option<u32>,
    /// The `next_page_token` of the page before.
    #[serde(alias = "page_token", deserialize_with = "lenient::non_empty", skip_serializing_if = "Option::is_none")]
    pub page_token: Option<String>,
    /// At most this many messages of each history.
    #[serde(alias = "history_length", deserialize_with = "lenient::count", skip_serializing_if = "Option::is_none")]
    pub history_length: Option<u32>,
    /// Whether the tasks come with their artifacts.
    #[serde(alias = "include_artifacts", deserialize_with = "lenient::or_default")]
    #[serde(skip_serializing_if = "lenient::is_default")]
    pub include_artifacts: bool,
}

/// One page of a list of tasks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TaskPage<T = Task> {
    /// The tasks.
    #[serde(default = "Vec::new")]
    pub tasks: Vec<T>,
    /// Asks for the next page; empty on the last.
    #[serde(alias = "next_page_token", default, deserialize_with = "lenient::or_default")]
    pub next_page_token: String,
    /// The most tasks that this page could hold.
    #[serde(alias = "page_size", default)]
    pub page_size: u32,
    /// How many tasks match, over all pages.
    #[serde(alias = "total_size", default)]
    pub total_size: u64,
}

impl<T> TaskPage<T> {
    /// A page from its four fields.
    pub fn new(tasks: Vec<T>, next_page_token: String, page_size: u32, total_size: u64) -> Self {
        Self { tasks, next_page_token, page_size, total_size }
    }
}

/// A webhook that gets a task's events.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a push notification config")]
#[non_exhaustive]
pub struct PushConfig {
    /// Unique within the task. The server picks one if none is given.
    #[serde(deserialize_with = "lenient::non_empty", skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The task. It is left out inside a send.
    #[serde(alias = "task_id", deserialize_with = "lenient::non_empty", skip_serializing_if = "Option::is_none")]
    pub task_id: Option<TaskId>,
    /// Where events are posted.
    pub url: String,
    /// Sent back in `X-A2A-Notification-Token`, so that the receiver knows the events are the ones it asked for.
    #[serde(deserialize_with = "lenient::non_empty", skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// Sent in `Authorization`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authentication: Option<PushAuthentication>,
}

impl PushConfig {
    /// A webhook with no token and no credentials.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }
}

impl fmt::Debug for PushConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PushConfig").field("id", &self.id).field("task_id", &self.task_id).finish_non_exhaustive()
    }
}

/// The credentials that a webhook wants.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, expecting = "an object with a `scheme` and `credentials`")]
#[non_exhaustive]
pub struct PushAuthentication {
    /// An HTTP authentication scheme, such as `Bearer`.
    pub scheme: String,
    /// What follows the scheme in the header.
    #[serde(deserialize_with = "lenient::non_empty", skip_serializing_if = "Option::is_none")]
    pub credentials: Option<String>,
}

impl PushAuthentication {
    /// Has the server send `Authorization: SCHEME CREDENTIALS`.
    pub fn new(scheme: impl Into<String>, credentials: impl Into<String>) -> Self {
        Self { scheme: scheme.into(), credentials: Some(credentials.into()) }
    }
}

/// Whose push configs to list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with a `taskId`")]
#[non_exhaustive]
pub struct ListPushConfigs {
    /// The task.
    #[serde(alias = "task_id")]
    pub task_id: TaskId,
    /// At most this many; all if not given or zero.
    #[serde(alias = "page_size", default, deserialize_with = "lenient::count")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page_size: Option<u32>,
    /// The `next_page_token` of the page before.
    #[serde(alias = "page_token", default, deserialize_with = "lenient::non_empty")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page_token: Option<String>,
}

impl From<TaskId> for ListPushConfigs {
    fn from(task_id: TaskId) -> Self {
        Self { task_id, page_size: None, page_token: None }
    }
}

/// One page of a task's push configs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PushConfigPage {
    /// The configs.
    pub configs: Vec<PushConfig>,
    /// Asks for the next page; empty on the last.
    #[serde(alias = "next_page_token")]
    pub next_page_token: String,
}

impl PushConfigPage {
    /// A page from its two fields.
    pub fn new(configs: Vec<PushConfig>, next_page_token: String) -> Self {
        Self { configs, next_page_token }
    }
}
