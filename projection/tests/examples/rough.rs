//! Input that breaks its own vocabulary, and still shows what the producer meant.

use expect_test::expect;

use foldgate_projection::{FrameKind, Window};
use serde_json::json;

use crate::{check, check_rows, rows, support::*, targets};

#[test]
fn a_character_split_between_deltas_is_joined_in_text_and_in_arguments() {
    let log = r#"
        {"type":"text-delta","id":"0","delta":"Hi \ud83d"}
        {"type":"text-delta","id":"0","delta":"\ude00"}
        {"type":"tool-input-delta","toolCallId":"c1","inputTextDelta":"\ud83d"}
        {"type":"tool-input-delta","toolCallId":"c1","inputTextDelta":"\ude00"}
    "#;
    check(
        log,
        expect![[r#"
        1 put assistant:0 {"status":"streaming","blocks":[{"type":"text","text":"Hi "}]}
        2 append assistant:0 /data/blocks/0/text "😀"
        3 put tool:c1 {"callId":"c1","name":"","arguments":"","status":"preparing","subCalls":[]}
        4 append tool:c1 /data/arguments "😀"
    "#]],
    );
}

#[test]
fn half_a_character_with_no_other_half_is_replaced_in_any_string() {
    let log = r#"
        {"type":"user/message","data":{"content":"a\ude00b"}}
        {"type":"CUSTOM","name":"n\ud83d","value":{"k\ud83d":"\ud83d\ude00"}}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m1","delta":"x\ud83d"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m1","delta":"y\ud83d"}
        {"type":"TEXT_MESSAGE_END","messageId":"m1"}
    "#;
    check_rows(
        log,
        expect![[r#"
        user {"text":"a�b"}
        custom {"name":"n�","value":{"k�":"😀"}}
        assistant {"status":"complete","blocks":[{"type":"text","text":"x�y�"}]}
    "#]],
    );
}

#[test]
fn snake_case_keys_and_nulls_are_read() {
    let log = r#"
        {"type":"RUN_STARTED","thread_id":"t","input":null,"timestamp":1.5}
        {"type":"TOOL_CALL_START","tool_call_id":"c1","tool_call_name":"ls","parent_message_id":null,"raw_event":null}
        {"type":"TOOL_CALL_RESULT","message_id":"t1","tool_call_id":"c1","content":{"big": 12345678901234567890123}}
        {"type":"tool-input-available","tool_call_id":"c2","tool_name":"ls","input":{},"dynamic":null}
        {"type":"tool/result","data":{"call_id":"c2","content":"No","is_error":true,"meta":null}}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c1","name":"ls","arguments":"","status":"completed","result":{"text":"{\"big\":12345678901234567890123}"},"subCalls":[]}
        tool {"callId":"c2","name":"ls","arguments":"{}","status":"failed","result":{"text":"No"},"subCalls":[]}
    "#]],
    );
}

#[test]
fn an_id_reused_in_a_later_run_is_a_new_message() {
    let log = r#"
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m","delta":"One"}
        {"type":"RUN_FINISHED"}
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m","delta":"Two"}
    "#;
    check_rows(
        log,
        expect![[r#"
        assistant {"status":"complete","blocks":[{"type":"text","text":"One"}]}
        assistant {"status":"streaming","blocks":[{"type":"text","text":"Two"}]}
    "#]],
    );
}

#[test]
fn updates_whose_start_is_missing_still_show() {
    let log = r#"
        {"type":"TOOL_CALL_RESULT","toolCallId":"c1","content":"Done"}
        {"type":"REASONING_MESSAGE_CONTENT","messageId":"r1","delta":"Hm"}
        {"type":"command/done","data":{"commandId":"m1","kind":"success"}}
        {"type":"approval/decided","data":{"id":"q1","outcome":"rejected"}}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c1","name":"","arguments":"","status":"completed","result":{"text":"Done"},"subCalls":[]}
        assistant {"status":"streaming","blocks":[{"type":"reasoning","text":"Hm"}]}
        command {"name":"","args":"","status":"completed"}
        approval {"status":"denied"}
    "#]],
    );
}

#[test]
fn a_run_cut_off_by_the_next_leaves_nothing_open() {
    let log = r#"
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m1","delta":"Half"}
        {"type":"TOOL_CALL_START","toolCallId":"c1","toolCallName":"ls"}
        {"type":"TOOL_CALL_END","toolCallId":"c1"}
        {"type":"RUN_STARTED"}
    "#;
    check_rows(
        log,
        expect![[r#"
        assistant {"status":"interrupted","blocks":[{"type":"text","text":"Half"}]}
        tool {"callId":"c1","name":"ls","arguments":"","status":"interrupted","subCalls":[]}
    "#]],
    );
}

#[test]
fn one_log_may_mix_vocabularies_and_put_its_type_anywhere() {
    let log = r#"
        { "data": {"content": "Hi"}, "type": "user/message" }
        {"type":"heartbeat"}
        {"type":"text-delta","id":"0","delta":"Hello"}
        {"type":"finish","finishReason":"unknown"}
    "#;
    check_rows(
        log,
        expect![[r#"
        user {"text":"Hi"}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Hello"}]}
    "#]],
    );
}

#[test]
fn bad_entries_in_a_row_share_a_notice_that_quotes_none_of_them() {
    let log = r#"
        secret
        [5]
        {"type":"heartbeat"}
        {"secret":1}
        {"type":"heartbeat"}
        {"type":"plan/mode","data":{"active":"secret"}}
        {"type":"heartbeat"}
        {"type":"text-delta","id":"0"}
    "#;
    check(
        log,
        expect![[r#"
            1 put notice:bad:0 {"code":"bad-event","text":"Skipped line 1: it is not JSON.","count":1}
            2 set notice:bad:0 /data/count 2
            6 put notice:bad:5 {"code":"bad-event","text":"Skipped line 6: it is malformed for its type: expected a boolean.","count":1}
            8 put notice:bad:7 {"code":"bad-event","text":"Skipped line 8: it is malformed for its type: missing field `delta`.","count":1}
        "#]],
    );
}

#[test]
fn a_split_character_survives_a_checkpoint_and_a_change_of_replica() {
    let mut first = fold_of([r#"{"type":"text-delta","id":"0","delta":"Hi \ud83d"}"#]);
    let mut client = Client::open(&mut first, targets("chat"), Window::All);

    let mut second = empty_fold().restore(&first.checkpoint().unwrap()).unwrap();
    assert_eq!(client.resume(&mut second, Window::All), FrameKind::Patch);
    push(&mut second, r#"{"type":"text-delta","id":"0","delta":"\ude00"}"#);
    client.poll(&mut second);
    assert_eq!(client.nodes()[0]["data"]["blocks"][0]["text"], "Hi 😀");
}

#[test]
fn line_breaks_of_every_sort_make_the_round_trip_on_one_line() {
    let text = "a\u{2028}b\u{2029}c\u{85}\r\0\n\ndata: x";
    let result = json!({ "type": "TOOL_CALL_RESULT", "toolCallId": "c1", "content": text });
    let client = Client::open(&mut fold_of([result.to_string()]), targets("chat"), Window::All);
    assert_eq!(client.nodes()[0]["data"]["result"]["text"], text);
}

#[test]
fn entries_past_a_limit_are_named_with_the_cause() {
    let mut limits = foldgate_projection::Limits::default();
    (limits.event_bytes, limits.nesting) = (100, 3);
    let mut fold = foldgate_projection::Fold::new("s1", registry(), limits);
    let deep = r#"{"type":"CUSTOM","name":"[[[[","value":[[[1]]]}"#;
    let deep_enough = r#"{"type":"CUSTOM","name":"[[[[","value":[[1],[2]]}"#;
    for event in [deep.as_bytes(), &[b' '; 101], b"\xff"] {
        push_all(&mut fold, [event, deep_enough.as_bytes()]);
    }
    expect![[r#"
        notice {"code":"bad-event","text":"Skipped line 1: it nests deeper than the limit of 3 levels.","count":1}
        custom {"name":"[[[[","value":[[1],[2]]}
        notice {"code":"bad-event","text":"Skipped line 3: it is over the limit of 100 bytes.","count":1}
        custom {"name":"[[[[","value":[[1],[2]]}
        notice {"code":"bad-event","text":"Skipped line 5: it is not UTF-8.","count":1}
        custom {"name":"[[[[","value":[[1],[2]]}
    "#]].assert_eq(&rows(&fold));
}

#[test]
fn a_logged_prompt_keeps_the_attachments_of_other_vocabularies() {
    let log = r#"
        {"type":"user/message","data":{"content":[{"type":"document","source":{"type":"url","value":"https://example.com/a.pdf"}},{"type":"file","url":"https://example.com/b.csv","filename":"b.csv"}]}}
    "#;
    check_rows(
        log,
        expect![[r#"
        user {"text":"","attachments":[{"type":"file","url":"https://example.com/a.pdf"},{"type":"file","name":"b.csv","url":"https://example.com/b.csv"}]}
    "#]],
    );
}

#[test]
fn an_empty_first_message_does_not_lose_the_time_to_the_first_token() {
    let log = r#"
        {"type":"RUN_STARTED","timestamp":1000}
        {"type":"TEXT_MESSAGE_START","messageId":"m0","timestamp":1100}
        {"type":"TEXT_MESSAGE_END","messageId":"m0","timestamp":1100}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"Hi","timestamp":1300}
        {"type":"RUN_FINISHED","timestamp":1400}
    "#;
    check(
        log,
        expect![[r#"
        4 put assistant:m1 {"status":"streaming","blocks":[{"type":"text","text":"Hi"}]}
        5 set assistant:m1 /data/status "complete"
        5 put turn:1 {"reason":"completed","ttftMs":300}
    "#]],
    );
}

#[test]
fn a_background_subagent_that_failed_says_so() {
    let log = r#"
        {"type":"user/message","data":{"content":"Lost","source":{"kind":"subagent-settled","summary":"Helper h1 failed early.","senderSessionId":"h1"}}}
    "#;
    check_rows(
        log,
        expect![[r#"
        context {"text":"Lost","source":"subagent-settled"}
        subagent {"name":"subagent","status":"failed","sessionId":"h1"}
    "#]],
    );
}

#[test]
fn a_short_row_that_would_unpack_to_a_great_deal_is_refused() {
    let run = json!({ "id": "c".repeat(10_000), "dt": vec![0; 9_999], "args": vec![""; 10_000] });
    let row = json!({ "type": "tool-call-chunks", "data": run });
    assert!(rows(&fold_of([row.to_string()])).contains("unpacks to under 64 MiB"));
}
