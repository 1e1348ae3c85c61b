//! `nuncio chat`.

mod conversation;
mod form;
mod input;
mod screen;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use nuncio_runtime::Runtime;
use nuncio_runtime::app::Callers;
use nuncio_runtime::secret::Secret;
use nuncio_server::{Server, Store};

pub(crate) use self::conversation::Conversation;
use crate::client::connection::{Connection, Target};
use crate::client::trouble::{Code, Trouble};
use crate::console::{self, Console};
use crate::terminal::{note, one_line};
use crate::{Failure, apps};

#[derive(Args)]
#[command(mut_arg("target", |arg| arg.value_name("APP_OR_URL").help("An app file or folder, or an agent's address")))]
pub(crate) struct Chat {
    #[command(flatten)]
    target: Target,
    /// Go on with an earlier conversation
    #[arg(long, value_name = "ID")]
    context_id: Option<String>,
    #[command(flatten)]
    changes: apps::Changes,
    #[command(flatten)]
    connection: Connection,
}

impl Chat {
    pub(crate) async fn run(mut self) -> Result<(), Failure> {
        if io::stdin().is_terminal() && !io::stdout().is_terminal() {
            let trouble = Trouble::new(Code::Usage, "the answers would not be seen, since the output is no terminal");
            return Err(trouble.hint("use `nuncio send`, or pipe the messages in, one a line").into());
        }
        self.connection.install_tls()?;
        match self.target.positional().filter(|target| is_app(target)) {
            Some(app) => {
                self.connection.credentials.bearer = Some(nuncio_a2a::new_id());
                self.with_app(app.into()).await
            }
            None => self.talk(self.target.reference()?).await,
        }
    }

    async fn with_app(&self, path: PathBuf) -> Result<(), Failure> {
        let (runtime, mut hosted) = (Arc::new(Runtime::new()?), Vec::new());
        for mut loaded in apps::load(&[path], &self.changes)? {
            // Other users of the machine can reach the port, and this one may not have the keys of the app's callers.
            let keys = Vec::from_iter(self.connection.credentials.bearer.clone().map(Secret::given));
            loaded.app.callers = vec![Callers::ApiKey { name: "chat".into(), keys }];
            loaded.notes.iter().for_each(|text| note(format_args!("note: {text}")));
            hosted.push(runtime.host(loaded.app).await?);
        }
        let server = Server::of_all(hosted).store(Store::memory()).mount(console::PATH, Console::new(runtime));
        let server = server.start("127.0.0.1:0").await?;
        note(format_args!("The console is at {}", console::link(&server, None, false)));
        let outcome = self.talk(server.url()).await;
        server.stop().await;
        outcome
    }

    async fn talk(&self, reference: &str) -> Result<(), Failure> {
        let reach = self.connection.reach(reference)?.signed_in().await?;
        let client = reach.open().await.map_err(|trouble| trouble.given_credentials(reach.has_credentials()))?;
        let card = client.card().await?;
        let says_more = !card.description.is_empty() && card.description != card.name;
        note(one_line(&if says_more { format!("{}: {}", card.name, card.description) } else { card.name.clone() }));
        let mut conversation = Conversation::new(client, &card.name);
        conversation.context_id = self.context_id.clone().map(Into::into);
        conversation.hold().await
    }
}

/// A mistyped file name is better reported as a missing file than dialled as a host.
fn is_app(target: &str) -> bool {
    let is_file_name = [".yaml", ".yml", ".zip"].iter().any(|ending| target.to_lowercase().ends_with(ending));
    let first = target.split('/').next().unwrap_or_default();
    let may_be_host = first == "localhost" || first.contains(['.', ':']) && !first.starts_with('.');
    !target.contains("://") && (is_file_name || !may_be_host || Path::new(target).exists())
}

#[cfg(test)]
mod tests {
    use super::is_app;

    #[test]
    fn only_what_looks_like_a_host_is_dialled() {
        assert!(["my-app", "apps/my-app", "App.YAML", "./a.b", "../a", "/a"].into_iter().all(is_app));
        assert!(
            !["localhost", "weather:8080", "agent.example/a", "[::1]:80", "http://weather"].into_iter().any(is_app)
        );
    }
}
