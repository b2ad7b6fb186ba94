//! The cursor: enough for any replica to tell exactly what a client holds.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::ViewState;
use crate::selection::Selection;

/// The cursor's format is `1.<revision>.<floor>.<scope>.<seal>`, in hexadecimal.
const VERSION: &str = "1";

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cursor {
    pub revision: u64,
    pub floor: u64,
    /// Tells a cursor of this session and these definitions before the fold has reached it.
    scope: u64,
    /// Covers the other fields, the selection, and all content up to the revision.
    seal: u64,
}

impl Cursor {
    /// `None` if the fold has not reached `revision`, or no longer remembers it.
    pub fn at(view: &ViewState, selection: Selection, revision: u64, floor: u64) -> Option<Self> {
        let sealed =
            [view.digest_at(revision)?, revision, floor, selection.bits()].map(u64::to_le_bytes);
        let seal = xxh3_64_with_seed(sealed.as_flattened(), view.scope);
        Some(Self { revision, floor, scope: Self::scope_of(view), seal })
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut fields = text.strip_prefix(VERSION)?.strip_prefix('.')?.split('.');
        let mut field = || u64::from_str_radix(fields.next()?, 16).ok();
        let cursor = Self { revision: field()?, floor: field()?, scope: field()?, seal: field()? };
        fields.next().is_none().then_some(cursor)
    }

    pub fn encode(&self) -> String {
        // Every frame has one, and `write!` takes several times as long. This writes from the end.
        let mut text = [b'.'; VERSION.len() + 4 * (1 + 16)];
        let mut start = text.len();
        for mut field in [self.seal, self.scope, self.floor, self.revision] {
            let digits = (field | 1).ilog2() as usize / 4 + 1;
            for digit in text[start - digits..start].iter_mut().rev() {
                *digit = b"0123456789abcdef"[field as usize & 0xF];
                field >>= 4;
            }
            start -= digits + 1;
        }
        let text = &mut text[start - VERSION.len()..];
        text[..VERSION.len()].copy_from_slice(VERSION.as_bytes());
        str::from_utf8(text).unwrap_or_default().into()
    }

    pub fn is_in_scope(&self, view: &ViewState) -> bool {
        self.scope == Self::scope_of(view)
    }

    pub fn fits(&self, view: &ViewState, selection: Selection) -> bool {
        Self::at(view, selection, self.revision, self.floor) == Some(*self)
    }

    fn scope_of(view: &ViewState) -> u64 {
        view.scope >> 40
    }
}
