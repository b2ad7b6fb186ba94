//! Why a row is gone.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(in crate::formats::ledger) enum Removal {
    /// Its producer took it back, as for a retry.
    Withdrawn,
    /// A list of the messages left it out, after its run was over.
    Unlisted,
    /// It was rewound or deleted. Its producer may not know that yet, and go on writing to it.
    Undone,
}
