//! Bounds on what callers hold together, of which no one caller can take all.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nuncio_a2a::{Error, ErrorKind};
use parking_lot::Mutex;

use crate::Limits;
use crate::store::Scope;

/// A caller may hold no more than it leaves free, so there is room for another however many are greedy.
#[derive(Debug)]
pub(crate) struct Capacity {
    limit: usize,
    /// Completes "The server has too many".
    what: &'static str,
    /// Then the callers of an app without authenticators, who count as one, have rivals too.
    has_several_apps: bool,
    /// Changes only under the lock of `by_caller`.
    total: AtomicUsize,
    by_caller: Mutex<HashMap<Scope, usize>>,
}

/// A part of a capacity, which goes back when this is dropped.
#[derive(Debug)]
pub(crate) struct Share {
    capacity: Arc<Capacity>,
    caller: Option<Scope>,
    size: usize,
}

impl Capacity {
    pub(crate) fn new(limit: usize, what: &'static str, has_several_apps: bool) -> Arc<Self> {
        Arc::new(Self { limit, what, has_several_apps, total: AtomicUsize::new(0), by_caller: Mutex::default() })
    }

    /// For the bytes of requests, of which one always fits.
    pub(crate) fn of_bodies(limits: Limits, has_several_apps: bool) -> Arc<Self> {
        Self::new(limits.body_memory.max(limits.body_size), "large requests", has_several_apps)
    }

    /// An empty share. Without a `caller`, only the limit bounds it.
    pub(crate) fn share(self: &Arc<Self>, caller: Option<&Scope>) -> Share {
        let has_rivals = |scope: &&Scope| self.has_several_apps || !scope.caller.is_empty();
        Share { capacity: self.clone(), caller: caller.filter(has_rivals).cloned(), size: 0 }
    }

    /// Whether `caller` may begin one more.
    pub(crate) fn check_room(&self, caller: &Scope) -> Result<(), Error> {
        self.check(0, 1, || self.by_caller.lock().get(caller).copied().unwrap_or(0))
    }

    /// Counts one more whatever the limit, since work that has been accepted must be done.
    pub(crate) fn count(self: &Arc<Self>, caller: &Scope) -> Share {
        let mut share = self.share(Some(caller));
        share.resize(&mut self.by_caller.lock(), 1);
        share
    }

    /// Whether a share may grow. A caller's first may take all that is free, so that the largest request can fit.
    fn check(&self, from: usize, to: usize, held_by_caller: impl FnOnce() -> usize) -> Result<(), Error> {
        let (total, what) = (self.total.load(Relaxed) - from + to, self.what);
        let Some(free) = self.limit.checked_sub(total) else {
            return Err(Error::new(
                ErrorKind::Unavailable,
                format!("The server has too many {what}; try again shortly"),
            ));
        };
        let others = if total > free { held_by_caller().saturating_sub(from) } else { 0 };
        if others > 0 && others + to > free {
            let problem = format!("This caller has its whole share of the server's {what}; try again shortly");
            return Err(Error::new(ErrorKind::TooManyRequests, problem));
        }
        Ok(())
    }
}

impl Share {
    pub(crate) fn grow_to(&mut self, size: usize) -> Result<(), Error> {
        let capacity = self.capacity.clone();
        let mut by_caller = capacity.by_caller.lock();
        capacity
            .check(self.size, size, || self.caller.as_ref().and_then(|it| by_caller.get(it)).map_or(0, |held| *held))?;
        self.resize(&mut by_caller, size);
        Ok(())
    }

    fn resize(&mut self, by_caller: &mut HashMap<Scope, usize>, size: usize) {
        let before = std::mem::replace(&mut self.size, size);
        self.capacity.total.store(self.capacity.total.load(Relaxed) - before + size, Relaxed);
        if let Some(caller) = &self.caller {
            let held = by_caller.entry(caller.clone()).or_default();
            *held = *held - before + size;
            if *held == 0 {
                by_caller.remove(caller);
            }
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let capacity = self.capacity.clone();
        self.resize(&mut capacity.by_caller.lock(), 0);
    }
}
