//! Entries that name their writer, from Redis and over HTTP.

use serde_json::{Value, json};

use crate::support::{Gateway, Redis, events::*};

fn write(redis: &Redis, writer: &str, index: u64, event: &Value) {
    let (key, index, event) = (Redis::key("s"), index.to_string(), event.to_string());
    redis.run::<()>(&["XADD", &key, "*", "writer", writer, "index", &index, "event", &event]);
}

/// Gives the id of the last entry.
async fn post(gateway: &Gateway, query: &str, events: &[Value]) -> String {
    let response = gateway.post("s", query, json!(events).to_string()).await;
    assert_eq!(response.status(), 200);
    response.headers()["foldgate-last-entry"].to_str().unwrap().into()
}

#[tokio::test]
async fn a_writers_hole_holds_everybody_then_shows_and_is_repaired() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[("gap-wait", "50ms")]).await;
    let mut stream = gateway.stream("s", "").await;
    write(&redis, "a", 0, &prompt("a0"));
    write(&redis, "a", 2, &prompt("a2"));
    post(&gateway, "writer=b&index=0", &[prompt("b0"), prompt("b1")]).await;
    post(&gateway, "writer=b&index=1", &[prompt("b1")]).await;
    stream.until(|view| view.prompts() == ["a0", "a2", "b0", "b1"]).await;
    assert_eq!(stream.view.data("notice")[0]["writer"], "a");

    write(&redis, "a", 1, &prompt("a1"));
    stream.until(|view| view.prompts() == ["a0", "a1", "a2", "b0", "b1"]).await;
    assert!(stream.view.notices().is_empty());
    let digest = gateway.json("/v1/sessions/s/digest").await;
    assert_eq!([&digest["events"], &digest["next"]], [5, 0]);
}

#[tokio::test]
async fn after_a_stray_number_tokens_come_as_patches() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    redis.append_numbered("s", 0, &token("0"));
    redis.append_numbered("s", 1_790_000_000_000, &json!({ "type": "heartbeat" }));
    let mut stream = gateway.stream("s", "cadence=0").await;
    let mut text = "0".to_owned();
    for seq in 1..20 {
        redis.append_numbered("s", seq, &token("x"));
        text.push('x');
        stream.until_text(&text).await;
    }
    assert_eq!((stream.snapshots(), stream.view.notices()), (vec!["open"], vec!["stray"]));
}

#[tokio::test]
async fn progress_tells_a_writer_what_is_missing_and_of_a_stop_that_is_for_it() {
    let redis = Redis::start().await;
    for gateway in [Gateway::start(&[]).await, Gateway::on(&redis).await] {
        let end = |data| [event("run/end", data)];
        post(&gateway, "", &end(json!({ "reason": "aborted" }))).await;
        let from = post(&gateway, "writer=a&index=0", &[prompt("Hi"), token("One")]).await;
        let path = format!("/v1/sessions/s/progress?writer=a&index=1&from={from}");
        post(&gateway, "writer=a&index=2", &[token("Two")]).await;
        post(&gateway, "writer=a&index=4", &[token("Four")]).await;
        post(&gateway, "writer=b&index=0", &end(json!({ "reason": "aborted", "own": true }))).await;
        post(&gateway, "writer=c&index=3", &end(json!({ "reason": "aborted" }))).await;
        let from_start = gateway.json("/v1/sessions/s/progress?writer=a&index=0&from=0-1").await;
        assert_eq!(
            from_start,
            json!({ "next": 3, "stopped": false, "erased": false, "duplicate": false })
        );
        post(&gateway, "", &end(json!({ "reason": "error", "turn": 1 }))).await;
        assert_eq!(
            gateway.json(&path).await,
            json!({ "next": 3, "stopped": false, "erased": false, "duplicate": false })
        );
        post(&gateway, "", &end(json!({ "reason": "aborted" }))).await;
        assert_eq!(gateway.json(&path).await["stopped"], true);
    }
}

#[tokio::test]
async fn bad_writer_parameters_are_named_and_append_nothing() {
    let gateway = Gateway::start(&[]).await;
    for (query, cause) in [
        ("writer=a", "only go together"),
        ("index=0", "only go together"),
        ("writer=a%20b&index=0", "1 to 64 characters"),
        ("writer=a&index=-1", "parameter `index`"),
        ("writer=a&index=9007199254740992", "`index` must keep every number below 2^53"),
        ("writer=a&index=0&seq=0", "cannot be given with `writer`"),
    ] {
        let response = gateway.post("s", query, prompt("Hi").to_string()).await;
        assert_eq!(response.status(), 400);
        let problem = response.text().await.unwrap();
        assert!(problem.contains(cause), "{query}: {problem}");
    }
    assert_eq!(gateway.view("s", "").await.position, 0);
}
