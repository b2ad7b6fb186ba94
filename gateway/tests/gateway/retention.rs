//! `erase-after` with no archive.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{
    Gateway, Proxy, Redis,
    events::*,
    eventually,
    index::{INDEX, SHORT_LEASE, end},
    pause,
    retention::*,
    saved::lines,
    users::{LOGIN, assert_nothing_was_refused, documented_publisher},
};

/// Has a gateway index what Redis holds, and then makes all of that old.
async fn grow_old(redis: &Redis) {
    Gateway::on_with(redis, &[INDEX, SHORT_LEASE]).await.until_swept().await;
    redis.age_index();
}

#[tokio::test]
async fn no_id_or_import_makes_a_session_older_or_keeps_it() {
    const AFTER: Duration = Duration::from_secs(2);
    let redis = Redis::start_with(&[&documented_publisher(2)]).await;
    let events = turn("secret", &["secret"]);
    redis.atomically(with_ids("source", minutes_ago(100_000), &events));
    let dump: Vec<u8> = redis.run(&["DUMP", &Redis::key("source")]);
    redis.run::<()>(&["DEL", &Redis::key("source")]);
    let mut written = Vec::new();
    let mut write = |when: &str| {
        let names = ["small", "old", "future", "given", "imported", "restored"];
        let [small, old, future, given, imported, restored] = names.map(|it| {
            written.push((format!("{when}:{it}"), Instant::now()));
            format!("{when}:{it}")
        });
        redis.atomically(with_ids(&small, 1, &events));
        redis.append_old(&old, 0, &events);
        redis.atomically(with_ids(&future, 2 * minutes_ago(0), &events));
        redis.append(&given, &events);
        let field = ["imported".to_string(), minutes_ago(100_000).to_string()];
        let import = |event| [&Redis::xadd(&imported, "*", None, event)[..], &field].concat();
        redis.atomically(events.iter().map(import));
        let mut connection = redis::Client::open(redis.url()).unwrap().get_connection().unwrap();
        let mut restore = redis::cmd("RESTORE");
        restore.arg(Redis::key(&restored)).arg(0).arg(&dump).exec(&mut connection).unwrap();
    };
    write("before");
    let url = format!("redis://{LOGIN}@127.0.0.1:{}", redis.port);
    let settings = [("erase-after", "2s"), ("checkpoint-every", "1"), ("redis-url", &url)];
    let gateway = Gateway::start(&[&settings[..], &[SHORT_LEASE]].concat()).await;
    gateway.until_swept().await;
    write("after");
    redis.delete_index();
    write("unindexed");
    eventually("every session to go", async || {
        written.retain(|(session, at)| {
            let exists: bool = redis.run(&["EXISTS", &Redis::key(session)]);
            assert!(exists || at.elapsed() >= AFTER, "{session} went after {:?}", at.elapsed());
            exists
        });
        written.is_empty().then_some(())
    })
    .await;
    gateway.until_metric(ERASED, 18.0).await;
    gateway.until_list("", |list| list.nodes.is_empty()).await;
    eventually("the text to go", async || (!redis.holds("secret")).then_some(())).await;
    assert_nothing_was_refused(&redis);
}

#[tokio::test]
async fn any_entry_or_another_log_makes_it_young_and_no_purge_trim_or_upgrade_does() {
    let redis = Redis::start().await;
    let young =
        ["grown", "labelled", "older-index", "recreated", "recreated-purged", "written-purged"];
    for session in young.into_iter().chain(["untouched", "purged", "purged-twice", "trimmed"]) {
        redis.recreate(session, &chat("secret"));
    }
    let claim = event("run/claim", json!({ "key": "k" }));
    let other = Gateway::on(&redis).await;
    let run = lines(&[claim, prompt("secret"), end("completed")]);
    other.post("claimed", "writer=w&index=0", run).await.error_for_status().unwrap();
    grow_old(&redis).await;

    redis.change_record("older-index", |it| _ = it.as_object_mut().unwrap().remove("arrival"));
    redis.run::<()>(&["XTRIM", &Redis::key("trimmed"), "MAXLEN", "20"]);
    for session in ["recreated", "recreated-purged"] {
        redis.recreate(session, &chat("Other"));
    }
    for session in ["grown", "written-purged"] {
        redis.atomically(with_ids(session, 100, &turn("More", &[])));
    }
    redis.atomically(with_ids("labelled", 100, &[label()]));
    for session in
        ["purged", "purged-twice", "purged-twice", "claimed", "recreated-purged", "written-purged"]
    {
        other.purge(session).await;
    }
    // With the setting off, and with definitions that have every log folded again.
    for upgrade in [&[][..], &[("repeated-prompt", "append")]] {
        let settings = [&[INDEX, SHORT_LEASE], upgrade].concat();
        Gateway::on_with(&redis, &settings).await.until_swept().await;
    }
    let gateway = Gateway::on_with(&redis, &[AN_HOUR, SHORT_LEASE]).await;
    gateway.assert_keeps(&redis, &young).await;

    drop(gateway);
    redis.age_index();
    Gateway::on_with(&redis, &[AN_HOUR]).await.assert_keeps(&redis, &[]).await;
    assert!(!redis.holds("secret"));
}

