//! `commandAgent`: a program that is run once for each message. `docs/programs.md` is its author's manual.

mod lines;
mod masking;
mod output;
mod process;

use nuncio_a2a::{Content, Message, Part, Role, TaskState};

use self::output::Output;
use super::calls::Progress;
use super::journal::{CallId, End, Entry, LastWord, Need, Question};
use super::run::Run;
use super::state::Phase;
use super::{results, think};
use crate::app::{Agent, CommandAgent};
use crate::model::TASK_ARGUMENT;

impl Run<'_> {
    pub(super) async fn run_program(&self, id: CallId, agent: &Agent, command: &CommandAgent, room: usize) -> Progress {
        let (phase, request) = {
            let call = &self.turn().calls[id];
            (call.phase.clone(), call.request.clone())
        };
        match phase {
            Phase::Running if !command.idempotent => {
                return Err(results::unknown("The server restarted while the program ran"));
            }
            Phase::Running => {}
            Phase::Answered(_, position) => {
                let content = self.parts_at(position).iter().map(think::content).collect();
                self.record(Entry::Ran { call: id, answer: Some((position, content)) });
            }
            _ => {
                if !self.answers_caller(id) {
                    self.vet(id, &request, TASK_ARGUMENT)?;
                }
                self.record(Entry::Ran { call: id, answer: None });
            }
        }
        let answer = self.turn().calls[id].answer;
        let message = self.message_for(id, answer)?;
        let input = if command.json_lines {
            self.input_line(id, agent, &message, answer.is_some()).await?
        } else {
            match plain_input(&message) {
                Some(text) => text.into_bytes(),
                None => return Ok(Some(self.ending(id, TaskState::Rejected, "This agent takes only text."))),
            }
        };
        let work = async {
            self.task.commit().await;
            let mut output = Output::new(self, id, command.json_lines);
            match process::run(agent, &command.program, &input, &mut output).await {
                Ok(()) => self.conclude_program(id, output, room).await,
                Err(end) => Some(end),
            }
        };
        Ok(self.timed(id, command.timeout, work).await)
    }

    fn ending(&self, id: CallId, state: TaskState, why: &str) -> End {
        if !self.answers_caller(id) {
            return results::ended(state, why);
        }
        End::saying(LastWord { state, message: Some(Message::agent(why)), text: why.into(), ..LastWord::default() })
    }

    /// For a program that has exited well, or has said why it could not.
    async fn conclude_program(&self, id: CallId, output: Output<'_>, room: usize) -> Option<End> {
        let Output { text, mut attachments, variables, question, error, closed, .. } = output;
        if let Some(why) = error {
            return Some(self.ending(id, TaskState::Failed, &why));
        }
        let run = self.turn().calls[id].answer.unwrap_or_default();
        let (answers_caller, is_data) =
            (self.answers_caller(id), |part: &Part| matches!(part.content, Content::Data(_)));
        let is_held = answers_caller && question.is_none() && self.holds_text();
        let held = if is_held { std::mem::take(&mut attachments) } else { Vec::new() };
        let passes_data = answers_caller || self.passes_data_on(id, &text);
        for (index, part) in attachments.iter().enumerate().filter(|(_, part)| passes_data || !is_data(part)) {
            self.attach(&format!("file-{id}-{run}-{index}"), part.clone()).await;
        }
        if let Some(question) = question {
            let message = Message::new(Role::Agent, vec![question.into()]);
            let question = Question { message, mark: String::new(), sign_in: false, variables };
            self.record(Entry::Waits { call: id, need: Need::Answer(Box::new(question)) });
            return None;
        }
        let end = if answers_caller {
            End::saying(LastWord { state: TaskState::Completed, text, held, closed, ..LastWord::default() })
        } else {
            let (data, files): (Vec<_>, Vec<_>) = attachments.into_iter().partition(is_data);
            let data = data
                .into_iter()
                .filter_map(|part| if let Content::Data(data) = part.content { Some(data) } else { None });
            results::answer(TaskState::Completed, &text, &Vec::from_iter(data), &files, room)
        };
        Some(End { variables, ..end })
    }
}

/// The message's texts, data and text files, a line apart. `None` if it has any other file.
fn plain_input(message: &Message) -> Option<String> {
    let lines = message.parts.iter().map(|part| match &part.content {
        Content::Text(text) => Some(text.as_str()),
        Content::Data(data) => Some(data.as_str()),
        Content::Raw(bytes) => str::from_utf8(bytes).ok(),
        Content::Url(_) => None,
    });
    Some(lines.collect::<Option<Vec<_>>>()?.join("\n"))
}
