//! Estimates the memory of a fold or a list, and keeps its share of the budget up to date.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use foldgate_projection::{Fold, driver::Heavy};

use super::heavy::{Task, Thread};
use crate::{budget::JointShare, refusal::Refusal};

/// A session's bookkeeping, which even an empty one has.
pub const SESSION_OVERHEAD: usize = 12 << 10;
const MEASURE_EVERY: usize = 1 << 20;
/// By this long after its last entry, a fold has let go of its recent operations.
const SHRUNK_AFTER: Duration = Duration::from_millis(3500);
/// The budget is told in steps of this size, so that few tokens take its lock.
const STEP: usize = 2 << 10;

/// One fold's or list's memory, until it is dropped. A session has two while its fold is replaced.
pub struct MemoryReservation {
    memory: Arc<JointShare>,
    bytes: usize,
    unmeasured: usize,
    shrunk_at: Option<Instant>,
}

impl MemoryReservation {
    pub fn new(memory: &Arc<JointShare>, bytes: usize) -> Self {
        let mut reservation =
            Self { memory: memory.clone(), bytes: 0, unmeasured: 0, shrunk_at: None };
        reservation.set(bytes);
        reservation
    }

    /// Counts bytes of log, which stand for what they will add until the fold is measured.
    pub fn add(&mut self, log_bytes: usize) {
        self.unmeasured += log_bytes;
        self.set(self.bytes + log_bytes);
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Notes that viewers are being sent new entries, which takes memory for a while.
    pub fn stream(&mut self, now: Instant) {
        self.shrunk_at = Some(now + SHRUNK_AFTER);
    }

    /// Whether the estimate may be far out: much has been added, or a stream has come to rest.
    pub fn is_due(&self, now: Instant) -> bool {
        self.unmeasured > MEASURE_EVERY.min(self.bytes / 4)
            || self.shrunk_at.is_some_and(|at| at <= now)
    }

    pub fn measure(&mut self, fold: &mut Fold, thread: Thread) -> Result<(), Heavy> {
        thread.allow(Task::Measure(fold))?;
        self.unmeasured = 0;
        self.shrunk_at.take_if(|at| *at <= Instant::now());
        self.set(SESSION_OVERHEAD + fold.measure());
        Ok(())
    }

    pub fn set(&mut self, bytes: usize) {
        let [before, after] = [self.bytes, bytes].map(|bytes| bytes.next_multiple_of(STEP));
        self.bytes = bytes;
        if before != after {
            self.memory.share.change(|amount| amount - before + after);
        }
    }

    /// Makes room for something that is not open yet, or else refuses it.
    pub fn claim(&self) -> Result<(), Refusal> {
        self.memory.share.claim()
    }

    /// Makes room for something that is open and has grown.
    pub fn settle(&self) {
        self.memory.share.settle();
    }
}

impl Drop for MemoryReservation {
    fn drop(&mut self) {
        self.set(0);
    }
}
