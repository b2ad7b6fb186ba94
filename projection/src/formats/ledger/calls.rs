//! Tool calls: which card an id means, and each call's way from written to settled.
//!
//! Open calls are kept in sets by what ends them, so the end of a step or turn visits only those
//! that it changes.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{
    Fingerprint, Kind, Ledger, Row,
    rows::{Index, Removal},
    turns::Wait,
};
use crate::event::{ApprovalStatus, Body, Delta, RowId, ToolOutput, ToolStatus, Write};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(in crate::formats) enum CallState {
    /// The model is writing it.
    Writing,
    /// It was dispatched in the current run.
    Running,
    /// Its run has ended, and the client may be running it. The client's result is seldom logged,
    /// so it is given up on when a later run ends with nobody left to wait for.
    HandedOver,
    AwaitingApproval,
    /// A person allowed it after its run had ended. The run that resumes owes its result.
    Allowed,
    /// A person refused it, and its producer may yet report that as a result.
    Refused,
    Over(ToolStatus),
}

impl CallState {
    fn status(self) -> ToolStatus {
        match self {
            Self::Writing => ToolStatus::Preparing,
            Self::Running | Self::HandedOver | Self::Allowed | Self::Refused => ToolStatus::Running,
            Self::AwaitingApproval => ToolStatus::AwaitingApproval,
            Self::Over(status) => status,
        }
    }

    pub fn is_open(self) -> bool {
        self.status().is_open()
    }

    /// What it becomes when no result will come.
    fn given_up(self) -> Self {
        Self::Over(match self {
            Self::Writing => ToolStatus::Abandoned,
            Self::Refused => ToolStatus::Denied,
            Self::Over(status) => status,
            _ => ToolStatus::Interrupted,
        })
    }

    pub(super) fn is_given_up(self) -> bool {
        matches!(self, Self::Over(ToolStatus::Abandoned | ToolStatus::Interrupted))
    }
}

#[derive(Serialize, Deserialize)]
pub(in crate::formats) struct Call {
    pub name: String,
    pub state: CallState,
    /// Whether a person or a policy was asked about it.
    pub asked: bool,
    /// A hash of its result, if it has one.
    pub result: Option<u64>,
    /// For a nested call, the call whose card shows it.
    card: Option<RowId>,
    arguments: Fingerprint,
    /// How many runs had begun when its state last changed.
    changed_in: u64,
    /// A finished call with its id, which it may turn out to be a second run of.
    may_repeat: Option<RowId>,
}

impl Call {
    pub fn is_being_written(&self) -> bool {
        self.state == CallState::Writing
    }

