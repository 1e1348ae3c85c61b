//! Calling an agent, whichever version and binding it speaks.
//!
//! ```no_run
//! use nuncio_a2a::client::Reply;
//! use nuncio_a2a::{Client, Message};
//!
//! # async fn ask() -> Result<(), nuncio_a2a::client::ClientError> {
//! let client = Client::new("localhost:8080")?;
//! match client.send(Message::user("Is it raining in Oslo?")).await? {
//!     Reply::Task(task) => println!("{}", client.wait(task).await?.text()),
//!     Reply::Message(message) => println!("{}", message.text()),
//! }
//! # Ok(()) }
//! ```

mod address;
mod call;
mod credentials;
mod discovery;
mod doubled;
mod endpoint;
mod error;
mod events;
#[cfg(feature = "grpc")]
mod grpc;
mod http;
mod json;
mod options;
mod patience;
mod remote;
mod sse;
mod tap;
mod tls;
pub(crate) mod transport;

use std::sync::Arc;

use futures_util::{StreamExt, stream};

pub use self::credentials::{Credentials, Proof, Secrets};
pub use self::discovery::PublishedCard;
pub use self::endpoint::Endpoint;
pub use self::error::{ClientError, Failure};
pub use self::events::Events;
use self::events::Follower;
pub use self::http::{Http, Limits};
pub use self::options::{CallOptions, Settings};
use self::patience::Patience;
use self::remote::Remote;
pub use self::tap::{Tap, Wire};
pub use self::tls::Tls;
use self::transport::Frame;
use crate::{AgentCard, Encoded, Event, GetTask, ListPushConfigs, ListTasks, Message, PushConfig, PushConfigPage};
use crate::{AgentInterface, Request, Response, SendMessage, Task, TaskId, TaskPage};

/// The answer to a send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// The task that the message began or continued. It may not have settled yet: see [`Client::wait`].
    Task(Task),
    /// An answer that needed no task.
    Message(Message),
}

impl From<Reply> for Event {
    fn from(reply: Reply) -> Self {
        match reply {
            Reply::Task(task) => Self::Task(task),
            Reply::Message(message) => Self::Message(message),
        }
    }
}

/// Calls one agent. Cloning is cheap, and clones share the card and the connections.
///
/// ```no_run
/// use nuncio_a2a::client::{CallOptions, Reply};
/// use nuncio_a2a::{Client, Message, TaskState};
///
/// # async fn book() -> Result<(), Box<dyn std::error::Error>> {
/// let mut options = CallOptions::default();
/// options.headers.insert("x-api-key", std::env::var("TRAVEL_KEY")?.parse()?);
/// let client = Client::new("https://travel.example")?.with(options);
///
/// if let Reply::Task(task) = client.send(Message::user("Book a room.")).await?
///     && task.state() == TaskState::InputRequired
/// {
///     client.send(Message::user("In Oslo.").for_task(task.id)).await?;
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Client {
    remote: Arc<Remote>,
    options: Arc<CallOptions>,
}

impl Client {
    /// A client with default settings and connections of its own. See [`Self::from_address`].
    pub fn new(address: &str) -> Result<Self, ClientError> {
        Self::from_address(&Http::new(Limits::default())?, address, Settings::default())
    }

    /// A client for the agent, or the card, at `address`. The card is fetched when it is first needed.
    pub fn from_address(http: &Http, address: &str, settings: Settings) -> Result<Self, ClientError> {
        Ok(Self { remote: Arc::new(Remote::at(http.clone(), address, settings)?), options: Arc::default() })
    }

    /// A client for the agent that `card` describes. No card is ever fetched. Fails if it offers no way to call it.
    pub fn from_card(http: &Http, card: AgentCard, settings: Settings) -> Result<Self, ClientError> {
        Ok(Self { remote: Arc::new(Remote::described_by(http.clone(), card, settings)?), options: Arc::default() })
    }

    /// A clone whose calls have these options in place of this client's.
    pub fn with(&self, options: CallOptions) -> Self {
        Self { remote: self.remote.clone(), options: Arc::new(options) }
    }

    /// A client for the same agent that chooses among `interfaces` only, with other settings. It fetches no card.
    #[doc(hidden)]
    pub async fn through(&self, interfaces: Vec<AgentInterface>, settings: Settings) -> Result<Self, ClientError> {
        let known = self.remote.known(&self.options).await?;
        let card = AgentCard { supported_interfaces: interfaces, ..AgentCard::clone(&known.card) };
        let remote = Remote::new(self.remote.http.clone(), self.address().cloned(), settings);
        Ok(Self { remote: Arc::new(remote.fixed_to(card, known.published.clone())?), options: self.options.clone() })
    }

    /// The address that the client was given, unless it was given a card.
    pub fn address(&self) -> Option<&url::Url> {
        self.remote.named.as_ref()
    }

    /// The agent's card, from the cache while that is fresh.
    pub async fn card(&self) -> Result<Arc<AgentCard>, ClientError> {
        Ok(self.remote.known(&self.options).await?.card.clone())
    }

