//! A settled log has all that its conversation has, and nothing that it has lost.

#[path = "../support/settled.rs"]
mod compare;

use std::collections::BTreeSet;

use fastrand::Rng;
use foldgate_projection::{Fold, Parts, Selection, Window};
use proptest::{collection::vec, prelude::*, sample::Index};
use serde_json::{Value, json};

use self::compare::{all_that_shows, difference};
use crate::{
    config,
    logs::{Event, MARKERS, NEVER_SHOWN, logs, turns::turn},
    mangled::mangle,
    support::*,
};

fn prepared(events: impl IntoIterator<Item: AsRef<[u8]>>) -> Fold {
    let mut fold = empty_fold();
    fold.prepare_to_settle();
    push_all(&mut fold, events);
    fold
}

/// What may follow any log, in the terms of what it shows: answers to its approvals, whole turns, and
/// an AG-UI snapshot of its own history.
fn sequel(fold: &Fold, seeds: &[u64]) -> Vec<String> {
    let approvals = fold.nodes(everything()).into_iter().filter(|node| node.kind == "approval");
    let decide =
        |id| json!({ "type": "approval/decided", "data": { "id": id, "outcome": "approved" } });
    let mut events: Vec<_> = approvals.map(|node| decide(node.id)).collect();
    events.extend([
        json!({ "type": "RUN_STARTED" }),
        json!({ "type": "MESSAGES_SNAPSHOT", "messages": history(fold, "ag-ui")["messages"] }),
        json!({ "type": "RUN_FINISHED" }),
    ]);
    events.extend(seeds.iter().enumerate().flat_map(|(nth, seed)| turn(100 + nth, *seed)));
    events.iter().map(Value::to_string).collect()
}

/// Gives the words of each event a number, so that they can be told from those of any other.
fn numbered(log: &[Event]) -> Vec<String> {
    let words = MARKERS.iter().map(|(_, marker)| *marker).chain(["Hello", " there", NEVER_SHOWN]);
    let number = |(nth, event): (usize, &Event)| {
        words.clone().fold(event.json.clone(), |json, word| json.replace(word, &format!("«{nth}»")))
    };
    log.iter().enumerate().map(number).collect()
}

fn words_in(text: &str) -> BTreeSet<String> {
    text.split('«').skip(1).filter_map(|rest| Some(rest.split_once('»')?.0.into())).collect()
}

