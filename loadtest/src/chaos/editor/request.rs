//! A purge or a copy that is under way, and what is known of a copy afterwards.

use std::collections::{BTreeSet, HashSet};

use tokio::task::JoinHandle;

use crate::chaos::marks::Mark;

/// What a copy's id has after its source's.
pub const COPY: &str = "-copy-";

pub struct Request {
    /// Its status and body, unless the gateway died or kept silent.
    pub answer: JoinHandle<Option<(u16, String)>>,
    /// The text that had been removed for good when it was sent. Empty if Redis has since lost writes.
    pub removed: BTreeSet<Mark>,
    /// How long the script was then, unless Redis has since lost writes.
    pub length: Option<usize>,
    /// `None` for a purge.
    pub copy: Option<Copy>,
}

pub struct Copy {
    pub id: String,
    pub through: Option<String>,
    /// What it would show if it were made at any time while it was under way.
    pub texts: HashSet<Option<String>>,
    /// The source's log was just its script then.
    pub is_of_script: bool,
    pub removed: BTreeSet<Mark>,
    /// Whether it must exist, or must not. `None` if that cannot be known.
    pub exists: Option<bool>,
}

impl Request {
    pub fn note_loss(&mut self) {
        (self.removed, self.length) = Default::default();
    }
}
