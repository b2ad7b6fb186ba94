//! Lanes: several streams in one turn.

use expect_test::expect;
use serde_json::json;

use crate::{check_writers, data_of, targets};

#[test]
fn lanes_keep_their_own_rows_and_share_one_turn_and_footer() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        b {"type":"run/claim","data":{"within":"p"}}
        a {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":3}}}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":4}}}
        a {"type":"content_block_delta","index":0,"delta":{"text":"One"}}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        a {"type":"message_stop"}
        a {"type":"run/end","data":{"own":true}}
        ---
        b {"type":"content_block_delta","index":0,"delta":{"text":" more"}}
        b {"type":"message_stop"}
        b {"type":"run/end","data":{"own":true}}
        ---
        p {"type":"run/end","data":{"own":true}}
    "#;
    let fold = check_writers(
        log,
        expect![[r#"
        running: > Hi | A: One | b: Two streaming
        running: > Hi | A: One | b: Two more
        idle: > Hi | A: One | b: Two more | [completed]
    "#]],
    );
    assert!(fold.nodes(targets("chat"))[1..].iter().all(|node| node.location.turn == Some(1)));
    assert_eq!(data_of(&fold, "turn")["usage"]["inputTokens"], 7);
    assert_eq!(
        (data_of(&fold, "usage")["turns"].clone(), fold.milestones().count()),
        (json!(1), 1)
    );
}

#[test]
fn the_open_turn_is_the_parents() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        b {"type":"run/claim","data":{"within":"p"}}
        a {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":3}}}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":4}}}
        a {"type":"content_block_delta","index":0,"delta":{"text":"One"}}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
    "#;
    let fold = check_writers(
        log,
        expect![[r#"
        running: > Hi | A: One streaming | b: Two streaming
    "#]],
    );
    assert_eq!(data_of(&fold, "run")["openTurns"], json!([{ "turn": 1, "writer": "p" }]));
}

#[test]
fn a_parent_that_ends_first_waits_for_its_lanes() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"start","messageId":"m1"}
        p {"type":"text-delta","id":"0","delta":"Plan"}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        a {"type":"start","messageId":"m2"}
        a {"type":"text-delta","id":"0","delta":"One"}
        p {"type":"finish"}
        ---
        a {"type":"text-delta","id":"0","delta":" more"}
        a {"type":"finish"}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: Plan | A: One streaming
        idle: Plan | A: One more | [completed]
    "#]],
    );
}

#[test]
fn a_parent_that_ends_last_ends_the_turn() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"start","messageId":"m1"}
        p {"type":"text-delta","id":"0","delta":"Plan"}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        a {"type":"start","messageId":"m2"}
        a {"type":"text-delta","id":"0","delta":"One"}
        a {"type":"finish"}
        ---
        p {"type":"finish"}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: Plan streaming | A: One
        idle: Plan | A: One | [completed]
    "#]],
    );
}

#[test]
fn a_plan_its_lanes_and_a_summary_are_one_turn() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"message_start","message":{"id":"m0","usage":{"input_tokens":1}}}
        p {"type":"content_block_delta","index":0,"delta":{"text":"Plan"}}
        p {"type":"message_stop"}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        a {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":2}}}
        a {"type":"content_block_delta","index":0,"delta":{"text":"One"}}
        a {"type":"message_stop"}
        a {"type":"run/end","data":{"own":true}}
        ---
        p {"type":"message_start","message":{"id":"m3","usage":{"input_tokens":4}}}
        p {"type":"content_block_delta","index":0,"delta":{"text":"Sum"}}
        p {"type":"message_stop"}
        p {"type":"run/end","data":{"own":true}}
    "#;
    let fold = check_writers(
        log,
        expect![[r#"
        running: Plan | A: One
        idle: Plan | A: One | Sum | [completed]
    "#]],
    );
    assert_eq!(data_of(&fold, "turn")["usage"]["inputTokens"], 7);
}

#[test]
fn a_lane_that_fails_says_so_and_the_others_go_on() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        b {"type":"run/claim","data":{"within":"p"}}
        a {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":3}}}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":4}}}
        a {"type":"content_block_delta","index":0,"delta":{"text":"One"}}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        a {"type":"run/end","data":{"own":true,"reason":"error","message":"Lost"}}
        c {"type":"run/claim","data":{"within":"p","name":"C"}}
        c {"type":"run/end","data":{"own":true,"reason":"error"}}
        b {"type":"content_block_delta","index":0,"delta":{"text":" more"}}
        ---
        p {"type":"run/end","data":{"own":true}}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: > Hi | A: One interrupted | b: Two more streaming | A: ! Lost | C: ! The run failed.
        idle: > Hi | A: One interrupted | b: Two more | A: ! Lost | C: ! The run failed. | [completed]
    "#]],
    );
}

