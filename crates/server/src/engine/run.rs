//! Running an agent on a task.

use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{Either, select};
use nuncio_a2a::{Message, TaskState};

use super::live::{Live, State};
use super::record::Note;
use super::{TaskHandle, Trigger};
use crate::store::Holder;
use crate::{Outcome, causes};

/// A task that has been resumed this often with nothing to show for it may be what brings the server down.
const MAX_STALLS: u32 = 3;

#[derive(Default)]
pub(super) struct Start {
    /// The turns that must finish first.
    pub(super) ahead: Vec<Arc<Live>>,
    /// The task was running on a server that has gone.
    pub(super) inherited: bool,
    /// This server has just been given the lease.
    pub(super) is_claimed: bool,
}

enum Step {
    Run(TaskHandle),
    CleanUp(TaskHandle),
}

impl Live {
    /// Sees to it that whatever the task is owed gets done: runs, a clean-up, webhooks.
    pub(super) fn start(self: &Arc<Self>, start: Start) {
        let mut state = self.lock();
        if start.is_claimed && state.is_mirror && state.holder == Holder::Us {
            state.is_mirror = false;
            // Gives the lease back, should nothing be owed after all.
            state.changes += 1;
            self.wake();
        }
        let (is_idle, is_claimed) = (!std::mem::replace(&mut state.running, true), start.is_claimed);
        drop(state);
        if is_idle {
            // An agent that answers at once needs no task of the runtime's, and may still answer with a bare message.
            let mut work = Box::pin(self.clone().drive(start));
            if work.as_mut().now_or_never().is_none() {
                let running = self.engine.running.count(&self.scope);
                self.engine.workers.spawn(work.map(move |()| drop(running)));
            }
        }
        let mut state = self.lock();
        if is_claimed || !state.unwritten.guards.is_empty() {
            self.flush(&mut state);
        }
        self.deliver(&mut state);
    }

    async fn drive(self: Arc<Self>, Start { ahead, mut inherited, .. }: Start) {
        for earlier in ahead {
            self.unless_over(pin!(earlier.ended())).await;
        }
        let agent = &self.engine.agents[&self.scope.app];
        while let Some(step) = self.next_step(std::mem::take(&mut inherited)) {
            match step {
                Step::Run(task) => {
                    let run = pin!(async {
                        // After a crash a retry must find its key, and a run that caused the crash must count.
                        if task.is_keyed() || task.trigger() == Trigger::Restart || self.may_be_contested() {
                            task.commit().await;
                        }
                        AssertUnwindSafe(agent.run(&task)).catch_unwind().await
                    });
                    match self.unless_over(pin!(self.engine.fenced(run))).await {
                        Some(Ok(Ok(outcome))) => self.conclude(&task, outcome),
                        Some(Ok(Err(error))) => self.fail(&mut self.lock(), &causes(&*error), "The agent failed."),
                        Some(Err(_)) => self.fail(&mut self.lock(), "the agent panicked", "The agent failed."),
                        None => {}
                    }
                }
                Step::CleanUp(task) => {
                    let clean_up = pin!(async {
                        task.commit().await;
                        // The panic hook has logged it, and another try would only panic again.
                        let _ = AssertUnwindSafe(agent.clean_up(&task)).catch_unwind().await;
                    });
                    self.while_ours(clean_up).await;
                    let mut state = self.lock();
                    state.note(Note::OwesCleanUp(false));
                    self.flush(&mut state);
                }
            }
        }
    }

    /// Whether another server may be writing the task, or another task by one of its names.
    fn may_be_contested(&self) -> bool {
        self.engine.is_shared() && {
            let state = self.lock();
            state.is_revealed() || !state.unwritten.names.is_empty()
        }
    }

    /// Runs `work` for as long as the task is this server's.
    pub(crate) async fn while_ours(&self, work: Pin<&mut impl Future<Output = ()>>) {
        select(pin!(self.until(|state| state.abandoned.then_some(()))), pin!(self.engine.fenced(work))).await;
    }

    /// Runs `work`, but drops it if the task is canceled or abandoned.
    async fn unless_over<T>(&self, work: Pin<&mut impl Future<Output = T>>) -> Option<T> {
        match select(pin!(self.until(|state| state.is_over().then_some(()))), work).await {
            Either::Left(_) => None,
            Either::Right((value, _)) => Some(value),
        }
    }

