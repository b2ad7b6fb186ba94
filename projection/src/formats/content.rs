//! Images and files in a message's content. A backend that logs its prompts passes on the parts that
//! its own protocol gave it, so any shape may turn up in any vocabulary.

use serde_json::Value;

use super::json::text_field;
use crate::event::{Attachment, AttachmentType};

/// The attachment that a part holds, if it is of a known shape.
pub(super) fn attachment(part: &Value) -> Option<Attachment> {
    let source = &part["source"];
    let value = |kind: &str| text_field(source, "value").filter(|_| source["type"] == kind);
    let kind = part["type"].as_str()?;
    let fields = part.get("attachment").unwrap_or(part);
    let field = |name| text_field(fields, name);
    let (media_type, data, url, id) = match kind {
        "image" | "audio" | "video" | "document" if source.is_object() => (
            text_field(source, "mimeType"),
            value("data"),
            value("url"),
            value("file").or(field("id")),
        ),
        "binary" => (field("mimeType"), field("data"), field("url"), field("id")),
        "image" | "file" => {
            (field("mediaType"), field("data"), field("url"), field("attachmentId"))
        }
        _ => return None,
    };
    let inline = data.map(|data| format!("data:{};base64,{data}", media_type.unwrap_or_default()));
    Some(Attachment {
        kind: match kind {
            "image" => AttachmentType::Image,
            "file" => AttachmentType::File,
            _ => AttachmentType::of(media_type),
        },
        media_type: media_type.map(Into::into),
        name: field("name").or(field("filename")).map(Into::into),
        url: url.map(Into::into).or(inline),
        id: id.map(Into::into),
    })
}

/// Like [`attachment`], but a part of an unknown type leaves a mark, so that a misspelt one is
/// noticed. Its content stays out, since it may be something that a viewer must not see.
pub(super) fn attachment_or_mark(part: &Value) -> Option<Attachment> {
    const LONGEST_NAME: usize = 100;
    const SHOWN_ELSEWHERE: [&str; 6] =
        ["text", "reasoning", "tool-call", "tool-result", "tool-addition", "tool-removal"];
    attachment(part).or_else(|| {
        let kind = part["type"].as_str().filter(|kind| !SHOWN_ELSEWHERE.contains(kind))?;
        let name = Some(kind.chars().take(LONGEST_NAME).collect());
        Some(Attachment { kind: AttachmentType::Unknown, name, ..Attachment::default() })
    })
}
