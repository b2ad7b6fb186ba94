//! The OpenAI Agents SDK, in Python and JS.
//!
//! It passes on each response as the model streams it, and then gives that again as items, with the results
//! of its calls. A log may have both or either. Nothing ends a run, so a turn goes on until `run/end`.

mod approvals;
mod envelopes;
mod items;
mod js_items;
mod state;
mod stream;
mod twins;
mod wire;

use self::{
    state::{Stage, State},
    twins::Twin,
    wire::Wire,
};
use super::{
    chat_completions::ChatCompletions,
    losses::Losses,
    requests::{self, Requests},
    responses::{Channel, Responses},
    vocabulary::Vocabulary,
};
use crate::{
    entry::Fault,
    event::Format,
    ledger::{Ending, Ledger},
    run::Role,
};

pub(super) struct OpenAiAgents;

impl Vocabulary for OpenAiAgents {
    type State = State;
    type Event<'a> = Wire<'a>;

    fn name(&self) -> &str {
        "OpenAI Agents"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Wire<'a>>, Fault> {
        wire::decode(name, json)
    }

    fn translate(&self, state: &mut State, wire: &Wire<'_>, ledger: &mut Ledger<'_>) {
        ledger.entry.format = Some(Format::Responses);
        match wire {
            Wire::Agent | Wire::Started => {
                let is_response = matches!(wire, Wire::Started);
                // A response that follows a failure resumes its turn.
                let may_resume = is_response && ledger.paused_outcome().is_some();
                if !ledger.is_turn_open() && !may_resume {
                    ledger.start_unmarked_turn();
                    approvals::pass_over(ledger);
                }
                state.has_starts |= is_response;
                // Another run in the same log may be in the middle of a response.
                if is_response || !ledger.is_responding() {
                    state.enter(Stage::Between);
                }
            }
            Wire::Responses(wire) => state.event(wire, ledger),
            Wire::Chunk(chunk) => state.chunk(chunk, ledger),
            Wire::Failure(error) => {
                Requests.translate(&mut (), &requests::Wire::Failure(error.clone()), ledger);
            }
            Wire::Text(token) => state.token(Twin::Sdk, Channel::Text, token, ledger),
            Wire::Done(done) => state.done(done, ledger),
            Wire::Item(item) => state.item(item, ledger),
            Wire::Nothing => {}
        }
    }

    fn end_run(&self, state: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        // The worker of a run that is cut short may yet repeat its response.
        if ending.hands_over {
            state.leave(ledger);
        }
        ledger.end_turn(ending);
    }

    fn forget(&self, state: &mut State, losses: &Losses<'_>) {
        Responses.forget(&mut state.responses, losses);
        ChatCompletions.forget(&mut state.chat, losses);
        if let Stage::Items { turn, context } = &state.stage
            && losses.touch(*turn, context.response_id.as_deref())
        {
            state.stage = Stage::Between;
        }
    }

    fn is_token(&self, wire: &Wire<'_>) -> bool {
        match wire {
            Wire::Responses(wire) => Responses.is_token(wire),
            Wire::Chunk(chunk) => ChatCompletions.is_token(chunk),
            Wire::Text(_) | Wire::Nothing => true,
            _ => false,
        }
    }

    fn role<'e>(&self, wire: &'e Wire<'_>) -> Role<'e> {
        match wire {
            Wire::Responses(wire) => Responses.role(wire),
            Wire::Chunk(chunk) => ChatCompletions.role(chunk),
            // In a log of JS's items alone, any of them may be the first of a run.
            Wire::Agent | Wire::Started | Wire::Item(_) => Role::Start(None),
            Wire::Failure(_) => Role::Ending,
            _ => Role::Output,
        }
    }
}
