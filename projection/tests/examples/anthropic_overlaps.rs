//! Two Anthropic responses in one run, bare or as Claude Code's stream events.

use expect_test::expect;
use foldgate_projection::Fold;
use serde_json::{Value, json};

use crate::{check_story, data_of, fold_of, prompt, targets};

fn response(id: &str) -> Vec<Value> {
    vec![
        json!({ "type": "message_start", "message": { "id": id } }),
        json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
        json!({ "type": "content_block_delta", "index": 0, "delta": { "text": id } }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } }),
        json!({ "type": "message_stop" }),
    ]
}

fn bare(events: &[Value]) -> Vec<String> {
    events.iter().map(Value::to_string).collect()
}

fn in_claude_code(events: &[Value]) -> Vec<String> {
    let lines = events.iter().map(|event| json!({ "type": "stream_event", "event": event }));
    let init = json!({ "type": "system", "subtype": "init" });
    let result = json!({ "type": "result", "subtype": "success", "is_error": false });
    bare(&[vec![init], lines.collect(), vec![result]].concat())
}

fn notices(fold: &Fold) -> usize {
    let nodes = fold.nodes(targets("chat"));
    nodes.iter().filter(|node| node.data["code"] == "overlap").count()
}

#[test]
fn however_two_responses_interleave_there_is_one_notice_and_the_turn_ends() {
    // Each bit says whose event is next. The first begins, and is not over when the second does.
    let orders = (0..1_u32 << 12).filter(|it| it.count_ones() == 6 && it & 1 == 0 && it & 63 != 0);
    for order in orders {
        let mut responses = [response("a").into_iter(), response("b").into_iter()];
        let next = |nth: u32| responses[(order >> nth & 1) as usize].next().unwrap();
        let events: Vec<_> = (0..12).map(next).collect();
        for log in [bare(&events), in_claude_code(&events)] {
            let fold = fold_of(&log);
            assert_eq!(notices(&fold), 1, "{log:#?}");
            assert_eq!(data_of(&fold, "run")["state"], "idle", "{log:#?}");
        }
    }
}

#[test]
fn the_rest_of_a_response_stays_in_its_turn_or_ends_the_one_that_it_begins() {
    let (a, b) = (response("a"), response("b"));
    let events = [&a[..3], &b[..]].concat();
    check_story(
        &[bare(&events), bare(&a[2..])].concat().join("\n"),
        expect![[r#"
        idle: a interrupted | b | ! Two responses were written to one run at the same time, so their words may be mixed. Give each a lane: use a library's `pipe`, or a `run/claim` with `within`. | a | [completed]
    "#]],
    );
    let rest = in_claude_code(&a[2..]);
    let log = [&in_claude_code(&events), &rest[1..rest.len() - 1]].concat();
    check_story(
        &log.join("\n"),
        expect![[r#"
        idle: a interrupted | b | [completed] | ! Two responses were written to one run at the same time, so their words may be mixed. Give each a lane: use a library's `pipe`, or a `run/claim` with `within`. | a | [completed]
    "#]],
    );
}

#[test]
fn a_retry_or_a_lost_entry_is_no_overlap() {
    let (a, b, c) = (response("a"), response("b"), response("c"));
    for wrap in [bare, in_claude_code] {
        for cut in 0..=a.len() {
            let retried = wrap(&[&a[..cut], &b].concat());
            for lost in 0..c.len() {
                let flawed = wrap(&[&c[..lost], &c[lost + 1..]].concat());
                let log = [&retried[..], &[prompt("Next")], &flawed].concat();
                assert_eq!(notices(&fold_of(&log)), 0, "{log:#?}");
            }
        }
    }
}

#[test]
fn the_late_rest_of_a_stopped_response_is_no_overlap() {
    let (a, b) = (response("a"), response("b"));
    for wrap in [bare, in_claude_code] {
        let retried = wrap(&[&a[..3], &b].concat());
        for stopped_at in 0..retried.len() {
            let mut log = retried.clone();
            log.insert(stopped_at, r#"{"type":"run/end","data":{"reason":"aborted"}}"#.into());
            log.extend(wrap(&response("c")));
            assert_eq!(notices(&fold_of(&log)), 0, "{log:#?}");
        }
    }
}
