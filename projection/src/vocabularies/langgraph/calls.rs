//! The calls of one message.

use super::{rows::Rows, tree::Json};
use crate::{
    conversation::{Row, calls::Call},
    event::{RowId, Write},
    ledger::Ledger,
    vocabularies::json::Payload,
};

impl Rows {
    /// The card with this id, which begins if the message has none.
    pub fn card(&mut self, id: &str, name: &str, ledger: &mut Ledger<'_>) -> RowId {
        if let Some(row) = self.calls.by_id.get(id) {
            return *row;
        }
        let row = self.add(ledger, |message_id, ledger| {
            // The tool's own events may have come first.
            let is_early = |row: &RowId| {
                let is_loose = |row: &Row| row.message.is_none() && ledger.is_of_current_turn(row);
                let is_unlisted = |call: &Call| call.state.is_open() || call.name.is_empty();
                ledger.row(*row).is_some_and(is_loose) && ledger.call(*row).is_some_and(is_unlisted)
            };
            let early = ledger.find_call(id).filter(is_early).filter(|_| !id.starts_with('@'));
            early
                .inspect(|row| ledger.set_message(*row, message_id))
                .unwrap_or_else(|| ledger.add_call(id, name, message_id))
        });
        self.calls.by_id.insert(id.into(), row);
        row
    }

    /// Takes a piece of a call. Only the first has its id, and some providers give every call one index.
    pub fn add_piece(&mut self, index: &str, piece: &Json<'_>, ledger: &mut Ledger<'_>) {
        let (id, name) = (piece.get("id").text(), piece.get("name").text());
        let known =
            self.calls.by_index.get(index).copied().filter(|_| name.is_none() || !index.is_empty());
        let row = match (id, known) {
            (None, Some(row)) => row,
            // The arguments of a call that the provider runs can look like this.
            (None, None) if name.is_none() => return,
            (id, _) => {
                let (count, id) =
                    (self.calls.by_id.len(), id.unwrap_or_else(|| self.made_up_id(ledger).into()));
                let row = self.card(&id, name.as_deref().unwrap_or_default(), ledger);
                self.calls.by_index.insert(index.into(), row);
                self.calls.unfinished.extend((self.calls.by_id.len() > count).then_some(row));
                row
            }
        };
        if let Some(arguments) = piece.get("args").delta() {
            ledger.write_arguments(row, name.as_deref(), Write::Append(&arguments));
        } else if !piece.get("args").is_null() {
            write_whole(row, name.as_deref(), piece.get("args"), ledger);
        }
    }

    /// Takes the calls of a whole message, in place of any that it had.
    pub fn take_calls(&mut self, message: &Json<'_>, ledger: &mut Ledger<'_>) -> Vec<RowId> {
        let mut cards = Vec::new();
        for list in ["tool_calls", "invalid_tool_calls"] {
            for call in message.get(list).open().items() {
                // A plain message may have its calls as Chat Completions does.
                let function = call.get("function").open();
                let fields = if function.is_null() { call } else { &*function };
                let id = call.get("id").text().unwrap_or_else(|| self.made_up_id(ledger).into());
                let name = fields.get("name").text().unwrap_or_default();
                let row = self.card(&id, &name, ledger);
                write_whole(row, Some(&name), fields.any(&["args", "arguments"]), ledger);
                if list == "tool_calls" {
                    self.calls.unfinished.push(row);
                } else {
                    // No graph runs it, though a node may yet answer it.
                    ledger.interrupt_call(row);
                }
                cards.push(row);
            }
        }
        cards
    }

    pub fn finish_calls(&mut self, is_whole: bool, ledger: &mut Ledger<'_>) {
        for row in std::mem::take(&mut self.calls.unfinished) {
            if !is_whole {
                ledger.supersede_call(row);
            } else if ledger.call(row).is_some_and(|call| call.is_being_written()) {
                ledger.dispatch(row);
            }
        }
    }

    fn made_up_id(&self, ledger: &Ledger<'_>) -> String {
        format!("@{}.{}", ledger.position(), self.calls.by_id.len())
    }
}

/// Arguments as text. Their numbers keep their digits.
pub(super) fn text_of(arguments: &Json<'_>) -> String {
    serde_json::from_str::<Payload>(arguments.unread()).unwrap_or_default().text
}

/// Arguments that have streamed stay as the model spaced them, unless these are others.
pub(super) fn write_whole(
    row: RowId,
    name: Option<&str>,
    arguments: &Json<'_>,
    ledger: &mut Ledger<'_>,
) {
    let text = text_of(arguments);
    if ledger.call(row).is_some_and(|call| call.has_arguments(&text)) {
        ledger.set_name(row, name);
    } else {
        ledger.write_arguments(row, name, Write::Replace(&text));
    }
}
