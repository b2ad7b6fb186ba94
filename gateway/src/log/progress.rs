//! What a writer at work needs to know of its log: that its entries are there, and whether to stop.

use std::{
    collections::{BTreeMap, HashMap},
    mem::take,
};

use serde::Serialize;

use super::{
    Entry, EntryId, KeyedClaim, Purge, PurgedWriter, Result, RunEvent, Streams,
    keyed_claim::Verdict,
    read_to_end,
    streams::{LivePages, sum_up},
};
use crate::session_id::SessionId;

/// A writer that is still at work is among the latest.
const MOST_WRITERS: usize = 256;

#[derive(Default, Serialize)]
pub struct Progress {
    /// The first of the writer's indexes that was not found.
    next: u64,
    /// Somebody else has stopped the run, or claimed the session.
    stopped: bool,
    /// The log that it wrote to has been erased.
    erased: bool,
    /// Its claim lost to an earlier one with the same key.
    duplicate: bool,
}

/// One pass over the entries from the writer's on.
#[derive(Default)]
struct ProgressScan {
    progress: Progress,
    writer: String,
    /// While the writer is an open lane: the writer of its run.
    parent: Option<String>,
    /// The keyed claims of the page in hand, which take a look back to judge: the writer's own, and
    /// those that stop it if they win.
    own_claims: Vec<KeyedClaim>,
    rival_claims: Vec<KeyedClaim>,
    /// It has met an entry that a purge wrote.
    has_met_purge: bool,
}

impl Progress {
    /// Reads on from `from`, where the writer's entries begin with this `index`. They are among the
    /// newest, which the archive leaves where they are.
    pub async fn of(
        log: &dyn Streams,
        session: &SessionId,
        writer: &str,
        from: EntryId,
        index: u64,
    ) -> Result<Self> {
        let mut scan = ProgressScan::new(writer, index).read(log, session, from).await?;
        // An erasure or a purge takes the writer's own entries, so the record is only read when they are missing.
        let is_missing = scan.progress.next == index;
        if (is_missing || scan.has_met_purge)
            && let Some(record) = log.erasure(session).await?
        {
            if let Some(purge) = record.purge().filter(|purge| from <= purge.through)
                && let Some(purged) = purge.writers.get(writer)
            {
                let mut rest = ProgressScan::new(writer, index);
                rest.take_over(*purged);
                scan = rest.read(log, session, purge.through.successor()).await?;
            } else {
                scan.progress.erased = is_missing && record.names(writer);
            }
        }
        let mut progress = scan.progress;
        progress.stopped |= progress.erased || progress.duplicate;
        Ok(progress)
    }

    /// The same for each writer that has logged anything since that time, for a purge to record.
    pub(super) async fn of_writers(
        log: &dyn Streams,
        session: &SessionId,
        since: u64,
        earlier: Option<&Purge>,
    ) -> Result<BTreeMap<String, PurgedWriter>> {
        let mut scans = HashMap::new();
        for (writer, purged) in
            earlier.iter().filter(|it| it.at >= since).flat_map(|it| &it.writers)
        {
            let mut scan = ProgressScan::new(writer, 0);
            scan.take_over(*purged);
            scans.insert(writer.clone(), (EntryId::START, scan));
        }
        let scans = read_to_end(log, session, EntryId::new(since, 0), scans, add_to_all).await?;
        let mut writers = BTreeMap::new();
        for (writer, (_, mut scan)) in latest(scans) {
            scan.judge_claims(log, session).await?;
            let Self { next, stopped, duplicate, .. } = scan.progress;
            writers.insert(writer, PurgedWriter { next, stopped, duplicate });
        }
        Ok(writers)
    }
}

/// Each writer's scan, with the id of its last entry.
type Scans = HashMap<String, (EntryId, ProgressScan)>;

