//! Reading the bodies of requests, within bounds of size, time and memory.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::EXPECT;
use http::request::Parts;
use http_body::Body as _;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use nuncio_a2a::{Error, ErrorKind};
use tokio::time::{Instant, timeout, timeout_at};

use crate::Limits;
use crate::service::{Capacity, Pass};

/// How much of a body must come within each `client_timeout`.
const STRIDE: usize = 64 << 10;

/// How long the rest of a refused body is taken and thrown away.
const LINGER: Duration = Duration::from_secs(5);

pub(crate) struct Uploads {
    limits: Limits,
    memory: Arc<Capacity>,
}

impl Uploads {
    pub(crate) fn new(limits: Limits, has_several_apps: bool) -> Self {
        Self { limits, memory: Capacity::of_bodies(limits, has_several_apps) }
    }

    /// The body counts against the share of its `sender`, if that is known yet.
    pub(crate) async fn read(&self, sender: Option<&Pass>, body: &mut Incoming) -> Result<Bytes, Error> {
        self.read_at_most(self.limits.body_size, sender, body).await
    }

    pub(super) async fn read_at_most(
        &self,
        limit: usize,
        sender: Option<&Pass>,
        body: &mut Incoming,
    ) -> Result<Bytes, Error> {
        let too_large = || Error::new(ErrorKind::TooLarge, format!("The request is larger than {}", size(limit)));
        let declared = body.size_hint();
        if declared.lower() > limit as u64 {
            return Err(too_large());
        }
        let largest = declared.exact().map_or(limit, |length| length as usize);
        let (mut whole, mut share) = (Vec::new(), None);
        let (mut deadline, mut due) = (Instant::now() + self.limits.client_timeout, STRIDE);
        while !body.is_end_stream()
            && let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(|_| broken("came too slowly"))?
        {
            let Ok(piece) = frame.map_err(|error| broken(&format!("broke off: {error}")))?.into_data() else {
                continue;
            };
            let length = whole.len() + piece.len();
            if length > limit {
                return Err(too_large());
            }
            if whole.is_empty() && body.is_end_stream() {
                return Ok(piece);
            }
            if length > whole.capacity() {
                // Room is made as bytes come, since a length costs nothing to declare.
                let room = (2 * whole.capacity()).min(largest).max(length);
                share.get_or_insert_with(|| self.memory.share(sender.map(Pass::scope))).grow_to(room)?;
                whole.reserve_exact(room - whole.len());
            }
            whole.extend_from_slice(&piece);
            if length >= due {
                (deadline, due) = (Instant::now() + self.limits.client_timeout, length + STRIDE);
            }
        }
        Ok(whole.into())
    }
}

/// Many clients send a whole body before they read, and would see a broken connection in place of the refusal. On
/// HTTP/2 some, such as curl 7, take the reset that would end the upload for an error.
pub(super) fn discard(head: &Parts, mut body: Incoming) {
    if !body.is_end_stream() && !head.headers.contains_key(EXPECT) {
        tokio::spawn(timeout(LINGER, async move { while let Some(Ok(_)) = body.frame().await {} }));
    }
}

fn broken(how: &str) -> Error {
    Error::new(ErrorKind::InvalidRequest, format!("The request's body {how}"))
}

fn size(bytes: usize) -> String {
    if bytes.is_multiple_of(1 << 20) { format!("{} MiB", bytes >> 20) } else { format!("{bytes} bytes") }
}
