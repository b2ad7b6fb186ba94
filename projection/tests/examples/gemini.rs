//! What is particular to Gemini's chunks and contents.

use expect_test::expect;
use serde_json::json;

use crate::{check_rows, check_story, data_of, fold_of, lines};

#[test]
fn a_result_finds_the_earliest_call_of_its_name_and_a_logged_reply_shows_once() {
    let log = r#"
        {"role":"user","parts":[{"text":"Tides?"}]}
        {"candidates":[{"content":{"parts":[{"text":"Two ports.","thought":true},{"functionCall":{"name":"tide","args":{"port":"Hull"}}}]}}],"responseId":"r1"}
        {"candidates":[{"content":{"parts":[{"function_call":{"name":"tide","args":{"port_name":null},"id":null},"text":null}]}}],"response_id":"r1"}
        {"role":"user","parts":[{"functionResponse":{"id":"made-up","name":"tide","response":{"high":6}}}]}
        {"candidates":[{"content":{"parts":[{"text":""}]},"finishReason":"STOP"}],"responseId":"r1"}
        ---
        {"role":"model","parts":[{"functionCall":{"name":"tide","args":{"port":"Hull"}}}]}
        {"role":"user","parts":[{"functionResponse":{"name":"tide","response":{"error":"No port"}}}]}
        {"candidates":[{"content":{"parts":[{"text":"At six."}]},"finishReason":"STOP"}],"responseId":"r2"}
        {"role":"model","parts":[{"text":"At six."}]}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > Tides? | (Two ports.) | tide({"port":"Hull"}) completed | tide({"port_name":null}) running
        idle: > Tides? | (Two ports.) | tide({"port":"Hull"}) completed | tide({"port_name":null}) failed | At six. | [completed]
    "#]],
    );
}

#[test]
fn contents_that_were_never_streamed_are_a_conversation() {
    let log = r#"
        {"role":"system","parts":[{"text":"Be brief."}]}
        {"role":"user","parts":[{"text":"Tides?"}]}
        {"role":"model","parts":[{"functionCall":{"name":"tide"}}]}
        {"role":"model","parts":[{"functionCall":{"name":"moon"}}]}
        {"role":"user","parts":[{"functionResponse":{"name":"moon","response":{}}},{"functionResponse":{"name":"tide","response":{"error":{"code":4}}}}]}
        {"role":"model","parts":[{"text":"Not "}]}
        {"role":"model","parts":[{"text":"known."}]}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: context | > Tides? | tide({}) failed | moon({}) completed | Not known. | [completed]
    "#]],
    );
}

