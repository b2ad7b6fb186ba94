//! The heavy loads, as data: what is in Redis beforehand, and what happens during the window.

use std::{iter, time::Duration};

use clap::ValueEnum;
use serde_json::{Value, json};

use crate::{bench::row::Load, transcript::words};

/// The session that takes the load, where there is only one.
pub const HEAVY: &str = "heavy";
/// They make a state of about 1 MB.
const ITEMS: usize = 12_000;
const MOVES: usize = 500;
const LARGE_TEXT_BYTES: usize = 10_000_000;
const SESSION_MEMORY_MIB: u32 = 64;
/// The gateway's default `max-response-memory`.
const RESPONSE_MEMORY_MIB: u32 = 256;
/// The key of a prompt that is a log's first event.
const FIRST_PROMPT: &str = "user:0";

/// What the gateway's peak memory is set against.
pub struct MemoryBound {
    pub name: &'static str,
    pub mib: u32,
    pub is_target: bool,
}

#[derive(Default)]
pub struct Plan {
    pub settings: Vec<(&'static str, String)>,
    /// Written before the window: these events into each of these sessions.
    pub log: Vec<String>,
    pub sessions: Vec<String>,
    /// Streams that are opened before the window, and read throughout.
    pub watched: Vec<String>,
    /// Batches of events for [`HEAVY`], spread evenly over the window.
    pub writes: Vec<Vec<String>>,
    /// Paths to ask for, spread evenly over the window.
    pub requests: Vec<String>,
    /// Whether those who ask stop reading once they know that they are being served.
    pub leaves_unread: bool,
    /// Whether [`HEAVY`] streams a reply of its own, which is timed too.
    pub has_own_tokens: bool,
    pub memory: Option<MemoryBound>,
}

impl Plan {
    /// `scaled` sizes the counts of sessions, clients and rows.
    pub fn new(load: Load, window: Duration, scaled: impl Fn(usize) -> usize) -> Self {
        let each_second = |count: usize| 0..count * window.as_secs() as usize;
        let deltas = || each_second(25).map(|nth| vec![change_one_field(nth)]).collect();
        let on_state =
            |writes| Self { writes, ..Self::watching(vec![large_state()], "targets=state") };
        let unread = |path: String| Self {
            requests: vec![path; scaled(200)],
            leaves_unread: true,
            memory: Some(MemoryBound {
                name: "max-response-memory",
                mib: RESPONSE_MEMORY_MIB,
                is_target: false,
            }),
            ..Self::watching(vec![prompt("word ".repeat(LARGE_TEXT_BYTES / 5))], "")
        };
        match load {
            Load::Idle => Self::default(),
            Load::StateDeltas => on_state(deltas()),
            Load::StateSelections => Self {
                watched: selections().map(|query| stream(HEAVY, &query)).collect(),
                ..on_state(deltas())
            },
            Load::StateMoves => on_state(each_second(2).map(many_moves).collect()),
            Load::StateRemovals => {
                on_state(each_second(5).map(|_| vec![remove_one_item()]).collect())
            }
            Load::ManyStates => {
                let sessions: Vec<_> = (0..scaled(120)).map(|n| format!("{HEAVY}-{n}")).collect();
                Self {
                    settings: vec![("MAX_SESSION_MEMORY", format!("{SESSION_MEMORY_MIB}MiB"))],
                    log: vec![large_state()],
                    requests: sessions.iter().map(|it| stream(it, "targets=state")).collect(),
                    sessions,
                    memory: Some(MemoryBound {
                        name: "Twice max-session-memory",
                        mib: SESSION_MEMORY_MIB * 2,
                        is_target: true,
                    }),
                    ..Self::default()
                }
            }
            Load::DoublingCopies => Self {
                writes: (0..scaled(60)).map(|nth| vec![doubling_copies(nth)]).collect(),
                ..Self::watching((0..scaled(60)).map(activity).collect(), "window=all")
            },
            Load::UnreadSnapshots => unread(stream(HEAVY, "")),
            Load::UnreadViews => unread(format!("/v1/sessions/{HEAVY}/view")),
            Load::UnreadNodes => unread(format!("/v1/sessions/{HEAVY}/nodes/{FIRST_PROMPT}")),
            Load::WholeViews => {
                let rng = &mut fastrand::Rng::with_seed(0);
                let rows = iter::repeat_with(|| prompt(words(rng, 40))).take(scaled(20_000));
                let path = format!("/v1/sessions/{HEAVY}/view?window=all");
                Self {
                    requests: vec![path; each_second(4).len()],
                    has_own_tokens: true,
                    ..Self::watching(rows.collect(), "")
                }
            }
        }
    }

