//! An erasure is final, whatever Redis goes back to.

use super::site::{Site, Store};
use crate::support::{Gateway, Redis, View, events::*, eventually, saved::lines, tokens::status};

/// It may be turned away while the replica connects to Redis again.
pub async fn view(gateway: &Gateway, session: &str) -> View {
    let path = format!("/v1/sessions/{session}/view");
    let ask = async || gateway.get(&path).await.error_for_status().ok()?.json().await.ok();
    View::of(&eventually("a view", ask).await)
}

async fn until_gone(site: &Site<'_>, text: &str) {
    eventually("the text to go", async || (!site.holds(text).await).then_some(())).await;
}

fn with_own_ids(session: &str, first: usize, events: &[serde_json::Value]) -> Vec<Vec<String>> {
    let entry = |(event, id)| Redis::xadd(session, &format!("{id}-0"), None, event);
    events.iter().zip(first..).map(entry).collect()
}

pub async fn it_outlasts_a_redis_that_goes_back(store: &Store) {
    let mut site = store.site().await;
    let sessions = ["moved", "whole", "own-ids", "reused", "resumed"];
    let first = site.gateway(&[]).await;
    site.redis.append("moved", &turn("secret", &["secret"]));
    site.until_archived("moved").await;
    drop(first);
    let gateway = site.gateway(&[("archive-after", "1h"), ("checkpoint-every", "1")]).await;
    site.redis.atomically(with_own_ids("own-ids", 1, &turn("secret", &["secret"])));
    for session in ["moved", "whole", "reused", "resumed"] {
        site.redis.append(session, &turn("secret", &["secret"]));
    }
    gateway.until_list("", |list| list.nodes.len() == sessions.len()).await;
    site.redis.run::<()>(&["SAVE"]);
    for session in sessions {
        assert_eq!(status(gateway.erasing(session)).await, 204);
    }
    drop(gateway);
    let gateway = site.gateway(&[]).await;
    site.redis.append("reused", &turn("Again", &["new"]));
    site.until_archived("reused").await;

    gateway.process.signal("STOP");
    site.redis.restart().await;
    assert!(site.redis.holds("secret"));
    site.run(&["export", "whole"]).fails_saying("gone back");
    site.redis.append("resumed", &turn("Again", &["new"]));
    gateway.process.signal("CONT");
    // The very first list that it gives has no erased title.
    let list =
        async || gateway.get("/v1/summaries/view").await.error_for_status().ok()?.text().await.ok();
    assert!(!eventually("a list", list).await.contains("secret"));
    // Nobody opens "whole", so the keeper must find it.
    for (session, text) in [("moved", ""), ("own-ids", ""), ("reused", "new"), ("resumed", "new")] {
        let view = view(&gateway, session).await;
        assert_eq!((view.text(), view.notices()), (text.into(), vec![]), "{session}");
        assert!(!view.prompts().contains(&"secret"), "{session}");
    }
    until_gone(&site, "secret").await;
    gateway.until_list("", |list| list.nodes.len() == 2).await;
    site.until_archived("resumed").await;
    assert!(!site.holds("secret").await);
}

#[tokio::test]
async fn a_new_log_with_the_same_ids_is_not_taken_for_the_erased_one() {
    let store = Store::directory();
    let site = store.site().await;
    let gateway = site.gateway(&[]).await;
    site.redis.atomically(with_own_ids("s", 1, &[prompt("Hi"), token("secret")]));
    site.until_archived("s").await;
    // Redis has the record, so even the same first entry is new.
    assert_eq!(status(gateway.erasing("s")).await, 204);
    site.redis.atomically(with_own_ids("s", 1, &[prompt("Hi"), token("one")]));
    assert_eq!(gateway.view("s", "").await.text(), "one");

    // It has lost the record, and the first entry tells.
    assert_eq!(status(gateway.erasing("s")).await, 204);
    let new = with_own_ids("s", 1, &[prompt("Other"), token("two")]);
    site.redis.atomically([vec![vec!["FLUSHDB".into()]], new].concat());
    site.until_archived("s").await;
    assert_eq!(view(&gateway, "s").await.text(), "two");
}

