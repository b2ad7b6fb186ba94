//! Whose a run is, and how it is claimed, taken over or ended from outside.

use super::{
    Ledger,
    ending::{Ending, is_cut_short},
};
use crate::{
    event::{RowId, TurnOutcome},
    run::{Late, State},
};

impl Ledger<'_> {
    /// Takes `run/claim`: the run is now the current writer's, until its `run/end`.
    pub(crate) fn claim_run(&mut self) {
        self.end_any_run(Ending::new(TurnOutcome::Interrupted), None);
        self.routes.take_over(self.entry.writer, self.run);
        self.run.claimant = self.entry.writer;
    }

    /// A `run/end` for whichever run is open, or claimed and about to be.
    pub(crate) fn end_any_run(&mut self, ending: Ending, number: Option<u64>) {
        let is_stop = is_cut_short(ending.outcome) && number.is_none();
        let had_begun = self.routes.has_joined(self.run.claimant, self.run);
        let is_called_off = is_stop && self.call_off_claim();
        self.release_claim();
        if is_called_off && !had_begun && !self.is_turn_open() {
            // The footer is the stopped writer's, and not this one's.
            let writer = self.entry.writer.take();
            self.end_unbegun_turn(ending);
            self.entry.writer = writer;
        } else if number.is_none_or(|number| !self.is_turn_open() || number == self.run.turn.number)
        {
            self.end_as_its_vocabulary_would(ending);
        }
    }

    /// A `run/end` for the current writer's run and no other. If the writer never got to begin a turn,
    /// its failure, or the replies that it wrote outside any, still get an ending.
    pub(crate) fn end_own_run(&mut self, ending: Ending) {
        self.release_claim();
        let is_worth_showing =
            is_cut_short(ending.outcome) || self.run.last_output > self.run.turn.footer;
        if self.is_own_run() || self.entry.writer.is_none() {
            self.end_as_its_vocabulary_would(ending);
        } else if is_worth_showing && !self.is_turn_open() {
            self.end_unbegun_turn(ending);
        }
    }

    /// Ends the open turn for a rewind, which is about to remove its footer.
    pub(super) fn end_for_rewind(&mut self) {
        self.run.move_on();
        if self.is_turn_open() || self.run.turn.step.is_some() {
            let turn = &self.run.turn;
            // A worker that announces its turns will announce the next. Any other must not be silenced.
            let announcer = self.vocabulary_of(turn.id).filter(|_| turn.is_announced);
            let worker = announcer.or(turn.response.map(|(vocabulary, _)| vocabulary));
            let worker = worker.filter(|_| self.is_turn_open() && !self.is_others_run());
            self.end_turn(Ending::new(TurnOutcome::Aborted));
            self.run.closed.rewound = worker;
            self.note_stop();
        }
        self.take_over();
        self.call_off_claim();
    }

    pub(super) fn end_as_its_vocabulary_would(&mut self, ending: Ending) {
        // A step shows that the agent runs, even if the start of its turn was trimmed away.
        let of_step = self.run.turn.step.map(|_| self.entry.vocabulary);
        let of_turn = self.run.open_turn().and_then(|turn| self.vocabulary_of(turn));
        let Some(vocabulary) = of_turn.or(of_step) else { return };
        let is_stop = !ending.hands_over && !ending.may_resume;
        let speaker = std::mem::replace(&mut self.entry.vocabulary, vocabulary);
        self.entry.turn = None;
        self.vocabularies.end_run(ending, self);
        self.entry.vocabulary = speaker;
        if is_stop {
            self.note_stop();
        }
    }

    fn end_unbegun_turn(&mut self, ending: Ending) {
        self.start_turn();
        self.close_turn(ending);
    }

    /// Notes that the turn which has just ended was not ended by its worker.
    fn note_stop(&mut self) {
        (self.run.state, self.run.turn.steps) = (State::Closed, 0);
        self.run.closed.stop();
        self.take_over();
    }

    /// Silences another writer that has claimed the run, and says whether there was one.
    fn call_off_claim(&mut self) -> bool {
        let claimant = self.run.claimant.take_if(|claimant| Some(*claimant) != self.entry.writer);
        claimant.map(|claimant| self.routes.writer(claimant).is_called_off = true).is_some()
    }

    fn release_claim(&mut self) {
        self.run.claimant.take_if(|claimant| Some(*claimant) == self.entry.writer);
    }

    /// From now on, what the run's other writers add to it shows nothing.
    pub(super) fn take_over(&mut self) {
        if self.run.writers > usize::from(self.is_own_run()) {
            self.routes.take_over(self.entry.writer, self.run);
        }
    }

    /// Makes the run the current writer's too.
    pub(crate) fn join_run(&mut self) {
        self.routes.join(self.entry.writer, self.run);
    }

    pub(super) fn is_own_run(&self) -> bool {
        self.routes.has_joined(self.entry.writer, self.run)
    }

    /// Whether the run belongs to a writer, and the current entry is not that writer's.
    pub(crate) fn is_others_run(&self) -> bool {
        self.run.writers > 0 && !self.is_own_run()
    }

    fn late(&self) -> Late {
        self.run.closed.late(self.entry.vocabulary, self.entry.subagent.is_some())
    }

    /// Whether the entry is the rest of a turn that was rewound or left behind.
    pub(crate) fn is_hidden(&self) -> bool {
        self.late() == Late::Hidden
    }

    /// Whether the entry is the rest of a response whose turn has ended.
    pub(crate) fn is_late_response(&self) -> bool {
        self.run.closed.unfinished == Some(self.entry.vocabulary) && self.entry.subagent.is_none()
    }

    /// Says that the current vocabulary had not finished the turn which has just ended.
    pub(crate) fn expect_late_response(&mut self) {
        self.run.closed.end(Some(self.entry.vocabulary));
    }

    /// Takes an ending, and says whether it is the late one of a turn that was stopped.
    pub(crate) fn is_late_ending(&mut self, is_failure: bool) -> bool {
        self.run.closed.take_ending(self.entry.vocabulary, is_failure)
    }

    /// Cuts off the rows from `first` on if they are late, since no turn is left to end them.
    pub(crate) fn cut_off_if_late(&mut self, first: RowId) {
        if first != self.next_row() && self.late() == Late::CutOff {
            self.cut_off(first);
        }
    }
}
