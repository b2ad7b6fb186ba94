//! A checkpoint saves time, and never changes a view.

use serde_json::json;

use crate::support::{Gateway, Redis, events::*, eventually, files::InlineFile};

const KEY: &str = "foldgate:s:checkpoint";
const EAGER: &[(&str, &str)] = &[("checkpoint-every", "3")];
const USED: &str = r#"foldgate_checkpoints_total{outcome="used"}"#;
const IGNORED: &str = r#"foldgate_checkpoints_total{outcome="ignored"}"#;

/// Has a replica fold the session and save it.
async fn checkpoint(redis: &Redis) -> Gateway {
    let gateway = Gateway::on_with(redis, EAGER).await;
    gateway.view("s", "").await;
    eventually("a checkpoint", async || redis.run::<bool>(&["EXISTS", KEY]).then_some(())).await;
    gateway
}

#[tokio::test]
async fn a_cold_replica_folds_only_the_tail_and_joins_a_split_character() {
    let redis = Redis::start().await;
    let half = |half: &str| {
        let event = token("HALF").to_string().replace("HALF", half);
        redis.run::<()>(&["XADD", &Redis::key("s"), "*", "event", &event]);
    };
    redis.append("s", &[prompt("Hi"), token("ok ")]);
    half(r"\ud83d");
    let view = checkpoint(&redis).await.view("s", "").await;
    assert!(redis.run::<i64>(&["TTL", KEY]) > 0);
    half(r"\ude00");

    let cold = Gateway::on_with(&redis, EAGER).await;
    let mut stream = cold.resume("s", "", view).await;
    assert_eq!((&*stream.next().await.event, &*stream.view.text()), ("patch", "ok 😀"));
    assert_eq!((cold.metric(USED).await, cold.metric("foldgate_events_total").await), (1.0, 1.0));
}

#[tokio::test]
async fn a_checkpoint_outlives_a_trim_only_while_its_last_entry_does() {
    let redis = Redis::start().await;
    redis.append("s", &[prompt("Hi"), call("c"), token("a")]);
    checkpoint(&redis).await;
    redis.append("s", &[result("c", "done")]);
    for (length, prompts, notices) in
        [("2", vec!["Hi"], vec![]), ("1", vec![], vec!["history-trimmed"])]
    {
        redis.run::<()>(&["XTRIM", &Redis::key("s"), "MAXLEN", length]);
        let view = Gateway::on_with(&redis, EAGER).await.view("s", "").await;
        assert_eq!((view.prompts(), view.notices()), (prompts, notices));
        assert_eq!(view.data("tool")[0]["result"], json!({ "text": "done" }));
    }
}

#[tokio::test]
async fn a_damaged_stale_or_foreign_checkpoint_is_ignored() {
    let log = |session: &str, word: &str| {
        let (events, _) = tokens(word, 0..3);
        (1..)
            .zip(events)
            .map(|(id, event)| Redis::xadd(session, &format!("1-{id}"), None, &event))
            .collect::<Vec<_>>()
    };
    for case in ["damaged", "stale", "other session", "other limits"] {
        let redis = Redis::start().await;
        redis.atomically([log("s", "w"), log("twin", "w")].concat());
        checkpoint(&redis).await;
        match case {
            "damaged" => redis.run(&["SETRANGE", KEY, "300", "!!"]),
            "stale" => redis
                .atomically([vec![vec!["DEL".into(), Redis::key("s")]], log("s", "x")].concat()),
            "other session" => redis.run(&["COPY", KEY, "foldgate:twin:checkpoint"]),
            _ => {}
        }
        let cold = Gateway::on_with(
            &redis,
            &[("max-nesting", if case == "other limits" { "9" } else { "100" })],
        )
        .await;
        let view = cold.view(if case == "other session" { "twin" } else { "s" }, "").await;
        assert_eq!(view.text(), if case == "stale" { "x0 x1 x2 " } else { "w0 w1 w2 " });
        assert_eq!((cold.metric(USED).await, cold.metric(IGNORED).await), (0.0, 1.0), "{case}");
    }
}

#[tokio::test]
async fn a_hole_in_a_checkpoint_is_repaired() {
    let redis = Redis::start().await;
    let (events, text) = tokens("w", 0..5);
    redis.atomically(
        [0, 2, 3, 4].map(|seq| Redis::xadd("s", &format!("1-{seq}"), Some(seq), &events[seq])),
    );
    assert_eq!(checkpoint(&redis).await.view("s", "").await.notices(), ["gap"]);
    redis.append_numbered("s", 1, &events[1]);
    let view = Gateway::on_with(&redis, EAGER).await.view("s", "").await;
    assert_eq!((view.text(), view.notices()), (text, vec![]));
}

