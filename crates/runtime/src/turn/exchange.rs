//! Getting one message to a remote agent at most once, and following its task until it settles.

use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{Either, select};
use futures_util::stream::{self, BoxStream};
use nuncio_a2a::client::ClientError;
use nuncio_a2a::{
    AgentExtension, Artifact, Content, Event, Message, Metadata, Part, Role, SendMessage, Task, TaskId, TaskState,
};
use sha2::{Digest, Sha256};
use tokio::time::sleep;

use super::calls::{BETWEEN_TRIES, IDEMPOTENT_RETRIES};
use super::delegate::{address, labelled};
use super::journal::{CallId, Effect, End, Entry, Letter, RemoteTask};
use super::relay::Relay;
use super::results;
use super::run::Run;
use crate::AgentContext;
use crate::remote::{Link, RemoteAgent, Reply};

/// How long a remote task's id may stay unwritten. A task that ends sooner is spared a commit of its own.
const UNWRITTEN_FOR: Duration = Duration::from_millis(20);

/// About how many bytes of one exchange's progress notes are passed on, since each is stored.
const NOTES_ROOM: usize = 1 << 20;

type Events = BoxStream<'static, Result<Event, ClientError>>;

pub(super) struct Exchange<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) call: CallId,
    pub(super) remote: &'a RemoteAgent,
    pub(super) link: &'a Link,
    pub(super) letter: &'a Letter,
    /// The message is the caller's own, and the reply goes to the caller.
    pub(super) relays: bool,
}

