//! The runs that have begun, and how the latest stands.

use serde::{Deserialize, Serialize};

use super::writers::Writers;
use crate::{
    event::{RowId, Timing, TurnFacts, TurnOutcome},
    vocabularies::ledger::voice::VocabularyId,
};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum TurnState {
    #[default]
    Idle,
    Open,
    /// It has ended with this outcome, but its producer may go on.
    Paused(TurnOutcome),
    /// It was ended by a rewind or `run/end`, of which its producer may not know yet.
    Stopped,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    pub voice: VocabularyId,
    /// The first row that was added after it began.
    pub first_row: RowId,
    /// Whether its producer said that it began.
    pub announced: bool,
}

/// What a turn ended waiting for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Wait {
    Person,
    Client,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Turns {
    pub state: TurnState,
    pub runs: Vec<Run>,
    /// The current turn's number or, between turns, the last one's.
    pub number: u64,
    /// Whether its producer gave that number.
    pub is_numbered: bool,
    /// Whether a run of another vocabulary that starts now is this same turn.
    pub wraps: bool,
    pub step: Option<u64>,
    /// The number of the turn's latest step.
    pub steps: u64,
    pub timing: Timing,
    /// The message that the turn writes, where it is one message.
    pub message: Option<Box<str>>,
    pub facts: TurnFacts,
    pub footer: Option<RowId>,
    /// The latest reply, call or footer.
    pub last_output: Option<RowId>,
    /// Set if the last turn ended waiting, and no prompt has come since. The next run therefore goes
    /// on with the same work.
    pub waited: Option<Wait>,
    /// The vocabulary of a run that was rewound as it went. Its worker may write on for a while, and
    /// that shows nothing until the worker's own ending comes, or the next run is announced.
    pub muted: Option<VocabularyId>,
    /// A prompt has come since the last turn ended.
    pub prompted: bool,
    pub responses: Responses,
    pub tail: Option<Tail>,
    pub writers: Writers,
    /// The turn began with no mark, and will have none at its end.
    pub is_unmarked: bool,
    /// The first row after the latest result of a call.
    pub after_results: RowId,
}

impl Turns {
    /// How many runs have begun.
    pub fn count(&self) -> u64 {
        self.runs.len() as u64
    }

    pub fn open_run(&self) -> Option<u64> {
        (self.state == TurnState::Open).then(|| self.count())
    }

    /// The open run, or else the next.
    pub fn current_run(&self) -> u64 {
        self.open_run().unwrap_or(self.count() + 1)
    }

    pub fn open_number(&self) -> Option<u64> {
        self.open_run().map(|_| self.number)
    }

    /// The first row that was added after the latest run began.
    pub fn first_row(&self) -> RowId {
        self.runs.last().map_or(RowId::default(), |run| run.first_row)
    }

    pub fn has_announced_run(&self) -> bool {
        self.runs.iter().any(|run| run.announced)
    }

    pub fn has_output(&self) -> bool {
        self.last_output >= Some(self.first_row())
    }

    pub fn saw_prompt(&mut self) {
        (self.waited, self.prompted) = (None, true);
        self.forbid_resuming();
    }

    pub fn forbid_resuming(&mut self) {
        self.tail = self.tail.map(Tail::passed);
        match self.state {
            TurnState::Paused(_) => (self.state, self.steps) = (TurnState::Idle, 0),
            TurnState::Stopped => self.state = TurnState::Idle,
            TurnState::Idle | TurnState::Open => {}
        }
    }

    pub fn run(&self, run: u64) -> Option<&Run> {
        self.runs.get(usize::try_from(run.checked_sub(1)?).ok()?)
    }
}

/// What the open turn has had of responses.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Responses {
    /// The vocabulary and the first row of the response that is being written.
    pub writing: Option<(VocabularyId, RowId)>,
    /// The calls that the latest response has left for the client.
    pub client_calls: Vec<RowId>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Tail {
    pub voice: VocabularyId,
    /// A prompt, a rewind or another turn has come since.
    pub is_passed: bool,
}

impl Tail {
    pub fn passed(self) -> Self {
        Self { is_passed: true, ..self }
    }
}
