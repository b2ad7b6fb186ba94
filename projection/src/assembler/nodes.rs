//! The node that each slot shows.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use serde_json::{json, value::RawValue};

use super::{
    Lens, Rendering, State, Store, View,
    keys::{self, Name},
    message_nodes,
    messages::MessageId,
    slot::{Slot, SlotId, Stamp},
};
use crate::{
    event::File,
    heap,
    node::Node,
    selection::{Parts, Selection, Target, Targets},
};

impl Store {
    /// Every slot of these targets but the chat's, removed ones too.
    pub fn outside_chat(&self, targets: Targets) -> impl Iterator<Item = SlotId> {
        let is_wanted = move |target| target != Target::Chat && targets.contains(target);
        let kinds = self.kinds.all().iter().zip(&self.indexes);
        let indexes = kinds.filter(move |(kind, _)| is_wanted(kind.definition.target()));
        let messages = is_wanted(Target::Model).then(|| self.messages.ids().map(MessageId::slot));
        indexes
            .flat_map(|(_, index)| index.all.iter().copied())
            .chain(messages.into_iter().flatten())
    }

    /// The slots of these targets that have changed after `revision`.
    pub fn changed_after(&self, revision: u64, targets: Targets) -> impl Iterator<Item = SlotId> {
        let is_news = move |slot: &Slot| slot.changed > revision && targets.contains(slot.target);
        let contexts = (0..self.slots.len()).filter(move |id| is_news(&self.slots[*id]));
        let messages =
            targets.contains(Target::Model).then(|| self.messages.ids().map(MessageId::slot));
        contexts.chain(
            messages.into_iter().flatten().filter(move |id| self.stamp(*id).changed > revision),
        )
    }

    pub fn stamp(&self, id: SlotId) -> Stamp {
        MessageId::of_slot(id)
            .map_or_else(|| self.slots[id].stamp(), |id| self.stamp_of_message(id))
    }

    pub fn key(&self, id: SlotId) -> String {
        let of_context = || keys::of(self.definition(id).kind(), &self.slots[id]);
        MessageId::of_slot(id).map_or_else(of_context, message_nodes::key_of)
    }

    pub fn render(&self, id: SlotId, mut lens: Lens) -> Option<Node> {
        self.render_through(id, &mut lens)
    }

    fn render_through(&self, id: SlotId, lens: &mut Lens) -> Option<Node> {
        if let Some(message) = MessageId::of_slot(id) {
            return self.render_message(message, lens);
        }
        self.draw(id, self.states[id].as_ref()?, lens)
    }

    /// The nodes that have been set aside. They are only for comparing, and must reach no viewer.
    pub fn render_aside(&self) -> Vec<Node> {
        let draw =
            |(id, state): &(SlotId, State)| self.draw(*id, state, &mut Lens::whole(Parts::NONE));
        self.aside.values().filter_map(draw).collect()
    }

    fn draw(&self, id: SlotId, state: &State, lens: &mut Lens) -> Option<Node> {
        let (slot, definition) = (&self.slots[id], self.definition(id));
        lens.session = slot.has_file.then(|| self.session.clone());
        let meta = slot.message.as_deref().and_then(|id| self.meta.get(id));
        let (kind, view) = match catch_unwind(AssertUnwindSafe(|| definition.view(state, lens))) {
            Ok(Ok(view)) => (definition.kind(), view?),
            _ => {
                let text =
                    format!("The {} definition failed to draw this node.", definition.kind());
                ("notice", View::new(json!({ "code": "bad-event", "text": text })))
            }
        };
        Some(Node {
            key: self.key(id),
            kind: kind.into(),
            id: slot.id.to_string(),
            message_id: slot.message.as_deref().map(Into::into),
            target: slot.target,
            anchor_seq: slot.anchor,
            location: slot.location(),
            at: slot.at.map(Into::into),
            meta: meta.and_then(|json| serde_json::from_str(json).ok()),
            visibility: view.visibility,
            label: view.label,
            truncated: std::mem::take(&mut lens.truncated),
            data: view.data,
        })
    }

    /// The context's node, for a feed to keep.
    pub fn share_node(&self, slot: SlotId, lens: Lens) -> Option<Rendering<Node>> {
        let render = || {
            let node = self.render(slot, lens)?;
            let bytes = size_of::<Node>() + node.key.len() + heap::bytes(&node.data);
            Some(Rendering { content: Arc::new(node), bytes, is_borrowed: false })
        };
        let is_shared = self.incremental(slot).is_some_and(|kind| kind.ignores_lens());
        if is_shared { self.renderings.node(slot, render) } else { render() }
    }

    /// What the context's node has at `path`, encoded.
    pub fn share_part(&self, slot: SlotId, path: &str) -> Option<Rendering<RawValue>> {
        let value = self.incremental(slot)?.part(self.states[slot].as_ref()?, path)?;
        Some(self.renderings.part(slot, path, value))
    }

    pub fn sweep_renderings(&mut self) {
        self.renderings.sweep();
    }

    /// The nodes of `targets` in order.
    pub fn render_all(&self, targets: Targets, lens: &Lens) -> Vec<Node> {
        let mut slots: Vec<_> = self.outside_chat(targets).collect();
        if targets.contains(Target::Chat) {
            slots.extend(self.chat.values());
        }
        slots.sort_by_cached_key(|id| self.stamp(*id).anchor);
        slots.into_iter().filter_map(|id| self.render(id, lens.clone())).collect()
    }

    /// It draws the nodes that have files, so that it finds exactly those that a viewer could see.
    pub fn find_file(&self, hash: &str, selection: Selection) -> Option<File> {
        let mut lens = Lens::seeking(hash, selection.hide);
        let with_files = self.chat.values().rev().copied().filter(|id| self.slots[*id].has_file);
        let has_target = |id: &SlotId| selection.targets.contains(self.stamp(*id).target);
        let mut shown = with_files.flat_map(|id| self.with_its_messages(id)).filter(has_target);
        shown.find_map(|id| self.render_through(id, &mut lens).and(lens.found.take()))
    }

    fn with_its_messages(&self, id: SlotId) -> impl Iterator<Item = SlotId> {
        let messages =
            self.slots[id].row().map(|row| self.messages.of_row(row)).unwrap_or_default();
        [id].into_iter().chain(messages.into_iter().flatten().map(MessageId::slot))
    }

    pub fn find(&self, key: &str, targets: Targets) -> Option<SlotId> {
        if let Some(message) = self.find_message(key) {
            return targets.contains(Target::Model).then(|| message.slot());
        }
        let (kind, name, reuse) = keys::parse(key)?;
        let index = &self.indexes[self.kinds.position(&kind)?];
        let latest =
            if let Name::Id(id) = &name { Some(index.latest.get(id.as_str())?) } else { None };
        let is_it =
            |id: &&SlotId| self.slots[**id].reuse == reuse && name.stands_for(&self.slots[**id].id);
        let found = latest.into_iter().chain(index.all.iter().rev()).find(is_it);
        found.copied().filter(|id| targets.contains(self.slots[*id].target) && self.key(*id) == key)
    }
}
