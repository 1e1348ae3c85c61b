//! One model step: its prompt, and its text on the way to the caller.

use std::borrow::Cow;
use std::sync::Arc;

use futures_util::StreamExt;
use nuncio_a2a::{Artifact, Content as Held, Part};
use nuncio_server::{AgentError, Chunk};
use serde_json::json;

use super::journal::{Entry, ThreadId};
use super::past::tokens;
use super::run::{REPLY, Run};
use super::tools::{AGENT_ARGUMENT, REQUEST_ARGUMENT};
use crate::app::{AgentId, TRANSFER_TO_AGENT, ToolKind};
use crate::model::{
    Answer, Content, Error, ErrorKind, Event, Message, Model, Reply, Request, Router, TASK_ARGUMENT, ToolCall,
    ToolDeclaration, Usage,
};
use crate::telemetry::Span;

/// What a model is given for one step.
pub(super) struct Prompt<'a> {
    pub(super) instruction: Cow<'a, str>,
    pub(super) history: Vec<Arc<Message>>,
    pub(super) tools: Vec<Arc<ToolDeclaration>>,
    /// A callback has changed the history.
    pub(super) is_edited: bool,
}

impl Prompt<'_> {
    pub(super) fn tool_names(&self) -> Vec<&str> {
        self.tools.iter().map(|tool| tool.name()).collect()
    }
}

