//! A node as its definition draws it, and what one viewer may see of that.

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    event::{Attachment, AttachmentType, File},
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
    /// The session's id, while a node with a large file is drawn.
    pub(super) session: Option<Arc<str>>,
    /// The hash of a file that is being looked for, and that file once a node has shown it.
    sought: Option<Box<str>>,
    pub(super) found: Option<File>,
}

/// An image, file or cited source.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Attachment")]
pub(crate) struct ShownAttachment {
    /// What it is.
    #[serde(rename = "type")]
    kind: AttachmentType,
    /// Its MIME type.
    #[serde(skip_serializing_if = "Option::is_none")]
    media_type: Option<String>,
    /// Its file name or title.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// Where it is; a `data:` URL if it is inline. Beside `href`, it may end after its comma.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    /// The producer's id for it, where its bytes are stored outside the log.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    /// For a large inline file, the path at which the gateway serves it.
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    /// The size of that file in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
}

impl Lens {
    pub(crate) const PREVIEW_BYTES: usize = 16 << 10;

    pub(crate) fn whole(hide: Parts) -> Self {
        Self {
            hide,
            previews: false,
            truncated: BTreeMap::new(),
            session: None,
            sought: None,
            found: None,
        }
    }

    pub(crate) fn previews(hide: Parts) -> Self {
        Self { previews: true, ..Self::whole(hide) }
    }

    pub(super) fn seeking(hash: &str, hide: Parts) -> Self {
        Self { sought: Some(hash.into()), ..Self::previews(hide) }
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

    /// Whether the attachment is too large for a preview.
    pub(super) fn cuts(attachment: &Attachment) -> bool {
        attachment.url.as_ref().is_some_and(|url| url.len() > Self::PREVIEW_BYTES)
    }

    /// Notes that the node shows this attachment.
    pub(crate) fn see(&mut self, attachment: &Attachment) {
        let is_it = |sought: &str| attachment.hash().is_some_and(|hash| hash.hex == sought);
        if Self::cuts(attachment) && self.sought.as_deref().is_some_and(is_it) {
            self.found = attachment.file();
        }
    }

    /// The attachment as a node shows it. `pointer` says where in the node it will stand.
    pub(crate) fn attachment(
        &mut self,
        attachment: &Attachment,
        pointer: impl FnOnce() -> String,
    ) -> ShownAttachment {
        self.see(attachment);
        let hash = Self::cuts(attachment).then(|| attachment.hash()).flatten();
        let href = hash.zip(self.session.as_ref()).map(|(hash, session)| {
            // It is the one character of an id that a path may not have.
            format!("/v1/sessions/{}/files/{}", session.replace('|', "%7C"), hash.hex)
        });
        let url = attachment.url.as_deref().map(|url| {
            let start = self.preview(url, || pointer() + "/url");
            // Part of a file is of no use beside a link to all of it.
            let comma = start.find(',').filter(|_| hash.is_some() && self.previews);
            comma.map_or(start, |comma| &start[..=comma]).into()
        });
        ShownAttachment {
            kind: attachment.kind,
            media_type: attachment.media_type.clone(),
            name: attachment.name.clone(),
            url,
            id: attachment.id.clone(),
            href,
            size: hash.map(|hash| hash.size as u64),
        }
    }
}
