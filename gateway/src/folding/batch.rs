//! New entries on their way into a fold.

use std::time::{Duration, Instant};

use foldgate_projection::{Fold, driver::Heavy};

use super::{
    heavy::{Task, Thread},
    memory::MemoryReservation,
};
use crate::{clock::unix_millis, log::Entry, offload::DropInBackground};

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

/// How long the missing entries before a batch's are waited for.
pub struct HoleWait<'a> {
    /// In Unix milliseconds.
    pub now: u64,
    pub gap_wait: Duration,
    /// A hole in a log that is being loaded is as old as the entry after it, and is not waited for again.
    pub is_loading: bool,
    /// `Some` at the end of the log, the only place where a hole is given up on. A cursor that is
    /// already past one ends the wait for it.
    pub cursors: Option<&'a [String]>,
}

impl HoleWait<'_> {
    /// A hole that was open by then has had its time.
    pub fn deadline(&self) -> u64 {
        self.now.saturating_sub(self.gap_wait.as_millis() as u64)
    }
}

impl Batch {
    pub fn unfolded(&self) -> &[Entry] {
        &self.entries[self.folded..]
    }

    /// Folds the entries, and skips the holes that have had their time. After [`Heavy`], another call
    /// goes on from where this one stopped.
    pub fn fold_into(
        &mut self,
        fold: &mut Fold,
        wait: &HoleWait,
        thread: Thread,
    ) -> Result<(), Heavy> {
        thread.allow(Task::Fold(self.bytes))?;
        if std::mem::take(&mut self.trimmed) && fold.revision() == 0 {
            fold.head_was_trimmed();
        }
        for stored in &self.entries[self.folded..] {
            let mut entry = stored.for_fold();
            entry.received =
                if wait.is_loading { stored.id.millis.min(wait.now) } else { wait.now };
            if let Some(fault) = thread.push(fold, entry)? {
                tracing::debug!("skipped {}: it {fault}", entry.origin);
            }
            self.folded += 1;
        }
        *self = Self::default();
        if let Some(cursors) = wait.cursors.filter(|_| fold.waiting_since().is_some()) {
            thread.allow(Task::SkipHoles)?;
            fold.skip_holes(wait.deadline());
            cursors.iter().for_each(|cursor| fold.catch_up_with(cursor));
        }
        Ok(())
    }

    /// The same for a fold with no viewers, which is then measured. If that is heavy, it gives the
    /// rest of the work, to be run in the background.
    pub fn fold_unwatched(
        mut self,
        mut work: DropInBackground<MeasuredFold>,
        gap_wait: Duration,
        is_loading: bool,
    ) -> Result<DropInBackground<MeasuredFold>, impl FnOnce() -> DropInBackground<MeasuredFold>>
    {
        let cursors = (!self.more).then_some(&[][..]);
        let mut step = move |MeasuredFold { fold, memory }: &mut MeasuredFold, thread| {
            let wait = HoleWait { now: unix_millis(), gap_wait, is_loading, cursors };
            self.fold_into(fold, &wait, thread)?;
            // A load may be refused for its memory, so its figure must be right after every page.
            if is_loading || memory.is_due(Instant::now()) {
                memory.measure(fold, thread)?;
            }
            Ok(())
        };
        match step(&mut work, Thread::Shared) {
            Ok(()) => Ok(work),
            Err(Heavy) => Err(move || {
                let _ = step(&mut work, Thread::Background);
                work
            }),
        }
    }
}

/// A fold with its share of memory.
pub struct MeasuredFold {
    pub fold: Fold,
    pub memory: MemoryReservation,
}
