//! What the ledger tells of the model's history. Its text stays in the rows, so all that the history adds
//! is which rows make each message, and *notes* of what no row shows.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::event::{Attachment, Format, Layout, Original, Piece, RowId};

/// Begins an id that the history has made up for a message. The number of its first row follows.
pub(crate) const MADE_UP: &str = "foldgate:";

/// A change to the history. One that names a row which is in no message does nothing.
pub(crate) enum HistoryEdit<'a> {
    /// The row is a part of the message that has the row `joins`, or else begins one.
    Add {
        row: RowId,
        joins: Option<RowId>,
        heading: Heading,
    },
    /// These rows leave their messages, and make a new one.
    Regroup {
        rows: &'a [RowId],
        heading: Heading,
    },
    /// A call has a result, which takes the place of any before.
    Answer {
        call: RowId,
        heading: Heading,
        layout: Option<&'a Layout>,
    },
    /// An input has other content.
    Restate {
        row: RowId,
        layout: Option<&'a Layout>,
    },
    /// The row is a message that has no node.
    AddUnshown {
        row: RowId,
        heading: Heading,
        unshown: Unshown,
        replaces: Option<Replaces>,
    },
    Keep(Spot, Note),
    /// A block of a reply has been emptied.
    Clear {
        row: RowId,
        slot: u64,
    },
    Remove(RowId),
    /// The row leaves with its version, and keeps its notes.
    SetAside(RowId),
    Restore(RowId),
}

/// What is known of a message when it begins.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Heading {
    pub sort: Sort,
    /// The format that it was logged in.
    pub format: Option<Format>,
    /// The number by which a compaction names it.
    pub seq: u64,
    /// Where it sorts, or 0 if that is where its rows do.
    pub anchor: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Sort {
    Input,
    /// What the model wrote in answer to one request. `is_step` if its producer marked its start.
    Response {
        is_step: bool,
    },
    /// The same in native chunks, until a message settles them.
    Draft,
    /// That message. Its calls are whole, even before they run.
    Settled,
    Result,
    Unshown,
}

/// A system prompt, a summary, or a shorter copy of a result: something that only the model sees.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unshown {
    pub role: Role,
    pub is_injected: bool,
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// For a result, its call.
    pub call: Option<RowId>,
    /// The format whose provider has made this summary itself, and wants what it stands for sent anyway.
    pub ignored_by: Option<Format>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    #[default]
    User,
    System,
    Developer,
    Assistant,
}

/// The messages that another stands in for.
#[derive(Clone, Copy)]
pub(crate) enum Replaces {
    Span(Span),
    /// All that come before the message with this row, or with none, all so far.
    Before(Option<RowId>),
}

/// An inclusive span of the history, by the `seq` of its two ends.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Span {
    #[serde(alias = "startSeq")]
    pub start: u64,
    #[serde(alias = "endSeq")]
    pub end: u64,
}

/// What a note is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Spot {
    pub row: RowId,
    /// The block of a reply, or one of the constants below.
    pub slot: u64,
    /// The member that the note gives, or empty if it gives the whole object. Each member is a note
    /// of its own, so that news of one costs nothing for the others. `a/b` is a member of `a`.
    pub member: CompactString,
}

impl Spot {
    /// A call, an input or a custom value.
    pub const MAIN: u64 = 0;
    pub const RESULT: u64 = 1;
    pub const APPROVAL: u64 = 2;
    /// All of a row, or the message that it is in.
    pub const WHOLE: u64 = u64::MAX;

    pub fn new(row: RowId, slot: u64) -> Self {
        Self { row, slot, member: CompactString::default() }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Note {
    Original(Original),
    /// The parts of an input or a result.
    Pieces(Box<[Piece]>),
    /// The provider ran this call itself, and gave its result at this place in a reply.
    AnswerTo(RowId),
}

impl Note {
    pub fn bytes(&self) -> usize {
        let of_piece =
            |piece: &Piece| size_of::<Piece>() + piece.original.as_ref().map_or(0, Original::bytes);
        match self {
            Self::Original(original) => original.bytes(),
            Self::Pieces(pieces) => pieces.iter().map(of_piece).sum(),
            Self::AnswerTo(_) => 0,
        }
    }
}
