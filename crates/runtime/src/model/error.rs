use std::fmt;
use std::time::Duration;

use crate::credentials;

/// A failed model call. It never holds a credential, but it quotes the provider: it is for the log, not the caller.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Error {
    /// What went wrong.
    pub(crate) kind: ErrorKind,
    /// The provider's HTTP status, if it gave one.
    pub(crate) status: Option<u16>,
    /// The cause, on one line.
    pub(crate) message: String,
    /// How long the provider asked us to wait.
    pub(crate) retry_after: Option<Duration>,
}

/// The ways in which a model call fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// A key, project or address is missing or unusable.
    Setup,
    /// The prompt does not fit the model's context window; a shorter one may.
    ContextOverflow,
    /// The provider is busy, failing or out of reach, or broke off its answer. Retries are used up.
    Unavailable,
    /// The provider refused the request, and would again.
    Rejected,
    /// The provider's content filter stopped the prompt or the answer.
    Filtered,
    /// The provider fell silent, or never finished.
    TimedOut,
    /// The reply is unreadable or too large.
    BadReply,
}

impl Error {
    /// An error with no HTTP status.
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, status: None, message: message.into(), retry_after: None }
    }
}

impl From<credentials::Error> for Error {
    fn from(error: credentials::Error) -> Self {
        Self::new(if error.is_transient { ErrorKind::Unavailable } else { ErrorKind::Setup }, error.cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            ErrorKind::Setup => "the model is not set up",
            ErrorKind::ContextOverflow => "the prompt is too long for the model",
            ErrorKind::Unavailable => "the model is unavailable",
            ErrorKind::Rejected => "the model's provider refused the request",
            ErrorKind::Filtered => "the model's content filter stepped in",
            ErrorKind::TimedOut => "the model timed out",
            ErrorKind::BadReply => "the model's reply is unusable",
        })?;
        if let Some(status) = self.status {
            write!(f, " (HTTP {status})")?;
        }
        write!(f, ": {}", self.message)
    }
}

impl std::error::Error for Error {}
