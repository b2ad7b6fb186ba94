//! What is particular to Claude Code's live output.

use expect_test::expect;

use crate::{check_rows, check_story, data_of, fold_of, lines};

#[test]
fn a_block_that_was_streamed_and_a_prompt_that_is_echoed_show_once() {
    let log = r#"
        {"type":"user","message":{"role":"user","content":"Hi"}}
        {"type":"system","subtype":"init","model":"claude"}
        {"type":"user","message":{"role":"user","content":"Hi"},"isReplay":true,"uuid":"u1"}
        {"type":"stream_event","event":{"type":"message_start","message":{"id":"m1"}}}
        {"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"text":"Hel"}}}
        ---
        {"type":"assistant","message":{"role":"assistant","id":"m1","content":"Hello"}}
        {"type":"stream_event","event":{"type":"content_block_stop","index":0}}
        {"type":"stream_event","event":{"type":"message_stop"}}
        {"type":"result","subtype":"success","is_error":false,"result":"Hello","usage":{"input_tokens":3,"output_tokens":8},"modelUsage":{"claude":{"contextWindow":1000}}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > Hi | Hel streaming
        idle: > Hi | Hello | [completed]
    "#]],
    );
    expect![[r#"{"turns":1,"steps":1,"toolCalls":0,"retries":0,"tokens":{"inputTokens":3,"outputTokens":8,"cacheReadTokens":0,"cacheWriteTokens":0,"reasoningTokens":0},"contextWindow":1000}"#]].assert_eq(&data_of(&fold_of(lines(log)), "usage").to_string());
}

#[test]
fn a_permission_is_settled_by_its_answer_its_cancel_or_its_calls_result() {
    let log = r#"
        {"type":"system","subtype":"init","model":"claude"}
        {"type":"assistant","message":{"role":"assistant","id":"m1","content":[{"type":"tool_use","id":"c1","name":"Bash","input":{}}]}}
        {"type":"control_request","request_id":"q1","request":{"subtype":"can_use_tool","tool_name":"Bash","tool_use_id":"c1"}}
        {"type":"assistant","message":{"role":"assistant","id":"m1","content":[{"type":"tool_use","id":"c2","name":"Bash","input":{}}]}}
        {"type":"control_request","request_id":"q2","request":{"subtype":"can_use_tool","tool_name":"Bash","tool_use_id":"c2"}}
        {"type":"assistant","message":{"role":"assistant","id":"m1","content":[{"type":"tool_use","id":"c3","name":"Bash","input":{}}]}}
        {"type":"control_request","request_id":"q3","request":{"subtype":"can_use_tool","tool_name":"Bash","tool_use_id":"c3"}}
        ---
        {"type":"control_response","response":{"request_id":"q1","response":{"behavior":"deny"}}}
        {"type":"control_cancel_request","request_id":"q2"}
        {"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"No","is_error":true},{"type":"tool_result","tool_use_id":"c3","content":"Done"}]}}
        {"type":"assistant","message":{"role":"assistant","id":"m2","content":[{"type":"tool_use","id":"c4","name":"Bash","input":{}}]}}
        {"type":"system","subtype":"permission_denied","tool_use_id":"c4","message":"A rule"}
        {"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c4","content":"No","is_error":true}]}}
        {"type":"result","subtype":"success","is_error":false}
    "#;
    check_story(
        log,
        expect![[r#"
        waiting: Bash({}) awaiting-approval | q1? pending | Bash({}) awaiting-approval | q2? pending | Bash({}) awaiting-approval | q3? pending
        idle: Bash({}) denied | q1? denied | Bash({}) interrupted | q2? cancelled | Bash({}) completed | q3? approved | Bash({}) denied | [completed]
    "#]],
    );
}

#[test]
fn a_retry_takes_back_what_was_half_written_and_a_failure_shows_once() {
    let log = r#"
        {"type":"system","subtype":"init","model":"claude"}
        {"type":"stream_event","event":{"type":"message_start","message":{"id":"m1"}}}
        {"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"text":"Hal"}}}
        {"type":"system","subtype":"api_retry","attempt":1,"error":"overloaded","error_status":529}
        {"type":"assistant","message":{"role":"assistant","id":"m2","content":"Whole"}}
        {"type":"assistant","message":{"role":"assistant","id":"m3","content":"Limit reached"},"error":"rate_limit"}
        {"type":"result","subtype":"success","is_error":true,"result":"Limit reached"}
    "#;
    check_rows(
        log,
        expect![[r#"
        retry {"attempt":1,"status":"started","message":"overloaded (529)"}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Whole"}]}
        notice {"code":"error","text":"Limit reached","errorCode":"rate_limit"}
    "#]],
    );
}

#[test]
fn an_interruption_aborts_the_turn_once() {
    let log = r#"
        {"type":"system","subtype":"init","model":"claude"}
        {"type":"assistant","message":{"role":"assistant","id":"m1","content":"Hal"},"aborted":true}
        {"type":"user","message":{"role":"user","content":"[Request interrupted by user]"}}
        {"type":"result","subtype":"success","is_error":true,"terminal_reason":"aborted_streaming"}
        ---
        {"type":"system","subtype":"init","model":"claude"}
        {"type":"assistant","message":{"role":"assistant","id":"m2","content":"Stop"}}
        {"type":"run/end","data":{"reason":"aborted"}}
        {"type":"assistant","message":{"role":"assistant","id":"m2","content":[{"type":"tool_use","id":"c1","name":"Bash","input":{}}]}}
        {"type":"result","subtype":"success","is_error":false}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Hal interrupted | [aborted]
        idle: Hal interrupted | [aborted] | Stop | [aborted] | Bash({}) interrupted
    "#]],
    );
}

#[test]
fn a_subagent_in_the_background_outlasts_its_turn() {
    let log = r#"
        {"type":"system","subtype":"init","model":"claude"}
        {"type":"assistant","message":{"role":"assistant","id":"m1","content":[{"type":"tool_use","id":"c1","name":"Agent","input":{"subagent_type":"Explore"}}]}}
        {"type":"system","subtype":"task_started","task_id":"t1","tool_use_id":"c1","task_type":"local_agent","is_backgrounded":true}
        {"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"Launched"}]}}
        {"type":"user","message":{"role":"user","content":"Look"},"parent_tool_use_id":"c1"}
        {"type":"assistant","message":{"role":"assistant","id":"s1","content":[{"type":"tool_use","id":"c2","name":"Read","input":{}}]},"parent_tool_use_id":"c1"}
        {"type":"result","subtype":"success","is_error":false}
        ---
        {"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c2","content":"Text"}]},"parent_tool_use_id":"c1"}
        {"type":"assistant","message":{"role":"assistant","id":"s2","content":"Found"},"parent_tool_use_id":"c1"}
        {"type":"system","subtype":"task_notification","task_id":"t1","status":"completed"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Agent({"subagent_type":"Explore"}) completed | subagent | context | Read({}) running | [completed]
        idle: Agent({"subagent_type":"Explore"}) completed | subagent | context | Read({}) completed | [completed] | Found
    "#]],
    );
    expect![[r#"{"name":"Explore","status":"completed","callId":"c1"}"#]]
        .assert_eq(&data_of(&fold_of(lines(log)), "subagent").to_string());
}

#[test]
fn tasks_are_edited_one_at_a_time_once_each_edit_has_succeeded() {
    let log = r#"
        {"type":"system","subtype":"init","model":"claude"}
        {"type":"assistant","message":{"role":"assistant","id":"m1","content":[{"type":"tool_use","id":"c1","name":"TaskCreate","input":{"subject":"Read"}},{"type":"tool_use","id":"c2","name":"TaskCreate","input":{"subject":"Fix"}}]}}
        {"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"Made"}]},"tool_use_result":{"task":{"id":"1"}}}
        {"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c2","content":"Task #2 created"}]}}
        {"type":"assistant","message":{"role":"assistant","id":"m2","content":[{"type":"tool_use","id":"c3","name":"TaskUpdate","input":{"taskId":"2","status":"in_progress"}},{"type":"tool_use","id":"c4","name":"TaskUpdate","input":{"taskId":"1","status":"deleted"}}]}}
        {"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c3","content":"Done"},{"type":"tool_result","tool_use_id":"c4","content":"No","is_error":true}]}}
    "#;

    expect![[
        r#"{"items":[{"text":"Read","status":"pending"},{"text":"Fix","status":"in-progress"}]}"#
    ]]
    .assert_eq(&data_of(&fold_of(lines(log)), "plan").to_string());
}

