//! Tells in advance whether an entry is sure to be quick to fold.

use serde::{Deserialize, Serialize};

use super::intake::Intake;
use crate::{
    event::{Body, Event, Extent, RowId, Sink, Write},
    formats::{Line, Reading},
    view::size::{PER_NODE, PER_VALUE, SHORT},
};

/// A larger entry is heavy, and is not even read.
pub(super) const LIGHT_ENTRY_BYTES: usize = 8 << 10;
/// A packed row with more members is heavy.
const LIGHT_MEMBERS: usize = 64;

/// A running count of all that the events have brought, in the units of [`crate::view::size`].
/// It never falls, and stops once the fold is large.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Weight(usize);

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
pub(super) struct Scale<'a, S> {
    pub sink: &'a mut S,
    pub seen: Seen,
    pub has_prompt: bool,
}

impl<S: Sink> Sink for Scale<'_, S> {
    fn take(&mut self, event: &Event<'_>) -> bool {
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
        self.sink.take(event)
    }

    fn anchor(&self, row: RowId) -> Option<u64> {
        self.sink.anchor(row)
    }

    fn rows_from(&self, anchor: u64) -> Vec<RowId> {
        self.sink.rows_from(anchor)
    }

    fn reorder(&mut self, rows: &[RowId], opening: Option<RowId>) {
        self.sink.reorder(rows, opening);
    }

    fn put_in_place_of(&mut self, row: RowId, other: RowId) {
        self.sink.put_in_place_of(row, other);
    }

    fn set_message(&mut self, row: RowId, message_id: Option<&str>) {
        self.sink.set_message(row, message_id);
    }

    fn sweep(&mut self, extent: Extent<'_>) {
        self.sink.sweep(extent);
    }
}

impl Intake {
    pub(super) fn is_small(&self) -> bool {
        self.weight() < SHORT
    }

    fn weight(&self) -> usize {
        self.progress.weight.0 + self.stage.assembler.store.slots.len() * PER_NODE
    }

    /// Whether a small entry is light, when nothing is held. `number` is the one in its fields.
    pub(super) fn is_light(
        &self,
        number: Option<(Option<&str>, u64)>,
        reading: Reading<'_>,
    ) -> bool {
        // Each feed renders what an event changes for itself.
        let feeds = self.stage.assembler.watchers.all.len().max(1);
        let is_small = self.weight().saturating_mul(feeds) < SHORT;
        // A hole may be filled at once with late entries. The notice of one changes the shared state.
        if (!is_small || self.progress.window.has_hindsight()) && self.may_skip(number, reading) {
            return false;
        }
        if !is_small && self.progress.flaws.trim_unannounced {
            return false;
        }
        match reading {
            Reading::Event(line) if is_small => line.has_streaming_type() || !may_copy(line.text),
            Reading::Event(line) => line.is_token() || self.is_ignored(line),
            Reading::Members(members) => {
                members.len() <= LIGHT_MEMBERS && !self.progress.window.has_hindsight()
            }
            Reading::Bad(_) => is_small,
        }
    }

    /// Whether the entry may have a number that is ahead of its count.
    fn may_skip(&self, number: Option<(Option<&str>, u64)>, reading: Reading<'_>) -> bool {
        let in_envelope = || match reading {
            Reading::Event(line) => line.seq.or_else(|| {
                self.progress.envelopes.admit(|| self.translator.reader.spare_seq(line))
            }),
            Reading::Members(_) => None,
            Reading::Bad(bad) => bad.seq,
        };
        number
            .or_else(|| Some((None, in_envelope()?)))
            .is_some_and(|(writer, value)| value > self.progress.numbering.next_of(writer))
    }

    fn is_ignored(&self, line: &Line<'_>) -> bool {
        !line.is_known() && !self.stage.assembler.store.kinds.has_extensions()
    }
}

/// Whether the JSON may have the string `copy`, whose letters could be written as escapes.
fn may_copy(json: &str) -> bool {
    [r#""copy""#, r"\u006", r"\u007"].iter().any(|mark| json.contains(mark))
}
