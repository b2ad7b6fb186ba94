//! `usage` in the activity stream. `src/index/record/billing_tests.rs` has the ways to read a log.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{
    Gateway, Redis,
    events::event,
    eventually,
    index::{INDEX, end, start},
    saved::lines,
};

fn reply(tokens: u64) -> Value {
    event("assistant/message", json!({ "content": "Hi", "usage": { "outputTokens": tokens } }))
}

fn turn(tokens: u64) -> [Value; 3] {
    [start(), reply(tokens), end("completed")]
}

/// Waits for this many entries, and gives each as its session, change and usage.
async fn bills(redis: &Redis, count: usize) -> Vec<String> {
    let entries = async || Some(redis.activity()).filter(|all| all.len() >= count);
    let entries = eventually("the entries", entries).await;
    let by_receipt: BTreeMap<_, _> = entries.iter().map(|it| (&it["receipt"], it)).collect();
    assert_eq!(by_receipt.len(), entries.len());
    entries.iter().map(|it| format!("{} {} {}", it["session"], it["change"], it["usage"])).collect()
}

#[tokio::test]
async fn a_turn_is_billed_once_through_a_purge_and_a_fork() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[INDEX]).await;
    gateway.until_list("", |_| true).await;
    gateway.append("s", &turn(1)).await;
    bills(&redis, 1).await;
    gateway.append("s", &turn(2)).await;
    gateway.purge("s").await;
    gateway.append("s", &turn(3)).await;
    bills(&redis, 3).await;
    gateway.copying("s", "fork").send().await.unwrap().error_for_status().unwrap();
    gateway.append("fork", &turn(4)).await;
    let wanted = [("s", 1), ("s", 2), ("s", 3), ("fork", 4)]
        .map(|(session, tokens)| format!(r#"{session} finished {{"outputTokens":{tokens}}}"#));
    assert_eq!(bills(&redis, 4).await, wanted);
}

#[tokio::test]
async fn runs_that_one_entry_ends_have_a_receipt_each() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[INDEX]).await;
    gateway.until_list("", |_| true).await;
    for writer in ["a", "b"] {
        let model = event("request/context", json!({ "model": writer }));
        let events = [event("run/claim", json!({ "beside": true })), start(), model, reply(7)];
        let query = format!("writer={writer}&index=0");
        gateway.post("s", &query, lines(&events)).await.error_for_status().unwrap();
    }
    gateway.append("s", &[end("aborted")]).await;
    assert_eq!(bills(&redis, 2).await, [r#"s finished {"outputTokens":7}"#; 2]);
    assert_eq!(Vec::from_iter(redis.activity().iter().map(|it| &it["model"])), ["a", "b"]);
}

#[tokio::test]
async fn a_change_whose_count_never_comes_is_announced_and_a_late_one_is_still_billed() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[INDEX]).await;
    gateway.until_list("", |_| true).await;
    let choice = json!({ "delta": { "content": "Hi" }, "finish_reason": "stop" });
    let chunks = [
        json!({ "id": "c", "choices": [choice] }),
        json!({ "id": "c", "choices": [], "usage": { "completion_tokens": 7 } }),
    ];
    gateway.append("late", &chunks[..1]).await;
    eventually("the change", async || redis.activity().pop()).await;
    gateway.append("late", &chunks[1..]).await;
    let all =
        eventually("the count", async || Some(redis.activity()).filter(|it| it.len() > 1)).await;
    let told =
        Vec::from_iter(all.iter().map(|it| (&*it["change"], it.get("usage").map(|it| &**it))));
    assert_eq!(told, [("finished", None), ("usage", Some(r#"{"outputTokens":7}"#))]);
}
