//! What `inspect` allows: `GET /events`, `export` from a gateway, and `unclaimedTypes`. `archive/`
//! has the logs that have moved.

use serde_json::json;

use crate::support::{Gateway, Redis, events::*, saved::*, tokens::*};

const GONE: &str = "trimmed, erased, purged or rewritten";

fn from_redis(redis: &Redis, session: &str) -> String {
    run(&["export", session, "--redis-url", &redis.url()], b"").succeeds_saying("").stdout
}

/// Entries with the ids `1-0`, `2-0` and so on.
fn with_own_ids(redis: &Redis, texts: &[&str]) {
    let entry = |(id, text): (_, &&str)| Redis::xadd("s", &format!("{id}-0"), None, &prompt(text));
    redis.atomically((1..).zip(texts).map(entry));
}

#[tokio::test]
async fn pages_of_any_length_add_up_to_the_export_from_redis() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let empty = gateway.page("s", None, 5).await;
    assert_eq!((&*empty.text, empty.next), ("", None));
    run(&["export", "s", "--from", &gateway.url("")], b"").fails_saying("s has no log");

    let secret = event("user/message", json!({ "id": "u", "content": "Secret" }));
    redis.append("s", &[secret, event("chat/delete", json!({ "id": "u" }))]);
    redis.run::<()>(&["XADD", &Redis::key("s"), "*", "event", "not\nJSON", "own", "field"]);
    redis.append("s", &tokens("word", 0..27).0);
    let whole = from_redis(&redis, "s");
    assert!(whole.contains("Secret") && whole.lines().count() == 30);
    assert_eq!(gateway.export("s"), whole);
    for limit in [1, 7, 15, 29, 30, 10_000] {
        let pages = gateway.pages("s", limit).await;
        assert_eq!((pages.len(), pages.concat()), (30_usize.div_ceil(limit), whole.clone()));
    }

    // A line's `entry` does too, and so follows a log that grows.
    let ids = gateway.page("s", None, 30).await.ids();
    assert_eq!(gateway.page("s", Some(&ids[9]), 5).await.ids(), ids[10..15]);
    assert_eq!(gateway.page("s", Some(&ids[29]), 5).await.text, "");
    redis.append("s", &[prompt("Later")]);
    assert_eq!(whole + &gateway.page("s", Some(&ids[29]), 5).await.text, from_redis(&redis, "s"));
}

#[tokio::test]
async fn a_page_is_bounded_in_bytes_and_takes_from_redis_about_what_it_holds() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let sizes = [300_000, 300_000, 300_000, 300_000, 2_000_000, 10];
    redis.append("s", &sizes.map(|size| prompt(&"x".repeat(size))));
    let pages = gateway.pages("s", 1000).await;
    assert_eq!(Vec::from_iter(pages.iter().map(|page| page.lines().count())), [3, 1, 1, 1]);
    assert!(pages.concat() == from_redis(&redis, "s") && pages.concat() == gateway.export("s"));

    redis.append("long", &tokens("word", 0..12_000).0);
    assert_eq!(
        gateway.get("/v1/sessions/long/events").await.text().await.unwrap().lines().count(),
        1000
    );
    assert!(gateway.export("long") == from_redis(&redis, "long"));
    let middle = gateway.page("long", None, 6000).await.next;
    let sent = || {
        let info: redis::InfoDict = redis.run(&["INFO", "stats"]);
        info.get::<usize>("total_net_output_bytes").unwrap()
    };
    let (before, page) = (sent(), gateway.page("long", middle.as_deref(), 10).await);
    assert!(page.text.contains("word6000 ") && sent() - before < 20_000, "{}", sent() - before);
}

