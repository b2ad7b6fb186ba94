//! Interrupts: the questions that a graph stops at.

use serde_json::{Value, json};

use crate::{
    event::RowId,
    ledger::{Ledger, Question},
    vocabularies::{
        content::question_in,
        json::{field, items, text_field},
    },
};

/// The latest calls that have no outcome yet, oldest first, for events that name a call but not its id.
pub(super) struct OpenCalls(Vec<RowId>);

impl OpenCalls {
    pub fn of(ledger: &Ledger<'_>) -> Self {
        const RECENT_ROWS: usize = 512;
        let rows = ledger.rows_since(RowId(ledger.next_row().0.saturating_sub(RECENT_ROWS)));
        let is_open = |row: &RowId| ledger.call(*row).is_some_and(|call| call.state.is_open());
        Self(rows.map(|(row, _)| row).filter(is_open).collect())
    }

    /// Takes out the first with this name and these arguments, or else the first with this name.
    pub fn take(&mut self, name: &str, arguments: &str, ledger: &Ledger<'_>) -> Option<RowId> {
        let call = |row: &RowId| ledger.call(*row).filter(|call| call.name == name);
        let exact =
            self.0.iter().position(|row| call(row).is_some_and(|it| it.has_arguments(arguments)));
        let at = exact.or_else(|| self.0.iter().position(|row| call(row).is_some()))?;
        Some(self.0.remove(at))
    }
}

pub(super) fn ask(interrupts: &[Value], ledger: &mut Ledger<'_>) {
    let mut open = None;
    for (nth, interrupt) in interrupts.iter().enumerate() {
        let (value, made_up) = (&interrupt["value"], format!("interrupt-{nth}"));
        let id = text_field(interrupt, "id").unwrap_or(&made_up);
        let response_schema = field(interrupt, "responseSchema");
        let actions = field(value, "actionRequests").map_or(&[][..], items);
        if actions.is_empty() {
            let (call_id, reason) = (text_field(value, "toolCallId"), question_in(value));
            ledger.ask(
                id,
                Question {
                    call_id,
                    reason,
                    response_schema,
                    details: Some(value),
                    ..Question::default()
                },
            );
        }
        // `HumanInTheLoopMiddleware` asks about several calls at once, and wants a decision for each.
        for (nth, action) in actions.iter().enumerate() {
            let tool_name = text_field(action, "name");
            let open = open.get_or_insert_with(|| OpenCalls::of(ledger));
            let call =
                open.take(tool_name.unwrap_or_default(), &action["args"].to_string(), ledger);
            let call_id = call.and_then(|row| ledger.row(row)).map(|row| row.id.clone());
            let details = if actions.len() == 1 { value } else { &only(nth, value) };
            let question = Question {
                call_id: call_id.as_deref(),
                tool_name,
                // It quotes the arguments, and only a question about a call hides that with them.
                reason: text_field(action, "description").filter(|_| call.is_some()),
                response_schema: response_schema.filter(|_| actions.len() == 1),
                details: Some(details),
                ..Question::default()
            };
            ledger
                .ask(&if actions.len() == 1 { id.into() } else { format!("{id}:{nth}") }, question);
        }
    }
}

/// The request as it would be with only one of its actions.
fn only(nth: usize, request: &Value) -> Value {
    let names = ["action_requests", "actionRequests", "review_configs", "reviewConfigs"];
    names.into_iter().filter_map(|name| Some((name, json!([request[name].get(nth)?])))).collect()
}
