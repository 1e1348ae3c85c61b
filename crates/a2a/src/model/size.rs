//! About how many bytes a value's JSON has, without writing it. Escapes are not counted.

use super::{Artifact, Content, Event, Message, Metadata, Part, Task};

/// What the ids, keys and times around the content usually take.
const AROUND_PART: usize = 16;
const AROUND_PARTS: usize = 192;

impl Metadata {
    fn json_size(&self) -> usize {
        self.iter().map(|(key, value)| key.len() + value.as_str().len()).sum()
    }
}

impl Part {
    fn json_size(&self) -> usize {
        let content = match &self.content {
            Content::Text(text) | Content::Url(text) => text.len(),
            Content::Raw(bytes) => bytes.len().div_ceil(3) * 4,
            Content::Data(data) => data.as_str().len(),
        };
        let labels: usize = [&self.filename, &self.media_type].into_iter().flatten().map(String::len).sum();
        AROUND_PART + content + labels + self.metadata.json_size()
    }
}

fn of_parts(parts: &[Part], metadata: &Metadata) -> usize {
    AROUND_PARTS + parts.iter().map(Part::json_size).sum::<usize>() + metadata.json_size()
}

impl Artifact {
    fn json_size(&self) -> usize {
        of_parts(&self.parts, &self.metadata)
    }
}

impl Message {
    #[doc(hidden)]
    pub fn json_size(&self) -> usize {
        of_parts(&self.parts, &self.metadata)
    }
}

impl Task {
    pub(crate) fn json_size(&self) -> usize {
        let messages = self.history.iter().chain(&self.status.message).map(Message::json_size);
        of_parts(&[], &self.metadata) + messages.chain(self.artifacts.iter().map(Artifact::json_size)).sum::<usize>()
    }
}

impl Event {
    #[doc(hidden)]
    pub fn json_size(&self) -> usize {
        match self {
            Self::Task(task) => task.json_size(),
            Self::Message(message) => message.json_size(),
            Self::Artifact(update) => update.artifact.json_size() + update.metadata.json_size(),
            Self::Status(update) => {
                update.status.message.as_ref().map_or(AROUND_PARTS, Message::json_size) + update.metadata.json_size()
            }
        }
    }
}
