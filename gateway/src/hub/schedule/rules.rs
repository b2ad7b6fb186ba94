//! What is the same for the schedules of all sessions.

use std::time::{Duration, Instant};

use crate::log::Coverage;

pub struct Rules {
    pub linger: Duration,
    pub checkpoint_every: u64,
    pub coverage: Coverage,
    pub slowest_poll: Duration,
    /// Any time in the past. The beats of busy sessions count from it, and so fall together.
    pub epoch: Instant,
}
