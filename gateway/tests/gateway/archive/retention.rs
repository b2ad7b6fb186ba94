//! `erase-after` with an archive.

use std::{
    fs::File,
    time::{Duration, Instant, SystemTime},
};

use super::{
    erasing::view,
    site::{Site, Store},
};
use crate::support::{
    Gateway, Proxy, Redis, events::*, eventually, index::SHORT_LEASE, retention::*,
    topologies::cluster,
};

/// Has a gateway archive these, each with ids from 1.
async fn archive(site: &Site<'_>, sessions: &[&str]) {
    sessions.iter().for_each(|session| site.redis.recreate(session, &turn("secret", &["a"])));
    let gateway = site.gateway(&[]).await;
    for session in sessions {
        site.until_archived(session).await;
    }
    gateway.until_swept().await;
}

/// As if the store had taken all that it has two hours ago.
async fn age_store(site: &Site<'_>) {
    for path in site.paths().await {
        let file = File::open(site.directory().join(path.as_ref())).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(2 * 60 * 60)).unwrap();
    }
}

/// As if it had expired long ago. A gateway that was killed may have left a move's permit, which lasts an hour.
fn lose_stream(site: &Site, session: &str) {
    let permits: Vec<String> = site.redis.run(&["KEYS", &format!("*:{session}:permit")]);
    for key in permits.iter().chain([&Redis::key(session)]) {
        site.redis.run::<()>(&["DEL", key]);
    }
}

async fn until_no_secret(site: &Site<'_>) {
    let is_gone = async || site.paths().await.iter().all(|it| it.extension() == Some("json"));
    eventually("the segments to go", async || is_gone().await.then_some(())).await;
    eventually("the text to go", async || (!site.holds("secret").await).then_some(())).await;
}

/// Starts a gateway, and returns when it is about to delete a stream.
async fn about_to_erase(site: &Site<'_>) -> (Proxy, Gateway) {
    let proxy = Proxy::to(site.redis.port).await;
    let settings = [AN_HOUR, ("FOLDGATE_REDIS_URL", &proxy.url()), ("redis-timeout", "60s")];
    let ((), gateway) =
        tokio::join!(biased; proxy.hold(THE_SCRIPT, || ()), site.gateway(&settings));
    (proxy, gateway)
}

pub async fn with_no_index_the_stores_time_counts(store: &Store) {
    let (site, written) = (store.site().await, Instant::now());
    archive(&site, &["s"]).await;
    lose_stream(&site, "s");
    site.redis.delete_index();
    let gateway = site.gateway(&[("erase-after", "3s")]).await;
    gateway.until_metric(ERASED, 1.0).await;
    assert!(written.elapsed() >= Duration::from_secs(3));
    until_no_secret(&site).await;
}

#[tokio::test]
async fn turning_it_on_erases_what_the_store_has_had_that_long_and_nothing_else() {
    let store = Store::directory();
    let site = store.site().await;
    let young = ["imported", "labelled", "recreated", "resumed", "resumed-moved"];
    archive(&site, &[&young[1..], &["expired", "purged", "quiet"]].concat()).await;
    age_store(&site).await;
    let gateway = site.gateway(&[]).await;
    site.redis.append_old("imported", 0, &turn("Hi", &[]));
    site.redis.atomically(with_ids("resumed-moved", 100, &[prompt("More")]));
    for session in ["imported", "resumed-moved"] {
        site.until_archived(session).await;
    }
    gateway.purge("purged").await;
    gateway.purge("purged").await;
    drop(gateway);
    site.redis.atomically(with_ids("labelled", 100, &[label()]));
    site.redis.atomically(with_ids("resumed", 100, &[prompt("More")]));
    site.redis.recreate("recreated", &turn("secret", &["a"]));
    lose_stream(&site, "expired");
    site.redis.delete_index();

    let gateway = site.gateway(&[AN_HOUR]).await;
    gateway.assert_keeps(&site.redis, &young).await;
    gateway.until_metric(ERASED, 3.0).await;
    for session in young {
        site.until_archived(session).await;
    }
    drop(gateway);
    site.redis.age_index();
    site.gateway(&[AN_HOUR]).await.assert_keeps(&site.redis, &[]).await;
    until_no_secret(&site).await;
}

