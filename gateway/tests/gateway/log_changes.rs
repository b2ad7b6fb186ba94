//! The log changes underneath its viewers.

use serde_json::{Value, json};

use crate::support::{Gateway, Proxy, Redis, View, events::*, eventually};

/// `XADD`s with the ids `<millis>-1`, `<millis>-2` and so on.
fn with_ids(millis: u64, events: &[Value]) -> Vec<Vec<String>> {
    (1..)
        .zip(events)
        .map(|(counter, event)| Redis::xadd("s", &format!("{millis}-{counter}"), None, event))
        .collect()
}

fn command(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

const KEY: &str = "agent:s:events";

async fn assert_returning_viewer_gets(text: &str, gateway: &Gateway, view: View) {
    let mut stream = gateway.resume("s", "", view).await;
    stream.next().await;
    assert_eq!((&*stream.view.text(), stream.snapshots()), (text, vec!["stale-cursor"]));
}

#[tokio::test]
async fn a_recreated_key_gives_a_snapshot_whatever_its_ids() {
    for (millis, extra) in [(4, 0), (5, 0), (5, 1), (6, 0)] {
        let redis = Redis::start().await;
        let gateway = Gateway::on(&redis).await;
        redis.atomically(with_ids(5, &[token("old "), token("end ")]));
        let mut stream = gateway.stream("s", "").await;
        stream.until_text("old end ").await;
        let before = stream.view.clone();

        // With equal ids, even the last entry is the same as before.
        let events = [token("new "), token("end "), token("more")];
        redis.atomically(
            [vec![command(&["DEL", KEY])], with_ids(millis, &events[..2 + extra])].concat(),
        );
        let text = ["new end ", "new end more"][extra];
        stream.until_text(text).await;
        assert_eq!(stream.snapshots(), ["open", "log-changed"]);
        assert_returning_viewer_gets(text, &gateway, before).await;
    }
}

#[tokio::test]
async fn a_key_that_goes_away_gives_an_empty_view_that_can_fill_again() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let mut stream = gateway.stream("s", "").await;
    for removal in [&["DEL", KEY][..], &["PEXPIRE", KEY, "50"], &["FLUSHALL"]] {
        redis.append("s", &[token("here")]);
        stream.until_text("here").await;
        let before = stream.view.clone();
        redis.run::<()>(removal);
        assert_eq!(stream.next_of("snapshot").await.data["reason"], "log-changed");
        assert!(stream.view.nodes.is_empty());
        assert_returning_viewer_gets("", &gateway, before).await;
    }
}

#[tokio::test]
async fn a_key_of_another_type_is_shown_and_harms_no_other_session() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    redis.append("s", &[token("gone")]);
    let (mut stream, mut other) =
        (gateway.stream("s", "").await, gateway.stream("other", "").await);
    redis.run::<()>(&["SET", KEY, "text"]);
    redis.append("other", &[token("fine")]);
    other.until_text("fine").await;
    stream.until(|view| view.notices() == ["bad-event"]).await;
    assert_eq!(
        stream.view.data("notice")[0]["text"],
        "Skipped the session's key: it is not a stream."
    );
    assert_eq!(gateway.post("s", "", prompt("Hi").to_string()).await.status(), 409);

    redis.atomically([command(&["DEL", KEY]), Redis::xadd("s", "*", None, &token("back"))]);
    stream.until(|view| view.text() == "back" && view.notices().is_empty()).await;
}

#[tokio::test]
async fn a_trim_of_what_was_read_changes_nothing_until_a_cold_replica_reads_it() {
    let redis = Redis::start().await;
    let warm = Gateway::on(&redis).await;
    redis.append("s", &[prompt("first"), call("c"), token("a")]);
    let mut stream = warm.stream("s", "").await;
    stream.until_text("a").await;
    redis.run::<()>(&["XTRIM", KEY, "MAXLEN", "0"]);
    redis.append("s", &[result("c", "late"), token("b")]);
    stream.until_text("ab").await;
    assert_eq!((stream.view.notices(), stream.snapshots()), (vec![], vec!["open"]));

    let cold = Gateway::on(&redis).await;
    let mut moved = cold.resume("s", "", stream.view.clone()).await;
    moved.next().await;
    assert_eq!(
        (moved.view.notices(), moved.snapshots()),
        (vec!["history-trimmed"], vec!["stale-cursor"])
    );
    assert_eq!(moved.view.data("tool")[0]["result"]["text"], "late");
}

#[tokio::test]
async fn unread_entries_that_are_trimmed_away_leave_a_notice() {
    for numbered in [false, true] {
        let redis = Redis::start().await;
        let gateway = Gateway::on(&redis).await;
        let (events, _) = tokens("w", 0..6);
        let xadd = |seq: usize| Redis::xadd("s", "*", numbered.then_some(seq), &events[seq]);
        redis.atomically((0..2).map(xadd));
        let mut stream = gateway.stream("s", "").await;
        stream.until_text("w0 w1 ").await;
        redis.atomically((2..6).map(xadd).chain([command(&["XTRIM", KEY, "MAXLEN", "2"])]));
        stream.until_text("w4 w5 ").await;
        assert_eq!(stream.view.notices(), ["history-trimmed"]);
    }
}

