//! JS gives each piece of text twice: in its provider's event, and in one of its own. A log may have either
//! or both, in any order, and each may have been merged with its neighbours. So their lengths are compared.

use serde::{Deserialize, Serialize};

use crate::event::Delta;

#[derive(Clone, Copy)]
pub(super) enum Twin {
    Provider,
    Sdk,
}

/// How many bytes each has given.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Twins([usize; 2]);

pub(super) enum News<'a> {
    All,
    Rest(Delta<'a>),
    Nothing,
}

impl Twins {
    /// Says how much of a delta the other twin has not given already.
    #[inline]
    pub fn take<'d>(&mut self, twin: Twin, delta: &'d Delta<'_>) -> News<'d> {
        let [provider, sdk] = &mut self.0;
        let (own, other) =
            if let Twin::Provider = twin { (provider, *sdk) } else { (sdk, *provider) };
        // Half a character counts as half of its four bytes.
        let (text, low) = (delta.text(), 2 * usize::from(!delta.split_at(0).0.is_empty()));
        let known = other.saturating_sub(*own);
        *own = own.saturating_add(low + text.len() + 2 * usize::from(delta.ends_mid_character()));
        match known {
            0 => News::All,
            _ if *own <= other => News::Nothing,
            _ => News::Rest(delta.split_at(text.ceil_char_boundary(known.saturating_sub(low))).1),
        }
    }
}
