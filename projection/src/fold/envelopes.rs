//! Whether the `seq` inside an event numbers it.
//!
//! In a native log it does, for an application's own types too. Anywhere else, `seq` is just a field
//! that an application happened to name so, and taking it for a number would invent a gap. The events
//! that a vocabulary knows show which sort of log it is.

use serde::{Deserialize, Serialize};

use super::registry::BUILT_IN_DECODER;
use crate::{
    limits::Limits,
    vocabularies::{Millis, Reading},
};

/// Whether this is the type of one of a settled log's records.
#[inline]
pub(super) fn is_record(name: &str) -> bool {
    matches!(name, "settled/start" | "settled/row" | "settled/node" | "settled/end")
}

/// One event of a saved log.
#[derive(Debug)]
#[non_exhaustive]
pub struct Row {
    /// The event's bytes.
    pub event: Vec<u8>,
    /// The number in its envelope. [`Envelopes::number`] says whether that counts.
    pub seq: Option<u64>,
    /// Its timestamp, in Unix milliseconds.
    pub time: Option<i64>,
    is_known: bool,
    spare_seq: Option<u64>,
    /// Its type, unless a vocabulary knows it.
    name: String,
}

impl Row {
    /// The line as one event, even if it is a header or a packed row.
    pub fn whole(line: Vec<u8>) -> Self {
        Self::read(line).0
    }

    /// With the events that it stands for, if it is not one itself.
    fn read(line: Vec<u8>) -> (Self, Option<Vec<String>>) {
        #[derive(Deserialize)]
        struct Timed {
            #[serde(default, alias = "timestamp")]
            time: Millis,
        }

        let (mut seq, mut is_known, mut spare_seq, mut members) = (None, false, None, None);
        let mut name = String::new();
        let limits = Limits { event_bytes: usize::MAX, ..Limits::default() };
        BUILT_IN_DECODER.read(Some(&line), &limits, &mut |reading| match reading {
            Reading::Event(event) => {
                (seq, is_known) = (event.seq, event.is_known());
                spare_seq = BUILT_IN_DECODER.spare_seq(event);
                name.extend((!is_known).then_some(event.name));
            }
            Reading::Members(events) => members = Some(events.to_vec()),
            Reading::Bad(bad) => seq = bad.seq,
        });
        let time = serde_json::from_slice::<Timed>(&line).ok().and_then(|timed| timed.time.0);
        (Self { event: line, seq, time, is_known, spare_seq, name }, members)
    }
}

/// The events that one line of a saved log holds: none for a header, several for a packed row.
/// Any other line, a bad one included, is itself.
pub fn unpack(line: Vec<u8>) -> Vec<Row> {
    match Row::read(line) {
        (_, Some(members)) => members.into_iter().flat_map(|it| unpack(it.into())).collect(),
        (row, None) => vec![row],
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Numbering {
    /// No known event has come yet. A log of only a plugin's events stays so, and its numbers count.
    #[default]
    Unknown,
    ByEnvelopes,
    /// Its entries have a `seq` field, which a number inside an event must not compete with.
    ByFields,
    Absent,
}

/// Follows a log's events, to say which of the numbers in their envelopes count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Envelopes {
    numbering: Numbering,
    /// While unknown events count from 0 without a slip, it does no harm to number them. That keeps
    /// the start of a native log whole if an unnumbered event comes first.
    next: u64,
    has_slipped: bool,
    /// Numbers were counted before the log turned out to have none.
    was_wrong: bool,
    in_settled_log: bool,
}

impl Envelopes {
    /// The number that orders `row`, which is the log's next event.
    pub fn number(&mut self, row: &Row) -> Option<u64> {
        if self.passes_over(&row.name, row.is_known) {
            return None;
        }
        self.judge(row.seq.or(self.admit(|| row.spare_seq)), row.is_known, false)
    }

    /// Whether `row`, which is the log's next event, is part of a settled log. Such an event takes no `seq`.
    pub fn is_settled(mut self, row: &Row) -> bool {
        self.passes_over(&row.name, row.is_known)
    }

    /// For another pass over the same log, which will not repeat a mistake that this one made.
    pub fn with_hindsight(&self) -> Self {
        let numbering = if self.was_wrong { Numbering::Absent } else { Numbering::Unknown };
        Self { numbering, was_wrong: self.was_wrong, ..Self::default() }
    }

    /// A `seq` that the event's own vocabulary does not have counts only in a native log, whose
    /// writer numbers whatever it passes on.
    pub(super) fn admit(&self, spare_seq: impl FnOnce() -> Option<u64>) -> Option<u64> {
        (self.numbering == Numbering::ByEnvelopes).then(spare_seq)?
    }

    /// Whether the next event is part of a settled log. The plugins' events in one have the numbers of
    /// the log that it was made from, with holes between them.
    #[inline]
    pub(super) fn passes_over(&mut self, name: &str, is_known: bool) -> bool {
        let is_part = !is_known && (self.in_settled_log || is_record(name));
        self.in_settled_log = is_part && name != "settled/end";
        is_part
    }

    pub(super) fn was_wrong(&self) -> bool {
        self.was_wrong
    }

    /// The same for an entry, which may have a `seq` field as well.
    pub(super) fn judge(
        &mut self,
        seq: Option<u64>,
        is_known: bool,
        has_field: bool,
    ) -> Option<u64> {
        match (self.numbering, seq) {
            (Numbering::ByEnvelopes, _) => {}
            (_, Some(_)) if is_known => self.numbering = Numbering::ByEnvelopes,
            (numbering, None) if is_known => {
                self.was_wrong |= numbering == Numbering::Unknown && self.has_slipped;
                let by_fields = has_field || numbering == Numbering::ByFields;
                self.numbering = if by_fields { Numbering::ByFields } else { Numbering::Absent };
            }
            (_, None) => {}
            (_, Some(_)) if has_field => {}
            (Numbering::Unknown | Numbering::Absent, Some(seq)) if seq == self.next => {
                self.next += 1
            }
            (Numbering::Unknown, Some(_)) => self.has_slipped = true,
            (Numbering::Absent | Numbering::ByFields, Some(_)) => return None,
        }
        seq
    }
}
