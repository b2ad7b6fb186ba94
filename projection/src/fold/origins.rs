//! The entries behind a run's changes. A definition knows only their positions, which a trim or a
//! late entry can shift.

use serde::{Deserialize, Serialize};

use crate::{assembler::Store, definitions::RunStatus, entry::Origin};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Origins {
    pub updated: Option<Origin>,
    pub halts: Vec<Origin>,
}

impl Origins {
    pub fn begin(&mut self, origin: Origin) {
        self.updated.get_or_insert(origin);
    }

    /// Call it after each event that may have changed the run.
    pub fn follow(&mut self, store: &Store, position: u64, origin: Origin) {
        if let Some(run) =
            store.last_state::<RunStatus>().filter(|run| run.moved_at == Some(position))
        {
            self.updated = Some(origin);
            self.halts.resize(run.halts.len(), origin);
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.halts[..])
    }
}
