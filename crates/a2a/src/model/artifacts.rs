//! What a task produces.

use std::collections::HashMap;
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize};

use super::{Metadata, Part, lenient};

/// One output of a task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an artifact")]
#[non_exhaustive]
pub struct Artifact {
    /// Unique within the task.
    #[serde(alias = "artifact_id")]
    pub artifact_id: String,
    /// A name for people.
    #[serde(deserialize_with = "lenient::non_empty", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A description for people.
    #[serde(deserialize_with = "lenient::non_empty", skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The content.
    #[serde(deserialize_with = "lenient::or_default")]
    pub parts: Vec<Part>,
    /// Anything else that the agent attached.
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// The URIs of the extensions that shaped it.
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
}

impl Artifact {
    /// An artifact with these parts.
    pub fn new(id: impl Into<String>, parts: Vec<Part>) -> Self {
        Self { artifact_id: id.into(), parts, ..Self::default() }
    }

    /// Sets the name.
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// The text parts, joined directly, since they are chunks of one text.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect()
    }

    fn extend(&mut self, chunk: &Self) {
        let joined = self.parts.last_mut().zip(chunk.parts.first()).is_some_and(|(last, next)| last.absorb(next));
        self.parts.extend_from_slice(&chunk.parts[usize::from(joined)..]);
        self.metadata.merge(&chunk.metadata);
        self.name = self.name.take().or_else(|| chunk.name.clone());
        self.description = self.description.take().or_else(|| chunk.description.clone());
        for uri in &chunk.extensions {
            if !self.extensions.contains(uri) {
                self.extensions.push(uri.clone());
            }
        }
    }
}

/// A task's artifacts, in the order first seen. It reads as a slice.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Artifacts {
    list: Vec<Artifact>,
    /// Filled only for long lists, where a search would make each chunk cost more than the one before.
    #[serde(skip)]
    positions: HashMap<String, usize>,
    #[serde(skip)]
    indexed: usize,
}

impl Artifacts {
    const SEARCHED_UP_TO: usize = 16;

    /// Adds `artifact`, or replaces the one that has its id.
    pub fn put(&mut self, artifact: Artifact) {
        match self.position(&artifact.artifact_id) {
            Some(position) => self.list[position] = artifact,
            None => self.list.push(artifact),
        }
    }

    /// Adds the parts of `chunk` to the artifact that has its id, joining text to text, or starts that artifact.
    pub fn append(&mut self, chunk: &Artifact) {
        match self.position(&chunk.artifact_id) {
            Some(position) => self.list[position].extend(chunk),
            None => self.list.push(chunk.clone()),
        }
    }

    /// Where the artifact with this id stands in the list.
    #[doc(hidden)]
    pub fn position(&mut self, id: &str) -> Option<usize> {
        if self.list.len() <= Self::SEARCHED_UP_TO {
            return self.list.iter().rposition(|artifact| artifact.artifact_id == id);
        }
        let unindexed = self.list.iter().enumerate().skip(self.indexed);
        self.positions.extend(unindexed.map(|(position, artifact)| (artifact.artifact_id.clone(), position)));
        self.indexed = self.list.len();
        self.positions.get(id).copied()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }
}

impl Deref for Artifacts {
    type Target = [Artifact];

    fn deref(&self) -> &[Artifact] {
        &self.list
    }
}

impl From<Vec<Artifact>> for Artifacts {
    fn from(list: Vec<Artifact>) -> Self {
        Self { list, ..Self::default() }
    }
}

impl FromIterator<Artifact> for Artifacts {
    fn from_iter<I: IntoIterator<Item = Artifact>>(artifacts: I) -> Self {
        Vec::from_iter(artifacts).into()
    }
}

impl IntoIterator for Artifacts {
    type Item = Artifact;
    type IntoIter = std::vec::IntoIter<Artifact>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}

impl PartialEq for Artifacts {
    fn eq(&self, other: &Self) -> bool {
        self.list == other.list
    }
}

impl Eq for Artifacts {}

impl<'de> Deserialize<'de> for Artifacts {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        lenient::or_default::<_, Vec<Artifact>>(input).map(Self::from)
    }
}