#[test]
fn a_result_with_nothing_else_of_its_turn_shows_its_text() {
    let log = r#"
        {"type":"result","subtype":"success","is_error":false,"result":"Hello"}
        ---
        {"type":"result","subtype":"error_max_turns","is_error":true,"errors":["Too many turns"]}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Hello | [completed]
        failed: Hello | [completed] | ! Too many turns | [error]
    "#]],
    );
}

#[test]
fn a_deferred_call_waits_for_the_session_to_be_resumed() {
    let log = r#"
        {"type":"system","subtype":"init","model":"claude"}
        {"type":"assistant","uuid":"1","message":{"role":"assistant","id":"m1","content":[{"type":"tool_use","id":"c1","name":"Bash","input":{}}]}}
        {"type":"result","subtype":"success","is_error":false,"stop_reason":"tool_deferred","deferred_tool_use":{"id":"c1"}}
        ---
        {"type":"system","subtype":"init","model":"claude"}
        {"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"Ran"}]}}
        {"type":"result","subtype":"success","is_error":false}
        ---
        {"type":"result","subtype":"success","is_error":false,"deferred_tool_use":{"id":"c2","name":"Read","input":{"n":1}}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Bash({}) running | [completed]
        idle: Bash({}) completed | [completed] | [completed]
        idle: Bash({}) completed | [completed] | [completed] | Read({"n":1}) running | [completed]
    "#]],
    );
}

#[test]
fn lines_that_are_taken_back_go_and_the_rest_of_their_message_stays() {
    let log = r#"
        {"type":"system","subtype":"init","model":"claude"}
        {"type":"stream_event","event":{"type":"message_start","message":{"id":"m1"}}}
        {"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"text":"Kept"}}}
        {"type":"assistant","uuid":"1","message":{"role":"assistant","id":"m1","content":"Kept"}}
        {"type":"stream_event","event":{"type":"content_block_delta","index":1,"delta":{"text":"Refused"}}}
        {"type":"assistant","uuid":"2","message":{"role":"assistant","id":"m1","content":"Refused"}}
        {"type":"assistant","uuid":"3","message":{"role":"assistant","id":"m1","content":[{"type":"tool_use","id":"c1","name":"Task","input":{}}]}}
        {"type":"stream_event","event":{"type":"message_stop"}}
        ---
        {"type":"assistant","uuid":"5","message":{"role":"assistant","id":"m2","content":"Instead"},"supersedes":["2","unknown"]}
        ---
        {"type":"system","subtype":"model_refusal_fallback","retracted_message_uuids":["2","3"]}
        {"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"Late"}]}}
        {"type":"system","subtype":"informational","content":"A hook has stopped"}
        {"type":"result","subtype":"success","is_error":false}
    "#;
    check_story(
        log,
        expect![[r#"
        running: Kept Refused | Task({}) running | subagent
        running: Kept | Task({}) running | subagent | Instead
        idle: Kept | subagent | Instead | ! A hook has stopped | [completed]
    "#]],
    );
}

#[test]
fn a_prompts_notes_show_once_and_go_with_it() {
    let log = r#"
        {"type":"user","message":{"role":"user","content":"<ide_opened_file>a.rs</ide_opened_file>Fix it"},"uuid":"u1"}
        {"type":"system","subtype":"init","model":"claude"}
        {"type":"user","message":{"role":"user","content":"<ide_opened_file>a.rs</ide_opened_file>Fix it"},"uuid":"u1","isReplay":true}
        {"type":"assistant","uuid":"1","message":{"role":"assistant","id":"m1","content":"Fixed"}}
        {"type":"result","subtype":"success","is_error":false}
        ---
        {"type":"chat/delete","data":{"id":"u1"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > Fix it | context | Fixed | [completed]
        idle: Fixed | [completed]
    "#]],
    );
}
