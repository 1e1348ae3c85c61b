//! Turns: an app's agents at work on one task. `docs/delegation.md` says what users can count on.
//!
//! A turn writes a [journal], [`state`] folds it, and [`run`] decides each next step from the fold alone.

mod background;
mod calls;
mod code;
mod delegate;
mod exchange;
mod hand_over;
mod hooks;
mod invoke;
pub(crate) mod journal;
mod past;
mod pause;
mod program;
mod relay;
mod release;
mod results;
mod run;
pub(crate) mod state;
mod think;
mod tools;
mod usage;
mod variables;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use nuncio_a2a::client::{CallOptions, Http, Limits};
use nuncio_a2a::{AgentCard, Error, ErrorKind, Message, Metadata, SendMessage};
use nuncio_server::{Agent, AgentError, Outcome, Session, TaskHandle};
use tokio::sync::watch;

pub(crate) use self::hooks::Hooks;
use self::past::Past;
pub(crate) use self::run::REPLY;
use self::run::Run;
use self::state::Turn;
pub use self::usage::USAGE;
use crate::app::{AgentId, AgentKind, App};
use crate::model::{Model, ToolDeclaration};
use crate::python::Python;
use crate::remote::RemoteAgent;
use crate::telemetry::{Span, TRACE_PARENT, TRACE_STATE};
use crate::tool::Toolbox;
use crate::{AgentContext, skills};

/// Counts the delegations that lie between a user and the agent that gets the request.
pub(crate) const HOPS_HEADER: &str = "nuncio-hops";

/// `useToolFakes`, in a request's metadata.
pub(crate) const FAKES_KEY: &str = "nuncio_tool_fakes";

const SESSION_ENDED: &str =
    "The session has ended and takes no more messages; send without a context id to start another";

/// An app, with everything that its turns share.
pub(crate) struct Host {
    app: App,
    /// In the order of the app's agents.
    agents: Vec<Equipment>,
    /// By tool name.
    remotes: HashMap<String, Arc<RemoteAgent>>,
    toolbox: Toolbox,
    python: Python,
    hooks: Hooks,
    allows_fakes: bool,
    question_lifetime: Duration,
    /// On what a program may write.
    limits: Limits,
    /// For the remote tasks of a tool that the app no longer has.
    http: Http,
    card: watch::Receiver<AgentCard>,
    /// Some model, program or hook reads the sessions' histories.
    keeps_history: bool,
    /// A gateway with no variables of its own, through which the agent context passes like any metadata.
    is_transparent: bool,
}

struct Equipment {
    model: Arc<dyn Model>,
    local_tools: Vec<Arc<ToolDeclaration>>,
}

/// What has been started or connected for an app.
pub(crate) struct Parts {
    /// One for each agent.
    pub(crate) models: Vec<Arc<dyn Model>>,
    pub(crate) remotes: HashMap<String, Arc<RemoteAgent>>,
    pub(crate) toolbox: Toolbox,
    pub(crate) python: Python,
    pub(crate) hooks: Hooks,
    /// Any caller may switch the tool fakes on.
    pub(crate) allows_fakes: bool,
}

impl Host {
    pub(crate) fn new(
        app: App,
        Parts { models, remotes, toolbox, python, hooks, allows_fakes }: Parts,
        question_lifetime: Duration,
        http: Http,
        card: watch::Receiver<AgentCard>,
    ) -> Self {
        let keeps_history = hooks.on_steps
            || app.agents.iter().any(|agent| match &agent.kind {
                AgentKind::Model => true,
                AgentKind::Remote(_) => false,
                AgentKind::Command(command) => command.json_lines,
            });
        let is_transparent =
            app.agents.len() == 1 && app[app.root_agent].remote().is_some() && app.variables.is_empty();
        let equip = |(agent, model)| Equipment { model, local_tools: tools::local(&app, agent, &python) };
        Self {
            agents: app.agents.iter().zip(models).map(equip).collect(),
            app,
            remotes,
            toolbox,
            python,
            hooks,
            allows_fakes,
            question_lifetime,
            limits: *http.limits(),
            http,
            card,
            keeps_history,
            is_transparent,
        }
    }

    pub(crate) fn app(&self) -> &App {
        &self.app
    }

    /// The agent that a tool, or a `remoteA2aAgent`'s tool, calls.
    pub(crate) fn remote(&self, tool: &str) -> Option<(Arc<RemoteAgent>, CallOptions)> {
        self.remotes.get(tool).map(|remote| (remote.clone(), remote.options(&self.app, None).unwrap_or_default()))
    }

    /// The variables that a caller has sent: those that it may set, and the names of the others.
    fn variables_from(&self, request: &Metadata, message: &Message) -> Result<(Metadata, Vec<String>), Error> {
        if self.is_transparent { Ok(Default::default()) } else { variables::from_caller(&self.app, request, message) }
    }

    fn check_hint(&self, message: &Message) -> Result<(), Error> {
        let skills = &self.card.borrow().skills;
        // A gateway that has not seen the remote agent's skills leaves the hint to that agent.
        let is_blind =
            self.app[self.app.root_agent].remote().is_some() && matches!(&skills[..], [own] if own.id == self.app.name);
        if is_blind { Ok(()) } else { skills::check_hint(message, skills) }
    }

    /// The root agent stands in for one that the app no longer has.
    fn agent_named(&self, name: Option<&str>) -> AgentId {
        let position = name.and_then(|name| self.app.agents.iter().position(|agent| agent.name == name));
        position.map_or(self.app.root_agent, AgentId)
    }

    fn model(&self, agent: AgentId) -> &dyn Model {
        &*self.agents[agent.0].model
    }
}

impl Agent for Host {
    const TAKES_TURNS: bool = true;
    const RESUMES: bool = true;
    const HEADERS: &'static [&'static str] = &[HOPS_HEADER, usage::STORE_HEADER, TRACE_PARENT, TRACE_STATE];

    fn withhold(&self, request: &mut SendMessage) -> Result<Metadata, Error> {
        if self.is_transparent {
            // Only the remote agent knows which of its variables are credentials.
            let context = request.message.metadata.remove(AgentContext::KEY);
            return Ok(context.map(|context| (AgentContext::KEY, context)).into_iter().collect());
        }
        variables::withhold(&self.app, request)
    }

    async fn admit(&self, request: &SendMessage, session: &Session) -> Result<(), Error> {
        self.guard_variables(&self.variables_from(&request.metadata, &request.message)?.0)?;
        self.check_hint(&request.message)?;
        if request.metadata.read(FAKES_KEY) == Some(true) && !self.allows_fakes && !session.caller().is_operator() {
            let rule = "Tool fakes are for an app without callers, on a server for its own machine only";
            return Err(Error::new(ErrorKind::Forbidden, rule));
        }
        match Past::of(session).read().await? {
            Some(session) if session.closed => Err(Error::new(ErrorKind::UnsupportedOperation, SESSION_ENDED)),
            _ => Ok(()),
        }
    }

    async fn run(&self, task: &TaskHandle) -> Result<Outcome, AgentError> {
        let run = Run::new(self, task, Turn::fold(&task.journal())?);
        let span = Span::turn(&self.app.name, &self.app[self.app.root_agent].name, task);
        let outcome = span.around(run.run()).await;
        span.end_turn(&outcome);
        outcome
    }

    async fn clean_up(&self, task: &TaskHandle) {
        match Turn::fold(&task.journal()) {
            Ok(turn) => Run::new(self, task, turn.ended()).release_all().await,
            Err(error) => tracing::error!(task = %task.id(), "cannot read the journal to cancel remote tasks: {error}"),
        }
    }
}
