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

impl Seam {
    /// For a `number` that its writer had used before the seam: the number from which that writer
    /// now counts, or `None` if the entry is only a retry. `may_be_first` says that a count could
    /// begin with it.
    pub fn recount(self, number: u64, may_be_first: bool, has_same_content: bool) -> Option<u64> {
        match self {
            // Two runs may well begin with the same event.
            Self::Restart | Self::Trimmed if may_be_first => Some(0),
            _ if has_same_content => None,
            Self::Restart => Some(0),
            Self::Trimmed | Self::Fork => Some(number),
        }
    }
}
