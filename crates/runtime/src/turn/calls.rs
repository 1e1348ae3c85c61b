//! Running a tool call, and the tools that live inside the app.

use std::iter::successors;
use std::ops::Range;
use std::time::Duration;

use nuncio_a2a::{Metadata, Part, TaskState};

use super::journal::{CallId, Effect, End, Entry, Origin};
use super::results;
use super::run::{Run, Stop};
use super::state::{Aside, Phase};
use super::tools::{AGENT_ARGUMENT, REQUEST_ARGUMENT};
use crate::app::{AgentId, END_SESSION, TRANSFER_TO_AGENT, Tool, ToolKind};
use crate::model::{ModelChoice, ToolCall};
use crate::telemetry::Span;

/// The most delegations between a user and an agent.
const MAX_HOPS: usize = 8;

/// After a restart, a call whose time ran out meanwhile still gets this long to collect a finished result.
const LAST_LOOK: Duration = Duration::from_secs(2);

/// How often a call that is safe to repeat is made again, after a try whose outcome is unknown.
pub(super) const IDEMPOTENT_RETRIES: usize = 2;
pub(super) const BETWEEN_TRIES: Duration = Duration::from_millis(300);

/// How far a call got. `Err` is a result too: one that refuses the call before anything is done.
pub(super) type Progress = Result<Option<End>, End>;

