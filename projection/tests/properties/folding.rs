//! The view depends on the log alone: not on arrival order, repeats or checkpoints.

use std::collections::BTreeSet;

use foldgate_projection::{Fold, FrameKind, Limits, Window, json_schema};
use proptest::{prelude::*, sample::Index};

use crate::{
    config,
    logs::{Event, VOCABULARIES, log, logs},
    selections,
    support::*,
};

proptest! {
    #![proptest_config(config(110))]

    #[test]
    fn shuffled_and_repeated_entries_give_the_clean_view(
        log in logs(),
        seed: u64,
        first in 0..=1_u64,
        gap_entries in prop_oneof![Just(0), 1..5_usize, Just(10_000)],
        impatient: bool,
    ) {
        let mut entries: Vec<(u64, &Event)> = (first..).zip(&log).collect();
        let mut clean = empty_fold();
        entries.iter().for_each(|(seq, event)| push_numbered(&mut clean, *seq, event));

        let mut rng = fastrand::Rng::with_seed(seed);
        entries.extend(entries.clone().into_iter().filter(|_| rng.bool()));
        rng.shuffle(&mut entries);
        let mut limits = Limits::default();
        limits.gap_entries = gap_entries;
        let mut next = Some(Fold::new("s1", registry(), limits));
        let mut passes = Vec::new();
        while let Some(mut fold) = next {
            for (seq, event) in &entries {
                push_numbered(&mut fold, *seq, event);
                if impatient && passes.is_empty() && rng.bool() {
                    fold.skip_holes(u64::MAX);
                }
            }
            next = fold.refold();
            passes.push(fold);
            prop_assert!(passes.len() <= 2, "one refold must be enough");
        }

        let fold = passes.last_mut().unwrap();
        prop_assert_eq!(view(fold, everything()), view(&clean, everything()));
        let mut client = Client::open(&mut clean, everything(), Window::All);
        prop_assert_eq!(client.resume(fold, Window::All), FrameKind::Patch);
    }

    #[test]
    fn a_fold_continued_from_a_checkpoint_equals_a_fold_from_the_start(
        log in logs(),
        selection in selections(),
        left_at: Index,
    ) {
        let (head, tail) = log.split_at(left_at.index(log.len() + 1));
        let mut whole = fold_of(head);
        let mut client = Client::open(&mut whole, selection, Window::All);
        push_all(&mut whole, tail);

        // Going through a checkpoint after every event covers every position at once.
        let mut restored = empty_fold();
        for event in &log {
            push(&mut restored, event);
            restored = empty_fold().restore(&restored.checkpoint().unwrap()).unwrap();
        }

        prop_assert_eq!(view(&restored, everything()), view(&whole, everything()));
        prop_assert_eq!(client.resume(&mut restored, Window::All), FrameKind::Patch);
        prop_assert_eq!(client.nodes(), Client::open(&mut whole, selection, Window::All).nodes());
    }

    #[test]
    fn a_cursor_fits_no_log_with_another_past(log in logs(), changed: Index) {
        prop_assume!(!log.is_empty());
        let mut client = Client::open(&mut fold_of(&log), everything(), Window::All);
        let mut other = log;
        changed.get_mut(&mut other).json = r#"{"type":"other/event"}"#.into();
        prop_assert_ne!(client.resume(&mut fold_of(&other), Window::All), FrameKind::Patch);
    }
}

#[test]
fn the_generated_logs_reach_every_kind_and_tool_status_and_a_preview() {
    let mut seen = BTreeSet::new();
    for (scenes, seed) in VOCABULARIES.iter().cycle().zip(0..330) {
        let mut fold = fold_of(log(scenes, seed * 20..(seed + 1) * 20));
        for node in Client::open(&mut fold, everything(), Window::All).nodes() {
            seen.insert(node["kind"].as_str().unwrap().to_owned());
            seen.extend(
                node["data"]["status"].as_str().filter(|_| node["kind"] == "tool").map(Into::into),
            );
            seen.extend(node.get("truncated").map(|_| "truncated".into()));
        }
    }
    let schema = json_schema();
    let kinds = schema["properties"]["nodes"]["properties"].as_object().unwrap().keys();
    let others = "deploy truncated preparing running awaiting-approval completed failed denied \
                  interrupted abandoned";
    // A summary is a list's node, and no session's.
    let kinds = kinds.filter(|kind| *kind != "summary");
    let wanted = kinds.map(String::as_str).chain(others.split(' '));
    assert_eq!(seen, wanted.map(Into::into).collect());
}
