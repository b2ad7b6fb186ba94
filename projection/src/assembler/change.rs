//! What an update did to its node, and how soon viewers should see that.

use serde::{Deserialize, Serialize};

/// What an update did to its node.
#[derive(Debug)]
pub struct Change(pub(crate) Effect);

#[derive(Debug)]
pub(crate) enum Effect {
    None,
    Any,
    /// For each watcher that can see the string: its pointer, and the text added.
    Appended(Vec<Option<(String, String)>>),
}

impl Change {
    /// The node is as it was.
    pub const NONE: Self = Self(Effect::None);
    /// The node may differ. Viewers get the difference.
    pub const ANY: Self = Self(Effect::Any);

    /// [`ANY`](Self::ANY) if `changed`, else [`NONE`](Self::NONE).
    pub fn when(changed: bool) -> Self {
        if changed { Self::ANY } else { Self::NONE }
    }

    /// Stores `value` in `field`, and reports whether that made a difference.
    pub fn assign<T: PartialEq>(field: &mut T, value: T) -> Self {
        let changed = *field != value;
        *field = value;
        Self::when(changed)
    }
}

/// How soon a change is sent, from least to most urgent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Publication {
    /// With the next frame, or within a second.
    None,
    /// At the viewer's cadence.
    Frame,
    /// Now.
    #[default]
    Immediate,
}
