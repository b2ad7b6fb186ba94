//! Adding rows, finding them, and removing them with what depends on them.

use smallvec::SmallVec;

use super::{
    Ledger, Tense,
    book::{
        removal::Removal,
        rows::{Kind, Row, Rows},
    },
};
use crate::event::{Body, Extent, RowId};

impl Ledger<'_> {
    pub(in crate::formats) fn row(&self, row: RowId) -> Option<&Row> {
        self.book.rows.get(row)
    }

    /// Every row from `first` on, oldest first.
    pub(in crate::formats) fn rows_since(
        &self,
        first: RowId,
    ) -> impl Iterator<Item = (RowId, &Row)> {
        self.book.rows.between(first, self.next_row())
    }

    /// The rows of the message with this id, oldest first.
    pub(in crate::formats) fn rows_of(
        &self,
        message_id: &str,
    ) -> impl DoubleEndedIterator<Item = (RowId, &Row)> {
        let rows = self.book.rows.by_message.get(message_id).iter();
        rows.filter_map(|row| Some((*row, self.row(*row)?)))
    }

    /// The id that the next row will have.
    pub(in crate::formats) fn next_row(&self) -> RowId {
        self.book.rows.next()
    }

    /// Whether the row was rewound or deleted.
    pub(in crate::formats) fn is_undone(&self, row: RowId) -> bool {
        self.book.rows.all.get(row.0).is_none_or(|row| matches!(row, Err(Removal::Undone)))
    }

    pub(in crate::formats) fn is_deleted(&self, message_id: &str) -> bool {
        self.book.rows.deleted.contains_key(message_id)
    }

    /// Whether the current vocabulary wrote the row, or has adopted it.
    pub(in crate::formats) fn is_mine(&self, row: &Row) -> bool {
        row.voice == self.voice
    }

    /// Makes a row of another vocabulary's one that the current one lists, and may drop.
    pub(in crate::formats) fn adopt(&mut self, row: RowId) {
        if let Some(row) = self.book.rows.get_mut(row) {
            row.voice = self.voice;
        }
    }

    /// Makes a row part of a message whose id was not known, or was another, when the row began.
    pub(in crate::formats) fn set_message(&mut self, id: RowId, message_id: Option<&str>) {
        if message_id.is_some_and(|id| self.is_deleted(id)) {
            return self.remove(id, Removal::Undone);
        }
        let Rows { all, by_message, .. } = &mut self.book.rows;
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
        self.out.sink.set_message(id, message_id);
        for dependent in dependents {
            if self.row(dependent).is_some_and(|row| matches!(row.kind, Kind::Approval(_))) {
                self.set_message(dependent, message_id);
            }
        }
    }

    /// Names the writer of an input or a reply.
    pub(in crate::formats) fn set_speaker(&mut self, row: RowId, name: Option<&str>) {
        if let (Some(held), Some(name)) = (self.book.rows.get(row), name) {
            let speaker = Body::Speaker { item: held.item(), id: &held.id, name };
            self.out.emit(self.book, Some(row), speaker);
        }
    }

    /// Takes back a row that should never have shown, with its dependents.
    pub(in crate::formats) fn withdraw(&mut self, row: RowId) {
        self.remove(row, Removal::Withdrawn);
    }

    pub(super) fn add(&mut self, id: &str, message_id: Option<&str>, kind: Kind) -> RowId {
        if self.is_unwanted(message_id, &kind) {
            return RowId::DISCARDED;
        }
        let (rows, turns) = (&mut self.book.rows, &self.book.turns);
        let run = match kind {
            _ if self.tense == Tense::Past => None,
            Kind::Custom(_) => turns.open_run(),
            _ => Some(turns.current_run()),
        };
        let row = rows.next();
        if let Some(message_id) = message_id {
            rows.by_message.insert(message_id, row);
        }
        rows.all.push(Ok(Row {
            id: id.into(),
            message: message_id.map(Into::into),
            subagent: self.out.subagent.clone(),
            voice: self.voice,
            run,
            exchange: self.book.inputs.exchange,
            dependents: SmallVec::new(),
            kind,
        }));
        row
    }

    /// The run that was writing a deleted or rewound message may go on, and must not bring it back.
    fn is_unwanted(&self, message_id: Option<&str>, kind: &Kind) -> bool {
        let is_late =
            message_id.and_then(|id| self.book.rows.deleted.get(id)) == Some(&self.runs());
        match kind {
            Kind::Input(_) | Kind::History(_) => false,
            // After a prompt, it may be the next response's, ahead of its start.
            Kind::Custom(_) => is_late || (self.is_muted() && self.is_stopped()),
            _ => is_late || (self.is_muted() && self.tense == Tense::Live),
        }
    }

    pub(super) fn remove(&mut self, id: RowId, why: Removal) {
        let Some(row) = self.book.rows.get_mut(id) else { return };
        for dependent in std::mem::take(&mut row.dependents).into_iter().rev() {
            self.remove(dependent, why);
        }
        let Ok(row) = std::mem::replace(&mut self.book.rows.all[id.0], Err(why)) else { return };
        match &row.kind {
            Kind::Input(_) => self.book.inputs.forget(id),
            Kind::Reply(_) => self.book.replies.forget(id),
            Kind::Call(_) => self.book.calls.forget(id, &row.id, why),
            Kind::Approval(approval) => self.forget_approval(id, row.voice, approval),
            Kind::History(covered) => self.uncover(id, covered),
            Kind::Custom(_) | Kind::Footer => {}
        }
        if !matches!(&row.kind, Kind::Call(call) if call.is_nested()) {
            let spent = why != Removal::Withdrawn;
            let retract = Body::Retract { item: row.item(), id: &row.id, spent };
            self.out.emit_as(self.book, Some(id), row.message.as_deref(), retract);
        }
        if let Some(message_id) = &row.message {
            self.book.rows.by_message.remove(message_id, id);
            if why != Removal::Withdrawn && self.rows_of(message_id).next().is_none() {
                self.out.sink.sweep(Extent::Message(message_id));
            }
        }
    }
}
