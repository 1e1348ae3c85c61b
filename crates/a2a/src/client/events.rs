//! A task's events, over as many connections as it takes.

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, Stream, StreamExt};

use super::call::Opened;
use super::patience::Patience;
use super::transport::{Frame, Frames};
use super::{Client, ClientError, Failure};
use crate::{ArtifactUpdate, ErrorKind, Event, Request, StatusUpdate, Task, TaskId, TaskState, TaskStatus};

/// How long to wait for the end of a stream that has said everything, so that its connection can be used again.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// The events of a send or a subscription. It reconnects by itself, and polls where it cannot.
///
/// The first event is a task or a message. A later [`Event::Task`] replaces all that came before it, so folding the
/// events with [`Task::apply`] gives the same task whether or not a connection broke. The stream ends once the task
/// has settled, or with one error. Dropping it does not cancel the task.
pub struct Events(BoxStream<'static, Result<Event, ClientError>>);

impl Events {
    /// The next event. Dropping the future loses nothing, so it can stand in a `select!`.
    pub async fn next(&mut self) -> Option<Result<Event, ClientError>> {
        self.0.next().await
    }
}

impl Stream for Events {
    type Item = Result<Event, ClientError>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(context)
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}

struct Connection {
    frames: Frames,
    has_begun: bool,
    /// Whether closing now would be a normal end.
    may_close: bool,
    /// It began in mid-task with no snapshot, so its chunks would be appended to the wrong text.
    missed_events: bool,
}

pub(super) struct Follower {
    client: Client,
    connection: Option<Connection>,
    task: Option<TaskId>,
    last_event_id: Option<String>,
    /// A send is answered by a question, while a subscription goes on through it.
    ends_at_question: bool,
    can_subscribe: bool,
    /// The last snapshot that was fetched, if nothing has come since.
    fetched: Option<Task>,
    ready: VecDeque<Event>,
    has_spoken: bool,
    done: bool,
    patience: Patience,
}

impl Follower {
    pub(super) fn new(client: &Client, can_subscribe: bool) -> Self {
        Self {
            patience: Patience::new(client.remote.http.limits()),
            client: client.clone(),
            connection: None,
            task: None,
            last_event_id: None,
            ends_at_question: false,
            can_subscribe,
            fetched: None,
            ready: VecDeque::new(),
            has_spoken: false,
            done: false,
        }
    }

    pub(super) fn of_send(mut self, frames: Frames) -> Events {
        self.ends_at_question = true;
        self.attach(frames);
        self.into_events()
    }

    pub(super) async fn of_task(mut self, task: TaskId) -> Result<Events, ClientError> {
        self.task = Some(task.clone());
        self.connect(task).await?;
        Ok(self.into_events())
    }

    fn into_events(self) -> Events {
        let next = |mut follower: Box<Self>| async move {
            while follower.ready.is_empty() && !follower.done {
                let outcome = follower.advance().await;
                outcome.map_err(|error| error.after_arrival().without(&follower.client.options.possible_secrets()))?;
            }
            Ok(follower.ready.pop_front().map(|event| (event, follower)))
        };
        Events(stream::try_unfold(Box::new(self), next).fuse().boxed())
    }

    async fn advance(&mut self) -> Result<(), ClientError> {
        let Some(connection) = &mut self.connection else { return Box::pin(self.reconnect()).await };
        match connection.frames.next().await {
            Some(Ok(frame)) => return self.take(frame).await,
            // A credential may lapse in mid-stream, and the next request gets a fresh one.
            Some(Err(error)) if !error.is_transient() && error.kind() != Some(ErrorKind::Unauthenticated) => {
                return Err(error);
            }
            Some(Err(error)) => tracing::debug!("the stream of a remote task broke: {error}"),
            None => self.done = connection.may_close,
        }
        self.connection = None;
        Ok(())
    }

    async fn reconnect(&mut self) -> Result<(), ClientError> {
        let lost = || ClientError::new(Failure::Broken, "the agent's stream ended before it named a task");
        let task = self.task.clone().ok_or_else(lost)?;
        self.patience.pause().await;
        let outcome = self.connect(task).await;
        self.patience
            .bear(outcome)
            .map(drop)
            .map_err(|error| error.with_note("the task had not settled when its stream ended"))
    }

    /// Subscribes, or else fetches the task: servers refuse a subscription to a finished one, each in its own way.
    async fn connect(&mut self, task: TaskId) -> Result<(), ClientError> {
        if self.can_subscribe {
            match self.client.perform(&Request::Subscribe(task.clone()), self.last_event_id.as_deref()).await {
                Ok(Opened(frames)) => {
                    self.attach(frames);
                    return Ok(());
                }
                Err(error) => self.can_subscribe = error.is_transient(),
            }
        }
        self.fetch(task).await
    }

    fn attach(&mut self, frames: Frames) {
        self.connection = Some(Connection { frames, has_begun: false, may_close: false, missed_events: false });
    }

    async fn fetch(&mut self, task: TaskId) -> Result<(), ClientError> {
        let task = self.client.get(task).await?;
        self.done = task.state().is_settled();
        self.last_event_id = None;
        if self.fetched.as_ref() != Some(&task) {
            self.emit(Event::Task(task.clone()));
            self.fetched = Some(task);
        }
        Ok(())
    }

    /// A message is the whole answer. An update, with which 0.1 and some later servers begin, needs a task before it.
    fn begin_without_task(&mut self, event: &Event) {
        let (Event::Status(StatusUpdate { task_id, context_id, .. })
        | Event::Artifact(ArtifactUpdate { task_id, context_id, .. })) = event
        else {
            self.done = true;
            return;
        };
        let status = TaskStatus::new(TaskState::Submitted, None, None);
        self.emit(Event::Task(Task::new(task_id.clone(), context_id.clone(), status)));
    }

    /// Makes up for a connection that does not open with a snapshot. A `replays` one goes on from the last event.
    async fn begin_in_mid_task(&mut self, connection: &mut Connection, replays: bool) -> Result<(), ClientError> {
        connection.missed_events = !replays;
        match self.task.clone() {
            Some(task) if !self.has_spoken => self.fetch(task).await,
            _ => Ok(()),
        }
    }

    async fn take(&mut self, Frame { id, event }: Frame) -> Result<(), ClientError> {
        let Some(mut connection) = self.connection.take() else { return Ok(()) };
        let opens = !std::mem::replace(&mut connection.has_begun, true);
        if matches!(event, Event::Task(_)) {
            connection.missed_events = false;
        } else if self.task.is_none() {
            self.begin_without_task(&event);
        } else if opens {
            let replays = self.last_event_id.is_some() && id.is_some();
            Box::pin(self.begin_in_mid_task(&mut connection, replays)).await?;
            if self.done {
                return Ok(());
            }
        } else {
            self.patience.saw_progress();
        }
        let state = event.state().unwrap_or_default();
        if connection.missed_events && state.is_settled() {
            // The next step fetches the task, which has what was missed.
            self.can_subscribe = false;
            return Ok(());
        }
        // The snapshot that opens the answer to a question may still show that question.
        let is_news = self.has_spoken && state == TaskState::InputRequired;
        self.done |= state.is_terminal() || self.ends_at_question && is_news;
        if !matches!(event, Event::Artifact(_)) {
            connection.may_close = state.is_settled() || matches!(event, Event::Message(_));
        }
        self.last_event_id = id.filter(|_| !connection.missed_events);
        self.task = self.task.take().or_else(|| event.task_id().cloned());
        if !(connection.missed_events && matches!(event, Event::Artifact(_))) {
            self.emit(event);
        }
        if self.done {
            drain(connection.frames)
        } else {
            self.connection = Some(connection)
        }
        Ok(())
    }

    fn emit(&mut self, event: Event) {
        (self.has_spoken, self.fetched) = (true, None);
        self.ready.push_back(event);
    }
}

fn drain(mut frames: Frames) {
    if !matches!(frames.next().now_or_never(), Some(None)) {
        tokio::spawn(tokio::time::timeout(
            DRAIN_TIMEOUT,
            frames.take_while(|frame| std::future::ready(frame.is_ok())).count(),
        ));
    }
}
