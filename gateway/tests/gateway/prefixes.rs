//! Listing and erasing by prefix, on a Redis with no archive. `archive/` has the tests with one.

use crate::support::{
    Gateway, Redis,
    events::*,
    eventually,
    index::{INDEX, SHORT_LEASE},
    managed::Managed,
    pause,
    prefixes::{HERS, OTHERS},
    tokens::*,
    topologies::{begin_moving_slot, cluster, move_slot, until_reply_has},
    users::{LOGIN, assert_nothing_was_refused, documented_publisher},
};

const PATIENT: (&str, &str) = ("redis-timeout", "30s");

fn fill(redis: &Redis) {
    HERS.iter().for_each(|session| redis.append(session, &turn("secret", &["Hello"])));
    OTHERS.iter().for_each(|session| redis.append(session, &turn("Hi", &["Hello"])));
}

/// Their ids, in order.
fn add_many(redis: &Redis, prefix: &str, count: usize) -> Vec<String> {
    let ids = Vec::from_iter((0..count).map(|number| format!("{prefix}{number:04}")));
    redis.atomically(ids.iter().map(|id| Redis::xadd(id, "*", None, &prompt("secret"))));
    ids
}

fn logs(redis: &Redis) -> usize {
    redis.run::<Vec<String>>(&["KEYS", "agent:*"]).len()
}

fn index_key(redis: &Redis, part: &str) -> String {
    redis.index_keys().into_iter().find(|key| key.ends_with(part)).unwrap()
}

#[tokio::test]
async fn a_list_has_just_the_prefix_whatever_the_index_and_the_page() {
    let redis = Redis::start().await;
    fill(&redis);
    let many = add_many(&redis, "bob:", 1100);
    let check = async |gateway: &Gateway| {
        assert_eq!(gateway.session_ids("prefix=alice:").await, HERS);
        assert_eq!(gateway.session_ids("prefix=alice2").await, ["alice2:1"]);
        assert_eq!(gateway.session_ids("prefix=bob:0").await, many[..1000]);
        let bobs = gateway.json("/v1/sessions?prefix=bob:").await;
        let path = format!("/v1/sessions?prefix=malice:&page={}", bobs["next"].as_str().unwrap());
        let crossed = gateway.json(&path).await;
        assert!(crossed["sessions"].as_array().unwrap().iter().all(|id| id == "malice:1"));
    };
    check(&Gateway::on(&redis).await).await;
    let indexed = Gateway::on_with(&redis, &[INDEX]).await;
    check(&indexed).await;
    indexed.until_list("", |_| true).await;
    check(&indexed).await;
}

#[tokio::test]
async fn it_finds_whatever_is_left_of_a_session_in_any_state_of_the_index() {
    for lost in [&[][..], &["order"], &["records"], &["order", "records"]] {
        let redis = Redis::start().await;
        let settings = [INDEX, SHORT_LEASE, ("checkpoint-every", "2")];
        let indexer = Gateway::on_with(&redis, &settings).await;
        fill(&redis);
        indexer.until_list("", |list| list.nodes.len() == 10).await;
        let _watching = indexer.stream("alice:1", "").await;
        let has_checkpoint = || redis.run::<bool>(&["EXISTS", "foldgate:alice:1:checkpoint"]);
        eventually("a checkpoint", async || has_checkpoint().then_some(())).await;
        drop(indexer);
        // The one is left as a checkpoint and a summary, the other as a summary, and the index lacks the third.
        let gone =
            [Redis::key("alice:1"), Redis::key("alice:"), "foldgate:alice::checkpoint".into()];
        gone.iter().for_each(|key| redis.run(&["DEL", key]));
        redis.append("alice:new", &[prompt("secret")]);
        lost.iter().for_each(|part| redis.run(&["DEL", &index_key(&redis, part)]));

        let gateway = Gateway::on(&redis).await;
        redis.set_full(true);
        for _ in 0..2 {
            assert_eq!(status(gateway.erasing_all("alice:")).await, 204);
            assert!(!redis.holds("secret") && !has_checkpoint(), "{lost:?}");
            assert_eq!(gateway.erasures().await, 5 + usize::from(!lost.contains(&"records")));
        }
        assert_eq!(gateway.session_ids("").await, OTHERS);
        redis.set_full(false);
        redis.append("alice:new", &[token("late")]);
        assert!(gateway.view("alice:new", "").await.nodes.is_empty());
    }
}

