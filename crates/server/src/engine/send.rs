//! Taking a message in: finding the task that it belongs to, or making one.

use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use nuncio_a2a::{
    ContextId, Error, ErrorKind, Message, Role, SendMessage, Task, TaskId, TaskState, TaskStatus, new_id,
};
use sha2::{Digest, Sha256};

use super::change::{Change, Further, MAX_TRIES};
use super::live::{Live, Snapshot, State, unavailable};
use super::locks::Guard;
use super::record::{Hook, Input, Note};
use super::run::Start;
use super::{Engine, Sent, Session};
use crate::store::{Name, Scope};

/// A message, with what its transport added.
#[derive(Clone)]
pub(crate) struct Submission {
    pub(crate) request: SendMessage,
    pub(crate) input: Input,
    pub(crate) hook: Option<Hook>,
    pub(crate) idempotency_key: Option<String>,
    /// The task id that an A2A 0.1 caller chose.
    pub(crate) alias: Option<TaskId>,
    /// The caller wants the task as it was when the message came, and does not wait for it to settle.
    pub(crate) wants_opening: bool,
}

/// The locks and names that a message carries into its first write.
#[derive(Default)]
struct Claims {
    guards: Vec<Guard>,
    names: Vec<Name>,
}

impl Claims {
    /// The name gets its task when the message does.
    fn name(&mut self, name: String, fingerprint: Vec<u8>, replaces: Option<TaskId>) {
        self.names.push(Name { name, task_id: TaskId::default(), fingerprint, replaces });
    }
}

impl Engine {
    pub(crate) async fn send(self: &Arc<Self>, scope: &Scope, mut submission: Submission) -> Result<Sent, Error> {
        submission.input.withheld = self.agents[&scope.app].withhold(&mut submission.request)?;
        submission.input.is_keyed = submission.idempotency_key.is_some();
        submission.input.metadata.clone_from(&submission.request.metadata);
        let (agent, wants_opening, mut change_id) = (&self.agents[&scope.app], submission.wants_opening, None);
        // Locks keep this server's requests apart. One that loses a race to another server's starts over.
        for _ in 0..MAX_TRIES {
            // A server that has just woken may be about to drop every task that it has.
            if let Some(replica) = self.replica.as_ref().filter(|replica| !replica.holds_leases()) {
                Box::pin(self.stopping.run_until_cancelled(replica.knows_its_standing())).await;
            }
            if !self.is_healthy() || self.stopping.is_cancelled() {
                break;
            }
            let mut claims = Claims::default();
            if let Some(earlier) = self.claim_key(scope, &submission, &mut claims).await? {
                return Ok(Sent::repeated(self.open(scope, &earlier).await?, wants_opening));
            }
            let (mut target, context_id) = self.named_task(scope, &submission, &mut claims).await?;
            let named = target.is_some();
            let joins_turns = context_id.as_ref().filter(|_| agent.takes_turns() && !named);
            let mut newest_turn = None;
            if let Some(context_id) = joins_turns {
                let name = format!("context {context_id}");
                claims.guards.push(self.locks.lock(scope, name.clone()).await);
                if self.is_shared() {
                    newest_turn = Some((self.store.resolve(scope, &name).await?.map(|name| name.task_id), name));
                }
            }
            agent.admit(&submission.request, &Session::new(self.clone(), scope.clone(), context_id.clone())).await?;

            let mut ahead = Vec::new();
            if let Some(context_id) = joins_turns {
                ahead = self.unfinished(scope, context_id).await?;
                target = current_turn(&ahead).await?;
            }
            if let Some(live) = target {
                let answers = {
                    let state = live.lock();
                    // A retried answer must not answer the next question too.
                    if agent.takes_turns() && repeats_answer(&state, &submission.request.message) {
                        drop(state);
                        return Ok(Sent::repeated(live, wants_opening));
                    }
                    state.record.state().is_interrupted().then_some(state.record.last_event)
                };
                if named || answers.is_some() {
                    let id = change_id.get_or_insert_with(|| id_of_change(&submission, &claims));
                    match Box::pin(self.continue_task(&live, id, &submission, claims, answers)).await? {
                        Some(snapshot) => return Ok(Sent { live, opening: wants_opening.then_some(snapshot) }),
                        None => continue,
                    }
                }
            }
            self.check_queue(ahead.len(), "turns already wait in this context")?;
            self.running.check_room(scope)?;
            if let Some((replaces, name)) = newest_turn {
                claims.name(name, Vec::new(), replaces);
            }
            if !self.is_shared() || claims.names.is_empty() {
                return self.create(scope, submission, context_id, claims, ahead);
            }
            let sent = self.create(scope, submission.clone(), context_id, claims, ahead)?;
            let is_stored = sent.live.until_or_outage(|state| (state.committed > 0).then_some(())).await;
            if !sent.live.lock().is_refused {
                return is_stored.map(|()| sent);
            }
        }
        Err(unavailable())
    }

