//! What a caller can do to a task that exists. Where another server holds the task, the change goes to it as an
//! errand, and the answer is the note that it leaves in the task's log.

use std::sync::Arc;
use std::time::Duration;

use nuncio_a2a::{Encoded, Error, ErrorKind, Event, Message, Task, TaskId, TaskState, new_id};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use super::Engine;
use super::live::{Live, Snapshot, State, unavailable};
use super::locks::Guard;
use super::record::{Hook, Input, Note};
use super::replica::{RETRY_AFTER, Replica};
use super::run::Start;
use crate::store::{Cluster, Name, Scope};

/// Long enough for the task to be taken over, should its server be gone.
const ERRAND_TIME: Duration = Duration::from_secs(15);
const POST_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// How often a request starts over after losing a race to another server.
pub(super) const MAX_TRIES: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Change {
    Cancel,
    Message(Box<Further>),
    SetHook(Box<Hook>),
    RemoveHook(String),
}

/// A further message.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Further {
    pub(super) message: Message,
    pub(super) input: Input,
    pub(super) hook: Option<Hook>,
    pub(super) names: Vec<Name>,
    /// The task's last event when it was seen waiting. The message answers that question and no later one.
    pub(super) answers: Option<u64>,
}

enum Verdict {
    Apply,
    /// The task is already as the change would leave it.
    Done,
    /// The task has moved on since the change was decided on.
    Outdated,
}

impl Live {
    fn judge(&self, state: &State, id: &str, change: &Change) -> Result<Verdict, Error> {
        let (record, now) = (&state.record, state.record.state());
        match change {
            _ if record.served.contains(id) => return Ok(Verdict::Done),
            _ if state.abandoned => return Ok(Verdict::Outdated),
            Change::Cancel if now.is_terminal() => {
                return Err(Error::new(ErrorKind::TaskNotCancelable, format!("The task is already {now}")));
            }
            Change::Cancel => {}
            Change::Message(further) => {
                if further.answers.is_some_and(|event| event != record.last_event) {
                    return Ok(Verdict::Outdated);
                }
                if now.is_terminal() {
                    let problem = format!(
                        "The task is {now} and takes no more messages; send without a task id to start another"
                    );
                    return Err(Error::new(ErrorKind::UnsupportedOperation, problem));
                }
                self.engine.check_queue(record.inbox.len(), "messages already wait for this task")?;
                let limit = self.engine.limits.task_size;
                if state.size() + further.message.json_size() > limit {
                    let problem = format!("The task would be larger than {limit} bytes; start another");
                    return Err(Error::new(ErrorKind::TooLarge, problem));
                }
                further.hook.iter().try_for_each(|hook| state.check_room_for(hook))?;
            }
            Change::SetHook(hook) => state.check_room_for(hook)?,
            Change::RemoveHook(id) if !record.hooks.contains_key(id) => return Ok(Verdict::Done),
            Change::RemoveHook(_) => {}
        }
        Ok(Verdict::Apply)
    }

    fn apply(self: &Arc<Self>, state: &mut State, id: &str, change: Change) {
        match change {
            Change::Cancel => self.set_status(state, TaskState::Canceled, None),
            Change::Message(further) => self.continue_with(state, *further),
            Change::SetHook(hook) => state.set_hook(Hook { cursor: state.record.last_event, ..*hook }),
            Change::RemoveHook(id) => state.note(Note::HookRemoved(id)),
        }
        if self.engine.is_shared() {
            state.note(Note::Served(id.to_owned()));
            self.flush(state);
        }
        if state.is_over() {
            self.wake();
        }
    }

    fn continue_with(self: &Arc<Self>, state: &mut State, Further { message, mut input, hook, names, .. }: Further) {
        let is_answer = state.record.state().is_interrupted();
        if let Some(hook) = hook {
            state.set_hook(Hook { cursor: state.record.last_event, ..hook });
        }
        (input.position, input.is_answer) = (state.record.task.history.len(), is_answer);
        if let Some(before) = state.record.newest_input.as_ref().filter(|_| input.output_modes.is_empty()) {
            input.output_modes.clone_from(&before.output_modes);
        }
        self.emit(state, Event::Message(message.in_context(self.context_id.clone()).for_task(self.id.clone())));
        state.take_in(input, names);
        if is_answer {
            self.set_status(state, TaskState::Working, None);
        }
    }

