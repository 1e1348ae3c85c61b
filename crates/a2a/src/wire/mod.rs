//! The JSON dialects: requests, replies, events and errors as bytes.
//!
//! A server hands a request to [`read_request`] and answers through the [`Responder`] that it gets, so it never
//! learns which version its caller speaks. Nothing here does I/O.

mod dialect;
pub(crate) mod fault;
pub(crate) mod headers;
mod json_rpc;
pub(crate) mod older;
pub(crate) mod outgoing;
pub(crate) mod parse;
mod push;
pub(crate) mod reply;
mod request;
mod responder;
mod rest;
mod write;

pub use dialect::Dialect;
pub use headers::{check_version, requested_extensions};
pub use parse::{check_depth, read_json};
pub use push::read_push;
pub use request::{Call, read_request};
pub use responder::Responder;
#[cfg(feature = "grpc")]
pub(crate) use {dialect::Operation, parse::excerpt};

pub use crate::model::text::write_json;
