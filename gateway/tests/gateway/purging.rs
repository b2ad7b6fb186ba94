//! `POST /purge` of a session that has no archive. `archive/` has those that do, and
//! `src/archive/tests/` stops a purge at each of its steps.

use serde_json::{Value, json};

use crate::support::{
    Gateway, Redis, View,
    events::*,
    eventually,
    index::{INDEX, SHORT_LEASE, end, start},
    purging::*,
    saved::{SavedFile, lines, run},
    tokens::*,
    topologies::{cluster, until_reply_has},
    users::{LOGIN, assert_nothing_was_refused, documented_publisher},
};

async fn write(gateway: &Gateway, number: &str, events: &[Value]) -> Value {
    let response = gateway.post("s", number, lines(events)).await;
    response.error_for_status().unwrap().json().await.unwrap()
}

async fn progress(gateway: &Gateway, writer: &str, index: u64) -> Value {
    gateway.json(&format!("/v1/sessions/s/progress?writer={writer}&index={index}&from=0-0")).await
}

fn claim(data: Value) -> Value {
    event("run/claim", data)
}

#[tokio::test]
async fn no_key_has_a_removed_message_in_any_vocabulary() {
    let redis = Redis::start_with(&["rdbcompression no"]).await;
    let gateway = Gateway::on_with(&redis, &[INDEX, ("checkpoint-every", "1")]).await;
    let sessions = remove_in_every_vocabulary(&gateway).await;
    assert!(redis.holds(MARKED));
    for session in &sessions {
        assert_eq!(gateway.purge(session).await.prompts()[0], "Kept");
        // Not even among the entries that Redis has only marked as deleted.
        let dump: Vec<u8> = redis.run(&["DUMP", &Redis::key(session)]);
        assert!(!String::from_utf8_lossy(&dump).contains(MARKED), "{session}");
    }
    assert!(!redis.holds(MARKED));
}

#[tokio::test]
async fn viewers_on_every_replica_get_a_snapshot_and_the_chat_goes_on() {
    let redis = Redis::start().await;
    let (one, other, alone) =
        tokio::join!(Gateway::on(&redis), Gateway::on(&redis), Gateway::start(&[]));
    for (purger, watched) in [(&one, &one), (&one, &other), (&alone, &alone)] {
        let session = format!("s{}", watched.port);
        purger.append(&session, &chat_with_deletion()).await;
        let mut stream = watched.stream(&session, "").await;
        stream.until_text("Hello").await;
        for _ in 0..2 {
            let view = purger.purge(&session).await;
            stream.next_of("snapshot").await;
            assert_eq!(stream.view.nodes, view.nodes);
        }
        purger.append(&session, &turn("More", &[" again"])).await;
        stream.until_text("Hello again").await;
        assert_eq!(stream.snapshots(), ["open", "log-changed", "log-changed"]);
        assert!(stream.view.notices().is_empty());
    }
}

#[tokio::test]
async fn a_session_with_no_log_gets_none_and_another_key_is_left_alone() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    assert_eq!(status(gateway.purging("s")).await, 204);
    assert_eq!(redis.run::<usize>(&["DBSIZE"]), 0);
    redis.run::<()>(&["SET", &Redis::key("s"), "an application's own"]);
    assert_refused(gateway.purging("s"), 409, "other than a stream").await;
}

#[tokio::test]
async fn it_takes_the_claim_to_erase_or_the_setting_behind_a_proxy() {
    let gateway = Gateway::start(&[WITH_SECRET]).await;
    let purging_with = |claims| gateway.purging("s").bearer_auth(sign(claims));
    assert_refused(purging_with(json!({ "publish": true, "inspect": true })), 403, "`erase`").await;
    assert_refused(purging_with(json!({ "erase": true, "sessions": ["t"] })), 403, "session").await;
    assert_eq!(status(purging_with(json!({ "erase": true }))).await, 204);

    let behind_proxy = Gateway::start(&[("no-auth", "true")]).await;
    assert_refused(behind_proxy.purging("s"), 403, "`no-auth-all-routes`").await;
    let allowed = Gateway::start(&[("no-auth", "true"), ("no-auth-all-routes", "true")]).await;
    assert_eq!(status(allowed.purging("s")).await, 204);
}

