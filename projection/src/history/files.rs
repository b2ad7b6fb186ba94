//! What a provider can take of a file that was logged in another format.

use std::{borrow::Cow, io};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::message::{Content, Part, is_blank};
use crate::event::{Attachment, AttachmentType, Original};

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
        let media_type = media_type_of(file).unwrap_or("application/octet-stream");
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

/// The file's media type as a provider spells it. If none was logged, its name or its link tells.
pub(super) fn media_type_of(file: &Attachment) -> Option<&str> {
    let Some(logged) = file.known_media_type() else {
        let link = file.url.as_deref().filter(|url| url.starts_with("http"));
        let path = link.and_then(|link| link.splitn(4, '/').nth(3)?.split(['?', '#']).next());
        let mut paths = file.name.as_deref().into_iter().chain(path);
        return paths.find_map(|path| mime_guess::from_path(path).first_raw());
    };
    let bare = logged.split(';').next().unwrap_or(logged).trim();
    let bare = if bare.eq_ignore_ascii_case("image/jpg") { "image/jpeg" } else { bare };
    Some(IMAGES.into_iter().chain([PDF]).find(|it| it.eq_ignore_ascii_case(bare)).unwrap_or(bare))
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
    let (source, media_type) = (Source::of(file), media_type_of(file));
    // A provider finds out the type of a linked image by itself.
    let is_linked_image =
        file.kind == AttachmentType::Image && matches!(source, Some(Source::Url(_)));
    let is_image = match file.known_media_type() {
        None if is_linked_image => media_type != Some("image/svg+xml"),
        _ => media_type.is_some_and(|it| IMAGES.contains(&it)),
    };
    let is_pdf = media_type == Some(PDF);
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

/// The text of a search result, or of a document that is made of blocks.
pub(super) fn quoted(file: &Attachment, original: &Original) -> Option<String> {
    let block = file.url.is_none().then(|| original.read(&|_| None))?;
    // Bedrock's have the same fields, under a key.
    let block = block.get("searchResult").or(block.get("document")).unwrap_or(&block);
    let content = block.get("content").or(block["source"].get("content"))?;
    let texts = content.as_array().into_iter().flatten().map(|part| &part["text"]);
    let lines = [&block["title"], &block["source"], content].into_iter().chain(texts);
    let text = lines.filter_map(|line| line.as_str()).collect::<Vec<_>>().join("\n");
    (!is_blank(&text)).then_some(text)
}

pub(super) fn mention(file: &Attachment) -> String {
    let link = file.url.as_deref().filter(|url| !url.starts_with("data:"));
    let facts = [file.name.as_deref(), file.known_media_type(), link, file.id.as_deref()];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    let facts = if facts.is_empty() { "unnamed".into() } else { facts.join(", ") };
    format!("[A file that could not be included: {facts}]")
}