#[tokio::test]
async fn a_trim_shows_at_the_start_and_refuses_a_page_that_would_skip_entries() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    with_own_ids(&redis, &["a", "b", "c", "d", "e"]);
    let (early, late) = (gateway.page("s", None, 1).await, gateway.page("s", None, 3).await);
    redis.run::<()>(&["XTRIM", &Redis::key("s"), "MINID", "3-0"]);
    for after in [early.next.as_deref(), Some("1-0"), Some("0-0"), Some("9-0")] {
        assert_refused(gateway.paging("s", after, 5), 409, GONE).await;
    }
    assert_eq!(gateway.page("s", late.next.as_deref(), 5).await.ids(), ["4-0", "5-0"]);
    let whole = gateway.pages("s", 1).await.concat();
    assert!(whole.starts_with(r#"{"entry":"3-0","seam":"trimmed","#), "{whole}");
    assert_eq!((whole.matches("seam").count(), &whole), (1, &from_redis(&redis, "s")));
}

#[tokio::test]
async fn no_page_goes_on_in_a_log_that_has_replaced_its_own() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    with_own_ids(&redis, &["a", "b", "c"]);
    let next = gateway.page("s", None, 2).await.next;
    redis.run::<()>(&["DEL", &Redis::key("s")]);
    with_own_ids(&redis, &["x", "y", "z"]);
    assert_refused(gateway.paging("s", next.as_deref(), 2), 409, GONE).await;

    // Even if the new log has that very entry.
    let next = gateway.page("s", None, 2).await.next;
    assert_eq!(status(gateway.erasing("s")).await, 204);
    assert_refused(gateway.paging("s", next.as_deref(), 2), 409, GONE).await;
    with_own_ids(&redis, &["another", "y", "end"]);
    assert_refused(gateway.paging("s", next.as_deref(), 2), 409, GONE).await;
    assert_eq!(gateway.pages("s", 2).await.len(), 2);
}

#[tokio::test]
async fn no_page_goes_on_across_a_purge_by_an_id_that_the_old_log_had() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let deleted = event("user/message", json!({ "id": "u", "content": "Secret" }));
    let events = ["a", "b", "c", "d"].map(prompt).into_iter().chain([deleted]);
    redis.atomically(events.map(|event| Redis::xadd("s", "7-*", None, &event)));
    redis.atomically([Redis::xadd("s", "8-0", None, &event("chat/delete", json!({ "id": "u" })))]);
    let next = gateway.page("s", None, 3).await.next;
    assert_eq!(status(gateway.purging("s")).await, 204);
    for after in [next.as_deref(), Some("7-2")] {
        assert_refused(gateway.paging("s", after, 9), 409, GONE).await;
    }
    let whole = gateway.pages("s", 2).await.concat();
    assert!(whole == from_redis(&redis, "s") && !whole.contains("Secret"), "{whole}");
    let ids = gateway.page("s", None, 99).await.ids();
    assert_eq!(gateway.page("s", Some(&ids[1]), 99).await.ids(), ids[2..]);
}

#[tokio::test]
async fn late_entries_are_in_no_page_even_while_they_are_in_the_stream() {
    let redis = Redis::start().await;
    let write = |writer, index, text| {
        let event = prompt(text).to_string();
        let fields = ["writer", writer, "index", index, "event", &event];
        redis.run::<String>(&[&["XADD", &Redis::key("s"), "*"], &fields[..]].concat())
    };
    write("old", "0", "erased");
    assert_eq!(status(Gateway::on(&redis).await.erasing("s")).await, 204);
    // This one cannot remove them.
    redis.run::<()>(&["ACL", "SETUSER", "reader", "on", "nopass", "~*", "+@all", "-eval"]);
    let url = redis.url().replace("//", "//reader:any@");
    let gateway = Gateway::start(&[("redis-url", &url)]).await;
    let late = write("old", "1", "late");
    assert_eq!(gateway.pages("s", 1).await, [""]);
    let first = write("new", "0", "first");
    let later = write("old", "2", "late");
    let second = write("new", "1", "second");
    write("old", "3", "late");
    assert_eq!(gateway.page("s", None, 9).await.ids(), [first, second]);
    assert_eq!(gateway.pages("s", 1).await.concat(), gateway.export("s"));
    for after in [late, later] {
        assert_refused(gateway.paging("s", Some(&after), 9), 409, GONE).await;
    }
    assert_eq!(redis.run::<usize>(&["XLEN", &Redis::key("s")]), 5);

    redis.run::<()>(&["SET", &Redis::key("other"), "an application's own"]);
    assert_refused(gateway.paging("other", None, 1), 409, "other than a stream").await;
}

mod on_memory {
    use super::*;

    const EVENTS: &str = "/v1/sessions/s/events";

