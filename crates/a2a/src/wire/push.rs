//! The bodies of push notifications.

use bytes::Bytes;

use super::older::{self, Shape};
use super::{Dialect, headers, parse, write};
use crate::{Error, Event};

impl Dialect {
    /// Whether a notification is the whole task, as before 1.0, and not the event that changed it.
    #[doc(hidden)]
    pub fn pushes_whole_task(self) -> bool {
        self.older_shape().is_some()
    }

    /// The media type and body of a notification. Give it an [`Event::Task`] if [`Self::pushes_whole_task`].
    #[doc(hidden)]
    pub fn write_push(self, event: &Event) -> (&'static str, Bytes) {
        let mut body = Vec::with_capacity(1024);
        if !self.pushes_whole_task() {
            write::value(&mut body, event);
            return (headers::A2A_JSON, body.into());
        }
        // The SDKs push JSON-RPC's spelling whichever 0.3 binding set the config, so receivers expect that.
        let shape = if self == Self::JsonRpc01 { Shape::V01 } else { Shape::V03 };
        older::events::Frame::of(event, false).write(shape, &mut body);
        (headers::JSON, body.into())
    }
}

/// Reads a notification of any dialect.
pub fn read_push(body: &[u8]) -> Result<Event, Error> {
    let text = parse::text(body)?;
    parse::json(text).or_else(|error| match serde_json::from_str::<older::read::Item>(text) {
        Ok(item) => {
            let shape = item.apparent_shape();
            item.into_event(shape, false).map_err(|_| error)
        }
        Err(_) => Err(error),
    })
}
