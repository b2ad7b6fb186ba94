//! What a session's driver and its visitors share.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use foldgate_projection::{Fold, Reason, driver::LogHealth};
use parking_lot::{Mutex, MutexGuard};
use tokio::{
    sync::{Notify, Semaphore, oneshot},
    task::block_in_place,
    time::Instant,
};

use super::{Refusal, lanes::Lanes};
use crate::session_id::SessionId;

/// A fold of more bytes than this can take over a millisecond to render.
const LARGE_FOLD: usize = 256 << 10;

pub(super) struct Session {
    pub id: SessionId,
    state: Mutex<State>,
    /// Held through a long rendering, so that others can wait for it without taking a thread each.
    turn: Semaphore,
    is_large: AtomicBool,
    /// Apart from the state, so that coming and going never waits for a rendering.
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
    pub definitions_changed: bool,
}

#[derive(Default)]
struct Presence {
    visits: usize,
    /// When the last visitor left; `None` if the session should not linger.
    left: Option<Instant>,
    is_loaded: bool,
    waiting: Vec<Waiter>,
    /// The driver has gone, so nobody would answer a waiter.
    is_closed: bool,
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
            definitions_changed: false,
        };
        Self {
            id,
            state: Mutex::new(state),
            turn: Semaphore::new(1),
            is_large: AtomicBool::new(false),
            presence: Mutex::default(),
            attention: Notify::new(),
        }
    }

    pub fn refold(&self) {
        self.lock().definitions_changed = true;
        self.attention.notify_one();
    }

    /// The guard is never held across an await. Whoever has to wait long for it hands this thread's
    /// other tasks over first.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        let brief = || self.state.try_lock_for(Duration::from_micros(500));
        self.state.try_lock().or_else(brief).unwrap_or_else(|| block_in_place(|| self.state.lock()))
    }

    /// Runs `work` whose cost follows the size of the view, without holding up other sessions.
    pub async fn render<T>(&self, work: impl FnOnce(&mut State) -> T) -> T {
        if !self.is_large.load(Relaxed) {
            return work(&mut self.lock());
        }
        let _turn = self.turn.acquire().await;
        block_in_place(|| work(&mut self.state.lock()))
    }

    /// Whether [`lock`](Self::lock) might have to wait for a long rendering.
    pub fn is_rendering(&self) -> bool {
        self.turn.available_permits() == 0
    }

    pub fn set_size(&self, bytes: usize) {
        self.is_large.store(bytes > LARGE_FOLD, Relaxed);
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
        self.presence.lock().is_loaded = true;
    }

    /// Sends every viewer and waiter off to come again.
    pub fn close(&self) {
        let mut state = self.lock();
        (state.fold, state.lanes) = Default::default();
        drop(state);
        let mut presence = self.presence.lock();
        (presence.is_closed, presence.waiting) = (true, Vec::new());
    }

    pub fn ask(&self, waiter: Waiter) {
        let mut presence = self.presence.lock();
        if !presence.is_closed {
            presence.waiting.push(waiter);
            self.attention.notify_one();
        }
    }

    pub fn take_waiters(&self) -> Vec<Waiter> {
        std::mem::take(&mut self.presence.lock().waiting)
    }

    pub fn arrive(&self) {
        self.presence.lock().visits += 1;
    }

    pub fn leave(&self) {
        let mut presence = self.presence.lock();
        presence.visits -= 1;
        if presence.visits == 0 {
            presence.left = presence.is_loaded.then(Instant::now);
            self.attention.notify_one();
        }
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
