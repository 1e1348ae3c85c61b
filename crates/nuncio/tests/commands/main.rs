//! The binary, run as a user runs it.

mod access;
mod agent;
mod card;
mod chat;
mod check;
mod console;
mod credentials;
mod demo;
mod doctor;
mod login;
mod manual;
mod operating;
mod schema;
mod send;
mod serve;
mod shorthands;
mod store;
mod voice;

use std::path::Path;
use std::process::{Output, Stdio};

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

/// The command, in `folder`, with no setting or credential of the machine that runs the tests.
fn nuncio(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nuncio"));
    command.args(arguments).current_dir(folder).env_clear().kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[derive(Debug)]
struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

async fn run(command: &mut Command, input: &str) -> Ran {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    let Output { status, stdout, stderr } = child.wait_with_output().await.unwrap();
    Ran { code: status.code(), out: String::from_utf8(stdout).unwrap(), err: String::from_utf8(stderr).unwrap() }
}

/// Serves `router` on loopback and gives its address.
async fn stand_in(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

impl Ran {
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// The value of the first `Label: value` line.
    fn field(&self, label: &str) -> &str {
        let value = self.out.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(": "));
        value.unwrap_or_else(|| panic!("no {label} in {self:?}"))
    }
}

/// Runs a command line, split as a shell would, with `folder` as its working and home folder.
async fn call(folder: &Path, line: &str) -> Ran {
    run(nuncio(folder, &[]).args(shell_words::split(line).unwrap()).env("HOME", folder), "").await
}
