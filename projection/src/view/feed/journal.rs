//! A feed's recent operations, how long it keeps them, and what remains for viewers who are late.

use std::{collections::VecDeque, sync::Arc};

use foldhash::HashMap;

use super::Missed;
use crate::{
    assembler::{Edit, Rendering, SlotId},
    view::frame::Op,
};

/// A viewer further behind than this is served from the nodes instead. It is above the slowest cadence.
const MOST_MILLIS: u64 = 3_000;
pub(super) const MOST_ITEMS: usize = 16_384;
/// Above this size, the nodes serve a late viewer about as well as the journal does. It then keeps
/// only what a viewer at a usual cadence may not have had yet.
const LARGE_BYTES: usize = 4 << 20;
const LARGE_MILLIS: u64 = 250;
/// Above this size, it keeps only the last commit.
const MOST_BYTES: usize = 32 << 20;

pub(in crate::view) struct Item {
    pub(super) revision: u64,
    pub(super) time: u64,
    pub(super) slot: SlotId,
    pub(super) weight: Weight,
    /// The lowest anchor that the node had before or after; the maximum outside the chat.
    pub anchor: u64,
    pub moved: bool,
    pub op: Op,
}

/// The memory behind an operation.
#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    pub bytes: usize,
    /// The part that this feed accounts for, where several hold the same value.
    pub own: usize,
}

impl Weight {
    pub fn of<T: ?Sized>(rendering: &Rendering<T>) -> Self {
        Self {
            bytes: rendering.bytes,
            own: if rendering.is_borrowed { 0 } else { rendering.bytes },
        }
    }

    /// This weight or, if it is none, the edit's. The feeds that hold a value each have a share.
    #[inline]
    pub fn or_of(self, edit: &Edit) -> Self {
        let (path, bytes, holders) = match edit {
            _ if self.bytes > 0 => return self,
            Edit::Set(path, value) => (path, value.get().len(), Arc::strong_count(value)),
            Edit::Append(path, text) => (path, text.capacity(), 1),
            Edit::Resend(path) => (path, 0, 1),
        };
        Self { bytes: path.len() + bytes, own: path.len() + bytes / holders }
    }
}

/// A place between two operations. Each viewer holds a clone of the one at which it stands, and so
/// the journal can tell whether anybody still lacks an operation that it is about to forget.
#[derive(Clone, Debug, Default)]
pub(in crate::view) struct Bookmark(Arc<()>);

