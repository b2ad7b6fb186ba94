//! A purge reaches the archive, and outlasts a Redis that goes back.

use object_store::ObjectStoreExt;
use serde_json::json;

use super::{
    erasing::view,
    site::{Site, Store},
};
use crate::support::{
    Redis,
    events::*,
    eventually,
    index::end,
    purging::*,
    saved::lines,
    tokens::{assert_refused, status},
    topologies::cluster,
    users::{LOGIN, assert_nothing_was_refused, documented_publisher},
};

const UNHURRIED: (&str, &str) = ("archive-after", "1h");

async fn until_gone(site: &Site<'_>) {
    eventually("the text to go", async || (!site.holds(MARKED).await).then_some(())).await;
}

pub async fn no_object_has_a_removed_message_in_any_vocabulary(store: &Store) {
    let site = store.site().await;
    let gateway = site.gateway(&[("checkpoint-every", "1")]).await;
    let sessions = remove_in_every_vocabulary(&gateway).await;
    for session in &sessions {
        site.until_archived(session).await;
    }
    assert!(site.holds(MARKED).await);
    for session in &sessions {
        assert_eq!(gateway.purge(session).await.prompts()[0], "Kept");
    }
    assert!(!site.holds(MARKED).await);

    // A manifest and a segment each, and the first is one that an earlier release refuses.
    let mut paths = site.paths().await;
    paths.retain(|path| path.extension() != Some("checkpoint"));
    assert_eq!(paths.len(), 2 * sessions.len());
    for path in paths.iter().filter(|path| path.extension() == Some("json")) {
        let manifest = site.objects.get(path).await.unwrap().bytes().await.unwrap();
        let manifest = String::from_utf8_lossy(&manifest);
        assert!(manifest.starts_with(r#"{"format":3,"#) && !manifest.contains(MARKED));
    }
}

pub async fn a_purge_outlasts_a_redis_that_goes_back(store: &Store) {
    let mut site = store.site().await;
    let sessions = ["moved", "whole", "own-ids", "reused", "resumed"];
    let mover = site.gateway(&[]).await;
    mover.append("reused", &[prompt("erased")]).await;
    mover.erase("reused").await;
    site.redis.append("moved", &marked_chat());
    site.until_archived("moved").await;
    drop(mover);
    let gateway = site.gateway(&[UNHURRIED, ("checkpoint-every", "1")]).await;
    let own_id = |(event, id)| Redis::xadd("own-ids", &format!("{id}-0"), None, event);
    site.redis.atomically(marked_chat().iter().zip(1..).map(own_id));
    ["whole", "reused", "resumed"].iter().for_each(|it| site.redis.append(it, &marked_chat()));
    gateway
        .until_list("", |list| sessions.iter().all(|it| list.summary(it)["title"] == MARKED))
        .await;
    site.redis.run::<()>(&["SAVE"]);
    for session in sessions {
        site.redis.append(session, &[delete("u1")]);
        gateway.purge(session).await;
    }
    let list = gateway.list("").await;

    gateway.process.signal("STOP");
    site.redis.restart().await;
    assert!(site.redis.holds(MARKED));
    site.run(&["export", "whole"]).fails_saying("purge");
    site.redis.append("resumed", &turn("More", &[" again"]));
    gateway.process.signal("CONT");
    let first_list =
        async || gateway.get("/v1/summaries/view").await.error_for_status().ok()?.text().await.ok();
    assert!(!eventually("a list", first_list).await.contains(MARKED));
    // Nobody has opened any of them, so the keeper must find them.
    until_gone(&site).await;
    for session in sessions {
        let (view, is_resumed) = (view(&gateway, session).await, session == "resumed");
        let text = if is_resumed { "Hello again" } else { "Hello" };
        assert_eq!((view.text(), view.notices()), (text.into(), vec![]), "{session}");
        gateway
            .until_list("", |now| is_resumed || now.summary(session) == list.summary(session))
            .await;
    }

    // Nor does the conversation need Redis at all.
    site.redis.run::<()>(&["FLUSHALL"]);
    assert_eq!(view(&site.gateway(&[]).await, "whole").await.text(), "Hello");
}

#[tokio::test]
async fn viewers_of_a_purged_log_get_a_snapshot_wherever_it_was() {
    let store = Store::directory();
    let site = store.site_on(Redis::start_with(&[&documented_publisher(3)]).await).await;
    let url = format!("redis://{LOGIN}@127.0.0.1:{}", site.redis.port);
    let settings = [("FOLDGATE_REDIS_URL", &*url)];
    let (gateway, other) = (site.gateway(&settings).await, site.gateway(&settings).await);
    for (session, has_expired) in [("kept", false), ("expired", true)] {
        let key = Redis::key(session);
        site.redis.append(session, &chat_with_deletion());
        site.until_archived(session).await;
        site.redis.run::<()>(&["EXPIRE", &key, if has_expired { "0" } else { "1000" }]);
        let mut stream = other.stream(session, "").await;
        stream.until_text("Hello").await;
        gateway.purge(session).await;
        stream.next_of("snapshot").await;
        assert_eq!(site.redis.run::<i64>(&["TTL", &key]) > 0, !has_expired);
        assert_eq!(site.length(session), usize::from(!has_expired));

        site.redis.append(session, &turn("More", &[" again"]));
        site.until_archived(session).await;
        stream.until_text("Hello again").await;
        assert_eq!(stream.snapshots(), ["open", "log-changed"]);
        assert!(stream.view.notices().is_empty());
        let of_session = || {
            Vec::from_iter(site.redis.changes().into_iter().filter(|it| it.starts_with(session)))
        };
        let has_third = async || {
            Some(of_session()).filter(|it| it.last().is_some_and(|last| last.ends_with('3')))
        };
        let once_each = [1, 2, 3].map(|turn| format!("{session} finished {turn}"));
        assert_eq!(eventually("the news", has_third).await, once_each);
    }
    assert!(!site.holds(MARKED).await);
    assert_nothing_was_refused(&site.redis);
}

#[tokio::test]
async fn a_purge_that_is_refused_changes_nothing() {
    let store = Store::directory();
    let site = store.site().await;
    let (gateway, key) = (site.gateway(&[UNHURRIED]).await, Redis::key("s"));
    site.redis.append("s", &chat_with_deletion());
    site.redis.run::<()>(&["XGROUP", "CREATE", &key, "g", "0"]);
    assert_refused(gateway.purging("s"), 409, "a consumer group is behind").await;
    site.redis.run::<()>(&["XGROUP", "SETID", &key, "g", "$"]);
    site.redis.run::<()>(&["ACL", "SETUSER", "default", "-xsetid"]);
    assert_refused(gateway.purging("s"), 503, "XSETID").await;
    site.redis.run::<()>(&["ACL", "SETUSER", "default", "+xsetid"]);
    site.set_away(true);
    assert_eq!(status(gateway.purging("s")).await, 503);
    site.set_away(false);
    assert_eq!((site.length("s"), site.paths().await), (chat_with_deletion().len(), vec![]));

    eventually("a purge", async || (status(gateway.purging("s")).await == 204).then_some(())).await;
    let news: redis::Value =
        site.redis.run(&["XREADGROUP", "GROUP", "g", "me", "STREAMS", &key, ">"]);
    assert_eq!(news, redis::Value::Nil);
}

#[tokio::test]
async fn a_key_stays_taken_in_the_stream_of_a_purged_log() {
    let store = Store::directory();
    let site = store.site().await;
    let gateway = site.gateway(&[]).await;
    let run = [event("run/claim", json!({ "key": "k" })), prompt("Hi"), end("completed")];
    gateway.post("s", "writer=first&index=0", lines(&run)).await.error_for_status().unwrap();
    gateway.purge("s").await;
    gateway.post("s", "writer=second&index=0", lines(&run)).await.error_for_status().unwrap();
    let progress = gateway.json("/v1/sessions/s/progress?writer=second&index=0&from=0-0").await;
    assert_eq!(progress["duplicate"], true);
    let view = site.gateway(&[]).await.view("s", "").await;
    assert_eq!((view.prompts(), view.notices()), (vec!["Hi"], vec![]));
}

#[tokio::test]
async fn a_log_that_was_purged_before_there_was_an_archive_moves_like_any_other() {
    let store = Store::directory();
    let site = store.site().await;
    site.redis.append("s", &chat_with_deletion());
    crate::support::Gateway::on(&site.redis).await.purge("s").await;
    let gateway = site.gateway(&[]).await;
    site.until_archived("s").await;
    site.redis.run::<()>(&["FLUSHALL"]);
    let view = view(&gateway, "s").await;
    assert_eq!((view.text(), view.notices()), ("Hello".into(), vec![]));
}

#[tokio::test]
async fn an_archived_log_is_purged_in_a_cluster() {
    let store = Store::directory();
    let (site, nodes) = (store.site().await, cluster().await);
    let gateway = site.gateway(&[("FOLDGATE_REDIS_URL", &nodes[0].url())]).await;
    for session in ["a", "b", "c", "d", "e", "f"] {
        gateway.append(session, &chat_with_deletion()).await;
        assert_eq!(gateway.purge(session).await.text(), "Hello");
    }
    assert!(!site.holds(MARKED).await && nodes[..3].iter().all(|node| !node.holds(MARKED)));
}
