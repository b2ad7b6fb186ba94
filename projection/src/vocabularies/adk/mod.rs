//! Google's Agent Development Kit. Its events hold Gemini's contents, whichever model wrote them.

mod agents;
mod session;
mod state;
mod wire;

use serde::{Deserialize, Serialize};

use self::{
    agents::Agents,
    session::Session,
    wire::{Actions, Event},
};
use super::{
    gemini::{Part, Waiting, add_input, given},
    json::Millis,
    losses::Losses,
    vocabulary::Vocabulary,
};
use crate::{
    entry::Fault,
    event::{Format, TurnOutcome},
    ledger::{Ending, Ledger},
    run::Role,
};

pub(super) struct Adk;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    agents: Agents,
    session: Session,
}

impl Vocabulary for Adk {
    type State = State;
    type Event<'a> = Event<'a>;

    fn name(&self) -> &str {
        "ADK"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Event<'a>>, Fault> {
        Ok(if name.is_empty() { wire::decode(json)? } else { None })
    }

    fn translate(&self, state: &mut State, event: &Event<'_>, ledger: &mut Ledger<'_>) {
        ledger.entry.format = Some(Format::Gemini);
        ledger.set_time(event.timestamp.and_then(|time| Millis::of(time).0));
        if state.agents.is_rewound(event, ledger) {
            return state.session.pass_over(event);
        }
        let key = agents::key(event);
        let is_open = state.agents.is_open(key, event, ledger);
        if event.is_partial() {
            state.take_partial(key, is_open, event, ledger);
        } else if state.session.admit(event, is_open, ledger) {
            state.take_whole(key, is_open, event, ledger);
            event.actions.iter().for_each(|actions| state.act(actions, event, ledger));
        }
    }

    fn end_run(&self, state: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        let shortfall = state.agents.take_shortfall();
        let is_plain = ending.outcome == TurnOutcome::Completed;
        ledger.end_turn(shortfall.filter(|_| is_plain).unwrap_or(ending));
    }

    fn forget(&self, state: &mut State, losses: &Losses<'_>) {
        state.agents.forget(losses);
    }

    fn changes_state(&self, name: &str) -> bool {
        name.is_empty()
    }

    fn is_token(&self, event: &Event<'_>) -> bool {
        event.is_partial() && event.parts().iter().all(Part::is_token)
    }

    fn role<'e>(&self, event: &'e Event<'_>) -> Role<'e> {
        if event.is_persons() { Role::Opening } else { Role::Start(Some(&event.invocation_id)) }
    }
}

impl State {
    fn take_partial(
        &mut self,
        key: u64,
        is_open: bool,
        event: &Event<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        if event.is_input() || (!is_open && self.session.has_seen(event)) {
            return;
        } else if !is_open {
            self.start(key, event, ledger);
        }
        self.agents.write(key, event, ledger);
    }

    fn take_whole(&mut self, key: u64, is_open: bool, event: &Event<'_>, ledger: &mut Ledger<'_>) {
        let (id, parts, shortfall) = (given(&event.id), event.parts(), event.shortfall());
        let is_stop = shortfall.as_ref().is_some_and(|it| it.outcome == TurnOutcome::Aborted);
        let mut first = Some(ledger.seq());
        if event.is_input() {
            self.agents.hear_input();
            Waiting::default().settle(parts, id, |call| event.is_stand_in(call), ledger);
            add_input(parts, id, (!event.is_persons()).then_some(&event.author), ledger);
            if shortfall.is_some() && ledger.is_turn_open() {
                self.agents.end(shortfall, ledger);
            }
        } else if is_open && (!parts.is_empty() || shortfall.is_some() || event.has_finished()) {
            first = self.agents.finish(key, event, ledger);
        } else if !parts.is_empty() || shortfall.is_some() {
            // The worker of a run that was stopped says so too.
            let is_late = parts.is_empty()
                && !ledger.is_turn_open()
                && (ledger.is_late_ending(true) || is_stop);
            if !is_late {
                self.start(key, event, ledger);
                self.agents.finish(key, event, ledger);
            }
        }
        self.session.begin(event, ledger);
        first
            .into_iter()
            .filter(|_| !parts.is_empty())
            .for_each(|it| self.session.place(event, it, ledger));
    }

    fn start(&mut self, key: u64, event: &Event<'_>, ledger: &mut Ledger<'_>) {
        self.session.begin(event, ledger);
        self.agents.start(key, event, ledger);
    }

    fn act(&mut self, actions: &Actions<'_>, event: &Event<'_>, ledger: &mut Ledger<'_>) {
        if let Some(invocation_id) = given(&actions.rewind_before_invocation_id) {
            self.session.rewind(invocation_id, ledger);
        }
        let id = given(&event.id);
        if let Some(compaction) = &actions.compaction
            && !id.is_some_and(|id| ledger.is_deleted(id))
        {
            self.session.compact(id, compaction, ledger);
            self.agents.count(agents::key(event), event, ledger);
        }
        actions.state_delta.iter().for_each(|delta| state::update(delta, ledger));
    }
}
