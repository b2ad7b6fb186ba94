//! The text, images and files in a message's content. A backend that logs its prompts passes on the
//! parts that its own protocol gave it, so any shape may turn up in any vocabulary.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::json::{items, text_field};
use crate::event::{Attachment, AttachmentType};

const TEXT_TYPES: [&str; 3] = ["text", "input_text", "output_text"];

/// The text of content that is a string or a list of parts.
pub(super) fn text_of(content: &Value, separator: &str) -> String {
    if let Value::String(text) = content {
        return text.clone();
    }
    items(content).iter().filter_map(text_in).collect::<Vec<_>>().join(separator)
}

/// The text of a part, if it is one of text.
pub(super) fn text_in(part: &Value) -> Option<&str> {
    part["text"].as_str().filter(|_| TEXT_TYPES.iter().any(|kind| part["type"] == *kind))
}

pub(super) fn attachments_of(content: &Value) -> Vec<Attachment> {
    items(content).iter().filter_map(attachment_or_mark).collect()
}

/// Where a part's bytes are. Most parts give just one of the three.
#[derive(Default)]
struct Place<'a> {
    media_type: Option<&'a str>,
    /// In Base64, or as a whole `data:` URL.
    data: Option<&'a str>,
    url: Option<&'a str>,
    id: Option<&'a str>,
}

/// The attachment that a part holds, if it is of a known shape.
pub(super) fn attachment(part: &Value) -> Option<Attachment> {
    let kind = part["type"].as_str()?;
    // OpenAI and ACP put the fields in an object that is named after the type.
    let nested = part.get(kind).filter(|fields| fields.is_object());
    let fields = part.get("attachment").or(nested).unwrap_or(part);
    let field = |name| text_field(fields, name);
    let Place { media_type, data, url, id } = match kind {
        "image" | "audio" | "video" | "document" if part["source"].is_object() => {
            let place = place_of_source(&part["source"]);
            Place { id: place.id.or(field("id")), ..place }
        }
        _ if let Some(file) = file_of_agents_sdk(part) => {
            let given = file.as_str().or(text_field(file, "url"));
            // Base64 has no colon.
            let url = given.filter(|given| given.contains(':'));
            let data = given.filter(|_| url.is_none());
            let name = field("filename").map(mime_guess::from_path);
            let media_type = name.and_then(|guess| guess.first_raw()).filter(|_| data.is_some());
            Place { media_type, data, url, id: text_field(file, "id") }
        }
        "binary"
        | "image"
        | "audio"
        | "video"
        | "file"
        | "image_url"
        | "audio_url"
        | "video_url"
        | "input_image"
        | "input_file"
        | "input_audio"
        | "computer_screenshot"
        | "container_upload"
        | "resource"
        | "resource_link" => {
            let any = |names: &[&'static str]| names.iter().copied().find_map(field);
            let data = any(&["data", "fileData", "blob", "base64"]);
            Place {
                media_type: any(&["mediaType", "mimeType"]),
                data,
                // Beside the bytes, a `uri` only says where they came from.
                url: any(&["url", "imageUrl", "fileUrl"])
                    .or(field("uri").filter(|_| data.is_none())),
                id: if kind == "binary" { field("id") } else { any(&["attachmentId", "fileId"]) },
            }
        }
        _ => return None,
    };
    let media_type = media_type.or_else(|| implied_media_type(kind, fields));
    // Anthropic takes a text file as it is.
    let plain = part["source"]["data"].as_str().filter(|_| part["source"]["type"] == "text");
    let plain = plain.map(|text| BASE64_STANDARD.encode(text));
    let inline = data.or(plain.as_deref()).map(|data| {
        let media_type = media_type.unwrap_or_default();
        if data.starts_with("data:") { data.into() } else { data_url(media_type, data) }
    });
    Some(Attachment {
        kind: match kind {
            "image" | "image_url" | "input_image" | "computer_screenshot" => AttachmentType::Image,
            "file" => AttachmentType::File,
            _ => AttachmentType::of(media_type),
        },
        media_type: media_type.map(Into::into),
        name: field("name").or(field("filename")).or(field("title")).map(Into::into),
        url: url.map(Into::into).or(inline),
        id: id.map(Into::into),
        ..Attachment::default()
    })
}

/// The Agents SDK for JS has OpenAI's types, and one member for the bytes, the URL or the id.
pub(super) fn file_of_agents_sdk(part: &Value) -> Option<&Value> {
    let member = part["type"].as_str()?.strip_prefix("input_")?;
    part.get(member).filter(|_| member == "image" || member == "file")
}

/// Anthropic takes a link to no document but a PDF, and OpenAI names a sound's type as an extension.
fn implied_media_type(kind: &str, fields: &Value) -> Option<&'static str> {
    match kind {
        "document" if fields["source"]["url"].is_string() => Some("application/pdf"),
        "input_audio" => mime_guess::from_ext(fields["format"].as_str()?).first_raw(),
        _ => None,
    }
}

