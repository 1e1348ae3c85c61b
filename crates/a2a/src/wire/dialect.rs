//! The versions and bindings, and what each calls an operation.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::older::Shape;
use crate::Request;

/// One version of A2A on one binding. Its `serde` names are stable, so it can be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Dialect {
    /// 1.0 on JSON-RPC.
    #[serde(rename = "jsonrpc-1.0")]
    JsonRpc1,
    /// 1.0 on HTTP+JSON.
    #[serde(rename = "rest-1.0")]
    Rest1,
    /// 1.0 on gRPC.
    #[serde(rename = "grpc-1.0")]
    Grpc1,
    /// 0.3 and 0.2 on JSON-RPC.
    #[serde(rename = "jsonrpc-0.3")]
    JsonRpc03,
    /// 0.3 on HTTP+JSON.
    #[serde(rename = "rest-0.3")]
    Rest03,
    /// 0.3 on gRPC.
    #[serde(rename = "grpc-0.3")]
    Grpc03,
    /// 0.1, which has only JSON-RPC.
    #[serde(rename = "jsonrpc-0.1")]
    JsonRpc01,
}

impl Dialect {
    /// Every dialect, best first.
    #[doc(hidden)]
    pub const ALL: [Self; 7] =
        [Self::JsonRpc1, Self::Rest1, Self::Grpc1, Self::JsonRpc03, Self::Rest03, Self::Grpc03, Self::JsonRpc01];

    /// The version as a card or a header names it: `1.0`, `0.3` or `0.1`.
    pub fn version(self) -> &'static str {
        match self {
            Self::JsonRpc1 | Self::Rest1 | Self::Grpc1 => "1.0",
            Self::JsonRpc03 | Self::Rest03 | Self::Grpc03 => "0.3",
            Self::JsonRpc01 => "0.1",
        }
    }

    /// The binding as a card names it: `JSONRPC`, `HTTP+JSON` or `GRPC`.
    pub fn binding(self) -> &'static str {
        match self {
            Self::JsonRpc1 | Self::JsonRpc03 | Self::JsonRpc01 => "JSONRPC",
            Self::Rest1 | Self::Rest03 => "HTTP+JSON",
            Self::Grpc1 | Self::Grpc03 => "GRPC",
        }
    }

    /// Whether this dialect serves `version`. The patch number does not count, and 0.2 is a subset of 0.3.
    pub fn speaks(self, version: &str) -> bool {
        let mut numbers = version.trim().split('.');
        let spoken = match (numbers.next(), numbers.next()) {
            (Some("1"), Some("0") | None) => "1.0",
            (Some("0"), Some("2" | "3")) => "0.3",
            (Some("0"), Some("1")) => "0.1",
            _ => return false,
        };
        spoken == self.version()
    }

    pub(crate) fn is_json_rpc(self) -> bool {
        matches!(self, Self::JsonRpc1 | Self::JsonRpc03 | Self::JsonRpc01)
    }

    /// How the dialect spells data, unless as the model does.
    pub(crate) fn older_shape(self) -> Option<Shape> {
        match self {
            Self::JsonRpc1 | Self::Rest1 | Self::Grpc1 => None,
            Self::JsonRpc03 => Some(Shape::V03),
            Self::Rest03 | Self::Grpc03 => Some(Shape::Proto),
            Self::JsonRpc01 => Some(Shape::V01),
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "A2A {} on {}", self.version(), self.binding())
    }
}

/// A [`Request`] without its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Send,
    Stream,
    Get,
    List,
    Cancel,
    Subscribe,
    SetPush,
    GetPush,
    ListPush,
    DeletePush,
    ExtendedCard,
}

