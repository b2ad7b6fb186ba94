//! What the client sends: the results of calls, and prompts.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    files::content_of,
    questions,
    wire::{FunctionResponse, Part, given},
};
use crate::{
    event::{RowId, ToolOutput},
    ledger::{Ledger, Prompt},
    vocabularies::json::{as_text, mentions},
};

/// The calls that have had no result, by a hash of their name. Most have no id, and a result must find
/// its call even if that has been stopped or deleted.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::vocabularies) struct Waiting {
    latest: BTreeSet<(u64, RowId)>,
    /// Those that the model has gone on from, in this exchange. Python's chats give their results only
    /// after the answer.
    passed: BTreeSet<(u64, RowId)>,
    exchange: u64,
}

impl Waiting {
    pub(super) fn add(&mut self, name: &str, call: RowId) {
        self.latest.insert((xxh3_64(name.as_bytes()), call));
    }

    /// Says that the model has been asked again.
    pub(super) fn move_on(&mut self, ledger: &Ledger<'_>) {
        // A call that an earlier turn has left open must not take the result of a new one.
        let is_open = |row| {
            ledger.call(row).is_some_and(|call| call.state.is_open())
                && ledger.row(row).is_some_and(|row| row.turn == ledger.turn_id())
        };
        self.passed.extend(self.latest.extract_if(.., |(_, row)| !is_open(*row)));
        if std::mem::replace(&mut self.exchange, ledger.exchange()) != ledger.exchange() {
            self.passed.clear();
        }
    }

    /// Gives each result among the parts to its call, unless the id `is_stand_in`.
    pub fn settle(
        &mut self,
        parts: &[Part<'_>],
        message_id: Option<&str>,
        is_stand_in: impl Fn(&str) -> bool,
        ledger: &mut Ledger<'_>,
    ) {
        for (nth, result) in parts.iter().filter_map(|part| part.result.as_deref()).enumerate() {
            let (id, name) = (given(&result.id), given(&result.name));
            questions::answer(result, ledger);
            if questions::has_no_card(name) || id.is_some_and(&is_stand_in) {
                continue;
            }
            let call = self.take(result, ledger).unwrap_or_else(|| {
                let id = id.map_or_else(|| format!("@{}.{nth}", ledger.position()), Into::into);
                let call = ledger.call_or_new(&id);
                ledger.set_name(call, name);
                call
            });
            if ledger.admit_result(call, message_id) {
                settle(call, result, ledger);
            }
        }
    }

    /// The same for results that the log may have had before. Says whether any was for a call that waits.
    pub(super) fn settle_if_waiting(
        &mut self,
        parts: &[Part<'_>],
        ledger: &mut Ledger<'_>,
    ) -> bool {
        let before = self.latest.len();
        for result in parts.iter().filter_map(|part| part.result.as_deref()) {
            let call = (!self.latest.is_empty()).then(|| self.take(result, ledger)).flatten();
            call.into_iter().for_each(|call| settle(call, result, ledger));
        }
        self.latest.len() < before
    }

    /// A framework may make up an id for the result of a call that had none.
    fn take(&mut self, result: &FunctionResponse<'_>, ledger: &Ledger<'_>) -> Option<RowId> {
        let (id, name) = (given(&result.id), given(&result.name).unwrap_or_default());
        let hash = xxh3_64(name.as_bytes());
        let first_in = |calls: &BTreeSet<(u64, RowId)>| {
            Some(calls.range((hash, RowId::default())..=(hash, RowId::DISCARDED)).next()?.1)
        };
        let call = match id.and_then(|id| ledger.find_call(id)) {
            Some(call) => call,
            None if id.is_some_and(|id| ledger.is_call_undone(id)) => RowId::DISCARDED,
            None => first_in(&self.latest)
                .or_else(|| open_call_named(name, ledger).filter(|_| id.is_none()))
                .or_else(|| first_in(&self.passed))?,
        };
        // One entry stands for all the calls of a name that never showed.
        if call != RowId::DISCARDED {
            self.latest.remove(&(hash, call));
            self.passed.remove(&(hash, call));
        }
        Some(call)
    }
}

/// The earliest call of this name that the run has left open, in any vocabulary.
pub(super) fn open_call_named(name: &str, ledger: &Ledger<'_>) -> Option<RowId> {
    /// A result comes for one of the first, so a longer search would only slow a log of stray ones.
    const MOST_TRIED: usize = 256;
    let mut open = ledger.open_calls().take(MOST_TRIED);
    open.find(|row| ledger.call(*row).is_some_and(|call| call.name == name))
}

fn settle(call: RowId, result: &FunctionResponse<'_>, ledger: &mut Ledger<'_>) {
    let Some(id) = ledger.row(call).map(|row| row.id.clone()) else { return };
    let json = result.response.as_ref().map_or("{}", |response| &response.text);
    let members = mentions!(json, r#""error""#).then(|| serde_json::from_str(json).ok());
    let members: Map<String, Value> = members.flatten().unwrap_or_default();
    let error = members.get("error").filter(|it| !matches!(it, Value::Null | Value::Bool(false)));
    let content = content_of(Some(json), result.parts.as_deref().unwrap_or_default());
    let words = error.map(as_text);
    let is_only_words =
        members.len() == 1 && error.is_some_and(Value::is_string) && content.attachments.is_empty();
    let output = if is_only_words { ToolOutput::default() } else { content.output() };
    ledger.settle_or_deny(&id, error.is_some(), ToolOutput { error: words.as_deref(), ..output });
}

/// Adds the parts that are no results as a prompt or, with a `source`, as context.
pub(in crate::vocabularies) fn add_input(
    parts: &[Part<'_>],
    id: Option<&str>,
    source: Option<&str>,
    ledger: &mut Ledger<'_>,
) {
    let content = content_of(None, parts);
    // Words that go with a tool's results reach the model in the middle of its turn.
    let steering = parts.iter().any(Part::is_result);
    let prompt = Prompt { source, steering, ..content.prompt(id) };
    // A library logs the request's prompt, and the agent may then give it again.
    let is_echo = |row: RowId| {
        ledger.row(row).is_some_and(|row| !ledger.is_mine(row))
            && ledger.find_prompt(row, &content.text).is_some()
    };
    match (source, ledger.unanswered_prompt().filter(|row| is_echo(*row))) {
        _ if content.is_empty() => {}
        (Some(_), _) => _ = ledger.add_input(&prompt),
        (None, None) => _ = ledger.add_prompt(&prompt),
        (None, Some(_)) if content.attachments.is_empty() => {}
        (None, Some(row)) => ledger.restate_input(row, &prompt),
    }
}
