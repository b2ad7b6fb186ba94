//! `POST /copy`. `archive/` has the logs that have moved, and the projection's own tests say what a
//! settled log holds in each vocabulary.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{
    Gateway, Redis, View,
    events::*,
    index::{INDEX, SHORT_LEASE, ask, end, start},
    pause,
    saved::{ALL_TARGETS, lines},
    tokens::*,
    topologies::cluster,
    users::documented_user,
};

/// A prompt with the id `u{nth}`, and a reply with the id `a{nth}`.
fn exchange(nth: u8, question: &str, reply: &str) -> Vec<Value> {
    let id = |role| format!("{role}{nth}");
    let asked = event("user/message", json!({ "id": id("u"), "content": question }));
    let replied = event("assistant/message", json!({ "id": id("a"), "content": reply }));
    vec![start(), asked, token(reply), replied, event("turn/end", json!({}))]
}

async fn whole(gateway: &Gateway, session: &str) -> View {
    gateway.view(session, &format!("targets={ALL_TARGETS}&window=all")).await
}

async fn said(gateway: &Gateway, session: &str) -> Value {
    let path = format!("/v1/sessions/{session}/history?format=anthropic");
    gateway.json(&path).await["messages"].take()
}

/// It takes the session `s`, and makes others.
async fn check_fork(gateway: &Gateway) {
    let rewind = event("chat/rewind", json!({ "from": "u2" }));
    let log = [
        exchange(1, "First?", "one "),
        exchange(2, "SET-ASIDE?", "SET-ASIDE"),
        vec![rewind],
        exchange(3, "DELETED?", "two "),
        vec![event("chat/delete", json!({ "id": "u3" }))],
        vec![event("message/update", json!({ "id": "a1", "meta": { "note": "META" } }))],
        exchange(4, "LATER?", "LATER"),
        vec![event("session/title", json!({ "title": "TITLE" }))],
        vec![event("prompt/queued", json!({ "id": "u5", "content": "QUEUED" }))],
    ];
    gateway.append("s", &log.concat()).await;
    let (source, mut watching) = (whole(gateway, "s").await, gateway.stream("fork", "").await);
    assert_eq!(status(gateway.copying("s", "frozen")).await, 201);
    assert_eq!(status(gateway.copying_through("s", "fork", "a3")).await, 201);
    let words = ["First?", "SET-ASIDE", "DELETED", "META", "QUEUED", "LATER", "TITLE"];
    let held = |session| {
        let log = gateway.export(session);
        Vec::from_iter(words.into_iter().filter(|word| log.contains(word)))
    };
    assert_eq!(held("s"), words);
    assert_eq!(held("frozen"), ["First?", "LATER", "TITLE"]);
    assert_eq!(held("fork"), ["First?"]);
    assert_eq!(said(gateway, "frozen").await, said(gateway, "s").await);
    watching.until_text("one two ").await;

    // Each goes its own way, and a writer of the fork counts from 0.
    gateway.post("fork", "writer=w&index=0", lines(&exchange(4, "Instead?", "three"))).await;
    watching.until_text("one two three").await;
    let fork = whole(gateway, "fork").await;
    assert_eq!((fork.prompts(), fork.notices()), (vec!["First?", "Instead?"], vec![]));
    assert!(said(gateway, "fork").await.to_string().contains("three"));
    assert_eq!(whole(gateway, "s").await.nodes, source.nodes);
    gateway.append("s", &exchange(6, "After?", "after")).await;
    assert_eq!(status(gateway.erasing("s")).await, 204);
    let frozen = whole(gateway, "frozen").await;
    assert_eq!((frozen.prompts(), frozen.text()), (source.prompts(), source.text()));
}

