//! A task while this process has it in memory.
//!
//! Changes are folded in at once and written only when someone needs them: a reader, a tool call or the task's end.
//! The task leaves memory when its last user lets go of it.

use std::sync::Arc;

use nuncio_a2a::{ContextId, Encoded, Error, ErrorKind, Event, Message, StatusUpdate, TaskId, TaskState, TaskStatus};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use super::Engine;
use super::locks::Guard;
use super::record::{Note, write_lines};
use super::state::Unwritten;
pub(crate) use super::state::{Mark, Snapshot, State};
use crate::store::{Head, Holder, Scope, Write};

pub(crate) struct Live {
    pub(crate) engine: Arc<Engine>,
    pub(crate) scope: Scope,
    pub(crate) id: TaskId,
    pub(crate) context_id: ContextId,
    state: Mutex<State>,
    changed: Notify,
}

/// What the writer holds on to while a write is on its way.
pub(super) struct Receipt {
    changes: u64,
    _guards: Vec<Guard>,
}

impl Live {
    pub(super) fn new(engine: Arc<Engine>, scope: Scope, state: State) -> Self {
        let (id, context_id) = (state.record.task.id.clone(), state.record.task.context_id.clone());
        crate::metrics::TASKS_IN_MEMORY.inc();
        Self { engine, scope, id, context_id, state: Mutex::new(state), changed: Notify::new() }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Adds an event. One that the task can no longer take, as after a cancel, is dropped.
    pub(super) fn emit(self: &Arc<Self>, state: &mut State, event: Event) {
        if state.record.apply(&event).is_ok() {
            state.add(event);
            // Readers on other servers cannot ask for a write.
            if state.followers > 0 || self.engine.is_shared() && state.is_revealed() {
                self.flush(state);
            }
        }
    }

    pub(super) fn set_status(self: &Arc<Self>, state: &mut State, to: TaskState, message: Option<Message>) {
        if state.record.state().is_terminal() {
            return;
        }
        let now = self.engine.clock.tick();
        let message = message.map(|message| message.in_context(self.context_id.clone()).for_task(self.id.clone()));
        let mut update =
            StatusUpdate::new(self.id.clone(), self.context_id.clone(), TaskStatus::new(to, message, Some(now)));
        update.metadata = std::mem::take(&mut state.unwritten.metadata);
        state.status_time = now.as_micros();
        self.emit(state, Event::Status(update));
        if to.is_terminal() {
            state.finished = Some(Encoded::both(state.record.task.clone()));
        }
        if to.is_settled() {
            self.flush(state);
        }
    }

    /// Asks for everything so far to be written, and does not wait.
    pub(crate) fn flush(self: &Arc<Self>, state: &mut State) {
        if !(state.queued || state.taken == state.changes || state.abandoned || state.bare_reply.is_some()) {
            state.queued = true;
            self.engine.writer.enqueue(self.clone());
        }
    }

    /// Waits until `check` gives a value. It is asked again after each commit and each [`Live::wake`].
    pub(crate) async fn until<T>(&self, mut check: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(value) = check(&mut self.lock()) {
                return value;
            }
            changed.await;
        }
    }

    pub(crate) fn wake(&self) {
        self.changed.notify_waiters();
    }

    /// Like [`Live::until`], for a caller who would rather be told that the store is away than wait for it.
    pub(crate) async fn until_or_outage<T>(&self, mut check: impl FnMut(&mut State) -> Option<T>) -> Result<T, Error> {
        self.until(|state| match check(state) {
            Some(value) => Some(Ok(value)),
            None if state.abandoned || !self.engine.is_healthy() => Some(Err(unavailable())),
            None => None,
        })
        .await
    }

    /// Waits until everything up to `mark` is in the store, and so may leave the process.
    pub(crate) async fn confirm(self: &Arc<Self>, mark: Mark) -> Result<(), Error> {
        self.until_or_outage(|state| self.reached(state, mark.0)).await
    }

    /// Waits until everything so far is in the store, or until the task is abandoned, which gives `false`.
    pub(crate) async fn commit(self: &Arc<Self>) -> bool {
        let changes = self.lock().changes;
        self.until(|state| if state.abandoned { Some(false) } else { self.reached(state, changes).map(|()| true) })
            .await
    }

    fn reached(self: &Arc<Self>, state: &mut State, changes: u64) -> Option<()> {
        if state.committed >= changes || state.bare_reply.is_some() {
            return Some(());
        }
        if state.taken < changes {
            self.flush(state);
        }
        None
    }

    /// Gives the writer all that is unwritten.
    pub(super) fn take_write(&self) -> Option<(Write, Receipt)> {
        let mut state = self.lock();
        state.queued = false;
        if state.abandoned {
            return None;
        }
        let Unwritten { mut events, mut notes, names, usage, guards, metadata } = std::mem::take(&mut state.unwritten);
        state.unwritten.metadata = metadata;
        state.taken = state.changes;
        let (now, previous) = (state.record.state(), state.written);
        let version = state.version() + 1;
        state.written = Some((version, now));
        // A task that ends before anyone has looked at it is one folded row.
        let is_short = now.is_terminal() && previous.is_none() && !state.keeps_log;
        let finishes = !previous.is_some_and(|(_, state)| state.is_terminal());
        let folded = state.finished.as_ref().filter(|_| finishes).map(Encoded::json);
        let (status_time, last_event) = (state.status_time, state.record.last_event);
        let head = Head {
            id: self.id.clone(),
            context_id: self.context_id.clone(),
            state: now,
            status_time,
            version,
            last_event,
        };
        let leased = state.record.owes_work() || state.on_alarm && now.is_interrupted();
        let wake_at = state.record.wake_at.filter(|_| now.is_interrupted());
        let receipt = Receipt { changes: state.changes, _guards: guards };
        drop(state);

        if is_short {
            events.clear();
            notes.retain(Note::outlives_run);
        }
        let (events, notes) = (write_lines(&events), write_lines(&notes));
        let (scope, previous_state) = (self.scope.clone(), previous.map(|(_, state)| state));
        Some((Write { scope, head, previous_state, leased, wake_at, events, notes, folded, names, usage }, receipt))
    }

    pub(super) fn committed(&self, write: &Write, receipt: Receipt) {
        let mut state = self.lock();
        state.committed = receipt.changes;
        state.log.push(write.events.clone());
        state.holder = if write.leased { Holder::Us } else { Holder::Nobody };
        if state.is_stale {
            self.doubt(&mut state);
        }
        let is_stray = state.abandoned;
        drop(state);
        if is_stray {
            self.stray();
        }
        self.wake();
    }

    pub(super) fn refused(&self) {
        self.lock().is_refused = true;
        self.let_go();
        self.stray();
    }

    /// The others take a task over only from a server that has gone, so this one must look whether it still holds it.
    fn stray(&self) {
        if self.engine.is_shared() {
            self.engine.strays.lock().push((self.scope.clone(), self.id.clone()));
        }
    }

    /// Gives this copy up, so that the task's next user reads it from the store.
    pub(super) fn let_go(&self) {
        self.engine.forget(&self.id, self);
        self.abandon();
    }

    pub(super) fn abandon(&self) {
        let mut state = self.lock();
        state.abandoned = true;
        state.unwritten.guards.clear();
        drop(state);
        self.wake();
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        crate::metrics::TASKS_IN_MEMORY.dec();
        self.engine.forget(&self.id, self);
    }
}

pub(super) fn unavailable() -> Error {
    Error::new(ErrorKind::Unavailable, "The server is stopping, or cannot reach its store; try again shortly")
}
