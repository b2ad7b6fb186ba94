//! What every shard, load and visitor of a replica has in common.

use std::sync::Arc;

use foldgate_projection::Registry;
use parking_lot::RwLock;

use super::limits::Limits;
use crate::{log::Log, settings::Settings};

pub(super) struct Common {
    pub log: Arc<dyn Log>,
    pub settings: Arc<Settings>,
    pub registry: RwLock<Registry>,
    pub limits: Limits,
    /// Drops the sessions that nobody watches.
    pub stop_lingering: Box<dyn Fn() + Send + Sync>,
}
