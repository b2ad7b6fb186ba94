//! A hidden part never leaves the fold.

use foldgate_projection::{Parts, Selection, Targets, Window};
use proptest::prelude::*;
use serde_json::json;

use crate::{
    config,
    logs::{MARKERS, NEVER_SHOWN, VOCABULARIES, log, logs},
    selections,
    support::*,
};

proptest! {
    #![proptest_config(config(275))]

    #[test]
    fn a_hidden_part_is_in_no_byte_and_causes_no_frame(log in logs(), selection in selections()) {
        let mut fold = empty_fold();
        // Another viewer's rendering must not find its way to this one.
        let mut onlooker = Client::open(&mut fold, everything(), Window::All);
        let mut live = Client::open(&mut fold, selection, Window::All);
        let mut returning = Client::open(&mut fold, selection, Window::All);
        let mut sent = String::new();
        for event in &log {
            push(&mut fold, event);
            onlooker.poll(&mut fold);
            if let Some(frame) = live.poll(&mut fold) {
                let hidden = event.only_extends.is_some_and(|part| selection.hide.contains(part));
                prop_assert!(!hidden, "{event:?} caused {}", frame.data);
                sent += &frame.data;
            }
        }
        returning.resume(&mut fold, Window::All);
        sent += &returning.last.data;
        sent += &Client::open(&mut fold, selection, Window::All).last.data;
        for node in fold.nodes(everything()) {
            sent += &json!(fold.node(&node.key, selection)).to_string();
        }
        prop_assert!(!sent.contains(NEVER_SHOWN));
        for (_, marker) in MARKERS.iter().filter(|(part, _)| selection.hide.contains(*part)) {
            prop_assert!(!sent.contains(marker), "{marker} was sent");
        }
    }
}

#[test]
fn each_marker_shows_while_only_the_other_parts_are_hidden() {
    let [ai_sdk, acp] = [VOCABULARIES[2], VOCABULARIES[8]];
    for (part, marker) in MARKERS {
        let others = Selection::new(Targets::ALL, Parts::ALL.without(Parts::from_iter([part])));
        let shows = |scenes| {
            let fold_of_seed = |seed: u64| fold_of(log(scenes, seed * 20..(seed + 1) * 20));
            (0..10).any(|seed| json!(fold_of_seed(seed).nodes(others)).to_string().contains(marker))
        };
        for (index, scenes) in VOCABULARIES.into_iter().enumerate() {
            let has_no_context = [ai_sdk, acp].iter().any(|other| std::ptr::eq(*other, scenes));
            assert_eq!(
                shows(scenes),
                !(has_no_context && marker == "#context#"),
                "{marker} {index}"
            );
        }
    }
}
