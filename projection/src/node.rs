//! The view node, as clients receive it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::selection::Target;

/// One row, card or panel of a view. Nodes sort by `anchorSeq`, then by `key`.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Node {
    /// Opaque, URL-safe, stable and unique in the session.
    pub key: String,
    /// Says what `data` holds.
    pub kind: String,
    /// The producer's id for the thing, where it has one. It may repeat.
    pub id: String,
    /// The producer's id for the message that a chat node is part of. `chat/rewind` and
    /// `chat/delete` name messages by it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
    /// The projection that the node belongs to.
    pub target: Target,
    /// A sort integer below 2^53.
    pub anchor_seq: u64,
    /// Where in the session the node began.
    pub location: Location,
    /// When a chat node began, in Unix milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<u64>,
    /// What `message/update` has said of a chat node's message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta: Option<Value>,
    /// Whether to draw the node.
    pub visibility: Visibility,
    /// One line of plain text to show for a kind that the client does not know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The JSON Pointer of each value that was cut short, with its whole size in bytes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub truncated: BTreeMap<String, usize>,
    /// The content, shaped by `kind`.
    pub data: Value,
}

/// A place in the session. Every field is absent between turns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Location {
    /// The turn, counting from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
    /// The step within the turn, counting from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u64>,
    /// The id of the subagent that produced the node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    /// The name of the run or lane that produced the node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane: Option<String>,
}

/// Whether a client draws a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Visibility {
    /// Draw it.
    Visible,
    /// Hold it, but do not draw it.
    Hidden,
}