/// Of copies that race for one id, one is made, and it is whole.
async fn check_race(gateways: &[&Gateway]) {
    let sources = ["a", "b", "c", "d", "e", "f"];
    for source in sources {
        gateways[0].append(source, &exchange(1, source, source)).await;
    }
    // The second time, the id is one that was erased.
    for to in ["t1", "t2", "t3", "t1", "t2", "t3"] {
        let copies = sources.iter().zip(gateways.iter().cycle());
        let codes = join_all(copies.map(|(from, it)| status(it.copying(from, to)))).await;
        let winner = sources[codes.iter().position(|code| *code == 201).unwrap()];
        assert_eq!(codes.iter().filter(|code| **code == 409).count(), 5, "{codes:?}");
        let view = whole(gateways[0], to).await;
        assert_eq!((view.prompts(), view.notices()), (vec![winner], vec![]));
        assert_eq!(status(gateways[0].erasing(to)).await, 204);
    }
}

async fn check_erased_id(gateway: &Gateway) {
    gateway.append("s", &exchange(1, "Copied?", "copied")).await;
    gateway.post("t", "writer=old&index=0", lines(&[prompt("Erased?")])).await;
    assert_refused(gateway.copying("s", "t"), 409, "t exists").await;
    assert_eq!(status(gateway.erasing("t")).await, 204);
    gateway.post("t", "writer=old&index=1", lines(&[token("TOO-LATE")])).await;
    gateway.append("t", &[event("session/title", json!({ "title": "TOO-LATE" }))]).await;
    assert_refused(gateway.copying("t", "u"), 404, "no log").await;
    assert_eq!(status(gateway.copying("s", "t")).await, 201);
    gateway.post("t", "writer=old&index=2", lines(&[token("TOO-LATE")])).await;
    let view = whole(gateway, "t").await;
    assert_eq!(
        (view.prompts(), &*view.text(), view.notices()),
        (vec!["Copied?"], "copied", vec![])
    );
    assert!(!gateway.export("t").contains("TOO-LATE"));
}

#[tokio::test]
async fn a_copy_has_only_what_shows_and_a_fork_goes_on() {
    let redis = Redis::start().await;
    check_fork(&Gateway::on(&redis).await).await;
    assert!(["SET-ASIDE", "DELETED"].iter().all(|word| !redis.holds(word)));
}

#[tokio::test]
async fn racing_copies_make_one_and_an_erased_id_can_be_used() {
    let redis = Redis::start().await;
    let (gateway, other) = tokio::join!(Gateway::on(&redis), Gateway::on(&redis));
    check_race(&[&gateway, &other]).await;
    check_erased_id(&gateway).await;
}

#[tokio::test]
async fn it_works_in_a_cluster() {
    let nodes = cluster().await;
    let gateway = Gateway::on(&nodes[0]).await;
    check_fork(&gateway).await;
    check_race(&[&gateway]).await;
    check_erased_id(&gateway).await;
}

#[tokio::test]
async fn a_copy_is_listed_and_not_announced_and_the_manuals_user_can_make_it() {
    let redis = Redis::start_with(&[&documented_user(2)]).await;
    let url = format!("redis://foldgate:PASSWORD@127.0.0.1:{}", redis.port);
    let gateway = Gateway::start(&[("redis-url", &url), INDEX, SHORT_LEASE]).await;
    gateway.until_list("", |list| list.nodes.is_empty()).await;
    redis.append("s", &[exchange(1, "Hi", "Hello"), vec![start(), token("Well"), ask()]].concat());
    gateway.until_state("s", "waiting").await;
    assert_eq!(status(gateway.copying("s", "t")).await, 201);
    let list = gateway.until_list("", |list| list.nodes.len() == 2).await;
    assert_eq!(list.summary("t")["state"], "idle");
    assert_eq!(list.summary("t")["title"], list.summary("s")["title"]);
    assert!(list.summary("t")["updatedAt"].as_u64() >= list.summary("s")["updatedAt"].as_u64());
    assert_eq!(whole(&gateway, "t").await.data("approval")[0]["status"], "cancelled");

    // A fork's own turns are announced, and by then any of the copy's would have been.
    redis.append("t", &[start(), end("error")]);
    gateway.until_state("t", "failed").await;
    let changes = redis.changes();
    let of_copy = Vec::from_iter(changes.iter().filter(|change| change.starts_with("t ")));
    assert!(of_copy.len() == 1 && of_copy[0].starts_with("t failed"), "{changes:?}");
}