/// Tells one status of a task from another.
pub(super) fn mark(task: &Task) -> String {
    let said = task.status.message.as_ref().map(|message| (&message.message_id, &message.parts));
    let json = serde_json::to_vec(&(task.state(), task.status.timestamp, said)).expect("a status has a JSON form");
    Sha256::digest(json)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn size(parts: &[Part]) -> usize {
    let of_part = |part: &Part| match &part.content {
        Content::Text(text) | Content::Url(text) => text.len(),
        Content::Raw(bytes) => bytes.len(),
        Content::Data(data) => data.as_str().len(),
    };
    parts.iter().map(|part| size_of::<Part>() + of_part(part) + weight(&part.metadata)).sum()
}

pub(super) fn weight(metadata: &Metadata) -> usize {
    metadata.iter().map(|(key, value)| key.len() + value.as_str().len()).sum()
}

impl Exchange<'_> {
    /// Gives a settled reply. If `is_resumed`, an earlier run may have sent the message.
    pub(super) async fn carry_out(&self, is_resumed: bool) -> Result<Reply, End> {
        let client = &self.link.client;
        let is_underway = is_resumed || self.letter.position.is_some();
        let endpoint = if is_underway { patiently(|| client.endpoint()).await } else { client.endpoint().await };
        let endpoint = endpoint.map_err(|error| self.lost(&error))?;
        if address(&endpoint) != self.letter.endpoint {
            return Err(match is_resumed {
                true => results::unknown("The agent's address changed while the call was under way"),
                false => {
                    results::error("The agent's address changed, so the message was not sent. Make the request anew.")
                        .with(Effect::Abandon)
                }
            });
        }
        let card = client.card().await.map_err(|error| self.lost(&error))?;
        if is_resumed {
            let is_safe = self.remote.settings.idempotent
                || card.capabilities.extensions.iter().any(|extension| extension.uri == AgentExtension::IDEMPOTENCY);
            match self.task_id().filter(|_| !endpoint.is_cx_base()) {
                Some(id) => {
                    if let Some(reply) = self.reattach(id).await? {
                        return Ok(reply);
                    }
                }
                None if is_safe => {}
                None => return Err(results::unknown("The server restarted during the call")),
            }
        }
        let returns_at_once = self.letter.polls && !card.capabilities.streaming && !endpoint.is_cx_base();
        self.run.task.commit().await;
        let mut retries = if self.remote.settings.idempotent { IDEMPOTENT_RETRIES } else { 0 };
        loop {
            let error = match self.send(self.request().await?, returns_at_once).await {
                Ok(events) => return self.follow(events, !returns_at_once).await,
                Err(error) => error,
            };
            if !(error.may_have_arrived() && error.is_transient()) {
                return Err(self.run.failure(self.call, self.link, &error));
            }
            if let Some(id) = self.task_id()
                && let Some(reply) = self.reattach(id).await?
            {
                return Ok(reply);
            }
            retries = retries.checked_sub(1).ok_or_else(|| self.run.failure(self.call, self.link, &error))?;
            sleep(BETWEEN_TRIES).await;
        }
    }

    fn task_id(&self) -> Option<TaskId> {
        self.run.turn().calls[self.call].task.as_ref().map(|task| task.id.clone())
    }

    fn lost(&self, error: &ClientError) -> End {
        results::unknown(&self.run.explain(self.call, self.link, error))
    }

    async fn request(&self) -> Result<SendMessage, End> {
        let Letter { id, context, variables, task, position, .. } = self.letter;
        let mut request = if self.relays {
            self.relayed_request().await?
        } else {
            Message::new(Role::User, self.run.message_for(self.call, *position)?.parts).into()
        };
        let message = &mut request.message;
        message.message_id.clone_from(id);
        message.task_id = task.as_ref().map(|task| task.id.clone());
        message.context_id = task.as_ref().map_or(context, |task| &task.context).clone();
        if !self.run.host.is_transparent {
            let agent_context = AgentContext { variables: variables.clone(), closed: false };
            message.metadata.insert(AgentContext::KEY, agent_context.to_json());
        }
        Ok(request)
    }

    async fn send(&self, mut request: SendMessage, returns_at_once: bool) -> Result<Events, ClientError> {
        request.configuration.return_immediately = returns_at_once;
        Ok(if returns_at_once {
            stream::iter([Ok(self.link.client.send(request).await?.into())]).boxed()
        } else {
            self.link.client.stream(request).await?.boxed()
        })
    }

    /// Follows a task that is under way. Gives `None` if it shows that the answer to its question never reached it.
    async fn reattach(&self, id: TaskId) -> Result<Option<Reply>, End> {
        let task = patiently(|| self.link.client.get(id.clone())).await.map_err(|error| self.lost(&error))?;
        if self.is_old_question(&task) && !task.history.iter().any(|message| message.message_id == self.letter.id) {
            return Ok(None);
        }
        self.follow(stream::iter([Ok(Event::Task(task))]).boxed(), false).await.map(Some)
    }

    /// A task can go on showing its question for a while after it has taken the answer.
    fn is_old_question(&self, task: &Task) -> bool {
        task.state().is_interrupted() && mark(task) == self.letter.mark
    }

    /// If `is_final`, the agent ends `events` only once it has dealt with the message.
    async fn follow(&self, mut events: Events, is_final: bool) -> Result<Reply, End> {
        let relay = (self.relays && !self.run.holds_text()).then(|| Relay::new(self.run, self.remote.reply_size));
        let mut reading =
            Reading { exchange: self, relay, reply: Reply::default(), size: 0, notes: 0, has_past: false };
        let mut is_settled = reading.read(&mut events).await? || is_final && reading.reply.state().is_settled();
        while !is_settled {
            let id = self.task_id().ok_or_else(|| results::unknown("The agent's reply holds no answer and no task"))?;
            self.run.task.commit().await;
            let events = patiently(|| self.link.client.subscribe(id.clone())).await;
            is_settled = reading.read(&mut events.map_err(|error| self.lost(&error))?.boxed()).await?;
            if !is_settled {
                sleep(BETWEEN_TRIES).await;
            }
        }
        // The stream of an answer may leave out what the task produced before its question.
        if let Some(task) = self.letter.task.as_ref().filter(|_| !reading.has_past && reading.relay.is_none())
            && reading.reply.task().is_some_and(|task| task.state() == TaskState::Completed)
            && let Ok(whole) = self.link.client.get(task.id.clone()).await
            && whole.state() == TaskState::Completed
        {
            reading.reply.read(Event::Task(whole));
        }
        Ok(reading.reply)
    }
}

