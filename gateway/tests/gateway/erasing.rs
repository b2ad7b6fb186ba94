//! `DELETE` of a session that has no archive. `archive/` has those that do.

use serde_json::json;

use crate::support::{
    Gateway, Redis, View, events::*, eventually, index::INDEX, saved::run_with, tokens::*,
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
    for claims in [json!({ "publish": true }), json!({ "erase": "true" })] {
        assert_refused(gateway.erasing("s").bearer_auth(sign(claims)), 403, "erasing").await;
    }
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