    /// Makes a change, once however often it is tried under one `id`, and gives the task as it then stood. With
    /// `None`, the caller must look at the task afresh.
    pub(super) async fn change(
        self: &Arc<Self>,
        id: &str,
        change: Change,
        guards: &mut Vec<Guard>,
    ) -> Result<Option<Snapshot>, Error> {
        let (began, mut posted) = (Instant::now(), None);
        let (verdict, snapshot) = loop {
            let version = {
                let mut state = self.lock();
                match self.judge(&state, id, &change) {
                    Ok(Verdict::Apply) if state.is_mirror => state.version(),
                    Ok(Verdict::Apply) => {
                        self.apply(&mut state, id, change);
                        state.unwritten.guards.append(guards);
                        break (Ok(Verdict::Apply), state.snapshot());
                    }
                    verdict => break (verdict, state.snapshot()),
                }
            };
            let (_, cluster) =
                self.engine.shared().filter(|_| began.elapsed() < ERRAND_TIME).ok_or_else(unavailable)?;
            if posted.is_none_or(|time: Instant| time.elapsed() >= POST_AGAIN_AFTER) {
                cluster.post_errand(&self.id, &serde_json::to_vec(&(id, &change)).map_err(Error::internal)?).await?;
                posted = Some(Instant::now());
            }
            let moved =
                self.until(|state| (state.version() != version || state.abandoned || !state.is_mirror).then_some(()));
            let _ = timeout_at(posted.unwrap_or(began) + POST_AGAIN_AFTER, moved).await;
        };
        match verdict {
            Ok(Verdict::Outdated) => return Ok(None),
            Ok(Verdict::Apply) => self.start(Start::default()),
            Ok(Verdict::Done) | Err(_) => {}
        }
        // A lone server cannot lose a race, so its caller may wait for a later write instead.
        if (self.engine.is_shared() || verdict.is_err())
            && let Err(error) = self.confirm(snapshot.mark).await
        {
            return if self.lock().abandoned { Ok(None) } else { Err(error) };
        }
        verdict.map(|_| Some(snapshot))
    }
}

impl Engine {
    pub(crate) async fn cancel(self: &Arc<Self>, scope: &Scope, id: &TaskId) -> Result<Encoded<Task>, Error> {
        self.change(scope, id, Change::Cancel).await
    }

    /// Gives the task as it stood after the change, which is stored by then.
    pub(crate) async fn change(
        self: &Arc<Self>,
        scope: &Scope,
        task: &TaskId,
        change: Change,
    ) -> Result<Encoded<Task>, Error> {
        let id = new_id();
        for _ in 0..MAX_TRIES {
            let live = self.open(scope, task).await?;
            if let Some(snapshot) = live.change(&id, change.clone(), &mut Vec::new()).await? {
                return live.confirm(snapshot.mark).await.map(|()| snapshot.task);
            }
        }
        Err(unavailable())
    }

    /// An errand that cannot be served is dropped. Whoever sent it sees why in the task, or sends it again.
    pub(super) async fn serve_errands(&self, replica: &Replica, cluster: &dyn Cluster) {
        loop {
            replica.has_errands.notified().await;
            let Ok(errands) = cluster.take_errands().await else {
                replica.has_errands.notify_one();
                tokio::time::sleep(RETRY_AFTER).await;
                continue;
            };
            for (task, errand) in errands {
                let Some(live) = self.find_any(&task) else { continue };
                let Ok((id, change)) = serde_json::from_slice::<(String, Change)>(&errand).map_err(Error::internal)
                else {
                    continue;
                };
                let mut state = live.lock();
                if state.is_held() && matches!(live.judge(&state, &id, &change), Ok(Verdict::Apply)) {
                    live.apply(&mut state, &id, change);
                    drop(state);
                    live.start(Start::default());
                }
            }
        }
    }
}
