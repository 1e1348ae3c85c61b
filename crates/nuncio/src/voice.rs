//! Flags for turning speech into text.

use std::path::Path;

use clap::Args;
use nuncio_runtime::Runtime;
use nuncio_runtime::secret::Secret;
use url::Url;

use crate::Failure;

#[derive(Args)]
#[command(next_help_heading = "Speech")]
pub(crate) struct Voice {
    /// Take speech, through this server of OpenAI's transcription API, such as `https://api.openai.com/v1`
    #[arg(long, env = "NUNCIO_TRANSCRIPTION_URL", value_name = "URL")]
    transcription_url: Option<Url>,
    /// The model to ask that server for
    #[arg(long, env = "NUNCIO_TRANSCRIPTION_MODEL", value_name = "NAME", default_value = "whisper-1")]
    transcription_model: String,
    /// That server's key, as a reference such as env:OPENAI_API_KEY
    #[arg(long, env = "NUNCIO_TRANSCRIPTION_KEY", value_name = "SECRET")]
    transcription_key: Option<String>,
}

impl Voice {
    pub(crate) async fn apply(&self, runtime: Runtime) -> Result<Runtime, Failure> {
        let Some(url) = &self.transcription_url else { return Ok(runtime) };
        if !matches!(url.scheme(), "http" | "https") {
            return Err("--transcription-url must begin with http:// or https://".into());
        }
        let key = self.transcription_key.as_deref().map(|key| Secret::parse(key, Path::new(""))).transpose();
        let key = key.map_err(|problem| format!("--transcription-key: {problem}"))?;
        Ok(runtime.transcribe_with(url, &self.transcription_model, key).await?)
    }
}
