//! Order, repeats, holes and trims.

use expect_test::expect;
use foldgate_projection::{Entry, Fold, FrameKind, Limits, Origin, Reason, Window, driver::Seam};

use crate::{prompt, rows, support::*, targets};

/// Pushes, for each number, a prompt whose text is that number.
fn numbers(fold: &mut Fold, numbers: impl IntoIterator<Item = u64>) {
    numbers.into_iter().for_each(|seq| push_numbered(fold, seq, prompt(seq)));
}

/// The chat, with a prompt as its text and a notice as its code and range.
fn outline(fold: &Fold) -> String {
    let row =
        |node: foldgate_projection::Node| match (node.data["code"].as_str(), node.data.get("from"))
        {
            (Some(code), Some(from)) => format!("{code}({from}-{})", node.data["to"]),
            (Some(code), None) => code.into(),
            (None, _) => node.id,
        };
    fold.nodes(targets("chat")).into_iter().map(row).collect::<Vec<_>>().join(" ")
}

#[test]
fn nothing_shows_past_a_hole_until_it_is_filled() {
    let mut fold = empty_fold();
    numbers(&mut fold, [0, 3, 1]);
    assert_eq!(outline(&fold), "0 1");
    assert!(fold.checkpoint().is_none());
    numbers(&mut fold, [2]);
    assert_eq!(outline(&fold), "0 1 2 3");
    assert_eq!(fold.take_counts().holes_filled, 1);
}

#[test]
fn the_first_write_of_a_number_wins() {
    let mut fold = empty_fold();
    for (seq, text) in [(0, "a"), (0, "b"), (2, "c"), (2, "d"), (1, "e")] {
        push_numbered(&mut fold, seq, prompt(text));
    }
    assert_eq!(outline(&fold), "a conflict e c conflict");
    assert_eq!((fold.position(), fold.take_counts().repeats), (3, 2));
}

#[test]
fn an_unnumbered_entry_follows_the_highest_number_before_it() {
    let mut fold = empty_fold();
    numbers(&mut fold, [0, 2]);
    push_all(&mut fold, [prompt("a"), prompt("b")]);
    numbers(&mut fold, [3, 1]);
    assert_eq!(outline(&fold), "0 1 2 a b 3");
}

#[test]
fn a_hole_is_skipped_only_once_its_wait_is_over() {
    let mut fold = empty_fold();
    let event = r#"{"type":"user/message","seq":3,"data":{"id":"late","content":"Hi"}}"#;
    let mut entry = Entry::new(Origin::Line(1), Some(event.as_bytes()));
    entry.received = 5_000;
    fold.push(entry);
    fold.skip_holes(4_999);
    assert_eq!((outline(&fold), fold.waiting_since()), ("".into(), Some(5_000)));
    fold.skip_holes(5_000);
    assert_eq!((outline(&fold), fold.waiting_since()), ("gap(0-2) late".into(), None));
}

#[test]
fn a_full_buffer_ends_the_wait() {
    let mut limits = Limits::default();
    limits.gap_entries = 2;
    let mut fold = Fold::new("s1", registry(), limits);
    numbers(&mut fold, [0, 2, 3]);
    assert_eq!(outline(&fold), "0");
    numbers(&mut fold, [4]);
    assert_eq!(outline(&fold), "0 gap(1-1) 2 3 4");
}

#[test]
fn late_entries_give_a_snapshot_without_the_notice() {
    let mut fold = empty_fold();
    numbers(&mut fold, [0, 3]);
    fold.skip_holes(0);
    let mut client = Client::open(&mut fold, targets("chat"), Window::All);
    assert!(fold.refold().is_none());
    numbers(&mut fold, [2, 1]);
    assert_eq!(outline(&fold), "0 gap(1-2) 3");

    let mut repaired = fold.refold().unwrap();
    numbers(&mut repaired, [0, 3, 2, 1]);
    let frame = client.viewer.rejoin(&mut repaired, Reason::GapRepaired);
    assert_eq!(frame.kind, FrameKind::Snapshot(Reason::GapRepaired));
    client.apply(frame);
    assert_eq!((outline(&repaired), client.chat_len()), ("0 1 2 3".into(), 4));
}

#[test]
fn a_log_may_count_from_one_and_a_late_first_entry_heals() {
    for (log, healed) in [(&[1, 2, 0][..], "0 1 2"), (&[2, 3, 1], "1 2 3")] {
        let mut fold = empty_fold();
        for seq in log {
            numbers(&mut fold, [*seq]);
            fold.skip_holes(0);
        }
        let mut repaired = fold.refold().unwrap();
        numbers(&mut repaired, log.iter().copied());
        assert_eq!(outline(&repaired), healed);
    }
}

#[test]
fn a_cursor_already_past_a_hole_ends_the_wait() {
    let [mut first, mut second] = [empty_fold(), empty_fold()];
    numbers(&mut first, [0, 2]);
    numbers(&mut second, [0, 2]);
    first.skip_holes(0);
    let mut client = Client::open(&mut first, targets("chat"), Window::All);
    second.catch_up_with(&client.last.cursor);
    assert_eq!(client.resume(&mut second, Window::All), FrameKind::Patch);
    assert_eq!(outline(&second), "0 gap(1-1) 2");
}

