//! The events of a settled log. Users store them, so a later release must read all that this one writes,
//! and that goes for each type in them too: a new field needs a default, and none may be renamed.
//!
//! Rows, messages, turns and anchors keep their numbers. A history makes ids of some, and vocabularies
//! remember others.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    conversation::{
        CallState, Fingerprint,
        approvals::ApprovalState,
        history::{Note, Sort, Unshown},
        rows::Removal,
    },
    entry::Origin,
    event::{Format, RowId, RunState, Shape, Tokens, TurnOutcome, Usage},
    fold::envelopes::Envelopes,
    intake::numbering::SettledCount,
    run::Writer,
    stored::is_default,
};

pub(super) const VERSION: u64 = 1;

/// A struct whose members are left out where they have their defaults.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(super) struct $name {
            $($(#[$about])* #[serde(skip_serializing_if = "is_default")] pub $field: $type,)*
        }
    };
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", content = "data")]
pub(super) enum Record {
    #[serde(rename = "settled/start")]
    Start(Start),
    #[serde(rename = "settled/row")]
    Row(Box<RowRecord>),
    #[serde(rename = "settled/node")]
    Node(Box<NodeRecord>),
    #[serde(rename = "settled/end")]
    End(Box<End>),
}

record! {
    Start {
        version: u64,
        /// The count of events that the log had. The records add nothing to it.
        position: u64,
        last_anchor: u64,
    }
}

record! {
    RowRecord {
        /// Why each of the rows just before this one is gone.
        removed: Vec<Removal>,
        row: RowId,
        id: String,
        message: Option<String>,
        subagent: Option<String>,
        /// The name of its vocabulary.
        by: String,
        run: RunRecord,
        /// The id of its turn, unless that has yet to begin.
        turn: Option<u64>,
        exchange: u64,
        /// The earlier row that it goes with, as an approval goes with its call.
        part_of: Option<RowId>,
        aside: bool,
        /// The `meta` of its message, as JSON.
        meta: Option<String>,
        is: KindRecord,
        node: Option<NodeRecord>,
        /// The next messages of the model's history, none of which has a later row than this.
        history: Vec<MessageRecord>,
    }
}

/// A run's count, and whether it is beside the main one.
pub(super) type RunRecord = (u32, bool);

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum KindRecord {
    Input(InputRecord),
    Reply(ReplyRecord),
    Call(CallRecord),
    Approval(ApprovalRecord),
    Custom(String),
    #[default]
    Unshown,
    Footer,
}

record! {
    InputRecord {
        injected: bool,
        source: Option<String>,
        text: TextHash,
        files: Hash,
        streaming: bool,
        turns_before: u64,
        queued: bool,
        answered_here: bool,
    }
}

record! {
    ReplyRecord {
        text: TextHash,
        reasoning: TextHash,
        streaming: bool,
    }
}

record! {
    CallRecord {
        name: String,
        state: Option<CallState>,
        asked: bool,
        result: Option<Hash>,
        card: Option<RowId>,
        arguments: TextHash,
        changed_in: u64,
        may_repeat: Option<RowId>,
    }
}

record! {
    ApprovalRecord {
        state: Option<ApprovalState>,
        call_id: Option<String>,
        call: Option<RowId>,
        question: Hash,
    }
}

/// It is written as text, since many programs that read JSON would round it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct Hash(pub u64);

impl From<Hash> for String {
    fn from(Hash(hash): Hash) -> Self {
        format!("{hash:x}")
    }
}

impl TryFrom<String> for Hash {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self)
    }
}

/// The length and hash of a text that is not empty.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct TextHash(Option<(usize, Hash)>);

impl From<Fingerprint> for TextHash {
    fn from(text: Fingerprint) -> Self {
        Self((!text.is_empty()).then(|| (text.bytes(), Hash(text.hash()))))
    }
}

impl From<TextHash> for Fingerprint {
    fn from(TextHash(text): TextHash) -> Self {
        text.map_or_else(Self::default, |(bytes, Hash(hash))| Self::from_parts(bytes, hash))
    }
}

