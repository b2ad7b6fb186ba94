//! What a framework needs that passes on this API's chunks, and ends the turn itself.

use super::{State, wire::Chunk};
use crate::{event::Format, ledger::Ledger, vocabularies::recent::Recent};

impl State {
    pub fn wrapped() -> Self {
        Self { recent: Recent::wrapped() }
    }

    /// Ends a response whose server has given no reason.
    pub fn close(&mut self, ledger: &mut Ledger<'_>) {
        if self.recent.list.last().is_some_and(|response| response.is_live(ledger)) {
            ledger.entry.format = Some(Format::Chat);
            self.write(&Chunk::default(), std::iter::empty(), true, ledger);
            self.end(&Chunk::default(), ledger);
        }
    }
}
