//! Edits of a conversation as viewers get them, and what a gateway says of events that it cannot read.

use serde_json::{Value, json};

use crate::support::{Gateway, Redis, events::*, saved::*};

fn named_prompt(id: &str, text: &str) -> Value {
    event("user/message", json!({ "id": id, "content": text }))
}

#[tokio::test]
async fn a_rewind_is_a_patch_on_every_replica_and_its_rows_are_gone_from_every_route() {
    let redis = Redis::start().await;
    let (one, other) = (Gateway::on(&redis).await, Gateway::on(&redis).await);
    redis.append("s", &["a", "b", "c", "d", "e"].map(|id| named_prompt(id, id)));
    let mut stream = one.stream("s", "window=2").await;
    stream.next().await;
    let before = stream.view.clone();
    assert_eq!(before.prompts(), ["d", "e"]);

    redis.append("s", &[event("chat/rewind", json!({ "from": "d" }))]);
    stream.next_of("patch").await;
    assert_eq!(stream.view.prompts(), ["b", "c"]);
    let mut resumed = other.resume("s", "window=2", before).await;
    assert_eq!(resumed.next().await.event, "patch");
    assert_eq!(resumed.view.nodes, stream.view.nodes);

    redis.append("s", &[event("chat/delete", json!({ "id": "a" }))]);
    assert_eq!(other.view("s", "window=all").await.prompts(), ["b", "c"]);
    for (key, status) in [("user:a", 404), ("user:c", 200), ("user:d", 404)] {
        assert_eq!(one.get(&format!("/v1/sessions/s/nodes/{key}")).await.status(), status);
    }
}

#[tokio::test]
async fn the_setting_keeps_prompts_that_share_an_id() {
    let log = [named_prompt("u", "One"), token("First"), named_prompt("u", "Two")];
    for (setting, prompts) in [("rewind", &["Two"][..]), ("append", &["One", "Two"])] {
        let gateway = Gateway::start(&[("repeated-prompt", setting)]).await;
        gateway.append("s", &log).await;
        assert_eq!(gateway.view("s", "").await.prompts(), prompts);
    }
}

#[tokio::test]
async fn the_ping_and_the_view_count_unclaimed_events_if_there_are_any() {
    let gateway = Gateway::start(&[]).await;
    gateway.append("known", &[prompt("Hi")]).await;
    gateway.append("unknown", &[json!({ "type": "strange" }), event("app/own", json!({}))]).await;
    for (session, count) in [("known", None), ("unknown", Some(&json!(2)))] {
        let view = gateway.json(&format!("/v1/sessions/{session}/view")).await;
        let ping = gateway.stream(session, "").await.next_of("ping").await;
        assert_eq!([view.get("unclaimed"), ping.data.get("unclaimed")], [count; 2]);
    }
}

#[tokio::test]
async fn pythons_nan_is_taken_over_http_and_published_once() {
    let gateway = Gateway::start(&[]).await;
    let line = r#"{"type": "data-mean", "data": [NaN, -Infinity, "NaN"]}"#;
    gateway.post("posted", "", format!("{line}\n")).await.error_for_status().unwrap();
    let file = SavedFile::new(format!("{line}\n"));
    file.publish("published", &gateway.url("/"), &[]).succeeds_saying("published 1 event");
    file.publish("published", &gateway.url("/"), &[]).succeeds_saying("published 0 events");
    for session in ["posted", "published"] {
        let view = gateway.view(session, "").await;
        assert_eq!(view.data("custom")[0]["value"], json!([null, null, "NaN"]));
    }
}
