//! The server over real sockets, as a client of A2A sees it.

mod callers;
mod cards;
mod changes;
#[cfg(feature = "postgres")]
mod database;
#[cfg(feature = "grpc")]
mod grpc;
mod issuer;
mod lapses;
mod limits;
mod older;
mod push;
#[cfg(feature = "postgres")]
mod replicas;
mod requests;
mod restart;
mod retention;
mod streams;
mod support;
mod tasks;
mod tls;
mod tokens;
mod turns;
