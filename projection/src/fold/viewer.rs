//! How a [`Viewer`] joins a fold and takes frames from it.

use super::Fold;
use crate::{
    selection::Selection,
    view::{Frame, Reason, Viewer, Window},
};

impl Viewer {
    /// Joins `fold`. The first frame is a patch if `cursor` fits, and a snapshot otherwise.
    pub fn open(
        fold: &mut Fold,
        selection: Selection,
        window: Window,
        cursor: Option<&str>,
    ) -> (Self, Frame) {
        Self::open_on(&mut fold.intake.stage, selection, window, cursor)
    }

    /// Moves to a fold that has replaced the one that the viewer had joined.
    pub fn rejoin(&mut self, fold: &mut Fold, reason: Reason) -> Frame {
        self.move_to(&mut fold.intake.stage, reason)
    }

    /// What has changed since the last frame, if anything has.
    pub fn poll(&mut self, fold: &mut Fold) -> Option<Frame> {
        self.next_frame(&mut fold.intake.stage)
    }
}