#[test]
fn a_parents_failure_has_one_notice() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        b {"type":"run/claim","data":{"within":"p"}}
        a {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":3}}}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":4}}}
        a {"type":"content_block_delta","index":0,"delta":{"text":"One"}}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        p {"type":"run/end","data":{"own":true,"reason":"error","message":"Lost"}}
        a {"type":"content_block_delta","index":0,"delta":{"text":" late"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        failed: > Hi | A: One interrupted | b: Two interrupted | ! Lost | [error]
    "#]],
    );
}

#[test]
fn lanes_stop_with_their_parent_and_a_later_one_shows_nothing() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        b {"type":"run/claim","data":{"within":"p"}}
        a {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":3}}}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":4}}}
        a {"type":"content_block_delta","index":0,"delta":{"text":"One"}}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        s {"type":"run/end","data":{"reason":"aborted"}}
        a {"type":"content_block_delta","index":0,"delta":{"text":" late"}}
        b {"type":"message_start","message":{"id":"m3","usage":{"input_tokens":0}}}
        c {"type":"run/claim","data":{"within":"p"}}
        c {"type":"start","messageId":"m1"}
        c {"type":"text-delta","id":"0","delta":"Late"}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > Hi | A: One interrupted | b: Two interrupted | [aborted]
    "#]],
    );
}

#[test]
fn one_lane_is_stopped_by_its_writer() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        b {"type":"run/claim","data":{"within":"p"}}
        a {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":3}}}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":4}}}
        a {"type":"content_block_delta","index":0,"delta":{"text":"One"}}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        s {"type":"run/end","data":{"reason":"aborted","writer":"a"}}
        a {"type":"content_block_delta","index":0,"delta":{"text":" late"}}
        b {"type":"content_block_delta","index":0,"delta":{"text":" more"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: > Hi | A: One interrupted | b: Two more streaming
    "#]],
    );
}

#[test]
fn a_claim_replaces_a_run_with_its_lanes() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        b {"type":"run/claim","data":{"within":"p"}}
        a {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":3}}}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":4}}}
        a {"type":"content_block_delta","index":0,"delta":{"text":"One"}}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        q {"type":"run/claim"}
        q {"type":"start","messageId":"m1"}
        q {"type":"text-delta","id":"0","delta":"New"}
        a {"type":"content_block_delta","index":0,"delta":{"text":" late"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: > Hi | A: One interrupted | b: Two interrupted | [interrupted] | New streaming
    "#]],
    );
}

#[test]
fn a_rewind_ends_a_run_with_its_lanes() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        b {"type":"run/claim","data":{"within":"p"}}
        a {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":3}}}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":4}}}
        a {"type":"content_block_delta","index":0,"delta":{"text":"One"}}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        s {"type":"chat/rewind","data":{"from":"m1"}}
        b {"type":"content_block_delta","index":0,"delta":{"text":" late"}}
        b {"type":"message_start","message":{"id":"m3","usage":{"input_tokens":0}}}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > Hi
    "#]],
    );
}

#[test]
fn a_lane_of_a_run_beside_stops_only_with_that() {
    let log = r#"
        p {"type":"run/claim","data":{"beside":true,"name":"P"}}
        q {"type":"run/claim","data":{"beside":true,"name":"Q"}}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        b {"type":"run/claim","data":{"within":"q","name":"B"}}
        a {"type":"start","messageId":"m1"}
        b {"type":"start","messageId":"m1"}
        a {"type":"text-delta","id":"0","delta":"One"}
        b {"type":"text-delta","id":"0","delta":"Two"}
        s {"type":"run/end","data":{"reason":"aborted","writer":"p"}}
        a {"type":"text-delta","id":"0","delta":" late"}
        b {"type":"text-delta","id":"0","delta":" more"}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: A: One interrupted | B: Two more streaming | P: [aborted]
    "#]],
    );
}

