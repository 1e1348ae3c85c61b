//! Python code, and what steps into a turn: callbacks, guardrails and transfer rules.

use std::path::Path;
use std::sync::Arc;

use super::AgentId;
use crate::instruction::Condition;
use crate::model::ModelSettings;

/// Python source, and where it is written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Code {
    /// The source, without a byte order mark and with `\n` between lines.
    pub(crate) text: Arc<str>,
    /// Its file, for tracebacks. Inside a zip, this is the zip's path followed by the entry's.
    pub(crate) file: Arc<Path>,
    /// The line of that file, from 1, that the source starts on.
    pub(crate) line: usize,
    /// The function to call.
    pub(crate) function: String,
}

/// The callbacks that are not disabled, each list in the order in which it runs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Callbacks {
    /// `before_agent_callback`
    pub(crate) before_agent: Vec<Code>,
    /// `after_agent_callback`
    pub(crate) after_agent: Vec<Code>,
    /// `before_model_callback`
    pub(crate) before_model: Vec<Code>,
    /// `after_model_callback`
    pub(crate) after_model: Vec<Code>,
    /// `before_tool_callback`
    pub(crate) before_tool: Vec<Code>,
    /// `after_tool_callback`
    pub(crate) after_tool: Vec<Code>,
}

/// How the calls of a tool or toolset are made.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Execution {
    /// `executionType: ASYNCHRONOUS`: the model is told that the call is pending, and gets its result later.
    pub(crate) asynchronous: bool,
    /// `toolFakeConfig`, if `enableFakeMode` is set: its `fake_tool_call`, or else its first function.
    pub(crate) fake: Option<Code>,
}

/// A guardrail that is enabled.
#[derive(Debug, Clone)]
pub(crate) struct Guardrail {
    /// Its `displayName`, unique in the app.
    pub(crate) name: String,
    /// What triggers it.
    pub(crate) kind: GuardrailKind,
    /// What happens then.
    pub(crate) action: GuardrailAction,
}

/// What triggers a guardrail.
#[derive(Debug, Clone)]
pub(crate) enum GuardrailKind {
    /// `contentFilter`
    ContentFilter(ContentFilter),
    /// `llmPolicy`
    Policy(Box<Policy>),
    /// `codeCallback`: at most one callback in each of the agent's and the model's lists.
    Code(Callbacks),
}

/// Banned phrases. `bannedContents` is part of both lists, and no phrase is empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ContentFilter {
    /// What the user may not say.
    pub(crate) in_input: Vec<String>,
    /// What the agent may not say.
    pub(crate) in_response: Vec<String>,
    /// How a phrase is looked for.
    pub(crate) matching: Matching,
    /// `disregardDiacritics`
    pub(crate) disregard_diacritics: bool,
}

/// A content filter's `matchType`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Matching {
    /// `SIMPLE_STRING_MATCH`
    Substring,
    /// `WORD_BOUNDARY_STRING_MATCH`
    Words,
    /// `REGEXP_MATCH`
    Pattern,
}

/// A rule that a model judges.
#[derive(Debug, Clone)]
pub(crate) struct Policy {
    /// The rule.
    pub(crate) prompt: String,
    /// It judges what the user says.
    pub(crate) checks_input: bool,
    /// It judges what the agent says.
    pub(crate) checks_response: bool,
    /// Text passes when the judge fails.
    pub(crate) fail_open: bool,
    /// How many of the latest messages the judge sees.
    pub(crate) max_messages: usize,
    /// The judge, if it is not the model of the agent that is guarded.
    pub(crate) model: Option<ModelSettings>,
}

/// What a triggered guardrail does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum GuardrailAction {
    /// `respondImmediately`: one of these texts is the answer. Never empty.
    Respond(Vec<String>),
    /// `generativeAnswer`, or no action: the model writes a refusal. Its prompt may be empty.
    Generate(String),
    /// `transferAgent`
    Transfer(AgentId),
}

/// A rule about leaving the agent that holds it. A parent's `CHILD_TO_PARENT` rule is held by the child.
#[derive(Debug, Clone)]
pub(crate) struct TransferRule {
    /// The child or the parent that the session would go to.
    pub(crate) target: AgentId,
    /// What the rule does.
    pub(crate) kind: TransferKind,
}

/// What a transfer rule does.
#[derive(Debug, Clone)]
pub(crate) enum TransferKind {
    /// `deterministicTransfer`: the session is handed over when this holds.
    When(Condition),
    /// `deterministicTransfer`: the session is handed over when `should_trigger_transfer_callback` says so.
    WhenCode(Code),
    /// `disablePlannerTransfer`: the model cannot hand the session over while this holds.
    BlockedWhile(Condition),
}
