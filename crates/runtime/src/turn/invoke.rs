//! Calling a [`Toolset`](crate::tool::Toolset)'s function: on disk first, and at most once unless it is idempotent.

use nuncio_a2a::client::Secrets;
use nuncio_a2a::{Json, TaskState};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::calls::{BETWEEN_TRIES, IDEMPOTENT_RETRIES, arguments};
use super::journal::{CallId, Effect, End, Entry};
use super::results;
use super::run::Run;
use super::state::Phase;
use crate::app::{AgentId, ContextValue};
use crate::credentials::{Credentials, Pass};
use crate::model::ToolCall;
use crate::tool::{Context, Failure, Offer, Output};

impl Run<'_> {
    /// `None` if none of the agent's toolsets, or with no agent the app's, has the function.
    pub(super) async fn invoke(
        &self,
        id: CallId,
        agent: Option<AgentId>,
        request: &ToolCall,
        room: usize,
    ) -> Option<End> {
        let mut unreachable = None;
        for offer in self.host.toolbox.candidates(agent, &request.name) {
            let is_made = || !matches!(self.turn().calls[id].phase, Phase::New);
            if is_made() && !offer.idempotent {
                return Some(results::unknown("The server restarted during the call"));
            }
            let call = async {
                let Some(function) = offer.find(&request.name, self).await? else { return Ok(None) };
                Ok::<_, String>(Some(self.attempt(id, offer, &function, request).await))
            };
            let failed = |why: &str| if is_made() { results::unknown(why) } else { results::error(why) };
            let end = match timeout(offer.timeout, call).await {
                Ok(Ok(None)) => continue,
                Ok(Err(why)) => {
                    unreachable = Some(failed(&why));
                    continue;
                }
                Ok(Ok(Some(Ok(output)))) => self.accept(id, output, room).await,
                Ok(Ok(Some(Err(end)))) => end,
                Err(_) if is_made() => failed(&format!("The call timed out after {:?}", offer.timeout)),
                Err(_) => failed(&format!("The tool was not ready after {:?}, so no call was made.", offer.timeout)),
            };
            let is_safe_again = offer.idempotent && end.effect == Some(Effect::Doubt);
            return Some(if is_safe_again { End { effect: None, ..end } } else { end });
        }
        unreachable
    }

    async fn attempt(&self, id: CallId, offer: &Offer, function: &str, request: &ToolCall) -> Result<Output, End> {
        let arguments = arguments(request)?;
        self.refuse_same_arguments(request)?;
        let mut retries = if offer.idempotent { IDEMPOTENT_RETRIES } else { 0 };
        loop {
            let was_made = !matches!(self.turn().calls[id].phase, Phase::New);
            let outcome = match offer.toolset.prepare(function, &arguments, self).await {
                Ok(attempt) => {
                    if !was_made {
                        self.record(Entry::Invoked { call: id });
                        self.task.commit().await;
                    }
                    attempt.await
                }
                Err(why) => Err(Failure::Known(why)),
            };
            match outcome {
                Ok(output) => return Ok(output),
                Err(Failure::Known(why)) if !was_made => return Err(results::error(&why)),
                Err(Failure::Unknown(_)) if retries > 0 => retries -= 1,
                // A refusal of the second try does not tell what became of the first.
                Err(Failure::Known(why) | Failure::Unknown(why)) => return Err(results::unknown(&why)),
            }
            sleep(BETWEEN_TRIES).await;
        }
    }

    pub(super) fn refuse_same_arguments(&self, request: &ToolCall) -> Result<(), End> {
        let meaning = |call: &ToolCall| serde_json::from_str(&call.arguments).unwrap_or(Value::Object(<_>::default()));
        self.refuse_repeat(request, |earlier| meaning(earlier) == meaning(request))
    }

    async fn accept(&self, id: CallId, output: Output, room: usize) -> End {
        let end = results::answer(TaskState::Completed, &output.text, &output.data, &output.files, room);
        self.attach_all(id, output.files).await;
        End { variables: output.variables, ..end }
    }
}

impl Context for Run<'_> {
    fn value(&self, source: ContextValue) -> Option<Json> {
        let (app, session) = (&self.host.app, &self.turn().session);
        let value = match source {
            ContextValue::AppId => Value::from(&*app.name).into(),
            ContextValue::SessionId => Value::from(&*session.id).into(),
            ContextValue::TurnIndex => Value::from(session.turn).into(),
            ContextValue::Variable(variable) => session.credential(&app[variable])?.clone(),
            ContextValue::Variables => Json::new(&session.readable(app)).expect("variables have a JSON form"),
        };
        Some(value).filter(|value: &Json| value.as_str() != "null")
    }

    fn pass(&self, credentials: &Credentials) -> Result<Pass, String> {
        credentials.pass(&self.host.app, Some(&self.turn().session))
    }

    fn add_secrets(&self, secrets: &mut Secrets) {
        let session = &self.turn().session;
        let hidden = self.host.app.variables.iter().filter(|variable| variable.write_only);
        hidden.filter_map(|one| session.credential(one)?.parse::<String>().ok()).for_each(|text| secrets.add(&text));
    }
}
