//! One fold per session, shared by its viewers and kept current by one task.
//!
//! A token's way: `reader` gets it from the log, `driver` folds it, `lanes` wakes the viewers that
//! are due a frame, and each viewer's `seat` takes that frame from the fold.

mod checkpoints;
mod driver;
mod lanes;
mod load;
mod memory;
mod pace;
mod reader;
mod seat;
mod session;
mod visit;

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use foldgate_projection::Registry;
use parking_lot::{Mutex, RwLock};
pub use seat::{Seat, Wish};
use tokio::{sync::Semaphore, time::Instant};
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};
pub use visit::Visit;

use self::{driver::Driver, memory::Memory, session::Session};
use crate::{
    log::{self, Log},
    session_id::SessionId,
    settings::{Settings, bytes},
};

/// Why a request cannot be served just now.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("this replica is shutting down")]
    Draining,
    #[error("this replica has reached its `{0}` limit")]
    Limit(&'static str),
    #[error(transparent)]
    Log(#[from] log::Error),
}

pub struct Hub {
    pub log: Arc<dyn Log>,
    pub settings: Arc<Settings>,
    registry: RwLock<Registry>,
    sessions: Mutex<HashMap<SessionId, Arc<Session>>>,
    viewers: Arc<Semaphore>,
    cold_loads: Semaphore,
    memory: Arc<Memory>,
    requests: TaskTracker,
    draining_since: OnceLock<Instant>,
}

impl Hub {
    pub fn new(log: Arc<dyn Log>, settings: Arc<Settings>, registry: Registry) -> Arc<Self> {
        let permits =
            |count: std::num::NonZeroUsize| Semaphore::new(count.get().min(Semaphore::MAX_PERMITS));
        Arc::new(Self {
            log,
            registry: RwLock::new(registry),
            sessions: Mutex::default(),
            viewers: Arc::new(permits(settings.max_viewers)),
            cold_loads: permits(settings.max_cold_loads),
            memory: Memory::new(bytes(settings.max_session_memory)),
            requests: TaskTracker::new(),
            draining_since: OnceLock::new(),
            settings,
        })
    }

    /// Lets a request in. A drain waits until the token is dropped.
    pub fn admit(&self) -> Result<TaskTrackerToken, Refusal> {
        let admission = self.requests.token();
        if self.is_draining() { Err(Refusal::Draining) } else { Ok(admission) }
    }

    /// The session, folded up to the end of its log as of this call. A `cursor` that is already past
    /// a hole ends the wait for it.
    pub async fn visit(
        self: &Arc<Self>,
        id: &SessionId,
        cursor: Option<&str>,
    ) -> Result<Visit, Refusal> {
        let admission = self.admit()?;
        let start = || {
            let session = Arc::new(Session::new(id.clone()));
            tokio::spawn(Driver::new(self.clone(), session.clone()).run());
            session
        };
        let visit =
            Visit::new(self.sessions.lock().entry(id.clone()).or_insert_with(start), admission);
        visit.catch_up(cursor).await?;
        Ok(visit)
    }

    pub fn registry(&self) -> Registry {
        self.registry.read().clone()
    }

    /// Folds every session again with these definitions. Says whether they differ from the old ones.
    pub fn set_registry(&self, registry: Registry) -> bool {
        let differs = self.registry.read().fingerprint() != registry.fingerprint();
        if differs {
            *self.registry.write() = registry;
            self.each_session(Session::refold);
        }
        differs
    }

    /// Turns new requests away, ends the open streams over the grace period, and waits for the rest.
    pub async fn drain(&self) {
        let _ = self.draining_since.set(Instant::now());
        self.each_session(|session| session.lock().lanes.wake_all());
        self.requests.close();
        self.requests.wait().await;
    }

    pub fn draining_since(&self) -> Option<Instant> {
        self.draining_since.get().copied()
    }

    pub fn is_draining(&self) -> bool {
        self.draining_since().is_some()
    }

    /// Whether resident sessions fit their limit, once those that nobody watches have gone.
    async fn make_room(&self) -> Result<(), Refusal> {
        if self.memory.is_over_limit() {
            self.each_session(Session::stop_lingering);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        if self.memory.is_over_limit() { Err(Refusal::Limit("max-session-memory")) } else { Ok(()) }
    }

    /// Forgets the session, unless somebody has come for it meanwhile.
    fn evict(&self, session: &Arc<Session>, even_if_visited: bool) -> bool {
        let mut sessions = self.sessions.lock();
        let goes = even_if_visited || !session.is_visited();
        if goes && sessions.get(&session.id).is_some_and(|resident| Arc::ptr_eq(resident, session))
        {
            sessions.remove(&session.id);
        }
        goes
    }

    fn each_session(&self, act: impl Fn(&Session)) {
        let sessions: Vec<_> = self.sessions.lock().values().cloned().collect();
        sessions.iter().for_each(|session| act(session));
    }
}
