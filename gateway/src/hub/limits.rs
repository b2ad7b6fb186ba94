//! What all viewers of a replica must share.

use std::{num::NonZeroUsize, sync::Arc};

use bytes::Bytes;
use foldgate_projection::Frame;
use tokio::sync::Semaphore;

use crate::{
    outlet::{Budget, Event},
    refusal::Refusal,
    settings::{Settings, bytes},
};

const NO_RESPONSE_MEMORY: Refusal = Refusal::Limit("max-response-memory");
/// The views of a session that are rendered at once may be of this much fold in all, or else one.
pub(super) const RENDERING_KIB: usize = 16 << 10;

pub(super) struct Limits {
    pub threads: usize,
    pub viewers: Arc<Semaphore>,
    /// Nothing can count a large view until it is finished, so it takes a permit for each KiB of its fold.
    pub renderings: Arc<Semaphore>,
    responses: Budget,
}

impl Limits {
    pub fn new(settings: &Settings, jobs: usize) -> Self {
        Self {
            threads: settings.threads(),
            viewers: Arc::new(permits(settings.max_viewers)),
            renderings: Arc::new(Semaphore::new(jobs * RENDERING_KIB)),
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
