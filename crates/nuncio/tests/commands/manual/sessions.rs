//! Each page's `console` blocks are run, in order and in an empty folder, and must print what they show.

use std::path::Path;
use std::process::Stdio;
use std::{env, fs};

use futures_util::future::join_all;
use regex::{Captures, Regex};
use tempfile::{TempDir, tempdir};
use tokio::process::{Child, Command};

use super::pages::{self, Page};
use super::{assert_none, page};
use crate::run;
use crate::serve::{Log, watch};

/// The ports that examples may use. Each stands for a free one, and the first is the server's default.
const PORTS: [&str; 3] = ["8080", "8081", "9000"];

struct Terminal {
    folder: TempDir,
    ports: [String; 3],
    servers: Vec<(Child, Log)>,
}

impl Terminal {
    fn new() -> Self {
        let taken = PORTS.map(|_| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = taken.each_ref().map(|listener| listener.local_addr().unwrap().port().to_string());
        Self { folder: tempdir().unwrap(), ports, servers: Vec::new() }
    }

    fn with_free_ports(&self, text: &str) -> String {
        let free = |found: &Captures| &self.ports[PORTS.iter().position(|port| *port == &found[0]).unwrap()];
        Regex::new(&format!(r"\b(?:{})\b", PORTS.join("|"))).unwrap().replace_all(text, free).into()
    }

    /// For the files that a command writes, as `init` does.
    fn free_ports_in(&self, folder: &Path) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                self.free_ports_in(&path);
            } else if path.extension().is_some_and(|extension| extension == "yaml") {
                let text = fs::read_to_string(&path).unwrap();
                // A server would reload a file that was merely written again.
                if self.with_free_ports(&text) != text {
                    fs::write(&path, self.with_free_ports(&text)).unwrap();
                }
            }
        }
    }

    /// Variables last from one command to the next.
    fn shell(&self, script: &str) -> Command {
        let programs = Path::new(env!("CARGO_BIN_EXE_nuncio")).parent().unwrap();
        let mut shell = Command::new("bash");
        shell.args(["--norc", "-c", &format!("set -a; [ -e ~/.variables ] && . ~/.variables\n{script}")]);
        shell.current_dir(&self.folder).env_clear().env("HOME", self.folder.path()).env("PORT", &self.ports[0]);
        shell.env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap())).kill_on_drop(true);
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        shell
    }

    /// What the command printed. A server's log is left out.
    async fn enter(&mut self, command: &str) -> String {
        let command = self.with_free_ports(command);
        if let Some(server) = command.strip_suffix(" &") {
            let (child, _, log) = watch(&mut self.shell(&format!("exec env {server}"))).await;
            self.servers.push((child, log));
            return String::new();
        }
        let printed = run(&mut self.shell(&format!("exec 2>&1\n{command}\nexport -p > ~/.variables")), "").await.out;
        self.free_ports_in(self.folder.path());
        self.with_free_ports(&printed)
    }
}

/// `...` stands for anything within a line.
fn is_as_shown(printed: &str, shown: &str) -> bool {
    let pattern = Vec::from_iter(shown.trim_end().split("...").map(regex::escape)).join(".*");
    Regex::new(&format!("^{pattern}$")).unwrap().is_match(printed.trim_end())
}

async fn problem(page: &Page) -> Option<String> {
    let (blocks, mut terminal) = (page.blocks(), None);
    let (command, outside) = (Regex::new(r"^((?:.*\\\n)*.*)\n?").unwrap(), Regex::new(r"://([^/:\s]*)").unwrap());
    for block in blocks.iter().filter(|block| block.language() == "console" || block.info.contains("title=")) {
        let (terminal, place) = (terminal.get_or_insert_with(Terminal::new), &block.place);
        if let Some(host) =
            outside.captures_iter(&block.text).find(|host| !["localhost", "127.0.0.1"].contains(&&host[1]))
        {
            return Some(format!("{place}: an example that is run may name only loopback, not {}", &host[1]));
        }
        if let Some((_, name)) = block.info.split_once("title=") {
            fs::write(terminal.folder.path().join(name.trim_matches('"')), terminal.with_free_ports(&block.text))
                .unwrap();
            continue;
        }
        let text = format!("\n{}", block.text);
        let Some(steps) = text.strip_prefix("\n$ ") else { return Some(format!("{place}: it must begin with $")) };
        for step in steps.split("\n$ ") {
            let found = command.captures(step).unwrap();
            let (typed, shown) = (&found[1], terminal.with_free_ports(&step[found[0].len()..]));
            let printed = terminal.enter(typed).await;
            if !is_as_shown(&printed, &shown) {
                return Some(format!("{place}: `{typed}` printed\n{printed}\nbut the page shows\n{shown}"));
            }
        }
    }
    None
}

#[tokio::test]
async fn every_session_prints_what_it_shows() {
    let pages = pages::all();
    assert!(pages.iter().flat_map(Page::blocks).any(|block| block.language() == "console"));
    assert_none(join_all(pages.iter().map(problem)).await.into_iter().flatten());
}

#[tokio::test]
async fn a_session_that_shows_something_else_is_found() {
    let file = "```text title=\"a.txt\"\none two\n```\n";
    for (steps, is_right) in [
        ("$ name=a.txt\n$ cat $name\none ...", true),
        ("$ cat a.txt\none three", false),
        ("$ cat a.txt", false),
        ("$ cat a.txt a.txt\none ...", false),
        ("$ cat b.txt", false),
        ("$ true https://agent.example", false),
    ] {
        let found = problem(&page(&format!("{file}```console\n{steps}\n```"))).await;
        assert_eq!(found.is_none(), is_right, "{steps}: {found:?}");
    }
}