fn add_to_all(scans: &mut Scans, entry: Entry) {
    let number = entry.writer_and_index().filter(|_| !is_repeated_claim(&entry));
    if let Some((writer, index)) = number {
        if !scans.contains_key(writer) {
            if scans.len() >= 2 * MOST_WRITERS {
                *scans = latest(take(scans));
            }
            scans.insert(writer.into(), (entry.id, ProgressScan::new(writer, index)));
        }
        if let Some((last, scan)) = scans.get_mut(writer) {
            *last = entry.id;
            scan.add_entry(&entry);
        }
    }
    // No other event means anything to another writer.
    if RunEvent::of(&entry).is_some() {
        let others = scans.iter_mut().filter(|(name, _)| number.is_none_or(|it| it.0 != *name));
        others.for_each(|(_, (_, scan))| scan.add_entry(&entry));
    }
}

fn latest(scans: Scans) -> Scans {
    let mut scans = Vec::from_iter(scans);
    scans.sort_by_key(|(_, (last, _))| *last);
    scans.into_iter().rev().take(MOST_WRITERS).collect()
}

/// Whether a purge wrote it, only to show that a key is taken.
fn is_repeated_claim(entry: &Entry) -> bool {
    entry.purged_at.is_some() && entry.imported.is_some()
}

impl ProgressScan {
    fn new(writer: &str, index: u64) -> Self {
        let progress = Progress { next: index, ..Progress::default() };
        Self { progress, writer: writer.into(), ..Self::default() }
    }

    fn take_over(&mut self, PurgedWriter { next, stopped, duplicate }: PurgedWriter) {
        let next = next.max(self.progress.next);
        self.progress = Progress { next, stopped, duplicate, erased: false };
    }

    async fn read(mut self, log: &dyn Streams, session: &SessionId, from: EntryId) -> Result<Self> {
        let mut pages = LivePages::new(log, session, from);
        while let Some(page) = pages.next().await? {
            self = sum_up(page, self, |scan, entry| scan.add_entry(&entry)).await?;
            self.judge_claims(log, session).await?;
        }
        Ok(self)
    }

    fn add_entry(&mut self, entry: &Entry) {
        self.has_met_purge |= entry.purged_at.is_some();
        match entry.writer_and_index() {
            _ if is_repeated_claim(entry) => {}
            Some((writer, index)) if writer == self.writer => {
                if index == self.progress.next {
                    self.add_own(entry);
                }
            }
            Some((writer, _)) if self.parent.as_deref() == Some(writer) => {
                self.progress.stopped |=
                    matches!(RunEvent::of(entry), Some(RunEvent::End(end)) if end.is_for(writer));
            }
            // A writer with earlier entries may be a replaced worker that is ending its own run.
            Some((_, 1..)) => {}
            // What came before this writer's first entry was meant for another.
            _ if self.progress.next == 0 => {}
            _ => self.add_outsiders(entry),
        }
    }

    fn add_own(&mut self, entry: &Entry) {
        self.progress.next += 1;
        match RunEvent::of(entry) {
            Some(RunEvent::Claim(claim)) => {
                self.own_claims.extend(claim.key.map(|key| KeyedClaim::new(entry, &key)));
                self.parent = claim.within;
            }
            Some(RunEvent::End(end)) if end.is_for(&self.writer) => self.parent = None,
            _ => {}
        }
    }

    fn add_outsiders(&mut self, entry: &Entry) {
        match RunEvent::of(entry) {
            Some(RunEvent::Claim(claim)) if claim.replaces_runs() => match claim.key {
                Some(key) => self.rival_claims.push(KeyedClaim::new(entry, &key)),
                None => self.progress.stopped = true,
            },
            Some(RunEvent::End(end)) => {
                let mut writers = [&self.writer].into_iter().chain(&self.parent);
                self.progress.stopped |= writers.any(|writer| end.stops(writer));
            }
            _ => {}
        }
    }

    async fn judge_claims(&mut self, log: &dyn Streams, session: &SessionId) -> Result<()> {
        let Progress { stopped, duplicate, .. } = &mut self.progress;
        for claim in take(&mut self.own_claims) {
            *duplicate = *duplicate || claim.is_duplicate(log, session).await?;
        }
        let rivals = take(&mut self.rival_claims);
        if !*stopped && !*duplicate {
            let verdicts = KeyedClaim::judge(log, session, &rivals).await?;
            *stopped = verdicts.iter().any(|verdict| matches!(verdict, Verdict::First));
        }
        Ok(())
    }
}