fn words_shown(fold: &Fold) -> BTreeSet<String> {
    words_in(&json!(all_that_shows(fold)).to_string())
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn it_shows_the_same_and_goes_on_in_the_same_way(log in logs(), seeds in vec(any::<u64>(), 0..3)) {
        let mut fold = prepared(&log);
        let events = fold.settle().unwrap();
        let mut settled = prepared([""; 0]);
        let mut client = Client::open(&mut settled, everything(), Window::All);
        for event in &events {
            push(&mut settled, event);
            client.poll(&mut settled);
        }
        prop_assert_eq!(difference(&fold, &settled), None);
        prop_assert_eq!(client.nodes(), Client::open(&mut settled, everything(), Window::All).nodes());
        prop_assert!(log.is_empty() || fold.outline() == settled.outline());
        prop_assert!(log.is_empty() || settled.settle().unwrap() == events);

        let mut settled = empty_fold().restore(&settled.checkpoint().unwrap()).unwrap();
        let sequel = sequel(&fold, &seeds);
        push_all(&mut fold, &sequel);
        push_all(&mut settled, &sequel);
        prop_assert_eq!(difference(&fold, &settled), None);
    }

    /// Only what has been deleted or discarded makes a vocabulary forget a response that is under way.
    #[test]
    fn with_nothing_lost_it_goes_on_from_any_event(log in logs(), cut: Index) {
        let (start, rest) = log.split_at(cut.index(log.len() + 1));
        let mut fold = prepared(start);
        let events = fold.settle().unwrap();
        let has_lost = |event: &String| {
            let data = &serde_json::from_str::<Value>(event).unwrap_or_default()["data"];
            data["deleted"].is_object() || data["removed"].as_array().is_some_and(|all| all.iter().any(|why| why != "Withdrawn"))
        };
        if !events.iter().any(has_lost) {
            let mut settled = fold_of(&events);
            push_all(&mut fold, rest);
            push_all(&mut settled, rest);
            prop_assert_eq!(difference(&fold, &settled), None);
        }
    }

    #[test]
    fn old_entries_that_are_retried_change_nothing(logs in vec(logs(), 1..3), seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let entries = logs.iter().zip(["a", "b"]).flat_map(|(log, writer)| {
            (0..).zip(log).map(move |(index, event)| (writer, index, event))
        });
        let entries: Vec<_> = entries.collect();
        let push_entry = |fold: &mut Fold, (writer, index, event): (&str, u64, &Event)| match writer {
            "a" => push_numbered(fold, index, event),
            _ => push_written(fold, writer, index, event),
        };
        let mut fold = prepared([""; 0]);
        entries.iter().for_each(|entry| push_entry(&mut fold, *entry));
        let mut settled = fold_of(fold.settle().unwrap());
        for entry in rng.choose_multiple(entries.iter(), 20) {
            push_entry(&mut settled, *entry);
        }
        for (log, writer) in logs.iter().zip(["a", "b"]) {
            let json = r#"{"type":"user/message","data":{"content":"Next"}}"#.into();
            let next = (writer, log.len() as u64, &Event { json, only_extends: None });
            push_entry(&mut fold, next);
            push_entry(&mut settled, next);
        }
        prop_assert_eq!(settled.waiting_since(), None);
        prop_assert_eq!(difference(&fold, &settled), None);
    }

    #[test]
    fn no_word_of_what_is_deleted_or_discarded_is_left(log in logs(), which: Index, is_delete: bool) {
        let mut fold = prepared(numbered(&log));
        let ids: Vec<_> = fold.nodes(everything()).into_iter().filter_map(|node| node.message_id).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let (before, id) = (words_shown(&fold), which.get(&ids));
        push(&mut fold, match is_delete {
            true => json!({ "type": "chat/delete", "data": { "id": id } }),
            false => json!({ "type": "chat/rewind", "data": { "from": id, "discard": true } }),
        }.to_string());
        let gone = &before - &words_shown(&fold);
        // One event may have made several rows, of which a version or a summary still hides some.
        let events = fold.settle().unwrap();
        let is_hidden = |event: &&String| event.contains(r#""aside":true"#);
        let hidden = words_in(&events.iter().filter(is_hidden).cloned().collect::<String>());
        for event in &events {
            prop_assert!((&words_in(event) - &hidden).is_disjoint(&gone), "{gone:?} in {event:.3000}");
        }
    }

    #[test]
    fn a_copy_has_nothing_open_and_goes_on_by_itself(log in logs(), which: Index, is_whole: bool, seed: u64) {
        let fold = prepared(numbered(&log));
        // A compaction is no message, though it may have its line's id.
        let nodes = fold.nodes(everything()).into_iter().filter(|node| node.kind != "compaction");
        let ids: Vec<_> = nodes.filter_map(|node| node.message_id).collect();
        let through = (!is_whole && !ids.is_empty()).then(|| which.get(&ids).as_str());
        let mut copy = fold_of(fold.into_copy(through).unwrap());
        prop_assert_eq!(copy.unfinished(), None);
        prop_assert_eq!(copy.milestones().count(), 0);
        let before = copy.nodes(everything());
        for node in &before {
            let status = node.data["status"].as_str().filter(|_| ["assistant", "tool", "approval"].contains(&&*node.kind));
            prop_assert!(!matches!(status, Some("streaming" | "preparing" | "running" | "awaiting-approval" | "pending")), "{node:?}");
            prop_assert!(node.meta.is_none() && node.data["versions"].is_null() && node.kind != "compaction");
        }
        push_all(&mut copy, turn(100, seed).iter().map(Value::to_string));
        let after = copy.nodes(everything());
        let mut rows = before.iter().filter(|node| ["user", "assistant", "tool", "approval"].contains(&&*node.kind));
        prop_assert!(rows.all(|row| after.contains(row)));
        prop_assert!(after.iter().any(|node| node.id == "u100"));
    }

    #[test]
    fn one_that_is_damaged_or_cut_panics_nothing_and_still_adds_up(log in logs(), more in logs(), seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let events = prepared(&log).settle().unwrap();
        let (mut fold, chat) = (empty_fold(), Selection::new("chat".parse().unwrap(), Parts::NONE));
        let mut client = Client::open(&mut fold, chat, Window::All);
        for event in &events[rng.usize(..3).min(events.len())..] {
            match rng.u8(..20) {
                0 => continue,
                1..5 => push(&mut fold, mangle(event, &mut rng)),
                _ if event.contains("settled/end") => push(&mut fold, mangle(event, &mut rng)),
                _ => push(&mut fold, event),
            }
            client.poll(&mut fold);
        }
        push_all(&mut fold, &more);
        client.poll(&mut fold);
        prop_assert_eq!(fold.take_counts().panics, 0);
        prop_assert_eq!(client.nodes(), Client::open(&mut fold, chat, Window::All).nodes());
        prop_assert!(fold.measure() > 0 && all_that_shows(&fold).len() >= 5);
    }
}
