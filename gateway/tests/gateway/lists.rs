//! Lists of sessions: filters, windows, cursors and pages.

use serde_json::json;

use crate::support::{Gateway, Redis, View, events::*, index::*, tokens::*, users::*};

/// `a:0` is the oldest and `a:9` the newest. The odd ones wait.
async fn with_ten(settings: &[(&str, &str)]) -> (Redis, Gateway) {
    let redis = Redis::start().await;
    for number in 0..10 {
        let events = if number % 2 == 1 { vec![start(), ask()] } else { vec![prompt("Hi")] };
        redis.append_old(&format!("a:{number}"), number, &events);
    }
    let gateway = Gateway::on_with(&redis, &[&[INDEX], settings].concat()).await;
    gateway.until_metric("foldgate_index_sweeps_total", 1.0).await;
    // A sweep is counted only once lists have all that it found.
    let token = sign(json!({ "sessions": ["a:*"] }));
    let list = gateway.json(&format!("/v1/summaries/view?token={token}")).await;
    assert!(
        list["incomplete"].is_null() && list["nodes"].as_array().unwrap().len() == 10,
        "{list}"
    );
    (redis, gateway)
}

#[tokio::test]
async fn a_list_keeps_its_floor_fills_its_window_and_pages_back() {
    let (redis, gateway) = with_ten(&[]).await;
    let mut list = gateway.live_list("prefix=a:&window=3", View::default()).await;
    list.until(|list| list.ids() == ["a:7", "a:8", "a:9"] && list.has_earlier).await;
    redis.append("a:0", &[prompt("Again")]);
    list.until(|list| list.ids() == ["a:7", "a:8", "a:9", "a:0"]).await;
    redis.run::<()>(&["DEL", &Redis::key("a:8"), &Redis::key("a:9")]);
    list.until(|list| list.ids() == ["a:6", "a:7", "a:0"]).await;
    assert_eq!(list.snapshots(), ["open"]);

    let mut same = gateway.live_list("prefix=a:&window=1", list.view.clone()).await;
    assert_eq!(same.next().await.data, json!({ "position": 0, "hasEarlier": true, "ops": [] }));
    let mut more = gateway.live_list("prefix=a:&window=7", list.view.clone()).await;
    more.next().await;
    assert_eq!(more.view.ids(), ["a:2", "a:3", "a:4", "a:5", "a:6", "a:7", "a:0"]);
    redis.run::<()>(&["DEL", &Redis::key("a:1")]);
    more.until(|list| !list.has_earlier).await;
    let fresh = gateway.list("prefix=a:").await;
    assert_eq!((&more.view.nodes, &more.view.cursor), (&fresh.nodes, &fresh.cursor));
}

#[tokio::test]
async fn the_feed_of_what_needs_a_person_gains_and_loses_rows_with_their_state() {
    let (redis, gateway) = with_ten(&[]).await;
    let mut feed = gateway.live_list("state=waiting,failed&window=2", View::default()).await;
    feed.until(|list| list.ids() == ["a:7", "a:9"]).await;
    redis.append("a:9", &[end("aborted")]);
    feed.until(|list| list.ids() == ["a:5", "a:7"]).await;
    redis.append("a:0", &[start(), end("error")]);
    feed.until(|list| list.ids() == ["a:5", "a:7", "a:0"]).await;
}

