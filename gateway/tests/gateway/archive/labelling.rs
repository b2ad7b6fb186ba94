//! A label on an archived session reaches the lists, and the log stays where it is.

use object_store::ObjectStoreExt;
use serde_json::{Value, json};

use super::site::{Site, Store};
use crate::support::{Gateway, Redis, events::*, eventually};

const SETTINGS: [(&str, &str); 2] = [("archive-after", "1h"), ("checkpoint-every", "10")];
const CHECKPOINT: &str = "foldgate:s:checkpoint";

fn label(name: &str, is_set: bool) -> Value {
    event("session/update", json!({ "labels": { name: is_set }, "meta": { name: is_set } }))
}

/// Archives a chat of this many bytes, and gives a replica that would leave later entries in Redis.
async fn archived(site: &Site<'_>, bytes: usize) -> Gateway {
    let word = "w".repeat(bytes / 50);
    site.redis.append("s", &[label("old", true)]);
    site.redis.append("s", &turn("Hi", &[&*word; 50]));
    let mut first = site.gateway(&[]).await;
    site.until_archived("s").await;
    first.process.kill();
    let gateway = site.gateway(&SETTINGS).await;
    gateway.until_metric("foldgate_index_lease", 1.0).await;
    // Once this shows, the keeper is at work.
    site.redis.append("other", &[prompt("Hi")]);
    gateway.until_list("", |list| list.nodes.len() == 2).await;
    gateway
}

async fn until_labels(gateway: &Gateway, labels: Value) -> Value {
    gateway.until_list("", |list| list.summary("s")["labels"] == labels).await.summary("s").clone()
}

async fn assert_is_as_a_fold_has_it(gateway: &Gateway, summary: &Value) {
    let view = gateway.view("s", "targets=status").await;
    let session = view.data("session")[0];
    assert_eq!([&summary["labels"], &summary["meta"]], [&session["labels"], &session["meta"]]);
}

#[tokio::test]
async fn it_takes_no_load_even_if_the_key_has_expired() {
    for is_expired in [false, true] {
        let store = Store::directory();
        let site = store.site().await;
        let gateway = archived(&site, if is_expired { 7 << 20 } else { 1000 }).await;
        let before = until_labels(&gateway, json!(["old"])).await;
        if is_expired {
            site.redis.run::<()>(&["DEL", &Redis::key("s")]);
        }
        // No load can do without the first segment.
        let first =
            site.paths().await.into_iter().find(|it| it.extension() == Some("zst")).unwrap();
        let bytes = site.objects.get(&first).await.unwrap().bytes().await.unwrap();
        site.objects.delete(&first).await.unwrap();

        site.redis.append("s", &[label("pinned", true)]);
        until_labels(&gateway, json!(["old", "pinned"])).await;
        let too_large = event("session/update", json!({ "meta": { "a": "x".repeat(5000) } }));
        site.redis.append("s", &[vec![label("old", false); 20], vec![too_large]].concat());
        until_labels(&gateway, json!(["pinned"])).await;
        site.redis.append("s", &[label("work", true)]);
        let after = until_labels(&gateway, json!(["pinned", "work"])).await;
        assert_eq!([&after["updatedAt"], &after["title"]], [&before["updatedAt"], &json!("Hi")]);
        assert_eq!(site.length("s"), 23 + usize::from(!is_expired));
        assert!(!site.redis.run::<bool>(&["EXISTS", CHECKPOINT]));

        site.objects.put(&first, bytes.into()).await.unwrap();
        assert_is_as_a_fold_has_it(&gateway, &after).await;
        site.redis.append("s", &turn("Again", &["Yes"]));
        let is_announced = || site.redis.changes().last().is_some_and(|it| it == "s finished 2");
        eventually("the next turn", async || is_announced().then_some(())).await;
    }
}

#[tokio::test]
async fn a_numbered_one_counts_once_and_leaves_no_checkpoint() {
    let store = Store::directory();
    let site = store.site().await;
    let gateway = archived(&site, 1000).await;
    for (writer, event) in
        [("a", true), ("b", false), ("a", true)].map(|(w, is)| (w, label("x", is)))
    {
        let posted =
            gateway.post("s", &format!("writer={writer}&index=0"), event.to_string()).await;
        posted.error_for_status().unwrap();
    }
    site.redis.append("s", &[label("last", true)]);
    let summary = until_labels(&gateway, json!(["last", "old"])).await;
    assert!(!site.redis.run::<bool>(&["EXISTS", CHECKPOINT]));
    assert_is_as_a_fold_has_it(&gateway, &summary).await;
}

#[tokio::test]
async fn it_moves_to_the_archive_in_its_turn_and_a_new_index_finds_it() {
    let store = Store::directory();
    let site = store.site().await;
    let gateway = site.gateway(&[]).await;
    site.redis.append("s", &turn("Hi", &["Hello"]));
    for name in ["a", "b"] {
        site.until_archived("s").await;
        site.redis.append("s", &[label(name, true)]);
    }
    let summary = until_labels(&gateway, json!(["a", "b"])).await;
    site.until_archived("s").await;
    for key in site.redis.index_keys() {
        site.redis.run::<()>(&["DEL", &key]);
    }
    assert_eq!(until_labels(&gateway, json!(["a", "b"])).await, summary);
}
