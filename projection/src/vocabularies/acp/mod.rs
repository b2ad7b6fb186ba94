//! The Agent Client Protocol. A log holds both directions of a connection, or only the agent's.

mod calls;
mod messages;
mod repeats;
mod requests;
mod sessions;
mod speaker;
mod state;
mod steering;
mod turns;
mod updates;
mod wire;

use self::{
    state::{Requests, State},
    wire::{Update, Wire},
};
use super::{losses::Losses, vocabulary::Vocabulary};
use crate::{
    entry::Fault,
    ledger::{Ending, Ledger},
    run::Role,
};

pub(super) struct Acp;

impl Vocabulary for Acp {
    type State = State;
    type Event<'a> = Wire<'a>;

    fn name(&self) -> &str {
        "ACP"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Wire<'a>>, Fault> {
        Ok(wire::decode(name, json)?)
    }

    fn translate(&self, state: &mut State, wire: &Wire<'_>, ledger: &mut Ledger<'_>) {
        match wire {
            Wire::Update { .. } if state.requests.is_repeating_history() => {}
            Wire::Update { session, update } => state.update(session.as_deref(), update, ledger),
            Wire::Permission { id, request } => state.ask(id, request, ledger),
            Wire::Request { id, method, params } => {
                state.request(id.as_deref(), method, params, ledger)
            }
            Wire::Result { id, result } => state.result(id, result, ledger),
            Wire::Error { id, error } => state.error(id, error, ledger),
        }
    }

    fn end_run(&self, state: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        state.end_turn(ending, ledger);
        // With no prompt in the log, nothing would tell the next turn from the rest of this one.
        if state.requests.has_prompts {
            ledger.expect_late_response();
        }
    }

    fn forget(&self, state: &mut State, losses: &Losses<'_>) {
        let Requests { permissions, steering, .. } = &mut state.requests;
        permissions.values_mut().flatten().for_each(|option| option.name.clear());
        steering.retain(|_, it| !losses.touch_from(it.first_row, it.id.as_deref()));
        state.calls.known.retain(|row, _| losses.is_kept(*row));
        state.compaction = None;
        state.sessions.forget_names();
        state.messages.forget(losses);
    }

    fn is_token(&self, wire: &Wire<'_>) -> bool {
        matches!(wire, Wire::Update { update: Update::Token { .. }, .. })
    }

    fn role<'e>(&self, wire: &'e Wire<'_>) -> Role<'e> {
        match wire {
            Wire::Request { method, .. } if &**method == "session/prompt" => Role::Opening,
            _ => Role::Output,
        }
    }
}

impl State {
    fn update(&mut self, session: Option<&str>, update: &Update<'_>, ledger: &mut Ledger<'_>) {
        match update {
            Update::Token { delta, .. } if delta.is_empty() => {}
            Update::Token { reasoning, message_id, delta } => {
                let subagent = self.begin_output(session, true, ledger);
                self.messages.append(subagent, message_id.as_deref(), *reasoning, delta, ledger);
            }
            Update::Call { starts, call } => {
                self.call(session, call, calls::Told::by_update(*starts), ledger);
            }
            Update::Other(update) => self.other_update(session, update, ledger),
        }
    }
}
