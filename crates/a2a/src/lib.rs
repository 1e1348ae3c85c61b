//! The [Agent2Agent](https://a2a-protocol.org) (A2A) protocol: its data model, [cards](AgentCard) and a [`Client`].
//!
//! ```no_run
//! use nuncio_a2a::{Client, Message};
//!
//! # async fn ask() -> Result<(), nuncio_a2a::client::ClientError> {
//! let client = Client::new("localhost:8080")?;
//! let mut events = client.stream(Message::user("Is it raining in Oslo?")).await?;
//! while let Some(event) = events.next().await {
//!     println!("{:?}", event?);
//! }
//! # Ok(()) }
//! ```
//!
//! There is one data model, that of A2A 1.0, and its `serde` form is 1.0's JSON. Every other [`Dialect`] is a
//! translation at the edge. The feature `grpc` adds the two dialects of gRPC.
//!
//! Semantic versioning covers what this documentation shows. Hidden items are for Nuncio's other crates, and may
//! change in any release.

mod card;
pub mod client;
mod encoded;
mod error;
mod model;
mod operation;

pub use card::*;
#[doc(inline)]
pub use client::Client;
pub use error::{Error, ErrorCodes, ErrorKind};
pub use model::*;
pub use operation::{
    GetTask, ListPushConfigs, ListTasks, PushAuthentication, PushConfig, PushConfigPage, SendConfiguration,
    SendMessage, TaskPage,
};
#[doc(inline)]
pub use wire::Dialect;

// The codecs, for Nuncio's own server, which depends on this exact version.
#[cfg(feature = "grpc")]
#[doc(hidden)]
pub mod grpc;
#[doc(hidden)]
pub mod wire;
#[doc(hidden)]
pub use {
    encoded::Encoded,
    operation::{Request, Response},
};

/// Compiles the manual's examples. The pages are not in the package, so only a doctest may read them.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/client.md")]
#[doc = include_str!("../../../docs/cards.md")]
struct Manual;
