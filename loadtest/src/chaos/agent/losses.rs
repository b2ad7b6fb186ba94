//! How an agent goes on when its log has been lost, erased or restored.

use std::{
    collections::{BTreeSet, HashSet},
    mem,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, ensure};
use redis::{AsyncTypedCommands, Pipeline, aio::MultiplexedConnection};

use super::{Agent, Due, ID_BASES};
use crate::chaos::{
    entry::{LogEntry, StreamId},
    journal::{Journal, confirmed_ids},
    marks::{Mark, Marks},
    paused_worker::PausedWorker,
    script::Script,
};

/// An agent as it was when Redis was backed up.
pub struct Saved {
    mark: Mark,
    script: Box<dyn Script>,
    entries: Vec<LogEntry>,
    labelled: Vec<usize>,
    erased: HashSet<LogEntry>,
    id_base: Option<u64>,
    last_write: Option<usize>,
    billed_since: Option<u64>,
}

impl Agent {
    /// Starts another conversation under the same key, with lower, equal or higher ids.
    pub async fn recreate_log(&mut self, redis: &mut MultiplexedConnection) -> Result<()> {
        let old_length = self.entries.len();
        self.roll_back(&[])?;
        self.begin_again();
        let mut pipeline = redis::pipe();
        pipeline.atomic().del(&self.key);
        // The key stays away for a moment, or comes back at once, shorter or as long as it was.
        let length = [0, self.rng.usize(..=old_length), old_length][self.rng.usize(..3)];
        self.make(length..length + 1, Due::InTicks(0));
        self.write_due(&mut pipeline);
        self.send(&pipeline, redis).await
    }

