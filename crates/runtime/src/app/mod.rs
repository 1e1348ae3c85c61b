//! App files: what one says, and how it is loaded. `docs/app-file.md` describes the format.

mod archive;
mod field;
mod files;
mod hooks;
mod kind;
mod layout;
mod load;
mod problem;
mod read;
mod schema;
#[cfg(test)]
mod tests;
mod toolset;
mod tree;

use std::ops::Index;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
use nuncio_a2a::{AgentCard, Json};
use url::Url;

pub(crate) use self::hooks::*;
pub(crate) use self::kind::{AgentKind, CommandAgent, ContextSource, RemoteA2aAgent};
pub use self::load::{Loaded, Overrides, load, load_text};
pub use self::problem::{Problem, Problems};
pub(crate) use self::schema::Schema;
pub(crate) use self::toolset::*;
pub use crate::callers::Callers;
use crate::credentials::Access;
use crate::instruction::Instruction;
use crate::model::ModelSettings;
use crate::secret::Secret;

/// The system tool that ends a session.
pub(crate) const END_SESSION: &str = "end_session";
/// The system tool that hands a session to another agent.
pub(crate) const TRANSFER_TO_AGENT: &str = "transfer_to_agent";

/// A checked app, for [`Runtime::host`](crate::Runtime::host).
// Index it with the ids that it holds: `app[app.root_agent]`. An id is a position in the file, which an edit can
// change, so whatever is stored must use names.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct App {
    /// Its id in URLs.
    pub name: String,
    /// Its name for people.
    pub(crate) display_name: String,
    /// What it does; may be empty.
    pub(crate) description: String,
    /// The agent that a new session starts with.
    pub(crate) root_agent: AgentId,
    /// Who may call it. With none, it is for the server's own machine.
    pub callers: Vec<Callers>,
    /// Its session variables.
    pub(crate) variables: Vec<Variable>,
    /// Never empty.
    #[doc(hidden)]
    pub agents: Vec<Agent>,
    /// Its tools, without those that were left out.
    pub(crate) tools: Vec<Tool>,
    /// Its toolsets, likewise.
    pub(crate) toolsets: Vec<Toolset>,
    /// Its guardrails that are enabled, likewise.
    pub(crate) guardrails: Vec<Guardrail>,
    /// `toolExecutionMode: SEQUENTIAL`: the calls of one model step run one after another.
    pub(crate) sequential_tools: bool,
}

macro_rules! ids {
    ($($id:ident: $item:ident in $list:ident;)*) => {$(
        #[doc = concat!("A position in an app's `", stringify!($list), "`.")]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub(crate) struct $id(pub(crate) usize);

        impl Index<$id> for App {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[id.0]
            }
        }
    )*};
}

ids! {
    VariableId: Variable in variables;
    AgentId: Agent in agents;
    ToolId: Tool in tools;
    ToolsetId: Toolset in toolsets;
    GuardrailId: Guardrail in guardrails;
}

/// A declared session variable.
#[derive(Debug, Clone)]
pub(crate) struct Variable {
    /// Its name.
    pub(crate) name: String,
    /// What its values must look like.
    pub(crate) schema: Schema,
    /// Its value in a new session.
    pub(crate) default: Option<Json>,
    /// Callers can neither set nor see it.
    pub(crate) internal: bool,
    /// It serves as a credential: it can be set, and goes nowhere but into a request's header.
    pub(crate) write_only: bool,
}

/// An agent. Its instruction, model, tools and children count only if its kind is a model.
#[derive(Debug, Clone)]
#[doc(hidden)]
pub struct Agent {
    /// Its `displayName`, unique in the app.
    pub(crate) name: String,
    /// What it does; may be empty.
    pub(crate) description: String,
    /// What deals with its messages.
    pub(crate) kind: AgentKind,
    /// The app's global instruction, then its own.
    pub instruction: Instruction,
    /// Its model.
    pub(crate) model: ModelSettings,
    /// Its tools, each once, without the system tools.
    pub(crate) tools: Vec<ToolId>,
    /// Its toolsets, each once.
    pub(crate) toolsets: Vec<ToolsetUse>,
    /// It lists [`END_SESSION`].
    pub(crate) can_end_session: bool,
    /// The agents that it may hand the session to.
    pub(crate) children: Vec<AgentId>,
    /// The first agent that lists it as a child.
    pub(crate) parent: Option<AgentId>,
    /// Its callbacks.
    pub(crate) callbacks: Callbacks,
    /// The app's guardrails and then its own, each once.
    pub(crate) guardrails: Vec<GuardrailId>,
    /// The rules about leaving it. The first that matches wins.
    pub(crate) transfer_rules: Vec<TransferRule>,
    /// The most model steps in one turn.
    pub(crate) max_steps: usize,
    /// The most tokens of history in one prompt.
    pub(crate) prompt_budget: usize,
}

