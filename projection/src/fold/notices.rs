//! Tells viewers what is wrong with the log itself.

use std::ops::Range;

use super::state::{ConflictRun, FoldState};
use crate::{
    entry::{Origin, WriterId, WriterNames},
    event::Body,
    intake::numbering::{Leap, Number},
    seam::Seam,
    view::ViewState,
    vocabularies::{Bad, Translator},
};

impl FoldState {
    pub(super) fn announce_trim(&mut self) {
        if std::mem::take(&mut self.bookkeeping.flaws.trim_unannounced) {
            self.view.advance(b"trimmed", 0);
            announce(
                Body::HistoryTrimmed,
                &self.bookkeeping.numbering,
                &mut self.translator,
                &mut self.view,
            );
        }
    }

    pub(super) fn announce_seam(&mut self, seam: Seam) {
        self.view.advance(b"seam", seam as u64);
        let flaw = match seam {
            Seam::Restart => return,
            Seam::Trimmed => Body::HistoryTrimmed,
            Seam::Fork => Body::Diverged,
        };
        announce(flaw, &self.bookkeeping.numbering, &mut self.translator, &mut self.view);
    }

    /// Whether the notice of a trim covers this hole. A writer that first shows after a run has been
    /// announced is too new for that, and has lost its first entries in some other way.
    pub(super) fn is_trimmed_away(&self, writer: Option<WriterId>, hole: &Range<u64>) -> bool {
        self.bookkeeping.flaws.trimmed
            && hole.start == 0
            && (writer.is_none() || !self.translator.state.conversation.has_announced_turn)
    }

    pub(super) fn announce_gap(&mut self, writer: Option<WriterId>, hole: Range<u64>) {
        let (writer, from, to) =
            (self.bookkeeping.numbering.name(writer), hole.start, hole.end - 1);
        self.counts.holes_skipped += 1;
        self.view.advance(format!("gap {from} {to} {writer:?}").as_bytes(), 0);
        announce(
            Body::Gap { from, to, writer },
            &self.bookkeeping.numbering,
            &mut self.translator,
            &mut self.view,
        );
    }

    pub(super) fn announce_stray(&mut self, writer: Option<WriterId>, Leap { from, to }: Leap) {
        let writer = self.bookkeeping.numbering.name(writer);
        self.view.advance(format!("stray {from} {writer:?}").as_bytes(), 0);
        announce(
            Body::Stray { from, number: to, writer },
            &self.bookkeeping.numbering,
            &mut self.translator,
            &mut self.view,
        );
    }

    pub(super) fn announce_conflict(&mut self, origin: Origin, of: Number, may_change_state: bool) {
        let (position, number) = (self.view.position, of.value);
        let earlier = self.bookkeeping.flaws.conflict_run;
        let earlier =
            earlier.filter(|run| run.position == position || run.next == (of.writer, number));
        let run = earlier.map_or(position, |run| run.began);
        self.bookkeeping.flaws.conflict_run =
            Some(ConflictRun { began: run, position, next: (of.writer, number + 1) });
        let writer = self.bookkeeping.numbering.name(of.writer);
        self.counts.conflicts += 1;
        self.view
            .advance(format!("conflict {origin} {writer:?} {may_change_state}").as_bytes(), number);
        let conflict = Body::Conflict { origin, number, writer, run, may_change_state };
        announce(conflict, &self.bookkeeping.numbering, &mut self.translator, &mut self.view);
    }

    pub(super) fn announce_bad(&mut self, origin: Origin, bad: &Bad) {
        let position = self.view.position;
        let run = match self.bookkeeping.flaws.bad_run {
            Some((run, next)) if next == position => run,
            _ => position,
        };
        self.bookkeeping.flaws.bad_run = Some((run, position + 1));
        self.counts.bad += 1;
        let Bad { ref fault, may_change_state, .. } = *bad;
        let bad = Body::BadEvent { origin, fault, run, may_change_state };
        announce(bad, &self.bookkeeping.numbering, &mut self.translator, &mut self.view);
    }
}

fn announce(
    flaw: Body<'_>,
    names: &dyn WriterNames,
    translator: &mut Translator,
    view: &mut ViewState,
) {
    translator.report(flaw, names, (Origin::Key, view.position), None, &mut view.assembler);
    // The flaw has its notice, and the next entry is not to blame for a panic here.
    view.assembler.take_panicked();
}
