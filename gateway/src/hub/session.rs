//! What a session's driver and its visitors share.

use std::sync::Arc;

use foldgate_projection::{Fold, LogHealth, Reason};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    time::Instant,
};

use super::{Refusal, lanes::Lanes};
use crate::{log, session_id::SessionId};

pub(super) struct Session {
    pub id: SessionId,
    /// Never held across an await.
    pub state: Mutex<State>,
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
    pub visits: usize,
    pub seats: usize,
    /// When the last visitor left; `None` if the session should not linger.
    pub left: Option<Instant>,
    pub definitions_changed: bool,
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
            visits: 0,
            seats: 0,
            left: None,
            definitions_changed: false,
        };
        Self { id, state: Mutex::new(state), attention: Notify::new() }
    }

    pub fn refold(&self) {
        self.state.lock().definitions_changed = true;
        self.attention.notify_one();
    }

    pub fn stop_lingering(&self) {
        let mut state = self.state.lock();
        if state.visits == 0 {
            state.left = None;
            self.attention.notify_one();
        }
    }
}

/// Keeps a session resident.
pub struct Visit(pub(super) Arc<Session>);

impl Visit {
    pub(super) fn new(session: &Arc<Session>) -> Self {
        session.state.lock().visits += 1;
        Self(session.clone())
    }

    pub(super) async fn catch_up(&self, cursor: Option<&str>) -> Result<(), Refusal> {
        let (reply, replied) = oneshot::channel();
        self.0.state.lock().waiting.push(Waiter {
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
        let read = super::offload_if(true, move || self.0.state.lock().fold.as_mut().map(read));
        Ok(read.await.ok_or(log::Error::Unreachable)?)
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.visits -= 1;
        if state.visits == 0 {
            state.left = state.fold.is_some().then(Instant::now);
            self.0.attention.notify_one();
        }
    }
}
