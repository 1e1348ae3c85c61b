//! Why a call failed, and whether the agent may have got it all the same.

use std::time::Duration;

use http::{HeaderMap, StatusCode, header};

use super::Secrets;
use crate::wire::fault::Fault;
use crate::wire::parse::excerpt;
use crate::{Error, ErrorKind};

/// A call failed. What it quotes from the remote is short and on one line, and no address in it has a query.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ClientError {
    failure: Failure,
    message: String,
    status: Option<StatusCode>,
    protocol: Option<Box<Error>>,
    may_have_arrived: bool,
    retry_after: Option<Duration>,
}

/// The ways in which a call fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// The call was not made: an address or a setting is wrong, or the agent's dialect lacks the operation.
    Unusable,
    /// The agent's card was not found, or cannot be trusted.
    NoCard,
    /// No connection could be made.
    Unreachable,
    /// The agent was silent for too long.
    TimedOut,
    /// The connection ended before the reply did.
    Broken,
    /// The reply is an error, of the protocol or of HTTP.
    Remote,
    /// The reply is not A2A, or is over a limit.
    BadReply,
}

impl ClientError {
    /// What went wrong.
    pub fn failure(&self) -> Failure {
        self.failure
    }

    /// The HTTP status of the reply, unless it was a success. For a card that was not found, the most telling one.
    pub fn status(&self) -> Option<StatusCode> {
        self.status
    }

    /// The protocol's error, if that is what the agent answered.
    pub fn protocol(&self) -> Option<&Error> {
        self.protocol.as_deref()
    }

    /// The kind of [`Self::protocol`].
    pub fn kind(&self) -> Option<ErrorKind> {
        self.protocol().map(|error| error.kind)
    }

    /// Whether the agent may have acted on the request. If so, sending it again may do the work twice.
    pub fn may_have_arrived(&self) -> bool {
        self.may_have_arrived
    }

    /// Whether the same call may well work later. That does not make it safe: see [`Self::may_have_arrived`].
    pub fn is_transient(&self) -> bool {
        matches!(self.failure, Failure::Unreachable | Failure::TimedOut | Failure::Broken)
            || matches!(self.kind(), Some(ErrorKind::Unavailable | ErrorKind::TooManyRequests))
            || self.kind().is_none() && matches!(self.status.map(|status| status.as_u16()), Some(408 | 429 | 502..=504))
    }

    /// The error of [`Credentials`](super::Credentials) that have nothing to send, for now if it `is_transient`.
    pub fn no_credential(message: impl Into<String>, is_transient: bool) -> Self {
        Self::new(if is_transient { Failure::Unreachable } else { Failure::Unusable }, message)
    }

    pub(crate) fn new(failure: Failure, message: impl Into<String>) -> Self {
        let may_have_arrived = !matches!(failure, Failure::Unusable | Failure::NoCard | Failure::Unreachable);
        Self { failure, message: message.into(), status: None, protocol: None, may_have_arrived, retry_after: None }
    }

    /// The protocol rules the request out, so it was not sent.
    pub(crate) fn not_sent(error: Error) -> Self {
        Self { protocol: Some(Box::new(error.clone())), ..Self::new(Failure::Unusable, error.message) }
    }

    pub(crate) fn bad_reply(problem: impl std::fmt::Display) -> Self {
        Self::new(Failure::BadReply, format!("the agent's reply is unusable: {problem}"))
    }

    pub(crate) fn timed_out(after: Duration) -> Self {
        Self::new(Failure::TimedOut, format!("the agent did not answer within {after:?}"))
    }

    /// The agent answered with an error. `status` is that of the reply, unless it was a success.
    pub(crate) fn remote(status: Option<StatusCode>, fault: Fault) -> Self {
        let Fault { kind, message, field } = fault;
        let refused = match (kind, status) {
            (_, Some(status)) if status.is_server_error() || matches!(status.as_u16(), 408 | 499) => false,
            (Some(ErrorKind::Internal | ErrorKind::InvalidAgentResponse | ErrorKind::Unavailable), _) => false,
            _ => kind.is_some() || status.is_some(),
        };
        let labels =
            [status.map(|status| format!("HTTP {}", status.as_u16())), kind.map(|kind| kind.codes().reason.into())];
        let label = labels.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let text = [&*label, &*message].into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join(": ");
        Self {
            status,
            protocol: kind.map(|kind| Box::new(Error { kind, message, field })),
            may_have_arrived: !refused,
            ..Self::new(Failure::Remote, text)
        }
    }

    pub(super) fn of_status(status: StatusCode) -> Self {
        Self::remote(Some(status), Fault { kind: None, message: String::new(), field: None })
    }

    /// Says why an HTTP exchange failed, naming only its origin.
    #[doc(hidden)]
    pub fn from_reqwest(error: reqwest::Error) -> Self {
        let origin = error.url().map(|url| url.origin().ascii_serialization());
        let origin = origin.as_deref().unwrap_or("the agent");
        // The outer errors say little, and quote the whole address, whose query may hold a key.
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let cause = excerpt(&causes.last().map(ToString::to_string).unwrap_or_default());
        if error.is_builder() {
            Self::new(Failure::Unusable, format!("cannot set up HTTP: {cause}"))
        } else if error.is_connect() {
            Self::new(Failure::Unreachable, format!("cannot connect to {origin}: {cause}"))
        } else {
            Self::new(Failure::Broken, format!("the connection to {origin} broke: {cause}"))
        }
    }

    /// No card was found, and `self` says best why. The call that needed the card was never made.
    pub(super) fn into_no_card(self, message: String) -> Self {
        let failure = if self.is_transient() && self.status.is_none() { Failure::Unreachable } else { Failure::NoCard };
        Self { status: self.status, ..Self::new(failure, message) }
    }

    pub(super) fn with_retry_after(self, headers: &HeaderMap) -> Self {
        let seconds = headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.trim().parse().ok());
        Self { retry_after: seconds.map(Duration::from_secs), ..self }
    }

    pub(super) fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    pub(super) fn after_arrival(self) -> Self {
        Self { may_have_arrived: true, ..self }
    }

    /// Some servers quote the credential that they refuse.
    pub(super) fn without(mut self, secrets: &Secrets) -> Self {
        for message in [&mut self.message].into_iter().chain(self.protocol.as_mut().map(|error| &mut error.message)) {
            *message = secrets.mask_error(std::mem::take(message));
        }
        self
    }

    pub(super) fn with_note(self, note: impl std::fmt::Display) -> Self {
        Self { message: format!("{} ({note})", self.message), ..self }
    }
}