#[test]
fn a_lanes_approval_blocks_the_turn_and_the_next_run_goes_on_from_it() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        b {"type":"run/claim","data":{"within":"p","name":"B"}}
        a {"type":"start","messageId":"m1"}
        b {"type":"start","messageId":"m2"}
        a {"type":"tool-input-available","toolCallId":"c0","toolName":"rm","input":{}}
        a {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c0"}
        b {"type":"tool-input-available","toolCallId":"c0","toolName":"ls","input":{}}
        a {"type":"finish"}
        b {"type":"tool-output-available","toolCallId":"c0","output":"ok"}
        b {"type":"start-step"}
        b {"type":"finish"}
        a {"type":"run/end","data":{"own":true}}
        b {"type":"run/end","data":{"own":true}}
        p {"type":"run/end","data":{"own":true}}
        ---
        q {"type":"run/claim"}
        q {"type":"approval/decided","data":{"id":"q1","outcome":"approved"}}
        c {"type":"run/claim","data":{"within":"q","name":"A"}}
        c {"type":"start","messageId":"m1"}
        c {"type":"tool-output-available","toolCallId":"c0","output":"ok"}
        c {"type":"finish"}
        c {"type":"run/end","data":{"own":true}}
        q {"type":"run/end","data":{"own":true}}
    "#;
    check_writers(
        log,
        expect![[r#"
        waiting: > Hi | A: rm({}) awaiting-approval | A: q1? pending | B: ls({}) completed | [blocked]
        idle: > Hi | A: rm({}) completed | A: q1? approved | B: ls({}) completed | [blocked] | [completed]
    "#]],
    );
}

#[test]
fn a_parent_gives_the_result_of_its_lanes_call() {
    let log = r#"
        p {"type":"run/claim"}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        a {"type":"message_start","message":{"id":"m1","content":[{"type":"tool_use","id":"c1","name":"ls","input":{}}],"stop_reason":"tool_use"}}
        a {"type":"message_stop"}
        a {"type":"run/end","data":{"own":true}}
        p {"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"."}]}
        p {"type":"run/end","data":{"own":true}}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: A: ls({}) completed | [completed]
    "#]],
    );
}

#[test]
fn a_footer_stays_for_as_long_as_any_lane_has_an_answer() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        b {"type":"run/claim","data":{"within":"p"}}
        a {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":3}}}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":4}}}
        a {"type":"content_block_delta","index":0,"delta":{"text":"One"}}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        p {"type":"run/end","data":{"own":true}}
        s {"type":"chat/delete","data":{"id":"m1"}}
        ---
        s {"type":"chat/delete","data":{"id":"m2"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > Hi | b: Two | [completed]
        idle: > Hi
    "#]],
    );
}

#[test]
fn a_parent_need_not_have_claimed_its_run() {
    let log = r#"
        p {"type":"start","messageId":"m1"}
        a {"type":"run/claim","data":{"within":"p","name":"A"}}
        a {"type":"start","messageId":"m2"}
        a {"type":"text-delta","id":"0","delta":"One"}
        a {"type":"finish"}
        p {"type":"finish"}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: A: One | [completed]
    "#]],
    );
}

#[test]
fn a_resumed_lane_settles_its_own_call_where_two_lanes_share_its_id() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"u1"}}
        x {"type":"run/claim","data":{"within":"p","name":"X"}}
        x {"type":"start","messageId":"mx"}
        x {"type":"tool-input-available","toolCallId":"c","toolName":"t","input":{}}
        x {"type":"tool-approval-request","approvalId":"qx","toolCallId":"c"}
        x {"type":"finish"}
        x {"type":"run/end","data":{"own":true,"reason":"completed"}}
        y {"type":"run/claim","data":{"within":"p","name":"Y"}}
        y {"type":"start","messageId":"my"}
        y {"type":"tool-input-available","toolCallId":"c","toolName":"t","input":{}}
        y {"type":"tool-approval-request","approvalId":"qy","toolCallId":"c"}
        y {"type":"finish"}
        y {"type":"run/end","data":{"own":true,"reason":"completed"}}
        p {"type":"run/end","data":{"own":true,"reason":"completed"}}
        p2 {"type":"run/claim"}
        p2 {"type":"approval/decided","data":{"id":"qx","outcome":"allowed-once"}}
        x2 {"type":"run/claim","data":{"within":"p2","name":"X"}}
        x2 {"type":"start","messageId":"mx"}
        x2 {"type":"tool-output-available","toolCallId":"c","output":"ok"}
        x2 {"type":"start-step"}
        x2 {"type":"text-delta","id":"0","delta":"Done"}
        x2 {"type":"finish"}
        x2 {"type":"run/end","data":{"own":true,"reason":"completed"}}
        p2 {"type":"run/end","data":{"own":true,"reason":"completed"}}
    "#;
    check_writers(
        log,
        expect![[r#"
            waiting: > u1 | X: t({}) completed | X: qx? approved | Y: t({}) awaiting-approval | Y: qy? pending | [blocked] | X: Done | [blocked]
        "#]],
    );
}

#[test]
fn a_lane_that_starts_a_waiting_call_again_goes_on_with_its_card() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"u1"}}
        a {"type":"run/claim","data":{"within":"p"}}
        a {"type":"RUN_STARTED","threadId":"t","runId":"r"}
        a {"type":"TOOL_CALL_START","toolCallId":"c","toolCallName":"t","parentMessageId":"m"}
        a {"type":"TOOL_CALL_ARGS","toolCallId":"c","delta":"{}"}
        a {"type":"TOOL_CALL_END","toolCallId":"c"}
        a {"type":"RUN_FINISHED","threadId":"t","runId":"r","outcome":{"type":"interrupt","interrupts":[{"id":"q","reason":"ok?","toolCallId":"c"}]}}
        a {"type":"run/end","data":{"own":true,"reason":"completed"}}
        p {"type":"run/end","data":{"own":true,"reason":"completed"}}
        p2 {"type":"run/claim"}
        p2 {"type":"approval/decided","data":{"id":"q","outcome":"allowed-once"}}
        b {"type":"run/claim","data":{"within":"p2"}}
        b {"type":"RUN_STARTED","threadId":"t","runId":"r2"}
        b {"type":"TOOL_CALL_START","toolCallId":"c","toolCallName":"t","parentMessageId":"m"}
        b {"type":"TOOL_CALL_ARGS","toolCallId":"c","delta":"{}"}
        b {"type":"TOOL_CALL_END","toolCallId":"c"}
        b {"type":"TOOL_CALL_RESULT","toolCallId":"c","messageId":"r","content":"ok"}
        b {"type":"RUN_FINISHED","threadId":"t","runId":"r2"}
        b {"type":"run/end","data":{"own":true,"reason":"completed"}}
        p2 {"type":"run/end","data":{"own":true,"reason":"completed"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > u1 | a: t({}) completed | a: q? approved | [blocked] | [completed]
    "#]],
    );
}