#[tokio::test]
async fn the_indexs_time_outlasts_a_move_and_a_purge_under_the_keepers_eyes() {
    let store = Store::directory();
    let site = store.site().await;
    for session in ["moved", "purged", "purged-later"] {
        site.redis.append(session, &turn("secret", &["a"]));
    }
    let unhurried = [("archive-after", "1h")];
    site.gateway(&unhurried).await.until_swept().await;
    site.redis.age_index();
    let keeper = site.gateway(&unhurried).await;
    keeper.until_swept().await;
    site.gateway(&unhurried).await.purge("purged").await;
    drop(keeper);
    // Other definitions have every log folded again.
    let keeper = site.gateway(&[("repeated-prompt", "append")]).await;
    site.until_archived("moved").await;
    site.until_archived("purged-later").await;
    keeper.purge("purged-later").await;
    drop(keeper);
    site.gateway(&[AN_HOUR]).await.assert_keeps(&site.redis, &[]).await;
    until_no_secret(&site).await;
}

#[tokio::test]
async fn a_restored_redis_does_not_date_what_the_store_has_gained_since() {
    let store = Store::directory();
    let mut site = store.site().await;
    archive(&site, &["archived", "expired", "old"]).await;
    site.redis.append("live", &turn("secret", &["a"]));
    site.gateway(&[("archive-after", "1h")]).await.until_swept().await;
    site.redis.age_index();
    lose_stream(&site, "expired");
    site.redis.run::<()>(&["SAVE"]);
    let (gateway, young) = (site.gateway(&[]).await, ["archived", "expired", "live"]);
    for session in young {
        site.redis.append(session, &turn("New", &["b"]));
        site.until_archived(session).await;
    }
    drop(gateway);
    site.redis.restart().await;

    // Its catalog lacks "live", which a replica with no `archive-url` would thus take for old.
    let bare = Gateway::on_with(&site.redis, &[AN_HOUR, SHORT_LEASE]).await;
    bare.process.until_it_says("cannot erase a session for its age").await;
    drop(bare);
    site.redis.restart().await;
    let gateway = site.gateway(&[AN_HOUR]).await;
    gateway.assert_keeps(&site.redis, &young).await;
    for session in young {
        assert_eq!(view(&gateway, session).await.prompts(), ["secret", "New"], "{session}");
    }
}

#[tokio::test]
async fn a_keeper_that_wakes_erases_nothing_that_came_moved_and_expired_meanwhile() {
    let store = Store::directory();
    let site = store.site().await;
    archive(&site, &["s"]).await;
    lose_stream(&site, "s");
    site.redis.age_index();
    let (proxy, paused) = about_to_erase(&site).await;
    paused.process.signal("STOP");
    site.redis.append("s", &turn("New", &["b"]));
    let gateway = site.gateway(&[AN_HOUR]).await;
    site.until_archived("s").await;
    site.redis.run::<()>(&["DEL", &Redis::key("s")]);
    proxy.release(false);
    // A drain waits for the erasure.
    paused.process.signal("CONT");
    paused.process.signal("TERM");
    { paused }.process.exit().await;
    gateway.assert_keeps(&site.redis, &["s"]).await;
    assert_eq!(view(&gateway, "s").await.prompts(), ["secret", "New"]);
}

#[tokio::test]
async fn a_move_that_outlives_its_stream_saves_the_session() {
    let store = Store::s3().await;
    let mut site = store.site().await;
    site.prepare_outage().await;
    archive(&site, &["s"]).await;
    site.redis.age_index();
    let old = site.redis.records().remove("s").unwrap();
    let mover = site.gateway(&[("archive-timeout", "60s")]).await;
    let to_store = site.proxy.as_ref().unwrap();
    to_store.hold(&["PUT", ".jsonl.zst"], || site.redis.append("s", &turn("New", &["b"]))).await;
    mover.process.signal("STOP");
    // As if the mover had yet to tell the index of those entries.
    site.redis.change_record("s", |record| *record = old);
    site.redis.run::<()>(&["DEL", &Redis::key("s")]);

    // The erasure has found only the old entries when the move commits.
    let (to_redis, eraser) = about_to_erase(&site).await;
    eraser.process.signal("STOP");
    mover.process.signal("CONT");
    to_store.release(false);
    mover.until_metric("foldgate_archived_entries_total", 7.0).await;
    to_redis.release(false);
    eraser.process.signal("CONT");
    eraser.process.signal("TERM");
    { eraser }.process.exit().await;
    assert_eq!(view(&mover, "s").await.prompts(), ["secret", "New"]);
}

