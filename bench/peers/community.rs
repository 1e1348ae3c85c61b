//! An echo agent on the community SDK, `a2a-protocol-server`. Arguments: `PORT STORE [--unbounded]`.

mod echo;

use std::sync::Arc;

use a2a_protocol_server::{
    EventEmitter, JsonRpcDispatcher, PostgresTaskStore, RequestHandlerBuilder, SqliteTaskStore, TaskStoreConfig,
    agent_executor, serve,
};
use a2a_protocol_types::{AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Part, TaskState};

struct Echo;

agent_executor!(Echo, |context, queue| async {
    let emit = EventEmitter::new(context, queue);
    emit.status(TaskState::Working).await?;
    if context.message.text() == Some(echo::HOLD) {
        return std::future::pending().await;
    }
    match echo::chunks_asked(context.message.text()) {
        None => emit.artifact(echo::ARTIFACT, context.message.parts.clone(), None, Some(true)).await?,
        Some(count) => {
            for number in 1..=count {
                let chunk = vec![Part::text(echo::CHUNK)];
                emit.artifact(echo::ARTIFACT, chunk, Some(number > 1), Some(number == count)).await?;
            }
        }
    }
    emit.status(TaskState::Completed).await
});

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let address = echo::address()?;
    let card = AgentCard::new("echo", "1.0.0", AgentInterface::jsonrpc(format!("http://{address}")))
        .with_description("Echoes a message.")
        .with_input_modes(["text/plain", "application/json", "application/pdf"])
        .with_capabilities(AgentCapabilities::none().with_streaming(true))
        .with_skill(AgentSkill::new("echo", "Echo", "Echoes a message.").with_tags(["echo"]));
    let mut handler = RequestHandlerBuilder::new(Echo).with_agent_card(card);
    if std::env::args().any(|argument| argument == "--unbounded") {
        let store = TaskStoreConfig::default().with_max_capacity(None);
        handler = handler.with_task_store_config(store).with_max_concurrent_streams(1 << 20);
    }
    let store = std::env::args().nth(2).unwrap_or_default();
    match store.split_once(':') {
        Some(("postgres", _)) => handler = handler.with_task_store(PostgresTaskStore::with_migrations(&store).await?),
        Some(("sqlite", _)) => handler = handler.with_task_store(SqliteTaskStore::with_migrations(&store).await?),
        _ => {}
    }
    Ok(serve(address, JsonRpcDispatcher::new(Arc::new(handler.build()?))).await?)
}
