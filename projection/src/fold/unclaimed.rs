//! The events of types that no vocabulary or plugin knows.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::{Deserialize, Serialize};

/// A log may make up a type for each event, so only so many are counted at a time.
const MOST_COUNTED: usize = 100;
const LONGEST_NAME: usize = 200;
const MOST_LISTED: usize = 10;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Unclaimed {
    pub count: u64,
    by_type: BTreeMap<Box<str>, u64>,
}

impl Unclaimed {
    /// With no room for a new type, each count falls by one instead. That frees the places of the rare
    /// types, and keeps any that makes up a hundredth of the events.
    pub fn add(&mut self, name: &str) {
        self.count += 1;
        let name = &name[..name.floor_char_boundary(LONGEST_NAME)];
        if let Some(count) = self.by_type.get_mut(name) {
            *count += 1;
        } else if self.by_type.len() < MOST_COUNTED {
            self.by_type.insert(name.into(), 1);
        } else {
            self.by_type.values_mut().for_each(|count| *count -= 1);
            self.by_type.retain(|_, count| *count > 0);
        }
    }

    pub fn most_frequent(&self) -> Vec<(&str, u64)> {
        let mut types: Vec<_> =
            self.by_type.iter().map(|(name, count)| (&**name, *count)).collect();
        types.sort_by_key(|(_, count)| Reverse(*count));
        types.truncate(MOST_LISTED);
        types
    }
}
