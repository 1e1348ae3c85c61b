//! From a loaded app to one that a server can serve.

use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use nuncio_a2a::client::{Http, Limits};
use tokio::sync::watch;
use url::Url;

use crate::app::{AgentKind, App, ToolKind};
use crate::card;
use crate::inspect::Inspector;
use crate::mcp_server::McpServer;
use crate::model::Connector;
use crate::python::Python;
use crate::remote::RemoteAgent;
use crate::secret::Secret;
use crate::session_api::SessionApi;
use crate::skills::QuerySkill;
use crate::tool::Toolbox;
use crate::transcriber::Transcriber;
use crate::turn::{Hooks, Host, Parts};

/// Runs apps. They share its connections and its Google credentials. The [crate's page](crate) has an example.
pub struct Runtime {
    http: Http,
    models: Connector,
    question_lifetime: Duration,
    transcriber: Transcriber,
    allows_fakes: bool,
}

/// Why an app cannot be run: a key, a secret or a program is missing, say. It names the part of the app at fault.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct HostError(String);

impl HostError {
    fn of_part(app: &App, kind: &str, name: &str, cause: impl Display) -> Self {
        Self(format!("app {:?}, {kind} {name:?}: {cause}", app.name))
    }

    fn of_code(app: &App, cause: String) -> Self {
        Self(format!("app {:?}: {cause}", app.name))
    }
}

/// Compiles an app's Python and its content filters, and runs nothing of the app's.
pub async fn check_code(app: &App) -> Result<(), HostError> {
    Hooks::check(app).map_err(|(name, cause)| HostError::of_part(app, "guardrail", &name, cause))?;
    Python::check(app, Limits::default().reply_size).await.map_err(|cause| HostError::of_code(app, cause))
}

impl Runtime {
    /// A runtime with the default limits. It dials nothing.
    pub fn new() -> Result<Self, HostError> {
        Self::with_limits(Limits::default())
    }

    /// A runtime that holds remote agents to these limits.
    pub fn with_limits(limits: Limits) -> Result<Self, HostError> {
        let http = Http::new(limits).map_err(|error| HostError(error.to_string()))?;
        Ok(Self {
            models: Connector::new(http.clone()),
            http,
            question_lifetime: Duration::from_hours(24),
            transcriber: Transcriber::default(),
            allows_fakes: false,
        })
    }

    /// How long a question waits for its answer. 24 hours by default.
    pub fn question_lifetime(mut self, lifetime: Duration) -> Self {
        self.question_lifetime = lifetime;
        self
    }

    /// Lets anyone who can call an app without `callers` switch its tool fakes on. Otherwise only the operator can,
    /// since a fake may stand in for a check.
    pub fn allow_tool_fakes(mut self, allow: bool) -> Self {
        self.allows_fakes = allow;
        self
    }

    /// Lets apps take speech, through the server of OpenAI's transcription API at `base_url`.
    pub async fn transcribe_with(
        mut self,
        base_url: &Url,
        model: &str,
        key: Option<Secret>,
    ) -> Result<Self, HostError> {
        let transcriber = Transcriber::new(&self.http, base_url, model, key).await;
        self.transcriber = transcriber.map_err(|cause| HostError(format!("transcription: {cause}")))?;
        Ok(self)
    }

    /// What turns speech into text for the apps.
    #[doc(hidden)]
    pub fn transcriber(&self) -> &Transcriber {
        &self.transcriber
    }

    /// Checks that the app's keys and secrets are there, and makes its card. Remote cards are fetched when needed.
    pub async fn host(&self, app: App) -> Result<nuncio_server::App, HostError> {
        let (name, callers) = (app.name.clone(), app.callers.clone());
        let guarded = crate::callers::guard(self.unguarded(app).await?, callers, &self.http).await;
        guarded.map_err(|cause| HostError(format!("app {name:?}, callers: {cause}")))
    }

    async fn unguarded(&self, app: App) -> Result<nuncio_server::App, HostError> {
        let started = Python::start(&app, self.http.limits().reply_size).await;
        let python = started.map_err(|cause| HostError::of_code(&app, cause))?;
        let hooks = Hooks::new(&app, &self.models).await;
        let hooks = hooks.map_err(|(name, cause)| HostError::of_part(&app, "guardrail", &name, cause))?;
        let (mut models, mut remotes) = (Vec::new(), HashMap::new());
        for agent in &app.agents {
            let unusable = |cause: String| HostError::of_part(&app, "agent", &agent.name, cause);
            models.push(self.models.connect(&agent.model).await.map_err(|error| unusable(error.to_string()))?);
            if let AgentKind::Command(command) = &agent.kind {
                command.program.check().await.map_err(|error| unusable(error.to_string()))?;
            }
            if let Some((tool, settings)) = agent.remote() {
                remotes
                    .insert(tool.name.clone(), RemoteAgent::new(&self.http, tool, settings).await.map_err(unusable)?);
            }
        }
        for tool in &app.tools {
            let ToolKind::RemoteAgent(settings) = &tool.kind else { continue };
            let unusable = |cause| HostError::of_part(&app, "tool", &tool.name, cause);
            remotes.insert(tool.name.clone(), RemoteAgent::new(&self.http, tool, settings).await.map_err(unusable)?);
        }
        let toolbox = Toolbox::new(&app, &self.http).await;
        let toolbox = toolbox.map_err(|(name, cause)| HostError::of_part(&app, "tool", &name, cause))?;
        let (cards, card) = watch::channel(card::of(&app));
        let parts = Parts {
            models,
            remotes,
            toolbox,
            python,
            hooks,
            allows_fakes: self.allows_fakes && app.callers.is_empty(),
        };
        let host = Host::new(app, parts, self.question_lifetime, self.http.clone(), card.clone());
        let (app, query) = (host.app(), QuerySkill::of(&host));
        if let Some((remote, options)) = app[app.root_agent].remote().and_then(|(tool, _)| host.remote(&tool.name)) {
            card::follow(app, cards, &remote, options).await;
        }
        let inspector = Inspector::of(&host);
        let (id, first) = (app.name.clone(), card.borrow().clone());
        Ok(nuncio_server::App::new(&id, first, host)
            .with_card_updates(card)
            .with_method(query)
            .with_attachment(inspector)
            .with_endpoint(SessionApi(self.transcriber.clone()))
            .with_endpoint(McpServer))
    }
}
