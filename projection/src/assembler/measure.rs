//! An estimate of the assembler's memory, which visits only the contexts that have changed.

use std::io;

use super::{SlotId, Store};

/// The slot, its index entries and the allocator's share, which a state's encoding does not show.
const OVERHEAD_PER_CONTEXT: usize = 400;

#[derive(Default)]
pub(super) struct Sizes {
    /// For each context that has been measured: its bytes then, or `None` if it has changed since.
    by_slot: Vec<Option<usize>>,
    outdated: Vec<SlotId>,
    total: usize,
}

impl Sizes {
    #[inline]
    pub fn outdate(&mut self, slot: SlotId) {
        if let Some(bytes) = self.by_slot.get_mut(slot).and_then(Option::take) {
            self.total -= bytes;
            self.outdated.push(slot);
        }
    }

    pub fn measure(&mut self, store: &Store) -> usize {
        let Self { by_slot, outdated, total } = self;
        let new = by_slot.len()..store.slots.len();
        by_slot.resize(new.end, None);
        for slot in outdated.drain(..).chain(new) {
            let bytes = context_bytes(store, slot);
            by_slot[slot] = Some(bytes);
            *total += bytes;
        }
        *total
    }
}

fn context_bytes(store: &Store, slot: SlotId) -> usize {
    let names = 2 * store.slots[slot].id.len();
    let state = store.kept_state(slot).map_or(0, |state| {
        store.incremental(slot).and_then(|kind| kind.heap_bytes(state)).unwrap_or_else(|| {
            let mut counter = Counter(0);
            store.definition(slot).save(state, &mut counter);
            counter.0
        })
    });
    OVERHEAD_PER_CONTEXT + names + state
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
