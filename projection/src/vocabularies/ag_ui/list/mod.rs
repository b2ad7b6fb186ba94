//! Whole lists of messages: `MESSAGES_SNAPSHOT`, and the request that `RUN_STARTED` echoes.
//!
//! `matching` finds the rows that each listed message already has. A snapshot then drops the rest,
//! overwrites those, and puts them in its `order`. A request only adds what is new.

mod matching;
mod order;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use self::matching::{Listed, Shape, last_prompt, match_rows};
use super::{
    State, kept,
    messages::{Role, settle_call},
    wire::{Message, ToolCall},
};
use crate::{
    conversation::{Kind, Row, Spot},
    event::{RowId, Write},
    ledger::{Ledger, Prompt, Tense},
};

/// Matches a request's messages. If the text of a prompt has changed, it was edited, so the
/// conversation is rewound to it first.
pub(super) fn read_request<'a>(
    messages: &'a [Message<'a>],
    ledger: &mut Ledger<'_>,
) -> Vec<Listed<'a>> {
    let list = match_rows(messages, ledger);
    let edited =
        list.iter().filter(|listed| listed.shape == Shape::Text(Role::User)).find_map(|listed| {
            let row = listed.pieces.first()?.0;
            let Kind::Input(held) = &ledger.row(row)?.kind else { return None };
            (!held.text.is_of(&listed.content.text)).then_some(row)
        });
    match edited.filter(|_| ledger.reads_edits()) {
        Some(row) => {
            ledger.rewind_from(row);
            match_rows(messages, ledger)
        }
        None => list,
    }
}

impl State {
    /// Adds the messages that are not held yet, and leaves the rest alone.
    pub(super) fn add_request(&mut self, mut list: Vec<Listed<'_>>, ledger: &mut Ledger<'_>) {
        if last_prompt(&list).is_some_and(|last| list[last].pieces.is_empty()) {
            ledger.begin_exchange();
        }
        self.restate(&mut list, false, ledger);
    }

