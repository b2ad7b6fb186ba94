//! The ids of what writes rows, and the way from a producer's ids to rows.

use compact_str::CompactString;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::event::RowId;

/// A vocabulary, by its place among those registered.
pub(crate) type VocabularyId = usize;

/// Names a run. The main run gets a new id from each writer that takes it over.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct RunId {
    pub count: u32,
    /// Whether it is a run beside the main one, or a lane.
    pub is_side: bool,
}

impl RunId {
    pub const MAIN: Self = Self { count: 0, is_side: false };

    /// Whether both name one run. The main run is the same under all its ids, which `==` tells apart.
    #[inline]
    pub fn is_same(self, other: Self) -> bool {
        self.is_side == other.is_side && (!self.is_side || self.count == other.count)
    }
}

/// Rows by an id that a producer may use more than once, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Index(HashMap<CompactString, SmallVec<[RowId; 2]>>);

impl Index {
    pub fn get(&self, id: &str) -> &[RowId] {
        self.0.get(id).map_or(&[], SmallVec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, &[RowId])> {
        self.0.iter().map(|(id, rows)| (&**id, &**rows))
    }

    pub fn insert(&mut self, id: &str, row: RowId) {
        match self.0.get_mut(id) {
            Some(rows) => rows.insert(rows.partition_point(|other| *other < row), row),
            None => _ = self.0.insert(id.into(), smallvec![row]),
        }
    }

    pub fn remove(&mut self, id: &str, row: RowId) {
        let Some(rows) = self.0.get_mut(id) else { return };
        if let Ok(index) = rows.binary_search(&row) {
            rows.remove(index);
        }
        if rows.is_empty() {
            self.0.remove(id);
        }
    }
}
