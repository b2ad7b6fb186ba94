//! Keeping the index: summaries and announcements of sessions that nobody watches, through faults.

use serde_json::json;

use crate::support::{
    Gateway, Redis, View, Watches,
    events::*,
    eventually,
    index::*,
    pause,
    saved::SavedFile,
    tokens::{assert_refused, status},
    topologies::*,
    users::documented_user,
};

const SWEEPS: &str = "foldgate_index_sweeps_total";
const LEASE: &str = "foldgate_index_lease";

/// The first of them is the keeper.
async fn two_replicas(redis: &Redis) -> [Gateway; 2] {
    let settings = [INDEX, SHORT_LEASE];
    [Gateway::on_with(redis, &settings).await, Gateway::on_with(redis, &settings).await]
}

#[tokio::test]
async fn an_unwatched_agents_changes_reach_another_replicas_list_and_the_activity_stream() {
    let redis = Redis::start().await;
    let (keeper, other) =
        (Gateway::on_with(&redis, &[INDEX]).await, Gateway::on_with(&redis, &[INDEX]).await);
    let mut list = other.live_list("", View::default()).await;
    redis.append("alice:1", &[prompt("Speed up\nthe export"), start(), token("On it")]);
    let asked: String =
        redis.run(&["XADD", &Redis::key("alice:1"), "*", "event", &ask().to_string()]);
    list.until(|list| list.summary("alice:1")["state"] == "waiting").await;
    let time: u64 = asked.split('-').next().unwrap().parse().unwrap();
    assert_eq!(
        *list.view.summary("alice:1"),
        json!({ "title": "Speed up the export", "state": "waiting", "pendingApprovals": 1, "stalled": false, "updatedAt": time })
    );
    assert_eq!(
        json!(redis.activity()),
        json!([{ "session": "alice:1", "change": "waiting", "turn": "1", "position": "4", "entry": asked }])
    );

    // One transaction, so that no read can fall inside it.
    redis.append("alice:1", &[end("aborted"), start(), end("completed"), start(), end("error")]);
    list.until(|list| list.summary("alice:1")["state"] == "failed").await;
    assert_eq!(
        redis.changes()[1..],
        ["alice:1 finished 1", "alice:1 finished 2", "alice:1 failed 3"]
    );
    assert_eq!(redis.activity()[1]["outcome"], "aborted");
    assert_eq!([keeper.metric(LEASE).await, other.metric(LEASE).await], [1.0, 0.0]);
    assert_eq!(keeper.metric("foldgate_sessions").await, 0.0);

    redis.run::<()>(&["PEXPIRE", &Redis::key("alice:1"), "1"]);
    list.until(|list| list.nodes.is_empty()).await;
}

#[tokio::test]
async fn each_of_several_runs_beside_each_other_is_announced_and_the_list_sums_them_up() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[INDEX]).await;
    let write = async |number: &str, events: &[_]| {
        gateway.post("s", number, json!(events).to_string()).await.error_for_status().unwrap();
    };
    let until_changes = async |expected: &[&str]| {
        let has_them = async || (redis.changes().len() >= expected.len()).then_some(());
        eventually("an announcement", has_them).await;
        assert_eq!(redis.changes(), expected);
    };
    let beside = || event("run/claim", json!({ "beside": true }));
    let own_end = |reason| event("run/end", json!({ "reason": reason, "own": true }));
    write("writer=a&index=0", &[beside(), start(), token("One")]).await;
    write("writer=b&index=0", &[beside(), start(), token("Two")]).await;
    write("writer=c&index=0", &[beside(), start(), token("Three")]).await;
    gateway.until_state("s", "running").await;

    write("", &[event("run/end", json!({ "reason": "aborted", "writer": "c" }))]).await;
    until_changes(&["s finished 3"]).await;
    assert_eq!(redis.activity()[0]["outcome"], "aborted");
    assert_eq!(gateway.list("").await.summary("s")["state"], "running");

    write("writer=a&index=3", &[ask()]).await;
    until_changes(&["s finished 3", "s waiting 1"]).await;
    write("writer=b&index=3", &[own_end("error")]).await;
    until_changes(&["s finished 3", "s waiting 1", "s failed 2"]).await;
    let list = gateway.list("").await;
    let summary = list.summary("s");
    assert_eq!((&summary["state"], &summary["pendingApprovals"]), (&json!("waiting"), &json!(1)));

    let answer = event("approval/decided", json!({ "id": "q", "outcome": "allowed" }));
    write("writer=a&index=4", &[answer, token(" more"), own_end("completed")]).await;
    until_changes(&["s finished 3", "s waiting 1", "s failed 2", "s finished 1"]).await;
    gateway.until_state("s", "idle").await;
}

