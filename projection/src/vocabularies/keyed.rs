//! The blocks of Bedrock's messages. They have no `type`: each has one key, which says what it is.

use std::borrow::Cow;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE},
};
use serde_json::{Value, json};

use super::{
    content::{data_url, mark},
    json::{as_text, filled, items},
};
use crate::event::{Attachment, AttachmentType, Format, Original, hole};

/// What a prompt or a result shows of one block.
pub(super) enum Shown<'a> {
    Text(Cow<'a, str>),
    File(Attachment),
    Nothing,
}

/// A block's key and its value. A serialiser may have written null for the other kinds.
pub(super) fn entry(block: &Value) -> Option<(&str, &Value)> {
    let members = block.as_object().filter(|members| !members.contains_key("type"))?;
    members.iter().find(|(_, value)| !value.is_null()).map(|(key, value)| (key.as_str(), value))
}

/// Whether a message's content is such blocks, and no others.
pub(super) fn is_list(content: &Value) -> bool {
    let blocks = items(content);
    blocks.iter().any(|it| entry(it).is_some()) && blocks.iter().all(|it| it["type"].is_null())
}

/// Reads a block of a prompt or a result, and gives what the `bedrock` history needs beside what shows.
pub(super) fn read(block: &Value) -> Option<(Shown<'_>, Option<Original>)> {
    let (key, value) = entry(block)?;
    let original = |held: &[(u64, &str)]| Some(Original::new(Format::Bedrock, block, held));
    let text = match key {
        "text" => return Some((Shown::Text(value.as_str()?.into()), None)),
        "json" => Some(as_text(value)),
        "guardContent" => value["text"]["text"].as_str().map(Into::into),
        _ => None,
    };
    if let Some(text) = text {
        let original = original(&[(hole::TEXT, &text)]);
        return Some((Shown::Text(text), original));
    }
    let (file, original) = match key {
        "image" | "document" | "video" | "audio" if value["source"].is_object() => {
            file(key, value, |fields| json!({ key: fields }))
        }
        "guardContent" => file("image", &value["image"], |it| json!({ key: { "image": it } })),
        "searchResult" => (mark(key), original(&[])),
        "cachePoint" | "toolAddition" | "toolRemoval" => {
            return Some((Shown::Nothing, original(&[])));
        }
        "toolResult" => return None,
        _ => (mark(key), None),
    };
    Some((Shown::File(file), original))
}

/// The file that these fields describe, and the block that `wrap` makes of them, with its bytes in Base64.
fn file(
    kind: &str,
    fields: &Value,
    wrap: impl Fn(Value) -> Value,
) -> (Attachment, Option<Original>) {
    let (file, source) = (attachment(kind, fields), &fields["source"]);
    let (source, held) = match (source["text"].as_str(), file.base64()) {
        (Some(text), _) => (source.clone(), Some((hole::DECODED, text))),
        (None, Some(base64)) => (json!({ "bytes": base64 }), Some((hole::BASE64, base64))),
        _ if file.url.is_some() || source["content"].is_array() => (source.clone(), None),
        // Its bytes cannot be read, so Bedrock would refuse it.
        _ => return (file, None),
    };
    let others = fields.as_object().into_iter().flatten().filter(|(name, _)| *name != "source");
    let others = others.map(|(name, value)| (name.as_str(), value.clone()));
    let block = wrap(others.chain([("source", source)]).collect());
    let original = Original::new(Format::Bedrock, &block, held.as_slice());
    (file, Some(original))
}

/// The attachment for the fields of an `image`, a `document`, a `video` or an `audio`.
pub(super) fn attachment(kind: &str, fields: &Value) -> Attachment {
    let source = &fields["source"];
    let text = source["text"].as_str();
    let media_type = match (kind, filled(&fields["format"])) {
        ("document", _) if text.is_some() => Some("text/plain".into()),
        (_, Some("three_gp")) => Some("video/3gpp".into()),
        // Some formats hold either sound or video, and only the block's key says which.
        ("audio", Some(format @ ("mp4" | "mpeg" | "webm" | "pcm"))) => {
            Some(format!("audio/{format}"))
        }
        (_, format) => format.and_then(|it| mime_guess::from_ext(it).first_raw()).map(Into::into),
    };
    let bytes = text.map(Into::into).or_else(|| bytes(&source["bytes"]));
    let inline = bytes.filter(|bytes| !bytes.is_empty()).map(|bytes| {
        data_url(media_type.as_deref().unwrap_or_default(), &BASE64_STANDARD.encode(bytes))
    });
    Attachment {
        kind: if kind == "image" { AttachmentType::Image } else { AttachmentType::File },
        media_type,
        name: filled(&fields["name"]).map(Into::into),
        url: inline.or_else(|| filled(&source["s3Location"]["uri"]).map(Into::into)),
        ..Attachment::default()
    }
}

/// Bytes in Base64, or as `JSON.stringify` writes a `Buffer` or a `Uint8Array`.
pub(super) fn bytes(written: &Value) -> Option<Vec<u8>> {
    let byte = |number: &Value| u8::try_from(number.as_u64()?).ok();
    match written {
        Value::String(text) => {
            BASE64_STANDARD.decode(text).or_else(|_| BASE64_URL_SAFE.decode(text)).ok()
        }
        _ if written["type"] == "Buffer" => written["data"].as_array()?.iter().map(byte).collect(),
        // They are looked up, since a tool that sorts keys puts "10" before "2".
        Value::Object(members) => (0..members.len())
            .map(|at| byte(members.get(itoa::Buffer::new().format(at))?))
            .collect(),
        _ => None,
    }
}
