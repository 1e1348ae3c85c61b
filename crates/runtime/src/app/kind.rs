//! The kinds of agent.

use std::time::Duration;

use nuncio_a2a::ContextId;

use super::{Agent, RemoteAgentTool, Tool, ToolKind, VariableId};
use crate::child::Program;

/// What deals with an agent's messages.
#[derive(Debug, Clone)]
pub(crate) enum AgentKind {
    /// Its model, with its instruction and tools.
    Model,
    /// `remoteA2aAgent`: an agent elsewhere.
    Remote(Box<RemoteA2aAgent>),
    /// `commandAgent`: a program.
    Command(Box<CommandAgent>),
}

/// An agent that hands its conversation to a remote one.
#[derive(Debug, Clone)]
pub(crate) struct RemoteA2aAgent {
    /// How it is called: always a stateful [`ToolKind::RemoteAgent`], under a name that no declared tool can have.
    pub(crate) tool: Tool,
    /// The `contextId` to call it with, in place of one for each session.
    pub(crate) context: Option<ContextSource>,
}

/// Where a remote agent's `contextId` comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum ContextSource {
    /// The app file.
    Fixed(ContextId),
    /// `$context.variables.NAME`
    Variable(VariableId),
}

/// An agent that runs a program for each message.
#[derive(Debug, Clone)]
pub(crate) struct CommandAgent {
    /// What it runs.
    pub(crate) program: Program,
    /// The program reads and writes JSON lines, and not plain text.
    pub(crate) json_lines: bool,
    /// How long one message may take, not counting time spent waiting for the user.
    pub(crate) timeout: Duration,
    /// A run that may have begun is safe to repeat.
    pub(crate) idempotent: bool,
}

impl Agent {
    /// How it reaches its remote agent, if it has one.
    pub(crate) fn remote(&self) -> Option<(&Tool, &RemoteAgentTool)> {
        let AgentKind::Remote(remote) = &self.kind else { return None };
        let ToolKind::RemoteAgent(settings) = &remote.tool.kind else { return None };
        Some((&remote.tool, settings))
    }

    /// About how many bytes of a tool's result its model is given.
    pub(crate) fn result_room(&self) -> usize {
        self.prompt_budget.saturating_mul(2).max(4096)
    }
}
