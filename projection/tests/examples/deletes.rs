//! `chat/delete`.

use expect_test::expect;
use serde_json::json;

use crate::{check_story, history, lines, story, support::*};

#[test]
fn a_deleted_message_leaves_every_target() {
    let log = r#"
        {"type":"agent/inbox/spliced","data":{"inserted":[{"id":"u2","content":"Secret"}]}}
        {"type":"user/message","data":{"id":"u1","content":"Secret"}}
        {"type":"assistant/message","data":{"id":"a1","content":[{"type":"text","text":"Secret"},{"type":"tool-call","id":"c1","name":"Secret"}]}}
        {"type":"approval/asked","data":{"id":"q1","callId":"c1","reason":"Secret"}}
        {"type":"tool/result","data":{"callId":"c1","content":"Secret"}}
        {"type":"user/message","data":{"id":"u3","content":"Kept"}}
        {"type":"chat/delete","data":{"id":"u1"}}
        {"type":"chat/delete","data":{"id":"a1"}}
        {"type":"chat/delete","data":{"id":"u2"}}
        {"type":"user/message","data":{"id":"u1","content":"Secret"}}
    "#;
    let fold = fold_of(lines(log));
    assert!(!json!(view(&fold, everything())).to_string().contains("Secret"));
    assert_eq!(history(&fold), ["Kept"]);
}

#[test]
fn no_snapshot_or_request_brings_a_deleted_message_back() {
    let log = r#"
        {"type":"RUN_STARTED","input":{"messages":[{"id":"u1","role":"user","content":"Secret"}]}}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}","parentMessageId":"m1"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c1","content":"ok"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","delta":"Noted"}
        {"type":"RUN_FINISHED"}
        {"type":"chat/delete","data":{"id":"u1"}}
        {"type":"chat/delete","data":{"id":"m1"}}
        ---
        {"type":"RUN_STARTED","input":{"messages":[{"id":"u1","role":"user","content":"Secret"},{"id":"m1","role":"assistant","toolCalls":[{"id":"c1","function":{"name":"rm","arguments":"{}"}}]},{"id":"tc1","role":"tool","toolCallId":"c1","content":"ok"},{"id":"m2","role":"assistant","content":"Noted"},{"id":"u2","role":"user","content":"Next"}]}}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"Secret"},{"id":"m1","role":"assistant","toolCalls":[{"id":"c1","function":{"name":"rm","arguments":"{}"}}]},{"id":"tc1","role":"tool","toolCallId":"c1","content":"ok"},{"id":"m2","role":"assistant","content":"Noted"},{"id":"u2","role":"user","content":"Next"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Noted | [completed]
        running: Noted | [completed] | > Next
    "#]],
    );
}

#[test]
fn a_reply_that_is_deleted_as_it_streams_stays_away() {
    let log = r#"
        {"type":"start","messageId":"a1","messageMetadata":"Secret"}
        {"type":"text-delta","id":"0","delta":"Sec"}
        {"type":"chat/delete","data":{"id":"a1"}}
        {"type":"text-delta","id":"0","delta":"ret"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-output-available","toolCallId":"c1","output":"ok"}
        {"type":"data-step","id":"p","data":1}
        {"type":"text-delta","id":"1","delta":"More"}
        ---
        {"type":"finish"}
        ---
        {"type":"start","messageId":"a2"}
        {"type":"text-delta","id":"0","delta":"Next"}
    "#;
    check_story(
        log,
        expect![[r#"
        running:
        idle:
        running: Next streaming
    "#]],
    );
}

#[test]
fn a_deleted_answer_leaves_no_footer() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"First"}
        {"type":"RUN_FINISHED"}
        {"type":"chat/delete","data":{"id":"m1"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One
    "#]],
    );
}

#[test]
fn a_deleted_result_leaves_its_card() {
    let log = r#"
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}","parentMessageId":"m1"}
        {"type":"TOOL_CALL_RESULT","messageId":"t1","toolCallId":"c1","content":"Secret"}
        {"type":"chat/delete","data":{"id":"t1"}}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"m1","role":"assistant","toolCalls":[{"id":"c1","function":{"name":"rm","arguments":"{}"}}]},{"id":"t1","role":"tool","toolCallId":"c1","content":"Secret"}]}
        {"type":"tool/call","data":{"callId":"c2","name":"ls"}}
        {"type":"tool/result","data":{"id":"t2","callId":"c2","content":"Secret","meta":"Secret"}}
        {"type":"chat/delete","data":{"id":"t2"}}
    "#;
    let fold = fold_of(lines(log));
    assert_eq!(story(&fold), "running: rm({}) completed | ls() completed");
    assert!(!json!(view(&fold, everything())).to_string().contains("Secret"));
}

#[test]
fn a_native_message_is_deleted_even_if_its_id_comes_last() {
    let log = r#"
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Secret"}}}
        {"type":"tool/call","data":{"callId":"c1","name":"ls"}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Secret too"}}}
        {"type":"chat/delete","data":{"id":"a1"}}
        {"type":"assistant/message","data":{"id":"a1","content":"Secret too"}}
        {"type":"assistant/message","data":{"id":"a1","content":"Secret"}}
    "#;
    let fold = fold_of(lines(log));
    assert!(!json!(view(&fold, everything())).to_string().contains("Secret"));
}

#[test]
fn a_removed_messages_metadata_goes_to_no_other() {
    let log = r#"
        {"type":"start","messageId":"a1","messageMetadata":"Secret"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"finish"}
        {"type":"chat/delete","data":{"id":"a1"}}
        {"type":"start"}
        {"type":"finish"}
        {"type":"start","messageId":"a2","messageMetadata":"Secret"}
        {"type":"text-delta","id":"0","delta":"Old"}
        {"type":"finish"}
        {"type":"chat/rewind","data":{"from":"a2"}}
        {"type":"start","messageId":"a2"}
        {"type":"finish"}
    "#;
    assert!(!json!(view(&fold_of(lines(log)), everything())).to_string().contains("Secret"));
}