#[tokio::test]
async fn a_log_that_the_keeper_takes_for_the_old_one_is_kept_for_its_own_time() {
    let redis = Redis::start().await;
    for session in ["labelled", "recreated"] {
        redis.recreate(session, &chat("secret"));
    }
    let settings = [AN_HOUR, SHORT_LEASE, ("checkpoint-every", "1")];
    Gateway::on_with(&redis, &settings).await.until_swept().await;
    redis.age_index();
    redis.recreate("recreated", &chat("Other"));
    redis.atomically(with_ids("labelled", 100, &[label()]));
    let gateway = Gateway::on_with(&redis, &settings).await;
    gateway.assert_keeps(&redis, &["labelled", "recreated"]).await;
    drop(gateway);
    redis.age_index();
    Gateway::on_with(&redis, &settings).await.assert_keeps(&redis, &[]).await;
}

#[tokio::test]
async fn no_hole_group_or_trim_keeps_a_session_and_a_key_of_another_type_stays() {
    let redis = Redis::start().await;
    for session in ["emptied", "grouped", "replaced"] {
        redis.append(session, &turn("secret", &["a"]));
    }
    redis.run::<()>(&["XGROUP", "CREATE", &Redis::key("grouped"), "g", "0"]);
    redis.atomically([0, 1, 5].map(|seq| Redis::xadd("holed", "*", Some(seq), &prompt("secret"))));
    let settings = [INDEX, SHORT_LEASE, ("gap-wait", "1h"), ("checkpoint-every", "1")];
    Gateway::on_with(&redis, &settings).await.until_swept().await;
    redis.age_index();
    redis.run::<()>(&["XTRIM", &Redis::key("emptied"), "MAXLEN", "0"]);
    redis.run::<()>(&["SET", &Redis::key("replaced"), "mine"]);
    let gateway = Gateway::on_with(&redis, &[&settings[..], &[AN_HOUR]].concat()).await;
    gateway.assert_keeps(&redis, &[]).await;
    gateway.until_metric(ERASED, 2.0).await;
    assert_eq!(redis.run::<String>(&["GET", &Redis::key("replaced")]), "mine");
    let checkpoints: Vec<String> = redis.run(&["KEYS", "*checkpoint*"]);
    assert!(checkpoints.iter().all(|key| key.contains("replaced")), "{checkpoints:?}");
    assert!(!redis.holds("secret"));
}

#[tokio::test]
async fn a_write_at_the_last_moment_saves_the_session() {
    let save = async |change: fn(&Redis), prompts: &[&str]| {
        let redis = Redis::start().await;
        redis.recreate("s", &turn("Old", &["Hello"]));
        grow_old(&redis).await;
        let proxy = Proxy::to(redis.port).await;
        let settings = [AN_HOUR, SHORT_LEASE, ("redis-url", &proxy.url())];
        let ((), gateway) =
            tokio::join!(biased; proxy.hold(THE_SCRIPT, || ()), Gateway::start(&settings));
        change(&redis);
        proxy.release(false);
        gateway.assert_keeps(&redis, &["s"]).await;
        assert_eq!(gateway.view("s", "").await.prompts(), prompts);
    };
    tokio::join!(
        save(|redis| redis.append("s", &[prompt("New")]), &["Old", "New"]),
        save(|redis| redis.append("s", &[label()]), &["Old"]),
        save(|redis| redis.recreate("s", &turn("New", &["Hello"])), &["New"]),
    );
}

#[tokio::test]
async fn whatever_is_written_after_the_erasure_shows() {
    let redis = Redis::start().await;
    let other = Gateway::on_with(&redis, &[("gap-wait", "10ms")]).await;
    let counts = [("writer", "writer=w&index="), ("seq", "seq=")];
    for (session, count) in counts {
        let sent = other.post(session, &format!("{count}0"), lines(&turn("secret", &["a"]))).await;
        sent.error_for_status().unwrap();
    }
    redis.append("reply", &turn("secret", &["a"]));
    grow_old(&redis).await;
    let mut viewer = other.stream("reply", "").await;
    viewer.until_text("a").await;
    let gateway = Gateway::on_with(&redis, &[AN_HOUR]).await;
    gateway.assert_keeps(&redis, &[]).await;
    viewer.until(|view| view.nodes.is_empty()).await;
    assert_eq!(viewer.snapshots(), ["open", "erased"]);

    // No producer was told, so each goes on with its count.
    for (session, count) in counts {
        let sent = other.post(session, &format!("{count}7"), lines(&[prompt("New")])).await;
        sent.error_for_status().unwrap();
        other.stream(session, "").await.until(|view| view.prompts() == ["New"]).await;
    }
    redis.append("reply", &[event("assistant/message", json!({ "content": "Still there?" }))]);
    viewer.until_text("Still there?").await;
    gateway.until_list("", |list| list.nodes.len() == 3).await;
}

#[tokio::test]
async fn nothing_is_asked_about_sessions_that_are_not_due() {
    let redis = Redis::start().await;
    (0..50).for_each(|nth| redis.append(&format!("s{nth}"), &turn("Hi", &[])));
    let gateway = Gateway::on_with(&redis, &[AN_HOUR]).await;
    gateway.until_swept().await;
    eventually("a second with no read of a log or of the order", async || {
        redis.run::<()>(&["CONFIG", "RESETSTAT"]);
        pause(1000).await;
        let calls: String = redis.run(&["INFO", "commandstats"]);
        ["xrange", "zrange", "scan"].iter().all(|it| !calls.contains(it)).then_some(())
    })
    .await;
    assert_eq!(redis.records().len(), 50);
}
