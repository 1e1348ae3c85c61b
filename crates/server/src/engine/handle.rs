//! What an agent holds while it works on a task.

use std::sync::Arc;
use std::time::Duration;

use nuncio_a2a::{
    Artifact, ArtifactUpdate, ContextId, Event, Json, Message, Metadata, Part, Task, TaskId, TaskState, Timestamp,
};
use parking_lot::Mutex;
use tokio::task::coop::consume_budget;

use super::Session;
use super::live::{Live, State};
use super::record::{Input, Note};
use crate::Caller;

/// Why an agent is being run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trigger {
    /// A message has come.
    Message,
    /// The server went away during a run. The message is the one that was being dealt with.
    Restart,
    /// The time set by [`TaskHandle::wake_after`] has come, and no new message has.
    Alarm,
}

/// Where a piece of output stands in its artifact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chunk {
    /// All of it. Replaces an artifact that has the same id.
    Whole,
    /// Its beginning. Replaces an artifact that has the same id.
    First,
    /// More of it, or its beginning if there is none yet.
    More,
    /// Its end.
    Last,
}

/// An agent's access to the task that it works on. Output after the task has ended is dropped.
///
/// ```
/// use nuncio_a2a::Message;
/// use nuncio_server::{Agent, AgentError, Outcome, TaskHandle};
/// use serde_json::json;
///
/// struct Countdown;
///
/// impl Agent for Countdown {
///     const RESUMES: bool = true;
///
///     async fn run(&self, task: &TaskHandle) -> Result<Outcome, AgentError> {
///         task.progress(Message::agent("Counting.")).await;
///         // After a restart, the journal tells how far the count got.
///         for number in (1..=10).rev().skip(task.journal().len()) {
///             task.record(json!(number));
///             task.append("count", format!("{number} ")).await;
///             task.commit().await;
///         }
///         Ok(Outcome::Done)
///     }
/// }
/// ```
pub struct TaskHandle {
    live: Arc<Live>,
    message: Message,
    input: Arc<Input>,
    trigger: Trigger,
    took_message: bool,
    alarm: Mutex<Option<i64>>,
}

impl TaskHandle {
    pub(super) fn new(live: Arc<Live>, state: &State, trigger: Trigger) -> Self {
        let record = &state.record;
        let input = record.inbox.front().or(record.newest_input.as_ref()).cloned().unwrap_or_default();
        let message = record.task.history[input.position].clone();
        Self { live, message, input, trigger, took_message: !record.inbox.is_empty(), alarm: Mutex::default() }
    }

    /// The task's id.
    pub fn id(&self) -> &TaskId {
        &self.live.id
    }

    /// The id of the task's conversation.
    pub fn context_id(&self) -> &ContextId {
        &self.live.context_id
    }

    /// Whose task it is.
    pub fn caller(&self) -> Caller {
        Caller(self.live.scope.caller.clone())
    }

    /// The message to deal with.
    pub fn message(&self) -> &Message {
        &self.message
    }

    /// Where [`TaskHandle::message`] stands in the task's history. Unlike its id, that is unique.
    #[doc(hidden)]
    pub fn message_position(&self) -> usize {
        self.input.position
    }

    /// Why the agent is being run.
    pub fn trigger(&self) -> Trigger {
        self.trigger
    }

    /// Whether the message came while the task waited for one. A message that was already queued is no answer.
    pub fn is_answer(&self) -> bool {
        self.input.is_answer
    }

    /// Whether the caller learns of the task before it ends, and so could cancel it. One who only waits does not.
    #[doc(hidden)]
    pub fn is_announced(&self) -> bool {
        self.is_answer() || self.live.lock().keeps_log
    }

    /// The media types that the caller last said it can use. None means any.
    pub fn accepted_output_modes(&self) -> &[String] {
        &self.input.output_modes
    }

    /// The URIs of the extensions that the card declares and the caller asked for.
    pub fn extensions(&self) -> &[String] {
        &self.input.extensions
    }

    /// The metadata of the request that brought the message.
    pub fn request_metadata(&self) -> &Metadata {
        &self.input.metadata
    }

    /// What [`Agent::withhold`](crate::Agent::withhold) took out of that request.
    pub fn withheld(&self) -> &Metadata {
        &self.input.withheld
    }

    /// The same for the message at any [position](TaskHandle::message_position), such as one of an earlier run.
    #[doc(hidden)]
    pub fn withheld_at(&self, position: usize) -> Metadata {
        self.live.lock().record.withheld.get(&position).cloned().unwrap_or_default()
    }

    /// A header of that request, if it is among [`Agent::HEADERS`](crate::Agent::HEADERS).
    pub fn header(&self, name: &str) -> Option<&str> {
        self.input.headers.get(name).map(String::as_str)
    }

    /// The task as it stands, with its history and artifacts.
    pub fn task(&self) -> Arc<Task> {
        self.live.lock().record.task.clone()
    }

