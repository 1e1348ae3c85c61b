//! The task engine. It knows no binding and no version, and every operation is confined to a [`Scope`].

pub(crate) mod change;
mod clock;
mod follow;
mod handle;
mod list;
pub(crate) mod live;
mod locks;
mod log;
mod mirror;
pub(crate) mod record;
mod replica;
mod retention;
mod run;
mod send;
mod sent;
mod session;
mod state;
mod survey;
mod upkeep;
mod writer;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::Duration;

use nuncio_a2a::{Encoded, Error, ErrorKind, Task, TaskId};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::clock::Clock;
pub(crate) use self::follow::{Follower, Item, is_message};
pub use self::handle::{Chunk, TaskHandle, Trigger};
use self::live::{Live, State};
use self::locks::Locks;
use self::record::Record;
use self::replica::Replica;
pub(crate) use self::send::Submission;
pub(crate) use self::sent::Sent;
pub use self::session::{Journals, Session};
pub use self::survey::{Dossier, Found, Search};
use self::writer::Writer;
use crate::Limits;
use crate::agent::AnyAgent;
use crate::push::Pusher;
use crate::service::Capacity;
use crate::store::{Backend, Depth, Holder, Scope, Stored};

pub(crate) struct Engine {
    store: Arc<dyn Backend>,
    agents: BTreeMap<Arc<str>, Arc<dyn AnyAgent>>,
    live: Mutex<HashMap<TaskId, Weak<Live>>>,
    writer: Writer,
    locks: Locks,
    clock: Clock,
    limits: Limits,
    replica: Option<Replica>,
    /// The tasks that are being run, or wait for their turn.
    running: Arc<Capacity>,
    /// The hooks that have a worker.
    pub(crate) webhooks: Arc<Capacity>,
    /// Tasks whose leases may be this server's although nothing here works on them.
    strays: Mutex<Vec<(Scope, TaskId)>>,
    pub(crate) pusher: Pusher,
    /// Canceled when the server [drains](Engine::drain) or stops.
    pub(crate) closing: CancellationToken,
    pub(crate) stopping: CancellationToken,
    /// Owns every background task, so that a stop can wait for them.
    pub(crate) workers: TaskTracker,
}

impl Engine {
    /// Starts the engine, once it has taken over the work that an earlier server left.
    pub(crate) async fn start(
        store: Arc<dyn Backend>,
        agents: BTreeMap<Arc<str>, Arc<dyn AnyAgent>>,
        pusher: Pusher,
        limits: Limits,
        retain: Duration,
    ) -> Arc<Self> {
        let (live, writer, locks, clock, strays, workers) = Default::default();
        let running = Capacity::new(limits.running_tasks, "running tasks", agents.len() > 1);
        let webhooks = Capacity::new(limits.webhooks, "webhooks", agents.len() > 1);
        let (replica, stopping) = (store.cluster().map(|_| Replica::new()), CancellationToken::new());
        let closing = stopping.child_token();
        let engine = Arc::new(Self {
            store,
            agents,
            live,
            writer,
            locks,
            clock,
            limits,
            replica,
            running,
            webhooks,
            strays,
            pusher,
            closing,
            stopping,
            workers,
        });
        engine.workers.spawn(engine.clone().write_groups());
        engine.join().await;
        engine.take_over().await;
        engine.spawn_until_stopped(engine.clone().keep_up());
        engine.spawn_until_stopped(engine.clone().sweep_regularly(retain));
        engine
    }

    pub(crate) fn spawn_until_stopped(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.workers.spawn(self.stopping.clone().run_until_cancelled_owned(work));
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.is_healthy() && !self.closing.is_cancelled()
    }

    fn is_healthy(&self) -> bool {
        self.writer.is_healthy() && !self.replica.as_ref().is_some_and(Replica::is_away)
    }

    /// `length` counts the one that is being dealt with.
    fn check_queue(&self, length: usize, what: &str) -> Result<(), Error> {
        let limit = self.limits.queued_turns;
        if length <= limit {
            return Ok(());
        }
        Err(Error::new(ErrorKind::TooManyRequests, format!("{limit} {what}; try again shortly")))
    }

    pub(crate) async fn get(&self, scope: &Scope, id: &TaskId) -> Result<Encoded<Task>, Error> {
        let is_newest = |live: &Arc<Live>| {
            self.replica.as_ref().is_none_or(|replica| replica.holds_leases() && live.lock().is_held())
        };
        let Some(live) = self.find(scope, id).filter(is_newest) else {
            let stored = self.store.read(scope, id, Depth::Public).await?;
            return public_task(stored.ok_or_else(Error::task_not_found)?);
        };
        let snapshot = live.lock().snapshot();
        live.confirm(snapshot.mark).await?;
        Ok(snapshot.task)
    }

    /// The task as it stands, brought into memory if it is not there.
    pub(crate) async fn open(self: &Arc<Self>, scope: &Scope, id: &TaskId) -> Result<Arc<Live>, Error> {
        if let Some(live) = self.find(scope, id) {
            live.refresh().await?;
            if !live.lock().abandoned {
                return Ok(live);
            }
            if self.stopping.is_cancelled() {
                return Err(live::unavailable());
            }
        }
        self.load(scope, id).await
    }

    /// The same, except that a mirror may be a moment behind.
    async fn load(self: &Arc<Self>, scope: &Scope, id: &TaskId) -> Result<Arc<Live>, Error> {
        if let Some(live) = self.find(scope, id) {
            return Ok(live);
        }
        // Without the lock, a slow read could put a stale copy in place of one that has come and gone.
        let loading = self.locks.lock(scope, format!("task {id}")).await;
        if let Some(live) = self.find(scope, id) {
            drop(loading);
            return live.refresh().await.map(|()| live);
        }
        let stored = self.store.read(scope, id, Depth::Everything).await?.ok_or_else(Error::task_not_found)?;
        let is_final = stored.folded.is_some() && stored.holder == Holder::Nobody;
        let time = stored.head.status_time;
        let live = self.admit(scope, State::restored(stored)?)?;
        if self.is_shared() {
            self.clock.pass(time);
            // News that came during the read found no task to go to.
            if !is_final {
                live.doubt(&mut live.lock());
            }
        }
        Ok(live)
    }

    fn find(&self, scope: &Scope, id: &TaskId) -> Option<Arc<Live>> {
        self.find_any(id).filter(|live| live.scope == *scope)
    }

    fn find_any(&self, id: &TaskId) -> Option<Arc<Live>> {
        self.live.lock().get(id).and_then(Weak::upgrade)
    }

    fn admit(self: &Arc<Self>, scope: &Scope, state: State) -> Result<Arc<Live>, Error> {
        let live = Arc::new(Live::new(self.clone(), scope.clone(), state));
        self.live.lock().insert(live.id.clone(), Arc::downgrade(&live));
        // Checked after the insert: either the writer's last round sees the task, or the task sees the stop.
        if self.stopping.is_cancelled() {
            return Err(live::unavailable());
        }
        Ok(live)
    }

    fn forget(&self, id: &TaskId, copy: &Live) {
        let mut live = self.live.lock();
        if live.get(id).is_some_and(|known| std::ptr::eq(known.as_ptr(), copy)) {
            live.remove(id);
        }
    }

    fn live_tasks(&self) -> Vec<Arc<Live>> {
        self.live.lock().values().filter_map(Weak::upgrade).collect()
    }
}

fn public_task(stored: Stored) -> Result<Encoded<Task>, Error> {
    Ok(match stored.folded {
        Some(json) => Encoded::from_json(json),
        None => Record::replay(&stored.events, u64::MAX)?.task.into(),
    })
}