#[tokio::test]
async fn the_first_sweep_lists_old_sessions_saves_checkpoints_and_announces_nothing() {
    let redis = Redis::start().await;
    redis.append_old("done", 1, &turn("Hi", &["Hello"]));
    redis.append_old("dead", 2, &[start()]);
    redis.append_old("long", 3, &[&[start(), ask()], &tokens("w", 0..200).0[..]].concat());
    redis.run::<()>(&["SET", &Redis::key("no-stream"), "x"]);
    let gateway = Gateway::on_with(&redis, &[INDEX, ("checkpoint-every", "100")]).await;
    let list = gateway.until_list("", |_| true).await;
    assert_eq!(list.ids(), ["done", "dead", "long"]);
    assert_eq!(list.summary("dead")["stalled"], true);
    assert_eq!(redis.changes(), [""; 0]);

    eventually("a checkpoint", async || {
        redis.run::<bool>(&["EXISTS", "foldgate:long:checkpoint"]).then_some(())
    })
    .await;
    gateway.view("long", "").await;
    assert_eq!(gateway.metric(r#"foldgate_checkpoints_total{outcome="used"}"#).await, 1.0);

    redis.append("done", &turn("Again", &["Yes"]));
    eventually("its next turn", async || (redis.changes() == ["done finished 2"]).then_some(()))
        .await;
}

#[tokio::test]
async fn a_quiet_run_is_stalled_until_it_logs_again_and_tokens_move_nothing() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[INDEX, ("stall-after", "2s")]).await;
    let mut list = gateway.live_list("", View::default()).await;
    redis.append("waits", &[start(), ask()]);
    redis.append("s", &[start()]);
    list.until(|list| list.summary("s")["stalled"] == true).await;
    let updated = list.view.summary("s")["updatedAt"].clone();
    assert_eq!(redis.changes(), ["waits waiting 1", "s stalled 1"]);
    redis.append("s", &[token("awake")]);
    list.until(|list| list.summary("s")["stalled"] == false).await;
    list.until(|list| list.summary("s")["stalled"] == true).await;
    assert_eq!((&list.view.summary("s")["updatedAt"], redis.changes().len()), (&updated, 3));
}

#[tokio::test]
async fn a_hole_is_waited_for_and_an_entry_that_comes_late_is_announced() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[INDEX, ("gap-wait", "200ms")]).await;
    redis.append_numbered("s", 0, &start());
    redis.append_numbered("s", 2, &prompt("After the hole"));
    gateway.until_list("", |list| list.summary("s")["title"] == "After the hole").await;
    redis.append_numbered("s", 1, &ask());
    gateway.until_state("s", "waiting").await;
    assert_eq!(redis.changes(), ["s waiting 1"]);
}

