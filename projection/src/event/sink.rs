//! The seam between the ledger, which knows what happened, and the assembler, which shows it.

use super::{Event, row::RowId};

/// Where typed events go. The order of the chat lives there, so edits of that order go there too.
pub(crate) trait Sink {
    /// Says whether any definition took the event.
    fn take(&mut self, event: &Event<'_>) -> bool;

    /// Where the row sorts, if it is in the chat.
    fn anchor(&self, row: RowId) -> Option<u64>;

    /// The rows that sort at `anchor` or later.
    fn rows_from(&self, anchor: u64) -> Vec<RowId>;

    /// Moves rows as needed to put them in this order. `opening` is the prompt of the open turn.
    fn reorder(&mut self, rows: &[RowId], opening: Option<RowId>);

    /// Makes a new row sort where `other` does.
    fn put_in_place_of(&mut self, row: RowId, other: RowId);

    /// Makes the row part of another message.
    fn set_message(&mut self, row: RowId, message_id: Option<&str>);

    /// Removes nodes that are not rows, such as plans, errors and those of plugins. Notices about
    /// the log stay.
    fn sweep(&mut self, extent: Extent<'_>);
}

/// Which nodes a [`Sink::sweep`] removes.
#[derive(Clone, Copy)]
pub(crate) enum Extent<'a> {
    /// Those that sort at this anchor or later.
    From(u64),
    /// Those that began in this run.
    Run(u64),
    /// Those that are part of this message.
    Message(&'a str),
}