#[tokio::test]
async fn it_is_refused_while_a_run_a_claim_or_a_hole_is_open() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[("gap-wait", "1m")]).await;
    write(&gateway, "", &chat_with_deletion()).await;
    let cases = [
        ("a run is open", ("", start()), ("", end("aborted"))),
        ("claimed", ("writer=w&index=0", claim(json!({}))), ("writer=w&index=1", end("completed"))),
        ("a hole", ("writer=w&index=3", delete("x")), ("writer=w&index=2", delete("y"))),
    ];
    for (cause, opening, closing) in cases {
        write(&gateway, opening.0, &[opening.1]).await;
        assert_refused(gateway.purging("s"), 409, cause).await;
        assert!(redis.holds(MARKED));
        write(&gateway, closing.0, &[closing.1]).await;
    }
    gateway.purge("s").await;
    assert!(!redis.holds(MARKED));
}

#[tokio::test]
async fn a_consumer_group_holds_it_up_until_it_is_done_and_then_gets_only_news() {
    let redis = Redis::start().await;
    let (gateway, key) = (Gateway::on(&redis).await, Redis::key("s"));
    let read = || {
        type Read = Option<Vec<(String, Vec<(String, Vec<String>)>)>>;
        let read: Read = redis.run(&["XREADGROUP", "GROUP", "g", "me", "STREAMS", &key, ">"]);
        Vec::from_iter(read.into_iter().flatten().flat_map(|it| it.1).map(|it| it.0))
    };
    redis.append("s", &chat_with_deletion());
    redis.run::<()>(&["XGROUP", "CREATE", &key, "g", "0"]);
    redis.run::<()>(&["EXPIRE", &key, "1000"]);
    assert_refused(gateway.purging("s"), 409, "a consumer group is behind").await;
    for id in read() {
        assert_refused(gateway.purging("s"), 409, "a consumer group is behind").await;
        redis.run::<()>(&["XACK", &key, "g", &id]);
    }
    gateway.purge("s").await;
    assert!(read().is_empty() && !redis.holds(MARKED));
    assert!((1..=1000).contains(&redis.run::<i64>(&["TTL", &key])));

    redis.append("s", &[prompt("More")]);
    let groups = format!("{:?}", redis.run::<redis::Value>(&["XINFO", "GROUPS", &key]));
    assert!(groups.contains(r#"'"lag"'), int(1)"#), "{groups}");
    assert_eq!(read().len(), 1);
}

#[tokio::test]
async fn a_log_that_is_too_large_is_refused_with_the_limits_name() {
    let redis = Redis::start().await;
    let words = vec!["w".repeat(1000); 1000];
    let long = turn("Hi", &Vec::from_iter(words.iter().map(String::as_str)));
    // Without the whole message, each of its events is small.
    let long = long.into_iter().filter(|event| event["type"] != "assistant/message");
    redis.append("s", &[chat_with_deletion(), long.collect()].concat());
    for (limit, size, status) in
        [("max-session-memory", "2 MiB", 503), ("max-event-size", "100 KiB", 422)]
    {
        let gateway = Gateway::on_with(&redis, &[(limit, size)]).await;
        assert_refused(gateway.purging("s"), status, &format!("`{limit}`")).await;
        assert!(redis.holds(MARKED));
    }
    Gateway::on_with(&redis, &[("max-event-size", "4 MiB")]).await.purge("s").await;
}

#[tokio::test]
async fn it_frees_memory_even_when_there_is_none_left() {
    let gateway = Gateway::start(&[("max-memory-log-size", "64 KiB")]).await;
    for round in 0..5 {
        let id = format!("u{round}");
        let prompt = event("user/message", json!({ "id": id, "content": "x".repeat(40_000) }));
        gateway.append("s", &[prompt, delete(&id)]).await;
        gateway.purge("s").await;
    }
    let redis = Redis::start().await;
    redis.append("s", &chat_with_deletion());
    redis.set_full(true);
    Gateway::on(&redis).await.purge("s").await;
    assert!(!redis.holds(MARKED));
}

#[tokio::test]
async fn the_list_and_the_activity_stream_hear_nothing_of_it() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[INDEX]).await;
    gateway.until_list("", |_| true).await;
    let asking = [
        json!({ "type": "start" }),
        json!({ "type": "tool-input-available", "toolCallId": "c", "toolName": "rm", "input": {} }),
        json!({ "type": "tool-approval-request", "approvalId": "q", "toolCallId": "c" }),
        json!({ "type": "finish" }),
    ];
    redis.append("s", &[chat_with_deletion(), asking.into()].concat());
    gateway.until_state("s", "waiting").await;
    let (summary, changes) = (gateway.list("").await.summary("s").clone(), redis.changes());
    let mut list = gateway.live_list("", View::default()).await;
    assert!(!changes.is_empty());

    for round in 0..2 {
        gateway.purge("s").await;
        let marker = format!("marker{round}");
        redis.append(&marker, &[prompt("Hi")]);
        let is_unchanged = |list: &View| *list.summary("s") == summary;
        list.until(|list| !is_unchanged(list) || list.ids().contains(&&*marker)).await;
        assert_eq!(*list.view.summary("s"), summary);
    }
    // Whatever the purges had set off would be announced before this.
    let denial = event("approval/decided", json!({ "id": "q", "outcome": "denied" }));
    redis.append("s", &[start(), denial, end("error")]);
    let has_failed = || redis.changes().last().is_some_and(|last| last.starts_with("s failed"));
    eventually("the news", async || has_failed().then_some(())).await;
    assert_eq!(redis.changes().split_last().unwrap().1, changes);
}