#[tokio::test]
async fn late_entries_reach_no_archive_and_leave_no_notice() {
    let store = Store::directory();
    let site = store.site().await;
    let gateway = site.gateway(&[("stall-after", "1s")]).await;
    let write = async |number: &str, events: &[_]| {
        gateway.post("s", number, lines(events)).await.error_for_status().unwrap();
    };
    write("writer=old&index=0", &[prompt("secret"), token("secret")]).await;
    // The worker's own entries are then only in the archive.
    write("", &[event("heartbeat", serde_json::json!({}))]).await;
    site.until_archived("s").await;
    assert_eq!(status(gateway.erasing("s")).await, 204);
    for (round, text) in ["one ", "one one ", "one one one "].into_iter().enumerate() {
        // The last stream begins with an entry that stays.
        if round < 2 {
            write(&format!("writer=old&index={}", 2 + 2 * round), &[prompt("secret")]).await;
        }
        write(&format!("writer=new{round}&index=0"), &turn("Again", &["one "])).await;
        write(&format!("writer=old&index={}", 3 + 2 * round), &[token("secret")]).await;
        site.until_archived("s").await;
        let view = site.gateway(&[("stall-after", "1s")]).await.view("s", "").await;
        assert_eq!((view.text(), view.notices()), (text.into(), vec![]));
        assert!(!site.holds("secret").await);
        site.redis.run::<()>(&["DEL", &Redis::key("s")]);
    }
}

#[tokio::test]
async fn a_stream_that_was_emptied_of_late_entries_for_a_group_has_lost_no_history() {
    let store = Store::directory();
    let site = store.site().await;
    let (gateway, key) = (site.gateway(&[]).await, Redis::key("s"));
    gateway.post("s", "writer=old&index=0", lines(&[prompt("secret")])).await;
    assert_eq!(status(gateway.erasing("s")).await, 204);
    site.redis.append("s", &turn("Again", &["one "]));
    site.until_archived("s").await;
    site.redis.run::<()>(&["DEL", &key]);
    site.redis.run::<()>(&["XGROUP", "CREATE", &key, "readers", "$", "MKSTREAM"]);
    gateway.post("s", "writer=old&index=1", lines(&[token("secret")])).await;
    until_gone(&site, "secret").await;
    site.redis.append("s", &turn("Again", &["two"]));
    let view = site.gateway(&[]).await.view("s", "").await;
    assert_eq!((view.text(), view.notices()), ("one two".into(), vec![]));
}

#[tokio::test]
async fn a_late_seq_that_comes_back_stays_late_when_the_new_count_has_passed_it() {
    let store = Store::directory();
    let mut site = store.site().await;
    let eraser = site.gateway(&[]).await;
    eraser.post("s", "seq=0", lines(&vec![token("secret"); 4])).await;
    assert_eq!(status(eraser.erasing("s")).await, 204);
    drop(eraser);
    let write = |seq, event| Redis::xadd("s", "*", Some(seq), &event);
    site.redis.atomically(vec![write(0, prompt("Hi")), write(4, token("secret"))]);
    site.redis.run::<()>(&["SAVE"]);
    site.redis.atomically(Vec::from_iter((1..6).map(|seq| write(seq, token("a")))));
    let mover = site.gateway(&[]).await;
    site.until_archived("s").await;
    drop(mover);

    site.redis.restart().await;
    let view = view(&site.gateway(&[]).await, "s").await;
    assert_eq!((view.text(), view.notices()), ("aaaaa".into(), vec![]));
    until_gone(&site, "secret").await;
}

#[tokio::test]
async fn an_earlier_stream_of_the_new_log_that_comes_back_is_not_taken_for_late_entries() {
    let store = Store::directory();
    let mut site = store.site().await;
    let eraser = site.gateway(&[("archive-after", "1h")]).await;
    eraser.post("s", "writer=old&index=0", lines(&[prompt("secret")])).await;
    assert_eq!(status(eraser.erasing("s")).await, 204);
    for (index, text) in [(1, "one "), (2, "two ")] {
        site.redis.run::<()>(&["SAVE"]);
        site.redis.run::<()>(&["DEL", &Redis::key("s")]);
        eraser.post("s", &format!("writer=old&index={index}"), lines(&[token("secret")])).await;
        site.redis.append("s", &turn("Again", &[text]));
        until_gone(&site, "secret").await;
    }
    drop(eraser);
    let mover = site.gateway(&[]).await;
    site.until_archived("s").await;
    drop(mover);

    site.redis.restart().await;
    let view = view(&site.gateway(&[]).await, "s").await;
    assert_eq!((view.text(), view.notices()), ("two one ".into(), vec![]));
}

