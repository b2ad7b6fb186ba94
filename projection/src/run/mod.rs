//! A run: the work of one agent, as a value. It holds all that is needed to read that agent's next
//! event, and nothing of it is shared with another run.
//!
//! A run may have several turns, one after the other. A writer that takes it over inherits what it has
//! left open, since the next turn may finish a call or a message that the last one began.

mod late;
mod routing;

use std::{
    any::Any,
    collections::{BTreeMap, BTreeSet},
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub use self::routing::Role;
pub(crate) use self::{
    late::{Closed, Late},
    routing::Routes,
};
use crate::{
    conversation::{RunId, VocabularyId},
    entry::WriterId,
    event::{RowId, Timing, TurnFacts, TurnOutcome},
};

/// What a vocabulary remembers, with its type erased.
pub(crate) type Memory = Box<dyn Any + Send + Sync>;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Run {
    pub id: RunId,
    /// How many writers have begun or joined its turn. There are two if one marks it and one fills it.
    pub writers: usize,
    /// The writer that has logged `run/claim`, and not yet `run/end`.
    pub claimant: Option<WriterId>,
    /// By vocabulary. Only a vocabulary can encode its own, so a checkpoint holds these apart.
    #[serde(skip)]
    pub memories: Vec<Option<Memory>>,
    pub state: State,
    /// The open turn, or else the last.
    pub turn: Turn,
    pub open: OpenRows,
    /// What may still come from the worker of a turn that was ended under it.
    pub closed: Closed,
    /// The conversation's count of prompts, as of the last that this run has heard.
    pub exchange: u64,
    /// A prompt has come since the last turn ended.
    pub is_prompted: bool,
    /// Set if the last turn ended waiting, and no prompt has come since. The next turn therefore goes
    /// on with the same work.
    pub waited: Option<Wait>,
    /// Rows from here on that belong to no turn yet are the next turn's.
    pub early_rows: RowId,
    /// The latest reply, call or footer.
    pub last_output: Option<RowId>,
    pub last_reply: Option<RowId>,
    /// The first row after the latest result of a call.
    pub after_results: RowId,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum State {
    #[default]
    Closed,
    Open,
    /// The turn has ended with this outcome, but its producer may go on.
    Paused(TurnOutcome),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Wait {
    Person,
    Client,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Turn {
    /// 0 before the first.
    pub id: u64,
    pub number: u64,
    /// Whether its producer gave that number.
    pub is_numbered: bool,
    /// Whether its producer said that it began.
    pub is_announced: bool,
    /// It began with no mark, and will have none at its end.
    pub is_unmarked: bool,
    /// Whether a turn of another vocabulary that starts now is this same turn.
    pub wraps: bool,
    /// The first row that was added after it began, and the same for the turn before.
    pub first_row: RowId,
    pub previous_first_row: RowId,
    /// An unused anchor just before its first node.
    pub anchor: u64,
    pub step: Option<u64>,
    /// The number of its latest step.
    pub steps: u64,
    pub timing: Timing,
    /// The message that it writes, where it is one message.
    pub message: Option<Box<str>>,
    pub facts: TurnFacts,
    pub footer: Option<RowId>,
    /// The vocabulary and the first row of the model's response that is being written.
    pub response: Option<(VocabularyId, RowId)>,
    /// The calls that the latest response has left for the client.
    pub client_calls: Vec<RowId>,
    /// Whether the chat has been told that its responses overlap.
    pub has_overlap: bool,
    pub agent: Agent,
    pub subagents: HashMap<String, Agent>,
}

/// What one agent has done in a turn.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Agent {
    /// Its latest call, and the latest that it has finished writing.
    pub last_call: Option<RowId>,
    pub last_written: Option<RowId>,
    /// A subagent's replies and calls.
    pub rows: Vec<RowId>,
}

/// The rows that a run has left open, in sets by what ends them. So an event visits only those that
/// it changes.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct OpenRows {
    pub inputs: BTreeSet<RowId>,
    pub replies: BTreeSet<RowId>,
    /// The calls that the next end of a step or turn decides.
    pub calls: BTreeSet<RowId>,
    pub handed_over: BTreeSet<RowId>,
    /// The pending approvals, by the vocabulary that asked.
    pub approvals: BTreeMap<VocabularyId, BTreeSet<RowId>>,
}

impl OpenRows {
    pub fn forget(&mut self, row: RowId) {
        let sets = [&mut self.inputs, &mut self.replies, &mut self.calls, &mut self.handed_over];
        sets.into_iter().chain(self.approvals.values_mut()).for_each(|set| _ = set.remove(&row));
    }

    pub fn has_approvals(&self) -> bool {
        self.approvals.values().any(|rows| !rows.is_empty())
    }
}

impl Run {
    pub fn open_turn(&self) -> Option<u64> {
        (self.state == State::Open).then_some(self.turn.id)
    }

    /// Whether the agent has said or done anything since its latest turn began.
    pub fn has_output(&self) -> bool {
        self.last_output >= Some(self.turn.first_row)
    }

    /// Takes the news that a person has sent something. What follows is the answer to that.
    pub fn hear_prompt(&mut self, exchange: u64) {
        (self.exchange, self.waited, self.is_prompted) = (exchange, None, true);
        self.move_on();
    }

    /// The conversation has gone past the last turn, which can no longer resume.
    pub fn move_on(&mut self) {
        self.closed.pass();
        if let State::Paused(_) = self.state {
            (self.state, self.turn.steps) = (State::Closed, 0);
        }
    }

    pub fn memory(&mut self, vocabulary: VocabularyId) -> &mut Option<Memory> {
        if self.memories.len() <= vocabulary {
            self.memories.resize_with(vocabulary + 1, || None);
        }
        &mut self.memories[vocabulary]
    }
}

impl Turn {
    pub fn agent(&self, id: Option<&str>) -> Option<&Agent> {
        id.map_or(Some(&self.agent), |id| self.subagents.get(id))
    }

    pub fn agent_mut(&mut self, id: Option<&str>) -> &mut Agent {
        match id {
            Some(id) => self.subagents.entry(id.into()).or_default(),
            None => &mut self.agent,
        }
    }
}
