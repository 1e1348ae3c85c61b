//! The rows of the report, by group.

use crate::apps::{App, Credential};
use crate::calls::Dialect;
use crate::inputs::Input;
use crate::load::CONNECTIONS;
use crate::sample::Metric::{self, *};
use crate::servers::Server::{self, *};
use crate::work::Work;

pub struct Group {
    pub name: &'static str,
    pub caption: &'static str,
    /// One table for each set of measures. A row shows those that it has.
    pub tables: &'static [&'static [Metric]],
    pub scenarios: &'static [Scenario],
}

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    pub title: &'static str,
    pub servers: &'static [Server],
    pub app: App,
    pub work: Work,
    /// The scenario that it is compared with, on the same server. With none, peers are compared with Nuncio.
    pub base: Option<&'static str>,
    pub connections: usize,
    pub both_cores: bool,
    pub slow_fsync: bool,
    /// Whether it runs in every round. The others take long, or average over much work already.
    pub repeats: bool,
}

pub const SOAK: &str = "soak";

const OURS: &[Server] = &[Memory, Sqlite];
const RUST: &[Server] = &[Memory, Sqlite, Official, Community];
const ALL_RUST: &[Server] = &[Memory, Sqlite, Official, OfficialMimalloc, Community];
const LATENCY: &[Metric] = &[Rate, P50, P99];
const DELEGATING: App = App::Delegating { tools: 1 };
const SMALL_SEND: Work = send(Dialect::Rpc1_0);
const CHUNKS: Work = Work::Stream { chunks: 1_000 };

