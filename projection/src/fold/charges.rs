//! What a session has spent, in the parts that a backend bills.

use serde::{Deserialize, Serialize};

use crate::{
    entry::Origin,
    event::{Tokens, TurnOutcome},
    run::Due,
};

/// What one model has used in one turn, since that turn's last charge. No edit of the conversation takes
/// one back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Charge {
    /// The turn under way, or else the last.
    pub turn: Option<u64>,
    /// The model, if the log names one.
    pub model: Option<Box<str>>,
    /// Empty if the charge only says which model wrote the turn.
    pub tokens: Tokens,
    /// How the turn ended, if that is why it fell due.
    pub outcome: Option<TurnOutcome>,
    /// The count of events folded, up to and including the one at which it fell due.
    pub position: u64,
    /// That event's entry.
    pub origin: Origin,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Charges {
    pub list: Vec<Charge>,
    /// The first entry of the log that they are from.
    pub since: Option<Origin>,
    model_bytes: usize,
}

impl Charges {
    /// Takes what has fallen due at an event.
    pub fn add(&mut self, due: Vec<Due>, position: u64, origin: Origin) {
        // It was charged in the log that it comes from.
        if matches!(origin, Origin::Detailed { imported: Some(_), .. }) {
            return;
        }
        for Due { turn, model, tokens, outcome } in due {
            self.push(Charge { turn, model, tokens, outcome, position: position + 1, origin });
        }
    }

    pub fn push(&mut self, charge: Charge) {
        self.model_bytes += charge.model.as_deref().map_or(0, str::len);
        self.list.push(charge);
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.list[..]) + self.model_bytes
    }
}
