//! The changes that the activity stream has announced, and those that it must.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result};
use foldgate_projection::{Fold, event::RunState};
use redis::aio::MultiplexedConnection;

use super::entry::{LogEntry, StreamId, fold_of};

/// The gateway's default.
const KEY: &str = "foldgate:activity";

/// An entry of the stream, with its fields.
pub type Announcement = (StreamId, HashMap<String, String>);

/// A change's name, and the entry that caused it. A gap's repair can shift its position and turn.
type Change = (String, StreamId);

/// How many changes have been judged. Each counts once, however many rounds its log lasts.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// Those whose absence would have been wrong.
    pub owed: u64,
    /// Those from before a rebuild that were announced all the same.
    pub excused_but_announced: u64,
    pub excused_and_absent: u64,
}

#[derive(Default)]
struct Record {
    announced: BTreeSet<Change>,
    judged: BTreeSet<Change>,
    /// With their content, since a recreated log uses the same ids for entries that have no excuse.
    excused: HashSet<(StreamId, LogEntry)>,
    /// The changes that those entries caused. One with the same name and entry is the same change,
    /// even in a recreated log.
    old: BTreeSet<Change>,
    /// The same for all entries up to this time, in a log whose entries a purge may have replaced.
    excused_until: Option<u64>,
}

#[derive(Default)]
pub struct Activity {
    pub counts: Counts,
    records: HashMap<String, Record>,
    last_read: Option<StreamId>,
}

impl Activity {
    /// Reads what has been announced since the last call.
    ///
    /// Call it only between faults. Redis loses no more than was written during one, so all that
    /// is read here stays in the stream.
    pub async fn read(&mut self, redis: &mut MultiplexedConnection) -> Result<()> {
        for (id, fields) in read_after(self.last_read, redis).await? {
            let field = |name| {
                fields
                    .get(name)
                    .with_context(|| format!("an announcement lacks {name}: {fields:?}"))
            };
            let change = (field("change")?.clone(), field("entry")?.parse()?);
            self.records.entry(field("session")?.clone()).or_default().announced.insert(change);
            self.last_read = Some(id);
        }
        Ok(())
    }

    /// These entries were old when the index was built from nothing.
    pub fn excuse(&mut self, session: &str, entries: Vec<(StreamId, LogEntry)>) {
        let record = self.records.entry(session.into()).or_default();
        record.old.extend(changes(&fold_of(session, &entries)));
        record.excused.extend(entries);
    }

    /// The same for all up to this time, in Unix milliseconds.
    pub fn excuse_until(&mut self, session: &str, time: u64) {
        self.records.entry(session.into()).or_default().excused_until = Some(time);
    }

    pub fn has_announced(&self, session: &str) -> bool {
        self.records.get(session).is_some_and(|record| !record.announced.is_empty())
    }

    /// Describes the changes of the log that must be announced, and are not yet.
    pub fn missing(&self, session: &str, log: &[(StreamId, LogEntry)], fold: &Fold) -> Vec<String> {
        let empty = Record::default();
        let record = self.records.get(session).unwrap_or(&empty);
        changes(fold)
            .filter(|change| !record.announced.contains(change) && !record.excuses(change, log))
            .map(|(name, id)| format!("The activity stream lacks \"{name}\" at {id} of {session}"))
            .collect()
    }

    /// Counts the changes of the log that no earlier call has.
    pub fn count(&mut self, session: &str, log: &[(StreamId, LogEntry)], fold: &Fold) {
        let record = self.records.entry(session.into()).or_default();
        for change in changes(fold) {
            let count = match (record.excuses(&change, log), record.announced.contains(&change)) {
                (false, _) => &mut self.counts.owed,
                (true, true) => &mut self.counts.excused_but_announced,
                (true, false) => &mut self.counts.excused_and_absent,
            };
            *count += u64::from(record.judged.insert(change));
        }
    }

    pub fn forget(&mut self, session: &str) {
        self.records.remove(session);
    }
}

impl Record {
    fn excuses(&self, change @ (_, id): &Change, log: &[(StreamId, LogEntry)]) -> bool {
        // After a seam, ids may go back and come again.
        let mut entries = log.iter().filter(|(other, _)| other == id);
        self.old.contains(change)
            || Some(id.0) <= self.excused_until
            || entries.any(|entry| self.excused.contains(entry))
    }
}

pub async fn read_after(
    last: Option<StreamId>,
    redis: &mut MultiplexedConnection,
) -> Result<Vec<Announcement>> {
    let from = last.map_or("-".into(), |id| format!("({id}"));
    let entries: Vec<redis::Value> =
        redis::cmd("XRANGE").arg(KEY).arg(from).arg("+").query_async(redis).await?;
    let parse = |entry| {
        let (id, fields): (String, _) = redis::from_redis_value(entry)?;
        Ok((id.parse()?, fields))
    };
    entries.into_iter().map(parse).collect()
}

fn changes(fold: &Fold) -> impl Iterator<Item = Change> {
    fold.milestones().map(|milestone| {
        let name = match milestone.state {
            RunState::Waiting => "waiting",
            RunState::Failed => "failed",
            _ => "finished",
        };
        (name.into(), StreamId::of(milestone.origin))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each run finishes at an odd id.
    fn log(writer: &str, runs: usize) -> Vec<(StreamId, LogEntry)> {
        let entry = |index: usize| {
            let event = [r#"{"type":"start"}"#, r#"{"type":"finish"}"#][index % 2].into();
            (StreamId(2, index as u64), LogEntry::new(Some((writer.into(), index)), event))
        };
        (0..runs * 2).map(entry).collect()
    }

    fn missing(activity: &Activity, log: &[(StreamId, LogEntry)]) -> usize {
        activity.missing("s", log, &fold_of("s", log)).len()
    }

    #[test]
    fn only_an_announcement_of_the_same_change_and_entry_counts() {
        let mut activity = Activity::default();
        let announced = [("finished".into(), StreamId(2, 1)), ("failed".into(), StreamId(2, 3))];
        activity.records.entry("s".into()).or_default().announced.extend(announced);
        assert_eq!(missing(&activity, &log("w", 1)), 0);
        assert_eq!(missing(&activity, &log("w", 2)), 1);
    }

    #[test]
    fn a_rebuild_excuses_neither_later_entries_nor_other_changes_at_the_same_ids() {
        let mut activity = Activity::default();
        activity.excuse("s", log("w", 2));
        assert_eq!(missing(&activity, &log("w", 2)), 0);
        assert_eq!(missing(&activity, &log("w", 3)), 1);
        let mut recreated = log("another", 2);
        assert_eq!(missing(&activity, &recreated), 0);
        recreated[3].1.event = r#"{"type":"run/end","data":{"reason":"error"}}"#.into();
        assert_eq!(missing(&activity, &recreated), 1);
    }
}
