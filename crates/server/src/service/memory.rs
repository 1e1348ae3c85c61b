//! A bound on the bytes of the bodies that are being read.

use std::sync::Arc;

use super::{Capacity, Share};
use crate::Limits;

pub(crate) struct Memory(Arc<Capacity>);

impl Memory {
    pub(crate) fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Self(Capacity::new(limits.body_memory.max(limits.body_size), "large requests", false)))
    }

    pub(crate) fn share(&self) -> Share {
        self.0.share(None)
    }
}
