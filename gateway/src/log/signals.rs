//! Tells a log's reader when it may have changed.

use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::session_id::SessionId;

pub enum Signal {
    Changed(SessionId),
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
}

impl Signals {
    /// There is one listener, and it must not block.
    pub fn listen(&self, listener: impl Fn(Signal) + Send + Sync + 'static) {
        self.listener.get_or_init(|| Box::new(listener));
    }

    pub fn coverage(&self) -> Coverage {
        *self.coverage.lock()
    }

    pub(super) fn send(&self, signal: Signal) {
        if let Some(listener) = self.listener.get() {
            listener(signal);
        }
    }

    pub(super) fn set_coverage(&self, coverage: Coverage) {
        *self.coverage.lock() = coverage;
    }
}
