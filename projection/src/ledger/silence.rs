//! A run that completes with nothing to show, because nothing knew its events, says so.

use super::Ledger;
use crate::event::{Body, TurnOutcome};

impl Ledger<'_> {
    /// Notes for the run, and for the one that it is a lane of, whether the entry has shown anything.
    #[inline]
    pub(crate) fn break_silence_if_shown(&mut self) {
        if self.entry.has_output.take() {
            self.runs.current.silence.is_broken = true;
            if let Some(parent) = self.run().parent.and_then(|id| self.runs.get_mut(id)) {
                parent.silence.is_broken = true;
            }
        }
    }

    /// For the end of a run or its turn. Any outcome but `completed` is an explanation in itself.
    pub(super) fn explain_silence(&mut self, outcome: TurnOutcome) {
        self.break_silence_if_shown();
        if outcome != TurnOutcome::Completed {
            self.runs.current.silence.is_broken = true;
        } else if let Some(text) = &self.run().silence.explanation() {
            self.report(Body::Advisory { text });
            self.break_silence_if_shown();
        }
    }
}
