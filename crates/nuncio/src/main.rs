//! The `nuncio` command.

mod access;
mod apps;
mod chat;
mod check;
mod client;
mod console;
mod demo;
mod doctor;
mod echo;
mod init;
#[cfg(test)]
mod manual;
mod metrics;
mod outbound;
mod reload;
mod serve;
mod store;
mod telemetry;
mod terminal;
mod usage;
mod voice;

use std::io::Write;
use std::process::ExitCode;

use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::client::trouble::{Code, Trouble};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Runs agents that delegate to other agents over A2A.
#[derive(Parser)]
#[command(version, disable_version_flag = true)]
#[command(after_help = "To begin, run `nuncio demo`, or write an app of your own with `nuncio init DIR`.")]
struct Arguments {
    /// Print version
    #[arg(short, long, short_alias = 'V', action = ArgAction::Version)]
    version: (),
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Talk to a sample app that delegates to a weather agent
    Demo(demo::Demo),
    /// Write a commented app that runs as it is, and its schema
    Init(init::Init),
    /// List every problem in apps, without reading a secret or calling anything
    Check(check::Check),
    /// Serve apps to A2A clients of any version, and the console to you
    Serve(Box<serve::Serve>),
    /// Show sessions, turns, delegations and model tokens for each app and day
    Usage(usage::Usage),
    /// Talk to an app or an agent in the terminal
    Chat(chat::Chat),
    /// Find out why an agent cannot be called, and print the tool that calls it
    Doctor(doctor::Doctor),
    #[command(flatten)]
    Client(client::Command),
    /// Inspect the settings of the commands that call an agent
    #[command(subcommand)]
    Config(client::config::Config),
    /// Print the JSON Schema of an app file, for editors to complete its fields
    Schema,
    /// Print the script that completes commands in a shell
    #[command(after_help = "To use it in bash, run `source <(nuncio completion bash)`.")]
    Completion {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// The help shows no variable's value, since any address may hold a secret.
fn parser() -> clap::Command {
    fn without_values(command: clap::Command) -> clap::Command {
        command.mut_args(|argument| argument.hide_env_values(true)).mut_subcommands(without_values)
    }
    without_values(Arguments::command())
}

fn main() -> ExitCode {
    let Err(failure) = run() else { return ExitCode::SUCCESS };
    // A reader such as `head` that has seen enough is told nothing more.
    if failure.downcast_ref::<Trouble>().is_none_or(|trouble| trouble.code != Code::OutputClosed) {
        terminal::note(&failure);
    }
    ExitCode::from(failure.downcast_ref().map_or(1, Trouble::exit_status))
}

fn run() -> Result<(), Failure> {
    let (matches, files) = client::config::parse(parser)?;
    let command = Arguments::from_arg_matches(&matches)?.command;
    telemetry::start_log(matches!(command, Command::Serve(_)))?;
    match command {
        Command::Demo(demo) => on_runtime(demo.run()),
        Command::Init(init) => init.run(),
        Command::Check(check) => on_runtime(check.run()),
        Command::Usage(usage) => on_runtime(usage.run()),
        Command::Serve(serve) => on_runtime(serve.run()),
        Command::Chat(chat) => on_runtime(chat.run()),
        Command::Doctor(doctor) => on_runtime(doctor.run()),
        Command::Client(call) => on_runtime(async { Ok(call.run().await?) }),
        Command::Config(config) => Ok(config.run(&matches, &files)?),
        Command::Schema => Ok(std::io::stdout().write_all(init::SCHEMA.as_bytes())?),
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut parser(), "nuncio", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}

fn on_runtime(command: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    tokio::runtime::Runtime::new()?.block_on(command)
}