#[tokio::test]
async fn a_key_in_any_use_is_left_alone_and_a_full_redis_takes_nothing() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    redis.append("s", &exchange(1, "Hi", "Hello"));
    redis.run::<()>(&["SET", &Redis::key("other"), "an application's own"]);
    redis.run::<()>(&["XADD", &Redis::key("trimmed"), "MAXLEN", "0", "*", "event", "{}"]);
    for to in ["s", "other", "trimmed"] {
        assert_refused(gateway.copying("s", to), 409, "exists").await;
    }
    assert_refused(gateway.copying("other", "t"), 409, "other than a stream").await;
    redis.set_full(true);
    assert_refused(gateway.copying("s", "t"), 503, "OOM").await;
    assert_eq!(redis.run::<usize>(&["DBSIZE"]), 3);
    redis.set_full(false);

    // A consumer that waits for the session is no log.
    redis.run::<()>(&["XGROUP", "CREATE", &Redis::key("t"), "group", "0", "MKSTREAM"]);
    assert_eq!(status(gateway.copying("s", "t")).await, 201);
    assert_eq!(whole(&gateway, "t").await.text(), "Hello");
}

#[tokio::test]
async fn a_gateway_that_is_killed_leaves_a_whole_copy_or_no_key() {
    let redis = Redis::start().await;
    let reply = "x".repeat(20_000);
    (0..40).for_each(|nth| redis.append("s", &exchange(nth, "Hi", &reply)));
    let mut gateway = Gateway::on(&redis).await;
    let begun = std::time::Instant::now();
    assert_eq!(status(gateway.copying("s", "whole")).await, 201);
    let (time, length) = (begun.elapsed(), redis.run::<usize>(&["XLEN", &Redis::key("whole")]));
    for tenths in [5, 8, 9, 10] {
        let request = tokio::spawn(gateway.copying("s", &format!("t{tenths}")).send());
        tokio::time::sleep(time * tenths / 10).await;
        gateway.restart().await;
        drop(request.await);
    }
    for key in redis.run::<Vec<String>>(&["KEYS", "*"]) {
        assert!(key == Redis::key("s") || redis.run::<usize>(&["XLEN", &key]) == length, "{key}");
    }
}

#[tokio::test]
async fn it_waits_for_a_hole_and_shows_one_that_stays() {
    let redis = Redis::start().await;
    redis.append_numbered("s", 0, &prompt("first"));
    redis.append_numbered("s", 2, &prompt("third"));
    let hasty = Gateway::on_with(&redis, &[("gap-wait", "10m"), ("request-timeout", "1s")]).await;
    assert_refused(hasty.copying("s", "t"), 503, "behind a hole").await;

    let gateway = Gateway::on_with(&redis, &[("gap-wait", "200ms")]).await;
    assert_eq!(status(gateway.copying("s", "holed")).await, 201);
    let view = whole(&gateway, "holed").await;
    assert_eq!((view.prompts(), view.notices()), (vec!["first", "third"], vec!["gap"]));

    let patient = Gateway::on_with(&redis, &[("gap-wait", "10m")]).await;
    let fill = async {
        pause(200).await;
        redis.append_numbered("s", 1, &prompt("second"));
    };
    assert_eq!(tokio::join!(status(patient.copying("s", "t")), fill).0, 201);
    let view = whole(&gateway, "t").await;
    assert_eq!((view.prompts(), view.notices()), (vec!["first", "second", "third"], vec![]));
}

mod on_memory {
    use super::*;

    #[tokio::test]
    async fn it_works_as_on_redis() {
        let gateway = Gateway::start(&[]).await;
        check_fork(&gateway).await;
        gateway.until_list("", |list| list.nodes.len() == 2).await;
        check_race(&[&gateway]).await;
        check_erased_id(&gateway).await;
    }

