//! `router`: delegation without a language model.

mod matcher;
mod terms;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use nuncio_a2a::AgentSkill;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::{
    Answer, Content, Error, Event, Message, Model, RemoteAgent, Reply, Request, TASK_ARGUMENT, ToolCall,
    ToolDeclaration, ToolResult,
};

/// Hands the user's text to the remote agent whose skills match it best, and relays the answer.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Router;

impl Model for Router {
    fn generate<'a>(&'a self, request: Request<'a>) -> BoxStream<'a, Result<Event, Error>> {
        let agents: Vec<_> =
            request.tools.iter().filter_map(|tool| Some((tool.name(), tool.remote.as_ref()?))).collect();
        let answer = match subject(request.history) {
            Some(Message::Results(results)) => relay_all(results),
            Some(Message::User(contents)) => delegate(contents, &agents).unwrap_or_else(|| say(menu(&agents))),
            _ => say(menu(&agents)),
        };
        let text = (!answer.text.is_empty()).then(|| Event::Text(answer.text.clone()));
        stream::iter(text.into_iter().chain([Event::Done(Reply { answer, ..Reply::default() })]).map(Ok)).boxed()
    }
}

impl Router {
    /// The next step where the choice is made already: the call of `tool`, and then its answer.
    pub(crate) fn step_through(tool: &str, argument: &str, history: &[&Message]) -> Answer {
        match subject(history) {
            Some(Message::User(contents)) => call(tool, argument, Content::text_of(contents)),
            Some(Message::Results(results)) => relay_all(results),
            _ => Answer::default(),
        }
    }
}

impl Content {
    /// The texts, a line apart.
    pub(crate) fn text_of(contents: &[Self]) -> String {
        let texts = contents.iter().filter_map(|content| match content {
            Self::Text(text) => Some(text.as_str()),
            Self::File { .. } => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

/// What there is to answer. After a hand-over, that is the user's message and not the hand-over's result.
fn subject<'a>(history: &[&'a Message]) -> Option<&'a Message> {
    let mut said = history.iter().copied().rev().filter(|message| !matches!(message, Message::Note(_)));
    let newest = said.next()?;
    let hands_over = |answer: &Answer| answer.calls.iter().any(|call| call.name == crate::app::TRANSFER_TO_AGENT);
    match (newest, said.next()) {
        (Message::Results(_), Some(Message::Model(answer))) if hands_over(answer) => {
            said.find(|message| matches!(message, Message::User(_)))
        }
        _ => Some(newest),
    }
}

fn say(text: String) -> Answer {
    Answer { text, ..Answer::default() }
}

fn delegate(contents: &[Content], agents: &[(&str, &RemoteAgent)]) -> Option<Answer> {
    let task = Content::text_of(contents);
    let candidates: Vec<_> = agents.iter().map(|(name, agent)| candidate(name, agent)).collect();
    let (name, _) = agents[matcher::rank(&task, &candidates).first()?.0];
    Some(call(name, TASK_ARGUMENT, task))
}

fn call(tool: &str, argument: &str, text: String) -> Answer {
    let arguments = json!({argument: text}).to_string();
    Answer { calls: vec![ToolCall { id: ToolCall::mint_id(), name: tool.into(), arguments }], ..Answer::default() }
}

fn document(skill: &AgentSkill) -> matcher::Document {
    let texts = [&skill.name, &skill.description].into_iter().chain(&skill.tags).chain(&skill.examples);
    texts.map(String::as_str).collect()
}

fn candidate(name: &str, agent: &RemoteAgent) -> matcher::Candidate {
    let skills = agent.skills.iter().map(document).collect();
    matcher::Candidate { summary: [name, &agent.summary].into_iter().collect(), skills }
}

/// The positions and scores of the skills that match, best first. One that is a remote agent's function is ranked
/// just as it would be for routing.
pub(crate) fn rank_skills<'a>(
    query: &str,
    skills: impl Iterator<Item = (&'a AgentSkill, Option<&'a ToolDeclaration>)>,
) -> Vec<(usize, f64)> {
    let candidates = skills.map(|(skill, function)| match function.and_then(|function| function.remote.as_ref()) {
        Some(agent) => candidate(&skill.id, agent),
        None => matcher::Candidate { summary: document(skill), skills: Vec::new() },
    });
    matcher::rank(query, &candidates.collect::<Vec<_>>())
}

fn menu(agents: &[(&str, &RemoteAgent)]) -> String {
    if agents.is_empty() {
        return "I can only pass requests on to other agents, and I know of none.".to_owned();
    }
    let mut menu = "I found no agent for that. I can help with:".to_owned();
    let mut offer = |name: &str, description: &str, example: Option<&String>| {
        menu.push_str(&format!("\n- {}", if description.is_empty() { name } else { description }));
        menu.extend(example.map(|example| format!(" Try: \"{example}\"")));
    };
    for (name, agent) in agents {
        if agent.skills.is_empty() {
            offer(name, &agent.summary, None);
        }
        for skill in &agent.skills {
            offer(&skill.name, &skill.description, skill.examples.first());
        }
    }
    menu
}

/// A remote agent's result, as the turn loop words it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outcome<'a> {
    text: String,
    #[serde(borrow)]
    data: Vec<&'a RawValue>,
    files: Vec<File>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct File {
    name: Option<String>,
}

fn relay_all(results: &[ToolResult]) -> Answer {
    say(results.iter().map(relay).collect::<Vec<_>>().join("\n"))
}

fn relay(result: &ToolResult) -> String {
    let Ok(outcome) = serde_json::from_str::<Outcome<'_>>(&result.json) else { return result.json.clone() };
    if let Some(error) = outcome.error {
        return format!("The request failed: {error}");
    }
    let text = Some(outcome.text).filter(|text| !text.is_empty());
    let data = outcome.data.iter().map(|data| data.get().to_owned());
    let files = outcome.files.iter().map(|file| format!("Attached: {}", file.name.as_deref().unwrap_or("a file")));
    text.or_else(|| Some(data.chain(files).collect::<Vec<_>>().join("\n")).filter(|lines| !lines.is_empty()))
        .unwrap_or_else(|| "The agent finished without an answer.".to_owned())
}
