//! An application's own facts about a session or a message, and the rules for changing them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

use crate::entry::Fault;

/// Every node of a message carries its `meta`, and every row of a list its session's.
pub(crate) const MOST_META_BYTES: usize = 4 << 10;
const MOST_LABELS: usize = 32;
const LABEL_CHARS: usize = 64;

/// What `session/update` has said of a session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Tags {
    /// The labels that are set, in the order of their code points.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "checked_labels")]
    pub labels: Vec<String>,
    /// The application's own facts about the session.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "as_object")]
    #[schemars(with = "Option<Map<String, Value>>")]
    // It is held as JSON, since a tree of values can take thirty times the memory.
    pub meta: Option<Arc<str>>,
}

/// The `data` of a `session/update`.
#[derive(Deserialize)]
pub(crate) struct TagChanges {
    /// Null clears a label, as it would a member of `meta`.
    labels: Option<BTreeMap<Label, Option<bool>>>,
    /// With none, `meta` stays as it is. Null clears it.
    #[serde(default = "empty_patch")]
    meta: Option<Map<String, Value>>,
}

impl TagChanges {
    pub const TYPE: &str = "session/update";

    /// Fails if this event of that type would pass a limit whatever the session has.
    pub fn check_limits(event: &str) -> Result<(), Fault> {
        #[derive(Deserialize)]
        struct Update {
            data: TagChanges,
        }
        serde_json::from_str(event).map_or(Ok(()), |it: Update| Tags::default().change(&it.data))
    }
}

fn empty_patch() -> Option<Map<String, Value>> {
    Some(Map::new())
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Label(String);

impl TryFrom<String> for Label {
    type Error = String;

    fn try_from(label: String) -> Result<Self, String> {
        check_label(&label).map(|()| Self(label))
    }
}

/// Whether a session can have this label. A filter puts commas between labels, and `-` before one.
pub fn check_label(label: &str) -> Result<(), String> {
    let has_length = (1..=LABEL_CHARS).contains(&label.chars().count());
    (has_length && !label.contains(',') && !label.starts_with('-')).then_some(()).ok_or_else(|| {
        format!("bad label, expected labels of 1 to {LABEL_CHARS} characters, with no comma and no leading `-`")
    })
}

impl Tags {
    /// About how much memory they take beyond their own size.
    pub fn heap_bytes(&self) -> usize {
        let labels = self.labels.iter().map(|label| size_of::<String>() + label.len());
        labels.sum::<usize>() + self.meta.as_deref().map_or(0, str::len)
    }

    /// Makes all of the changes, or none if they would pass a limit.
    pub(crate) fn change(&mut self, changes: &TagChanges) -> Result<(), Fault> {
        let mut labels = BTreeSet::from_iter(&self.labels);
        for (Label(label), is_set) in changes.labels.iter().flatten() {
            _ = if *is_set == Some(true) { labels.insert(label) } else { labels.remove(label) };
        }
        if labels.len() > MOST_LABELS {
            return Err(Fault::TooManyLabels(MOST_LABELS));
        }
        let meta = merge_meta(self.meta.as_deref(), changes.meta.as_ref())?;
        *self = Self { labels: labels.into_iter().cloned().collect(), meta };
        Ok(())
    }
}

/// Applies a JSON merge patch to the text of an object. `None` is an empty object, and as a patch, clears it.
pub(crate) fn merge_meta(
    held: Option<&str>,
    patch: Option<&Map<String, Value>>,
) -> Result<Option<Arc<str>>, Fault> {
    let mut meta = Value::Object(object_of(held));
    json_patch::merge(&mut meta, &patch.cloned().into());
    let json = text_of(&meta)?;
    // serde_json gives one key a meaning of its own, and a settled log with that could not be read.
    match json.as_deref().map(serde_json::from_str::<Value>) {
        Some(read) if read.as_ref().ok() != Some(&meta) => {
            Err(Fault::Malformed("expected meta with no reserved key".into()))
        }
        _ => Ok(json),
    }
}

fn object_of(meta: Option<&str>) -> Map<String, Value> {
    meta.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

fn text_of(meta: &Value) -> Result<Option<Arc<str>>, Fault> {
    match meta.as_object().is_some_and(|it| !it.is_empty()).then(|| meta.to_string()) {
        Some(json) if json.len() > MOST_META_BYTES => Err(Fault::MetaTooLarge(MOST_META_BYTES)),
        json => Ok(json.map(Into::into)),
    }
}

/// Anybody may write a settled log, so the limits hold for what is read back too.
fn checked_labels<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let labels = BTreeSet::<Label>::deserialize(deserializer)?;
    if labels.len() > MOST_LABELS {
        return Err(de::Error::custom(Fault::TooManyLabels(MOST_LABELS)));
    }
    Ok(labels.into_iter().map(|Label(label)| label).collect())
}

mod as_object {
    use super::*;

    pub fn serialize<S: Serializer>(meta: &Option<Arc<str>>, to: S) -> Result<S::Ok, S::Error> {
        object_of(meta.as_deref()).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Arc<str>>, D::Error> {
        text_of(&Map::deserialize(from)?.into()).map_err(de::Error::custom)
    }
}
