//! Native messages and their content blocks, in each shape that has been released.

use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, json};

use super::chunk::{StreamItem, Tokens};
use crate::{
    event::Shape,
    vocabularies::{
        json::{Str, items},
        layout::Content,
        loose,
    },
};

/// The `data` of a message event. Older logs have here what newer ones nest under `message`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Message<'a> {
    message: Option<Box<Message<'a>>>,
    id: Option<Str<'a>>,
    role: Option<Str<'a>>,
    #[serde(default, deserialize_with = "loose::value")]
    name: Option<Str<'a>>,
    metadata: Option<Value>,
    content: Option<Blocks>,
    source: Option<Value>,
    #[serde(alias = "call_id", alias = "toolCallId", alias = "tool_call_id")]
    call_id: Option<Str<'a>>,
    #[serde(alias = "is_error")]
    is_error: Option<bool>,
    pub usage: Option<Tokens>,
    pub interrupted: Option<bool>,
    pub stream: Option<Vec<StreamItem<'a>>>,
    pub error: Option<Value>,
    pub meta: Option<Value>,
}

/// Always a list of blocks, with how it was written.
struct Blocks(Value, Shape);

impl<'de> Deserialize<'de> for Blocks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let is_block = |block: &Value| block["type"].is_string();
        let (text, shape) = match Value::deserialize(deserializer)? {
            Value::Array(blocks) if blocks.iter().all(is_block) => {
                return Ok(Self(blocks.into(), Shape::List));
            }
            Value::String(text) => (text, Shape::Text),
            json @ (Value::Array(_) | Value::Object(_)) => (json.to_string(), Shape::Json),
            _ => {
                return Err(de::Error::invalid_type(
                    de::Unexpected::Other("a scalar"),
                    &"text or content blocks",
                ));
            }
        };
        Ok(Self(json!([{ "type": "text", "text": text }]), shape))
    }
}

static NO_BLOCKS: Value = Value::Array(Vec::new());

impl Message<'_> {
    fn inner(&self) -> &Self {
        self.message.as_deref().unwrap_or(self)
    }

    pub fn id(&self) -> Option<&str> {
        self.inner().id.as_deref()
    }

    pub fn role(&self) -> Option<&str> {
        self.inner().role.as_deref()
    }

    pub fn name(&self) -> Option<&str> {
        self.inner().name.as_deref()
    }

    pub fn metadata(&self) -> Option<&Value> {
        self.inner().metadata.as_ref()
    }

    pub fn has_content(&self) -> bool {
        self.inner().content.is_some()
    }

    pub fn content(&self) -> &Value {
        self.inner().content.as_ref().map_or(&NO_BLOCKS, |content| &content.0)
    }

    pub fn source(&self, field: &str) -> Option<&str> {
        self.inner().source.as_ref()?[field].as_str()
    }

    /// The source's kind, unless a person wrote the message.
    pub fn injected_by(&self) -> Option<&str> {
        let named = self.inner().source.as_ref().and_then(Value::as_str);
        named.or(self.source("kind")).filter(|kind| *kind != "user")
    }

    fn result_block(&self) -> Option<&Value> {
        items(self.content()).iter().find(|block| block["type"] == "tool-result")
    }

    pub fn call_id(&self) -> Option<&str> {
        let flat = self.inner().call_id.as_deref().or(self.call_id.as_deref());
        self.source("callId").or(flat).or_else(|| self.result_block()?["toolCallId"].as_str())
    }

    pub fn laid_out(&self) -> Content {
        let mut content = Content::of(self.content());
        content.layout.shape = self.inner().content.as_ref().map_or(Shape::List, |it| it.1);
        content
    }

    pub fn result(&self) -> Content {
        self.result_block().map_or_else(|| self.laid_out(), |block| Content::of(&block["content"]))
    }

    pub fn is_error(&self) -> bool {
        let flag = self.result_block().and_then(|block| block["isError"].as_bool());
        flag.or(self.inner().is_error).unwrap_or(self.error.is_some())
    }
}

/// The words of a failure. A provider's complaint about a key may quote the key.
pub(super) fn failure_text(failure: &Value) -> Option<&str> {
    if failure["code"] == "AUTH" {
        return Some("The provider rejected the API key.");
    }
    failure.as_str().or_else(|| {
        ["message", "reason", "code", "name"].iter().find_map(|field| failure[field].as_str())
    })
}