    /// The conversation that the task belongs to.
    pub fn session(&self) -> Session {
        let known = (!self.input.opens_context).then(|| self.live.context_id.clone());
        Session::new(self.live.engine.clone(), self.live.scope.clone(), known).patient()
    }

    /// Tells the caller how the work is going.
    pub async fn progress(&self, note: impl Into<Option<Message>>) {
        self.give(|state| self.live.set_status(state, TaskState::Working, note.into())).await;
    }

    /// Gives a whole artifact.
    pub async fn output(&self, artifact_id: &str, parts: Vec<Part>) {
        self.emit(Artifact::new(artifact_id, parts), Chunk::Whole).await;
    }

    /// Adds a chunk, which may be given as text, to an artifact.
    pub async fn append(&self, artifact_id: &str, part: impl Into<Part>) {
        self.emit(Artifact::new(artifact_id, vec![part.into()]), Chunk::More).await;
    }

    /// Gives an artifact or a piece of one.
    pub async fn emit(&self, artifact: Artifact, chunk: Chunk) {
        let mut update = ArtifactUpdate::new(self.live.id.clone(), self.live.context_id.clone(), artifact);
        update.last_chunk = matches!(chunk, Chunk::Whole | Chunk::Last);
        update.append = matches!(chunk, Chunk::More | Chunk::Last);
        self.pass_on(update).await;
    }

    /// Gives another task's update as this task's, with its flags and metadata.
    pub async fn pass_on(&self, mut update: ArtifactUpdate) {
        update.task_id.clone_from(&self.live.id);
        update.context_id.clone_from(&self.live.context_id);
        self.give(|state| {
            // Clients drop an addition to an artifact that they have not seen.
            update.append = update.append && state.record.has_artifact(&update.artifact.artifact_id);
            self.live.emit(state, Event::Artifact(update));
        })
        .await;
    }

    fn give(&self, output: impl FnOnce(&mut State)) -> impl Future<Output = ()> {
        let mut state = self.live.lock();
        output(&mut state);
        let limit = self.live.engine.limits.task_size;
        if state.size() > limit && !state.is_over() {
            self.live.fail(&mut state, "it grew too large", &format!("The task is larger than {limit} bytes."));
        }
        // Lets readers and a cancel get in, however tight the agent's loop.
        consume_budget()
    }

    /// Sets a key of the task's metadata. It goes out with the next status, the final one included.
    pub fn set_metadata(&self, key: &str, value: impl Into<Json>) {
        self.live.lock().unwritten.metadata.insert(key, value);
    }

    /// Adds an entry to the task's journal, which no caller sees. It is stored with the next commit.
    pub fn record(&self, entry: impl Into<Json>) {
        self.live.lock().note(Note::Journal(entry.into()));
    }

    /// Everything recorded for this task, in this run and earlier ones.
    pub fn journal(&self) -> Vec<Json> {
        self.live.lock().record.journal.clone()
    }

    /// Waits until all output and journal entries so far are stored. Call it before causing any side effect that a
    /// resumed run must not repeat. It never returns on a server that has lost the task.
    pub async fn commit(&self) {
        if !self.live.commit().await {
            std::future::pending::<()>().await;
        }
    }

    /// Adds to one of the app's figures for today. It is stored with the task's next output or journal entry.
    #[doc(hidden)]
    pub fn count(&self, name: &'static str, count: u32) {
        let day = self.live.engine.clock.now().div_euclid(86_400_000_000);
        self.live.lock().unwritten.usage.push((day, name, count.into()));
    }

    /// The id of the server's store, by which servers can tell that they share one.
    #[doc(hidden)]
    pub fn store_id(&self) -> &str {
        self.live.engine.store.id()
    }

    /// The time by the store's clock. Servers that share a store agree on it, so it suits deadlines in a journal.
    pub fn now(&self) -> Timestamp {
        Timestamp::from_micros(self.live.engine.clock.now()).unwrap_or_else(Timestamp::now)
    }

    /// If this run leaves the task waiting, runs the agent again after `delay`, unless a message comes first.
    pub fn wake_after(&self, delay: Duration) {
        let micros = i64::try_from(delay.as_micros()).unwrap_or(i64::MAX);
        *self.alarm.lock() = Some(self.live.engine.clock.now().saturating_add(micros));
    }

    /// Says whether [`Agent::clean_up`](crate::Agent::clean_up) must run when the task ends.
    pub fn owe_clean_up(&self, owes: bool) {
        let mut state = self.live.lock();
        if state.record.owes_clean_up != owes {
            state.note(Note::OwesCleanUp(owes));
        }
    }

    pub(super) fn is_keyed(&self) -> bool {
        self.input.is_keyed
    }

    pub(super) fn took_message(&self) -> bool {
        self.took_message
    }

    pub(super) fn alarm(&self) -> Option<i64> {
        *self.alarm.lock()
    }
}
