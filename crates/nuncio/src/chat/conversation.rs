//! Talking to an agent, a turn at a time.

use std::io::{self, IsTerminal, Write};

use futures_util::FutureExt;
use nuncio_a2a::client::Events;
use nuncio_a2a::{Client, Content, ContextId, Event, Message, Part, Role, SendMessage, TaskId, TaskState};
use nuncio_runtime::remote::Reply;
use tokio::signal::ctrl_c;

use super::form::Form;
use super::input::{Entry, Input};
use super::screen::Screen;
use crate::Failure;
use crate::client::download::Folder;
use crate::client::parts;
use crate::client::printer::describe_file;
use crate::client::send::can_poll;
use crate::terminal::{note, one_line, printable};

const HELP: &str = "\
/attach PATH_OR_URL   send a file with the next message
/save [DIR]           write the last answer's files into a folder
/new                  begin a new conversation
/quit                 leave, as Ctrl-D does
Ctrl-C cancels the task that is running or asking.";

pub(crate) struct Conversation {
    client: Client,
    name: String,
    pub(super) context_id: Option<ContextId>,
    /// The newest task.
    screen: Screen,
    attachments: Vec<Part>,
}

/// What stands before an agent's words: as much of its name as is short, in whole words if possible.
fn label(name: &str) -> String {
    let name = one_line(name).trim().to_lowercase();
    let label = match name.char_indices().nth(24) {
        Some((end, _)) => name[..end].rsplit_once(' ').map_or(&name[..end], |(words, _)| words.trim_end()),
        None => &name,
    };
    if matches!(label, "" | "you") { "agent" } else { label }.into()
}

impl Conversation {
    pub(crate) fn new(client: Client, name: &str) -> Self {
        let name = label(name);
        Self { client, screen: Screen::new(&name), name, context_id: None, attachments: Vec::new() }
    }

    /// Prints the bare answer, or the question that came in its place.
    pub(crate) async fn ask_once(&self, question: &str) -> Result<(), Failure> {
        let (mut events, mut reply) = (self.client.stream(Message::user(question)).await?, Reply::default());
        while let Some(event) = events.next().await.transpose()? {
            reply.read(event);
        }
        let said = match reply.state() {
            TaskState::Completed => reply.answer().text,
            state if state.is_interrupted() => reply.question().text(),
            _ => return Err(reply.reason().into()),
        };
        Ok(writeln!(io::stdout(), "{}", printable(&said))?)
    }

    /// Goes on until the user leaves. Fails if the last turn did.
    pub(crate) async fn hold(mut self) -> Result<(), Failure> {
        if io::stdin().is_terminal() {
            note("/help lists commands. Ctrl-D leaves.\n");
        }
        let (mut input, mut has_failed) = (Input::new()?, false);
        loop {
            let asking = self.asking();
            let form = asking.as_ref().and_then(|_| self.screen.reply.question().parts.iter().find_map(Form::of));
            let outcome = match form {
                Some(form) => match form.fill(&mut input).await? {
                    Some(answers) => self.turn(vec![answers]).await,
                    None => self.cancel().await,
                },
                None => match input.read("you> ").await? {
                    Entry::Interrupt if asking.is_some() => self.cancel().await,
                    Entry::Interrupt | Entry::End => break,
                    Entry::Line(line) if matches!(&*line, "/quit" | "/exit") => break,
                    Entry::Line(line) => self.obey(line).await,
                },
            };
            self.screen.pause()?;
            has_failed = outcome.is_err();
            if let Err(error) = outcome {
                note(format_args!("{error}\n"));
            }
        }
        // Nobody is left to answer.
        self.cancel().await?;
        if has_failed { Err("the last message got no answer".into()) } else { Ok(()) }
    }

    /// The task that waits for the user.
    fn asking(&self) -> Option<TaskId> {
        self.screen.reply.task().filter(|task| task.state().is_interrupted()).map(|task| task.id.clone())
    }

    async fn obey(&mut self, line: String) -> Result<(), Failure> {
        let (word, rest) = line.split_once(' ').unwrap_or((&line, ""));
        let rest = rest.trim().trim_matches(['"', '\'']);
        match word {
            "/help" => note(HELP),
            "/attach" if matches!(rest, "" | "-") => return Err("/attach takes a file's path or address".into()),
            "/attach" => {
                let part = parts::file(rest)?;
                note(format_args!("Goes with the next message: {}", describe_file(&part)));
                self.attachments.push(part);
            }
            "/save" => self.save(if rest.is_empty() { "." } else { rest })?,
            "/new" => {
                self.cancel().await?;
                self.context_id = None;
                note("A new conversation begins.");
            }
            _ if self.screen.reply.state() == TaskState::AuthRequired => return self.after_sign_in(line).await,
            "" if self.attachments.is_empty() => {}
            _ => {
                let text = (!line.is_empty()).then(|| Part::text(&line));
                let parts = text.into_iter().chain(self.attachments.drain(..)).collect();
                return self.turn(parts).await;
            }
        }
        Ok(())
    }

    fn save(&self, folder: &str) -> Result<(), Failure> {
        let files = self.screen.reply.answer().files;
        if files.is_empty() {
            return Err("the last answer has no files".into());
        }
        let mut folder = Folder::open(folder.into())?;
        for part in &files {
            match &part.content {
                Content::Raw(bytes) => note(format_args!("Saved {}", folder.write(part, "file", bytes)?.display())),
                _ => note(format_args!("Only its address was sent: {}", one_line(&describe_file(part)))),
            }
        }
        Ok(())
    }