#[test]
fn the_last_counts_of_each_response_add_up() {
    let log = r#"
        {"candidates":[{"content":{"parts":[{"text":"Wait"}]}}],"usageMetadata":{"trafficType":"ON_DEMAND"},"responseId":"r1","modelVersion":"flash"}
        {"candidates":[{"content":{"parts":[{"functionCall":{"name":"now"}}]},"finishReason":"STOP"}],"responseId":"r1"}
        {"usageMetadata":{"promptTokenCount":50,"cachedContentTokenCount":20,"candidatesTokenCount":3,"thoughtsTokenCount":4}}
        {"candidates":[{"content":{"parts":[{"text":"No"}]}}],"usageMetadata":{"promptTokenCount":100},"responseId":"r2"}
        {"candidates":[{"content":{"parts":[{"text":"on"}]}}],"usageMetadata":{"promptTokenCount":60,"candidatesTokenCount":2},"responseId":"r2"}
        {"type":"run/end","data":{"reason":"aborted"}}
    "#;
    expect![[r#"{"reason":"aborted","usage":{"inputTokens":90,"outputTokens":9,"cacheReadTokens":20,"cacheWriteTokens":0,"reasoningTokens":4},"model":"flash"}"#]].assert_eq(&data_of(&fold_of(lines(log)), "turn").to_string());
}

#[test]
fn each_reason_ends_the_turn_in_its_way_and_a_malformed_call_is_not_quoted() {
    let log = r#"
        {"role":"user","parts":[{"text":"1"}]}
        {"promptFeedback":{"blockReason":"OTHER","blockReasonMessage":"Not here."}}
        {"role":"user","parts":[{"text":"2"}]}
        {"candidates":[{"content":{"parts":[{"text":"It was"}]},"finishReason":"RECITATION"}]}
        {"role":"user","parts":[{"text":"3"}]}
        {"candidates":[{"content":{"parts":[{"text":"It was"}]},"finishReason":"MAX_TOKENS"}]}
        {"role":"user","parts":[{"text":"4"}]}
        {"candidates":[{"content":{"parts":[{"text":"Hm"}]},"finishReason":"NEW_REASON"}]}
        {"role":"user","parts":[{"text":"5"}]}
        {"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL","finishMessage":"pay(card=4111"}]}
        ---
        {"candidates":[{"content":{"parts":[{"text":"Paid."}]},"finishReason":"STOP"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        failed: > 1 | ! Not here. | [blocked] | > 2 | It was | [blocked] | > 3 | It was | ! The reply reached the model's output limit. | [max-tokens] | > 4 | Hm | [unknown] | > 5 | ! The model wrote a call that is malformed. | [error]
        idle: > 1 | ! Not here. | [blocked] | > 2 | It was | [blocked] | > 3 | It was | ! The reply reached the model's output limit. | [max-tokens] | > 4 | Hm | [unknown] | > 5 | ! The model wrote a call that is malformed. | Paid. | [completed]
    "#]],
    );
}

#[test]
fn a_reply_is_one_though_each_chunk_says_stop_or_another_request_continues_it() {
    let log = r#"
        {"role":"user","parts":[{"text":"Count"}]}
        {"candidates":[{"content":{"parts":[{"text":"One, "}]},"finishReason":"STOP"}]}
        {"candidates":[{"content":{"parts":[{"text":"uno"}]},"index":1}]}
        {"candidates":[{"content":{"parts":[{"text":"two."}]},"finishReason":"STOP"}]}
        {"role":"user","parts":[{"text":"More"}]}
        {"candidates":[{"content":{"parts":[{"text":"Three, "}]},"finishReason":"CONTINUATION"}],"usageMetadata":{"promptTokenCount":5,"candidatesTokenCount":1},"responseId":"r1"}
        ---
        {"candidates":[{"content":{"parts":[{"text":"four, "}]},"continuationToken":"AAAA"}],"usageMetadata":{"promptTokenCount":6,"candidatesTokenCount":1},"responseId":"r2"}
        {"candidates":[{"content":{"parts":[{"text":"five."}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":13,"candidatesTokenCount":2},"responseId":"r3"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > Count | One, two. | [completed] | > More | Three,  streaming
        idle: > Count | One, two. | [completed] | > More | Three, four, five. | [completed]
    "#]],
    );
    let usage = &data_of(&fold_of(lines(log)), "turn")["usage"];
    assert_eq!((&usage["inputTokens"], &usage["outputTokens"]), (&json!(18), &json!(3)));
}

#[test]
fn responses_that_overlap_keep_their_own_replies() {
    let log = r#"
        {"candidates":[{"content":{"parts":[{"text":"Red "}]}}],"responseId":"r1"}
        {"candidates":[{"content":{"parts":[{"text":"Blue "}]}}],"responseId":"r2"}
        {"candidates":[{"content":{"parts":[{"text":"sun"}]},"finishReason":"STOP"}],"responseId":"r1"}
        ---
        {"candidates":[{"content":{"parts":[{"text":"moon"}]},"finishReason":"STOP"}],"responseId":"r2"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: Red sun | Blue  streaming
        idle: Red sun | Blue moon | [completed]
    "#]],
    );
}

#[test]
fn the_rest_of_a_stopped_response_stays_out_of_the_next_turn() {
    let log = r#"
        {"role":"user","parts":[{"text":"One"}]}
        {"candidates":[{"content":{"parts":[{"text":"Once "}]}}],"responseId":"r1"}
        {"type":"run/end","data":{"reason":"aborted"}}
        {"candidates":[{"content":{"parts":[{"text":"upon"}]}}],"responseId":"r1"}
        {"role":"user","parts":[{"text":"Two"}]}
        {"candidates":[{"content":{"parts":[{"text":"Yes"}]}}],"responseId":"r2"}
        {"candidates":[{"content":{"parts":[{"text":" a time"}]},"finishReason":"STOP"}],"responseId":"r1"}
        {"candidates":[{"content":{"parts":[{"text":"."}]},"finishReason":"STOP"}],"responseId":"r2"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | Once upon interrupted | [aborted] | > Two | Yes. | [completed]
    "#]],
    );
}

#[test]
fn arguments_show_as_their_paths_stream_and_are_right_in_any_order() {
    let log = r#"
        {"candidates":[{"content":{"parts":[{"functionCall":{"name":"plan","willContinue":true}}]}}]}
        {"candidates":[{"content":{"parts":[{"functionCall":{"partialArgs":[{"jsonPath":"$.stops[0].city","stringValue":"Hu"}],"willContinue":true}}]}}]}
        ---
        {"candidates":[{"content":{"parts":[{"functionCall":{"partialArgs":[{"jsonPath":"$.stops[0].city","stringValue":"ll"},{"jsonPath":"$.stops[0].city"},{"jsonPath":"$.stops[1]['it\\'s']","numberValue":2.0},{"jsonPath":"$.via","nullValue":null},{"jsonPath":"$.bags[]"}],"willContinue":true}}]}}]}
        ---
        {"candidates":[{"content":{"parts":[{"functionCall":{"partialArgs":[{"jsonPath":"$.stops[0].night","boolValue":true}]}}]}}]}
    "#;
    check_story(
        log,
        expect![[r#"
        running: plan({"stops":[{"city":"Hu) preparing
        running: plan({"stops":[{"city":"Hull"},{"it's":2}],"via":null,"bags":[]) preparing
        running: plan({"stops":[{"city":"Hull","night":true},{"it's":2}],"via":null,"bags":[]}) running
    "#]],
    );
}

#[test]
fn a_path_that_would_take_much_memory_is_refused_with_a_notice() {
    let deep = format!("${}", ".a".repeat(33));
    for path in ["$.a[4000000000]", "$.a[18446744073709551615]", &deep, "$.a[", "$[0]"] {
        let pieces = json!([{ "jsonPath": path, "numberValue": 1 }, { "jsonPath": "$.b[1]", "numberValue": 2 }]);
        let call = json!({ "functionCall": { "name": "plan", "partialArgs": pieces } });
        let fold =
            fold_of([json!({ "candidates": [{ "content": { "parts": [call] } }] }).to_string()]);
        let arguments = data_of(&fold, "tool")["arguments"].take();
        assert!(arguments.as_str().unwrap().ends_with(r#""b":[null,2]}"#), "{arguments}");
        assert_eq!(data_of(&fold, "notice")["code"], "advisory", "{path}");
    }
}

#[test]
fn a_history_that_python_repeats_gives_only_the_results_and_calls_that_are_new() {
    let streamed = r#"
        {"role":"user","parts":[{"text":"Tides?"}]}
        {"candidates":[{"content":{"parts":[{"functionCall":{"name":"tide"}}]},"finishReason":"STOP"}],"responseId":"r1"}
        {"candidates":[{"content":{"parts":[{"text":"At "}]}}],"responseId":"r2","automaticFunctionCallingHistory":HISTORY}
        {"candidates":[{"content":{"parts":[{"text":"six."}]},"finishReason":"STOP"}],"responseId":"r2","automaticFunctionCallingHistory":HISTORY}
    "#;
    let whole = r#"
        {"role":"user","parts":[{"text":"Tides?"}]}
        {"candidates":[{"content":{"parts":[{"text":"At six."}]},"finishReason":"STOP"}],"responseId":"r2","automatic_function_calling_history":HISTORY}
    "#;
    let round = |name| {
        let result = json!({ "functionResponse": { "name": name, "response": { "result": 6 } } });
        [
            json!({ "role": "user", "parts": [{ "text": "Tides?" }] }),
            json!({ "role": "model", "parts": [{ "functionCall": { "name": name } }] }),
            json!({ "role": "user", "parts": [result] }),
        ]
    };
    let history = json!([round("earlier"), round("tide")].concat()).to_string();
    for log in [streamed, whole].map(|log| log.replace("HISTORY", &history)) {
        check_story(&log, expect!["idle: > Tides? | tide({}) completed | At six. | [completed]\n"]);
        assert_eq!(data_of(&fold_of(lines(&log)), "tool")["result"]["text"], r#"{"result":6}"#);
    }
    let deleted = streamed.replacen(
        r#"{"candidates":[{"content":{"parts":[{"text""#,
        "{\"type\":\"chat/delete\",\"data\":{\"id\":\"r1\"}}\n{\"candidates\":[{\"content\":{\"parts\":[{\"text\"",
        1,
    );
    check_story(
        &deleted.replace("HISTORY", &history),
        expect![[r#"
        idle: > Tides? | At six. | [completed]
    "#]],
    );
}

#[test]
fn results_may_be_logged_after_the_answer_that_they_led_to() {
    let log = r#"
        {"candidates":[{"content":{"parts":[{"functionCall":{"name":"tide"}}]},"finishReason":"STOP"}],"responseId":"r1"}
        {"candidates":[{"content":{"parts":[{"text":"At six."}]},"finishReason":"STOP"}],"responseId":"r2"}
        {"role":"model","parts":[{"functionCall":{"name":"tide"}}]}
        {"role":"user","parts":[{"functionResponse":{"name":"tide","response":{"result":6}}}]}
        {"role":"model","parts":[{"text":"At six."}]}
    "#;
    check_rows(
        log,
        expect![[r#"
            tool {"callId":"@0.1.0","name":"tide","arguments":"{}","status":"completed","result":{"text":"{\"result\":6}"},"subCalls":[]}
            assistant {"status":"complete","blocks":[{"type":"text","text":"At six."}]}
        "#]],
    );
}

#[test]
fn hosted_calls_files_and_sources_show() {
    let log = r#"
        {"role":"user","parts":[{"file_data":{"mime_type":"video/mp4","file_uri":"gs://films/a.mp4"}},{"text":"Plot it"}]}
        {"candidates":[{"content":{"parts":[{"executableCode":{"language":"PYTHON","code":"1/0"}},{"codeExecutionResult":{"outcome":"OUTCOME_FAILED","output":"Zero"}}]}}]}
        {"candidates":[{"content":{"parts":[{"toolCall":{"id":"t1","toolType":"URL_CONTEXT","args":{"page_url":"a"}}},{"toolResponse":{"id":"t1","toolType":"URL_CONTEXT","response":{"ok":true}}}]}}]}
        {"candidates":[{"content":{"parts":[{"inline_data":{"mime_type":"image/png","data":"-_8="}},{"hologram":{"key":"x"}},{"text":"Here"}]},"finishReason":"STOP","groundingMetadata":{"groundingChunks":[{"web":{"uri":"https://example.com/","title":"Plots"}}]}}]}
    "#;
    check_rows(
        log,
        expect![[r#"
            user {"text":"Plot it","attachments":[{"type":"file","mediaType":"video/mp4","url":"gs://films/a.mp4"}]}
            tool {"callId":"@1.1.0","name":"code_execution","arguments":"{\"language\":\"PYTHON\",\"code\":\"1/0\"}","status":"failed","result":{"text":"Zero"},"error":"OUTCOME_FAILED","subCalls":[]}
            tool {"callId":"t1","name":"url_context","arguments":"{\"page_url\":\"a\"}","status":"completed","result":{"text":"{\"ok\":true}"},"subCalls":[]}
            assistant {"status":"complete","blocks":[{"type":"image","mediaType":"image/png","url":"data:image/png;base64,+/8="},{"type":"unknown","name":"hologram"},{"type":"text","text":"Here"},{"type":"source","name":"Plots","url":"https://example.com/"}]}
        "#]],
    );
}

#[test]
fn an_applications_events_and_other_sdks_messages_are_not_taken() {
    let log = r#"
        {"candidates":["Ann","Bo"]}
        {"candidates":[{"name":"Ann"}]}
        {"role":"user","parts":[{"type":"text","text":"Hi"}]}
        {"role":"user","parts":[{"kind":"text","text":"Hi"}]}
        {"role":"user","parts":[{"item":"bolt","count":2}]}
        {"parts":[{"text":"A bolt"}]}
        {"usage_metadata":{"input_tokens":3}}
        {"author":"Ann","content":{"parts":[]}}
    "#;
    let mut fold = fold_of(lines(log));
    assert_eq!((fold.unclaimed(), fold.take_counts().bad), (8, 0));
    let mut malformed = fold_of([r#"{"candidates":[{"content":{"parts":[{"text":5}]}}]}"#]);
    assert_eq!(malformed.take_counts().bad, 1);
}

#[test]
fn a_prompt_with_content_is_read_though_it_has_a_list_of_parts() {
    check_story(
        r#"{"role":"user","content":"Hi","parts":[]}"#,
        expect![[r#"
        idle: > Hi
    "#]],
    );
}

#[test]
fn a_call_that_an_earlier_turn_left_open_does_not_take_a_later_calls_result() {
    let log = r#"
        {"role":"user","parts":[{"text":"Hull?"}]}
        {"candidates":[{"content":{"parts":[{"functionCall":{"name":"tide","args":{"at":1}}}]},"finishReason":"STOP"}],"responseId":"r1"}
        {"type":"run/end"}
        {"role":"user","parts":[{"text":"Goole?"}]}
        {"candidates":[{"content":{"parts":[{"functionCall":{"name":"tide","args":{"at":2}}}]},"finishReason":"STOP"}],"responseId":"r2"}
        {"role":"tool","parts":[{"functionResponse":{"name":"tide","response":{"error":"Inland"}}}]}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > Hull? | tide({"at":1}) running | [completed] | > Goole? | tide({"at":2}) failed
    "#]],
    );
}

#[test]
fn words_after_a_result_are_the_next_response_though_no_id_or_reason_says_so() {
    let log = r#"
        {"candidates":[{"content":{"parts":[{"functionCall":{"name":"tide"}}]}}]}
        {"role":"user","parts":[{"functionResponse":{"name":"tide","response":{}}}]}
        {"candidates":[{"content":{"parts":[{"text":"At "}]}}],"promptFeedback":{"blockReason":"BLOCK_REASON_UNSPECIFIED"}}
        {"candidates":[{"content":{"parts":[{"text":"six."}]},"finishReason":"STOP"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: tide({}) completed | At six. | [completed]
    "#]],
    );
}
