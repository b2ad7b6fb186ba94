//! The model's history follows edits and compactions, and keeps runs apart.

use expect_test::expect;

use crate::{check_history, check_history_of, lines, support::*};

#[test]
fn what_is_rewound_deleted_or_retried_is_gone_with_its_signatures() {
    let log = r#"
        {"role":"user","id":"u1","content":"One"}
        {"role":"assistant","id":"m1","content":[{"type":"redacted_thinking","data":"R1"},{"type":"text","text":"1"}]}
        {"role":"user","id":"u2","content":"Two"}
        {"role":"assistant","id":"m2","content":[{"type":"redacted_thinking","data":"R2"},{"type":"text","text":"2"}]}
        {"role":"user","id":"u2","content":"Three"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"Failed"}}}
        {"type":"llm/retry","data":{}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"3"}}}
        {"type":"chat/delete","data":{"id":"m1"}}
    "#;
    check_history(
        "anthropic",
        log,
        expect![[r#"
        anthropic
          {"role":"user","content":"One"}
          {"role":"user","content":"Three"}
          {"role":"assistant","content":[{"type":"text","text":"3"}]}
    "#]],
    );
}

#[test]
fn a_native_compaction_covers_any_vocabulary_and_its_gaps_until_it_is_rewound() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        not JSON
        {"id":"a","choices":[{"delta":{"content":"1"},"finish_reason":"stop"}]}
        {"type":"user/message","data":{"id":"u2","content":"Two"}}
        {"type":"user/message","surfaceOp":{"op":"replace","start":0,"end":2},"data":{"content":"We began to count","source":{"kind":"compact-checkpoint"}}}
    "#;
    let mut fold = fold_of(lines(log));
    check_history_of(
        &fold,
        "openai-chat",
        expect![[r#"
        openai-chat
          {"role":"user","content":"We began to count"}
          {"role":"user","content":"Two"}
    "#]],
    );
    push(&mut fold, r#"{"type":"chat/rewind","data":{"from":"u2"}}"#);
    check_history_of(
        &fold,
        "openai-chat",
        expect![[r#"
        openai-chat, incomplete
          {"role":"user","content":"One"}
          {"role":"assistant","content":"1"}
    "#]],
    );
}

#[test]
fn a_shortened_result_stands_in_for_the_whole_one() {
    let log = r#"
        {"type":"assistant/message","seq":0,"data":{"content":[{"type":"tool-call","id":"c1","name":"cat","arguments":"{}"}]}}
        {"type":"tool/result","seq":1,"data":{"callId":"c1","content":"A very long file"}}
        {"type":"tool/result","seq":2,"surfaceOp":{"op":"replace","start":1,"end":1},"data":{"callId":"c1","content":"A v…"}}
    "#;
    check_history(
        "openai-chat",
        log,
        expect![[r#"
        openai-chat
          {"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"cat","arguments":"{}"}}]}
          {"role":"tool","tool_call_id":"c1","content":"A v…"}
    "#]],
    );
}

#[test]
fn anthropics_own_summary_stays_in_place_for_it_and_replaces_the_past_for_others() {
    let log = r#"
        {"role":"user","content":"One"}
        {"type":"message_start","message":{"id":"m1","role":"assistant","content":[]}}
        {"type":"content_block_start","index":0,"content_block":{"type":"compaction","content":null}}
        {"type":"content_block_delta","index":0,"delta":{"content":"They count.","encrypted_content":"E1"}}
        {"type":"content_block_stop","index":0}
        {"type":"content_block_delta","index":1,"delta":{"text":"Two"}}
        {"type":"message_stop"}
    "#;
    check_history(
        "anthropic,openai-chat",
        log,
        expect![[r#"
        anthropic
          {"role":"user","content":"One"}
          {"role":"assistant","content":[{"type":"compaction","encrypted_content":"E1","content":"They count."},{"type":"text","text":"Two"}]}
        openai-chat
          {"role":"user","content":"They count."}
          {"role":"assistant","content":"Two"}
    "#]],
    );
}

#[test]
fn claude_codes_summary_replaces_all_before_it() {
    let log = r#"
        {"type":"user","session_id":"s","message":{"role":"user","content":"One"}}
        {"type":"assistant","session_id":"s","message":{"id":"m1","role":"assistant","content":[{"type":"text","text":"1"}]}}
        {"type":"system","subtype":"compact_boundary","session_id":"s"}
        {"type":"user","session_id":"s","isCompactSummary":true,"message":{"role":"user","content":"They count."}}
        {"type":"assistant","session_id":"s","message":{"id":"m2","role":"assistant","content":[{"type":"text","text":"2"}]}}
    "#;
    check_history(
        "anthropic",
        log,
        expect![[r#"
        anthropic
          {"role":"user","content":"They count."}
          {"role":"assistant","content":[{"type":"text","text":"2"}]}
    "#]],
    );
}

#[test]
fn a_snapshot_decides_the_order() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"a2","delta":"2"}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One"},{"id":"a1","role":"assistant","content":"1"},{"id":"u2","role":"user","content":"Two"},{"id":"a2","role":"assistant","content":"2"}]}
    "#;
    check_history(
        "openai-chat",
        log,
        expect![[r#"
        openai-chat
          {"role":"user","content":"One"}
          {"role":"assistant","content":"1"}
          {"role":"user","content":"Two"}
          {"role":"assistant","content":"2"}
    "#]],
    );
}

#[test]
fn runs_and_lanes_that_log_mixed_are_each_kept_together_and_a_guests_prompt_waits() {
    let log = r#"
        a {"type":"run/claim","data":{"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        a {"type":"start","messageId":"m"}
        b {"type":"start","messageId":"m"}
        a {"type":"tool-input-available","toolCallId":"c","toolName":"a1","input":{}}
        b {"type":"tool-input-available","toolCallId":"c","toolName":"b1","input":{}}
        guest {"type":"user/message","data":{"id":"u2","content":"Me too"}}
        a {"type":"tool-output-available","toolCallId":"c","output":"ok"}
        b {"type":"tool-output-available","toolCallId":"c","output":"ok"}
        lane {"type":"run/claim","data":{"within":"a"}}
        lane {"type":"text-delta","id":"0","delta":"Lane"}
        b {"type":"text-delta","id":"0","delta":"B2"}
        a {"type":"text-delta","id":"0","delta":"A2"}
    "#;
    let (mut fold, mut counts) = (empty_fold(), std::collections::HashMap::new());
    for (writer, event) in lines(log).filter_map(|line| line.split_once(' ')) {
        push_written(
            &mut fold,
            writer,
            *counts.entry(writer).and_modify(|it| *it += 1).or_insert(0),
            event,
        );
    }
    check_history_of(
        &fold,
        "ai-sdk",
        expect![[r#"
        ai-sdk
          {"id":"u1","role":"user","parts":[{"type":"text","text":"Hi"}]}
          {"id":"m","role":"assistant","metadata":{"foldgate":{"name":"A"}},"parts":[{"type":"tool-a1","toolCallId":"c","input":{},"output":"ok","state":"output-available"},{"type":"step-start"},{"type":"text","text":"Lane","state":"done"},{"type":"step-start"},{"type":"text","text":"A2","state":"done"}]}
          {"id":"m_2","role":"assistant","metadata":{"foldgate":{"name":"B"}},"parts":[{"type":"tool-b1","toolCallId":"c","input":{},"output":"ok","state":"output-available"},{"type":"step-start"},{"type":"text","text":"B2","state":"done"}]}
          {"id":"u2","role":"user","parts":[{"type":"text","text":"Me too"}]}
    "#]],
    );
}
