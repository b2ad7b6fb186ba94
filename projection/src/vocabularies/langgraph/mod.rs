//! LangGraph, and the LangChain messages that it carries.
//!
//! `wire` reads every way of streaming as one kind of event. A model's deltas go through `streams` to a
//! `reply`. Whole messages come again and again, and `list` finds what is new in them.

mod block;
mod blocks;
mod calls;
mod ending;
mod hosted;
mod inputs;
mod interrupts;
mod list;
mod merge;
mod message;
mod reply;
mod results;
mod rows;
mod state;
mod streams;
mod subagents;
mod tree;
mod wholes;
mod wire;

use self::{
    state::State,
    wire::{Event, List, News, Source},
};
use super::{losses::Losses, vocabulary::Vocabulary};
use crate::{
    entry::Fault,
    event::{Body, Format, TurnOutcome},
    ledger::{Ending, Ledger},
    run::Role,
};

pub(super) struct LangGraph;

impl Vocabulary for LangGraph {
    type State = State;
    type Event<'a> = Event<'a>;

    fn name(&self) -> &str {
        "LangGraph"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Event<'a>>, Fault> {
        wire::decode(name, json)
    }

    fn translate(&self, state: &mut State, event: &Event<'_>, ledger: &mut Ledger<'_>) {
        ledger.entry.format = Some(Format::LangChain);
        ledger.set_time(event.time);
        let origin = &event.origin;
        match &event.news {
            News::Chunk(chunk) => state.take_chunk(chunk, origin, ledger),
            News::Block(news) => state.take_block(news, origin, ledger),
            News::List(list) => {
                state.take_list(list, origin, ledger);
                if list.source == Source::Output && !list.messages.is_empty() {
                    self.end_own_turn(state, Ending::new(TurnOutcome::Completed), ledger);
                }
            }
            News::Tool(news) => state.take_tool(news, origin, ledger),
            News::Custom(name, value) => {
                state.go_on(ledger);
                ledger.report(Body::Custom { id: None, name, value });
            }
            News::End(ending) => {
                if ending.outcome == TurnOutcome::Error {
                    state.go_on(ledger);
                }
                self.end_own_turn(state, ending.clone(), ledger);
            }
            News::Start | News::Nothing => {}
        }
    }

    fn end_run(&self, state: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        let format = ledger.entry.format.replace(Format::LangChain);
        state.end(ending, ledger);
        ledger.entry.format = format;
    }

    fn role<'e>(&self, event: &'e Event<'_>) -> Role<'e> {
        match &event.news {
            News::List(List { source, messages, .. }) if event.origin.is_root() => {
                match messages.last().filter(|last| last.is_prompt()) {
                    Some(_) if *source == Source::Bare => Role::Opening,
                    Some(prompt) if *source == Source::State => Role::Start(prompt.id.as_deref()),
                    _ => Role::Output,
                }
            }
            News::Start => Role::Start(None),
            News::End(_) => Role::Ending,
            _ => Role::Output,
        }
    }

    fn is_token(&self, event: &Event<'_>) -> bool {
        match &event.news {
            News::Chunk(chunk) => reply::has_output(chunk),
            News::Block(news) => !news.get("delta").is_null(),
            _ => false,
        }
    }

    fn forget(&self, state: &mut State, losses: &Losses<'_>) {
        state.forget(losses);
    }
}

impl LangGraph {
    /// A turn that another vocabulary has marked is for that one to end.
    fn end_own_turn(&self, state: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        if ledger.is_turn_open() && ledger.marks_turn() {
            ledger.set_subagent(None);
            self.end_run(state, ending, ledger);
        }
    }
}
