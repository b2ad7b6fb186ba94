//! What is particular to AG-UI.

use expect_test::expect;

use crate::{check, check_rows, check_targets};

#[test]
fn a_snapshot_puts_the_question_before_its_answer_and_resends_nothing() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"Four"}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"2+2?"},{"id":"m1","role":"assistant","content":"Four"}]}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"m1","role":"assistant","content":"Four"},{"id":"u1","role":"user","content":"2+2?"}]}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"2+2?"}]}
    "#;
    check(
        log,
        expect![[r#"
        2 put assistant:m1 {"status":"streaming","blocks":[{"type":"text","text":"Four"}]}
        3 set assistant:m1 /data/status "complete"
        3 put user:u1 {"text":"2+2?"}
        4 set assistant:m1 /anchorSeq 16384
        5 remove assistant:m1
    "#]],
    );
}

#[test]
fn a_message_that_changes_role_has_one_node() {
    let log = r#"
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"m1","role":"user","content":"Be brief"}]}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"m1","role":"system","content":"Be brief"}]}
    "#;
    check_rows(
        log,
        expect![[r#"
        context {"text":"Be brief","source":"system"}
    "#]],
    );
}

#[test]
fn a_chunk_of_another_kind_ends_the_open_one() {
    let log = r#"
        {"type":"REASONING_MESSAGE_CHUNK","messageId":"r1","delta":"Hm"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"ls","delta":"{"}
        {"type":"TOOL_CALL_CHUNK","delta":"}"}
        {"type":"CUSTOM","name":"beep","value":1}
    "#;
    check(
        log,
        expect![[r#"
        1 put assistant:r1 {"status":"streaming","blocks":[{"type":"reasoning","text":"Hm"}]}
        2 set assistant:r1 /data/status "complete"
        2 put tool:c1 {"callId":"c1","name":"ls","arguments":"{","status":"preparing","subCalls":[]}
        3 append tool:c1 /data/arguments "}"
        4 set tool:c1 /data/status "running"
        4 put custom:~403 labelled "beep" {"name":"beep","value":1}
    "#]],
    );
}

#[test]
fn an_interrupted_call_is_one_card_across_two_runs() {
    let log = r#"
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}"}
        {"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"q1","reason":"tool_call","toolCallId":"c1"}]}}
        {"type":"RUN_STARTED","input":{"resume":[{"interruptId":"q1","status":"resolved","payload":{"approved":true}}]}}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}"}
        {"type":"TOOL_CALL_RESULT","messageId":"t1","toolCallId":"c1","content":"Gone"}
    "#;
    check(
        log,
        expect![[r#"
        1 put tool:c1 {"callId":"c1","name":"rm","arguments":"{}","status":"preparing","subCalls":[]}
        2 set tool:c1 /data/status "awaiting-approval"
        2 put approval:q1 {"status":"pending","callId":"c1","toolName":"rm","reason":"tool_call"}
        2 put turn:1 {"reason":"blocked"}
        3 set tool:c1 /data/status "running"
        3 set approval:q1 /data/status "approved"
        5 set tool:c1 /data/status "completed"
        5 set tool:c1 /data/result {"text":"Gone"}
    "#]],
    );
}

#[test]
fn the_next_run_resolves_a_langgraph_interrupt() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"CUSTOM","name":"on_interrupt","value":"Go on?"}
        {"type":"RUN_FINISHED"}
        {"type":"RUN_STARTED"}
    "#;
    check_rows(
        log,
        expect![[r#"
            approval {"status":"resolved","reason":"Go on?","details":"Go on?"}
        "#]],
    );
}

#[test]
fn pydantic_ai_marks_a_result_as_failed_afterwards() {
    let log = r#"
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"ls"}
        {"type":"TOOL_CALL_RESULT","messageId":"t1","toolCallId":"c1","content":"No such folder"}
        {"type":"REASONING_ENCRYPTED_VALUE","entityId":"t1","encryptedValue":"{\"pydantic_ai\":{\"outcome\":\"failed\"}}"}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c1","name":"ls","arguments":"","status":"failed","result":{"text":"No such folder"},"subCalls":[]}
    "#]],
    );
}

#[test]
fn a_subagents_nodes_name_it() {
    let log = r#"
        {"type":"SUBAGENT_STARTED","subagentRunId":"a1","name":"Lead"}
        {"type":"SUBAGENT_STARTED","subagentRunId":"a2","name":"Scout","parentSubagentRunId":"a1"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"Found","subagentRunId":"a2"}
        {"type":"SUBAGENT_FINISHED","subagentRunId":"a2"}
        {"type":"SUBAGENT_ERROR","subagentRunId":"a1","message":"Lost"}
    "#;
    check(
        log,
        expect![[r#"
        1 put subagent:a1 {"name":"Lead","status":"running"}
        2 put subagent:a2 by "a1" {"name":"Scout","status":"running"}
        3 put assistant:m1 by "a2" {"status":"streaming","blocks":[{"type":"text","text":"Found"}]}
        4 set subagent:a2 /data/status "completed"
        4 set assistant:m1 /data/status "complete"
        5 set subagent:a1 /data/status "failed"
        5 set subagent:a1 /data/error "Lost"
    "#]],
    );
}

#[test]
fn an_activity_is_patched_in_place() {
    let log = r#"
        {"type":"ACTIVITY_SNAPSHOT","messageId":"p1","activityType":"search","content":{"hits":[]}}
        {"type":"ACTIVITY_DELTA","messageId":"p1","activityType":"search","patch":[{"op":"add","path":"/hits/-","value":"a"}]}
        {"type":"ACTIVITY_SNAPSHOT","messageId":"p1","activityType":"search","content":{},"replace":false}
    "#;
    check(
        log,
        expect![[r#"
        1 put custom:p1 labelled "search" {"name":"search","value":{"hits":[]}}
        2 set custom:p1 /data/value/hits/0 "a"
    "#]],
    );
}

#[test]
fn a_small_patch_to_the_state_is_a_small_frame() {
    let log = r#"
        {"type":"STATE_SNAPSHOT","snapshot":{"draft":"Dear","to":{"a/b":1},"tags":["x"]}}
        {"type":"STATE_DELTA","delta":[{"op":"replace","path":"/draft","value":"Dear all"},{"op":"shuffle"}]}
        {"type":"STATE_DELTA","delta":[{"op":"copy","from":"/tags/0","path":"/to/a~1b"}]}
        {"type":"STATE_DELTA","delta":[{"op":"remove","path":"/tags/0"}]}
    "#;
    check_targets(
        "state",
        log,
        expect![[r#"
        1 put state:session {"value":{"draft":"Dear","to":{"a/b":1},"tags":["x"]}}
        2 append state:session /data/value/draft " all"
        3 set state:session /data/value/to/a~1b "x"
        4 set state:session /data/value/tags []
    "#]],
    );
}

#[test]
fn the_last_good_state_survives_a_bad_patch_and_a_bad_line() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"STATE_SNAPSHOT","snapshot":{"n":1}}
        {"type":"STATE_DELTA","delta":[{"op":"replace","path":"/n","value":2},{"op":"replace","path":"/missing","value":3}]}
        Traceback (most recent call last):
        {"type":"RUN_FINISHED"}
    "#;
    check_targets(
        "chat,state",
        log,
        expect![[r#"
            2 put state:session {"value":{"n":1}}
            3 set state:session /data/rejectedPatches 1
            4 set state:session /data/incomplete true
            4 put notice:bad:3 {"code":"bad-event","text":"Skipped line 4: it is not JSON.","count":1}
            5 put turn:1 {"reason":"completed"}
        "#]],
    );
}

#[test]
fn a_question_goes_before_all_of_its_run_even_if_nothing_listed_has_streamed() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"REASONING_MESSAGE_START","messageId":"r"}
        {"type":"REASONING_MESSAGE_CONTENT","messageId":"r","delta":"think"}
        {"type":"REASONING_MESSAGE_END","messageId":"r"}
        {"type":"TEXT_MESSAGE_START","messageId":"run-1"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"run-1","delta":"Answer"}
        {"type":"TEXT_MESSAGE_END","messageId":"run-1"}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u","role":"user","content":"Q"},{"id":"final-1","role":"assistant","content":"Answer"}]}
        {"type":"RUN_FINISHED"}
    "#;
    check_rows(
        log,
        expect![[r#"
        user {"text":"Q"}
        assistant {"status":"complete","blocks":[{"type":"reasoning","text":"think"}]}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Answer"}]}
    "#]],
    );
}

#[test]
fn a_nameless_chunk_continues_its_call_after_another_has_come_between() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"f","delta":"{\"a\""}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c2","toolCallName":"g","delta":"{}"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","delta":":1}"}
        {"type":"RUN_FINISHED"}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c1","name":"f","arguments":"{\"a\":1}","status":"running","subCalls":[]}
        tool {"callId":"c2","name":"g","arguments":"{}","status":"running","subCalls":[]}
    "#]],
    );
}

#[test]
fn a_call_whose_approval_is_cancelled_does_not_outlast_the_next_run() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_START","toolCallId":"c1","toolCallName":"rm"}
        {"type":"TOOL_CALL_ARGS","toolCallId":"c1","delta":"{}"}
        {"type":"TOOL_CALL_END","toolCallId":"c1"}
        {"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"i1","reason":"tool_call","toolCallId":"c1"}]}}
        {"type":"RUN_STARTED","input":{"resume":[{"interruptId":"i1","status":"cancelled"}]}}
        {"type":"TEXT_MESSAGE_START","messageId":"m"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"Not deleting."}
        {"type":"TEXT_MESSAGE_END","messageId":"m"}
        {"type":"RUN_FINISHED"}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c1","name":"rm","arguments":"{}","status":"interrupted","subCalls":[]}
        approval {"status":"cancelled","callId":"c1","toolName":"rm","reason":"tool_call"}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Not deleting."}]}
    "#]],
    );
}

#[test]
fn an_answer_logged_after_the_next_run_has_begun_still_counts() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_START","toolCallId":"c1","toolCallName":"rm"}
        {"type":"TOOL_CALL_ARGS","toolCallId":"c1","delta":"{}"}
        {"type":"TOOL_CALL_END","toolCallId":"c1"}
        {"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"i1","reason":"tool_call","toolCallId":"c1"}]}}
        {"type":"RUN_STARTED"}
        {"type":"approval/decided","data":{"callId":"c1","outcome":"rejected"}}
        {"type":"TEXT_MESSAGE_START","messageId":"m"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"No"}
        {"type":"TEXT_MESSAGE_END","messageId":"m"}
        {"type":"RUN_FINISHED"}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c1","name":"rm","arguments":"{}","status":"denied","subCalls":[]}
        approval {"status":"denied","callId":"c1","toolName":"rm","reason":"tool_call"}
        assistant {"status":"complete","blocks":[{"type":"text","text":"No"}]}
    "#]],
    );
}

#[test]
fn pydantics_outcome_says_how_an_approval_was_answered() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_START","toolCallId":"c1","toolCallName":"rm"}
        {"type":"TOOL_CALL_ARGS","toolCallId":"c1","delta":"{}"}
        {"type":"TOOL_CALL_END","toolCallId":"c1"}
        {"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"i1","reason":"tool_call","toolCallId":"c1"}]}}
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_RESULT","messageId":"rc1","toolCallId":"c1","content":"denied"}
        {"type":"REASONING_ENCRYPTED_VALUE","subtype":"message","entityId":"rc1","encryptedValue":"{\"pydantic_ai\":{\"outcome\":\"denied\"}}"}
        {"type":"RUN_FINISHED"}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c1","name":"rm","arguments":"{}","status":"denied","result":{"text":"denied"},"subCalls":[]}
        approval {"status":"denied","callId":"c1","toolName":"rm","reason":"tool_call"}
    "#]],
    );
}

#[test]
fn an_interrupt_of_a_run_that_was_cut_off_asks_nothing() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"CUSTOM","name":"on_interrupt","value":"old?"}
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_START","messageId":"a"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"a","delta":"A"}
        {"type":"TEXT_MESSAGE_END","messageId":"a"}
        {"type":"RUN_FINISHED"}
    "#;
    check_rows(
        log,
        expect![[r#"
        assistant {"status":"complete","blocks":[{"type":"text","text":"A"}]}
    "#]],
    );
}

#[test]
fn a_subagent_that_fails_leaves_nothing_open() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"SUBAGENT_STARTED","subagentRunId":"s","name":"n"}
        {"type":"TOOL_CALL_START","toolCallId":"c1","toolCallName":"f","subagentRunId":"s"}
        {"type":"TOOL_CALL_ARGS","toolCallId":"c1","delta":"{}","subagentRunId":"s"}
        {"type":"TOOL_CALL_END","toolCallId":"c1","subagentRunId":"s"}
        {"type":"TEXT_MESSAGE_START","messageId":"m","subagentRunId":"s"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"par","subagentRunId":"s"}
        {"type":"SUBAGENT_ERROR","subagentRunId":"s","message":"boom"}
        {"type":"TEXT_MESSAGE_START","messageId":"a"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"a","delta":"Sorry"}
        {"type":"TEXT_MESSAGE_END","messageId":"a"}
        {"type":"RUN_FINISHED"}
    "#;
    check_rows(
        log,
        expect![[r#"
        subagent {"name":"n","status":"failed","error":"boom"}
        tool {"callId":"c1","name":"f","arguments":"{}","status":"interrupted","subCalls":[]}
        assistant {"status":"interrupted","blocks":[{"type":"text","text":"par"}]}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Sorry"}]}
    "#]],
    );
}

#[test]
fn only_the_calls_listed_as_pending_wait_for_the_client() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_START","toolCallId":"c1","toolCallName":"f"}
        {"type":"TOOL_CALL_ARGS","toolCallId":"c1","delta":"{}"}
        {"type":"TOOL_CALL_END","toolCallId":"c1"}
        {"type":"TOOL_CALL_START","toolCallId":"c2","toolCallName":"f"}
        {"type":"TOOL_CALL_ARGS","toolCallId":"c2","delta":"{}"}
        {"type":"TOOL_CALL_END","toolCallId":"c2"}
        {"type":"RUN_FINISHED","outcome":{"type":"success","pendingToolCallIds":["c2"]}}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c1","name":"f","arguments":"{}","status":"interrupted","subCalls":[]}
        tool {"callId":"c2","name":"f","arguments":"{}","status":"running","subCalls":[]}
    "#]],
    );
}

#[test]
fn unknown_parts_of_a_message_are_not_shown_as_text() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u","role":"user","content":[]},{"id":"a","role":"assistant","content":[{"type":"thinking","thinking":"SECRET"}]}]}
        {"type":"RUN_FINISHED"}
    "#;
    check_rows(
        log,
        expect![[r#"
        user {"text":""}
    "#]],
    );
}
