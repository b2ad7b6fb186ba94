//! How the conversation's changes reach whatever shows them. A sink is told, and is asked nothing
//! about the conversation.

use std::sync::Arc;

use crate::{
    conversation::{Order, history::HistoryEdit},
    event::{Event, RowId},
    run::Runs,
};

pub(crate) trait Sink {
    /// Takes an event of the current run, and says whether any definition took it. Each node that it
    /// begins gets its place from `order`.
    fn take(&mut self, event: &Event<'_>, runs: &Runs, order: &mut Order) -> bool;

    fn amend(&mut self, amendment: Amendment<'_>);
}

/// A change to nodes that their definitions need not hear of.
pub(crate) enum Amendment<'a> {
    /// The chat node at one anchor goes to another.
    Move {
        from: u64,
        to: u64,
    },
    History(HistoryEdit<'a>),
    /// The row is part of another message.
    SetMessage {
        row: RowId,
        id: Option<&'a str>,
    },
    /// The message with this id and these rows has other `meta`, which is given as JSON.
    SetMeta {
        id: &'a str,
        rows: &'a [RowId],
        meta: Option<&'a Arc<str>>,
    },
    /// The chat nodes that are no rows, such as plans, errors and those of plugins, go from this
    /// anchor on. Notices about the log stay.
    RemoveFrom(u64),
    /// The same for those that began in this turn.
    RemoveTurn(u64),
    /// The same for those that are part of this message.
    RemoveMessage(&'a str),
}
