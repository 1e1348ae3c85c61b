//! Loading the app files that a command names.

use std::collections::HashMap;
use std::path::PathBuf;

use clap::Args;
use nuncio_runtime::app::{self, Loaded, Overrides};
use serde_json::{Value, json};

use crate::Failure;

#[derive(Args)]
pub(crate) struct Changes {
    /// Use this model in place of the apps' own
    #[arg(long, env = "NUNCIO_MODEL", value_name = "NAME")]
    model: Option<String>,
    /// Leave out a tool, toolset, guardrail or agent (repeatable)
    #[arg(long, env = "NUNCIO_WITHOUT", value_name = "NAME", value_delimiter = ',')]
    without: Vec<String>,
}

impl Changes {
    pub(crate) fn overrides(&self) -> Overrides {
        let mut overrides = Overrides::default();
        (overrides.model, overrides.without) = (self.model.clone(), self.without.clone());
        overrides
    }
}

/// Apps that need no file.
#[derive(Args)]
pub(crate) struct Shorthands {
    /// Serve a gateway to the agent at this address
    #[arg(long, env = "NUNCIO_PROXY", value_name = "URL")]
    proxy: Option<String>,
    /// Serve a program: it reads each message on standard input and writes the answer. No shell is involved
    #[arg(long, env = "NUNCIO_EXEC", value_name = "COMMAND")]
    exec: Option<String>,
}

impl Shorthands {
    pub(crate) fn load(&self) -> Result<Vec<Loaded>, Failure> {
        let mut apps = Vec::new();
        if let Some(url) = &self.proxy {
            apps.push(of_one_agent("--proxy", "gateway", "remoteA2aAgent", &json!({"a2aConfig": {"url": url}}))?);
        }
        if let Some(command) = &self.exec {
            apps.push(of_one_agent("--exec", "program", "commandAgent", &json!({"command": words(command)?}))?);
        }
        Ok(apps)
    }
}

fn words(command: &str) -> Result<Vec<String>, Failure> {
    let words = shell_words::split(command).map_err(|error| format!("--exec: {error}"))?;
    // Quoted, an operator is an argument that the user means.
    let is_operator = |word: &&str| {
        ["|", "||", "&&", ";", "<", ">", ">>", "2>&1"].contains(word)
            && command.split_whitespace().any(|written| written == *word)
    };
    match words.iter().map(String::as_str).find(is_operator) {
        Some(operator) => Err(format!(
            "--exec runs no shell, so {operator} would be a mere argument; quote it, or write --exec \"sh -c '...'\""
        )
        .into()),
        None if words.is_empty() => Err("--exec needs a command, such as --exec \"python3 agent.py\"".into()),
        None => Ok(words),
    }
}

/// Relative paths start at the working directory.
fn of_one_agent(flag: &str, name: &str, kind: &str, settings: &Value) -> Result<Loaded, Failure> {
    let text = json!({"name": name, "agents": [{"displayName": name, kind: settings}]}).to_string();
    app::load_text(&text, flag.as_ref(), &Overrides::default()).map_err(|problems| {
        Vec::from_iter(problems.0.iter().map(|problem| format!("{flag}: {}", problem.message))).join("\n").into()
    })
}

/// Every app, or every problem in any of them.
pub(crate) fn load(paths: &[PathBuf], changes: &Changes) -> Result<Vec<Loaded>, Failure> {
    let overrides = changes.overrides();
    let (mut apps, mut problems, mut names) = (Vec::new(), Vec::new(), HashMap::new());
    for path in paths {
        match app::load(path, &overrides) {
            Ok(loaded) => {
                if let Some(first) = names.insert(loaded.app.name.clone(), path) {
                    let (name, path, first) = (&loaded.app.name, path.display(), first.display());
                    problems.push(format!(
                        "{path}: the app in {first} is also named \"{name}\"; give this one another `name`"
                    ));
                }
                apps.push(loaded);
            }
            Err(found) => problems.extend(found.0.iter().map(ToString::to_string)),
        }
    }
    if problems.is_empty() {
        let unknown = changes.without.iter().filter(|name| !apps.iter().any(|loaded| loaded.left_out.contains(name)));
        problems.extend(
            unknown
                .map(|name| format!("--without {name}: no app has a tool, toolset, guardrail or agent of that name")),
        );
    }
    if problems.is_empty() { Ok(apps) } else { Err(problems.join("\n").into()) }
}