    /// The agent may have noticed the sign-in and gone on by itself.
    async fn after_sign_in(&mut self, line: String) -> Result<(), Failure> {
        let Some(id) = self.asking() else { return Ok(()) };
        if self.client.get(id.clone()).await?.state() == TaskState::AuthRequired {
            return self.turn(vec![if line.is_empty() { "I have signed in.".into() } else { line.into() }]).await;
        }
        let client = self.client.clone();
        self.watch(async { Ok(client.subscribe(id).await?) }, false).await
    }

    async fn turn(&mut self, parts: Vec<Part>) -> Result<(), Failure> {
        let mut message = Message::new(Role::User, parts);
        (message.context_id, message.task_id) = (self.context_id.clone(), self.asking());
        let is_answer = message.task_id.is_some();
        if !is_answer {
            self.screen = Screen::new(&self.name);
        }
        let (client, mut request) = (self.client.clone(), SendMessage::from(message));
        let open = async {
            // Only a task whose id is known can be canceled.
            request.configuration.return_immediately =
                !client.card().await?.capabilities.streaming && can_poll(&client, &request).await?;
            Ok(client.stream(request).await?)
        };
        self.watch(open, is_answer).await
    }

    /// Shows events until the task ends or needs the user.
    async fn watch(
        &mut self,
        open: impl Future<Output = Result<Events, Failure>>,
        is_answer: bool,
    ) -> Result<(), Failure> {
        let (mut open, mut events, mut interrupt) = (Box::pin(open), None::<Events>, Box::pin(ctrl_c()));
        let (mut must_cancel, mut may_be_stale) = (false, is_answer);
        // The first poll takes the signal over, which must happen before the spinner invites it.
        _ = interrupt.as_mut().now_or_never();
        self.screen.progress("")?;
        while !(must_cancel && self.screen.reply.task().is_some()) {
            let next = async {
                let events = match &mut events {
                    Some(events) => events,
                    None => events.insert(open.as_mut().await?),
                };
                Ok::<_, Failure>(events.next().await.transpose()?)
            };
            let next = tokio::select! {
                next = next => next,
                _ = &mut interrupt => {
                    if std::mem::replace(&mut must_cancel, true) {
                        return Err("The agent has named no task to cancel, so it may still be working.".into());
                    }
                    interrupt = Box::pin(ctrl_c());
                    self.screen.progress("canceling; Ctrl-C again stops waiting")?;
                    continue;
                }
            };
            let Some(event) = next.inspect_err(|_| self.forget_task())? else { break };
            // The snapshot that opens an answer may still show the question.
            let is_stale = std::mem::take(&mut may_be_stale) && matches!(event, Event::Task(_));
            let state = event.state().filter(|_| !is_stale);
            self.screen.take(event)?;
            self.context_id = self.screen.reply.context_id().cloned().or(self.context_id.take());
            match state {
                Some(TaskState::InputRequired) => break,
                Some(TaskState::AuthRequired) => {
                    self.screen.ask_to_sign_in()?;
                    self.screen.progress("waiting for you to sign in")?;
                }
                _ => {}
            }
        }
        if !self.screen.reply.end() && must_cancel {
            return self.cancel().await;
        }
        self.finish()
    }

    /// A task that has failed its client is not answered again.
    fn forget_task(&mut self) {
        self.screen.reply = Reply::default();
    }

    fn finish(&mut self) -> Result<(), Failure> {
        self.screen.finish()?;
        if self.screen.reply.state() == TaskState::AuthRequired {
            note("Press Enter when you have signed in, or type an answer.");
        }
        if self.screen.reply.agent_context().closed {
            self.context_id = None;
            note("The agent has ended this conversation. Your next message begins another.");
        }
        Ok(writeln!(io::stdout())?)
    }

    /// Cancels the newest task, unless it is over.
    async fn cancel(&mut self) -> Result<(), Failure> {
        let open = self.screen.reply.task().filter(|task| !task.state().is_terminal());
        let Some(id) = open.map(|task| task.id.clone()) else { return Ok(()) };
        self.screen.progress("canceling; Ctrl-C again stops waiting")?;
        let cancel = async {
            match self.client.cancel(id.clone()).await {
                // It may have ended meanwhile.
                Err(error) => {
                    self.client.get(id.clone()).await.ok().filter(|task| task.state().is_terminal()).ok_or(error)
                }
                Ok(task) => self.client.wait(task).await,
            }
        };
        let outcome = tokio::select! {
            outcome = cancel => outcome.map_err(|error| error.to_string()),
            _ = ctrl_c() => Err("the agent has not answered".into()),
        };
        match outcome {
            Ok(task) if task.state().is_terminal() => {
                self.screen.take(Event::Task(task))?;
                self.finish()
            }
            other => {
                self.forget_task();
                let cause = other.map_or_else(|cause| cause, |task| format!("it is {}", task.state()));
                Err(format!("Task {} was not canceled: {cause}", one_line(&id)).into())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_label_is_whole_words_and_never_the_users() {
        let labels = ["Bella Notte Restaurant Reservations", "You", &"é".repeat(30)].map(super::label);
        assert_eq!(labels, ["bella notte restaurant", "agent", &"é".repeat(24)]);
    }
}
