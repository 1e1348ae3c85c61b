//! How much a server takes.

use std::time::Duration;

/// What a [server](crate::Server::limits) takes before it refuses. Each limit is for one process.
///
/// Of running tasks, webhooks and the memory for bodies, a caller may hold no more than it leaves free. That
/// does not hold where the server's only app has no authenticator, since it then has one caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most bytes in a request's body. 32 MiB by default.
    pub body_size: usize,
    /// The deepest nesting of JSON. 64 by default.
    pub json_depth: usize,
    /// The most bytes in all bodies that are being read, and again in those over 64 KiB whose tasks are in memory.
    /// One body always fits. 512 MiB by default.
    pub body_memory: usize,
    /// About the most bytes in one task's messages and output, counting output that was replaced. A message past that
    /// is refused, and output past that fails the task. 280 MiB by default, which every store can hold.
    pub task_size: usize,
    /// How long a client has for its first request's head, for each 64 KiB of a body, and to take any of a reply that
    /// is ready. 30 seconds by default.
    pub client_timeout: Duration,
    /// How long a connection stays open between requests. By default 620 seconds, which is longer than the usual load
    /// balancers keep one, so that they are the ones to close it.
    pub idle_timeout: Duration,
    /// The most connections. 50,000 by default.
    pub connections: usize,
    /// The most open streams. 40,000 by default.
    pub streams: usize,
    /// The most open streams of one caller to one app. 20,000 by default.
    pub streams_per_caller: usize,
    /// The most requests in a second from one caller to one app. They may all come at once. 200,000 by default.
    pub requests_per_second: u32,
    /// The most tasks that run or wait for their turn. One that waits for an answer does not count. 50,000 by default.
    pub running_tasks: usize,
    /// The most turns that wait in one session, and the most messages that wait for one task. 100 by default.
    pub queued_turns: usize,
    /// The most push configs that are being served: those of running tasks, and those with events yet to deliver. Each
    /// keeps its task in memory. 50,000 by default.
    pub webhooks: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_size: 32 << 20,
            json_depth: 64,
            body_memory: 512 << 20,
            task_size: 280 << 20,
            client_timeout: Duration::from_secs(30),
            idle_timeout: Duration::from_secs(620),
            connections: 50_000,
            streams: 40_000,
            streams_per_caller: 20_000,
            requests_per_second: 200_000,
            running_tasks: 50_000,
            queued_turns: 100,
            webhooks: 50_000,
        }
    }
}