#[rustfmt::skip]
pub const GROUPS: &[Group] = &[
    Group { name: "peers", caption: "An echo agent", tables: &[&[Cpu, Resident], LATENCY], scenarios: &[
        row("send", "Send 200 B", SMALL_SEND).on(ALL_RUST),
        row("send-100k", "Send 100 KB", Work::Send { dialect: Dialect::Rpc1_0, bytes: 100_000, count: 1_500 }).on(ALL_RUST),
        row("get", "GetTask", Work::Get).on(ALL_RUST),
        row("stream-100", "Chunk of a 100-chunk stream", Work::Stream { chunks: 100 }).on(RUST),
        row("stream-10k", "Chunk of a 10,000-chunk stream", Work::Stream { chunks: 10_000 }).on(RUST),
        row("list", "First page of a list of 100,000 tasks", Work::List { tasks: 100_000 })
            .on(&[Memory, Sqlite, Official, Community, CommunitySqlite]).once(),
        row("resident-200k", "After 200,000 tasks", Work::Resident { tasks: 200_000 }).on(RUST).once(),
    ] },
    Group { name: "durable", caption: "An echo agent on a store that outlives it", tables: &[&[Cpu, Rate, P50, P99]], scenarios: &[
        row("send-durable", "Send 200 B, durably", SMALL_SEND).on(&[Sqlite, Postgres, CommunitySqlite, CommunityPostgres]),
    ] },
    Group { name: "idle", caption: "Streams on which nothing happens", tables: &[&[PerStream]], scenarios: &[
        row("subscribers", "2,000 subscriptions to one working task", Work::Subscribers { streams: 2_000 })
            .on(ALL_RUST).once(),
        row("held-sends", "2,000 streams, each with a working task", Work::HeldSends { streams: 2_000 })
            .on(ALL_RUST).once(),
    ] },
    Group { name: "delegation", caption: "A turn with two model calls and one tool call", tables: &[&[Cpu], LATENCY], scenarios: &[
        turn("turn", "Delegated turn in a fresh session", Work::Turn).on(&[Sqlite, Adk]),
        turn("session", "Mean turn of a 100-turn session", Work::Session { turns: 100 }).on(&[Sqlite, Adk]).at(1).once(),
        turn("run-session", "The first through `runSession`", Work::RunSession).beside("turn"),
        turn("python", "The first with a Python tool", Work::Turn).of(App::Python).beside("turn"),
    ] },
    Group { name: "dialects", caption: "A send of 200 B in each dialect", tables: &[&[Cpu]], scenarios: &[
        row("rpc-1.0", "1.0 JSON-RPC", SMALL_SEND),
        row("rest-1.0", "1.0 HTTP+JSON", send(Dialect::Rest1_0)).beside("rpc-1.0"),
        row("grpc-1.0", "1.0 gRPC", send(Dialect::Grpc1_0)).beside("rpc-1.0"),
        row("rpc-0.3", "0.3 JSON-RPC", send(Dialect::Rpc0_3)).beside("rpc-1.0"),
        row("rest-0.3", "0.3 HTTP+JSON", send(Dialect::Rest0_3)).beside("rpc-1.0"),
        row("grpc-0.3", "0.3 gRPC", send(Dialect::Grpc0_3)).beside("rpc-1.0"),
        row("rpc-0.1", "0.1 JSON-RPC", send(Dialect::Rpc0_1)).beside("rpc-1.0"),
    ] },
    Group { name: "features", caption: "The gateway, MCP, push and authentication", tables: &[&[Cpu]], scenarios: &[
        row("direct", "Send 200 B to the echo agent", SMALL_SEND),
        row("gateway", "The same through the gateway", SMALL_SEND).of(App::Gateway).beside("direct"),
        row("mcp", "The same through MCP", Work::Mcp).beside("direct"),
        row("push", "The same with a webhook", Work::Push).beside("direct"),
        row("direct-chunk", "Chunk of a 1,000-chunk stream", CHUNKS),
        row("gateway-chunk", "The same through the gateway", CHUNKS).of(App::Gateway).beside("direct-chunk"),
        row("open", "Send 200 B to a router app", Work::Greet).of(App::Guarded(None)),
        row("api-key", "The same with an API key", Work::Greet).of(App::Guarded(Some(Credential::Key))).beside("open"),
        row("oidc", "The same with an RS256 token", Work::Greet).of(App::Guarded(Some(Credential::Token))).beside("open"),
    ] },
    Group { name: "inputs", caption: "Other content than plain English", tables: &[&[Cpu]], scenarios: &[
        row("scripts", "Send 10 KB in five scripts", Work::SendParts(Input::Scripts(10_000))).on(RUST).once(),
        row("escapes", "Send 10 KB full of escapes", Work::SendParts(Input::Escapes(10_000))).on(RUST).once(),
        row("data", "Send a data part of 10 KB", Work::SendParts(Input::Data(10_000))).on(RUST).once(),
        row("file", "Send a file of 100 KB", Work::SendParts(Input::File(100_000))).on(RUST).once(),
    ] },
    Group { name: "load", caption: "A send of 200 B under other conditions", tables: &[&[Cpu, Rate, P50, P99]], scenarios: &[
        row("connections-1", "One connection", SMALL_SEND).on(RUST).at(1).once(),
        row("connections-32", "32 connections", LONG_SEND).on(RUST).once(),
        row("connections-1000", "1,000 connections", LONG_SEND).on(RUST).at(1_000).once(),
        Scenario { both_cores: true, ..row("both-cores", "32 connections, both cores", LONG_SEND).on(RUST).once() },
        slow_disk("fsync-1", "fsync 5 ms slower, one connection").at(1).beside("connections-1"),
        slow_disk("fsync-32", "fsync 5 ms slower, 32 connections").beside("connections-32"),
        slow_disk("fsync-1000", "fsync 5 ms slower, 1,000 connections").at(1_000).beside("connections-1000"),
    ] },
    Group { name: "programs", caption: "Start-up and clients", tables: &[&[Start, Resident, Elapsed, ClientCpu]], scenarios: &[
        row("start-echo", "An idle echo agent", Work::Start),
        row("start-app", "An idle app with a model and a remote agent", Work::Start).of(DELEGATING),
        row("cli-version", "`nuncio --version`", Work::VersionCommand).on(&[Memory]).once(),
        row("cli-send", "`nuncio send`", Work::SendCommand).on(&[Memory]).once(),
        row("client", "Send 200 B with the client library", Work::ClientLibrary).on(&[Memory]),
    ] },
    Group {
        name: "deep",
        caption: "The usual size, and ten times that",
        tables: &[&[Cpu, P99, PageCpu, AnswerCpu, Start, PerStream, Resident, Peak, Store]],
        scenarios: &[
            deep("tasks-100k", "Send 200 B while 100,000 tasks expire", Work::Retention { tasks: 100_000 }).of(App::Echo),
            deep("tasks-1m", "The same with 1,000,000", Work::Retention { tasks: 1_000_000 }).of(App::Echo).beside("tasks-100k"),
            deep("turns-100", "Mean turn of a 100-turn session", Work::Session { turns: 100 }).at(1),
            deep("turns-1000", "The same with 1,000", Work::Session { turns: 1_000 }).at(1).beside("turns-100"),
            deep("tools-20", "Turn of an agent with 20 tools", Work::Turn).of(App::Delegating { tools: 20 }),
            deep("tools-200", "The same with 200", Work::Turn).of(App::Delegating { tools: 200 }).beside("tools-20"),
            deep("file-2m", "Send a file of 2 MB", Work::SendParts(Input::File(2_000_000))).of(App::Echo).at(1),
            deep("file-20m", "The same with 20 MB", Work::SendParts(Input::File(20_000_000))).of(App::Echo).at(1).beside("file-2m"),
            deep("streams-1k", "1,000 open streams", Work::Watchers { streams: 1_000 }),
            deep("streams-10k", "The same with 10,000", Work::Watchers { streams: 10_000 }).beside("streams-1k"),
            deep("questions-10k", "10,000 waiting questions", Work::Questions { count: 10_000 }),
            deep("questions-100k", "The same with 100,000", Work::Questions { count: 100_000 }).beside("questions-10k"),
        ],
    },
    Group { name: SOAK, caption: "Growth under a steady load", tables: &[&[ResidentDrift, StoreDrift]], scenarios: &[
        deep("mixed", "20 minutes of mixed calls", Work::Soak),
    ] },
];

