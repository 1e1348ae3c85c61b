//! Routes of an app's own, beside the protocol's.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use http::request::Parts;
use nuncio_a2a::wire::{Call, Dialect};
use nuncio_a2a::{
    AgentCard, Encoded, Error, Event, Json, ListTasks, Request, Response, SendMessage, Task, TaskId, TaskPage,
};

use crate::front::Front;
use crate::service::{Envelope, Pass, Reply};

/// Another API to an app, served under its bases. The server's guards and limits apply before it is called.
pub trait Endpoint: Send + Sync + 'static {
    /// Whether this path, which is relative to the app's base, is the endpoint's.
    fn serves(&self, path: &str) -> bool;

    /// Answers a request. `line` reaches the app's agent as the request's caller.
    fn handle(
        &self,
        request: http::Request<Bytes>,
        line: Line,
    ) -> BoxFuture<'_, http::Response<BoxStream<'static, Bytes>>>;
}

/// One caller's way to an app's agent, from inside the server.
#[derive(Clone)]
pub struct Line {
    pub(crate) front: Arc<Front>,
    pub(crate) pass: Pass,
    pub(crate) head: Parts,
}

impl Line {
    /// Sends a message. The one event is the task once it has settled, or the agent's bare message.
    pub async fn send(&self, message: SendMessage) -> Result<BoxStream<'static, Result<Event, Error>>, Error> {
        self.events(Request::Send(message)).await
    }

    /// Sends a message and follows what comes of it.
    pub async fn stream(&self, message: SendMessage) -> Result<BoxStream<'static, Result<Event, Error>>, Error> {
        self.events(Request::Stream(message)).await
    }

    /// Follows one of the caller's tasks.
    pub async fn subscribe(&self, task: TaskId) -> Result<BoxStream<'static, Result<Event, Error>>, Error> {
        self.events(Request::Subscribe(task)).await
    }

    /// Makes any request of the protocol that has one response: a get, a list or a cancel, say.
    pub async fn call(&self, request: Request) -> Result<Response, Error> {
        match self.reply(request).await? {
            Reply::Once(response) => Ok(response),
            Reply::Stream(_) => Err(Error::internal("Line::call was given a request that streams")),
        }
    }

    /// Lists the caller's tasks, even where callers cannot be told apart and the protocol's own list is refused.
    pub async fn tasks(&self, request: ListTasks) -> Result<TaskPage<Encoded<Task>>, Error> {
        self.front.service.engine.list(self.pass.scope(), request).await
    }

    /// The app's card, without its addresses.
    pub fn card(&self) -> &AgentCard {
        &self.pass.hosted().cards.card
    }

    /// The [journal](crate::TaskHandle::journal) of one of the caller's tasks, as far as it is stored.
    pub async fn journal(&self, task: &TaskId) -> Result<Vec<Json>, Error> {
        let live = self.front.service.engine.open(self.pass.scope(), task).await?;
        let (journal, mark) = {
            let state = live.lock();
            (state.record.journal.clone(), state.mark())
        };
        live.confirm(mark).await.map(|()| journal)
    }

    async fn reply(&self, request: Request) -> Result<Reply, Error> {
        let envelope = Envelope { pass: &self.pass, dialect: Dialect::Rest1, head: &self.head, host: None };
        Ok(self.front.service.call(&envelope, Call { request, tenant: None, chosen_task_id: None }).await?.reply)
    }

    async fn events(&self, request: Request) -> Result<BoxStream<'static, Result<Event, Error>>, Error> {
        let event = match self.reply(request).await? {
            Reply::Stream(events) => return Ok(events.into_stream().map(|item| item?.event.into_value()).boxed()),
            Reply::Once(Response::Task(task)) => Event::Task(task.into_value()?),
            Reply::Once(Response::Message(message)) => Event::Message(*message),
            Reply::Once(_) => return Err(Error::internal("a send was answered with neither a task nor a message")),
        };
        Ok(stream::iter([Ok(event)]).boxed())
    }
}
