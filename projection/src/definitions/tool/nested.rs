//! The tree of calls under a card's own.

use compact_str::CompactString;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::call::{Call, ToolData};
use crate::{
    assembler::{Edit, Editor, Lens},
    event::Body,
};

/// Calls nested deeper than this are shown at this depth, so that clients can parse the card.
const DEEPEST: usize = 48;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Nested {
    /// In order of arrival.
    branches: Vec<Branch>,

    by_id: HashMap<String, usize>,
    /// The branches right under the card's own call.
    top: Vec<usize>,
    open: usize,
    text_bytes: usize,
}

#[derive(Serialize, Deserialize)]
struct Branch {
    call: Call,
    depth: usize,
    parent: Option<usize>,
    /// Where it is among its parent's children.
    place: usize,
    children: Vec<usize>,
}

impl Nested {
    pub fn are_over(&self) -> bool {
        self.open == 0
    }

    pub fn heap_bytes(&self) -> usize {
        self.branches.capacity() * size_of::<Branch>()
            + self.by_id.capacity() * 64
            + self.text_bytes
    }

    /// Makes all else from each call and its parent.
    pub fn rebuild(&mut self) {
        let mut ids: Vec<CompactString> = Vec::new();
        for Branch { call, parent, .. } in std::mem::take(self).branches {
            let parent = parent.and_then(|parent| ids.get(parent)).unwrap_or(&call.id);
            let index = self.find_or_add(&call.id, parent);
            ids.push(call.id.clone());
            self.change(index, |held| *held = call);
        }
    }

    /// Takes news of a nested call, and says whether the card may look different.
    pub fn update(&mut self, news: &Body<'_>) -> bool {
        let Some((id, parent)) = names(news) else { return false };
        let index = self.find_or_add(id, parent);
        self.change(index, |call| apply(call, news))
    }

    /// Like [`update`](Self::update), with edits. It declines news of a call that a preview cuts,
    /// since that also changes the card's `truncated`.
    pub fn edit(&mut self, news: &Body<'_>, editor: &mut Editor<'_>) -> bool {
        let Some((id, parent)) = names(news) else { return false };
        let held = self.by_id.get(id).map(|index| &self.branches[*index].call);
        if held.is_some_and(Call::is_cut) {
            return false;
        }
        let (is_new, mut call) = (held.is_none(), held.cloned().unwrap_or_else(|| Call::new(id)));
        if !apply(&mut call, news) && !is_new {
            return true;
        }
        // A second outcome may take a field away, and only a comparison can send that.
        if call.is_cut() || held.is_some_and(Call::has_outcome) {
            return false;
        }
        let index = self.find_or_add(id, parent);
        let old = self.change(index, |held| std::mem::replace(held, call));
        editor.each(|lens, edits| {
            let (path, mut found) = (self.path(index), Vec::new());
            let mut show = |call: &Call| json!(call.show(Vec::new(), &path, lens));
            let old = if is_new { json!(null) } else { show(&old) };
            Edit::between(&old, &show(&self.branches[index].call), &path, &mut found);
            found.into_iter().for_each(|edit| edits.push(edit));
        });
        true
    }

    pub fn show(&self, lens: &mut Lens) -> Vec<ToolData> {
        self.show_under("/data", &self.top, lens)
    }

    fn show_under(&self, parent: &str, children: &[usize], lens: &mut Lens) -> Vec<ToolData> {
        let show = |child: &usize| {
            let Branch { call, place, children, .. } = &self.branches[*child];
            let path = format!("{parent}/subCalls/{place}");
            call.show(self.show_under(&path, children, lens), &path, lens)
        };
        children.iter().map(show).collect()
    }

    fn path(&self, index: usize) -> String {
        let Branch { parent, place, .. } = self.branches[index];
        let parent = parent.map_or_else(|| "/data".into(), |parent| self.path(parent));
        format!("{parent}/subCalls/{place}")
    }

    fn find_or_add(&mut self, id: &str, parent: &str) -> usize {
        if let Some(index) = self.by_id.get(id) {
            return *index;
        }
        let (depth, parent) = match self.by_id.get(parent).map(|at| (*at, &self.branches[*at])) {
            Some((_, Branch { depth: DEEPEST, parent, .. })) => (DEEPEST, *parent),
            Some((index, Branch { depth, .. })) => (depth + 1, Some(index)),
            None => (1, None),
        };
        let index = self.branches.len();
        let siblings = parent.map_or(&mut self.top, |parent| &mut self.branches[parent].children);
        let (call, place) = (Call::new(id), siblings.len());
        siblings.push(index);
        self.open += 1;
        self.text_bytes += call.heap_bytes();
        self.branches.push(Branch { call, depth, parent, place, children: Vec::new() });
        self.by_id.insert(id.into(), index);
        index
    }

    /// Changes one call, and keeps the totals right.
    fn change<T>(&mut self, index: usize, change: impl FnOnce(&mut Call) -> T) -> T {
        let call = &mut self.branches[index].call;
        self.open -= usize::from(call.status.is_open());
        self.text_bytes -= call.heap_bytes();
        let outcome = change(call);
        self.open += usize::from(call.status.is_open());
        self.text_bytes += call.heap_bytes();
        outcome
    }
}

/// The ids of the call that the news is of, and of its parent.
fn names<'a>(news: &Body<'a>) -> Option<(&'a str, &'a str)> {
    match *news {
        Body::SubCall { id, parent, .. } => Some((id, parent)),
        Body::ToolState { id, .. } => Some((id, "")),
        _ => None,
    }
}

fn apply(call: &mut Call, news: &Body<'_>) -> bool {
    match *news {
        Body::SubCall { name, arguments, status, output, .. } => {
            call.dispatch(name, arguments, status, output)
        }
        Body::ToolState { status, .. } => call.enter(status),
        _ => false,
    }
}
