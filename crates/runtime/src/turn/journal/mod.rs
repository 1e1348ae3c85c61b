//! What a turn writes down. The serde form of everything here is stored, so it may only grow.
//!
//! Times are milliseconds since the epoch. Agents, tools and variables go by name.

mod hooks;

use std::collections::{BTreeMap, BTreeSet};

use nuncio_a2a::wire::Dialect;
use nuncio_a2a::{ContextId, Json, Message, Metadata, Part, TaskId, TaskState};
use serde::{Deserialize, Serialize};

pub(crate) use self::hooks::{Block, Conclusion, Fault, Origin, Reaction, Stage};
use crate::inspect::wire::Transcript;
use crate::model::{Answer, Content, ToolCall, Usage};
use crate::python::Changes;

/// A tool call's number in its turn, in the order in which models asked for them.
pub(crate) type CallId = usize;

/// Whose conversation: that of an `agentTool` call, or with `None` the session's own.
pub(crate) type ThreadId = Option<CallId>;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Entry {
    /// The first entry: the session as the turn before left it.
    Opened { time: u64, session: Session },
    /// A message that answers no question. All but the first wait for [`Entry::Next`].
    Heard(Heard),
    /// A message brought variables and nothing else, so no model hears of it and it answers no question.
    Set { position: usize, variables: Metadata },
    /// The turn goes on to the oldest message that waits.
    Next,
    /// The runtime told a model something.
    Noted {
        #[serde(default, skip_serializing_if = "is_default")]
        thread: ThreadId,
        text: String,
    },
    /// A model answered. Its calls get the next numbers.
    Step {
        #[serde(default, skip_serializing_if = "is_default")]
        thread: ThreadId,
        answer: Answer,
        usage: Usage,
        /// Of its calls, if a hook has had a say in them.
        #[serde(default, skip_serializing_if = "is_default")]
        origins: Vec<Origin>,
    },
    /// A model answered, and hooks will make a [`Entry::Step`] of that, or block it.
    Drafted {
        #[serde(default, skip_serializing_if = "is_default")]
        thread: ThreadId,
        answer: Answer,
        usage: Usage,
    },
    /// Code may from now on change something outside the turn, so it must not be run again.
    Began { site: String },
    /// Code that is still running has changed variables.
    Assigned(Changes),
    /// Code called a tool, as a call with the next number.
    Asked { thread: ThreadId, site: String, depth: usize, request: ToolCall },
    /// Code, or a guardrail's model, has finished.
    Concluded(Box<Conclusion>),
    /// A transfer rule handed a thread to this agent.
    Moved { thread: ThreadId, agent: String },
    /// A guardrail was triggered.
    Blocked(Block),
    /// The caller asked for tool fakes, for the rest of the turn.
    Faked,
    /// A callback changed a call's arguments.
    Rewritten { call: CallId, arguments: String },
    /// A tool gave this, which its callbacks have yet to see.
    Returned { call: CallId, end: End },
    /// An asynchronous call is answered as pending, and goes on as a call with the next number.
    Deferred { call: CallId },
    /// The model was told how that one ended.
    Reported { call: CallId },
    /// The model would not take the user's message, so later prompts do without it.
    Refused,
    /// A call's time began to count, or counts again.
    Started { call: CallId, time: u64 },
    /// A call's time stopped counting, because it waits for the user.
    Stopped { call: CallId, time: u64 },
    /// An `agentTool` call got its thread.
    Entered { call: CallId, agent: String, request: String },
    /// A thread's message goes to an agent that no model drives, as a call with the next number.
    Handed {
        #[serde(default, skip_serializing_if = "is_default")]
        thread: ThreadId,
        name: String,
        #[serde(default, skip_serializing_if = "is_default")]
        arguments: String,
        #[serde(default, skip_serializing_if = "is_default")]
        parent: Option<Parent>,
    },
    /// A program is about to run: on its call's message, or on the answer at this position in the task's history.
    Ran {
        call: CallId,
        #[serde(default, skip_serializing_if = "is_default")]
        answer: Option<(usize, Vec<Content>)>,
    },
    /// A toolset's function is about to be called.
    Invoked { call: CallId },
    /// A message is about to go to a remote agent.
    Sent { call: CallId, letter: Letter },
    /// The remote agent named its task.
    Attached { call: CallId, task: RemoteTask },
    /// A remote conversation is kept from now on, or no longer.
    Kept { lane: String, context: Option<RemoteContext> },
    /// An agent outside the store has replied to the session for the first time.
    Paired { endpoint: String },
    /// A call cannot go on without the user.
    Waits { call: CallId, need: Need },
    /// The user was asked for what these calls need.
    Posed(Posed),
    /// The message at this position in the task's history answers them.
    Answered {
        position: usize,
        #[serde(default, skip_serializing_if = "is_default")]
        variables: Metadata,
    },
    /// The remote task that wanted a sign-in went on by itself.
    Unblocked,
    /// A call has its result.
    Done { call: CallId, end: End },
    /// A remote task that nobody waits for has had its cancel.
    Released(RemoteTask),
    /// The time of the entries from here on. Like the next two, it is only for the operator to read.
    At(u64),
    /// What went over the wire for a call's newest message, in a turn that asked for that.
    Wired { call: CallId, transcript: Transcript },
    /// Why the run failed, which its caller is not told.
    Failed(String),
}