struct Reading<'a> {
    exchange: &'a Exchange<'a>,
    relay: Option<Relay<'a>>,
    reply: Reply,
    /// At least the size of the reply's artifacts.
    size: usize,
    notes: usize,
    /// The reply began from a task that was already under way.
    has_past: bool,
}

impl Reading<'_> {
    /// Reads until the task settles anew, which gives `true`, or the events end.
    async fn read(&mut self, events: &mut Events) -> Result<bool, End> {
        let Exchange { run, remote, .. } = *self.exchange;
        let mut write_by = None;
        loop {
            let event = match write_by {
                None => events.next().await,
                Some(time) => match select(pin!(tokio::time::sleep_until(time)), events.next()).await {
                    Either::Right((event, _)) => event,
                    Either::Left(_) => {
                        write_by = None;
                        run.task.commit().await;
                        continue;
                    }
                },
            };
            let Some(event) = event.transpose().map_err(|error| self.exchange.lost(&error))? else {
                return Ok(self.reply.end());
            };
            let is_stale = matches!(&event, Event::Task(task) if self.exchange.is_old_question(task));
            self.has_past |= matches!(&event, Event::Task(task) if task.state() != TaskState::Submitted);
            let is_chunk = matches!(event, Event::Artifact(_));
            self.weigh(&event)?;
            let (note, relayed) = match self.relay {
                None => (self.reply.read(event), None),
                Some(_) => {
                    self.reply.observe(&event);
                    (None, Some(event))
                }
            };
            // Before any output, so that no commit holds that without the id of the task that it came from.
            if !is_chunk && self.attach() {
                write_by = Some(tokio::time::Instant::now() + UNWRITTEN_FOR);
            }
            if let Some((relay, event)) = self.relay.as_mut().zip(relayed) {
                relay.pass(event).await?;
            }
            if let Some(note) = note {
                self.notes += size(&note.parts);
                if self.notes <= NOTES_ROOM {
                    run.pass_note(labelled(note, &remote.name)).await;
                }
            }
            let state = self.reply.state();
            if state.is_terminal() || state.is_interrupted() && !is_stale && !is_chunk {
                return Ok(true);
            }
        }
    }

    /// Notes the ids that the reply has named, and tells whether that of an open task is new.
    fn attach(&self) -> bool {
        let Exchange { run, call, remote, letter, .. } = *self.exchange;
        self.reply.context_id().into_iter().for_each(|id| self.exchange.keep_context(id));
        let is_new = |task: &&Task| !task.state().is_terminal() && self.exchange.task_id().as_ref() != Some(&task.id);
        let Some(task) = self.reply.task().filter(is_new) else { return false };
        let task = RemoteTask {
            tool: remote.name.clone(),
            endpoint: letter.endpoint.clone(),
            dialect: letter.dialect,
            id: task.id.clone(),
            context: self.reply.context_id().cloned(),
        };
        run.record(Entry::Attached { call, task });
        true
    }

    /// The client limits each event, and this their sum.
    fn weigh(&mut self, event: &Event) -> Result<(), End> {
        let Event::Artifact(update) = event else { return Ok(()) };
        let of_artifact = |artifact: &Artifact| size_of::<Artifact>() + size(&artifact.parts);
        let limit = self.exchange.remote.reply_size;
        self.size += of_artifact(&update.artifact);
        if self.size > limit {
            // Counted again, since an update may replace an artifact.
            let held = self.reply.task().into_iter().flat_map(|task| task.artifacts.iter());
            let kept = held.filter(|held| update.append || held.artifact_id != update.artifact.artifact_id);
            self.size = kept.chain([&update.artifact]).map(of_artifact).sum();
            if self.size > limit {
                return Err(results::unknown(&format!("The agent's answer is larger than {limit} bytes")));
            }
        }
        Ok(())
    }
}

/// For a call that is under way, and so worth waiting for: tries until the agent answers or the call's time is up.
async fn patiently<T, F: Future<Output = Result<T, ClientError>>>(attempt: impl Fn() -> F) -> Result<T, ClientError> {
    loop {
        match attempt().await {
            Err(error) if error.is_transient() => sleep(BETWEEN_TRIES).await,
            outcome => return outcome,
        }
    }
}
