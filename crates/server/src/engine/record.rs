//! A task's log and its fold. Running a task and reading it back go through the same two functions.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use nuncio_a2a::wire::Dialect;
use nuncio_a2a::{Error, Event, Json, Metadata, PushConfig, Task, TaskId, TaskState};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::push::Delivery;
use crate::service::Share;
use crate::store::Stored;

/// A private entry of a task's log. Its JSON form is part of the stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Note {
    Accepted(Arc<Input>),
    /// The oldest accepted message has been dealt with.
    Handled,
    /// A run was started again after its server had gone.
    Resumed,
    /// The run was ended by an orderly stop, so it is not what brought its server down.
    HandedOver,
    /// The last status's message is the whole answer, and the task is kept only for its idempotency key.
    Replied,
    Journal(Json),
    Alarm(Option<i64>),
    OwesCleanUp(bool),
    HookSet(String, Box<Hook>),
    HookRemoved(String),
    /// The hook needs no event up to this number.
    HookAdvanced(String, u64),
    HookFailed(String),
    /// For the operator to read.
    Posted(Box<Delivery>),
    /// The change with this id has been made. Only servers that share a store need to know.
    Served(String),
}

impl Note {
    /// Whether the note still means something once its task has finished.
    pub(super) fn outlives_run(&self) -> bool {
        !matches!(self, Self::Accepted(_) | Self::Handled | Self::Resumed | Self::HandedOver | Self::Alarm(_))
    }
}

/// What came with a message.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Input {
    /// Where the message stands in the task's history.
    pub(crate) position: usize,
    /// The task was waiting for it.
    pub(crate) is_answer: bool,
    /// The server made up the context's id for it.
    pub(crate) opens_context: bool,
    /// It came with an idempotency key.
    #[serde(skip)]
    pub(crate) is_keyed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) output_modes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) extensions: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub(crate) metadata: Metadata,
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub(crate) withheld: Metadata,
    /// Counts a large message for as long as its task keeps it.
    #[serde(skip)]
    pub(crate) _memory: Option<Arc<Share>>,
}

/// A push config, and how far it has got in the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Hook {
    pub(crate) config: PushConfig,
    pub(crate) dialect: Dialect,
    /// The id by which the hook's owner knows the task.
    pub(crate) alias: Option<TaskId>,
    pub(crate) cursor: u64,
    /// Attempts that have failed since the cursor last moved.
    pub(crate) failures: u32,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("a task that is {0} cannot take this event")]
pub(crate) struct IllegalTransition(TaskState);

/// Everything that a task's log adds up to.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) task: Arc<Task>,
    /// Events count from 1, which is the task as it was submitted.
    pub(crate) last_event: u64,
    /// Messages not yet dealt with, oldest first.
    pub(crate) inbox: VecDeque<Arc<Input>>,
    pub(crate) newest_input: Option<Arc<Input>>,
    /// By the place of its message in the history.
    pub(crate) withheld: BTreeMap<usize, Metadata>,
    pub(crate) journal: Vec<Json>,
    pub(crate) replied: bool,
    /// Resumptions since the journal last grew.
    pub(crate) stalls: u32,
    pub(crate) wake_at: Option<i64>,
    pub(crate) owes_clean_up: bool,
    pub(crate) hooks: BTreeMap<String, Hook>,
    pub(crate) served: BTreeSet<String>,
}

impl Record {
    pub(crate) fn new(task: Task) -> Self {
        let (inbox, newest_input, journal, replied, stalls, wake_at, owes_clean_up, hooks, served) = Default::default();
        Self {
            task: Arc::new(task),
            last_event: 1,
            inbox,
            newest_input,
            withheld: BTreeMap::new(),
            journal,
            replied,
            stalls,
            wake_at,
            owes_clean_up,
            hooks,
            served,
        }
    }

    pub(crate) fn state(&self) -> TaskState {
        self.task.state()
    }

    pub(crate) fn has_artifact(&mut self, id: &str) -> bool {
        Arc::make_mut(&mut self.task).artifacts.position(id).is_some()
    }