#[tokio::test]
async fn a_new_keeper_announces_what_it_missed_though_a_checkpoint_is_past_it() {
    let redis = Redis::start().await;
    let mut keeper = Gateway::on_with(&redis, &[INDEX, SHORT_LEASE]).await;
    redis.append("gone", &[prompt("Hi")]);
    redis.append("s", &turn("One", &["1"]));
    keeper.until_list("", |list| list.nodes.len() == 2).await;
    keeper.process.kill();

    redis.append("s", &[turn("Two", &["2"]), turn("Three", &["3"])].concat());
    redis.append("new", &[start(), ask()]);
    redis.run::<()>(&["DEL", &Redis::key("gone")]);
    let without_index = Gateway::on_with(&redis, &[("checkpoint-every", "1")]).await;
    without_index.view("s", "").await;
    without_index.until_metric(r#"foldgate_checkpoints_total{outcome="saved"}"#, 1.0).await;

    let next = Gateway::on_with(&redis, &[INDEX, SHORT_LEASE]).await;
    next.until_metric(SWEEPS, 1.0).await;
    next.until_list("", |list| list.summary("gone").is_null() && list.summary("new").is_object())
        .await;
    let mut changes = redis.changes();
    changes.sort();
    assert_eq!(changes, ["new waiting 1", "s finished 1", "s finished 2", "s finished 3"]);
}

#[tokio::test]
async fn a_keeper_that_wakes_after_losing_its_lease_writes_nothing() {
    let redis = Redis::start().await;
    let settings = [INDEX, SHORT_LEASE, ("stall-after", "2s")];
    let [old, new] =
        [Gateway::on_with(&redis, &settings).await, Gateway::on_with(&redis, &settings).await];
    redis.append("s", &[start()]);
    old.until_state("s", "running").await;
    old.process.signal("STOP");
    redis.append("s", &[ask()]);
    new.until_state("s", "waiting").await;
    let before = redis.changes();
    old.process.signal("CONT");
    old.until_metric(LEASE, 0.0).await;
    pause(500).await;
    assert_eq!((redis.changes(), new.metric(LEASE).await), (before, 1.0));
    assert_eq!(old.list("state=running").await.nodes.len(), 0);
}

#[tokio::test]
async fn a_replica_that_drains_hands_the_lease_on() {
    let redis = Redis::start().await;
    let mut old = Gateway::on_with(&redis, &[INDEX, ("index-lease", "1h")]).await;
    let new = Gateway::on_with(&redis, &[INDEX, SHORT_LEASE]).await;
    assert_eq!(new.json("/v1/summaries/view").await["nodes"], json!([]));
    old.process.signal("TERM");
    old.process.exit().await;
    new.until_metric(LEASE, 1.0).await;
}

#[tokio::test]
async fn the_index_comes_back_whichever_of_its_keys_are_deleted() {
    let redis = Redis::start().await;
    let [_keeper, other] = two_replicas(&redis).await;
    let mut list = other.live_list("", View::default()).await;
    let mut ids = Vec::new();
    for doomed in ["records", "order", "bulletins", "lease", ""] {
        ids.push(format!("before-{doomed}"));
        redis.append(ids.last().unwrap(), &turn("Hi", &["Hello"]));
        list.until(|list| list.ids() == ids).await;
        for key in redis.index_keys().iter().filter(|key| key.ends_with(doomed)) {
            redis.run::<()>(&["DEL", key]);
        }
        ids.push(format!("after-{doomed}"));
        redis.append(ids.last().unwrap(), &[prompt("Hi")]);
        other.until_list("", |list| list.ids() == ids).await;
        list.until(|list| list.ids() == ids).await;
    }
    assert_eq!(redis.changes().len(), 5, "a rebuild announces nothing again");
    redis.run::<()>(&["FLUSHALL"]);
    list.until(|list| list.nodes.is_empty()).await;
}

#[tokio::test]
async fn a_list_lets_go_of_a_commit_that_redis_lost_together_with_its_changed_ids() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[INDEX, SHORT_LEASE]).await;
    redis.append("s", &[prompt("Lost")]);
    let mut list = gateway.live_list("", View::default()).await;
    list.until(|list| list.summary("s")["title"] == "Lost").await;
    // By then the replica has read every changed id.
    pause(1000).await;
    let records = redis.index_keys().into_iter().find(|key| key.ends_with("records")).unwrap();
    let earlier = redis.run::<String>(&["HGET", &records, "s"]).replace("Lost", "Kept");
    redis.run::<()>(&["HSET", &records, "s", &earlier, "!stamp", "an earlier one"]);
    list.until(|list| list.summary("s")["title"] == "Kept").await;
}

#[tokio::test]
async fn the_manuals_user_is_enough_with_or_without_tracking() {
    for less in ["", "-client|tracking"] {
        let redis = Redis::start_with(&[&format!("{} {less}", documented_user(1))]).await;
        let url = format!("redis://foldgate:PASSWORD@127.0.0.1:{}", redis.port);
        let mut gateway = Gateway::start(&[("redis-url", &url), INDEX]).await;
        let mut list = gateway.live_list("", View::default()).await;
        gateway.until_list("", |_| true).await;
        redis.append("s", &[start(), ask()]);
        list.until(|list| list.summary("s")["state"] == "waiting").await;
        assert_eq!(gateway.json("/v1/sessions").await, json!({ "sessions": ["s"] }));
        redis.run::<()>(&["DEL", &Redis::key("s")]);
        list.until(|list| list.nodes.is_empty()).await;
        assert_eq!(redis.changes(), ["s waiting 1"]);
        match less {
            "" => assert!(!gateway.process.output().contains("WARN")),
            _ => gateway.process.until_it_says("by sweeping").await,
        }
        gateway.process.signal("TERM");
        gateway.process.exit().await;
        assert_eq!(redis.index_keys().len(), 3, "it has given up its lease");
    }
}

