//! How a run ends, or goes on after it seemed to.

use expect_test::expect;
use serde_json::json;

use crate::{check_rows, check_story, data_of, lines, support::fold_of};

#[test]
fn run_end_stops_a_run_of_any_vocabulary() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"A"}
        {"type":"run/end","data":{"reason":"aborted"}}
        {"type":"start"}
        {"type":"text-delta","id":"0","delta":"B"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"run/end","data":{"reason":"error","message":"Out of memory"}}
        ---
        {"type":"turn/start"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"C"}}}
        {"type":"run/end","data":{"reason":"interrupted"}}
        {"type":"turn/end","data":{"reason":"aborted"}}
    "#;
    check_story(
        log,
        expect![[r#"
        failed: A interrupted | [aborted] | B interrupted | rm({}) interrupted | q1? cancelled | ! Out of memory | [error]
        idle: A interrupted | [aborted] | B interrupted | rm({}) interrupted | q1? cancelled | ! Out of memory | [error] | C interrupted | [interrupted]
    "#]],
    );
}

#[test]
fn run_end_does_nothing_with_no_run_open_or_another_turn() {
    let log = r#"
        {"type":"run/end"}
        {"type":"RUN_STARTED"}
        {"type":"RUN_FINISHED"}
        {"type":"run/end","data":{"reason":"error"}}
        {"type":"RUN_STARTED"}
        {"type":"run/end","data":{"turn":1}}
        ---
        {"type":"run/end","data":{"turn":2}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: [completed]
        idle: [completed] | [completed]
    "#]],
    );
}

#[test]
fn a_completed_run_end_leaves_approvals_and_the_clients_calls_waiting() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"Whole"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}"}
        {"type":"CUSTOM","name":"on_interrupt","value":"Sure?","rawEvent":{"id":"q1"}}
        {"type":"run/end"}
        ---
        {"type":"start"}
        {"type":"tool-input-available","toolCallId":"c2","toolName":"rm","input":{}}
        {"type":"run/end"}
    "#;
    check_story(
        log,
        expect![[r#"
        waiting: Whole | rm({}) running | q1? pending | [blocked]
        waiting: Whole | rm({}) running | q1? pending | [blocked] | rm({}) running | [blocked]
    "#]],
    );
}

#[test]
fn a_late_ending_of_an_earlier_run_leaves_the_current_one() {
    let log = r#"
        {"type":"RUN_STARTED","runId":"r1"}
        {"type":"RUN_STARTED","runId":"r2"}
        {"type":"RUN_FINISHED","runId":"r1"}
        {"type":"RUN_ERROR","runId":"r1","message":"Late"}
        ---
        {"type":"RUN_FINISHED","runId":"unheard-of"}
        {"type":"turn/start","data":{"turn":8}}
        {"type":"turn/start","data":{"turn":9}}
        {"type":"turn/end","data":{"turn":8}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: [interrupted]
        running: [interrupted] | [completed] | [interrupted]
    "#]],
    );
}

#[test]
fn a_step_text_or_call_after_finish_continues_the_turn_and_a_result_does_not() {
    let log = r#"
        {"type":"start","messageId":"a1"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"finish"}
        {"type":"tool-output-available","toolCallId":"c1","output":"ok"}
        ---
        {"type":"start-step"}
        ---
        {"type":"finish"}
        {"type":"text-delta","id":"0","delta":"More"}
        ---
        {"type":"finish"}
        {"type":"tool-input-available","toolCallId":"c2","toolName":"rm","input":{}}
        ---
        {"type":"tool-output-available","toolCallId":"c2","output":"ok"}
        {"type":"finish"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: rm({}) completed | [completed]
        running: rm({}) completed
        running: rm({}) completed | More streaming
        running: rm({}) completed | More | rm({}) running
        idle: rm({}) completed | More | rm({}) completed | [completed]
    "#]],
    );
}

#[test]
fn a_call_that_a_merged_streams_finish_cut_off_goes_on() {
    let log = r#"
        {"type":"start","messageId":"a1"}
        {"type":"tool-input-start","toolCallId":"c1","toolName":"rm"}
        {"type":"finish"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: rm({}) running
    "#]],
    );
}

#[test]
fn a_response_that_goes_on_after_an_error_is_one_turn() {
    let log = r#"
        {"type":"start","messageId":"a1"}
        {"type":"text-delta","id":"0","delta":"Half"}
        {"type":"error","errorText":"Slow"}
        ---
        {"type":"text-delta","id":"0","delta":" done"}
        {"type":"error","errorText":"Again"}
        ---
        {"type":"start-step"}
        {"type":"finish"}
        ---
        {"type":"start","messageId":"a2"}
        {"type":"error","errorText":"Lost"}
        {"type":"start-step"}
        {"type":"finish","finishReason":"error"}
    "#;
    check_story(
        log,
        expect![[r#"
        failed: Half interrupted | ! Slow | [error]
        failed: Half done interrupted | ! Slow | ! Again | [error]
        idle: Half done interrupted | ! Slow | ! Again | [completed]
        failed: Half done interrupted | ! Slow | ! Again | [completed] | ! Lost | [error]
    "#]],
    );
}

#[test]
fn a_reason_that_is_not_known_does_not_read_as_success() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"turn/end","data":{"reason":"eror"}}
        {"type":"RUN_STARTED"}
        {"type":"RUN_FINISHED","outcome":{"type":"exploded"}}
        {"type":"start"}
        {"type":"finish","finishReason":"quota"}
        {"type":"start"}
        {"type":"run/end","data":{"reason":"done"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: [unknown] | [unknown] | [unknown] | [unknown]
    "#]],
    );
}

#[test]
fn an_error_keeps_its_code() {
    let log = r#"
        {"type":"SUBAGENT_ERROR","subagentRunId":"s","message":"Lost","code":"E1"}
        {"type":"RUN_ERROR","message":"Slow down","code":429}
    "#;
    check_rows(
        log,
        expect![[r#"
        subagent {"name":"subagent","status":"failed","error":"Lost","errorCode":"E1"}
        notice {"code":"error","text":"Slow down","errorCode":"429"}
    "#]],
    );
}

#[test]
fn metadata_is_merged_into_the_footer_even_after_it_shows() {
    let log = r#"
        {"type":"start","messageId":"a0","messageMetadata":{"old":true}}
        {"type":"finish"}
        {"type":"start","messageId":"a1","messageMetadata":{"cost":{"input":1,"note":"x"},"tags":[1]}}
        {"type":"finish","messageMetadata":{"cost":{"note":null},"tags":[2]}}
        {"type":"message-metadata","messageMetadata":{"cost":{"output":2}}}
    "#;
    let merged = json!({ "cost": { "input": 1, "note": null, "output": 2 }, "tags": [2] });
    assert_eq!(data_of(&fold_of(lines(log)), "turn")["metadata"], merged);
}

#[test]
fn timestamps_are_read_in_the_unit_that_they_were_meant_in() {
    for (start, token) in [
        ("1790000000", "1790000002"),
        ("1790000000.25", "1790000002.25"),
        ("1790000000000", "1790000002000"),
        ("1790000000000000", "1790000002000000"),
    ] {
        let ag_ui = [
            format!(r#"{{"type":"RUN_STARTED","timestamp":{start}}}"#),
            format!(r#"{{"type":"TEXT_MESSAGE_CHUNK","delta":"Hi","timestamp":{token}}}"#),
            r#"{"type":"RUN_FINISHED"}"#.into(),
        ];
        let native = [
            format!(r#"{{"type":"turn/start","time":{start}}}"#),
            format!(
                r#"{{"type":"assistant/chunk","time":{token},"data":{{"chunk":{{"type":"text-delta","text":"Hi"}}}}}}"#
            ),
            r#"{"type":"assistant/message","data":{"content":"Hi"}}"#.into(),
            r#"{"type":"turn/end"}"#.into(),
        ];
        for log in [&ag_ui[..], &native] {
            assert_eq!(data_of(&fold_of(log), "turn")["ttftMs"], 2000, "{log:?}");
        }
    }
}

#[test]
fn a_source_after_finish_shows_and_leaves_the_run_over() {
    let log = r#"
        {"type":"start"}
        {"type":"finish"}
        {"type":"source-url","url":"https://example.com/"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: [completed] | {"type":"source","url":"https://example.com/"}
    "#]],
    );
}

#[test]
fn a_run_that_goes_on_after_run_end_shows_and_still_ends() {
    let log = r#"
        {"type":"RUN_STARTED","runId":"r1"}
        {"type":"run/end","data":{"reason":"interrupted"}}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"Still here"}
        ---
        {"type":"RUN_FINISHED","runId":"r1"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: [interrupted] | Still here streaming
        idle: [interrupted] | Still here | [completed]
    "#]],
    );
}

#[test]
fn a_stopped_workers_own_error_is_not_another_turn() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"run/end","data":{"reason":"aborted"}}
        {"type":"RUN_ERROR","message":"Cancelled"}
        {"type":"start"}
        {"type":"run/end","data":{"reason":"aborted"}}
        {"type":"error","errorText":"Cancelled"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: [aborted] | [aborted]
    "#]],
    );
}
