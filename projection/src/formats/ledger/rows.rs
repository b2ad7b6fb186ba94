//! The rows of the conversation, and which of them make up each message.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::{
    Ledger, Tense, Voice, approvals::Approval, calls::Call, history::Covered, inputs::Input,
    replies::Reply,
};
use crate::event::{Body, Extent, Item, RowId};

/// One thing that has a node of its own, or a call nested in one.
#[derive(Serialize, Deserialize)]
pub(in crate::formats) struct Row {
    /// The `id` of its node.
    pub id: Box<str>,
    pub message: Option<Box<str>>,
    pub subagent: Option<Box<str>>,
    /// The vocabulary that wrote it.
    pub voice: Voice,
    /// The run that it belongs to. For a prompt, that is the run which answers it.
    pub run: Option<u64>,
    /// How many prompts had been logged when it began.
    pub exchange: u64,
    /// The rows that go when it goes: a call's approvals, and entries of the model's history.
    pub dependents: SmallVec<[RowId; 2]>,
    pub kind: Kind,
}

#[derive(Serialize, Deserialize)]
pub(in crate::formats) enum Kind {
    Input(Input),
    Reply(Reply),
    Call(Box<Call>),
    Approval(Approval),
    /// A value of the application's own, and its name.
    Custom(String),
    /// A message of the model's history, with those that it stands in for.
    History(Covered),
    /// The ending of a turn.
    Footer,
}

impl Row {
    pub fn is_prompt(&self) -> bool {
        matches!(&self.kind, Kind::Input(input) if !input.injected)
    }

    pub fn is_only_reasoning(&self) -> bool {
        matches!(&self.kind, Kind::Reply(reply) if reply.text.is_empty() && !reply.reasoning.is_empty())
    }

    /// Whether it is something that the agent said or did. The rest of a run only goes with those.
    pub fn is_answer(&self) -> bool {
        matches!(self.kind, Kind::Reply(_) | Kind::Call(_)) && !self.is_only_reasoning()
    }

    /// Whether more of it is still to come.
    pub fn is_streaming(&self) -> bool {
        match &self.kind {
            Kind::Input(input) => input.streaming,
            Kind::Reply(reply) => reply.is_streaming(),
            Kind::Call(call) => call.is_being_written(),
            _ => false,
        }
    }

    pub(super) fn item(&self) -> Item {
        match self.kind {
            Kind::Input(_) => Item::Input,
            Kind::Reply(_) => Item::Reply,
            Kind::Call(_) => Item::Call,
            Kind::Approval(_) => Item::Approval,
            Kind::Custom(_) => Item::Custom,
            Kind::History(_) => Item::History,
            Kind::Footer => Item::Turn,
        }
    }
}

/// Why a row is gone.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Removal {
    /// Its producer took it back, as for a retry.
    Withdrawn,
    /// A list of the messages left it out, after its run was over.
    Unlisted,
    /// It was rewound or deleted. Its producer may not know that yet, and go on writing to it.
    Undone,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Rows {
    all: Vec<Result<Row, Removal>>,
    by_message: Index,
    /// Each message that was deleted, with the count of runs at that time.
    pub deleted: HashMap<String, u64>,
}

impl Rows {
    pub fn next(&self) -> RowId {
        RowId(self.all.len())
    }

    pub fn get(&self, row: RowId) -> Option<&Row> {
        self.all.get(row.0)?.as_ref().ok()
    }

    pub fn get_mut(&mut self, row: RowId) -> Option<&mut Row> {
        self.all.get_mut(row.0)?.as_mut().ok()
    }

    pub fn kind_mut(&mut self, row: RowId) -> Option<&mut Kind> {
        Some(&mut self.get_mut(row)?.kind)
    }

    /// The rows that are left of those from `first` up to `end`.
    pub fn between(
        &self,
        first: RowId,
        end: RowId,
    ) -> impl DoubleEndedIterator<Item = (RowId, &Row)> {
        (first.0..end.0).filter_map(|row| Some((RowId(row), self.get(RowId(row))?)))
    }

    pub fn depend(&mut self, row: RowId, on: RowId) {
        if let Some(owner) = self.get_mut(on) {
            owner.dependents.push(row);
        }
    }
}

/// Rows by an id that a producer may use more than once, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index(HashMap<Box<str>, SmallVec<[RowId; 2]>>);

impl Index {
    pub fn get(&self, id: &str) -> &[RowId] {
        self.0.get(id).map_or(&[], SmallVec::as_slice)
    }

    pub fn insert(&mut self, id: &str, row: RowId) {
        match self.0.get_mut(id) {
            Some(rows) => rows.insert(rows.partition_point(|other| *other < row), row),
            None => _ = self.0.insert(id.into(), smallvec![row]),
        }
    }

    pub fn remove(&mut self, id: &str, row: RowId) {
        let Some(rows) = self.0.get_mut(id) else { return };
        if let Ok(index) = rows.binary_search(&row) {
            rows.remove(index);
        }
        if rows.is_empty() {
            self.0.remove(id);
        }
    }
}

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
