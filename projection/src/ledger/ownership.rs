//! Which rows a run may change, which it may see, and how it comes by another run's.
//!
//! Producers reuse their ids, and two models that answer one prompt often use the same ones. So an id
//! means a run's own row wherever it has one.

use xxhash_rust::xxh3::xxh3_64;

use super::{Ledger, claims::MOST_RUNS};
use crate::{
    conversation::{Kind, Row, RunId},
    event::RowId,
    run::{OpenRows, Run},
};

impl Ledger<'_> {
    /// Does `work` as another run, if that is still there.
    pub(super) fn as_run<T>(&mut self, id: RunId, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let current = self.run().id;
        let outcome = self.runs.switch_to(id).then(|| work(self));
        self.runs.switch_to(current);
        outcome
    }

    /// Whether the current run may change the row. A claim that replaces all runs comes by all their rows.
    pub(crate) fn owns(&self, row: RowId) -> bool {
        let run = self.run();
        (!run.id.is_side && row < run.claimed_at)
            || self.row(row).is_some_and(|row| row.run.is_same(run.id))
    }

    /// The newest of these rows, all with one id, that the current run may change.
    pub(super) fn own_among(&self, rows: &[RowId]) -> Option<RowId> {
        newest(rows).find(|row| self.owns(*row))
    }

    /// Whether the current run can mean this row when it lists the conversation. `alike` has its id.
    pub(super) fn sees(&self, id: RowId, alike: &[RowId]) -> bool {
        let Some(row) = self.row(id).filter(|_| !self.owns(id)) else { return true };
        let is_recent = |row: &Row| row.exchange >= self.exchange();
        let has_own = || self.own_among(alike).and_then(|own| self.row(own)).is_some_and(is_recent);
        let is_newer = self.run().claimant.is_some() && id >= self.run().claimed_at;
        row.is_prompt() || !(is_recent(row) && has_own() || is_newer && self.is_rival(id))
    }

    /// Whether the row is of another run's answer to the prompt that the current run answers.
    pub(crate) fn is_rival(&self, id: RowId) -> bool {
        self.row(id).is_some_and(|row| {
            !self.owns(id)
                && !row.is_prompt()
                && row.exchange >= self.exchange()
                && !self.is_related(row)
        })
    }

    /// A hash of the name that the current run was claimed with. Its writer's is only a stand-in.
    pub(super) fn given_name(&self) -> Option<u32> {
        let name = self.run().name.as_deref()?;
        (self.log.names.name(self.run().writer) != Some(name))
            .then(|| xxh3_64(name.as_bytes()) as u32)
    }

    /// Whether the row was written under the current run's name, if both have one.
    pub(super) fn is_of_namesake(&self, row: &Row) -> Option<bool> {
        Some(self.conversation.turn(row.turn)?.name? == self.given_name()?)
    }

    /// Whether the current run is a lane that may go on with this row, which an earlier turn has left
    /// to its parent. While the same prompt is answered, a lane under another name keeps its own.
    pub(super) fn is_left_for_lane(&self, row: RowId) -> bool {
        let (Some(row), Some(parent)) = (self.row(row), self.run().parent) else { return false };
        let is_anothers =
            self.is_of_namesake(row) == Some(false) && row.exchange == self.exchange();
        let is_earlier = row.turn != Row::NEXT_TURN
            && !self.conversation.is_open(self.conversation.whole_of(row.turn));
        row.run.is_same(parent) && is_earlier && !is_anothers
    }

    /// Whether the row is of the current run's parent, or of one of its lanes.
    fn is_related(&self, row: &Row) -> bool {
        let run = self.run();
        match run.parent {
            Some(parent) => row.run.is_same(parent),
            None => self.conversation.turn(row.turn).is_some_and(|it| it.whole == run.turn.whole),
        }
    }

    /// Whether an answer or a result may be for this row of another run. A job that has claimed nothing
    /// may give anybody's, and a new run that of one which `waits`.
    pub(super) fn may_settle(&self, row: RowId, waits: bool) -> bool {
        let run = self.run();
        let is_job =
            !run.id.is_side && (run.claimant.is_none() || run.claimant != self.entry.writer);
        let is_new = run.id.is_side && run.last_output < Some(run.claimed_at);
        is_job || (is_new && waits) || self.row(row).is_some_and(|row| self.is_related(row))
    }

    /// The sets of the run that answers for this row.
    pub(super) fn open_rows_with(&mut self, row: RowId) -> &mut OpenRows {
        let heir = self.row(row).map_or(self.run().id, |row| self.runs.heir_of(row.run));
        match self.runs.others.iter_mut().find(|run| run.id.is_same(heir)) {
            Some(run) => &mut run.open,
            None => &mut self.runs.current.open,
        }
    }

    /// Makes what another run has left open the current run's.
    pub(super) fn inherit_open_rows(&mut self, from: RunId) {
        let Some(other) = self.runs.get_mut(from) else { return };
        let open = std::mem::take(&mut other.open);
        let (id, rows) = (self.run().id, &mut self.conversation.rows);
        for row in open.all() {
            let Some(row) = rows.get_mut(row) else { continue };
            row.run = id;
            let call = if let Kind::Approval(approval) = &row.kind { approval.call } else { None };
            call.and_then(|call| rows.get_mut(call)).into_iter().for_each(|call| call.run = id);
        }
        self.runs.current.open.append(open);
    }

    /// A run beside the others that gives what a waiting run needs goes on with that run's work.
    pub(super) fn resume_run_of(&mut self, row: RowId) {
        if let Some(row) = self.row(row).filter(|_| !self.owns(row)) {
            self.resume(self.runs.heir_of(row.run));
        }
    }

    /// The same for a run that is claimed under the name of one that waits.
    pub(super) fn resume_namesake(&mut self) {
        let waits = |run: &&Run| run.parent.is_none() && run.is_over() && !run.open.is_empty();
        let name = &self.run().name;
        let namesakes = self.runs.others.iter().filter(waits).filter(|run| run.name == *name);
        if let Some(run) = namesakes.max_by_key(|run| run.turn.id).filter(|_| name.is_some()) {
            self.resume(run.id);
        }
    }

    fn resume(&mut self, id: RunId) {
        let waits = |run: &&Run| run.parent.is_none() && run.shown_turn().is_none();
        let Some(other) = self.runs.get(id).filter(waits) else { return };
        if !self.run().id.is_side || self.is_lane() {
            return;
        }
        let first = other.turn.first_row.min(self.last_prompt().unwrap_or(RowId::DISCARDED));
        let is_fresh = self.run().turn.id == 0 && !self.has_lanes();
        if is_fresh {
            let is_own = self.is_own_run();
            let Some(other) = self.runs.others.iter_mut().find(|run| run.id.is_same(id)) else {
                return;
            };
            self.runs.current.take_place_of(other);
            self.runs.join(self.entry.writer.filter(|_| is_own));
        }
        if !id.is_side {
            // The main run keeps its id, so the rows of its latest work change hands one by one.
            let own = self.run().id;
            for row in (first.0..self.next_row().0).map(RowId) {
                let row = self.conversation.rows.get_mut(row).filter(|row| !row.run.is_side);
                row.into_iter().for_each(|row| row.run = own);
            }
        }
        if !is_fresh || !id.is_side {
            self.inherit_open_rows(id);
        }
    }
}

/// The latest rows with one id, newest first. There is room for one of each run.
pub(super) fn newest(rows: &[RowId]) -> impl Iterator<Item = RowId> {
    rows.iter().rev().take(4 * MOST_RUNS).copied()
}