/// Enough calls for each of 1,000 connections to make many.
const LONG_SEND: Work = Work::Send { dialect: Dialect::Rpc1_0, bytes: 200, count: 100_000 };

const fn send(dialect: Dialect) -> Work {
    Work::Send { dialect, bytes: 200, count: 20_000 }
}

const fn row(name: &'static str, title: &'static str, work: Work) -> Scenario {
    let (servers, app, connections) = (OURS, App::Echo, CONNECTIONS);
    Scenario {
        name,
        title,
        servers,
        app,
        work,
        base: None,
        connections,
        both_cores: false,
        slow_fsync: false,
        repeats: true,
    }
}

const fn turn(name: &'static str, title: &'static str, work: Work) -> Scenario {
    row(name, title, work).of(DELEGATING).on(&[Sqlite])
}

const fn deep(name: &'static str, title: &'static str, work: Work) -> Scenario {
    turn(name, title, work).once()
}

const fn slow_disk(name: &'static str, title: &'static str) -> Scenario {
    Scenario { slow_fsync: true, ..row(name, title, LONG_SEND).on(&[Sqlite]).once() }
}

impl Scenario {
    const fn on(self, servers: &'static [Server]) -> Self {
        Self { servers, ..self }
    }

    const fn of(self, app: App) -> Self {
        Self { app, ..self }
    }

    const fn at(self, connections: usize) -> Self {
        Self { connections, ..self }
    }

    const fn beside(self, base: &'static str) -> Self {
        Self { base: Some(base), ..self }
    }

    const fn once(self) -> Self {
        Self { repeats: false, ..self }
    }
}
