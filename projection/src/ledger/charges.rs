//! When tokens are charged. A run holds them while its turn is at work, and they fall due when that ends
//! or waits for a person. Any that are counted after that are due at once.
//!
//! Every change to the session's count passes through here, so the charges add up to it.

use super::Ledger;
use crate::{
    event::{Tokens, TurnOutcome},
    run::Due,
};

/// Each charge has a copy of its model's name, which a producer may make as long as it likes.
const MODEL_BYTES: usize = 256;

impl Ledger<'_> {
    /// Takes a change that the current agent has made to the session's count.
    pub(super) fn owe(&mut self, tokens: Tokens) {
        if tokens.is_empty() {
            return;
        }
        let run = self.run();
        let own = run.turn.agent(self.entry.subagent.as_deref()).and_then(|it| it.model.as_deref());
        let model = cut(own.or(run.model.as_deref()));
        let (whole, payer) = (run.turn.whole, run.parent.unwrap_or(run.id));
        let Some(payer) = self.runs.get_mut(payer).filter(|it| it.shown_turn() == Some(whole))
        else {
            return self.fall_due(model, tokens, None);
        };
        let held = payer.uncharged.entry(model).or_default();
        *held = *held + tokens;
        // Nobody may ever answer, and the turn would then never end.
        if self.waits_for_person() {
            self.charge_turn(None);
        }
    }

    /// Charges all that is held for the turn. The last charge is for the model that its footer names,
    /// even with no tokens, and has those whose request named none. `outcome` says how the turn ends, if it does.
    pub(super) fn charge_turn(&mut self, outcome: Option<TurnOutcome>) {
        let Some(payer) = self.runs.get_mut(self.run().parent.unwrap_or(self.run().id)) else {
            return;
        };
        let mut held = std::mem::take(&mut payer.uncharged);
        let last = cut(payer.turn.facts.model.as_deref());
        let own = [&*last, ""].iter().filter_map(|model| held.remove(*model)).sum();
        held.into_iter().for_each(|(model, tokens)| self.fall_due(model, tokens, outcome));
        self.fall_due(last, own, outcome);
    }

    fn fall_due(&mut self, model: Box<str>, tokens: Tokens, outcome: Option<TurnOutcome>) {
        let latest = &self.run().turn;
        let turn = self.place().0.or((latest.id > 0).then_some(latest.number));
        let model = Some(model).filter(|name| !name.is_empty());
        if model.is_some() || !tokens.is_empty() {
            self.runs.due.push(Due { turn, model, tokens, outcome });
        }
    }
}

/// Empty where the log names no model.
fn cut(model: Option<&str>) -> Box<str> {
    model.map_or("", |name| &name[..name.floor_char_boundary(MODEL_BYTES)]).into()
}
