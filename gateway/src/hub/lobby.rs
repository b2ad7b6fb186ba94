//! The little of a session that its visitors use without asking its shard.

use std::sync::{Arc, atomic::AtomicUsize};

use foldgate_projection::driver::{LogHealth, Ping};
use parking_lot::Mutex;

use super::resources::RENDERING_KIB;
use crate::{
    budget::{Budget, Joint, Turns},
    clock::unix_millis,
    refusal::Refusal,
    settings::Settings,
};

pub(super) struct Lobby {
    pub status: Mutex<Status>,
    pub viewers: Arc<Budget>,
    /// The session's share of `max-session-memory`, which each visitor holds.
    pub memory: Arc<Joint>,
    /// Viewers who have left since the session last looked.
    pub gone: AtomicUsize,
    /// The session's share of the replica's renderings, so that its visitors queue behind each other.
    pub renderings: Arc<Turns>,
}

#[derive(Clone, Copy)]
pub(super) struct Status {
    pub health: LogHealth,
    /// When the last entry was logged, in Unix milliseconds.
    pub last_entry: Option<u64>,
    pub unclaimed: u64,
    /// The fold's memory, unless it is so small that any view of it is quick.
    pub large_bytes: Option<usize>,
}

impl Lobby {
    pub fn new(settings: &Settings, memory: Arc<Joint>) -> Arc<Self> {
        let status =
            Status { health: LogHealth::Ok, last_entry: None, unclaimed: 0, large_bytes: None };
        Arc::new(Self {
            status: Mutex::new(status),
            viewers: Budget::new(
                settings.max_viewers_per_session.get(),
                Refusal::Limit("max-viewers-per-session"),
            ),
            memory,
            gone: AtomicUsize::new(0),
            renderings: Turns::new(RENDERING_KIB),
        })
    }

    pub fn ping(&self) -> Ping {
        self.status.lock().ping(unix_millis())
    }
}

impl Status {
    pub fn ping(&self, now: u64) -> Ping {
        let known = self.last_entry.filter(|_| self.health == LogHealth::Ok);
        let mut ping = Ping::new(known.map(|logged| now.saturating_sub(logged)), self.health);
        ping.unclaimed = Some(self.unclaimed).filter(|count| *count > 0);
        ping
    }
}
