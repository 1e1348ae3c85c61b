//! `nuncio task push-config`.

use clap::{Args, Subcommand};
use nuncio_a2a::{Client, ErrorKind, ListPushConfigs, PushAuthentication, PushConfig};
use serde_json::json;

use super::printer::Printer;
use super::task::Which;
use super::trouble::{Code, Trouble};
use super::{Action, Call, Session};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Have a task's events posted to an address
    #[command(alias = "set")]
    Create(Call<Create>),
    /// Print one of a task's webhooks
    Get(Call<Get>),
    /// List a task's webhooks
    List(Call<List>),
    /// Remove one of a task's webhooks
    Delete(Call<Delete>),
}

impl Command {
    pub(super) async fn run(self) -> Result<(), Trouble> {
        match self {
            Self::Create(call) => call.run().await,
            Self::Get(call) => call.run().await,
            Self::List(call) => call.run().await,
            Self::Delete(call) => call.run().await,
        }
    }
}

async fn client(session: &mut Session) -> Result<Client, Trouble> {
    let client = session.client().await?;
    if client.card().await?.capabilities.push_notifications {
        return Ok(client);
    }
    let trouble = Trouble::new(Code::Protocol(ErrorKind::PushNotSupported), "the agent's card offers no webhooks");
    Err(trouble.hint("follow the task with `nuncio task subscribe`"))
}

fn print(out: &mut Printer, task: &Which, config: &PushConfig) -> Result<(), Trouble> {
    out.field("Task ID", task.id.as_str())?;
    out.field("Config ID", config.id.as_deref().unwrap_or_default())?;
    out.field("URL", &config.url)?;
    config.token.iter().try_for_each(|_| out.field("Token", "[secret]"))?;
    config.authentication.iter().try_for_each(|authentication| out.field("Authentication", &authentication.scheme))
}

#[derive(Args)]
pub(crate) struct Create {
    #[command(flatten)]
    task: Which,
    /// Where the agent posts the events
    #[arg(long)]
    url: String,
    /// The webhook's id; one that exists is replaced [default: the agent's choice]
    #[arg(long)]
    id: Option<String>,
    /// Comes back with each event, in X-A2A-Notification-Token
    #[arg(long, env = "A2ACLI_TOKEN")]
    token: Option<String>,
    /// The scheme of the Authorization header that the webhook wants
    #[arg(long, value_name = "SCHEME", default_value = "Bearer")]
    auth_scheme: String,
    /// What follows the scheme in that header
    #[arg(long, env = "A2ACLI_AUTH_CREDENTIALS", value_name = "SECRET")]
    auth_credentials: Option<String>,
}

impl Action for Create {
    async fn run(self, session: &mut Session) -> Result<(), Trouble> {
        let mut config = PushConfig::new(self.url);
        (config.id, config.token) = (self.id, self.token);
        config.authentication = self.auth_credentials.map(|secret| PushAuthentication::new(self.auth_scheme, secret));
        let config = client(session).await?.set_push(self.task.id.clone(), config).await?;
        session.out.result(&config, |out| print(out, &self.task, &config))
    }
}

#[derive(Args)]
pub(crate) struct Get {
    #[command(flatten)]
    task: Which,
    /// The webhook's id
    config_id: String,
}

impl Action for Get {
    async fn run(self, session: &mut Session) -> Result<(), Trouble> {
        let config = client(session).await?.get_push(self.task.id.clone(), &self.config_id).await?;
        session.out.result(&config, |out| print(out, &self.task, &config))
    }
}

#[derive(Args)]
pub(crate) struct List {
    #[command(flatten)]
    task: Which,
    /// Go on from the page that gave this token
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    page_token: Option<String>,
}

impl Action for List {
    async fn run(self, session: &mut Session) -> Result<(), Trouble> {
        let mut which = ListPushConfigs::from(self.task.id.clone());
        which.page_token = self.page_token;
        let page = client(session).await?.list_push(which).await?;
        session.out.result(&page, |out| {
            page.configs.iter().try_for_each(|config| print(out, &self.task, config).and_then(|()| out.gap()))?;
            out.field("Total", page.configs.len())?;
            if page.next_page_token.is_empty() { Ok(()) } else { out.field("Next page token", &page.next_page_token) }
        })
    }
}

#[derive(Args)]
pub(crate) struct Delete {
    #[command(flatten)]
    task: Which,
    /// The webhook's id
    config_id: String,
}

impl Action for Delete {
    async fn run(self, session: &mut Session) -> Result<(), Trouble> {
        client(session).await?.delete_push(self.task.id.clone(), &self.config_id).await?;
        session.out.result(&json!({}), |out| {
            out.field("Task ID", self.task.id.as_str())?;
            out.field("Deleted", &self.config_id)
        })
    }
}
