//! How a turn ends.

use crate::event::TurnOutcome;

/// How a turn ends.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ending {
    /// Why it ends. A `Completed` turn that leaves an approval pending shows as `Blocked`.
    pub outcome: TurnOutcome,
    /// What went wrong, for the outcome `Error`, or why the model refused, for `Blocked`.
    pub error: Option<String>,
    /// The producer's code for that error.
    pub error_code: Option<String>,
    /// Whether it stopped in good order: its replies are whole, and its unanswered calls wait for
    /// the client to run them.
    pub hands_over: bool,
    /// If given, only these calls wait.
    pub(crate) waiting_calls: Option<Vec<String>>,
    /// Whether more of the turn may yet come, for [`Ledger::resume_turn`].
    pub(crate) may_resume: bool,
}

impl Ending {
    /// An ending that hands over unless the turn was cut short.
    pub fn new(outcome: TurnOutcome) -> Self {
        let hands_over = !is_cut_short(outcome);
        let (error, error_code, waiting_calls) = (None, None, None);
        Self { outcome, error, error_code, hands_over, waiting_calls, may_resume: false }
    }

    pub(crate) fn failure(error: Option<&str>, code: Option<&str>) -> Self {
        let (error, error_code) = (error.map(Into::into), code.map(Into::into));
        Self { error, error_code, ..Self::new(TurnOutcome::Error) }
    }
}

pub(super) fn is_cut_short(outcome: TurnOutcome) -> bool {
    matches!(outcome, TurnOutcome::Aborted | TurnOutcome::Interrupted | TurnOutcome::Error)
}