    async fn continue_task(
        &self,
        live: &Arc<Live>,
        id: &str,
        submission: &Submission,
        Claims { mut guards, names }: Claims,
        answers: Option<u64>,
    ) -> Result<Option<Snapshot>, Error> {
        if answers.is_some() {
            self.running.check_room(&live.scope)?;
        }
        let (message, input) = (submission.request.message.clone(), submission.input.clone());
        let hook = submission.hook.clone().map(|hook| hook.of_task(&live.id));
        live.change(id, Change::Message(Box::new(Further { message, input, hook, names, answers })), &mut guards).await
    }

    /// Gives the task that this very request made before, if it did.
    async fn claim_key(
        &self,
        scope: &Scope,
        submission: &Submission,
        claims: &mut Claims,
    ) -> Result<Option<TaskId>, Error> {
        let Some(key) = &submission.idempotency_key else { return Ok(None) };
        let (name, fingerprint) = (format!("key {key}"), fingerprint(submission)?);
        claims.guards.push(self.locks.lock(scope, name.clone()).await);
        match self.store.resolve(scope, &name).await? {
            Some(earlier) if earlier.fingerprint == fingerprint => return Ok(Some(earlier.task_id)),
            Some(_) => return Err(Error::invalid("Idempotency-Key", "this key was already used for another request")),
            None => claims.name(name, fingerprint, None),
        }
        Ok(None)
    }

    /// The task that the message names, and the message's context.
    async fn named_task(
        self: &Arc<Self>,
        scope: &Scope,
        submission: &Submission,
        claims: &mut Claims,
    ) -> Result<(Option<Arc<Live>>, Option<ContextId>), Error> {
        let Message { task_id, context_id, .. } = &submission.request.message;
        let Some(alias) = &submission.alias else {
            let Some(id) = task_id else { return Ok((None, context_id.clone())) };
            let live = self.open(scope, id).await?;
            if context_id.as_ref().is_some_and(|id| *id != live.context_id) {
                return Err(Error::invalid("message.contextId", "the task belongs to another context"));
            }
            return Ok((Some(live.clone()), Some(live.context_id.clone())));
        };
        let name = alias_name(alias);
        claims.guards.push(self.locks.lock(scope, name.clone()).await);
        let Some(Name { task_id, .. }) = self.store.resolve(scope, &name).await? else {
            claims.name(name, Vec::new(), None);
            return Ok((None, context_id.clone()));
        };
        let live = self.open(scope, &task_id).await?;
        // A2A 0.1 lets a caller send to a finished task, so there the caller's id moves on to a new one.
        if live.lock().record.state().is_terminal() {
            claims.name(name, Vec::new(), Some(task_id));
            return Ok((None, context_id.clone().or_else(|| Some(live.context_id.clone()))));
        }
        // Its clients also make up a session id for each call unless they are given one.
        Ok((Some(live.clone()), Some(live.context_id.clone())))
    }

    /// The task that an A2A 0.1 caller knows by this id.
    pub(crate) async fn resolve_alias(&self, scope: &Scope, alias: &TaskId) -> Result<Option<TaskId>, Error> {
        let name = alias_name(alias);
        let _written = self.locks.lock(scope, name.clone()).await;
        Ok(self.store.resolve(scope, &name).await?.map(|name| name.task_id))
    }

