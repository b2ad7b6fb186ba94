//! The calls of one response, which come in fragments.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wire::{Arguments, Fragment, given};
use crate::{
    event::{RowId, Write},
    ledger::Ledger,
    vocabularies::blocks::Blocks,
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Calls {
    /// The latest call at each index, with its id.
    by_index: BTreeMap<Option<u64>, (RowId, String)>,
    /// Those that the end of the response will dispatch.
    written: Vec<RowId>,
}

impl Calls {
    pub fn add_all(&mut self, list: &[Fragment<'_>], blocks: &mut Blocks, ledger: &mut Ledger<'_>) {
        for (place, fragment) in list.iter().enumerate() {
            // Neighbours in one list are different calls, even with no index or id to show it.
            if place > 0 {
                self.by_index.remove(&None);
            }
            self.add(fragment, blocks, ledger);
        }
    }

    fn add(&mut self, fragment: &Fragment<'_>, blocks: &mut Blocks, ledger: &mut Ledger<'_>) {
        let function = fragment.function.as_ref();
        let (id, name) = (given(&fragment.id), function.and_then(|function| given(&function.name)));
        // Some servers give every call the same index, or none, so a new id with a name is a new call.
        let is_another = |known: &str| name.is_some() && id.is_some_and(|id| id != known);
        let row = match self.by_index.get(&fragment.index) {
            Some((row, known)) if !is_another(known) => *row,
            _ => {
                blocks.seal(ledger);
                let unnamed = || format!("@{}.{}", ledger.position(), self.written.len());
                let id = id.map_or_else(unnamed, Into::into);
                let row = ledger.add_call(&id, name.unwrap_or_default(), blocks.message_id());
                ledger.leave_to_client(row);
                self.by_index.insert(fragment.index, (row, id));
                self.written.push(row);
                row
            }
        };
        let nothing = "".into();
        let write = match function.and_then(|function| function.arguments.as_ref()) {
            Some(Arguments::Text(delta)) => Write::Append(delta),
            Some(Arguments::Json(json)) => Write::Replace(json),
            None => Write::Append(&nothing),
        };
        ledger.write_arguments(row, name, write);
    }

    pub fn dispatch(&mut self, ledger: &mut Ledger<'_>) {
        self.written.drain(..).for_each(|row| ledger.dispatch(row));
    }
}

/// Adds the `tool_calls` of a message that was not streamed.
pub(in crate::vocabularies) fn add_whole_calls(
    list: &Value,
    message_id: Option<&str>,
    ledger: &mut Ledger<'_>,
) {
    let (json, mut calls) = (list.to_string(), Calls::default());
    let list: Vec<Fragment<'_>> = serde_json::from_str(&json).unwrap_or_default();
    calls.add_all(&list, &mut Blocks::of_message(message_id), ledger);
    calls.dispatch(ledger);
}
