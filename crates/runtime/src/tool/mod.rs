//! Tools that run and give a result. A kind says what it offers and how a call is made; `turn/invoke.rs` adds the
//! journal, the time-out, the retries and the result's shape, which are the same for all.

mod mcp;
mod name;
mod openapi;
mod toolbox;

use std::borrow::Cow;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use nuncio_a2a::client::{Http, Secrets};
use nuncio_a2a::{Content, Json, Metadata, Part};
use url::Url;

pub(crate) use self::name::{Namer, prefix};
pub(crate) use self::toolbox::{Offer, Toolbox};
use crate::app::ContextValue;
use crate::credentials::{Access, Credentials, Pass};
use crate::model::ToolDeclaration;

/// One or more functions with a common way of being called.
pub(crate) trait Toolset: Send + Sync {
    /// The functions as they are now. The error is fit for a model.
    fn functions<'a>(&'a self, context: &'a dyn Context, need: Need) -> BoxFuture<'a, Result<Functions, String>>;

    /// Does the part of a call that has no effect: checking the arguments, getting credentials, connecting.
    fn prepare<'a>(
        &'a self,
        id: &'a str,
        arguments: &'a Metadata,
        context: &'a dyn Context,
    ) -> BoxFuture<'a, Result<Attempt<'a>, String>>;
}

/// The rest of a call. It is first polled once the call is on disk, and dropped on a cancel or a time-out.
pub(crate) type Attempt<'a> = BoxFuture<'a, Result<Output, Failure>>;

pub(crate) type Functions = Arc<[Function]>;

pub(crate) struct Function {
    /// Its name within the toolset, as `toolIds` has it.
    pub(crate) id: String,
    pub(crate) declaration: Arc<ToolDeclaration>,
}

/// What a list of functions is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// A prompt, which goes without them sooner than wait long.
    Prompt,
    /// A call, which waits until its time is up.
    Call,
}

/// The turn, as a tool reaches it.
pub(crate) trait Context: Send + Sync {
    /// What `source` stands for in this session, or `None` if it is unset or null.
    fn value(&self, source: ContextValue) -> Option<Json>;

    /// A service's credentials, as this session uses them. The error is fit for a model.
    fn pass(&self, credentials: &Credentials) -> Result<Pass, String>;

    /// Adds the values of the session's write-only variables.
    fn add_secrets(&self, secrets: &mut Secrets);
}

/// What a call gave.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Output {
    pub(crate) text: String,
    pub(crate) data: Vec<Json>,
    /// The caller gets them whole, and the model their names, types and sizes.
    pub(crate) files: Vec<Part>,
    /// Session variables to set. They are applied with the step's results, in call order.
    pub(crate) variables: Metadata,
}

/// Why a call gave nothing, in words that are fit for a model.
#[derive(Debug, PartialEq)]
pub(crate) enum Failure {
    /// The tool said so, or the call never reached it.
    Known(String),
    /// The call may have done its work.
    Unknown(String),
}

/// Fails if a secret is missing.
async fn credentials(http: &Http, access: &Access, named: &Url) -> Result<Credentials, String> {
    let credentials = Credentials::new(http, access, Some(named)).map_err(|error| error.to_string())?;
    credentials.check().await.map_err(|error| error.to_string())?;
    Ok(credentials)
}

/// Some services echo what a request carried, in an answer as well as in an error.
fn masked(outcome: Result<Output, Failure>, secrets: &Secrets) -> Result<Output, Failure> {
    let mut output = outcome.map_err(|failure| match failure {
        Failure::Known(why) => Failure::Known(secrets.mask_error(why)),
        Failure::Unknown(why) => Failure::Unknown(secrets.mask_error(why)),
    })?;
    output.text = secrets.mask_answer(&output.text).into_owned();
    for item in &mut output.data {
        if let Cow::Owned(text) = secrets.mask_json(item.as_str()) {
            *item = text.parse().unwrap_or_else(|_| serde_json::Value::from(text).into());
        }
    }
    for file in &mut output.files {
        if let Content::Raw(bytes) = &mut file.content {
            *bytes = secrets.mask_bytes(std::mem::take(bytes));
        }
    }
    Ok(output)
}
