//! Tells each session's reader when its log may have changed.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::session_id::SessionId;

/// How far a reader can rely on being signalled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    #[default]
    Complete,
    /// A cluster's client can replace a node's connection without a word.
    Partial,
    /// The server refuses client tracking.
    None,
}

#[derive(Default)]
pub struct Signals {
    watchers: Mutex<HashMap<SessionId, Arc<Signal>>>,
    coverage: Mutex<Coverage>,
}

#[derive(Default)]
struct Signal {
    changed: Notify,
    suspect: AtomicBool,
}

impl Signals {
    /// A session has one watcher at a time.
    pub fn watch(self: &Arc<Self>, session: &SessionId) -> Watch {
        let signal = Arc::<Signal>::default();
        self.watchers.lock().insert(session.clone(), signal.clone());
        Watch { signals: self.clone(), session: session.clone(), signal }
    }

    pub(super) fn changed(&self, session: &SessionId) {
        if let Some(signal) = self.watchers.lock().get(session) {
            signal.changed.notify_one();
        }
    }

    /// Any log may have been replaced: the server is gone, new or flushed.
    pub(super) fn suspect_all(&self) {
        for signal in self.watchers.lock().values() {
            signal.suspect.store(true, Relaxed);
            signal.changed.notify_one();
        }
    }

    pub(super) fn set_coverage(&self, coverage: Coverage) {
        *self.coverage.lock() = coverage;
    }
}

pub struct Watch {
    signals: Arc<Signals>,
    session: SessionId,
    signal: Arc<Signal>,
}

impl Watch {
    pub async fn changed(&self) {
        self.signal.changed.notified().await;
    }

    pub fn take_suspicion(&self) -> bool {
        self.signal.suspect.swap(false, Relaxed)
    }

    /// How soon to read again without a signal, given how long the log has been quiet.
    pub fn poll_after(&self, quiet: Duration) -> Option<Duration> {
        match *self.signals.coverage.lock() {
            Coverage::Complete => None,
            Coverage::Partial => Some(Duration::from_secs(5)),
            Coverage::None => {
                Some((quiet / 8).clamp(Duration::from_millis(20), Duration::from_secs(1)))
            }
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watchers = self.signals.watchers.lock();
        if watchers.get(&self.session).is_some_and(|signal| Arc::ptr_eq(signal, &self.signal)) {
            watchers.remove(&self.session);
        }
    }
}