#[tokio::test]
async fn a_late_seq_goes_on_from_the_last_stream_and_not_from_the_longest() {
    let store = Store::directory();
    let site = store.site().await;
    let gateway = site.gateway(&[]).await;
    for length in [100, 4] {
        site.redis.run::<()>(&["DEL", &Redis::key("s")]);
        gateway.post("s", "seq=0", lines(&vec![token("secret"); length])).await;
        site.until_archived("s").await;
    }
    assert_eq!(status(gateway.erasing("s")).await, 204);
    gateway.post("s", "seq=4", lines(&[prompt("secret"), token("secret")])).await;
    assert_eq!(gateway.json("/v1/sessions/s/digest").await["events"], 0);
}

#[tokio::test]
async fn a_stream_that_lost_only_late_entries_is_not_taken_for_one_that_was_moved() {
    let store = Store::directory();
    let mut site = store.site().await;
    let eraser = site.gateway(&[("archive-after", "1h")]).await;
    assert_eq!(status(eraser.erasing("s")).await, 204);
    site.redis.atomically(with_own_ids("s", 1, &[token("secret"), prompt("Hi"), token("new")]));
    until_gone(&site, "secret").await;
    site.redis.run::<()>(&["SAVE"]);
    drop(eraser);
    let mover = site.gateway(&[]).await;
    site.until_archived("s").await;
    drop(mover);

    // That undoes the trim, so both entries are in the archive and in the stream.
    site.redis.restart().await;
    let gateway = site.gateway(&[("archive-after", "1h")]).await;
    assert_eq!(view(&gateway, "s").await.text(), "new");
    assert_eq!(site.run(&["export", "s"]).stdout.lines().count(), 2);
}

#[tokio::test]
async fn a_late_entry_that_comes_back_is_not_taken_for_the_start_of_the_new_log() {
    let store = Store::directory();
    let mut site = store.site().await;
    assert_eq!(status(site.gateway(&[]).await.erasing("s")).await, 204);
    site.redis.atomically(with_own_ids("s", 1, &[token("secret"), prompt("Hi"), token("new")]));
    site.redis.run::<()>(&["SAVE"]);
    let mover = site.gateway(&[]).await;
    site.until_archived("s").await;
    drop(mover);

    site.redis.restart().await;
    let gateway = site.gateway(&[]).await;
    let view = view(&gateway, "s").await;
    assert_eq!((view.text(), view.notices()), ("new".into(), vec![]));
    site.until_archived("s").await;
    assert!(!site.holds("secret").await);

    // Nor does it hide that the stream is of a log that has been erased in its turn.
    assert_eq!(status(gateway.erasing("s")).await, 204);
    drop(gateway);
    site.redis.restart().await;
    assert!(site.gateway(&[]).await.view("s", "").await.nodes.is_empty());
}

#[tokio::test]
async fn a_redis_that_has_gone_back_is_not_believed_while_the_store_is_away() {
    let store = Store::directory();
    let mut site = store.site().await;
    let gateway = site.gateway(&[("archive-after", "1h")]).await;
    site.redis.append("s", &turn("secret", &["secret"]));
    gateway.until_list("", |list| list.ids() == ["s"]).await;
    site.redis.run::<()>(&["SAVE"]);
    assert_eq!(status(gateway.erasing("s")).await, 204);
    site.set_away(true);
    site.redis.restart().await;
    gateway.until_metric("foldgate_redis_connects_total", 2.0).await;
    assert_eq!(status(gateway.request("/v1/sessions/s/view")).await, 503);
    site.set_away(false);
    assert!(view(&gateway, "s").await.nodes.is_empty());
}
