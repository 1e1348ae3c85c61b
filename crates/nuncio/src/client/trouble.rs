//! Why a command failed: a code, an exit status and what to do about it (sections 11.4 and 11.6).

use std::fmt;
use std::io::{self, Write};

use http::StatusCode;
use nuncio_a2a::ErrorKind;
use nuncio_a2a::client::{ClientError, Failure};
use serde_json::json;

use super::printer::Format;
use crate::terminal::json_line;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    Usage,
    CardNotFound,
    CardInvalid,
    Unreachable,
    CredentialsMissing,
    AuthFailed,
    Timeout,
    Internal,
    OutputClosed,
    Protocol(ErrorKind),
}

impl Code {
    fn name(self) -> &'static str {
        match self {
            Self::Usage => "A2ACLI_ERR_USAGE",
            Self::CardNotFound => "A2ACLI_ERR_CARD_NOT_FOUND",
            Self::CardInvalid => "A2ACLI_ERR_CARD_INVALID",
            Self::Unreachable => "A2ACLI_ERR_UNREACHABLE",
            Self::CredentialsMissing => "A2ACLI_ERR_CREDENTIALS_MISSING",
            Self::AuthFailed => "A2ACLI_ERR_AUTH_FAILED",
            Self::Timeout => "A2ACLI_ERR_TIMEOUT",
            Self::Protocol(ErrorKind::Parse) => "JSONParseError",
            Self::Protocol(ErrorKind::InvalidRequest) => "InvalidRequestError",
            Self::Protocol(ErrorKind::MethodNotFound) => "MethodNotFoundError",
            Self::Protocol(ErrorKind::InvalidParams) => "InvalidParamsError",
            Self::Protocol(ErrorKind::Internal) => "InternalError",
            Self::Protocol(ErrorKind::TaskNotFound) => "TaskNotFoundError",
            Self::Protocol(ErrorKind::TaskNotCancelable) => "TaskNotCancelableError",
            Self::Protocol(ErrorKind::PushNotSupported) => "PushNotificationNotSupportedError",
            Self::Protocol(ErrorKind::UnsupportedOperation) => "UnsupportedOperationError",
            Self::Protocol(ErrorKind::ContentTypeNotSupported) => "ContentTypeNotSupportedError",
            Self::Protocol(ErrorKind::InvalidAgentResponse) => "InvalidAgentResponseError",
            Self::Protocol(ErrorKind::ExtendedCardNotConfigured) => "ExtendedAgentCardNotConfiguredError",
            Self::Protocol(ErrorKind::ExtensionRequired) => "ExtensionSupportRequiredError",
            Self::Protocol(ErrorKind::VersionNotSupported) => "VersionNotSupportedError",
            Self::Internal | Self::OutputClosed | Self::Protocol(_) => "A2ACLI_ERR_INTERNAL",
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) struct Trouble {
    pub(crate) code: Code,
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
}

impl Trouble {
    pub(crate) fn new(code: Code, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string(), hint: None }
    }

    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(crate) fn exit_status(&self) -> u8 {
        match self.code {
            Code::Usage => 2,
            Code::CardNotFound | Code::Unreachable => 3,
            Code::CredentialsMissing | Code::AuthFailed => 4,
            Code::Timeout => 5,
            Code::CardInvalid | Code::Internal | Code::OutputClosed | Code::Protocol(_) => 1,
        }
    }

    /// A refusal is taken for want of a credential, until it is known that one was sent.
    pub(crate) fn given_credentials(self, were_given: bool) -> Self {
        match self.code {
            Code::CredentialsMissing if were_given => Self { code: Code::AuthFailed, ..self }
                .hint("the agent refused the credential; `nuncio card get` shows which kind it wants"),
            _ => self,
        }
    }

    /// With JSON, the error also takes the result's place on standard output.
    pub(crate) fn printed_as(self, format: Format) -> Self {
        let a2a_code = if let Code::Protocol(kind) = self.code { Some(kind.codes().json_rpc) } else { None };
        let error = json!({"code": self.code.name(), "message": self.message, "hint": self.hint, "a2aCode": a2a_code});
        if let (Format::Json, Ok(line)) = (format, json_line(&json!({"error": error}))) {
            _ = writeln!(io::stdout(), "{line}");
        }
        self
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error: {} [{}]", self.message, self.code.name())?;
        self.hint.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

pub(crate) fn is_refusal(error: &ClientError) -> bool {
    matches!(error.status(), Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN))
}

impl From<ClientError> for Trouble {
    fn from(error: ClientError) -> Self {
        const DOCTOR: &str = "`nuncio doctor URL` looks for the cause";
        const DEBUG: &str = "--debug shows the request and the reply";
        let (code, hint) = match (error.failure(), error.kind()) {
            _ if is_refusal(&error) => {
                (Code::CredentialsMissing, "give --bearer or --api-key, or run `nuncio auth login`")
            }
            (Failure::NoCard, _) if error.status().is_none() => (Code::CardInvalid, DOCTOR),
            (Failure::NoCard, _) => (Code::CardNotFound, DOCTOR),
            (_, Some(ErrorKind::Unavailable)) | (Failure::Unreachable | Failure::Broken, _) => {
                (Code::Unreachable, DOCTOR)
            }
            (_, Some(kind)) => (Code::Protocol(kind), DEBUG),
            (Failure::TimedOut, _) => (Code::Timeout, DEBUG),
            (Failure::Unusable, _) => (Code::CardInvalid, DOCTOR),
            (Failure::BadReply, _) => (Code::Protocol(ErrorKind::InvalidAgentResponse), DEBUG),
            _ if error.is_transient() => (Code::Unreachable, DOCTOR),
            _ => (Code::Internal, DOCTOR),
        };
        match error.protocol().filter(|_| code == Code::Protocol(ErrorKind::TaskNotFound)) {
            Some(said) => {
                Self::new(code, &said.message).hint("check the id, and use the credential that began the task")
            }
            None => Self::new(code, error).hint(hint),
        }
    }
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        Self::new(if error.kind() == io::ErrorKind::BrokenPipe { Code::OutputClosed } else { Code::Internal }, error)
    }
}

impl From<serde_json::Error> for Trouble {
    fn from(error: serde_json::Error) -> Self {
        Self::new(Code::Internal, error)
    }
}
