//! Runs that are ended from outside, by `run/end` or a rewind, while their worker may still write.

use crate::formats::ledger::{Ledger, book::turns::TurnState, ending::Ending, voice::Voice};

impl Ledger<'_> {
    /// Asks that the vocabulary which began the open run end it. With a `number`, only that turn ends.
    pub(in crate::formats) fn request_end(&mut self, ending: Ending, number: Option<u64>) {
        let turns = &self.book.turns;
        // A step shows that the agent runs, even if the start of its turn was trimmed away.
        let voice = match turns.runs.last().filter(|_| self.is_turn_open()) {
            Some(run) if number.is_none_or(|number| number == turns.number) => run.voice,
            None if turns.step.is_some() => self.voice,
            _ => return,
        };
        self.out.turn = None;
        self.end_request = Some((voice, ending));
    }

    /// Notes that the turn which has just ended was not ended by its producer.
    pub(in crate::formats) fn mark_stopped(&mut self) {
        let state = if self.replace_writers() { TurnState::Idle } else { TurnState::Stopped };
        (self.book.turns.state, self.book.turns.steps) = (state, 0);
    }

    pub(in crate::formats) fn is_stopped(&self) -> bool {
        self.book.turns.state == TurnState::Stopped
    }

    /// Whether what the current vocabulary writes is the rest of a run that was rewound or left behind.
    pub(in crate::formats) fn is_muted(&self) -> bool {
        self.book.turns.muted == Some(self.voice) || self.tail().is_some_and(|tail| tail.is_passed)
    }

    /// For what producers write ahead of a run's start. After a prompt, that is no rewound run's.
    pub(in crate::formats) fn expect_next_run(&mut self) {
        let turns = &mut self.book.turns;
        turns.muted.take_if(|_| turns.prompted);
    }

    /// The vocabulary of the latest run, if that was announced. Its next run will be too.
    pub(in crate::formats) fn announcer(&self) -> Option<Voice> {
        self.book.turns.runs.last().filter(|run| run.announced).map(|run| run.voice)
    }

    /// Whether the latest run was only implied by what the current vocabulary wrote.
    pub(in crate::formats) fn is_run_implied(&self) -> bool {
        self.began_run(self.runs()) && self.announcer().is_none()
    }

    /// Takes an ending, and says whether it is the late one of a run that was stopped. After a prompt,
    /// a failure is rather the next request's, and must show.
    pub(in crate::formats) fn is_late_ending(&mut self, is_failure: bool) -> bool {
        let is_late = self.is_stopped() || ((self.is_muted() || self.is_tail()) && !is_failure);
        self.book.turns.tail.take_if(|tail| is_failure || tail.voice == self.voice);
        self.book.turns.muted.take_if(|muted| *muted == self.voice);
        if self.is_stopped() {
            self.book.turns.state = TurnState::Idle;
        }
        is_late
    }
}
