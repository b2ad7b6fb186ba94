//! A definition described by data instead of code.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    assembler::{Change, Context, Definition, Lens, Match, Publication, View},
    event::{Body, Event},
    selection::Target,
};

/// A node kind that copies fields out of events, as a `[[plugin]]` table describes it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Rules")]
pub struct Plugin(Rules);

/// What is wrong with a plugin's description.
#[derive(Debug, thiserror::Error)]
#[error("plugin {kind:?}: {problem}")]
struct PluginError {
    kind: String,
    problem: String,
}

/// Every path is a JSON Pointer into the event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    kind: String,
    id: String,
    start: Vec<String>,
    #[serde(default)]
    update: Vec<String>,
    label: Option<String>,
    #[serde(default)]
    set: BTreeMap<String, String>,
    #[serde(default)]
    append: BTreeMap<String, String>,
    #[serde(default)]
    publication: Publication,
    #[serde(default)]
    target: Target,
}

impl TryFrom<Rules> for Plugin {
    type Error = PluginError;

    fn try_from(rules: Rules) -> Result<Self, PluginError> {
        let is_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let mut pointers = std::iter::once(&rules.id)
            .chain(&rules.label)
            .chain(rules.set.values())
            .chain(rules.append.values());
        let problem = if rules.kind.is_empty() || !rules.kind.chars().all(is_name) {
            "`kind` must be made of letters, digits, `-`, `_` and `.`".into()
        } else if rules.start.is_empty() {
            "`start` names no event type".into()
        } else if let Some(pointer) =
            pointers.find(|pointer| json_patch::jsonptr::Pointer::parse(pointer).is_err())
        {
            format!("{pointer:?} is not a JSON Pointer, such as \"/data/id\"")
        } else if let Some(field) = rules.set.keys().find(|field| rules.append.contains_key(*field))
        {
            format!("{field:?} is in both `set` and `append`")
        } else {
            return Ok(Self(rules));
        };
        Err(PluginError { kind: rules.kind.clone(), problem })
    }
}

/// The fields that a plugin's node has collected.
#[derive(Default, Serialize, Deserialize)]
pub struct Fields {
    data: Map<String, Value>,
    label: Option<String>,
}

impl Definition for Plugin {
    type State = Fields;
    type Data = Map<String, Value>;

    fn kind(&self) -> &str {
        &self.0.kind
    }

    fn target(&self) -> Target {
        self.0.target
    }

    fn version(&self) -> u64 {
        xxh3_64(&serde_json::to_vec(&self.0).unwrap_or_default())
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        let starts = event.source_named(&self.0.start);
        let id =
            text_at(starts.or_else(|| event.source_named(&self.0.update))?.json(), &self.0.id)?
                .into();
        Some(if starts.is_some() { Match::Start(id) } else { Match::Update(id) })
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Fields {
        Fields::default()
    }

    fn update(&self, fields: &mut Fields, event: &Event<'_>, context: &Context<'_>) -> Change {
        let Body::Source(source) = event.body else { return Change::NONE };
        let mut changed = false;
        if let Some(label) =
            self.0.label.as_ref().and_then(|pointer| text_at(source.json(), pointer))
        {
            changed |= fields.label.replace(label.clone()) != Some(label);
        }
        for (field, pointer) in &self.0.set {
            if let Some(value) = source.json().pointer(pointer) {
                changed |= fields.data.insert(field.clone(), value.clone()).as_ref() != Some(value);
            }
        }
        let mut appended = Vec::new();
        for (field, pointer) in &self.0.append {
            if let Some(more) = text_at(source.json(), pointer)
                && let Value::String(text) = fields.data.entry(field).or_insert_with(|| "".into())
            {
                text.push_str(&more);
                appended.push((field, more));
            }
        }
        match &appended[..] {
            [(field, more)] if !changed => context.appended(more, |_| {
                Some(format!("/data/{}", json_patch::jsonptr::Token::new(*field).encoded()))
            }),
            appended => Change::when(changed || !appended.is_empty()),
        }
    }

    /// No rule says that a node is finished, so an id always means the same node.
    fn is_finished(&self, _: &Fields) -> bool {
        false
    }

    fn publication(&self, _: &Event<'_>) -> Publication {
        self.0.publication
    }

    fn view(&self, fields: &Fields, _: &mut Lens) -> Option<View<Self::Data>> {
        Some(View::new(fields.data.clone()).label(fields.label.as_ref().unwrap_or(&self.0.kind)))
    }
}

fn text_at(event: &Value, pointer: &str) -> Option<String> {
    match event.pointer(pointer)? {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}
