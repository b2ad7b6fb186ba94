//! Redis as several servers.

use super::{Redis, eventually, free_port};

pub async fn until_reply_has(redis: &Redis, command: &[&str], text: &str) {
    let reply = || format!("{:?}", redis.try_run::<redis::Value>(command));
    eventually(&format!("{command:?} to say {text}"), async || {
        reply().contains(text).then_some(())
    })
    .await;
}

/// The port that it gives to other servers and to clients: the one for TLS, if it has that.
pub fn announced_port(redis: &Redis) -> u16 {
    let tls = redis.options.iter().flat_map(|options| options.lines());
    let mut tls = tls.filter_map(|line| line.strip_prefix("tls-port "));
    tls.next().map_or(redis.port, |port| port.parse().unwrap())
}

/// A primary named `main`, its replica and a sentinel.
pub async fn with_sentinel() -> [Redis; 3] {
    with_sentinel_and(String::new, "").await
}

/// `options` gives more lines for the configuration of each server, and `own` has the sentinel's.
pub async fn with_sentinel_and(options: impl Fn() -> String, own: &str) -> [Redis; 3] {
    let primary = Redis::start_with(&[&options()]).await;
    let port = announced_port(&primary);
    let replica = Redis::start_with(&[&options(), &format!("replicaof 127.0.0.1 {port}")]).await;
    until_reply_has(&replica, &["INFO", "replication"], "master_link_status:up").await;
    let monitor = format!("sentinel monitor main 127.0.0.1 {port} 1");
    let sentinel = Redis::start_with(&[
        own,
        &monitor,
        "sentinel down-after-milliseconds main 1000",
        "sentinel failover-timeout main 2000",
    ])
    .await;
    until_reply_has(&sentinel, &["SENTINEL", "REPLICAS", "main"], "\"ok\"").await;
    [primary, replica, sentinel]
}

/// Three primaries that each own some of the test's sessions, and a replica of the first.
pub async fn cluster() -> Vec<Redis> {
    cluster_with(String::new).await
}

/// `options` gives more lines for the configuration of each.
pub async fn cluster_with(options: impl Fn() -> String) -> Vec<Redis> {
    let mut nodes: Vec<Redis> = Vec::new();
    for epoch in 1..=4 {
        let bus = free_port().to_string();
        let node = Redis::start_with(&[
            &options(),
            "cluster-enabled yes",
            "cluster-node-timeout 1500",
            &format!("cluster-port {bus}"),
        ])
        .await;
        node.run::<()>(&["CLUSTER", "SET-CONFIG-EPOCH", &epoch.to_string()]);
        for known in &nodes {
            let port = announced_port(&node).to_string();
            known.run::<()>(&["CLUSTER", "MEET", "127.0.0.1", &port, &bus]);
        }
        nodes.push(node);
    }
    for (node, [first, last]) in
        nodes.iter().zip([["0", "4999"], ["5000", "6999"], ["7000", "16383"]])
    {
        node.run::<()>(&["CLUSTER", "ADDSLOTSRANGE", first, last]);
    }
    let first: String = nodes[0].run(&["CLUSTER", "MYID"]);
    until_reply_has(&nodes[3], &["CLUSTER", "REPLICATE", &first], "Ok(").await;
    until_reply_has(&nodes[3], &["INFO", "replication"], "master_link_status:up").await;
    for node in &nodes {
        until_reply_has(node, &["CLUSTER", "INFO"], "cluster_state:ok").await;
        until_reply_has(node, &["CLUSTER", "NODES"], "slave").await;
    }
    nodes
}

pub fn move_slot(key: &str, from: &Redis, to: &Redis) {
    begin_moving_slot(key, from, to)();
}

/// Moves the key, and leaves its slot half moved until the result is called.
pub fn begin_moving_slot<'a>(key: &str, from: &'a Redis, to: &'a Redis) -> impl FnOnce() + use<'a> {
    let slot = from.run::<u16>(&["CLUSTER", "KEYSLOT", key]).to_string();
    let [source, target] = [from, to].map(|node| node.run::<String>(&["CLUSTER", "MYID"]));
    to.run::<()>(&["CLUSTER", "SETSLOT", &slot, "IMPORTING", &source]);
    from.run::<()>(&["CLUSTER", "SETSLOT", &slot, "MIGRATING", &target]);
    from.run::<()>(&["MIGRATE", "127.0.0.1", &to.port.to_string(), key, "0", "5000"]);
    move || {
        for node in [to, from] {
            node.run::<()>(&["CLUSTER", "SETSLOT", &slot, "NODE", &target]);
        }
    }
}
