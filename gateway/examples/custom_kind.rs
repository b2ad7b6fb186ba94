//! Foldgate with one more node kind: a poll, whose votes are counted as they come.
//!
//! ```sh
//! cargo run --example custom_kind -- serve
//! curl localhost:8080/v1/sessions/s1/events --json '
//!   {"type":"poll/opened","data":{"id":"lunch","question":"Where to?"}}
//!   {"type":"poll/voted","data":{"id":"lunch","choice":"noodles"}}'
//! curl localhost:8080/v1/sessions/s1/view
//! ```

use std::{collections::BTreeMap, process::ExitCode};

use foldgate::projection::{
    Change, Context, Definition, Lens, Match, Registry, View, event::Event,
};
use serde::{Deserialize, Serialize};

struct Poll;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Tally {
    question: String,
    votes: BTreeMap<String, u64>,
}

/// A string in the event's `data`, if the event has this type.
fn field<'e>(event: &Event<'e>, event_type: &str, name: &str) -> Option<&'e str> {
    event.source_named(&[event_type])?.json()["data"][name].as_str()
}

impl Definition for Poll {
    type State = Tally;
    type Data = Tally;

    fn kind(&self) -> &str {
        "poll"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        let opened = field(event, "poll/opened", "id").map(|id| Match::Start(id.into()));
        opened.or_else(|| field(event, "poll/voted", "id").map(|id| Match::Update(id.into())))
    }

    fn start(&self, event: &Event<'_>, _: &Context<'_>) -> Tally {
        let question = field(event, "poll/opened", "question").unwrap_or("Poll");
        Tally { question: question.into(), ..Tally::default() }
    }

    fn update(&self, tally: &mut Tally, event: &Event<'_>, _: &Context<'_>) -> Change {
        let Some(choice) = field(event, "poll/voted", "choice") else { return Change::NONE };
        *tally.votes.entry(choice.into()).or_default() += 1;
        Change::ANY
    }

    fn view(&self, tally: &Tally, _: &mut Lens) -> Option<View<Tally>> {
        Some(View::new(tally.clone()).label(&tally.question))
    }
}

fn main() -> anyhow::Result<ExitCode> {
    Ok(foldgate::run(Registry::built_in().with(Poll)?))
}
