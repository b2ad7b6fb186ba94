//! What is particular to the Agent Client Protocol.

use expect_test::expect;

use crate::{check_rows, check_story, data_of, fold_of, lines};

#[test]
fn an_option_means_what_its_kind_says_and_both_sides_may_use_one_id() {
    let log = r#"
        {"jsonrpc":"2.0","id":1,"method":"session/prompt","params":{"prompt":[{"type":"text","text":"Clean"}]}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"c1","title":"rm -r","kind":"delete"}}}
        {"jsonrpc":"2.0","id":1,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"c1"},"options":[{"optionId":"allow","name":"No","kind":"reject_once"}]}}
        {"jsonrpc":"2.0","id":1,"result":{"outcome":{"outcome":"selected","optionId":"allow"}}}
        {"jsonrpc":"2.0","id":1,"method":"fs/read_text_file"}
        {"jsonrpc":"2.0","id":1,"error":{"code":-32002,"message":"No file"}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Left it"}}}}
        {"jsonrpc":"2.0","id":1,"result":{"stopReason":"end_turn","usage":{"inputTokens":10,"outputTokens":2,"cachedReadTokens":4,"totalTokens":12}}}
    "#;
    check_rows(
        log,
        expect![[r#"
        user {"text":"Clean"}
        tool {"callId":"c1","name":"delete","title":"rm -r","arguments":"","status":"denied","subCalls":[]}
        approval {"status":"denied","callId":"c1","toolName":"delete","details":{"toolCallId":"c1"},"options":[{"id":"allow","name":"No","kind":"reject-once"}]}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Left it"}]}
    "#]],
    );
    expect![[r#"{"inputTokens":6,"outputTokens":2,"cacheReadTokens":4,"cacheWriteTokens":0,"reasoningTokens":0}"#]].assert_eq(&data_of(&fold_of(lines(log)), "turn")["usage"].to_string());
}

#[test]
fn an_update_replaces_fields_and_leaves_the_others() {
    let log = r#"
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"c1","kind":"execute","rawInput":{},"content":[{"type":"content","content":{"type":"text","text":"Lists files"}}]}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"tool_call_update","toolCallId":"c1","name":"sh","rawInput":"ls"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"tool_call_update","toolCallId":"c1","status":"completed","content":[{"type":"content","content":{"type":"text","text":"```a```"}}],"rawOutput":"a"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"c2","kind":"edit","content":[{"type":"diff","path":"a","newText":"b"}]}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"tool_call_update","toolCallId":"c2","rawOutput":{"ok":true}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"tool_call_update","toolCallId":"c2","status":"completed"}}}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c1","name":"sh","arguments":"ls","status":"completed","result":{"text":"a"},"subCalls":[]}
        tool {"callId":"c2","name":"edit","arguments":"[{\"type\":\"diff\",\"path\":\"a\",\"newText\":\"b\"}]","status":"completed","result":{"text":"{\"ok\":true}"},"subCalls":[]}
    "#]],
    );
}

#[test]
fn a_diff_repeats_the_arguments_and_so_is_no_result() {
    let log = r#"
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"c1","rawInput":"b","status":"completed","content":[{"type":"diff","newText":"b"}]}}}
    "#;
    assert!(data_of(&fold_of(lines(log)), "tool")["result"].is_null());
}

#[test]
fn two_sessions_may_ask_about_calls_with_one_id() {
    let log = r#"
        {"jsonrpc":"2.0","id":1,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c1"}}}
        {"jsonrpc":"2.0","id":2,"method":"session/request_permission","params":{"sessionId":"t","toolCall":{"toolCallId":"c1"}}}
        {"jsonrpc":"2.0","id":2,"result":{"outcome":{"outcome":"selected"}}}
    "#;
    check_story(
        log,
        expect![[r#"
        waiting: other() awaiting-approval | 1? pending | subagent | other() running | 2? resolved
    "#]],
    );
}

#[test]
fn the_agents_side_alone_makes_turns_and_settles_approvals() {
    let log = r#"
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"session_info_update","title":"Tidy"}}}
        ---
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"Hm"}}}}
        {"jsonrpc":"2.0","id":0,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"c1"},"options":[{"optionId":"allow","name":"No","kind":"reject_once"}]}}
        ---
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"tool_call_update","toolCallId":"c1","status":"completed"}}}
        {"jsonrpc":"2.0","id":5,"error":{"code":-32601,"message":"No such method"}}
        {"jsonrpc":"2.0","id":3,"result":{"stopReason":"cancelled"}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"c2","kind":"read","status":"in_progress"}}}
    "#;
    check_story(
        log,
        expect![[r#"
        no run:
        waiting: (Hm) | other() awaiting-approval | 0? pending
        idle: (Hm) | other() completed | 0? approved | [aborted] | read() interrupted
    "#]],
    );
}

#[test]
fn a_prompt_that_is_sent_early_waits_for_the_response_to_the_last() {
    let log = r#"
        {"jsonrpc":"2.0","id":1,"method":"session/prompt","params":{"prompt":[{"type":"text","text":"One"}]}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Hal"}}}}
        {"jsonrpc":"2.0","method":"session/cancel"}
        {"jsonrpc":"2.0","id":2,"method":"session/prompt","params":{"prompt":[{"type":"text","text":"Two"}]}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"f"}}}}
        {"jsonrpc":"2.0","id":1,"result":{"stopReason":"end_turn"}}
        ---
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Second"}}}}
        {"jsonrpc":"2.0","id":2,"error":{"code":-32603,"message":"Internal error","data":{"details":"No key"}}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > One | Hal | > Two | f interrupted | [aborted]
        failed: > One | Hal | > Two | f interrupted | [aborted] | Second interrupted | ! Internal error: No key | [error]
    "#]],
    );
}

