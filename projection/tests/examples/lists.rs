//! AG-UI's whole lists of messages: snapshots, and the request that a run echoes.

use expect_test::expect;

use crate::{check_rows, check_story, check_targets};

#[test]
fn a_changed_prompt_in_a_request_is_an_edit() {
    let log = r#"
        {"type":"RUN_STARTED","input":{"messages":[{"id":"u1","role":"user","content":"One"}]}}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"First"}
        {"type":"RUN_FINISHED"}
        {"type":"RUN_STARTED","input":{"messages":[{"id":"u1","role":"user","content":"One"},{"id":"m1","role":"assistant","content":"First"},{"id":"u2","role":"user","content":"Two"}]}}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","delta":"Second"}
        {"type":"RUN_FINISHED"}
        ---
        {"type":"RUN_STARTED","input":{"messages":[{"id":"u1","role":"user","content":"Edited"}]}}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m3","delta":"Third"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | First | [completed] | > Two | Second | [completed]
        running: > Edited | Third streaming
    "#]],
    );
}

#[test]
fn what_belonged_only_to_dropped_messages_goes_with_them() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"RUN_STARTED"}
        {"type":"REASONING_MESSAGE_CHUNK","messageId":"k1","delta":"Old"}
        {"type":"CUSTOM","name":"beep","value":1}
        {"type":"SUBAGENT_STARTED","subagentRunId":"s","name":"Scout"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}","parentMessageId":"m1"}
        {"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"q1","toolCallId":"c1"},{"id":"q2"}]}}
        ---
        {"type":"RUN_STARTED"}
        {"type":"REASONING_MESSAGE_CHUNK","messageId":"k2","delta":"New"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","delta":"Again"}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One"},{"id":"m2","role":"assistant","content":"Again"}]}
        {"type":"RUN_FINISHED"}
        ---
        {"type":"MESSAGES_SNAPSHOT","messages":[]}
    "#;
    check_story(
        log,
        expect![[r#"
        waiting: > One | (Old) | beep=1 | subagent | rm({}) awaiting-approval | q1? pending | q2? pending | [blocked]
        idle: > One | (New) | Again | [completed]
        idle:
    "#]],
    );
}

#[test]
fn a_logged_prompt_goes_with_its_failure_when_the_thread_is_cleared() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"RUN_STARTED"}
        {"type":"RUN_ERROR","message":"Lost"}
        ---
        {"type":"MESSAGES_SNAPSHOT","messages":[]}
    "#;
    check_story(
        log,
        expect![[r#"
        failed: > One | ! Lost | [error]
        idle:
    "#]],
    );
}

#[test]
fn a_snapshot_keeps_the_prompt_under_way_and_those_that_it_never_lists() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"First"}
        {"type":"RUN_FINISHED"}
        {"type":"user/message","data":{"id":"u2","content":"Two"}}
        {"type":"RUN_STARTED"}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"m1","role":"assistant","content":"First"}]}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One"},{"id":"m1","role":"assistant","content":"First"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > One | First | [completed] | > Two
    "#]],
    );
}

#[test]
fn a_snapshot_neither_removes_nor_shortens_what_is_streaming() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_START","messageId":"m1"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m1","delta":"It is "}
        {"type":"TOOL_CALL_START","toolCallId":"c1","toolCallName":"ls"}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One"}]}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One"},{"id":"m1","role":"assistant","content":"It"}]}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m1","delta":"damp"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > One | It is damp streaming | ls() preparing
    "#]],
    );
}

#[test]
fn chunks_that_a_snapshot_leaves_out_stay_only_if_they_go_on() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"It is "}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One"}]}
        {"type":"TEXT_MESSAGE_CHUNK","delta":"damp"}
        {"type":"RUN_FINISHED"}
        ---
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"draft","delta":"Dry"}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One"},{"id":"m1","role":"assistant","content":"It is damp"},{"id":"final","role":"assistant","content":"Dry"}]}
        {"type":"RUN_FINISHED"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | It is damp | [completed]
        idle: > One | It is damp | [completed] | Dry | [completed]
    "#]],
    );
}

#[test]
fn messages_that_share_an_id_all_stay_however_often_they_are_listed() {
    let log = r#"
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"x","role":"user","content":"One"},{"id":"x","role":"assistant","content":"First"},{"id":"x","role":"user","content":"Two"},{"id":"x","role":"assistant","content":"Second"}]}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"x","role":"user","content":"One"},{"id":"x","role":"assistant","content":"First"},{"id":"x","role":"user","content":"Two"},{"id":"x","role":"assistant","content":"Second"}]}
        ---
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"x","role":"user","content":"Two"},{"id":"x","role":"assistant","content":"Second"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | First | > Two | Second
        idle: > Two | Second
    "#]],
    );
}

