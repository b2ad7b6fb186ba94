//! An agent's own record of what it wrote, and of what Redis then lost.
//!
//! It learns only from Redis's replies, so it can say what an archive and a stream must hold
//! between them, whatever a gateway claims.

mod audit;

use std::{collections::VecDeque, iter};

use anyhow::{Context, Result, ensure};
use redis::Value;

pub use self::audit::Audit;
use super::entry::{LogEntry, StreamId};

type Written = (StreamId, LogEntry);

struct Write {
    entry: Written,
    /// The write before it in its stream. After a loss, two writes have the same one.
    parent: Option<usize>,
    /// It was seen to be trimmed, so no later loss in Redis excuses its absence.
    was_trimmed: bool,
}

/// The trims that have been seen. Two between one look and the next count as one.
#[derive(Clone, Copy, Default)]
pub struct Trims {
    pub entries: u64,
    /// Those that left only the last entry, as for a quiet log.
    pub whole: u64,
    pub partial: u64,
}

#[derive(Default)]
pub struct Journal {
    /// Since the session was last erased, in order, with those that Redis has lost.
    writes: Vec<Write>,
    /// The writes that the stream would hold if nothing trimmed it.
    stream: Vec<usize>,
    /// How many of those it lacked at the last look.
    trimmed: usize,
    /// Sent, with no reply yet to give their ids.
    unconfirmed: VecDeque<LogEntry>,
}

impl Journal {
    pub fn send(&mut self, entry: LogEntry) {
        self.unconfirmed.push_back(entry);
    }

    /// Takes an id for each entry that was sent.
    pub fn confirm(&mut self, ids: &mut impl Iterator<Item = StreamId>) -> Result<()> {
        while let Some(entry) = self.unconfirmed.pop_front() {
            self.push((ids.next().context("an XADD has no reply")?, entry));
        }
        Ok(())
    }

    fn push(&mut self, entry: Written) {
        let parent = self.stream.last().copied();
        self.stream.push(self.writes.len());
        self.writes.push(Write { entry, parent, was_trimmed: false });
    }

    /// The stream has this many entries just now.
    pub fn see_length(&mut self, length: usize, trims: &mut Trims) -> Result<()> {
        let written = self.stream.len();
        ensure!(length <= written, "its stream has {length} entries, of {written} written");
        ensure!(length > 0 || written == 0, "its stream has lost even its last entry");
        let trimmed = written - length;
        if trimmed > self.trimmed {
            trims.entries += (trimmed - self.trimmed) as u64;
            *if length == 1 { &mut trims.whole } else { &mut trims.partial } += 1;
            for write in &self.stream[self.trimmed..trimmed] {
                self.writes[*write].was_trimmed = true;
            }
        }
        self.trimmed = trimmed;
        Ok(())
    }

    /// How many entries the stream has, unless it has been trimmed since the last look.
    pub fn length(&self) -> usize {
        self.stream.len() - self.trimmed
    }

    /// Whether any of these entries has been seen to be trimmed.
    pub fn has_trimmed(&self, entries: &[Written]) -> bool {
        self.writes.iter().any(|write| write.was_trimmed && entries.contains(&write.entry))
    }

    /// Whether the stream had nothing left to trim at the last look.
    pub fn is_trimmed_whole(&self) -> bool {
        self.trimmed + 1 >= self.stream.len()
    }

    /// Redis has lost a tail, or the whole key, and holds just `held`. Says whether any write went.
    pub fn roll_back(&mut self, held: &[Written]) -> Result<bool> {
        let before = self.stream.len();
        let end = match held.last() {
            Some(last) => self.stream().position(|entry| entry == last).map_or(0, |at| at + 1),
            None => 0,
        };
        self.stream.truncate(end);
        self.trimmed = end.saturating_sub(held.len());
        ensure!(self.stream().skip(self.trimmed).eq(held), "its stream is not what was written");
        Ok(end < before)
    }

    /// Names the stream as it is now, for [`go_back`](Self::go_back).
    pub fn last_write(&self) -> Option<usize> {
        self.stream.last().copied()
    }

    /// Redis holds an earlier stream again, even one that has since been deleted or rewritten. Says
    /// whether it had been.
    pub fn go_back(&mut self, last_write: Option<usize>) -> bool {
        let mut earlier =
            Vec::from_iter(iter::successors(last_write, |it| self.writes[*it].parent));
        earlier.reverse();
        let shared = iter::zip(&earlier, &self.stream).take_while(|(a, b)| a == b).count();
        self.stream.truncate(shared);
        // An archive only grows. So those that had been lost count as written again, after all the rest.
        for write in &earlier[shared..] {
            self.push(self.writes[*write].entry.clone());
        }
        self.trimmed = 0;
        shared < earlier.len()
    }

    /// The entries that Redis has lost, and that the archive may not have.
    pub fn lost(&self) -> impl Iterator<Item = &Written> {
        let is_lost = |(nth, write): &(usize, &Write)| {
            !write.was_trimmed && self.stream.binary_search(nth).is_err()
        };
        self.writes.iter().enumerate().filter(is_lost).map(|(_, write)| &write.entry)
    }

    /// Every entry, with those that Redis has lost.
    pub fn into_entries(self) -> impl Iterator<Item = LogEntry> {
        self.writes.into_iter().map(|write| write.entry.1)
    }

    /// What the stream would hold if nothing trimmed it.
    pub fn stream(&self) -> impl Iterator<Item = &Written> {
        self.stream.iter().map(|write| &self.writes[*write].entry)
    }
}

/// The ids that a pipeline's `XADD`s were given. It must have no other command that gives a string.
pub fn confirmed_ids(replies: &[Value]) -> impl Iterator<Item = StreamId> {
    replies.iter().filter_map(|reply| match reply {
        Value::BulkString(id) => str::from_utf8(id).ok()?.parse().ok(),
        _ => None,
    })
}
