//! A run: the work of one agent, as a value. It holds all that is needed to read that agent's next
//! event, so that the entries of several runs can come in any order.
//!
//! Every session has a *main* run, which each new worker takes over with all that it has left open,
//! since the next turn may finish a call or a message that the last one began. A claim with `beside` or
//! `within` adds a *side* run: one that goes on beside the main one, or a lane.

mod keys;
mod late;
mod routing;
mod settled;
mod silence;

use std::{
    any::Any,
    collections::{BTreeMap, BTreeSet},
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub use self::routing::Role;
pub(crate) use self::{
    late::{Closed, Late},
    routing::{Due, Runs, Writer},
    silence::Silence,
};
use crate::{
    conversation::{RunId, VocabularyId},
    entry::WriterId,
    event::{Format, RowId, Timing, Tokens, TurnFacts, TurnOutcome, Usage},
};

/// What a vocabulary remembers, with its type erased.
pub(crate) type Memory = Box<dyn Any + Send + Sync>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Run {
    pub id: RunId,
    /// For a lane, the run that it is a lane of.
    pub parent: Option<RunId>,
    /// Shows as `location.lane`.
    pub name: Option<Box<str>>,
    /// The writer that claimed it, or else began its latest turn.
    pub writer: Option<WriterId>,
    /// How many writers have begun or joined its turn. There are two if one marks it and one fills it.
    pub writers: usize,
    /// The writer that has logged `run/claim`, and not yet `run/end`.
    pub claimant: Option<WriterId>,
    /// The first row that was added after the latest claim, and whether a turn has begun since.
    pub claimed_at: RowId,
    pub has_begun: bool,
    /// By vocabulary. Only a vocabulary can encode its own, so a checkpoint holds these apart.
    #[serde(skip)]
    pub memories: Vec<Option<Memory>>,
    pub state: State,
    /// The open turn, or else the last.
    pub turn: Turn,
    /// Set while lanes share its turn, which then stays open between its own parts.
    pub shared: Option<SharedTurn>,
    /// The tokens of the turn that viewers see, its lanes' included.
    pub usage: Option<Usage>,
    /// Those of them that have not been charged yet, by model.
    pub uncharged: BTreeMap<Box<str>, Tokens>,
    /// The model that the log has chosen for its turns, where a turn names none of its own.
    pub model: Option<String>,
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
    pub silence: Silence,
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

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct SharedTurn {
    /// How the parent's own part ended, while it waits for the lanes.
    pub outcome: Option<TurnOutcome>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Turn {
    /// 0 before the first.
    pub id: u64,
    /// The id of the turn that viewers see: this one, or the shared one that it is a part of.
    pub whole: u64,
    pub number: u64,
    /// Whether its producer gave that number.
    pub is_numbered: bool,
    /// Whether it has a number of the ledger's in place of its producer's, which another run has too.
    pub is_renumbered: bool,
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
    /// The tokens of its requests but for the latest, and of that, whose report may yet be replaced.
    pub earlier_tokens: Usage,
    pub latest_tokens: Option<(u64, Usage)>,
    /// Its latest request has no count yet, and its producer may be about to give one.
    pub awaits_usage: bool,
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
    /// The message of the model's history that its next reply or call would be a part of.
    pub open_message: Option<OpenMessage>,
    /// A step has begun, and the model has yet to write in it.
    pub awaits_message: bool,
    pub agent: Agent,
    #[serde(serialize_with = "crate::stored::sorted")]
    pub subagents: HashMap<String, Agent>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct OpenMessage {
    pub first: RowId,
    /// A hash of its id, if that names only this message.
    pub id: Option<u64>,
    pub format: Option<Format>,
    /// Its producer will say where the next begins.
    pub has_marked_end: bool,
    /// It has been given whole, so only its calls may still be to come.
    pub is_settled: bool,
}

/// What one agent has done in a turn.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Agent {
    /// Its latest call, and the latest that it has finished writing.
    pub last_call: Option<RowId>,
    pub last_written: Option<RowId>,
    /// A subagent's replies and calls.
    pub rows: Vec<RowId>,
    /// The model that it last named.
    #[serde(default)]
    pub model: Option<Box<str>>,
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

    pub fn all(&self) -> impl Iterator<Item = RowId> {
        let sets = [&self.inputs, &self.replies, &self.calls, &self.handed_over];
        sets.into_iter().chain(self.approvals.values()).flatten().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    /// Whether any call runs, here or at the client.
    pub fn has_calls(&self) -> bool {
        !self.calls.is_empty() || !self.handed_over.is_empty()
    }

    pub fn append(&mut self, other: Self) {
        self.inputs.extend(other.inputs);
        self.replies.extend(other.replies);
        self.calls.extend(other.calls);
        self.handed_over.extend(other.handed_over);
        for (vocabulary, rows) in other.approvals {
            self.approvals.entry(vocabulary).or_default().extend(rows);
        }
    }

    pub fn has_approvals(&self) -> bool {
        self.approvals.values().any(|rows| !rows.is_empty())
    }
}

impl Run {
    pub fn open_turn(&self) -> Option<u64> {
        (self.state == State::Open).then_some(self.turn.id)
    }

    /// The id of the turn that viewers see as open.
    #[inline]
    pub fn shown_turn(&self) -> Option<u64> {
        (self.state == State::Open || self.shared.is_some()).then_some(self.turn.whole)
    }

    #[inline]
    pub fn shown_number(&self) -> Option<u64> {
        self.shown_turn().map(|_| self.turn.number)
    }

    pub fn is_lane_of(&self, run: RunId) -> bool {
        self.parent.is_some_and(|parent| parent.is_same(run))
    }

    /// Whether it is writing a turn, or has been claimed and is about to.
    pub fn is_at_work(&self) -> bool {
        self.state == State::Open || (self.claimant.is_some() && !self.has_begun)
    }

    /// Whether its worker has left. It may still wait for an answer or a result.
    pub fn is_over(&self) -> bool {
        self.claimant.is_none() && self.shown_turn().is_none()
    }

    /// Goes on from where a waiting run stopped, as the next writer of the main run would.
    pub fn take_place_of(&mut self, other: &mut Self) {
        use std::mem::{swap, take};
        if other.id.is_side {
            swap(&mut self.id, &mut other.id);
            self.open.append(take(&mut other.open));
            other.claimant = None;
        }
        (self.memories, self.turn) = (take(&mut other.memories), take(&mut other.turn));
        (self.last_output, self.last_reply) = (other.last_output, other.last_reply);
        (self.after_results, self.early_rows) = (other.after_results, self.claimed_at);
        // Its own writer's prompt may have come since.
        self.waited = other.waited.take().filter(|_| other.exchange == self.exchange);
        self.name = self.name.take().or(other.name.clone());
        other.move_on();
    }

    /// Whether the agent has said or done anything since its latest turn began.
    pub fn has_output(&self) -> bool {
        self.last_output >= Some(self.turn.first_row)
    }

    /// Takes the news that a person has sent something. What follows is the answer to that.
    pub fn hear_prompt(&mut self, exchange: u64) {
        (self.exchange, self.waited, self.is_prompted) = (exchange, None, true);
        if self.shown_turn().is_none() {
            self.silence = Silence::default();
        }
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
    #[inline]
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
