//! What a message keeps when it crosses to another format, and when an agent lists it again.

use expect_test::expect;
use serde_json::{Value, json};

use crate::{check_history, lines, support::*};

const CALL: &str = r#"
    {"role":"user","content":"Look"}
    {"role":"assistant","content":[{"type":"tool_use","id":"t1","name":"find","input":{}}]}
"#;

#[test]
fn a_failed_result_keeps_its_only_picture_and_its_cache_mark() {
    let result = r#"{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","is_error":true,"cache_control":{"type":"ephemeral"},"content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]}]}"#;
    check_history(
        "anthropic",
        &format!("{CALL}{result}"),
        expect![[r#"
        anthropic
          {"role":"user","content":"Look"}
          {"role":"assistant","content":[{"type":"tool_use","id":"t1","name":"find","input":{}}]}
          {"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}],"is_error":true,"cache_control":{"type":"ephemeral"}}]}
    "#]],
    );
}

#[test]
fn the_text_within_a_search_result_or_a_document_goes_to_any_provider() {
    let rest = r#"
        {"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":[{"type":"search_result","source":"wiki","title":"Tea","content":[{"type":"text","text":"It is hot."}]}]}]}
        {"role":"user","content":[{"type":"document","source":{"type":"content","content":[{"type":"text","text":"Page 1"}]}}]}
    "#;
    check_history(
        "openai-chat",
        &format!("{CALL}{rest}"),
        expect![[r#"
        openai-chat
          {"role":"user","content":"Look"}
          {"role":"assistant","content":null,"tool_calls":[{"id":"t1","type":"function","function":{"name":"find","arguments":"{}"}}]}
          {"role":"tool","tool_call_id":"t1","content":"Tea\nwiki\nIt is hot."}
          {"role":"user","content":[{"type":"text","text":"Page 1"}]}
    "#]],
    );
}

#[test]
fn free_text_for_a_tool_becomes_one_member() {
    let log = r#"
        {"object":"response","id":"r1","status":"completed","output":[{"type":"custom_tool_call","id":"ctc_1","call_id":"c1","name":"sql","input":"SELECT 1"}]}
        {"type":"custom_tool_call_output","call_id":"c1","output":"1"}
    "#;
    check_history(
        "anthropic",
        log,
        expect![[r#"
        anthropic
          {"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"sql","input":{"input":"SELECT 1"}}]}
          {"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"1"}]}
    "#]],
    );
}

#[test]
fn a_files_type_is_read_in_any_spelling_or_from_its_name() {
    let files = json!([
        { "type": "file", "mediaType": "application/json; charset=utf-8", "data": "e30=", "name": "a.json" },
        { "type": "file", "mediaType": "IMAGE/PNG", "data": "AAAA" },
        { "type": "file", "name": "b.png", "data": "AAAA" },
        { "type": "file", "url": "https://example.com/c.pdf?signed=1" },
        { "type": "image", "url": "https://example.com/picture.php" },
        { "type": "image", "url": "https://example.com/d.svg" },
    ]);
    let log = json!({ "type": "user/message", "data": { "content": files } }).to_string();
    check_history(
        "anthropic",
        &log,
        expect![[r#"
        anthropic
          {"role":"user","content":[{"type":"text","text":"[File: a.json]\n{}"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}},{"type":"document","source":{"type":"url","url":"https://example.com/c.pdf?signed=1"}},{"type":"image","source":{"type":"url","url":"https://example.com/picture.php"}},{"type":"text","text":"[A file that could not be included: https://example.com/d.svg]"}]}
    "#]],
    );
}

#[test]
fn a_linked_document_a_sound_and_a_video_are_files_in_every_format_that_has_them() {
    let document = json!({ "type": "document", "source": { "type": "url", "url": "https://example.com/d/1" } });
    let sound =
        json!({ "type": "input_audio", "input_audio": { "format": "mp3", "data": "AAAA" } });
    let video = json!({ "type": "video_url", "video_url": { "url": "https://example.com/v.mp4" } });
    let prompt = json!({ "role": "user", "content": [document, sound, video] });
    let fold = fold_of(lines(&prompt.to_string()));
    let first = |format| messages(&fold, format).remove(0);

    assert_eq!(first("anthropic")["content"][0], document);
    assert_eq!(first("openai-chat")["content"][1], sound);
    assert_eq!(first("openai-chat")["content"][2], video);
    assert_eq!(first("openai-responses")["content"][0]["file_url"], "https://example.com/d/1");
    let parts = json!([
        { "type": "document", "source": { "type": "url", "value": "https://example.com/d/1", "mimeType": "application/pdf" } },
        { "type": "audio", "source": { "type": "data", "value": "AAAA", "mimeType": "audio/mpeg" } },
        { "type": "video", "source": { "type": "url", "value": "https://example.com/v.mp4", "mimeType": "video/mp4" } },
    ]);
    assert_eq!(first("ag-ui")["content"], parts);
}

#[test]
fn a_result_goes_with_the_message_that_it_was_logged_in() {
    let delete = r#"{"type":"chat/delete","data":{"id":"r1"}}"#;
    for result in [
        r#"{"role":"tool","id":"r1","tool_call_id":"t1","content":"Private"}"#,
        r#"{"role":"user","id":"r1","content":[{"type":"tool_result","tool_use_id":"t1","content":"Private"}]}"#,
    ] {
        let has_it = |rest: &str| {
            let fold = fold_of(lines(&format!("{CALL}{result}\n{rest}")));
            json!(messages(&fold, "anthropic")).to_string().contains("Private")
        };
        assert!(has_it("") && !has_it(delete), "{result}");
    }
}

fn messages(fold: &foldgate_projection::Fold, format: &str) -> Vec<Value> {
    history(fold, format)["messages"].as_array().unwrap().clone()
}

/// A run that is given these messages and a prompt, and lists them in its request and in a snapshot.
fn run_on(mut messages: Vec<Value>) -> String {
    messages.push(json!({ "id": "next", "role": "user", "content": "Go on" }));
    let events = [
        json!({ "type": "RUN_STARTED", "runId": "next", "input": { "messages": messages } }),
        json!({ "type": "MESSAGES_SNAPSHOT", "messages": messages }),
        json!({ "type": "RUN_FINISHED", "runId": "next" }),
    ];
    events.map(|event| format!("\n{event}")).concat()
}

const WITH_NO_IDS: &str = r#"
    {"role":"user","content":"Look"}
    {"role":"assistant","id":"m1","content":[{"type":"thinking","thinking":"Hm","signature":"S"},{"type":"tool_use","id":"find:0","name":"find","input":{}}]}
    {"role":"user","content":[{"type":"tool_result","tool_use_id":"find:0","content":"Found"}]}
    {"type":"assistant/message","data":{"content":[{"type":"text","text":"Here"},{"type":"image","mediaType":"image/png","data":"AAAA"}]}}
"#;

#[test]
fn an_agent_that_lists_its_history_again_changes_none_of_it() {
    let summary = r#"{"type":"user/message","surfaceOp":{"op":"replace","start":0,"end":2},"data":{"content":"We looked"}}"#;
    let cut_off = r#"
        {"type":"RUN_STARTED","runId":"r1","input":{"messages":[{"id":"u1","role":"user","content":"Look"}]}}
        {"type":"TOOL_CALL_START","toolCallId":"c1","toolCallName":"find","parentMessageId":"m1"}
        {"type":"TOOL_CALL_ARGS","toolCallId":"c1","delta":"{\"a"}
        {"type":"run/end","data":{"reason":"aborted"}}
    "#;
    for log in [WITH_NO_IDS, &format!("{WITH_NO_IDS}{summary}"), cut_off] {
        let before = fold_of(lines(log));
        let after = fold_of(lines(&format!("{log}{}", run_on(messages(&before, "ag-ui")))));
        for format in ["ag-ui", "anthropic", "openai-chat"] {
            let mut later = messages(&after, format);
            assert_eq!(later.pop().unwrap()["content"], "Go on");
            assert_eq!(later, messages(&before, format), "{format} of {log}");
        }
    }
}

#[test]
fn in_another_log_the_same_messages_are_new() {
    let copied = messages(&fold_of(lines(WITH_NO_IDS)), "ag-ui");
    let prompt = r#"{"type":"user/message","data":{"id":"next","content":"Go on"}}"#;
    for start in ["", prompt] {
        let fold = fold_of(lines(&format!("{start}{}", run_on(copied.clone()))));
        assert_eq!(messages(&fold, "ag-ui")[..copied.len()], copied, "{start}");
    }
}
