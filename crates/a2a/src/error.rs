//! The protocol's errors.

use std::fmt;

use http::StatusCode;

/// An error that a server reports to its client, whatever the binding.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// Which error it is.
    pub kind: ErrorKind,
    /// The cause, for people.
    pub message: String,
    /// The request's field that is at fault, such as `message.parts[0]`.
    pub field: Option<String>,
}

/// The errors of the specification, and the refusals of the transport under it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The body is not JSON.
    Parse,
    /// The body is not a request.
    InvalidRequest,
    /// No such method, address or agent.
    MethodNotFound,
    /// A field is missing or wrong.
    InvalidParams,
    /// The server is at fault.
    Internal,
    /// No such task, for this caller.
    TaskNotFound,
    /// The task is already over.
    TaskNotCancelable,
    /// The agent sends no push notifications.
    PushNotSupported,
    /// The agent does not do this, or not to a task in this state.
    UnsupportedOperation,
    /// The agent does not take, or cannot give, a media type.
    ContentTypeNotSupported,
    /// An agent's reply breaks the specification.
    InvalidAgentResponse,
    /// The agent declares an extended card but has none.
    ExtendedCardNotConfigured,
    /// The agent requires an extension that the client did not ask for.
    ExtensionRequired,
    /// The server does not speak the version asked for.
    VersionNotSupported,
    /// The request has no good credential.
    Unauthenticated,
    /// The caller has used up its share; the same request may work later.
    TooManyRequests,
    /// The request is not allowed.
    Forbidden,
    /// The request is larger than the server takes.
    TooLarge,
    /// The server cannot do it now; the same request may work later.
    Unavailable,
}

impl Error {
    /// An error that no one field caused.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), field: None }
    }

    /// `field` of the request is missing or wrong.
    pub fn invalid(field: impl Into<String>, problem: impl fmt::Display) -> Self {
        let field = field.into();
        Self { kind: ErrorKind::InvalidParams, message: format!("{field}: {problem}"), field: Some(field) }
    }

    /// The server is at fault. The cause goes to the log and not to the caller.
    pub fn internal(cause: impl fmt::Display) -> Self {
        tracing::error!("internal error: {cause}");
        Self::new(ErrorKind::Internal, "Internal error")
    }

    /// No such task. It reads the same for every id, so it tells nothing about other callers' tasks.
    pub fn task_not_found() -> Self {
        Self::new(ErrorKind::TaskNotFound, "Task not found")
    }
}

/// How each binding spells one [`ErrorKind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ErrorCodes {
    /// The JSON-RPC error code.
    pub json_rpc: i32,
    /// The `reason` of the error's `google.rpc.ErrorInfo`.
    pub reason: &'static str,
    /// The status on HTTP+JSON.
    pub http: StatusCode,
    /// The name of the gRPC status, which HTTP+JSON shows too.
    pub grpc_name: &'static str,
    /// The number of the gRPC status.
    pub grpc: i32,
}

macro_rules! error_table {
    ($($kind:ident: $json_rpc:literal, $reason:literal, $http:ident, $grpc_name:literal = $grpc:literal;)*) => {
        impl ErrorKind {
            const ALL: &[Self] = &[$(Self::$kind),*];

            /// How each binding spells this error (specification 5.4).
            pub fn codes(self) -> ErrorCodes {
                match self {
                    $(Self::$kind => ErrorCodes {
                        json_rpc: $json_rpc,
                        reason: $reason,
                        http: StatusCode::$http,
                        grpc_name: $grpc_name,
                        grpc: $grpc,
                    },)*
                }
            }
        }
    };
}

// Where kinds share a status, the first is what that status alone is taken to mean.
error_table! {
    InvalidParams: -32602, "INVALID_PARAMS", BAD_REQUEST, "INVALID_ARGUMENT" = 3;
    Parse: -32700, "JSON_PARSE", BAD_REQUEST, "INVALID_ARGUMENT" = 3;
    InvalidRequest: -32600, "INVALID_REQUEST", BAD_REQUEST, "INVALID_ARGUMENT" = 3;
    MethodNotFound: -32601, "METHOD_NOT_FOUND", NOT_FOUND, "UNIMPLEMENTED" = 12;
    Internal: -32603, "INTERNAL_ERROR", INTERNAL_SERVER_ERROR, "INTERNAL" = 13;
    TaskNotFound: -32001, "TASK_NOT_FOUND", NOT_FOUND, "NOT_FOUND" = 5;
    UnsupportedOperation: -32004, "UNSUPPORTED_OPERATION", BAD_REQUEST, "FAILED_PRECONDITION" = 9;
    TaskNotCancelable: -32002, "TASK_NOT_CANCELABLE", BAD_REQUEST, "FAILED_PRECONDITION" = 9;
    PushNotSupported: -32003, "PUSH_NOTIFICATION_NOT_SUPPORTED", BAD_REQUEST, "FAILED_PRECONDITION" = 9;
    ContentTypeNotSupported: -32005, "CONTENT_TYPE_NOT_SUPPORTED", BAD_REQUEST, "INVALID_ARGUMENT" = 3;
    InvalidAgentResponse: -32006, "INVALID_AGENT_RESPONSE", INTERNAL_SERVER_ERROR, "INTERNAL" = 13;
    ExtendedCardNotConfigured: -32007, "EXTENDED_AGENT_CARD_NOT_CONFIGURED", BAD_REQUEST, "FAILED_PRECONDITION" = 9;
    ExtensionRequired: -32008, "EXTENSION_SUPPORT_REQUIRED", BAD_REQUEST, "FAILED_PRECONDITION" = 9;
    VersionNotSupported: -32009, "VERSION_NOT_SUPPORTED", BAD_REQUEST, "FAILED_PRECONDITION" = 9;
    Forbidden: -32090, "FORBIDDEN", FORBIDDEN, "PERMISSION_DENIED" = 7;
    TooLarge: -32091, "TOO_LARGE", PAYLOAD_TOO_LARGE, "RESOURCE_EXHAUSTED" = 8;
    Unavailable: -32092, "UNAVAILABLE", SERVICE_UNAVAILABLE, "UNAVAILABLE" = 14;
    Unauthenticated: -32093, "UNAUTHENTICATED", UNAUTHORIZED, "UNAUTHENTICATED" = 16;
    TooManyRequests: -32094, "TOO_MANY_REQUESTS", TOO_MANY_REQUESTS, "RESOURCE_EXHAUSTED" = 8;
}

impl ErrorKind {
    /// The `domain` of an error's `google.rpc.ErrorInfo`.
    pub(crate) const DOMAIN: &str = "a2a-protocol.org";

    /// The error with this JSON-RPC code.
    pub(crate) fn from_json_rpc(code: i32) -> Option<Self> {
        Self::find(|codes| codes.json_rpc == code)
    }

    /// The error with this `reason`.
    pub(crate) fn from_reason(reason: &str) -> Option<Self> {
        Self::find(|codes| codes.reason == reason)
    }

    /// The likeliest error behind a gRPC status. Several share one, so a `reason` is better.
    #[cfg(feature = "grpc")]
    pub(crate) fn from_grpc(number: i32) -> Option<Self> {
        Self::find(|codes| codes.grpc == number)
    }

    fn find(fits: impl Fn(ErrorCodes) -> bool) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| fits(kind.codes()))
    }
}
