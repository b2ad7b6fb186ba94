//! What a turn used: its model, its tokens, and its time by the producer's timestamps.

use super::Ledger;
use crate::event::{Body, Timing, Tokens, Usage};

impl Ledger<'_> {
    /// Gives the tokens of one request to the model.
    pub fn report_usage(&mut self, usage: Usage) {
        self.count_usage(Some(self.position()), usage);
    }

    /// Gives tokens that may be given again. `request` is any number that names the request, and `None`
    /// stands for the whole turn.
    pub(crate) fn count_usage(&mut self, request: Option<u64>, usage: Usage) {
        let (whole_turn, request) = (request.is_none(), request.unwrap_or(self.position()));
        let turn = &mut self.runs.current.turn;
        turn.awaits_usage = false;
        let mut replaced = Usage::default();
        match turn.latest_tokens.replace((request, usage)) {
            Some((latest, tokens)) if whole_turn || latest == request => replaced = tokens,
            Some((_, tokens)) => turn.earlier_tokens += tokens,
            None => {}
        }
        if whole_turn {
            replaced += std::mem::take(&mut turn.earlier_tokens);
        }
        // A lane's tokens are its parent's too, unless that has gone on to another turn.
        let (whole, payer) = (turn.whole, self.run().parent.unwrap_or(self.run().id));
        if let Some(payer) = self.runs.get_mut(payer).filter(|run| run.turn.whole == whole) {
            payer.usage.get_or_insert_default().revise(replaced, usage);
        }
        let before = Tokens::from(self.conversation.tokens);
        self.conversation.tokens.revise(replaced, usage);
        self.owe(Tokens::from(self.conversation.tokens) - before);
        self.report(Body::Usage { request, usage, whole_turn, session: self.conversation.tokens });
    }

    /// The same for tokens that may come after the end of their turn.
    pub(crate) fn revise_usage(&mut self, request: Option<u64>, usage: Usage) {
        self.count_usage(request, usage);
        if self.marks_turn() {
            self.as_run(self.run().parent.unwrap_or(self.run().id), |it| it.update_footer());
        }
    }

    /// Says that a count may be about to come, even if the turn has ended or waits for a person.
    pub(crate) fn expect_usage(&mut self) {
        self.runs.current.turn.awaits_usage = true;
    }

    /// Says which model writes the open turn, if the event names one.
    pub(crate) fn report_model(&mut self, name: Option<&str>) {
        let Some(name) = name else { return };
        self.runs.current.model.take_if(|chosen| chosen != name);
        self.name_model(name, None);
    }

    /// Says which model is in use until further notice.
    pub(crate) fn choose_model(&mut self, name: &str, context_window: Option<u64>) -> bool {
        self.runs.current.model = Some(name.into());
        self.name_model(name, context_window)
    }

    fn name_model(&mut self, name: &str, context_window: Option<u64>) -> bool {
        if self.is_turn_open() && self.entry.subagent.is_none() {
            self.runs.current.turn.facts.model = Some(name.into());
        }
        self.runs.current.turn.agent_mut(self.entry.subagent.as_deref()).model = Some(name.into());
        self.report(Body::Model { name, context_window })
    }

    /// Notes the time of the reply's first token, unless one is known.
    pub(crate) fn saw_token(&mut self, time: Option<i64>) {
        let timing = &mut self.runs.current.turn.timing;
        timing.first_token = timing.first_token.or(time);
    }

    /// The timing of a reply that ends now. The next reply's clock starts here.
    pub(crate) fn take_timing(&mut self, usage: Option<Usage>) -> Timing {
        let turn = &mut self.runs.current.turn;
        let timing = Timing { completed: self.entry.time, ..turn.timing };
        // Some producers open with an empty message, which must not use up the request's time.
        if timing.first_token.is_some() {
            turn.timing = Timing::default();
        }
        let speed = &mut turn.facts.speed;
        let elapsed = |from: Option<i64>, to: Option<i64>| to?.checked_sub(from?)?.try_into().ok();
        speed.first_token_ms =
            speed.first_token_ms.or(elapsed(timing.requested, timing.first_token));
        if let (Some(usage), Some(millis)) = (usage, elapsed(timing.first_token, timing.completed))
        {
            speed.tokens = speed.tokens.saturating_add(usage.output_tokens);
            speed.millis = speed.millis.saturating_add(millis);
        }
        timing
    }
}
