//! The calls of one response, which come in fragments.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wire::{Fragment, Input, given};
use crate::{
    conversation::Spot,
    event::{RowId, Write},
    ledger::{Ledger, OpenRow},
    vocabularies::{arguments::Arguments, blocks::Blocks, loose},
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Calls {
    list: Vec<Call>,
    /// The place in the list of the latest call at each index, and with each id.
    #[serde(with = "crate::stored::pairs")]
    by_index: BTreeMap<Option<u64>, usize>,
    by_id: BTreeMap<String, usize>,
    /// Those that the end of the response will dispatch.
    written: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
struct Call {
    row: RowId,
    id: String,
    arguments: Arguments,
    is_written: bool,
}

impl Calls {
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn rows(&self) -> impl Iterator<Item = OpenRow> {
        self.list.iter().map(|call| OpenRow { row: call.row, is_for_client: true })
    }

    pub fn add_all(&mut self, list: &[Fragment<'_>], blocks: &mut Blocks, ledger: &mut Ledger<'_>) {
        let mut neighbour = None;
        for fragment in list {
            // Neighbours in one list are different calls, even with no index or id to show it.
            let is_apart = |at: &usize| fragment.index.is_none() && neighbour == Some(*at);
            let found = self.find(fragment).filter(|at| !is_apart(at));
            let at = found.unwrap_or_else(|| self.start(fragment, blocks, ledger));
            neighbour = Some(at);
            self.by_index.insert(fragment.index, at);
            self.write(at, fragment, ledger);
        }
    }

    fn find(&self, fragment: &Fragment<'_>) -> Option<usize> {
        let (id, has_name) = (given(&fragment.id), fragment.name().is_some());
        let named = || self.by_id.get(id?).copied();
        match self.by_index.get(&fragment.index).copied() {
            Some(at) if id.is_none_or(|id| id == self.list[at].id) => Some(at),
            // Some servers give every call the same index, or none, so a new id with a name is a new call.
            Some(at) => named().or((!has_name).then_some(at)),
            // Others give every call the same id, so a new index is a new call, if both have one.
            None if fragment.index.is_some() && !self.by_index.contains_key(&None) => None,
            None if id.is_none() && !has_name => self.list.len().checked_sub(1),
            None => named(),
        }
    }

    fn start(
        &mut self,
        fragment: &Fragment<'_>,
        blocks: &mut Blocks,
        ledger: &mut Ledger<'_>,
    ) -> usize {
        blocks.seal(ledger);
        let at = self.list.len();
        let id =
            given(&fragment.id).map_or_else(|| format!("@{}.{at}", ledger.position()), Into::into);
        let row = ledger.add_call(&id, fragment.name().unwrap_or_default(), blocks.message_id());
        ledger.leave_to_client(row);
        self.by_id.insert(id.clone(), at);
        self.list.push(Call { row, id, arguments: Arguments::default(), is_written: false });
        at
    }

    fn write(&mut self, at: usize, fragment: &Fragment<'_>, ledger: &mut Ledger<'_>) {
        let (call, nothing) = (&mut self.list[at], "".into());
        if !std::mem::replace(&mut call.is_written, true) {
            self.written.push(at);
        }
        let write = match fragment.input() {
            Some(Input::Text(delta)) => call.arguments.add(delta),
            Some(Input::Json(json)) => {
                call.arguments = Arguments::default();
                Write::Replace(json)
            }
            None => Write::Append(&nothing),
        };
        ledger.write_arguments(call.row, fragment.name(), write);
        let others = [
            ("extra_content", &fragment.extra_content),
            ("provider_specific_fields", &fragment.provider_specific_fields),
        ];
        for (name, value) in others {
            value.iter().for_each(|value| ledger.keep_member(call.row, Spot::MAIN, name, value));
        }
        if fragment.is_custom() {
            ledger.keep_member(call.row, Spot::MAIN, "type", &"custom".into());
        }
    }

    /// Says that the response has ended. If it `is_whole`, its calls run.
    pub fn finish(&mut self, is_whole: bool, ledger: &mut Ledger<'_>) {
        for at in self.written.drain(..) {
            let call = &mut self.list[at];
            if let Some(arguments) = call.arguments.finish() {
                ledger.write_arguments(call.row, None, Write::Replace(arguments));
            }
            call.is_written = false;
            if is_whole {
                ledger.dispatch(call.row);
            }
        }
    }
}

/// Adds the `tool_calls` of a message that was not streamed.
pub(in crate::vocabularies) fn add_whole_calls(
    list: &Value,
    message_id: Option<&str>,
    ledger: &mut Ledger<'_>,
) {
    let (json, mut calls) = (list.to_string(), Calls::default());
    let list = loose::objects(&mut serde_json::Deserializer::from_str(&json));
    let list: Vec<Fragment<'_>> = list.ok().flatten().unwrap_or_default();
    calls.add_all(&list, &mut Blocks::of_message(message_id), ledger);
    calls.finish(true, ledger);
}
