//! `nuncio task`.

use std::collections::HashSet;
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser, TypedValueParser};
use clap::{Args, Subcommand};
use nuncio_a2a::client::Reply;
use nuncio_a2a::{ErrorKind, GetTask, ListTasks, Task, TaskId, TaskState, Timestamp};

use super::download::Folder;
use super::printer::Format;
use super::trouble::Trouble;
use super::{Action, Call, Session, push};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print a task's state and artifacts
    Get(Call<Get>),
    /// Ask the agent to stop a task. Doing so twice is no error
    Cancel(Call<Cancel>),
    /// Follow a task until it ends or asks a question, reconnecting as needed
    Subscribe(Call<Subscribe>),
    /// Write a task's artifacts into a folder
    Download(Call<Download>),
    /// List tasks, newest first
    List(Call<List>),
    /// Manage the webhooks that get a task's events
    #[command(subcommand)]
    PushConfig(push::Command),
}

impl Command {
    pub(super) async fn run(self) -> Result<(), Trouble> {
        match self {
            Self::Get(call) => call.run().await,
            Self::Cancel(call) => call.run().await,
            Self::Subscribe(call) => call.run().await,
            Self::Download(call) => call.run().await,
            Self::List(call) => call.run().await,
            Self::PushConfig(command) => command.run().await,
        }
    }
}

#[derive(Args)]
pub(super) struct Which {
    /// The task's id
    #[arg(id = "task", value_name = "TASK_ID", value_parser = NonEmptyStringValueParser::new().map(TaskId::from))]
    pub(super) id: TaskId,
}

impl Session {
    fn report(&mut self, task: &Task, with_history: bool) -> Result<(), Trouble> {
        self.out.result(task, |out| out.task(task, with_history))?;
        self.out.outcome(task)
    }
}

#[derive(Args)]
pub(crate) struct Get {
    #[command(flatten)]
    task: Which,
    /// Include this many of the newest messages
    #[arg(long, env = "A2ACLI_HISTORY", value_name = "N")]
    history: Option<u32>,
    /// Wait until the task ends or asks a question
    #[arg(long, env = "A2ACLI_WAIT", alias = "watch", value_parser = BoolishValueParser::new())]
    wait: bool,
}

impl Action for Get {
    async fn run(self, session: &mut Session) -> Result<(), Trouble> {
        let (client, mut which) = (session.client().await?, GetTask::from(self.task.id));
        which.history_length = self.history;
        let task = client.get(which).await?;
        let task = if self.wait { session.settle(&client, task, self.history).await? } else { task };
        session.report(&task, self.history.is_some())
    }
}

#[derive(Args)]
pub(crate) struct Cancel {
    #[command(flatten)]
    task: Which,
}

impl Action for Cancel {
    async fn run(self, session: &mut Session) -> Result<(), Trouble> {
        let client = session.client().await?;
        let task = match client.cancel(self.task.id.clone()).await {
            // A second cancel is no error (section 10.4), though some agents call it one.
            Err(error) if error.kind() == Some(ErrorKind::TaskNotCancelable) => {
                client.get(self.task.id).await.ok().filter(|task| task.state() == TaskState::Canceled).ok_or(error)?
            }
            outcome => outcome?,
        };
        session.report(&task, false)
    }
}

#[derive(Args)]
pub(crate) struct Subscribe {
    #[command(flatten)]
    task: Which,
}

impl Action for Subscribe {
    async fn run(self, session: &mut Session) -> Result<(), Trouble> {
        let events = session.client().await?.subscribe(self.task.id).await?;
        let Reply::Task(task) = session.follow(events, true).await? else { return Ok(()) };
        if session.flags.output == Format::Json && !session.flags.stream {
            session.out.json(&task)?;
        }
        session.out.outcome(&task)
    }
}

#[derive(Args)]
pub(crate) struct Download {
    #[command(flatten)]
    task: Which,
    /// The folder to write in. No file there is replaced
    #[arg(short, long, value_name = "DIR", default_value = ".", alias = "save")]
    dir: PathBuf,
    /// First wait until the task ends or asks a question
    #[arg(long, env = "A2ACLI_WAIT", alias = "watch", value_parser = BoolishValueParser::new())]
    wait: bool,
}

impl Action for Download {
    async fn run(self, session: &mut Session) -> Result<(), Trouble> {
        let client = session.client().await?;
        let task = client.get(self.task.id).await?;
        let task = if self.wait { session.settle(&client, task, None).await? } else { task };
        if session.flags.output == Format::Text {
            session.out.standing(&task.id, &task.context_id, task.state())?;
        }
        session.save(Folder::open(self.dir)?, &client, &Reply::Task(task.clone())).await?;
        session.out.result(&task, |_| Ok(()))?;
        session.out.outcome(&task)
    }
}

#[derive(Args)]
pub(crate) struct List {
    /// Only the tasks of this conversation
    #[arg(long, env = "A2ACLI_CONTEXT_ID", value_name = "ID")]
    context_id: Option<String>,
    /// Only tasks in this state, such as working or input-required
    #[arg(long, value_name = "STATE", value_parser = state)]
    status: Option<TaskState>,
    /// Only tasks whose status is from this time or later, such as 2026-01-31T09:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<Timestamp>,
    /// The most tasks on a page, up to 100
    #[arg(long, value_name = "N", alias = "page-size")]
    limit: Option<u32>,
    /// Go on from the page that gave this token
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    page_token: Option<String>,
    /// Go on to the last page
    #[arg(long)]
    all: bool,
    /// Include this many of each task's newest messages
    #[arg(long, env = "A2ACLI_HISTORY", value_name = "N")]
    history: Option<u32>,
    /// Include each task's artifacts
    #[arg(long)]
    with_artifacts: bool,
}

fn state(name: &str) -> Result<TaskState, &'static str> {
    let name = name.trim().to_uppercase().replace('-', "_");
    serde_json::from_value(format!("TASK_STATE_{}", name.trim_start_matches("TASK_STATE_")).into()).map_err(
        |_| "expected submitted, working, input-required, auth-required, completed, failed, canceled or rejected",
    )
}

impl Action for List {
    async fn run(self, session: &mut Session) -> Result<(), Trouble> {
        let (client, mut which) = (session.client().await?, ListTasks::default());
        (which.context_id, which.status) = (self.context_id.map(Into::into), self.status.unwrap_or_default());
        (which.status_timestamp_after, which.page_size, which.page_token) = (self.since, self.limit, self.page_token);
        (which.history_length, which.include_artifacts) = (self.history, self.with_artifacts);
        let mut page = client.list(which.clone()).await?;
        let mut asked = HashSet::new();
        while self.all && !page.next_page_token.is_empty() && asked.insert(page.next_page_token.clone()) {
            which.page_token = Some(page.next_page_token);
            let next = client.list(which.clone()).await?;
            page.next_page_token = next.next_page_token;
            page.tasks.extend(next.tasks);
        }
        if session.flags.output == Format::Json && session.flags.stream {
            return page.tasks.iter().try_for_each(|task| session.out.json(task));
        }
        session.out.result(&page, |out| {
            for task in &page.tasks {
                out.task(task, self.history.is_some())?;
                out.gap()?;
            }
            out.field("Total", page.total_size.max(page.tasks.len() as u64))?;
            if page.next_page_token.is_empty() { Ok(()) } else { out.field("Next page token", &page.next_page_token) }
        })
    }
}
