//! The order of the model's history.

use serde::{Deserialize, Serialize};

use crate::event::RowId;

/// The inclusive span of the history that a message replaces, by the `seq` of its two ends.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Span {
    #[serde(alias = "startSeq")]
    pub start: u64,
    #[serde(alias = "endSeq")]
    pub end: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Place {
    pub row: RowId,
    pub seq: u64,
    /// The `seq` of the first message that it stands for. The history is sorted by this.
    pub stands_for: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Covered {
    pub places: Vec<Place>,
    /// Whether it is one prompt, reply or result as first logged, and so goes only with its owner.
    pub is_owned: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct History(pub Vec<Place>);

impl History {
    /// Where an end of the span was lost to a trim, a gap or an edit, what lies within it still goes.
    pub fn find(&self, span: Span) -> std::ops::Range<usize> {
        let exact = |seq| self.0.iter().rposition(|place| place.seq == seq);
        let last = exact(span.end)
            .or_else(|| self.0.iter().rposition(|place| place.stands_for <= span.end));
        let end = last.map_or(0, |last| last + 1);
        let start = exact(span.start).unwrap_or_else(|| {
            self.0[..end]
                .iter()
                .rposition(|place| place.stands_for < span.start)
                .map_or(0, |at| at + 1)
        });
        start..end
    }
}