    fn watching(log: Vec<String>, query: &str) -> Self {
        let watched = vec![stream(HEAVY, query)];
        Self { log, sessions: vec![HEAVY.into()], watched, ..Self::default() }
    }
}

/// The loads to run for `--loads`. The idle replica is not among them.
pub fn chosen(only: &[Load]) -> impl Iterator<Item = Load> {
    Load::value_variants().iter().copied().filter(|load| only.is_empty() || only.contains(load))
}

fn stream(session: &str, query: &str) -> String {
    format!("/v1/sessions/{session}/stream?{query}")
}

/// Sixty-four that all include the state: four sets of targets, by each set of hidden parts.
fn selections() -> impl Iterator<Item = String> {
    const PARTS: [&str; 4] = ["reasoning", "context", "toolArguments", "toolResults"];
    ["state", "state,chat", "state,status", "state,chat,status"].into_iter().flat_map(|targets| {
        (0..1 << PARTS.len()).map(move |bits: usize| {
            let hidden = (0..PARTS.len()).filter(|bit| bits >> bit & 1 == 1).map(|bit| PARTS[bit]);
            format!("targets={targets}&hide={}", hidden.collect::<Vec<_>>().join(","))
        })
    })
}

fn prompt(content: String) -> String {
    json!({ "type": "user/message", "data": { "content": content } }).to_string()
}

fn large_state() -> String {
    let rng = &mut fastrand::Rng::with_seed(0);
    let item = |id| json!({ "id": id, "title": words(rng, 10), "votes": 0, "tags": ["a", "b"] });
    let items: Vec<_> = (0..ITEMS).map(item).collect();
    json!({ "type": "STATE_SNAPSHOT", "snapshot": { "items": items } }).to_string()
}

fn state_delta(operations: impl IntoIterator<Item = Value>) -> String {
    json!({ "type": "STATE_DELTA", "delta": Vec::from_iter(operations) }).to_string()
}

fn change_one_field(nth: usize) -> String {
    let path = format!("/items/{}/votes", nth * 97 % ITEMS);
    state_delta([json!({ "op": "replace", "path": path, "value": nth + 1 })])
}

/// Moves of single items within the list: by turns in a patch each, and all in one patch.
fn many_moves(nth: usize) -> Vec<String> {
    let item = |place: usize| format!("/items/{}", (nth + place) % ITEMS);
    let moves = (0..MOVES)
        .map(|step| json!({ "op": "move", "from": item(step * 97), "path": item(step * 61 + 1) }));
    match nth % 2 {
        0 => moves.map(|operation| state_delta([operation])).collect(),
        _ => vec![state_delta(moves)],
    }
}

/// The first item, so that every other one shifts.
fn remove_one_item() -> String {
    state_delta([json!({ "op": "remove", "path": "/items/0" })])
}

fn activity(nth: usize) -> String {
    let (id, content) = (format!("a{nth}"), json!({ "a": [0] }));
    json!({ "type": "ACTIVITY_SNAPSHOT", "messageId": id, "activityType": "t", "content": content })
        .to_string()
}

/// Under a kilobyte, which makes an activity of half a million values.
fn doubling_copies(nth: usize) -> String {
    let patch = vec![json!({ "op": "copy", "from": "/a", "path": "/a/-" }); 18];
    let id = format!("a{nth}");
    json!({ "type": "ACTIVITY_DELTA", "messageId": id, "activityType": "t", "patch": patch })
        .to_string()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use foldgate_projection::{Entry, Fold, Limits, Origin, Parts, Registry, Selection, Targets};

    use super::*;

    fn fold_of(events: &[String]) -> Fold {
        let mut fold = Fold::new(HEAVY, Registry::built_in(), Limits::default());
        for event in events {
            assert_eq!(fold.push(Entry::new(Origin::Line(1), Some(event.as_bytes()))), None);
        }
        fold
    }

    /// A patch that is rejected would cost the gateway next to nothing.
    #[test]
    fn every_kind_of_patch_applies_to_a_state_of_a_megabyte() {
        let state = large_state();
        assert!((950_000..1_100_000).contains(&state.len()), "{}", state.len());
        let (one_move, all_moves) = (many_moves(0).remove(1), many_moves(1).remove(0));
        let fold = fold_of(&[state, change_one_field(0), one_move, all_moves, remove_one_item()]);
        let nodes = fold.nodes(Selection::new(Targets::ALL, Parts::NONE));
        let state = nodes.iter().map(|it| json!(it)).find(|it| it["kind"] == "state").unwrap();
        assert_eq!(state["data"]["rejectedPatches"], Value::Null);
        assert_eq!(state["data"]["value"]["items"].as_array().map(Vec::len), Some(ITEMS - 1));
    }

    #[test]
    fn each_prompt_is_a_row_and_the_first_has_the_known_key() {
        let fold = fold_of(&[prompt("a".into()), prompt("b".into()), prompt("c".into())]);
        let nodes = fold.nodes(Selection::default());
        assert_eq!(nodes.iter().filter(|node| json!(node)["kind"] == "user").count(), 3);
        assert!(fold.node(FIRST_PROMPT, Selection::default()).is_some());
    }

    #[test]
    fn the_selections_all_differ() {
        assert_eq!(selections().collect::<HashSet<_>>().len(), 64);
    }
}