    pub fn is_nested(&self) -> bool {
        self.card.is_some()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Calls {
    cards: Index,
    nested: Index,
    /// By the id of the message that holds the call's result, where that is one of its own.
    results: Index,
    /// The open calls that the next end of a step or turn decides.
    active: BTreeSet<RowId>,
    handed_over: BTreeSet<RowId>,
    /// The ids of rewound and deleted calls, whose late news must not make a card.
    undone: HashSet<String>,
}

impl Calls {
    pub fn forget(&mut self, row: RowId, id: &str, why: Removal) {
        self.cards.remove(id, row);
        self.nested.remove(id, row);
        self.active.remove(&row);
        self.handed_over.remove(&row);
        if why == Removal::Undone {
            self.undone.insert(id.into());
        }
    }

    pub fn is_undone(&self, id: &str) -> bool {
        self.undone.contains(id)
    }
}

impl Ledger<'_> {
    /// Begins a call, as part of the message with this id. The start of a call that is open goes on
    /// with its card, and the next arguments replace the old ones.
    pub fn start_call(&mut self, id: &str, name: &str, message_id: Option<&str>) {
        let earlier = self.find_call(id);
        let Some(row) = earlier.filter(|row| self.is_started_again(*row, name)) else {
            let may_repeat = earlier.filter(|row| self.may_run_again(*row, name));
            if let Some(earlier) = earlier {
                self.supersede_call(earlier);
            }
            let row = self.add_call(id, name, message_id);
            if let Some(call) = self.call_mut(row) {
                call.may_repeat = may_repeat;
            }
            return;
        };
        self.rename_call(row, Some(name));
        if self.call(row).is_some_and(|call| call.state == CallState::HandedOver) {
            self.enter(row, CallState::Running);
        }
        self.out.emit(self.book, Some(row), Body::ToolStart { id, name });
    }

    /// Adds to a call's arguments.
    pub fn append_arguments(&mut self, id: &str, delta: &Delta<'_>) {
        let row = self.call_or_new(id);
        self.write_arguments(row, None, Write::Append(delta));
    }

    /// Says that a call's arguments are whole, and that it runs.
    pub fn dispatch_call(&mut self, id: &str) {
        if let Some(row) = self.find_call(id) {
            self.dispatch(row);
        }
    }

    /// Gives a call its result, or the error that it failed with.
    pub fn finish_call(&mut self, id: &str, outcome: Result<&str, &str>) {
        let status = if outcome.is_ok() { ToolStatus::Completed } else { ToolStatus::Failed };
        self.settle_call(
            id,
            status,
            ToolOutput { text: outcome.ok(), error: outcome.err(), ..ToolOutput::default() },
        );
    }

    /// Gives a call's outcome or, with `Running`, its output so far. An approval that is still
    /// pending for it is settled as far as that shows the answer.
    pub(in crate::formats) fn settle_call(
        &mut self,
        id: &str,
        status: ToolStatus,
        output: ToolOutput<'_>,
    ) {
        let answer = match status {
            ToolStatus::Completed | ToolStatus::Running => ApprovalStatus::Approved,
            ToolStatus::Denied => ApprovalStatus::Denied,
            // An error may be the tool's, or the way in which a refusal is reported.
            _ => ApprovalStatus::Resolved,
        };
        let row = self.call_or_new(id);
        self.settle(row, status, output, answer);
    }

    /// The latest call with this id.
    pub(in crate::formats) fn find_call(&self, id: &str) -> Option<RowId> {
        self.calls_with(id).last().copied().filter(|_| !self.book.calls.is_undone(id))
    }

    /// Every call with this id, oldest first.
    pub(in crate::formats) fn calls_with(&self, id: &str) -> &[RowId] {
        self.book.calls.cards.get(id)
    }

    pub(in crate::formats) fn call(&self, row: RowId) -> Option<&Call> {
        match &self.row(row)?.kind {
            Kind::Call(call) => Some(call),
            _ => None,
        }
    }

    /// Whether the latest call with this id was rewound or deleted.
    pub(in crate::formats) fn is_call_undone(&self, id: &str) -> bool {
        self.book.calls.is_undone(id)
    }

    /// The call that news under this id is for. If its start was lost, it begins with no name.
    pub(in crate::formats) fn call_or_new(&mut self, id: &str) -> RowId {
        match self.find_call(id) {
            Some(row) => row,
            None if self.is_call_undone(id) => RowId::DISCARDED,
            None => {
                let message_id = self.book.turns.message.clone().filter(|_| self.is_turn_open());
                self.insert_call(id, "", message_id.as_deref(), None)
            }
        }
    }

    /// Begins a card, whatever its id.
    pub(in crate::formats) fn add_call(
        &mut self,
        id: &str,
        name: &str,
        message_id: Option<&str>,
    ) -> RowId {
        let row = self.insert_call(id, name, message_id, None);
        if row != RowId::DISCARDED {
            self.out.emit(self.book, Some(row), Body::ToolStart { id, name });
        }
        row
    }

    /// Writes a call's arguments, and its name where that is given again.
    pub(in crate::formats) fn write_arguments(
        &mut self,
        row: RowId,
        name: Option<&str>,
        write: Write<'_>,
    ) {
        self.rename_call(row, name);
        let Some(call) = self.call_mut(row) else { return };
        call.arguments.write_unspaced(write);
        if let Write::Append(_) = write {
            self.saw_token(self.out.time);
        }
        let Some(Row { id, .. }) = self.book.rows.get(row) else { return };
        self.out.emit(self.book, Some(row), Body::ToolArguments { id, name, write });
    }

    pub(in crate::formats) fn dispatch(&mut self, row: RowId) {
        let Some(call) = self.call(row) else { return };
        let is_alike = |earlier: &RowId| {
            self.call(*earlier).is_some_and(|earlier| earlier.arguments == call.arguments)
        };
        if let Some(earlier) = call.may_repeat.filter(is_alike) {
            self.withdraw(row);
            return self.move_call(earlier, CallState::Running);
        }
        if call.is_being_written() {
            self.enter(row, CallState::Running);
        } else if call.state.is_given_up()
            && self.row(row).and_then(|row| row.run) == self.book.turns.open_run()
        {
            // Its turn seemed to have ended, and has gone on.
            self.move_call(row, CallState::Running);
        }
        let Some(Row { id, .. }) = self.book.rows.get(row) else { return };
        self.out.emit(self.book, Some(row), Body::ToolRun { id });
    }

    /// Gives a call's status and output. `answer` is what they show of its approval.
    pub(in crate::formats) fn settle(
        &mut self,
        row: RowId,
        status: ToolStatus,
        output: ToolOutput<'_>,
        answer: ApprovalStatus,
    ) {
        let Some(call) = self.call_mut(row) else { return };
        let result = hash_of(output);
        let has_failed =
            matches!(call.state, CallState::Over(ToolStatus::Failed | ToolStatus::Denied));
        // A result that is only repeated knows less than the outcome that it was given since.
        if has_failed && status == ToolStatus::Completed && result == call.result {
            return;
        }
        call.result = result.or(call.result);
        self.infer_answer(row, answer);
        self.enter(
            row,
            if status.is_open() { CallState::Running } else { CallState::Over(status) },
        );
        let Some(Row { id, .. }) = self.book.rows.get(row) else { return };
        self.out.emit(self.book, Some(row), Body::ToolResult { id, status, output });
    }

    /// Says which message holds a call's result. If that was deleted, the result must not be given.
    pub(in crate::formats) fn admit_result(
        &mut self,
        call: RowId,
        message_id: Option<&str>,
    ) -> bool {
        let Some(message_id) = message_id.filter(|_| call != RowId::DISCARDED) else { return true };
        let results = &mut self.book.calls.results;
        if results.get(message_id).binary_search(&call).is_err() {
            results.insert(message_id, call);
        }
        !self.is_deleted(message_id)
    }

    /// Empties the results that a deleted message held. Their calls stay as they ended.
    pub(super) fn clear_results(&mut self, message_id: &str) {
        for row in self.book.calls.results.get(message_id) {
            if let Some(Row { id, kind: Kind::Call(call), .. }) = self.book.rows.get(*row) {
                let output = ToolOutput { text: Some(""), ..ToolOutput::default() };
                self.out.emit(
                    self.book,
                    Some(*row),
                    Body::ToolResult { id, status: call.state.status(), output },
                );
            }
        }
    }

    /// Takes a [`Body::SubCall`].
    pub(in crate::formats) fn nest_call(&mut self, news: Body<'_>) {
        let Body::SubCall { root, id, name, status, .. } = news else { return };
        let is_known = self.find_call(root).is_some();
        let card = self.call_or_new(root);
        if card == RowId::DISCARDED {
            return;
        } else if !is_known {
            self.enter(card, CallState::Running);
        }
        let is_in_card = |row: &RowId| self.call(*row).is_some_and(|call| call.card == Some(card));
        let row = self.book.calls.nested.get(id).last().copied().filter(is_in_card);
        if row.is_none() || !status.is_open() {
            let row = row.unwrap_or_else(|| self.insert_call(id, name, None, Some(card)));
            self.enter(
                row,
                if status.is_open() { CallState::Running } else { CallState::Over(status) },
            );
        }
        self.out.emit(self.book, Some(card), news);
    }

    /// Gives up on an open call whose id now means another.
    pub(in crate::formats) fn supersede_call(&mut self, row: RowId) {
        self.release_approvals(row);
        if let Some(call) = self.call(row) {
            self.move_call(row, call.state.given_up());
        }
    }

    /// Ends a call, if it is open, as one that has run and will have no result.
    pub(in crate::formats) fn interrupt_call(&mut self, row: RowId) {
        if self.call(row).is_some_and(|call| call.state.is_open()) {
            self.move_call(row, CallState::Over(ToolStatus::Interrupted));
        }
    }

    /// The call, nested or not, that an approval with this call id is about.
    pub(super) fn find_asked_call(&self, id: &str) -> Option<RowId> {
        self.find_call(id).max(self.book.calls.nested.get(id).last().copied())
    }

    /// Gives up on every call that runs, at the end of a step or of a turn that was cut short.
    pub(super) fn end_calls(&mut self) {
        let calls = &mut self.book.calls;
        let rows = [&mut calls.handed_over, &mut calls.active].map(std::mem::take);
        rows.into_iter().flatten().for_each(|row| self.give_up(row));
    }

    /// Leaves the calls of a run that ended in good order to the client, or of them only `listed`.
    /// Those of earlier runs stay while an approval is `waiting`. Says whether it left any.
    pub(super) fn hand_over_calls(&mut self, waiting: bool, listed: Option<&[String]>) -> bool {
        let listed: Option<HashSet<RowId>> =
            listed.map(|ids| ids.iter().filter_map(|id| self.find_call(id)).collect());
        let mut rows = std::mem::take(&mut self.book.calls.active);
        if !waiting || listed.is_some() {
            rows.extend(std::mem::take(&mut self.book.calls.handed_over));
        }
        let mut left_any = false;
        for row in rows {
            let waits = match (self.call(row).map(|call| call.state), &listed) {
                (Some(CallState::Writing | CallState::Refused), _) => false,
                (_, Some(listed)) => listed.contains(&row),
                (state, None) => state == Some(CallState::Running),
            };
            if waits {
                self.enter(row, CallState::HandedOver);
            } else {
                self.give_up(row);
            }
            left_any |= waits;
        }
        left_any
    }

    /// Changes a call's state for a reason other than its own events, and tells its card.
    pub(super) fn move_call(&mut self, row: RowId, state: CallState) {
        let Some(before) = self.call(row).map(|call| call.state.status()) else { return };
        self.enter(row, state);
        if let Some(Row { id, kind: Kind::Call(call), .. }) = self.book.rows.get(row)
            && before != state.status()
        {
            let news = Body::ToolState { id, nested: call.is_nested(), status: state.status() };
            self.out.emit(self.book, call.card.or(Some(row)), news);
        }
    }

    pub(super) fn call_mut(&mut self, row: RowId) -> Option<&mut Call> {
        match self.book.rows.kind_mut(row)? {
            Kind::Call(call) => Some(call),
            _ => None,
        }
    }

    fn give_up(&mut self, row: RowId) {
        if let Some(call) = self.call(row) {
            self.move_call(row, call.state.given_up());
        }
    }

    fn enter(&mut self, row: RowId, state: CallState) {
        let runs = self.runs();
        let Some(call) = self.call_mut(row) else { return };
        let was_being_written = call.is_being_written() && !call.is_nested();
        (call.state, call.changed_in, call.may_repeat) = (state, runs, None);
        if was_being_written {
            self.note_written(row);
        }
        let calls = &mut self.book.calls;
        calls.active.remove(&row);
        calls.handed_over.remove(&row);
        match state {
            CallState::HandedOver => _ = calls.handed_over.insert(row),
            CallState::AwaitingApproval | CallState::Over(_) => {}
            _ => _ = calls.active.insert(row),
        }
    }

    fn insert_call(
        &mut self,
        id: &str,
        name: &str,
        message_id: Option<&str>,
        card: Option<RowId>,
    ) -> RowId {
        let call = Call {
            name: name.into(),
            state: CallState::Writing,
            asked: false,
            result: None,
            card,
            arguments: Fingerprint::default(),
            changed_in: self.runs(),
            may_repeat: None,
        };
        let row = self.add(id, message_id, Kind::Call(call));
        let calls = &mut self.book.calls;
        if row == RowId::DISCARDED {
            calls.undone.insert(id.into());
            return row;
        }
        calls.undone.remove(id);
        calls.active.insert(row);
        if let Some(card) = card {
            calls.nested.insert(id, row);
            self.book.rows.depend(row, card);
        } else {
            calls.cards.insert(id, row);
            self.note_output(row);
        }
        row
    }

    fn rename_call(&mut self, row: RowId, name: Option<&str>) {
        if let Some(name) = name.filter(|name| !name.is_empty())
            && let Some(call) = self.call_mut(row).filter(|call| call.name != name)
        {
            call.name = name.into();
        }
    }

    /// Whether a start is for this open call. Producers start a call again when they resume, some
    /// under another name, but many also number their calls afresh for each prompt.
    fn is_started_again(&self, row: RowId, name: &str) -> bool {
        let Some(held @ Row { kind: Kind::Call(call), .. }) = self.row(row) else { return false };
        let is_same_run = self.is_turn_open() && self.is_of_current_run(held);
        let is_owed = call.state == CallState::Allowed && call.name == name;
        call.state.is_open() && (is_same_run || is_owed || held.exchange == self.exchange())
    }

    /// Whether a start may be this finished call's. On resuming, LangGraph runs the whole step that
    /// was interrupted again, before the model has said anything.
    fn may_run_again(&self, row: RowId, name: &str) -> bool {
        let turns = &self.book.turns;
        let is_resuming =
            turns.waited == Some(Wait::Person) && self.book.replies.last < Some(turns.first_row());
        is_resuming
            && self.row(row).is_some_and(|held| held.exchange == self.exchange())
            && self.call(row).is_some_and(|call| {
                !call.state.is_open() && call.name == name && call.changed_in < self.runs()
            })
    }
}

fn hash_of(output: ToolOutput<'_>) -> Option<u64> {
    let hash = xxh3_64(output.text?.as_bytes());
    let urls = output.attachments.iter().filter_map(|attachment| attachment.url.as_deref());
    Some(urls.fold(hash, |hash, url| xxh3_64_with_seed(url.as_bytes(), hash)))
}
