//! How much a session's JSON Patches may copy.
//!
//! `copy` can double a value with each operation, so a few bytes of log could take any amount of
//! memory and time. The allowance starts full, each copy spends from it, and the log refills it.

use serde::{Deserialize, Serialize};

use crate::limits::{COPY_BYTES, COPY_BYTES_PER_LOG_BYTE};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Allowance {
    spent: usize,
    /// The length of the log at the last refill.
    log_bytes: u64,
    /// It has run out since it was last full.
    ran_out: bool,
    notice_due: bool,
}

impl Allowance {
    pub(super) const NOTICE: &str =
        "A patch was not applied: this session's patches copy or move more data than is allowed.";

    /// Adds what the log has earned by growing to `log_bytes`.
    pub fn refill(&mut self, log_bytes: u64) {
        let grown = log_bytes.saturating_sub(std::mem::replace(&mut self.log_bytes, log_bytes));
        let earned = grown.saturating_mul(COPY_BYTES_PER_LOG_BYTE);
        self.spent = self.spent.saturating_sub(earned.try_into().unwrap_or(usize::MAX));
        self.ran_out &= self.spent > 0;
    }

    pub fn left(&self) -> usize {
        COPY_BYTES.saturating_sub(self.spent)
    }

    /// `None` if too little is left. That spends the rest, since it took work to find out.
    pub fn spend(&mut self, bytes: usize) -> Option<()> {
        let is_enough = bytes <= self.left();
        self.spent += bytes.min(self.left());
        self.notice_due |= !is_enough && !self.ran_out;
        self.ran_out |= !is_enough;
        is_enough.then_some(())
    }

    /// True once each time that it runs out after being full.
    pub(super) fn take_notice(&mut self) -> bool {
        std::mem::take(&mut self.notice_due)
    }
}
