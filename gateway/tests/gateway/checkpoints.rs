//! A checkpoint saves time, and never changes a view.

use serde_json::json;

use crate::support::{Gateway, Redis, events::*, eventually};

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
