//! Cuts a fold down to what a copy of its conversation has.

use super::error::NotSettled;
use crate::{
    assembler::Owner,
    conversation::history::{Note, Role},
    definitions::{Composer, Session},
    event::Tags,
    fold::state::FoldState,
    selection::Target,
};

impl FoldState {
    pub(super) fn cut_to_copy(&mut self, through: Option<&str>) -> Result<(), NotSettled> {
        let cut = self.with_ledger(|ledger| ledger.cut_to_copy(through));
        let cut = cut.ok_or(NotSettled::UnknownMessage)?;
        self.remove_compactions();
        self.view.assembler.remove_where(|kind, slot| match (kind, slot.target) {
            ("compaction", _) => true,
            // The ledger leaves notices about the log alone.
            (_, Target::Chat) => matches!(slot.owner, Owner::Session) && slot.anchor > cut,
            ("run" | "composer", _) => false,
            // The copy has used nothing so far, and counts its own calls.
            ("usage" | "tools", _) => true,
            // Any other may have been written after the end of the copy.
            _ => through.is_some(),
        });
        let store = &mut self.view.assembler.store;
        store.last_state_mut::<Composer>().into_iter().for_each(|it| it.clear());
        // They are the owner's own notes, and a copy may be for anybody.
        store.last_state_mut::<Session>().into_iter().for_each(|it| it.tags = Tags::default());
        self.with_ledger(|ledger| ledger.tell_settled_calls());
        Ok(())
    }

    /// A summary may repeat what has since been deleted. Without it, the model gets the messages themselves.
    fn remove_compactions(&mut self) {
        let messages = &self.view.assembler.store.messages;
        let summaries = messages.stand_ins.iter().filter(|(_, it)| match it.unshown.role {
            Role::System | Role::Developer => false,
            Role::Assistant => !it.covers.is_empty(),
            Role::User => true,
        });
        let mut rows: Vec<_> = summaries.flat_map(|(id, _)| messages[*id].rows.clone()).collect();
        rows.sort_unstable();
        self.with_ledger(|ledger| {
            rows.into_iter().rev().for_each(|row| ledger.remove_unshown(row))
        });
        // Anthropic and OpenAI send theirs as a block or an item of this type.
        self.view.assembler.remove_notes(|note| {
            matches!(note, Note::Original(original) if original.read(&|_| None)["type"] == "compaction")
        });
    }
}
