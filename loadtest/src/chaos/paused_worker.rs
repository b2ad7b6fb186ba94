//! A worker that sleeps through the erasure of its session, and then writes on.

use std::{collections::VecDeque, iter, ops::Range};

use fastrand::Rng;
use serde_json::json;

use super::{entry::LogEntry, marks::Mark, script::Script};

/// How far the conversation would have gone on.
const ENTRIES: usize = 40;
/// The longest outlast their round.
const PAUSES: [Range<u32>; 3] = [0..3, 0..30, 0..200];

pub struct PausedWorker {
    mark: Mark,
    entries: VecDeque<LogEntry>,
    ticks_asleep: u32,
    /// If `seq` numbers its entries, the erased log's next number was at least this.
    next_seq: Option<usize>,
}

impl PausedWorker {
    /// `None` if no writer of the log has more to say. `script` is a copy of the log's, and
    /// `written` the entries that the log has for certain, with their places.
    ///
    /// An archive may have kept entries that Redis lost, up to `lost` places past the script's
    /// end. A `seq` among those would be a repeat, and so the worker goes on after them.
    pub fn new(
        mut script: Box<dyn Script>,
        mark: Mark,
        written: &[(usize, &LogEntry)],
        lost: usize,
        rng: &mut Rng,
    ) -> Option<Self> {
        let (last_place, last) = written.last()?;
        let next_seq = last.author.is_none().then_some(last_place + 1);
        script.set_mark(mark);
        let entries: VecDeque<_> = iter::repeat_with(|| script.next_entry())
            .skip(if next_seq.is_some() { lost } else { 0 })
            .take(ENTRIES)
            .filter(|entry| written.iter().any(|(_, it)| it.writer() == entry.writer()))
            .collect();
        let pause = PAUSES[rng.usize(..PAUSES.len())].clone();
        let ticks_asleep = rng.u32(pause);
        (!entries.is_empty()).then_some(Self { mark, entries, ticks_asleep, next_seq })
    }

    /// From jobs that the erased log never saw. They are late only until a new log begins.
    pub fn title_and_stop(&self) -> [LogEntry; 2] {
        let mark = self.mark.to_string();
        [
            ("title", json!({ "type": "session/title", "data": { "title": mark } })),
            ("stop", json!({ "type": "run/end", "data": { "reason": "aborted" } })),
        ]
        .map(|(job, event)| {
            let writer = format!("{job}-{}", mark.trim_matches(['[', '#', ']']));
            LogEntry::new(Some((writer, 0)), event.to_string())
        })
    }

    /// The same for a label with no number.
    pub fn label(&self) -> LogEntry {
        let data = json!({ "labels": { self.mark.to_string(): true } });
        LogEntry::new(None, json!({ "type": "session/update", "data": data }).to_string())
    }

    pub fn uses_seq(&self) -> bool {
        self.next_seq.is_some()
    }

    /// Its entry for this tick, if any. The new log has reached the place `reached`.
    ///
    /// With `seq`, nothing says whose an entry is once the new count is near the old one, so the
    /// worker gives up before that.
    pub fn tick(&mut self, reached: usize, rng: &mut Rng) -> Option<LogEntry> {
        if reached > 0 && self.next_seq.is_some_and(|next| reached + next / 8 >= next) {
            self.entries.clear();
        }
        self.ticks_asleep = self.ticks_asleep.saturating_sub(1);
        if self.ticks_asleep == 0 && rng.bool() { self.entries.pop_front() } else { None }
    }
}

/// Whether a new log that uses `seq` must write this number before any higher one.
///
/// A gateway takes a number at or past the erased log's next, N, for a late one until the new
/// count has come within 1 + N/8 of N. These numbers lie no further apart, whatever N is.
pub fn keeps_counts_apart(seq: usize) -> bool {
    iter::successors(Some(0), |number| Some(number + 1 + number / 10)).find(|it| *it >= seq)
        == Some(seq)
}
