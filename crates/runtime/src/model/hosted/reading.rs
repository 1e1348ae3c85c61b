//! One attempt: its stream, read within the limits, and the reply that it adds up to.

use std::future::poll_fn;
use std::mem;
use std::sync::Arc;
use std::task::Poll;

use futures_util::StreamExt;
use genai::chat::{ChatStream, ChatStreamEvent, ContentPart, StopReason, StreamEnd};
use nuncio_a2a::client::Proof;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use tracing::Dispatch;

use super::frames::{Seen, Tap};
use super::gauge::Gauge;
use super::{Api, Hosted, Limits, failure};
use crate::credentials::Pass;
use crate::model::history::Thought;
use crate::model::{Answer, Error, ErrorKind, Event, Message, Replay, Reply, Request, ToolCall, Usage};

pub(super) struct Reading<'a> {
    model: &'a Hosted,
    request: Request<'a>,
    stream: ChatStream,
    tap: Arc<Tap>,
    pass: Arc<Pass>,
    gauge: Gauge,
    deadline: Instant,
    text: String,
}

impl<'a> Reading<'a> {
    pub(super) async fn start(
        model: &'a Hosted,
        request: Request<'a>,
        pass: Arc<Pass>,
        proof: &Proof,
    ) -> Result<Self, Error> {
        let tap = Arc::new(Tap { api: model.api, seen: Default::default() });
        let options = model.options().with_raw_frame_sink_arc(tap.clone());
        let started = model.client.exec_chat_stream(model.target(&pass, proof), model.prompt(request), Some(&options));
        let unmade = |error: genai::Error| failure::fit_for_log(Error::new(ErrorKind::Setup, error.to_string()), &pass);
        let stream = started.await.map_err(unmade)?.stream;
        let deadline = Instant::now() + model.limits.whole_reply;
        Ok(Self { model, request, stream, tap, pass, gauge: Gauge::default(), deadline, text: String::new() })
    }

    pub(super) async fn next(&mut self) -> Result<Event, Error> {
        self.read().await.map_err(|error| failure::fit_for_log(error, &self.pass))
    }

    async fn read(&mut self) -> Result<Event, Error> {
        loop {
            match self.receive().await? {
                Some(ChatStreamEvent::Chunk(chunk)) if !chunk.content.is_empty() => {
                    self.text.push_str(&chunk.content);
                    return Ok(Event::Text(chunk.content));
                }
                Some(ChatStreamEvent::End(end)) => return self.finish(Some(end)).map(Event::Done),
                Some(_) => {}
                None => return self.finish(None).map(Event::Done),
            }
        }
    }

    async fn receive(&mut self) -> Result<Option<ChatStreamEvent>, Error> {
        let Limits { silence, whole_reply, reply_bytes, event_reads, .. } = self.model.limits;
        let next = poll_fn(|context| {
            // genai logs what the provider sent, which may quote the key, and warns of every first chunk.
            let polled = self.gauge.poll(context, |context| {
                tracing::dispatcher::with_default(&Dispatch::none(), || self.stream.poll_next_unpin(context))
            });
            let mut seen = self.tap.seen.lock();
            let fault = (seen.bytes > reply_bytes).then(|| format!("it is longer than {reply_bytes} bytes"));
            let is_endless = self.gauge.is_past(event_reads, seen.bytes);
            let fault = fault.or_else(|| is_endless.then(|| "an event or an error in it is too long".into()));
            if let Some(fault) = fault.or_else(|| seen.fault.take()) {
                return Poll::Ready(Err(Error::new(ErrorKind::BadReply, fault)));
            }
            if let Some(reason) = &seen.block_reason {
                return Poll::Ready(Err(Error::new(ErrorKind::Filtered, format!("the prompt was blocked: {reason}"))));
            }
            polled.map(|event| event.transpose().map_err(|error| failure::classify(error, &self.model.url)))
        });
        let quiet_until = Instant::now() + silence;
        timeout_at(quiet_until.min(self.deadline), next).await.unwrap_or_else(|_| {
            let message = match quiet_until < self.deadline {
                true => format!("it sent nothing for {silence:?}"),
                false => format!("it had not finished after {whole_reply:?}"),
            };
            Err(Error::new(ErrorKind::TimedOut, message))
        })
    }