#[tokio::test]
async fn a_title_from_a_deleted_prompt_goes_even_if_the_index_is_now_off() {
    let redis = Redis::start().await;
    let indexer = Gateway::on_with(&redis, &[INDEX, SHORT_LEASE]).await;
    redis.append("s", &marked_chat());
    let list = indexer.until_list("", |list| list.summary("s")["title"] == MARKED).await;
    let changes = redis.changes();
    drop(indexer);
    redis.append("s", &[delete("u1")]);
    Gateway::on(&redis).await.purge("s").await;
    assert!(!redis.holds(MARKED));

    let indexer = Gateway::on_with(&redis, &[INDEX, SHORT_LEASE]).await;
    let summary = indexer.until_list("", |_| true).await.summary("s").clone();
    assert_eq!(summary["title"], "Hi");
    assert_eq!(summary["updatedAt"], list.summary("s")["updatedAt"]);
    assert_eq!(redis.changes(), changes);
}

#[tokio::test]
async fn counts_go_on_and_a_retry_brings_nothing_back() {
    let redis = Redis::start().await;
    for gateway in [Gateway::on(&redis).await, Gateway::start(&[]).await] {
        let (chat, more) = (chat_with_deletion(), turn("More", &[" again"]));
        write(&gateway, "seq=0", &chat).await;
        write(&gateway, "writer=w&index=0", &[delete("x")]).await;
        gateway.purge("s").await;
        let digest = gateway.json("/v1/sessions/s/digest").await;
        assert_eq!(digest["next"], chat.len());

        write(&gateway, "seq=0", &chat).await;
        write(&gateway, "writer=w&index=0", &[delete("x")]).await;
        assert_eq!(gateway.json("/v1/sessions/s/digest").await, digest);
        let file = SavedFile::new(lines(&more));
        file.publish("s", &gateway.url(""), &[]).fails_saying("--append");
        file.publish("s", &gateway.url(""), &["--append"]).succeeds_saying("published");
        write(&gateway, "writer=w&index=1", &turn("Last", &["!"])).await;
        let view = gateway.view("s", "").await;
        assert_eq!((view.prompts(), view.notices()), (vec!["Hi", "More", "Last"], vec![]));
    }
}