record! {
    NodeRecord {
        kind: String,
        /// A row's node has these three from its row.
        id: String,
        message: Option<String>,
        run: RunRecord,
        /// How many nodes of its kind had its id before.
        reuse: u32,
        /// For a chat node that edits move, and that is no row: the id of its turn, or 0.
        in_turn: Option<u64>,
        aside: bool,
        anchor: u64,
        at: u64,
        turn: Option<u64>,
        step: Option<u64>,
        subagent: Option<String>,
        lane: Option<String>,
        has_file: bool,
        /// The state of its definition, or else how many of the entries after this are its plugin's events.
        state: Value,
        events: usize,
    }
}

record! {
    /// One that has no rows keeps its number, and the `seq` by which a compaction names it.
    MessageRecord {
        number: usize,
        sort: Option<Sort>,
        format: Option<Format>,
        seq: u64,
        anchor: u64,
        shape: Shape,
        rows: Vec<RowId>,
        /// Each with its row, slot and member. No slot stands for the whole row.
        notes: Vec<(RowId, Option<u64>, String, Note)>,
        stands_in: Option<StandInRecord>,
    }
}

record! {
    StandInRecord {
        content: Unshown,
        covers: Vec<usize>,
        stands_for: u64,
    }
}

record! {
    End {
        /// These two are in the start too, which a trim may have taken.
        position: u64,
        last_anchor: u64,
        /// As in a row's record, for what is left.
        removed: Vec<Removal>,
        history: Vec<MessageRecord>,
        /// The names of the vocabularies, by the numbers that `turns` and `runs` have for them.
        vocabularies: Vec<String>,
        turns: Vec<TurnEntry>,
        last_turn: u64,
        has_announced_turn: bool,
        exchange: u64,
        tokens: Usage,
        runs: Value,
        /// For each run, the JSON of what each vocabulary remembers.
        memories: Vec<BTreeMap<String, String>>,
        seq: SettledCount,
        envelopes: Envelopes,
        writers: Vec<WriterRecord>,
        /// Each with the count of turns at its deletion.
        deleted: BTreeMap<String, u64>,
        undone_calls: BTreeSet<String>,
        /// The calls that each message has the results of, and the approvals by their ids.
        results: BTreeMap<String, Vec<RowId>>,
        approvals: BTreeMap<String, Vec<RowId>>,
        /// By a call's id: the latest approval about it, and those that are pending.
        asked: BTreeMap<String, (RowId, BTreeSet<RowId>)>,
        forks: Vec<ForkRecord>,
        waiting_fork: Option<RowId>,
        version_counts: Vec<(u32, u64)>,
        trimmed: bool,
        /// Where the last run of bad entries began, and the position that would continue it.
        bad_entries: Option<(u64, u64)>,
        updated: Option<Origin>,
        milestones: Vec<MilestoneRecord>,
        charges: Vec<ChargeRecord>,
        charged_since: Option<Origin>,
    }
}

/// A turn's vocabulary, the turn that it is a part of, a hash of its run's name, and the range of its
/// rows, which has no end while it is open.
pub(super) type TurnEntry = (usize, u64, Option<u32>, RowId, Option<RowId>);

/// The state and outcome that it left, its turn, and the position and id of its entry.
pub(super) type MilestoneRecord = (RunState, Option<TurnOutcome>, Option<u64>, u64, Origin);

/// Its turn, model, tokens and outcome, and the position and id of its entry.
pub(super) type ChargeRecord =
    (Option<u64>, Option<Box<str>>, Tokens, Option<TurnOutcome>, u64, Origin);

record! {
    WriterRecord {
        name: String,
        count: SettledCount,
        standing: Writer,
    }
}

record! {
    ForkRecord {
        id: RowId,
        anchor: u64,
        first_row: RowId,
        versions: Vec<VersionRecord>,
    }
}

record! {
    VersionRecord {
        id: String,
        edit: String,
        prompt: RowId,
        began: u64,
        recency: u64,
        rows: Vec<RowId>,
        /// The anchors of its other nodes.
        nodes: Vec<u64>,
        blank: bool,
    }
}
