//! All that is known of a context apart from its state.

use std::num::NonZeroU64;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::{
    conversation::{Place, RunId},
    event::RowId,
    node::Location,
    selection::Target,
};

/// A context's index in the store. It never changes.
pub(crate) type SlotId = usize;

/// One context. A removed one stays as a tombstone, for viewers that still hold its node.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub definition: usize,
    pub target: Target,
    pub id: CompactString,
    /// How many earlier contexts of the definition had this id.
    pub reuse: u32,
    pub owner: Owner,
    /// The `messageId` of its node.
    pub message: Option<Box<str>>,
    pub turn: Option<u64>,
    pub step: Option<u64>,
    /// Its subagent and its lane. Few have either.
    pub names: Option<Box<[Option<String>; 2]>>,
    /// The run that it began in.
    pub run: RunId,
    pub anchor: u64,
    /// When it began, in Unix milliseconds.
    pub at: Option<NonZeroU64>,
    /// Whether it has ever had a file that is too large for a preview.
    pub has_file: bool,
    /// The revisions at which it began, last changed, and last changed its anchor.
    pub born: u64,
    pub changed: u64,
    pub moved: u64,
}

/// Where a node sorts and when it changed, whether a context or a message has it.
#[derive(Clone, Copy)]
pub(crate) struct Stamp {
    pub target: Target,
    pub definition: usize,
    pub anchor: u64,
    pub born: u64,
    pub changed: u64,
    pub moved: u64,
}

impl Slot {
    pub fn stamp(&self) -> Stamp {
        let Self { target, definition, anchor, born, changed, moved, .. } = *self;
        Stamp { target, definition, anchor, born, changed, moved }
    }

    pub fn row(&self) -> Option<RowId> {
        if let Owner::Row(row) = self.owner { Some(row) } else { None }
    }

    pub fn location(&self) -> Location {
        let [subagent, lane] = self.names.as_deref().cloned().unwrap_or_default();
        Location { turn: self.turn, step: self.step, subagent, lane }
    }
}

/// What a context belongs to, and so what removes it when the conversation is edited.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Owner {
    /// It shows this row of the ledger, which retracts it.
    Row(RowId),
    /// It is another chat node, such as a plan or a plugin's. It goes with its place in the chat,
    /// with its message, or with the turn that it began in, if that is not 0.
    Conversation { turn: u64 },
    /// It is a notice about the log, or is outside the chat. It stays.
    Session,
}

impl Owner {
    /// What a chat node with this owner is to the conversation's order.
    pub fn place(self) -> Place {
        match self {
            Self::Row(row) => Place::Row(row),
            Self::Conversation { turn } => Place::Node { turn },
            Self::Session => Place::Flaw,
        }
    }
}