    /// Has Redis expire the key. The next event starts another conversation.
    pub async fn expire_log(&mut self, redis: &mut MultiplexedConnection) -> Result<()> {
        redis.pexpire(&self.key, 1).await?;
        while redis.exists(&self.key).await? {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        self.roll_back(&[])?;
        self.begin_again();
        Ok(())
    }

    /// Its log may go at any moment. [`forget_erased_log`](Self::forget_erased_log) must follow.
    pub fn hold_for_erasure(&mut self) {
        self.forget_erased_log(self.mark);
        self.is_held = true;
    }

    /// The next event starts another conversation, and the log may hold nothing older.
    pub fn forget_erased_log(&mut self, mark: Mark) {
        self.unseen.extend(self.journal.iter().flat_map(Journal::lost).cloned());
        self.erased.extend(self.entries.iter().cloned());
        self.erased.extend(self.journal.iter_mut().flat_map(|it| mem::take(it).into_entries()));
        self.history.note_replacement();
        self.begin_again();
        self.billed_since = SystemTime::UNIX_EPOCH.elapsed().ok().map(|it| it.as_millis() as u64);
        self.script.set_mark(mark);
        (self.mark, self.furthest, self.is_held) = (mark, 0, false);
        // A session has one count of `seq`, which is now that of the log just erased.
        self.paused.retain(|worker| !worker.uses_seq());
    }

    /// What the writers of its log would go on to say, if they are in the middle of something.
    pub fn pause_worker(&mut self, marks: &Marks) -> Option<PausedWorker> {
        let mut rng = self.rng.fork();
        let own = self.written().filter(|(place, _)| !self.is_labelling(*place));
        let written = Vec::from_iter(own.map(|(place, it)| (self.place_in_script(place), it)));
        let (script, mark) = (self.script.branch(rng.u64(..)), marks.begin_late(&self.session));
        PausedWorker::new(script, mark, &written, self.furthest - self.script_length(), &mut rng)
    }

    pub fn wake_later(&mut self, worker: PausedWorker) {
        self.paused.push(worker);
    }

    pub async fn write_late(
        &mut self,
        entries: impl IntoIterator<Item = LogEntry>,
        redis: &mut MultiplexedConnection,
    ) -> Result<()> {
        let mut pipeline = redis::pipe();
        entries.into_iter().for_each(|entry| self.add_late(entry, &mut pipeline));
        Ok(pipeline.exec_async(redis).await?)
    }

    pub fn save(&mut self) -> Saved {
        Saved {
            mark: self.mark,
            script: self.script.branch(self.rng.u64(..)),
            entries: self.entries.clone(),
            labelled: self.labelled.clone(),
            erased: self.erased.clone(),
            id_base: self.id_base,
            last_write: self.journal.as_ref().and_then(Journal::last_write),
            billed_since: self.billed_since,
        }
    }

    /// Redis has been restored from the backup. [`recover`](Self::recover) must follow.
    pub fn go_back(&mut self, saved: Saved) {
        // The activity stream is back at a time when it had other tokens to add up to.
        self.billed_since.take_if(|since| Some(*since) != saved.billed_since);
        match &mut self.journal {
            // The stream is the erased one. A new entry with an id that the erased log had could
            // not be told from that log's own, and Redis refuses a lower one.
            Some(_) if saved.mark != self.mark => {
                self.id_base = self.id_base.map(|_| self.unused_id_base);
                self.unused_id_base += 1;
                return;
            }
            Some(journal) => {
                // Viewers may have seen another stream follow the archive, which no export now shows.
                if journal.go_back(saved.last_write) {
                    self.history.note_replacement();
                }
                self.history.allow_doubts();
            }
            // With no archive, the erasures since then are undone as well.
            None if saved.mark != self.mark => {
                self.erased = saved.erased;
                self.paused.clear();
            }
            None => {}
        }
        (self.mark, self.id_base) = (saved.mark, saved.id_base);
        (self.script, self.entries, self.labelled) = (saved.script, saved.entries, saved.labelled);
        self.furthest = self.furthest.max(self.script_length());
    }

    /// Whether a restore has brought back entries that no erasure saw, with ids that tell no time. They
    /// are just what a new log might have written since, so no gateway may remove them.
    pub async fn has_unseen_entries(&self, redis: &mut MultiplexedConnection) -> Result<bool> {
        let held = self.read_stream(redis).await?;
        Ok(self.id_base.is_some() && held.iter().any(|entry| self.unseen.contains(entry)))
    }

    /// Fills the holes in what survived, and replaces the lost tail with other text.
    pub async fn recover(&mut self, redis: &mut MultiplexedConnection) -> Result<()> {
        let held = self.read_log(redis).await?;
        self.roll_back(&held)?;
        let log: HashSet<_> = match &self.journal {
            Some(journal) => journal.stream().map(|(_, entry)| entry).collect(),
            None => held.iter().map(|(_, entry)| entry).collect(),
        };
        let survivors: BTreeSet<_> =
            (0..self.entries.len()).filter(|place| log.contains(&self.entries[*place])).collect();
        ensure!(survivors.len() == log.len(), "{} has an entry that nobody wrote", self.key);
        let end = survivors.last().map_or(0, |last| last + 1);
        let lost = self.entries.len() - end;
        self.forget_from(end);
        let holes = (0..end).filter(|place| !survivors.contains(place));
        self.unwritten = holes.map(|place| (place, Due::InTicks(0))).collect();
        let length = [self.rng.usize(..=lost), lost, lost * 2][self.rng.usize(..3)];
        self.make(length..length + 1, Due::InTicks(0));
        let mut pipeline = redis::pipe();
        self.write_due(pipeline.ping());
        self.send(&pipeline, redis).await
    }

    /// The entries of its log that Redis holds, in the stream's order.
    pub async fn read_log(
        &self,
        redis: &mut MultiplexedConnection,
    ) -> Result<Vec<(StreamId, LogEntry)>> {
        let mut entries = self.read_stream(redis).await?;
        entries.retain(|(_, entry)| !self.erased.contains(entry));
        Ok(entries)
    }

    /// The rest of the stream, which a gateway has yet to remove.
    pub async fn read_erased(
        &self,
        redis: &mut MultiplexedConnection,
    ) -> Result<Vec<(StreamId, LogEntry)>> {
        let mut entries = self.read_stream(redis).await?;
        entries.retain(|(_, entry)| self.erased.contains(entry));
        Ok(entries)
    }

    pub fn was_erased(&self) -> bool {
        !self.erased.is_empty()
    }

    async fn read_stream(
        &self,
        redis: &mut MultiplexedConnection,
    ) -> Result<Vec<(StreamId, LogEntry)>> {
        let entries: Vec<redis::Value> =
            redis::cmd("XRANGE").arg(&self.key).arg("-").arg("+").query_async(redis).await?;
        let parse = |entry| {
            let (id, fields): (String, Vec<String>) = redis::from_redis_value(entry)?;
            Ok((id.parse()?, LogEntry::from_fields(&fields)?))
        };
        entries.into_iter().map(parse).collect()
    }

    async fn send(&mut self, pipeline: &Pipeline, redis: &mut MultiplexedConnection) -> Result<()> {
        let replies: Vec<redis::Value> = pipeline.query_async(redis).await?;
        self.journal.iter_mut().try_for_each(|it| it.confirm(&mut confirmed_ids(&replies)))
    }

    /// Notes that Redis has lost writes, which an archive may have kept.
    fn roll_back(&mut self, held: &[(StreamId, LogEntry)]) -> Result<()> {
        let Some(journal) = &mut self.journal else { return Ok(()) };
        if journal.roll_back(held).with_context(|| format!("in {}", self.session))? {
            self.history.allow_doubts();
        }
        Ok(())
    }

    fn begin_again(&mut self) {
        self.forget_from(0);
        self.unwritten.clear();
        (self.nap, self.billed_since) = (0, None);
        self.id_base = self.id_base.map(|_| self.rng.u64(ID_BASES));
    }
}
