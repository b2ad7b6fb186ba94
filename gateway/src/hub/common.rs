//! What every shard and visitor of a replica has in common.

use super::limits::Limits;
use crate::folding::Workshop;

pub(super) struct Common {
    pub workshop: Workshop,
    pub limits: Limits,
}
