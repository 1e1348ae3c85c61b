//! Waiting for the user: for an answer, a sign-in or the result of a client function.

use std::time::Duration;

use nuncio_a2a::{Content, Json, Message, Metadata, Part, TaskState};
use nuncio_server::Outcome;
use serde::{Deserialize, Serialize};

use super::calls::{Progress, arguments};
use super::delegate::labelled;
use super::journal::{CallId, End, Entry, Need, Posed, RemoteTask};
use super::results;
use super::run::Run;
use super::state::Phase;
use crate::app::ClientFunction;
use crate::model::ToolCall;

/// CX Agent Studio's `ToolCalls`, as a data part holds it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolCalls<T> {
    tool_calls: T,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ClientCall<'a> {
    id: &'a str,
    tool: &'a str,
    display_name: &'a str,
    args: Metadata,
}

/// CX Agent Studio's `ToolResponses`, likewise.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResponses<T> {
    #[serde(alias = "tool_responses")]
    tool_responses: T,
}

#[derive(Deserialize)]
struct ClientResponse {
    id: String,
    response: Option<Json>,
}

impl Run<'_> {
    /// Picks what to ask: the first question in call order, or every client function that waits.
    pub(super) fn pose(&self) {
        let calls = {
            let turn = self.turn();
            let waiting = turn.waiting(None);
            match waiting.first() {
                None => return,
                Some((call, Need::Answer(_))) => vec![*call],
                Some((_, Need::Result)) => {
                    let mut calls: Vec<CallId> = Vec::new();
                    for (call, _) in waiting.iter().filter(|(_, need)| matches!(need, Need::Result)) {
                        // Two agents' models may have picked the same id; the second is then asked for later.
                        if calls.iter().all(|other| turn.calls[*other].request.id != turn.calls[*call].request.id) {
                            calls.push(*call);
                        }
                    }
                    calls
                }
            }
        };
        self.record(Entry::Posed(Posed { calls, time: self.now(), after: self.task.task().history.len() }));
    }

    /// Ends the run with the question that is with the user, if there is one.
    pub(super) fn ask(&self) -> Option<Outcome> {
        let turn = self.turn();
        let posed = turn.posed.as_ref()?;
        let (message, sign_in) = match &turn.calls[posed.calls[0]].phase {
            Phase::Waiting(Need::Answer(question)) => (question.message.clone(), question.sign_in),
            _ => (client_calls(posed.calls.iter().map(|call| &turn.calls[*call].request)), false),
        };
        self.set_alarm(posed, sign_in);
        Some(if sign_in { Outcome::NeedsAuth(message) } else { Outcome::NeedsInput(message) })
    }

    fn set_alarm(&self, posed: &Posed, sign_in: bool) {
        let waited = Duration::from_millis(self.now().saturating_sub(posed.time));
        let left = self.host.question_lifetime.saturating_sub(waited);
        let next_look = (waited / 10).clamp(Duration::from_millis(500), Duration::from_secs(30));
        self.task.wake_after(if sign_in { left.min(next_look) } else { left });
    }

    /// The remote task whose sign-in request is with the user.
    fn signing_in(&self) -> Option<RemoteTask> {
        let turn = self.turn();
        let call = &turn.calls[turn.posed.as_ref()?.calls[0]];
        call.task.clone().filter(|_| matches!(&call.phase, Phase::Waiting(Need::Answer(question)) if question.sign_in))
    }

    /// Ends the pause if the remote agent that wanted a sign-in has gone on by itself. The user's "done" would then
    /// reach a task that no longer takes it.
    pub(super) async fn watch_sign_in(&self) {
        if let Some(task) = self.signing_in()
            && self.state_of(&task).await.is_some_and(|state| state != TaskState::AuthRequired)
        {
            self.task.progress(labelled(Message::agent("The sign-in is no longer needed."), &task.tool)).await;
            self.record(Entry::Unblocked);
        }
    }

    /// What an alarm means for the question that is with the user, if there is one.
    pub(super) fn wait_on(&self) -> Option<Outcome> {
        let posed = self.turn().posed.clone()?;
        if Duration::from_millis(self.now().saturating_sub(posed.time)) >= self.host.question_lifetime {
            return Some(Outcome::Failed(Message::agent("The question expired before it was answered.")));
        }
        self.set_alarm(&posed, self.signing_in().is_some());
        Some(Outcome::StillWaiting)
    }

    /// The parts of the message at this position in the task's history.
    pub(super) fn parts_at(&self, position: usize) -> Vec<Part> {
        self.task.task().history[position].parts.clone()
    }

    /// `clientFunction`: the call waits until a message brings its result.
    pub(super) fn leave_to_client(
        &self,
        id: CallId,
        function: &ClientFunction,
        call: &ToolCall,
        room: usize,
    ) -> Progress {
        let phase = self.turn().calls[id].phase.clone();
        if let Phase::Answered(_, position) = phase {
            let parts = self.parts_at(position);
            let Some(responses) = client_responses(&parts) else {
                let said: Vec<_> = parts.iter().filter_map(Part::as_text).collect();
                let why = format!("The caller sent no result for the function, and said: {}", said.join("\n"));
                return Err(results::error(&why));
            };
            if let Some(ClientResponse { response, .. }) = responses.into_iter().find(|response| response.id == call.id)
            {
                response.iter().try_for_each(|response| self.guard_client_result(response))?;
                return Ok(Some(client_result(function, response, room)));
            }
        } else {
            let args = Json::new(&arguments(call)?).expect("arguments have a JSON form");
            let refuse = |mismatch| results::error(&format!("The arguments do not fit the function: {mismatch}."));
            function.parameters.check(args.as_str()).map_err(refuse)?;
            self.guard_arguments(call)?;
        }
        self.record(Entry::Waits { call: id, need: Need::Result });
        Ok(None)
    }
}

