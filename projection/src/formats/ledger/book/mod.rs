//! All that the ledger remembers from one entry to the next. Checkpoints hold it.
//!
//! Each file here has the records of one thing. The rules that write them are in the ledger's file of
//! the same name.

pub(super) mod approvals;
pub(super) mod calls;
pub(super) mod history;
pub(super) mod index;
pub(super) mod inputs;
pub(super) mod removal;
pub(super) mod replies;
pub(super) mod rows;
pub(super) mod turns;
pub(super) mod writers;

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(in crate::formats) struct Book {
    pub(super) rows: rows::Rows,
    pub(super) turns: turns::Turns,
    pub(super) inputs: inputs::Inputs,
    pub(super) replies: replies::Replies,
    pub(super) calls: calls::Calls,
    pub(super) approvals: approvals::Approvals,
    pub(super) history: history::History,
    /// The length of the events that vocabularies have read.
    pub log_bytes: u64,
}

impl Book {
    /// An estimate of the memory that it takes.
    pub fn bytes(&self) -> usize {
        const BYTES_PER_ROW: usize = 450;
        self.rows.next().0 * BYTES_PER_ROW
    }

    pub fn has_announced_run(&self) -> bool {
        self.turns.has_announced_run()
    }
}
