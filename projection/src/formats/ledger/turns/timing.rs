//! How fast replies came, by the producer's timestamps.

use crate::{
    event::{Timing, Usage},
    formats::ledger::Ledger,
};

impl Ledger<'_> {
    /// Notes the time of the reply's first token, unless one is known.
    pub(in crate::formats) fn saw_token(&mut self, time: Option<i64>) {
        let timing = &mut self.book.turns.timing;
        timing.first_token = timing.first_token.or(time);
    }

    /// The timing of a reply that ends now. The next reply's clock starts here.
    pub(in crate::formats) fn take_timing(&mut self, usage: Option<Usage>) -> Timing {
        let turns = &mut self.book.turns;
        let timing = Timing { completed: self.out.time, ..turns.timing };
        // Some producers open with an empty message, which must not use up the request's time.
        if timing.first_token.is_some() {
            turns.timing = Timing::default();
        }
        let speed = &mut turns.facts.speed;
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
