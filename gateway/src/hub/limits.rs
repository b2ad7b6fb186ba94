//! What all sessions of a replica must share, and the refusals when there is not enough.

use std::{num::NonZeroUsize, sync::Arc};

use bytes::Bytes;
use foldgate_projection::Frame;
use tokio::sync::Semaphore;

use super::memory::Memory;
use crate::{
    log,
    outlet::{Budget, Event},
    settings::{Settings, bytes},
};

/// Why a request cannot be served just now.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("this replica is shutting down")]
    Draining,
    #[error("this replica has reached its `{0}` limit")]
    Limit(&'static str),
    #[error(transparent)]
    Log(#[from] log::Error),
}

const NO_RESPONSE_MEMORY: Refusal = Refusal::Limit("max-response-memory");
/// Folding a page of dense JSON and rendering it take about half of this, which nothing counts.
const MEMORY_FOR_A_JOB: usize = 128 << 20;
/// The views of a session that are rendered at once may be of this much fold in all, or else one.
pub(super) const RENDERING_KIB: usize = 16 << 10;

pub(super) struct Limits {
    pub threads: usize,
    pub viewers: Arc<Semaphore>,
    pub cold_loads: Semaphore,
    /// A page of a load can grow many times over as it is folded, before anything can count it.
    pub foldings: Semaphore,
    /// The same goes for a large view, until it is finished. It takes a permit for each KiB of its fold.
    pub renderings: Arc<Semaphore>,
    pub memory: Arc<Memory>,
    responses: Budget,
}

impl Limits {
    pub fn new(settings: &Settings) -> Self {
        let (threads, memory) = (settings.threads(), bytes(settings.max_session_memory));
        // One more than can run, so that one long job alone holds up nobody, if there is room.
        let jobs = (memory / MEMORY_FOR_A_JOB).clamp(1, threads + 1);
        Self {
            threads,
            viewers: Arc::new(permits(settings.max_viewers)),
            cold_loads: permits(settings.max_cold_loads),
            foldings: Semaphore::new(jobs),
            renderings: Arc::new(Semaphore::new(jobs * RENDERING_KIB)),
            memory: Memory::new(memory),
            responses: Budget::new(bytes(settings.max_response_memory)),
        }
    }

    pub fn event(&self, frame: &Frame) -> Result<Event, Refusal> {
        Event::frame(frame, &self.responses).ok_or(NO_RESPONSE_MEMORY)
    }

    pub fn body(&self, bytes: Vec<u8>) -> Result<Bytes, Refusal> {
        self.responses.hold(bytes).ok_or(NO_RESPONSE_MEMORY)
    }
}

pub(super) fn permits(count: NonZeroUsize) -> Semaphore {
    Semaphore::new(count.get().min(Semaphore::MAX_PERMITS))
}
