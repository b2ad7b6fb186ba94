//! Hashes of the latest numbered entries, by which a conflict is told from a repeat.

use std::collections::VecDeque;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::ByteBuf;
use xxhash_rust::xxh3::xxh3_64;

use crate::seam::EarlierNumber;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Mark {
    /// It grows by one with each of a writer's numbers.
    number: u32,
    content: u32,
}

impl Mark {
    /// `number` is the entry's number plus a hash of its writer.
    pub fn new(number: u64, content: &[u8]) -> Self {
        Self { number: number as u32, content: (xxh3_64(content) >> 32) as u32 }
    }
}

/// The latest first writes. They decide which notices show, so a checkpoint must hold them all.
#[derive(Default)]
pub(crate) struct Recent(VecDeque<Mark>);

impl Recent {
    pub fn push(&mut self, mark: Mark) {
        if self.0.len() == EarlierNumber::COMPARED {
            self.0.pop_front();
        }
        self.0.push_back(mark);
    }

    pub fn contains(&self, mark: Mark) -> bool {
        self.0.contains(&mark)
    }

    /// Whether its number is remembered with other content.
    pub fn contradicts(&self, mark: Mark) -> bool {
        let first = self.0.iter().rev().find(|first| first.number == mark.number);
        first.is_some_and(|first| *first != mark)
    }

    pub fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<Mark>()
    }

    /// The least that it takes in a checkpoint.
    pub fn saved_bytes(&self) -> usize {
        self.0.len() * (1 + size_of::<u32>())
    }
}

/// Each number is saved as the step from the one before. That is nearly always 1, which takes one
/// byte and compresses to nothing.
impl Serialize for Recent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut last = 0;
        let step =
            |mark: &Mark| mark.number.wrapping_sub(std::mem::replace(&mut last, mark.number));
        let steps: Vec<u32> = self.0.iter().map(step).collect();
        let contents: Vec<u8> = self.0.iter().flat_map(|mark| mark.content.to_le_bytes()).collect();
        (steps, ByteBuf::from(contents)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Recent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (steps, contents) = <(Vec<u32>, ByteBuf)>::deserialize(deserializer)?;
        let mut number = 0_u32;
        let mark = |(step, content): (u32, &[u8; 4])| {
            number = number.wrapping_add(step);
            Mark { number, content: u32::from_le_bytes(*content) }
        };
        Ok(Self(steps.into_iter().zip(contents.as_chunks().0).map(mark).collect()))
    }
}
