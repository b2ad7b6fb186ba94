//! Who still needs a stream's entries to be in Redis: a consumer group, a run that is going on, or a
//! worker that may yet look back for a claim with its key.

use std::collections::HashMap;

use super::Archive;
use crate::{
    clock::unix_millis,
    log::{Entry, EntryId, KeyedClaim, Result, RunEvent, read_to_end},
    session_id::SessionId,
};

/// A library reads its own entries back four times a second, from the last one that it had checked.
const CHECKED_MILLIS: u64 = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blocker {
    ConsumerGroup,
    Run,
    Key,
}

/// The entries from this one on must stay in the stream.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Need {
    pub from: EntryId,
    pub blocker: Blocker,
}

/// What the newest entries say of who needs them.
struct Recent {
    now: u64,
    /// A run that has been silent since before this counts as dead.
    runs_since: u64,
    writers: HashMap<String, Writer>,
    /// The first claim whose key is still taken.
    keyed_claim: Option<EntryId>,
}

/// A writer that has logged something lately. Each run and each lane has its own.
struct Writer {
    /// An entry that is at least `CHECKED_MILLIS` older than its last, and the next one to be so.
    marks: [EntryId; 2],
    /// It began with something other than a claim, so it is no run of a library's.
    is_job: bool,
    ended_at: Option<u64>,
}

impl Archive {
    pub(super) async fn need(&self, session: &SessionId) -> Result<Option<Need>> {
        let groups = self.redis.needed_by_groups(session).await?;
        let now = unix_millis();
        let runs_since = now.saturating_sub(self.settings.stall_after.as_millis() as u64);
        let from = EntryId::new(runs_since.min(now.saturating_sub(KeyedClaim::NEEDED)), 0);
        let recent = Recent { now, runs_since, writers: HashMap::new(), keyed_claim: None };
        let recent = read_to_end(&*self.redis, session, from, recent, Recent::add).await?;
        let is_live = |writer: &Writer| {
            !writer.is_job && writer.ended_at.is_none_or(|ended| now < ended + CHECKED_MILLIS)
        };
        let run = recent.writers.into_values().filter(is_live).map(|writer| writer.marks[0]).min();
        let needs = [
            (groups, Blocker::ConsumerGroup),
            (run, Blocker::Run),
            (recent.keyed_claim, Blocker::Key),
        ];
        Ok(needs
            .into_iter()
            .filter_map(|(from, blocker)| Some(Need { from: from?, blocker }))
            .min())
    }
}

impl Recent {
    fn add(&mut self, entry: Entry) {
        let Some(time) = entry.id.time() else { return };
        let event = RunEvent::of(&entry);
        if let Some(RunEvent::Claim(claim)) = &event
            && let Some(key) = &claim.key
            && self.now.saturating_sub(KeyedClaim::new(&entry, key).time) <= KeyedClaim::NEEDED
        {
            self.keyed_claim.get_or_insert(entry.id);
        }
        let Some((name, index)) = entry.writer_and_index().filter(|_| time >= self.runs_since)
        else {
            return;
        };
        let writer = self.writers.entry(name.into()).or_insert_with(|| Writer {
            marks: [entry.id; 2],
            is_job: index == 0 && !matches!(event, Some(RunEvent::Claim(_))),
            ended_at: None,
        });
        if time >= writer.marks[1].millis + CHECKED_MILLIS {
            writer.marks = [writer.marks[1], entry.id];
        }
        let has_ended = matches!(event, Some(RunEvent::End(end)) if end.is_for(name));
        writer.ended_at = has_ended.then_some(time);
    }
}
