//! What a server needs to keep folds live. A program that folds a whole log needs none of it.
//!
//! The gateway drives each fold in this loop, and uses nothing of it that is not public:
//!
//! 1. [`Fold::tidy`], then [`Fold::push`] for each new entry.
//! 2. At the end of the log, [`Fold::skip_holes`] for those that have had their time, and
//!    [`Fold::catch_up_with`] for each returning client. If [`Fold::has_late_entries`], it folds the
//!    log again into [`Fold::refold`], or calls [`Fold::give_up_late_entries`] if that would lose history.
//! 3. [`Fold::urgency`] says when each group of viewers is due, and they [poll](crate::Viewer::poll).
//!    It sends [`Ping`] and [`End`] frames itself.
//! 4. [`Fold::take_counts`], [`Fold::measure`] and [`Fold::checkpoint`] feed its metrics, its memory
//!    limit and its cache.
//!
//! Where many folds share a thread, [`Fold::try_push`] and [`Viewer::try_poll`](crate::Viewer::try_poll)
//! do only what is sure to be short. They refuse the rest as [`Heavy`], to be done on another thread.
//! A [`Draft`] builds a viewer's first frame in short steps.
//!
//! To list sessions, it keeps each one's [`Fold::outline`], and announces its [`Fold::milestones`]
//! and [`Fold::charges`]. A [`ListViewer`] turns the rows of a list into frames. [`Registry::change_tags`](crate::Registry::change_tags)
//! labels a session whose fold is not at hand.
//!
//! To write a saved log to a session, it [`unpack`]s each line and numbers the events by [`Envelopes`].

use super::Fold;
pub use super::{
    charges::Charge,
    envelopes::{Envelopes, Row, unpack},
    outline::{Milestone, Outline},
    settled::{NotSettled, Unfinished, carried_counts},
    state::Counts,
    tags::changes_only_tags,
};
use crate::{
    assembler::Publication,
    entry::{Entry, Fault},
    selection::Selection,
    view::Cursor,
};
pub use crate::{
    entry::{is_name_byte, writer_name},
    event::check_label,
    intake::numbering::LEAP,
    json_text::mend_numbers,
    seam::{EarlierNumber, Seam},
    view::{Draft, End, EndReason, Heavy, ListViewer, LogHealth, Ping, Rank, Summary},
};

impl Fold {
    /// Grows with everything that is folded.
    pub fn revision(&self) -> u64 {
        self.state.view.revision()
    }

    /// As [`push`](Self::push), if that and the next [`urgency`](Self::urgency) are sure to be short.
    /// Otherwise the fold stays exactly as it was.
    ///
    /// A token of a built-in vocabulary is light in a fold of any size, and other events are light
    /// in a [small](Self::is_small) one. These are always heavy: an entry over 8 KiB, one that may
    /// be a JSON Patch with `copy`, one at a [`Seam`], and any entry while others wait behind a hole.
    /// One token can take longer: a chunk that ends the message before it, which is then rendered.
    pub fn try_push(&mut self, entry: Entry<'_>) -> Result<Option<Fault>, Heavy> {
        self.state.try_push(&entry, &self.registry.decoder)
    }

    /// Whether any rendering of the fold is sure to be short. It goes by a count of all that has been
    /// folded, so a fold that has once been large stays so.
    pub fn is_small(&self) -> bool {
        self.state.is_small()
    }

    /// Drops the entries that came after their hole was skipped, where a [`refold`](Self::refold)
    /// would lose more than it repairs. The notice of the gap stays.
    pub fn give_up_late_entries(&mut self) {
        self.state.bookkeeping.gap_buffer.give_up_late();
    }

    /// How urgent the changes after `revision` are to viewers of `selection`, if there are any.
    ///
    /// It is lower while a large node keeps changing in ways that take the whole of it to find or to
    /// send. Poll viewers only when this says so, and such changes cost no more than their events do.
    pub fn urgency(&mut self, selection: Selection, revision: u64) -> Option<Publication> {
        self.state.view.urgency(selection, revision)
    }

    /// Frees what viewers no longer need. Call it before each batch of entries, with a time in
    /// milliseconds.
    pub fn tidy(&mut self, now: u64) {
        self.state.view.tidy(now);
    }

    /// Stops waiting for holes that the client with this cursor has already been shown past.
    pub fn catch_up_with(&mut self, cursor: &str) {
        if let Some(cursor) =
            Cursor::parse(cursor).filter(|cursor| cursor.is_in_scope(&self.state.view))
        {
            while self.revision() < cursor.revision && self.waiting_since().is_some() {
                self.state.skip_hole();
            }
        }
    }

    /// What the fold has met since the last call.
    pub fn take_counts(&mut self) -> Counts {
        std::mem::take(&mut self.state.counts)
    }

    /// An estimate of the bytes that the fold holds. It costs a step for each node.
    pub fn measure(&mut self) -> usize {
        let state = &mut self.state;
        let digests = state.view.digests.capacity() * size_of::<u64>();
        state.view.assembler.measure()
            + state.translator.bytes()
            + state.bookkeeping.gap_buffer.bytes()
            + state.bookkeeping.numbering.bytes()
            + state.bookkeeping.origins.bytes()
            + state.bookkeeping.charges.bytes()
            + digests
    }
}
