//! The agent of `serve --echo`, for trying clients against.

use std::time::Duration;

use nuncio_a2a::{AgentCard, AgentSkill, Artifact, Message, Part};
use nuncio_runtime::McpServer;
use nuncio_server::{Agent, AgentError, App, Chunk, Outcome, TaskHandle};

const MAX_CHUNKS: u64 = 1_000_000;

struct Echo;

pub(crate) fn app() -> App {
    let skill = "Repeats the message. `stream N` gives N chunks of 20 bytes, and `stay working N` takes N seconds.";
    let mut card =
        AgentCard::new("Echo", "Returns each message as an artifact.").with_skill(AgentSkill::new("echo", skill));
    card.default_output_modes.clone_from(&card.default_input_modes);
    App::new("echo", card, Echo).with_endpoint(McpServer)
}

impl Agent for Echo {
    async fn run(&self, task: &TaskHandle) -> Result<Outcome, AgentError> {
        let parts = &task.message().parts;
        let number_after = |word| parts.first()?.as_text()?.strip_prefix(word)?.parse::<u64>().ok();
        if let Some(seconds) = number_after("stay working ") {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
        }
        match number_after("stream ") {
            None => task.output("echo", parts.clone()).await,
            Some(count) if count > MAX_CHUNKS => {
                return Ok(Outcome::Rejected(Message::agent(format!("At most {MAX_CHUNKS} chunks can be streamed."))));
            }
            Some(count) => {
                for number in 1..=count {
                    let chunk = Artifact::new("echo", vec![Part::text(format!("chunk {number:013}\n"))]);
                    task.emit(chunk, if number == count { Chunk::Last } else { Chunk::More }).await;
                }
            }
        }
        Ok(Outcome::Done)
    }
}
