//! Agents that no model drives. A thread's message becomes its one call, whose end is the thread's answer, so
//! pauses, time-outs, cancels and recovery are those of any call.

use nuncio_a2a::{Message, Metadata, TaskState};
use nuncio_server::Outcome;
use serde_json::json;

use super::calls::Progress;
use super::journal::{CallId, Effect, End, Entry, LastWord, Parent, ThreadId};
use super::results;
use super::run::Run;
use super::state::Phase;
use crate::app::{AgentId, AgentKind};
use crate::model::{self, Content, TASK_ARGUMENT, ToolCall};
use crate::telemetry::Span;

impl End {
    /// The end of a call that answers the session itself.
    pub(super) fn saying(word: LastWord) -> Self {
        results::completed().with(Effect::Say(Box::new(word)))
    }

    pub(super) fn last_word(&self) -> Option<&LastWord> {
        if let Some(Effect::Say(word)) = &self.effect { Some(word) } else { None }
    }

    /// How the task ends, if this is the end of its last call.
    fn into_outcome(self) -> Outcome {
        let Some(Effect::Say(word)) = self.effect else {
            let why = self.result.parse::<Metadata>().ok().and_then(|result| result.read::<String>("error"));
            return Outcome::Failed(Message::agent(why.unwrap_or_default()));
        };
        let reason = |message: Option<Message>| message.unwrap_or_else(|| Message::agent("The agent gave no reason."));
        match word.state {
            TaskState::Completed => word.message.map_or(Outcome::Done, Outcome::DoneWith),
            TaskState::Rejected => Outcome::Rejected(reason(word.message)),
            TaskState::Canceled => Outcome::Canceled(reason(word.message)),
            _ => Outcome::Failed(reason(word.message)),
        }
    }
}

impl Run<'_> {
    pub(super) fn hand_over(&self, thread: ThreadId, agent: AgentId) {
        let app = &self.host.app;
        let name = app[agent].remote().map_or(&app[agent].name, |(tool, _)| &tool.name).clone();
        // The session's own message is read from the task, where it is whole.
        let arguments = match self.turn().thread(thread).history.first().map(|request| &**request) {
            Some(model::Message::User(request)) if thread.is_some() => {
                json!({TASK_ARGUMENT: Content::text_of(request)}).to_string()
            }
            _ => String::new(),
        };
        let at_once = matches!(&app[agent].kind, AgentKind::Command(command) if !command.json_lines);
        let parent = app[agent].parent.map(|parent| Parent { name: app[parent].name.clone(), at_once });
        self.record(Entry::Handed { thread, name, arguments, parent });
    }

    /// Whether this call's output is the task's, and not a result for a model.
    pub(super) fn answers_caller(&self, id: CallId) -> bool {
        let call = &self.turn().calls[id];
        call.is_hand_over && call.owner.is_none()
    }

    /// Takes a thread's hand-over to its end, or to where it must wait.
    pub(super) async fn attend(&self, id: CallId, agent: AgentId) {
        let request = match &self.turn().calls[id] {
            call if matches!(call.phase, Phase::Waiting(_)) => return,
            call => call.request.clone(),
        };
        let span = Span::tool_call(&self.host.app.name, &self.host.app[agent].name);
        let (Ok(Some(end)) | Err(end)) = span.around(self.pass_to(id, agent, &request)).await else {
            return span.end_tool_call(None);
        };
        let has_failed = end.last_word().map_or(end.is_error(), |word| word.state != TaskState::Completed);
        span.end_tool_call(Some(has_failed));
        let is_idempotent = match &self.host.app[agent].kind {
            AgentKind::Command(command) => command.idempotent,
            _ => self.host.app[agent].remote().is_some_and(|(_, settings)| settings.idempotent),
        };
        self.finish(id, end, is_idempotent).await;
    }

    async fn pass_to(&self, id: CallId, agent: AgentId, request: &ToolCall) -> Progress {
        let app = &self.host.app;
        let reader = {
            let turn = self.turn();
            let caller = turn.calls[id].owner.and_then(|consulting| turn.calls[consulting].owner);
            self.host.agent_named(turn.thread(caller).agent.as_deref())
        };
        let room = self.room(id, reader);
        match &app[agent].kind {
            AgentKind::Remote(remote) if remote.tool.name == request.name => {
                self.delegate(id, &remote.tool, request, room).await
            }
            AgentKind::Command(command) if app[agent].name == request.name => {
                Box::pin(self.run_program(id, &app[agent], command, room)).await
            }
            _ => Err(results::unknown("The agent was taken out of the app while it had the message")),
        }
    }

    /// Like [`Run::deliver`], for the end of the session's own hand-over.
    pub(super) async fn deliver_end(&self, end: End) -> Option<Outcome> {
        let Some(word) = end.last_word().filter(|word| word.state == TaskState::Completed) else {
            return Some(end.into_outcome());
        };
        if !word.is_relayed {
            return self.deliver(word.text.clone()).await;
        }
        let goes_on = {
            let turn = self.turn();
            !turn.queue.is_empty() && !turn.session.closed
        };
        if !goes_on {
            return Some(end.into_outcome());
        }
        self.task.progress(word.message.clone()).await;
        self.record(Entry::Next);
        None
    }

    /// The message that a hand-over is to deal with now: the newest answer, or else the one that began it.
    pub(super) fn message_for(&self, id: CallId, answer: Option<usize>) -> Result<Message, End> {
        let position = answer.or_else(|| self.answers_caller(id).then(|| self.turn().current));
        Ok(match position {
            Some(position) => self.task.task().history[position].clone(),
            None => Message::user(super::calls::text_argument(&self.turn().calls[id].request, TASK_ARGUMENT)?),
        })
    }
}
