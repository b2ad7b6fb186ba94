//! What a product's sidebar writes to a session, and the labels and `meta` that must come of it.
//!
//! The suite knows an entry by its bytes, so no two of these events are alike.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use fastrand::Rng;
use foldgate_projection::Fold;
use serde_json::{Map, Value, json};

use super::{entry::LogEntry, marks::Mark};
use crate::summary::data_of;

/// Several would match others if they were taken for a pattern, or compared as a title's words are.
pub const LABELS: [&str; 8] =
    ["pinned", "archived", "pin*", "folder:a", "folder:*", "\"o'k\" & %41+", "Pínned", "重要"];
/// One has its accent as a character of its own.
const TITLE_WORDS: [&str; 11] = [
    "Zürich",
    "Zu\u{308}rich",
    "OFFSITE",
    "Café",
    "a*b",
    "re:plan",
    "\"Q3\"",
    "O'Neil",
    "Москва",
    "Αθήνα",
    "東京",
];
const MOST_LABELS: usize = 32;
const LONGEST_LABEL: usize = 64;
const MOST_META_BYTES: usize = 4096;
/// They fit only beside a few of [`LABELS`], so a session is often at its limit exactly.
const MANY_LABELS: usize = 28;
/// One fits, and two do not.
const LARGE_META_BYTES: usize = 2200;

pub fn title(mark: Mark, rng: &mut Rng) -> Value {
    let words = rng.choose_multiple(TITLE_WORDS, 5).join(" ");
    let time = 1_790_000_000_000 + rng.u64(..1 << 36);
    json!({ "type": "session/title", "time": time, "data": { "title": format!("{words} {mark}") } })
}

/// Some of its labels and `meta` hold `note`. About one in six breaks a rule or a limit.
pub fn update(note: &str, rng: &mut Rng) -> Value {
    let mut labels = Map::new();
    for _ in 0..rng.usize(1..5) {
        labels.insert(LABELS[rng.usize(..LABELS.len())].into(), (rng.u8(..3) > 0).into());
    }
    let many = |count, is_set: bool| (0..count).map(move |nth| (format!("n{nth}"), is_set.into()));
    let large = "x".repeat(LARGE_META_BYTES);
    let mut meta = match rng.u8(..5) {
        0 => json!({ "readAt": rng.u32(..) }),
        1 => json!({ "draft": { "text": note, "to": [rng.u8(..), null] } }),
        2 => json!({ "draft": { "to": null, "a/b~": rng.bool() } }),
        3 => json!({ "draft": null, "readAt": null }),
        _ => json!({}),
    };
    match rng.u8(..32) {
        0 | 1 => labels.extend(many(MANY_LABELS, true)),
        2..6 => labels.extend(many(MANY_LABELS, false)),
        6 => labels.extend(many(MOST_LABELS + 1, true)),
        7 => _ = labels.insert("é".repeat(LONGEST_LABEL + rng.usize(..2)), rng.bool().into()),
        8 => _ = labels.insert(["a,b", "-a", ""][rng.usize(..3)].into(), true.into()),
        9..12 => _ = labels.insert(format!("from {note}"), rng.bool().into()),
        12 => meta["large"] = large.into(),
        13 => meta["larger"] = large.into(),
        14 => meta["largest"] = large.repeat(2).into(),
        15..18 => (meta["large"], meta["larger"]) = (Value::Null, Value::Null),
        _ => {}
    }
    // Clearing what was never set changes nothing. A `time` would keep the keeper from its short cut.
    let unique = format!("{:012x}", rng.u64(..1 << 48));
    labels.insert(unique.clone(), false.into());
    meta[unique] = Value::Null;
    let data = match rng.u8(..24) {
        0 => json!({ "labels": labels, "meta": null }),
        1..4 => json!({ "labels": labels }),
        4..8 => json!({ "meta": meta }),
        _ => json!({ "labels": labels, "meta": meta }),
    };
    json!({ "type": "session/update", "data": data })
}

