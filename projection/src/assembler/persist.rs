//! The assembler's contexts as bytes, for checkpoints.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{
    Assembler, Marks,
    slot::{Slot, SlotId},
};

#[derive(Serialize, Deserialize)]
pub(crate) struct Saved {
    marks: Marks,
    contexts: Vec<(Slot, Option<ByteBuf>)>,
    aside: Vec<SlotId>,
    /// There is a message for nearly every row, so it is worth leaving out the names of their fields.
    messages: ByteBuf,
    meta: HashMap<Box<str>, Arc<str>>,
}

impl<W> Assembler<W> {
    pub fn save(&self) -> Option<Saved> {
        let save = |(id, slot): (usize, &Slot)| {
            let Some(state) = self.store.kept_state(id) else { return Some((slot.clone(), None)) };
            let mut bytes = Vec::new();
            self.store.definition(id).save(state, &mut bytes)?;
            Some((slot.clone(), Some(bytes.into())))
        };
        let contexts = self.store.slots.iter().enumerate().map(save).collect::<Option<_>>()?;
        let messages = rmp_serde::to_vec(&self.store.messages).ok()?.into();
        let aside = self.store.aside.values().map(|(id, _)| *id).collect();
        Some(Saved {
            marks: self.marks.clone(),
            contexts,
            aside,
            messages,
            meta: self.store.meta.clone(),
        })
    }

    pub fn restore(&mut self, saved: Saved) -> Option<()> {
        (self.marks, self.store.meta) = (saved.marks, saved.meta);
        self.store.messages = rmp_serde::from_slice(&saved.messages).ok()?;
        for (slot, bytes) in saved.contexts {
            let definition = &self.store.kinds.all().get(slot.definition)?.definition;
            let state = match bytes {
                Some(bytes) => Some(definition.load(&bytes)?),
                None => None,
            };
            let id = self.store.insert(slot, state);
            catch_unwind(AssertUnwindSafe(|| self.store.reindex(id))).ok()?;
        }
        for id in saved.aside {
            let anchor = self.store.slots.get(id)?.anchor;
            let state = self.store.remove(id)?;
            self.store.aside.insert(anchor, (id, state));
        }
        Some(())
    }
}
