//! The rows of the conversation, and which of them make up each message.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    approvals::Approval, calls::Call, history::Covered, index::Index, inputs::Input,
    removal::Removal, replies::Reply,
};
use crate::{
    event::{Item, RowId},
    formats::ledger::voice::Voice,
};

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

    pub(in crate::formats::ledger) fn item(&self) -> Item {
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

#[derive(Default, Serialize, Deserialize)]
pub(in crate::formats::ledger) struct Rows {
    pub all: Vec<Result<Row, Removal>>,
    pub by_message: Index,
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
