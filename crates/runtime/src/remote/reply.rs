//! The one reader of remote agents' replies, whatever their shape.

use nuncio_a2a::{Content, ContextId, Event, Json, Message, Metadata, Part, Role, Task, TaskId, TaskState, TaskStatus};

use super::{adk, langgraph};
use crate::AgentContext;

/// What a remote agent has said so far. Give it each event of a stream, or each task or message that a call returns.
#[derive(Debug, Clone, Default)]
pub struct Reply {
    task: Option<Task>,
    /// An agent's message that nothing has followed.
    message: Option<Message>,
    finished_with: Option<Part>,
    /// The newest thing that the agent has said on the way.
    last_note: Vec<Part>,
    context: AgentContext,
}

/// What a reply amounts to, without the agent's thoughts and its own tool calls.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// The artifacts' texts in the order first seen, a line apart.
    pub text: String,
    /// The data parts.
    pub data: Vec<Json>,
    /// The parts that hold a file or its address.
    pub files: Vec<Part>,
}

impl Answer {
    /// Adds pieces of one text, and whatever stands between them.
    fn add<'a>(&mut self, parts: impl IntoIterator<Item = &'a Part>) {
        let mut separator = if self.text.is_empty() { "" } else { "\n" };
        for part in parts.into_iter().filter(|part| !adk::is_private(part)) {
            match &part.content {
                Content::Text(text) if text.is_empty() => {}
                Content::Text(text) => self.text.extend([std::mem::take(&mut separator), text]),
                Content::Data(data) => self.data.push(data.clone()),
                Content::Raw(_) | Content::Url(_) => self.files.push(part.clone()),
            }
        }
    }

    pub(crate) fn of(message: &Message) -> Self {
        Self::of_parts(&message.parts)
    }

    fn of_parts(parts: &[Part]) -> Self {
        let mut answer = Self::default();
        parts.iter().for_each(|part| answer.add([part]));
        answer
    }

    fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self == Self::default() { other() } else { self }
    }
}

impl Reply {
    /// Takes in one event, and gives the progress note that it brings, if it brings a new one.
    pub fn read(&mut self, event: Event) -> Option<Message> {
        let brings_note = match event {
            Event::Message(message) => {
                if message.role == Role::Agent {
                    self.notice(&message);
                    self.message = Some(message);
                }
                return None;
            }
            Event::Task(task) => self.replace(task),
            Event::Status(ref update) => {
                update.status.message.iter().for_each(|message| self.notice(message));
                self.absorb(&update.metadata);
                self.task_named(&update.task_id, &update.context_id).apply(&event);
                true
            }
            Event::Artifact(_) => {
                self.observe(&event);
                false
            }
        };
        self.message = None;
        let task = self.task.as_ref()?;
        if !brings_note || task.state().is_settled() || adk::narrates(&task.metadata) {
            return None;
        }
        let parts: Vec<_> = self.status_message()?.parts.iter().filter(|p| !adk::is_private(p)).cloned().collect();
        if parts.is_empty() || parts == self.last_note {
            return None;
        }
        self.last_note.clone_from(&parts);
        Some(Message::new(Role::Agent, parts))
    }

    /// Takes in an event that is still needed, as by a gateway that passes it on.
    pub(crate) fn observe(&mut self, event: &Event) {
        let Event::Artifact(update) = event else { return drop(self.read(event.clone())) };
        self.absorb(&update.artifact.metadata);
        self.absorb(&update.metadata);
        self.task_named(&update.task_id, &update.context_id).apply(event);
        self.message = None;
    }

    /// Tells whether the snapshot's status message is another than the last.
    fn replace(&mut self, mut task: Task) -> bool {
        let since_asked = task.history.iter().rev().take_while(|message| message.role == Role::Agent);
        self.finished_with = since_asked.filter_map(adk::finished_with).next().or(self.finished_with.take());
        if let Some(said) = task.history.last().filter(|said| said.role == Role::Agent && task.state().is_terminal())
            && !adk::narrates(&task.metadata)
        {
            self.last_note.clone_from(&said.parts);
        }
        task.artifacts.iter().for_each(|artifact| self.absorb(&artifact.metadata));
        task.status.message.iter().for_each(|message| self.notice(message));
        self.absorb(&task.metadata);
        let is_news = self.status_message().map(|m| &m.parts) != task.status.message.as_ref().map(|m| &m.parts);
        // Some servers end a stream with a task that leaves out the artifacts they have streamed.
        if let Some(earlier) = self.task.take().filter(|_| task.artifacts.is_empty()) {
            task.artifacts = earlier.artifacts;
        }
        self.task = Some(task);
        is_news
    }

    /// A stream need not open with its task.
    fn task_named(&mut self, id: &TaskId, context_id: &ContextId) -> &mut Task {
        let working = || TaskStatus::new(TaskState::Working, None, None);
        self.task.get_or_insert_with(|| Task::new(id.clone(), context_id.clone(), working()))
    }

    fn notice(&mut self, message: &Message) {
        if message.role == Role::Agent {
            self.finished_with = adk::finished_with(message).or(self.finished_with.take());
            self.absorb(&message.metadata);
        }
    }

