//! The event window: puts numbered entries in order, drops repeats, and finds holes.

use std::{collections::BTreeMap, ops::RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::{entry::Origin, formats::Bad};

/// An entry's place in the producer's order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Number {
    pub value: u64,
    /// A `seq` field may count from 1, so a log that starts there has no hole.
    pub may_count_from_one: bool,
}

impl Number {
    fn may_be_first(self) -> bool {
        self.value == 1 && self.may_count_from_one
    }
}

/// An entry that has to wait for its turn.
#[derive(Clone, Debug)]
pub(crate) struct Held {
    pub origin: Origin,
    pub number: Option<Number>,
    pub event: Result<Vec<u8>, Bad>,
    pub received: u64,
}

impl Held {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.event.as_ref().map_or(0, Vec::len)
    }
}

/// What to do with an entry that has just arrived.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Fold,
    Hold,
    Repeat,
    /// It belongs in a hole that was given up on.
    Late,
}

/// Entries by number, then by arrival among the unnumbered ones that follow it.
#[derive(Clone, Default)]
struct Buffer {
    entries: BTreeMap<(u64, u64), Held>,
    bytes: usize,
}

impl Buffer {
    fn insert(&mut self, key: (u64, u64), held: Held) {
        self.entries.entry(key).or_insert_with(|| {
            self.bytes += held.bytes();
            held
        });
    }

    fn pop_if(&mut self, ready: impl Fn((u64, u64)) -> bool) -> Option<((u64, u64), Held)> {
        let first = self.entries.first_entry().filter(|first| ready(*first.key()))?;
        self.bytes -= first.get().bytes();
        Some(first.remove_entry())
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Capacity {
    pub entries: usize,
    pub bytes: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Window {
    next: u64,
    highest: u64,
    /// Holes that were given up on, as first number to last.
    skipped: BTreeMap<u64, u64>,
    #[serde(skip)]
    arrivals: u64,
    #[serde(skip)]
    held: Buffer,
    /// Every late entry so far. The next fold of this log gets them in advance.
    #[serde(skip)]
    late: Buffer,
    #[serde(skip)]
    found_late: bool,
    /// Late entries from an earlier fold, until the log passes their place.
    #[serde(skip)]
    foreseen: Buffer,
    /// Room for the foreseen entries, which must not crowd out a hole that closed in time before.
    #[serde(skip)]
    extra: Capacity,
}

impl Window {
    /// A window for another pass over the same log, which will not miss what this one did.
    pub fn with_hindsight(&self) -> Self {
        let extra = Capacity { entries: self.late.entries.len(), bytes: self.late.bytes };
        let mut window =
            Self { late: self.late.clone(), foreseen: self.late.clone(), extra, ..Self::default() };
        // The log has shown a late 1 and no 0, so it counts from 1.
        let lowest = self.late.entries.values().next().and_then(|held| held.number);
        if self.skipped.contains_key(&0) && lowest.is_some_and(Number::may_be_first) {
            window.skip_to(1);
        }
        window
    }

    /// For a log whose numbers so far turn out to be none: gives what waits, and asks for a refold,
    /// since a false gap may have been shown or a false repeat dropped.
    pub fn start_over(&mut self) -> impl Iterator<Item = Held> + use<> {
        std::mem::replace(self, Self { found_late: true, ..Self::default() })
            .held
            .entries
            .into_values()
    }

    pub fn judge(&mut self, number: Option<Number>) -> Verdict {
        let Some(Number { value, .. }) = number else {
            return if self.held.entries.is_empty() { Verdict::Fold } else { Verdict::Hold };
        };
        self.highest = self.highest.max(value);
        while let Some((key, held)) = self.foreseen.pop_if(|(foreseen, _)| foreseen <= value) {
            if key.0 >= self.next {
                self.held.insert(key, held);
            }
        }
        if self.next == 0 && number.is_some_and(Number::may_be_first) && !self.holds(0) {
            self.skip_to(1);
        }
        if self.holds(value) {
            Verdict::Repeat
        } else if value == self.next {
            self.next += 1;
            Verdict::Fold
        } else if value > self.next {
            Verdict::Hold
        } else if self.skipped.range(..=value).next_back().is_some_and(|(_, to)| value <= *to) {
            Verdict::Late
        } else {
            Verdict::Repeat
        }
    }

    fn holds(&self, number: u64) -> bool {
        self.held.entries.contains_key(&(number, 0))
    }

    pub fn hold(&mut self, held: Held) {
        self.arrivals += 1;
        let key = held.number.map_or((self.highest, self.arrivals), |number| (number.value, 0));
        self.held.insert(key, held);
    }

    /// Past the capacity in bytes a late entry is dropped, and the notice of its hole stays.
    pub fn keep_late(&mut self, held: Held, capacity: Capacity) {
        let key = (held.number.map_or(0, |number| number.value), 0);
        if self.late.bytes <= capacity.bytes && !self.late.entries.contains_key(&key) {
            self.late.insert(key, held);
            self.found_late = true;
        }
    }

    /// Whether the hole before the first held entry has closed.
    pub fn has_ready(&self) -> bool {
        self.held.entries.first_key_value().is_some_and(|((number, _), _)| *number <= self.next)
    }

    /// The held entry whose turn has come.
    pub fn pop_ready(&mut self) -> Option<Held> {
        let next = self.next;
        let ((number, _), held) = self.held.pop_if(|(number, _)| number <= next)?;
        self.next = number + 1;
        Some(held)
    }

    /// Gives up on the hole before the first held entry, and returns its numbers.
    pub fn skip_hole(&mut self) -> Option<RangeInclusive<u64>> {
        let (&(number, _), _) = self.held.entries.first_key_value()?;
        Some(self.skip_to(number))
    }

    fn skip_to(&mut self, number: u64) -> RangeInclusive<u64> {
        let hole = self.next..=number - 1;
        self.skipped.insert(self.next, number - 1);
        self.next = number;
        hole
    }

    /// When the entry just past the first hole arrived.
    pub fn waiting_since(&self) -> Option<u64> {
        self.held.entries.values().next().map(|held| held.received)
    }

    pub fn has_begun(&self) -> bool {
        self.next > 0
    }

    pub fn overflows(&self, capacity: Capacity) -> bool {
        self.held.entries.len().saturating_sub(self.extra.entries) > capacity.entries
            || self.held.bytes.saturating_sub(self.extra.bytes) > capacity.bytes
    }

    pub fn found_late(&self) -> bool {
        self.found_late
    }

    pub fn is_settled(&self) -> bool {
        self.held.entries.is_empty() && self.foreseen.entries.is_empty() && !self.found_late
    }

    pub fn bytes(&self) -> usize {
        self.held.bytes + self.late.bytes
    }
}