#[tokio::test]
async fn the_export_of_a_purged_log_can_be_published() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let (chat, more) = (chat_with_deletion(), turn("More", &[" again"]));
    for (session, number) in
        [("plain", None), ("by-seq", Some("seq=")), ("by-writer", Some("writer=w&index="))]
    {
        let write = async |session: &str, from: usize, events: &[Value]| {
            let query = number.map(|number| format!("{number}{from}")).unwrap_or_default();
            gateway.post(session, &query, lines(events)).await.error_for_status().unwrap();
        };
        write(session, 0, &chat).await;
        gateway.purge(session).await;
        if number.is_some() {
            write(session, 0, &chat).await;
        }
        write(session, chat.len(), &more).await;
        let export =
            SavedFile::new(run(&["export", session, "--redis-url", &redis.url()], b"").stdout);
        let copy = format!("{session}:copy");
        export.publish(&copy, &gateway.url(""), &[]).succeeds_saying("published");
        export.publish(&copy, &gateway.url(""), &[]).succeeds_saying("published 0 events");
        write(&copy, chat.len() + more.len(), &turn("Last", &["!"])).await;
        let view = gateway.view(&copy, "").await;
        assert_eq!((view.text(), view.notices()), ("Hello again!".into(), vec![]), "{session}");
    }
}

#[tokio::test]
async fn a_settled_file_is_published_with_the_numbers_that_its_compactions_name() {
    let gateway = Gateway::start(&[]).await;
    let (chat, more) = (chat_with_deletion(), turn("More", &[" again"]));
    let settled = run(&["project", "-", "--settled"], lines(&chat).as_bytes()).stdout;
    let span = json!({ "op": "replace", "start": 0, "end": chat.len() + 2 });
    let summary =
        json!({ "type": "user/message", "surfaceOp": span, "data": { "content": "Sum" } });
    let rest = lines(&[more, vec![summary]].concat());
    let file = SavedFile::new([settled, rest.clone()].concat());
    SavedFile::new(lines(&chat) + "\n" + &rest)
        .publish("whole", &gateway.url(""), &[])
        .succeeds_saying("published");
    let history = async |session: &str| {
        gateway.json(&format!("/v1/sessions/{session}/history?format=anthropic")).await
    };
    // The second time, its id has been erased.
    for _ in 0..2 {
        file.publish("s", &gateway.url(""), &[]).succeeds_saying("published");
        assert_eq!(history("s").await, history("whole").await);
        assert!(!history("s").await.to_string().contains("More"));
        gateway.erase("s").await;
    }
}

#[tokio::test]
async fn a_worker_still_learns_how_far_it_got_and_whether_it_was_stopped_or_lost() {
    let redis = Redis::start().await;
    for gateway in [Gateway::on(&redis).await, Gateway::start(&[]).await] {
        let keyed = claim(json!({ "key": "k" }));
        write(&gateway, "writer=done&index=0", &[keyed.clone(), prompt("Hi"), end("completed")])
            .await;
        write(&gateway, "writer=loser&index=0", std::slice::from_ref(&keyed)).await;
        write(&gateway, "writer=slow&index=0", &[claim(json!({})), token("One")]).await;
        write(&gateway, "writer=stop&index=0", &[end("aborted")]).await;
        let ask_all = async || {
            let mut answers = Vec::new();
            for writer in ["done", "loser", "slow", "stop"] {
                answers.push(progress(&gateway, writer, 0).await);
            }
            answers
        };
        let before = ask_all().await;
        assert_eq!([&before[1]["duplicate"], &before[2]["stopped"]], [true, true]);
        for _ in 0..2 {
            gateway.purge("s").await;
            assert_eq!(ask_all().await, before);
        }

        write(&gateway, "writer=slow&index=2", &[token(" two")]).await;
        let slow = progress(&gateway, "slow", 1).await;
        assert_eq!(
            slow,
            json!({ "next": 3, "stopped": true, "erased": false, "duplicate": false })
        );
        // The key is still taken, for the worker as for the fold.
        write(&gateway, "writer=again&index=0", &[keyed, prompt("Twice")]).await;
        assert_eq!(progress(&gateway, "again", 0).await["duplicate"], true);
        let view = gateway.view("s", "").await;
        assert_eq!((view.prompts(), view.text()), (vec!["Hi"], "One".into()));
    }
}