    fn absorb(&mut self, metadata: &Metadata) {
        if let Err(error) = self.context.absorb(metadata) {
            tracing::warn!(kind = ?error.classify(), "a remote agent's {} is unreadable", AgentContext::KEY);
        }
    }

    /// Some servers echo the user's message in a status.
    fn status_message(&self) -> Option<&Message> {
        self.task.as_ref()?.status.message.as_ref().filter(|message| message.role == Role::Agent)
    }

    /// The bare message, or else that of the task's status.
    pub(crate) fn last_message(&self) -> Option<&Message> {
        self.message.as_ref().or(self.status_message())
    }

    /// The last note, if it is all that a completed task has for an answer.
    pub(crate) fn answering_note(&self) -> Option<Message> {
        let task = self.task.as_ref().filter(|task| task.state() == TaskState::Completed)?;
        (task.artifacts.is_empty() && !self.last_note.is_empty())
            .then(|| Message::new(Role::Agent, self.last_note.clone()))
    }

    /// Says that the stream has ended by itself. If its last event was a message, that is the agent's last word
    /// and completes the task. Tells whether the task is over.
    pub fn end(&mut self) -> bool {
        if let Some(task) = self.task.as_mut().filter(|task| !task.state().is_terminal())
            && let Some(message) = self.message.take()
        {
            task.status = TaskStatus::new(TaskState::Completed, Some(message), None);
        }
        self.state().is_terminal()
    }

    /// The remote task, as its events add up. A bare message has none.
    pub fn task(&self) -> Option<&Task> {
        self.task.as_ref()
    }

    /// The metadata of the task, or of the bare message.
    pub(crate) fn metadata(&self) -> Option<&Metadata> {
        self.task.as_ref().map(|task| &task.metadata).or(self.message.as_ref().map(|message| &message.metadata))
    }

    /// The task's state. A bare message counts as completed, and silence as unspecified.
    pub fn state(&self) -> TaskState {
        match (&self.task, &self.message) {
            (Some(task), _) => task.state(),
            (None, Some(_)) => TaskState::Completed,
            (None, None) => TaskState::Unspecified,
        }
    }

    /// The conversation that the agent has put this in.
    pub fn context_id(&self) -> Option<&ContextId> {
        let of_task = self.task.as_ref().map(|task| &task.context_id).filter(|id| !id.is_empty());
        of_task.or_else(|| self.message.as_ref()?.context_id.as_ref())
    }

    /// The variables that the agent has sent, wherever it put them, and whether it has ended the conversation.
    pub fn agent_context(&self) -> &AgentContext {
        &self.context
    }

    /// The answer of a completed task: its artifacts or, where they hold nothing, its message or else its last note.
    pub fn answer(&self) -> Answer {
        if let Some(result) = &self.finished_with {
            let mut answer = Answer { files: self.artifacts().files, ..Answer::default() };
            answer.add([result]);
            return answer;
        }
        // Microsoft's Agent Framework gives its answer in a working status, and completes with no word.
        let last_word = self.last_message().map_or(&self.last_note, |said| &said.parts);
        self.artifacts().or_else(|| Answer::of_parts(last_word))
    }

    fn artifacts(&self) -> Answer {
        let mut answer = Answer::default();
        for artifact in self.task.iter().flat_map(|task| task.artifacts.iter()) {
            if langgraph::is_question(artifact) {
                continue;
            }
            // Words beside a tool call, such as "Let me check.", lead up to the answer and are not part of it.
            let is_step = artifact.parts.iter().any(adk::is_call);
            let known_files = answer.files.len();
            answer.add(artifact.parts.iter().filter(|part| !(is_step && part.as_text().is_some())));
            for file in answer.files[known_files..].iter_mut().filter(|file| file.filename.is_none()) {
                file.filename.clone_from(&artifact.name);
            }
        }
        answer
    }

    /// Why a task failed, or was rejected or canceled. It is empty if the agent did not say.
    pub fn reason(&self) -> String {
        let Answer { text, data, .. } = self.status_message().map(Answer::of).unwrap_or_default();
        let lines = Some(text.as_str()).filter(|text| !text.is_empty()).into_iter();
        lines.chain(data.iter().map(Json::as_str)).collect::<Vec<_>>().join("\n")
    }

    /// What a waiting task asks, as a message that can be shown to a user. Forms stay as they are.
    pub fn question(&self) -> Message {
        let mut question = Message::new(Role::Agent, Vec::new());
        if let Some(asked) = self.status_message() {
            question.parts.extend(asked.parts.iter().filter(|p| !adk::is_private(p) || adk::is_request(p)).cloned());
            question.extensions.clone_from(&asked.extensions);
            question.metadata.clone_from(&asked.metadata);
            question.metadata.remove(AgentContext::KEY);
        }
        if question.parts.is_empty() {
            question.parts.extend(self.task.as_ref().into_iter().flat_map(langgraph::question));
        }
        if question.parts.iter().all(adk::is_request) {
            let text = match self.artifacts().text {
                text if !text.is_empty() => text,
                _ if self.state() == TaskState::AuthRequired => "The agent needs you to sign in.".into(),
                _ => "The agent needs more input.".into(),
            };
            question.parts.insert(0, Part::text(text));
        }
        question
    }
}
