//! The commands that call an agent, by the A2A project's CLI specification. Section numbers here are its own.

pub(crate) mod card;
pub(crate) mod config;
pub(crate) mod connection;
pub(crate) mod credentials;
pub(crate) mod download;
mod login;
pub(crate) mod parts;
pub(crate) mod printer;
mod push;
pub(crate) mod reach;
pub(crate) mod send;
mod task;
mod tokens;
pub(crate) mod trouble;
mod wire_log;

use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand};
use jiff::SignedDuration;
use nuncio_a2a::Client;

use self::connection::Connection;
use self::printer::{Format, Printer};
use self::reach::Reach;
use self::trouble::{Code, Trouble};
use crate::terminal::note;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Send a message to an agent of any A2A version, and wait for its answer
    Send(Call<send::Send>),
    /// Read an agent's card
    #[command(subcommand)]
    Card(CardCommand),
    /// Read, follow, cancel and list an agent's tasks
    #[command(subcommand)]
    Task(task::Command),
    /// Get and keep OAuth tokens for an agent
    #[command(subcommand)]
    Auth(login::Command),
}

#[derive(Subcommand)]
pub(crate) enum CardCommand {
    /// Find the card and print it
    Get(Call<card::Get>),
}

impl Command {
    pub(crate) async fn run(self) -> Result<(), Trouble> {
        match self {
            Self::Send(call) => call.run().await,
            Self::Card(CardCommand::Get(call)) => call.run().await,
            Self::Task(command) => command.run().await,
            Self::Auth(command) => command.run().await,
        }
    }
}

/// What one command does.
pub(crate) trait Action: Args {
    async fn run(self, session: &mut Session) -> Result<(), Trouble>;
}

/// An action with the flags that all of them share.
#[derive(Args)]
pub(crate) struct Call<A: Action> {
    #[command(flatten)]
    action: A,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Args)]
#[command(next_help_heading = "Agent and output")]
pub(crate) struct Shared {
    /// The agent: its address, its card's address, or a file that holds its card
    #[arg(short, long, env = "A2ACLI_AGENT_CARD", value_name = "URL_OR_FILE")]
    agent_card: Option<String>,
    /// How to print the result
    #[arg(short, long, env = "A2ACLI_OUTPUT", value_name = "FORMAT", ignore_case = true, default_value = "text")]
    output: Format,
    /// Print each event as it comes; with -o json, one line for each
    #[arg(long)]
    stream: bool,
    /// Show each part by itself, with its type and metadata, and the history
    #[arg(long, env = "A2ACLI_VERBOSE", value_parser = BoolishValueParser::new())]
    verbose: bool,
    /// Give up after this long, such as 30s or 5m [default: never]
    #[arg(long, env = "A2ACLI_TIMEOUT", value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// The pause between polls of a task [default: growing from 25ms to 2s]
    #[arg(long, env = "A2ACLI_POLL_INTERVAL", value_name = "TIME", value_parser = duration)]
    poll_interval: Option<Duration>,
    #[command(flatten)]
    connection: Connection,
}

/// One run of a command.
pub(crate) struct Session {
    flags: Shared,
    reference: String,
    has_credentials: bool,
    out: Printer,
}

impl Session {
    async fn reach(&mut self) -> Result<Reach, Trouble> {
        let reach = self.flags.connection.reach(&self.reference)?.signed_in().await?;
        self.has_credentials = reach.has_credentials();
        Ok(reach)
    }

    async fn client(&mut self) -> Result<Client, Trouble> {
        self.reach().await?.open().await
    }
}

impl<A: Action> Call<A> {
    async fn run(self) -> Result<(), Trouble> {
        let Self { action, shared: flags } = self;
        let reference = flags.connection.install_tls().and(connection::named(flags.agent_card.as_deref()));
        let reference = reference.map_err(|trouble| trouble.printed_as(flags.output))?.to_owned();
        let (format, limit) = (flags.output, flags.timeout);
        let out = Printer::new(format, flags.stream, flags.verbose, &reference);
        let mut session = Session { flags, reference, has_credentials: false, out };
        let outcome = tokio::time::timeout(limit.unwrap_or(Duration::MAX), action.run(&mut session)).await;
        let outcome = outcome.unwrap_or_else(|_| {
            Err(Trouble::new(Code::Timeout, format!("gave up after {:?}", limit.unwrap_or_default())))
        });
        outcome.map_err(|trouble| {
            let trouble = trouble.given_credentials(session.has_credentials);
            session.out.interrupt(trouble).printed_as(format)
        })
    }
}

fn warn(text: impl std::fmt::Display) {
    note(format_args!("warning: {text}"));
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_lowercase();
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text.parse::<SignedDuration>().ok().and_then(|duration| duration.try_into().ok()),
    };
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a time above zero, such as 500ms, 30s or 5m")
}
