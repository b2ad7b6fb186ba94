//! Accounts for the memory of folds.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use foldgate_projection::Fold;
use metrics::Gauge;

/// A session's bookkeeping, which even an empty one has.
const OVERHEAD: usize = 8 << 10;
/// Small objects take about this many times their text.
const GROWTH: usize = 16;
const MEASURE_EVERY: usize = 1 << 20;
/// By this long after its last entry, a fold has let go of its recent operations.
const SHRUNK_AFTER: Duration = Duration::from_millis(3500);

pub struct Memory {
    used: AtomicUsize,
    pub limit: usize,
    gauge: Gauge,
}

impl Memory {
    pub fn new(limit: usize, gauge: Gauge) -> Arc<Self> {
        Arc::new(Self { used: AtomicUsize::new(0), limit, gauge })
    }

    /// Whether the limit holds, even once this many bytes of the densest JSON have been folded.
    /// Most JSON takes far less, so up to half of the limit, anything may be tried.
    pub fn has_room_for(&self, json_bytes: usize) -> bool {
        let growth = json_bytes.saturating_mul(GROWTH).min(self.limit / 2);
        self.used.load(Relaxed) <= self.limit - growth
    }

    /// By how many bytes it is over the limit.
    pub fn excess(&self) -> usize {
        self.used.load(Relaxed).saturating_sub(self.limit)
    }

    pub fn charge(self: &Arc<Self>) -> Charge {
        Charge { memory: self.clone(), bytes: 0, unmeasured: 0, shrunk_at: None }
    }
}

/// One fold's or list's share, until it is dropped.
pub struct Charge {
    memory: Arc<Memory>,
    bytes: usize,
    unmeasured: usize,
    shrunk_at: Option<Instant>,
}

impl Charge {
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

    pub fn measure(&mut self, fold: &mut Fold) {
        self.unmeasured = 0;
        self.shrunk_at.take_if(|at| *at <= Instant::now());
        self.set(OVERHEAD + fold.measure());
    }

    pub fn is_over_limit(&self) -> bool {
        self.memory.excess() > 0
    }

    pub fn set(&mut self, bytes: usize) {
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.bytes, bytes));
        let used = self.memory.used.fetch_add(change, Relaxed).wrapping_add(change);
        self.memory.gauge.set(used as f64);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}
