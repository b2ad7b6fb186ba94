//! The gap buffer: holds entries until every place before theirs is filled or given up on.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use serde::{Deserialize, Serialize};

use super::numbering::{Leap, Number, NumberRange};
use crate::{
    entry::{Origin, WriterId},
    seam::Seam,
    vocabularies::Bad,
};

/// A range's id, and a number in it. Entries fold in this order.
type Place = (u64, u64);

/// Names a range in any pass over the log, even if the head of the log is trimmed in between.
type RangeName = (u64, u64, u64);

/// Where an entry came from, and where it folds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket {
    pub origin: Origin,
    pub range: NumberRange,
    pub number: Option<Number>,
    pub received: u64,
}

impl Ticket {
    pub fn writer(&self) -> Option<WriterId> {
        self.number?.writer
    }

    fn place(&self) -> Place {
        (self.range.id, self.number.map_or(0, |number| number.value))
    }

    fn range_name(&self) -> RangeName {
        (self.range.owner, self.range.first, self.range.last)
    }
}

/// What has to wait for its turn: an entry, or news of one.
#[derive(Clone, Debug)]
pub(crate) enum Content {
    Event(Vec<u8>),
    Bad(Bad),
    Conflict { number: Number, may_change_state: bool },
    Stray { number: Number, leap: Leap },
    Seam(Seam),
}

#[derive(Clone, Debug)]
pub(crate) struct Held {
    pub ticket: Ticket,
    pub content: Content,
}

impl Held {
    fn bytes(&self) -> usize {
        size_of::<Self>() + if let Content::Event(event) = &self.content { event.len() } else { 0 }
    }
}

/// What to do with an entry that has just arrived.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Fold,
    Hold,
    /// It belongs in a hole that was given up on.
    Late,
    /// It was late in an earlier pass over the log, so this one has had it already.
    Foreseen,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Capacity {
    pub entries: usize,
    pub bytes: usize,
}

/// Every late entry so far. The next fold of this log gets them in advance.
#[derive(Clone, Default)]
struct Late {
    entries: BTreeMap<(RangeName, u64), Held>,
    bytes: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct GapBuffer {
    /// Every place before this one has been folded or given up on.
    reached: Place,
    #[serde(skip)]
    held: BTreeMap<Place, Held>,
    #[serde(skip)]
    held_bytes: usize,
    #[serde(skip)]
    late: Late,
    #[serde(skip)]
    found_late: bool,
    /// The places that were filled in advance, until the stream gets to their entries.
    #[serde(skip)]
    foreseen: BTreeSet<Place>,
    /// Room for the foreseen entries, which must not crowd out a hole that closed in time before.
    #[serde(skip)]
    extra: Capacity,
}

impl GapBuffer {
    /// A buffer for another pass over the same log, which will not miss what this one did.
    pub fn with_hindsight(&self) -> Self {
        let extra = Capacity { entries: self.late.entries.len(), bytes: self.late.bytes };
        Self { late: self.late.clone(), extra, ..Self::default() }
    }

    /// For a log whose numbers so far turn out to be none: gives what waits, and asks for a refold,
    /// since a false gap may have been shown or a false repeat dropped.
    pub fn start_over(&mut self) -> impl Iterator<Item = Held> + use<> {
        std::mem::replace(self, Self { found_late: true, ..Self::default() }).held.into_values()
    }

    pub fn judge(&mut self, ticket: &Ticket) -> Verdict {
        let place = ticket.place();
        if ticket.range.first < ticket.range.last {
            if place.1 == ticket.range.last {
                self.foresee(ticket);
            } else if self.foreseen.remove(&place) {
                return Verdict::Foreseen;
            } else if ticket.range.is_leap() {
                // It could only be in time by the luck of an earlier hole, which the next pass may lack.
                return Verdict::Late;
            }
        }
        if place < self.reached {
            Verdict::Late
        } else if self.is_due(ticket) && self.held.keys().next().is_none_or(|first| place < *first)
        {
            self.reached = (place.0, place.1 + 1);
            Verdict::Fold
        } else {
            Verdict::Hold
        }
    }

    /// Puts into a new range the entries that came too late for it in an earlier pass.
    fn foresee(&mut self, opener: &Ticket) {
        let name = opener.range_name();
        let late = self.late.entries.range((name, 0)..=(name, u64::MAX));
        for mut held in late.map(|(_, held)| held.clone()).collect::<Vec<_>>() {
            held.ticket.range = opener.range;
            if let Some((number, opener)) = held.ticket.number.as_mut().zip(opener.number) {
                number.writer = opener.writer;
            }
            self.foreseen.insert(held.ticket.place());
            self.hold(held);
        }
    }

    pub fn hold(&mut self, held: Held) {
        self.held_bytes += held.bytes();
        self.held.insert(held.ticket.place(), held);
    }

    /// Past the capacity in bytes a late entry is dropped, and the notice of its hole stays.
    pub fn keep_late(&mut self, held: Held, capacity: Capacity) {
        let key = (held.ticket.range_name(), held.ticket.place().1);
        if self.late.bytes <= capacity.bytes && !self.late.entries.contains_key(&key) {
            self.late.bytes += held.bytes();
            self.late.entries.insert(key, held);
            self.found_late = true;
        }
    }

    /// The numbers that are missing from the ticket's range, just before it.
    fn hole_before(&self, ticket: &Ticket) -> Range<u64> {
        let (range, number) = ticket.place();
        (if self.reached.0 == range { self.reached.1 } else { ticket.range.first })..number
    }

    fn is_due(&self, ticket: &Ticket) -> bool {
        let hole = self.hole_before(ticket);
        hole.is_empty() || (hole.end == 1 && ticket.number.is_some_and(|it| it.may_count_from_one))
    }

    /// Whether the hole before the first held entry has closed.
    pub fn has_ready(&self) -> bool {
        self.held.values().next().is_some_and(|held| self.is_due(&held.ticket))
    }

    /// The held entry whose turn has come.
    pub fn pop_ready(&mut self) -> Option<Held> {
        let ((range, number), held) = self.has_ready().then(|| self.held.pop_first())??;
        self.reached = (range, number + 1);
        self.held_bytes -= held.bytes();
        Some(held)
    }

    /// The entry just past the first hole, and that hole's numbers.
    pub fn first_hole(&self) -> Option<(Ticket, Range<u64>)> {
        self.held.values().next().map(|held| (held.ticket, self.hole_before(&held.ticket)))
    }

    /// Gives up on the first hole.
    pub fn skip_hole(&mut self) {
        self.reached = self.held.keys().next().copied().unwrap_or(self.reached);
    }

    pub fn overflows(&self, capacity: Capacity) -> bool {
        self.held.len().saturating_sub(self.extra.entries) > capacity.entries
            || self.held_bytes.saturating_sub(self.extra.bytes) > capacity.bytes
    }

    pub fn found_late(&self) -> bool {
        self.found_late
    }

    pub fn give_up_late(&mut self) {
        (self.late, self.found_late) = (Late::default(), false);
    }

    /// Whether it has late entries, with which it may fill a hole as soon as that opens.
    pub fn has_hindsight(&self) -> bool {
        !self.late.entries.is_empty()
    }

    pub fn holds_entries(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn is_settled(&self) -> bool {
        self.held.is_empty() && self.foreseen.is_empty() && !self.found_late
    }

    pub fn bytes(&self) -> usize {
        self.held_bytes + self.late.bytes
    }
}