#[test]
fn a_trimmed_head_has_one_notice_and_no_wait() {
    let mut fold = empty_fold();
    fold.head_was_trimmed();
    push_numbered(&mut fold, 40, r#"{"type":"tool/result","data":{"callId":"c1","content":"Hi"}}"#);
    fold.skip_holes(0);
    expect![[r#"
        notice {"code":"history-trimmed","text":"Earlier events are no longer in the log."}
        tool {"callId":"c1","name":"","arguments":"","status":"completed","result":{"text":"Hi"},"subCalls":[]}
    "#]].assert_eq(&rows(&fold));
}

#[test]
fn a_bad_entry_fills_its_number_and_an_unknown_type_is_only_counted() {
    let mut fold = empty_fold();
    push(&mut fold, r#"{"type":"plan/mode","seq":0,"data":{}}"#);
    push(&mut fold, r#"{"type":"vendor/thing","seq":1}"#);
    push_numbered(&mut fold, 2, "not JSON");
    fold.push(Entry::new(Origin::Stream(7, 1), None));
    numbers(&mut fold, [3]);
    expect![[r#"
        notice {"code":"bad-event","text":"Skipped line 1: it is malformed for its type: missing field `active`.","count":1}
        notice {"code":"bad-event","text":"Skipped entry 2-0: it is not JSON.","count":2}
        user {"text":"3"}
    "#]].assert_eq(&rows(&fold));
    let counts = fold.take_counts();
    assert_eq!((counts.events, counts.bad, counts.unclaimed), (5, 3, 1));
}

#[test]
fn a_replacement_names_messages_by_their_envelopes_whatever_the_seq_field_says() {
    let mut fold = empty_fold();
    push_numbered(&mut fold, 1, r#"{"type":"user/message","seq":0,"data":{"content":"Old"}}"#);
    let new = r#"{"type":"user/message","seq":1,"surfaceOp":{"op":"replace","start":0,"end":0},"data":{"content":"New"}}"#;
    push_numbered(&mut fold, 2, new);
    let history = fold.nodes(targets("model"));
    assert_eq!((history.len(), &history[0].data["content"][0]["text"]), (1, &"New".into()));
}

#[test]
fn a_late_one_does_not_make_the_next_pass_miss_a_zero_that_came_in_time() {
    let mut fold = empty_fold();
    numbers(&mut fold, [2, 0]);
    fold.skip_holes(0);
    numbers(&mut fold, [1]);
    let mut repaired = fold.refold().unwrap();
    numbers(&mut repaired, [2, 0, 1]);
    assert_eq!(outline(&repaired), "0 1 2");
}

/// Each entry is a `seq` and a prompt's text. The second list follows the seam.
fn across(seam: Seam, before: &[(u64, &str)], after: &[(u64, &str)]) -> String {
    let mut fold = feed_across(empty_fold(), seam, before, after);
    if let Some(again) = fold.refold() {
        fold = feed_across(again, seam, before, after);
    }
    let rows = fold.nodes(targets("chat")).into_iter().map(|node| node.data);
    let row = |data: serde_json::Value| {
        data.get("code").unwrap_or(&data["text"]).as_str().unwrap().to_owned()
    };
    rows.map(row).collect::<Vec<_>>().join(" ")
}

fn feed_across(mut fold: Fold, seam: Seam, before: &[(u64, &str)], after: &[(u64, &str)]) -> Fold {
    for (nth, (seq, text)) in before.iter().chain(after).enumerate() {
        let event = format!(r#"{{"type":"user/message","data":{{"content":"{text}"}}}}"#);
        let (seq, is_first) = (seq.to_string(), nth == before.len());
        let mut entry = Entry::new(Origin::Line(1), Some(event.as_bytes()));
        (entry.seq, entry.seam) = (Some(seq.as_bytes()), is_first.then_some(seam));
        fold.push(entry);
        // A retry leaves open how the count goes on, and that must outlast a checkpoint.
        if is_first && before.contains(&after[0]) {
            fold = empty_fold().restore(&fold.checkpoint().unwrap()).unwrap();
        }
    }
    fold.skip_holes(u64::MAX);
    fold
}

#[test]
fn a_new_stream_may_count_afresh_or_go_on() {
    let restart = |after| across(Seam::Restart, &[(0, "a"), (1, "b"), (2, "c")], after);
    assert_eq!(restart(&[(0, "a"), (1, "b"), (1, "b")]), "a b c a b");
    assert_eq!(restart(&[(1, "d"), (2, "e")]), "a b c d e");
    assert_eq!(restart(&[(1, "e"), (0, "d"), (2, "f")]), "a b c d e f");
    assert_eq!(restart(&[(3, "d"), (0, "e")]), "a b c d conflict");
    assert_eq!(restart(&[(2, "c"), (3, "d")]), "a b c d");
    assert_eq!(restart(&[(2, "f"), (0, "d"), (1, "e")]), "a b c d e f");
    assert_eq!(restart(&[(5, "d")]), "a b c gap d");
}

#[test]
fn after_a_fork_a_number_shows_again_unless_it_is_a_retry() {
    let before = [(0, "a"), (1, "b"), (2, "c")];
    let fork = |after| across(Seam::Fork, &before, after);
    assert_eq!(fork(&[(1, "b"), (2, "c"), (3, "d")]), "a b c diverged d");
    assert_eq!(fork(&[(1, "b"), (2, "d"), (3, "e"), (2, "d")]), "a b c diverged d e");
    assert_eq!(fork(&[(1, "d"), (2, "c")]), "a b c diverged d c");
    assert_eq!(across(Seam::Trimmed, &before, &[(2, "d")]), "a b c history-trimmed d");
}
