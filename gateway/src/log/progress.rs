//! What a writer at work needs to know of its log: that its entries are there, and whether to stop.

use std::mem::take;

use serde::Serialize;

use super::{
    Entry, EntryId, KeyedClaim, Result, RunEvent, Streams,
    keyed_claim::Verdict,
    streams::{LivePages, sum_up},
};
use crate::session_id::SessionId;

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
        let progress = Self { next: index, ..Self::default() };
        let mut scan = ProgressScan { progress, writer: writer.into(), ..ProgressScan::default() };
        let mut pages = LivePages::new(log, session, from);
        while let Some(page) = pages.next().await? {
            scan = sum_up(page, scan, ProgressScan::add_entry).await?;
            scan.judge_claims(log, session).await?;
        }
        let mut progress = scan.progress;
        // An erasure takes the writer's own entries, so the record is only read when they are missing.
        if progress.next == index {
            progress.erased = log.erasure(session).await?.is_some_and(|it| it.names(writer));
        }
        progress.stopped |= progress.erased || progress.duplicate;
        Ok(progress)
    }
}

impl ProgressScan {
    fn add_entry(&mut self, entry: Entry) {
        match entry.writer_and_index() {
            Some((writer, index)) if writer == self.writer => {
                if index == self.progress.next {
                    self.add_own(&entry);
                }
            }
            Some((writer, _)) if self.parent.as_deref() == Some(writer) => {
                self.progress.stopped |=
                    matches!(RunEvent::of(&entry), Some(RunEvent::End(end)) if end.is_for(writer));
            }
            // A writer with earlier entries may be a replaced worker that is ending its own run.
            Some((_, 1..)) => {}
            // What came before this writer's first entry was meant for another.
            _ if self.progress.next == 0 => {}
            _ => self.add_outsiders(&entry),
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
