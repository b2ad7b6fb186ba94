//! `DELETE` of a session that has no archive. `archive/` has those that do.

use serde_json::{Value, json};

use crate::support::{
    Gateway, Redis, View,
    events::*,
    eventually,
    index::{INDEX, SHORT_LEASE, end},
    pause,
    saved::{SavedFile, lines, run, run_with},
    tokens::*,
    topologies::until_reply_has,
};

#[tokio::test]
async fn it_removes_the_log_the_checkpoint_and_the_summary_and_empties_open_views() {
    let redis = Redis::start().await;
    let settings = [INDEX, ("checkpoint-every", "2")];
    let (gateway, other) =
        tokio::join!(Gateway::on_with(&redis, &settings), Gateway::on_with(&redis, &settings));
    ["s", "s2"].iter().for_each(|session| redis.append(session, &turn("Hi", &["Hello"])));
    let mut stream = other.stream("s", "").await;
    stream.until_text("Hello").await;
    let mut list = other.live_list("", View::default()).await;
    list.until(|list| list.nodes.len() == 2).await;
    let has_checkpoint = || redis.run::<bool>(&["EXISTS", "foldgate:s:checkpoint"]);
    eventually("a checkpoint", async || has_checkpoint().then_some(())).await;

    for _ in 0..2 {
        assert_eq!(status(gateway.erasing("s")).await, 204);
    }
    assert!(!has_checkpoint() && !redis.run::<bool>(&["EXISTS", &Redis::key("s")]));
    stream.until(|view| view.nodes.is_empty()).await;
    assert_eq!(stream.snapshots(), ["open", "erased"]);
    list.until(|list| list.ids() == ["s2"]).await;
    redis.append("s", &turn("Again", &["Anew"]));
    stream.until_text("Anew").await;
    assert!(stream.view.notices().is_empty());

    redis.run::<()>(&["SET", &Redis::key("other"), "an application's own"]);
    assert_refused(gateway.erasing("other"), 409, "other than a stream").await;
    assert!(redis.run::<bool>(&["EXISTS", &Redis::key("other")]));
}

#[tokio::test]
async fn it_frees_a_log_in_memory() {
    let gateway = Gateway::start(&[("max-memory-log-size", "4 KiB")]).await;
    for _ in 0..3 {
        gateway.append("s", &[prompt(&"x".repeat(3000))]).await;
        gateway.until_list("", |list| list.ids() == ["s"]).await;
        assert_eq!(status(gateway.erasing("s")).await, 204);
        assert!(gateway.view("s", "").await.nodes.is_empty());
        gateway.until_list("", |list| list.nodes.is_empty()).await;
    }
}

#[tokio::test]
async fn it_takes_its_own_claim_as_a_bearer_header_or_the_setting_behind_a_proxy() {
    let gateway = Gateway::start(&[WITH_SECRET]).await;
    let erasing_with = |claims| gateway.erasing("s").bearer_auth(sign(claims));
    assert_refused(erasing_with(json!({ "publish": true })), 403, "erasing").await;
    assert_refused(erasing_with(json!({ "erase": "true" })), 401, "`erase` claim").await;
    let made =
        run_with(&[("FOLDGATE_AUTH_SECRET", SECRET)], &["token", "--session=s", "--erase"], b"");
    let token = made.stdout.trim();
    assert_refused(gateway.erasing("t").bearer_auth(token), 403, "this session").await;
    assert_refused(gateway.erasing("s").query(&[("token", token)]), 401, "bearer").await;
    assert_eq!(status(gateway.erasing("s").bearer_auth(token)).await, 204);

    let behind_proxy = Gateway::start(&[("no-auth", "true")]).await;
    assert_refused(behind_proxy.erasing("s"), 403, "`no-auth-all-routes`").await;
    let allowed = Gateway::start(&[("no-auth", "true"), ("no-auth-all-routes", "true")]).await;
    assert_eq!(status(allowed.erasing("s")).await, 204);
}

#[tokio::test]
async fn a_title_that_the_keeper_has_read_but_not_stored_never_shows() {
    let redis = Redis::start().await;
    for gateway in [Gateway::on_with(&redis, &[INDEX]).await, Gateway::start(&[]).await] {
        gateway.until_list("", |_| true).await;
        // The keeper reads at one tick and stores at the next, so some erasures fall between the two.
        for wait in (0..120).step_by(10) {
            let (session, marker) = (format!("s{wait}"), format!("marker{wait}"));
            gateway.append(&session, &[prompt("secret")]).await;
            pause(wait).await;
            assert_eq!(status(gateway.erasing(&session)).await, 204);
            gateway.append(&marker, &[prompt("Hi")]).await;
            let list = gateway.until_list("", |list| list.ids().contains(&&*marker)).await;
            assert!(!list.ids().contains(&&*session));
        }
    }
}