/// A session's labels and `meta`. They are never found by folding.
#[derive(Clone, Default)]
pub struct Tags {
    labels: BTreeSet<String>,
    meta: Value,
    /// How many updates have been refused.
    pub refused: usize,
}

impl Tags {
    /// After these entries, of which none is a repeat.
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a LogEntry>) -> Self {
        let updates = entries.into_iter().filter(|entry| entry.is_update());
        let events = updates.filter_map(|entry| serde_json::from_str::<Value>(&entry.event).ok());
        events.fold(Self::default(), |tags, event| {
            tags.after(&event["data"]).unwrap_or(Self { refused: tags.refused + 1, ..tags })
        })
    }

    /// `None` if the update must be refused, which it is as a whole.
    fn after(&self, update: &Value) -> Option<Self> {
        let mut tags = self.clone();
        for (label, is_set) in update["labels"].as_object().into_iter().flatten() {
            let has_right_length = (1..=LONGEST_LABEL).contains(&label.chars().count());
            if !has_right_length || label.contains(',') || label.starts_with('-') {
                return None;
            } else if *is_set == true {
                tags.labels.insert(label.clone());
            } else {
                tags.labels.remove(label);
            }
        }
        update.get("meta").into_iter().for_each(|patch| merge(&mut tags.meta, patch));
        (tags.labels.len() <= MOST_LABELS && tags.meta.to_string().len() <= MOST_META_BYTES)
            .then_some(tags)
    }

    pub fn is_empty(&self) -> bool {
        self.owed() == [Value::Null, Value::Null]
    }

    /// The fold's `session` node must have just these.
    pub fn check(&self, fold: &Fold) -> Result<()> {
        let data = data_of(fold, "session");
        let (held, owed) = (json!([data["labels"], data["meta"]]), json!(self.owed()));
        ensure!(held == owed, "it has other labels or meta.\n  holds {held}\n  owed  {owed}");
        Ok(())
    }

    /// Each is absent when it is empty.
    fn owed(&self) -> [Value; 2] {
        let labels = Some(&self.labels).filter(|labels| !labels.is_empty());
        [json!(labels), json!(self.meta.as_object().filter(|meta| !meta.is_empty()))]
    }
}

/// RFC 7386, written out so that it shares nothing with the fold.
fn merge(target: &mut Value, patch: &Value) {
    let Some(members) = patch.as_object() else { return *target = patch.clone() };
    let mut merged = target.as_object().cloned().unwrap_or_default();
    for (name, value) in members {
        match value {
            Value::Null => _ = merged.remove(name),
            _ => merge(merged.entry(name).or_insert(Value::Null), value),
        }
    }
    *target = merged.into();
}

#[cfg(test)]
mod tests {
    use foldgate_projection::{Limits, Origin, Registry, driver::changes_only_tags};

    use super::*;

    #[test]
    fn a_fold_has_the_known_labels_and_meta_after_every_update_and_no_earlier_ones() {
        let (rng, mut entries) = (&mut Rng::with_seed(1), Vec::new());
        let mut fold = Fold::new("s", Registry::built_in(), Limits::default());
        let (mut tags, mut most_labels, mut told_apart, mut cheap) = (Tags::default(), 0, 0, 0);
        for counter in 0..300 {
            let entry = LogEntry::new(None, update("note", rng).to_string());
            cheap += usize::from(changes_only_tags(entry.event.as_bytes()));
            entry.push_to(&mut fold, Origin::Stream(1, counter));
            entries.push(entry);
            told_apart += usize::from(tags.check(&fold).is_err());
            tags = Tags::of(&entries);
            tags.check(&fold).unwrap();
            most_labels = most_labels.max(tags.labels.len());
        }
        assert!(told_apart > 100 && (20..100).contains(&tags.refused));
        assert!(cheap > 250, "the keeper would fold for most of them");
        assert_eq!(most_labels, MOST_LABELS);
    }
}