fn client_calls<'a>(calls: impl Iterator<Item = &'a ToolCall>) -> Message {
    let calls = calls.map(|call| ClientCall {
        id: &call.id,
        tool: &call.name,
        display_name: &call.name,
        args: arguments(call).unwrap_or_default(),
    });
    let data = ToolCalls { tool_calls: ToolCalls { tool_calls: calls.collect::<Vec<_>>() } };
    Message::agent(Part::data(Json::new(&data).expect("tool calls have a JSON form")))
}

pub(super) fn is_client_result(part: &Part) -> bool {
    client_responses(std::slice::from_ref(part)).is_some()
}

/// `None` if the message holds no results at all, as when the user has moved on.
fn client_responses(parts: &[Part]) -> Option<Vec<ClientResponse>> {
    let lists = parts.iter().filter_map(|part| match &part.content {
        Content::Data(data) => data.parse::<ToolResponses<ToolResponses<Vec<ClientResponse>>>>().ok(),
        _ => None,
    });
    lists.map(|list| list.tool_responses.tool_responses).reduce(|all, more| all.into_iter().chain(more).collect())
}

/// As in CX Agent Studio, a response's `error` or `output` is the result, and otherwise all of it is.
fn client_result(function: &ClientFunction, response: Option<Json>, room: usize) -> End {
    let Some(response) = response else { return results::completed() };
    let members = response.parse::<Metadata>().unwrap_or_default();
    if let Some(error) = members.get("error").filter(|error| !matches!(error.as_str(), "null" | "false" | "\"\"")) {
        return results::error(&error.parse::<String>().unwrap_or_else(|_| error.to_string()));
    }
    if let Some(schema) = &function.response
        && let Err(mismatch) = schema.check(members.get("output").unwrap_or(&response).as_str())
        && schema.check(response.as_str()).is_err()
    {
        return results::error(&format!("The caller's result does not fit the function: {mismatch}."));
    }
    results::fitted(response, room)
}
