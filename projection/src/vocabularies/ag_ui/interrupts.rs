//! Interrupts: the questions that a run ends with.

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{
    json_text,
    ledger::{Ledger, Question},
    vocabularies::{
        content::question_in,
        json::{field, text_field},
    },
};

/// LangGraph's `on_interrupt` event, which it sends whether or not the run's outcome lists it too.
#[derive(Serialize, Deserialize)]
pub(super) struct Announced {
    id: String,
    payload: Value,
    response_schema: Option<Value>,
    subagent: Option<String>,
}

impl Announced {
    pub fn new(
        value: &Value,
        raw_event: Option<&RawValue>,
        subagent: Option<&str>,
        position: u64,
    ) -> Self {
        let raw = raw_event.and_then(|raw| json_text::parse(raw.get())).unwrap_or_default();
        // An object comes as JSON inside a string.
        let inner = value
            .as_str()
            .and_then(json_text::parse)
            .filter(|inner| inner.is_object() || inner.is_array() || inner.is_string());
        Self {
            id: text_field(&raw, "id").map_or_else(|| position.to_string(), Into::into),
            payload: inner.unwrap_or_else(|| value.clone()),
            response_schema: field(&raw, "responseSchema").cloned(),
            subagent: subagent.map(Into::into),
        }
    }
}

/// Asks those that the run's outcome lists or, if it lists none, those that were announced.
pub(super) fn ask(listed: &[Value], announced: &[Announced], ledger: &mut Ledger<'_>) {
    for Announced { id, payload, response_schema, subagent } in
        announced.iter().filter(|_| listed.is_empty())
    {
        let question = Question {
            reason: question_in(payload).or(text_field(payload, "reason")),
            response_schema: response_schema.as_ref().or(field(payload, "responseSchema")),
            details: Some(payload),
            ..question_about(payload)
        };
        ledger.set_subagent(subagent.as_deref());
        ledger.ask(id, question);
    }
    for (index, interrupt) in listed.iter().enumerate() {
        let metadata = field(interrupt, "metadata");
        let twin = announced
            .get(index)
            .filter(|_| announced.len() == listed.len())
            .map(|twin| &twin.payload);
        let payload = metadata
            .and_then(|metadata| field(&metadata["langgraph"], "raw"))
            .or(twin.filter(|twin| !twin.is_null()));
        let words = text_field(interrupt, "message").or(payload.and_then(question_in));
        let question = Question {
            // The protocol's own `reason` is a category, such as `tool_call`.
            reason: words.or(text_field(interrupt, "reason")),
            response_schema: field(interrupt, "responseSchema"),
            details: payload.or(metadata),
            ..question_about(interrupt)
        };
        ledger.set_subagent(text_field(interrupt, "subagentRunId"));
        let made_up = format!("{}:{index}", ledger.position());
        ledger.ask(text_field(interrupt, "id").unwrap_or(&made_up), question);
    }
}

fn question_about(fields: &Value) -> Question<'_> {
    let (call_id, expires_at) = (text_field(fields, "toolCallId"), text_field(fields, "expiresAt"));
    Question { call_id, expires_at, ..Question::default() }
}
