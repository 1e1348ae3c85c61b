//! A connection to an MCP server that mends itself, and the server's tools as last listed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::Tool;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use super::dial::{Connection, Target};
use crate::app::Mcp;
use crate::model::ToolDeclaration;
use crate::tool::{Function, Functions, Namer, Need};

/// How long prompts wait for a list: from the start of the first try, and of one after a failure.
const FIRST_WAIT: Duration = Duration::from_secs(5);
const LATER_WAIT: Duration = Duration::from_millis(300);

/// Prompts start no try sooner than this after a failure, so that a broken program is not run for each.
const REST: Duration = Duration::from_secs(1);
/// Not every server tells when its tools change.
const LIST_EVERY: Duration = Duration::from_secs(30);
/// `npx` and `uvx` may have to download the server first.
const CONNECT_LIMIT: Duration = Duration::from_secs(120);
const LIST_LIMIT: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 1000;

pub(super) struct Link {
    toolset: String,
    pub(super) target: Target,
    settings: Arc<Mcp>,
    /// The server has announced a change, or a call has gone wrong.
    is_stale: Arc<AtomicBool>,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    connection: Option<Arc<Connection>>,
    /// They are kept while the server is down, so that a call can bring it back.
    functions: Option<Functions>,
    /// Why the last try failed.
    error: Option<String>,
    is_trying: bool,
    /// Until when prompts wait for the try that is under way.
    wait_until: Option<Instant>,
    tried: Option<Instant>,
}

impl State {
    fn open(&self) -> Option<Arc<Connection>> {
        self.connection.clone().filter(|connection| !connection.is_closed())
    }
}

impl Link {
    pub(super) fn new(toolset: &str, settings: &Arc<Mcp>, target: Target) -> Arc<Self> {
        let (toolset, settings) = (toolset.to_owned(), settings.clone());
        Arc::new(Self { toolset, target, settings, is_stale: Arc::default(), state: watch::Sender::default() })
    }

    /// Lets prompts have the tools of another link to the same server until this one has listed its own.
    pub(super) fn borrow_list(&self, other: &Self) {
        let functions = other.state.borrow().functions.clone();
        self.state.send_modify(|state| state.functions = functions);
    }

    /// After a call that went wrong, the connection is tried before it is trusted again.
    pub(super) fn doubt(&self, error: Option<&ServiceError>) {
        if let Some(error) = error {
            self.target.note(error);
            self.is_stale.store(true, Ordering::Relaxed);
        }
    }

    /// The connection, once it has been tried.
    pub(super) async fn mended(self: &Arc<Self>) -> Result<Arc<Connection>, String> {
        self.refresh(Need::Call);
        let _ = self.state.subscribe().wait_for(|state| !state.is_trying).await;
        self.connection().await
    }

    pub(super) async fn functions(self: &Arc<Self>, need: Need) -> Result<Functions, String> {
        self.refresh(need);
        let mut states = self.state.subscribe();
        let wait_until = states.borrow().wait_until;
        if let Some(time) = wait_until {
            let _ = timeout_at(time, states.wait_for(|state| !state.is_trying)).await;
        }
        if need == Need::Call {
            let _ = states.wait_for(|state| state.functions.is_some() || !state.is_trying).await;
        }
        let state = states.borrow();
        state.functions.clone().ok_or_else(|| state.error.clone().unwrap_or_default())
    }

    pub(super) async fn connection(self: &Arc<Self>) -> Result<Arc<Connection>, String> {
        self.refresh(Need::Call);
        let mut states = self.state.subscribe();
        let _ = states.wait_for(|state| state.open().is_some() || !state.is_trying).await;
        let state = states.borrow();
        state.open().ok_or_else(|| state.error.clone().unwrap_or_else(|| "The MCP server has stopped.".into()))
    }

