//! Toolsets, and the OpenAPI operations that a tool or a toolset offers.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use serde_json::Value;
use url::Url;

use super::{Execution, ToolsetId, VariableId};
use crate::child::Program;
use crate::credentials::Access;

/// Functions that come from one place.
#[derive(Debug, Clone)]
pub(crate) struct Toolset {
    /// Its `displayName`, which its functions' names start with.
    pub(crate) name: String,
    /// How long a call may take.
    pub(crate) timeout: Duration,
    /// How a call is made.
    pub(crate) execution: Execution,
    /// Where its functions come from.
    pub(crate) kind: ToolsetKind,
}

/// Where a toolset's functions come from.
#[derive(Debug, Clone)]
pub(crate) enum ToolsetKind {
    /// `mcpToolset`
    Mcp(Arc<Mcp>),
    /// `openApiToolset`
    OpenApi(Arc<OpenApi>),
}

/// A toolset, as an agent lists it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ToolsetUse {
    /// The toolset.
    pub(crate) toolset: ToolsetId,
    /// The functions that the agent gets, without their prefix; all of them if this is empty.
    pub(crate) tool_ids: Vec<String>,
}

/// An MCP server.
#[derive(Debug)]
pub(crate) struct Mcp {
    pub(crate) transport: McpTransport,
    pub(crate) overrides: Vec<McpOverride>,
    /// All sessions call it over one connection.
    pub(crate) shared: bool,
    pub(crate) idempotent: bool,
}

#[derive(Debug)]
pub(crate) enum McpTransport {
    Stdio(Program),
    Http(Url, Box<Access>),
}

/// What the model is told of a tool, in place of the server's words.
#[derive(Debug)]
pub(crate) struct McpOverride {
    pub(crate) tool: String,
    pub(crate) name: Option<String>,
    pub(crate) description: Option<String>,
}

/// An HTTP API.
#[derive(Debug)]
pub(crate) struct OpenApi {
    pub(crate) operations: Vec<Operation>,
    /// The address whose origin gets the credentials.
    pub(crate) server: Url,
    pub(crate) access: Access,
    pub(crate) idempotent: bool,
}

#[derive(Debug)]
pub(crate) struct Operation {
    /// Its `operationId`, or its method and path.
    pub(crate) id: String,
    /// Its function's.
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) method: Method,
    pub(crate) server: Url,
    /// With a `{name}` for each path parameter.
    pub(crate) path: String,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) body: Option<Body>,
    /// The JSON Schema of its function's arguments.
    pub(crate) schema: Value,
    pub(crate) validator: jsonschema::Validator,
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) place: Place,
    pub(crate) style: Style,
    pub(crate) required: bool,
    pub(crate) source: Source,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Path,
    Query,
    Header,
    Cookie,
}

/// OpenAPI's `style` and `explode`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Style {
    pub(crate) form: Form,
    pub(crate) explode: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Simple,
    Label,
    Matrix,
    /// `form`, `spaceDelimited` or `pipeDelimited`, by what stands between items.
    Delimited(&'static str),
    DeepObject,
    /// The parameter has `content` in place of a style.
    Json,
}

#[derive(Debug, Clone)]
pub(crate) enum Source {
    Argument(String),
    Context(ContextValue),
}

/// What an `x-ces-session-context` names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ContextValue {
    AppId,
    SessionId,
    TurnIndex,
    Variables,
    Variable(VariableId),
}

#[derive(Debug)]
pub(crate) struct Body {
    pub(crate) media_type: String,
    pub(crate) encoding: Encoding,
    pub(crate) required: bool,
    /// Where the whole body comes from. With `None`, the arguments that are no parameters are its members.
    pub(crate) source: Option<Source>,
    pub(crate) filled: Vec<Filled>,
}

#[derive(Debug)]
pub(crate) enum Encoding {
    Json,
    /// With the styles of the members that have their own.
    Form(Vec<(String, Style)>),
    Multipart,
    Text,
}

/// A member of a body that the session supplies.
#[derive(Debug)]
pub(crate) struct Filled {
    pub(crate) path: Vec<String>,
    pub(crate) value: ContextValue,
    pub(crate) required: bool,
}
