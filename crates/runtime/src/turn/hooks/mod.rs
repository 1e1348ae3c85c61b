//! Where callbacks, guardrails and transfer rules step into a turn. The loop knows only the functions of this file,
//! each of which is one test of a flag for an app without them.

mod filter;
mod guard;
mod policy;
mod step;
mod tool;

use std::sync::Arc;

use nuncio_a2a::{Error, Json, Message, Metadata, Part};
use nuncio_server::AgentError;

use self::filter::Filters;
use self::guard::readable;
use super::calls::Progress;
use super::journal::{CallId, End, ThreadId};
use super::run::Run;
use super::{Host, results};
use crate::AgentContext;
use crate::app::{AgentId, App, GuardrailId, GuardrailKind, TransferKind};
use crate::model::{Connector, Model, ToolCall};

/// What an app's hooks need, made once.
pub(crate) struct Hooks {
    /// By guardrail.
    means: Vec<Means>,
    /// Some agent has a callback, a guardrail or a transfer rule.
    pub(super) on_steps: bool,
    on_calls: bool,
    pub(super) has_background: bool,
}

#[derive(Default)]
struct Means {
    filters: Option<Filters>,
    /// A policy's own model.
    judge: Option<Arc<dyn Model>>,
}

/// One of a content filter's two lists.
#[derive(Clone, Copy)]
enum Side {
    Input,
    Response,
}

impl Hooks {
    /// An error names its guardrail.
    pub(crate) async fn new(app: &App, models: &Connector) -> Result<Self, (String, String)> {
        let mut means = Vec::new();
        for guardrail in &app.guardrails {
            let (mut its, named) = (Means::default(), |why| (guardrail.name.clone(), why));
            match &guardrail.kind {
                GuardrailKind::ContentFilter(filter) => its.filters = Some(Filters::new(filter).map_err(named)?),
                GuardrailKind::Policy(policy) => {
                    its.judge = policy::own_judge(app, policy, models).await.map_err(named)?
                }
                GuardrailKind::Code(_) => {}
            }
            means.push(its);
        }
        let on_steps = app.agents.iter().any(|agent| {
            agent.callbacks.all().next().is_some() || !agent.guardrails.is_empty() || !agent.transfer_rules.is_empty()
        });
        let executions =
            || app.tools.iter().map(|tool| &tool.execution).chain(app.toolsets.iter().map(|set| &set.execution));
        let has_background = executions().any(|execution| execution.asynchronous);
        let on_calls = on_steps || app.sequential_tools || executions().any(|execution| *execution != <_>::default());
        Ok(Self { means, on_steps, on_calls, has_background })
    }

    /// The part of [`Hooks::new`] that needs no key.
    pub(crate) fn check(app: &App) -> Result<(), (String, String)> {
        app.guardrails.iter().try_for_each(|guardrail| match &guardrail.kind {
            GuardrailKind::ContentFilter(filter) => {
                Filters::new(filter).map(drop).map_err(|why| (guardrail.name.clone(), why))
            }
            _ => Ok(()),
        })
    }

    fn bans(&self, guardrail: GuardrailId, side: Side, text: &str) -> bool {
        self.means[guardrail.0].filters.as_ref().is_some_and(|filters| match side {
            Side::Input => filters.input.matches(text),
            Side::Response => filters.response.matches(text),
        })
    }
}

impl Host {
    /// Refuses a caller's variable that would put a banned phrase in a prompt. It outlasts its message, so blocking
    /// that message would not do.
    pub(super) fn guard_variables(&self, variables: &Metadata) -> Result<(), Error> {
        for (name, value) in variables.iter() {
            let readers = self.app.agents.iter().filter(|agent| agent.instruction.uses(name));
            let mut guardrails = readers.flat_map(|agent| &agent.guardrails);
            let text = || value.parse::<String>().unwrap_or_else(|_| value.to_string());
            if let Some(id) = guardrails.find(|id| self.hooks.bans(**id, Side::Input, &text())) {
                tracing::warn!(
                    app = self.app.name,
                    guardrail = self.app[*id].name,
                    name,
                    "a guardrail refused a variable"
                );
                let field = format!("{}.variables.{name}", AgentContext::KEY);
                return Err(Error::invalid(field, "it holds words that this app does not take"));
            }
        }
        Ok(())
    }
}

