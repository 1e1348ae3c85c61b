//! `mcpToolset`: the tools of an MCP server, over stdio or Streamable HTTP.

mod address;
mod content;
mod courier;
mod dial;
mod failure;
mod link;
mod pool;
mod process;

use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::HeaderMap;
use nuncio_a2a::client::{Http, Secrets};
use nuncio_a2a::{Json, Metadata};
use rmcp::model::CallToolRequestParams;
use serde_json::{Map, Value};

use self::address::Address;
use self::dial::{Place, Target};
use self::link::Link;
use self::pool::{Pool, Visit};
use self::process::Launcher;
use super::{Attempt, Context, Failure, Functions, Need, Toolset, masked};
use crate::app::{Mcp, McpTransport};
use crate::telemetry::carry_trace;

pub(super) struct McpTools {
    server: Server,
    pool: Pool,
}

enum Server {
    Program(Arc<Launcher>),
    Address(Box<Address>),
}

impl McpTools {
    pub(super) async fn new(name: &str, settings: &Arc<Mcp>, http: &Http) -> Result<Self, String> {
        let pool = Pool::new(name, settings);
        let server = match &settings.transport {
            McpTransport::Stdio(program) => {
                program.check().await.map_err(|error| error.to_string())?;
                let launcher = Launcher::new(program, http.limits().reply_size);
                link_to_program(&pool, &Visit::default(), &launcher).await.refresh(Need::Prompt);
                Server::Program(launcher)
            }
            McpTransport::Http(url, access) => {
                Server::Address(Address::new(url, super::credentials(http, access, url).await?)?.into())
            }
        };
        Ok(Self { server, pool })
    }

    async fn link(&self, visit: &Visit, context: &dyn Context) -> Result<Arc<Link>, String> {
        match &self.server {
            Server::Program(launcher) => Ok(link_to_program(&self.pool, visit, launcher).await),
            Server::Address(address) => address.link(&self.pool, visit, context).await,
        }
    }
}

async fn link_to_program(pool: &Pool, visit: &Visit, launcher: &Arc<Launcher>) -> Arc<Link> {
    let target = || Target::new(Place::Program(launcher.clone()), Secrets::default(), Instant::now());
    pool.link(Vec::new(), visit, target).await
}

impl Toolset for McpTools {
    fn functions<'a>(&'a self, context: &'a dyn Context, need: Need) -> BoxFuture<'a, Result<Functions, String>> {
        async move {
            let visit = self.pool.visit(context, false);
            let link = self.link(&visit, context).await?;
            match link.functions(need).await {
                Err(_) if link.target.is_refused() => self.link(&visit, context).await?.functions(need).await,
                outcome => outcome,
            }
        }
        .boxed()
    }

    fn prepare<'a>(
        &'a self,
        id: &'a str,
        arguments: &'a Metadata,
        context: &'a dyn Context,
    ) -> BoxFuture<'a, Result<Attempt<'a>, String>> {
        async move {
            let arguments = Json::new(arguments).and_then(|arguments| arguments.parse());
            let arguments = arguments.map_err(|error| format!("Bad arguments: {error}."))?;
            let mut request = CallToolRequestParams::new(id.to_owned()).with_arguments(arguments);
            request.meta = trace().and_then(|trace| serde_json::from_value(trace).ok());
            let visit = self.pool.visit(context, true);
            let mut link = self.link(&visit, context).await?;
            let connection = match link.connection().await {
                Err(_) if link.target.is_refused() => {
                    link = self.link(&visit, context).await?;
                    link.connection().await?
                }
                outcome => outcome?,
            };
            // When this is dropped, the library tells the server that the call is canceled.
            let attempt = async move {
                let mut result = connection.service.call_tool(request.clone()).await;
                if result.as_ref().is_err_and(failure::is_turned_away) {
                    link.doubt(result.as_ref().err());
                    link = self.link(&visit, context).await.map_err(Failure::Known)?;
                    let mended = link.mended().await.map_err(Failure::Known)?;
                    if !Arc::ptr_eq(&mended, &connection) {
                        result = mended.service.call_tool(request).await;
                    }
                }
                link.doubt(result.as_ref().err());
                let secrets = link.target.secrets.lock().clone();
                masked(result.map_err(|error| failure::of_call(&error)).and_then(content::read), &secrets)
            };
            Ok(attempt.boxed())
        }
        .boxed()
    }
}

/// MCP carries a trace in a request's `_meta`, whatever the transport.
fn trace() -> Option<Value> {
    let mut headers = HeaderMap::new();
    carry_trace(&mut headers);
    let members = headers.iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
    Some(members.collect::<Map<_, _>>()).filter(|members| !members.is_empty()).map(Value::Object)
}
