//! Taking messages out of the conversation, with whatever belonged only to them.

use std::collections::BTreeSet;

use super::{Amendment, Ledger, Reach};
use crate::{
    conversation::{Kind, Place, Row, RunId, rows::Removal, versions::Part},
    event::{Body, RowId},
};

impl Ledger<'_> {
    /// Sets a message and everything after it aside as a version, and ends the runs that are open.
    pub fn rewind(&mut self, message_id: &str) {
        self.rewind_message(message_id, true);
    }

    /// The same, but only with `keeps` is there a version.
    pub(crate) fn rewind_message(&mut self, message_id: &str, keeps: bool) {
        let mut rows =
            self.all_rows_of(message_id).rev().filter(|(row, _)| self.anchor(*row).is_some());
        let Some(last) = rows.next() else { return };
        // A producer that uses the id again for the answer to another prompt means the latest.
        let earlier =
            rows.take_while(|(_, row)| row.exchange == last.1.exchange || row.turn == last.1.turn);
        let first = earlier.chain([last]).map(|(row, _)| row).min_by_key(|row| self.anchor(*row));
        if let Some(first) = first {
            if self.is_lane() {
                self.runs.switch_to(RunId::MAIN);
            }
            self.end_for_rewind();
            self.remove_from(first, keeps);
        }
    }

    /// Removes a message for good, from every version.
    pub(crate) fn delete(&mut self, message_id: &str) {
        let turns = self.conversation.turns_begun();
        self.conversation.rows.deleted.insert(message_id.into(), turns);
        let rows: Vec<_> = self.all_rows_of(message_id).rev().map(|(row, _)| row).collect();
        let answered = self.turns_of(&rows, Row::is_answer);
        rows.into_iter().for_each(|row| self.remove(row, Removal::Undone));
        // Only what was part of the message goes, but a footer or an error cannot stand alone.
        for &turn in &answered {
            self.clear_if_unanswered(turn, Removal::Undone, |_, row| {
                !matches!(row.kind, Kind::Footer)
            });
        }
        self.clear_results(message_id);
        self.delete_aside(message_id, answered.into_iter().collect());
        self.set_meta(message_id, None);
        self.amend(Amendment::RemoveMessage(message_id, Reach::EveryVersion));
        self.report(Body::MessageDeleted { id: message_id });
    }

    /// Removes a call that its producer has taken back, so that no later news of it shows.
    pub(crate) fn undo_call(&mut self, row: RowId) {
        self.remove(row, Removal::Undone);
    }

    /// Rewinds for a prompt that comes again. Some producers log the prompt just after the start of
    /// its turn, and that turn has nothing to do with what is removed.
    pub(super) fn rewind_for_prompt(&mut self, row: RowId) {
        let is_unanswered = self.is_turn_open() && !self.runs.current.has_output();
        if is_unanswered && !self.runs.current.is_prompted && row < self.runs.current.turn.first_row
        {
            self.remove_from(row, true);
        } else {
            self.rewind_from(row);
            // A turn that has shown nothing may be this very prompt's, which was logged twice.
            self.runs.current.closed.rewound.take_if(|_| is_unanswered);
        }
    }

    /// Removes all that has come to the chat since `first` was the next row.
    pub(crate) fn rewind_since(&mut self, first: RowId) {
        let shown =
            self.rows_since(first).map(|(row, _)| row).find(|row| self.anchor(*row).is_some());
        // A lane is a part of a turn, and does not speak for the conversation.
        let shown = shown.filter(|_| !self.is_lane());
        shown.into_iter().for_each(|row| self.rewind_from(row));
    }

    pub(crate) fn rewind_from(&mut self, row: RowId) {
        self.end_for_rewind();
        self.remove_from(row, true);
    }

    /// Removes rows that a list of the messages leaves out. What it does list `stays`.
    pub(crate) fn drop_unlisted(&mut self, rows: &[RowId], stays: impl Fn(RowId) -> bool) {
        // The open turn's messages are often only renamed, and it is not over, so the rest of it stays.
        let is_open = |row: &RowId| {
            self.is_turn_open() && self.row(*row).is_some_and(|row| self.is_of_current_turn(row))
        };
        let (of_open_turn, mut earlier): (Vec<_>, Vec<_>) = rows.iter().copied().partition(is_open);
        let turns = self.turns_of(&earlier, |row| {
            row.is_answer() || row.is_prompt() || row.is_only_reasoning()
        });
        let reasoning = earlier.iter().flat_map(|row| self.reasoning_before(*row));
        let reasoning: Vec<_> = reasoning.filter(|row| !stays(*row)).collect();
        earlier.extend(reasoning);
        of_open_turn.into_iter().rev().for_each(|row| self.withdraw(row));
        earlier.into_iter().rev().for_each(|row| self.remove(row, Removal::Unlisted));
        turns.into_iter().for_each(|turn| {
            self.clear_if_unanswered(turn, Removal::Unlisted, |row, _| stays(row))
        });
    }

    fn remove_from(&mut self, row: RowId, keeps: bool) {
        self.end_others_for_rewind();
        let firsts = self.reasoning_before(row).chain([row]);
        let Some(anchor) = firsts.filter_map(|row| self.anchor(row)).min() else { return };
        let mut gone = self.parts_from(anchor);
        let rows: Vec<_> = gone.iter().filter_map(|part| part.row()).collect();
        let turns = self.turns_of(&rows, |_| true);

        // Another run's footer stays if all its answer does, however late that run ended.
        let cut_into = self.turns_of(&rows, Row::is_answer);
        let is_spared = |footer: &Row| {
            matches!(footer.kind, Kind::Footer)
                && self.row(row).is_some_and(|row| !row.run.is_same(footer.run))
                && !cut_into.contains(&self.conversation.whole_of(footer.turn))
        };
        gone.retain(|part| !part.row().and_then(|row| self.row(row)).is_some_and(is_spared));
        let first = gone.first().and_then(|part| part.row()).unwrap_or(row);

        for turn in turns {
            let is_gone = |row| gone.contains(&Part::Row(row));
            if let Some(rest) = self.rest_if_unanswered(turn, is_gone, |_, _| false) {
                gone.extend(rest.into_iter().map(Part::Row).chain(self.nodes_before(anchor, turn)));
            }
        }
        self.replace_version(self.with_unshown(gone, first), anchor, keeps);
        self.runs.current.waited = None;
    }

    /// The nodes of a turn that are no rows, and sort before this anchor.
    fn nodes_before(&self, anchor: u64, turn: u64) -> Vec<Part> {
        let first = self.conversation.turn(turn).map(|turn| turn.rows.start);
        let order = self.order();
        let earlier = order.within(..anchor).rev();
        let in_turn =
            earlier.take_while(|(_, place)| place.row().is_none_or(|row| Some(row) >= first));
        let nodes =
            in_turn.filter(|(_, place)| matches!(place, Place::Node { turn: its } if *its == turn));
        nodes.map(|(anchor, _)| Part::Node(anchor)).collect()
    }

    /// If a turn that is over has no answer left, removes its reasoning, approvals, errors, footer and
    /// so on. Its prompt may be answered again, and stays.
    fn clear_if_unanswered(
        &mut self,
        turn: u64,
        why: Removal,
        stays: impl Fn(RowId, &Row) -> bool,
    ) {
        if let Some(rest) = self.rest_if_unanswered(turn, |_| false, stays) {
            rest.into_iter().for_each(|row| self.remove(row, why));
            // Another version may have more of the turn, and so still needs its plan.
            let rows = self.conversation.turn(turn).map(|it| it.rows.clone()).unwrap_or_default();
            if self.conversation.rows.aside.range(rows).next().is_some() {
                let mut nodes = self.nodes_before(u64::MAX, turn);
                nodes.retain(|node| self.conversation.versions.is_held(*node));
                self.set_aside(&nodes);
            }
            self.amend(Amendment::RemoveTurn(turn, Reach::Shown));
        }
    }

    /// The rows that such a turn has, apart from those that are as good as gone.
    fn rest_if_unanswered(
        &self,
        turn: u64,
        is_gone: impl Fn(RowId) -> bool,
        stays: impl Fn(RowId, &Row) -> bool,
    ) -> Option<Vec<RowId>> {
        let record = self.conversation.turn(turn).filter(|it| it.rows.end != RowId::DISCARDED)?;
        let rows = self.conversation.rows.between(record.rows.start, record.rows.end);
        let rest = rows.filter(|(id, row)| {
            self.conversation.whole_of(row.turn) == turn
                && !matches!(row.kind, Kind::Input(_) | Kind::Unshown)
                && !is_gone(*id)
        });
        rest.map(|(id, row)| (!row.is_answer() && !stays(id, row)).then_some(id)).collect()
    }

    /// The reasoning that led straight to an answer, where it is a message of its own.
    fn reasoning_before(&self, row: RowId) -> impl Iterator<Item = RowId> {
        let answer = self.row(row).filter(|row| row.is_answer());
        let turn = answer.map(|answer| self.conversation.turn(answer.turn));
        let first = turn.map_or(row, |turn| turn.map_or(RowId::default(), |turn| turn.rows.start));
        let before = self.conversation.rows.between(first, row);
        let before =
            before.filter(move |(_, other)| answer.is_some_and(|it| it.run.is_same(other.run)));
        let leads_to_it = move |other: &Row| {
            other.is_only_reasoning()
                && answer.is_some_and(|answer| {
                    (answer.turn, &answer.subagent) == (other.turn, &other.subagent)
                })
        };
        before.rev().take_while(move |(_, other)| leads_to_it(other)).map(|(row, _)| row)
    }

    fn turns_of(&self, rows: &[RowId], counts: impl Fn(&Row) -> bool) -> BTreeSet<u64> {
        let rows = rows.iter().filter_map(|row| self.row(*row));
        rows.filter(|row| counts(row)).map(|row| self.conversation.whole_of(row.turn)).collect()
    }
}