#[test]
fn a_request_that_was_never_answered_does_not_swallow_a_later_prompts_error() {
    let log = r#"
        {"jsonrpc":"2.0","id":1,"method":"session/prompt","params":{"prompt":[{"type":"text","text":"One"}]}}
        {"jsonrpc":"2.0","id":2,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"c1"},"options":[{"optionId":"allow","name":"No","kind":"reject_once"}]}}
        {"jsonrpc":"2.0","id":1,"result":{"stopReason":"cancelled"}}
        {"jsonrpc":"2.0","id":2,"method":"session/prompt","params":{"prompt":[{"type":"text","text":"Two"}]}}
        {"jsonrpc":"2.0","id":2,"error":{"message":"It broke"}}
    "#;
    check_story(
        log,
        expect![[r#"
        failed: > One | other() interrupted | 2? cancelled | [aborted] | > Two | ! It broke | [error]
    "#]],
    );
}

#[test]
fn history_is_replayed_into_turns_unless_the_log_has_it() {
    let log = r#"
        {"jsonrpc":"2.0","id":1,"method":"session/load","params":{"sessionId":"s"}}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"O"}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"ne"}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"First"}}}}
        {"jsonrpc":"2.0","id":1,"result":null}
        ---
        {"jsonrpc":"2.0","id":1,"method":"session/load","params":{"sessionId":"s"}}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"O"}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"ne"}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"First"}}}}
        {"jsonrpc":"2.0","id":1,"result":null}
        ---
        {"jsonrpc":"2.0","id":2,"method":"session/prompt","params":{"sessionId":"s","prompt":[{"type":"text","text":"Two"}]}}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"Two"}}}}
        {"jsonrpc":"2.0","id":2,"result":{"stopReason":"refusal"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | First | [completed]
        idle: > One | First | [completed]
        idle: > One | First | [completed] | > Two | [blocked]
    "#]],
    );
}

#[test]
fn another_session_never_runs_into_the_conversation() {
    let log = r#"
        {"jsonrpc":"2.0","id":1,"method":"session/prompt","params":{"sessionId":"s","prompt":[{"type":"text","text":"One"}]}}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"subagent_update","sessionId":"t","title":"Scout"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Main"}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"t","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Child"}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":" text"}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"subagent_update","sessionId":"t","state":{"state":"idle"}}}}
        {"jsonrpc":"2.0","id":1,"result":{"stopReason":"end_turn"}}
    "#;
    check_rows(
        log,
        expect![[r#"
        user {"text":"One"}
        subagent {"name":"Scout","status":"completed"}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Main text"}]}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Child"}]}
    "#]],
    );
}

#[test]
fn in_version_two_an_idle_state_ends_the_turn_and_messages_may_be_whole() {
    let log = r#"
        {"jsonrpc":"2.0","id":1,"method":"session/prompt","params":{"prompt":[{"type":"text","text":"One"}]}}
        {"jsonrpc":"2.0","id":1,"result":{"messageId":"u1"}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Hel"},"messageId":"m1"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message","messageId":"m1","content":[{"type":"text","text":"Hello"}]}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"plan_update","plan":{"entries":[{"content":"Greet"}]}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"notice","title":"Slow today"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"compaction_update","compactionId":"k","status":"completed"}}}
        ---
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"state_update","state":"idle","stopReason":"max_tokens"}}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > One | Hello streaming | plan | ! Slow today | compaction
        idle: > One | Hello | plan | ! Slow today | compaction | ! The reply reached the model's output limit. | [max-tokens]
    "#]],
    );
}

#[test]
fn counts_that_are_only_in_a_quota_are_the_turns() {
    let counts = |quota: &str| {
        let end = format!(
            r#"{{"jsonrpc":"2.0","id":1,"result":{{"stopReason":"end_turn","_meta":{{"quota":{quota}}}}}}}"#
        );
        let usage = &data_of(&fold_of([end]), "turn")["usage"];
        ["inputTokens", "outputTokens", "cacheReadTokens"].map(|name| usage[name].as_u64().unwrap())
    };
    let model = r#"{"token_count":{"input_tokens":8,"output_tokens":3}}"#;
    assert_eq!(counts(model), [8, 3, 0]);
    assert_eq!(counts(&format!(r#"{{"model_usage":[{model},{model}]}}"#)), [16, 6, 0]);
    let cached = r#"{"token_count":{"inputTokens":8,"cachedInputTokens":5,"outputTokens":3,"totalTokens":11}}"#;
    assert_eq!(counts(cached), [3, 3, 5]);
}
