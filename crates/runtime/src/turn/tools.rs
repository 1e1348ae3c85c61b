//! The functions that an agent's model is offered.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::json;

use super::run::Run;
use crate::app::{Agent, AgentId, App, END_SESSION, TRANSFER_TO_AGENT, Tool, ToolKind};
use crate::model::{ToolDeclaration, request_parameters};
use crate::python::Python;

/// The one argument of an `agentTool`.
pub(super) const REQUEST_ARGUMENT: &str = "request";
/// The one argument of `transfer_to_agent`.
pub(super) const AGENT_ARGUMENT: &str = "agent_name";

impl Run<'_> {
    pub(super) async fn declarations(&self, agent: AgentId) -> Vec<Arc<ToolDeclaration>> {
        let app = &self.host.app;
        let remotes = app[agent].tools.iter().filter_map(|tool| self.host.remotes.get(&app[*tool].name));
        let remotes = remotes.map(|remote| remote.declaration(|| self.options(remote).unwrap_or_default()));
        let mut declarations = join_all(remotes).await;
        declarations.extend_from_slice(&self.host.agents[agent.0].local_tools);
        if !app[agent].transfer_rules.is_empty() {
            declarations.retain(|declaration| declaration.name() != TRANSFER_TO_AGENT);
            declarations.extend(transfer(app, self.transfer_targets(agent).into_iter()).map(Arc::new));
        }
        self.host.toolbox.declare(agent, self, &mut declarations).await;
        declarations
    }

    /// Whom the agent's model may hand the session to just now.
    pub(super) fn transfer_targets(&self, agent: AgentId) -> Vec<AgentId> {
        neighbours(&self.host.app[agent]).filter(|target| !self.bars_transfer(agent, *target)).collect()
    }
}

fn neighbours(agent: &Agent) -> impl Iterator<Item = AgentId> {
    agent.children.iter().copied().chain(agent.parent)
}

/// The declarations that no card can change.
pub(super) fn local(app: &App, agent: &Agent, python: &Python) -> Vec<Arc<ToolDeclaration>> {
    let own = agent.tools.iter().filter_map(|tool| declare(app, &app[*tool], python));
    own.chain(transfer(app, neighbours(agent))).chain(agent.can_end_session.then(end_session)).map(Arc::new).collect()
}

fn declare(app: &App, tool: &Tool, python: &Python) -> Option<ToolDeclaration> {
    let (description, parameters) = match &tool.kind {
        ToolKind::RemoteAgent(_) | ToolKind::OpenApi(_) => return None,
        ToolKind::Python(_) => return python.declaration(&tool.name).cloned(),
        ToolKind::ClientFunction(function) => (&tool.description, function.parameters.to_json_schema()),
        ToolKind::Agent(agent) => {
            let description = if tool.description.is_empty() { &app[*agent].description } else { &tool.description };
            (description, request_parameters(REQUEST_ARGUMENT))
        }
    };
    Some(ToolDeclaration::function(&tool.name, description, parameters))
}

fn transfer(app: &App, targets: impl Iterator<Item = AgentId>) -> Option<ToolDeclaration> {
    let (mut names, mut description) =
        (Vec::new(), String::from("Hands the conversation to another agent, which answers the user from then on."));
    for target in targets.map(|target| &app[target]) {
        description.push_str(format!("\n- {}: {}", target.name, target.description).trim_end_matches([':', ' ']));
        names.push(&target.name);
    }
    let name = json!({"type": "string", "enum": names});
    let parameters = json!({"type": "object", "properties": {AGENT_ARGUMENT: name}, "required": [AGENT_ARGUMENT]});
    (!names.is_empty()).then(|| ToolDeclaration::function(TRANSFER_TO_AGENT, description, parameters))
}

fn end_session() -> ToolDeclaration {
    let properties = json!({
        "reason": {"type": "string", "description": "Why the session ends."},
        "session_escalated": {"type": "boolean", "description": "Whether a person must take over."},
    });
    let parameters = json!({"type": "object", "properties": properties, "required": ["reason"]});
    ToolDeclaration::function(END_SESSION, "Ends the session. The user can send nothing more.", parameters)
}