impl Run<'_> {
    /// Takes a call to its result, or to where it must wait.
    pub(super) async fn advance(&self, id: CallId, agent: AgentId) {
        let request = match &self.turn().calls[id] {
            call if matches!(call.phase, Phase::Done(_) | Phase::Waiting(_)) => return,
            call => call.request.clone(),
        };
        let (Ok(Some(end)) | Err(end)) = self.hook_call(id, agent, &request).await else { return };
        let is_idempotent = self.host.remotes.get(&request.name).is_some_and(|remote| remote.settings.idempotent);
        self.finish(id, end, is_idempotent).await;
    }

    /// Writes a call's end down, and cancels the remote tasks that this leaves open.
    pub(super) async fn finish(&self, id: CallId, mut end: End, is_idempotent: bool) {
        let (has_left, orphans) = {
            let turn = self.turn();
            (turn.calls[id].letter.is_some() || turn.calls[id].is_hand_over, turn.orphans.len())
        };
        if is_idempotent && end.effect == Some(Effect::Doubt) {
            end.effect = Some(Effect::Abandon);
        }
        self.record(Entry::Done { call: id, end });
        // The end of the task, which follows at once, does the rest for the session's own call.
        if self.answers_caller(id) {
            return;
        }
        let orphans = self.turn().orphans.get(orphans..).unwrap_or_default().to_vec();
        // A result that only memory held would turn into an unknown outcome after a crash.
        if has_left || !orphans.is_empty() {
            self.task.commit().await;
        }
        self.release_now(orphans).await;
    }

    /// `toolExecutionMode: SEQUENTIAL`. A call that must wait holds up those after it.
    pub(super) async fn advance_in_order(&self, calls: Range<CallId>, agent: AgentId) {
        for call in calls {
            self.advance(call, agent).await;
            if self.turn().calls[call].end().is_none() {
                break;
            }
        }
    }

    pub(super) async fn traced(&self, id: CallId, agent: AgentId, request: &ToolCall) -> Progress {
        // A name that a model made up could be any text.
        let is_known = [END_SESSION, TRANSFER_TO_AGENT].contains(&&*request.name)
            || self.host.app.tools.iter().any(|tool| tool.name == request.name)
            || self.host.toolbox.has_declared(&request.name);
        let span = Span::tool_call(&self.host.app.name, if is_known { &request.name } else { "unknown" });
        let progress = span.around(self.dispatch(id, agent, request)).await;
        span.end_tool_call(match &progress {
            Ok(None) => None,
            Ok(Some(end)) | Err(end) => Some(end.is_error()),
        });
        progress
    }

    async fn dispatch(&self, id: CallId, agent: AgentId, request: &ToolCall) -> Progress {
        let app = &self.host.app;
        let (room, is_free) = (self.room(id, agent), self.turn().calls[id].origin == Origin::Code);
        let tool = match is_free {
            true => app.tools.iter().find(|tool| tool.name == request.name),
            false => app[agent].tools.iter().map(|tool| &app[*tool]).find(|tool| tool.name == request.name),
        };
        if let Some(tool) = tool {
            match &tool.kind {
                ToolKind::RemoteAgent(_) => return self.delegate(id, tool, request, room).await,
                ToolKind::Agent(callee) => return self.consult(id, tool, request, *callee, room).await,
                ToolKind::ClientFunction(function) => return self.leave_to_client(id, function, request, room),
                ToolKind::Python(code) => return Box::pin(self.run_function(id, agent, tool, code, room)).await,
                ToolKind::OpenApi(_) => {}
            }
        }
        if let Some(end) = Box::pin(self.invoke(id, (!is_free).then_some(agent), request, room)).await {
            return Ok(Some(end));
        }
        let targets = if is_free { (0..app.agents.len()).map(AgentId).collect() } else { self.transfer_targets(agent) };
        let targets = || targets.iter().map(|target| app[*target].name.as_str());
        match request.name.as_str() {
            _ if !matches!(self.turn().calls[id].phase, Phase::New) => {
                Err(results::unknown("The tool was taken out of the app while the call was under way"))
            }
            END_SESSION if is_free || app[agent].can_end_session => {
                arguments(request)?;
                self.guard_arguments(request)?;
                Ok(Some(results::completed().with(Effect::Close)))
            }
            TRANSFER_TO_AGENT if self.turn().calls[id].aside.is_some() => {
                Err(results::error("To hand the session over, a callback returns Part.from_agent_transfer."))
            }
            TRANSFER_TO_AGENT if targets().next().is_some() => {
                let wanted = text_argument(request, AGENT_ARGUMENT)?;
                let unknown =
                    || results::error(&format!("{AGENT_ARGUMENT} must be one of {:?}.", Vec::from_iter(targets())));
                let name = targets().find(|name| *name == wanted.trim()).ok_or_else(unknown)?;
                Ok(Some(results::completed().with(Effect::Transfer(name.to_owned()))))
            }
            name => Err(results::no_tool(name)),
        }
    }

    /// How many bytes of a call's result its reader gets.
    pub(super) fn room(&self, id: CallId, agent: AgentId) -> usize {
        let is_for_code = matches!(self.turn().calls[id].aside, Some(Aside::ForCode { .. }));
        let is_whole = is_for_code || self.goes_to_caller(id);
        if is_whole { self.host.limits.reply_size } else { self.host.app[agent].result_room() }
    }

    /// Whether no model reads a call's result on its way to the caller: as under `router`, or for a named skill.
    pub(super) fn goes_to_caller(&self, id: CallId) -> bool {
        let turn = self.turn();
        successors(Some(&turn.calls[id]), |call| Some(&turn.calls[call.owner?])).all(|call| {
            let agent = || &self.host.app[self.host.agent_named(turn.thread(call.owner).agent.as_deref())];
            let is_hinted = call.owner.is_none() && turn.hinted_tool.is_some();
            call.aside.is_none() && (call.is_hand_over || is_hinted || agent().model.model == ModelChoice::Router)
        })
    }

    /// Whether the caller gets the data that came with `text`, since no model is there to work it in. Data alone is
    /// relayed as text.
    pub(super) fn passes_data_on(&self, id: CallId, text: &str) -> bool {
        !text.is_empty() && self.goes_to_caller(id)
    }

    /// Gives the caller a call's files, as an artifact each.
    pub(super) async fn attach_all(&self, id: CallId, files: Vec<Part>) {
        for (index, file) in files.into_iter().enumerate() {
            self.attach(&format!("file-{id}-{index}"), file).await;
        }
    }

    /// `agentTool`: the agent gets a thread of its own, which starts with the request and nothing else.
    async fn consult(&self, id: CallId, tool: &Tool, request: &ToolCall, callee: AgentId, room: usize) -> Progress {
        let agent = &self.host.app[callee].name;
        if matches!(self.turn().calls[id].phase, Phase::New) {
            let request = self.vet(id, request, REQUEST_ARGUMENT)?;
            self.record(Entry::Entered { call: id, agent: agent.clone(), request });
        }
        let work = async {
            match self.converse(Some(id)).await {
                Ok(Stop::Answer(text)) => Some(results::answer(TaskState::Completed, &text, &[], &[], room)),
                Ok(Stop::Ended(end)) => Some(end),
                Ok(Stop::Pause) => None,
                Ok(Stop::OutOfSteps) => Some(results::error("The agent used up its steps without reaching an answer.")),
                Err(cause) => {
                    tracing::error!(app = self.host.app.name, task = %self.task.id(), agent, %cause, "an agent failed");
                    Some(results::error("The agent failed."))
                }
            }
        };
        Ok(self.timed(id, tool.timeout, work).await)
    }

    /// The text of a new call to another agent, unless the call must not be made.
    pub(super) fn vet(&self, id: CallId, request: &ToolCall, argument: &str) -> Result<String, End> {
        let text = text_argument(request, argument)?;
        self.vet_hops(id)?;
        self.refuse_repeat(request, |earlier| {
            text_argument(earlier, argument).is_ok_and(|same| same.trim() == text.trim())
        })?;
        Ok(text)
    }

    /// Refuses a call if one that asked the same of the same tool has an unknown outcome.
    pub(super) fn refuse_repeat(
        &self,
        request: &ToolCall,
        asks_the_same: impl Fn(&ToolCall) -> bool,
    ) -> Result<(), End> {
        let turn = self.turn();
        let mut in_doubt = turn.calls.iter().filter(|call| {
            call.end().is_some_and(|end| end.effect == Some(Effect::Doubt)) && call.request.name == request.name
        });
        if in_doubt.any(|call| asks_the_same(&call.request)) {
            return Err(results::error(
                "Refused: this call was already made and its outcome is unknown, so the work might be done twice. \
                 Tell the user.",
            ));
        }
        Ok(())
    }

    pub(super) fn vet_hops(&self, id: CallId) -> Result<(), End> {
        if self.hops(id) > MAX_HOPS {
            let why = format!("The request has passed through {MAX_HOPS} agents, which is the hop limit.");
            return Err(results::error(&why));
        }
        Ok(())
    }

    /// How many delegations lie between the user and the agent that this call reaches.
    pub(super) fn hops(&self, id: CallId) -> usize {
        let turn = self.turn();
        turn.hops.saturating_add(turn.thread(turn.calls[id].owner).depth + 1)
    }

    /// Runs `work` on the call's clock, which stops while the call waits for the user.
    pub(super) async fn timed(
        &self,
        call: CallId,
        limit: Duration,
        work: impl Future<Output = Option<End>>,
    ) -> Option<End> {
        let (clock, time) = (self.turn().calls[call].clock, self.now());
        let mut left = limit.saturating_sub(Duration::from_millis(clock.spent_at(time)));
        match clock.since {
            None => self.record(Entry::Started { call, time }),
            Some(_) => left = left.max(LAST_LOOK),
        }
        let timed_out = |_| Some(results::unknown(&format!("The call timed out after {limit:?}")));
        let end = tokio::time::timeout(left, work).await.unwrap_or_else(timed_out);
        if end.is_none() {
            self.record(Entry::Stopped { call, time: self.now() });
        }
        end
    }
}

/// Some models write nothing at all for a function that takes no arguments.
pub(super) fn arguments(request: &ToolCall) -> Result<Metadata, End> {
    match request.arguments.trim() {
        "" => Ok(Metadata::default()),
        text => serde_json::from_str(text)
            .map_err(|error| results::error(&format!("The arguments must be a JSON object: {error}."))),
    }
}

pub(super) fn text_argument(request: &ToolCall, name: &str) -> Result<String, End> {
    let text = arguments(request)?.read::<String>(name).filter(|text| !text.trim().is_empty());
    text.ok_or_else(|| {
        results::error(&format!("The argument {name:?} is required, and must be a string with text in it."))
    })
}
