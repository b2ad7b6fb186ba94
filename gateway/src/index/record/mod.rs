//! What the index stores of one session, and which of its changes have yet to be announced.
//!
//! Nothing here does I/O or reads a clock.

mod announcement;
mod arrival;
mod billed;
mod seen;

use std::collections::HashMap;

use foldgate_projection::{
    Fold, Limits, Registry,
    driver::{Milestone, Summary},
    event::RunState,
};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub use self::{
    announcement::Announcement,
    arrival::Arrival,
    seen::{FoldedLog, RecordContext, awaits_usage},
};
use self::{
    billed::Billed,
    seen::{entry_of, imported},
};
use crate::{
    folding::Bookmark,
    log::{Entry, EntryId, as_time},
    session_id::SessionId,
};

/// How many milestones a record remembers. One that a late entry puts before them all is not announced.
const MARKS: usize = 64;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub summary: Summary,
    /// The entry that gave the summary its time.
    updated_by: EntryId,
    /// The newest milestones, each of them announced or too old to be. They are known by their
    /// entries, since positions shift when a log is trimmed or a gap is repaired.
    marks: Vec<u32>,
    #[serde(default)]
    billed: Billed,
    turn: Option<u64>,
    position: u64,
    pub last: EntryId,
    /// When the last entry was logged, in Unix milliseconds.
    pub quiet_since: u64,
    /// When the last sign of life was first logged, if it was imported, or labels have followed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    heard_at: Option<u64>,
    /// That sign is imported or older than the index, so the silence after it is no news.
    is_history: bool,
    /// While the log ends with these entries and the definitions have this fingerprint, a new
    /// fold would say the same. `None` while entries wait behind a hole.
    pub basis: Option<(Bookmark, u64)>,
    /// The summary has nothing of the log from before this purge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    purged_at: Option<u64>,
    /// What `erase-after` goes by. An earlier release's record has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arrival: Option<Arrival>,
}

impl Record {
    /// The record that follows `old`, and what has happened between the two.
    pub fn after(
        old: Option<&Self>,
        seen: &FoldedLog,
        context: RecordContext,
    ) -> (Self, Vec<Announcement>) {
        let RecordContext { now, .. } = context;
        let (outline, milestones) = (seen.fold.outline(), marked(seen.fold));
        let updated_by = outline.updated.map_or(seen.last, entry_of);
        let at_same_end = old.filter(|old| old.last == seen.last);
        let known = old.filter(|old| old.updated_by == updated_by).or(at_same_end);
        let own_time = outline.updated.and_then(imported).and_then(as_time).or(updated_by.time());
        let mut summary = Summary::default();
        summary.updated_at = own_time.or(known.map(|old| old.summary.updated_at)).unwrap_or(now);
        // Only labels have come since, if anything has.
        let unheard = known.filter(|old| (seen.sign.id..=seen.last).contains(&old.last));
        summary.stalled =
            outline.state == RunState::Running && unheard.is_some_and(|old| old.summary.stalled);
        (summary.title, summary.tags, summary.state) = (outline.title, outline.tags, outline.state);
        summary.pending_approvals = outline.pending_approvals;
        let is_older = match old {
            Some(old) => old.is_history && unheard.is_some(),
            None => !context.is_recent(seen.sign.id, true),
        };
        // This replica's own clock is the safer one, where it saw the entry come.
        let logged = |entry: EntryId| entry.time().filter(|_| is_older || !context.is_signalled);
        let heard_before_labels = || unheard.map(Self::heard_at).or(logged(seen.sign.id));
        let mut news: Vec<_> =
            unannounced(old, &milestones, context).map(|it| announce(seen.session, it)).collect();
        let billed = old.map(|old| old.billed).unwrap_or_default().after(
            old.map(|old| old.last),
            seen,
            context,
            &mut news,
        );
        let mut record = Self {
            summary,
            updated_by,
            marks: newest_marks(old, &milestones),
            billed,
            turn: outline.turn,
            position: seen.fold.position(),
            last: seen.last,
            quiet_since: at_same_end
                .map(|old| old.quiet_since)
                .or(logged(seen.last))
                .unwrap_or(now),
            heard_at: seen
                .sign
                .imported
                .and_then(as_time)
                .or_else(|| heard_before_labels().filter(|_| seen.sign.id != seen.last)),
            is_history: is_older || seen.sign.imported.is_some(),
            basis: seen.bookmark.zip(Some(context.definitions)),
            purged_at: seen.purged_at,
            arrival: old.and_then(|old| old.arrival),
        };
        news.extend(record.stall(seen.session, context));
        (record, news)
    }

    /// The record after these entries, which follow its last. `None` if it takes a fold to tell.
    ///
    /// This is what spares a label the load of a log that may be long, and in the archive.
    pub fn after_labels(
        mut self,
        entries: &[Entry],
        (registry, limits): (&Registry, &Limits),
        now: u64,
    ) -> Option<Self> {
        for entry in entries {
            // Only a fold knows whether a number has come before, or follows a hole.
            let is_plain = [&entry.seq, &entry.writer, &entry.index].iter().all(|it| it.is_none());
            let event = entry.event.as_deref().filter(|_| is_plain)?;
            registry.change_tags(&mut self.summary.tags, event, limits).then_some(())?;
            (self.heard_at, self.quiet_since) = (Some(self.heard_at()), now);
            (self.last, self.position) = (entry.id, self.position + 1);
        }
        Some(self)
    }

