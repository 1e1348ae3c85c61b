//! `remoteAgentTool`: what goes to a remote agent, and what its reply means for the turn.

use nuncio_a2a::client::{CallOptions, ClientError, Endpoint, Failure};
use nuncio_a2a::{ContextId, Message, Metadata, Part, TaskState, new_id};
use nuncio_server::Trigger;
use serde_json::Value;

use super::calls::Progress;
use super::exchange::{Exchange, mark};
use super::journal::{CallId, Effect, End, Entry, Letter, Need, Parked, Question, RemoteContext, Session};
use super::run::Run;
use super::state::Phase;
use super::{HOPS_HEADER, Host, results, variables};
use crate::app::{AgentKind, Answerer, ContextSource, Tool};
use crate::inspect::wire::Recorder;
use crate::model::{TASK_ARGUMENT, ToolCall};
use crate::remote::{Answer, Link, RemoteAgent, Reply};

/// The key, in the metadata of a progress note or a question, of the tool that it came through.
const SOURCE_KEY: &str = "nuncio_tool";

pub(super) fn labelled(mut message: Message, tool: &str) -> Message {
    message.metadata.insert(SOURCE_KEY, Value::from(tool));
    message
}

impl Run<'_> {
    /// The result of a call that the client could not complete.
    pub(super) fn failure(&self, call: CallId, link: &Link, error: &ClientError) -> End {
        let why = self.explain(call, link, error);
        if error.may_have_arrived() { results::unknown(&why) } else { results::error(&why).with(Effect::Abandon) }
    }

    /// A caller gets the remote agent's own words, but nothing that tells where that agent is.
    pub(super) fn explain(&self, call: CallId, link: &Link, error: &ClientError) -> String {
        let cause = link.redact(error.to_string());
        let is_quoted = error.failure() == Failure::Remote && (error.protocol().is_some() || error.status().is_none());
        if is_quoted || !self.goes_to_caller(call) {
            return cause;
        }
        tracing::error!(app = self.host.app.name, task = %self.task.id(), cause, "a message was not relayed");
        match error.status() {
            Some(status) => format!("The remote agent answered with HTTP {}.", status.as_u16()),
            None if error.may_have_arrived() => "The remote agent's reply did not come, or was unusable.".into(),
            None => "The remote agent could not be reached.".into(),
        }
    }

    pub(super) async fn delegate(&self, id: CallId, tool: &Tool, request: &ToolCall, room: usize) -> Progress {
        let remote = &self.host.remotes[&tool.name];
        let earlier = self.turn().calls[id].letter.clone();
        let mut letter = earlier.clone().unwrap_or_else(|| Letter { id: new_id(), ..Letter::default() });
        let phase = self.turn().calls[id].phase.clone();
        if let Phase::Answered(Need::Answer(question), position) = &phase {
            (letter.id, letter.mark, letter.position) = (new_id(), question.mark.clone(), Some(*position));
            letter.task.clone_from(&self.turn().calls[id].task);
        }
        let refuse = |why: String| if earlier.is_some() { results::unknown(&why) } else { results::error(&why) };
        let mut options = self.options(remote).map_err(refuse)?;
        options.public_headers.insert(HOPS_HEADER, self.hops(id).into());
        self.name_store(&mut options.public_headers);
        (options.idempotency_key, options.work_timeout) = (Some(letter.id.clone()), Some(tool.timeout));
        let relays = self.answers_caller(id);
        if relays {
            options.extensions = self.task.extensions().to_vec();
        }
        let recorder = Recorder::tap(self.task, &self.host.app, &remote.settings, &mut options);
        let link = remote.link(options);

        let mut on_cx_base = false;
        if earlier.is_none() {
            let found = tokio::time::timeout(tool.timeout, link.client.endpoint()).await;
            let found = found.map_err(|_| results::error("The agent's card did not come in time."))?;
            let endpoint = found.map_err(|error| self.failure(id, &link, &error))?;
            (letter.endpoint, letter.dialect) = (address(&endpoint), Some(endpoint.dialect));
            on_cx_base = endpoint.is_cx_base();
            letter.lane = if on_cx_base {
                Some(letter.endpoint.clone())
            } else {
                remote.settings.stateful.then(|| tool.name.clone())
            };
        }
        let queue = letter.lane.clone().map(|lane| self.queue(lane));
        let _at_its_head = match &queue {
            Some(queue) => Some(queue.lock().await),
            None => None,
        };
        if earlier.is_none() {
            // An agent that waits for an answer could take this call for it.
            if letter.lane.as_deref().is_some_and(|lane| self.turn().is_taken(lane)) {
                return Ok(None);
            }
            if relays { self.vet_hops(id) } else { self.vet(id, request, TASK_ARGUMENT).map(drop) }?;
            self.address_letter(&mut letter, remote, on_cx_base);
        }
        let is_resumed = matches!(phase, Phase::Running);
        if !is_resumed {
            // A gateway's caller who can cancel needs the remote task's id to be known.
            letter.polls = remote.settings.long_running.unwrap_or_else(|| relays && self.caller_may_cancel());
            letter.variables = self.turn().session.for_remote(&self.host.app, &remote.settings.input_variables);
            self.record(Entry::Sent { call: id, letter: letter.clone() });
        }
        let exchange = Exchange { run: self, call: id, remote, link: &link, letter: &letter, relays };
        let work = async {
            match Box::pin(exchange.carry_out(is_resumed)).await {
                Ok(reply) => exchange.conclude(&reply, room).await,
                Err(end) => Some(end),
            }
        };
        let end = self.timed(id, tool.timeout, work).await;
        if let Some(recorder) = recorder {
            self.record(Entry::Wired { call: id, transcript: recorder.finish() });
        }
        Ok(end)
    }

    /// Only a caller who has waited since its first message has had no way to learn of the task.
    fn caller_may_cancel(&self) -> bool {
        self.task.is_announced() || self.task.trigger() == Trigger::Restart || self.task.message_position() > 0
    }

    /// Puts a new call in its conversation, or makes it the answer to a question that the model was given.
    fn address_letter(&self, letter: &mut Letter, remote: &RemoteAgent, on_cx_base: bool) {
        let session = &self.turn().session;
        let kept = letter.lane.as_ref().and_then(|lane| session.contexts.get(lane));
        letter.context = match kept.filter(|kept| kept.endpoint == letter.endpoint) {
            Some(kept) => Some(kept.id.clone()),
            None => on_cx_base.then(|| session.id.clone()),
        };
        letter.context = self.host.named_context(remote, session).or(letter.context.take());
        let is_ours = |parked: &&Parked| parked.task.tool == remote.name && parked.task.endpoint == letter.endpoint;
        if let Some(parked) = session.parked.iter().find(is_ours) {
            (letter.task, letter.mark) = (Some(parked.task.clone()), parked.mark.clone());
        }
    }

    /// The session's headers and credentials. The error is fit for a model.
    pub(super) fn options(&self, remote: &RemoteAgent) -> Result<CallOptions, String> {
        remote.options(&self.host.app, Some(&self.turn().session))
    }
}

