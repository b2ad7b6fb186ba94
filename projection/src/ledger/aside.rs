//! Moving rows and nodes out of the chat and back, and what a delete does to those that are out.

use super::{Amendment, Ledger, Reach};
use crate::{
    conversation::{
        Kind, Row,
        history::HistoryEdit,
        rows::{AsideRow, Removal},
        versions::Part,
    },
    event::{Body, Item, RowId, ToolOutput, Write},
};

impl Ledger<'_> {
    /// Takes these out of the chat. They must be in order.
    pub(super) fn set_aside(&mut self, parts: &[Part]) {
        let rows = || parts.iter().filter_map(|part| part.row());
        rows().rev().for_each(|row| self.close(row));
        // The other nodes come first, or they would go for good with their messages. Then the newest
        // rows do, so that each compaction is undone before what it stood in for goes.
        for part in parts.iter().rev() {
            match *part {
                Part::Row(row) => self.set_row_aside(row),
                Part::Node(anchor) => {
                    self.order().set_aside(anchor);
                    self.amend(Amendment::SetAside(anchor));
                }
            }
        }
    }

    /// Ends a row that is still open, since nothing will come for it.
    pub(super) fn close(&mut self, row: RowId) {
        let Some(held) = self.row(row) else { return };
        match &held.kind {
            Kind::Approval(_) => self.cancel_approval(row),
            Kind::Call(call) if call.state.is_open() => self.move_call(row, call.state.given_up()),
            Kind::Reply(_) if held.is_streaming() => self.interrupt_reply(row),
            Kind::Input(_) if held.is_streaming() => self.write_input(row, Write::End),
            _ => {}
        }
    }

    fn set_row_aside(&mut self, id: RowId) {
        let Some(row) = self.row(id) else { return };
        let message = row.message.as_deref().filter(|it| self.all_rows_of(it).nth(1).is_none());
        let meta = message.and_then(|message| self.conversation.meta.get(message)).cloned();
        let (anchor, is_answered_here) = (self.anchor(id), self.conversation.prompts.contains(&id));
        anchor.into_iter().for_each(|anchor| self.order().set_aside(anchor));
        self.edit_history(HistoryEdit::SetAside(id));
        if let Some(row) = self.take_out(id, Removal::Undone, true) {
            self.conversation.rows.put_aside(id, AsideRow { row, anchor, is_answered_here, meta });
        }
    }

    /// Puts back those of these that have been set aside. They must be in order.
    pub(super) fn restore(&mut self, parts: &[Part]) {
        for part in parts {
            match *part {
                Part::Row(row) => self.restore_row(row),
                Part::Node(anchor) if self.order().restore(anchor) => {
                    self.amend(Amendment::Restore(anchor));
                }
                Part::Node(_) => {}
            }
        }
    }

    fn restore_row(&mut self, id: RowId) {
        let Some(aside) = self.conversation.rows.take_aside(id) else { return };
        let (item, message) = (aside.row.item(), aside.row.message.clone());
        self.conversation.put_back(id, aside.row, aside.is_answered_here);
        aside.anchor.map(|anchor| self.order().restore(anchor));
        self.edit_history(HistoryEdit::Restore(id));
        if let Some(item) = item {
            self.tell(id, |id| Body::Restore { item, id });
        }
        if let Some((message, meta)) = message.zip(aside.meta) {
            self.set_meta(&message, Some(meta));
        }
    }

    /// Drops those of these that have been set aside, with all that only they lead to.
    pub(super) fn discard(&mut self, mut parts: Vec<Part>) {
        // Forks nest as deep as the chat is long, which is too deep for recursion.
        while let Some(part) = parts.pop() {
            let anchor = match part {
                Part::Node(anchor) => Some(anchor),
                Part::Row(id) => {
                    let Some(aside) = self.conversation.rows.take_aside(id) else { continue };
                    self.edit_history(HistoryEdit::Remove(id));
                    self.drop_notes_on_call(&aside.row);
                    parts.extend(aside.row.dependents.into_iter().map(Part::Row));
                    parts.extend(self.take_versions_of(id));
                    aside.anchor
                }
            };
            if let Some(anchor) = anchor.filter(|anchor| self.order().discard(*anchor)) {
                self.amend(Amendment::Discard(anchor));
            }
        }
    }

    /// Does to the versions that are set aside what a delete has done to the chat. There it has taken
    /// answers from these `turns`.
    pub(super) fn delete_aside(&mut self, message_id: &str, mut turns: Vec<u64>) {
        let conversation = &*self.conversation;
        let rows = conversation.rows.aside_by_message.get(message_id);
        let answers = rows.iter().filter_map(|row| conversation.kept_row(*row));
        turns.extend(answers.filter(|it| it.is_answer()).map(|it| conversation.whole_of(it.turn)));
        self.discard(rows.iter().copied().map(Part::Row).collect());
        turns.dedup();
        turns.into_iter().for_each(|turn| self.discard_if_only_footer(turn));

        for id in self.conversation.calls.results.get(message_id).to_vec() {
            self.clear_aside_result(id);
        }
    }

    fn discard_if_only_footer(&mut self, turn: u64) {
        let conversation = &*self.conversation;
        let rows = conversation.turn(turn).map(|it| it.rows.clone());
        let Some(rows) = rows.filter(|rows| rows.end != RowId::DISCARDED) else { return };
        let rows = (rows.start.0..rows.end.0).map(RowId);
        let rest =
            rows.filter_map(|id| Some((id, conversation.kept_row(id)?))).filter(|(_, row)| {
                conversation.whole_of(row.turn) == turn
                    && !matches!(row.kind, Kind::Input(_) | Kind::Unshown)
            });
        let footer =
            |(id, row): (RowId, &Row)| matches!(row.kind, Kind::Footer).then_some(Part::Row(id));
        if let Some(footers) = rest.map(footer).collect() {
            self.discard(footers);
            self.amend(Amendment::RemoveTurn(turn, Reach::EveryVersion));
        }
    }

    /// Only a card in the chat takes events, so this one is there for the length of one. Viewers get a
    /// node as it is after the whole entry, and so never see it.
    fn clear_aside_result(&mut self, row: RowId) {
        let output = ToolOutput { text: Some(""), ..ToolOutput::default() };
        let Some(AsideRow { row: Row { id, kind: Kind::Call(call), .. }, .. }) =
            self.conversation.rows.aside.get(&row)
        else {
            return;
        };
        let (item, status) = (Item::Call, call.state.status());
        self.emit(Some(row), None, Body::Restore { item, id });
        self.emit(Some(row), None, Body::ToolResult { id, status, output });
        self.emit(Some(row), None, Body::Retract { item, id, spent: true, kept: true });
        self.add_result_to_history(row, output);
    }
}