/// A tool.
#[derive(Debug, Clone)]
pub(crate) struct Tool {
    /// The name of its function, unique in the app and accepted by every model API.
    pub(crate) name: String,
    /// What the model is told of it; may be empty.
    pub(crate) description: String,
    /// How long a call may take, not counting time spent waiting for the user.
    pub(crate) timeout: Duration,
    /// How a call is made.
    pub(crate) execution: Execution,
    /// What a call does.
    pub(crate) kind: ToolKind,
}

/// What a tool call does.
#[derive(Debug, Clone)]
pub(crate) enum ToolKind {
    /// `remoteAgentTool`: it delegates over A2A.
    RemoteAgent(Box<RemoteAgentTool>),
    /// `agentTool`: it asks another agent of this app.
    Agent(AgentId),
    /// `clientFunction`: the caller runs it.
    ClientFunction(Box<ClientFunction>),
    /// `openApiTool`: it calls the one operation of an HTTP API.
    OpenApi(Arc<OpenApi>),
    /// `pythonFunction`. Unless the tool has a description, the docstring is its description.
    Python(Box<Code>),
}

/// How a remote agent is called.
#[derive(Debug, Clone)]
pub(crate) struct RemoteAgentTool {
    /// Where its card comes from.
    pub(crate) card: CardSource,
    /// Where to call it, whatever its card says. With no path, this replaces only the card's scheme, host and port.
    pub(crate) endpoint: Option<String>,
    /// Its `contextId` is kept for the session.
    pub(crate) stateful: bool,
    /// The variables that it is sent.
    pub(crate) input_variables: Vec<Mapping>,
    /// The variables that it may set.
    pub(crate) output_variables: Vec<Mapping>,
    /// Its credential, headers and certificate authorities.
    pub(crate) access: Access,
    /// Without streaming, a send returns at once and the task is polled. Unset, a gateway does as its caller does.
    pub(crate) long_running: Option<bool>,
    /// On 0.3 HTTP+JSON and gRPC it applies base64 twice to files, as the Python SDK does.
    pub(crate) doubled_base64: bool,
    /// A call that may have arrived is safe to repeat.
    pub(crate) idempotent: bool,
    /// Who answers its questions.
    pub(crate) questions: Answerer,
}

/// Where a remote agent's card comes from.
#[derive(Debug, Clone)]
pub(crate) enum CardSource {
    /// The app file holds it.
    Inline(Box<AgentCard>),
    /// It is fetched from this address, the agent's or the card's own.
    Url(Url),
}

/// One of our variables, under a remote agent's name for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Mapping {
    /// The remote agent's name.
    pub(crate) theirs: String,
    /// Our variable.
    pub(crate) ours: VariableId,
}

/// Where a header's value comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum HeaderSource {
    /// The app file.
    Fixed(HeaderValue),
    /// A secret. It may go only to an origin that the app file names.
    Secret(Secret),
    /// `$context.session_id`
    SessionId,
    /// `$context.app_id`
    AppId,
    /// `$context.variables.NAME`
    Variable(VariableId),
}

/// Who answers a remote agent's questions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Answerer {
    /// The turn pauses, and the user is asked.
    User,
    /// The model gets the question as the call's result.
    Model,
}

/// A function that the caller runs.
#[derive(Debug, Clone)]
pub(crate) struct ClientFunction {
    /// Its arguments: always the schema of an object.
    pub(crate) parameters: Schema,
    /// Its result.
    pub(crate) response: Option<Schema>,
}
