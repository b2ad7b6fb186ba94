//! A viewer's first frame, while it is being built.

use std::sync::Arc;

use super::{
    Cursor, Frame, FrameKind, Reason, ViewState, Viewer, Window,
    frame::{Patch, Snapshot, encode_with},
    gather::{Base, Gather},
};
use crate::selection::Selection;

/// [`Viewer::open`] in short steps, between which the fold is free to take entries.
///
/// ```
/// use foldgate_projection::{Fold, Limits, Registry, Selection, Window, driver::Draft};
///
/// let mut fold = Fold::new("s1", Registry::built_in(), Limits::default());
/// let mut draft = Draft::new(Selection::default(), Window::All, None);
/// while !draft.advance(&mut fold) {
///     draft.encode();
/// }
/// let (viewer, frame) = draft.finish();
/// ```
pub struct Draft {
    selection: Selection,
    window: Window,
    opening: Opening,
    work: Option<Work>,
}

#[derive(Clone, Copy)]
enum Opening {
    Snapshot { reason: Reason, floor: u64 },
    Resume(Cursor),
}

struct Work {
    /// The identity of the view that it is gathered from.
    identity: Arc<()>,
    kind: FrameKind,
    gather: Gather,
    /// Set if the last step completed it.
    outcome: Option<Outcome>,
}

struct Outcome {
    viewer: Viewer,
    position: u64,
    cursor: String,
}

impl Draft {
    /// A draft of what [`Viewer::open`] gives for these arguments. It does no work yet.
    pub fn new(selection: Selection, window: Window, cursor: Option<&str>) -> Self {
        let snapshot = |reason| Opening::Snapshot { reason, floor: Base::NOTHING.floor };
        let opening = match cursor.map(Cursor::parse) {
            None => snapshot(Reason::Open),
            Some(None) => snapshot(Reason::StaleCursor),
            Some(Some(cursor)) => Opening::Resume(cursor),
        };
        Self { selection, window, opening, work: None }
    }

    /// A draft of the snapshot that moves `viewer` to another fold.
    pub(crate) fn replacing(viewer: &Viewer, reason: Reason) -> Self {
        let Viewer { selection, window, floor, .. } = *viewer;
        // While it is still the same conversation, keep what the reader has paged back to.
        let is_another = matches!(reason, Reason::LogChanged | Reason::Erased);
        let floor = if is_another { Base::NOTHING.floor } else { floor };
        Self { selection, window, opening: Opening::Snapshot { reason, floor }, work: None }
    }

    pub(crate) fn advance_on(&mut self, view: &mut ViewState) -> bool {
        let Self { selection, window, .. } = *self;
        let (kind, base) = match self.opening {
            Opening::Snapshot { reason, floor } => {
                (FrameKind::Snapshot(reason), Base { revision: None, floor })
            }
            Opening::Resume(cursor) if cursor.fits(view, selection) => {
                (FrameKind::Patch, Base { revision: Some(cursor.revision), floor: cursor.floor })
            }
            Opening::Resume(_) => (FrameKind::Snapshot(Reason::StaleCursor), Base::NOTHING),
        };
        // Since the last step, the fold may have reached the cursor, forgotten it, or been replaced.
        self.work.take_if(|work| work.kind != kind || !Arc::ptr_eq(&work.identity, &view.identity));
        let Work { gather, outcome, .. } = self.work.get_or_insert_with(|| Work {
            identity: view.identity.clone(),
            kind,
            gather: Gather::new(view, selection, Some(window), base),
            outcome: None,
        });
        *outcome = gather.advance(view).then(|| {
            let viewer = Viewer::join(view, selection, window, gather);
            Outcome { position: view.position, cursor: viewer.cursor(view), viewer }
        });
        outcome.is_some()
    }

    /// Encodes and frees what the last step rendered. Without it, that is left to
    /// [`finish`](Self::finish), and takes several times the memory until then.
    pub fn encode(&mut self) {
        self.work.iter_mut().for_each(|work| work.gather.encode());
    }

    /// The viewer and its first frame, as of the last step. It takes time in proportion to the frame.
    ///
    /// # Panics
    ///
    /// Unless the last call of [`advance`](Self::advance) returned `true`.
    pub fn finish(self) -> (Viewer, Frame) {
        let Some(Work { kind, gather, outcome: Some(outcome), .. }) = self.work else {
            panic!("the draft is not complete");
        };
        let Outcome { viewer, position, cursor } = outcome;
        let has_earlier = gather.has_earlier();
        let items = gather.into_items();
        let data = match kind {
            FrameKind::Snapshot(reason) => {
                encode_with(&Snapshot { position, reason, has_earlier, nodes: Vec::new() }, items)
            }
            FrameKind::Patch => {
                let has_earlier = Some(has_earlier);
                encode_with(&Patch { position, has_earlier, ops: Vec::new() }, items)
            }
        };
        (viewer, Frame { kind, cursor, data })
    }

    /// Takes every step at once.
    pub(crate) fn complete(mut self, view: &mut ViewState) -> (Viewer, Frame) {
        while !self.advance_on(view) {
            self.encode();
        }
        self.finish()
    }
}