async fn write(gateway: &Gateway, number: &str, events: &[Value]) {
    gateway.post("s", number, lines(events)).await.error_for_status().unwrap();
}

fn title(text: &str) -> Value {
    event("session/title", json!({ "title": text }))
}

/// Erases a run in mid-stream, and has its worker, a stop and a title job write on.
async fn erase_under_a_worker(gateway: &Gateway) {
    write(
        gateway,
        "writer=old&index=0",
        &[event("run/claim", json!({})), prompt("secret"), token("secret")],
    )
    .await;
    assert_eq!(status(gateway.erasing("s")).await, 204);
    write(gateway, "writer=old&index=3", &[token("secret"), prompt("secret")]).await;
    write(gateway, "writer=stop&index=0", &[end("aborted")]).await;
    write(gateway, "", &[title("secret")]).await;
}

#[tokio::test]
async fn late_entries_show_nothing_even_beside_a_new_log() {
    let redis = Redis::start().await;
    for gateway in [Gateway::on_with(&redis, &[INDEX]).await, Gateway::start(&[]).await] {
        erase_under_a_worker(&gateway).await;
        let mut stream = gateway.stream("s", "targets=chat,status").await;
        stream.next_of("snapshot").await;
        assert!(gateway.view("s", "").await.nodes.is_empty());
        assert_eq!(gateway.json("/v1/sessions/s/digest").await["events"], 0);
        let progress = gateway.json("/v1/sessions/s/progress?writer=old&index=2&from=0-0").await;
        assert_eq!([&progress["erased"], &progress["stopped"]], [true, true]);
        gateway.append("other", &[prompt("Hi")]).await;
        gateway.until_list("", |list| list.ids() == ["other"]).await;

        // The new writer's title comes before its prompt, and is kept.
        write(&gateway, "writer=new&index=0", &[title("Mine")]).await;
        write(&gateway, "writer=old&index=5", &[token("secret")]).await;
        write(&gateway, "writer=new&index=1", &[prompt("Again"), token("one ")]).await;
        stream.until_text("one ").await;
        write(&gateway, "writer=old&index=6", &[token("secret"), prompt("secret")]).await;
        write(&gateway, "writer=new&index=3", &[token("two")]).await;
        stream.until_text("one two").await;
        assert!(stream.view.notices().is_empty());
        assert!(!format!("{:?}", stream.view.nodes).contains("secret"));
        assert_eq!(stream.snapshots(), ["open"]);
        gateway.until_list("", |list| list.summary("s")["title"] == "Mine").await;
    }
    // The replica on Redis has gone, and any other that reads the log removes what is left.
    let cold = Gateway::on(&redis).await;
    cold.view("s", "").await;
    eventually("their removal", async || (!redis.holds("secret")).then_some(())).await;
    let view = Gateway::on(&redis).await.view("s", "").await;
    assert_eq!((view.text(), view.notices()), ("one two".into(), vec![]));
}

#[tokio::test]
async fn late_entries_are_removed_with_no_index_and_no_viewer() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    erase_under_a_worker(&gateway).await;
    assert_eq!(gateway.json("/v1/sessions").await["sessions"], json!([]));
    let is_gone = async || (!redis.run::<bool>(&["EXISTS", &Redis::key("s")])).then_some(());
    eventually("their removal", is_gone).await;
}

#[tokio::test]
async fn a_lane_that_an_erased_run_opens_is_late_too() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let lane_of = |parent| event("run/claim", json!({ "within": parent }));
    let until_removed =
        || eventually("their removal", async || (!redis.holds("secret")).then_some(()));
    erase_under_a_worker(&gateway).await;
    write(&gateway, "writer=lane&index=0", &[lane_of("old"), token("secret")]).await;
    assert_eq!(gateway.json("/v1/sessions").await["sessions"], json!([]));
    assert_eq!(gateway.json("/v1/sessions/s/digest").await["events"], 0);

    write(&gateway, "writer=new&index=0", &[event("run/claim", json!({})), prompt("Again")]).await;
    until_removed().await;
    let progress = gateway.json("/v1/sessions/s/progress?writer=lane&index=1&from=0-0").await;
    assert_eq!([&progress["erased"], &progress["stopped"]], [true, true]);

    // The record remembers the lane once its claim is gone, and leaves a lane of the new run alone.
    write(&gateway, "writer=lane&index=2", &[token("secret")]).await;
    write(&gateway, "writer=mine&index=0", &[lane_of("new"), token("one")]).await;
    assert_eq!(gateway.json("/v1/sessions/s/digest").await["events"], 4);
    until_removed().await;
}

