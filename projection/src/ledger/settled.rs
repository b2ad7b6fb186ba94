//! What the ledger does for a settled log: it cuts a conversation down to a copy, and tells of the calls
//! that such a log has brought.

use super::{Ending, Ledger};
use crate::{
    conversation::{Kind, Row, rows::Removal},
    event::{Body, RowId, TurnOutcome},
};

impl Ledger<'_> {
    /// Ends all that is open, and leaves only what the chat shows, up to the end of the message `through`.
    /// Gives the anchor where it was cut, unless there is no such message.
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
        let (last, cut) = self.end_of(message_id)?;
        let later = self.with_unshown(self.parts_from(cut), RowId(last.0 + 1));
        self.set_aside(&later);
        self.discard(later);
        Some(cut)
    }

    /// The last row of a message, and the anchor after that. An answer takes its approvals along, and
    /// the end of its turn if nothing more was said in that.
    fn end_of(&self, message_id: &str) -> Option<(RowId, u64)> {
        let own = self.conversation.rows.by_message.get(message_id).iter();
        let rows = own.chain(self.conversation.calls.results.get(message_id));
        let (mut end, mut last) = rows.filter_map(|row| Some((self.anchor(*row)?, *row))).max()?;
        let order = self.order();
        let later = order.within(end + 1..).filter_map(|(at, place)| Some((at, place.row()?)));
        for (anchor, row) in later {
            match (&self.row(last)?.kind, &self.row(row)?.kind) {
                (Kind::Input(_) | Kind::Footer, _) => break,
                (_, Kind::Approval(_) | Kind::Footer) => (end, last) = (anchor, row),
                _ => break,
            }
        }
        Some((last, end + 1))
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
