//! What shows of a worker that writes on after its turn has been ended from outside.
//!
//! A writer's name settles that: its entries reach a run that is gone, and show nothing. Entries with
//! no such name can be told from the next turn's only by their vocabulary. So the run keeps what it
//! knew when the turn was closed, and [`Closed::late`] judges by that.

use serde::{Deserialize, Serialize};

use crate::conversation::VocabularyId;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Closed {
    age: Age,
    /// The vocabulary of a turn that was rewound as it went.
    pub rewound: Option<VocabularyId>,
    /// The vocabulary of a model's response that the turn had not finished.
    pub unfinished: Option<VocabularyId>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Age {
    /// A `run/end` or a rewind ended the turn, and its worker's own ending is still to come.
    Stopped,
    Ended,
    /// A prompt, a rewind or another turn has come since.
    #[default]
    Passed,
}

/// What becomes of the replies and calls that an event begins. Those that it only continues still grow.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Late {
    /// They show as usual, in a new turn if need be.
    No,
    /// They show as cut off, and begin no turn.
    CutOff,
    Hidden,
}

impl Closed {
    /// A subagent may outlast the turn, so what it writes is no part of an unfinished response.
    pub fn late(&self, vocabulary: VocabularyId, is_subagent: bool) -> Late {
        if self.rewound == Some(vocabulary) {
            Late::Hidden
        } else if self.unfinished != Some(vocabulary) || is_subagent {
            Late::No
        } else if self.age == Age::Passed || self.rewound.is_some() {
            Late::Hidden
        } else {
            Late::CutOff
        }
    }

    /// Takes an ending, and says whether it is the closed turn's own. Once anything else has come, a
    /// failure is rather the next request's, and must show.
    pub fn take_ending(&mut self, vocabulary: VocabularyId, is_failure: bool) -> bool {
        let was_stopped = self.is_stopped();
        let is_late = was_stopped || (self.late(vocabulary, false) != Late::No && !is_failure);
        if was_stopped {
            self.age = if self.rewound.is_some() { Age::Passed } else { Age::Ended };
        }
        self.unfinished.take_if(|unfinished| is_failure || *unfinished == vocabulary);
        self.rewound.take_if(|rewound| *rewound == vocabulary);
        is_late
    }

    pub fn is_stopped(&self) -> bool {
        self.age == Age::Stopped
    }

    pub fn stop(&mut self) {
        self.age = Age::Stopped;
    }

    pub fn end(&mut self, unfinished: Option<VocabularyId>) {
        (self.age, self.unfinished) = (Age::Ended, unfinished);
    }

    pub fn pass(&mut self) {
        self.age = Age::Passed;
    }

    /// Only another vocabulary's response can still be told from a turn that this one begins.
    pub fn begin_turn(&mut self, vocabulary: VocabularyId) {
        let unfinished = self.unfinished.filter(|unfinished| *unfinished != vocabulary);
        *self = Self { unfinished, ..Self::default() };
    }
}
