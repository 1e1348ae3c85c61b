//! Which guardrails look at what, and what follows when one is triggered. One that fails counts as triggered.

use futures_util::future::join_all;
use nuncio_a2a::Part;

use super::Side;
use super::policy::REFUSAL;
use crate::app::{AgentId, Code, Guardrail, GuardrailAction, GuardrailId, GuardrailKind};
use crate::model::{Answer, Content, Message};
use crate::python::{Input, Outcome};
use crate::turn::code::Scene;
use crate::turn::journal::{Block, Entry, Fault, Need, Reaction, Stage, ThreadId};
use crate::turn::pause::is_client_result;
use crate::turn::run::Run;
use crate::turn::state::Phase;
use crate::turn::think::{Prompt, content};

/// What is being looked at.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    /// The user's message at this position. One that answers a question goes to no model, and is in no history.
    Input {
        text: &'a str,
        position: usize,
        is_answer: bool,
    },
    Prompt(&'a Prompt<'a>),
    /// `label` tells it from other text of the same step.
    Output {
        answer: &'a Answer,
        is_last: bool,
        label: &'a str,
    },
}

impl Guardrail {
    pub(super) fn checks_output(&self) -> bool {
        match &self.kind {
            GuardrailKind::ContentFilter(filter) => !filter.in_response.is_empty(),
            GuardrailKind::Policy(policy) => policy.checks_response,
            GuardrailKind::Code(code) => !code.after_model.is_empty() || !code.after_agent.is_empty(),
        }
    }
}

/// Texts, data and text files.
pub(super) fn readable(parts: &[Part]) -> String {
    Content::text_of(&Vec::from_iter(parts.iter().map(content)))
}

