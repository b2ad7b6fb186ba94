//! The order of the parts in a prompt or a result, and whose format each is in. A backend logs the
//! parts that its own protocol gave it, so that is told from each part's shape.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::{
    content::{attachment_or_mark, file_of_agents_sdk, text_in},
    json::items,
    keyed::{self, Shown},
};
use crate::{
    event::{Attachment, Format, Layout, Original, Piece, Shape, Shows, ToolOutput, hole},
    ledger::Prompt,
};

/// All that a viewer of `model` may see of a native image or file.
const NATIVE_MEMBERS: [&str; 8] =
    ["type", "attachment", "attachmentId", "url", "data", "mediaType", "name", "filename"];

/// The content of a prompt or a result, as its row and the model's history need it.
#[derive(Clone, Default)]
pub(super) struct Content {
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub layout: Layout,
}

impl Content {
    /// Reads a string or a list of parts.
    pub fn of(content: &Value) -> Self {
        Self::in_format(content, None)
    }

    /// The same, where a part of a type that is not known must be in this format.
    pub fn in_format(content: &Value, format: Option<Format>) -> Self {
        if !content.is_array() {
            return Self::text(content.as_str().unwrap_or_default());
        }
        let (mut texts, mut attachments, mut pieces) =
            (Vec::<Cow<'_, str>>::new(), Vec::new(), Vec::new());
        for part in items(content) {
            let (shows, original) = if let Some(text) = text_in(part) {
                texts.push(text.into());
                let original =
                    format_of_text(part).map(|it| Original::new(it, part, &[(hole::TEXT, text)]));
                (Shows::Text(text.len()), original)
            } else if let Some(file) = attachment_or_mark(part) {
                let original = original_of_file(part, &file, format);
                attachments.push(file);
                (Shows::File, original)
            } else if is_data(part) {
                (Shows::Nothing, Some(Original::new(Format::AiSdk, part, &[])))
            } else if format == Some(Format::Bedrock)
                && let Some((shown, original)) = keyed::read(part)
            {
                let shows = match shown {
                    Shown::Text(text) => Shows::Text(texts.push_mut(text).len()),
                    Shown::File(file) => {
                        attachments.push(file);
                        Shows::File
                    }
                    Shown::Nothing => Shows::Nothing,
                };
                (shows, original)
            } else {
                continue;
            };
            pieces.push(Piece { shows, original });
        }
        let is_plain = matches!(pieces[..], [Piece { shows: Shows::Text(_), original: None }]);
        let layout = Layout { shape: Shape::List, pieces: (!is_plain).then(|| pieces.into()) };
        Self { text: texts.join("\n"), attachments, layout }
    }

    pub fn text(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// JSON that is no list of parts.
    pub fn json(text: String) -> Self {
        Self { text, attachments: Vec::new(), layout: Layout { shape: Shape::Json, pieces: None } }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.attachments.is_empty()
    }

    pub fn prompt<'a>(&'a self, id: Option<&'a str>) -> Prompt<'a> {
        let Self { text, attachments, layout } = self;
        Prompt { id, text, attachments, layout: Some(layout), ..Prompt::default() }
    }

    pub fn output(&self) -> ToolOutput<'_> {
        let Self { text, attachments, layout } = self;
        ToolOutput { text: Some(text), attachments, layout: Some(layout), ..ToolOutput::default() }
    }
}

/// Whether it is one of the AI SDK's data parts, which only the application reads.
fn is_data(part: &Value) -> bool {
    part["type"].as_str().is_some_and(|kind| kind.starts_with("data-"))
}

/// `None` for text that every format writes alike.
fn format_of_text(part: &Value) -> Option<Format> {
    let has =
        |names: &[&str]| part["type"] == "text" && names.iter().any(|name| !part[name].is_null());
    let marks: [(&[&str], _); 3] = [
        (&["providerMetadata"], Format::AiSdk),
        (&["cache_control", "citations"], Format::Anthropic),
        (&["id", "metadata"], Format::AgUi),
    ];
    marks.into_iter().find(|(names, _)| has(names)).map(|(_, format)| format)
}

/// The part without the bytes that `file` has, if its own format could not make it again from those.
pub(super) fn original_of_file(
    part: &Value,
    file: &Attachment,
    otherwise: Option<Format>,
) -> Option<Original> {
    let source = &part["source"];
    let format = match part["type"].as_str()? {
        // Python's spelling is not the protocol's, so such a part is made afresh.
        _ if source["value"].is_string() => {
            source.get("mime_type").is_none().then_some(Format::AgUi)?
        }
        "image" | "document" if source["type"].is_string() => Format::Anthropic,
        "container_upload" | "search_result" | "tool_reference" => Format::Anthropic,
        _ if file_of_agents_sdk(part).is_some() => return None,
        "input_image" | "input_file" => Format::Responses,
        "image_url" | "audio_url" | "video_url" | "input_audio" => Format::Chat,
        "file" if part["file"].is_object() => Format::Chat,
        "file" if part.get("providerMetadata").or(part.get("providerReference")).is_some() => {
            Format::AiSdk
        }
        "image" | "file" => Format::Native,
        _ => otherwise?,
    };
    let decoded = (source["type"] == "text").then(|| source["data"].as_str()).flatten();
    let held =
        [(hole::URL, file.url.as_deref()), (hole::BASE64, file.base64()), (hole::DECODED, decoded)];
    let held: Vec<_> = held.into_iter().filter_map(|(hole, text)| Some((hole, text?))).collect();
    Some(match format {
        Format::Native => {
            Original::new(format, &only(part, |name, _| NATIVE_MEMBERS.contains(&name)), &held)
        }
        Format::AgUi => {
            let mut part = only(part, |_, value| !value.is_null());
            part["source"] = only(source, |_, value| !value.is_null());
            Original::new(format, &part, &held)
        }
        _ => Original::new(format, part, &held),
    })
}

fn only(object: &Value, is_kept: impl Fn(&str, &Value) -> bool) -> Value {
    let members =
        object.as_object().into_iter().flatten().filter(|(name, value)| is_kept(name, value));
    members.map(|(name, value)| (name.clone(), value.clone())).collect::<Map<_, _>>().into()
}
