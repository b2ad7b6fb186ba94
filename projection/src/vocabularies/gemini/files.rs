//! The images, files and sources in a content.

use serde_json::{Map, Value};

use super::wire::Part;
use crate::{
    event::{Attachment, AttachmentType, Format, Layout, Original, Piece, Shape, Shows, hole},
    vocabularies::{
        content::{data_url, mark},
        json::{field, filled, items, text_field},
        layout::Content,
    },
};

/// Only Gemini can fetch a file that was uploaded to it, so its address is no more than an id.
const UPLOADS: &str = "https://generativelanguage.googleapis.com/";

/// The file in a part that has no text and no call. A part of a kind that is not known leaves a mark.
pub(super) fn file_in(part: &Part<'_>) -> Option<(Attachment, Original)> {
    let file = match part.rest.get("inlineData").or(part.rest.get("fileData")) {
        Some(fields) => {
            let (media_type, uri) = (filled(&fields["mimeType"]), filled(&fields["fileUri"]));
            let inline =
                || Some(data_url(media_type.unwrap_or_default(), fields["data"].as_str()?));
            let upload = uri.filter(|uri| uri.starts_with(UPLOADS));
            Attachment {
                kind: AttachmentType::of(media_type),
                media_type: media_type.map(Into::into),
                name: filled(&fields["displayName"]).map(Into::into),
                url: uri.filter(|_| upload.is_none()).map(Into::into).or_else(inline),
                id: upload.map(Into::into),
                ..Attachment::default()
            }
        }
        None => mark(part.rest.keys().find(|name| !is_detail(name))?),
    };
    let held = [(hole::URL, file.url.as_deref()), (hole::BASE64, file.base64())];
    let mut members = part.rest.clone();
    members.extend(part.is_thought.then(|| ("thought".into(), true.into())));
    let original = original(members, &held.map(|(hole, it)| (hole, it.unwrap_or(""))));
    Some((file, original))
}

/// Whether a member only says something about the rest of its part.
pub(super) fn is_detail(name: &str) -> bool {
    name == "thoughtSignature" || name.ends_with("Metadata")
}

fn original(members: Map<String, Value>, held: &[(u64, &str)]) -> Original {
    Original::new(Format::Gemini, &members.into(), held)
}

/// The text and files of a prompt or, after its `response`, of a result.
pub(super) fn content_of(response: Option<&str>, parts: &[Part<'_>]) -> Content {
    let (mut texts, mut attachments) = (Vec::from_iter(response), Vec::new());
    let of_text = |text: &str, original| Piece { shows: Shows::Text(text.len()), original };
    let mut pieces = Vec::from_iter(response.map(|text| of_text(text, None)));
    for part in parts.iter().filter(|part| part.result.is_none() && part.call.is_none()) {
        if !part.words().is_empty() && response.is_none() {
            texts.push(part.words());
            let details = (!part.rest.is_empty()).then(|| original(part.rest.clone(), &[]));
            pieces.push(of_text(part.words(), details));
        } else if let Some((file, original)) = file_in(part) {
            attachments.push(file);
            pieces.push(Piece { shows: Shows::File, original: Some(original) });
        }
    }
    let is_plain = matches!(pieces[..], [Piece { original: None, .. }]);
    let shape = match response {
        _ if !is_plain => Shape::List,
        Some(json) if json.starts_with('{') => Shape::Json,
        _ => Shape::Text,
    };
    let layout = Layout { shape, pieces: (!is_plain).then(|| pieces.into()) };
    Content { text: texts.join("\n"), attachments, layout }
}

/// The pages and documents in `groundingMetadata` or `citationMetadata`.
pub(super) fn sources_in(metadata: &Value) -> impl Iterator<Item = Attachment> {
    let list = |name| field(metadata, name).map_or(&[][..], items);
    // A chunk has one member, which is named after where it was found.
    let found = list("groundingChunks").iter().filter_map(Value::as_object).flat_map(Map::values);
    found.chain(list("citations")).chain(list("citationSources")).filter_map(|source| {
        let url = text_field(source, "uri").or(text_field(source, "sourceUri")).map(Into::into);
        let name = text_field(source, "title").map(Into::into);
        let kind = AttachmentType::Source;
        (url.is_some() || name.is_some()).then(|| Attachment {
            kind,
            name,
            url,
            ..Attachment::default()
        })
    })
}
