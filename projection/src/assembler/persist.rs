//! The assembler's contexts as bytes: for checkpoints, and to estimate their memory.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Assembler, Marks, store::Slot};

/// The slot, its index entries and the allocator's share, which a state's encoding does not show.
const OVERHEAD_PER_CONTEXT: usize = 400;

#[derive(Serialize, Deserialize)]
pub(crate) struct Saved {
    marks: Marks,
    contexts: Vec<(Slot, Option<ByteBuf>)>,
}

/// The encoded size of each state, as of a revision.
#[derive(Default)]
pub(super) struct Sizes {
    revision: u64,
    by_slot: Vec<usize>,
}

impl<W> Assembler<W> {
    pub fn save(&self) -> Option<Saved> {
        let save = |(id, slot): (usize, &Slot)| {
            let Some(state) = &self.store.states[id] else { return Some((slot.clone(), None)) };
            let mut bytes = Vec::new();
            self.store.definition(id).save(state, &mut bytes)?;
            Some((slot.clone(), Some(bytes.into())))
        };
        let contexts = self.store.slots.iter().enumerate().map(save).collect::<Option<_>>()?;
        Some(Saved { marks: self.marks.clone(), contexts })
    }

    pub fn restore(&mut self, saved: Saved) -> Option<()> {
        self.marks = saved.marks;
        for (slot, bytes) in saved.contexts {
            let definition = &self.store.kinds.all().get(slot.definition)?.definition;
            let state = match bytes {
                Some(bytes) => Some(definition.load(&bytes)?),
                None => None,
            };
            let id = self.store.insert(slot, state);
            catch_unwind(AssertUnwindSafe(|| self.store.reindex(id))).ok()?;
        }
        Some(())
    }

    pub fn measure(&mut self) -> usize {
        self.sizes.by_slot.resize(self.store.slots.len(), 0);
        for (id, size) in self.sizes.by_slot.iter_mut().enumerate() {
            if self.store.slots[id].changed > self.sizes.revision {
                let mut counter = Counter(OVERHEAD_PER_CONTEXT);
                if let Some(state) = &self.store.states[id] {
                    self.store.definition(id).save(state, &mut counter);
                }
                *size = counter.0;
            }
        }
        self.sizes.revision = self.marks.revision;
        self.sizes.by_slot.iter().sum()
    }
}

struct Counter(usize);

impl io::Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
