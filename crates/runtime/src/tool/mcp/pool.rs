//! The links to one MCP server. A server may remember things for a connection, such as a browser's cookies, so each
//! session makes its calls over a link of its own.
//!
//! Prompts take their list from a common link, over which no call has been made. A session's first call claims that
//! link, which is then open already, and leaves a new one in its place.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::time::sleep;

use super::dial::Target;
use super::link::Link;
use crate::app::{ContextValue, Mcp, McpTransport};
use crate::tool::Context;

/// How many sessions keep a process. With all in a call, another waits.
const MAX_PROCESSES: usize = 32;
/// How many links over HTTP are kept, besides those in a call.
const MAX_CONNECTIONS: usize = 256;
const IDLE_LIMIT: Duration = Duration::from_mins(30);
const SWEEP_EVERY: Duration = Duration::from_mins(1);
const LOOK_FOR_ROOM_EVERY: Duration = Duration::from_millis(50);

pub(super) struct Pool {
    name: String,
    settings: Arc<Mcp>,
    links: Arc<Mutex<Links>>,
}

/// Who wants a link, and for what.
#[derive(Default)]
pub(super) struct Visit {
    /// `None` for the common link.
    session: Option<String>,
    is_call: bool,
}

/// The default is that of a program's common link, which is kept as long as the app.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Key {
    /// The address and the headers.
    identity: Vec<u8>,
    session: Option<String>,
}

type Links = HashMap<Key, Kept>;

struct Kept {
    link: Arc<Link>,
    used: Instant,
}

fn may_go(key: &Key, kept: &Kept) -> bool {
    *key != Key::default() && Arc::strong_count(&kept.link) == 1
}

impl Pool {
    pub(super) fn new(name: &str, settings: &Arc<Mcp>) -> Self {
        let links = Arc::default();
        tokio::spawn(sweep(Arc::downgrade(&links)));
        Self { name: name.into(), settings: settings.clone(), links }
    }

    pub(super) fn visit(&self, context: &dyn Context, is_call: bool) -> Visit {
        let session = context.value(ContextValue::SessionId).filter(|_| !self.settings.shared);
        Visit { session: session.map(|id| id.to_string()), is_call }
    }

    pub(super) async fn link(&self, identity: Vec<u8>, visit: &Visit, target: impl Fn() -> Target) -> Arc<Link> {
        let own = Key { identity, session: visit.session.clone() };
        loop {
            if let Some(link) = self.find(&own, visit.is_call, &target) {
                return link;
            }
            sleep(LOOK_FOR_ROOM_EVERY).await;
        }
    }

    /// `None` while there is no room for another process.
    fn find(&self, own: &Key, is_call: bool, target: &impl Fn() -> Target) -> Option<Arc<Link>> {
        let (mut links, used) = (self.links.lock(), Instant::now());
        if let Some(kept) = links.get_mut(own) {
            kept.used = used;
            return Some(kept.link.clone());
        }
        let (common, claims) = (Key { session: None, ..own.clone() }, is_call && own.session.is_some());
        let fresh = || Kept { link: Link::new(&self.name, &self.settings, target()), used };
        let kept = links.entry(common.clone()).or_insert_with(fresh);
        kept.used = used;
        let link = kept.link.clone();
        let is_program = matches!(self.settings.transport, McpTransport::Stdio(_));
        let most = if is_program { MAX_PROCESSES + 1 } else { MAX_CONNECTIONS };
        if !shrink(&mut links, most - usize::from(claims)) && is_program && claims {
            return None;
        }
        if claims {
            let next = fresh();
            next.link.borrow_list(&link);
            links.extend([(common, next), (own.clone(), Kept { link: link.clone(), used })]);
        }
        Some(link)
    }
}

/// Drops the idle links that were used longest ago. Gives whether at most `size` are left.
fn shrink(links: &mut Links, size: usize) -> bool {
    while links.len() > size {
        let idle = links.iter().filter(|(key, kept)| may_go(key, kept));
        let Some(oldest) = idle.min_by_key(|(_, kept)| kept.used).map(|(key, _)| key.clone()) else { return false };
        links.remove(&oldest);
    }
    true
}

async fn sweep(links: Weak<Mutex<Links>>) {
    loop {
        sleep(SWEEP_EVERY).await;
        let Some(links) = links.upgrade() else { return };
        links.lock().retain(|key, kept| !may_go(key, kept) || kept.used.elapsed() < IDLE_LIMIT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::child::Program;
    use crate::tool::mcp::dial::Place;
    use crate::tool::mcp::process::Launcher;

    #[tokio::test]
    async fn a_new_session_takes_the_place_of_an_idle_one_and_never_of_a_busy_one() {
        let program = Program { name: "never-run".into(), arguments: vec![], env: vec![], folder: "/".into() };
        let transport = McpTransport::Stdio(program.clone());
        let pool = Pool::new("s", &Arc::new(Mcp { transport, overrides: vec![], shared: false, idempotent: false }));
        let target = || Target::new(Place::Program(Launcher::new(&program, 1)), Default::default(), Instant::now());
        let call =
            |session: usize| pool.find(&Key { identity: vec![], session: Some(session.to_string()) }, true, &target);
        let mut busy = Vec::from_iter((0..MAX_PROCESSES).map(|session| call(session).unwrap()));
        assert!(call(MAX_PROCESSES).is_none());
        let idle = Arc::downgrade(&busy.remove(7));
        assert!(call(MAX_PROCESSES).is_some() && idle.upgrade().is_none());
        assert!(Arc::ptr_eq(&call(0).unwrap(), &busy[0]));
    }
}
