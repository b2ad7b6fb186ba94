//! One client's place in a fold, and its three paths: replace the window, prepend, append.

use std::sync::Arc;

use super::{
    cursor::Cursor,
    feed::{Shared, merge},
    frame::{Frame, FrameKind, Op, Patch, Reason, Snapshot, encode},
};
use crate::{Fold, Lens, Selection, Target};

/// How many of the newest chat nodes a viewer starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Window {
    /// This many.
    Newest(usize),
    /// All of them.
    All,
}

/// What one client holds of a [`Fold`]. It has no queue, so a slow client costs no memory.
#[derive(Debug)]
pub struct Viewer {
    selection: Selection,
    window: Window,
    /// The client holds the chat nodes from this anchor on.
    floor: u64,
    revision: u64,
    has_earlier: bool,
    _interest: Arc<()>,
}

impl Viewer {
    /// Joins `fold`. The first frame is a patch if `cursor` fits, and a snapshot otherwise.
    pub fn open(
        fold: &mut Fold,
        selection: Selection,
        window: Window,
        cursor: Option<&str>,
    ) -> (Self, Frame) {
        let mut viewer = Self::join(fold, selection, window);
        let frame = match cursor
            .map(|text| Cursor::parse(text).filter(|cursor| cursor.fits(fold, selection)))
        {
            None => viewer.snapshot(fold, Reason::Open),
            Some(None) => viewer.snapshot(fold, Reason::StaleCursor),
            Some(Some(cursor)) => {
                viewer.floor = viewer.floor.min(cursor.floor);
                viewer.has_earlier = viewer.finds_earlier(fold);
                let ops = viewer.catch_up(fold, cursor.revision, cursor.floor);
                let patch =
                    Patch { position: fold.position(), has_earlier: Some(viewer.has_earlier), ops };
                viewer.frame(fold, FrameKind::Patch, encode(&patch))
            }
        };
        (viewer, frame)
    }

    /// Moves to a fold that has replaced the one that the viewer had joined.
    pub fn rejoin(&mut self, fold: &mut Fold, reason: Reason) -> Frame {
        let floor = self.floor;
        *self = Self::join(fold, self.selection, self.window);
        if reason != Reason::LogChanged {
            // It is still the same conversation, so keep what the reader has paged back to.
            self.floor = self.floor.min(floor);
        }
        self.snapshot(fold, reason)
    }

    /// What has changed since the last frame, if anything has.
    pub fn poll(&mut self, fold: &mut Fold) -> Option<Frame> {
        let from = std::mem::replace(&mut self.revision, fold.revision());
        let position = fold.position();
        let feed = fold.feed(self.selection);
        feed.urgency_after(from)?;
        if let Some(shared) =
            feed.shared.iter().find(|shared| shared.from == from && self.floor <= shared.floor)
        {
            let data = shared.data.clone();
            return Some(self.frame(fold, FrameKind::Patch, data));
        }

        let lowest = feed.items_after(from).and_then(|items| items.map(|item| item.anchor).min());
        if let Some(floor) = lowest.filter(|lowest| self.floor <= *lowest) {
            let ops = merge(feed.items_after(from)?);
            let data = encode(&Patch { position, has_earlier: None, ops });
            feed.shared.push(Shared { from, floor, data: data.clone() });
            return Some(self.frame(fold, FrameKind::Patch, data));
        }

        // Something changed below the floor, or the journal has moved on: this patch is private.
        let ops = feed
            .items_after(from)
            .filter(|items| !items.clone().any(|item| item.moved && item.anchor < self.floor))
            .map(|items| merge(items.filter(|item| item.anchor >= self.floor)))
            .unwrap_or_else(|| self.catch_up(fold, from, self.floor));
        let has_earlier = Some(self.finds_earlier(fold)).filter(|now| *now != self.has_earlier);
        self.has_earlier = has_earlier.unwrap_or(self.has_earlier);
        (has_earlier.is_some() || !ops.is_empty()).then(|| {
            self.frame(fold, FrameKind::Patch, encode(&Patch { position, has_earlier, ops }))
        })
    }

    fn join(fold: &mut Fold, selection: Selection, window: Window) -> Self {
        Self {
            _interest: fold.feed(selection).interest.clone(),
            selection,
            window,
            floor: floor_of(fold, selection, window),
            revision: fold.revision(),
            has_earlier: false,
        }
    }

    fn snapshot(&mut self, fold: &Fold, reason: Reason) -> Frame {
        self.has_earlier = self.finds_earlier(fold);
        let nodes =
            fold.assembler.store.render_all(self.selection.targets, &self.lens(), self.floor);
        let snapshot =
            Snapshot { position: fold.position(), reason, has_earlier: self.has_earlier, nodes };
        self.frame(fold, FrameKind::Snapshot(reason), encode(&snapshot))
    }

    /// Whole nodes for a client that held everything from `held_floor` on at `revision`.
    fn catch_up(&self, fold: &Fold, revision: u64, held_floor: u64) -> Vec<Op> {
        let store = &fold.assembler.store;
        let mut ops = Vec::new();
        for (id, slot) in store.slots.iter().enumerate() {
            let above = |floor| slot.target != Target::Chat || slot.anchor >= floor;
            let uncovered = above(self.floor) && !above(held_floor);
            if !self.selection.targets.contains(slot.target)
                || (slot.changed <= revision && !uncovered)
            {
                continue;
            }
            let may_be_held = slot.born <= revision && (above(held_floor) || slot.moved > revision);
            match above(self.floor).then(|| store.render(id, self.lens())).flatten() {
                Some(node) => ops.push(Op::Put { node: Arc::new(node) }),
                None if may_be_held => ops.push(Op::Remove { key: store.key(id) }),
                None => {}
            }
        }
        ops
    }

    fn finds_earlier(&self, fold: &Fold) -> bool {
        let store = &fold.assembler.store;
        store.chat.range(..self.floor).any(|(_, id)| store.render(*id, self.lens()).is_some())
    }

    fn frame(&self, fold: &Fold, kind: FrameKind, data: Arc<str>) -> Frame {
        let cursor = Cursor::at(fold, self.selection, self.revision, self.floor);
        Frame { kind, cursor: cursor.map(|cursor| cursor.encode()).unwrap_or_default(), data }
    }

    fn lens(&self) -> Lens {
        Lens::previews(self.selection.hide)
    }
}

/// The anchor just above the newest chat node that the window leaves out, or 0 if there is none.
fn floor_of(fold: &Fold, selection: Selection, window: Window) -> u64 {
    let store = &fold.assembler.store;
    match window {
        Window::Newest(count) if selection.targets.contains(Target::Chat) => {
            let shown = |id| store.render(id, Lens::previews(selection.hide)).is_some();
            let left_out = store.chat.iter().rev().filter(|(_, id)| shown(**id)).nth(count);
            left_out.map_or(0, |(anchor, _)| anchor + 1)
        }
        _ => 0,
    }
}