/// JSON-RPC's method names. The three that 0.1 shares with 0.3 are found as 0.3's.
const METHODS: [(&str, Dialect, Operation); 28] = [
    ("SendMessage", Dialect::JsonRpc1, Operation::Send),
    ("SendStreamingMessage", Dialect::JsonRpc1, Operation::Stream),
    ("GetTask", Dialect::JsonRpc1, Operation::Get),
    ("ListTasks", Dialect::JsonRpc1, Operation::List),
    ("CancelTask", Dialect::JsonRpc1, Operation::Cancel),
    ("SubscribeToTask", Dialect::JsonRpc1, Operation::Subscribe),
    ("CreateTaskPushNotificationConfig", Dialect::JsonRpc1, Operation::SetPush),
    ("GetTaskPushNotificationConfig", Dialect::JsonRpc1, Operation::GetPush),
    ("ListTaskPushNotificationConfigs", Dialect::JsonRpc1, Operation::ListPush),
    ("DeleteTaskPushNotificationConfig", Dialect::JsonRpc1, Operation::DeletePush),
    ("GetExtendedAgentCard", Dialect::JsonRpc1, Operation::ExtendedCard),
    ("message/send", Dialect::JsonRpc03, Operation::Send),
    ("message/stream", Dialect::JsonRpc03, Operation::Stream),
    ("tasks/get", Dialect::JsonRpc03, Operation::Get),
    ("tasks/cancel", Dialect::JsonRpc03, Operation::Cancel),
    ("tasks/resubscribe", Dialect::JsonRpc03, Operation::Subscribe),
    ("tasks/pushNotificationConfig/set", Dialect::JsonRpc03, Operation::SetPush),
    ("tasks/pushNotificationConfig/get", Dialect::JsonRpc03, Operation::GetPush),
    ("tasks/pushNotificationConfig/list", Dialect::JsonRpc03, Operation::ListPush),
    ("tasks/pushNotificationConfig/delete", Dialect::JsonRpc03, Operation::DeletePush),
    ("agent/getAuthenticatedExtendedCard", Dialect::JsonRpc03, Operation::ExtendedCard),
    ("tasks/send", Dialect::JsonRpc01, Operation::Send),
    ("tasks/sendSubscribe", Dialect::JsonRpc01, Operation::Stream),
    ("tasks/get", Dialect::JsonRpc01, Operation::Get),
    ("tasks/cancel", Dialect::JsonRpc01, Operation::Cancel),
    ("tasks/resubscribe", Dialect::JsonRpc01, Operation::Subscribe),
    ("tasks/pushNotification/set", Dialect::JsonRpc01, Operation::SetPush),
    ("tasks/pushNotification/get", Dialect::JsonRpc01, Operation::GetPush),
];

impl Operation {
    pub(crate) fn of(request: &Request) -> Self {
        match request {
            Request::Send(_) => Self::Send,
            Request::Stream(_) => Self::Stream,
            Request::Get(_) => Self::Get,
            Request::List(_) => Self::List,
            Request::Cancel(_) => Self::Cancel,
            Request::Subscribe(_) => Self::Subscribe,
            Request::SetPush(_) => Self::SetPush,
            Request::GetPush(..) => Self::GetPush,
            Request::ListPush(_) => Self::ListPush,
            Request::DeletePush(..) => Self::DeletePush,
            Request::ExtendedCard => Self::ExtendedCard,
        }
    }

    pub(super) fn method(self, dialect: Dialect) -> Option<&'static str> {
        METHODS.iter().find(|row| (row.1, row.2) == (dialect, self)).map(|row| row.0)
    }

    pub(super) fn from_method(method: &str) -> Option<(Dialect, Self)> {
        METHODS.iter().find(|row| row.0 == method).map(|row| (row.1, row.2))
    }

    pub(super) fn sends(self) -> bool {
        matches!(self, Self::Send | Self::Stream)
    }

    /// Whether 0.1 and 0.3 call it by the same name.
    pub(super) fn is_shared(self) -> bool {
        matches!(self, Self::Get | Self::Cancel | Self::Subscribe)
    }
}
