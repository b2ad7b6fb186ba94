//! The little of a session that its visitors use without asking its shard.

use std::sync::{Arc, atomic::AtomicUsize};

use foldgate_projection::driver::{LogHealth, Ping};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::limits::permits;
use crate::{clock::unix_millis, settings::Settings};

pub(super) struct Lobby {
    pub status: Mutex<Status>,
    pub seats: Arc<Semaphore>,
    /// Viewers who have left since the session last looked.
    pub gone: AtomicUsize,
    /// A large session's views are rendered one at a time, so its visitors queue only behind each other.
    pub turn: Semaphore,
}

#[derive(Clone, Copy)]
pub(super) struct Status {
    pub health: LogHealth,
    /// When the last entry was logged, in Unix milliseconds.
    pub last_entry: Option<u64>,
    pub unclaimed: u64,
    pub is_small: bool,
}

impl Lobby {
    pub fn new(settings: &Settings) -> Arc<Self> {
        let status =
            Status { health: LogHealth::Ok, last_entry: None, unclaimed: 0, is_small: true };
        Arc::new(Self {
            status: Mutex::new(status),
            seats: Arc::new(permits(settings.max_viewers_per_session)),
            gone: AtomicUsize::new(0),
            turn: Semaphore::new(1),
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