impl Run<'_> {
    /// A thread's next step, if the app has hooks. Tells whether they took it.
    pub(super) async fn hook_step(&self, thread: ThreadId, agent: AgentId) -> Result<bool, AgentError> {
        if self.host.hooks.on_steps { Box::pin(self.hooked_step(thread, agent)).await } else { Ok(false) }
    }

    /// A tool call, with what comes before and after it.
    pub(super) async fn hook_call(&self, id: CallId, agent: AgentId, request: &ToolCall) -> Progress {
        if self.host.hooks.on_calls {
            Box::pin(self.hooked_call(id, agent, request)).await
        } else {
            self.traced(id, agent, request).await
        }
    }

    /// A question on its way to the user, if there is one. A guardrail may end the pause.
    pub(super) async fn hook_question(&self) {
        if self.host.hooks.on_steps {
            Box::pin(self.guard_question()).await;
        }
    }

    /// Likewise its answer.
    pub(super) async fn hook_answer(&self) {
        if self.host.hooks.on_steps {
            Box::pin(self.guard_answer()).await;
        }
    }

    /// The last word of an agent that no model drives, if the thread has ended with one. A step may take its place.
    pub(super) async fn hook_ending(&self, thread: ThreadId) -> Result<(), AgentError> {
        if self.host.hooks.on_steps { Box::pin(self.hooked_ending(thread)).await } else { Ok(()) }
    }

    /// Whether the session's agent must finish its text before any of it goes out.
    pub(super) fn holds_text(&self) -> bool {
        self.host.hooks.on_steps && {
            let agent = self.session_agent();
            let callbacks = &self.host.app[agent].callbacks;
            !callbacks.after_model.is_empty()
                || !callbacks.after_agent.is_empty()
                || self.guardrails(None, agent).any(|id| self.host.app[id].checks_output())
        }
    }

    /// Passes on a remote agent's or a program's progress note, unless a guardrail may object to it.
    pub(super) async fn pass_note(&self, note: Message) {
        if !self.host.hooks.on_steps || self.lets_note_through(&note.parts) {
            self.task.progress(note).await;
        }
    }

    /// Gives the caller a file or a payload, unless a content filter objects to it.
    pub(super) async fn attach(&self, artifact: &str, part: Part) {
        let text = || readable(std::slice::from_ref(&part));
        if !self.host.hooks.on_steps || self.passes_filters(Side::Response, "a file", text) {
            self.task.output(artifact, vec![part]).await;
        }
    }

    /// Refuses a call whose arguments the caller gets, if a content filter objects to them.
    pub(super) fn guard_arguments(&self, call: &ToolCall) -> Result<(), End> {
        let passes = self.passes_filters(Side::Response, "a call's arguments", || call.arguments.clone());
        if passes { Ok(()) } else { Err(results::error("The call was not made: its arguments hold a banned phrase.")) }
    }

    /// Likewise the result that a caller gives.
    pub(super) fn guard_client_result(&self, result: &Json) -> Result<(), End> {
        let passes = self.passes_filters(Side::Input, "a client function's result", || result.to_string());
        if passes { Ok(()) } else { Err(results::error("The call was made, but its result holds a banned phrase.")) }
    }

    /// Whether a rule keeps the agent's model from handing the session to `target`.
    pub(super) fn bars_transfer(&self, agent: AgentId, target: AgentId) -> bool {
        let mut rules = self.host.app[agent].transfer_rules.iter().filter(|rule| rule.target == target);
        rules.any(|rule| matches!(&rule.kind, TransferKind::BlockedWhile(condition) if self.is_met(condition)))
    }

    /// Whether going straight to the root agent's child could slip past a hook.
    pub(super) fn root_is_gate_to(&self, child: AgentId) -> bool {
        let (root, child) = (&self.host.app[self.host.app.root_agent], &self.host.app[child]);
        root.callbacks.all().next().is_some()
            || !root.transfer_rules.is_empty()
            || root.guardrails.iter().any(|id| !child.guardrails.contains(id))
    }

    fn session_agent(&self) -> AgentId {
        self.host.agent_named(self.turn().thread(None).agent.as_deref())
    }

    /// Names a place in the thread's present step.
    fn site(&self, thread: ThreadId, what: impl std::fmt::Display) -> String {
        let step = self.turn().thread(thread).moves;
        thread.map_or_else(|| format!("step {step}, {what}"), |call| format!("call {call}, step {step}, {what}"))
    }
}