#[tokio::test]
async fn a_stream_key_is_text_and_a_key_of_another_type_beside_it_stays() {
    let redis = Redis::start().await;
    for pattern in ["a*[b]?\\:<session>:*", "log:{<session>}", "{logs}:<session>", "<session>"] {
        redis.run::<()>(&["FLUSHALL"]);
        let gateway = Gateway::on_with(&redis, &[("stream-key", pattern)]).await;
        HERS.iter().chain(&OTHERS).for_each(|session| {
            let (key, event) = (pattern.replace("<session>", session), prompt(session).to_string());
            redis.run(&["XADD", &key, "*", "event", &event])
        });
        let bystanders = ["axb1:alice:1:x", "{logs}:alice:1:settings", "alice:name"];
        redis.run::<()>(&["XADD", bystanders[0], "*", "event", "{}"]);
        bystanders[1..].iter().for_each(|key| redis.run(&["SET", key, "kept"]));
        assert_eq!(status(gateway.erasing_all("alice:")).await, 204, "{pattern}");
        assert_eq!(gateway.erasures().await, HERS.len(), "{pattern}");
        assert!(gateway.session_ids("prefix=alice:").await.is_empty());
        assert!(bystanders.iter().all(|key| redis.run(&["EXISTS", key])));
    }
}

#[tokio::test]
async fn a_damaged_session_is_named_and_the_rest_are_erased() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    add_many(&redis, "alice:", 60);
    let record = "foldgate:archive:erased:{agent:alice:0007:events}:agent:alice:0007:events";
    redis.run::<()>(&["MSET", record, "junk", &Redis::key("alice:text"), "junk"]);
    assert_refused(gateway.erasing_all("alice:"), 503, "left to erase: 2; alice:0007").await;
    assert_eq!(logs(&redis), 2);
    redis.run::<()>(&["DEL", record]);
    assert_refused(gateway.erasing_all("alice:"), 409, "left to erase: 1; alice:text").await;
    assert_eq!(logs(&redis), 1);
}

#[tokio::test]
async fn each_try_gets_further_and_a_client_may_hang_up() {
    let redis = Redis::start().await;
    let hasty = Gateway::on_with(&redis, &[("request-timeout", "2s"), PATIENT]).await;
    add_many(&redis, "alice:", 100);
    assert_eq!(redis.status_around(hasty.erasing_all("alice:"), pause(2100)).await, 503);
    assert!((1..100).contains(&logs(&redis)));
    assert_eq!(logs(&redis) + hasty.erasures().await, 100);
    drop(hasty);

    let (gateway, left) = (Gateway::on_with(&redis, &[PATIENT]).await, logs(&redis));
    redis.run::<()>(&["CLIENT", "PAUSE", "60000", "WRITE"]);
    tokio::select! {
        answer = gateway.erasing_all("alice:").send() => panic!("{answer:?}"),
        () = until_reply_has(&redis, &["CLIENT", "LIST"], "flags=b") => {}
    }
    pause(100).await;
    redis.run::<()>(&["CLIENT", "UNPAUSE"]);
    // It goes on by itself, and a repeat waits for it.
    assert_eq!(status(gateway.erasing_all("alice:")).await, 204);
    assert_eq!((logs(&redis), gateway.erasures().await), (0, left));
}

#[tokio::test]
async fn it_waits_for_the_replicas_of_redis_once_for_all_and_in_a_repeat_too() {
    let primary = Redis::start().await;
    let replica = Redis::start_with(&[&format!("replicaof 127.0.0.1 {}", primary.port)]).await;
    until_reply_has(&primary, &["INFO", "replication"], "state=online").await;
    let gateway = Gateway::on_with(&primary, &[("redis-timeout", "3s")]).await;
    add_many(&primary, "alice:", 300);
    eventually("replication", async || (logs(&replica) == 300).then_some(())).await;
    replica.signal("STOP");
    assert_refused(gateway.erasing_all("alice:"), 503, "a replica of Redis").await;
    assert_eq!(logs(&primary), 0);
    assert_refused(gateway.erasing_all("alice:"), 503, "a replica of Redis").await;
    replica.signal("CONT");
    until_erased(&gateway, "alice:").await;
    assert_eq!(logs(&replica), 0);
    // A replica may lack sessions, so finding none there proves nothing.
    assert_refused(Gateway::on(&replica).await.erasing_all("alice:"), 503, "missed").await;
}