    fn finish(&mut self, end: Option<StreamEnd>) -> Result<Reply, Error> {
        let mut seen = mem::take(&mut *self.tap.seen.lock());
        // genai reports an end for Gemini even when the stream just stops.
        let ended = end.is_some() && self.model.api != Api::Gemini;
        let end = end.unwrap_or_default();
        let stop = match seen.finish_reason.take().map(StopReason::from).or(end.captured_stop_reason) {
            _ if !seen.refusal.is_empty() => Some(StopReason::ContentFilter(mem::take(&mut seen.refusal))),
            // Gemini's reasons that genai does not know.
            Some(StopReason::Other(reason)) => Some(match reason.as_str() {
                "CONTINUATION" => StopReason::MaxTokens(reason),
                "MODEL_ARMOR" | "ESCALATION" => StopReason::ContentFilter(reason),
                _ => StopReason::Other(reason),
            }),
            known => known,
        };
        let truncated = matches!(stop, Some(StopReason::MaxTokens(_)));
        match stop {
            None if !ended => return Err(Error::new(ErrorKind::Unavailable, "its stream ended before its answer did")),
            Some(StopReason::ContentFilter(reason)) => return Err(Error::new(ErrorKind::Filtered, reason)),
            Some(StopReason::Other(reason)) => self.stopped_early(&reason, &mut seen)?,
            _ => {}
        }
        let parts = end.captured_content.map(|content| content.into_parts()).unwrap_or_default();
        let (mut calls, thoughts) = self.calls_and_thoughts(parts, seen);
        self.make_usable(&mut calls, truncated);
        let replay = (!thoughts.is_empty()).then(|| Replay { model: self.model.name.clone(), thoughts });
        let count = |tokens: Option<i32>| tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or(0);
        let usage = end.captured_usage.unwrap_or_default();
        let usage = Usage { input: count(usage.prompt_tokens), output: count(usage.completion_tokens) };
        Ok(Reply { answer: Answer { text: mem::take(&mut self.text), calls, replay }, usage, truncated })
    }

    /// Handles a finish reason that is none of the usual ones.
    fn stopped_early(&self, reason: &str, seen: &mut Seen) -> Result<(), Error> {
        let message = seen.finish_message.take().unwrap_or_else(|| reason.to_owned());
        if reason == "MALFORMED_FUNCTION_CALL" {
            // Gemini withholds a call that it could not parse, and quotes it in a sentence.
            let named = self.request.tools.iter().filter(|tool| message.contains(&tool.name));
            if let Some(tool) = named.max_by_key(|tool| tool.name.len()).or(self.request.tools.first()) {
                seen.calls.push(ToolCall { id: String::new(), name: tool.name.clone(), arguments: message });
                return Ok(());
            }
        }
        if matches!(reason, "MISSING_THOUGHT_SIGNATURE" | "PUP_LIMITED_DISABLED") {
            return Err(Error::new(ErrorKind::Rejected, message));
        }
        // Chat-completions servers have many words for a normal end, such as "eos".
        let failed = matches!(reason, "error" | "abort" | "insufficient_system_resource");
        match failed || self.model.api == Api::Gemini {
            true => Err(Error::new(ErrorKind::Unavailable, format!("it stopped early: {message}"))),
            false => Ok(()),
        }
    }

    fn calls_and_thoughts(&self, parts: Vec<ContentPart>, seen: Seen) -> (Vec<ToolCall>, Vec<Thought>) {
        let (mut calls, mut thoughts) = (seen.calls, Vec::new());
        if !calls.is_empty() && !seen.reasoning.is_empty() {
            thoughts.push(Thought::Reasoning(seen.reasoning));
        }
        for part in parts {
            match part {
                ContentPart::ThoughtSignature(signature) => thoughts.push(Thought::Signature(signature)),
                ContentPart::ReasoningContent(text) => thoughts.push(Thought::Reasoning(text)),
                ContentPart::Custom(block) => thoughts.push(Thought::Block(block.data)),
                ContentPart::ToolCall(call) => {
                    let signature = call.thought_signatures.into_iter().flatten().next();
                    if let Some(signature) = signature.filter(|_| self.model.api == Api::Gemini) {
                        thoughts.retain(|thought| !matches!(thought, Thought::Signature(twin) if *twin == signature));
                        thoughts.push(Thought::CallSignature(calls.len(), signature));
                    }
                    let arguments = match call.fn_arguments {
                        Value::Null => "{}".to_owned(),
                        Value::String(unparsed) => unparsed,
                        parsed => parsed.to_string(),
                    };
                    let offered = self.request.tools.iter().find(|t| self.model.tool_name(&t.name) == call.fn_name);
                    let name = offered.map_or(call.fn_name, |tool| tool.name.clone());
                    calls.push(ToolCall { id: call.call_id, name, arguments });
                }
                _ => {}
            }
        }
        (calls, thoughts)
    }

    /// Gives each call an id of its own, and a name and arguments that can go back to the provider.
    fn make_usable(&self, calls: &mut [ToolCall], truncated: bool) {
        let earlier = self.request.history.iter().flat_map(|message| match message {
            Message::Model(answer) => &answer.calls[..],
            _ => &[],
        });
        for position in 0..calls.len() {
            let id = &calls[position].id;
            let taken =
                earlier.clone().any(|call| call.id == *id) || calls[..position].iter().any(|call| call.id == *id);
            // "call#" is how genai marks a Gemini call that came without an id.
            if id.is_empty() || id.starts_with("call#") || taken {
                calls[position].id = ToolCall::mint_id();
            }
            let call = &mut calls[position];
            if call.name.is_empty() {
                call.name = "unnamed".into();
            }
            if call.arguments.trim().is_empty() && !truncated {
                call.arguments = "{}".into();
            }
        }
    }
}
