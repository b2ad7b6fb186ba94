//! What holds for every kind of log: each test here runs on Redis and on memory.

use serde_json::{Value, json};

use crate::support::{Gateway, Redis, events::*, pause};

macro_rules! on_every_log {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            const SETTINGS: &[(&str, &str)] = &[("ping-interval", "300ms"), ("gap-wait", "400ms"), ("linger", "200ms")];

            #[tokio::test]
            async fn on_memory() {
                super::$test(Gateway::start(SETTINGS).await).await;
            }

            #[tokio::test]
            async fn on_redis() {
                let redis = Redis::start().await;
                super::$test(Gateway::on_with(&redis, SETTINGS).await).await;
            }
        }
    )*};
}

on_every_log! {
    a_session_with_no_log_waits_and_then_streams,
    a_finished_session_gives_one_view_and_then_only_pings,
    tokens_are_appended_and_never_sent_twice,
    a_call_that_is_half_written_shows_at_once,
    a_retried_post_changes_nothing,
    a_hole_holds_back_later_events_until_it_is_filled,
    a_hole_that_stays_is_shown_and_later_repaired,
    earlier_history_arrives_as_a_patch_while_the_tail_streams,
    an_idle_session_is_evicted_and_resumes_with_a_patch,
    a_large_value_is_previewed_while_it_streams,
    sessions_are_listed,
    a_slow_cadence_merges_tokens_but_not_outcomes,
}

async fn a_session_with_no_log_waits_and_then_streams(gateway: Gateway) {
    let mut stream = gateway.stream("s", "").await;
    assert_eq!(
        stream.next().await.data,
        json!({ "position": 0, "reason": "open", "hasEarlier": false, "nodes": [] })
    );
    assert_eq!(stream.next().await.data, json!({ "log": "ok" }));

    gateway.append("s", &turn("Hi", &["Hel", "lo"])).await;
    stream.until(|view| view.data("turn").len() == 1).await;
    assert_eq!((stream.view.prompts(), &*stream.view.text()), (vec!["Hi"], "Hello"));
    assert_eq!(stream.view.nodes, gateway.view("s", "").await.nodes);
    assert_eq!(stream.snapshots(), ["open"]);
}

async fn a_finished_session_gives_one_view_and_then_only_pings(gateway: Gateway) {
    gateway.append("s", &turn("Hi", &["Hello"])).await;
    let mut stream = gateway.stream("s", "").await;
    assert_eq!(stream.next().await.event, "snapshot");
    assert_eq!(stream.view.data("run")[0]["state"], "idle");
    let mut quiet = Vec::new();
    for _ in 0..3 {
        quiet.push(stream.next().await.data["quietMs"].as_u64().expect("a ping"));
    }
    assert!(quiet[2] >= quiet[0] + 500, "{quiet:?}");
}

async fn tokens_are_appended_and_never_sent_twice(gateway: Gateway) {
    let mut stream = gateway.stream("s", "cadence=0").await;
    let mut text = String::new();
    for piece in ["alpha ", "beta ", "gamma"] {
        gateway.append("s", &[token(piece)]).await;
        text += piece;
        stream.until_text(&text).await;
    }
    let append = json!([{ "op": "append", "key": "assistant:0", "path": "/data/blocks/0/text", "text": "gamma" }]);
    assert_eq!(stream.frames.last().unwrap().data["ops"], append);

    gateway.append("s", &[event("assistant/message", json!({ "content": text }))]).await;
    stream.until(|view| view.data("assistant")[0]["status"] == "complete").await;
    assert_eq!(String::from_utf8_lossy(&stream.bytes).matches("alpha").count(), 1);
}

fn arguments(text: &str) -> Value {
    let chunk = json!({ "type": "tool-call-delta", "index": 0, "id": "c", "name": "write", "argumentsDelta": text });
    event("assistant/chunk", json!({ "chunk": chunk }))
}

async fn a_call_that_is_half_written_shows_at_once(gateway: Gateway) {
    gateway.append("s", &[arguments("{\"pa"), arguments("th\":")]).await;
    let mut stream = gateway.stream("s", "").await;
    stream.next().await;
    let card = stream.view.data("tool")[0];
    assert_eq!((&card["status"], &card["arguments"]), (&json!("preparing"), &json!("{\"path\":")));
}

async fn post_from(gateway: &Gateway, seq: usize, events: &[Value]) {
    let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
    gateway.post("s", &format!("seq={seq}"), lines).await.error_for_status().unwrap();
}

async fn a_retried_post_changes_nothing(gateway: Gateway) {
    let (events, text) = tokens("w", 0..6);
    post_from(&gateway, 0, &events[..4]).await;
    post_from(&gateway, 2, &events[2..]).await;
    let view = gateway.view("s", "").await;
    assert_eq!((view.text(), view.position), (text, 6));
    assert_eq!(gateway.metric("foldgate_repeated_events_total").await, 2.0);
}

