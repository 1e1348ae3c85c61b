//! A stream that stays open, on a connection of its own.

use anyhow::{Context, Result, ensure};
use futures_util::{FutureExt, TryStreamExt};
use hyper::body::Incoming;
use serde_json::Value;
use sse_stream::SseStream;

use crate::calls::{rpc_request, send_params};
use crate::connection::{Connection, Protocol, in_time};
use crate::process::Process;
use crate::replies::{COMPLETED, result};

/// Keeps each echo agent working for longer than a run.
const HOLD: &str = "stay working 3600";

pub struct Stream {
    events: SseStream<Incoming>,
    _connection: Connection,
}

impl Stream {
    /// Starts a task that goes on working, and gives its id too.
    pub async fn hold(server: &Process) -> Result<(Self, String)> {
        Self::open(server, "SendStreamingMessage", &send_params(HOLD, "")).await
    }

    pub async fn subscribe(server: &Process, task: &str) -> Result<Self> {
        let (stream, found) = Self::open(server, "SubscribeToTask", &format!(r#"{{"id":"{task}"}}"#)).await?;
        ensure!(found == task, "subscribed to task {task} and got {found}");
        Ok(stream)
    }

    async fn open(server: &Process, method: &str, params: &str) -> Result<(Self, String)> {
        let mut connection = Connection::open(server, Protocol::Http1).await?;
        let reply = in_time(connection.send(rpc_request(Some("1.0"), "/", method, params)?)).await?;
        let mut stream = Self { events: SseStream::new(reply.into_body()), _connection: connection };
        let first = in_time(stream.next()).await?;
        // The official SDK opens with the agent's first event.
        let task = first["task"]["id"].as_str().or(first["statusUpdate"]["taskId"].as_str());
        Ok((stream, task.with_context(|| format!("the stream opens with {first}"))?.to_owned()))
    }

    async fn next(&mut self) -> Result<Value> {
        loop {
            if let Some(data) = self.events.try_next().await?.context("the stream has ended")?.data {
                return result(data.as_bytes());
            }
        }
    }

    /// Reads what has come so far, which must be neither an error nor the end.
    pub fn expect_open(&mut self) -> Result<()> {
        while self.next().now_or_never().transpose()?.is_some() {}
        Ok(())
    }

    pub async fn expect_completion(mut self) -> Result<()> {
        while in_time(self.next()).await?["statusUpdate"]["status"]["state"] != COMPLETED {}
        Ok(())
    }
}