async fn until_erased(gateway: &Gateway, prefix: &str) {
    let is_erased = async || (status(gateway.erasing_all(prefix)).await == 204).then_some(());
    eventually("an erasure", is_erased).await;
}

#[tokio::test]
async fn a_cluster_is_searched_whole_and_a_search_that_it_changed_under_does_not_count() {
    let nodes = cluster().await;
    let gateway = Gateway::on_with(&nodes[1], &[PATIENT]).await;
    for number in 0..30 {
        for user in ["alice", "bob", "cy", "di", "ed"] {
            gateway.append(&format!("{user}:{number}"), &[prompt("Hi")]).await;
        }
    }
    let keys = |node: usize, user: &str| -> Vec<String> {
        nodes[node].run(&["KEYS", &format!("agent:{user}:*")])
    };
    let left = |user| (0..3).map(|node| keys(node, user).len()).collect::<Vec<_>>();
    assert!(!left("alice").contains(&0));
    until_erased(&gateway, "alice:").await;
    assert_eq!((left("alice"), gateway.erasures().await), (vec![0; 3], 30));

    let finish = begin_moving_slot(&keys(1, "ed")[0], &nodes[1], &nodes[0]);
    assert_refused(gateway.erasing_all("bob:"), 503, "moving a slot").await;
    assert_eq!(left("bob"), [0; 3]);
    finish();
    until_erased(&gateway, "bob:").await;

    let resharding = async { move_slot(&keys(1, "ed")[0], &nodes[1], &nodes[0]) };
    assert_eq!(nodes[2].status_around(gateway.erasing_all("cy:"), resharding).await, 503);
    until_erased(&gateway, "cy:").await;

    let failover = async {
        nodes[3].run::<()>(&["CLUSTER", "FAILOVER", "TAKEOVER"]);
        until_reply_has(&nodes[0], &["ROLE"], "slave").await;
    };
    assert_eq!(nodes[2].status_around(gateway.erasing_all("di:"), failover).await, 503);
    until_erased(&gateway, "di:").await;
    assert!((1..4).all(|node| keys(node, "di").is_empty()));
    assert_eq!((1..4).map(|node| keys(node, "ed").len()).sum::<usize>(), 30);
}

#[tokio::test]
async fn the_manuals_user_is_enough() {
    let redis = Redis::start_with(&[&documented_publisher(2)]).await;
    let url = format!("redis://{LOGIN}@127.0.0.1:{}", redis.port);
    let gateway = Gateway::start(&[("redis-url", &url), INDEX]).await;
    fill(&redis);
    gateway.until_list("", |list| list.nodes.len() == 10).await;
    assert_eq!(status(gateway.erasing_all("alice:")).await, 204);
    assert!(!redis.holds("secret"));
    assert_nothing_was_refused(&redis);

    // One with no right to an index has none to search.
    redis.run::<()>(&[
        "ACL",
        "SETUSER",
        "foldgate",
        "resetkeys",
        "~agent:*",
        "~foldgate:archive:*",
        "~foldgate:*:checkpoint",
    ]);
    let plain = Gateway::start(&[("redis-url", &url)]).await;
    assert_eq!(status(plain.erasing_all("alice2:")).await, 204);
    redis.run::<()>(&["ACL", "SETUSER", "foldgate", "-hscan"]);
    assert_refused(plain.erasing_all("bob:"), 503, "hscan").await;
}

#[tokio::test]
async fn it_works_on_a_managed_cluster() {
    let managed = Managed::cluster().await;
    let gateway = Gateway::start(&[("redis-url", &managed.url)]).await;
    for session in HERS.into_iter().chain(OTHERS) {
        gateway.append(session, &[prompt("Hi")]).await;
    }
    until_erased(&gateway, "alice:").await;
    assert_eq!(gateway.session_ids("").await, OTHERS);
}
