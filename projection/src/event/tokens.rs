//! Tokens as they are billed.

use std::{
    iter::Sum,
    ops::{Add, Sub},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::content::Usage;

const NAMES: [&str; 5] =
    ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "reasoningTokens"];

/// A change in a session's [`Usage`]. A count is negative where a producer has lowered an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens([i64; 5]);

impl Tokens {
    /// Whether every count is 0.
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    /// An object of the counts that are not 0, under the names that a footer has for them.
    pub fn to_json(self) -> Value {
        NAMES.into_iter().zip(self.0).filter(|(_, count)| *count != 0).collect()
    }
}

impl From<Usage> for Tokens {
    fn from(usage: Usage) -> Self {
        let counts = [
            usage.input_tokens,
            usage.output_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
            usage.reasoning_tokens,
        ];
        Self(counts.map(|count| count.try_into().unwrap_or(i64::MAX)))
    }
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at].saturating_add(other.0[at])))
    }
}

impl Sub for Tokens {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at].saturating_sub(other.0[at])))
    }
}

impl Sum for Tokens {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}