    #[tokio::test]
    async fn an_export_has_the_numbers_and_gives_the_same_view() {
        let gateway = Gateway::start(&[]).await;
        let turn = |text| lines(&turn(text, &["Hel", "lo"]));
        gateway.post("s", "writer=w&index=0&opens=true", turn("One")).await;
        gateway.post("s", "seq=0", turn("Two")).await;
        let export = gateway.export("s");
        assert!(export.contains(r#""fields":["writer","w","index","0","opens","1","event",{"#));
        assert!(export.contains(r#""fields":["seq","6","event",{"#));
        assert_eq!(gateway.pages("s", 3).await.concat(), export);
        let view = gateway.view("s", &format!("targets={ALL_TARGETS}")).await;
        let projected = SavedFile::new(export).project(&[]).view();
        assert_eq!((projected.prompts(), projected.text()), (vec!["One", "Two"], view.text()));
        assert_eq!(projected.data("turn"), view.data("turn"));
    }

    #[tokio::test]
    async fn it_needs_inspect_and_no_hidden_part() {
        let gateway = Gateway::start(&[WITH_SECRET]).await;
        let (backend, staff) =
            (json!({ "publish": true, "erase": true }), json!({ "inspect": true }));
        gateway.append_as(&sign(backend.clone()), "s", &[prompt("Hi")]).await;
        let with = |claims| gateway.request(EVENTS).bearer_auth(sign(claims));
        assert_refused(with(backend), 403, "`inspect`").await;
        assert_refused(with(json!({ "inspect": true, "hide": ["context"] })), 403, "hides").await;
        assert_refused(with(json!({ "inspect": true, "sessions": "t" })), 403, "session").await;
        let bad = [("hide", "context"), ("limit", "0"), ("limit", "10001"), ("after", "1-0.x")];
        for (name, value) in bad {
            let request = with(staff.clone()).query(&[(name, value)]);
            assert_refused(request, 400, &format!("parameter `{name}`")).await;
        }

        let export = ["export", "s", "--from", &gateway.url("/")];
        run(&export, b"").fails_saying("401");
        run(&[&export[..], &["--token", &sign(json!({}))]].concat(), b"").fails_saying("`inspect`");
        let ran = run_with(&[("FOLDGATE_TOKEN", &sign(staff))], &export, b"").succeeds_saying("");
        assert!(ran.stdout.contains("Hi"));
        let ran = run(&["export", "s", "--from", "redis://:hunter2@127.0.0.1:1"], b"");
        assert!(!ran.fails_saying("--from takes").stderr.contains("hunter2"));
    }

    #[tokio::test]
    async fn behind_a_proxy_it_is_off_until_allowed_and_appending_is_not() {
        for (all_routes, code, types) in
            [("false", 403, json!(null)), ("true", 200, json!(["odd"]))]
        {
            let gateway =
                Gateway::start(&[("no-auth", "true"), ("no-auth-all-routes", all_routes)]).await;
            gateway.append("s", &[json!({ "type": "odd" })]).await;
            assert_eq!(status(gateway.request(EVENTS)).await, code);
            assert_eq!(gateway.json("/v1/sessions/s/view").await["unclaimedTypes"], types);
        }
    }

    #[tokio::test]
    async fn only_inspect_is_told_the_ten_most_frequent_unclaimed_types() {
        let gateway = Gateway::start(&[WITH_SECRET]).await;
        let (backend, staff) = (sign(json!({ "publish": true })), sign(json!({ "inspect": true })));
        let view = async |token| gateway.json(&format!("/v1/sessions/s/view?token={token}")).await;
        gateway.append_as(&backend, "s", &[prompt("Hi")]).await;
        assert_eq!(view(&staff).await.get("unclaimedTypes"), None);

        let name = |count| format!("odd \"{count}\"");
        let events = (1..=12).flat_map(|count| vec![json!({ "type": name(count) }); count]);
        gateway.append_as(&backend, "s", &Vec::from_iter(events)).await;
        let most_frequent = Vec::from_iter((3..=12).rev().map(name));
        assert_eq!(view(&staff).await["unclaimedTypes"], json!(most_frequent));
        let other = view(&backend).await;
        assert_eq!((&other["unclaimed"], other.get("unclaimedTypes")), (&json!(78), None));
    }
}