    pub(super) async fn unfinished(
        self: &Arc<Self>,
        scope: &Scope,
        context: &ContextId,
    ) -> Result<Vec<Arc<Live>>, Error> {
        let mut tasks = Vec::new();
        for id in self.store.unfinished(scope, context).await? {
            match self.load(scope, &id).await {
                Err(error) if error.kind == ErrorKind::TaskNotFound => {}
                task => tasks.push(task?),
            }
        }
        // Turns are read back by their status times, so the next one's must follow, whichever server gave these.
        if let Some((_, cluster)) = self.shared() {
            self.clock.pass(cluster.newest_time(scope, context).await?.unwrap_or(0));
        }
        Ok(tasks)
    }

    fn create(
        self: &Arc<Self>,
        scope: &Scope,
        submission: Submission,
        context_id: Option<ContextId>,
        claims: Claims,
        ahead: Vec<Arc<Live>>,
    ) -> Result<Sent, Error> {
        let Submission { request, mut input, hook, wants_opening, .. } = submission;
        input.opens_context = context_id.is_none();
        let (id, context_id) = (TaskId::generate(), context_id.unwrap_or_else(ContextId::generate));
        let now = self.clock.tick();
        let mut task =
            Task::new(id.clone(), context_id.clone(), TaskStatus::new(TaskState::Submitted, None, Some(now)));
        task.history.push(request.message.in_context(context_id).for_task(id));
        let mut state = State::submitted(task, now.as_micros());
        state.keeps_log = wants_opening || hook.is_some();
        if let Some(hook) = hook {
            state.set_hook(hook.of_task(&state.record.task.id));
        }
        state.take_in(input, claims.names);
        state.unwritten.guards = claims.guards;
        let opening = wants_opening.then(|| state.snapshot());
        let live = self.admit(scope, state)?;
        live.start(Start { ahead, ..Start::default() });
        Ok(Sent { live, opening })
    }
}

impl State {
    pub(super) fn take_in(&mut self, input: Input, names: Vec<Name>) {
        self.note(Note::Accepted(Arc::new(input)));
        let task_id = &self.record.task.id;
        self.unwritten.names.extend(names.into_iter().map(|name| Name { task_id: task_id.clone(), ..name }));
    }
}

async fn current_turn(turns: &[Arc<Live>]) -> Result<Option<Arc<Live>>, Error> {
    for turn in turns {
        turn.refresh().await?;
        if !turn.lock().record.state().is_terminal() {
            return Ok(Some(turn.clone()));
        }
    }
    Ok(None)
}

/// Copies of a request with an idempotency key are one change, whichever servers they come through.
fn id_of_change(submission: &Submission, claims: &Claims) -> String {
    match claims.names.first().filter(|_| submission.idempotency_key.is_some()) {
        Some(key) => format!("{} {}", key.name, STANDARD.encode(&key.fingerprint)),
        None => new_id(),
    }
}

fn repeats_answer(state: &State, message: &Message) -> bool {
    let is_answer = |pair: &&[Message]| pair[0].role == Role::Agent && pair[1].role == Role::User;
    state.record.task.history.windows(2).filter(is_answer).any(|pair| pair[1].message_id == message.message_id)
}

fn alias_name(alias: &TaskId) -> String {
    format!("alias {alias}")
}

fn fingerprint(submission: &Submission) -> Result<Vec<u8>, Error> {
    let SendMessage { message, configuration, metadata, .. } = &submission.request;
    // A2A 0.1 has no message ids, so the one here was made up for this request.
    let id = submission.alias.as_deref().unwrap_or(&message.message_id);
    let Message { context_id, task_id, parts, extensions, reference_task_ids, .. } = message;
    let body =
        (id, context_id, task_id, parts, &message.metadata, extensions, reference_task_ids, configuration, metadata);
    Ok(Sha256::digest(serde_json::to_vec(&(body, &submission.input.withheld)).map_err(Error::internal)?).to_vec())
}
