//! The network side: one port for every binding and version.

mod activity;
mod body;
mod card;
mod cx;
#[cfg(feature = "grpc")]
mod grpc;
mod listen;
mod operator;
mod route;
mod sessions;
mod socket;
mod sse;
mod upload;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue};
use http::request::Parts;
use http::{HeaderMap, Request, Response, StatusCode};
use hyper::body::Incoming;
use nuncio_a2a::wire::{self, Responder};
use nuncio_a2a::{Error, ErrorKind};

use self::body::Body;
use self::listen::Surplus;
pub(crate) use self::listen::{Listening, accept};
pub(crate) use self::operator::OperatorRoutes;
use self::route::{Route, route};
pub(crate) use self::upload::Uploads;
use crate::Line;
use crate::service::local::host;
use crate::service::{Answer, Envelope, Pass, Reply, Service};

pub(crate) struct Front {
    pub(crate) service: Service,
    pub(crate) keep_alive: Duration,
    pub(crate) uploads: Uploads,
    pub(crate) json_depth: usize,
    pub(crate) operator: OperatorRoutes,
}

impl Front {
    pub(crate) async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        #[cfg(feature = "grpc")]
        if grpc::is_call(request.headers()) {
            return grpc::handle(self, request).await;
        }
        let (head, mut body) = request.into_parts();
        if let Err(error) = turn_away_surplus(&head) {
            return refuse(&head, head.uri.path(), body, &error);
        }
        if let Some(route) = self.operator.find(head.uri.path()) {
            return Box::pin(self.operate(route, head, body)).await;
        }
        let (app, path, is_cx) = match route(head.uri.path()) {
            Route::Health => return plain(StatusCode::OK, "ok\n"),
            Route::Ready if self.service.engine.is_ready() => return plain(StatusCode::OK, "ready\n"),
            Route::Ready => return plain(StatusCode::SERVICE_UNAVAILABLE, "the store is not available\n"),
            Route::Card { app } => return self.card(&head, app),
            Route::Cx { app, path } => (Some(app), path, true),
            Route::Call { app, path } => (app, path, false),
        };
        let read = async {
            let entered = self.service.gate.enter(app, &head).await?;
            self.read_json(entered.as_ref(), &mut body).await.map(|body| (entered, body))
        };
        let (entered, body) = match read.await {
            Ok(read) => read,
            Err(error) => return refuse(&head, path, body, &error),
        };
        let load = body.len();
        if let Some(pass) = &entered {
            if is_cx && cx::asks_for_only_card(pass.hosted(), path) {
                return self.card(&head, app);
            }
            if let Some(endpoint) = pass.hosted().app.endpoints.iter().find(|endpoint| endpoint.serves(path)) {
                let line = Line { front: self.clone(), pass: pass.clone().carrying(load), head: head.clone() };
                return endpoint.handle(Request::from_parts(head, body), line).await.map(Body::chunks);
            }
        }
        if let Some(id) = sessions::to_delete(&head, path) {
            return Box::pin(self.delete_session(entered, &head, id)).await;
        }
        let (mut responder, call) = wire::read_request(&head, path, &body);
        if call.as_ref().is_err_and(|error| error.kind == ErrorKind::MethodNotFound)
            && let Some(pass) = &entered
            && let Some(response) = Box::pin(pass.hosted().own_method((&head, path, &body), &responder)).await
        {
            return response.map(Body::from);
        }
        drop(body);
        let answer = async {
            let call = call?;
            let pass = &self.service.gate.settle(entered, call.tenant.as_deref(), &head).await?.carrying(load);
            let envelope = Envelope { pass, dialect: responder.dialect(), head: &head, host: host(&head) };
            let is_cx_send = is_cx && cx::is_blocking_send(&call.request);
            let mut answer = self.service.call(&envelope, call).await?;
            if is_cx_send {
                cx::answer_with_message(&mut answer.reply)?;
            }
            Ok(answer)
        };
        let Answer { reply, extensions, by_alias } = match answer.await {
            Ok(answer) => answer,
            Err(error) => return responder.error(&error).map(Body::from),
        };
        if by_alias {
            responder.task_was_made_in_0_1();
        }
        let mut response = match reply {
            Reply::Once(response) => responder.response(&response).map(Body::from),
            Reply::Stream(events) => sse::respond(events, responder, self.keep_alive),
        };
        name_extensions(response.headers_mut(), &extensions);
        response
    }

    async fn read_json(&self, sender: Option<&Pass>, body: &mut Incoming) -> Result<Bytes, Error> {
        let body = self.uploads.read(sender, body).await?;
        wire::check_depth(&body, self.json_depth).map(|()| body)
    }
}

fn turn_away_surplus(head: &Parts) -> Result<(), Error> {
    match head.extensions.get::<Surplus>() {
        Some(_) => Err(Error::new(ErrorKind::Unavailable, "The server has too many connections; try again shortly")),
        None => Ok(()),
    }
}

/// Answers a request whose body may not have been read. `path` is relative to the app's base.
fn refuse(head: &Parts, path: &str, body: Incoming, error: &Error) -> Response<Body> {
    upload::discard(head, body);
    Responder::before_reading(head, path).error(error).map(Body::from)
}

/// Tells the caller which extensions were active, under the header's names in 1.0 and in 0.3.
fn name_extensions(headers: &mut HeaderMap, active: &[String]) {
    if !active.is_empty()
        && let Ok(value) = HeaderValue::from_str(&active.join(","))
    {
        headers.insert("a2a-extensions", value.clone());
        headers.insert("x-a2a-extensions", value);
    }
}

fn plain(status: StatusCode, text: impl Into<Bytes>) -> Response<Body> {
    let mut response = Response::new(Body::from(text.into()));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    response
}