    #[tokio::test]
    async fn a_bad_request_names_its_fault_and_makes_nothing() {
        let gateway = Gateway::start(&[]).await;
        let delete = event("chat/delete", json!({ "id": "u1" }));
        gateway.append("s", &[exchange(1, "Hi", "Hello"), vec![delete]].concat()).await;
        // A connection whose body was refused unread cannot be used again.
        let url = gateway.url("/v1/sessions/s/copy");
        let post = || gateway.client.post(&url).header("connection", "close");
        for (body, code, cause) in [
            (json!({}), 400, "`to`"),
            (json!("t"), 400, "an object with `to`"),
            (json!({ "to": "t/../u" }), 400, "`to`: a session id is"),
            (json!({ "to": "t", "thru": "a1" }), 400, "`thru`"),
            (json!({ "to": "t", "through": 1 }), 400, "expected a string"),
            (json!({ "to": "t", "through": "x".repeat(70_000) }), 413, "64 KiB"),
            (json!({ "to": "t", "through": "" }), 404, "no message"),
            (json!({ "to": "t", "through": "u1" }), 404, "no message"),
        ] {
            assert_refused(post().json(&body), code, cause).await;
        }
        assert_refused(post().body(r#"{"to":"t"}"#), 415, "application/json").await;
        assert_refused(gateway.copying("none", "t"), 404, "no log").await;
        assert_eq!(gateway.json("/v1/sessions").await["sessions"], json!(["s"]));
    }

    #[tokio::test]
    async fn a_copy_over_a_limit_is_refused_with_its_name() {
        for (limit, value, code) in [
            ("max-request-events", "10", 422),
            ("max-request-size", "200 KiB", 422),
            ("max-event-size", "30 KiB", 422),
            ("max-memory-log-size", "600 KiB", 507),
            ("max-session-memory", "512 KiB", 503),
        ] {
            let gateway = Gateway::start(&[(limit, value)]).await;
            let piece = token(&"x".repeat(20_000));
            for _ in 0..10 {
                gateway.append("s", &[prompt("Hi"), start(), piece.clone(), piece.clone()]).await;
                gateway.append("s", &[end("completed")]).await;
            }
            assert_refused(gateway.copying("s", "t"), code, limit).await;
            assert_eq!(gateway.json("/v1/sessions").await["sessions"], json!(["s"]));
        }
    }

    #[tokio::test]
    async fn it_needs_publish_for_both_sessions_and_no_hidden_part() {
        let gateway = Gateway::start(&[WITH_SECRET]).await;
        let token = |mut claims: Value| {
            claims.as_object_mut().unwrap().entry("sessions").or_insert(json!(["s", "t"]));
            sign(claims)
        };
        let backend = token(json!({ "publish": true }));
        gateway.append_as(&backend, "s", &[prompt("Hi")]).await;
        for (claims, cause) in [
            (json!({ "inspect": true, "erase": true }), "publishing"),
            (json!({ "publish": true, "sessions": "s" }), "`to`: the token does not allow"),
            (json!({ "publish": true, "sessions": "t" }), "does not allow this session"),
            (json!({ "publish": true, "hide": ["reasoning"] }), "hides no part"),
        ] {
            assert_refused(gateway.copying("s", "t").bearer_auth(token(claims)), 403, cause).await;
        }
        let in_cookie =
            gateway.copying("s", "t").header("cookie", format!("foldgate_token={backend}"));
        assert_refused(in_cookie, 401, "bearer").await;
        assert_eq!(status(gateway.copying("s", "t").bearer_auth(backend)).await, 201);

        for (all_routes, code) in [("false", 403), ("true", 201)] {
            let gateway =
                Gateway::start(&[("no-auth", "true"), ("no-auth-all-routes", all_routes)]).await;
            gateway.append("s", &[prompt("Hi")]).await;
            assert_eq!(status(gateway.copying("s", "t")).await, code);
        }
    }
}
