//! Where responses and their steps begin and end. One response is one turn.

use serde_json::Value;

use super::state::State;
use crate::{
    conversation::{Kind, Row},
    event::{RowId, TurnOutcome},
    ledger::{Ending, Ledger},
};

impl State {
    pub(super) fn after_prompt(&mut self, ledger: &mut Ledger<'_>) {
        self.exchange = ledger.exchange();
        self.parts.seal(ledger);
        (self.data, self.mid_step, self.response_from) =
            (Default::default(), true, ledger.next_row());
        self.has_started = false;
        self.parts.forget_rivals();
        if !ledger.is_turn_open() {
            (self.message_id, self.metadata) = (None, None);
            self.parts.forget_open();
            self.leave_step(ledger);
        }
    }

    pub(super) fn start(&mut self, message_id: Option<&str>, ledger: &mut Ledger<'_>) {
        let running = ledger.is_turn_open() && ledger.marks_turn();
        let mid_step = std::mem::take(&mut self.mid_step) || self.parts.has_open();
        // A backend may send sources or a greeting before it begins the model's stream.
        let began_early = running
            && self.started_turn != ledger.turn_id()
            && !ledger.has_steps()
            && !self.parts.has_open();
        let same_message = match message_id {
            Some(_) => message_id == self.message_id.as_deref(),
            None if running => !mid_step,
            // The response to an approval or to a client's result goes on with the same message.
            None => ledger.runs.current.waited.is_some(),
        };
        // If an edit has removed the message, nothing of it carries over, even to the same id.
        let same_message = same_message
            && (running
                || ledger.runs.current.turn.footer.is_some_and(|it| ledger.row(it).is_some()));
        // Another worker's response is no part of this one, whatever its id.
        let is_rival = running && ledger.is_others_run();
        let same_message = same_message && !(is_rival && message_id.is_none());
        if began_early {
            self.parts.seal(ledger);
        } else if !running || is_rival {
            self.parts.forget_rivals();
        } else if !same_message {
            self.parts.set_aside();
        } else {
            self.parts.has_rival = true;
        }
        // Merged streams repeat `start` inside one response.
        if !running || !((same_message && !is_rival) || began_early) {
            ledger.start_turn();
        }
        ledger.join_run();
        if same_message {
            self.data.stay_in_message();
        } else {
            if running
                && !began_early
                && (self.has_started
                    || ledger.rows_since(self.response_from).any(|(_, row)| row.is_answer()))
            {
                // What the response that is cut off wrote is its own.
                self.response_from = ledger.next_row();
            }
            self.begin_message(message_id, ledger);
        }
        (self.started_turn, self.has_started) = (ledger.turn_id(), true);
        self.describe_turn(ledger);
    }

    /// What has come since the last response or prompt is the start of this message.
    fn begin_message(&mut self, id: Option<&str>, ledger: &mut Ledger<'_>) {
        parts_since(self.response_from, ledger)
            .into_iter()
            .for_each(|row| ledger.set_message(row, id));
        self.data.begin_message(self.response_from, id, ledger);
        // Metadata that came between a prompt and its first `start` is this message's own.
        if self.has_started || self.message_id.is_some() {
            self.metadata = None;
        }
        self.message_id = id.map(Into::into);
        self.parts.forget_open();
        self.leave_step(ledger);
    }

    /// Makes sure that a turn is open for a step, text or a call. After a `finish` or an `error`,
    /// that is the same turn: a merged stream's `finish` comes before its response has ended.
    pub(super) fn go_on(&mut self, ledger: &mut Ledger<'_>) {
        if !ledger.is_turn_open() {
            if ledger.paused_outcome().is_some() {
                ledger.resume_turn();
                self.data.stay_in_message();
            }
            ledger.ensure_turn();
            self.describe_turn(ledger);
        }
    }

    pub(super) fn start_step(&mut self, ledger: &mut Ledger<'_>) {
        self.go_on(ledger);
        self.parts.seal(ledger);
        self.leave_step(ledger);
        self.mid_step = true;
        // The model is only asked again once earlier approvals have their answers.
        ledger.presume_answers();
        ledger.start_step();
    }

    pub(super) fn reset_step(&mut self, ledger: &mut Ledger<'_>) {
        parts_since(self.step_from, ledger).into_iter().for_each(|row| ledger.withdraw(row));
        self.parts.forget_open();
        self.parts.forget_rivals();
        self.leave_step(ledger);
    }

    fn leave_step(&mut self, ledger: &Ledger<'_>) {
        self.step_from = ledger.next_row();
    }

    pub(super) fn finish(&mut self, reason: Option<&str>, ledger: &mut Ledger<'_>) {
        let mut ending = Ending::new(match reason {
            // The last two say that the provider's own reason has no name in the SDK.
            None | Some("stop" | "tool-calls" | "other" | "unknown") => TurnOutcome::Completed,
            Some("error") => TurnOutcome::Error,
            Some("length") => TurnOutcome::MaxTokens,
            Some("content-filter") => TurnOutcome::Blocked,
            Some("interrupted") => TurnOutcome::Interrupted,
            Some(_) => TurnOutcome::Unknown,
        });
        ending.hands_over &= ending.outcome != TurnOutcome::Blocked;
        ending.may_resume = true;
        self.end(ending, ledger);
    }

    /// Nothing need follow an `error`, so it ends the turn. If the response goes on, so does the turn.
    pub(super) fn fail(&mut self, error: Option<&str>, ledger: &mut Ledger<'_>) {
        if ledger.is_late_ending(true) {
            return;
        }
        match ledger.paused_outcome() {
            // After a good ending, it is a new request that failed before its `start`.
            Some(outcome) if outcome != TurnOutcome::Error => ledger.start_turn(),
            _ => self.go_on(ledger),
        }
        self.end(Ending { may_resume: true, ..Ending::failure(error, None) }, ledger);
    }

    pub(super) fn end(&mut self, ending: Ending, ledger: &mut Ledger<'_>) {
        self.parts.leave_reply();
        if !ledger.is_late_ending(false) && ledger.is_turn_open() {
            ledger.end_turn(ending);
            self.response_from = ledger.next_row();
        }
    }

    pub(super) fn add_metadata(&mut self, metadata: Option<&Value>, ledger: &mut Ledger<'_>) {
        if let Some(metadata) = metadata {
            merge(self.metadata.get_or_insert_default(), metadata);
            if ledger.is_turn_open() || ledger.paused_outcome().is_some() {
                self.describe_turn(ledger);
            }
        }
    }

    fn describe_turn(&self, ledger: &mut Ledger<'_>) {
        ledger.describe_turn(self.message_id.as_deref(), self.metadata.as_ref());
    }
}

fn parts_since(first: RowId, ledger: &Ledger<'_>) -> Vec<RowId> {
    let is_part = |row: &Row| {
        ledger.is_mine(row) && matches!(row.kind, Kind::Reply(_) | Kind::Call(_) | Kind::Custom(_))
    };
    ledger.rows_since(first).filter(|(_, row)| is_part(row)).map(|(row, _)| row).collect()
}

/// The SDK's merge. Unlike JSON Merge Patch, it keeps a null as a value.
fn merge(into: &mut Value, from: &Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            from.iter()
                .for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (into, _) => into.clone_from(from),
    }
}
