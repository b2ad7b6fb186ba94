//! What the tasks of one term share.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use tokio::sync::Semaphore;

use crate::{
    archive::Archive,
    clock::unix_millis,
    folding::{FoldLoader, Purpose},
    hub::Hub,
    index::{
        record::RecordContext,
        store::{Lease, Store},
    },
};

/// How many resting logs are folded at once, for a sweep or a checkpoint. It bounds the memory for that,
/// and leaves turns for live sessions.
const RESTING_LOADS: usize = 4;

pub struct Context {
    pub loader: FoldLoader,
    pub store: Arc<dyn Store>,
    pub archive: Option<Arc<Archive>>,
    /// A fingerprint of what the loader's folds depend on, which does not change within a term.
    pub definitions: u64,
    pub is_built: AtomicBool,
    /// Those whose findings may not have been committed yet.
    pub finished_sweeps: AtomicU64,
    /// The archive's store has been listed in this term, or there is none.
    pub has_listed: AtomicBool,
    pub resting_loads: Semaphore,
    since: u64,
}

impl Context {
    pub fn new(
        hub: &Hub,
        store: Arc<dyn Store>,
        archive: Option<Arc<Archive>>,
        Lease { since, is_built }: Lease,
    ) -> Self {
        let registry = hub.registry();
        Self {
            // A keeper with no archive sums up only the end of an archived log.
            definitions: registry.fingerprint() ^ u64::from(archive.is_some()),
            has_listed: archive.is_none().into(),
            archive,
            loader: FoldLoader::new(
                hub.log.clone(),
                hub.settings.clone(),
                registry,
                Purpose::Index,
            ),
            store,
            is_built: is_built.into(),
            finished_sweeps: 0.into(),
            resting_loads: Semaphore::new(RESTING_LOADS),
            since,
        }
    }

    pub fn record_context(&self, is_signalled: bool) -> RecordContext {
        RecordContext {
            now: unix_millis(),
            stall_after: self.loader.settings.stall_after.as_millis() as u64,
            since: self.since,
            is_built: self.is_built.load(Relaxed),
            is_signalled,
            definitions: self.definitions,
        }
    }
}
