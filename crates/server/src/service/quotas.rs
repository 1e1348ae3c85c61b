//! Each caller's share of the server.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use nuncio_a2a::{Error, ErrorKind};
use parking_lot::Mutex;

use super::{Capacity, Share};
use crate::Limits;
use crate::store::Scope;

/// The limit on running tasks bounds what smaller messages take, and large ones must not keep them out.
const LARGE_MESSAGE: usize = 64 << 10;

pub(crate) struct Quotas {
    limits: Limits,
    requests: DefaultKeyedRateLimiter<Scope>,
    streams: Mutex<Streams>,
    messages: Arc<Capacity>,
}

#[derive(Default)]
struct Streams {
    total: usize,
    by_caller: HashMap<Scope, usize>,
}

/// Counts as an open stream until it is dropped.
pub(crate) struct OpenStream(Arc<Quotas>, Scope);

impl Quotas {
    pub(crate) fn new(limits: Limits, has_several_apps: bool) -> Self {
        // The limiter counts in nanoseconds.
        let rate = NonZeroU32::new(limits.requests_per_second.min(1_000_000_000)).unwrap_or(NonZeroU32::MIN);
        let requests = RateLimiter::keyed(Quota::per_second(rate));
        let messages = Capacity::of_bodies(limits, has_several_apps);
        Self { limits, requests, streams: Mutex::default(), messages }
    }

    pub(super) fn hold_message(&self, scope: &Scope, size: usize) -> Result<Option<Arc<Share>>, Error> {
        if size <= LARGE_MESSAGE {
            return Ok(None);
        }
        let mut share = self.messages.share(Some(scope));
        share.grow_to(size).map(|()| Some(share.into()))
    }

    pub(super) fn count_request(&self, scope: &Scope) -> Result<(), Error> {
        self.requests.check_key(scope).map_err(|_| {
            let problem = format!("A caller may make {} requests a second", self.limits.requests_per_second);
            Error::new(ErrorKind::TooManyRequests, problem)
        })
    }

    pub(crate) fn open_stream(self: &Arc<Self>, scope: &Scope) -> Result<OpenStream, Error> {
        let mut streams = self.streams.lock();
        if streams.by_caller.get(scope).is_some_and(|open| *open >= self.limits.streams_per_caller) {
            let problem = format!("A caller may have {} streams open", self.limits.streams_per_caller);
            return Err(Error::new(ErrorKind::TooManyRequests, problem));
        }
        if streams.total >= self.limits.streams {
            return Err(Error::new(ErrorKind::Unavailable, "The server has too many streams open; try again shortly"));
        }
        streams.total += 1;
        *streams.by_caller.entry(scope.clone()).or_default() += 1;
        Ok(OpenStream(self.clone(), scope.clone()))
    }

    /// Runs until it is dropped.
    pub(crate) async fn forget_quiet_callers(self: Arc<Self>) {
        loop {
            tokio::time::sleep(Duration::from_secs(60)).await;
            self.requests.retain_recent();
        }
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        let mut streams = self.0.streams.lock();
        streams.total -= 1;
        match streams.by_caller.entry(self.1.clone()) {
            Entry::Occupied(open) if *open.get() == 1 => drop(open.remove()),
            entry => drop(entry.and_modify(|open| *open -= 1)),
        }
    }
}
