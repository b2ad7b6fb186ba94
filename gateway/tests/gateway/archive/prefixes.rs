//! Erasing by prefix finds a session wherever anything of it is left.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use object_store::{ObjectStoreExt, path::Path};
use serde_json::{Value, json};

use super::site::{Site, Store};
use crate::support::{
    Gateway, MockStore, Quirks, Redis,
    events::*,
    eventually,
    prefixes::{HERS, OTHERS},
    tokens::*,
    topologies::cluster,
};

async fn objects_of(site: &Site<'_>, session: &str) -> Vec<(Path, Bytes)> {
    let (start, mut objects) = (format!("sessions/{}.", session.replace('|', "!")), Vec::new());
    for path in site.paths().await.into_iter().filter(|path| path.as_ref().starts_with(&start)) {
        let content = site.objects.get(&path).await.unwrap().bytes().await.unwrap();
        objects.push((path, content));
    }
    objects
}

async fn put(site: &Site<'_>, objects: &[(Path, Bytes)]) {
    for (path, content) in objects {
        site.objects.put(path, content.clone().into()).await.unwrap();
    }
}

async fn empty_folder(site: &Site<'_>, session: &str) {
    for (path, _) in objects_of(site, session).await {
        site.objects.delete(&path).await.unwrap();
    }
}

fn catalog(redis: &Redis) -> String {
    redis.run::<Vec<String>>(&["KEYS", "foldgate:archive:????????"]).remove(0)
}

/// Deletes the index, and keeps any replica from becoming the keeper, which would put things right by itself.
fn keep_keepers_away(redis: &Redis) {
    let keys = redis.index_keys();
    let lease =
        keys.iter().find_map(|key| key.strip_suffix("records")).unwrap().to_owned() + "lease";
    keys.iter().for_each(|key| redis.run(&["DEL", key]));
    redis.run::<()>(&["SET", &lease, "nobody"]);
}

async fn archive(site: &Site<'_>, sessions: &[&str], text: &str) {
    sessions.iter().for_each(|session| site.redis.append(session, &turn(text, &[text])));
    for session in sessions {
        site.until_archived(session).await;
    }
}

pub async fn a_prefix_is_erased_from_wherever_it_is_left(store: &Store) {
    let mut site = store.site().await;
    let unlisted = ["alice:expired", "alice:forgotten", "alice:no-folder", "alice:damaged"];
    let cut_short = ["alice:no-tombstone", "alice:untidied", "alice:only-record"];
    let first = site.gateway(&[]).await;
    let hers = [&HERS[..], &unlisted, &cut_short].concat();
    tokio::join!(archive(&site, &hers, "secret"), archive(&site, &OTHERS, "kept"));
    let old = [objects_of(&site, cut_short[0]).await, objects_of(&site, cut_short[1]).await];
    for session in cut_short.into_iter().chain(["alice:done"]) {
        assert_eq!(status(first.erasing(session)).await, 204);
    }
    drop(first);
    keep_keepers_away(&site.redis);
    for session in unlisted.into_iter().chain(["alice:a|b", "alice:", "Alice:1"]) {
        site.redis.run::<()>(&["DEL", &Redis::key(session)]);
    }
    let forgotten = ["alice:forgotten", "alice:a|b", "alice:", "alice:only-record"];
    site.redis.run::<()>(&[&["HDEL", &catalog(&site.redis)], &forgotten[..]].concat());
    for session in ["alice:no-folder", "alice:no-tombstone", "alice:only-record"] {
        empty_folder(&site, session).await;
    }
    put(&site, &old.concat()).await;
    let (manifest, _) = objects_of(&site, "alice:damaged").await.pop().unwrap();
    put(&site, &[(manifest, "junk".into())]).await;
    site.redis.append("alice:live", &turn("secret", &["secret"]));
    site.redis.run::<()>(&["SAVE"]);

    let gateway = site.gateway(&[]).await;
    site.redis.set_full(true);
    for _ in 0..2 {
        assert_eq!(status(gateway.erasing_all("alice:")).await, 204);
        assert!(!site.holds("secret").await);
        assert_eq!(gateway.erasures().await, hers.len() + 1);
    }
    for session in hers.iter().chain(&["alice:live"]) {
        let [(_, tombstone)] = &objects_of(&site, session).await[..] else { panic!("{session}") };
        assert!(String::from_utf8_lossy(tombstone).contains("erasure"), "{session}");
    }
    drop(gateway);

    site.redis.restart().await;
    assert!(site.redis.holds("secret"));
    let gateway = site.gateway(&[]).await;
    assert_eq!(status(gateway.erasing_all("alice:")).await, 204);
    assert!(!site.holds("secret").await);
    for session in OTHERS {
        assert_eq!(gateway.view(session, "").await.text(), "kept");
    }
}

pub async fn a_prefix_is_found_past_the_first_page_of_a_listing(store: &Store) {
    let site = store.site().await;
    let first = site.gateway(&[]).await;
    let sessions = ["a|:1", "a|:2", "a|:3", "a|:4"];
    archive(&site, &sessions, "secret").await;
    drop(first);
    keep_keepers_away(&site.redis);
    for session in sessions {
        site.redis.run::<()>(&["DEL", &Redis::key(session)]);
        site.redis.run::<()>(&["HDEL", &catalog(&site.redis), session]);
    }
    // A directory is read in parts by its folders, and a bucket by its objects.
    let between = if matches!(store, Store::Directory(_)) { "" } else { "/" };
    let add = async |number| {
        let path = Path::from(format!("sessions/a!:0{between}{number}/note"));
        site.objects.put(&path, "none of Foldgate's".into()).await.unwrap();
    };
    stream::iter(0..1001).for_each_concurrent(16, add).await;
    let gateway = site.gateway(&[]).await;
    assert_eq!(status(gateway.erasing_all("a|:")).await, 204);
    assert!(!site.holds("secret").await);
    assert_eq!(gateway.erasures().await, sessions.len());
}