    /// The card as it was served, unless it was not fetched.
    pub async fn published_card(&self) -> Result<Option<PublishedCard>, ClientError> {
        Ok(self.remote.known(&self.options).await?.published.clone())
    }

    /// Where and how the next call is made.
    pub async fn endpoint(&self) -> Result<Endpoint, ClientError> {
        let known = self.remote.known(&self.options).await?;
        known.route.as_ref().map(|route| route.current().endpoint.clone()).map_err(Clone::clone)
    }

    /// Sends a message. It is sent again only if it surely did not arrive, or the agent makes that safe.
    pub async fn send(&self, message: impl Into<SendMessage>) -> Result<Reply, ClientError> {
        match self.call(Request::Send(message.into())).await? {
            Response::Message(message) => Ok(Reply::Message(*message)),
            other => into_task(other).map(Reply::Task),
        }
    }

    /// Sends a message and follows what comes of it. An agent that does not stream gets a send, and is then polled.
    pub async fn stream(&self, message: impl Into<SendMessage>) -> Result<Events, ClientError> {
        let streams = self.card().await?.capabilities.streaming;
        let frames = if streams {
            self.perform::<call::Opened>(&Request::Stream(message.into()), None).await?.0
        } else {
            stream::iter([Ok(Frame { id: None, event: self.send(message).await?.into() })]).boxed()
        };
        Ok(Follower::new(self, streams).of_send(frames))
    }

    /// Follows a task, beginning with the task as it stands. One that is over gives just that.
    pub async fn subscribe(&self, task: impl Into<TaskId>) -> Result<Events, ClientError> {
        Follower::new(self, self.card().await?.capabilities.streaming).of_task(task.into()).await
    }

    /// Polls until `task` has settled, with pauses that grow to a few seconds. The caller sets the deadline.
    pub async fn wait(&self, mut task: Task) -> Result<Task, ClientError> {
        let mut patience = Patience::new(self.remote.http.limits());
        while !task.state().is_settled() {
            patience.pause().await;
            task = patience.bear(self.get(task.id.clone()).await)?.unwrap_or(task);
        }
        Ok(task)
    }

    /// Reads a task.
    pub async fn get(&self, task: impl Into<GetTask>) -> Result<Task, ClientError> {
        into_task(self.call(Request::Get(task.into())).await?)
    }

    /// Lists tasks, which only 1.0 can.
    pub async fn list(&self, which: ListTasks) -> Result<TaskPage, ClientError> {
        let Response::Tasks(page) = self.call(Request::List(which)).await? else { return Err(wrong_result()) };
        let TaskPage { tasks, next_page_token, page_size, total_size } = page;
        let tasks =
            tasks.into_iter().map(Encoded::into_value).collect::<Result<_, _>>().map_err(ClientError::bad_reply)?;
        Ok(TaskPage { tasks, next_page_token, page_size, total_size })
    }

    /// Asks the agent to stop a task.
    pub async fn cancel(&self, task: impl Into<TaskId>) -> Result<Task, ClientError> {
        into_task(self.call(Request::Cancel(task.into())).await?)
    }

    /// Adds a webhook to a task, or replaces the one that has its id.
    pub async fn set_push(&self, task: impl Into<TaskId>, config: PushConfig) -> Result<PushConfig, ClientError> {
        into_push_config(self.call(Request::SetPush(PushConfig { task_id: Some(task.into()), ..config })).await?)
    }

    /// Reads one of a task's webhooks.
    pub async fn get_push(&self, task: impl Into<TaskId>, id: &str) -> Result<PushConfig, ClientError> {
        into_push_config(self.call(Request::GetPush(task.into(), Some(id.into()))).await?)
    }

    /// Lists a task's webhooks.
    pub async fn list_push(&self, which: impl Into<ListPushConfigs>) -> Result<PushConfigPage, ClientError> {
        match self.call(Request::ListPush(which.into())).await? {
            Response::PushConfigs(page) => Ok(page),
            _ => Err(wrong_result()),
        }
    }

    /// Removes one of a task's webhooks.
    pub async fn delete_push(&self, task: impl Into<TaskId>, id: &str) -> Result<(), ClientError> {
        self.call(Request::DeletePush(task.into(), id.into())).await.map(drop)
    }

    /// Reads the card for authenticated callers.
    pub async fn extended_card(&self) -> Result<AgentCard, ClientError> {
        match self.call(Request::ExtendedCard).await? {
            Response::Card(card) => Ok(*card),
            _ => Err(wrong_result()),
        }
    }

    async fn call(&self, request: Request) -> Result<Response, ClientError> {
        self.perform(&request, None).await
    }
}

fn into_task(response: Response) -> Result<Task, ClientError> {
    let Response::Task(task) = response else { return Err(wrong_result()) };
    task.into_value().map_err(ClientError::bad_reply)
}

fn into_push_config(response: Response) -> Result<PushConfig, ClientError> {
    let Response::PushConfig(config) = response else { return Err(wrong_result()) };
    Ok(config)
}

fn wrong_result() -> ClientError {
    ClientError::bad_reply("it is the result of another operation")
}
