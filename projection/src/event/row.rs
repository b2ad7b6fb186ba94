//! The id by which the conversation and the assembler both know a row.

use serde::{Deserialize, Serialize};

/// Names one prompt, reply, call, approval or the like, for the life of a fold. Later rows have
/// higher ids.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct RowId(pub(crate) usize);

impl RowId {
    /// Stands for a row that must not show. Whatever is written to it is dropped.
    pub(crate) const DISCARDED: Self = Self(usize::MAX);
}
