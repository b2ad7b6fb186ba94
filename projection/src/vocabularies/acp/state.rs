//! What is remembered of a connection, from one message to the next.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{messages::Messages, sessions::Sessions};
use crate::{
    event::{ApprovalOption, RowId},
    ledger::Ledger,
};

#[derive(Default, Serialize, Deserialize)]
pub(in crate::vocabularies) struct State {
    pub(super) requests: Requests,
    pub(super) sessions: Sessions,
    pub(super) turn: Turn,
    pub(super) messages: Messages,
    pub(super) calls: Calls,
    /// The id of the latest compaction, and its summary.
    pub(super) compaction: Option<(String, String)>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Requests {
    /// The log has the client's side too.
    pub has_client: bool,
    pub has_prompts: bool,
    /// The conversation's unanswered prompts. The first is the open turn's, and the others wait.
    pub prompts: VecDeque<String>,
    /// The prompts to other sessions, each with its session.
    #[serde(serialize_with = "crate::stored::sorted")]
    pub other_prompts: HashMap<String, String>,
    #[serde(serialize_with = "crate::stored::sorted")]
    pub permissions: HashMap<String, Vec<ApprovalOption>>,
    /// The request that opens a session, and whether the log has any history that it replays.
    pub load: Option<(String, bool)>,
    #[serde(serialize_with = "crate::stored::sorted")]
    pub steering: HashMap<String, Steering>,
    #[serde(serialize_with = "crate::stored::sorted_set")]
    pub others: HashSet<String>,
}

/// A steering request that has no response yet.
#[derive(Serialize, Deserialize)]
pub(super) struct Steering {
    pub session: Option<String>,
    pub id: Option<String>,
    pub content: Value,
    /// An echo of it would be this row or a later one.
    pub first_row: RowId,
}

impl Requests {
    pub fn is_repeating_history(&self) -> bool {
        matches!(self.load, Some((_, true)))
    }

    /// Says whether a response with this id may end the open turn, and forgets its prompt.
    pub fn answer_prompt(&mut self, id: &str) -> bool {
        match self.prompts.iter().position(|prompt| prompt == id) {
            Some(index) => self.prompts.drain(..=index).count() > 0,
            None => self.prompts.is_empty(),
        }
    }

    pub fn is_prompt(&self, id: &str) -> bool {
        self.prompts.iter().any(|prompt| prompt == id)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Turn {
    /// The run that a logged `session/prompt` began, and the one that was cancelled.
    pub prompted: Option<u64>,
    pub cancelled: Option<u64>,
    /// The count of prompts when the last turn ended.
    pub ended_at: Option<u64>,
}

impl Turn {
    pub fn start(&mut self, ledger: &mut Ledger<'_>) {
        ledger.start_turn();
        self.prompted = Some(ledger.turn_id());
    }

    pub fn cancel(&mut self, ledger: &Ledger<'_>) {
        self.cancelled = ledger.is_turn_open().then(|| ledger.turn_id()).or(self.cancelled);
    }

    pub fn is_prompted(&self, ledger: &Ledger<'_>) -> bool {
        ledger.is_turn_open() && self.prompted == Some(ledger.turn_id())
    }

    /// Whether what comes now is the rest of the turn that has ended. An agent may report on its calls
    /// after a cancel, and where prompts are logged, only a prompt begins a turn.
    pub fn is_late(&self, is_text: bool, ledger: &Ledger<'_>) -> bool {
        let run = Some(ledger.turn_id());
        let is_closed = self.prompted == run || (self.cancelled == run && !is_text);
        ledger.is_late_response() || (is_closed && self.ended_at == Some(ledger.exchange()))
    }
}

/// What has been told of the calls of one run.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Calls {
    pub run: u64,
    #[serde(serialize_with = "crate::stored::sorted")]
    pub known: HashMap<RowId, Known>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Known {
    pub has_name: bool,
    pub has_input: bool,
    pub in_progress: bool,
    /// Content that has not been given as output, or that comes in chunks. It stays unless replaced.
    pub content: Option<String>,
    /// Whether the card shows `content` as its result.
    pub is_content_shown: bool,
}

impl Calls {
    pub fn of(&mut self, row: RowId, is_new: bool, ledger: &Ledger<'_>) -> &mut Known {
        if self.run != ledger.turn_id() {
            *self = Self { run: ledger.turn_id(), ..Self::default() };
        }
        // Late news of an earlier run's call must not replace what that was given.
        let earlier = || Known { has_name: !is_new, has_input: !is_new, ..Known::default() };
        self.known.entry(row).or_insert_with(earlier)
    }
}
