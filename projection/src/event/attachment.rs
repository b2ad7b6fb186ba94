//! Images, files and sources, and the bytes of those that are inline.

use std::sync::OnceLock;

use data_url::DataUrl;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// An image, file or cited source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Attachment {
    /// What it is.
    #[serde(rename = "type")]
    pub kind: AttachmentType,
    /// Its MIME type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    /// Its file name or title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Where it is; a `data:` URL if it is inline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The producer's id for it, where its bytes are stored outside the log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip)]
    pub(crate) digest: Digest,
}

/// What an [`Attachment`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AttachmentType {
    /// A picture.
    Image,
    /// Any other file.
    #[default]
    File,
    /// A page or document that the model drew on.
    Source,
    /// A block whose type, given as the `name`, Foldgate does not know. Its content is left out.
    Unknown,
}

impl AttachmentType {
    pub(crate) fn of(media_type: Option<&str>) -> Self {
        match media_type {
            Some(media_type) if media_type.starts_with("image/") => Self::Image,
            _ => Self::File,
        }
    }
}

/// The content of an inline attachment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// Its MIME type as the producer wrote it, which nothing has checked.
    pub media_type: String,
    /// Its name, likewise.
    pub name: Option<String>,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// What names an inline file.
#[derive(Clone, Debug)]
pub(crate) struct FileHash {
    /// The SHA-256 of its bytes, in hex.
    pub hex: String,
    pub size: usize,
}

/// A file is only hashed once somebody looks at it, so that a fold which nobody views pays nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Digest(OnceLock<Option<Box<FileHash>>>);

/// It follows from the URL, so it makes no difference between two attachments.
impl PartialEq for Digest {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Digest {}

impl Attachment {
    /// Its content, if its URL is a well-formed `data:` one.
    pub(crate) fn file(&self) -> Option<File> {
        let url = DataUrl::process(self.url.as_deref()?).ok()?;
        let media_type = self.known_media_type().unwrap_or("application/octet-stream").into();
        Some(File { media_type, name: self.name.clone(), bytes: url.decode_to_vec().ok()?.0 })
    }

    pub(crate) fn hash(&self) -> Option<&FileHash> {
        let hash = |File { bytes, .. }| {
            let hex = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
            Box::new(FileHash { hex, size: bytes.len() })
        };
        self.digest.0.get_or_init(|| self.file().map(hash)).as_deref()
    }

    /// The Base64 in its `data:` URL.
    pub(crate) fn base64(&self) -> Option<&str> {
        let (head, data) = self.url.as_deref()?.strip_prefix("data:")?.split_once(',')?;
        head.ends_with(";base64").then_some(data)
    }

    /// Its MIME type, or else the one in its `data:` URL.
    pub(crate) fn known_media_type(&self) -> Option<&str> {
        let in_url = || self.url.as_deref()?.strip_prefix("data:")?.split([';', ',']).next();
        let is_exact = |media_type: &&str| media_type.contains('/') && !media_type.contains('*');
        self.media_type.as_deref().filter(is_exact).or_else(|| in_url().filter(is_exact))
    }
}
