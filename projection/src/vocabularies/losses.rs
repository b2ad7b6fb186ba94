//! What a conversation has lost, so that a vocabulary can forget it too.

use crate::{
    conversation::{Conversation, Kind, rows::Removal},
    event::RowId,
};

/// What has been deleted or discarded. See [`Vocabulary::forget`](super::Vocabulary::forget).
pub struct Losses<'a> {
    conversation: &'a Conversation,
    last: Option<RowId>,
    calls: foldhash::HashSet<&'a str>,
}

impl<'a> Losses<'a> {
    /// `None` if nothing has been.
    pub(crate) fn of(conversation: &'a Conversation) -> Option<Self> {
        let rows = &conversation.rows;
        let ids = || (0..rows.next().0).map(RowId);
        let is_lost = |row: &RowId| {
            matches!(rows.all[row.0], Err(Removal::Undone | Removal::Unlisted))
                && !rows.aside.contains_key(row)
        };
        let last = ids().rfind(is_lost);
        let kept = ids().filter_map(|row| conversation.kept_row(row));
        let calls = kept.filter(|row| matches!(row.kind, Kind::Call(_))).map(|row| &*row.id);
        (last.is_some() || !rows.deleted.is_empty()).then(|| Self {
            conversation,
            last,
            calls: calls.collect(),
        })
    }

    /// Whether the row still shows, or is in a version that could.
    pub fn is_kept(&self, row: RowId) -> bool {
        self.conversation.kept_row(row).is_some()
    }

    /// The same for a call with this id.
    pub fn is_call_kept(&self, id: &str) -> bool {
        self.calls.contains(id)
    }

    /// Whether the message with this id is lost, or any row from the start of this turn on.
    pub(crate) fn touch(&self, turn: u64, message_id: Option<&str>) -> bool {
        let first = self.conversation.turn(turn).map_or(RowId::default(), |turn| turn.rows.start);
        self.touch_from(first, message_id)
    }

    /// The same from this row on.
    pub(crate) fn touch_from(&self, first: RowId, message_id: Option<&str>) -> bool {
        self.last >= Some(first)
            || message_id.is_some_and(|id| self.conversation.rows.deleted.contains_key(id))
    }
}