impl Entry {
    /// Whether it ends a wait, so that time may have passed since the entry before.
    pub(crate) fn is_timed(&self) -> bool {
        match self {
            Self::Heard(heard) => heard.position > 0,
            Self::Step { .. } | Self::Done { .. } | Self::Waits { .. } | Self::Failed(_) => true,
            Self::Set { .. } | Self::Answered { .. } | Self::Drafted { .. } | Self::Concluded(_) => true,
            _ => false,
        }
    }
}

/// All that a session holds besides its history.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Session {
    /// The id by which remote agents may know it.
    pub(crate) id: ContextId,
    /// Counts turns from 1.
    pub(crate) turn: u64,
    /// The agent that it was handed to.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) agent: Option<String>,
    /// Those that have been set. The others have their defaults.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) variables: Metadata,
    /// Those that code has set and the app does not declare. Only code sees them.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) undeclared: Metadata,
    /// By [lane](Letter::lane).
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) contexts: BTreeMap<String, RemoteContext>,
    /// The endpoints that it has been [paired](Entry::Paired) with.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) paired: BTreeSet<String>,
    /// Remote tasks whose questions are with the model, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) parked: Vec<Parked>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) closed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RemoteContext {
    pub(crate) endpoint: String,
    pub(crate) id: ContextId,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RemoteTask {
    pub(crate) tool: String,
    pub(crate) endpoint: String,
    /// For a cancel, should the app name another endpoint by then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) dialect: Option<Dialect>,
    pub(crate) id: TaskId,
    pub(crate) context: Option<ContextId>,
}

/// A remote task that takes the next call of its tool as its answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parked {
    pub(crate) task: RemoteTask,
    pub(crate) mark: String,
    pub(crate) expires: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Heard {
    /// Where the message stands in the task's history.
    pub(crate) position: usize,
    pub(crate) content: Vec<Content>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) variables: Metadata,
    /// How many delegations lie between the user and this turn.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) hops: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) hint: Option<Hint>,
    /// Guardrails may yet object to it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_unchecked: bool,
}

/// Who deals with a message that names its skill.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Hint {
    /// This tool of the root agent.
    Tool(String),
    Agent(String),
    /// This agent, if the root agent's hooks let the session be transferred to it.
    Transfer(String),
}

/// The agent that gets the session back from a child that no model drives.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Parent {
    pub(crate) name: String,
    /// After this one message, since the child has no way to say when it is done.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) at_once: bool,
}

/// Enough of a message to a remote agent to send the very same again.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Letter {
    /// The message's id, and its idempotency key.
    pub(crate) id: String,
    pub(crate) endpoint: String,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) dialect: Option<Dialect>,
    /// An agent that does not stream is asked to return at once, and its task is polled.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) polls: bool,
    /// Names the remote conversation, if it is kept: by its tool, or on a CX base by its endpoint.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) lane: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) context: Option<ContextId>,
    /// Under the remote agent's names.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) variables: Metadata,
    /// The task whose question it answers.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) task: Option<RemoteTask>,
    /// Tells that question from a later one.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) mark: String,
    /// It holds the parts of the user's message at this position, in place of the model's words.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) position: Option<usize>,
}

/// What a call needs from the user.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Need {
    /// The result of a `clientFunction`.
    Result,
    /// An answer for a remote agent.
    Answer(Box<Question>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Question {
    pub(crate) message: Message,
    pub(crate) mark: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) sign_in: bool,
    /// Output variables that came with it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) variables: Metadata,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Posed {
    pub(crate) calls: Vec<CallId>,
    pub(crate) time: u64,
    /// The length of the task's history. A message before that was written without seeing the question.
    pub(crate) after: usize,
}

/// How a call ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct End {
    /// What the model is told.
    pub(crate) result: Json,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) variables: Metadata,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) effect: Option<Effect>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Effect {
    /// The session ends.
    Close,
    /// This agent takes the thread over.
    Transfer(String),
    /// The remote task waits for the model's next call.
    Park(Box<Parked>),
    /// The call's remote task, if it has one, is left open and is owed a cancel.
    Abandon,
    /// Likewise, and the work may have been done, so the same call must not be made again.
    Doubt,
    /// The call was handed the session's message, and this is what came of it.
    Say(Box<LastWord>),
}

/// How a remote agent or a program ended its work on the session's message.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LastWord {
    pub(crate) state: TaskState,
    /// The message of the task's last status.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) message: Option<Message>,
    /// The answer, as the session's history keeps it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) text: String,
    /// The task holds the answer already, in a remote agent's artifacts.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_relayed: bool,
    /// Data and files that wait for hooks to pass the answer.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) held: Vec<Part>,
    /// The agent is done with the conversation.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) closed: bool,
    /// Our task's id, and the remote task's.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) twin: Option<(TaskId, TaskId)>,
}
