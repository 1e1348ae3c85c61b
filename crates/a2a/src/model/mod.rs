//! Messages, tasks and their events.

mod artifacts;
mod base64;
mod event;
mod id;
mod json;
pub(crate) mod lenient;
mod message;
mod part;
mod size;
mod task;
pub(crate) mod text;
mod time;

pub use artifacts::{Artifact, Artifacts};
pub(crate) use base64::Base64;
pub use event::{ArtifactUpdate, Event, StatusUpdate};
pub use id::{ContextId, TaskId, new_id};
pub use json::{Json, Metadata};
pub use message::{Message, Role};
pub use part::{Content, Part};
pub use task::{Task, TaskState, TaskStatus};
pub(crate) use text::Text;
pub use time::Timestamp;
