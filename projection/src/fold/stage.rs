//! Where a fold is in the settled log that its log may begin with.

use serde::{Deserialize, Serialize};

use super::envelopes::is_record;
use crate::{
    assembler::{Slot, State},
    vocabularies::Line,
};

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Stage {
    #[default]
    Before,
    /// No checkpoint is made meanwhile.
    #[serde(skip)]
    Within(Option<Box<Replay>>),
    After,
}

/// A plugin's node, whose events are the next entries.
pub(super) struct Replay {
    /// `None` if this deployment has no such plugin.
    pub slot: Option<Slot>,
    pub is_aside: bool,
    pub state: Option<State>,
    pub events: Vec<Box<str>>,
    pub left: usize,
}

impl Stage {
    pub fn is_within(&self) -> bool {
        matches!(self, Self::Within(_))
    }

    /// Whether this event is a part of a settled log, or ends one that was cut short.
    #[inline]
    pub fn concerns(&self, line: &Line<'_>) -> bool {
        self.is_within() || (!line.is_known() && is_record(line.name))
    }
}
