//! One client's place in a fold, and its three paths: replace the window, prepend, append.

use std::sync::Arc;

use super::{
    Effort, Heavy, ViewState,
    cursor::Cursor,
    excerpt::Excerpt,
    feed::{Bookmark, Shared},
    frame::{Frame, FrameKind, Patch, encode, encode_with},
    gather::{Base, Gather, Window},
    size::SHORT,
};
use crate::{
    assembler::Lens,
    selection::{Selection, Target},
};

/// What one client holds of a [`Fold`](crate::Fold). It has no queue, so a slow client costs
/// only a note of where its nodes have changed.
///
/// Equal viewers have joined the same fold, and get equal frames from it. So one can be polled on
/// behalf of all, and then cloned over the others.
#[derive(Clone, Debug)]
pub struct Viewer {
    pub(super) selection: Selection,
    pub(super) window: Window,
    /// The client holds the chat nodes from this anchor on.
    pub(super) floor: u64,
    revision: u64,
    bookmark: Bookmark,
    has_earlier: bool,
    /// Keeps its feed alive.
    interest: Arc<()>,
}

impl PartialEq for Viewer {
    fn eq(&self, other: &Self) -> bool {
        // One feed means one fold and one selection.
        Arc::ptr_eq(&self.interest, &other.interest)
            && (self.revision, self.floor, self.window, self.has_earlier)
                == (other.revision, other.floor, other.window, other.has_earlier)
    }
}

impl Viewer {
    /// The viewer of a client that is about to get all that has been gathered.
    pub(super) fn join(
        view: &mut ViewState,
        selection: Selection,
        window: Window,
        gather: &Gather,
    ) -> Self {
        Self {
            interest: view.feed(selection).interest.clone(),
            bookmark: view.feed(selection).bookmark(),
            selection,
            window,
            floor: gather.floor(),
            revision: view.revision(),
            has_earlier: gather.has_earlier(),
        }
    }

    pub(crate) fn next_frame(
        &mut self,
        view: &mut ViewState,
        effort: Effort,
    ) -> Result<Option<Frame>, Heavy> {
        if view.put_off(self.selection).is_some() {
            effort.allow_rendering()?;
        }
        let data = self.next_patch(view, effort)?;
        self.bookmark = view.feed(self.selection).bookmark();
        self.revision = view.revision();
        Ok(data.map(|data| Frame { kind: FrameKind::Patch, cursor: self.cursor(view), data }))
    }

    /// It changes the viewer only once the patch has turned out not to be too heavy.
    fn next_patch(
        &mut self,
        view: &mut ViewState,
        effort: Effort,
    ) -> Result<Option<Arc<str>>, Heavy> {
        let (from, floor, position) = (self.revision, self.floor, view.position);
        // If rows have gone, as in a rewind, earlier ones fill the window again.
        if floor > 0 && view.assembler.last_removal() > from {
            effort.allow_rendering()?;
            if floor_of(view, self.selection, self.window) < floor {
                return Ok(self.catch_up(view, Some(self.window)));
            }
        }
        let feed = view.feed(self.selection);
        if feed.urgency_after(from).is_none() {
            return Ok(None);
        }
        let shared = feed.shared.iter().find(|shared| shared.from == from && floor <= shared.floor);
        if let Some(Shared { data, .. }) = shared {
            let is_allowed = effort == Effort::Any || data.len() < SHORT;
            return if is_allowed { Ok(Some(data.clone())) } else { Err(Heavy) };
        }

        match Excerpt::of(feed, from, floor, position, effort)? {
            Excerpt::Whole { data, lowest } => {
                // Only worth keeping if there is another viewer: the feed and this one hold a reference each.
                if Arc::strong_count(&self.interest) > 2 {
                    feed.shared.push(Shared { from, floor: lowest, data: data.clone() });
                }
                Ok(Some(data))
            }
            Excerpt::Part { ops, may_change_earlier } => {
                let mut has_earlier = None;
                if may_change_earlier {
                    effort.allow_rendering()?;
                    has_earlier = self.note_earlier(self.finds_earlier(view));
                }
                let is_news = has_earlier.is_some() || !ops.is_empty();
                Ok(is_news.then(|| encode(&Patch { position, has_earlier, ops })))
            }
            Excerpt::Missing => {
                effort.allow_rendering()?;
                Ok(self.catch_up(view, None))
            }
        }
    }

    /// A patch made from the nodes themselves: those that have changed, and those that `window` adds.
    fn catch_up(&mut self, view: &mut ViewState, window: Option<Window>) -> Option<Arc<str>> {
        let base = Base { revision: Some(self.revision), floor: self.floor };
        let missed = view.feed(self.selection).missed_after(self.revision, &self.bookmark);
        let gather =
            Gather::new(view, self.selection, window, base).with(missed, view).complete(view);
        self.floor = gather.floor();
        let has_earlier = self.note_earlier(gather.has_earlier());
        let ops = gather.into_items();
        (has_earlier.is_some() || !ops.is_empty()).then(|| {
            encode_with(&Patch { position: view.position, has_earlier, ops: Vec::new() }, ops)
        })
    }

    /// Gives `has_earlier` back if the client must be told of it.
    fn note_earlier(&mut self, has_earlier: bool) -> Option<bool> {
        (std::mem::replace(&mut self.has_earlier, has_earlier) != has_earlier)
            .then_some(has_earlier)
    }

    fn finds_earlier(&self, view: &ViewState) -> bool {
        let store = &view.assembler.store;
        let shows = |id| store.render(id, Lens::previews(self.selection.hide)).is_some();
        store.chat.range(..self.floor).any(|(_, id)| shows(*id))
    }

    pub(super) fn cursor(&self, view: &ViewState) -> String {
        let cursor = Cursor::at(view, self.selection, self.revision, self.floor);
        cursor.map(|cursor| cursor.encode()).unwrap_or_default()
    }
}

/// The anchor just above the newest chat node that the window leaves out, or 0 if there is none.
fn floor_of(view: &ViewState, selection: Selection, window: Window) -> u64 {
    let store = &view.assembler.store;
    match window {
        Window::Newest(count) if selection.targets.contains(Target::Chat) => {
            let shown = |id| store.render(id, Lens::previews(selection.hide)).is_some();
            let left_out = store.chat.iter().rev().filter(|(_, id)| shown(**id)).nth(count);
            left_out.map_or(0, |(anchor, _)| anchor + 1)
        }
        _ => 0,
    }
}
