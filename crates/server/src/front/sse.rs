//! Streams as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use http::Response;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use http_body::Frame;
use nuncio_a2a::wire::Responder;

use super::Body;
use crate::service::Events;

/// Events that are ready go out together, up to about this size.
const WRITE_SIZE: usize = 64 << 10;

pub(super) fn respond(events: Events, responder: Responder, keep_alive: Duration) -> Response<Body> {
    let events = Box::pin(events.into_stream().fuse());
    let frames = stream::unfold((events, responder), move |(mut events, mut responder)| async move {
        let mut out = Vec::new();
        let mut next = match tokio::time::timeout(keep_alive, events.next()).await {
            Ok(item) => Some(item?),
            Err(_) => {
                out.extend_from_slice(b": keep-alive\n\n");
                None
            }
        };
        while let Some(item) = next {
            if let Err(error) = item.and_then(|item| responder.event(item.id, &item.event, item.is_last, &mut out)) {
                responder.error_event(&error, &mut out);
            }
            next = if out.len() < WRITE_SIZE { events.next().now_or_never().flatten() } else { None };
        }
        Some((Ok::<_, Infallible>(Frame::data(Bytes::from(out))), (events, responder)))
    });
    let mut response = Response::new(Body::frames(frames));
    *response.headers_mut() = HeaderMap::from_iter([
        (CONTENT_TYPE, HeaderValue::from_static("text/event-stream")),
        (CACHE_CONTROL, HeaderValue::from_static("no-store")),
        // nginx would hold events back to fill its buffer.
        (HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no")),
    ]);
    response
}
