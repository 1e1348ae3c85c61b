//! What a program writes, as it is written.

use nuncio_a2a::wire::check_depth;
use nuncio_a2a::{Artifact, Content, Message, Metadata, Part};
use nuncio_server::Chunk;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::lines::Line;
use super::masking::Masking;
use crate::turn::journal::CallId;
use crate::turn::run::{REPLY, Run};

/// What a line that becomes an event costs in memory beyond its bytes, so that tiny ones cannot multiply the limit.
const EVENT_SIZE: usize = 256;

pub(super) struct Output<'a> {
    run: &'a Run<'a>,
    json_lines: bool,
    /// The text is the task's answer, so the caller gets it as it comes.
    streams: bool,
    pub(super) masking: Masking,
    pub(super) text: String,
    /// Data and files.
    pub(super) attachments: Vec<Part>,
    pub(super) variables: Metadata,
    pub(super) question: Option<String>,
    pub(super) error: Option<String>,
    pub(super) closed: bool,
}

/// Why the output is unusable: what callers are told, and what only the log gets.
pub(super) struct Fault(pub(super) String, pub(super) String);

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self("The program's output could not be read".into(), error.to_string())
    }
}

impl<'a> Output<'a> {
    pub(super) fn new(run: &'a Run<'a>, call: CallId, json_lines: bool) -> Self {
        let (text, attachments, variables, question, error, closed) = Default::default();
        Self {
            run,
            json_lines,
            streams: run.answers_caller(call) && !run.holds_text(),
            masking: Masking::default(),
            text,
            attachments,
            variables,
            question,
            error,
            closed,
        }
    }

    /// Reads to the end.
    pub(super) async fn read(&mut self, pipe: impl AsyncRead + Unpin) -> Result<(), Fault> {
        let limit = self.run.host.limits.reply_size;
        let pipe = BufReader::with_capacity(1 << 16, pipe.take(limit as u64 + 1));
        let is_whole =
            if self.json_lines { self.read_lines(pipe, limit).await? } else { self.read_text(pipe, limit).await? };
        if !is_whole {
            return Err(Fault(format!("The program wrote more than {limit} bytes"), String::new()));
        }
        let rest = self.masking.rest();
        self.add(&rest).await;
        Ok(())
    }

    async fn read_text(&mut self, mut pipe: impl AsyncBufReadExt + Unpin, limit: usize) -> Result<bool, Fault> {
        let (mut bytes, mut said, mut is_text) = (Vec::new(), 0, true);
        while let piece @ [_, ..] = pipe.fill_buf().await? {
            let size = piece.len();
            bytes.extend_from_slice(piece);
            pipe.consume(size);
            if bytes.len() > limit {
                return Ok(false);
            }
            if is_text {
                let fresh = &bytes[said..];
                // A read may end inside a character.
                is_text = str::from_utf8(fresh).err().is_none_or(|error| error.error_len().is_none());
                let text = fresh.utf8_chunks().next().map_or("", |chunk| chunk.valid());
                said += text.len();
                self.say(text).await;
            }
        }
        if said < bytes.len() {
            self.streams = false;
            self.say(&String::from_utf8_lossy(&bytes[said..])).await;
            let bytes = self.masking.secrets.mask_bytes(bytes.into());
            self.attachments.push(Part::raw(bytes).with_filename("output").with_media_type("application/octet-stream"));
        }
        Ok(true)
    }

    async fn read_lines(&mut self, mut pipe: impl AsyncBufReadExt + Unpin, mut room: usize) -> Result<bool, Fault> {
        let (mut bytes, mut number) = (Vec::new(), 0);
        while pipe.read_until(b'\n', &mut bytes).await? > 0 {
            let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
            let Some(left) = room.checked_sub(bytes.len().max(if json.is_empty() { 0 } else { EVENT_SIZE })) else {
                return Ok(false);
            };
            (room, number) = (left, number + 1);
            if !json.is_empty() {
                let unusable = |cause| Fault(format!("Line {number} of the program's output is unusable"), cause);
                if !json.starts_with(b"{") {
                    return Err(unusable("it is not a JSON object".into()));
                }
                check_depth(json, self.run.host.limits.json_depth).map_err(|error| unusable(error.to_string()))?;
                let json = str::from_utf8(json).map_err(|error| unusable(error.to_string()))?;
                let line = serde_json::from_str(&self.masking.secrets.mask_json(json));
                let line = line.map_err(|error| unusable(error.to_string()))?;
                self.take(line).await.map_err(unusable)?;
            }
            bytes.clear();
        }
        Ok(true)
    }

    async fn take(&mut self, line: Line) -> Result<(), String> {
        let Line { text, progress, data, mut file, variables, question, error, closed } = line;
        let variables = variables.unwrap_or_default();
        for (name, value) in variables.iter() {
            let declared = self.run.host.app.variables.iter().find(|variable| variable.name == name);
            let declared = declared.ok_or_else(|| format!("the app declares no variable {name:?}"))?;
            declared.schema.check(value.as_str()).map_err(|mismatch| format!("the variable {name:?}: {mismatch}"))?;
        }
        match file.as_mut().map(|file| &mut file.content) {
            Some(Content::Raw(bytes)) => *bytes = self.masking.secrets.mask_bytes(std::mem::take(bytes)),
            Some(Content::Url(_)) | None => {}
            Some(_) => return Err("a file needs `raw` or `url`".into()),
        }
        self.variables.merge(&variables);
        self.attachments.extend(data.map(Part::data).into_iter().chain(file));
        let is_said = |text: &String| !text.is_empty();
        self.question = question.filter(is_said).or(self.question.take());
        self.error = error.filter(is_said).map(|why| self.masking.secrets.mask_error(why)).or(self.error.take());
        self.closed |= closed == Some(true);
        if let Some(note) = progress.filter(is_said) {
            self.run.pass_note(Message::agent(note)).await;
        }
        self.say(&text.unwrap_or_default()).await;
        Ok(())
    }

    async fn say(&mut self, piece: &str) {
        let text = self.masking.pass(piece);
        self.add(&text).await;
    }

    async fn add(&mut self, text: &str) {
        if self.streams && !text.is_empty() {
            let chunk = if self.text.is_empty() { Chunk::First } else { Chunk::More };
            self.run.task.emit(Artifact::new(REPLY, vec![Part::text(text)]), chunk).await;
        }
        self.text += text;
    }
}
