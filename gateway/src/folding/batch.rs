//! New entries on their way into a fold.

use foldgate_projection::{Fold, driver::Heavy};

use crate::{
    log::{Entry, EntryId},
    offload::LARGE,
};

/// Where work is being done, and so how long it may take.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// On a thread that carries tokens. Long work stops with [`Heavy`], and can be taken up again.
    Light,
    Any,
}

impl Effort {
    pub fn allow(self, is_heavy: bool) -> Result<(), Heavy> {
        if is_heavy && self == Self::Light { Err(Heavy) } else { Ok(()) }
    }
}

#[derive(Default)]
pub struct Batch {
    pub entries: Vec<Entry>,
    /// How many of them the fold already has.
    pub folded: usize,
    /// The size of the new ones.
    pub bytes: usize,
    /// The log did not start with the first of these.
    pub trimmed: bool,
    /// An entry that had been read before is still there.
    pub overlapped: bool,
    pub more: bool,
}

impl Batch {
    pub fn unfolded(&self) -> &[Entry] {
        &self.entries[self.folded..]
    }

    /// `received` gives the time from which a hole before an entry is waited for.
    pub fn fold_into(
        &mut self,
        fold: &mut Fold,
        effort: Effort,
        received: impl Fn(EntryId) -> u64,
    ) -> Result<(), Heavy> {
        effort.allow(self.bytes > LARGE)?;
        if std::mem::take(&mut self.trimmed) && fold.revision() == 0 {
            fold.head_was_trimmed();
        }
        for stored in &self.entries[self.folded..] {
            let mut entry = stored.for_fold();
            entry.received = received(stored.id);
            let fault =
                if effort == Effort::Light { fold.try_push(entry)? } else { fold.push(entry) };
            if let Some(fault) = fault {
                tracing::debug!("skipped {}: it {fault}", entry.origin);
            }
            self.folded += 1;
        }
        *self = Self::default();
        Ok(())
    }
}
