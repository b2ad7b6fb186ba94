//! The index of a single process with no Redis. It has no activity stream, which nobody could read.

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    ops::Bound::Excluded,
};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Changes, Commit, Lease, Range, RangeEnd, Record, Revision, Store, order};
use crate::{
    log::{ChangedIds, Result},
    session_id::SessionId,
};

#[derive(Default)]
pub struct MemoryStore(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    records: HashMap<SessionId, Record>,
    order: BTreeSet<String>,
    changed_ids: VecDeque<ChangedIds>,
    /// `None` until there is a keeper to tell.
    forgotten: Option<Vec<SessionId>>,
}

impl Contents {
    fn apply(&mut self, stamp: &str, changes: &Changes, but_for: &[SessionId]) {
        let Self { records, order, changed_ids, .. } = self;
        let but_for = HashSet::<&SessionId>::from_iter(but_for);
        for (session, record) in changes.records.iter().filter(|it| !but_for.contains(&it.0)) {
            match record {
                Some(record) => records.insert(session.clone(), record.clone()),
                None => records.remove(session),
            };
        }
        for (_, members, are_added) in changes.members.iter().filter(|it| !but_for.contains(&it.0))
        {
            for member in members {
                _ = if *are_added { order.insert(member.clone()) } else { order.remove(member) };
            }
        }
        if !changes.shown.is_empty() {
            changed_ids.truncate(ChangedIds::KEPT - 1);
            changed_ids.push_front(ChangedIds {
                id: stamp.into(),
                stamp: stamp.into(),
                sessions: changes.shown.clone(),
            });
        }
    }
}

#[async_trait]
impl Store for MemoryStore {
    /// The logs began empty too.
    async fn take_lease(&self, _: &str) -> Result<Option<Lease>> {
        self.0.lock().forgotten.get_or_insert_default();
        Ok(Some(Lease { since: 0, is_built: true }))
    }

    async fn commit(&self, _: &str, next: &str, changes: &Changes) -> Result<Commit> {
        let contents = &mut *self.0.lock();
        let forgotten = contents.forgotten.replace(Vec::new()).unwrap_or_default();
        contents.apply(next, changes, &forgotten);
        Ok(Commit::Written { forgotten })
    }

    async fn revise(&self, session: &SessionId, revision: &Revision) -> Result<()> {
        let (contents, mut changes) = (&mut *self.0.lock(), Changes::default());
        if let Some(record) = contents.records.get(session) {
            changes.replace(session, Some(record), revision(record.clone()));
            contents.apply(&format!("{:016x}", fastrand::u64(..)), &changes, &[]);
        }
        contents.forgotten.iter_mut().for_each(|forgotten| forgotten.push(session.clone()));
        Ok(())
    }

    async fn sessions(&self, prefix: &SessionId) -> Result<BTreeSet<SessionId>> {
        let ranges = [order::by_id(prefix.as_str(), None)];
        let members = self.members(&ranges, RangeEnd::Low, usize::MAX).await?;
        Ok(members.iter().filter_map(|member| order::id_of(member)).collect())
    }

    async fn give_up_lease(&self) -> Result<()> {
        Ok(())
    }

    async fn records(&self, sessions: &[SessionId]) -> Result<Vec<Option<Record>>> {
        let records = &self.0.lock().records;
        Ok(sessions.iter().map(|session| records.get(session).cloned()).collect())
    }

    async fn members(&self, ranges: &[Range], end: RangeEnd, count: usize) -> Result<Vec<String>> {
        let (order, mut members) = (&self.0.lock().order, Vec::new());
        for Range { above, below } in ranges.iter().filter(|range| range.above < range.below) {
            let range = order.range::<String, _>((Excluded(above), Excluded(below))).cloned();
            match end {
                RangeEnd::Low => members.extend(range.take(count)),
                RangeEnd::High => members.extend(range.rev().take(count)),
            }
        }
        Ok(members)
    }

    async fn is_complete(&self) -> Result<bool> {
        Ok(true)
    }

    async fn changed_ids(&self, back_to: Option<&str>) -> Result<Vec<ChangedIds>> {
        let changed_ids = &self.0.lock().changed_ids;
        let newer =
            changed_ids.iter().take_while(|it| back_to.is_some_and(|id| id != it.id)).count();
        Ok(changed_ids.iter().take(newer + 1).cloned().collect())
    }
}
