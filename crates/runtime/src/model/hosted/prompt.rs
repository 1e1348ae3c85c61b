//! Our history, as `genai` takes it.

use genai::chat::{self, Binary, ChatMessage, ChatRequest, ContentPart, CustomPart, Tool, ToolResponse};
use serde_json::Value;

use super::{Api, Hosted};
use crate::model::history::Thought;
use crate::model::{Answer, Content, Message, Provider, Request, ToolCall, ToolDeclaration};

impl Hosted {
    pub(super) fn prompt(&self, request: Request<'_>) -> ChatRequest {
        let mut messages = Vec::with_capacity(request.history.len());
        let mut last_answer = None;
        for message in request.history {
            match message {
                Message::User(contents) => {
                    let mut parts: Vec<_> = contents.iter().filter_map(|content| self.content(content)).collect();
                    // Gemini and Anthropic refuse blank text, and would go on refusing the whole session.
                    if parts.is_empty() {
                        parts.push(ContentPart::Text("(empty message)".into()));
                    }
                    messages.push(ChatMessage::user(parts));
                }
                Message::Note(text) => messages.push(ChatMessage::user(text.clone())),
                Message::Model(answer) if answer.calls.is_empty() && answer.text.trim().is_empty() => {}
                Message::Model(answer) => {
                    last_answer = Some(answer);
                    messages.push(ChatMessage::assistant(self.answer(answer)));
                }
                Message::Results(results) => {
                    let calls = last_answer.map_or(&[][..], |answer| &answer.calls);
                    let responses = results.iter().map(|result| ToolResponse {
                        call_id: self.call_id(&result.id),
                        fn_name: calls.iter().find(|call| call.id == result.id).map(|call| self.tool_name(&call.name)),
                        content: result.json.clone(),
                    });
                    messages.push(responses.collect::<Vec<_>>().into());
                }
            }
        }
        let mut prompt = ChatRequest::new(messages);
        prompt.system = Some(request.instruction).filter(|text| !text.trim().is_empty()).map(str::to_owned);
        prompt.tools = (!request.tools.is_empty()).then(|| request.tools.iter().map(|tool| self.tool(tool)).collect());
        prompt
    }

    fn content(&self, content: &Content) -> Option<ContentPart> {
        Some(match content {
            Content::Text(text) if text.trim().is_empty() => return None,
            Content::Text(text) => ContentPart::Text(text.clone()),
            Content::File { media_type, name, base64 } if self.reads(media_type) => {
                ContentPart::Binary(Binary::from_base64(media_type, base64.clone(), Some(name.clone())))
            }
            Content::File { media_type, name, .. } => {
                ContentPart::Text(format!("File {name:?} ({media_type}) was attached, but you cannot read its type."))
            }
        })
    }

    fn reads(&self, media_type: &str) -> bool {
        match media_type {
            "image/png" | "image/jpeg" | "image/webp" => true,
            _ if self.settings.model.provider() == Some(Provider::Ollama) => false,
            "application/pdf" => true,
            "image/gif" => self.api != Api::Gemini,
            _ => self.api == Api::Gemini && ["image/hei", "audio/", "video/"].iter().any(|s| media_type.starts_with(s)),
        }
    }

    fn answer(&self, answer: &Answer) -> Vec<ContentPart> {
        let thoughts = answer.replay.as_ref().filter(|replay| replay.model == self.name).map(|replay| &replay.thoughts);
        let mut calls: Vec<_> = answer.calls.iter().map(|call| self.call(call, thoughts.is_some())).collect();
        let mut parts = Vec::with_capacity(1 + calls.len());
        for thought in thoughts.into_iter().flatten().cloned() {
            match thought {
                Thought::Signature(signature) => parts.push(ContentPart::ThoughtSignature(signature)),
                Thought::Reasoning(text) => parts.push(ContentPart::ReasoningContent(text)),
                Thought::Block(data) => parts.push(ContentPart::Custom(CustomPart { model_iden: None, data })),
                Thought::CallSignature(position, signature) => {
                    if let Some(call) = calls.get_mut(position) {
                        call.thought_signatures = Some(vec![signature]);
                    }
                }
            }
        }
        if !answer.text.trim().is_empty() {
            parts.push(ContentPart::Text(answer.text.clone()));
        }
        parts.extend(calls.into_iter().map(ContentPart::ToolCall));
        parts
    }

    fn call(&self, call: &ToolCall, is_own: bool) -> chat::ToolCall {
        // Gemini gets back only ids that it made; genai leaves an empty one out.
        let hides_id = self.api == Api::Gemini && (!is_own || call.has_minted_id());
        chat::ToolCall {
            call_id: if hides_id { String::new() } else { self.call_id(&call.id) },
            fn_name: self.tool_name(&call.name),
            // Providers refuse a history whose arguments are no object. The call's result says what was wrong.
            fn_arguments: Value::Object(serde_json::from_str(&call.arguments).unwrap_or_default()),
            thought_signatures: None,
        }
    }

    fn call_id(&self, id: &str) -> String {
        match self.api {
            Api::ChatCompletions | Api::Gemini => id.to_owned(),
            // Anthropic refuses the punctuation that some other models put in their ids.
            Api::Anthropic | Api::AnthropicOnVertex => {
                id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
            }
        }
    }

    fn tool(&self, tool: &ToolDeclaration) -> Tool {
        Tool::new(self.tool_name(&tool.name)).with_description(&tool.description).with_schema(tool.parameters.clone())
    }

    /// A tool's name on the wire. By some names genai would swap the app's tool for one of the provider's own.
    pub(super) fn tool_name(&self, name: &str) -> String {
        let taken = match self.api {
            Api::ChatCompletions => false,
            Api::Gemini => matches!(name, "googleSearch" | "googleSearchRetrieval" | "codeExecution" | "urlContext"),
            Api::Anthropic | Api::AnthropicOnVertex => name == "web_search",
        };
        if taken { format!("{name}__app") } else { name.to_owned() }
    }
}