    /// Starts a try on the side, if one is due.
    pub(super) fn refresh(self: &Arc<Self>, need: Need) {
        let now = Instant::now();
        let starts = self.state.send_if_modified(|state| {
            let is_older = |age| state.tried.is_none_or(|tried| now >= tried + age);
            if state.is_trying || need == Need::Prompt && state.error.is_some() && !is_older(REST) {
                return false;
            }
            let wait = match self.is_stale.swap(false, Ordering::Relaxed) {
                _ if state.error.is_some() => LATER_WAIT,
                true => FIRST_WAIT,
                false if state.functions.is_none() => FIRST_WAIT,
                false if state.open().is_none() || is_older(LIST_EVERY) => Duration::ZERO,
                false => return false,
            };
            (state.is_trying, state.wait_until) = (true, Some(now + wait));
            true
        });
        if starts {
            tokio::spawn(self.clone().try_once());
        }
    }

    async fn try_once(self: Arc<Self>) {
        let outcome = self.list_anyhow().await;
        self.state.send_modify(|state| {
            (state.is_trying, state.wait_until, state.tried) = (false, None, Some(Instant::now()));
            match outcome {
                Ok((connection, tools)) => {
                    (state.connection, state.functions, state.error) =
                        (Some(connection), Some(self.name(&tools)), None);
                }
                Err(cause) => {
                    tracing::warn!(toolset = self.toolset, cause, "the MCP server is not available");
                    state.error = Some(format!("The MCP server is not available, so no call was made: {cause}"));
                }
            }
        });
    }

    async fn list_anyhow(&self) -> Result<(Arc<Connection>, Vec<Tool>), String> {
        let open = self.state.borrow().open();
        if let Some(connection) = open {
            match self.list(&connection).await {
                Ok(tools) => return Ok((connection, tools)),
                // Calls under way keep the old connection until they end.
                Err(_) => self.state.send_modify(|state| state.connection = None),
            }
        }
        let connection = timeout(CONNECT_LIMIT, self.target.dial(&self.toolset, &self.is_stale)).await;
        let connection = connection.map_err(|_| format!("it did not answer within {CONNECT_LIMIT:?}"))??;
        self.list(&connection).await.map(|tools| (Arc::new(connection), tools))
    }

    async fn list(&self, connection: &Connection) -> Result<Vec<Tool>, String> {
        let listed = timeout(LIST_LIMIT, connection.service.list_all_tools_with_max_pages(MAX_PAGES)).await;
        let listed = listed.map_err(|_| format!("it did not list its tools within {LIST_LIMIT:?}"))?;
        listed.map(|list| list.items).map_err(|error| self.target.note(&error))
    }

    fn name(&self, tools: &[Tool]) -> Functions {
        let changes = |tool: &Tool| self.settings.overrides.iter().find(|changes| changes.tool == tool.name);
        let names: Vec<&str> =
            tools.iter().map(|tool| changes(tool).and_then(|to| to.name.as_deref()).unwrap_or(&tool.name)).collect();
        let mut namer = Namer::new(&self.toolset, names.iter().copied());
        let function = |(tool, name): (&Tool, &&str)| {
            let description = changes(tool).and_then(|to| to.description.as_deref()).or(tool.description.as_deref());
            let mut schema = (*tool.input_schema).clone();
            // Model APIs want these two, and some refuse `$schema`.
            schema.shift_remove("$schema");
            schema.entry("type").or_insert("object".into());
            schema.entry("properties").or_insert(json!({}));
            // A server may quote its address or a header in either, and they go into prompts.
            let (secrets, schema) = (self.target.secrets.lock(), Value::Object(schema));
            let schema = serde_json::from_str(&secrets.mask_json(&schema.to_string())).unwrap_or(schema);
            let description = secrets.mask_answer(description.unwrap_or_default());
            let declaration = ToolDeclaration::function(namer.name(name), description, schema);
            Function { id: tool.name.to_string(), declaration: declaration.into() }
        };
        tools.iter().zip(&names).map(function).collect()
    }
}
