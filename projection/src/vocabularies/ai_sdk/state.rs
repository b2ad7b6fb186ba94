//! What is remembered of a message, from one chunk to the next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::usage::Counts;
use crate::{conversation::Spot, event::RowId, ledger::Ledger};

/// Bounds what is remembered of the parts of responses that overlap.
pub(super) const MOST_RIVALS: usize = 64;

/// Where the stream is in its message. Chunks do not say which message or step they are part of.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::vocabularies) struct State {
    pub(super) message_id: Option<String>,
    pub(super) metadata: Option<Value>,
    pub(super) parts: Parts,
    pub(super) data: DataParts,
    /// The ledger's count of prompts at the last chunk. Another prompt begins another message.
    pub(super) exchange: u64,
    /// The first row that may be the current step's. A call's id names it only within its step.
    pub(super) step_from: RowId,
    /// A step is under way or a prompt has come, so a `start` with no id is another response.
    pub(super) mid_step: bool,
    /// The latest run that has had a `start`, and whether there has been one since the last prompt.
    pub(super) started_turn: u64,
    pub(super) has_started: bool,
    /// The first row since the last prompt or the end of the last response.
    pub(super) response_from: RowId,
    #[serde(default)]
    pub(super) counts: Counts,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Parts {
    /// The reply that the next part joins, until something of another kind comes between.
    pub reply: Option<RowId>,
    /// The parts in `reply` so far.
    pub slots: u64,
    pub open: Vec<OpenPart>,
    /// Those that were open when another response started. Usually that is a retry, and no more of
    /// them comes. If more does, two responses are being written at once.
    pub cut_off: Vec<OpenPart>,
    /// The ids that two parts have had at once.
    pub doubled: Vec<String>,
    /// Whether a response has started before the last had finished.
    pub has_rival: bool,
}

/// A part's id means something only while the part is open.
#[derive(Serialize, Deserialize)]
pub(super) struct OpenPart {
    pub id: String,
    pub reasoning: bool,
    pub reply: RowId,
    pub slot: u64,
    /// Whether it had a start of its own, so that the next part with its id would have one too.
    pub is_announced: bool,
}

impl Parts {
    pub fn find(&self, id: &str, reasoning: bool) -> Option<usize> {
        self.open.iter().rposition(|part| part.reasoning == reasoning && part.id == id)
    }

    pub fn end(&mut self, id: &str, reasoning: bool, ledger: &mut Ledger<'_>) {
        let Some(part) = self.find(id, reasoning).map(|index| self.open.remove(index)) else {
            return;
        };
        // The answer follows its reasoning in the same reply, which should not flicker meanwhile.
        if !reasoning || self.reply != Some(part.reply) {
            self.end_if_idle(part.reply, ledger);
        }
    }

    /// Makes the next part begin a new reply.
    pub fn seal(&mut self, ledger: &mut Ledger<'_>) {
        if let Some(reply) = self.reply.take() {
            self.end_if_idle(reply, ledger);
        }
    }

    pub fn end_if_idle(&self, reply: RowId, ledger: &mut Ledger<'_>) {
        if self.open.iter().all(|part| part.reply != reply) {
            ledger.end_reply(reply);
        }
    }

    /// Leaves the replies as they are, for the end of the turn to settle.
    pub fn leave_reply(&mut self) {
        self.reply = None;
    }

    pub fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// Sets the open parts aside, since another response starts.
    pub fn set_aside(&mut self) {
        self.has_rival = true;
        self.cut_off.extend(self.open.drain(..).filter(|part| part.is_announced));
        self.cut_off.drain(..self.cut_off.len().saturating_sub(MOST_RIVALS));
    }

    pub fn take_cut_off(&mut self, id: &str, reasoning: bool) -> Option<OpenPart> {
        let is_it = |part: &OpenPart| part.reasoning == reasoning && part.id == id;
        self.cut_off.iter().rposition(is_it).map(|index| self.cut_off.remove(index))
    }

    pub fn forget_rivals(&mut self) {
        (self.cut_off, self.doubled, self.has_rival) = Default::default();
    }

    pub fn forget_open(&mut self) {
        self.reply = None;
        self.open.clear();
    }
}

/// A part's name and id.
pub(super) type Key = (String, String);

/// The data parts of the current message.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct DataParts {
    /// Each one's row, and its value as JSON.
    #[serde(with = "crate::stored::pairs")]
    pub parts: BTreeMap<Key, (RowId, String)>,
    /// The earlier values of those that were replaced after their response had ended. That is a late
    /// update, or else the next response writing ahead of its `start`. It shows as an update, and is
    /// undone if another message starts.
    #[serde(with = "crate::stored::pairs")]
    pub replaced_late: BTreeMap<Key, String>,
}

impl DataParts {
    pub fn stay_in_message(&mut self) {
        self.replaced_late.clear();
    }

    /// Begins a message that keeps the parts from `first` on, and those that were replaced late.
    pub fn begin_message(
        &mut self,
        first: RowId,
        message_id: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) {
        let parse = |json: &str| serde_json::from_str(json).unwrap_or_default();
        for (key, before) in std::mem::take(&mut self.replaced_late) {
            let Some((row, json)) = self.parts.get_mut(&key) else { continue };
            ledger.set_custom(*row, &key.0, &parse(&before));
            *row =
                ledger.add_custom(&ledger.position().to_string(), message_id, &key.0, &parse(json));
            ledger.keep_member(*row, Spot::MAIN, "id", &key.1.as_str().into());
        }
        self.parts.retain(|_, (row, _)| *row >= first);
    }
}
