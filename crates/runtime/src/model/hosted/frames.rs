//! What `genai` loses or misreads, taken from the raw frames as they pass.
//!
//! It trusts the `index` of a chat-completions call: it drops a call without one, doubles a call that counts from 1
//! and merges calls that share one. It also forgets OpenAI's `refusal`, and why Gemini blocked a prompt or gave up on
//! a call.

use std::borrow::Cow;

use genai::chat::{ChatFrameSink, FrameCtx, RawFrameRef};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Api;
use crate::model::ToolCall;

const MAX_CALLS: usize = 256;

pub(super) struct Tap {
    pub(super) api: Api,
    pub(super) seen: Mutex<Seen>,
}

#[derive(Default)]
pub(super) struct Seen {
    pub(super) bytes: usize,
    pub(super) calls: Vec<ToolCall>,
    /// The `index` that each of the calls came with.
    indexes: Vec<Option<u64>>,
    /// Servers that use the name `reasoning_content` want it back; those that say `reasoning` refuse it.
    pub(super) reasoning: String,
    pub(super) refusal: String,
    pub(super) finish_reason: Option<String>,
    pub(super) finish_message: Option<String>,
    pub(super) block_reason: Option<String>,
    pub(super) fault: Option<String>,
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    tool_calls: Option<Vec<CallDelta<'a>>>,
    reasoning_content: Option<String>,
    refusal: Option<String>,
}

#[derive(Deserialize)]
struct CallDelta<'a> {
    index: Option<u64>,
    id: Option<String>,
    #[serde(borrow)]
    function: Option<FunctionDelta<'a>>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta<'a> {
    name: Option<String>,
    /// A string by the book, an object from some servers.
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

impl ChatFrameSink for Tap {
    fn on_frame(&self, _: &FrameCtx, frame: RawFrameRef<'_>) {
        let mut seen = self.seen.lock();
        seen.bytes += frame.data.len() + "data: \n\n".len();
        match self.api {
            Api::ChatCompletions if frame.data.starts_with('{') => match serde_json::from_str(frame.data) {
                Ok(chunk) => seen.read_chunk(chunk),
                // Half a chunk means a cut stream, which `failure` tells from a malformed one.
                Err(error) if error.is_eof() => {}
                Err(error) => seen.fault = Some(format!("a chunk is malformed: {error}")),
            },
            Api::Gemini if frame.data.contains("\"blockReason\"") || frame.data.contains("\"finishMessage\"") => {
                let frame: Value = frame.json().unwrap_or_default();
                let text_at = |pointer| frame.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
                seen.block_reason = text_at("/promptFeedback/blockReason");
                seen.finish_message = text_at("/candidates/0/finishMessage");
            }
            _ => {}
        }
    }
}

impl Seen {
    fn read_chunk(&mut self, chunk: Chunk<'_>) {
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return };
        if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason);
        }
        let Some(delta) = choice.delta else { return };
        self.reasoning.extend(delta.reasoning_content);
        self.refusal.extend(delta.refusal);
        for call in delta.tool_calls.into_iter().flatten() {
            self.read_call(call);
        }
    }

    fn read_call(&mut self, delta: CallDelta<'_>) {
        let function = delta.function.unwrap_or_default();
        let (id, name) = (delta.id.unwrap_or_default(), function.name.unwrap_or_default());
        let arguments = match function.arguments.map(RawValue::get) {
            Some(raw) => serde_json::from_str(raw).map_or(Cow::Borrowed(raw), Cow::Owned),
            None => Cow::Borrowed(""),
        };
        let same_index = self.indexes.iter().rposition(|index| delta.index.is_none() || *index == delta.index);
        match same_index.map(|at| &mut self.calls[at]).filter(|open| !starts_another(open, &id, &name, &arguments)) {
            Some(open) => {
                open.arguments.push_str(&arguments);
                for (known, given) in [(&mut open.id, id), (&mut open.name, name)] {
                    if known.is_empty() {
                        *known = given;
                    }
                }
            }
            None if self.indexes.len() == MAX_CALLS => self.fault = Some(format!("it has over {MAX_CALLS} tool calls")),
            None => {
                self.indexes.push(delta.index);
                self.calls.push(ToolCall { id, name, arguments: arguments.into_owned() });
            }
        }
    }
}

/// Whether a piece under the index of `open` is in truth the next call. Some servers repeat id and name in each piece.
fn starts_another(open: &ToolCall, id: &str, name: &str, arguments: &str) -> bool {
    let differs = |known: &str, given: &str| !known.is_empty() && !given.is_empty() && known != given;
    let is_whole = || open.arguments.ends_with('}') && serde_json::from_str::<&RawValue>(&open.arguments).is_ok();
    !name.is_empty() && (differs(&open.id, id) || differs(&open.name, name) || arguments.starts_with('{') && is_whole())
}