#[tokio::test]
async fn bad_entries_share_a_notice_that_names_the_first_and_quotes_nothing() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[("max-event-size", "1KiB")]).await;
    redis.run::<()>(&["XADD", KEY, "1-1", "seq", "0", "event", "secret, not JSON"]);
    redis.run::<()>(&["XADD", KEY, "1-2", "seq", "1", "other", "secret"]);
    redis.append_numbered("s", 2, &prompt(&"secret".repeat(200)));
    redis.append_numbered("s", 3, &event("tool/call", json!({ "name": ["secret"] })));
    redis.append_numbered("s", 4, &prompt("fine"));
    let view = gateway.view("s", "").await;
    let notice =
        json!({ "code": "bad-event", "text": "Skipped entry 1-1: it is not JSON.", "count": 4 });
    assert_eq!((view.data("notice"), view.prompts()), (vec![&notice], vec!["fine"]));
    assert_eq!(gateway.metric("foldgate_bad_events_total").await, 4.0);
}

#[tokio::test]
async fn streams_outlast_a_restart_and_learn_what_it_lost() {
    let mut redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    redis.append("s", &[token("saved ")]);
    redis.append("whole", &[token("saved ")]);
    redis.run::<()>(&["SAVE"]);
    redis.append("s", &[token("lost")]);
    let (mut stream, mut whole) =
        (gateway.stream("s", "").await, gateway.stream("whole", "").await);
    stream.next_of("ping").await;

    redis.kill();
    assert_eq!(stream.next().await.data, json!({ "log": "unreachable" }));
    let refused = gateway.stream("new", "").await.next().await;
    assert_eq!(
        (&*refused.event, &refused.data["reason"], refused.retry.is_some()),
        ("end", &json!("unavailable"), true)
    );
    assert_eq!(gateway.get("/v1/sessions/s/view").await.status(), 503);
    assert_eq!(gateway.get("/readyz").await.status(), 200);
    assert_eq!(gateway.metric("foldgate_redis_up").await, 0.0);

    redis.restart().await;
    stream.until_text("saved ").await;
    assert_eq!(stream.next().await.data["log"], "ok");
    redis.append("whole", &[token("and more")]);
    whole.until_text("saved and more").await;
    assert_eq!(
        (stream.snapshots(), whole.snapshots()),
        (vec!["open", "log-changed"], vec!["open"])
    );
}

#[tokio::test]
async fn a_gateway_that_starts_before_redis_serves_once_it_is_there() {
    let mut redis = Redis::start().await;
    redis.kill();
    let gateway = Gateway::on(&redis).await;
    assert_eq!(gateway.get("/v1/sessions/s/view").await.status(), 503);
    redis.restart().await;
    eventually("a view", async || gateway.get("/v1/sessions/s/view").await.error_for_status().ok())
        .await;
}

#[tokio::test]
async fn streams_outlast_a_redis_that_stops_answering() {
    let redis = Redis::start().await;
    let proxy = Proxy::to(redis.port).await;
    let gateway = Gateway::start(&[("redis-url", &proxy.url()), ("redis-timeout", "1s")]).await;
    redis.append("s", &[token("one ")]);
    let mut stream = gateway.stream("s", "").await;
    stream.next_of("ping").await;

    proxy.set_black_hole(true);
    redis.append("s", &[token("two")]);
    assert_eq!(stream.next().await.data, json!({ "log": "unreachable" }));
    proxy.set_black_hole(false);
    stream.until_text("one two").await;
    assert_eq!(
        (stream.next().await.data["log"].clone(), stream.snapshots()),
        ("ok".into(), vec!["open"])
    );
}

#[tokio::test]
async fn ids_that_are_not_times_say_nothing_of_how_quiet_a_log_is() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    for (session, id) in [("counted", "7-0"), ("micros", "1790000000000000-0")] {
        redis.atomically([Redis::xadd(session, id, None, &prompt("Hi"))]);
        let ping = gateway.stream(session, "").await.next_of("ping").await;
        assert_eq!(ping.data, serde_json::json!({ "log": "ok" }));
    }
}

#[tokio::test]
async fn a_late_entry_is_not_carried_into_a_log_that_is_rewritten_during_the_load() {
    let redis = Redis::start().await;
    let proxy = Proxy::slow(redis.port, 256 << 10).await;
    let gateway = Gateway::start(&[("redis-url", &proxy.url()), ("max-gap-entries", "2")]).await;
    let write = |events: &[Value], order: &[usize]| {
        let xadd = |(counter, &seq): (u32, &usize)| {
            Redis::xadd("s", &format!("5-{counter}"), Some(seq), &events[seq])
        };
        let entries = (1..).zip(order).map(xadd);
        redis.atomically([command(&["DEL", KEY])].into_iter().chain(entries));
    };
    // Event 1 comes after the gap buffer has overflowed, so the load takes a second pass.
    let (mut old, _) = tokens("old", 0..5);
    old.push(prompt(&"slow".repeat(128 << 10)));
    write(&old, &[0, 2, 3, 4, 1, 5]);

    let (new, text) = tokens("new", 0..5);
    let rewrite = async {
        let has_read = || redis.run::<String>(&["INFO", "commandstats"]).contains("xrange");
        eventually("the first pass to begin", async || has_read().then_some(())).await;
        write(&new, &[0, 1, 2, 3, 4]);
    };
    let (view, ()) = tokio::join!(gateway.view("s", ""), rewrite);
    assert_eq!(view.text(), text);
}
