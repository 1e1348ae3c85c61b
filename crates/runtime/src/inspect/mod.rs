//! What the operator is shown of an app: its map, its remote agents' health, and a diagram of each turn.

mod diagram;
mod health;
mod hooks;
mod map;
mod reader;
mod trial;
pub(crate) mod wire;

use std::collections::HashMap;
use std::sync::Arc;

use nuncio_a2a::{Error, Json, Task};

pub use self::diagram::Diagram;
pub use self::health::Health;
pub use self::map::Map;
pub use self::trial::confine;
use crate::app::App;
use crate::remote::RemoteAgent;
use crate::turn::Host;

/// Looks into a hosted app. [`Runtime::host`](crate::Runtime::host) makes it the app's
/// [attachment](nuncio_server::Operator::attachment).
#[derive(Clone)]
pub struct Inspector {
    app: Arc<App>,
    remotes: Arc<HashMap<String, Arc<RemoteAgent>>>,
}

impl Inspector {
    pub(crate) fn of(host: &Host) -> Self {
        let app = host.app();
        let tools = app.tools.iter().chain(app.agents.iter().filter_map(|agent| Some(agent.remote()?.0)));
        let remotes = tools.filter_map(|tool| Some((tool.name.clone(), host.remote(&tool.name)?.0)));
        Self { app: Arc::new(app.clone()), remotes: Arc::new(remotes.collect()) }
    }

    /// The app's agents, tools and variables.
    pub fn map(&self) -> Map {
        Map::of(&self.app)
    }

    /// Tries the remote agent that the [map](Self::map) knows by this name, without starting any work.
    pub async fn health(&self, name: &str) -> Option<Health> {
        Some(Health::of(&self.app, self.remotes.get(name)?).await)
    }

    /// Draws one of the app's tasks from its journal. No write-only variable shows in it.
    pub fn diagram(&self, task: &Task, journal: &[Json]) -> Result<Diagram, Error> {
        match journal {
            [] => Ok(Diagram::of_history(&self.app[self.app.root_agent].name, task)),
            _ => reader::read(&self.app, task, journal).map_err(Error::internal),
        }
    }
}
