//! Anthropic's Messages API. One message is one response.

mod compaction;
mod ending;
mod results;
mod stream;
mod wire;

use serde::{Deserialize, Serialize};

use self::wire::Wire;
pub(super) use self::{
    ending::{ending_for, revise},
    results::{results_in, role_of, settle_results},
    stream::{Shown, Stream},
    wire::{ContentBlock, Event, Kind, Message},
};
use super::{losses::Losses, overlap::Overlap, vocabulary::Vocabulary};
use crate::{
    entry::Fault,
    event::Format,
    ledger::{Ending, Ledger},
    run::Role,
};

pub(super) struct Anthropic;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    stream: Stream,
    /// The run that the stream's blocks are in.
    run: u64,
    was_streamed: bool,
    /// The last response's ending was a guess, so one that follows with no prompt is of its turn.
    may_go_on: bool,
    overlap: Overlap,
}

impl Vocabulary for Anthropic {
    type State = State;
    type Event<'a> = Wire<'a>;

    fn name(&self) -> &str {
        "Anthropic"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Wire<'a>>, Fault> {
        Ok(wire::decode(name, json)?)
    }

    fn translate(&self, state: &mut State, wire: &Wire<'_>, ledger: &mut Ledger<'_>) {
        ledger.entry.format = Some(Format::Anthropic);
        if state.run != ledger.turn_id() && !ledger.is_late_response() {
            state.stream = Stream::default();
        }
        match wire {
            Wire::Event(event) => state.event(event, ledger),
            // A backend may log the message that its SDK has put together, after the stream.
            Wire::Whole(message) if state.was_streamed && state.stream.is_of(message) => {
                if ledger.is_responding() {
                    state.overlap = Overlap::default();
                    state.stream.restart(message, ledger);
                    state.stream.report_usage(ledger);
                    state.stop(ledger);
                }
            }
            Wire::Whole(message) => {
                state.was_streamed = false;
                state.start(message, ledger);
                state.stop(ledger);
            }
        }
        if !ledger.is_late_response() {
            state.run = ledger.turn_id();
        }
    }

    fn end_run(&self, state: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        state.overlap = Overlap::default();
        ledger.end_turn(ending);
    }

    fn forget(&self, state: &mut State, losses: &Losses<'_>) {
        state.stream.forget(state.run, losses);
    }

    fn is_token(&self, wire: &Wire<'_>) -> bool {
        matches!(wire, Wire::Event(event) if event.kind == Kind::ContentBlockDelta)
    }

    fn role<'e>(&self, wire: &'e Wire<'_>) -> Role<'e> {
        match wire {
            Wire::Event(event) if event.kind != Kind::MessageStart => Role::Output,
            _ => Role::Start(None),
        }
    }
}

impl State {
    fn event(&mut self, event: &Event<'_>, ledger: &mut Ledger<'_>) {
        let is_proof = self.overlap.is_proven_by(event.sign(), ledger);
        // The rest of a response that overlaps is no new request, and belongs in the same turn.
        if self.overlap.is_proven() && self.stream.would_open_block(event) {
            ledger.resume_responses();
        }
        if is_proof {
            ledger.report_overlap();
        }
        match (event.kind, &event.message) {
            (Kind::MessageStart, Some(message)) => {
                self.was_streamed = true;
                self.start(message, ledger);
            }
            (Kind::MessageStop, _) => self.stop(ledger),
            (Kind::MessageDelta, _) => {
                self.stream.take(event, ledger);
                if self.run == ledger.turn_id() {
                    self.stream.report_usage(ledger);
                }
            }
            _ => {
                let goes_on = self.overlap.is_proven() && ledger.is_turn_open();
                if !ledger.is_responding() && !goes_on && self.stream.would_open_block(event) {
                    ledger.ensure_response();
                }
                self.stream.take(event, ledger);
            }
        }
    }

    fn start(&mut self, message: &Message<'_>, ledger: &mut Ledger<'_>) {
        if std::mem::take(&mut self.may_go_on) {
            ledger.resume_responses();
        }
        ledger.start_response();
        self.stream = Stream::new(message, ledger);
        ledger.report_model(message.model.as_deref());
        self.stream.start(message, ledger);
        self.stream.report_usage(ledger);
    }

    fn stop(&mut self, ledger: &mut Ledger<'_>) {
        let ending = self.stream.stop(ledger);
        self.may_go_on = ending.as_ref().is_some_and(|ending| ending.may_resume);
        let may_resume = self.may_go_on || self.overlap.is_possible();
        ledger.end_response(ending.map(|ending| Ending { may_resume, ..ending }));
    }
}
