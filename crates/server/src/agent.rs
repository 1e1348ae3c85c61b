//! What a Rust program implements to serve an agent of its own.

use std::future::Future;

use futures_util::future::BoxFuture;
use nuncio_a2a::{Error, Message, Metadata, SendMessage};

use crate::{Session, TaskHandle};

/// Any error. It fails the task, and its text goes to the log and never to the caller.
pub type AgentError = Box<dyn std::error::Error + Send + Sync>;

/// An agent's behaviour. The server does the rest: protocol, storage, streams, webhooks and cancellation.
///
/// ```
/// use nuncio_a2a::Message;
/// use nuncio_server::{Agent, AgentError, Outcome, TaskHandle};
///
/// struct Greeter;
///
/// impl Agent for Greeter {
///     async fn run(&self, task: &TaskHandle) -> Result<Outcome, AgentError> {
///         if !task.is_answer() {
///             return Ok(Outcome::NeedsInput(Message::agent("What is your name?")));
///         }
///         task.append("reply", format!("Hello, {}.", task.message().text())).await;
///         Ok(Outcome::Done)
///     }
/// }
/// ```
pub trait Agent: Send + Sync + 'static {
    /// Run the tasks of one context one at a time, in order. A message to a context whose task waits for an answer
    /// is then that answer, whether or not it names the task.
    const TAKES_TURNS: bool = false;

    /// Run again after a crash, to go on from the [journal](TaskHandle::journal). If not, such a task fails.
    const RESUMES: bool = false;

    /// The request headers, in lower case, that are kept with each message for [`TaskHandle::header`].
    const HEADERS: &'static [&'static str] = &[];

    /// Deals with one message. A task's messages are dealt with one at a time.
    ///
    /// The future is dropped if the task is canceled. A panic fails this task only.
    fn run(&self, task: &TaskHandle) -> impl Future<Output = Result<Outcome, AgentError>> + Send;

    /// Takes out of a request what its task must never show, such as a credential, before anything else sees it.
    /// What this gives is kept with the task's private notes, for [`TaskHandle::withheld`].
    fn withhold(&self, _request: &mut SendMessage) -> Result<Metadata, Error> {
        Ok(Metadata::default())
    }

    /// May refuse a message before it starts or continues a task. The caller gets the error.
    fn admit(&self, _request: &SendMessage, _session: &Session) -> impl Future<Output = Result<(), Error>> + Send {
        async { Ok(()) }
    }

    /// Called once a task that [owes a clean-up](TaskHandle::owe_clean_up) has ended, however it ended, and again
    /// after each restart until it returns.
    fn clean_up(&self, _task: &TaskHandle) -> impl Future<Output = ()> + Send {
        async {}
    }
}

/// How a run of an [`Agent`] ends.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// The task is completed.
    Done,
    /// The task is completed, with a last word.
    DoneWith(Message),
    /// A message is the whole answer, and no task is kept. If the caller may already know of the task, because the
    /// agent gave output or made a streaming caller wait, this is the same as `DoneWith`.
    Reply(Message),
    /// The task waits for the answer to this question, which starts another run.
    NeedsInput(Message),
    /// The task waits for the user to sign in.
    NeedsAuth(Message),
    /// The task goes on waiting, after an [alarm](TaskHandle::wake_after) that changed nothing.
    StillWaiting,
    /// The agent declines the task, for this reason.
    Rejected(Message),
    /// The task failed, for this reason, which the caller sees.
    Failed(Message),
    /// The work was called off by someone other than the caller, for this reason.
    Canceled(Message),
}

/// [`Agent`] in a form that can stand behind a pointer.
pub(crate) trait AnyAgent: Send + Sync {
    fn takes_turns(&self) -> bool;
    fn resumes(&self) -> bool;
    fn headers(&self) -> &'static [&'static str];
    fn withhold(&self, request: &mut SendMessage) -> Result<Metadata, Error>;
    fn run<'a>(&'a self, task: &'a TaskHandle) -> BoxFuture<'a, Result<Outcome, AgentError>>;
    fn admit<'a>(&'a self, request: &'a SendMessage, session: &'a Session) -> BoxFuture<'a, Result<(), Error>>;
    fn clean_up<'a>(&'a self, task: &'a TaskHandle) -> BoxFuture<'a, ()>;
}

// Each call is made inside the future, so that a panic in it is caught where the future is polled.
impl<A: Agent> AnyAgent for A {
    fn takes_turns(&self) -> bool {
        A::TAKES_TURNS
    }

    fn resumes(&self) -> bool {
        A::RESUMES
    }

    fn headers(&self) -> &'static [&'static str] {
        A::HEADERS
    }

    fn withhold(&self, request: &mut SendMessage) -> Result<Metadata, Error> {
        Agent::withhold(self, request)
    }

    fn run<'a>(&'a self, task: &'a TaskHandle) -> BoxFuture<'a, Result<Outcome, AgentError>> {
        Box::pin(async move { Agent::run(self, task).await })
    }

    fn admit<'a>(&'a self, request: &'a SendMessage, session: &'a Session) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move { Agent::admit(self, request, session).await })
    }

    fn clean_up<'a>(&'a self, task: &'a TaskHandle) -> BoxFuture<'a, ()> {
        Box::pin(async move { Agent::clean_up(self, task).await })
    }
}