/// AG-UI has a `value` whatever the source's type. Anthropic has a field for each.
fn place_of_source(source: &Value) -> Place<'_> {
    let value = |kind: &str, field| {
        text_field(source, "value").or(text_field(source, field)).filter(|_| source["type"] == kind)
    };
    Place {
        media_type: text_field(source, "mimeType").or(text_field(source, "mediaType")),
        data: value("data", "data").or(value("base64", "data")),
        url: value("url", "url"),
        id: value("file", "fileId"),
    }
}

pub(super) fn data_url(media_type: &str, base64: &str) -> String {
    format!("data:{media_type};base64,{base64}")
}

/// Like [`attachment`], but a part of an unknown type leaves a mark, so that a misspelt one is
/// noticed. Its content stays out, since it may be something that a viewer must not see.
pub(super) fn attachment_or_mark(part: &Value) -> Option<Attachment> {
    const SHOWN_ELSEWHERE: [&str; 6] =
        ["reasoning", "tool-call", "tool-result", "tool_result", "tool-addition", "tool-removal"];
    let is_shown = |kind: &&str| {
        TEXT_TYPES.contains(kind) || SHOWN_ELSEWHERE.contains(kind) || kind.starts_with("data-")
    };
    attachment(part).or_else(|| part["type"].as_str().filter(|kind| !is_shown(kind)).map(mark))
}

/// Stands for a block of a type that is not known.
pub(super) fn mark(kind: &str) -> Attachment {
    const LONGEST_NAME: usize = 100;
    let name = Some(kind.chars().take(LONGEST_NAME).collect());
    Attachment { kind: AttachmentType::Unknown, name, ..Attachment::default() }
}

/// The page or file that a model API's citation points to: an object, or just a URL.
pub(super) fn source(citation: &Value) -> Attachment {
    let fields = citation.get("url_citation").unwrap_or(citation);
    let any = |names: &[&str]| names.iter().find_map(|name| fields[name].as_str()).map(Into::into);
    Attachment {
        kind: AttachmentType::Source,
        name: any(&["title", "document_title", "filename"]),
        url: citation.as_str().map(Into::into).or(any(&["url", "source"])),
        id: any(&["file_id"]),
        ..Attachment::default()
    }
}

/// The question in an application's own payload for an interrupt.
pub(super) fn question_in(payload: &Value) -> Option<&str> {
    const FIELDS: [&str; 4] = ["message", "question", "prompt", "description"];
    payload.as_str().or_else(|| FIELDS.iter().find_map(|name| text_field(payload, name)))
}

/// A hosted tool's result less `encrypted_content`, `encryptedStdout` and the like, which only its
/// provider can read. `None` if it has none of those.
pub(super) fn without_secrets(result: &Value) -> Option<Value> {
    fn is_secret(name: &str) -> bool {
        name.starts_with("encrypted") || name == "signature"
    }
    fn has_any(value: &Value) -> bool {
        let members = value.as_object().into_iter().flatten();
        items(value).iter().any(has_any)
            || members.into_iter().any(|(name, it)| is_secret(name) || has_any(it))
    }
    fn without(value: &Value) -> Value {
        match value {
            Value::Array(values) => values.iter().map(without).collect(),
            Value::Object(members) => {
                let kept = members.iter().filter(|(name, _)| !is_secret(name));
                kept.map(|(name, value)| (name, without(value))).collect()
            }
            other => other.clone(),
        }
    }
    has_any(result).then(|| without(result))
}
