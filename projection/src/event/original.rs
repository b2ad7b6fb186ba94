//! A part of a message as its provider wrote it. Only the model's history reads these: no event that a
//! definition can see has one, so a signature has no way into a node.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

/// Whose way of writing messages something is in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Format {
    Native,
    AiSdk,
    AgUi,
    Anthropic,
    Responses,
    Chat,
    Gemini,
    Bedrock,
    LangChain,
}

impl Format {
    /// Whether it is a model's own API, which marks where each response begins and gives it at most one id.
    pub fn is_of_api(self) -> bool {
        matches!(
            self,
            Self::Anthropic | Self::Responses | Self::Chat | Self::Gemini | Self::Bedrock
        )
    }

    /// Whether a request gives a call's arguments back as the model spaced them, and not parsed.
    pub fn has_arguments_as_text(self) -> bool {
        matches!(self, Self::Native | Self::AgUi | Self::Responses | Self::Chat | Self::LangChain)
    }
}

/// A provider's JSON, with a *hole* in place of each text that its row holds already.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Original {
    pub format: Format,
    json: Box<str>,
}

/// The numbers of the holes. In the original of a whole reply, they are the slots of its blocks.
pub(crate) mod hole {
    /// A block's text, or a call's arguments.
    pub const TEXT: u64 = 0;
    pub const RESULT: u64 = 1;
    /// A file, or the first in a result: its URL, what follows the comma in that, and its content.
    pub const URL: u64 = 2;
    pub const BASE64: u64 = 3;
    pub const DECODED: u64 = 4;
}

/// A hole is a string that begins with this. A real one that does gets a second.
const MARK: char = '\0';
/// Each string is compared with every text, so those past this number are kept twice.
const MOST_HOLES: usize = 64;

impl Original {
    /// `held` has the row's texts, each with the number of its hole.
    pub fn new(format: Format, value: &Value, held: &[(u64, &str)]) -> Self {
        let held = &held[..held.len().min(MOST_HOLES)];
        let json = serde_json::to_string(&Hollow { value, held, depth: 0 }).unwrap_or_default();
        // A copy, since shrinking a buffer in place leaves a gap that is too small for much else.
        Self { format, json: json.as_str().into() }
    }

    /// The JSON with its holes filled by `held`.
    pub fn read<'a>(&self, held: &dyn Fn(u64) -> Option<Cow<'a, str>>) -> Value {
        let mut value = serde_json::from_str(&self.json).unwrap_or_default();
        fill(&mut value, held);
        value
    }

    pub fn bytes(&self) -> usize {
        self.json.len()
    }
}

struct Hollow<'a> {
    value: &'a Value,
    held: &'a [(u64, &'a str)],
    depth: usize,
}

impl Hollow<'_> {
    fn hole_for(&self, text: &str) -> Option<u64> {
        self.held.iter().find(|(_, held)| !text.is_empty() && *held == text).map(|(hole, _)| *hole)
    }

    /// A row holds arguments and results as text, where a provider has them as a member's JSON.
    fn hole_for_json(&self) -> Option<u64> {
        let has_json = self.held.iter().any(|(_, held)| held.starts_with(['{', '[']));
        (has_json && self.depth == 1).then(|| self.hole_for(&self.value.to_string()))?
    }
}

impl Serialize for Hollow<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let inner = |value| Hollow { value, held: self.held, depth: self.depth + 1 };
        match self.value {
            Value::String(text) => match self.hole_for(text) {
                Some(hole) => to.collect_str(&format_args!("{MARK}s{hole}")),
                None if text.starts_with(MARK) => to.collect_str(&format_args!("{MARK}{text}")),
                None => to.serialize_str(text),
            },
            Value::Array(_) | Value::Object(_) if let Some(hole) = self.hole_for_json() => {
                to.collect_str(&format_args!("{MARK}j{hole}"))
            }
            Value::Array(items) => to.collect_seq(items.iter().map(inner)),
            Value::Object(members) => {
                to.collect_map(members.iter().map(|(name, it)| (name, inner(it))))
            }
            other => other.serialize(to),
        }
    }
}

fn fill<'a>(value: &mut Value, held: &dyn Fn(u64) -> Option<Cow<'a, str>>) {
    match value {
        Value::String(text) => {
            let Some(marked) = text.strip_prefix(MARK) else { return };
            let of = |hole: &str| hole.parse().ok().and_then(held).unwrap_or_default();
            *value = match marked.split_at_checked(1) {
                Some(("s", hole)) => of(hole).into(),
                Some(("j", hole)) => serde_json::from_str(&of(hole)).unwrap_or_default(),
                _ => marked.into(),
            };
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, held)),
        Value::Object(members) => members.values_mut().for_each(|member| fill(member, held)),
        _ => {}
    }
}

/// How a prompt or a result was written. Its row has its texts joined by line breaks, and its files apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Layout {
    pub shape: Shape,
    /// Its parts in order, unless it is one plain text.
    pub pieces: Option<Box<[Piece]>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Shape {
    #[default]
    Text,
    /// A list of parts.
    List,
    /// Any other JSON, which its row holds as text.
    Json,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Piece {
    pub shows: Shows,
    pub original: Option<Original>,
}

/// What a row has of one part.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Shows {
    /// The next so many bytes of its text.
    Text(usize),
    /// Its next attachment.
    File,
    Nothing,
}