    /// Makes the held messages those of the list, in its order.
    pub(super) fn take_snapshot(
        &mut self,
        messages: &[Message<'_>],
        metadata: Option<&Value>,
        ledger: &mut Ledger<'_>,
    ) {
        let mut list = match_rows(messages, ledger);
        let listed: HashSet<_> = list.iter().flat_map(Listed::rows).collect();
        let is_listed = |row: Option<RowId>| row.is_none_or(|row| listed.contains(&row));
        self.run.chunks.close(|open| is_listed(open.row), &mut self.messages, ledger);
        self.run.unlisted = self.run.chunks.open.iter().filter_map(|open| open.row).collect();

        let scope = Scope::of(&list, metadata);
        let rows = ledger.own_rows();
        let unlisted = rows.filter(|(id, row)| !listed.contains(id) && scope.covers(row, ledger));
        let unlisted: Vec<_> = unlisted.map(|(id, _)| id).collect();
        ledger.drop_unlisted(&unlisted, |row| listed.contains(&row));

        let first_new = ledger.next_row();
        self.restate(&mut list, true, ledger);
        order::arrange(&list, first_new, &self.run.parent_calls, ledger);
    }

    /// Gives each message its rows. With `overwrite`, those that it had get its content.
    fn restate(&mut self, list: &mut [Listed<'_>], overwrite: bool, ledger: &mut Ledger<'_>) {
        let last_prompt = last_prompt(list).unwrap_or_default();
        let mut cards = HashMap::default();
        let mut unsettled = Vec::new();
        let (first_new, streaming) = (ledger.next_row(), ledger.runs.current.turn.open_message);
        let mut reasoning = None;
        for (index, listed) in list.iter_mut().enumerate() {
            let message = listed.message;
            ledger.entry.tense = if index < last_prompt { Tense::Past } else { Tense::Restated };
            ledger.set_subagent(message.subagent_run_id.as_deref());
            listed.rows().for_each(|row| ledger.adopt(row));
            // A list has other runs' messages too, and only they may change those.
            let overwrite = overwrite && listed.rows().all(|row| ledger.owns(row));
            // Reasoning is a part of the same response as the message after it.
            ledger.go_on_in_message_of(listed.rows().next().or(reasoning));
            match listed.shape {
                Shape::Result => restate_result(listed, &cards, overwrite, ledger),
                _ if !overwrite && !listed.pieces.is_empty() => {}
                Shape::Text(role) if role.is_reply() => self.restate_reply(listed, role, ledger),
                Shape::Text(role) => restate_input(listed, role, ledger),
                Shape::Activity => restate_activity(listed, ledger),
                Shape::Ignored | Shape::Other => {}
            }
            for (call, card) in message.tool_calls.iter().flatten().zip(&mut listed.cards) {
                let is_new = card.is_none();
                let row = *card.get_or_insert_with(|| {
                    ledger.add_call(
                        &call.id,
                        call.function.name.as_deref().unwrap_or_default(),
                        message.id.as_deref(),
                    )
                });
                if is_new || overwrite {
                    restate_call(row, call, message.id.as_deref(), is_new, ledger);
                    kept::keep(
                        (row, Spot::MAIN),
                        call.encrypted_value.as_deref(),
                        call.metadata.as_ref(),
                        ledger,
                    );
                }
                // No run is left that could report on it.
                if is_new && (ledger.entry.tense == Tense::Past || !ledger.is_turn_open()) {
                    unsettled.push(row);
                }
                cards.insert(&*call.id, row);
            }
            let is_reasoning = listed.shape == Shape::Text(Role::Reasoning);
            let first = listed.rows().next().filter(|_| matches!(listed.shape, Shape::Text(_)));
            if let Some(row) = first.filter(|row| overwrite || *row >= first_new) {
                let place = kept::place_of_message(row, is_reasoning, ledger);
                kept::keep(
                    place,
                    message.encrypted_value.as_deref(),
                    message.metadata.as_ref(),
                    ledger,
                );
            }
            reasoning = first.filter(|_| is_reasoning);
        }
        ledger.runs.current.turn.open_message =
            streaming.filter(|_| ledger.next_row() == first_new);
        unsettled.into_iter().for_each(|row| ledger.interrupt_call(row));
        ledger.entry.tense = Tense::Live;
        ledger.set_subagent(None);
    }

    fn restate_reply(&mut self, listed: &mut Listed<'_>, role: Role, ledger: &mut Ledger<'_>) {
        let (reasoning, text) = (role == Role::Reasoning, &*listed.content.text);
        let id = listed.message.id.as_deref().unwrap_or_default();
        let mut new = None;
        let is_encrypted = reasoning && listed.message.encrypted_value.is_some();
        if listed.pieces.is_empty() && (!text.is_empty() || is_encrypted) {
            // Some producers give reasoning the id of its answer, and the two share a row.
            let has_room = |row: &Row| matches!(&row.kind, Kind::Reply(reply) if reply.content(reasoning).is_empty());
            let shared = ledger
                .rows_of(id)
                .next_back()
                .filter(|(id, row)| ledger.owns(*id) && ledger.is_mine(row) && has_room(row));
            let row = shared
                .map(|(row, _)| row)
                .unwrap_or_else(|| *new.insert(ledger.start_named_reply(id, Some(id))));
            listed.pieces.push((row, 0..text.len()));
        }
        for (row, range) in &listed.pieces {
            let Some(Kind::Reply(held)) = ledger.row(*row).map(|row| &row.kind) else { continue };
            // A list that is written while a reply streams may be behind it.
            let is_behind = !held.has_ended && range.len() < held.content(reasoning).bytes();
            if !is_behind && !held.content(reasoning).is_of(&text[range.clone()]) {
                ledger.write_reply(
                    *row,
                    u64::from(!reasoning),
                    reasoning,
                    Write::Replace(&text[range.clone()]),
                );
            }
            ledger.set_speaker(*row, listed.message.name.as_deref());
        }
        if let Some(row) = new {
            ledger.end_reply(row);
            if ledger.entry.tense == Tense::Restated {
                self.messages.resume_at(id, row, role);
            }
        }
    }
}

fn restate_input(listed: &mut Listed<'_>, role: Role, ledger: &mut Ledger<'_>) {
    let (message, content) = (listed.message, &listed.content);
    let prompt = Prompt { source: role.source(), ..content.prompt(message.id.as_deref()) };
    match listed.pieces.first() {
        Some((row, _)) => ledger.restate_input(*row, &prompt),
        None => listed.pieces.push((ledger.add_input(&prompt), 0..content.text.len())),
    }
    ledger.set_speaker(listed.pieces[0].0, message.name.as_deref());
    ledger.set_metadata(listed.pieces[0].0, message.metadata.as_ref());
}

fn restate_activity(listed: &mut Listed<'_>, ledger: &mut Ledger<'_>) {
    let (message, text) = (listed.message, &*listed.content.text);
    let value = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
    let (id, name) = (message.id.as_deref(), message.activity_type.as_deref().unwrap_or_default());
    match listed.pieces.first() {
        Some((row, _)) => ledger.set_custom(*row, name, &value),
        None => {
            listed.pieces.push((ledger.add_custom(id.unwrap_or_default(), id, name, &value), 0..0))
        }
    }
}

fn restate_call(
    row: RowId,
    call: &ToolCall<'_>,
    message_id: Option<&str>,
    is_new: bool,
    ledger: &mut Ledger<'_>,
) {
    if !is_new && ledger.row(row).is_none_or(Row::is_streaming) {
        return;
    }
    let arguments = call.function.arguments.as_ref().map_or("", |arguments| &arguments.text);
    ledger.write_arguments(row, call.function.name.as_deref(), Write::Replace(arguments));
    if is_new {
        ledger.dispatch(row);
    } else if message_id.is_some() {
        ledger.set_message(row, message_id);
    }
}

/// A result is for the latest call with its id that the list has named so far.
fn restate_result(
    listed: &Listed<'_>,
    cards: &HashMap<&str, RowId>,
    overwrite: bool,
    ledger: &mut Ledger<'_>,
) {
    let id = listed.message.tool_call_id.as_deref().unwrap_or_default();
    let row = cards.get(id).copied().unwrap_or_else(|| ledger.call_or_new(id));
    let is_news = (overwrite && ledger.owns(row))
        || ledger.call(row).is_some_and(|call| call.result.is_none());
    let Message { id, error, encrypted_value, metadata, .. } = listed.message;
    if is_news && settle_call(row, id.as_deref(), &listed.content, error.as_deref(), ledger) {
        kept::keep((row, Spot::RESULT), encrypted_value.as_deref(), metadata.as_ref(), ledger);
    }
}

/// Which rows a snapshot speaks for. Many producers never list reasoning or activities, and a few
/// never list prompts, so there an absence means nothing.
struct Scope<'a> {
    ids: HashSet<&'a str>,
    prompts: bool,
    reasoning: bool,
    activities: bool,
    /// The types of activity that it speaks for, where it names them; null for all.
    authority: Option<&'a Value>,
}

impl<'a> Scope<'a> {
    fn of(list: &[Listed<'a>], metadata: Option<&'a Value>) -> Self {
        let lists = |role: &str| list.iter().any(|listed| &*listed.message.role == role);
        let replies = list
            .iter()
            .filter(|listed| matches!(listed.shape, Shape::Ignored | Shape::Text(Role::Assistant)));
        Self {
            ids: replies.filter_map(|listed| listed.message.id.as_deref()).collect(),
            prompts: list.is_empty() || lists("user"),
            reasoning: lists("reasoning"),
            activities: lists("activity"),
            authority: metadata
                .and_then(|metadata| metadata["@ag-ui/client"].get("authoritativeActivityTypes")),
        }
    }

    fn covers(&self, row: &Row, ledger: &Ledger<'_>) -> bool {
        let is_named = row.message.as_deref().is_some_and(|id| self.ids.contains(id));
        match &row.kind {
            _ if row.is_streaming() => false,
            // A prompt that the backend logged goes once the run that answered it is over.
            _ if !ledger.is_mine(row) => {
                let was_answered = ledger.marks(row.turn) && !ledger.is_of_current_turn(row);
                self.prompts && row.is_prompt() && row.message.is_some() && was_answered
            }
            // A run that goes on with a deleted message shows, though the list's copy is not read.
            _ if is_named && row.message.as_deref().is_some_and(|id| ledger.is_deleted(id)) => {
                false
            }
            Kind::Reply(_) if row.is_only_reasoning() => self.reasoning,
            Kind::Reply(reply) => !(is_named && reply.text.is_empty()),
            Kind::Custom(name) => match self.authority {
                Some(Value::Array(names)) => names.iter().any(|listed| listed == name),
                Some(Value::Null) => true,
                _ => self.activities,
            },
            Kind::Input(_) | Kind::Call(_) => true,
            Kind::Approval(_) | Kind::Unshown | Kind::Footer => false,
        }
    }
}