impl Run<'_> {
    pub(super) async fn think(&self, thread: ThreadId, agent: AgentId) -> Result<(), AgentError> {
        let (answer, usage) = match self.hinted_step(thread, agent) {
            Some(answer) => (answer, Usage::default()),
            None => self.ask_model(thread, agent, self.prompt(thread, agent).await?, thread.is_none()).await?,
        };
        self.record(Entry::Step { thread, answer, usage, origins: Vec::new() });
        Ok(())
    }

    pub(super) async fn prompt(&self, thread: ThreadId, agent: AgentId) -> Result<Prompt<'_>, AgentError> {
        let (app, tools) = (&self.host.app, self.declarations(agent).await);
        let history = self.history(thread, agent, app[agent].prompt_budget).await?;
        let turn = self.turn();
        let instruction = app[agent].instruction.render(|name| Some(turn.session.value_named(app, name)?.as_str()))?;
        Ok(Prompt { instruction, history, tools, is_edited: false })
    }

    /// If it `streams`, the caller gets the text as it is written.
    pub(super) async fn ask_model(
        &self,
        thread: ThreadId,
        agent: AgentId,
        mut prompt: Prompt<'_>,
        streams: bool,
    ) -> Result<(Answer, Usage), AgentError> {
        let mut reply = self.generate(agent, &prompt, streams).await;
        // A history that is read anew would hold what a callback took out.
        if !prompt.is_edited && reply.as_ref().is_err_and(|error| error.kind == ErrorKind::ContextOverflow) {
            prompt.history = self.history(thread, agent, tokens(&prompt.history) / 2).await?;
            reply = self.generate(agent, &prompt, streams).await;
        }
        let Reply { mut answer, usage, truncated } = reply.inspect_err(|error| {
            if thread.is_none() && self.turn().steps == 0 && blames_prompt(error) {
                self.record(Entry::Refused);
            }
        })?;
        if truncated {
            tracing::warn!(app = self.host.app.name, task = %self.task.id(), "the model stopped at its output limit");
            // A call that is cut gets an error, and the model another step.
            if answer.calls.is_empty() {
                answer.text += "\n[Cut: the model reached its output limit.]";
            }
        }
        Ok((answer, usage))
    }

    /// The next step for a message that named its skill, which needs no model.
    pub(super) fn hinted_step(&self, thread: ThreadId, agent: AgentId) -> Option<Answer> {
        let (app, turn) = (&self.host.app, self.turn());
        if let Some(name) = turn.hinted_agent.as_ref().filter(|_| turn.steps == 0 && agent == app.root_agent) {
            let arguments = json!({AGENT_ARGUMENT: name}).to_string();
            let call = ToolCall { id: ToolCall::mint_id(), name: TRANSFER_TO_AGENT.into(), arguments };
            return Some(Answer { calls: vec![call], ..Answer::default() });
        }
        let name = turn.hinted_tool.as_ref().filter(|_| thread.is_none())?;
        let tool = app[agent].tools.iter().map(|tool| &app[*tool]).find(|tool| tool.name == *name)?;
        let argument = if matches!(tool.kind, ToolKind::Agent(_)) { REQUEST_ARGUMENT } else { TASK_ARGUMENT };
        let history: Vec<_> = turn.thread(None).history.iter().map(|message| &**message).collect();
        Some(Router::step_through(name, argument, &history))
    }

    /// The thread's own messages, after as many earlier turns as the budget has room for.
    pub(super) async fn conversation(&self, thread: ThreadId, budget: usize) -> Result<Vec<Arc<Message>>, AgentError> {
        let own = self.turn().thread(thread).history.clone();
        let mut history = match thread {
            None => self.past.lock().await.within(budget.saturating_sub(tokens(&own))).await?,
            Some(_) => Vec::new(),
        };
        history.extend(own);
        Ok(history)
    }

    /// The conversation, and the news of the variables that the agent watches.
    async fn history(&self, thread: ThreadId, agent: AgentId, budget: usize) -> Result<Vec<Arc<Message>>, AgentError> {
        let mut history = self.conversation(thread, budget).await?;
        for name in self.host.app[agent].instruction.watched() {
            if let Some(text) = self.state_update(name, &history) {
                history.push(Arc::new(Message::Note(text.clone())));
                self.record(Entry::Noted { thread, text });
            }
        }
        Ok(history)
    }

    /// Goes by what the prompt says, not by what has changed: the last update may have dropped out of the budget.
    fn state_update(&self, name: &str, history: &[Arc<Message>]) -> Option<String> {
        const END: &str = "</state_update>";
        let value = self.turn().session.value_named(&self.host.app, name)?.clone();
        let value = value.parse::<String>().unwrap_or_else(|_| value.to_string());
        let opening = format!("<state_update>{name}: ");
        let update = format!("{opening}{}{END}", value.replace(END, "<\\/state_update>"));
        let told = history.iter().rev().find_map(|message| match &**message {
            Message::Note(text) if text.starts_with(&opening) => Some(text),
            _ => None,
        });
        (told != Some(&update)).then_some(update)
    }

    async fn generate(&self, agent: AgentId, prompt: &Prompt<'_>, streams: bool) -> Result<Reply, Error> {
        let history: Vec<_> = prompt.history.iter().map(|message| &**message).collect();
        let tools: Vec<_> = prompt.tools.iter().map(|tool| &**tool).collect();
        let request = Request { instruction: &prompt.instruction, history: &history, tools: &tools };
        let span = Span::model_call(&self.host.app.name, &self.host.app[agent].model.model);
        let reply = span.around(self.hear_model(self.host.model(agent), request, streams)).await;
        span.end_model_call(&reply);
        reply
    }

    pub(super) async fn hear_model(
        &self,
        model: &dyn Model,
        request: Request<'_>,
        streams: bool,
    ) -> Result<Reply, Error> {
        let (mut events, mut chunk) = (model.generate(request), Chunk::First);
        while let Some(event) = events.next().await {
            match event? {
                Event::Text(text) if streams => {
                    self.task.emit(Artifact::new(REPLY, vec![Part::text(text)]), chunk).await;
                    chunk = Chunk::More;
                }
                Event::Text(_) => {}
                Event::Done(reply) => return Ok(reply),
            }
        }
        Err(Error::new(ErrorKind::BadReply, "its stream ended without a reply"))
    }
}

/// Whether the same message in a later prompt would fail that turn too.
fn blames_prompt(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::ContextOverflow | ErrorKind::Filtered)
        || error.kind == ErrorKind::Rejected && matches!(error.status, Some(400 | 413 | 415 | 422))
}

/// A part of a user's message, as a model can take it.
pub(super) fn content(part: &Part) -> Content {
    let (name, media_type) = (part.filename.as_deref(), part.media_type.as_deref());
    let media_type = media_type.unwrap_or("application/octet-stream");
    match &part.content {
        Held::Text(text) => Content::Text(text.clone()),
        Held::Data(data) => Content::Text(data.to_string()),
        Held::Raw(bytes) => Content::file(name, media_type, bytes),
        Held::Url(url) => Content::Text(format!("File {:?} ({media_type}) is at {url}", name.unwrap_or("unnamed"))),
    }
}
