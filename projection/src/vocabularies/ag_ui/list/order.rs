//! Puts the chat in a snapshot's order, where the snapshot knows better than the stream did.
//!
//! A snapshot knows where a prompt belongs. It does not know how a message's text and calls were
//! interleaved, or when a subagent worked: LangGraph lists a subagent's messages after everything.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::matching::{Listed, Shape, last_prompt};
use crate::{event::RowId, ledger::Ledger};

/// Rows from `first_new` on were made by this snapshot. `parent_calls` is by subagent.
pub(super) fn arrange(
    list: &[Listed<'_>],
    first_new: RowId,
    parent_calls: &BTreeMap<String, String>,
    ledger: &mut Ledger<'_>,
) {
    let is_new = |row: &RowId| *row >= first_new;
    let is_delegated = |listed: &Listed<'_>| {
        let streamed_by_subagent = |row| ledger.row(row).is_some_and(|row| row.subagent.is_some());
        listed.message.subagent_run_id.is_some() || listed.rows().any(streamed_by_subagent)
    };
    let streamed = |listed: &Listed<'_>| {
        let mut rows: Vec<_> =
            listed.rows().filter(|row| !is_new(row) && !is_delegated(listed)).collect();
        rows.sort_by_key(|row| ledger.anchor(*row));
        rows
    };
    let shown =
        list.iter().filter(|listed| !matches!(listed.shape, Shape::Result | Shape::Ignored));
    let shown: Vec<_> = shown.map(|listed| (listed, streamed(listed))).collect();
    // If the messages begin in the right order, the rest of their rows stay where they streamed.
    let begin_in_order =
        shown.iter().filter_map(|(_, rows)| ledger.anchor(*rows.first()?)).is_sorted();

    let mut groups: Vec<Vec<RowId>> = Vec::new();
    let mut group_of_call: HashMap<&str, usize> = HashMap::default();
    for (listed, streamed) in &shown {
        let texts = listed.pieces.iter().map(|piece| piece.0).filter(is_new);
        let kept = streamed.iter().copied().take(if begin_in_order { 1 } else { usize::MAX });
        let rows = texts.chain(kept).chain(listed.cards.iter().flatten().copied().filter(is_new));
        let parent_call =
            listed.message.subagent_run_id.as_deref().and_then(|id| parent_calls.get(id));
        let group =
            parent_call.and_then(|call| group_of_call.get(&**call).copied()).unwrap_or_else(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
        groups[group].extend(rows);
        group_of_call
            .extend(listed.message.tool_calls.iter().flatten().map(|call| (&*call.id, group)));
    }
    let opening = last_prompt(list).map(|last| &list[last]);
    ledger.reorder(&groups.concat(), first_new, opening.and_then(|listed| listed.rows().next()));
}
