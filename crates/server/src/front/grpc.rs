//! gRPC, on the port of HTTP: both versions of A2A, health and reflection.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use http::header::{CONTENT_TYPE, HeaderValue};
use http::request::Parts;
use http::{HeaderMap, Request, Response};
use http_body::{Body as _, Frame};
use http_body_util::{BodyStream, Full};
use hyper::body::Incoming;
use nuncio_a2a::grpc::{self, Method};
use nuncio_a2a::{Error, wire};
use tonic::Status;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_server::{Health, HealthServer};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};
use tower_service::Service;

use super::{Body, Front, host, name_extensions, turn_away_surplus};
use crate::Limits;
use crate::service::{Answer, Envelope, Events, Reply};
use crate::store::Scope;

/// Events that are ready go out together, up to this many.
const BATCH: usize = 64;

/// How often a watcher of health has it looked up.
const WATCH_INTERVAL: Duration = Duration::from_millis(500);

/// The most bytes in a request about health, which anyone may make.
const HEALTH_REQUEST: usize = 1024;

pub(super) fn is_call(headers: &HeaderMap) -> bool {
    let media_type = headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes).unwrap_or_default();
    matches!(media_type.strip_prefix(grpc::MEDIA_TYPE.as_bytes()), Some([] | [b';', ..] | b"+proto"))
}

pub(super) async fn handle(front: Arc<Front>, request: Request<Incoming>) -> Response<Body> {
    let answer = if request.uri().path().starts_with("/grpc.") {
        Box::pin(standard_service(front, request)).await
    } else {
        let (head, body) = request.into_parts();
        call(&front, &head, body).await
    };
    let mut response = answer.unwrap_or_else(|error| {
        let mut response = Response::new(Body::from(Bytes::new()));
        *response.headers_mut() = trailers(Err(&error));
        response.headers_mut().insert("grpc-accept-encoding", HeaderValue::from_static("identity"));
        response
    });
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(grpc::MEDIA_TYPE));
    response
}

async fn call(front: &Front, head: &Parts, mut body: Incoming) -> Result<Response<Body>, Error> {
    turn_away_surplus(head)?;
    let gate = &front.service.gate;
    let entered = gate.enter(None, head).await?;
    let body = front.uploads.read(entered.as_ref(), &mut body).await?;
    let mut method = Method::called_by(head)?;
    wire::check_version(&head.headers, method.dialect())?;
    let mut call = method.read_request(grpc::only_message(&body)?)?;
    let load = body.len();
    drop(body);
    check_depth(&call.request, front.json_depth)?;
    let named_tenant = || head.headers.get(grpc::TENANT).map(|id| String::from_utf8_lossy(id.as_bytes()).into());
    call.tenant = call.tenant.or_else(named_tenant);

    let pass = &gate.settle(entered, call.tenant.as_deref(), head).await?.carrying(load);
    let envelope = Envelope { pass, dialect: method.dialect(), head, host: host(head) };
    let Answer { reply, extensions, .. } = front.service.call(&envelope, call).await?;
    let mut response = Response::new(match reply {
        Reply::Once(response) => {
            let frames = [Frame::data(method.write_response(&response)?), Frame::trailers(trailers(Ok(())))];
            Body::frames(stream::iter(frames.map(Ok)))
        }
        Reply::Stream(events) => Body::frames(frames(method, events).map(Ok)),
    });
    name_extensions(response.headers_mut(), &extensions);
    Ok(response)
}

/// The protobuf reader has a bound of its own, so only a limit below the default needs a look.
fn check_depth(request: &nuncio_a2a::Request, limit: usize) -> Result<(), Error> {
    match request {
        nuncio_a2a::Request::Send(send) | nuncio_a2a::Request::Stream(send) if limit < Limits::default().json_depth => {
            wire::check_depth(&serde_json::to_vec(&(&send.message, &send.metadata)).map_err(Error::internal)?, limit)
        }
        _ => Ok(()),
    }
}

fn frames(method: Method, events: Events) -> impl Stream<Item = Frame<Bytes>> {
    let batches = events.into_stream().ready_chunks(BATCH).flat_map(move |items| {
        let mut out = Vec::new();
        let written = items.into_iter().try_for_each(|item| {
            let item = item?;
            item.event.value().map(|event| method.write_event(&event, item.is_last, &mut out))
        });
        let failure = written.err().map(|error| Frame::trailers(trailers(Err(&error))));
        stream::iter([Frame::data(out.into())].into_iter().chain(failure))
    });
    // A body ends at its first trailers, so these follow only a stream that did not fail.
    batches.chain(stream::once(async { Frame::trailers(trailers(Ok(()))) }))
}

