//! A node as its definition draws it, and what one viewer may see of that.

use std::collections::BTreeMap;

use crate::{
    node::Visibility,
    selection::{Part, Parts},
};

/// What a definition says about its node. The assembler adds identity, order and location.
#[derive(Debug)]
pub struct View<D> {
    pub(crate) data: D,
    pub(crate) label: Option<String>,
    pub(crate) visibility: Visibility,
}

impl<D> View<D> {
    const LABEL_CHARS: usize = 200;

    /// A visible node with this `data`.
    pub fn new(data: D) -> Self {
        Self { data, label: None, visibility: Visibility::Visible }
    }

    /// Adds a label, made into one line of at most 200 characters.
    pub fn label(mut self, label: &str) -> Self {
        let breaks_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        let line =
            label.chars().take(Self::LABEL_CHARS).map(|c| if breaks_line(c) { ' ' } else { c });
        self.label = Some(line.collect());
        self
    }

    /// Marks the node as one that clients hold but do not draw.
    pub fn hidden(mut self) -> Self {
        self.visibility = Visibility::Hidden;
        self
    }
}

/// What one viewer may see of a node.
#[derive(Clone, Debug)]
pub struct Lens {
    hide: Parts,
    previews: bool,
    pub(crate) truncated: BTreeMap<String, usize>,
}

impl Lens {
    pub(crate) const PREVIEW_BYTES: usize = 16 << 10;

    pub(crate) fn whole(hide: Parts) -> Self {
        Self { hide, previews: false, truncated: BTreeMap::new() }
    }

    pub(crate) fn previews(hide: Parts) -> Self {
        Self { previews: true, ..Self::whole(hide) }
    }

    /// Whether `part` must be left out.
    pub fn hides(&self, part: Part) -> bool {
        self.hide.contains(part)
    }

    /// `text`, cut to a preview if it is large. `pointer` says where in the node it will stand.
    pub fn preview<'t>(&mut self, text: &'t str, pointer: impl FnOnce() -> String) -> &'t str {
        if !self.previews || text.len() <= Self::PREVIEW_BYTES {
            return text;
        }
        self.truncated.insert(pointer(), text.len());
        &text[..text.floor_char_boundary(Self::PREVIEW_BYTES)]
    }
}
