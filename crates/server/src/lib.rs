//! A durable A2A server. Implement [`Agent`], and a [`Server`] speaks every version and binding for it on one port,
//! and stores each task before it says a word about it.
//!
//! ```no_run
#![doc = include_str!("../examples/shout.rs")]
//! ```
//!
//! The feature `grpc` adds that binding, and `postgres` that [`Store`].
//!
//! Semantic versioning covers what this documentation shows. Hidden items are for Nuncio's other crates, and may
//! change in any release.

mod agent;
mod app;
mod auth;
mod endpoint;
mod engine;
mod front;
mod limits;
mod method;
mod metrics;
mod operator;
mod push;
mod rename;
mod server;
mod service;
mod store;
mod tls;

pub use agent::{Agent, AgentError, Outcome};
pub use app::App;
pub use auth::{ApiKeys, Authenticator, Caller, GoogleAccessTokens, Oidc, Refusal};
pub use engine::{Chunk, Journals, Session, TaskHandle, Trigger};
pub use limits::Limits;
pub use metrics::write_metrics;
pub use push::{AllowedWebhook, PushReceiver};
pub use server::{Replacer, Running, Server, StartError};
pub use store::{Store, StoreError};
pub use tls::Tls;
// For the session API, the MCP server and the console, whose crates depend on this exact version.
#[doc(hidden)]
pub use {
    endpoint::{Endpoint, Line},
    engine::{Dossier, Found, Search},
    method::Method,
    operator::{Operator, OperatorRoute},
    push::Delivery,
    store::Usage,
};

/// Compiles the manual's examples. The page is not in the package, so only a doctest may read it.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;

/// An error and each of its sources, on one line.
fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
