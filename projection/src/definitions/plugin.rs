//! A definition described by data instead of code.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    assembler::{
        Change, Context, Definition, Edit, Editor, Incremental, Lens, Match, Publication, View,
    },
    event::{Body, Event},
    heap,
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
#[serde(default)]
pub struct Fields {
    data: Map<String, Value>,
    label: Option<String>,
    /// The memory of the values that `set` has copied.
    set_bytes: usize,
}

/// What one event did to a node.
#[derive(Default)]
struct Changes<'a> {
    is_relabelled: bool,
    /// Each field that was set, with its old value if it had one.
    set: Vec<(&'a str, Option<Value>)>,
    appended: Vec<(&'a str, String)>,
}

impl Plugin {
    fn fold(&self, fields: &mut Fields, event: &Event<'_>) -> Changes<'_> {
        let mut changes = Changes::default();
        let Body::Source(source) = event.body else { return changes };
        if let Some(label) =
            self.0.label.as_ref().and_then(|pointer| text_at(source.json(), pointer))
        {
            changes.is_relabelled = fields.label.replace(label.clone()) != Some(label);
        }
        for (field, pointer) in &self.0.set {
            let Some(value) = source.json().pointer(pointer) else { continue };
            let old = fields.data.insert(field.clone(), value.clone());
            if old.as_ref() != Some(value) {
                fields.set_bytes = (fields.set_bytes + heap::bytes(value))
                    .saturating_sub(old.as_ref().map_or(0, heap::bytes));
                changes.set.push((field, old));
            }
        }
        for (field, pointer) in &self.0.append {
            let Some(more) = text_at(source.json(), pointer) else { continue };
            if let Some(Value::String(text)) = fields.data.get_mut(field) {
                heap::push_text(text, &more);
                changes.appended.push((field, more));
            } else {
                fields.data.insert(field.clone(), more.into());
                changes.set.push((field, None));
            }
        }
        changes
    }
}

impl Changes<'_> {
    fn is_empty(&self) -> bool {
        !self.is_relabelled && self.set.is_empty() && self.appended.is_empty()
    }

    fn edits(self, fields: &Fields) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (field, old) in self.set {
            match (old, &fields.data[field]) {
                (Some(old), new) => Edit::between(&old, new, &path(field), &mut edits),
                (None, new) => edits.push(Edit::set(path(field), new)),
            }
        }
        let appended = self.appended.into_iter();
        edits.extend(appended.map(|(field, text)| Edit::Append(path(field).into(), text)));
        let label = fields.label.as_ref().filter(|_| self.is_relabelled);
        edits.extend(label.map(|label| Edit::set("/label", &View::new(()).label(label).label)));
        edits
    }
}

impl Incremental for Plugin {
    const NOT_SETTLED: &[&str] = &["/set_bytes"];
    const IGNORES_LENS: bool = true;

    fn edit(&self, fields: &mut Fields, event: &Event<'_>, editor: &mut Editor<'_>) -> bool {
        let changes = self.fold(fields, event);
        if !changes.is_empty() {
            editor.all(|| changes.edits(fields));
        }
        true
    }

    fn heap_bytes(&self, fields: &Fields) -> Option<usize> {
        let texts = self.0.append.keys().filter_map(|field| fields.data.get(field)?.as_str());
        let texts = texts.chain(fields.label.as_deref()).map(heap::text_bytes).sum::<usize>();
        Some(size_of::<Fields>() + heap::table_bytes(&fields.data) + fields.set_bytes + texts)
    }

    fn rebuild(&self, fields: &mut Fields) {
        let set = self.0.set.keys().filter_map(|field| fields.data.get(field));
        fields.set_bytes = set.map(heap::bytes).sum();
    }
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

    /// This serves a definition that wraps a plugin. One that is registered itself makes edits.
    fn update(&self, fields: &mut Fields, event: &Event<'_>, context: &Context<'_>) -> Change {
        let changes = self.fold(fields, event);
        match &changes.appended[..] {
            [(field, more)] if !changes.is_relabelled && changes.set.is_empty() => {
                context.appended(more, |_| Some(path(field)))
            }
            _ => Change::when(!changes.is_empty()),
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

fn path(field: &str) -> String {
    format!("/data/{}", json_patch::jsonptr::Token::new(field).encoded())
}

fn text_at(event: &Value, pointer: &str) -> Option<String> {
    match event.pointer(pointer)? {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}
