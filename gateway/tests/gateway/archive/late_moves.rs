//! A move whose commit reaches the store after its stream has gone.

use serde_json::{Value, json};

use super::site::Store;
use crate::support::{Redis, events::*};

/// A title and a turn are on their way to the store when a stream with `sequel` replaces theirs.
async fn check_open_views_get_them(is_archived: bool, sequel: &[Value], reply: &str) {
    let store = Store::s3().await;
    let mut site = store.site().await;
    site.prepare_outage().await;
    let (gateway, key) = (site.gateway(&[]).await, Redis::key("s"));
    let (mut earlier, mut commit) = ("", &["PUT", "00000002.json"]);
    if is_archived {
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

    proxy.release();
    stream.until_text(&format!("{earlier}two {reply}")).await;
    gateway.until_list("", |list| list.summary("s")["title"] == "Late").await;
    assert_eq!(site.gateway(&[]).await.view("s", "").await.nodes, stream.view.nodes);
}

#[tokio::test]
async fn its_entries_show_before_a_new_stream() {
    // More than a reader compares, so that only the seam itself can tell.
    let pieces = ["x"; 100];
    check_open_views_get_them(true, &turn("Q3", &pieces), &pieces.concat()).await;
}

#[tokio::test]
async fn they_do_if_it_is_the_first_move() {
    check_open_views_get_them(false, &turn("Q3", &["three"]), "three").await;
}

#[tokio::test]
async fn and_if_no_stream_follows() {
    check_open_views_get_them(true, &[], "").await;
}