#[tokio::test]
async fn losing_its_newest_entries_makes_no_session_older() {
    let store = Store::directory();
    let site = store.site().await;
    archive(&site, &["s"]).await;
    age_store(&site).await;
    site.redis.append("s", &turn("New", &["b"]));
    site.gateway(&[("archive-after", "1h")]).await.until_swept().await;
    lose_stream(&site, "s");
    site.gateway(&[AN_HOUR]).await.assert_keeps(&site.redis, &["s"]).await;
}

#[tokio::test]
async fn one_that_cannot_be_read_is_counted_and_warned_of_and_holds_up_no_other() {
    let store = Store::directory();
    let site = store.site().await;
    archive(&site, &["damaged", "emptied", "held", "replaced"]).await;
    site.redis.run::<()>(&["XGROUP", "CREATE", &Redis::key("held"), "g", "0"]);
    site.redis.append("held", &turn("secret", &["b"]));
    site.gateway(&[]).await.until_swept().await;
    site.redis.age_index();
    lose_stream(&site, "emptied");
    site.redis.run::<()>(&["XGROUP", "CREATE", &Redis::key("emptied"), "g", "0", "MKSTREAM"]);
    lose_stream(&site, "replaced");
    site.redis.run::<()>(&["SET", &Redis::key("replaced"), "mine"]);
    let mut paths = site.paths().await.into_iter().map(|it| site.directory().join(it.as_ref()));
    let segment = paths.find(|path| path.extension().unwrap() == "zst").unwrap();
    let content = std::fs::read(&segment).unwrap();
    std::fs::write(&segment, "noise").unwrap();

    // Other definitions have every log folded again, so the look at the damaged one fails too.
    let gateway = site.gateway(&[AN_HOUR, ("repeated-prompt", "append")]).await;
    gateway.until_metric(ERASED, 2.0).await;
    gateway.until_metric("foldgate_erase_backlog_sessions", 2.0).await;
    gateway.process.until_it_says("cannot erase a session for its age").await;
    assert_eq!(site.redis.run::<String>(&["GETDEL", &Redis::key("replaced")]), "mine");
    std::fs::write(&segment, content).unwrap();
    gateway.assert_keeps(&site.redis, &[]).await;
    until_no_secret(&site).await;
}

#[tokio::test]
async fn a_cluster_loses_each_session_in_its_time() {
    let store = Store::directory();
    let (site, nodes) = (store.site().await, cluster().await);
    let gateway =
        site.gateway(&[("FOLDGATE_REDIS_URL", &nodes[0].url()), ("erase-after", "2s")]).await;
    let written = Instant::now();
    for session in ["a", "b", "c", "d", "e", "f"] {
        gateway.append(session, &turn("secret", &["a"])).await;
    }
    eventually("an erasure", async || (gateway.metric(ERASED).await > 0.0).then_some(())).await;
    assert!(written.elapsed() >= Duration::from_secs(2));
    gateway.until_metric(ERASED, 6.0).await;
    gateway.until_list("", |list| list.nodes.is_empty()).await;
    until_no_secret(&site).await;
    assert!(nodes.iter().all(|node| node.run::<Vec<String>>(&["KEYS", "agent:*"]).is_empty()));
}

#[tokio::test]
async fn it_waits_for_a_store_that_is_away() {
    let store = Store::directory();
    let site = store.site().await;
    archive(&site, &["s"]).await;
    site.redis.age_index();
    let keeper = site.gateway(&[]).await;
    keeper.until_metric("foldgate_index_lease", 1.0).await;
    let gateway = site.gateway(&[AN_HOUR]).await;
    site.set_away(true);
    drop(keeper);
    gateway.until_metric("foldgate_index_lease", 1.0).await;
    // It fails at the erasure, or already at the look before that.
    gateway.process.until_it_says("session=s").await;
    assert_eq!(site.length("s"), 1);
    site.set_away(false);
    gateway.until_metric(ERASED, 1.0).await;
    until_no_secret(&site).await;
}

#[tokio::test]
async fn an_erasure_that_the_store_and_a_crash_cut_short_is_finished() {
    let store = Store::s3().await;
    let mut site = store.site().await;
    site.prepare_outage().await;
    archive(&site, &["s"]).await;
    site.redis.age_index();
    let (proxy, gateway) = about_to_erase(&site).await;
    site.set_away(true);
    proxy.release(false);
    eventually("the stream to go", async || (site.length("s") == 0).then_some(())).await;
    drop(gateway);
    site.set_away(false);
    assert!(site.holds("secret").await);
    let gateway = site.gateway(&[AN_HOUR]).await;
    gateway.assert_keeps(&site.redis, &[]).await;
    until_no_secret(&site).await;
}
