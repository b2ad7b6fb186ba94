//! Which sessions a list is of, decided with none of the gateway's code.

use fastrand::Rng;
use serde_json::{Value, json};

use super::sidebar::LABELS;

/// How sessions' ids begin. One lies inside another, and one only looks as if it did.
pub const OWNERS: [&str; 3] = ["u1:", "u1:team:", "u10:"];
/// These have only resting sessions. A loose match would take each for one of the others.
pub const LOOK_ALIKES: [&str; 3] = ["u1:teams:", "xu10:", "U1:"];
const STATES: [&[&str]; 6] = [
    &["waiting", "failed"],
    &["running"],
    &["idle", "waiting"],
    &["stalled"],
    &["stalled", "idle"],
    &["running", "stalled"],
];
/// The last but one is in the prompts that serve as titles too. The last matches only as a pattern.
const SEARCHES: [&str; 13] = [
    "zurich",
    "offsite ZÜRICH",
    "CAFE",
    "*",
    "e:p",
    "\"q3\"",
    "o'neil",
    "МОСК",
    "αθηνα",
    "東",
    "site  rich",
    "th",
    "z*h",
];
/// Every accent of the titles and the searches, in lower case, and what is left without it.
const ACCENTS: [(&str, &str); 4] = [("ü", "u"), ("é", "e"), ("ή", "η"), ("\u{308}", "")];

/// An empty field leaves nothing out.
#[derive(Clone, Default)]
pub struct Filter {
    pub prefix: &'static str,
    pub states: &'static [&'static str],
    /// One that a session must lack begins with `-`.
    pub labels: Vec<String>,
    pub search: &'static str,
}

impl Filter {
    pub fn random(rng: &mut Rng) -> Self {
        let count = [0, 0, 0, 1, 1, 2][rng.usize(..6)];
        let labels = rng.choose_multiple(LABELS, count).into_iter();
        Self {
            labels: labels.map(|it| format!("{}{it}", if rng.bool() { "-" } else { "" })).collect(),
            prefix: OWNERS.get(rng.usize(..OWNERS.len() * 2)).copied().unwrap_or_default(),
            states: STATES.get(rng.usize(..STATES.len() * 5 / 2)).copied().unwrap_or_default(),
            search: SEARCHES.get(rng.usize(..SEARCHES.len() * 3)).copied().unwrap_or_default(),
        }
    }

    /// Each label, search and choice of states by itself.
    pub fn each_alone() -> impl Iterator<Item = Self> {
        let labels = LABELS.map(|label| Self { labels: vec![label.into()], ..Self::default() });
        let searches = SEARCHES.map(|search| Self { search, ..Self::default() });
        let states = STATES.map(|states| Self { states, ..Self::default() });
        labels.into_iter().chain(searches).chain(states)
    }

    pub fn query(&self, window: Option<usize>) -> String {
        let parameters = [
            ("prefix", self.prefix),
            ("state", &self.states.join(",")),
            ("label", &self.labels.join(",")),
            ("q", self.search),
            ("window", &window.map_or("all".into(), |window| window.to_string())),
        ];
        let given = parameters.iter().filter(|(_, value)| !value.is_empty());
        form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
    }

    /// The same for a watch among others, where a list of one may be given as a string.
    pub fn item(&self, rng: &mut Rng) -> Value {
        let mut item = json!({ "summaries": self.prefix });
        for (name, list) in [("state", json!(self.states)), ("label", json!(self.labels))] {
            match list.as_array().map_or(&[][..], Vec::as_slice) {
                [] => {}
                [one] if rng.bool() => item[name] = one.clone(),
                _ => item[name] = list,
            }
        }
        if !self.search.is_empty() {
            item["q"] = self.search.into();
        }
        item
    }

    pub fn admits(&self, node: &Value) -> bool {
        let data = &node["data"];
        let is_in = |state: &&str| match *state {
            "stalled" => data["stalled"] == true,
            state => data["state"] == state,
        };
        let has =
            |label: &str| data["labels"].as_array().is_some_and(|it| it.contains(&json!(label)));
        let title = plain(data["title"].as_str().unwrap_or_default());
        node["id"].as_str().is_some_and(|id| id.starts_with(self.prefix))
            && (self.states.is_empty() || self.states.iter().any(is_in))
            && self.labels.iter().all(|it| it.strip_prefix('-').map_or(has(it), |it| !has(it)))
            && plain(self.search).split_whitespace().all(|word| title.contains(word))
    }
}

fn plain(text: &str) -> String {
    ACCENTS.iter().fold(text.to_lowercase(), |text, (accented, bare)| text.replace(accented, bare))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(filter: Filter) -> bool {
        let (title, labels) = ("Zu\u{308}rich a*b Αθήνα", ["folder:a", "pinned"]);
        let data = json!({ "title": title, "labels": labels, "state": "running", "stalled": true });
        filter.admits(&json!({ "id": "u1:a", "data": data }))
    }

    #[test]
    fn labels_match_exactly_and_words_whatever_their_case_or_accents() {
        let labelled = |list: &str| {
            admits(Filter {
                labels: list.split(',').map(Into::into).collect(),
                ..Filter::default()
            })
        };
        assert!(labelled("pinned,-archived") && labelled("-folder:*"));
        assert!(!labelled("pin*") && !labelled("Pínned") && !labelled("pinned,-folder:a"));
        let found = |search| admits(Filter { search, ..Filter::default() });
        assert!(found("αθηνα ZÜRICH") && found("*") && !found("z*h") && !found("zurich offsite"));
        let is_in = |states| admits(Filter { states, ..Filter::default() });
        assert!(is_in(&["stalled"]) && is_in(&["running"]) && !is_in(&["idle", "waiting"]));
    }
}
