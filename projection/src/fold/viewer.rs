//! How a [`Viewer`] joins a fold and takes frames from it.

use super::Fold;
use crate::{
    selection::Selection,
    view::{Draft, Effort, Frame, Heavy, Reason, Viewer, Window},
};

impl Viewer {
    /// Joins `fold`. The first frame is a patch if `cursor` fits, and a snapshot otherwise.
    pub fn open(
        fold: &mut Fold,
        selection: Selection,
        window: Window,
        cursor: Option<&str>,
    ) -> (Self, Frame) {
        Draft::new(selection, window, cursor).complete(&mut fold.state.view)
    }

    /// Moves to a fold that has replaced the one that the viewer had joined.
    pub fn rejoin(&mut self, fold: &mut Fold, reason: Reason) -> Frame {
        let frame;
        (*self, frame) = Draft::replacing(self, reason).complete(&mut fold.state.view);
        frame
    }

    /// What has changed since the last frame, if anything has.
    pub fn poll(&mut self, fold: &mut Fold) -> Option<Frame> {
        self.next_frame(&mut fold.state.view, Effort::Any).unwrap_or_default()
    }

    /// As [`poll`](Self::poll), unless the frame would be large or would need whole nodes of a large
    /// fold. The viewer then stays as it was.
    ///
    /// After a heavy entry, call [`Fold::urgency`] first, which finishes that entry's work.
    pub fn try_poll(&mut self, fold: &mut Fold) -> Result<Option<Frame>, Heavy> {
        let effort = if fold.is_small() { Effort::Short } else { Effort::JournalOnly };
        self.next_frame(&mut fold.state.view, effort)
    }
}

impl Draft {
    /// Takes one short step, and says whether the draft is complete as of the fold's revision.
    ///
    /// A step renders a few hundred nodes or 256 KiB at most, but never less than one node. Steps
    /// grow only if the fold keeps changing faster than that. Given another fold than in the last
    /// step, the draft starts again.
    pub fn advance(&mut self, fold: &mut Fold) -> bool {
        let is_small = fold.is_small();
        let mut step = || self.advance_on(&mut fold.state.view);
        if is_small {
            while !step() {}
            return true;
        }
        step()
    }
}
