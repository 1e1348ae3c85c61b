//! Agents that delegate over A2A. [Load](app::load) an app file, and a [`Runtime`] makes it an app that a
//! [`nuncio_server::Server`] can serve.
//!
//! ```no_run
//! use nuncio_runtime::{Runtime, app};
//! use nuncio_server::Server;
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let loaded = app::load("app.yaml".as_ref(), &app::Overrides::default())?;
//!     let app = Runtime::new()?.host(loaded.app).await?;
//!     Server::new(app).start("127.0.0.1:8080").await?.until_interrupted().await?;
//!     Ok(())
//! }
//! ```
//!
//! Three parts are of use without an app file: [`remote::Reply`] reads any agent's reply, [`AgentContext`] reads and
//! writes session variables, and [`McpServer`] serves an agent of your own over MCP.
//!
//! Items that these pages do not show are there for the `nuncio` binary, and may change in any release.

mod agent_context;
pub mod app;
mod callers;
mod card;
mod child;
mod credentials;
mod host;
#[doc(hidden)]
pub mod inspect;
mod instruction;
mod mcp_server;
mod model;
mod python;
pub mod remote;
pub mod secret;
mod session_api;
mod skills;
mod telemetry;
mod tool;
mod transcriber;
mod turn;

pub use agent_context::AgentContext;
pub use host::{HostError, Runtime, check_code};
pub use mcp_server::McpServer;
pub use telemetry::write_metrics;
#[doc(hidden)]
pub use transcriber::Transcriber;
pub use turn::USAGE;
