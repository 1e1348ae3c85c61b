//! What this process knows of a task, and how much of that the store has.

use std::collections::BTreeSet;

use nuncio_a2a::{Encoded, Error, Event, Message, Metadata, Task, TaskState};

use super::locks::Guard;
use super::log::Log;
use super::record::{Note, Record, read_lines};
use crate::store::{Holder, Name, Stored};

pub(crate) struct State {
    pub(crate) record: Record,
    pub(crate) log: Log,
    /// About how large the log is with the events that are not in it yet.
    expected_size: usize,
    pub(super) status_time: i64,
    /// The task as it finished, encoded once for the store and for every reply.
    pub(super) finished: Option<Encoded<Task>>,
    pub(super) unwritten: Unwritten,
    /// The version and state of the newest write that the writer has taken.
    pub(super) written: Option<(u64, TaskState)>,
    /// Counts events and notes.
    pub(super) changes: u64,
    /// How many of the changes the writer has taken, and how many it has made durable.
    pub(super) taken: u64,
    pub(super) committed: u64,
    pub(super) queued: bool,
    /// Streams and webhooks that want each event as soon as it is made.
    pub(crate) followers: usize,
    /// Someone will read the events, so they are kept even if the task ends before its first write.
    pub(super) keeps_log: bool,
    pub(crate) running: bool,
    /// The ids of the hooks that have a worker.
    pub(crate) delivering: BTreeSet<String>,
    /// The answer that made the task needless. Nothing is written after it.
    pub(super) bare_reply: Option<Message>,
    /// This process may no longer write the task: it is shutting down, or the store refused a write.
    pub(crate) abandoned: bool,
    pub(super) is_refused: bool,
    /// The agent runs although the task waits, which takes a lease too.
    pub(super) on_alarm: bool,
    /// As of the newest write that this process knows of.
    pub(super) holder: Holder,
    /// The task is another server's to write, or has been claimed by this one and not yet picked up.
    pub(super) is_mirror: bool,
    /// Another server may have written the task since it was read.
    pub(super) is_stale: bool,
}

#[derive(Default)]
pub(super) struct Unwritten {
    pub(super) events: Vec<Event>,
    pub(super) notes: Vec<Note>,
    pub(super) names: Vec<Name>,
    pub(super) usage: Vec<(i64, &'static str, u64)>,
    /// Locks that keep other requests out until the store can tell them of this one.
    pub(super) guards: Vec<Guard>,
    /// Goes out with the next status.
    pub(super) metadata: Metadata,
}

impl State {
    fn new(record: Record, status_time: i64) -> Self {
        Self {
            record,
            log: Log::default(),
            expected_size: 0,
            status_time,
            finished: None,
            unwritten: Unwritten::default(),
            written: None,
            changes: 0,
            taken: 0,
            committed: 0,
            queued: false,
            followers: 0,
            keeps_log: false,
            running: false,
            delivering: BTreeSet::new(),
            bare_reply: None,
            abandoned: false,
            is_refused: false,
            on_alarm: false,
            holder: Holder::Nobody,
            is_mirror: false,
            is_stale: false,
        }
    }

    pub(super) fn submitted(task: Task, status_time: i64) -> Self {
        let mut state = Self::new(Record::new(task.clone()), status_time);
        state.add(Event::Task(task));
        state
    }

    pub(super) fn restored(stored: Stored) -> Result<Self, Error> {
        let mut state = Self::new(Record::restore(&stored)?, stored.head.status_time);
        state.stand_at(stored);
        Ok(state)
    }

    /// Folds in what another server has written since.
    pub(super) fn absorb(&mut self, news: Stored) -> Result<(), Error> {
        read_lines(&news.events).try_for_each(|event| self.record.apply(&event?).map_err(Error::internal))?;
        read_lines(&news.notes).try_for_each(|note| note.map(|note| self.record.note(&note)))?;
        if self.record.last_event != news.head.last_event {
            return Err(Error::internal("a task's events were dropped before this server had read them"));
        }
        self.stand_at(news);
        Ok(())
    }

    fn stand_at(&mut self, Stored { head, holder, folded, events, .. }: Stored) {
        (self.written, self.status_time) = (Some((head.version, head.state)), head.status_time);
        (self.holder, self.is_mirror) = (holder, holder != Holder::Nobody);
        self.finished = folded.map(Encoded::from_json);
        events.into_iter().for_each(|lines| self.log.push(lines));
    }

    pub(super) fn version(&self) -> u64 {
        self.written.map_or(0, |(version, _)| version)
    }

    /// Whether there are changes that the store has not confirmed.
    pub(super) fn is_ahead(&self) -> bool {
        self.committed < self.changes
    }

    /// Whether this process works on the task under its lease.
    pub(super) fn is_held(&self) -> bool {
        self.holder == Holder::Us && !self.is_mirror
    }

    pub(super) fn has_ended_in_store(&self) -> bool {
        self.written.is_some_and(|(_, state)| state.is_terminal())
    }

    pub(super) fn size(&self) -> usize {
        self.expected_size.max(self.log.bytes())
    }

    /// For an event that the record has taken.
    pub(super) fn add(&mut self, event: Event) {
        self.expected_size = self.size() + event.json_size();
        self.unwritten.events.push(event);
        self.changes += 1;
    }

    pub(crate) fn note(&mut self, note: Note) {
        self.record.note(&note);
        self.unwritten.notes.push(note);
        self.changes += 1;
    }

    /// The task as it stands, which may be ahead of the store.
    pub(crate) fn snapshot(&self) -> Snapshot {
        let task = self.finished.clone().unwrap_or_else(|| self.record.task.clone().into());
        Snapshot { task, state: self.record.state(), last_event: self.record.last_event, mark: self.mark() }
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark(self.changes)
    }

    /// Whether anyone outside this process may have heard of the task.
    pub(super) fn is_revealed(&self) -> bool {
        self.queued || self.written.is_some()
    }
}

pub(crate) struct Snapshot {
    pub(crate) task: Encoded<Task>,
    pub(crate) state: TaskState,
    pub(crate) last_event: u64,
    pub(crate) mark: Mark,
}

/// A point in a task's life that a reader can wait to see stored.
#[derive(Clone, Copy)]
pub(crate) struct Mark(pub(super) u64);
