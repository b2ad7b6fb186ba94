//! When a session is due a checkpoint.

use std::time::{Duration, Instant};

/// A log of large entries is as slow to load as one of many, so this many bytes count as an event.
const BYTES_PER_EVENT: u64 = 512;
/// Saving may take at most this share of a session's time, however large it grows.
const TIME_SHARE: u32 = 100;
const LONGEST_REST: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Saving {
    /// The fold's position now, and at the last checkpoint.
    pub position: u64,
    pub saved_position: u64,
    pub unsaved_bytes: usize,
    pub not_before: Option<Instant>,
}

impl Saving {
    pub fn is_due(&self, now: Instant, every: u64) -> bool {
        let events = self.position.saturating_sub(self.saved_position);
        every > 0
            && events.max(self.unsaved_bytes as u64 / BYTES_PER_EVENT) >= every
            && self.not_before.is_none_or(|rested| rested <= now)
    }

    pub fn tried(&mut self, now: Instant, took: Duration, is_saved: bool) {
        // Even a try that took no time must not be made again before something has happened.
        let rest = (took * TIME_SHARE).clamp(Duration::from_millis(1), LONGEST_REST);
        self.not_before = Some(now + rest);
        if is_saved {
            (self.saved_position, self.unsaved_bytes) = (self.position, 0);
        }
    }
}
