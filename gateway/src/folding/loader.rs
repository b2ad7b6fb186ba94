//! What a set of folds has in common: the log, the definitions, and limits.

use std::{sync::Arc, time::Duration};

use foldgate_projection::Registry;
use parking_lot::RwLock;
use tokio::time::timeout;
use tracing::Span;

use crate::{
    budget::{Budget, Turn, Turns},
    log::Log,
    refusal::Refusal,
    settings::{Settings, bytes},
    telemetry::{METRICS, Metrics},
    user::User,
};

/// Folding a page of dense JSON and rendering it take about half of this, which nothing counts.
const MEMORY_FOR_A_JOB: usize = 128 << 20;
/// How many loads may be reading at once before they are known to be long. Each takes some 50 KiB.
const SHORT_LOADS: usize = 128;
/// How long a new request waits for its turn at a long load.
const QUEUE_WAIT: Duration = Duration::from_secs(2);

/// Each purpose has a loader of its own, so that neither uses up the other's limits.
pub enum Purpose {
    Viewers,
    /// Its loads wait and are never refused. Metrics and traces, which tell what viewers meet, leave them out.
    Index,
}

pub struct FoldLoader {
    pub log: Arc<dyn Log>,
    pub settings: Arc<Settings>,
    pub registry: RwLock<Registry>,
    pub memory: Arc<Budget>,
    /// How many heavy jobs of one sort there is memory for.
    pub jobs: usize,
    pub(super) purpose: Purpose,
    pub(super) short_loads: Arc<Turns>,
    pub(super) long_loads: Arc<Turns>,
    /// A page of a load can grow many times over as it is folded, before anything can count it.
    pub(super) foldings: Arc<Turns>,
}

impl FoldLoader {
    pub fn new(
        log: Arc<dyn Log>,
        settings: Arc<Settings>,
        registry: Registry,
        purpose: Purpose,
    ) -> Self {
        let (limit, gauge) = match purpose {
            Purpose::Viewers => (bytes(settings.max_session_memory), &METRICS.session_memory),
            Purpose::Index => (bytes(settings.max_index_memory), &METRICS.index_memory),
        };
        // One more than can run, so that one long job alone holds up nobody, if there is room.
        let jobs = (limit / MEMORY_FOR_A_JOB).clamp(1, settings.threads() + 1);
        let long_loads = match purpose {
            Purpose::Viewers => settings.max_cold_loads.get(),
            // Nobody is turned away for these, so they need only keep the cores busy.
            Purpose::Index => settings.max_cold_loads.get().min(2 * jobs),
        };
        Self {
            log,
            registry: registry.into(),
            memory: Budget::with_gauge(limit, Refusal::Limit("max-session-memory"), gauge.clone()),
            jobs,
            purpose,
            short_loads: Turns::new(SHORT_LOADS),
            long_loads: Turns::new(long_loads),
            foldings: Turns::new(jobs),
            settings,
        }
    }

    /// One of the `max-cold-loads`, for a request that will read much of a log.
    pub async fn long_turn(&self, user: User) -> Result<Turn, Refusal> {
        let turn = timeout(QUEUE_WAIT, self.long_loads.take(user, 1)).await;
        turn.map_err(|_| Refusal::Limit(Refusal::COLD_LOADS))
    }

    /// Whether sessions are asked for faster than they can be loaded.
    pub fn is_crowded(&self) -> bool {
        self.short_loads.has_queue()
    }

    pub(super) fn is_for_viewers(&self) -> bool {
        matches!(self.purpose, Purpose::Viewers)
    }

    pub(super) fn measure(&self, record: impl FnOnce(&Metrics)) {
        if self.is_for_viewers() {
            record(&METRICS);
        }
    }

    pub(super) fn span(&self, span: impl FnOnce() -> Span) -> Span {
        if self.is_for_viewers() { span() } else { Span::none() }
    }
}
