//! How much of the latest response the log has had. That tells an item which repeats it from a new one.

use serde::{Deserialize, Serialize};

use super::twins::Twins;
use crate::{
    conversation::CallState,
    event::RowId,
    ledger::Ledger,
    vocabularies::{
        chat_completions,
        responses::{self, Context},
    },
};

#[derive(Serialize, Deserialize)]
#[serde(default)]
pub(in crate::vocabularies) struct State {
    pub(super) responses: responses::State,
    pub(super) chat: chat_completions::State,
    pub(super) stage: Stage,
    pub(super) twins: Twins,
    /// The log marks where each response begins.
    pub(super) has_starts: bool,
    /// The replies before this row have been given their agent's name.
    pub(super) named: RowId,
}

impl Default for State {
    fn default() -> Self {
        let (responses, chat) = (responses::State::wrapped(), chat_completions::State::wrapped());
        let (stage, twins, named) = Default::default();
        Self { responses, chat, stage, twins, has_starts: false, named }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Stage {
    /// Whatever the model writes next is a new response.
    #[default]
    Between,
    /// It has begun in the events of the Responses API, which have yet to end it.
    Streaming,
    /// It comes in Chat Completions chunks, which have all of it.
    Chunks,
    /// Only its deltas are logged, in answer to this many prompts. The whole items are still to come.
    Deltas { exchange: u64 },
    /// It has come whole, with so many messages that no item has repeated yet.
    Whole { messages: usize },
    /// Its items are all that there is of it.
    Items { turn: u64, context: Context },
}

impl State {
    pub(super) fn enter(&mut self, stage: Stage) {
        (self.stage, self.twins) = (stage, Twins::default());
    }

    /// Ends a response that nothing of its own will end.
    pub(super) fn leave(&mut self, ledger: &mut Ledger<'_>) {
        if let Stage::Deltas { .. } = self.stage {
            self.responses.close(ledger);
        }
        self.enter(Stage::Between);
    }
}

/// Whether a response may have this id. Some providers give the same to all.
pub(super) fn is_unused(id: &str, ledger: &Ledger<'_>) -> bool {
    !ledger.rows_of(id).rev().any(|(row, _)| ledger.owns(row)) && !ledger.is_deleted(id)
}

pub(super) fn state_of(call_id: &str, ledger: &Ledger<'_>) -> Option<CallState> {
    Some(ledger.call(ledger.find_call(call_id)?)?.state)
}
