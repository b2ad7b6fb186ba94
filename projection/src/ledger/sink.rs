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

    /// A node that it removes with a turn or a message gives its place back to `order`.
    fn amend(&mut self, amendment: Amendment<'_>, order: &mut Order);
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
    /// The node at this anchor is no row, and leaves the chat with its version. A row has an event for that.
    SetAside(u64),
    /// It comes back.
    Restore(u64),
    /// The node that was set aside at this anchor, a row or not, goes for good.
    Discard(u64),
    /// The nodes that are no rows, such as plans, errors and those of plugins, go if they began in this turn.
    RemoveTurn(u64, Reach),
    /// The same for those that are part of this message.
    RemoveMessage(&'a str, Reach),
}

/// Which nodes a removal is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    Shown,
    EveryVersion,
}
