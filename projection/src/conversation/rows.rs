//! The rows of the conversation, and which of them make up each message.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use compact_str::CompactString;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    approvals::Approval,
    calls::Call,
    fingerprint::Fingerprint,
    ids::{Index, RunId, VocabularyId},
};
use crate::event::{Item, RowId};

/// One thing that has a node of its own, or a call nested in one.
#[derive(Serialize, Deserialize)]
pub(crate) struct Row {
    /// The `id` of its node.
    pub id: CompactString,
    pub message: Option<Box<str>>,
    pub subagent: Option<Box<str>>,
    /// The vocabulary that wrote it.
    pub vocabulary: VocabularyId,
    pub run: RunId,
    /// The id of the turn that it belongs to, or 0. For a prompt, that is the turn which answers it.
    pub turn: u64,
    /// How many prompts had been logged when it began.
    pub exchange: u64,
    /// The rows that go when it goes: a call's approvals, nested calls and shortened results.
    pub dependents: SmallVec<[RowId; 2]>,
    pub kind: Kind,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Kind {
    Input(Box<Input>),
    Reply(Box<Reply>),
    Call(Box<Call>),
    Approval(Box<Approval>),
    /// A value of the application's own, and its name.
    Custom(String),
    /// A message that only the model sees.
    Unshown,
    /// The ending of a turn.
    Footer,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Input {
    pub injected: bool,
    pub text: Fingerprint,
    pub streaming: bool,
    pub source: Option<Box<str>>,
    /// A hash of its attachments.
    pub files: u64,
    /// How many turns had begun before it was written.
    pub turns_before: u64,
    /// It came while a turn was answering something else, so that turn is no answer to it.
    pub queued: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub has_ended: bool,
    pub text: Fingerprint,
    pub reasoning: Fingerprint,
}

impl Reply {
    pub fn content(&self, reasoning: bool) -> &Fingerprint {
        if reasoning { &self.reasoning } else { &self.text }
    }
}

/// Why a row is gone.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Removal {
    /// Its producer took it back, as for a retry.
    Withdrawn,
    /// A list of the messages left it out, after its turn was over.
    Unlisted,
    /// It was set aside, discarded or deleted. Its producer may not know that yet, and go on writing to it.
    Undone,
}

impl Row {
    /// Stands for the id of a turn that has yet to begin.
    pub const NEXT_TURN: u64 = u64::MAX;

    pub fn is_prompt(&self) -> bool {
        matches!(&self.kind, Kind::Input(input) if !input.injected)
    }

    pub fn is_only_reasoning(&self) -> bool {
        matches!(&self.kind, Kind::Reply(reply) if reply.text.is_empty() && !reply.reasoning.is_empty())
    }

    /// Whether it is something that the agent said or did. The rest of a turn only goes with those.
    pub fn is_answer(&self) -> bool {
        matches!(self.kind, Kind::Reply(_) | Kind::Call(_)) && !self.is_only_reasoning()
    }

    /// Whether more of it is still to come.
    pub fn is_streaming(&self) -> bool {
        match &self.kind {
            Kind::Input(input) => input.streaming,
            Kind::Reply(reply) => !reply.has_ended,
            Kind::Call(call) => call.is_being_written(),
            _ => false,
        }
    }

    /// What definitions know it as, if they know of it.
    pub fn item(&self) -> Option<Item> {
        Some(match &self.kind {
            Kind::Input(_) => Item::Input,
            Kind::Reply(_) => Item::Reply,
            Kind::Call(call) if !call.is_nested() => Item::Call,
            Kind::Approval(_) => Item::Approval,
            Kind::Custom(_) => Item::Custom,
            Kind::Footer => Item::Turn,
            Kind::Call(_) | Kind::Unshown => return None,
        })
    }
}

/// A row that an edit has taken out of the chat, with what it needs to go back. No rule but those of
/// versions looks at these, so to the others it is as good as deleted.
#[derive(Serialize, Deserialize)]
pub(crate) struct AsideRow {
    pub row: Row,
    /// `None` if it has no node.
    pub anchor: Option<u64>,
    /// Whether it was among the conversation's `prompts`.
    pub is_answered_here: bool,
    /// The `meta` of its message, if it was the last of that to leave.
    pub meta: Option<Arc<str>>,
}

impl AsideRow {
    fn bytes(&self) -> usize {
        2 * size_of::<Self>() + self.meta.as_deref().map_or(0, str::len)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Rows {
    pub all: Vec<Result<Row, Removal>>,
    pub by_message: Index,
    /// Those that only the model sees. They have no anchor to be found by.
    pub unshown: BTreeSet<RowId>,
    pub aside: BTreeMap<RowId, AsideRow>,
    pub aside_by_message: Index,
    /// The memory that those take beyond that of a row which shows.
    pub aside_bytes: usize,
    /// Each message that was deleted, with the count of turns at that time.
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

    /// The same, whether it shows or has been set aside.
    pub fn kept_mut(&mut self, row: RowId) -> Option<&mut Row> {
        let aside = self.aside.get_mut(&row).map(|aside| &mut aside.row);
        aside.or(self.all.get_mut(row.0)?.as_mut().ok())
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

    pub fn put_aside(&mut self, id: RowId, aside: AsideRow) {
        if let Some(message_id) = &aside.row.message {
            self.aside_by_message.insert(message_id, id);
        }
        self.aside_bytes += aside.bytes();
        self.aside.insert(id, aside);
    }

    pub fn take_aside(&mut self, id: RowId) -> Option<AsideRow> {
        let aside = self.aside.remove(&id)?;
        self.aside_bytes -= aside.bytes();
        if let Some(message_id) = &aside.row.message {
            self.aside_by_message.remove(message_id, id);
        }
        Some(aside)
    }

    pub fn depend(&mut self, row: RowId, on: RowId) {
        if let Some(owner) = self.get_mut(on) {
            owner.dependents.push(row);
        }
    }
}
