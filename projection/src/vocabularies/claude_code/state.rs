//! What is remembered of a session, from one line to the next.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{plans::Plans, retractions::Lines, subagents::Subagents, transcript::Transcript};
use crate::{
    event::{Body, RowId},
    ledger::Ledger,
    vocabularies::{
        anthropic::{ContentBlock, Message, Stream},
        losses::Losses,
        overlap::Overlap,
    },
};

#[derive(Default, Serialize, Deserialize)]
pub(in crate::vocabularies) struct State {
    pub(super) turn: Turn,
    pub(super) replies: Replies,
    pub(super) prompts: Prompts,
    pub(super) subagents: Subagents,
    pub(super) plans: Plans,
    pub(super) transcript: Transcript,
    pub(super) lines: Lines,
    /// The `tool_result` blocks of this turn whose calls have not come yet, each with its structured copy.
    #[serde(serialize_with = "crate::stored::sorted")]
    pub(super) early_results: HashMap<String, (Value, Value)>,
    /// A person has named the session, which the model's title must not undo.
    pub(super) has_custom_title: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Turn {
    /// The run that an error or an interruption has ended. Its `result` will say so again.
    pub ended_early: Option<u64>,
    pub model: Option<String>,
    pub retry: Option<Retry>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Retry {
    pub id: String,
    pub attempt: u64,
    pub run: u64,
}

impl Turn {
    /// Notes that a request has got through to this model.
    pub fn hear_from(&mut self, model: Option<&str>, ledger: &mut Ledger<'_>) {
        if let Some(Retry { id, attempt, .. }) = self.retry.take_if(|it| it.run == ledger.turn_id())
        {
            ledger.report(Body::RetryStarted { id: &id, attempt });
        }
        ledger.report_model(model);
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Replies {
    pub main: Latest,
    #[serde(serialize_with = "crate::stored::sorted")]
    pub subagents: HashMap<String, Latest>,
    /// Hashes of the blocks that a transcript has had since its last prompt. Resuming repeats some.
    #[serde(serialize_with = "crate::stored::sorted_set")]
    pub blocks: HashSet<u64>,
}

/// An agent's latest message.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Latest {
    pub stream: Stream,
    pub first_row: RowId,
    pub run: u64,
    /// The CLI wrote it, and not the model.
    pub is_synthetic: bool,
    pub overlap: Overlap,
}

impl Replies {
    pub fn forget(&mut self, losses: &Losses<'_>) {
        if losses.touch(self.main.run, None) {
            self.forget_blocks();
        }
        for latest in self.subagents.values_mut().chain([&mut self.main]) {
            latest.stream.forget(latest.run, losses);
        }
    }

    pub fn forget_blocks(&mut self) {
        self.blocks = HashSet::default();
    }

    /// Takes back what a request had half written when it failed.
    pub fn withdraw_attempt(&mut self, ledger: &mut Ledger<'_>) {
        let Latest { stream, run, .. } = std::mem::take(&mut self.main);
        let first = stream.streaming_from().filter(|_| run == ledger.turn_id());
        for row in first.map(|first| ledger.own_rows_since(first)).unwrap_or_default() {
            if ledger.row(row).is_some_and(|row| row.is_streaming()) {
                ledger.withdraw(row);
            }
        }
    }

    pub fn of(&mut self, subagent: Option<&str>) -> &mut Latest {
        match subagent {
            Some(id) => self.subagents.entry(id.into()).or_default(),
            None => &mut self.main,
        }
    }

    pub fn is_new(&mut self, message: &Message<'_>, block: &ContentBlock<'_>) -> bool {
        let Some(id) = &message.id else { return true };
        let content = block.id.as_deref().or(block.text.as_deref()).unwrap_or_default();
        self.blocks.insert(xxh3_64_with_seed(content.as_bytes(), xxh3_64(id.as_bytes())))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Prompts {
    /// The id of the compaction whose summary is the next line, and the `uuid` of its own line.
    pub compaction: Option<(String, Option<String>)>,
    /// The command whose output may be the next line.
    pub command: Option<String>,
    /// The prompts before this row have been echoed already.
    pub unechoed_from: RowId,
}
