//! One client's place in a fold, and its three paths: replace the window, prepend, append.

use std::sync::Arc;

use super::{
    Stage,
    cursor::Cursor,
    feed::{Shared, merge},
    frame::{Frame, FrameKind, Op, Patch, Reason, Snapshot, encode},
};
use crate::{
    assembler::Lens,
    selection::{Selection, Target},
};

/// How many of the newest chat nodes a viewer starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Window {
    /// This many.
    Newest(usize),
    /// All of them.
    All,
}

/// What one client holds of a [`Fold`](crate::Fold). It has no queue, so a slow client costs no memory.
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
    pub(crate) fn open_on(
        stage: &mut Stage,
        selection: Selection,
        window: Window,
        cursor: Option<&str>,
    ) -> (Self, Frame) {
        let mut viewer = Self::join(stage, selection, window);
        let frame = match cursor
            .map(|text| Cursor::parse(text).filter(|cursor| cursor.fits(stage, selection)))
        {
            None => viewer.snapshot(stage, Reason::Open),
            Some(None) => viewer.snapshot(stage, Reason::StaleCursor),
            Some(Some(cursor)) => {
                viewer.floor = viewer.floor.min(cursor.floor);
                viewer.has_earlier = viewer.finds_earlier(stage);
                let ops = viewer.catch_up(stage, cursor.revision, cursor.floor);
                let patch =
                    Patch { position: stage.position, has_earlier: Some(viewer.has_earlier), ops };
                viewer.frame(stage, FrameKind::Patch, encode(&patch))
            }
        };
        (viewer, frame)
    }

    pub(crate) fn move_to(&mut self, stage: &mut Stage, reason: Reason) -> Frame {
        let floor = self.floor;
        *self = Self::join(stage, self.selection, self.window);
        if reason != Reason::LogChanged {
            // It is still the same conversation, so keep what the reader has paged back to.
            self.floor = self.floor.min(floor);
        }
        self.snapshot(stage, reason)
    }

    pub(crate) fn next_frame(&mut self, stage: &mut Stage) -> Option<Frame> {
        let from = std::mem::replace(&mut self.revision, stage.revision());
        let position = stage.position;
        if let Some(frame) = self.refill(stage, from) {
            return Some(frame);
        }
        let feed = stage.feed(self.selection);
        feed.urgency_after(from)?;
        if let Some(shared) =
            feed.shared.iter().find(|shared| shared.from == from && self.floor <= shared.floor)
        {
            let data = shared.data.clone();
            return Some(self.frame(stage, FrameKind::Patch, data));
        }

        let lowest = feed.items_after(from).and_then(|items| items.map(|item| item.anchor).min());
        if let Some(floor) = lowest.filter(|lowest| self.floor <= *lowest) {
            let ops = merge(feed.items_after(from)?);
            let data = encode(&Patch { position, has_earlier: None, ops });
            feed.shared.push(Shared { from, floor, data: data.clone() });
            return Some(self.frame(stage, FrameKind::Patch, data));
        }

        // Something changed below the floor, or the journal has moved on: this patch is private.
        let ops = feed
            .items_after(from)
            .filter(|items| !items.clone().any(|item| item.moved && item.anchor < self.floor))
            .map(|items| merge(items.filter(|item| item.anchor >= self.floor)))
            .unwrap_or_else(|| self.catch_up(stage, from, self.floor));
        self.private_patch(stage, ops)
    }

    /// If rows have gone since `from`, as in a rewind, fills the window again with earlier ones.
    fn refill(&mut self, stage: &mut Stage, from: u64) -> Option<Frame> {
        if self.floor == 0 || stage.assembler.last_removal() <= from {
            return None;
        }
        let floor = Some(floor_of(stage, self.selection, self.window))
            .filter(|floor| *floor < self.floor)?;
        // The journal must not put what this patch covers in the viewer's next one.
        stage.feed(self.selection);
        let held_floor = std::mem::replace(&mut self.floor, floor);
        let ops = self.catch_up(stage, from, held_floor);
        self.private_patch(stage, ops)
    }

    fn private_patch(&mut self, stage: &Stage, ops: Vec<Op>) -> Option<Frame> {
        let position = stage.position;
        let has_earlier = Some(self.finds_earlier(stage)).filter(|now| *now != self.has_earlier);
        self.has_earlier = has_earlier.unwrap_or(self.has_earlier);
        (has_earlier.is_some() || !ops.is_empty()).then(|| {
            self.frame(stage, FrameKind::Patch, encode(&Patch { position, has_earlier, ops }))
        })
    }

    fn join(stage: &mut Stage, selection: Selection, window: Window) -> Self {
        Self {
            _interest: stage.feed(selection).interest.clone(),
            selection,
            window,
            floor: floor_of(stage, selection, window),
            revision: stage.revision(),
            has_earlier: false,
        }
    }

    fn snapshot(&mut self, stage: &Stage, reason: Reason) -> Frame {
        self.has_earlier = self.finds_earlier(stage);
        let nodes =
            stage.assembler.store.render_all(self.selection.targets, &self.lens(), self.floor);
        let snapshot =
            Snapshot { position: stage.position, reason, has_earlier: self.has_earlier, nodes };
        self.frame(stage, FrameKind::Snapshot(reason), encode(&snapshot))
    }

    /// Whole nodes for a client that held everything from `held_floor` on at `revision`.
    fn catch_up(&self, stage: &Stage, revision: u64, held_floor: u64) -> Vec<Op> {
        let store = &stage.assembler.store;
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

    fn finds_earlier(&self, stage: &Stage) -> bool {
        let store = &stage.assembler.store;
        store.chat.range(..self.floor).any(|(_, id)| store.render(*id, self.lens()).is_some())
    }

    fn frame(&self, stage: &Stage, kind: FrameKind, data: Arc<str>) -> Frame {
        let cursor = Cursor::at(stage, self.selection, self.revision, self.floor);
        Frame { kind, cursor: cursor.map(|cursor| cursor.encode()).unwrap_or_default(), data }
    }

    fn lens(&self) -> Lens {
        Lens::previews(self.selection.hide)
    }
}

/// The anchor just above the newest chat node that the window leaves out, or 0 if there is none.
fn floor_of(stage: &Stage, selection: Selection, window: Window) -> u64 {
    let store = &stage.assembler.store;
    match window {
        Window::Newest(count) if selection.targets.contains(Target::Chat) => {
            let shown = |id| store.render(id, Lens::previews(selection.hide)).is_some();
            let left_out = store.chat.iter().rev().filter(|(_, id)| shown(**id)).nth(count);
            left_out.map_or(0, |(anchor, _)| anchor + 1)
        }
        _ => 0,
    }
}
