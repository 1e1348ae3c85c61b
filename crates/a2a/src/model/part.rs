//! The pieces of a message or an artifact.

use bytes::Bytes;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Base64, Json, Metadata, Text, lenient};

/// A piece of text, a file or structured data.
///
/// ```
/// use nuncio_a2a::Part;
/// use serde_json::json;
///
/// let file = Part::raw(b"a,b".to_vec()).with_filename("table.csv").with_media_type("text/csv");
/// assert_eq!(json!(file), json!({"raw": "YSxi", "filename": "table.csv", "mediaType": "text/csv"}));
/// assert_eq!(json!(Part::data(json!({"city": "Oslo"}))), json!({"data": {"city": "Oslo"}}));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Fields")]
#[non_exhaustive]
pub struct Part {
    /// What the part holds.
    pub content: Content,
    /// The name of the file.
    pub filename: Option<String>,
    /// The media type, such as `image/png`.
    pub media_type: Option<String>,
    /// Anything else that the sender attached.
    pub metadata: Metadata,
}

/// What a [`Part`] holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// Text.
    Text(String),
    /// The bytes of a file.
    Raw(Bytes),
    /// The address of a file.
    Url(String),
    /// Structured data.
    Data(Json),
}

impl Part {
    /// A part with only its content set.
    pub fn new(content: Content) -> Self {
        Self { content, filename: None, media_type: None, metadata: Metadata::default() }
    }

    /// A text part.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Content::Text(text.into()))
    }

    /// A file, by its bytes.
    pub fn raw(bytes: impl Into<Bytes>) -> Self {
        Self::new(Content::Raw(bytes.into()))
    }

    /// A file, by its address.
    pub fn url(url: impl Into<String>) -> Self {
        Self::new(Content::Url(url.into()))
    }

    /// A data part.
    pub fn data(data: impl Into<Json>) -> Self {
        Self::new(Content::Data(data.into()))
    }

    /// Sets the file name.
    pub fn with_filename(mut self, filename: impl Into<String>) -> Self {
        self.filename = Some(filename.into());
        self
    }

    /// Sets the media type.
    pub fn with_media_type(mut self, media_type: impl Into<String>) -> Self {
        self.media_type = Some(media_type.into());
        self
    }

    /// The text, if this is a text part.
    pub fn as_text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Joins `next` to this part if both are text and nothing else sets them apart.
    pub(super) fn absorb(&mut self, next: &Self) -> bool {
        let alike =
            (&self.filename, &self.media_type, &self.metadata) == (&next.filename, &next.media_type, &next.metadata);
        match (&mut self.content, &next.content) {
            (Content::Text(text), Content::Text(more)) if alike => {
                text.push_str(more);
                true
            }
            _ => false,
        }
    }
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        match &self.content {
            Content::Text(text) => map.serialize_entry("text", &Text(text))?,
            Content::Raw(bytes) => map.serialize_entry("raw", &Base64(bytes.clone()))?,
            Content::Url(url) => map.serialize_entry("url", url)?,
            Content::Data(data) => map.serialize_entry("data", data)?,
        }
        if let Some(filename) = &self.filename {
            map.serialize_entry("filename", filename)?;
        }
        if let Some(media_type) = &self.media_type {
            map.serialize_entry("mediaType", media_type)?;
        }
        if !self.metadata.is_empty() {
            map.serialize_entry("metadata", &self.metadata)?;
        }
        map.end()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a part, such as {\"text\": \"Hello\"}")]
struct Fields {
    text: Option<String>,
    raw: Option<Base64>,
    url: Option<String>,
    // `null` is a value here, unless the part has other content.
    #[serde(deserialize_with = "present")]
    data: Option<Json>,
    #[serde(deserialize_with = "lenient::non_empty")]
    filename: Option<String>,
    #[serde(alias = "media_type", deserialize_with = "lenient::non_empty")]
    media_type: Option<String>,
    metadata: Metadata,
}

fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(input).map(Some)
}

impl TryFrom<Fields> for Part {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        let no_data = fields.data.as_ref().is_none_or(|data| data.as_str() == "null");
        let content = match (fields.text, fields.raw, fields.url, fields.data) {
            (Some(text), None, None, _) if no_data => Content::Text(text),
            (None, Some(raw), None, _) if no_data => Content::Raw(raw.0),
            (None, None, Some(url), _) if no_data => Content::Url(url),
            (None, None, None, Some(data)) => Content::Data(data),
            _ => return Err("a part needs exactly one of `text`, `raw`, `url` and `data`"),
        };
        Ok(Self { content, filename: fields.filename, media_type: fields.media_type, metadata: fields.metadata })
    }
}
