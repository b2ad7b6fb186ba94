//! Tells in advance whether an entry is sure to be quick to fold.

use super::state::FoldState;
use crate::{
    view::size::{PER_NODE, SHORT},
    vocabularies::{Line, Reading},
};

/// A larger entry is heavy, and is not even read.
pub(super) const LIGHT_ENTRY_BYTES: usize = 8 << 10;

/// A packed row with more members is heavy.
const LIGHT_MEMBERS: usize = 64;

impl FoldState {
    pub(super) fn is_small(&self) -> bool {
        self.weight() < SHORT
    }

    fn weight(&self) -> usize {
        self.bookkeeping.weight.0 + self.view.assembler.store.slots.len() * PER_NODE
    }

    /// Whether a small entry is light, when nothing is held. `number` is the one in its fields.
    pub(super) fn is_light(
        &self,
        number: Option<(Option<&str>, u64)>,
        reading: Reading<'_>,
    ) -> bool {
        // Each feed renders what an event changes for itself.
        let feeds = self.view.assembler.watchers.all.len().max(1);
        let is_small = self.weight().saturating_mul(feeds) < SHORT;
        // A hole may be filled at once with late entries. The notice of one changes the shared state.
        if (!is_small || self.bookkeeping.gap_buffer.has_hindsight())
            && self.may_skip(number, reading)
        {
            return false;
        }
        if !is_small && self.bookkeeping.flaws.trim_unannounced {
            return false;
        }
        match reading {
            Reading::Event(line) if is_small => line.is_token() || !may_copy(line.text),
            Reading::Event(line) => line.is_token() || self.is_ignored(line),
            Reading::Members(members) => {
                members.len() <= LIGHT_MEMBERS && !self.bookkeeping.gap_buffer.has_hindsight()
            }
            Reading::Bad(_) => is_small,
        }
    }

    /// Whether the entry may have a number that is ahead of its count.
    fn may_skip(&self, number: Option<(Option<&str>, u64)>, reading: Reading<'_>) -> bool {
        let in_envelope = || match reading {
            Reading::Event(line) => line.seq.or_else(|| {
                self.bookkeeping.envelopes.admit(|| self.translator.decoder.spare_seq(line))
            }),
            Reading::Members(_) => None,
            Reading::Bad(bad) => bad.seq,
        };
        number
            .or_else(|| Some((None, in_envelope()?)))
            .is_some_and(|(writer, value)| value > self.bookkeeping.numbering.next_of(writer))
    }

    fn is_ignored(&self, line: &Line<'_>) -> bool {
        !line.is_known()
            && !self.bookkeeping.settled.concerns(line)
            && !self.view.assembler.store.kinds.has_extensions()
    }
}

/// Whether the JSON may have the string `copy`, whose letters could be written as escapes.
fn may_copy(json: &str) -> bool {
    [r#""copy""#, r"\u006", r"\u007"].iter().any(|mark| json.contains(mark))
}
