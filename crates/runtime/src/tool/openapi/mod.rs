//! `openApiToolset` and `openApiTool`: each operation of an HTTP API as a function.

mod request;
mod style;

use std::sync::Arc;

use bytes::Bytes;
use encoding_rs::Encoding;
use futures_util::future::{BoxFuture, ready};
use futures_util::{FutureExt, TryStreamExt};
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use mime::{CHARSET, Mime};
use nuncio_a2a::client::{Credentials as _, Http};
use nuncio_a2a::wire::check_depth;
use nuncio_a2a::{Json, Metadata, Part};

use self::request::{Call, Payload};
use super::{Attempt, Context, Failure, Function, Functions, Need, Output, Toolset, masked};
use crate::app::{OpenApi, Operation};
use crate::credentials::{Credentials, Pass};
use crate::model::ToolDeclaration;

pub(super) struct ApiTools {
    api: Arc<OpenApi>,
    functions: Functions,
    credentials: Credentials,
}

impl ApiTools {
    pub(super) async fn new(api: &Arc<OpenApi>, http: &Http) -> Result<Self, String> {
        let function = |Operation { id, name, description, schema, .. }: &Operation| Function {
            id: id.clone(),
            declaration: ToolDeclaration::function(name, description, schema.clone()).into(),
        };
        let functions = api.operations.iter().map(function).collect();
        Ok(Self { api: api.clone(), functions, credentials: super::credentials(http, &api.access, &api.server).await? })
    }

    async fn send(&self, pass: &Pass, request: reqwest::RequestBuilder, id: &str) -> Result<Output, Failure> {
        let response = pass.send(request).await.map_err(|error| match error.may_have_arrived() {
            true => Failure::Unknown(format!("The call to the API broke off: {error}")),
            false => Failure::Known(format!("The call did not reach the API: {error}")),
        })?;
        let (status, http) = (response.status(), self.credentials.http());
        let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).map(str::to_owned);
        let body = http.read_body(response).await;
        if !status.is_success() {
            let said = in_utf_8(body.unwrap_or_default(), media_type.as_deref());
            let said = String::from_utf8_lossy(&said);
            let why =
                format!("The API answered HTTP {status}: {}", said.trim()).trim_end_matches([':', ' ']).to_owned();
            // A proxy that gave up cannot tell what the API did, and 303 points to what a call has done.
            return Err(match status {
                StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT | StatusCode::SEE_OTHER => Failure::Unknown(why),
                _ => Failure::Known(why),
            });
        }
        let body = body.map_err(|error| Failure::Unknown(format!("The API's answer cannot be read: {error}")))?;
        Ok(output(id, media_type, body, http.limits().json_depth))
    }
}

/// Text that fits the charset which its media type names, as UTF-8; any other as it is. Many servers call their UTF-8
/// ISO-8859-1.
fn in_utf_8(body: Bytes, media_type: Option<&str>) -> Bytes {
    let named = || Encoding::for_label(media_type?.parse::<Mime>().ok()?.get_param(CHARSET)?.as_str().as_bytes());
    let encoding = named().filter(|encoding| !encoding.is_ascii_compatible() || str::from_utf8(&body).is_err());
    match encoding.map(|encoding| encoding.decode(&body)) {
        Some((text, _, false)) => text.into_owned().into(),
        _ => body,
    }
}

fn output(id: &str, media_type: Option<String>, body: Bytes, depth: usize) -> Output {
    let essence = media_type.as_deref().and_then(|all| all.split(';').next()).unwrap_or_default().trim().to_lowercase();
    let is_textual = essence.is_empty()
        || essence.starts_with("text/")
        || essence.starts_with("application/")
            && ["json", "xml", "yaml", "urlencoded"].iter().any(|end| essence.ends_with(end));
    let body = if is_textual { in_utf_8(body, media_type.as_deref()) } else { body };
    let Some(text) = str::from_utf8(&body).ok().filter(|text| is_textual || text.is_empty()) else {
        let mut file = Part::raw(body).with_filename(id);
        file.media_type = media_type;
        return Output { files: vec![file], ..Output::default() };
    };
    let text = text.trim_start_matches('\u{feff}');
    let is_json = (essence.ends_with("json") || text.starts_with(['{', '['])) && check_depth(&body, depth).is_ok();
    match is_json.then(|| text.parse::<Json>().ok()).flatten() {
        Some(json) => Output { data: vec![json], ..Output::default() },
        None => Output { text: text.to_owned(), ..Output::default() },
    }
}

impl Toolset for ApiTools {
    fn functions<'a>(&'a self, _: &'a dyn Context, _: Need) -> BoxFuture<'a, Result<Functions, String>> {
        ready(Ok(self.functions.clone())).boxed()
    }

    fn prepare<'a>(
        &'a self,
        id: &'a str,
        arguments: &'a Metadata,
        context: &'a dyn Context,
    ) -> BoxFuture<'a, Result<Attempt<'a>, String>> {
        async move {
            let operation = self.api.operations.iter().find(|operation| operation.id == id);
            let operation = operation.ok_or_else(|| format!("There is no operation {id:?}."))?;
            let Call { url, mut headers, payload } = request::build(operation, arguments, context)?;
            let pass = context.pass(&self.credentials)?;
            headers.insert(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.8"));
            let request = self.credentials.http().client().request(operation.method.clone(), url).headers(headers);
            let request = match payload {
                // Some servers answer 411 without it.
                Payload::None if !operation.method.is_safe() => request.header(CONTENT_LENGTH, 0),
                Payload::None => request,
                Payload::Text(text) => request.body(text),
                // As a stream it could not be sent again after a 401.
                Payload::Multipart(form) => {
                    let media_type = format!("multipart/form-data; boundary={}", form.boundary());
                    let pieces: Vec<_> = form.into_stream().try_collect().await.map_err(|error| error.to_string())?;
                    request.header(CONTENT_TYPE, media_type).body(pieces.concat())
                }
            };
            let attempt = async move {
                let (outcome, mut secrets) = (self.send(&pass, request, id).await, pass.secrets());
                context.add_secrets(&mut secrets);
                masked(outcome, &secrets)
            };
            Ok(attempt.boxed())
        }
        .boxed()
    }
}
