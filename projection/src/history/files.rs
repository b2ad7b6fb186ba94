//! What a provider can take of a file that was logged in another format.

use std::{borrow::Cow, io};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::message::{Content, Part};
use crate::event::{Attachment, AttachmentType};

/// The images that every provider reads.
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
pub(super) const PDF: &str = "application/pdf";

pub(super) enum Sendable<'a> {
    Image(Source<'a>),
    Pdf(Source<'a>),
    /// The content of a text file, or words that tell the model of a file that it cannot be given.
    Text(String),
}

pub(super) enum Source<'a> {
    Inline { media_type: &'a str, base64: Cow<'a, str> },
    Url(&'a str),
}

impl<'a> Source<'a> {
    pub fn of(file: &'a Attachment) -> Option<Self> {
        let url = file.url.as_deref()?;
        if url.starts_with("https://") || url.starts_with("http://") {
            return Some(Self::Url(url));
        }
        let encode = || Some(BASE64_STANDARD.encode(file.file()?.bytes).into());
        let base64: Cow<'_, str> =
            file.base64().filter(|it| is_strict(it)).map(Into::into).or_else(encode)?;
        let media_type = file.known_media_type().unwrap_or("application/octet-stream");
        let media_type = if media_type == "image/jpg" { "image/jpeg" } else { media_type };
        (!base64.is_empty()).then_some(Self::Inline { media_type, base64 })
    }

    pub fn url(&self) -> String {
        match self {
            Self::Inline { media_type, base64 } => {
                ["data:", media_type, ";base64,", base64].concat()
            }
            Self::Url(url) => (*url).into(),
        }
    }
}

/// Whether it is Base64 with its padding and no line breaks, as a provider needs it.
fn is_strict(base64: &str) -> bool {
    let mut decoder = base64::read::DecoderReader::new(base64.as_bytes(), &BASE64_STANDARD);
    io::copy(&mut decoder, &mut io::sink()).is_ok()
}

/// The part's image or file. A source, and what the model made while it was thinking, are not sent.
pub(super) fn file_in<'a>(part: &Part<'a>) -> Option<&'a Attachment> {
    let Content::File { file, is_reasoning: false } = part.content else { return None };
    matches!(file.kind, AttachmentType::Image | AttachmentType::File).then_some(file)
}

pub(super) fn sendable(file: &Attachment) -> Sendable<'_> {
    let source = Source::of(file);
    let media_type = match &source {
        Some(Source::Inline { media_type, .. }) => Some(*media_type),
        _ => file.known_media_type(),
    };
    let is_image = media_type.map_or(file.kind == AttachmentType::Image, |it| IMAGES.contains(&it));
    let is_pdf = media_type
        .map_or(source.as_ref().is_some_and(|it| it.url().ends_with(".pdf")), |it| it == PDF);
    let is_text = media_type.is_some_and(|it| it.starts_with("text/") || it == "application/json");
    match source {
        Some(source) if is_image => Sendable::Image(source),
        Some(source) if is_pdf => Sendable::Pdf(source),
        _ => Sendable::Text(
            is_text.then(|| content_of(file)).flatten().unwrap_or_else(|| mention(file)),
        ),
    }
}

fn content_of(file: &Attachment) -> Option<String> {
    let text = String::from_utf8(file.file()?.bytes).ok()?;
    Some(format!("[File: {}]\n{text}", file.name.as_deref().unwrap_or("unnamed")))
}

pub(super) fn mention(file: &Attachment) -> String {
    let link = file.url.as_deref().filter(|url| !url.starts_with("data:"));
    let facts = [file.name.as_deref(), file.known_media_type(), link, file.id.as_deref()];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    format!("[A file that could not be included: {}]", facts.join(", "))
}
