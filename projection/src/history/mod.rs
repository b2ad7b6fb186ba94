//! The conversation as a model's next request should have it.
//!
//! `gather` puts the messages in order, each in the neutral form of `message`. `repair` makes them
//! acceptable, and a file in `formats` writes them.

mod files;
mod formats;
mod gather;
mod message;
mod model;
mod names;
mod parts;
mod read;
mod repair;

use serde::Serialize;
use serde_json::Value;

pub use self::formats::HistoryFormat;
pub(crate) use self::model::{MessageData, draw_message};
use self::{gather::Gatherer, read::Reader};
use crate::{assembler::Store, ledger::LedgerState};

/// A session's messages in one format.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct History {
    /// The count of events folded.
    pub position: u64,
    /// They can be sent as they are.
    pub messages: Vec<Value>,
    /// Whether a gap, a trim or a bad entry may have taken something from them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
}

impl History {
    pub(crate) fn of(
        format: HistoryFormat,
        position: u64,
        store: &Store,
        ledger: &LedgerState,
    ) -> Self {
        let gatherer = Gatherer { reader: Reader { store, format: format.own }, ledger };
        let messages = repair::repair(gatherer.messages(), format.is_for_agent);
        Self { position, messages: (format.write)(messages), incomplete: gatherer.is_incomplete() }
    }
}
