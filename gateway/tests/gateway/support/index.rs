//! Lists of sessions, and the activity stream.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Gateway, Redis, Stream, View, events::event, eventually};

pub const INDEX: (&str, &str) = ("index", "true");
pub const SHORT_LEASE: (&str, &str) = ("index-lease", "1s");

pub fn start() -> Value {
    event("turn/start", json!({}))
}

pub fn ask() -> Value {
    event("approval/asked", json!({ "id": "q" }))
}

pub fn end(reason: &str) -> Value {
    event("run/end", json!({ "reason": reason }))
}

impl Gateway {
    pub async fn list(&self, query: &str) -> View {
        View::of(&self.json(&format!("/v1/summaries/view?{query}")).await)
    }

    pub async fn live_list(&self, query: &str, view: View) -> Stream {
        Stream::open(self.request(&format!("/v1/summaries/stream?{query}")), view).await
    }

    /// Waits until the index is complete, and this list is as wanted.
    pub async fn until_list(&self, query: &str, wanted: impl Fn(&View) -> bool) -> View {
        eventually("the list", async || {
            let body: Value = self
                .get(&format!("/v1/summaries/view?{query}"))
                .await
                .error_for_status()
                .ok()?
                .json()
                .await
                .unwrap();
            Some(View::of(&body)).filter(|view| body["incomplete"].is_null() && wanted(view))
        })
        .await
    }

    pub async fn until_state(&self, session: &str, state: &str) {
        self.until_list("window=all", |list| list.summary(session)["state"] == state).await;
    }
}

impl Redis {
    /// Writes a log that is far older than any index, at this many milliseconds into 2020.
    pub fn append_old(&self, session: &str, time: u64, events: &[Value]) {
        let id = format!("{}-*", 1_577_836_800_000 + time);
        self.atomically(events.iter().map(|event| Self::xadd(session, &id, None, event)));
    }

    pub fn activity(&self) -> Vec<BTreeMap<String, String>> {
        let entries: Vec<(String, _)> = self.run(&["XRANGE", "foldgate:activity", "-", "+"]);
        entries.into_iter().map(|(_, fields)| fields).collect()
    }

    /// Each entry of the activity stream as `session change turn`.
    pub fn changes(&self) -> Vec<String> {
        self.activity()
            .iter()
            .map(|it| format!("{} {} {}", it["session"], it["change"], it["turn"]))
            .collect()
    }

    pub fn index_keys(&self) -> Vec<String> {
        self.run(&["KEYS", "foldgate:index:*"])
    }
}
