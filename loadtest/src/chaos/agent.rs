//! One session's producer, which can be told to write badly.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
    sync::Arc,
};

use anyhow::{Context, Result};
use fastrand::Rng;
use parking_lot::Mutex;
use redis::{Pipeline, aio::MultiplexedConnection};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    servers::{STREAM_KEY, stream_key},
    transcript::Transcript,
};

/// Short, so that a lost tail holds whole nodes which no later event touches.
const REPLY_TOKENS: usize = 16;

/// Each text that a session has had at each position, including those that Redis has since lost.
#[derive(Clone, Default)]
pub struct History(Arc<Mutex<HashSet<u64>>>);

impl History {
    fn record(&self, position: usize, text: &str) {
        self.0.lock().insert(Self::digest(position, text));
    }

    pub fn holds(&self, position: usize, text: &str) -> bool {
        self.0.lock().contains(&Self::digest(position, text))
    }

    fn digest(position: usize, text: &str) -> u64 {
        xxh3_64_with_seed(text.as_bytes(), position as u64)
    }
}

/// When an event that has been made goes into the log.
#[derive(Clone, Copy, PartialEq)]
enum Due {
    InTicks(u32),
    /// After the views have been judged with its hole open.
    AfterRounds(u32),
}

pub struct Agent {
    pub session: String,
    pub transcript: Transcript,
    pub history: History,
    key: String,
    /// The first half of its entries' ids, whose second half counts up, so that a loss reuses
    /// them. `None` leaves ids to Redis's clock.
    id_base: Option<u8>,
    unwritten: Vec<(usize, Due)>,
    rng: Rng,
}

impl Agent {
    pub fn new(index: usize, mut rng: Rng) -> Self {
        let session = format!("chaos-{index}");
        let history = History::default();
        history.record(0, "");
        Self {
            key: stream_key(STREAM_KEY, &session),
            session,
            transcript: Transcript::new(rng.u64(..), REPLY_TOKENS).splitting_emoji(),
            history,
            id_base: (index % 4 != 3).then_some(2),
            unwritten: Vec::new(),
            rng,
        }
    }

    pub fn tick(&mut self, pipeline: &mut Pipeline) {
        for (_, due) in &mut self.unwritten {
            if let Due::InTicks(ticks) = due {
                *ticks = ticks.saturating_sub(1);
            }
        }
        if self.rng.u8(..3) == 0 {
            self.make(1..4, Due::InTicks(0));
        }
        self.write_due(pipeline);
    }

    pub fn end_round(&mut self, pipeline: &mut Pipeline) {
        for (_, due) in &mut self.unwritten {
            if let Due::AfterRounds(rounds) = *due {
                *due = rounds.checked_sub(1).map_or(Due::InTicks(0), Due::AfterRounds);
            }
        }
        self.write_due(pipeline);
    }

    /// The next events arrive in any order, within a few ticks.
    pub fn reorder(&mut self) {
        let first = self.unwritten.len();
        self.make(4..12, Due::InTicks(0));
        let shuffled = &mut self.unwritten[first..];
        self.rng.shuffle(shuffled);
        shuffled.iter_mut().for_each(|(_, due)| *due = Due::InTicks(self.rng.u32(..4)));
    }

    /// The latest events are written again, as after a timeout.
    pub fn repeat(&mut self) {
        self.make(1..2, Due::InTicks(0));
        let end = self.transcript.events().len();
        let again = end.saturating_sub(self.rng.usize(1..10))..end;
        self.unwritten.extend(again.map(|seq| (seq, Due::InTicks(0))));
    }

    pub fn delay(&mut self, ticks: u32) {
        self.overtake(Due::InTicks(ticks));
    }

    pub fn leave_hole(&mut self) {
        self.overtake(Due::AfterRounds(1));
    }

    pub fn has_delayed_writes(&self) -> bool {
        self.unwritten.iter().any(|(_, due)| matches!(due, Due::InTicks(_)))
    }

    /// Whether the log should now hold every event of the transcript.
    pub fn has_written_all(&self) -> bool {
        self.unwritten.is_empty()
    }

    /// Starts another conversation under the same key, with lower, equal or higher ids.
    pub async fn recreate_log(&mut self, redis: &mut MultiplexedConnection) -> Result<()> {
        let old_length = self.transcript.events().len();
        self.transcript.rewind(0);
        self.unwritten.clear();
        self.id_base = self.id_base.map(|_| self.rng.u8(1..=3));
        let mut pipeline = redis::pipe();
        pipeline.atomic().del(&self.key);
        // The key stays away for a moment, or comes back at once, shorter or as long as it was.
        let length = [0, self.rng.usize(..=old_length), old_length][self.rng.usize(..3)];
        self.make(length..length + 1, Due::InTicks(0));
        self.write_due(&mut pipeline);
        Ok(pipeline.exec_async(redis).await?)
    }

    /// Fills the holes in what survived, and replaces the lost tail with other text.
    pub async fn recover(&mut self, redis: &mut MultiplexedConnection) -> Result<()> {
        let seq_of = |event: &String| {
            let seq = event.split_once(r#""seq":"#).and_then(|(_, rest)| rest.split_once(','));
            anyhow::Ok(seq.context("an event has no seq")?.0.parse()?)
        };
        let survivors: BTreeSet<usize> =
            self.read_log(redis).await?.iter().map(seq_of).collect::<Result<_>>()?;
        let end = survivors.last().map_or(0, |last| last + 1);
        let lost = self.transcript.events().len() - end;
        self.transcript.rewind(end);
        let holes = (0..end).filter(|seq| !survivors.contains(seq));
        self.unwritten = holes.map(|seq| (seq, Due::InTicks(0))).collect();
        let length = [self.rng.usize(..=lost), lost, lost * 2][self.rng.usize(..3)];
        self.make(length..length + 1, Due::InTicks(0));
        let mut pipeline = redis::pipe();
        self.write_due(pipeline.ping());
        Ok(pipeline.exec_async(redis).await?)
    }

    /// The events that Redis holds, in the stream's order.
    pub async fn read_log(&self, redis: &mut MultiplexedConnection) -> Result<Vec<String>> {
        let entries: Vec<redis::Value> =
            redis::cmd("XRANGE").arg(&self.key).arg("-").arg("+").query_async(redis).await?;
        let event_of = |entry| {
            let (_id, (_field, event)): (String, (String, String)) =
                redis::from_redis_value(entry)?;
            Ok(event)
        };
        entries.into_iter().map(event_of).collect()
    }

    /// Holds back a few events, and writes some that follow them.
    fn overtake(&mut self, due: Due) {
        self.make(1..4, due);
        self.make(1..4, Due::InTicks(0));
    }

    fn make(&mut self, count: Range<usize>, due: Due) {
        for _ in 0..self.rng.usize(count) {
            let seq = self.transcript.events().len();
            self.transcript.extend(1);
            self.history.record(seq + 1, self.transcript.text());
            self.unwritten.push((seq, due));
        }
    }

    fn write_due(&mut self, pipeline: &mut Pipeline) {
        let id = self.id_base.map_or("*".into(), |base| format!("{base}-*"));
        for (seq, _) in self.unwritten.extract_if(.., |(_, due)| *due == Due::InTicks(0)) {
            let event = &self.transcript.events()[seq];
            pipeline.cmd("XADD").arg(&self.key).arg(&id).arg("event").arg(event);
        }
    }
}
