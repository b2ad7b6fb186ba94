//! The `encryptedValue` and `metadata` of messages and calls, which an agent wants back.

use serde_json::Value;

use crate::{
    conversation::{Kind, Spot},
    event::RowId,
    ledger::Ledger,
};

/// A row and one of its slots.
pub(super) type Place = (RowId, u64);

/// Reasoning and its answer may share a row, as these two blocks.
pub(super) const REASONING: u64 = 0;
pub(super) const TEXT: u64 = 1;

/// Where the notes on a message go, given one of its rows.
pub(super) fn place_of_message(row: RowId, is_reasoning: bool, ledger: &Ledger<'_>) -> Place {
    match ledger.row(row).map(|row| &row.kind) {
        Some(Kind::Reply(_)) => (row, if is_reasoning { REASONING } else { TEXT }),
        _ => (row, Spot::WHOLE),
    }
}

pub(super) fn keep(
    (row, slot): Place,
    encrypted: Option<&str>,
    metadata: Option<&Value>,
    ledger: &Ledger<'_>,
) {
    let members = metadata.and_then(Value::as_object);
    if encrypted.is_none() && members.is_none() {
        return;
    }
    ledger.keep_member(row, slot, "encryptedValue", &encrypted.into());
    // Each event's metadata is merged in by its keys.
    for (name, value) in members.into_iter().flatten() {
        ledger.keep(Spot { row, slot, member: format!("metadata/{name}").into() }, value, &[]);
    }
    // Reasoning that is only encrypted has no text to tell what it is.
    if slot == REASONING && matches!(ledger.row(row).map(|row| &row.kind), Some(Kind::Reply(_))) {
        ledger.keep_member(row, slot, "role", &"reasoning".into());
    }
}
