//! From a task's events to `SessionOutput`s.

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use nuncio_a2a::{Content, Error, ErrorKind, Event, Json, Message, Metadata, Part, Role, Task, TaskState};
use nuncio_server::Line;
use serde::Serialize;
use serde_json::{Value, json};

use super::input::Options;
use crate::AgentContext;
use crate::remote::{Answer, Reply};
use crate::turn::REPLY;
use crate::turn::journal::{Effect, Entry};
use crate::turn::state::Turn;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Output {
    #[serde(flatten)]
    what: What,
    turn_index: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    turn_completed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    diagnostic_info: Option<Diagnostics>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum What {
    Text(String),
    Image(Json),
    Payload(Json),
    #[serde(rename_all = "camelCase")]
    ToolCalls {
        tool_calls: Vec<Metadata>,
    },
    EndSession {
        metadata: Metadata,
    },
}

#[derive(Serialize)]
struct Diagnostics {
    messages: [Said; 2],
}

#[derive(Serialize)]
struct Said {
    role: &'static str,
    chunks: Vec<Chunk>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Chunk {
    Text(String),
    UpdatedVariables(Metadata),
}

pub(super) struct Outputs {
    line: Line,
    events: BoxStream<'static, Result<Event, Error>>,
    /// The app's resource name, where the address has one.
    app: Option<String>,
    options: Options,
    task: Option<Task>,
    turn_index: Option<u64>,
    text: Text,
}

/// The text of the model's current step. Unlike a stream of A2A, this API cannot take text back.
#[derive(Default)]
struct Text {
    sent: String,
    held: String,
    /// An earlier step's text went out, so this one's begins on a new line.
    follows_text: bool,
}

impl Text {
    fn replace(&mut self, text: &str) {
        let rest = text.strip_prefix(self.sent.as_str());
        self.held = rest.unwrap_or(text).to_owned();
        if rest.is_none() {
            (self.sent, self.follows_text) = (String::new(), true);
        }
    }

    fn release(&mut self, length: usize) -> Option<String> {
        let text: String = self.held.drain(..length).collect();
        self.sent += &text;
        let before = if !text.is_empty() && std::mem::take(&mut self.follows_text) { "\n" } else { "" };
        (!text.is_empty()).then(|| format!("{before}{text}"))
    }

    /// The length of the whole sentences held. Only the last `fresh` bytes are searched, and the one before them.
    fn sentences(&self, fresh: usize) -> usize {
        let from = self.held.floor_char_boundary(self.held.len().saturating_sub(fresh + 1));
        let is_end = |(at, c): &(usize, char)| {
            "\n。！？".contains(*c) || c.is_whitespace() && self.held[..from + at].ends_with(['.', '!', '?'])
        };
        self.held[from..].char_indices().rfind(is_end).map_or(0, |(at, c)| from + at + c.len_utf8())
    }
}

impl Outputs {
    pub(super) fn new(
        line: Line,
        events: BoxStream<'static, Result<Event, Error>>,
        app: Option<String>,
        options: Options,
    ) -> Self {
        Self { line, events, app, options, task: None, turn_index: None, text: Text::default() }
    }

    /// Each item is one response. The last has all that is not streamed text.
    pub(super) fn into_stream(self) -> BoxStream<'static, Result<Vec<Output>, Error>> {
        let next = async |outputs: Option<Self>| {
            let Some(mut outputs) = outputs else { return Ok(None) };
            Ok(Some(match outputs.next_text().await? {
                Some(text) => (vec![output(What::Text(text), outputs.turn_index().await?)], Some(outputs)),
                None => (outputs.finish().await?, None),
            }))
        };
        stream::try_unfold(Some(self), next).boxed()
    }

    async fn next_text(&mut self) -> Result<Option<String>, Error> {
        while let Some(event) = self.events.try_next().await? {
            let Some(task) = &mut self.task else {
                let Event::Task(task) = event else { break };
                self.task = Some(task);
                continue;
            };
            task.apply(&event);
            let Event::Artifact(update) = event else { continue };
            if update.artifact.artifact_id == REPLY && !update.last_chunk {
                let text = update.artifact.text();
                if update.append {
                    self.text.held += &text
                } else {
                    self.text.replace(&text)
                }
                let ready =
                    if self.options.streams_text { self.text.held.len() } else { self.text.sentences(text.len()) };
                if let Some(text) = self.text.release(ready) {
                    return Ok(Some(text));
                }
            }
        }
        Ok(None)
    }

    async fn journal(&mut self) -> Result<Vec<Json>, Error> {
        self.line.journal(&self.task.as_ref().ok_or_else(|| Error::internal("a turn began no task"))?.id).await
    }

    async fn turn_index(&mut self) -> Result<u64, Error> {
        if self.turn_index.is_none() {
            self.turn_index = Some(Turn::fold(&self.journal().await?).map_err(Error::internal)?.session.turn);
        }
        Ok(self.turn_index.unwrap_or_default())
    }

    async fn finish(mut self) -> Result<Vec<Output>, Error> {
        let journal = self.journal().await?;
        let turn = Turn::fold(&journal).map_err(Error::internal)?;
        let task = self.task.take().ok_or_else(|| Error::internal("a turn began no task"))?;
        let status = task.status.message.as_ref();
        let refuse = |kind| {
            Err(Error::new(kind, status.map_or_else(|| format!("The turn was {}", task.state()), Message::text)))
        };
        let (answer, parts): (String, Vec<Part>) = match task.state() {
            // A gateway's task has whatever shape the remote agent gave it.
            TaskState::Completed => {
                let mut reply = Reply::default();
                reply.read(Event::Task(task.clone()));
                let Answer { text, data, files } = reply.answer();
                (text, data.into_iter().map(Part::data).chain(files).collect())
            }
            TaskState::InputRequired | TaskState::AuthRequired => {
                let others =
                    status.into_iter().flat_map(|question| &question.parts).filter(|part| part.as_text().is_none());
                (status.map(Message::text).unwrap_or_default(), others.cloned().collect())
            }
            TaskState::Rejected | TaskState::Canceled => return refuse(ErrorKind::UnsupportedOperation),
            _ => return refuse(ErrorKind::Internal),
        };

        self.text.replace(&answer);
        let mut all = Vec::from_iter(self.text.release(self.text.held.len()).map(What::Text));
        for part in &parts {
            all.push(self.tool_calls(part).map_or_else(|| attachment(part), Ok).map_err(Error::internal)?);
        }
        all.extend(turn.session.closed.then(|| end_session(&turn)));
        if all.is_empty() {
            all.push(What::Text(String::new()));
        }
        let mut outputs: Vec<_> = all.into_iter().map(|what| output(what, turn.session.turn)).collect();
        if let Some(last) = outputs.last_mut().filter(|last| !matches!(last.what, What::ToolCalls { .. })) {
            last.turn_completed = true;
            last.diagnostic_info = self.options.has_diagnostics.then(|| diagnostics(&task, &journal, &turn, answer));
        }
        Ok(outputs)
    }

    /// The calls of client functions that a question's part holds, with each tool under its resource name.
    fn tool_calls(&self, part: &Part) -> Option<What> {
        let Content::Data(data) = &part.content else { return None };
        let mut tool_calls: Vec<Metadata> =
            data.parse::<Metadata>().ok()?.read::<Metadata>("toolCalls")?.read("toolCalls")?;
        for call in &mut tool_calls {
            if let Some((app, name)) = self.app.as_ref().zip(call.read::<String>("tool")) {
                call.insert("tool", Value::from(format!("{app}/tools/{name}")));
            }
        }
        Some(What::ToolCalls { tool_calls })
    }
}

fn output(what: What, turn_index: u64) -> Output {
    Output { what, turn_index, turn_completed: false, diagnostic_info: None }
}

/// An image or a form has a field of its own. Anything else is a payload that holds the A2A part.
fn attachment(part: &Part) -> serde_json::Result<What> {
    Ok(match (&part.content, &part.media_type) {
        (Content::Data(data), _) if data.is_object() => What::Payload(data.clone()),
        (Content::Raw(_), Some(media_type)) if media_type.starts_with("image/") => {
            What::Image(json!({"mimeType": media_type, "data": serde_json::to_value(part)?["raw"].take()}).into())
        }
        _ => What::Payload(Json::new(part)?),
    })
}

fn end_session(turn: &Turn) -> What {
    let call = turn.calls.iter().rfind(|call| call.end().is_some_and(|end| end.effect == Some(Effect::Close)));
    let mut metadata: Metadata =
        call.and_then(|call| serde_json::from_str(&call.request.arguments).ok()).unwrap_or_default();
    if let Some(params) = metadata.remove("params").and_then(|params| params.parse().ok()) {
        metadata.merge(&params);
    }
    What::EndSession { metadata }
}

/// What was said, and the variables that the turn changed and the caller may see.
fn diagnostics(task: &Task, journal: &[Json], turn: &Turn, answer: String) -> Diagnostics {
    let before = match journal.first().map(Json::parse) {
        Some(Ok(Entry::Opened { session, .. })) => session.variables,
        _ => Metadata::default(),
    };
    let mut public = AgentContext::default();
    public.absorb(&task.metadata).unwrap_or_default();
    let is_changed = |(name, _): &(&str, &Json)| turn.session.variables.get(name) != before.get(name);
    let changed: Metadata =
        public.variables.iter().filter(is_changed).map(|(name, value)| (name, value.clone())).collect();

    let asked = task.history.iter().rfind(|message| message.role == Role::User).map(Message::text).unwrap_or_default();
    let updates = (!changed.is_empty()).then_some(Chunk::UpdatedVariables(changed));
    let chunks = updates.into_iter().chain([Chunk::Text(answer)]).collect();
    Diagnostics { messages: [Said { role: "user", chunks: vec![Chunk::Text(asked)] }, Said { role: "agent", chunks }] }
}
