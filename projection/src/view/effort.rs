//! How much work a caller is prepared to wait for.

use super::{
    feed::Item,
    size::{Budget, SHORT},
};

/// The work might take long, so none of it was done. Do it where it keeps nobody waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the work might take long")]
pub struct Heavy;

/// How much a frame may take to make.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    Any,
    /// A short run of the journal, or whole nodes, since the fold is small.
    Short,
    /// Only a short run of the journal.
    JournalOnly,
}

impl Effort {
    pub(super) fn allow_rendering(self) -> Result<(), Heavy> {
        if self == Self::JournalOnly { Err(Heavy) } else { Ok(()) }
    }

    pub(super) fn allow_items<'a>(
        self,
        mut items: impl Iterator<Item = &'a Item>,
    ) -> Result<(), Heavy> {
        let mut budget = Budget(SHORT);
        let fits = |item: &Item| {
            budget.spend_on_op(&item.op);
            !budget.is_spent()
        };
        if self == Self::Any || items.all(fits) { Ok(()) } else { Err(Heavy) }
    }
}
