//! Where the index is kept: Redis, or this process's memory.

mod memory;
mod redis;

use std::collections::BTreeSet;

use async_trait::async_trait;

pub use self::{memory::MemoryStore, redis::RedisStore};
use super::{
    order::{self, Range},
    record::{Announcement, Record},
};
use crate::{
    log::{ChangedIds, Result},
    session_id::SessionId,
};

#[async_trait]
pub trait Store: Send + Sync {
    /// Makes this replica the keeper, unless another is. The index then bears `stamp`.
    async fn take_lease(&self, stamp: &str) -> Result<Option<Lease>>;

    /// Writes all of `changes` and renews the lease, if the index still bears `stamp`. It then
    /// bears `next`. So a keeper that was replaced, or whose writes were lost, changes nothing.
    async fn commit(&self, stamp: &str, next: &str, changes: &Changes) -> Result<Commit>;

    /// Changes or removes the session's record, whether or not any replica keeps the index. The next
    /// commit leaves the session out, since the keeper may have read its log before. It does nothing
    /// where there is no index, or no right to one.
    async fn revise(&self, session: &SessionId, revision: &Revision) -> Result<()>;

    /// After an erasure.
    async fn forget(&self, session: &SessionId) -> Result<()> {
        self.revise(session, &|_| None).await
    }

    /// After a purge, since the title may be that of a deleted prompt.
    async fn retitle(&self, session: &SessionId, at: u64, title: Option<String>) -> Result<()> {
        self.revise(session, &move |record| Some(record.retitled(at, title.clone()))).await
    }

    /// The sessions with this prefix that have a record, whether or not any replica keeps the index.
    async fn sessions(&self, prefix: &SessionId) -> Result<BTreeSet<SessionId>>;

    async fn give_up_lease(&self) -> Result<()>;

    async fn records(&self, sessions: &[SessionId]) -> Result<Vec<Option<Record>>>;

    /// Up to `count` strings from that end of each range, all as of one moment.
    async fn members(&self, ranges: &[Range], end: RangeEnd, count: usize) -> Result<Vec<String>>;

    /// Whether the index has had every session, and has a keeper.
    async fn is_complete(&self) -> Result<bool>;

    /// Which summaries the latest commits changed, newest first, back as far as the entry with this id.
    /// Taking the lease adds an entry with no sessions, and nothing else does.
    async fn changed_ids(&self, back_to: Option<&str>) -> Result<Vec<ChangedIds>>;
}

/// It must leave a record that it keeps at the same place in every list.
pub type Revision = dyn Fn(Record) -> Option<Record> + Send + Sync;

pub struct Lease {
    /// When the index was begun, in Unix milliseconds.
    pub since: u64,
    pub is_built: bool,
}

pub enum Commit {
    /// But for the sessions that [`Store::revise`] has had since the commit before.
    Written {
        forgotten: Vec<SessionId>,
    },
    Overtaken,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RangeEnd {
    Low,
    High,
}

#[derive(Default)]
pub struct Changes {
    records: Vec<(SessionId, Option<Record>)>,
    /// The strings of the order that come or go, in turn.
    members: Vec<(SessionId, Vec<String>, bool)>,
    shown: Vec<SessionId>,
    pub announcements: Vec<Announcement>,
    pub is_built: bool,
}

impl Changes {
    /// `old` is what the store has, or will have after the changes before this.
    pub fn replace(&mut self, session: &SessionId, old: Option<&Record>, new: Option<Record>) {
        let summaries = [old, new.as_ref()].map(|record| record.map(|record| &record.summary));
        if summaries[0] != summaries[1] {
            self.shown.push(session.clone());
        }
        let [before, after] =
            summaries.map(|it| it.map_or(Vec::new(), |it| order::members(session, it)));
        for (these, others, are_added) in [(&before, &after, false), (&after, &before, true)] {
            let members = Vec::from_iter(these.iter().filter(|it| !others.contains(it)).cloned());
            if !members.is_empty() {
                self.members.push((session.clone(), members, are_added));
            }
        }
        self.records.push((session.clone(), new));
    }

    pub fn append(&mut self, later: Self) {
        self.records.extend(later.records);
        self.members.extend(later.members);
        self.shown.extend(later.shown);
        self.announcements.extend(later.announcements);
    }

    /// About how many commands they take.
    pub fn size(&self) -> usize {
        self.records.len()
            + self.members.len()
            + self.announcements.len()
            + usize::from(self.is_built)
    }
}
