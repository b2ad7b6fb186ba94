//! Sessions that are old, with no wait for that.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Gateway, Redis, events::*, eventually};

pub const AN_HOUR: (&str, &str) = ("erase-after", "1h");
pub const ERASED: &str = "foldgate_erased_for_age_total";
/// In the request for the script that deletes a stream for its age.
pub const THE_SCRIPT: &[&str] = &["\r\nunchanged\r\n"];

/// Two of these differ only near the start, further back than any reader compares.
pub fn chat(question: &str) -> Vec<Value> {
    turn(question, &["word "; 70])
}

pub fn label() -> Value {
    event("session/update", json!({ "labels": { "pinned": true } }))
}

pub fn with_ids(session: &str, first: u64, events: &[Value]) -> Vec<Vec<String>> {
    let entry = |(event, id)| Redis::xadd(session, &format!("{id}-0"), None, event);
    events.iter().zip(first..).map(entry).collect()
}

impl Redis {
    /// Replaces the stream in one step, with ids from 1.
    pub fn recreate(&self, session: &str, events: &[Value]) {
        let delete = vec!["DEL".into(), Self::key(session)];
        self.atomically([delete].into_iter().chain(with_ids(session, 1, events)));
    }

    pub fn delete_index(&self) {
        self.atomically(self.index_keys().into_iter().map(|key| vec!["DEL".into(), key]));
    }

    pub fn records(&self) -> BTreeMap<String, Value> {
        let fields: BTreeMap<String, String> = match self.records_key() {
            Some(key) => self.run(&["HGETALL", &key]),
            None => BTreeMap::new(),
        };
        let records = fields.into_iter().filter(|(field, _)| !field.starts_with('!'));
        records.map(|(session, json)| (session, json.parse().unwrap())).collect()
    }

    /// No gateway may be running.
    pub fn change_record(&self, session: &str, change: impl FnOnce(&mut Value)) {
        let mut record = self.records().remove(session).unwrap();
        change(&mut record);
        self.run::<()>(&["HSET", &self.records_key().unwrap(), session, &record.to_string()]);
    }

    /// As if the index had seen every log two hours ago.
    pub fn age_index(&self) {
        for session in self.records().keys() {
            self.change_record(session, |it| it["arrival"]["at"] = minutes_ago(120).into());
        }
    }

    fn records_key(&self) -> Option<String> {
        self.index_keys().into_iter().find(|key| key.ends_with(":records"))
    }
}

impl Gateway {
    pub async fn until_swept(&self) {
        let is_swept = async || self.metric("foldgate_index_sweeps_total").await > 0.0;
        eventually("a sweep", async || is_swept().await.then_some(())).await;
    }

    /// Waits until the index has nothing that is an hour old, and checks that just these are left.
    pub async fn assert_keeps(&self, redis: &Redis, sessions: &[&str]) {
        self.until_swept().await;
        let is_young = |record: &Value| record["arrival"]["at"].as_u64() > Some(minutes_ago(60));
        let settled = async || Some(redis.records()).filter(|it| it.values().all(is_young));
        let records = eventually("the old sessions to go", settled).await;
        assert_eq!(Vec::from_iter(records.keys()), sessions);
        for session in sessions {
            assert!(!self.view(session, "").await.prompts().is_empty(), "{session}");
        }
    }
}
