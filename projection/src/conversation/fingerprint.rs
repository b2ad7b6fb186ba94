//! Enough of a text to know it again, so that the ledger need not keep a second copy.

use std::hash::Hasher;

use fnv::FnvHasher;
use serde::{Deserialize, Serialize};

use crate::event::Write;

/// It is the same however the text was cut into deltas.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    bytes: usize,
    hash: u64,
    /// Half a character, which the next delta should finish.
    high: Option<u16>,
}

impl Default for Fingerprint {
    fn default() -> Self {
        Self { bytes: 0, hash: FnvHasher::default().finish(), high: None }
    }
}

impl Fingerprint {
    pub fn of(text: &str) -> Self {
        let mut fingerprint = Self::default();
        fingerprint.add(text);
        fingerprint
    }

    pub fn from_parts(bytes: usize, hash: u64) -> Self {
        Self { bytes, hash, high: None }
    }

    pub fn hash(&self) -> u64 {
        self.hash
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn is_empty(&self) -> bool {
        self.bytes == 0
    }

    /// The rest of `text`, if it starts with the text that this stands for.
    pub fn strip_from<'t>(&self, text: &'t str) -> Option<&'t str> {
        let (start, rest) = text.split_at_checked(self.bytes)?;
        (Self::of(start).hash == self.hash).then_some(rest)
    }

    pub fn is_of(&self, text: &str) -> bool {
        text.len() == self.bytes && self.strip_from(text).is_some()
    }

    pub fn write(&mut self, write: Write<'_>) {
        self.write_with(write, Self::add);
    }

    /// For JSON, which producers repeat with other spacing.
    pub fn write_unspaced(&mut self, write: Write<'_>) {
        self.write_with(write, |this, text| {
            text.split_ascii_whitespace().for_each(|word| this.add(word));
        });
    }

    fn write_with(&mut self, write: Write<'_>, add: impl Fn(&mut Self, &str)) {
        match write {
            Write::Append(delta) if !delta.is_empty() => {
                if let Some(joined) = delta.join(&mut self.high) {
                    add(self, joined.encode_utf8(&mut [0; 4]));
                }
                add(self, delta.text());
            }
            Write::Replace(text) => {
                *self = Self::default();
                add(self, text);
            }
            Write::Append(_) | Write::End => {}
        }
    }

    fn add(&mut self, text: &str) {
        let mut hasher = FnvHasher::with_key(self.hash);
        hasher.write(text.as_bytes());
        (self.bytes, self.hash) = (self.bytes.saturating_add(text.len()), hasher.finish());
    }
}
