//! Following a task's log by cursor. A slow reader holds nobody up and misses nothing.

use std::sync::Arc;

use bytes::Bytes;
use nuncio_a2a::{Encoded, Error, ErrorKind, Event, TaskId};

use super::live::{Live, Snapshot, unavailable};
use super::log::Lines;
use super::record::Record;
use super::retention::REPLAY_WINDOW;
use super::{Engine, Sent};
use crate::store::Scope;

/// One event of a stream.
pub(crate) struct Item {
    /// Its number in the task's log. A bare message has none.
    pub(crate) id: Option<u64>,
    pub(crate) event: Encoded<Event>,
    pub(crate) is_last: bool,
}

pub(crate) struct Follower {
    live: Arc<Live>,
    opening: Option<Item>,
    cursor: u64,
    lines: Lines,
    /// A question before this event has been answered already, so it does not end the stream.
    present: u64,
    ended: bool,
}

impl Follower {
    fn new(live: Arc<Live>, opening: Item, present: u64) -> Self {
        let mut state = live.lock();
        state.followers += 1;
        live.flush(&mut state);
        drop(state);
        let cursor = opening.id.unwrap_or(0);
        Self { live, opening: Some(opening), cursor, lines: Lines::default(), present, ended: false }
    }

    /// The next committed event. Safe to drop while it waits.
    pub(crate) async fn next(&mut self) -> Option<Result<Item, Error>> {
        if self.ended {
            return None;
        }
        let item = match self.opening.take() {
            Some(opening) => Ok(opening),
            None => self.read().await,
        };
        self.ended = item.as_ref().map_or(true, |item| item.is_last);
        Some(item)
    }

    pub(crate) fn end(&mut self) {
        self.ended = true;
    }

    fn move_to(&mut self, next: Arc<Live>) -> Result<(), Error> {
        next.lock().followers += 1;
        std::mem::replace(&mut self.live, next).lock().followers -= 1;
        // The events may have been dropped meanwhile.
        if self.live.lock().log.last_event() < self.cursor { Err(unavailable()) } else { Ok(()) }
    }

    async fn read(&mut self) -> Result<Item, Error> {
        loop {
            let Some(line) = self.lines.next() else {
                match self.live.until_or_outage(|state| state.log.after(self.cursor)).await {
                    Ok(lines) => self.lines = lines,
                    Err(_) => self.move_to(self.live.successor().await?)?,
                }
                continue;
            };
            self.cursor += 1;
            if is_message(&line) {
                continue;
            }
            let is_status = line.starts_with(br#"{"statusUpdate""#);
            let event = Encoded::<Event>::from_json(line);
            let state = if is_status && self.cursor >= self.present { event.value()?.state() } else { None };
            return Ok(Item { id: Some(self.cursor), event, is_last: state.is_some_and(|state| state.is_settled()) });
        }
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.live.lock().followers -= 1;
    }
}

/// A caller's further message is in the log, but is not sent on: clients take a message for the end of a stream.
pub(crate) fn is_message(line: &Bytes) -> bool {
    line.starts_with(br#"{"message""#)
}

fn opening(snapshot: Snapshot, is_last: bool) -> Result<Item, Error> {
    Ok(Item { id: Some(snapshot.last_event), event: Event::Task(snapshot.task.into_value()?).into(), is_last })
}

impl Sent {
    pub(crate) async fn follow(mut self) -> Result<Follower, Error> {
        let first = match self.snapshot().await? {
            Ok(snapshot) => {
                let is_last = snapshot.state.is_settled();
                opening(snapshot, is_last)?
            }
            Err(message) => Item { id: None, event: Event::Message(*message).into(), is_last: true },
        };
        Ok(Follower::new(self.live, first, 0))
    }
}

impl Engine {
    /// Opens with the task as it stands, or as it stood at event `from`.
    pub(crate) async fn subscribe(
        self: &Arc<Self>,
        scope: &Scope,
        id: &TaskId,
        from: Option<u64>,
    ) -> Result<Follower, Error> {
        let live = self.open(scope, id).await?;
        let now = live.lock().snapshot();
        live.confirm(now.mark).await?;
        let (present, is_over) = (now.last_event, now.state.is_terminal());
        let past = from.and_then(|from| {
            let state = live.lock();
            let expired = is_over && state.status_time < self.clock.now() - REPLAY_WINDOW;
            (!expired && state.log.last_event() >= present).then(|| (from.max(1), state.log.segments().to_vec()))
        });
        let first = match past {
            Some((from, _)) if from > present => {
                return Err(Error::invalid("Last-Event-ID", format!("the task's newest event is {present}")));
            }
            Some((from, segments)) if from < present => {
                let task = Arc::unwrap_or_clone(Record::replay(&segments, from)?.task);
                Item { id: Some(from), event: Event::Task(task).into(), is_last: false }
            }
            None if is_over => {
                let problem = format!("The task is {}, so there is nothing to follow; get it instead", now.state);
                return Err(Error::new(ErrorKind::UnsupportedOperation, problem));
            }
            _ => opening(now, is_over)?,
        };
        Ok(Follower::new(live, first, present))
    }
}