async fn a_hole_holds_back_later_events_until_it_is_filled(gateway: Gateway) {
    let (events, text) = tokens("w", 0..5);
    let mut stream = gateway.stream("s", "").await;
    post_from(&gateway, 0, &events[..2]).await;
    stream.until_text("w0 w1 ").await;
    let numbered = |seq: usize| {
        let mut event = events[seq].clone();
        event["seq"] = seq.into();
        event
    };
    gateway.append("s", &[4, 3, 2].map(numbered)).await;
    stream.next_of("patch").await;
    assert_eq!((stream.view.text(), stream.snapshots()), (text, vec!["open"]));
}

async fn a_hole_that_stays_is_shown_and_later_repaired(gateway: Gateway) {
    let (events, text) = tokens("w", 0..5);
    let mut stream = gateway.stream("s", "").await;
    post_from(&gateway, 0, &events[..2]).await;
    post_from(&gateway, 4, &events[4..]).await;
    stream.until_text("w0 w1 w4 ").await;
    let notice = stream.view.data("notice")[0];
    assert_eq!(
        (&notice["code"], &notice["from"], &notice["to"]),
        (&json!("gap"), &json!(2), &json!(3))
    );

    post_from(&gateway, 2, &events[2..4]).await;
    stream.until_text(&text).await;
    assert_eq!((stream.view.notices(), stream.snapshots()), (vec![], vec!["open", "gap-repaired"]));
}

async fn earlier_history_arrives_as_a_patch_while_the_tail_streams(gateway: Gateway) {
    let rows = |range: std::ops::Range<usize>| {
        range.map(|row| prompt(&row.to_string())).collect::<Vec<_>>()
    };
    gateway.append("s", &[vec![call("old")], rows(0..48)].concat()).await;
    let mut whole = gateway.stream("s", "window=50").await;
    gateway.append("s", &rows(48..52)).await;
    whole.until(|view| view.prompts().len() == 52).await;

    let mut paged = gateway.stream("s", "window=50").await;
    paged.next().await;
    assert_eq!((paged.view.prompts()[0], paged.view.has_earlier), ("2", true));
    gateway.append("s", &[result("old", "done"), prompt("52")]).await;
    paged.until(|view| view.prompts().len() == 51).await;
    assert!(paged.view.data("tool").is_empty());

    let mut paged = gateway.resume("s", "window=60", paged.view).await;
    gateway.append("s", &rows(53..54)).await;
    assert_eq!(paged.next().await.data["hasEarlier"], false);
    for stream in [&mut whole, &mut paged] {
        stream.until(|view| view.prompts().len() == 54).await;
        assert_eq!(stream.view.data("tool")[0]["result"]["text"], "done");
        assert_eq!(stream.view.nodes, gateway.view("s", "window=all").await.nodes);
    }
    assert!(paged.snapshots().is_empty());
}

async fn an_idle_session_is_evicted_and_resumes_with_a_patch(gateway: Gateway) {
    gateway.append("s", &[token("one ")]).await;
    let mut streams = [gateway.stream("s", "").await, gateway.stream("s", "").await];
    streams[0].next().await;
    assert_eq!(gateway.metric("foldgate_sessions").await, 1.0);
    let view = streams[0].view.clone();
    drop(streams);
    gateway.until_metric("foldgate_sessions", 0.0).await;
    gateway.until_metric("foldgate_session_memory_bytes", 0.0).await;

    gateway.append("s", &[token("two")]).await;
    let mut stream = gateway.resume("s", "", view).await;
    assert_eq!((&*stream.next().await.event, &*stream.view.text()), ("patch", "one two"));
}

async fn a_large_value_is_previewed_while_it_streams(gateway: Gateway) {
    let mut stream = gateway.stream("s", "").await;
    let piece = "€".repeat(6000);
    for size in [18_000, 36_000] {
        gateway.append("s", &[arguments(&piece)]).await;
        stream
            .until(|view| {
                view.nodes
                    .get("tool:c")
                    .is_some_and(|node| node["truncated"]["/data/arguments"] == size)
            })
            .await;
    }
    assert_eq!(stream.frames.last().unwrap().data["ops"].as_array().unwrap().len(), 1);
    assert_eq!(stream.view.data("tool")[0]["arguments"], "€".repeat(5461));
    let whole = gateway.json("/v1/sessions/s/nodes/tool:c").await;
    assert_eq!(
        (&whole["data"]["arguments"], &whole["truncated"]),
        (&json!(piece.repeat(2)), &Value::Null)
    );
}

async fn sessions_are_listed(gateway: Gateway) {
    for session in ["b", "a:1@x"] {
        gateway.append(session, &[prompt("Hi")]).await;
    }
    gateway.view("never-written", "").await;
    assert_eq!(gateway.json("/v1/sessions").await, json!({ "sessions": ["a:1@x", "b"] }));
}

async fn a_slow_cadence_merges_tokens_but_not_outcomes(gateway: Gateway) {
    let (events, text) = tokens("w", 0..30);
    let mut stream = gateway.stream("s", "cadence=1000").await;
    let began = std::time::Instant::now();
    for event in events {
        gateway.append("s", &[event]).await;
        pause(10).await;
    }
    gateway.append("s", &[call("c")]).await;
    stream.until(|view| view.data("tool").len() == 1).await;
    let patches = stream.frames.iter().filter(|frame| frame.event == "patch").count() as u64;
    assert!(patches <= 2 + began.elapsed().as_secs(), "{patches} patches");
    assert_eq!(stream.view.text(), text);
}
