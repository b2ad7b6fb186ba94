//! One fold per session, shared by its viewers and kept current by the session's shard.
//!
//! A token's way: the `schedule` says that a read is due, the `shard` puts it in a batch, its reader
//! checks the page, the `session` folds it, and `viewers` writes the frame to each socket.

mod handle;
mod message;
mod resources;
mod runner;
mod schedule;
mod session;
mod shard;
mod viewers;

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, OnceLock},
    time::Instant,
};

use foldgate_projection::Registry;
use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};
use xxhash_rust::xxh3::xxh3_64;

use self::{
    handle::Registration,
    message::{Inbox, Message, News},
    shard::Shard,
};
pub use self::{
    handle::{SessionHandle, SessionWatch, Unclaimed, ViewQuery, ViewerPermit},
    resources::Resources,
};
use crate::{
    budget::{Hold, Holder, JointShare},
    folding::{FoldLoader, MemoryReservation, Purpose},
    log::{Log, Signal},
    outlet::Outlet,
    refusal::Refusal,
    session_id::SessionId,
    settings::Settings,
};

pub struct Hub {
    pub log: Arc<dyn Log>,
    pub settings: Arc<Settings>,
    pub resources: Arc<Resources>,
    shards: Shards,
    requests: TaskTracker,
    draining_since: OnceLock<Instant>,
    draining: tokio_util::sync::CancellationToken,
}

#[derive(Clone)]
struct Shards(Arc<[Inbox]>);

impl Shards {
    fn of(&self, id: &SessionId) -> &Inbox {
        &self.0[xxh3_64(id.as_str().as_bytes()) as usize % self.0.len()]
    }

    fn tell_all(&self, news: fn() -> News) {
        self.0.iter().for_each(|inbox| _ = inbox.send(Message::All(news)));
    }

    fn signal(&self, signal: Signal) {
        match signal {
            Signal::Changed(id) => _ = self.of(&id).send(Message::One(id, News::Changed)),
            Signal::Moved(Some(id)) => _ = self.of(&id).send(Message::One(id, News::Moved)),
            Signal::Moved(None) => self.tell_all(|| News::Moved),
            Signal::Doubt => self.tell_all(|| News::Doubt),
        }
    }
}

impl Hub {
    pub fn start(log: Arc<dyn Log>, settings: Arc<Settings>, registry: Registry) -> Arc<Self> {
        let (inboxes, receivers): (Vec<_>, Vec<_>) =
            (0..settings.threads()).map(|_| mpsc::unbounded_channel()).unzip();
        let shards = Shards(inboxes.into());
        let signalled = shards.clone();
        log.streams().signals().listen(move |signal| signalled.signal(signal));
        let loader = FoldLoader::new(log.clone(), settings.clone(), registry, Purpose::Viewers);
        let resources = Arc::new(Resources::new(loader));
        for (inbox, receiver) in shards.0.iter().zip(receivers) {
            let shard = Shard::new(resources.clone(), inbox.clone()).run(receiver);
            // Without it, its viewers would get pings and no frames. They can resume elsewhere.
            tokio::spawn(AssertUnwindSafe(shard).catch_unwind().map(|_| std::process::abort()));
        }
        let (requests, draining_since, draining) = Default::default();
        Arc::new(Self { log, settings, resources, shards, requests, draining_since, draining })
    }

    /// Lets a request in. A drain waits until the token is dropped.
    pub fn admit(&self) -> Result<TaskTrackerToken, Refusal> {
        let admission = self.requests.token();
        if self.is_draining() { Err(Refusal::Draining) } else { Ok(admission) }
    }

    /// The session, folded up to the end of its log as of this call. A `cursor` that is already past
    /// a hole ends the wait for it.
    pub async fn open(
        &self,
        id: &SessionId,
        cursor: Option<&str>,
        holder: Holder,
    ) -> Result<SessionHandle, Refusal> {
        let registration = Registration {
            id: id.clone(),
            user: holder.user,
            shard: self.shards.of(id).clone(),
            _admission: self.admit()?,
        };
        SessionHandle::begin(self.resources.clone(), registration, cursor, holder).await
    }

    /// Gives `outlet` its first frame, and from then on the session's changes.
    pub async fn watch(
        &self,
        id: &SessionId,
        query: ViewQuery,
        outlet: Outlet,
    ) -> Result<SessionWatch, Refusal> {
        let holder = outlet.holder();
        let permit = self.viewer_permit(holder.clone())?;
        let handle = self.open(id, query.cursor.as_deref(), holder.clone()).await?;
        SessionWatch::take(handle, permit, query, outlet, holder).await
    }

    /// Room for one more viewer.
    pub fn viewer_permit(&self, holder: Holder) -> Result<ViewerPermit, Refusal> {
        self.resources.viewers.take(holder, 1).map(ViewerPermit::new)
    }

    /// An empty share of `max-session-memory`, for what is not a session.
    pub fn reserve_memory(&self, holder: Holder) -> (MemoryReservation, Hold) {
        let memory = JointShare::new(&self.resources.loader.memory, || {});
        (MemoryReservation::new(&memory, 0), memory.hold(holder))
    }

    pub fn registry(&self) -> Registry {
        self.resources.loader.registry.read().clone()
    }

    /// Folds every session again with these definitions. Says whether they differ from the old ones.
    pub fn set_registry(&self, registry: Registry) -> bool {
        let differs = self.registry().fingerprint() != registry.fingerprint();
        if differs {
            *self.resources.loader.registry.write() = registry;
            self.shards.tell_all(|| News::Redefined);
        }
        differs
    }

    /// Turns new requests away, ends the open streams over the grace period, and waits for the rest.
    pub async fn drain(&self) {
        let _ = self.draining_since.set(Instant::now());
        self.draining.cancel();
        self.requests.close();
        self.requests.wait().await;
    }

    pub async fn until_draining(&self) {
        self.draining.cancelled().await;
    }

    pub fn draining_since(&self) -> Option<Instant> {
        self.draining_since.get().copied()
    }

    pub fn is_draining(&self) -> bool {
        self.draining_since().is_some()
    }
}
