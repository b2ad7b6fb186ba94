//! The nodes of the `model` target, which viewers follow as they do those of contexts.

use std::collections::BTreeMap;

use super::{Lens, SlotId, Store, kinds::MESSAGE_KIND, messages::MessageId, slot::Stamp};
use crate::{
    conversation::history::Sort,
    node::{Node, Visibility},
    selection::Target,
};

impl Store {
    /// The contexts that are left of a message's rows.
    pub fn contexts_of(&self, id: MessageId) -> impl Iterator<Item = SlotId> {
        self.messages[id].rows.iter().filter_map(|row| self.of_row(*row))
    }

    /// Where a message sorts, unless nothing is left of it. That is just after its first row, so that
    /// no two nodes have one anchor.
    pub fn anchor_of(&self, id: MessageId) -> Option<u64> {
        let heading = self.messages[id].heading;
        if heading.sort == Sort::Unshown {
            return self.messages.stand_ins.contains_key(&id).then_some(heading.anchor);
        }
        let first = self.contexts_of(id).map(|slot| self.slots[slot].anchor).min()?;
        Some(heading.anchor.max(first + 1 + u64::from(heading.sort == Sort::Result)))
    }

    pub(super) fn stamp_of_message(&self, id: MessageId) -> Stamp {
        let message = &self.messages[id];
        let of_rows = self.contexts_of(id).map(|slot| self.slots[slot].changed);
        Stamp {
            target: Target::Model,
            definition: self.indexes.len(),
            anchor: self.anchor_of(id).unwrap_or_default(),
            born: message.born,
            changed: of_rows.fold(message.changed, u64::max),
            moved: 0,
        }
    }

    pub(super) fn render_message(&self, id: MessageId, lens: &mut Lens) -> Option<Node> {
        let first = self.contexts_of(id).next().map(|slot| &self.slots[slot]);
        Some(Node {
            data: (self.draw_message)(self, id, lens)?,
            key: key_of(id),
            kind: MESSAGE_KIND.into(),
            id: self.messages[id].heading.seq.to_string(),
            message_id: None,
            target: Target::Model,
            anchor_seq: self.anchor_of(id)?,
            location: first.map(|slot| slot.location()).unwrap_or_default(),
            at: None,
            meta: None,
            visibility: Visibility::Visible,
            label: None,
            truncated: BTreeMap::new(),
        })
    }

    pub(super) fn find_message(&self, key: &str) -> Option<MessageId> {
        let index = key.strip_prefix(MESSAGE_KIND)?.strip_prefix(':')?.parse().ok()?;
        Some(MessageId::new(index))
            .filter(|id| index < self.messages.all.len() && key_of(*id) == key)
    }
}

pub(super) fn key_of(id: MessageId) -> String {
    format!("{MESSAGE_KIND}:{}", id.index())
}
