//! What all users of a replica must share.

use std::sync::Arc;

use crate::{
    budget::{Budget, Turns},
    folding::FoldLoader,
    outlet::Bodies,
    refusal::Refusal,
    settings::bytes,
};

/// The views of a session that are rendered at once may be of this much fold in all, or else one.
pub(super) const RENDERING_KIB: usize = 16 << 10;
/// There is room for this many requests of the `max-request-size` at once, or else for this many bytes.
const LARGEST_REQUESTS: usize = 4;
const LEAST_REQUEST_MEMORY: usize = 16 << 20;
const OPENINGS_PER_THREAD: usize = 8;

pub struct Resources {
    /// It has the memory of sessions, and the turns for their loads.
    pub loader: FoldLoader,
    pub(super) threads: usize,
    pub(super) viewers: Arc<Budget>,
    /// Nothing can count a large view until it is finished, so it takes a turn for each KiB of its fold.
    pub(super) renderings: Arc<Turns>,
    /// For the watches that come many to a request. If all began at once, they would fill the threads'
    /// queues, where nobody can be put first.
    pub openings: Arc<Turns>,
    pub responses: Bodies,
    /// The bytes of the bodies of requests.
    pub requests: Arc<Budget>,
}

impl Resources {
    pub fn new(loader: FoldLoader) -> Self {
        let settings = &loader.settings;
        let requests = bytes(settings.max_request_size).saturating_mul(LARGEST_REQUESTS);
        Self {
            threads: settings.threads(),
            viewers: Budget::new(settings.max_viewers.get(), Refusal::Limit("max-viewers")),
            renderings: Turns::new(loader.jobs * RENDERING_KIB),
            openings: Turns::new(settings.threads() * OPENINGS_PER_THREAD),
            responses: Bodies::new(bytes(settings.max_response_memory)),
            requests: Budget::new(requests.max(LEAST_REQUEST_MEMORY), Refusal::RequestBodies),
            loader,
        }
    }
}
