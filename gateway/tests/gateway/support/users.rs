//! Redis's users, with exactly the rights that the manual prints.

use super::Redis;

pub const LOGIN: &str = "foldgate:PASSWORD";

fn rules(user: &str) -> impl Iterator<Item = &'static str> {
    let start = format!("ACL SETUSER {user} ");
    let manual = include_str!("../../../../docs/operations.md");
    manual.lines().filter_map(move |line| line.strip_prefix(&start))
}

/// The manual's line for a user, with the first `additions` of those that follow it.
pub fn documented_user(additions: usize) -> String {
    format!("user foldgate {}", Vec::from_iter(rules("foldgate").take(1 + additions)).join(" "))
}

/// The same, with what the POST route adds.
pub fn documented_publisher(additions: usize) -> String {
    let posting = rules("foldgate").find(|rules| rules.contains("+multi")).unwrap();
    format!("{} {posting}", documented_user(additions))
}

pub fn documented_sentinel_user() -> String {
    format!("user foldgate-sentinel {}", rules("foldgate-sentinel").next().unwrap())
}

/// This also catches a right that the gateway quietly does without.
pub fn assert_nothing_was_refused(redis: &Redis) {
    let refusals: Vec<redis::Value> = redis.run(&["ACL", "LOG"]);
    // The redis crate gives its name to servers from 7.2 on, and minds no refusal.
    let mut refusals = refusals.iter().map(|refusal| format!("{refusal:?}"));
    assert_eq!(refusals.find(|refusal| !refusal.contains("client|setinfo")), None);
}