#[tokio::test]
async fn a_seq_that_goes_on_is_late_and_one_that_starts_again_passes_it() {
    let gateway = Gateway::start(&[]).await;
    write(&gateway, "seq=0", &[&[prompt("secret")], &tokens("secret", 1..20).0[..]].concat()).await;
    assert_eq!(status(gateway.erasing("s")).await, 204);
    write(&gateway, "seq=19", &[token("secret"), prompt("secret")]).await;
    write(&gateway, "seq=0", &[prompt("Again")]).await;
    write(&gateway, "seq=21", &[token("secret")]).await;
    let (events, text) = tokens("w", 1..30);
    write(&gateway, "seq=1", &events).await;
    let view = gateway.view("s", "").await;
    assert_eq!((view.prompts(), view.text(), view.notices()), (vec!["Again"], text, vec![]));
}

#[tokio::test]
async fn a_short_count_of_seq_goes_on_from_its_end_and_not_from_a_stray() {
    let gateway = Gateway::start(&[]).await;
    for (session, stray) in [("plain", None), ("strayed", Some("seq=5000000"))] {
        let write = async |number: &str, events: &[_]| {
            gateway.post(session, number, lines(events)).await.error_for_status().unwrap();
        };
        write("seq=1", &vec![token("secret"); 3]).await;
        if let Some(stray) = stray {
            write(stray, &[token("secret")]).await;
        }
        assert_eq!(status(gateway.erasing(session)).await, 204);
        write("seq=4", &[prompt("secret")]).await;
        write("seq=1", &[prompt("Again"), token("new")]).await;
        write("seq=5", &[token("secret")]).await;
        assert_eq!(gateway.json(&format!("/v1/sessions/{session}/digest")).await["events"], 2);
        assert_eq!(gateway.view(session, "").await.text(), "new");
    }
}

#[tokio::test]
async fn a_late_seq_is_no_part_of_the_count_that_a_second_erasure_ends() {
    let gateway = Gateway::start(&[]).await;
    for (length, last) in [(60, "seq=60"), (10, "seq=61")] {
        write(&gateway, "seq=0", &[prompt("secret")]).await;
        write(&gateway, "seq=1", &tokens("secret", 1..length).0).await;
        write(&gateway, last, &[token("secret")]).await;
        assert_eq!(status(gateway.erasing("s")).await, 204);
    }
    write(&gateway, "seq=0", &[prompt("Again"), token("new")]).await;
    write(&gateway, "seq=10", &[token("secret")]).await;
    assert_eq!(gateway.json("/v1/sessions/s/digest").await["events"], 2);
}

#[tokio::test]
async fn the_id_of_a_late_entry_is_judged_anew_when_redis_goes_back() {
    let redis = Redis::start().await;
    let (gateway, key) = (Gateway::on(&redis).await, Redis::key("s"));
    let add = |id: &str, writer: &str, index: &str, event: Value| {
        let fields = ["writer", writer, "index", index, "event", &event.to_string()];
        redis.run::<String>(&[&["XADD", &key, id], &fields[..]].concat());
    };
    add("2-0", "old", "0", prompt("secret"));
    assert_eq!(status(gateway.erasing("s")).await, 204);
    add("2-0", "new", "0", prompt("Again"));
    redis.run::<()>(&["COPY", &key, "backup"]);
    add("2-2", "old", "1", token("secret"));
    let mut stream = gateway.stream("s", "").await;
    stream.until(|view| view.prompts() == ["Again"]).await;
    eventually("its removal", async || (redis.run::<usize>(&["XLEN", &key]) == 1).then_some(()))
        .await;

    redis.run::<()>(&["COPY", "backup", &key, "REPLACE"]);
    add("2-2", "new", "1", token("Anew"));
    add("2-3", "new", "2", token("!"));
    stream.until(|view| view.text().ends_with('!')).await;
    assert_eq!(stream.view.text(), "Anew!");
}

