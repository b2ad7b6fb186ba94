//! The recent responses of a model's API, so that several which are written at once keep their own rows.
//!
//! A start cuts off the responses that are open, as a retry does. If more of one comes, it was no retry:
//! that response opens again, and the turn ends with the last of them.

use serde::{Deserialize, Serialize};

use super::losses::Losses;
use crate::{
    event::{Body, TurnOutcome, Usage},
    ledger::{Ending, Ledger, OpenRow, ResponseStart},
};

const MOST_REMEMBERED: usize = 16;

/// What a vocabulary keeps of one response.
pub(super) trait Output: Default {
    /// Its calls, and the replies that it may still add to.
    fn rows(&self) -> Vec<OpenRow>;
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Phase {
    /// It has not ended itself, though something else may have ended its turn.
    Open,
    /// Another has begun, and nothing of this one has come since.
    CutOff,
    Ended,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Response<T> {
    pub id: Option<String>,
    pub start: ResponseStart,
    pub phase: Phase,
    pub output: T,
    /// Its latest counts, and how much of them the turn's sum has taken for good.
    usage: Option<Usage>,
    summed: Usage,
}

impl<T> Response<T> {
    pub fn has_usage(&self) -> bool {
        self.usage.is_some_and(|usage| usage != Usage::default())
    }

    /// Whether it is open, in a turn that still takes it.
    pub fn is_live(&self, ledger: &Ledger<'_>) -> bool {
        self.phase == Phase::Open && self.start.turn == ledger.turn_id() && ledger.is_responding()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Recent<T> {
    /// The current one, which was the last to be written to, is last.
    pub list: Vec<Response<T>>,
    /// The turn of the latest start.
    pub turn: Turn,
    /// A framework makes the requests, so only a response that falls short ends its turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_wrapped: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Turn {
    pub id: u64,
    /// A response has gone on after another had begun.
    pub has_overlap: bool,
    /// One that had not ended has had to make room.
    pub has_forgotten: bool,
    /// An event with no id to go by may have gone to the wrong response.
    has_guessed: bool,
    /// How a response fell short while others went on.
    shortfall: Option<TurnOutcome>,
    /// The response whose usage was given last.
    last_counted: Option<u64>,
}

impl<T: Output> Recent<T> {
    pub fn wrapped() -> Self {
        Self { is_wrapped: true, ..Self::default() }
    }

    /// The place of the latest response in the turn that has this phase.
    pub fn latest(&self, phase: Phase) -> Option<usize> {
        self.list.iter().rposition(|it| it.phase == phase && it.start.turn == self.turn.id)
    }

    /// The place of a response in the turn, other than the one at `at`, that has not ended.
    pub fn rival_of(&self, at: usize) -> Option<usize> {
        let is_rival = |other: &usize| {
            let response = &self.list[*other];
            *other != at && response.phase != Phase::Ended && response.start.turn == self.turn.id
        };
        (0..self.list.len()).rfind(is_rival)
    }

    /// Whether what comes of this response is the rest of a turn that was ended from outside.
    pub fn is_late(&self, at: usize, ledger: &Ledger<'_>) -> bool {
        (ledger.is_late_response() || ledger.is_hidden())
            && self.list[at].start.turn == self.turn.id
    }

    pub fn start(&mut self, id: Option<&str>, output: T, ledger: &mut Ledger<'_>) {
        for response in self.list.iter_mut().filter(|it| it.phase == Phase::Open) {
            if response.is_live(ledger) {
                ledger.cut_off_rows(&response.output.rows());
            }
            response.phase = Phase::CutOff;
        }
        if self.turn.has_overlap && self.turn.id == ledger.turn_id() {
            ledger.start_response_among_others();
        } else {
            ledger.start_response();
        }
        self.add(id, output, ledger);
    }

    /// Remembers a response, and tells the ledger nothing.
    pub fn add(&mut self, id: Option<&str>, output: T, ledger: &Ledger<'_>) {
        let start = ledger.response_start();
        if self.turn.id != start.turn {
            self.turn = Turn { id: start.turn, ..Turn::default() };
        }
        // The usage of the one before may still come. Any earlier one matters only to an overlap.
        if self.latest(Phase::CutOff).is_none() {
            let last = self.list.pop();
            self.list.retain(|it| it.phase != Phase::Ended);
            self.list.extend(last);
        }
        if self.list.len() >= MOST_REMEMBERED {
            let is_over =
                |it: &Response<T>| it.phase == Phase::Ended || it.start.turn != start.turn;
            let over = self.list.iter().position(is_over);
            self.turn.has_forgotten |= over.is_none();
            self.list.remove(over.unwrap_or_default());
        }
        let (id, phase, summed) = (id.map(Into::into), Phase::Open, Usage::default());
        self.list.push(Response { id, start, phase, output, usage: None, summed });
    }

    /// A response that has lost anything stays on the list, so that the rest of it is still known as late.
    pub fn forget(&mut self, losses: &Losses<'_>) {
        let touched =
            self.list.iter_mut().filter(|it| losses.touch(it.start.turn, it.id.as_deref()));
        touched.for_each(|response| response.output = T::default());
    }

    /// Makes a response the current one.
    #[inline]
    pub fn turn_to(&mut self, at: usize, ledger: &mut Ledger<'_>) {
        if at + 1 < self.list.len() {
            self.list[at..].rotate_left(1);
            ledger.switch_response();
        }
    }

    /// Makes a response the current one, and opens it again if need be. Says whether it may be
    /// written to, which it may not if the conversation has left it behind.
    #[inline]
    pub fn resume(&mut self, at: usize, ledger: &mut Ledger<'_>) -> bool {
        if !self.list[at].is_live(ledger) && !self.is_late(at, ledger) {
            if !ledger.may_reopen(&self.list[at].start) {
                return false;
            }
            self.reopen(at, ledger);
        }
        self.turn_to(at, ledger);
        true
    }

    fn reopen(&mut self, at: usize, ledger: &mut Ledger<'_>) {
        self.turn.has_overlap |= self.list[at].phase == Phase::CutOff;
        if !ledger.is_responding() {
            // A failure has ended them all, and any of them may be the one that failed.
            let open = self.list.iter_mut().filter(|it| it.phase == Phase::Open);
            open.for_each(|response| response.phase = Phase::CutOff);
        }
        let response = &mut self.list[at];
        response.phase = Phase::Open;
        ledger.reopen_response(&response.start, &response.output.rows());
        if self.turn.has_overlap && self.turn.has_guessed {
            ledger.report_overlap();
        }
    }

    /// Notes that no id says whose an event is, and that the current response has got it. After a
    /// retry that is right, so it shows only once another response is known to go on.
    pub fn guess(&mut self, ledger: &mut Ledger<'_>) {
        if self.list.len() > 1 && self.rival_of(self.list.len() - 1).is_some() {
            let is_contested = self.list.iter().filter(|it| it.is_live(ledger)).count() > 1;
            self.turn.has_guessed = true;
            if is_contested {
                ledger.report_overlap();
            }
        }
    }

    /// Gives the counts of a response, in place of any that it has given before.
    pub fn count(&mut self, at: usize, usage: Usage, ledger: &mut Ledger<'_>) {
        let response = &mut self.list[at];
        let request = response.start.position;
        // Only the latest report can be replaced. Once another has followed, the growth is added.
        if self.turn.last_counted.replace(request) != Some(request) {
            response.summed = response.usage.unwrap_or_default();
        }
        response.usage = Some(usage);
        ledger.revise_usage(Some(request), growth(response.summed, usage));
        if response.summed != Usage::default() {
            let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
            let tokens = Some(usage.input_tokens.saturating_add(cached));
            ledger.report(Body::ContextSize { tokens, window: None });
        }
    }

    /// Whether the turn would go on if the current response ended now.
    pub fn has_others_open(&self) -> bool {
        let is_open = |it: &Response<T>| it.phase == Phase::Open && it.start.turn == self.turn.id;
        self.list.iter().rev().skip(1).any(is_open)
    }

    /// Ends the current response. With an `outcome`, the turn ends too, unless another is open, or this
    /// one `is_whole` and the client has work to do, or a framework will end it.
    pub fn end(&mut self, outcome: Option<TurnOutcome>, is_whole: bool, ledger: &mut Ledger<'_>) {
        let has_others = self.has_others_open();
        let Some(response) = self.list.last_mut() else { return };
        response.phase = Phase::Ended;
        // The turn may end later, or in another way, so the response settles its own replies.
        if (has_others || self.turn.shortfall.is_some())
            && !matches!(outcome, Some(TurnOutcome::Error | TurnOutcome::Aborted))
        {
            response.output.rows().iter().for_each(|it| ledger.end_reply(it.row));
        }
        if has_others {
            if !is_whole {
                ledger.cut_off_rows(&response.output.rows());
                self.turn.shortfall = self.turn.shortfall.or(outcome);
            }
            return;
        }
        let shortfall = self.turn.shortfall.take().filter(|_| is_whole);
        let goes_on = is_whole && (self.is_wrapped || ledger.leaves_work());
        let outcome = outcome.filter(|_| !goes_on);
        ledger.end_response(outcome.map(|own| {
            let outcome = shortfall.unwrap_or(own);
            // After a failure, any response would resume the turn, and not only more of these.
            Ending { may_resume: outcome != TurnOutcome::Error, ..Ending::new(outcome) }
        }));
    }
}

fn growth(from: Usage, to: Usage) -> Usage {
    Usage {
        input_tokens: to.input_tokens.saturating_sub(from.input_tokens),
        output_tokens: to.output_tokens.saturating_sub(from.output_tokens),
        cache_read_tokens: to.cache_read_tokens.saturating_sub(from.cache_read_tokens),
        cache_write_tokens: to.cache_write_tokens.saturating_sub(from.cache_write_tokens),
        reasoning_tokens: to.reasoning_tokens.saturating_sub(from.reasoning_tokens),
    }
}