impl Bookmark {
    fn is_held(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

#[derive(Default)]
pub(super) struct Journal {
    items: VecDeque<Item>,
    /// It has every operation after this revision.
    complete_after: u64,
    /// The place after the last item.
    end: Bookmark,
    /// Earlier places among the items, each with the revision of the item that follows it.
    bookmarks: VecDeque<(u64, Bookmark)>,
    /// Places before the first item, oldest first, each with what was forgotten up to the next.
    late: Vec<(Bookmark, Missed)>,
    weight: Weight,
}

impl Journal {
    pub fn after(revision: u64) -> Self {
        Self { complete_after: revision, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.items.capacity() * size_of::<Item>()
            + self.weight.own
            + self.bookmarks.capacity() * 2 * size_of::<(u64, Bookmark)>()
            + self.late.iter().map(|(_, missed)| missed.bytes()).sum::<usize>()
    }

    pub fn end(&self) -> &Bookmark {
        &self.end
    }

    #[inline]
    pub fn push(&mut self, item: Item) {
        if self.end.is_held() {
            // Viewers who keep up have left the last place by now.
            let left = self.bookmarks.pop_back_if(|(_, last)| !last.is_held());
            let end = left.map(|(_, bookmark)| bookmark).unwrap_or_default();
            self.bookmarks.push_back((item.revision, std::mem::replace(&mut self.end, end)));
        }
        self.weight.bytes += item.weight.bytes;
        self.weight.own += item.weight.own;
        self.items.push_back(item);
    }

    /// Forgets operations that every viewer who keeps up has had.
    pub fn age(&mut self, now: u64) {
        self.drop_unheld();
        while self.items.front().is_some_and(|oldest| self.is_spent(oldest, now))
            && let Some(oldest) = self.items.pop_front()
        {
            self.complete_after = oldest.revision;
            self.weight.bytes -= oldest.weight.bytes;
            self.weight.own -= oldest.weight.own;
            let passed = self.bookmarks.pop_front_if(|(next, _)| *next <= oldest.revision);
            if let Some((_, bookmark)) = passed.filter(|(_, bookmark)| bookmark.is_held()) {
                self.late.push((bookmark, Missed::default()));
            }
            if let Some((_, missed)) = self.late.last_mut() {
                missed.note(oldest.slot, &oldest.op);
            }
        }
        if self.items.is_empty() {
            (self.items, self.bookmarks) = Default::default();
        }
    }

    /// What follows a place that its viewers have left is still missed by those before it.
    fn drop_unheld(&mut self) {
        if self.late.iter().all(|(bookmark, _)| bookmark.is_held()) {
            return;
        }
        for (bookmark, missed) in std::mem::take(&mut self.late) {
            if bookmark.is_held() {
                self.late.push((bookmark, missed));
            } else if let Some((_, earlier)) = self.late.last_mut() {
                earlier.extend(&missed);
            }
        }
    }

    fn is_spent(&self, oldest: &Item, now: u64) -> bool {
        let age = now.saturating_sub(oldest.time);
        let is_of_last_commit =
            || self.items.back().is_some_and(|newest| newest.revision == oldest.revision);
        age > MOST_MILLIS
            || self.items.len() > MOST_ITEMS
            || (self.weight.bytes > LARGE_BYTES
                && (age > LARGE_MILLIS || self.weight.bytes > MOST_BYTES)
                && !is_of_last_commit())
    }

    /// `None` if it no longer goes back that far.
    pub fn items_after(&self, revision: u64) -> Option<impl Iterator<Item = &Item> + Clone> {
        let newer = self.items.iter().rev().take_while(|item| item.revision > revision);
        let first = self.items.len() - newer.count();
        (revision >= self.complete_after).then(|| self.items.range(first..))
    }

    /// All that a viewer at this revision and place lacks, or `None` if the place is not of this journal.
    pub fn missed_after(&self, revision: u64, place: &Bookmark) -> Option<Missed> {
        let mut missed = Missed::default();
        if revision < self.complete_after {
            let first = self.late.iter().position(|(late, _)| Arc::ptr_eq(&late.0, &place.0))?;
            self.late[first..].iter().for_each(|(_, part)| missed.extend(part));
        }
        let items = self.items.range(self.items.partition_point(|it| it.revision <= revision)..);
        items.for_each(|item| missed.note(item.slot, &item.op));
        Some(missed)
    }
}

/// The items' operations, with each node's consecutive writes to one path made into one. Those before
/// a node's removal are left out, so that a viewer who is behind gets no text that has been deleted.
pub(in crate::view) fn merge<'a>(items: impl Iterator<Item = &'a Item> + Clone) -> Vec<Op> {
    let removals = items.clone().enumerate().filter(|(_, it)| matches!(it.op, Op::Remove { .. }));
    let removed_at: HashMap<_, _> = removals.map(|(nth, item)| (item.slot, nth)).collect();
    let is_sent = |(nth, item): &(usize, &Item)| removed_at.get(&item.slot) <= Some(nth);
    let mut ops: Vec<Op> = Vec::new();
    let mut last_of: HashMap<SlotId, usize> = HashMap::default();
    let mut items = items.enumerate().filter(is_sent).map(|(_, item)| item).peekable();
    while let Some(item) = items.next() {
        match (last_of.get(&item.slot).map(|index| &mut ops[*index]), &item.op) {
            (Some(Op::Append { path: last, text, .. }), Op::Append { path, text: more, .. })
                if last == path =>
            {
                text.push_str(more);
            }
            (Some(Op::Set { path: last, value, .. }), Op::Set { path, value: next, .. })
                if last == path =>
            {
                value.clone_from(next);
            }
            _ => {
                // Most patches have one operation, and so need no table.
                if items.peek().is_some() {
                    last_of.insert(item.slot, ops.len());
                }
                ops.push(item.op.clone());
            }
        }
    }
    ops
}
