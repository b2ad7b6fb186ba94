//! Amazon Bedrock's Converse API. Its events name no message, so each belongs to the latest response.
//! The messages of a request are read in `requests`.

mod response;
mod results;
mod wire;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::wire::{Change, Event};
pub(super) use self::{
    response::Response,
    results::{answered_in, settle_results},
};
use super::{
    anthropic,
    json::{count, filled},
    losses::Losses,
    overlap::Overlap,
    vocabulary::Vocabulary,
};
use crate::{
    entry::Fault,
    event::{Format, TurnOutcome, Usage},
    ledger::{Ending, Ledger},
    run::Role,
};

pub(super) struct Bedrock;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    response: Response,
    /// The turn that the response is in.
    turn: u64,
    /// The last response's ending was a guess, so one that follows with no prompt is of its turn.
    may_go_on: bool,
    overlap: Overlap,
}

impl Vocabulary for Bedrock {
    type State = State;
    type Event<'a> = Event<'a>;

    fn name(&self) -> &str {
        "Bedrock"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Event<'a>>, Fault> {
        Ok(if name.is_empty() { wire::decode(json)? } else { None })
    }

    fn translate(&self, state: &mut State, event: &Event<'_>, ledger: &mut Ledger<'_>) {
        ledger.entry.format = Some(Format::Bedrock);
        if state.turn != ledger.turn_id() && !ledger.is_late_response() {
            state.response = Response::default();
        }
        let is_proof = state.overlap.is_proven_by(event.sign(), ledger);
        if matches!(event, Event::BlockStart(..) | Event::Change(..)) && !ledger.is_responding() {
            state.expect_blocks(ledger);
        }
        if is_proof {
            ledger.report_overlap();
        }
        match event {
            Event::Start(id) => state.start(id.as_deref(), ledger),
            Event::BlockStart(index, start) => state.response.start_block(*index, start, ledger),
            Event::Change(index, change) => state.response.extend(*index, change, ledger),
            Event::BlockStop(index) => state.response.stop_block(*index, ledger),
            Event::Stop(reason) => {
                state.stop(reason.as_deref(), ledger);
                ledger.expect_usage();
            }
            Event::Usage(counts) => report_usage(counts, ledger),
            Event::Failure { code, message } => {
                ledger.fail_response(message.as_deref(), Some(code));
            }
            Event::Whole(reply) => {
                let message = &reply["output"]["message"];
                state.start(filled(&message["id"]), ledger);
                state.response.add_whole(&message["content"], ledger);
                report_usage(&reply["usage"], ledger);
                state.stop(reply["stopReason"].as_str(), ledger);
            }
        }
        if !ledger.is_late_response() {
            state.turn = ledger.turn_id();
        }
    }

    fn end_run(&self, state: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        state.overlap = Overlap::default();
        ledger.end_turn(ending);
    }

    fn forget(&self, state: &mut State, losses: &Losses<'_>) {
        if losses.touch(state.turn, state.response.message_id()) {
            state.response = Response::default();
        }
    }

    fn is_token(&self, event: &Event<'_>) -> bool {
        matches!(event, Event::Change(_, change) if !matches!(change, Change::Other(_)))
    }

    fn role<'e>(&self, event: &'e Event<'_>) -> Role<'e> {
        match event {
            Event::Start(_) | Event::Whole(_) => Role::Start(None),
            Event::Failure { .. } => Role::Ending,
            _ => Role::Output,
        }
    }
}

impl State {
    fn start(&mut self, message_id: Option<&str>, ledger: &mut Ledger<'_>) {
        if std::mem::take(&mut self.may_go_on) {
            ledger.resume_responses();
        }
        ledger.start_response();
        self.response = Response::of_message(message_id);
    }

    /// Finds a response for blocks that come while none is being written.
    fn expect_blocks(&mut self, ledger: &mut Ledger<'_>) {
        // The rest of a response that overlaps is no new request, and belongs in the same turn.
        if self.overlap.is_proven() {
            ledger.resume_responses();
        }
        let goes_on = self.overlap.is_proven() && ledger.is_turn_open();
        if !goes_on && !ledger.is_hidden() && !ledger.is_late_response() {
            self.start(None, ledger);
        }
    }

    fn stop(&mut self, reason: Option<&str>, ledger: &mut Ledger<'_>) {
        self.response.stop(ledger);
        let ending = self.ending_for(reason.unwrap_or("end_turn"), ledger);
        self.may_go_on = ending.as_ref().is_some_and(|ending| ending.may_resume);
        let may_resume = self.may_go_on || self.overlap.is_possible();
        ledger.end_response(ending.map(|ending| Ending { may_resume, ..ending }));
    }

    /// How the response ends its turn, unless that goes on. Its calls outrank a reason that contradicts them.
    fn ending_for(&self, reason: &str, ledger: &Ledger<'_>) -> Option<Ending> {
        let failure =
            |text| Ending { may_resume: true, ..Ending::failure(Some(text), Some(reason)) };
        let ending = match reason {
            "guardrail_intervened" | "content_filtered" => Ending::new(TurnOutcome::Blocked),
            "malformed_model_output" => failure("The model's output could not be read."),
            "malformed_tool_use" => failure("The model wrote a call that could not be read."),
            "tool_use" if !self.response.has_calls => {
                Ending { may_resume: true, ..Ending::new(TurnOutcome::Completed) }
            }
            // The other reasons have Anthropic's names.
            _ => anthropic::ending_for(reason)?,
        };
        let is_calm = matches!(ending.outcome, TurnOutcome::Completed | TurnOutcome::Unknown);
        (!is_calm || !ledger.leaves_work()).then_some(ending)
    }
}

/// A stream gives the counts after its stop, when the turn may be over.
fn report_usage(counts: &Value, ledger: &mut Ledger<'_>) {
    let of = |name: &str| count(&counts[name]).unwrap_or_default();
    let usage = Usage {
        input_tokens: of("inputTokens"),
        output_tokens: of("outputTokens"),
        cache_read_tokens: of("cacheReadInputTokens"),
        cache_write_tokens: of("cacheWriteInputTokens"),
        ..Usage::default()
    };
    if usage != Usage::default() {
        ledger.revise_usage(Some(ledger.position()), usage);
    }
}
