//! An event's own `seq`, Python's numbers, and what a lost event means for the state.

use expect_test::expect;
use foldgate_projection::driver::{Envelopes, unpack};
use serde_json::json;

use crate::{check_rows, check_targets, data_of, lines, story, support::*};

#[test]
fn an_unknown_events_seq_means_nothing_in_a_log_that_is_not_numbered_so() {
    let log = r#"
        {"type":"text-delta","id":"0","delta":"A"}
        {"type":"progress","seq":7}
        {"type":"text-delta","id":"0","delta":"B"}
        {"type":"deploy/started","seq":0,"data":{"deployId":1}}
        {"type":"deploy/started","seq":0,"data":{"deployId":2}}
    "#;
    let fold = fold_of(lines(log));
    assert_eq!(
        (story(&fold), fold.waiting_since()),
        ("running: AB streaming | deploy | deploy".into(), None)
    );
    assert_eq!(fold.unclaimed(), 1);
}

#[test]
fn such_a_seq_at_the_very_start_is_put_right_by_the_first_known_event() {
    let log = [r#"{"type":"progress","seq":7}"#, r#"{"type":"text-delta","id":"0","delta":"A"}"#];
    assert_eq!(story(&fold_of(log)), "running: A streaming");

    let mut live = fold_of(&log[..1]);
    live.skip_holes(0);
    push(&mut live, log[1]);
    let mut again = live.refold().unwrap();
    push(&mut again, log[0]);
    again.skip_holes(0);
    push(&mut again, log[1]);
    assert_eq!((story(&again), again.has_late_entries()), ("running: A streaming".into(), false));
}

#[test]
fn it_takes_no_number_from_a_log_whose_entries_have_their_own() {
    let mut fold = empty_fold();
    push_numbered(&mut fold, 0, r#"{"type":"text-delta","id":"0","delta":"A"}"#);
    push(&mut fold, r#"{"type":"progress","seq":1}"#);
    push_numbered(&mut fold, 1, r#"{"type":"text-delta","id":"0","delta":"B"}"#);
    assert_eq!(story(&fold), "running: AB streaming");
}

#[test]
fn in_a_native_log_it_is_a_number() {
    let log = r#"
        {"type":"heartbeat"}
        {"type":"app/first","seq":0}
        {"type":"turn/start","seq":1}
        {"type":"app/later","seq":3}
        {"type":"progress","seq":2}
    "#;
    let fold = fold_of(lines(log));
    assert_eq!((fold.position(), fold.waiting_since()), (5, None));
    let mut envelopes = Envelopes::default();
    let numbers = lines(log).map(|line| envelopes.number(&unpack(line.into())[0]));
    assert!(numbers.eq([None, Some(0), Some(1), Some(3), Some(2)]));
}

#[test]
fn unclaimed_events_are_counted_across_a_checkpoint() {
    let log = r#"
        {"type":"message_begin"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text_delta"}}}
        {"type":"heartbeat"}
        {"type":"deploy/started","data":{"deployId":1}}
    "#;
    let checkpoint = fold_of(lines(log)).checkpoint().unwrap();
    assert_eq!(empty_fold().restore(&checkpoint).unwrap().unclaimed(), 2);
}

#[test]
fn nan_and_infinity_read_as_null_and_stay_words_in_a_string() {
    let log = r#"
        {"type":"CUSTOM","name":"NaN \" Infinity","value":[NaN,Infinity,-Infinity,-1],"timestamp":NaN}
        {"type": "tool-output-available", "toolCallId": "c1", "output": {"mean": NaN, "s": "\ud83d"}}
        {"type":"deploy/started","data":{"deployId":1,"status":NaN}}
    "#;
    check_rows(
        log,
        expect![[r#"
        custom {"name":"NaN \" Infinity","value":[null,null,null,-1]}
        tool {"callId":"c1","name":"","arguments":"","status":"completed","result":{"text":"{\"mean\":null,\"s\":\"�\"}"},"subCalls":[]}
        deploy {"status":null}
    "#]],
    );
}

#[test]
fn the_state_is_incomplete_from_a_lost_patch_until_it_is_given_whole() {
    let log = r#"
        {"type":"STATE_SNAPSHOT","snapshot":1}
        {"type":"text-delta"}
        {"type":"STATE_DELTA","delta":"oops"}
        {"type":"STATE_DELTA","delta":[{"op":"replace","path":"","value":2}]}
        {"type":"STATE_SNAPSHOT","snapshot":3}
    "#;
    check_targets(
        "state",
        log,
        expect![[r#"
        1 put state:session {"value":1}
        3 set state:session /data/incomplete true
        4 set state:session /data/value 2
        5 put state:session {"value":3}
    "#]],
    );
}

#[test]
fn so_it_is_after_a_gap_or_a_trim() {
    let patch = r#"{"type":"STATE_DELTA","delta":[{"op":"add","path":"/n","value":1}]}"#;
    let (mut gapped, mut trimmed) = (empty_fold(), empty_fold());
    push_numbered(&mut gapped, 0, r#"{"type":"STATE_SNAPSHOT","snapshot":{}}"#);
    trimmed.head_was_trimmed();
    for mut fold in [gapped, trimmed] {
        push_numbered(&mut fold, 5, patch);
        fold.skip_holes(0);
        assert_eq!(data_of(&fold, "state"), json!({ "value": { "n": 1 }, "incomplete": true }));
    }
}
