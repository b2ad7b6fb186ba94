//! How a run is claimed, taken over, or ended from outside.

use super::{
    Ledger,
    ending::{Ending, is_cut_short},
};
use crate::{
    conversation::RunId,
    event::{Body, TurnOutcome},
    run::{Run, Silence, State},
};

/// How many runs and lanes a session may have at once, beside its main run.
pub(crate) const MOST_RUNS: usize = 256;

/// What a `run/claim` asks for.
pub(crate) struct Claim<'a> {
    pub beside: bool,
    pub within: Option<&'a str>,
    pub name: Option<&'a str>,
    pub key: Option<&'a str>,
}

impl Ledger<'_> {
    /// Takes `run/claim`: a run is now the current writer's, until its `run/end`.
    pub(crate) fn claim(&mut self, claim: &Claim<'_>) {
        let (writer, origin) = (self.entry.writer, self.log.origin);
        if claim.key.is_some_and(|key| self.runs.keys.is_taken(key, writer, origin)) {
            self.entry.is_duplicate = true;
            return writer.into_iter().for_each(|it| self.runs.writer(it).is_duplicate = true);
        }
        let is_side = claim.beside || claim.within.is_some();
        if !is_side {
            self.replace_all_runs();
        } else if writer.is_none() || !(self.run().id.is_side || self.add_run(claim.within)) {
            return;
        }
        // A lane needs some name, or its rows could not be told from those of the next.
        let name = claim.name.or(claim.within.and(self.log.names.name(writer)));
        let next_row = self.next_row();
        let run = &mut self.runs.current;
        (run.claimant, run.writer, run.name) = (writer, writer, name.map(Into::into));
        (run.claimed_at, run.has_begun, run.silence) = (next_row, false, Silence::default());
        self.resume_namesake();
    }

    fn replace_all_runs(&mut self) {
        self.end_runs(Ending::new(TurnOutcome::Interrupted), None, None);
        for id in self.runs.chosen(|run| run.id.is_side) {
            self.inherit_open_rows(id);
        }
        self.runs.tidy();
        if self.entry.writer.is_some() {
            self.runs.take_over(self.entry.writer);
        }
    }

    /// Adds a run beside the others or, `within` a writer's, a lane. Says whether there may be one.
    fn add_run(&mut self, within: Option<&str>) -> bool {
        self.release_claim();
        self.runs.tidy();
        if self.runs.others.len() >= MOST_RUNS {
            // A run that only waits gives way. What it waits for is then its heir's.
            let waiting = self.runs.all().filter(|run| run.id.is_side && run.is_over());
            if let Some(oldest) = waiting.min_by_key(|run| run.id.count) {
                let (id, heir) = (oldest.id, oldest.parent.unwrap_or(RunId::MAIN));
                self.as_run(heir, |ledger| ledger.inherit_open_rows(id));
                self.runs.tidy();
            }
        }
        let parent = within.map(|writer| self.run_for_lane(writer));
        let is_full = self.runs.others.len() >= MOST_RUNS;
        if parent != Some(None) && !is_full {
            self.runs.add(parent.flatten());
            let run = &mut self.runs.current;
            (run.exchange, run.early_rows) =
                (self.conversation.exchange, self.conversation.rows.next());
            return true;
        } else if parent != Some(None) {
            let text = &format!("A run is not shown: {MOST_RUNS} runs and lanes are open already.");
            self.report(Body::Advisory { text });
        }
        self.entry.writer.into_iter().for_each(|it| self.runs.writer(it).is_called_off = true);
        false
    }

    /// The run that a lane of this writer's belongs to, unless that has been stopped or replaced.
    fn run_for_lane(&mut self, name: &str) -> Option<RunId> {
        let Some(writer) = self.log.names.id(name) else { return Some(RunId::MAIN) };
        let standing = *self.runs.writer(writer);
        if standing.is_called_off || standing.is_duplicate {
            return None;
        }
        let own = self.runs.all().find(|run| run.id.is_side && run.writer == Some(writer));
        let of_main = standing.run.is_none_or(|run| run == self.run().id).then_some(RunId::MAIN);
        own.map(|run| run.parent.unwrap_or(run.id)).or(of_main)
    }

    /// A `run/end` for the run of this writer or turn or, with neither, for every run that is open,
    /// or claimed and about to be.
    pub(crate) fn end_runs(&mut self, ending: Ending, writer: Option<&str>, turn: Option<u64>) {
        let writer = writer.map(|name| self.log.names.id(name));
        let is_chosen = |run: &Run| {
            let is_whose =
                writer.map_or(run.parent.is_none(), |it| it.is_some() && run.writer == it);
            // A step shows that the agent runs, even if the start of its turn was trimmed away.
            let is_trimmed = !run.id.is_side && run.shown_turn().is_none();
            is_whose && turn.is_none_or(|turn| run.shown_number() == Some(turn) || is_trimmed)
        };
        for id in self.runs.chosen(is_chosen) {
            self.as_run(id, |ledger| ledger.stop_run(ending.clone(), turn.is_some()));
        }
        self.release_claim();
        self.end_shared_turn_if_done();
        self.runs.tidy();
    }

    pub(super) fn stop_run(&mut self, ending: Ending, names_turn: bool) {
        // On the main run, a turn's number does not say that its claimant is the one who is meant.
        let is_stop = is_cut_short(ending.outcome) && (!names_turn || self.run().id.is_side);
        let had_begun = self.runs.has_joined(self.run().claimant);
        let is_called_off = is_stop && self.call_off_claim();
        self.release_claim();
        if is_called_off && !had_begun && self.run().shown_turn().is_none() && !self.is_lane() {
            // The footer is the stopped writer's, and not this one's.
            let writer = self.entry.writer.take();
            self.stop_lanes(&ending);
            self.end_unbegun_turn(ending);
            self.entry.writer = writer;
        } else if !names_turn || self.run().shown_turn().or(self.run().turn.step).is_some() {
            self.end_run(ending);
        }
    }

    /// A `run/end` for the current writer's run and no other. If the writer never got to begin a turn,
    /// its failure, or the replies that it wrote outside any, still get an ending.
    pub(crate) fn end_own_run(&mut self, ending: Ending) {
        let was_claimant = self.release_claim();
        let is_worth_showing =
            is_cut_short(ending.outcome) || self.run().last_output > self.run().turn.footer;
        if self.is_own_run() || self.entry.writer.is_none() {
            self.end_run(ending);
        } else if self.run().shown_turn().is_none() {
            if was_claimant {
                self.stop_lanes(&ending);
            }
            self.explain_silence(ending.outcome);
            if is_worth_showing {
                self.end_unbegun_turn(ending);
            }
        }
        self.end_shared_turn_if_done();
        self.runs.tidy();
    }

    /// Ends the current run's turn, with its lanes.
    pub(super) fn end_run(&mut self, ending: Ending) {
        let was_shared = self.run().shared.is_some();
        self.stop_lanes(&ending);
        if self.is_turn_open() || self.run().turn.step.is_some() {
            self.end_as_its_vocabulary_would(ending);
        } else if !was_shared && !self.run().open.replies.is_empty() && !self.is_hidden() {
            // They were written outside any turn, and nothing else would end them.
            self.end_unbegun_turn(ending);
        } else {
            self.explain_silence(ending.outcome);
        }
        self.end_shared_turn_if_done();
    }

    /// Ends the current run's turn for a rewind, which is about to remove its footer.
    pub(super) fn end_for_rewind(&mut self) {
        let ending = Ending::new(TurnOutcome::Aborted);
        self.stop_lanes(&ending);
        self.runs.current.move_on();
        if self.is_turn_open() || self.run().turn.step.is_some() {
            let turn = &self.run().turn;
            // A worker that announces its turns will announce the next. Any other must not be silenced.
            let announcer = self.vocabulary_of(turn.id).filter(|_| turn.is_announced);
            let worker = announcer.or(turn.response.map(|(vocabulary, _)| vocabulary));
            let worker = worker.filter(|_| self.is_turn_open() && !self.is_others_run());
            self.end_turn(ending);
            self.runs.current.closed.rewound = worker;
            self.note_stop();
        }
        self.end_shared_turn_if_done();
        self.take_over();
        self.call_off_claim();
        (self.runs.current.waited, self.runs.current.turn.open_message) = (None, None);
    }

    /// The same for all the others. Runs that are claimed together to answer an edited prompt each
    /// log that edit, and the first to do so must not end the rest.
    pub(super) fn end_others_for_rewind(&mut self) {
        let current = self.run().id;
        let is_spared = |run: &Run| current.is_side && !run.has_begun && run.claimant.is_some();
        let is_chosen = |run: &Run| run.id != current && run.parent.is_none() && !is_spared(run);
        for id in self.runs.chosen(is_chosen) {
            self.as_run(id, Self::end_for_rewind);
        }
    }

    pub(super) fn end_as_its_vocabulary_would(&mut self, ending: Ending) {
        let of_step = self.run().turn.step.map(|_| self.entry.vocabulary);
        let of_turn = self.run().open_turn().and_then(|turn| self.vocabulary_of(turn));
        let Some(vocabulary) = of_turn.or(of_step) else { return };
        let is_stop = !ending.hands_over && !ending.may_resume;
        let own = std::mem::replace(&mut self.entry.vocabulary, vocabulary);
        self.entry.turn = None;
        self.vocabularies.end_run(ending, self);
        self.entry.vocabulary = own;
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
        let run = &mut self.runs.current;
        (run.state, run.turn.steps) = (State::Closed, 0);
        run.closed.stop();
        self.take_over();
    }

    /// Silences another writer that has claimed the run, and says whether there was one.
    pub(super) fn call_off_claim(&mut self) -> bool {
        let claimant = self.runs.current.claimant.take_if(|it| Some(*it) != self.entry.writer);
        claimant.map(|claimant| self.runs.writer(claimant).is_called_off = true).is_some()
    }

    fn release_claim(&mut self) -> bool {
        self.runs.current.claimant.take_if(|it| Some(*it) == self.entry.writer).is_some()
    }

    /// From now on, what the run's other writers add to it shows nothing.
    pub(super) fn take_over(&mut self) {
        if self.run().writers > usize::from(self.is_own_run()) {
            self.runs.take_over(self.entry.writer);
        }
    }

    /// Makes the run the current writer's too.
    pub(crate) fn join_run(&mut self) {
        self.runs.join(self.entry.writer);
    }

    pub(super) fn is_own_run(&self) -> bool {
        self.runs.has_joined(self.entry.writer)
    }

    /// Whether the run belongs to a writer, and the current entry is not that writer's.
    pub(crate) fn is_others_run(&self) -> bool {
        self.run().writers > 0 && !self.is_own_run()
    }
}