impl Host {
    /// The context that the app file puts a `remoteA2aAgent`'s calls in, if it names one.
    fn named_context(&self, remote: &RemoteAgent, session: &Session) -> Option<ContextId> {
        let source = self.app.agents.iter().find_map(|agent| match &agent.kind {
            AgentKind::Remote(agent) if agent.tool.name == remote.name => agent.context.as_ref(),
            _ => None,
        });
        match source? {
            ContextSource::Fixed(id) => Some(id.clone()),
            ContextSource::Variable(variable) => {
                session.value(&self.app[*variable])?.parse::<ContextId>().ok().filter(|id| !id.is_empty())
            }
        }
    }
}

/// An endpoint as the journal keeps it. A query is left out, since it may hold a key.
pub(super) fn address(endpoint: &Endpoint) -> String {
    let (origin, path) = (endpoint.url.origin().ascii_serialization(), endpoint.url.path().trim_end_matches('/'));
    match &endpoint.tenant {
        Some(tenant) => format!("{origin}{path}#{tenant}"),
        None => origin + path,
    }
}

impl Exchange<'_> {
    /// Turns a settled reply into the call's result, or into a pause.
    async fn conclude(&self, reply: &Reply, room: usize) -> Option<End> {
        let Self { run, call, remote, link, .. } = *self;
        let (state, context) = (reply.state(), reply.agent_context());
        run.note_pairing(&self.letter.endpoint, reply);
        if context.closed {
            self.forget_context();
        }
        let variables = || {
            if run.host.is_transparent {
                return Metadata::default();
            }
            variables::from_remote(&run.host.app, &remote.name, &remote.settings.output_variables, &context.variables)
        };
        if self.relays && state.is_terminal() {
            let variables = if state == TaskState::Completed { variables() } else { Metadata::default() };
            return Some(End { variables, ..self.last_word(reply) });
        }
        if state == TaskState::Completed {
            let answer = reply.answer();
            let end = results::answer(state, &answer.text, &answer.data, &answer.files, room);
            let data = answer.data.into_iter().filter(|_| run.passes_data_on(call, &answer.text));
            run.attach_all(call, answer.files.into_iter().chain(data.map(Part::data)).collect()).await;
            return Some(End { variables: variables(), ..end });
        }
        if state.is_terminal() {
            let reason = Some(link.redact(reply.reason())).filter(|reason| !reason.is_empty());
            return Some(results::ended(state, reason.as_deref().unwrap_or("The agent gave no reason.")));
        }
        let (message, mark) = (reply.question(), reply.task().map(mark).unwrap_or_default());
        let sign_in = state == TaskState::AuthRequired;
        let task = run.turn().calls[call].task.clone();
        // Only a person can sign in.
        if let Some(task) = task.filter(|_| remote.settings.questions == Answerer::Model && !sign_in) {
            let asked = Answer::of(&message);
            let lifetime = u64::try_from(run.host.question_lifetime.as_millis()).unwrap_or(u64::MAX);
            let parked = Parked { task, mark, expires: self.run.now().saturating_add(lifetime) };
            let end =
                End { variables: variables(), ..results::answer(state, &asked.text, &asked.data, &asked.files, room) };
            return Some(end.with(Effect::Park(Box::new(parked))));
        }
        let message = if self.relays {
            let asked = reply.last_message().filter(|asked| !asked.parts.is_empty());
            asked.cloned().and_then(|asked| run.screened(asked)).unwrap_or(message)
        } else {
            labelled(message, &remote.name)
        };
        let question = Question { message, mark, sign_in, variables: variables() };
        run.record(Entry::Waits { call, need: Need::Answer(Box::new(question)) });
        None
    }

    /// The first context that a stateful agent names is kept.
    pub(super) fn keep_context(&self, id: &ContextId) {
        let Letter { lane: Some(lane), endpoint, context: None, .. } = self.letter else { return };
        if self.run.turn().session.contexts.get(lane).is_none_or(|kept| kept.endpoint != *endpoint) {
            let context = RemoteContext { endpoint: endpoint.clone(), id: id.clone() };
            self.run.record(Entry::Kept { lane: lane.clone(), context: Some(context) });
        }
    }

    /// On a CX base, whose lane is its endpoint, it is the caller who names the next context.
    fn forget_context(&self) {
        let Letter { lane: Some(lane), endpoint, .. } = self.letter else { return };
        let context =
            (lane == endpoint).then(|| RemoteContext { endpoint: endpoint.clone(), id: ContextId::generate() });
        self.run.record(Entry::Kept { lane: lane.clone(), context });
    }
}
