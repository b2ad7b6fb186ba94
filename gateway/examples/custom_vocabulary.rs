//! Foldgate with one more vocabulary: a bot that says what it heard, its words, and when it is done.
//!
//! ```sh
//! cargo run --example custom_vocabulary -- serve
//! curl localhost:8080/v1/sessions/s1/events --json '
//!   {"type":"bot.heard","id":"m1","text":"Hi"}
//!   {"type":"bot.word","text":"Hello"}
//!   {"type":"bot.done"}'
//! curl localhost:8080/v1/sessions/s1/view
//! ```

use std::process::ExitCode;

use foldgate::projection::{
    Ending, Fault, Ledger, Registry, Vocabulary,
    event::{RowId, TurnOutcome},
};
use serde::Deserialize;

struct Bot;

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "bot.heard")]
    Heard { id: String, text: String },
    #[serde(rename = "bot.word")]
    Word { text: String },
    #[serde(rename = "bot.done")]
    Done,
}

impl Vocabulary for Bot {
    /// The reply that words go to. The ledger begins another when it must.
    type State = Option<RowId>;
    type Event<'a> = Event;

    fn name(&self) -> &str {
        "bot"
    }

    fn decode(&self, name: &str, json: &str) -> Result<Option<Event>, Fault> {
        Ok(name.starts_with("bot.").then(|| serde_json::from_str(json)).transpose()?)
    }

    fn translate(&self, reply: &mut Option<RowId>, event: &Event, ledger: &mut Ledger<'_>) {
        match event {
            Event::Heard { id, text } => ledger.prompt(Some(id), text, &[]),
            Event::Word { text } => {
                ledger.ensure_turn();
                let reply = reply.get_or_insert_with(|| ledger.start_reply(None));
                ledger.append_text(reply, &text.as_str().into());
            }
            Event::Done => ledger.end_turn(Ending::new(TurnOutcome::Completed)),
        }
    }
}

fn main() -> anyhow::Result<ExitCode> {
    Ok(foldgate::run(Registry::built_in().with_vocabulary(Bot)))
}