#[tokio::test]
async fn a_trimmed_export_can_be_published_to_its_own_erased_id() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let numbers = ["seq=", "writer=w&index="];
    for (session, number) in ["by-seq", "by-writer"].into_iter().zip(numbers) {
        let (events, _) = tokens("w", 0..40);
        gateway.post(session, &format!("{number}0"), lines(&events)).await;
        redis.run::<()>(&["XTRIM", &Redis::key(session), "MAXLEN", "15"]);
        let export = run(&["export", session, "--redis-url", &redis.url()], b"").stdout;
        assert_eq!(status(gateway.erasing(session)).await, 204);
        SavedFile::new(export).publish(session, &redis.url(), &[]).succeeds_saying("15 events");
        gateway.post(session, &format!("{number}40"), lines(&tokens("w", 40..41).0)).await;
        assert_eq!(gateway.view(session, "").await.text(), tokens("w", 25..41).1, "{session}");
    }
}

#[tokio::test]
async fn a_consumer_group_for_the_new_log_outlasts_the_late_entries() {
    let redis = Redis::start().await;
    let (gateway, key) = (Gateway::on(&redis).await, Redis::key("s"));
    write(&gateway, "writer=old&index=0", &[prompt("secret")]).await;
    assert_eq!(status(gateway.erasing("s")).await, 204);
    redis.run::<()>(&["XGROUP", "CREATE", &key, "g", "$", "MKSTREAM"]);
    write(&gateway, "writer=old&index=1", &[token("secret")]).await;
    eventually("its removal", async || (!redis.holds("secret")).then_some(())).await;
    write(&gateway, "writer=new&index=0", &[prompt("Again")]).await;
    type Read = Vec<(String, Vec<(String, Vec<String>)>)>;
    let read: Read = redis.run(&["XREADGROUP", "GROUP", "g", "me", "STREAMS", &key, ">"]);
    assert_eq!(read[0].1.len(), 1);
    let view = gateway.view("s", "").await;
    assert_eq!((view.prompts(), view.notices()), (vec!["Again"], vec![]));
}

#[tokio::test]
async fn a_publish_or_the_start_of_a_run_in_any_vocabulary_uses_the_id_again() {
    let gateway = Gateway::start(&[]).await;
    assert_eq!(status(gateway.erasing("s")).await, 204);
    SavedFile::new(lines(&[token("No prompt")]))
        .publish("s", &gateway.url(""), &[])
        .succeeds_saying("1");
    assert_eq!(gateway.view("s", "").await.text(), "No prompt");
    for start in [
        json!({ "type": "start" }),
        json!({ "type": "RUN_STARTED", "threadId": "t", "runId": "r" }),
        json!({ "type": "system", "subtype": "init", "session_id": "x" }),
    ] {
        assert_eq!(status(gateway.erasing("s")).await, 204);
        write(&gateway, "", &[token("late"), start, token("new")]).await;
        assert_eq!(gateway.view("s", "").await.text(), "new");
    }
}

#[tokio::test]
async fn it_waits_for_the_replicas_of_redis() {
    let primary = Redis::start().await;
    let replica = Redis::start_with(&[&format!("replicaof 127.0.0.1 {}", primary.port)]).await;
    until_reply_has(&primary, &["INFO", "replication"], "state=online").await;
    let gateway = Gateway::on_with(&primary, &[("redis-timeout", "3s")]).await;
    primary.append("s", &[prompt("secret")]);
    eventually("replication", async || replica.holds("secret").then_some(())).await;
    replica.signal("STOP");
    assert_refused(gateway.erasing("s"), 503, "a replica of Redis").await;
    replica.signal("CONT");
    eventually("an erasure", async || (status(gateway.erasing("s")).await == 204).then_some(()))
        .await;
    assert!(!replica.holds("secret"));
}

#[tokio::test]
async fn no_title_or_checkpoint_outlasts_its_log() {
    let redis = Redis::start().await;
    let settings = [("checkpoint-every", "2"), SHORT_LEASE];
    let indexer = Gateway::on_with(&redis, &[&settings[..], &[INDEX]].concat()).await;
    redis.append("s", &turn("secret", &["Hello"]));
    indexer.until_list("", |list| list.ids() == ["s"]).await;
    drop(indexer);
    let gateway = Gateway::on_with(&redis, &settings).await;
    assert_eq!(status(gateway.erasing("s")).await, 204);
    assert!(!redis.holds("secret"));

    redis.append("t", &turn("private", &["Hello"]));
    let _watching = gateway.stream("t", "").await;
    let has_checkpoint = || redis.run::<bool>(&["EXISTS", "foldgate:t:checkpoint"]);
    eventually("a checkpoint", async || has_checkpoint().then_some(())).await;
    redis.run::<()>(&["DEL", &Redis::key("t")]);
    eventually("it to go", async || (!redis.holds("private")).then_some(())).await;
}
