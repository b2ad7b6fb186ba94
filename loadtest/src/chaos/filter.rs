//! Which sessions a list is of.

use fastrand::Rng;
use serde_json::Value;

/// How sessions' ids begin. One lies inside another, and one only looks as if it did.
pub const OWNERS: [&str; 3] = ["u1:", "u1:team:", "u10:"];
const STATES: [&[&str]; 3] = [&["waiting", "failed"], &["running"], &["idle", "waiting"]];

/// An empty field leaves nothing out.
#[derive(Clone, Copy, Default)]
pub struct Filter {
    pub prefix: &'static str,
    pub states: &'static [&'static str],
}

impl Filter {
    pub fn random(rng: &mut Rng) -> Self {
        Self {
            prefix: OWNERS.get(rng.usize(..OWNERS.len() * 2)).copied().unwrap_or_default(),
            states: STATES.get(rng.usize(..STATES.len() * 2)).copied().unwrap_or_default(),
        }
    }

    pub fn query(self, window: Option<usize>) -> String {
        let window = window.map_or("all".into(), |window| window.to_string());
        let parameters =
            [("prefix", self.prefix), ("state", &self.states.join(",")), ("window", &window)];
        let given = parameters.iter().filter(|(_, value)| !value.is_empty());
        given.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("&")
    }

    pub fn admits(self, node: &Value) -> bool {
        node["id"].as_str().is_some_and(|id| id.starts_with(self.prefix))
            && (self.states.is_empty() || self.states.iter().any(|it| node["data"]["state"] == *it))
    }
}
