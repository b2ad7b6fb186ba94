//! Events that nothing knows, and the notice of a run that has no others.

use expect_test::expect;

use crate::{check_story, check_writers, lines, story, support::*};

const NOTICE: &str = "The run has nothing to show.";

#[test]
fn an_object_with_no_type_is_unclaimed_and_goes_by_its_first_keys() {
    let log = r#"
        {"index":0,"delta":{"type":"text"},"event_kind":"part_delta","more":1}
        {"index":1,"delta":{},"event_kind":"part_delta"}
        {"type":null,"said":"Hi"}
        {}
    "#;
    let mut fold = fold_of(lines(log));
    assert_eq!(
        fold.unclaimed_types(),
        [("{index, delta, event_kind}", 2), ("{type, said}", 1), ("{}", 1)]
    );
    assert_eq!(fold.take_counts().bad, 0);
}

#[test]
fn what_is_no_event_at_all_is_still_bad() {
    for line in ["[]", "7", r#""Hi""#, "null", r#"{"type":{}}"#, r#"{"said":"#] {
        let counts = fold_of([line]).take_counts();
        assert_eq!((counts.bad, counts.unclaimed), (1, 0), "{line}");
    }
}

#[test]
fn a_run_with_only_unknown_events_names_them_once() {
    check_writers(
        r#"
        a {"type":"run/claim"}
        a {"role":"user","content":"Hi"}
        a {"type":"token","text":"Hel"}
        a {"type":"token","text":"lo"}
        a {"done":true}
        a {"type":"run/end","data":{"reason":"completed","own":true}}
        b {"type":"run/end","data":{"reason":"completed"}}
    "#,
        expect![[r#"
            idle: > Hi | ! The run has nothing to show. No vocabulary or plugin knows these types of event: token, {done}.
        "#]],
    );
}

#[test]
fn so_does_a_turn_of_any_vocabulary_before_its_footer() {
    check_story(
        r#"
        {"type":"RUN_STARTED","runId":"r1"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"Hi"}
        {"type":"RUN_FINISHED"}
        {"type":"RUN_STARTED","runId":"r2"}
        {"type":"a"}
        {"type":"b"}
        {"type":"c"}
        {"type":"d"}
        {"type":"e"}
        {"type":"f"}
        {"type":"RUN_FINISHED"}
        {"type":"run/end","data":{"reason":"completed"}}
    "#,
        expect![[r#"
            idle: Hi | [completed] | ! The run has nothing to show. No vocabulary or plugin knows these types of event: a, b, c, d, e, and others. | [completed]
        "#]],
    );
}

#[test]
fn each_prompt_is_judged_afresh() {
    check_story(
        r#"
        {"role":"user","content":"One"}
        {"type":"audit"}
        {"role":"assistant","content":"Yes"}
        {"type":"run/end","data":{"reason":"completed"}}
        {"role":"user","content":"Two"}
        {"type":"token"}
        {"type":"run/end","data":{"reason":"completed"}}
    "#,
        expect![[r#"
            idle: > One | Yes | [completed] | > Two | ! The run has nothing to show. No vocabulary or plugin knows these types of event: token.
        "#]],
    );
}

#[test]
fn a_run_that_shows_anything_or_does_not_complete_gets_no_notice() {
    let completed = r#"{"type":"run/end","data":{"reason":"completed"}}"#;
    let others = [
        r#"{"role":"assistant","content":"Yes"}"#,
        r#"{"type":"tool/call","data":{"callId":"c1","name":"ls"}}"#,
        r#"{"type":"STATE_SNAPSHOT","snapshot":{}}"#,
        r#"{"type":"deploy/started","data":{"deployId":1}}"#,
        r#"{"error":{"message":"Busy"}}"#,
        r#"{"type":"run/end","data":{"reason":"aborted"}}"#,
    ];
    let unknown = r#"{"type":"token"}"#;
    assert!(story(&fold_of([unknown, r#"{"type":"heartbeat"}"#, completed])).contains(NOTICE));
    for other in others {
        let story = story(&fold_of([unknown, other, unknown, completed]));
        assert!(!story.contains(NOTICE), "{story}");
    }
}

#[test]
fn a_run_beside_and_a_lane_are_judged_alone_but_a_parent_with_its_lanes() {
    check_writers(
        r#"
        a {"type":"run/claim"}
        a {"type":"of_parent"}
        b {"type":"run/claim","data":{"within":"a"}}
        c {"type":"run/claim","data":{"within":"a"}}
        d {"type":"run/claim","data":{"beside":true}}
        b {"role":"assistant","content":"Yes"}
        c {"type":"of_lane"}
        d {"type":"of_other"}
        b {"type":"run/end","data":{"reason":"completed","own":true}}
        c {"type":"run/end","data":{"reason":"completed","own":true}}
        a {"type":"run/end","data":{"reason":"completed","own":true}}
        d {"type":"run/end","data":{"reason":"completed","own":true}}
    "#,
        expect![[r#"
            idle: b: Yes | ! The run has nothing to show. No vocabulary or plugin knows these types of event: of_lane. | [completed] | ! The run has nothing to show. No vocabulary or plugin knows these types of event: of_other.
        "#]],
    );
}

#[test]
fn one_ending_for_two_runs_explains_each() {
    check_writers(
        r#"
        a {"type":"run/claim","data":{"beside":true}}
        b {"type":"run/claim","data":{"beside":true}}
        a {"type":"of_a"}
        b {"type":"of_b"}
        c {"type":"run/end","data":{"reason":"completed"}}
    "#,
        expect![[r#"
            no run: ! The run has nothing to show. No vocabulary or plugin knows these types of event: of_a. | ! The run has nothing to show. No vocabulary or plugin knows these types of event: of_b.
        "#]],
    );
}

#[test]
fn a_line_with_no_type_is_read_though_it_begins_like_another_vocabularys() {
    let chunk = r#""choices":[{"index":0,"delta":{"content":"Hi"},"finish_reason":"stop"}]"#;
    let response = r#""object":"response","id":"r1","status":"completed","output":[{"type":"message","id":"m1","role":"assistant","content":[{"type":"output_text","text":"Hi"}]}]"#;
    for first in ["event", "model", "sdk"] {
        for rest in [chunk, response] {
            let line = format!(r#"{{"{first}":"x",{rest}}}"#);
            check_story(
                &line,
                expect![[r#"
                idle: Hi | [completed]
            "#]],
            );
        }
    }
}