#[tokio::test]
async fn a_repair_that_would_lose_trimmed_history_is_given_up() {
    let redis = Redis::start().await;
    let (events, _) = tokens("w", 0..6);
    redis.atomically(
        [0, 2, 3, 4].map(|seq| Redis::xadd("s", &format!("1-{seq}"), Some(seq), &events[seq])),
    );
    let warm = checkpoint(&redis).await;
    let mut stream = warm.stream("s", "").await;
    redis.run::<()>(&["XTRIM", &Redis::key("s"), "MAXLEN", "1"]);
    redis.append_numbered("s", 1, &events[1]);
    redis.append_numbered("s", 5, &events[5]);

    stream.until_text("w0 w2 w3 w4 w5 ").await;
    let cold = Gateway::on_with(&redis, EAGER).await;
    for view in [warm.view("s", "").await, cold.view("s", "").await] {
        assert_eq!((&*view.text(), view.notices()), ("w0 w2 w3 w4 w5 ", vec!["gap"]));
    }
    // Later checkpoints keep the history too.
    let saved = r#"foldgate_checkpoints_total{outcome="saved"}"#;
    (6..9).for_each(|seq| redis.append_numbered("s", seq, &token("x")));
    stream.until_text("w0 w2 w3 w4 w5 xxx").await;
    eventually("a checkpoint", async || {
        warm.view("s", "").await;
        (warm.metric(saved).await >= 2.0).then_some(())
    })
    .await;
    assert_eq!(Gateway::on(&redis).await.view("s", "").await.text(), "w0 w2 w3 w4 w5 xxx");
    assert_eq!(stream.snapshots(), ["open"]);
}

#[tokio::test]
async fn a_checkpoint_is_at_most_twice_the_view_and_is_due_by_bytes_too() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = |length| (0..length).map(|_| random.alphanumeric()).collect::<String>();
    let letters = (0..30_000).map(|_| token(&text(1))).collect::<Vec<_>>();
    for events in [letters, (0..6).map(|_| prompt(&text(1 << 20))).collect()] {
        let redis = Redis::start().await;
        redis.append("s", &events);
        let gateway = Gateway::on(&redis).await;
        let view = gateway.get("/v1/sessions/s/view?window=all").await.bytes().await.unwrap();
        let size = async || Some(redis.run::<usize>(&["STRLEN", KEY])).filter(|size| *size > 0);
        let size = eventually("a checkpoint", size).await;
        assert!(size <= 2 * view.len(), "{size} bytes for a view of {}", view.len());
    }
}

#[tokio::test]
async fn a_checkpoint_is_restored_under_the_memory_limit() {
    let redis = Redis::start().await;
    redis.append("s", &[call("a"), call("b"), prompt(&"x".repeat(4 << 20)), token("a")]);
    checkpoint(&redis).await;
    let small = Gateway::on_with(&redis, &[("max-session-memory", "1MiB")]).await;
    let refusal = small.get("/v1/sessions/s/view").await.text().await.unwrap();
    assert!(refusal.contains("max-session-memory"), "{refusal}");
    small.until_metric("foldgate_session_memory_bytes", 0.0).await;
}

#[tokio::test]
async fn a_cold_replica_has_the_signatures_files_and_times_that_came_before_its_checkpoint() {
    let (redis, file) = (Redis::start().await, InlineFile::new("image/png", 20_000));
    let thinking = json!({ "type": "thinking", "thinking": "Hm", "signature": "sealed" });
    let content = json!([thinking, { "type": "text", "text": "A cat" }]);
    let reply = json!({ "type": "message", "id": "m", "role": "assistant", "content": content, "stop_reason": "end_turn" });
    redis.append("s", &[file.in_prompt("u"), reply, prompt("Thanks")]);
    let (warm, cold) = (checkpoint(&redis).await, Gateway::on_with(&redis, EAGER).await);

    let route = "/v1/sessions/s/history?format=anthropic";
    let history = cold.json(route).await;
    assert_eq!((cold.metric(USED).await, cold.metric("foldgate_events_total").await), (1.0, 0.0));
    assert_eq!(history["messages"][1]["content"], content);
    assert_eq!(history, warm.json(route).await);
    assert!(cold.get(&file.path("s")).await.bytes().await.unwrap() == file.bytes);
    let view = cold.view("s", "").await;
    assert_ne!(view.nodes, view.undated());
    assert_eq!(view.nodes, warm.view("s", "").await.nodes);
}