    fn next_step(self: &Arc<Self>, inherited: bool) -> Option<Step> {
        let mut state = self.lock();
        if inherited && state.may_write() && !state.record.state().is_settled() {
            self.resume(&mut state);
        }
        let (record, now) = (&state.record, state.record.state());
        let trigger = if !state.may_write() {
            None
        } else if now.is_terminal() {
            if record.owes_clean_up {
                return Some(Step::CleanUp(TaskHandle::new(self.clone(), &state, Trigger::Restart)));
            }
            None
        } else if now.is_interrupted() {
            record.wake_at.filter(|time| *time <= self.engine.clock.now()).map(|_| Trigger::Alarm)
        } else {
            Some(if inherited { Trigger::Restart } else { Trigger::Message })
        };
        let Some(trigger) = trigger else {
            state.running = false;
            if !state.delivering.is_empty() {
                self.wake();
            }
            return None;
        };
        state.on_alarm = trigger == Trigger::Alarm;
        // Takes the lease, or finds that another server has.
        state.changes += u64::from(state.on_alarm && self.engine.is_shared());
        if now == TaskState::Submitted {
            self.set_status(&mut state, TaskState::Working, None);
        }
        Some(Step::Run(TaskHandle::new(self.clone(), &state, trigger)))
    }

    fn resume(self: &Arc<Self>, state: &mut State) {
        if !self.engine.agents[&self.scope.app].resumes() {
            let reason = "The server restarted while the task was running, and this agent cannot resume it.";
            self.fail(state, "its server restarted", reason);
        } else if state.record.stalls >= MAX_STALLS {
            let reason = format!("The task was resumed {MAX_STALLS} times after a restart and made no progress.");
            self.fail(state, "resumed too often", &reason);
        } else {
            state.note(Note::Resumed);
        }
    }

    fn conclude(self: &Arc<Self>, task: &TaskHandle, outcome: Outcome) {
        let mut state = self.lock();
        state.on_alarm = false;
        if task.took_message() {
            state.note(Note::Handled);
        }
        let wake_at = task.alarm();
        if wake_at != state.record.wake_at || task.trigger() == Trigger::Alarm {
            state.note(Note::Alarm(wake_at));
        }
        let more_to_do = !state.record.inbox.is_empty();
        if matches!(outcome, Outcome::Reply(_)) && task.is_keyed() && state.has_only_begun() {
            state.note(Note::Replied);
        }
        let (to, message) = match outcome {
            Outcome::Reply(message) if state.can_vanish() => {
                state.bare_reply = Some(message.in_context(self.context_id.clone()));
                state.unwritten.guards.clear();
                return self.wake();
            }
            Outcome::StillWaiting if more_to_do || state.record.state().is_interrupted() => {
                return self.flush(&mut state);
            }
            Outcome::StillWaiting => {
                return self.fail(&mut state, "it was not waiting for anything", "The agent failed.");
            }
            Outcome::Done => (TaskState::Completed, None),
            Outcome::DoneWith(message) | Outcome::Reply(message) => (TaskState::Completed, Some(message)),
            Outcome::NeedsInput(message) => (TaskState::InputRequired, Some(message)),
            Outcome::NeedsAuth(message) => (TaskState::AuthRequired, Some(message)),
            Outcome::Rejected(message) => (TaskState::Rejected, Some(message)),
            Outcome::Failed(message) => (TaskState::Failed, Some(message)),
            Outcome::Canceled(message) => (TaskState::Canceled, Some(message)),
        };
        // A message that came meanwhile was accepted, so the task goes on to it.
        let goes_on = more_to_do && !matches!(to, TaskState::Rejected | TaskState::Failed | TaskState::Canceled);
        self.set_status(&mut state, if goes_on { TaskState::Working } else { to }, message);
    }

    pub(super) fn fail(self: &Arc<Self>, state: &mut State, cause: &str, reason: &str) {
        tracing::error!(app = %self.scope.app, task = %self.id, cause, "the task failed");
        self.set_status(state, TaskState::Failed, Some(Message::agent(reason)));
    }
}

impl State {
    pub(crate) fn may_write(&self) -> bool {
        !(self.abandoned || self.is_mirror) && self.bare_reply.is_none()
    }

    pub(super) fn is_over(&self) -> bool {
        self.record.state().is_terminal() || self.abandoned || self.bare_reply.is_some()
    }

    /// Whether the log holds just the task as submitted and the status with which it began.
    fn has_only_begun(&self) -> bool {
        self.record.last_event == 2 && self.record.journal.is_empty()
    }

    pub(super) fn can_vanish(&self) -> bool {
        self.has_only_begun() && !self.is_revealed() && self.unwritten.names.is_empty()
    }
}