#[tokio::test]
async fn a_token_may_name_sessions_singly_or_by_any_prefix() {
    let (redis, gateway) = with_ten(&[WITH_SECRET]).await;
    for (time, session) in (20..).zip(["team-1", "team-2:x", "teams", "b:1"]) {
        redis.append_old(session, time, &[prompt("Hi")]);
    }
    let token = sign(json!({ "sessions": ["a:3", "a:missing", "team-*", "b:*", "b:1"] }));
    let mut list = gateway.live_list(&format!("token={token}&window=4"), View::default()).await;
    list.until(|list| list.ids() == ["a:3", "team-1", "team-2:x", "b:1"] && !list.has_earlier)
        .await;
    let newest = gateway.list(&format!("token={token}&window=2")).await;
    assert_eq!((newest.ids(), newest.has_earlier), (vec!["team-2:x", "b:1"], true));
    assert_eq!(gateway.list(&format!("token={token}&prefix=a:")).await.ids(), ["a:3"]);
    assert_eq!(gateway.list(&format!("token={token}&prefix=team-2:")).await.ids(), ["team-2:x"]);
    let ids = gateway.json(&format!("/v1/sessions?token={token}")).await;
    assert_eq!(ids, json!({ "sessions": ["a:3", "b:1", "team-1", "team-2:x"] }));
}

#[tokio::test]
async fn many_sessions_of_one_instant_are_listed_and_paged_without_a_scan() {
    let redis = Redis::start_with(&[&format!("{} -scan", documented_user(1))]).await;
    let mut ids: Vec<_> = (0..1200).map(|number| format!("u|{}:{number}", number % 3)).collect();
    redis.atomically(ids.iter().map(|id| Redis::xadd(id, "1577836800000-0", None, &prompt("Hi"))));
    ids.sort();
    let gateway = Gateway::on_with(&redis, &[INDEX]).await;
    let mut early = gateway.live_list("window=5", View::default()).await;
    assert_eq!(gateway.until_list("window=all", |_| true).await.ids(), ids);
    early.until(|list| list.ids() == ids[1195..]).await;

    // The keeper may sweep at any moment, so another replica pages, as a user that may not scan.
    let url = format!("redis://{LOGIN}@127.0.0.1:{}", redis.port);
    let small =
        Gateway::start(&[("redis-url", &url), INDEX, ("max-session-memory", "100 KiB")]).await;
    let first = small.json("/v1/sessions").await;
    let page = [("page", first["next"].as_str().unwrap())];
    let second = small.request("/v1/sessions").query(&page).send().await.unwrap();
    assert_eq!(first["sessions"], json!(ids[..1000]));
    assert_eq!(
        second.json::<serde_json::Value>().await.unwrap(),
        json!({ "sessions": ids[1000..] })
    );

    assert_refused(small.request("/v1/summaries/view?window=all"), 503, "max-session-memory").await;
    assert_eq!(small.list("").await.ids(), ids[1150..]);
}

#[tokio::test]
async fn with_no_redis_the_index_is_on() {
    let gateway = Gateway::start(&[]).await;
    let mut list = gateway.live_list("prefix=a:", View::default()).await;
    for session in ["b:1", "a:1"] {
        gateway.append(session, &[prompt("Hi"), start()]).await;
    }
    list.until(|list| list.summary("a:1")["state"] == "running").await;
    gateway.append("a:1", &[ask()]).await;
    list.until(|list| list.summary("a:1")["state"] == "waiting").await;
    assert_eq!(list.view.ids(), ["a:1"]);
    assert_eq!(gateway.list("state=running").await.ids(), ["b:1"]);
    assert_eq!(gateway.metric("foldgate_viewers").await, 1.0);
}

#[tokio::test]
async fn a_bad_parameter_is_named_and_a_bad_cursor_gives_a_snapshot() {
    let gateway = Gateway::start(&[]).await;
    for (query, cause) in [
        ("prefix=alice", "ends in `:`"),
        ("prefix=a*:", "prefix"),
        ("state=done", "`waiting`"),
        ("window=-1", "`window`"),
    ] {
        assert_refused(gateway.request(&format!("/v1/summaries/view?{query}")), 400, cause).await;
    }
    for cursor in ["1.2.0.a.b", "s1.0.ffffffffffffffff.summary:%C3%A9", "s1.0.0.summary:"] {
        let mut list = gateway.live_list(&format!("cursor={cursor}"), View::default()).await;
        assert_eq!(list.next().await.data["reason"], "stale-cursor");
    }
}
