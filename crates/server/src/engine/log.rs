//! The committed events of a live task, as the bytes that were stored.

use bytes::{Buf, Bytes};

#[derive(Default)]
pub(crate) struct Log {
    segments: Vec<Bytes>,
    /// The number of the last event in each segment.
    ends: Vec<u64>,
    bytes: usize,
}

impl Log {
    /// Adds a segment of whole lines.
    pub(super) fn push(&mut self, lines: Bytes) {
        if !lines.is_empty() {
            self.ends.push(self.last_event() + memchr::memchr_iter(b'\n', &lines).count() as u64);
            self.bytes += lines.len();
            self.segments.push(lines);
        }
    }

    /// 0 where the events have been dropped, or were never kept.
    pub(crate) fn last_event(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn segments(&self) -> &[Bytes] {
        &self.segments
    }

    /// The events that follow event `cursor`, as far as their segment goes.
    pub(crate) fn after(&self, cursor: u64) -> Option<Lines> {
        let index = self.ends.partition_point(|end| *end <= cursor);
        let mut lines = Lines(self.segments.get(index)?.clone());
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        (start..cursor).for_each(|_| drop(lines.next()));
        Some(lines)
    }
}

/// Yields each line without copying it.
#[derive(Default)]
pub(crate) struct Lines(Bytes);

impl Iterator for Lines {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        let line = self.0.split_to(memchr::memchr(b'\n', &self.0)?);
        self.0.advance(1);
        Some(line)
    }
}
