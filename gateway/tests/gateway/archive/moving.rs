//! A move waits for those who need the stream, hurries for a log that would expire, and frees a full Redis.

use serde_json::json;

use super::site::Store;
use crate::support::{Redis, events::*, eventually, saved::lines, tokens::status};

type Entries = Vec<(String, Vec<String>)>;

#[tokio::test]
async fn a_consumer_group_gets_every_entry() {
    let store = Store::directory();
    let site = store.site().await;
    let (gateway, key) = (site.gateway(&[("archive-size", "16 KiB")]).await, Redis::key("s"));
    let read = |count: &str, from: &str| {
        let command = ["XREADGROUP", "GROUP", "g", "me", "COUNT", count, "STREAMS", &key, from];
        site.redis.run::<Vec<(String, Entries)>>(&command).remove(0).1
    };
    site.redis.run::<()>(&["XGROUP", "CREATE", &key, "g", "0", "MKSTREAM"]);
    let (events, text) = tokens(&"w".repeat(200), 0..360);
    site.redis.append("s", &events);
    gateway.until_metric("foldgate_archive_held_logs", 1.0).await;
    assert_eq!(site.length("s"), 360);

    let first = read("100", ">");
    for (id, _) in &first[..60] {
        site.redis.run::<()>(&["XACK", &key, "g", id]);
    }
    eventually("a trim", async || (site.length("s") <= 300).then_some(())).await;
    assert_eq!(read("100", "0"), first[60..]);
    let rest = read("1000", ">");
    assert_eq!(rest.len(), 260);
    for (id, _) in first.iter().chain(&rest) {
        site.redis.run::<()>(&["XACK", &key, "g", id]);
    }
    site.until_archived("s").await;
    gateway.until_metric("foldgate_archive_held_logs", 0.0).await;
    assert_eq!(gateway.view("s", "").await.text(), text);
}

#[tokio::test]
async fn a_log_that_would_expire_moves_first_even_if_a_group_still_needs_it() {
    let store = Store::directory();
    let site = store.site().await;
    let gateway = site.gateway(&[("archive-after", "1h")]).await;
    for session in ["s", "grouped"] {
        site.redis.append(session, &turn("Hi", &["Hello"]));
    }
    site.redis.run::<()>(&["XGROUP", "CREATE", &Redis::key("grouped"), "g", "0"]);
    gateway.until_list("", |list| list.nodes.len() == 2).await;
    for session in ["s", "grouped"] {
        site.redis.run::<()>(&["EXPIRE", &Redis::key(session), "12"]);
    }
    gateway.until_metric("foldgate_archived_entries_total", 14.0).await;
    site.until_archived("s").await;
    assert_eq!(site.length("grouped"), 7);
    for session in ["s", "grouped"] {
        assert_eq!(gateway.view(session, "").await.text(), "Hello");
        site.redis.run::<()>(&["PEXPIREAT", &Redis::key(session), "1"]);
        assert_eq!(site.run(&["export", session]).stdout.lines().count(), 7);
    }
}

#[tokio::test]
async fn a_live_run_still_finds_its_own_entries_and_a_stop() {
    let store = Store::directory();
    let site = store.site().await;
    let gateway = site.gateway(&[("archive-size", "16 KiB")]).await;
    site.redis.append("s", &tokens("old", 0..10).0);
    let opening = lines(&[event("run/claim", json!({})), prompt("Hi")]);
    let reply = gateway.post("s", "writer=w&index=0", opening).await;
    let last = reply.headers()["foldgate-last-entry"].to_str().unwrap().to_owned();
    site.redis.append("s", &[event("run/end", json!({ "reason": "aborted" }))]);
    site.redis.append("s", &vec![result("c", &"x".repeat(20_000)); 9]);

    eventually("a trim", async || (site.length("s") < 22).then_some(())).await;
    let progress =
        gateway.json(&format!("/v1/sessions/s/progress?writer=w&index=1&from={last}")).await;
    assert_eq!((&progress["next"], &progress["stopped"]), (&json!(2), &json!(true)));
    let ending = event("run/end", json!({ "reason": "aborted", "own": true }));
    gateway.post("s", "writer=w&index=2", ending.to_string()).await.error_for_status().unwrap();
    site.until_archived("s").await;
}

#[tokio::test]
async fn a_claim_stays_in_redis_while_its_key_is_taken() {
    let store = Store::directory();
    let site = store.site().await;
    let claim = event("run/claim", json!({ "key": "k" }));
    for (session, minutes) in [("taken", 9), ("free", 12)] {
        let events = [prompt("Before"), prompt("Hi"), claim.clone(), token("One"), token("Two")];
        let id = |nth| format!("{}-{nth}", minutes_ago(minutes));
        let entry = |(nth, event)| Redis::xadd(session, &id(nth), None, event);
        site.redis.atomically(events.iter().enumerate().map(entry));
    }
    let gateway = site.gateway(&[("stall-after", "1s")]).await;
    site.until_archived("free").await;
    eventually("a trim", async || (site.length("taken") < 5).then_some(())).await;
    assert_eq!(site.length("taken"), 3);

    for (session, is_duplicate) in [("taken", true), ("free", false)] {
        let reply = gateway.post(session, "writer=w&index=0", claim.to_string()).await;
        let from = reply.headers()["foldgate-last-entry"].to_str().unwrap();
        let path = format!("/v1/sessions/{session}/progress?writer=w&index=0&from={from}");
        assert_eq!(gateway.json(&path).await["duplicate"], is_duplicate);
    }
}

