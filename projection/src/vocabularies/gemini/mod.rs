//! Gemini's `generateContent`: the chunks of a response, and the contents of a request.

mod ending;
mod files;
mod hosted;
mod paths;
mod questions;
mod reply;
mod responses;
mod results;
mod scan;
mod wire;

pub(super) use self::{
    ending::ending_for,
    reply::Reply,
    results::{Waiting, add_input},
    wire::{Content, Counts, Part, given},
};
use self::{responses::State, wire::Line};
use super::{losses::Losses, scanner::Scanner, vocabulary::Vocabulary};
use crate::{
    entry::Fault,
    event::Format,
    ledger::{Ending, Ledger},
    run::Role,
};

pub(super) struct Gemini;

impl Vocabulary for Gemini {
    type State = State;
    type Event<'a> = Line<'a>;

    fn name(&self) -> &str {
        "Gemini"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Line<'a>>, Fault> {
        if !name.is_empty() {
            return Ok(None);
        }
        Ok(Scanner::whole(json, scan::chunk)
            .map_or_else(|| wire::decode(json), |it| Ok(Some(it)))?)
    }

    fn translate(&self, state: &mut State, line: &Line<'_>, ledger: &mut Ledger<'_>) {
        ledger.entry.format = Some(Format::Gemini);
        let (id, role) = (given(&line.id), given(&line.role));
        match &line.parts {
            None => state.take_chunk(line, ledger),
            Some(parts) if role == Some("model") => state.take_reply(id, parts, ledger),
            Some(parts) => {
                state.waiting.settle(parts, id, |_| false, ledger);
                add_input(parts, id, role.filter(|role| *role == "system"), ledger);
            }
        }
    }

    fn end_run(&self, state: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        state.count_all(ledger);
        ledger.end_turn(ending);
    }

    fn forget(&self, state: &mut State, losses: &Losses<'_>) {
        state.forget(losses);
    }

    fn is_token(&self, line: &Line<'_>) -> bool {
        let parts = line.reply();
        !parts.is_empty() && parts.iter().all(Part::is_token) && line.finish_reason().is_none()
    }

    fn role<'e>(&self, line: &'e Line<'_>) -> Role<'e> {
        match (&line.parts, given(&line.role)) {
            (Some(parts), Some("user")) if !parts.iter().any(Part::is_result) => Role::Opening,
            (Some(_), _) => Role::Output,
            // No chunk says that it is the first.
            (None, _) => Role::Start(None),
        }
    }
}
