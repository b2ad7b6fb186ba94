//! What the ledger does for a settled log: it cuts a conversation down to a copy, and tells of the calls
//! that such a log has brought.

use std::collections::BTreeSet;

use super::{Ending, Ledger};
use crate::{
    conversation::{Kind, Place, Row, rows::Removal, versions::Part},
    event::{Body, RowId, TurnOutcome},
};

impl Ledger<'_> {
    /// Ends all that is open, and leaves only what the chat shows, up to the end of the message `through`.
    /// Gives the anchor of its last row, unless there is no such message.
    pub(crate) fn cut_to_copy(&mut self, through: Option<&str>) -> Option<u64> {
        self.end_runs(Ending::new(TurnOutcome::Interrupted), None, None);
        let rows = (0..self.next_row().0).map(RowId);
        for row in rows.rev() {
            self.close(row);
            if self.has_versions(row) {
                self.tell(row, |id| Body::PromptVersions { id, versions: None });
            }
        }
        for id in self.conversation.meta.keys().cloned().collect::<Vec<_>>() {
            self.set_meta(&id, None);
        }
        let Some(message_id) = through else { return Some(u64::MAX) };
        let (cut, last) = self.end_of(message_id)?;
        let later = self.with_unshown(self.parts_after(cut, last), RowId(last.0 + 1));
        self.set_aside(&later);
        self.discard(later);
        Some(cut)
    }

    /// The anchor and the id of a message's last row. A footer may come long after, if other runs go on.
    fn end_of(&self, message_id: &str) -> Option<(u64, RowId)> {
        let own = self.conversation.rows.by_message.get(message_id).iter();
        let rows = own.chain(self.conversation.calls.results.get(message_id));
        let place = |row: &RowId| Some((!is_sequel(self.row(*row)?), self.anchor(*row)?, *row));
        rows.filter_map(place).max().map(|(_, anchor, row)| (anchor, row))
    }

    /// What comes after the row `last`. An answer keeps its approvals, and a turn in which nothing more was
    /// said keeps its ending.
    fn parts_after(&self, anchor: u64, last: RowId) -> BTreeSet<Part> {
        let (conversation, order) = (&*self.conversation, self.order());
        let rows = order.within(anchor + 1..).filter_map(|(_, place)| self.row(place.row()?));
        let unfinished: BTreeSet<_> =
            rows.filter(|row| !is_sequel(row)).map(|row| conversation.whole_of(row.turn)).collect();
        let is_answer = self.row(last).is_some_and(|row| !matches!(row.kind, Kind::Input(_)));
        let is_whole = |turn| {
            is_answer
                && !unfinished.contains(&turn)
                && conversation.turn(turn).is_some_and(|it| it.rows.start <= last)
        };
        let stays = |row: &Row| match &row.kind {
            Kind::Approval(approval) if let Some(call) = &approval.call => {
                order.anchor(*call).is_some_and(|it| it <= anchor)
            }
            _ => is_whole(conversation.whole_of(row.turn)),
        };
        let part = |(anchor, place)| match place {
            Place::Row(row) => (!stays(self.row(row)?)).then_some(Part::Row(row)),
            Place::Node { turn } => (!is_whole(turn)).then_some(Part::Node(anchor)),
            Place::Flaw => None,
        };
        order.within(anchor + 1..).filter_map(part).collect()
    }

    /// Removes a message that only the model sees, and gives the model back whatever that replaced.
    pub(crate) fn remove_unshown(&mut self, row: RowId) {
        self.remove(row, Removal::Undone);
    }

    /// Has the calls counted, since a settled log has no count of its own.
    pub(crate) fn tell_settled_calls(&self) {
        let rows = self.conversation.rows.between(RowId::default(), self.next_row());
        let is_card = |row: &Row| matches!(&row.kind, Kind::Call(call) if !call.is_nested());
        for (row, _) in rows.filter(|(_, row)| is_card(row)) {
            self.tell(row, |id| Body::SettledCall { id });
        }
    }
}

/// Whether the row only follows from what was said.
fn is_sequel(row: &Row) -> bool {
    matches!(row.kind, Kind::Approval(_) | Kind::Footer)
}
