//! Slows the answer to signals that keep bringing nothing.
//!
//! When Redis's tracking table is full, it makes room for one key by signalling another. Reading that
//! one puts it back in the table and pushes out a third, and so on, as fast as Redis can answer.

use std::time::{Duration, Instant};

/// A trim or an `EXPIRE` is signalled too, so a few in a row are no cause to wait.
const HARMLESS: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(20);
/// False alarms that are further apart than this, as when an app keeps renewing an `EXPIRE`, cost
/// too little to delay a token for.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct FalseAlarms {
    in_a_row: u32,
    last: Option<Instant>,
}

impl FalseAlarms {
    pub fn add(&mut self, now: Instant) {
        *self = Self { in_a_row: self.in_a_row.saturating_add(1), last: Some(now) };
    }

    /// Notes a signal, and gives how long it should wait. That doubles with each false alarm.
    pub fn signal(&mut self, now: Instant, longest: Duration) -> Duration {
        let Some(doublings) = self.in_a_row.checked_sub(HARMLESS + 1) else {
            return Duration::ZERO;
        };
        let wait = longest.min(FIRST_WAIT * 2u32.saturating_pow(doublings));
        if self.last.is_some_and(|last| now > last + FORGOTTEN_AFTER + wait) {
            *self = Self::default();
            return Duration::ZERO;
        }
        wait
    }
}
