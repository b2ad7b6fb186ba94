//! The pieces that a reply streams in, as they are written.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    event::{Delta, Usage},
    vocabularies::json::{Millis, Str},
};

#[derive(Deserialize)]
pub(super) struct Chunk<'a> {
    #[serde(rename = "type")]
    pub kind: ChunkKind,
    pub index: Option<u64>,
    #[serde(borrow, alias = "argumentsDelta", alias = "arguments_delta")]
    pub text: Option<Delta<'a>>,
    pub id: Option<Str<'a>>,
    pub name: Option<Str<'a>>,
    pub block: Option<Box<Value>>,
    pub usage: Option<Box<Tokens>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ChunkKind {
    TextDelta,
    ReasoningDelta,
    ToolCallDelta,
    BlockStart,
    BlockEnd,
    Usage,
    Finish,
    #[serde(other)]
    Unknown,
}

/// One item of a format 4 `stream`: a chunk, or a run of deltas.
#[derive(Deserialize)]
pub(super) struct StreamItem<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Str<'a>,
    #[serde(default, alias = "time0")]
    pub time: Millis,
    pub chunk: Option<Chunk<'a>>,
    pub index: Option<u64>,
    #[serde(default, alias = "args")]
    pub texts: Vec<Delta<'a>>,
    pub id: Option<Str<'a>>,
    pub name: Option<Str<'a>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tokens {
    #[serde(alias = "input_tokens")]
    input_tokens: Option<u64>,
    #[serde(alias = "output_tokens")]
    output_tokens: Option<u64>,
    #[serde(alias = "cache_read_tokens")]
    cache_read_tokens: Option<u64>,
    #[serde(alias = "cache_write_tokens")]
    cache_write_tokens: Option<u64>,
    #[serde(alias = "reasoning_tokens")]
    reasoning_tokens: Option<u64>,
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        Self {
            input_tokens: tokens.input_tokens.unwrap_or_default(),
            output_tokens: tokens.output_tokens.unwrap_or_default(),
            cache_read_tokens: tokens.cache_read_tokens.unwrap_or_default(),
            cache_write_tokens: tokens.cache_write_tokens.unwrap_or_default(),
            reasoning_tokens: tokens.reasoning_tokens.unwrap_or_default(),
        }
    }
}
