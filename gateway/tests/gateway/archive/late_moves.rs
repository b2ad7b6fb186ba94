//! A move whose commit reaches the store after its stream has gone.

use serde_json::json;

use super::site::Store;
use crate::support::{Redis, events::*};

/// More than a reader compares, so that no check of its own comes upon the seam.
const MANY: usize = 100;

#[derive(Default)]
struct Case {
    is_first_move: bool,
    loses_answer: bool,
    /// How many the new stream's turn has. With none, there is no new stream.
    tokens: usize,
}

/// A title and a turn are on their way to the store when their stream is replaced.
async fn check_open_views_get_them(Case { is_first_move, loses_answer, tokens }: Case) {
    let sequel = if tokens > 0 { turn("Q3", &vec!["x"; tokens]) } else { Vec::new() };
    let reply = "x".repeat(tokens);
    let store = Store::s3().await;
    let mut site = store.site().await;
    site.prepare_outage().await;
    let (gateway, key) = (site.gateway(&[]).await, Redis::key("s"));
    let (mut earlier, mut commit) = ("", &["PUT", "00000002.json"]);
    if !is_first_move {
        site.redis.append("s", &turn("Q1", &["one "]));
        site.until_archived("s").await;
        (earlier, commit) = ("one ", &["PUT", "00000003.json"]);
    }
    let title = event("session/title", json!({ "title": "Late" }));
    let late = [vec![title], turn("Q2", &["two "])].concat();
    let proxy = site.proxy.as_ref().unwrap();
    proxy.hold(commit, || site.redis.append("s", &late)).await;

    // The group keeps the new stream from moving, since that trim would be a signal.
    let mut replace = vec![vec!["DEL".into(), key.clone()]];
    replace.extend(sequel.iter().map(|event| Redis::xadd("s", "*", None, event)));
    let group = ["XGROUP", "CREATE", &key, "slow", "0"].map(String::from);
    site.redis.atomically(replace.into_iter().chain(sequel.first().map(|_| group.into())));
    let mut stream = gateway.stream("s", "").await;
    stream.until_text(&format!("{earlier}{reply}")).await;
    gateway.until_list("", |list| list.summary("s")["title"] != "Late").await;

    proxy.release(loses_answer);
    stream.until_text(&format!("{earlier}two {reply}")).await;
    gateway.until_list("", |list| list.summary("s")["title"] == "Late").await;
    assert_eq!(site.gateway(&[]).await.view("s", "").await.nodes, stream.view.nodes);
}

#[tokio::test]
async fn its_entries_show_before_a_new_stream() {
    check_open_views_get_them(Case { tokens: MANY, ..Case::default() }).await;
}

#[tokio::test]
async fn they_do_if_it_is_the_first_move() {
    check_open_views_get_them(Case { is_first_move: true, tokens: 1, ..Case::default() }).await;
}

#[tokio::test]
async fn and_if_no_stream_follows() {
    check_open_views_get_them(Case::default()).await;
}

#[tokio::test]
async fn and_if_the_stores_answer_is_lost() {
    check_open_views_get_them(Case { loses_answer: true, tokens: MANY, ..Case::default() }).await;
}
