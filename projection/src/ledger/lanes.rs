//! Lanes: several streams that share one turn.
//!
//! A lane is a run like any other, and its vocabulary begins and ends turns in it as usual. But those are
//! only *parts* of its parent's turn, and so are the parent's own for as long as that is shared:
//!
//! ```text
//! parent   [plan]              [summary]
//! lane a          [........]
//! lane b           [....]
//! shown    [.............................] footer
//! ```
//!
//! The footer comes once the parent has ended and no lane is at work, or with the parent's `run/end`.

use super::{
    Ledger,
    ending::{Ending, is_cut_short},
};
use crate::{
    conversation::{CallState, RunId},
    event::TurnOutcome,
    run::{Run, SharedTurn, State},
};

impl Ledger<'_> {
    pub(super) fn is_lane(&self) -> bool {
        self.run().parent.is_some()
    }

    fn lanes(&self) -> impl Iterator<Item = &Run> {
        self.runs.others.iter().filter(|run| run.is_lane_of(self.run().id))
    }

    pub(super) fn has_lanes(&self) -> bool {
        self.lanes().next().is_some()
    }

    fn lane_ids(&self) -> Vec<RunId> {
        self.runs.chosen(|run| run.is_lane_of(self.run().id))
    }

    /// The id and number of the turn that the current run's next one is a part of, if it is one.
    pub(super) fn turn_to_share(&mut self) -> Option<(u64, u64)> {
        if let Some(parent) = self.run().parent {
            let shared = self.as_run(parent, |ledger| {
                ledger.share_turn();
                (ledger.run().turn.whole, ledger.run().turn.number)
            });
            // With its parent gone, it is a run of its own.
            self.runs.current.parent.take_if(|_| shared.is_none());
            return shared;
        }
        self.runs.current.shared.as_mut()?.outcome = None;
        Some((self.run().turn.whole, self.run().turn.number))
    }

    /// Makes sure that the current run has a turn for its lanes to be in.
    fn share_turn(&mut self) {
        let is_new = self.run().shown_turn().is_none();
        if is_new {
            let writer =
                self.run().claimant.or(self.run().writer.filter(|_| self.run().id.is_side));
            let writer = std::mem::replace(&mut self.entry.writer, writer);
            let subagent = self.entry.subagent.take();
            let run = self.run();
            let has_footer = run.turn.footer.is_some_and(|footer| self.row(footer).is_some());
            if run.claimant.is_some() && run.has_begun && has_footer && !run.is_prompted {
                // The parent seemed to have finished, and has only come to its lanes.
                self.resume_turn();
            } else {
                // First, or the turn would pass for a new worker's, and stop the lanes that it is for.
                self.take_over();
                self.begin_turn(false);
            }
            self.runs.current.state = State::Closed;
            (self.entry.writer, self.entry.subagent) = (writer, subagent);
        }
        // No `run/end` will come from a parent that holds no claim, so its lanes end the turn.
        let outcome = (is_new && self.run().claimant.is_none()).then_some(TurnOutcome::Completed);
        self.runs.current.shared.get_or_insert(SharedTurn { outcome });
    }

    /// Says whether the current run's turn can end only as a part. If it is the last part of a shared
    /// turn, it becomes that turn again, with all that the lanes have left open.
    pub(super) fn is_part_of_open_turn(&mut self) -> bool {
        if self.is_lane() || self.run().shared.is_none() && !self.lanes().any(Run::is_at_work) {
            return self.is_lane();
        } else if self.lanes().any(Run::is_at_work) {
            let is_open = self.run().shown_turn().is_some();
            self.runs.current.shared = is_open.then_some(SharedTurn { outcome: None });
            return is_open;
        }
        for id in self.lane_ids() {
            self.inherit_open_rows(id);
            self.runs.get_mut(id).into_iter().for_each(Run::move_on);
        }
        let turn = self.conversation.turn(self.run().turn.whole);
        let first = turn.map_or(self.next_row(), |turn| turn.rows.start);
        // The end of the whole turn decides afresh whether the calls of its parts wait for the client.
        for row in self.runs.current.open.handed_over.split_off(&first) {
            self.move_call(row, CallState::Running);
        }
        let run = &mut self.runs.current;
        (run.shared, run.state, run.turn.first_row) = (None, State::Open, first);
        false
    }

    /// Gives a shared turn its footer, if its parent has ended and no lane is at work.
    pub(super) fn end_shared_turn_if_done(&mut self) {
        self.as_run(self.run().parent.unwrap_or(self.run().id), |ledger| {
            let Some(SharedTurn { outcome: Some(outcome) }) = ledger.run().shared else { return };
            if !ledger.is_turn_open() && !ledger.lanes().any(Run::is_at_work) {
                // The part that ended so has had its notice.
                ledger.runs.current.turn.facts.is_explained = true;
                ledger.end_turn(Ending::new(outcome));
            }
        });
    }

    /// Ends the current run's lanes for good, since the run ends.
    pub(super) fn stop_lanes(&mut self, ending: &Ending) {
        let is_stop = is_cut_short(ending.outcome);
        let outcome = self.runs.current.shared.as_mut().and_then(|shared| shared.outcome.take());
        // A failure is the run's, and has one notice.
        let of_lanes = if is_stop { TurnOutcome::Aborted } else { TurnOutcome::Completed };
        for id in self.lane_ids() {
            self.as_run(id, |ledger| {
                ledger.stop_run(Ending::new(of_lanes), false);
                ledger.call_off_claim();
            });
        }
        if self.run().shared.is_some() && !self.is_turn_open() {
            match outcome.filter(|_| !is_stop) {
                Some(outcome) => {
                    self.runs.current.shared = Some(SharedTurn { outcome: Some(outcome) })
                }
                None => self.end_turn(ending.clone()),
            }
        }
    }
}
