//! The model's history, from the route and from `foldgate project`. The projection's own tests say
//! what is in one.

use foldgate_projection::HistoryFormat;
use serde_json::{Value, json};

use crate::support::{Gateway, Redis, events::*, pause, saved::*, tokens::*};

const HISTORY: &str = "/v1/sessions/s/history?format=openai-chat";

fn projected(file: &SavedFile, flags: &[&str]) -> Value {
    let ran = run(&[&["project", file.path()], flags].concat(), b"").succeeds_saying("");
    serde_json::from_str(&ran.stdout).unwrap()
}

/// Which of these words the history has.
fn said<'w>(history: &Value, words: &[&'w str]) -> Vec<&'w str> {
    let messages = history["messages"].to_string();
    words.iter().copied().filter(|word| messages.contains(word)).collect()
}

#[tokio::test]
async fn the_route_gives_what_project_gives_for_the_sessions_export() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    assert_eq!(gateway.json(HISTORY).await, json!({ "position": 0, "messages": [] }));
    // The second is too large for a shard.
    for question in ["Hi".into(), "Why? ".repeat(100_000)] {
        redis.append("s", &turn(&question, &["Hel", "lo"]));
        let export = SavedFile::new(run(&["export", "s", "--redis-url", &redis.url()], b"").stdout);
        for format in HistoryFormat::ALL.iter().map(ToString::to_string) {
            let history = gateway.json(&format!("/v1/sessions/s/history?format={format}")).await;
            assert!(said(&history, &[&question, "Hello"]).len() == 2, "{format}");
            assert!(history == projected(&export, &["--history", &format]), "{format}");
        }
    }
    let response = gateway.get(HISTORY).await;
    assert_eq!(response.headers()["cache-control"], "no-store");
    let requests = 2 + 2 * HistoryFormat::ALL.len();
    assert_eq!(gateway.metric("foldgate_history_seconds_count").await, requests as f64);
}

#[tokio::test]
async fn it_has_what_was_logged_just_before_the_request() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let _viewer = gateway.stream("s", "cadence=1000").await;
    for nth in 1..=30 {
        redis.append("s", &turn("Hi", &["Hello"]));
        let history = gateway.json(HISTORY).await;
        assert_eq!(history["position"], nth * 7);
        assert_eq!(history["messages"].as_array().unwrap().len(), nth * 2);
    }
}

const WORDS: [&str; 3] = ["first", "second", "third"];

/// The second of the words is missing.
async fn with_a_hole(settings: &[(&str, &str)]) -> (Redis, Gateway) {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, settings).await;
    [0, 2].into_iter().for_each(|seq| redis.append_numbered("s", seq, &prompt(WORDS[seq])));
    (redis, gateway)
}

#[tokio::test]
async fn it_waits_for_a_hole_to_be_filled() {
    let (redis, gateway) = with_a_hole(&[("gap-wait", "10m")]).await;
    let fill = async {
        pause(300).await;
        assert_eq!(gateway.view("s", "").await.prompts(), ["first"]);
        redis.append_numbered("s", 1, &prompt(WORDS[1]));
    };
    let (history, ()) = tokio::join!(gateway.json(HISTORY), fill);
    assert_eq!((said(&history, &WORDS), history.get("incomplete")), (WORDS.into(), None));
}

#[tokio::test]
async fn a_hole_that_stays_makes_it_incomplete_until_its_entry_comes() {
    let (redis, gateway) = with_a_hole(&[("gap-wait", "500ms")]).await;
    let history = gateway.json(HISTORY).await;
    assert_eq!(said(&history, &WORDS), ["first", "third"]);
    assert_eq!(history["incomplete"], true);

    redis.append_numbered("s", 1, &prompt(WORDS[1]));
    let history = gateway.json(HISTORY).await;
    assert_eq!((said(&history, &WORDS), history.get("incomplete")), (WORDS.into(), None));
}

#[tokio::test]
async fn a_hole_that_outlasts_the_request_timeout_gives_503_and_not_a_short_history() {
    let (_redis, gateway) = with_a_hole(&[("gap-wait", "10m"), ("request-timeout", "1s")]).await;
    assert_refused(gateway.request(HISTORY), 503, "behind a hole").await;
}

#[tokio::test]
async fn a_log_that_cannot_be_read_gives_503_and_not_an_old_history() {
    let mut redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    redis.append("s", &turn("Hi", &["Hello"]));
    assert_eq!(gateway.json(HISTORY).await["position"], 7);
    redis.kill();
    assert_eq!(status(gateway.request(HISTORY)).await, 503);
}

mod on_memory {
    use super::*;

    #[tokio::test]
    async fn a_missing_or_unknown_format_is_refused_with_the_names() {
        let gateway = Gateway::start(&[]).await;
        for query in ["", "format=", "format=openai", "format=Anthropic"] {
            for cause in ["parameter `format`", "openai-responses"] {
                let request = gateway.request(&format!("/v1/sessions/s/history?{query}"));
                assert_refused(request, 400, cause).await;
            }
        }
    }

    #[tokio::test]
    async fn a_token_needs_publish_or_inspect_and_no_hidden_part() {
        let gateway = Gateway::start(&[WITH_SECRET]).await;
        let with = |claims| gateway.request(HISTORY).bearer_auth(sign(claims));
        for right in ["publish", "inspect"] {
            assert_eq!(status(with(json!({ right: true }))).await, 200);
            assert_refused(with(json!({ right: false })), 403, "`publish` or `inspect`").await;
            assert_refused(with(json!({ right: true, "hide": ["context"] })), 403, "hides").await;
            assert_refused(with(json!({ right: true, "sessions": "t" })), 403, "session").await;
            let hiding = with(json!({ right: true })).query(&[("hide", "reasoning")]);
            assert_refused(hiding, 400, "parameter `hide`").await;
        }
        let viewer = json!({ "targets": ["chat", "model"], "erase": true });
        assert_refused(with(viewer), 403, "`publish` or `inspect`").await;

        let post = gateway.client.post(gateway.url("/v1/sessions/s/events")).json(&prompt("Hi"));
        assert_refused(post.bearer_auth(sign(json!({ "inspect": true }))), 403, "publishing").await;
    }

    #[tokio::test]
    async fn behind_a_proxy_it_is_off_until_allowed() {
        let closed = Gateway::start(&[("no-auth", "true")]).await;
        assert_refused(closed.request(HISTORY), 403, "`no-auth-all-routes`").await;
        let open = Gateway::start(&[("no-auth", "true"), ("no-auth-all-routes", "true")]).await;
        assert_eq!(status(open.request(HISTORY)).await, 200);
    }

    #[test]
    fn project_gives_the_history_as_of_any_event() {
        let file =
            SavedFile::new(lines(&[turn("first", &["second"]), turn("third", &["."])].concat()));
        let early = projected(&file, &["--history", "anthropic", "--events", "7"]);
        assert_eq!(
            (&early["position"], said(&early, &WORDS)),
            (&json!(7), vec!["first", "second"])
        );
        assert_eq!(said(&projected(&file, &["--history", "anthropic"]), &WORDS), WORDS);

        for (flags, cause) in [
            (&["--history", "openai"][..], "openai-responses"),
            (&["--history", "anthropic", "--targets", "chat"], "cannot be used with"),
        ] {
            let ran = run(&[&["project", file.path()], flags].concat(), b"");
            assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{ran:?}");
        }
    }
}