#[tokio::test]
async fn an_index_that_cannot_be_written_says_why_and_stops_nothing_else() {
    let redis = Redis::start_with(&[&format!("{} -zrem", documented_user(1))]).await;
    redis.append("s", &[prompt("Hi")]);
    let url = format!("redis://foldgate:PASSWORD@127.0.0.1:{}", redis.port);
    let gateway = Gateway::start(&[("redis-url", &url), INDEX, SHORT_LEASE]).await;
    gateway.process.until_it_says("cannot keep the index").await;
    assert_eq!(gateway.json("/v1/summaries/view").await["incomplete"], true);
    assert_eq!(gateway.json("/v1/sessions").await["sessions"], json!(["s"]));
    let mut list = gateway.live_list("", View::default()).await;
    assert_eq!(list.next_of("ping").await.data["incomplete"], true);

    redis.run::<()>(&["SET", "foldgate:activity", "no stream"]);
    redis.run::<()>(&["ACL", "SETUSER", "foldgate", "+zrem"]);
    gateway.process.until_it_says("`activity-key`").await;
    redis.run::<()>(&["DEL", "foldgate:activity"]);
    list.until_frame(|frame, _| frame.data == json!({ "log": "ok" })).await;
    assert_eq!(list.view.ids(), ["s"]);
}

#[tokio::test]
async fn a_log_that_cannot_be_read_is_warned_of_and_holds_up_no_other() {
    let user = documented_user(1).replace("~agent:*", "~agent:open*");
    let redis = Redis::start_with(&[&user]).await;
    ["open", "closed"].iter().for_each(|session| redis.append(session, &[prompt("Hi")]));
    let url = format!("redis://foldgate:PASSWORD@127.0.0.1:{}", redis.port);
    let gateway = Gateway::start(&[("redis-url", &url), INDEX]).await;
    assert_eq!(gateway.until_list("", |_| true).await.ids(), ["open"]);
    gateway.process.until_it_says("cannot index a session").await;
    redis.run::<()>(&["ACL", "SETUSER", "foldgate", "%R~agent:*:events"]);
    gateway.until_list("", |list| list.nodes.len() == 2).await;
}

#[tokio::test]
async fn a_sweep_waits_out_a_hole_in_a_log_whose_ids_are_no_times() {
    let redis = Redis::start().await;
    redis.atomically([0, 2].map(|seq| {
        Redis::xadd("s", "9000000000000000-*", Some(seq), &[start(), start(), ask()][seq])
    }));
    Gateway::on_with(&redis, &[INDEX]).await.until_state("s", "waiting").await;
}

#[tokio::test]
async fn with_the_index_off_nothing_is_written_and_its_routes_name_the_setting() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    redis.append("s", &turn("Hi", &["Hello"]));
    for route in ["view", "stream"] {
        let request = gateway.request(&format!("/v1/summaries/{route}"));
        assert_refused(request, 404, "`index`").await;
    }
    let watches = json!([{ "tag": "list", "summaries": "" }, { "tag": "s", "session": "s" }]);
    let mut watches = Watches::open(gateway.watching(&watches)).await;
    assert_eq!(watches.end_of("list").await["reason"], "invalid");
    watches.until("s", |view| view.text() == "Hello").await;
    assert_eq!(redis.run::<Vec<String>>(&["KEYS", "*"]), [Redis::key("s")]);
}

#[tokio::test]
async fn deployments_that_share_a_redis_have_an_index_each_and_the_activity_stream_is_no_session() {
    let redis = Redis::start().await;
    let usual = Gateway::on_with(&redis, &[INDEX]).await;
    let wide = Gateway::on_with(&redis, &[INDEX, ("stream-key", "<session>")]).await;
    redis.append("s", &[start(), ask()]);
    usual.until_list("", |list| list.ids() == ["s"]).await;
    wide.until_list("", |list| list.ids() == ["agent:s:events"]).await;
    pause(500).await;
    assert_eq!(wide.list("").await.ids(), ["agent:s:events"]);
}