impl Run<'_> {
    /// An `agentTool`'s agent is spared those of its caller, which guard the session's edges already.
    pub(super) fn guardrails(&self, thread: ThreadId, agent: AgentId) -> impl Iterator<Item = GuardrailId> {
        let app = &self.host.app;
        let callers = thread.map_or(&[][..], |_| &app[self.session_agent()].guardrails);
        app[agent].guardrails.iter().copied().filter(move |id| !callers.contains(id))
    }

    pub(super) fn last_said(&self, thread: ThreadId) -> String {
        let turn = self.turn();
        let said = turn.thread(thread).history.iter().rev().find_map(|message| match &**message {
            Message::User(content) => Some(Content::text_of(content)),
            _ => None,
        });
        said.unwrap_or_default()
    }

    pub(super) async fn guard_input(&self, scene: Scene<'_>) -> bool {
        let (text, position) = (&self.last_said(scene.thread), self.turn().current);
        self.guard(Subject::Input { text, position, is_answer: false }, Stage::Input, scene).await
    }

    pub(super) async fn guard_prompt(&self, prompt: &Prompt<'_>, scene: Scene<'_>) -> bool {
        self.guard(Subject::Prompt(prompt), Stage::Input, Scene { prompt: &prompt.history, ..scene }).await
    }

    pub(super) async fn guard_answer(&self) {
        let Some(position) = self.turn().answered else { return };
        let mut parts = self.parts_at(position);
        // Those are checked as results, but what answers a question passes whole, whatever it looks like.
        if !self.turn().calls.iter().any(|call| matches!(call.phase, Phase::Answered(Need::Answer(_), _))) {
            parts.retain(|part| !is_client_result(part));
        }
        if !parts.is_empty() {
            let (text, latest) = (&readable(&parts), Message::User(parts.iter().map(content).collect()));
            let scene = Scene { latest: Some(&latest), ..Scene::of(None, self.session_agent()) };
            self.guard(Subject::Input { text, position, is_answer: true }, Stage::Pause, scene).await;
        }
    }

    pub(super) async fn guard_question(&self) {
        let scene = Scene::of(None, self.session_agent());
        let question = {
            let turn = self.turn();
            turn.posed.as_ref().and_then(|posed| match &turn.calls[posed.calls[0]].phase {
                Phase::Waiting(Need::Answer(question)) => {
                    Some((readable(&question.message.parts), format!("question {}.{}", posed.calls[0], posed.time)))
                }
                _ => None,
            })
        };
        if let Some((text, label)) = &question {
            let answer = &Answer { text: text.clone(), ..Answer::default() };
            self.guard(Subject::Output { answer, is_last: true, label }, Stage::Pause, scene).await;
        }
    }

    /// Tells whether a guardrail was triggered, and has taken the thread's next step.
    pub(super) async fn guard(&self, subject: Subject<'_>, stage: Stage, scene: Scene<'_>) -> bool {
        let (app, Scene { thread, agent, .. }) = (&self.host.app, scene);
        let Some((guardrail, reason)) = self.objection(subject, scene).await else { return false };
        tracing::warn!(app = app.name, task = %self.task.id(), guardrail = guardrail.name, "a guardrail was triggered");
        let reaction = match &guardrail.action {
            GuardrailAction::Respond(texts) => Reaction::Say(texts[rand::random_range(..texts.len())].clone()),
            GuardrailAction::Transfer(_) if self.has_transferred(guardrail, thread, agent) => {
                Reaction::Say(REFUSAL.into())
            }
            GuardrailAction::Transfer(target) => Reaction::Move(app[*target].name.clone()),
            GuardrailAction::Generate(prompt) => {
                let mut text = self.write_refusal(prompt, scene).await;
                if let Some(answer) = &text
                    && self
                        .objection(Subject::Output { answer, is_last: true, label: "refusal" }, scene)
                        .await
                        .is_some()
                {
                    text = None;
                }
                Reaction::Say(text.map_or_else(|| REFUSAL.into(), |answer| answer.text))
            }
        };
        self.record(Entry::Blocked(Block { thread, guardrail: guardrail.name.clone(), reason, stage, reaction }));
        true
    }

    /// Whether the message is, or has been, with the agent that this guardrail hands it to.
    fn has_transferred(&self, guardrail: &Guardrail, thread: ThreadId, agent: AgentId) -> bool {
        matches!(guardrail.action, GuardrailAction::Transfer(target)
            if target == agent || self.turn().thread(thread).tripped.contains(&guardrail.name))
    }

    /// The first guardrail that objects, and why. Filters cost nothing, so they go first and the others together.
    async fn objection(&self, subject: Subject<'_>, scene: Scene<'_>) -> Option<(&Guardrail, String)> {
        let app = &self.host.app;
        let is_for_handler = |id: GuardrailId| {
            matches!(subject, Subject::Input { is_answer: false, .. } | Subject::Prompt(_))
                && app[id].action == GuardrailAction::Transfer(scene.agent)
        };
        let ids: Vec<_> = self.guardrails(scene.thread, scene.agent).filter(|id| !is_for_handler(*id)).collect();
        let matches = |id: &&GuardrailId| match subject {
            Subject::Input { text, .. } => self.host.hooks.bans(**id, Side::Input, text),
            Subject::Output { answer, .. } => self.host.hooks.bans(**id, Side::Response, &answer.text),
            Subject::Prompt(_) => false,
        };
        if let Some(id) = ids.iter().find(matches) {
            return Some((&app[*id], "The text holds a banned phrase.".into()));
        }
        let reasons = join_all(ids.iter().map(|id| self.verdict(*id, subject, scene))).await;
        ids.iter().zip(reasons).find_map(|(id, reason)| Some((&app[*id], reason?)))
    }

    async fn verdict(&self, id: GuardrailId, subject: Subject<'_>, scene: Scene<'_>) -> Option<String> {
        let guardrail = &self.host.app[id];
        let reason = |verdict: Result<Outcome, Fault>| match verdict {
            Ok(outcome) => outcome.holds.then_some(outcome.reason),
            Err(fault) => Some(format!("The guardrail failed: {fault}")),
        };
        let judge = async |code: &[Code], label: &str, input: Input<'_>, scene: Scene<'_>| {
            let code = code.first()?;
            let site =
                self.site(scene.thread, format_args!("{label}, guardrail {}, {}", guardrail.name, code.function));
            reason(self.run_code(site, code, input, scene).await)
        };
        match (&guardrail.kind, subject) {
            (GuardrailKind::ContentFilter(_), _) => None,
            (GuardrailKind::Policy(policy), _) => {
                reason(self.judge(id, policy, subject, scene).await?.or_else(|fault| match policy.fail_open {
                    true => Ok(Outcome::default()),
                    false => Err(fault),
                }))
            }
            (GuardrailKind::Code(code), Subject::Input { is_answer: true, position, .. }) => {
                let label = &format!("answer {position}");
                let input = Input::BeforeModel { judges: true, model: "", instruction: "", tools: &[] };
                match judge(&code.before_agent, label, Input::Agent { judges: true }, scene).await {
                    None => judge(&code.before_model, label, input, scene).await,
                    found => found,
                }
            }
            (GuardrailKind::Code(code), Subject::Input { .. }) => {
                judge(&code.before_agent, "input", Input::Agent { judges: true }, scene).await
            }
            (GuardrailKind::Code(code), Subject::Prompt(prompt)) => {
                let (model, tools) = (&self.host.app[scene.agent].model.model.to_string(), &prompt.tool_names());
                let input = Input::BeforeModel { judges: true, model, instruction: &prompt.instruction, tools };
                judge(&code.before_model, "input", input, scene).await
            }
            (GuardrailKind::Code(code), Subject::Output { answer, is_last, label }) => {
                let found = judge(&code.after_model, label, Input::AfterModel { judges: true, answer }, scene).await;
                // Words beside a call reach the caller too.
                if found.is_some() || !is_last && answer.text.is_empty() {
                    return found;
                }
                let latest = Some(&Message::Model(answer.clone()));
                judge(&code.after_agent, label, Input::Agent { judges: true }, Scene { latest, ..scene }).await
            }
        }
    }

    /// For `what` crosses the session's edge beside the conversation, and so has no step for an action to take over.
    pub(super) fn passes_filters(&self, side: Side, what: &str, text: impl FnOnce() -> String) -> bool {
        let hooks = &self.host.hooks;
        let mut filters =
            self.guardrails(None, self.session_agent()).filter(|id| hooks.means[id.0].filters.is_some()).peekable();
        let text = if filters.peek().is_some() { text() } else { return true };
        let Some(id) = filters.find(|id| hooks.bans(*id, side, &text)) else { return true };
        let (app, task) = (&self.host.app, self.task.id());
        tracing::warn!(app = app.name, %task, guardrail = app[id].name, "a guardrail withheld {what}");
        false
    }

    /// A note is not worth a judge's time, so where one would be needed it is dropped.
    pub(super) fn lets_note_through(&self, parts: &[Part]) -> bool {
        let needs_judge =
            |id: GuardrailId| self.host.app[id].checks_output() && self.host.hooks.means[id.0].filters.is_none();
        !self.guardrails(None, self.session_agent()).any(needs_judge)
            && self.passes_filters(Side::Response, "a note", || readable(parts))
    }
}
