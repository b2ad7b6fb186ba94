//! What is particular to the AI SDK.

use expect_test::expect;

use crate::{check, check_rows};

#[test]
fn text_after_a_call_is_a_new_reply() {
    let log = r#"
        {"type":"text-delta","id":"0","delta":"Looking"}
        {"type":"text-end","id":"0"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"weather","input":{"city": "Oslo"}}
        {"type":"tool-output-available","toolCallId":"c1","output":"Wait","preliminary":true}
        {"type":"tool-output-available","toolCallId":"c1","output":{"degrees": 3}}
        {"type":"text-delta","id":"0","delta":"Cold"}
        {"type":"source-url","sourceId":"s1","url":"https://example.com/","title":"Forecast"}
        {"type":"finish"}
    "#;
    check_rows(
        log,
        expect![[r#"
        assistant {"status":"complete","blocks":[{"type":"text","text":"Looking"}]}
        tool {"callId":"c1","name":"weather","arguments":"{\"city\":\"Oslo\"}","status":"completed","result":{"text":"{\"degrees\":3}"},"subCalls":[]}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Cold"},{"type":"source","name":"Forecast","url":"https://example.com/","id":"s1"}]}
    "#]],
    );
}

#[test]
fn an_abort_closes_what_is_open() {
    let log = r#"
        {"type":"text-delta","id":"0","delta":"Let me"}
        {"type":"tool-input-start","toolCallId":"c1","toolName":"ls"}
        {"type":"abort"}
    "#;
    check(
        log,
        expect![[r#"
        1 put assistant:0 {"status":"streaming","blocks":[{"type":"text","text":"Let me"}]}
        2 put tool:c1 {"callId":"c1","name":"ls","arguments":"","status":"preparing","subCalls":[]}
        3 set assistant:0 /data/status "interrupted"
        3 set tool:c1 /data/status "abandoned"
        3 put turn:1 {"reason":"aborted"}
    "#]],
    );
}

#[test]
fn a_step_that_is_reset_leaves_nothing() {
    let log = r#"
        {"type":"start-step"}
        {"type":"text-delta","id":"0","delta":"Oops"}
        {"type":"data-progress","id":"p","data":1}
        {"type":"tool-input-start","toolCallId":"c1","toolName":"ls"}
        {"type":"reset-step"}
    "#;
    check(
        log,
        expect![[r#"
        2 put assistant:1 {"status":"streaming","blocks":[{"type":"text","text":"Oops"}]}
        3 put custom:2 labelled "progress" {"name":"progress","value":1}
        4 put tool:c1 {"callId":"c1","name":"ls","arguments":"","status":"preparing","subCalls":[]}
        5 remove assistant:1
        5 remove custom:2
        5 remove tool:c1
    "#]],
    );
}

#[test]
fn a_data_part_is_replaced_by_its_id_within_its_message() {
    let log = r#"
        {"type":"start","messageId":"m1"}
        {"type":"data-progress","id":"p","data":1}
        {"type":"data-progress","id":"p","data":2}
        {"type":"data-progress","id":"p","data":3,"transient":true}
        {"type":"finish"}
        {"type":"start","messageId":"m2"}
        {"type":"data-progress","id":"p","data":4}
    "#;
    check(
        log,
        expect![[r#"
        2 put custom:1 labelled "progress" {"name":"progress","value":1}
        3 set custom:1 /data/value 2
        5 put turn:1 {"reason":"completed"}
        7 put custom:6 labelled "progress" {"name":"progress","value":4}
    "#]],
    );
}

#[test]
fn a_denial_in_the_next_response_settles_the_approval() {
    let log = r#"
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"finish"}
        {"type":"start"}
        {"type":"tool-output-denied","toolCallId":"c1"}
    "#;
    check(
        log,
        expect![[r#"
            1 put tool:c1 {"callId":"c1","name":"rm","arguments":"{}","status":"running","subCalls":[]}
            2 set tool:c1 /data/status "awaiting-approval"
            2 put approval:q1 {"status":"pending","callId":"c1","toolName":"rm"}
            3 put turn:1 {"reason":"blocked"}
            5 set tool:c1 /data/status "denied"
            5 set approval:q1 /data/status "denied"
        "#]],
    );
}

#[test]
fn a_start_with_no_id_continues_a_response_between_steps_and_cuts_one_off_within_a_step() {
    let log = r#"
        {"type":"start","messageId":"m1"}
        {"type":"start"}
        {"type":"start-step"}
        {"type":"text-delta","id":"0","delta":"Hi"}
        {"type":"start"}
    "#;
    check(
        log,
        expect![[r#"
        4 put assistant:3 {"status":"streaming","blocks":[{"type":"text","text":"Hi"}]}
        5 set assistant:3 /data/status "interrupted"
        5 put turn:1 {"reason":"interrupted"}
    "#]],
    );
}

#[test]
fn a_source_before_start_belongs_to_the_same_turn() {
    let log = r#"
        {"type":"user/message","data":{"content":"q"}}
        {"type":"source-url","sourceId":"s","url":"https://x"}
        {"type":"start","messageId":"a"}
        {"type":"start-step"}
        {"type":"text-start","id":"0"}
        {"type":"text-delta","id":"0","delta":"Hi"}
        {"type":"text-end","id":"0"}
        {"type":"finish-step"}
        {"type":"finish","finishReason":"stop"}
    "#;
    check_rows(
        log,
        expect![[r#"
        user {"text":"q"}
        assistant {"status":"complete","blocks":[{"type":"source","url":"https://x","id":"s"}]}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Hi"}]}
    "#]],
    );
}

#[test]
fn a_data_part_may_have_a_slash_in_its_name() {
    let log = r#"
        {"type":"start"}
        {"type":"data-app/progress","data":1}
        {"type":"finish","finishReason":"stop"}
    "#;
    check_rows(
        log,
        expect![[r#"
        custom {"name":"app/progress","value":1}
    "#]],
    );
}

#[test]
fn a_call_has_the_title_of_its_start_or_of_its_input() {
    let log = r#"
        {"type":"tool-input-start","toolCallId":"c1","toolName":"ls","title":"List files"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"ls","input":{}}
        {"type":"tool-input-available","toolCallId":"c2","toolName":"ls","input":{},"title":"List more"}
        {"type":"tool-input-available","toolCallId":"c3","toolName":"ls","input":{},"title":{}}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c1","name":"ls","title":"List files","arguments":"{}","status":"running","subCalls":[]}
        tool {"callId":"c2","name":"ls","title":"List more","arguments":"{}","status":"running","subCalls":[]}
        tool {"callId":"c3","name":"ls","arguments":"{}","status":"running","subCalls":[]}
    "#]],
    );
}
