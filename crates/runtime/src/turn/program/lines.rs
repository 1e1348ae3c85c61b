//! The lines that a program reads and writes with `jsonLines`.

use nuncio_a2a::{ContextId, Json, Message, Metadata, Part};
use serde::{Deserialize, Serialize};

use crate::app::Agent;
use crate::model::{self, Content};
use crate::turn::journal::{CallId, End};
use crate::turn::results;
use crate::turn::run::Run;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Input<'a> {
    text: String,
    parts: &'a [Part],
    metadata: &'a Metadata,
    is_answer: bool,
    history: Vec<Said>,
    variables: Metadata,
    session_id: ContextId,
}

#[derive(Serialize)]
struct Said {
    role: &'static str,
    text: String,
}

/// One line of output. It may have several of these, and a program that writes a struct has null or `""` for the rest.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a JSON object")]
pub(super) struct Line {
    pub(super) text: Option<String>,
    pub(super) progress: Option<String>,
    pub(super) data: Option<Json>,
    pub(super) file: Option<Part>,
    pub(super) variables: Option<Metadata>,
    pub(super) question: Option<String>,
    pub(super) error: Option<String>,
    pub(super) closed: Option<bool>,
}

impl Run<'_> {
    pub(super) async fn input_line(
        &self,
        id: CallId,
        agent: &Agent,
        message: &Message,
        is_answer: bool,
    ) -> Result<Vec<u8>, End> {
        let thread = self.turn().calls[id].owner;
        let earlier = self.conversation(thread, agent.prompt_budget).await;
        let mut earlier = earlier.map_err(|_| results::error("The session's history could not be read."))?;
        earlier.truncate(earlier.iter().rposition(|said| matches!(**said, model::Message::User(_))).unwrap_or(0));
        let history = earlier.iter().filter_map(|message| match &**message {
            model::Message::User(content) => Some(Said { role: "user", text: Content::text_of(content) }),
            model::Message::Model(answer) if answer.calls.is_empty() => {
                Some(Said { role: "agent", text: answer.text.clone() })
            }
            _ => None,
        });
        let mut metadata = message.metadata.clone();
        metadata.remove(crate::AgentContext::KEY);
        let variables = self.turn().session.readable(&self.host.app);
        let session_id = self.turn().session.id.clone();
        let (text, parts, history) = (message.text(), &message.parts, history.collect());
        let input = Input { text, parts, metadata: &metadata, is_answer, history, variables, session_id };
        let mut line = serde_json::to_vec(&input).expect("a program's input has a JSON form");
        line.push(b'\n');
        Ok(line)
    }
}