#[tokio::test]
async fn each_of_several_runs_and_lanes_keeps_its_entries_until_it_ends() {
    let store = Store::directory();
    let site = store.site().await;
    let gateway = site.gateway(&[]).await;
    let write = async |writer: &str, index: u64, event: serde_json::Value| {
        let query = format!("writer={writer}&index={index}");
        gateway.post("s", &query, event.to_string()).await.error_for_status().unwrap();
    };
    let until_length = async |length| {
        eventually("a trim", async || (site.length("s") <= length).then_some(())).await;
        assert_eq!(site.length("s"), length);
    };
    let own_end = || event("run/end", json!({ "reason": "completed", "own": true }));
    site.redis.append("s", &tokens("old", 0..10).0);
    write("a", 0, event("run/claim", json!({}))).await;
    write("b", 0, event("run/claim", json!({ "beside": true }))).await;
    write("lane", 0, event("run/claim", json!({ "within": "b" }))).await;
    until_length(3).await;

    // Ending another's run does not end one's own.
    write("b", 1, event("run/end", json!({ "reason": "aborted", "writer": "a" }))).await;
    write("a", 1, own_end()).await;
    until_length(4).await;
    write("lane", 1, own_end()).await;
    write("b", 2, own_end()).await;
    site.until_archived("s").await;
}

#[tokio::test]
async fn a_new_stream_that_begins_as_the_old_one_did_loses_nothing() {
    let store = Store::directory();
    let site = store.site().await;
    let gateway = site.gateway(&[]).await;
    for (round, answer) in ["one ", "two ", "two "].into_iter().enumerate() {
        let events = turn("Hi", &[answer]).into_iter().zip(1..);
        let entries = events.map(|(event, id)| Redis::xadd("s", &format!("{id}-0"), None, &event));
        site.redis.atomically([vec!["DEL".into(), Redis::key("s")]].into_iter().chain(entries));
        site.until_archived("s").await;
        assert_eq!(site.run(&["export", "s"]).stdout.lines().count(), 7 * (round + 1));
    }
    let view = gateway.view("s", "").await;
    assert_eq!(
        (view.prompts(), view.text(), view.notices()),
        (vec!["Hi"; 3], "one two two ".into(), vec![])
    );
}

#[tokio::test]
async fn nor_does_one_after_a_move_by_the_last_release_or_after_a_stream_of_one_entry() {
    let store = Store::directory();
    let site = store.site().await;
    let begin_with = |events: &[_]| {
        let entry = |(event, id)| Redis::xadd("s", &format!("{id}-0"), None, event);
        let entries = events.iter().zip(1..).map(entry);
        site.redis.atomically([vec!["DEL".into(), Redis::key("s")]].into_iter().chain(entries));
    };
    let notes = || site.redis.run::<Vec<String>>(&["KEYS", "*:left"]);
    let mut gateway = site.gateway(&[]).await;
    begin_with(&[prompt("Hi"), token("one ")]);
    site.until_archived("s").await;
    site.redis.run::<()>(&["DEL", &notes()[0]]);
    gateway.restart().await;
    gateway.view("s", "").await;

    begin_with(&[prompt("Hi")]);
    gateway.until_metric("foldgate_archived_entries_total", 1.0).await;
    site.redis.run::<()>(&["DEL", &Redis::key("s"), &notes()[0]]);
    gateway.restart().await;
    gateway.view("s", "").await;

    begin_with(&[prompt("Hi"), token("two")]);
    site.until_archived("s").await;
    assert_eq!(site.run(&["export", "s"]).stdout.lines().count(), 5);
}

#[tokio::test]
async fn moves_and_erasures_free_a_full_redis() {
    let store = Store::directory();
    let site = store.site().await;
    let first = site.gateway(&[("archive-after", "1h"), ("checkpoint-every", "1")]).await;
    site.redis.append("s", &turn("Hi", &["Hello"]));
    site.redis.append("t", &turn("secret", &["secret"]));
    let has_checkpoint =
        async || site.redis.run::<bool>(&["EXISTS", "foldgate:t:checkpoint"]).then_some(());
    eventually("a checkpoint", has_checkpoint).await;
    site.redis.set_full(true);
    assert_eq!(status(first.erasing("t")).await, 204);
    assert!(!site.holds("secret").await);
    drop(first);

    let gateway = site.gateway(&[]).await;
    site.until_archived("s").await;
    assert_eq!(gateway.view("s", "").await.text(), "Hello");
    gateway.until_list("", |list| list.ids() == ["s"]).await;
}

#[tokio::test]
async fn a_large_log_moves_where_redis_gives_no_sizes() {
    let store = Store::directory();
    let site =
        store.site_on(Redis::start_with(&["user default on nopass ~* +@all -memory"]).await).await;
    let gateway = site.gateway(&[("archive-after", "1h"), ("archive-size", "16 KiB")]).await;
    site.redis.append("small", &turn("Hi", &["Hello"]));
    let (events, text) = tokens(&"w".repeat(200), 0..100);
    site.redis.append("s", &events);
    eventually("a trim", async || (site.length("s") < 50).then_some(())).await;
    assert_eq!((gateway.view("s", "").await.text(), site.length("small")), (text, 7));
}
