//! Which rows make each message of the model's history.

use xxhash_rust::xxh3::xxh3_64;

use super::{Amendment, Ledger};
use crate::{
    conversation::{
        Kind, Row,
        history::{Heading, HistoryEdit, Replaces, Sort, Unshown},
    },
    event::{Format, Layout, RowId, ToolOutput},
    run::OpenMessage,
};

/// The source of what an agent says to its subagent.
pub(crate) const SUBAGENT_PROMPT: &str = "subagent-prompt";

impl Ledger<'_> {
    pub(super) fn edit_history(&self, edit: HistoryEdit<'_>) {
        self.amend(Amendment::History(edit));
    }

    /// The number by which a summary names the messages that the current entry begins.
    pub(crate) fn seq(&self) -> u64 {
        self.log.seq
    }

    fn heading(&self, sort: Sort) -> Heading {
        Heading { sort, format: self.entry.format, seq: self.log.seq, anchor: 0 }
    }

    /// Puts a row that has just begun in its message, if the model sees it.
    pub(super) fn add_to_history(&mut self, row: RowId) {
        let Some(held) = self.row(row).filter(|held| held.subagent.is_none()) else { return };
        match &held.kind {
            Kind::Input(input) if input.source.as_deref() != Some(SUBAGENT_PROMPT) => {
                self.edit_history(HistoryEdit::Add {
                    row,
                    joins: None,
                    heading: self.heading(Sort::Input),
                });
                if !self.is_guest() {
                    self.runs.current.turn.open_message = None;
                }
            }
            Kind::Reply(_) => self.add_to_response(row),
            Kind::Call(call) if !call.is_nested() => self.add_to_response(row),
            Kind::Approval(approval) if approval.call.is_none() => self.add_to_response(row),
            Kind::Custom(_) if self.entry.format == Some(Format::AiSdk) => {
                self.add_to_response(row)
            }
            _ => {}
        }
    }

    fn add_to_response(&mut self, row: RowId) {
        let is_step = std::mem::take(&mut self.runs.current.turn.awaits_message);
        let (Some(held), format) = (self.row(row), self.entry.format) else { return };
        let is_of_api = format.is_some_and(Format::is_of_api);
        let id = held.message.as_deref().filter(|_| is_of_api).map(|id| xxh3_64(id.as_bytes()));
        let is_reply = matches!(held.kind, Kind::Reply(_));
        let takes_it = |open: &OpenMessage| {
            (!is_reply || (open.format == format && !open.is_settled))
                && id.zip(open.id).is_none_or(|(id, its)| id == its)
        };
        let open = self.run().turn.open_message.filter(takes_it);
        let joins =
            open.map(|open| open.first).or_else(|| id.and(self.earlier_in_response(row, held)));
        let joins = joins.filter(|_| !is_step);
        let sort =
            if format == Some(Format::Native) { Sort::Draft } else { Sort::Response { is_step } };
        self.edit_history(HistoryEdit::Add { row, joins, heading: self.heading(sort) });
        if open.is_none() || is_step {
            let has_marked_end = is_of_api || (is_step && format == Some(Format::AiSdk));
            let first = joins.unwrap_or(row);
            let open = OpenMessage { first, id, format, has_marked_end, is_settled: false };
            self.runs.current.turn.open_message = Some(open);
        }
    }

    /// A row of the response that this one goes on with, after a prompt or another response came between.
    fn earlier_in_response(&self, row: RowId, held: &Row) -> Option<RowId> {
        let mut rows = self.rows_of(held.message.as_deref()?).rev();
        let (earlier, its) = rows
            .find(|(it, its)| *it != row && matches!(its.kind, Kind::Reply(_) | Kind::Call(_)))?;
        (its.turn == held.turn && its.subagent.is_none()).then_some(earlier)
    }

    /// Makes the next reply or call a part of the message that has this row or, with none, begin another.
    pub(crate) fn go_on_in_message_of(&mut self, row: Option<RowId>) {
        let (turn, format) = (&mut self.runs.current.turn, self.entry.format);
        turn.awaits_message = false;
        turn.open_message =
            row.map(|first| OpenMessage { first, format, ..OpenMessage::default() });
    }

    /// Says that these rows are all of one native message.
    pub(crate) fn settle_message(&mut self, rows: &[RowId]) {
        let rows: &Vec<_> = &rows.iter().copied().filter(|row| *row < self.next_row()).collect();
        self.edit_history(HistoryEdit::Regroup { rows, heading: self.heading(Sort::Settled) });
        self.go_on_in_message_of(rows.first().copied());
        self.runs.current.turn.open_message.iter_mut().for_each(|open| open.is_settled = true);
    }

    pub(super) fn add_result_to_history(&mut self, call: RowId, output: ToolOutput<'_>) {
        // A native log may put other messages between two results.
        let is_native = self.entry.format == Some(Format::Native);
        let anchor = if is_native { self.order().next() } else { 0 };
        let heading = Heading { anchor, ..self.heading(Sort::Result) };
        self.edit_history(HistoryEdit::Answer { call, heading, layout: output.layout });
        // Where nothing marks the next request to the model, a result is the only sign of it.
        self.runs
            .current
            .turn
            .open_message
            .take_if(|open| !open.has_marked_end && open.first <= call);
    }

    /// Adds a message that only the model sees. It goes with the row `owner`, if it has one.
    pub(crate) fn add_unshown(
        &mut self,
        (message_id, owner): (Option<&str>, Option<RowId>),
        unshown: Unshown,
        layout: Option<&Layout>,
        replaces: Option<Replaces>,
    ) -> RowId {
        if self.entry.subagent.is_some() || owner.is_some_and(|owner| self.row(owner).is_none()) {
            return RowId::DISCARDED;
        }
        let row = self.add("", message_id, Kind::Unshown);
        owner.into_iter().for_each(|owner| self.conversation.rows.depend(row, owner));
        let heading = Heading { anchor: self.order().next(), ..self.heading(Sort::Unshown) };
        self.edit_history(HistoryEdit::AddUnshown { row, heading, unshown, replaces });
        self.edit_history(HistoryEdit::Restate { row, layout });
        if owner.is_none() {
            self.runs.current.turn.open_message = None;
        }
        row
    }

    /// Says that from here on the model sees this summary in place of all that has been said.
    pub(crate) fn summarise(&mut self, message_id: Option<&str>, summary: &str, is_injected: bool) {
        if !summary.trim().is_empty() && !self.is_hidden() {
            let summary = Unshown { is_injected, text: summary.into(), ..Unshown::default() };
            self.add_unshown((message_id, None), summary, None, Some(Replaces::Before(None)));
        }
    }
}
