//! Adding rows, finding them, and removing them with what depends on them.

use smallvec::SmallVec;

use super::{Amendment, Ledger, Reach, Tense};
use crate::{
    conversation::{
        Kind, Row, Spot,
        history::HistoryEdit,
        rows::{Removal, Rows},
        versions::Part,
    },
    event::{Body, RowId},
};

impl Ledger<'_> {
    pub(crate) fn row(&self, row: RowId) -> Option<&Row> {
        self.conversation.rows.get(row)
    }

    pub(super) fn own_row_mut(&mut self, row: RowId) -> Option<&mut Row> {
        self.owns(row).then(|| self.conversation.rows.get_mut(row))?
    }

    /// Where the row sorts, if it is in the chat.
    pub(crate) fn anchor(&self, row: RowId) -> Option<u64> {
        self.order().anchor(row)
    }

    /// Puts the current run's rows among these in this order. Those from `first_new` on have only just been added, and
    /// `opening` is the prompt of the open turn.
    pub(crate) fn reorder(&mut self, rows: &[RowId], first_new: RowId, opening: Option<RowId>) {
        let rows: &Vec<_> = &rows.iter().copied().filter(|row| self.owns(*row)).collect();
        let moves = self.order().arrange(rows, first_new, opening, self.runs.current.turn.anchor);
        moves.into_iter().for_each(|(from, to)| self.amend(Amendment::Move { from, to }));
    }

    /// The rows that the current run has written from `first` on, oldest first.
    pub(crate) fn rows_since(&self, first: RowId) -> impl Iterator<Item = (RowId, &Row)> {
        let rows = self.conversation.rows.between(first, self.next_row());
        rows.filter(|(_, row)| row.run.is_same(self.run().id))
    }

    /// Every row that the current run may change, oldest first.
    pub(crate) fn own_rows(&self) -> impl Iterator<Item = (RowId, &Row)> {
        let rows = self.conversation.rows.between(RowId::default(), self.next_row());
        rows.filter(|(row, _)| self.owns(*row))
    }

    /// The rows of the message that the current run means by this id, oldest first.
    pub(crate) fn rows_of(
        &self,
        message_id: &str,
    ) -> impl DoubleEndedIterator<Item = (RowId, &Row)> {
        let alike = self.conversation.rows.by_message.get(message_id);
        self.all_rows_of(message_id).filter(move |(row, _)| self.sees(*row, alike))
    }

    /// The rows of every run's messages with this id, oldest first.
    pub(super) fn all_rows_of(
        &self,
        message_id: &str,
    ) -> impl DoubleEndedIterator<Item = (RowId, &Row)> {
        let rows = self.conversation.rows.by_message.get(message_id).iter();
        rows.filter_map(|row| Some((*row, self.row(*row)?)))
    }

    /// The id that the next row will have.
    pub(crate) fn next_row(&self) -> RowId {
        self.conversation.rows.next()
    }

    /// Whether the row was rewound or deleted.
    pub(crate) fn is_undone(&self, row: RowId) -> bool {
        self.conversation.rows.all.get(row.0).is_none_or(|row| matches!(row, Err(Removal::Undone)))
    }

    pub(crate) fn is_deleted(&self, message_id: &str) -> bool {
        self.conversation.rows.deleted.contains_key(message_id)
    }

    /// Whether the message is in a version that the chat does not show.
    pub(crate) fn is_set_aside(&self, message_id: &str) -> bool {
        !self.conversation.rows.aside_by_message.get(message_id).is_empty()
    }

    /// Whether the current vocabulary wrote the row, or has adopted it.
    pub(crate) fn is_mine(&self, row: &Row) -> bool {
        row.vocabulary == self.entry.vocabulary
    }

    /// Makes a row of another vocabulary's one that the current one lists, and may drop.
    pub(crate) fn adopt(&mut self, row: RowId) {
        let vocabulary = self.entry.vocabulary;
        if let Some(row) = self.own_row_mut(row) {
            row.vocabulary = vocabulary;
        }
    }

    /// Makes a row part of a message whose id was not known, or was another, when the row began.
    pub(crate) fn set_message(&mut self, id: RowId, message_id: Option<&str>) {
        if message_id.is_some_and(|id| self.is_deleted(id)) {
            return self.remove(id, Removal::Undone);
        }
        let Rows { all, by_message, .. } = &mut self.conversation.rows;
        let Some(Ok(row)) = all.get_mut(id.0) else { return };
        if row.message.as_deref() == message_id {
            return;
        }
        if let Some(old) = std::mem::replace(&mut row.message, message_id.map(Into::into)) {
            by_message.remove(&old, id);
        }
        if let Some(new) = message_id {
            by_message.insert(new, id);
        }
        let dependents = row.dependents.clone();
        self.amend(Amendment::SetMessage { row: id, id: message_id });
        for dependent in dependents {
            if self.row(dependent).is_some_and(|row| matches!(row.kind, Kind::Approval(_))) {
                self.set_message(dependent, message_id);
            }
        }
    }

    /// Names the writer of an input or a reply.
    pub(crate) fn set_speaker(&mut self, row: RowId, name: Option<&str>) {
        if let (Some(item), Some(name)) = (self.row(row).and_then(Row::item), name) {
            self.tell(row, |id| Body::Speaker { item, id, name });
        }
    }

    /// Takes back a row that should never have shown, with its dependents.
    pub(crate) fn withdraw(&mut self, row: RowId) {
        self.remove(row, Removal::Withdrawn);
    }

    pub(super) fn add(&mut self, id: &str, message_id: Option<&str>, kind: Kind) -> RowId {
        if self.is_unwanted(message_id, &kind) {
            return RowId::DISCARDED;
        }
        if self.entry.tense == Tense::Live
            && matches!(kind, Kind::Reply(_) | Kind::Call(_) | Kind::Custom(_))
        {
            self.expect_output();
        }
        let turn = match kind {
            _ if self.entry.tense == Tense::Past => 0,
            Kind::Custom(_) => self.runs.current.open_turn().unwrap_or(0),
            _ => self.runs.current.open_turn().unwrap_or(Row::NEXT_TURN),
        };
        let rows = &mut self.conversation.rows;
        let row = rows.next();
        if let Some(message_id) = message_id {
            rows.by_message.insert(message_id, row);
        }
        rows.unshown.extend(matches!(kind, Kind::Unshown).then_some(row));
        rows.all.push(Ok(Row {
            id: id.into(),
            message: message_id.map(Into::into),
            subagent: self.entry.subagent.clone(),
            vocabulary: self.entry.vocabulary,
            run: self.runs.current.id,
            turn,
            exchange: self.runs.current.exchange,
            dependents: SmallVec::new(),
            kind,
        }));
        self.add_to_history(row);
        row
    }

    /// The run that was writing a deleted or rewound message may go on, and must not bring it back.
    fn is_unwanted(&self, message_id: Option<&str>, kind: &Kind) -> bool {
        let deleted_in = message_id.and_then(|id| self.conversation.rows.deleted.get(id));
        let is_late =
            deleted_in >= Some(&self.turn_id()) && (self.run().has_begun || !self.run().id.is_side);
        match kind {
            Kind::Input(_) | Kind::Unshown => false,
            // After a prompt, it may be the next response's, ahead of its start.
            Kind::Custom(_) => {
                is_late || (self.is_hidden() && self.runs.current.closed.is_stopped())
            }
            _ => is_late || (self.is_hidden() && self.entry.tense == Tense::Live),
        }
    }

    /// Removes a row that shows, with its dependents. Only a delete takes it from other versions too.
    pub(super) fn remove(&mut self, id: RowId, why: Removal) {
        if why != Removal::Undone && self.conversation.versions.is_held(Part::Row(id)) {
            return self.set_aside(&self.with_unshown([Part::Row(id)].into(), self.next_row()));
        }
        let Some(row) = self.conversation.rows.get_mut(id) else { return };
        for dependent in std::mem::take(&mut row.dependents).into_iter().rev() {
            self.remove(dependent, why);
            self.discard(vec![Part::Row(dependent)]);
        }
        self.order().remove(id);
        self.edit_history(HistoryEdit::Remove(id));
        let Some(row) = self.take_out(id, why, false) else { return };
        self.drop_notes_on_call(&row);
        if row.is_prompt() {
            self.drop_versions_of(id);
        }
    }

    /// Takes a row that is gone for good. The notes of an approval are on its call, which may stay.
    pub(super) fn drop_notes_on_call(&self, row: &Row) {
        if let Kind::Approval(approval) = &row.kind
            && let Some(row) = approval.call
        {
            self.edit_history(HistoryEdit::Clear { row, slot: Spot::APPROVAL });
        }
    }

    /// Takes a row out of the conversation, and its node out of the chat. That is `kept` for a version,
    /// or else dropped.
    pub(super) fn take_out(&mut self, id: RowId, why: Removal, kept: bool) -> Option<Row> {
        self.row(id)?;
        self.open_rows_with(id).forget(id);
        let row = std::mem::replace(&mut self.conversation.rows.all[id.0], Err(why)).ok()?;
        match &row.kind {
            Kind::Input(_) => _ = self.conversation.prompts.remove(&id),
            Kind::Call(_) => {
                let calls = &mut self.conversation.calls;
                calls.cards.remove(&row.id, id);
                calls.nested.remove(&row.id, id);
                calls.undone.extend((why == Removal::Undone).then(|| row.id.to_string()));
            }
            Kind::Approval(approval) => self.forget_approval(id, approval),
            Kind::Unshown => _ = self.conversation.rows.unshown.remove(&id),
            Kind::Reply(_) | Kind::Custom(_) | Kind::Footer => {}
        }
        if let Some(item) = row.item() {
            let spent = why != Removal::Withdrawn;
            let retract = Body::Retract { item, id: &row.id, spent, kept };
            self.emit(Some(id), row.message.as_deref(), retract);
        }
        if let Some(message_id) = &row.message {
            self.conversation.rows.by_message.remove(message_id, id);
            if why != Removal::Withdrawn && self.all_rows_of(message_id).next().is_none() {
                self.amend(Amendment::RemoveMessage(message_id, Reach::Shown));
                self.set_meta(message_id, None);
            }
        }
        Some(row)
    }
}
