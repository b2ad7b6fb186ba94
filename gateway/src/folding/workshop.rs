//! What a set of folds has in common: the log, the definitions, and limits.

use std::sync::Arc;

use foldgate_projection::Registry;
use parking_lot::RwLock;
use tokio::sync::Semaphore;
use tracing::Span;

use super::memory::Memory;
use crate::{
    log::Log,
    settings::{Settings, bytes},
    telemetry::{METRICS, Metrics},
};

/// Folding a page of dense JSON and rendering it take about half of this, which nothing counts.
const MEMORY_FOR_A_JOB: usize = 128 << 20;

/// Each purpose has a workshop of its own, so that neither uses up the other's limits.
pub enum Purpose {
    Viewers {
        /// Drops the sessions that nobody watches.
        stop_lingering: Box<dyn Fn() + Send + Sync>,
    },
    /// Its loads wait and are never refused. Metrics and traces, which tell what viewers meet, leave them out.
    Index,
}

pub struct Workshop {
    pub log: Arc<dyn Log>,
    pub settings: Arc<Settings>,
    pub registry: RwLock<Registry>,
    pub memory: Arc<Memory>,
    /// How many heavy jobs of one sort there is memory for.
    pub jobs: usize,
    pub(super) purpose: Purpose,
    pub(super) cold_loads: Semaphore,
    /// A page of a load can grow many times over as it is folded, before anything can count it.
    pub(super) foldings: Semaphore,
}

impl Workshop {
    pub fn new(
        log: Arc<dyn Log>,
        settings: Arc<Settings>,
        registry: Registry,
        purpose: Purpose,
    ) -> Self {
        let (limit, gauge) = match purpose {
            Purpose::Viewers { .. } => {
                (bytes(settings.max_session_memory), &METRICS.session_memory)
            }
            Purpose::Index => (bytes(settings.max_index_memory), &METRICS.index_memory),
        };
        // One more than can run, so that one long job alone holds up nobody, if there is room.
        let jobs = (limit / MEMORY_FOR_A_JOB).clamp(1, settings.threads() + 1);
        Self {
            log,
            registry: registry.into(),
            memory: Memory::new(limit, gauge.clone()),
            jobs,
            purpose,
            cold_loads: Semaphore::new(settings.max_cold_loads.get().min(Semaphore::MAX_PERMITS)),
            foldings: Semaphore::new(jobs),
            settings,
        }
    }

    pub(super) fn is_for_viewers(&self) -> bool {
        matches!(self.purpose, Purpose::Viewers { .. })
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
