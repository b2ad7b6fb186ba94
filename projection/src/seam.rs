//! Where a log goes on in a stream that does not simply continue it.

use serde::{Deserialize, Serialize};

/// How the stream that an entry begins relates to the entries before it.
///
/// Its producer could not see all of those, so it may use their numbers again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Seam {
    /// It is a new stream, begun after the old one was lost or had expired.
    Restart,
    /// The same, but entries have been removed from its start.
    Trimmed,
    /// It is the old stream, which lost its end and has gone on in another way.
    Fork,
}

/// What is known of an entry that comes after a [`Seam`], with a number below its writer's highest.
#[derive(Clone, Copy, Debug)]
pub struct EarlierNumber {
    /// The entry's number.
    pub number: u64,
    /// A count could begin with it.
    pub may_be_first: bool,
    /// The writer had passed over it, so the entry may only be late.
    pub is_missing: bool,
    /// One of the last [`COMPARED`](Self::COMPARED) entries had this number and this content.
    pub is_repeat: bool,
}

impl EarlierNumber {
    /// How many numbered entries back an entry is compared with the first write of its number.
    pub const COMPARED: usize = 10_000;

    /// The number from which the writer now counts. `None` if its count goes on, and the entry is
    /// only late or a retry.
    pub fn recount(self, seam: Seam) -> Option<u64> {
        match seam {
            // Two runs may well begin with the same event.
            Seam::Restart | Seam::Trimmed if self.may_be_first => Some(0),
            _ if self.is_repeat || (self.is_missing && !self.may_be_first) => None,
            Seam::Restart => Some(0),
            Seam::Trimmed | Seam::Fork => Some(self.number),
        }
    }
}
