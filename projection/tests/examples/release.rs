//! What a release promises to the next: its frames, and its cursors and checkpoints.
//!
//! `fixtures/0.1.0*` were written by that release and are never regenerated.

use expect_test::expect_file;
use foldgate_projection::{Fold, Frame, Limits, Registry, Selection, Window};
use serde_json::Value;

use crate::{lines, support::*};

const LOG: &str = include_str!("../fixtures/0.1.0/log.jsonl");
/// The cursor and the checkpoint were made after this many events, in the middle of a character.
const CUT: usize = 14;
const SNAPSHOT: &str = include_str!("../fixtures/0.1.0/snapshot.json");
const CURSOR: &str = include_str!("../fixtures/0.1.0/cursor.txt");
/// Every node that the release made of the whole log.
const NODES: &str = include_str!("../fixtures/0.1.0-nodes.json");
const CHECKPOINT: &[u8] = include_bytes!("../fixtures/0.1.0/checkpoint.bin");

#[test]
fn the_frames_are_these_bytes() {
    let mut fold = empty_fold();
    let mut client = Client::open(&mut fold, Selection::default(), Window::Newest(50));
    let mut frames = vec![client.last.data.clone()];
    for event in lines(LOG) {
        push(&mut fold, event);
        frames.extend(client.poll(&mut fold).map(|frame| frame.data));
    }
    let mut late = Client::open(&mut fold, everything(), Window::Newest(2));
    frames.push(late.last.data.clone());
    late.resume(&mut fold, Window::Newest(3));
    frames.push(late.last.data);
    expect_file!["../fixtures/frames.jsonl"].assert_eq(&(frames.join("\n") + "\n"));
}

#[test]
fn a_client_of_an_earlier_release_ends_with_the_current_view() {
    let mut client = Client::open(&mut empty_fold(), everything(), Window::All);
    let mut old: Frame = client.last.clone();
    (old.data, old.cursor) = (SNAPSHOT.trim().into(), CURSOR.trim().into());
    client.apply(old);

    let mut fold = fold_of(lines(LOG));
    client.resume(&mut fold, Window::All);
    assert_eq!(client.nodes(), view(&fold, everything()));
}

#[test]
fn a_checkpoint_of_an_earlier_release_is_continued_exactly_or_refused() {
    let mut fold =
        empty_fold().restore(CHECKPOINT).unwrap_or_else(|_| fold_of(lines(LOG).take(CUT)));
    push_all(&mut fold, lines(LOG).skip(CUT));
    let [mut now, mut then] =
        [view(&fold, everything()), serde_json::from_str(NODES).unwrap()].map(|it| shown(&it));
    // `model` has gained the calls that no message lists, and the messages of other vocabularies.
    let [mut blocks_now, mut blocks_then] = [&mut now, &mut then].map(|nodes| {
        let messages: Vec<_> = nodes.extract_if(.., |node| node["target"] == "model").collect();
        messages.into_iter().flat_map(|node| node["data"]["content"].as_array().unwrap().clone())
    });
    assert!(blocks_then.all(|block| blocks_now.any(|it| it == block)));
    assert_eq!(now, then);
}

/// What each target shows, in order. Keys and anchors are opaque, and a later release may add fields.
fn shown(nodes: &[Value]) -> Vec<Value> {
    let mut nodes = nodes.to_vec();
    for data in nodes.iter_mut().filter_map(|node| node["data"].as_object_mut()) {
        data.shift_remove("openTurns");
    }
    nodes.sort_by_key(|node| node["target"].to_string());
    let fields = ["kind", "id", "target", "location", "label", "data"];
    nodes
        .iter()
        .map(|node| fields.iter().map(|field| (*field, node[field].clone())).collect())
        .collect()
}

#[test]
fn a_damaged_or_foreign_checkpoint_is_refused() {
    let checkpoint = fold_of(lines(LOG)).checkpoint().unwrap();
    assert!(empty_fold().restore(&checkpoint).is_ok());
    for at in (0..checkpoint.len()).step_by(41) {
        let mut damaged = checkpoint.clone();
        damaged[at] ^= 1;
        assert!(empty_fold().restore(&damaged).is_err());
        assert!(empty_fold().restore(&checkpoint[..at]).is_err());
    }
    let limits = Limits::default();
    assert!(Fold::new("s2", registry(), limits).restore(&checkpoint).is_err());
    assert!(Fold::new("s1", Registry::built_in(), limits).restore(&checkpoint).is_err());
}
