//! Ending a stream whose credential no longer lets its caller in.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::HeaderValue;
use http::request::Parts;
use nuncio_a2a::Error;

use super::Slot;
use crate::auth::{Caller, Refusal, identify};

/// A credential that was good this recently is not checked again.
const FRESH: Duration = Duration::from_secs(1);
/// Few clients resubscribe, so a token that expires in mid-turn, or whose issuer is down, lasts this much longer.
const GRACE: Duration = Duration::from_mins(5);

/// The credential with which a stream was opened. It is checked when there is an event to send, so it needs no timer.
pub(super) struct Standing {
    slot: Arc<Slot>,
    caller: Caller,
    head: Parts,
    last_good: Instant,
    last_checked: Instant,
}

impl Standing {
    pub(super) fn new(slot: Arc<Slot>, caller: Caller, head: &Parts) -> Self {
        let now = Instant::now();
        Self { slot, caller, head: detached(head), last_good: now, last_checked: now }
    }

    pub(super) fn is_due(&self) -> bool {
        self.last_checked.elapsed() >= FRESH
    }

    /// Asks the app as it is now, which a reload may have replaced.
    pub(super) async fn check(&mut self) -> Result<(), Error> {
        let verdict = identify(&self.slot.current().app.authenticators, &self.head).await;
        self.last_checked = Instant::now();
        match verdict {
            Ok(caller) if caller == self.caller => self.last_good = self.last_checked,
            Ok(_) => return Err(Refusal::Unknown.into()),
            Err(refusal) if is_borne(&refusal, self.last_good.elapsed()) => {}
            Err(refusal) => return Err(refusal.into()),
        }
        Ok(())
    }
}

fn is_borne(refusal: &Refusal, since_good: Duration) -> bool {
    matches!(refusal, Refusal::Invalid(_) | Refusal::Unavailable) && since_good < GRACE
}

/// A plain clone would keep the connection's whole read buffer for as long as the stream lasts.
fn detached(head: &Parts) -> Parts {
    let mut copy = head.clone();
    copy.uri = head.uri.to_string().parse().unwrap_or(copy.uri);
    for value in copy.headers.values_mut() {
        *value = HeaderValue::from_bytes(value.as_bytes()).unwrap_or_else(|_| value.clone());
    }
    copy
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_expiry_or_an_outage_is_borne_and_not_for_long() {
        let refusals =
            [Refusal::Invalid("expired".into()), Refusal::Unavailable, Refusal::Unknown, Refusal::Stranger("x".into())];
        assert_eq!(refusals.each_ref().map(|refusal| is_borne(refusal, FRESH)), [true, true, false, false]);
        assert_eq!(refusals.each_ref().map(|refusal| is_borne(refusal, GRACE)), [false; 4]);
    }
}