#[tokio::test]
async fn folds_past_the_memory_limit_are_dropped_and_their_sessions_go_on() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[INDEX, ("max-index-memory", "100 KiB")]).await;
    let sessions: Vec<_> = (0..100).map(|number| format!("s{number}")).collect();
    for (event, state) in [(start(), "running"), (ask(), "waiting")] {
        sessions.iter().for_each(|session| redis.append(session, [&event]));
        gateway
            .until_list(&format!("state={state}&window=all"), |list| list.nodes.len() == 100)
            .await;
    }
    let is_within =
        async || (gateway.metric("foldgate_index_memory_bytes").await <= 102_400.0).then_some(());
    eventually("folds to be dropped", is_within).await;
    assert_eq!(redis.changes().len(), 100);
}

#[tokio::test]
async fn a_sentinel_failover_takes_back_what_redis_lost_and_the_index_goes_on() {
    let [mut primary, replica, sentinel] = with_sentinel().await;
    let url = format!("redis+sentinel://127.0.0.1:{}/main", sentinel.port);
    let gateway = Gateway::start(&[("redis-url", &url), INDEX, SHORT_LEASE]).await;
    let mut list = gateway.live_list("", View::default()).await;
    primary.append("s", &[start()]);
    list.until(|list| list.ids() == ["s"]).await;
    primary.run::<u8>(&["WAIT", "1", "5000"]);
    until_reply_has(&replica, &["XLEN", &Redis::key("s")], "1").await;
    replica.run::<()>(&["CONFIG", "SET", "masterauth", "wrong"]);
    primary.run::<()>(&["CLIENT", "KILL", "TYPE", "replica"]);
    primary.append("s", &[end("error")]);
    primary.append("lost", &[start()]);
    list.until(|list| list.summary("s")["state"] == "failed" && list.nodes.len() == 2).await;

    primary.kill();
    list.until_frame(|frame, _| frame.data["log"] == "unreachable").await;
    until_reply_has(&replica, &["ROLE"], "master").await;
    replica.append("s", &[ask()]);
    list.until(|list| list.ids() == ["s"] && list.summary("s")["state"] == "waiting").await;
    assert_eq!(replica.changes(), ["s waiting 1"]);
}

#[tokio::test]
async fn a_cluster_is_indexed_through_resharding_and_failover() {
    let mut nodes = cluster().await;
    // The slot of this tag is the first node's, which will fail.
    let activity = "activity:{b}";
    let gateway =
        Gateway::on_with(&nodes[1], &[INDEX, SHORT_LEASE, ("activity-key", activity)]).await;
    let mut list = gateway.live_list("prefix=u:", View::default()).await;
    let mut all_say = async |event: serde_json::Value, seq: usize, state: &str| {
        for session in (0..12).map(|number| format!("u:{number}")) {
            let post = async || {
                gateway
                    .post(&session, &format!("seq={seq}"), event.to_string())
                    .await
                    .error_for_status()
                    .ok()
            };
            eventually("the cluster to take a write", post).await;
        }
        list.until(|list| {
            list.data("summary").iter().filter(|it| it["state"] == state).count() == 12
        })
        .await;
    };
    all_say(start(), 0, "running").await;
    move_slot(&nodes[1].run::<String>(&["RANDOMKEY"]), &nodes[1], &nodes[2]);
    all_say(ask(), 1, "waiting").await;

    nodes[3].run::<()>(&["READONLY"]);
    until_reply_has(&nodes[3], &["XLEN", activity], "12").await;
    nodes[0].kill();
    until_reply_has(&nodes[3], &["ROLE"], "master").await;
    all_say(end("error"), 2, "failed").await;
    assert_eq!(nodes[3].run::<usize>(&["XLEN", activity]), 24);
}

#[tokio::test]
async fn a_session_that_resumes_after_its_key_expired_is_announced_by_a_keeper_with_new_plugins() {
    let (redis, store) = (Redis::start().await, tempfile::TempDir::new().unwrap());
    let archive = format!("file://{}", store.path().display());
    let settings = [("archive-url", &*archive), SHORT_LEASE];
    redis.append_old("s", 0, &turn("Hi", &["Hello"]));
    let mut keeper = Gateway::on_with(&redis, &settings).await;
    until_reply_has(&redis, &["XLEN", &Redis::key("s")], "int(1)").await;
    redis.run::<()>(&["DEL", &Redis::key("s")]);
    redis.append("s", &[start()]);
    keeper.until_state("s", "running").await;
    keeper.process.kill();

    redis.append("s", &[ask()]);
    let plugin = SavedFile::new("[[plugin]]\nkind = 'job'\nid = '/id'\nstart = ['job/queued']");
    let next =
        Gateway::on_with(&redis, &[settings[0], settings[1], ("config", plugin.path())]).await;
    next.until_state("s", "waiting").await;
    assert_eq!(redis.changes(), ["s waiting 2"]);
}

