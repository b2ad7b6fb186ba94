//! Work that is done in steps, or only when it is light, gives what the plain calls give.

use fastrand::Rng;
use foldgate_projection::{
    Entry, Fold, Frame, Origin, Selection, Viewer, Window,
    driver::{Draft, Heavy},
};
use proptest::{prelude::*, sample::Index};
use serde_json::json;

use crate::{config, logs::logs, selections, support::*};

fn windows() -> impl Strategy<Value = Window> {
    prop_oneof![1 => Just(Window::All), 3 => (0..30_usize).prop_map(Window::Newest)]
}

/// A prompt that takes up half a step or all of one.
fn long_prompt(nth: usize, rng: &mut Rng) -> String {
    let content = "x".repeat(rng.usize(130_000..270_000));
    format!(r#"{{"type":"user/message","data":{{"id":"long{nth}","content":"{content}"}}}}"#)
}

fn parts(frame: &Frame) -> impl PartialEq + std::fmt::Debug {
    (frame.kind, frame.cursor.clone(), frame.data.clone())
}

/// The client holds the nodes that the fold has from its floor on, and knows if there are more.
fn assert_holds_the_view(client: &Client, fold: &Fold, selection: Selection) {
    let floor = u64::from_str_radix(client.last.cursor.split('.').nth(2).unwrap(), 16).unwrap();
    let (earlier, wanted): (Vec<_>, Vec<_>) = view(fold, selection)
        .into_iter()
        .partition(|node| node["target"] == "chat" && node["anchorSeq"].as_u64() < Some(floor));
    let keys = |nodes: Vec<serde_json::Value>| nodes.into_iter().map(|node| node["key"].clone());
    assert!(keys(client.nodes()).eq(keys(wanted)));
    assert_eq!(client.has_earlier, !earlier.is_empty());
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn a_draft_with_entries_between_its_steps_equals_an_opening_at_its_last(
        log in logs(),
        selection in selections(),
        (held, wanted) in (proptest::option::of(windows()), windows()),
        (left_at, began_at) in any::<(Index, Index)>(),
        seed: u64,
    ) {
        let mut rng = Rng::with_seed(seed);
        let (before, during) = log.split_at(began_at.index(log.len() + 1));
        let mut before: Vec<_> = before.iter().map(|event| event.json.clone()).collect();
        for nth in 0..5 {
            before.insert(rng.usize(..=before.len()), long_prompt(nth, &mut rng));
        }
        let (seen, missed) = before.split_at(left_at.index(before.len() + 1));
        let mut fold = fold_of(seen);
        let client = held.map(|window| Client::open(&mut fold, selection, window));
        let cursor = client.as_ref().map(|client| client.last.cursor.clone());
        push_all(&mut fold, missed);

        let mut draft = Draft::new(selection, wanted, cursor.as_deref());
        let mut during = during.iter();
        while !draft.advance(&mut fold) {
            if rng.bool() {
                draft.encode();
            }
            push_all(&mut fold, during.by_ref().take(rng.usize(..25)));
            if rng.u8(..6) == 0 {
                let (edit, field) = rng.choice([("chat/rewind", "from"), ("chat/delete", "id")]).unwrap();
                let id = format!("long{}", rng.u8(..5));
                push(&mut fold, json!({ "type": edit, "data": { field: id } }).to_string());
            }
        }
        let (viewer, frame) = draft.finish();
        let opened = Viewer::open(&mut fold, selection, wanted, cursor.as_deref());
        prop_assert!(viewer == opened.0 && parts(&frame) == parts(&opened.1));

        let mut client = client.unwrap_or_else(|| Client::open(&mut empty_fold(), selection, wanted));
        client.apply(frame);
        assert_holds_the_view(&client, &fold, selection);
        client.viewer = viewer;
        push_all(&mut fold, during);
        client.poll(&mut fold);
        assert_holds_the_view(&client, &fold, selection);
    }

    #[test]
    fn what_is_refused_as_heavy_changes_nothing_and_the_rest_is_as_usual(
        log in logs(),
        selection in selections(),
        window in windows(),
        is_large: bool,
        seed: u64,
    ) {
        let mut rng = Rng::with_seed(seed);
        let ballast = json!({ "type": "CUSTOM", "name": "n", "value": vec![0; 5_000] }).to_string();
        let [mut tried, mut plain] = [(); 2].map(|()| fold_of(is_large.then_some(&ballast)));
        let [mut trying, mut polling] =
            [&mut tried, &mut plain].map(|fold| Viewer::open(fold, selection, window, None).0);
        let mut order: Vec<_> = (0..log.len()).collect();
        for _ in 0..2 {
            let at = rng.usize(..order.len().max(1));
            order.get_mut(at..at + 2).into_iter().for_each(<[usize]>::reverse);
        }
        for number in order {
            let index = number.to_string();
            let mut entry = Entry::new(Origin::Line(1), Some(log[number].as_ref()));
            (entry.writer, entry.index) = (Some("w".as_bytes()), Some(index.as_bytes()));
            let before = (tried.revision(), tried.waiting_since());
            let fault = tried.try_push(entry).unwrap_or_else(|Heavy| {
                assert_eq!((tried.revision(), tried.waiting_since()), before);
                tried.push(entry)
            });
            prop_assert_eq!(fault, plain.push(entry));
            prop_assert_eq!(tried.take_counts(), plain.take_counts());
            if rng.bool() {
                let mut twin = trying.clone();
                let frame = trying.try_poll(&mut tried).unwrap_or_else(|Heavy| {
                    assert_eq!(trying, twin);
                    trying.poll(&mut tried)
                });
                let wanted = polling.poll(&mut plain);
                prop_assert_eq!(frame.as_ref().map(parts), wanted.as_ref().map(parts));
                let twins = twin.poll(&mut tried);
                prop_assert_eq!(twins.as_ref().map(parts), wanted.as_ref().map(parts));
                prop_assert_eq!(&twin, &trying);
            }
        }
        prop_assert_eq!(view(&tried, everything()), view(&plain, everything()));
    }

    #[test]
    fn every_node_is_found_by_its_key(log in logs()) {
        let fold = fold_of(&log);
        for node in fold.nodes(everything()) {
            prop_assert_eq!(fold.node(&node.key, everything()), Some(node));
        }
    }
}
