//! How much a fold holds, as far as that decides how long work on it may take.

use serde::{Deserialize, Serialize};

use crate::{
    conversation::{Order, history::HistoryEdit},
    event::{Body, Event, Write},
    ledger::{Amendment, Sink},
    run::Runs,
    view::size::{PER_VALUE, SHORT},
};

/// A running count of all that the events have brought, in the units of [`crate::view::size`].
/// It never falls, and stops once the fold is large.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Weight(pub usize);

impl Weight {
    /// Counts an event, given what it turned out to hold.
    pub fn add(&mut self, json: &str, seen: Seen) {
        if self.0 >= SHORT {
            return;
        }
        self.0 += match seen {
            Seen::Nothing => 0,
            Seen::Text(bytes) => bytes,
            Seen::Other => {
                let values = memchr::memchr3_iter(b',', b'[', b'{', json.as_bytes());
                json.len() + values.take(SHORT / PER_VALUE).count() * PER_VALUE
            }
            Seen::Copy => SHORT,
        };
    }
}

/// What the typed events of one entry have held. Each sort outweighs those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Seen {
    Nothing,
    /// Only tokens, with this many bytes of text.
    Text(usize),
    Other,
    /// A JSON Patch with `copy`, which can double a document in a few bytes.
    Copy,
}

/// Passes typed events on, and notes what they hold.
pub(super) struct Weighing<'a, S> {
    pub sink: &'a mut S,
    pub seen: Seen,
    pub has_prompt: bool,
}

impl<S: Sink> Sink for Weighing<'_, S> {
    fn take(&mut self, event: &Event<'_>, runs: &Runs, order: &mut Order) -> bool {
        let seen = match event.body {
            Body::Input { write: Write::Append(delta), .. }
            | Body::ReplyText { write: Write::Append(delta), .. }
            | Body::ToolArguments { write: Write::Append(delta), .. } => {
                let before = if let Seen::Text(bytes) = self.seen { bytes } else { 0 };
                Seen::Text(before + delta.text().len().max(1))
            }
            Body::StatePatch(patch) | Body::CustomPatch { patch, .. }
                if patch.iter().any(|operation| operation["op"] == "copy") =>
            {
                Seen::Copy
            }
            _ => Seen::Other,
        };
        self.seen = self.seen.max(seen);
        self.has_prompt |= matches!(event.body, Body::Input { .. });
        self.sink.take(event, runs, order)
    }

    fn amend(&mut self, amendment: Amendment<'_>, order: &mut Order) {
        // Its content comes in no event.
        if let Amendment::History(HistoryEdit::AddUnshown { .. }) | Amendment::SetMeta { .. } =
            amendment
        {
            self.seen = self.seen.max(Seen::Other);
        }
        self.sink.amend(amendment, order);
    }
}