#[test]
fn a_snapshot_leaves_text_on_both_sides_of_its_call() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m","delta":"Before."}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}","parentMessageId":"m"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c1","content":"ok"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m","delta":"After"}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One"},{"id":"m","role":"assistant","content":"Before.After.","toolCalls":[{"id":"c1","function":{"name":"rm","arguments":"{}"}}]},{"id":"tc1","role":"tool","toolCallId":"c1","content":"ok"}]}
        ---
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One"},{"id":"m","role":"assistant","content":"Rewritten.","toolCalls":[{"id":"c1","function":{"name":"rm","arguments":"{}"}}]},{"id":"tc1","role":"tool","toolCallId":"c1","content":"ok"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > One | Before. | rm({}) completed | After.
        running: > One | rm({}) completed | Rewritten.
    "#]],
    );
}

#[test]
fn a_subagents_rows_stay_above_its_parents_answer_whether_they_streamed_or_not() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}","parentMessageId":"m1"}
        {"type":"SUBAGENT_STARTED","subagentRunId":"s","parentToolCallId":"c1"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"s1","delta":"Found","subagentRunId":"s"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c1","content":"ok"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","delta":"Answer"}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One"},{"id":"m1","role":"assistant","toolCalls":[{"id":"c1","function":{"name":"rm","arguments":"{}"}}]},{"id":"tc1","role":"tool","toolCallId":"c1","content":"ok"},{"id":"m2","role":"assistant","content":"Answer"},{"id":"s1","role":"assistant","content":"Found","subagentRunId":"s"},{"id":"s2","role":"assistant","content":"More","subagentRunId":"s"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > One | rm({}) completed | subagent | Found | More | Answer
    "#]],
    );
}

#[test]
fn a_listed_call_that_no_run_can_report_on_is_not_running() {
    let log = r#"
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One"},{"id":"m1","role":"assistant","toolCalls":[{"id":"c1","function":{"name":"rm","arguments":"{}"}},{"id":"c2","function":{"name":"rm","arguments":"{}"}}]},{"id":"tc2","role":"tool","toolCallId":"c2","content":"ok"}]}
        ---
        {"type":"RUN_STARTED","input":{"messages":[{"id":"u1","role":"user","content":"One"},{"id":"m2","role":"assistant","toolCalls":[{"id":"c3","function":{"name":"rm","arguments":"{}"}}]},{"id":"u2","role":"user","content":"Two"}]}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | rm({}) interrupted | rm({}) completed
        running: > One | rm({}) interrupted | rm({}) completed | rm({}) interrupted | > Two
    "#]],
    );
}

#[test]
fn a_run_that_streams_its_requests_prompt_shows_it_once() {
    let log = r#"
        {"type":"RUN_STARTED","input":{"messages":[{"id":"u1","role":"user","content":"One"}]}}
        {"type":"TEXT_MESSAGE_START","messageId":"u1","role":"user"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"u1","delta":"One"}
        {"type":"TEXT_MESSAGE_END","messageId":"u1"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"First"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > One | First streaming
    "#]],
    );
}

#[test]
fn a_request_sets_the_state() {
    let log = r#"
        {"type":"RUN_STARTED","input":{"state":{"n":1}}}
        {"type":"STATE_DELTA","delta":[{"op":"replace","path":"/n","value":2}]}
        {"type":"RUN_STARTED","input":{"state":null}}
        {"type":"RUN_STARTED","input":{"state":{"n":3}}}
    "#;
    check_targets(
        "state",
        log,
        expect![[r#"
        1 put state:session {"value":{"n":1}}
        2 set state:session /data/value/n 2
        4 set state:session /data/value/n 3
    "#]],
    );
}

#[test]
fn a_message_keeps_its_speakers_name() {
    let log = r#"
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One","name":"Ada"},{"id":"s","role":"system","content":"Be brief","name":"Policy"}]}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"First","name":"Planner"}
    "#;
    check_rows(
        log,
        expect![[r#"
        user {"text":"One","name":"Ada"}
        context {"text":"Be brief","source":"system","name":"Policy"}
        assistant {"status":"streaming","blocks":[{"type":"text","text":"First"}],"name":"Planner"}
    "#]],
    );
}
