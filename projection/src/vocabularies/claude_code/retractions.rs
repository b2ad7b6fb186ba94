//! Lines that the CLI takes back by their `uuid`, as when another model answers in place of one that
//! refused. A line is often one block of a reply, so the rest of that reply stays.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::subagents::Subagents;
use crate::{
    conversation::CallState,
    event::{ApprovalStatus, ToolOutput, WorkStatus},
    ledger::Ledger,
    vocabularies::{
        anthropic::Shown,
        json::{filled, items},
    },
};

/// What each line has shown, by a hash of its `uuid`.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Lines(
    #[serde(serialize_with = "crate::stored::sorted")] HashMap<u64, SmallVec<[Shown; 1]>>,
);

impl Lines {
    pub fn note(&mut self, uuid: Option<&str>, shown: impl Iterator<Item = Shown>) {
        let Some(uuid) = uuid else { return };
        shown.for_each(|part| self.0.entry(xxh3_64(uuid.as_bytes())).or_default().push(part));
    }

    /// Takes a list of `uuid`s. Those that are unknown, or have gone already, mean nothing.
    pub fn retract(&mut self, uuids: &Value, subagents: &mut Subagents, ledger: &mut Ledger<'_>) {
        for uuid in items(uuids).iter().filter_map(filled) {
            let inputs: Vec<_> = ledger.rows_of(uuid).map(|(row, _)| row).collect();
            inputs.into_iter().for_each(|row| ledger.withdraw(row));
            for part in self.0.remove(&xxh3_64(uuid.as_bytes())).unwrap_or_default() {
                Self::take_back(part, subagents, ledger);
            }
        }
    }

    fn take_back(part: Shown, subagents: &mut Subagents, ledger: &mut Ledger<'_>) {
        match part {
            Shown::Block { reply, slot } => ledger.clear_block(reply, slot),
            Shown::Call(row) => {
                if let Some(id) = ledger.row(row).map(|call| call.id.clone()) {
                    subagents.end(&id, WorkStatus::Cancelled, None, ledger);
                    ledger.undo_call(row);
                }
            }
            Shown::Result(row) => {
                if let Some(CallState::Over(status)) = ledger.call(row).map(|call| call.state) {
                    let output = ToolOutput { text: Some(""), ..ToolOutput::default() };
                    ledger.settle(row, status, output, ApprovalStatus::Resolved);
                }
            }
        }
    }
}
