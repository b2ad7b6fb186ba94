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
mod output;
mod parts;
mod read;
mod repair;

pub use self::formats::HistoryFormat;
pub(crate) use self::model::{MessageData, draw_message};
use self::{gather::Gatherer, output::Output, read::Reader};
use crate::{assembler::Store, ledger::LedgerState};

pub(crate) fn write(
    format: HistoryFormat,
    position: u64,
    store: &Store,
    ledger: &LedgerState,
) -> Vec<u8> {
    let gatherer = Gatherer { reader: Reader { store, format: format.own }, ledger };
    let mut output = Output::new(position);
    (format.write)(&mut repair::repair(gatherer.messages(), format.is_for_agent), &mut output);
    output.finish(gatherer.is_incomplete())
}