#[tokio::test]
async fn a_replica_that_cannot_reach_the_store_does_not_say_that_all_is_gone() {
    let store = Store::directory();
    let site = store.site().await;
    let archiver = site.gateway(&[]).await;
    archive(&site, &["alice:1"], "secret").await;
    let catalog = catalog(&site.redis);
    let is_complete = async || site.redis.run::<Option<u8>>(&["HGET", &catalog, "!complete"]);
    eventually("a complete catalog", is_complete).await;
    site.set_away(true);
    assert_eq!(status(archiver.erasing_all("alice:")).await, 503);
    drop(archiver);
    keep_keepers_away(&site.redis);
    site.redis.run::<()>(&["DEL", &Redis::key("alice:1")]);
    site.redis.append("alice:2", &[prompt("secret")]);

    let without = Gateway::on(&site.redis).await;
    assert_refused(without.erasing_all("alice:"), 409, "`archive-url`").await;
    assert_eq!(site.length("alice:2"), 0);
    assert_eq!(status(without.erasing_all("bob:")).await, 204);
    site.redis.run::<()>(&["HDEL", &catalog, "!complete", "alice:1"]);
    assert_refused(without.erasing_all("alice:"), 409, "`archive-url`").await;
}

#[tokio::test]
async fn neither_a_write_that_was_cut_short_nor_an_id_in_use_again_passes_for_a_tombstone() {
    let store = Store::directory();
    let site = store.site().await;
    let first = site.gateway(&[]).await;
    for session in ["alice:cut", "alice:again"] {
        assert_eq!(status(first.erasing(session)).await, 204);
    }
    archive(&site, &["alice:again"], "secret").await;
    drop(first);
    keep_keepers_away(&site.redis);
    site.redis.run::<()>(&["DEL", &Redis::key("alice:again")]);
    let (tombstone, _) = objects_of(&site, "alice:cut").await.remove(0);
    let unfinished = site.directory().join(tombstone.as_ref()).with_file_name("segment#1");
    std::fs::write(&unfinished, "secret").unwrap();
    assert_eq!(status(site.gateway(&[]).await.erasing_all("alice:")).await, 204);
    assert!(!unfinished.exists() && !site.holds("secret").await);
}

#[tokio::test]
async fn a_full_store_does_not_have_a_prefix_erased_over_and_over() {
    let (redis, store) = (Redis::start().await, MockStore::start(Quirks::default()).await);
    let own = [("archive-after", "300ms")];
    let gateway = Gateway::on_with(&redis, &[&store.variables()[..], &own].concat()).await;
    redis.append("alice:1", &turn("secret", &["secret"]));
    let is_moved =
        async || (redis.run::<usize>(&["XLEN", &Redis::key("alice:1")]) == 1).then_some(());
    eventually("a move", is_moved).await;
    store.quirks.lock().is_full = true;
    for _ in 0..2 {
        assert_eq!(status(gateway.erasing_all("alice:")).await, 204);
        assert_eq!(gateway.erasures().await, 1);
    }
    assert!(store.objects.lock().keys().all(|name| !name.ends_with(".zst")));
}

#[tokio::test]
async fn a_prefix_is_erased_from_a_cluster_whose_keys_have_hash_tags() {
    let store = Store::directory();
    let (site, nodes) = (store.site().await, cluster().await);
    let settings = [("FOLDGATE_REDIS_URL", &*nodes[0].url()), ("stream-key", "log:{<session>}:*")];
    let gateway = site.gateway(&settings).await;
    for session in HERS.into_iter().chain(["alice2:1"]) {
        gateway.append(session, &turn("Hi", &[session])).await;
    }
    for session in HERS {
        let key = format!("log:{{{session}}}:*");
        let is_moved = |node: &&Redis| node.try_run(&["XLEN", &key]).ok() == Some(1);
        let node = eventually("a move", async || nodes.iter().find(is_moved)).await;
        if session.ends_with('1') {
            node.run::<()>(&["DEL", &key]);
        }
    }
    for _ in 0..2 {
        assert_eq!(status(gateway.erasing_all("alice:")).await, 204);
        assert_eq!(gateway.erasures().await, HERS.len());
    }
    assert!(!site.holds("alice:").await);
    assert_eq!(gateway.view("alice2:1", "").await.text(), "alice2:1");
}

#[tokio::test]
async fn a_listing_that_may_lack_archived_sessions_says_so() {
    let store = Store::directory();
    let site = store.site().await;
    let gateway = site.gateway(&[]).await;
    site.redis.append("a:1", &turn("Hi", &["Hello"]));
    site.until_archived("a:1").await;
    site.redis.run::<()>(&["DEL", &Redis::key("a:1")]);
    let until_listed = async |expected: Value| {
        let is_so =
            async || (gateway.json("/v1/sessions?prefix=a:").await == expected).then_some(());
        eventually("the listing", is_so).await
    };
    until_listed(json!({ "sessions": ["a:1"] })).await;

    // Another replica holds the lease, and has yet to build the index.
    let keys = site.redis.index_keys();
    let [lease, order] =
        ["lease", "order"].map(|end| keys.iter().find(|it| it.ends_with(end)).unwrap());
    let take = "redis.call('SET', KEYS[1], 'other') redis.call('DEL', KEYS[2])";
    site.redis.run::<()>(&["EVAL", take, "2", lease, order]);
    until_listed(json!({ "sessions": [], "incomplete": true })).await;
}