    /// Whether it may have the title of a prompt that this purge removed.
    pub fn is_from_before(&self, purged_at: u64) -> bool {
        // One that has had a later entry knows of the deletion, or is of a new log with that id.
        self.purged_at < Some(purged_at) && self.quiet_since <= purged_at
    }

    /// It keeps what has been announced, and has the keeper fold the log again for the rest.
    pub fn retitled(mut self, purged_at: u64, title: Option<String>) -> Self {
        if self.is_from_before(purged_at) {
            (self.summary.title, self.basis, self.purged_at) = (title, None, Some(purged_at));
        }
        self
    }

    /// It has the keeper fold the log again.
    pub fn unconfirmed(self) -> Self {
        Self { basis: None, ..self }
    }

    /// When the run will have stalled, unless it logs more.
    pub fn stalls_at(&self, stall_after: u64) -> Option<u64> {
        let may_stall = self.summary.state == RunState::Running && !self.summary.stalled;
        may_stall.then(|| self.heard_at().saturating_add(stall_after))
    }

    fn heard_at(&self) -> u64 {
        self.heard_at.unwrap_or(self.quiet_since)
    }

    /// Marks the run as stalled, if the time for that has come.
    pub fn stall(&mut self, session: &SessionId, context: RecordContext) -> Option<Announcement> {
        self.stalls_at(context.stall_after).filter(|at| *at <= context.now)?;
        self.summary.stalled = true;
        let Self { turn, position, last, .. } = *self;
        (!self.is_history).then(|| Announcement {
            session: session.clone(),
            change: "stalled",
            turn,
            position,
            entry: last,
            outcome: None,
            model: None,
            bill: None,
        })
    }

    /// Whether they differ only in how far the log has got.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        self.summary == other.summary && self.marks == other.marks
    }
}

fn marked(fold: &Fold) -> Vec<(u32, Milestone)> {
    let mut counts = HashMap::new();
    let mark = |milestone: Milestone| {
        let EntryId { millis, counter, .. } = entry_of(milestone.origin);
        // One entry may hold several turns, and an entry of a later era may have its id.
        let nth = *counts.entry((millis, counter)).and_modify(|nth| *nth += 1).or_insert(0);
        let parts = [millis, counter, nth, milestone.state as u64].map(u64::to_le_bytes);
        (xxh3_64(parts.as_flattened()) as u32, milestone)
    };
    fold.milestones().map(mark).collect()
}

/// Those that a trimmed log has lost stay too, since a checkpoint may bring them back.
fn newest_marks(old: Option<&Record>, milestones: &[(u32, Milestone)]) -> Vec<u32> {
    let newest = milestones[milestones.len().saturating_sub(MARKS)..].iter().map(|(mark, _)| *mark);
    let lost = old
        .into_iter()
        .flat_map(|old| old.marks.iter().copied())
        .filter(|mark| newest.clone().all(|it| it != *mark));
    let mut marks: Vec<_> = lost.chain(newest.clone()).collect();
    marks.drain(..marks.len().saturating_sub(MARKS));
    marks
}

fn unannounced<'a>(
    old: Option<&'a Record>,
    milestones: &'a [(u32, Milestone)],
    context: RecordContext,
) -> impl Iterator<Item = &'a Milestone> {
    let marks = old.map_or(&[][..], |old| &old.marks);
    let oldest_known = milestones.iter().position(|(mark, _)| marks.contains(mark));
    // A log that was recreated with the same ids matches a few marks by chance, and must not pass
    // for the old one, whose earlier milestones are dealt with.
    let mut known = milestones.iter().rev().filter(|(mark, _)| marks.contains(mark));
    let has_forgotten_some = marks.len() == MARKS && known.nth(MARKS / 2).is_some();
    // Other definitions may find other milestones in entries that were dealt with long ago.
    let is_redefined =
        old.and_then(|old| old.basis).is_some_and(|(_, by)| by != context.definitions);
    let is_new = move |index: usize, entry: EntryId| {
        // A late entry or a rewrite can put news among old entries.
        let is_among_old = || {
            oldest_known.is_some_and(|known| known < index)
                || (!has_forgotten_some && context.is_recent(entry, index + 1 == milestones.len()))
        };
        old.is_some_and(|old| old.last < entry) || (!is_redefined && is_among_old())
    };
    milestones.iter().enumerate().filter_map(move |(index, (mark, milestone))| {
        let is_known = marks.contains(mark) || imported(milestone.origin).is_some();
        (!is_known && is_new(index, entry_of(milestone.origin))).then_some(milestone)
    })
}

fn announce(session: &SessionId, milestone: &Milestone) -> Announcement {
    let Milestone { state, outcome, turn, position, origin, .. } = *milestone;
    let change = match state {
        RunState::Waiting => "waiting",
        RunState::Failed => "failed",
        _ => "finished",
    };
    Announcement {
        session: session.clone(),
        change,
        turn,
        position,
        entry: entry_of(origin),
        outcome,
        model: None,
        bill: None,
    }
}

#[cfg(test)]
mod billing_tests;
#[cfg(test)]
mod tests;
