//! One of LangChain's messages, whichever way it was written.

use std::borrow::Cow;

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::tree::Json;
use crate::{
    conversation::Fingerprint,
    vocabularies::{content::text_of, json::Str, think},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Human,
    System,
    Ai,
    Tool,
    Remove,
}

impl Kind {
    /// Takes a Python message's `type`, a JavaScript one's class, or a `role`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.strip_suffix("Chunk").unwrap_or(name) {
            "human" | "user" | "HumanMessage" => Self::Human,
            "system" | "developer" | "SystemMessage" => Self::System,
            "ai" | "assistant" | "AIMessage" => Self::Ai,
            "tool" | "ToolMessage" => Self::Tool,
            "remove" | "RemoveMessage" => Self::Remove,
            _ => return None,
        })
    }
}

pub(super) struct Message<'a> {
    pub kind: Kind,
    /// It has the class of a delta. Only where it stands says whether it is one.
    pub is_chunk: bool,
    pub id: Option<Cow<'a, str>>,
    pub fields: Json<'a>,
}

impl<'a> Message<'a> {
    pub fn read(json: Json<'a>) -> Option<Self> {
        let mut fields = json.opened();
        let name = if let [role, content] = fields.items() {
            let role = role.text()?;
            fields = Json::Object(vec![(Str("content".into()), content.clone())]);
            role
        } else if fields.get("lc").is_null() {
            fields.any(&["role", "type"]).text()?
        } else {
            let class = fields.get("id").unread().rsplit('"').nth(1)?;
            fields = fields.take("kwargs");
            class.into()
        };
        let (kind, is_chunk) = (Kind::named(&name)?, name == "AIMessageChunk");
        Some(Self { kind, is_chunk, id: fields.get("id").text(), fields })
    }

    /// The messages of a graph's state or of an update to it, which may also have just one.
    pub fn all_in(state: &mut Json<'a>) -> Vec<Self> {
        let mut messages = state.take("messages");
        for overwrite in ["__overwrite__", "value"] {
            if messages.get(overwrite).is_list() {
                messages = messages.take(overwrite);
            }
        }
        let list = if messages.is_list() { messages.into_items() } else { vec![messages] };
        list.into_iter().filter_map(Self::read).collect()
    }

    pub fn content(&self) -> &Json<'a> {
        self.fields.any(&["content", "content_blocks"])
    }

    /// Its words, less any reasoning in tags.
    pub fn text(&self) -> Fingerprint {
        let text = text_of(&self.content().value(), "");
        Fingerprint::of(think::split(&text).map_or(&text, |(_, answer)| answer))
    }

    /// Changes if a node puts another message in its place.
    pub fn digest(&self) -> u64 {
        let members =
            [self.content(), self.fields.get("tool_calls"), self.fields.get("additional_kwargs")];
        let filled =
            members.into_iter().map(Json::unread).filter(|it| !matches!(*it, "" | "[]" | "{}"));
        filled.fold(1, |digest, text| xxh3_64_with_seed(text.as_bytes(), digest))
    }

    /// One of its `additional_kwargs`.
    pub fn extra(&self, name: &str) -> Value {
        self.fields.get("additional_kwargs").open().get(name).value()
    }

    /// Whether it is what a person wrote. Middleware signs the messages that it writes in that role.
    pub fn is_prompt(&self) -> bool {
        self.kind == Kind::Human && self.extra("lc_source").is_null()
    }
}