#[test]
fn a_lane_that_goes_on_shows_that_an_earlier_lanes_question_was_answered() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"u1"}}
        a {"type":"run/claim","data":{"within":"p"}}
        a {"type":"RUN_STARTED","threadId":"t","runId":"r"}
        a {"type":"RUN_FINISHED","threadId":"t","runId":"r","outcome":{"type":"interrupt","interrupts":[{"id":"q","reason":"ok?"}]}}
        a {"type":"run/end","data":{"own":true,"reason":"completed"}}
        p {"type":"run/end","data":{"own":true,"reason":"completed"}}
        ---
        p2 {"type":"run/claim"}
        b {"type":"run/claim","data":{"within":"p2"}}
        b {"type":"RUN_STARTED","threadId":"t","runId":"r2"}
        b {"type":"TEXT_MESSAGE_START","messageId":"m","role":"assistant"}
        b {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"Done"}
        b {"type":"TEXT_MESSAGE_END","messageId":"m"}
        b {"type":"RUN_FINISHED","threadId":"t","runId":"r2"}
        b {"type":"run/end","data":{"own":true,"reason":"completed"}}
        p2 {"type":"run/end","data":{"own":true,"reason":"completed"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        waiting: > u1 | a: q? pending | [blocked]
        idle: > u1 | a: q? resolved | [blocked] | b: Done | [completed]
    "#]],
    );
}

#[test]
fn a_lane_whose_parent_holds_no_claim_ends_its_turn() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"u1"}}
        p {"type":"run/end","data":{"own":true,"reason":"completed"}}
        a {"type":"run/claim","data":{"within":"p"}}
        a {"type":"start","messageId":"m"}
        a {"type":"text-delta","id":"0","delta":"Late"}
        a {"type":"finish"}
        a {"type":"run/end","data":{"own":true,"reason":"completed"}}
        ---
        b {"type":"run/claim","data":{"within":"nobody"}}
        b {"type":"start","messageId":"m2"}
        b {"type":"text-delta","id":"0","delta":"Alone"}
        b {"type":"finish"}
        b {"type":"run/end","data":{"own":true,"reason":"completed"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > u1 | a: Late | [completed]
        idle: > u1 | a: Late | [completed] | b: Alone | [completed]
    "#]],
    );
}

#[test]
fn a_lane_that_begins_its_parents_turn_stops_no_lane() {
    let log = r#"
        a {"type":"run/claim","data":{"within":"p"}}
        a {"type":"turn/start"}
        a {"type":"turn/end"}
        a {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"Outside"}}}
        p {"type":"start"}
        p {"type":"finish"}
        b {"type":"run/claim","data":{"within":"p"}}
        b {"type":"start"}
        b {"type":"text-delta","id":"0","delta":"Inside"}
        b {"type":"finish"}"#;
    check_writers(
        log,
        expect![[r#"
        idle: [completed] | Outside | [completed] | b: Inside | [completed]
    "#]],
    );
}