    /// Folds in the next event, unless the task's life cycle forbids it.
    pub(crate) fn apply(&mut self, event: &Event) -> Result<(), IllegalTransition> {
        let legal = match event {
            Event::Task(_) => false,
            Event::Status(update) => !matches!(update.status.state, TaskState::Unspecified | TaskState::Submitted),
            Event::Message(_) | Event::Artifact(_) => true,
        };
        if !legal || self.state().is_terminal() {
            return Err(IllegalTransition(self.state()));
        }
        Arc::make_mut(&mut self.task).apply(event);
        self.last_event += 1;
        Ok(())
    }

    pub(crate) fn note(&mut self, note: &Note) {
        match note {
            Note::Accepted(input) => {
                self.inbox.push_back(input.clone());
                self.newest_input = Some(input.clone());
                if !input.withheld.is_empty() {
                    self.withheld.insert(input.position, input.withheld.clone());
                }
                self.wake_at = None;
            }
            Note::Handled => {
                self.inbox.pop_front();
                self.stalls = 0;
            }
            Note::Resumed => self.stalls += 1,
            Note::HandedOver => self.stalls = 0,
            Note::Replied => self.replied = true,
            Note::Journal(entry) => {
                self.journal.push(entry.clone());
                self.stalls = 0;
            }
            Note::Alarm(time) => self.wake_at = *time,
            Note::OwesCleanUp(owes) => self.owes_clean_up = *owes,
            Note::HookSet(id, hook) => drop(self.hooks.insert(id.clone(), Hook::clone(hook))),
            Note::HookRemoved(id) => drop(self.hooks.remove(id)),
            Note::HookAdvanced(id, cursor) => {
                if let Some(hook) = self.hooks.get_mut(id) {
                    (hook.cursor, hook.failures) = (hook.cursor.max(*cursor), 0);
                }
            }
            Note::HookFailed(id) => self.hooks.get_mut(id).into_iter().for_each(|hook| hook.failures += 1),
            Note::Posted(_) => {}
            Note::Served(id) => drop(self.served.insert(id.clone())),
        }
    }

    /// Whether something would be left undone if this server went away.
    pub(crate) fn owes_work(&self) -> bool {
        let run_owed = if self.state().is_terminal() { self.owes_clean_up } else { !self.state().is_interrupted() };
        run_owed || self.hooks.values().any(|hook| hook.cursor < self.last_event)
    }

    /// The record that the first `count` events of a log add up to.
    pub(crate) fn replay(segments: &[Bytes], count: u64) -> Result<Self, Error> {
        let mut events = read_lines::<Event>(segments).take(usize::try_from(count).unwrap_or(usize::MAX));
        let Some(Event::Task(task)) = events.next().transpose()? else {
            return Err(Error::internal("a stored log does not begin with its task"));
        };
        let mut record = Self::new(task);
        events.try_for_each(|event| record.apply(&event?).map_err(Error::internal))?;
        Ok(record)
    }

    pub(crate) fn restore(stored: &Stored) -> Result<Self, Error> {
        let mut record = match &stored.folded {
            Some(json) => Self::new(serde_json::from_slice(json).map_err(Error::internal)?),
            None => Self::replay(&stored.events, u64::MAX)?,
        };
        record.last_event = stored.head.last_event;
        for note in read_lines(&stored.notes) {
            record.note(&note?);
        }
        Ok(record)
    }
}

pub(crate) fn write_lines<T: Serialize>(entries: impl IntoIterator<Item = T>) -> Bytes {
    let mut lines = Vec::new();
    for entry in entries {
        nuncio_a2a::wire::write_json(&mut lines, &entry);
        lines.push(b'\n');
    }
    lines.into_boxed_slice().into()
}

pub(crate) fn read_lines<T: DeserializeOwned>(segments: &[Bytes]) -> impl Iterator<Item = Result<T, Error>> {
    let entries = segments.iter().flat_map(|lines| serde_json::Deserializer::from_slice(lines).into_iter());
    entries.map(|entry| entry.map_err(Error::internal))
}

#[cfg(test)]
#[path = "record_tests.rs"]
mod tests;
