//! The history as the model sees it, with compaction applied.

use compact_str::CompactString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::support::owned;
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event, Item},
    selection::{Part, Target},
};

pub(super) struct ModelMessage;

/// One message of the model's history.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct MessageData {
    role: String,
    /// The producer's content blocks, unchanged.
    content: Vec<Value>,
    /// The call that a message with the role `tool` answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Stored {
    role: CompactString,
    /// As JSON text, which takes a fraction of a `Value`'s memory in a target that few watch.
    content: Box<str>,
    call_id: Option<CompactString>,
    injected: bool,
    /// A compaction stands in for it. It is kept in case a rewind undoes that.
    covered: bool,
}

impl Definition for ModelMessage {
    type State = Stored;
    type Data = MessageData;

    fn kind(&self) -> &str {
        "message"
    }

    fn target(&self) -> Target {
        Target::Model
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::History { id, .. } => Some(Match::Update(id.into())),
            Body::HistoryCovered { id, .. } => Some(Match::Known(id.into())),
            // One with no row tells other definitions of a compaction.
            Body::Retract { item: Item::History, id, .. } => {
                event.row.map(|_| Match::Remove(id.into()))
            }
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Stored {
        Stored::default()
    }

    fn update(&self, state: &mut Stored, event: &Event<'_>, _: &Context<'_>) -> Change {
        if let Body::HistoryCovered { covered, .. } = event.body {
            return Change::assign(&mut state.covered, covered);
        }
        let Body::History { role, content, call_id, injected, .. } = event.body else {
            return Change::NONE;
        };
        *state = Stored {
            role: role.into(),
            // A copy, since shrinking a buffer in place leaves a hole that is too small for much else.
            content: serde_json::to_string(content).unwrap_or_default().as_str().into(),
            call_id: call_id.map(Into::into),
            injected,
            covered: state.covered,
        };
        Change::ANY
    }

    fn view(&self, state: &Stored, lens: &mut Lens) -> Option<View<MessageData>> {
        let shown = Some(&state.content).filter(|_| !state.covered)?;
        let mut content: Vec<Value> = serde_json::from_str(shown).ok()?;
        if (state.injected && lens.hides(Part::Context))
            || (content.is_empty() && state.role != "user" && state.call_id.is_none())
        {
            return None;
        }
        content.retain_mut(|block| match block["type"].as_str() {
            Some("reasoning") => !lens.hides(Part::Reasoning),
            Some("tool-call") if lens.hides(Part::ToolArguments) => {
                *block = keep(block, &["type", "id", "name"], ("arguments", "".into()));
                true
            }
            Some("tool-result") if lens.hides(Part::ToolResults) => {
                *block = keep(
                    block,
                    &["type", "toolCallId", "isError"],
                    ("content", Value::Array(Vec::new())),
                );
                true
            }
            // In format 4 a result is the whole message, with no block around it.
            _ => state.call_id.is_none() || !lens.hides(Part::ToolResults),
        });
        let tool_call_id = owned(state.call_id.as_deref().filter(|_| state.role == "tool"));
        Some(View::new(MessageData { role: state.role.to_string(), content, tool_call_id }))
    }
}

/// A block with only the named fields and an emptied one. Fields that we don't know may be secret too.
fn keep(block: &Value, fields: &[&str], emptied: (&str, Value)) -> Value {
    fields
        .iter()
        .filter_map(|name| Some((*name, block.get(name)?.clone())))
        .chain([emptied])
        .collect()
}