#[tokio::test]
async fn an_id_that_is_in_use_again_can_be_purged_and_erased_again() {
    let redis = Redis::start().await;
    for gateway in [Gateway::on(&redis).await, Gateway::start(&[]).await] {
        let late = async |number: &str| write(&gateway, number, &[prompt("belated")]).await;
        write(&gateway, "writer=old&index=0", &[prompt("erased")]).await;
        gateway.erase("s").await;
        let chat = chat_with_deletion();
        write(&gateway, "writer=new&index=0", &chat).await;
        late("writer=old&index=1").await;
        gateway.purge("s").await;
        late("writer=old&index=2").await;
        write(&gateway, &format!("writer=new&index={}", chat.len()), &[prompt("More")]).await;
        let view = gateway.purge("s").await;
        assert_eq!((view.prompts(), view.notices()), (vec!["Hi", "More"], vec![]));
        assert!(!redis.holds(MARKED) && !redis.holds("belated"));

        // Only the settled log still says who wrote to it.
        gateway.erase("s").await;
        write(&gateway, &format!("writer=new&index={}", chat.len() + 1), &[prompt("Hi")]).await;
        assert!(gateway.view("s", "").await.nodes.is_empty());
    }
}

#[tokio::test]
async fn a_producer_that_chooses_its_ids_goes_on_from_its_last_one() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let add = |session, first: usize, events: &[Value]| {
        let entry = |(event, id)| Redis::xadd(session, &format!("0-{id}"), None, event);
        redis.atomically(events.iter().zip(first..).map(entry));
    };
    let chat = chat_with_deletion();
    add("s", 1, &chat);
    gateway.purge("s").await;
    add("s", chat.len() + 1, &[prompt("More")]);
    assert_eq!(gateway.view("s", "").await.prompts(), ["Hi", "More"]);

    add("short", 1, &[prompt("Hi")]);
    assert_refused(gateway.purging("short"), 409, "too few").await;
    assert_eq!(gateway.view("short", "").await.prompts(), ["Hi"]);
}

#[tokio::test]
async fn the_manuals_user_is_enough_and_one_with_fewer_rights_changes_nothing() {
    let redis = Redis::start_with(&[&documented_publisher(2)]).await;
    let url = format!("redis://{LOGIN}@127.0.0.1:{}", redis.port);
    let gateway = Gateway::start(&[("redis-url", &url), INDEX]).await;
    for session in ["s", "t"] {
        redis.append(session, &chat_with_deletion());
        redis.run::<()>(&["XGROUP", "CREATE", &Redis::key(session), "g", "$"]);
    }
    gateway.purge("s").await;
    assert_nothing_was_refused(&redis);
    redis.run::<()>(&["ACL", "SETUSER", "foldgate", "-xsetid"]);
    assert_refused(gateway.purging("t"), 503, "XSETID").await;
    assert_eq!(redis.run::<usize>(&["XLEN", &Redis::key("t")]), chat_with_deletion().len());
}

#[tokio::test]
async fn it_waits_for_the_replicas_of_redis_and_outlasts_a_restart() {
    let mut primary = Redis::start_with(&["appendonly yes"]).await;
    let replica = Redis::start_with(&[&format!("replicaof 127.0.0.1 {}", primary.port)]).await;
    until_reply_has(&primary, &["INFO", "replication"], "state=online").await;
    let gateway = Gateway::on_with(&primary, &[("redis-timeout", "3s")]).await;
    primary.append("s", &chat_with_deletion());
    eventually("replication", async || replica.holds(MARKED).then_some(())).await;
    replica.signal("STOP");
    assert_refused(gateway.purging("s"), 503, "a replica of Redis").await;
    replica.signal("CONT");
    eventually("a purge", async || (status(gateway.purging("s")).await == 204).then_some(())).await;
    let log = |redis: &Redis| redis.run::<redis::Value>(&["XRANGE", &Redis::key("s"), "-", "+"]);
    assert!(!replica.holds(MARKED) && log(&replica) == log(&primary));
    primary.restart().await;
    assert_eq!(log(&primary), log(&replica));
}

#[tokio::test]
async fn it_works_in_a_cluster() {
    let nodes = cluster().await;
    let gateway = Gateway::on_with(&nodes[0], &[INDEX, ("checkpoint-every", "1")]).await;
    for session in ["a", "b", "c", "d", "e", "f"] {
        gateway.append(session, &chat_with_deletion()).await;
        let mut stream = gateway.stream(session, "").await;
        stream.until_text("Hello").await;
        gateway.purge(session).await;
        stream.next_of("snapshot").await;
        assert_eq!(stream.snapshots(), ["open", "log-changed"]);
    }
    assert!(nodes[..3].iter().all(|node| !node.holds(MARKED)));
}