#[tokio::test]
async fn a_stream_that_begins_again_with_the_ids_of_its_archive_is_announced() {
    let (redis, store) = (Redis::start().await, tempfile::TempDir::new().unwrap());
    let archive = format!("file://{}", store.path().display());
    let settings = [("archive-url", &*archive), ("archive-after", "300ms")];
    let gateway = Gateway::on_with(&redis, &settings).await;
    gateway.until_list("", |_| true).await;
    for question in ["One", "Two"] {
        let title = event("session/title", json!({ "title": question }));
        let events = [vec![title.clone()], turn(question, &[question]), vec![title]].concat();
        let entries = events.iter().map(|event| Redis::xadd("s", "1-*", None, event));
        redis.atomically([vec!["DEL".into(), Redis::key("s")]].into_iter().chain(entries));
        until_reply_has(&redis, &["XLEN", &Redis::key("s")], "int(1)").await;
    }
    assert_eq!(redis.changes(), ["s finished 1", "s finished 2"]);
}

#[tokio::test]
async fn a_full_redis_still_has_a_keeper() {
    let redis = Redis::start().await;
    redis.append("s", &[start(), ask()]);
    redis.run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    let mut gateway = Gateway::on_with(&redis, &[INDEX]).await;
    gateway.until_state("s", "waiting").await;
    gateway.process.signal("TERM");
    gateway.process.exit().await;
    assert_eq!(redis.index_keys().len(), 3, "it has given up its lease");
}

/// Whether any of the index's records or lists has the session.
fn is_indexed(redis: &Redis, session: &str) -> bool {
    let key = |part| redis.index_keys().into_iter().find(|key| key.ends_with(part)).unwrap();
    let members: Vec<String> = redis.run(&["ZRANGE", &key("order"), "0", "-1"]);
    let (_, name) = session.split_once(':').unwrap();
    redis.run(&["HEXISTS", &key("records"), session]) || members.iter().any(|it| it.ends_with(name))
}

#[tokio::test]
async fn erasing_removes_a_summary_when_the_index_is_off_or_has_no_keeper() {
    let redis = Redis::start().await;
    let off = Gateway::on(&redis).await;
    assert_eq!(status(off.erasing("u:never")).await, 204);
    assert_eq!(redis.index_keys(), [""; 0]);

    let settings = [INDEX, ("index-lease", "1h")];
    let mut keeper = Gateway::on_with(&redis, &settings).await;
    let other = Gateway::on_with(&redis, &settings).await;
    let sessions = ["u:one", "u:two", "u:kept"];
    sessions.iter().for_each(|session| redis.append(session, &[prompt("Secret")]));
    let mut list = other.live_list("prefix=u:", View::default()).await;
    list.until(|list| list.nodes.len() == 3).await;
    keeper.process.kill();
    for (gateway, session) in [(&off, "u:one"), (&other, "u:two")] {
        assert_eq!(status(gateway.erasing(session)).await, 204);
        assert!(!is_indexed(&redis, session));
    }
    list.until(|list| list.ids() == ["u:kept"]).await;
}

#[tokio::test]
async fn a_keeper_that_missed_an_erasure_lists_the_same_log_when_it_is_written_again() {
    let redis = Redis::start().await;
    let keeper = Gateway::on_with(&redis, &[INDEX, ("index-lease", "10s")]).await;
    let off = Gateway::on(&redis).await;
    let write = |id| redis.atomically([Redis::xadd("u:one", id, None, &prompt("Again"))]);
    write("1-0");
    let mut list = keeper.live_list("prefix=u:", View::default()).await;
    list.until(|list| list.ids() == ["u:one"]).await;
    keeper.process.signal("STOP");
    assert_eq!(status(off.erasing("u:one")).await, 204);
    assert!(!is_indexed(&redis, "u:one"));
    write("1-0");
    keeper.process.signal("CONT");
    keeper.until_list("prefix=u:", |list| list.ids() == ["u:one"]).await;
    assert_eq!(keeper.json("/v1/sessions").await["sessions"], json!(["u:one"]));
}