fn trailers(outcome: Result<(), &Error>) -> HeaderMap {
    match outcome {
        Ok(()) => HeaderMap::from_iter([(Status::GRPC_STATUS, HeaderValue::from_static("0"))]),
        Err(error) => status_headers(&grpc::status_of(error)),
    }
}

fn status_headers(status: &Status) -> HeaderMap {
    let mut headers = HeaderMap::new();
    status.add_header(&mut headers).expect("a status escapes its text");
    headers
}

/// Health and reflection. Health is open to anyone, as `/health` is.
async fn standard_service(front: Arc<Front>, request: Request<Incoming>) -> Result<Response<Body>, Error> {
    let (head, mut body) = request.into_parts();
    turn_away_surplus(&head)?;
    let service = head.uri.path().split('/').nth(1).unwrap_or_default();
    if service == "grpc.health.v1.Health" {
        let body = Full::new(front.uploads.read_at_most(HEALTH_REQUEST, None, &mut body).await?);
        return Ok(through(HealthServer::new(Readiness(front)), head, body).await);
    }
    front.service.gate.admit_to_any(&head).await?;
    let reflection = tonic_reflection::server::Builder::configure()
        .register_encoded_file_descriptor_set(grpc::DESCRIPTORS)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
    // Either one says "unimplemented" to a path that is not its own.
    Ok(if service == "grpc.reflection.v1alpha.ServerReflection" {
        through(reflection.build_v1alpha().map_err(Error::internal)?, head, body).await
    } else {
        through(reflection.build_v1().map_err(Error::internal)?, head, body).await
    })
}

async fn through<S, B>(mut service: S, head: Parts, body: B) -> Response<Body>
where
    S: Service<Request<B>, Response = Response<tonic::body::Body>, Error = Infallible>,
{
    let Ok(response) = service.call(Request::from_parts(head, body)).await;
    response.map(|body| {
        // A status that comes with the headers must end the stream there.
        if body.is_end_stream() {
            return Body::from(Bytes::new());
        }
        let to_trailers = |status: Status| Frame::trailers(status_headers(&status));
        Body::frames(BodyStream::new(body).map(move |frame| Ok(frame.unwrap_or_else(to_trailers))))
    })
}

/// Says what `/ready` says, of the server as a whole and of each A2A service.
#[derive(Clone)]
struct Readiness(Arc<Front>);

impl Readiness {
    fn of(&self, service: &str) -> ServingStatus {
        match self.0.service.engine.is_ready() {
            _ if !service.is_empty() && !grpc::SERVICES.contains(&service) => ServingStatus::ServiceUnknown,
            true => ServingStatus::Serving,
            false => ServingStatus::NotServing,
        }
    }
}

#[tonic::async_trait]
impl Health for Readiness {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(
        &self,
        request: tonic::Request<HealthCheckRequest>,
    ) -> tonic::Result<tonic::Response<HealthCheckResponse>> {
        match self.of(&request.get_ref().service) {
            ServingStatus::ServiceUnknown => Err(Status::not_found("No such service")),
            status => Ok(HealthCheckResponse { status: status.into() }.into()),
        }
    }

    async fn watch(
        &self,
        request: tonic::Request<HealthCheckRequest>,
    ) -> tonic::Result<tonic::Response<Self::WatchStream>> {
        // All who watch count as one caller, of no app.
        let open = self.0.service.gate.quotas.open_stream(&Scope { app: Arc::default(), caller: Arc::default() });
        let start = (self.clone(), request.into_inner().service, None, open.map_err(|error| grpc::status_of(&error))?);
        let changes = stream::unfold(start, |(readiness, service, told, open)| async move {
            while told == Some(readiness.of(&service)) {
                tokio::time::sleep(WATCH_INTERVAL).await;
            }
            let status = readiness.of(&service);
            Some((Ok(HealthCheckResponse { status: status.into() }), (readiness, service, Some(status), open)))
        });
        Ok(changes.boxed().into())
    }
}
