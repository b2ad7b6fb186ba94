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
        approval {"status":"resolved","reason":"Go on?"}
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
        4 put notice:bad:3 {"code":"bad-event","text":"Skipped line 4: it is not JSON.","count":1}
        5 put turn:1 {"reason":"completed"}
    "#]],
    );
}
