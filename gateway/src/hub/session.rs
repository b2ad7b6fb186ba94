//! What a session's driver and its visitors share.

use std::{sync::Arc, time::Duration};

use foldgate_projection::{Fold, LogHealth, Reason};
use parking_lot::{Mutex, MutexGuard};
use tokio::{
    sync::{Notify, oneshot},
    time::Instant,
};

use super::{Refusal, lanes::Lanes};
use crate::{log, session_id::SessionId};

pub(super) struct Session {
    pub id: SessionId,
    state: Mutex<State>,
    /// Apart from the state, because the hub counts visits while it holds the lock on all sessions.
    presence: Mutex<Presence>,
    /// Wakes the driver after a change to the state that it must act on.
    pub attention: Notify,
}

pub(super) struct State {
    pub fold: Option<Fold>,
    /// Counts the folds that the session has had. A viewer of an older one needs a snapshot.
    pub generation: u64,
    pub replaced_because: Reason,
    pub health: LogHealth,
    /// When the last entry was logged, in Unix milliseconds.
    pub last_entry: Option<u64>,
    pub lanes: Lanes,
    pub waiting: Vec<Waiter>,
    pub seats: usize,
    pub definitions_changed: bool,
}

#[derive(Default)]
struct Presence {
    visits: usize,
    /// When the last visitor left; `None` if the session should not linger.
    left: Option<Instant>,
}

/// A request that waits for a read of the log that begins after it.
pub(super) struct Waiter {
    pub cursor: Option<String>,
    pub span: tracing::Span,
    pub reply: oneshot::Sender<Result<(), Refusal>>,
}

impl Session {
    pub fn new(id: SessionId) -> Self {
        let state = State {
            fold: None,
            generation: 0,
            replaced_because: Reason::Open,
            health: LogHealth::Ok,
            last_entry: None,
            lanes: Lanes::default(),
            waiting: Vec::new(),
            seats: 0,
            definitions_changed: false,
        };
        Self { id, state: Mutex::new(state), presence: Mutex::default(), attention: Notify::new() }
    }

    pub fn refold(&self) {
        self.lock().definitions_changed = true;
        self.attention.notify_one();
    }

    /// The guard is never held across an await. It is held long while a large view is rendered, and
    /// whoever waits for it then hands this thread's other tasks over first.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        let brief = || self.state.try_lock_for(Duration::from_micros(500));
        self.state
            .try_lock()
            .or_else(brief)
            .unwrap_or_else(|| tokio::task::block_in_place(|| self.state.lock()))
    }

    /// Begins the next generation.
    pub fn replace_fold(&self, fold: Fold, reason: Reason, last_entry: Option<u64>) {
        let mut state = self.lock();
        state.lanes.restart(fold.revision());
        (state.generation, state.replaced_because) = (state.generation + 1, reason);
        state.last_entry = last_entry;
        let old = state.fold.replace(fold);
        drop(state);
        drop(old);
    }

    pub fn is_visited(&self) -> bool {
        self.presence.lock().visits > 0
    }

    /// When the session should go, if it has no visitors.
    pub fn evicted_at(&self, linger: Duration) -> Option<Instant> {
        let presence = self.presence.lock();
        (presence.visits == 0)
            .then(|| presence.left.map_or_else(Instant::now, |left| left + linger))
    }

    pub fn stop_lingering(&self) {
        let mut presence = self.presence.lock();
        if presence.visits == 0 {
            presence.left = None;
            self.attention.notify_one();
        }
    }
}

/// Keeps a session resident.
pub struct Visit(pub(super) Arc<Session>);

impl Visit {
    pub(super) fn new(session: &Arc<Session>) -> Self {
        session.presence.lock().visits += 1;
        Self(session.clone())
    }

    pub(super) async fn catch_up(&self, cursor: Option<&str>) -> Result<(), Refusal> {
        let (reply, replied) = oneshot::channel();
        self.0.lock().waiting.push(Waiter {
            cursor: cursor.map(Into::into),
            span: tracing::Span::current(),
            reply,
        });
        self.0.attention.notify_one();
        replied.await.map_err(|_| log::Error::Unreachable)?
    }

    /// Reads the fold off the async threads, since a whole view or node can be large.
    pub async fn read<T: Send + 'static>(
        self,
        read: impl FnOnce(&mut Fold) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let read = super::offload_if(true, move || self.0.lock().fold.as_mut().map(read));
        Ok(read.await.ok_or(log::Error::Unreachable)?)
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let is_loaded = self.0.lock().fold.is_some();
        let mut presence = self.0.presence.lock();
        presence.visits -= 1;
        if presence.visits == 0 {
            presence.left = is_loaded.then(Instant::now);
            self.0.attention.notify_one();
        }
    }
}
