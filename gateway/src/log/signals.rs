//! Tells a log's reader when it may have changed.

use std::sync::{
    OnceLock,
    atomic::{AtomicU64, Ordering::SeqCst},
};

use parking_lot::Mutex;

use crate::session_id::SessionId;

pub enum Signal {
    Changed(SessionId),
    /// The archive of this session has changed, or with `None`, any may have.
    Moved(Option<SessionId>),
    /// Any log may have been replaced: the server is gone, new or flushed.
    Doubt,
}

/// How far a reader can rely on being signalled. A [`Signal::Doubt`] follows each change to it.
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
    listener: OnceLock<Box<dyn Fn(Signal) + Send + Sync>>,
    coverage: Mutex<Coverage>,
    doubts: AtomicU64,
}

impl Signals {
    /// There is one listener, and it must not block.
    pub fn listen(&self, listener: impl Fn(Signal) + Send + Sync + 'static) {
        self.listener.get_or_init(|| Box::new(listener));
    }

    pub fn coverage(&self) -> Coverage {
        *self.coverage.lock()
    }

    /// How many there have been. What was learnt of a log before the last may no longer hold.
    pub fn doubts(&self) -> u64 {
        self.doubts.load(SeqCst)
    }

    pub(super) fn send(&self, signal: Signal) {
        if matches!(signal, Signal::Doubt) {
            self.doubts.fetch_add(1, SeqCst);
        }
        if let Some(listener) = self.listener.get() {
            listener(signal);
        }
    }

    pub(super) fn set_coverage(&self, coverage: Coverage) {
        *self.coverage.lock() = coverage;
    }
}
