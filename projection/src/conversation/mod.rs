//! What has been said: the rows of a conversation and their order, with its calls and approvals.
//! These are only records, which checkpoints hold. The `ledger` has the rules.

pub(crate) mod approvals;
pub(crate) mod calls;
mod fingerprint;
pub(crate) mod history;
mod ids;
mod order;
pub(crate) mod rows;
pub(crate) mod versions;

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use self::calls::Calls;
pub(crate) use self::{
    calls::CallState,
    fingerprint::Fingerprint,
    history::{Span, Spot},
    ids::{RunId, VocabularyId},
    order::{Order, Place},
    rows::{Kind, Row},
};
use crate::event::{RowId, Tags, Usage};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Conversation {
    pub rows: rows::Rows,
    pub calls: Calls,
    pub approvals: approvals::Approvals,
    pub versions: versions::Versions,
    /// The `meta` of each message that has any, as JSON.
    pub meta: HashMap<Box<str>, Arc<str>>,
    /// Each change is checked against these. What is stored has them only in the `session` node.
    #[serde(skip)]
    pub tags: Tags,
    /// The prompts that a turn of this log answers.
    pub prompts: BTreeSet<RowId>,
    /// Counts the prompts that were logged as they were sent.
    pub exchange: u64,
    /// Every turn that has begun. A turn's *id* is its place here, from 1. Its *number* is what
    /// viewers see, and a producer may choose that.
    pub turns: Vec<TurnRecord>,
    pub last_number: u64,
    /// Whether a producer has said that a turn began.
    pub has_announced_turn: bool,
    /// The tokens of all its turns.
    pub tokens: Usage,
    /// The length of the events that vocabularies have read.
    pub log_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TurnRecord {
    /// The vocabulary that marks it.
    pub vocabulary: VocabularyId,
    /// The turn that viewers see: itself, or the shared turn that it is a part of.
    pub whole: u64,
    /// A hash of the name that its run or lane was claimed with.
    pub name: Option<u32>,
    /// All its rows are among these. While it is open, the end is [`RowId::DISCARDED`].
    pub rows: Range<RowId>,
}

impl Conversation {
    /// Gives a row its place again, and lists it wherever it is looked for.
    pub fn put_back(&mut self, id: RowId, row: Row, is_answered_here: bool) {
        let Some(place) = self.rows.all.get_mut(id.0) else { return };
        if let Some(message_id) = &row.message {
            self.rows.by_message.insert(message_id, id);
        }
        match &row.kind {
            Kind::Input(_) if is_answered_here => _ = self.prompts.insert(id),
            Kind::Call(call) => {
                let Calls { cards, nested, undone, .. } = &mut self.calls;
                if call.is_nested() { nested } else { cards }.insert(&row.id, id);
                undone.remove(&*row.id);
            }
            Kind::Unshown => _ = self.rows.unshown.insert(id),
            _ => {}
        }
        *place = Ok(row);
    }

    /// The row, whether it shows or has been set aside.
    pub fn kept_row(&self, row: RowId) -> Option<&Row> {
        self.rows.get(row).or_else(|| Some(&self.rows.aside.get(&row)?.row))
    }

    pub fn turn(&self, id: u64) -> Option<&TurnRecord> {
        self.turns.get(usize::try_from(id.checked_sub(1)?).ok()?)
    }

    pub fn turn_mut(&mut self, id: u64) -> Option<&mut TurnRecord> {
        self.turns.get_mut(usize::try_from(id.checked_sub(1)?).ok()?)
    }

    pub fn whole_of(&self, turn: u64) -> u64 {
        self.turn(turn).map_or(turn, |turn| turn.whole)
    }

    pub fn is_open(&self, turn: u64) -> bool {
        self.turn(turn).is_some_and(|turn| turn.rows.end == RowId::DISCARDED)
    }

    pub fn turns_begun(&self) -> u64 {
        self.turns.len() as u64
    }

    /// An estimate of the memory that it takes.
    pub fn bytes(&self) -> usize {
        const BYTES_PER_ROW: usize = 450;
        self.rows.next().0 * BYTES_PER_ROW + self.rows.aside_bytes + self.versions.bytes()
    }
}
