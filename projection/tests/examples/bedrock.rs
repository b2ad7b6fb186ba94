//! Bedrock's Converse API: its stream, its whole replies and the messages of its requests.

use expect_test::expect;
use foldgate_projection::Fold;
use serde_json::json;

use crate::{
    check_history, check_rows, check_story, check_writers, data_of, fold_of, lines, support::*,
};

const PROMPT: &str = r#"{"role":"user","content":[{"text":"Hi"}]}"#;

fn response(text: &str, reason: &str) -> [String; 5] {
    [
        json!({ "messageStart": { "role": "assistant" } }),
        json!({ "contentBlockDelta": { "delta": { "text": text }, "contentBlockIndex": 0 } }),
        json!({ "contentBlockStop": { "contentBlockIndex": 0 } }),
        json!({ "messageStop": { "stopReason": reason } }),
        json!({ "metadata": { "usage": { "inputTokens": 5, "outputTokens": 1 } } }),
    ]
    .map(|event| event.to_string())
}

fn overlaps(fold: &Fold) -> usize {
    fold.nodes(everything()).iter().filter(|node| node.data["code"] == "overlap").count()
}

#[test]
fn a_turn_goes_on_through_its_calls_and_what_is_sent_back_shows_once() {
    let log = r#"
        {"role":"user","content":[{"text":"Tides?"}]}
        {"messageStart":{"role":"assistant"}}
        {"contentBlockDelta":{"delta":{"text":""},"contentBlockIndex":0}}
        {"contentBlockDelta":{"delta":{"reasoningContent":{"text":"Look it up"}},"contentBlockIndex":1}}
        {"contentBlockDelta":{"delta":{"reasoningContent":{"signature":"se"}},"contentBlockIndex":1}}
        {"contentBlockDelta":{"delta":{"reasoningContent":{"signature":"al"}},"contentBlockIndex":1}}
        {"contentBlockStop":{"contentBlockIndex":1}}
        {"contentBlockStart":{"start":{"toolUse":{"toolUseId":"functions.tide:0","name":"tide","type":"tool_use"}},"contentBlockIndex":2}}
        {"contentBlockDelta":{"delta":{"toolUse":{"input":"{\"port\": "}},"contentBlockIndex":2}}
        ---
        {"contentBlockDelta":{"contentBlockIndex":2,"delta":{"toolUse":{"input":"\"Cork\"}"}},"p":"abc"}}
        {"contentBlockStop":{"contentBlockIndex":2}}
        {"contentBlockStart":{"start":{"toolUse":{"toolUseId":"t2","name":"moon"}},"contentBlockIndex":3}}
        {"messageStop":{"stopReason":"tool_use"}}
        {"metadata":{"usage":{"inputTokens":4,"outputTokens":9,"cacheWriteInputTokens":70},"metrics":{"latencyMs":1}}}
        {"role":"assistant","content":[{"toolUse":{"toolUseId":"functions.tide:0","name":"tide","input":{"port":"Cork"}}}]}
        ---
        {"role":"user","content":[{"toolResult":{"toolUseId":"functions.tide:0","content":[{"json":{"high":6}}],"status":"success"}},{"toolResult":{"toolUseId":"t2","content":[{"text":"Cloudy"}],"status":"error"}},{"cachePoint":{"type":"default"}}]}
        {"messageStart":{"role":"assistant"}}
        {"contentBlockDelta":{"delta":{"text":"At six \ud83c"},"contentBlockIndex":0},"seq":16}
        {"contentBlockDelta":{"delta":{"text":"\udf0a"},"contentBlockIndex":0}}
        {"messageStop":{"stopReason":"end_turn"}}
        {"metadata":{"usage":{"inputTokens":2,"outputTokens":3,"cacheReadInputTokens":70}}}
        {"role":"assistant","content":[{"text":"At six 🌊"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > Tides? | (Look it up) | tide({"port": ) preparing
        running: > Tides? | (Look it up) | tide({"port": "Cork"}) running | moon({}) running
        idle: > Tides? | (Look it up) | tide({"port": "Cork"}) completed | moon({}) failed | At six 🌊 | [completed]
    "#]],
    );
    let log = log.replace("---", "");
    check_history(
        "bedrock,anthropic",
        &log,
        expect![[r#"
        bedrock
          {"role":"user","content":[{"text":"Tides?"}]}
          {"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":"Look it up","signature":"seal"}}},{"toolUse":{"toolUseId":"functions.tide:0","name":"tide","input":{"port":"Cork"}}},{"toolUse":{"toolUseId":"t2","name":"moon","input":{}}}]}
          {"role":"user","content":[{"toolResult":{"toolUseId":"functions.tide:0","content":[{"json":{"high":6}}],"status":"success"}},{"toolResult":{"toolUseId":"t2","content":[{"text":"Cloudy"}],"status":"error"}},{"cachePoint":{"type":"default"}}]}
          {"role":"assistant","content":[{"text":"At six 🌊"}]}
        anthropic
          {"role":"user","content":[{"type":"text","text":"Tides?"}]}
          {"role":"assistant","content":[{"type":"tool_use","id":"functions_tide_0","name":"tide","input":{"port":"Cork"}},{"type":"tool_use","id":"t2","name":"moon","input":{}}]}
          {"role":"user","content":[{"type":"tool_result","tool_use_id":"functions_tide_0","content":"{\"high\":6}"},{"type":"tool_result","tool_use_id":"t2","content":[{"type":"text","text":"Cloudy"}],"is_error":true}]}
          {"role":"assistant","content":[{"type":"text","text":"At six 🌊"}]}
    "#]],
    );
    expect![[r#"{"inputTokens":6,"outputTokens":12,"cacheReadTokens":70,"cacheWriteTokens":70,"reasoningTokens":0}"#]].assert_eq(&data_of(&fold_of(lines(&log)), "turn")["usage"].to_string());
}

#[test]
fn each_reason_ends_the_turn_in_its_own_way() {
    let reasons = [
        ("stop_sequence", "completed"),
        ("tool_use", "completed"),
        ("model_context_window_exceeded", "max-tokens"),
        ("guardrail_intervened", "blocked"),
        ("content_filtered", "blocked"),
        ("malformed_model_output", "error"),
        ("malformed_tool_use", "error"),
        ("tired", "unknown"),
    ];
    for (reason, outcome) in reasons {
        let footer = data_of(&fold_of(response("a", reason)), "turn");
        assert_eq!(footer["reason"], outcome, "{reason}");
        assert_eq!(footer["usage"]["inputTokens"], 5, "{reason}");
    }
}

#[test]
fn an_exception_fails_the_turn_and_a_retry_resumes_it() {
    let log = r#"
        {"role":"user","content":[{"text":"Hi"}]}
        {"contentBlockDelta":{"delta":{"text":"Hel"},"contentBlockIndex":0}}
        {"modelStreamErrorException":{"originalMessage":"It broke"}}
        ---
        {"error":{"Code":"ThrottlingException","Message":"Wait"}}
        {"contentBlockStart":{"start":{},"contentBlockIndex":0}}
        {"contentBlockDelta":{"delta":{"text":"Hello"},"contentBlockIndex":0}}
        {"metadata":{"metrics":{"latencyMs":1}}}
        {"messageStop":{"stopReason":"end_turn"}}
    "#;
    check_story(
        log,
        expect![[r#"
        failed: > Hi | Hel interrupted | ! It broke | [error]
        idle: > Hi | Hel interrupted | ! It broke | [error] | ! Wait | Hello | [completed]
    "#]],
    );
}

#[test]
fn a_hosted_call_citations_and_an_image_are_the_same_streamed_or_whole() {
    let streamed = r#"
        {"role":"user","content":[{"text":"Draw it"}]}
        {"messageStart":{"role":"assistant"}}
        {"contentBlockDelta":{"delta":{"reasoningContent":{"redactedContent":{"1":2,"0":1}}},"contentBlockIndex":0}}
        {"contentBlockStart":{"start":{"toolUse":{"toolUseId":"s1","name":"search","type":"server_tool_use"}},"contentBlockIndex":1}}
        {"contentBlockStop":{"contentBlockIndex":1}}
        {"contentBlockStart":{"start":{"toolResult":{"toolUseId":"s1","type":"search_result","status":"success"}},"contentBlockIndex":2}}
        {"contentBlockDelta":{"delta":{"toolResult":[{"text":"One hit"}]},"contentBlockIndex":2}}
        {"contentBlockDelta":{"delta":{"toolResult":[{"json":{"rank":1}}]},"contentBlockIndex":2}}
        {"contentBlockDelta":{"delta":{"citation":{"location":{"web":{"url":"https://a.example/x","domain":"a.example"}}}},"contentBlockIndex":3}}
        {"contentBlockDelta":{"delta":{"text":"It is round."},"contentBlockIndex":3}}
        {"contentBlockStop":{"contentBlockIndex":3}}
        {"contentBlockDelta":{"delta":{"citation":{"title":"atlas","location":{"documentPage":{"documentIndex":0,"start":1,"end":2}}}},"contentBlockIndex":3}}
        {"contentBlockStart":{"start":{"image":{"format":"png"}},"contentBlockIndex":4}}
        {"contentBlockDelta":{"delta":{"image":{"source":{"bytes":"AQ=="}}},"contentBlockIndex":4}}
        {"contentBlockDelta":{"delta":{"image":{"source":{"bytes":{"type":"Buffer","data":[2]}}}},"contentBlockIndex":4}}
        {"messageStop":{"stopReason":"end_turn"}}
    "#;
    let whole = r#"
        {"role":"user","content":[{"text":"Draw it"}]}
        {"$metadata":{"httpStatusCode":200},"output":{"message":{"role":"assistant","content":[{"reasoningContent":{"redactedContent":"AQI="}},{"toolUse":{"toolUseId":"s1","name":"search","type":"server_tool_use","input":{}}},{"toolResult":{"toolUseId":"s1","type":"search_result","status":"success","content":[{"text":"One hit"},{"json":{"rank":1}}]}},{"citationsContent":{"content":[{"text":"It is "},{"text":"round."}],"citations":[{"location":{"web":{"url":"https://a.example/x","domain":"a.example"}}},{"title":"atlas","location":{"documentPage":{"documentIndex":0,"start":1,"end":2}}}]}},{"image":{"format":"png","source":{"bytes":"AQI="}}}]}},"stopReason":"end_turn"}
    "#;
    for log in [streamed, whole] {
        check_rows(
            log,
            expect![[r#"
        user {"text":"Draw it"}
        tool {"callId":"s1","name":"search","arguments":"{}","status":"completed","result":{"text":"One hit\n{\"rank\":1}"},"subCalls":[]}
        assistant {"status":"complete","blocks":[{"type":"text","text":"It is round."},{"type":"source","name":"a.example","url":"https://a.example/x"},{"type":"source","name":"atlas"},{"type":"image","mediaType":"image/png","url":"data:image/png;base64,AQI="}]}
    "#]],
        );
        check_history(
            "bedrock,openai-chat",
            log,
            expect![[r#"
        bedrock
          {"role":"user","content":[{"text":"Draw it"}]}
          {"role":"assistant","content":[{"reasoningContent":{"redactedContent":"AQI="}},{"toolUse":{"toolUseId":"s1","name":"search","input":{},"type":"server_tool_use"}},{"toolResult":{"toolUseId":"s1","content":[{"text":"One hit"},{"json":{"rank":1}}],"status":"success","type":"search_result"}},{"citationsContent":{"content":[{"text":"It is round."}],"citations":[{"location":{"web":{"url":"https://a.example/x","domain":"a.example"}}},{"title":"atlas","location":{"documentPage":{"documentIndex":0,"start":1,"end":2}}}]}}]}
          {"role":"user","content":[{"image":{"format":"png","source":{"bytes":"AQI="}}}]}
        openai-chat
          {"role":"user","content":[{"type":"text","text":"Draw it"}]}
          {"role":"assistant","content":null,"tool_calls":[{"id":"s1","type":"function","function":{"name":"search","arguments":"{}"}}]}
          {"role":"tool","tool_call_id":"s1","content":"One hit\n{\"rank\":1}"}
          {"role":"assistant","content":"It is round."}
          {"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AQI="}}]}
    "#]],
        );
    }
}

#[test]
fn a_prompt_keeps_its_blocks_however_its_bytes_are_written() {
    let log = r#"
        {"role":"system","content":[{"text":"Be brief"},{"cachePoint":{"type":"default"}}]}
        {"role":"user","content":[{"image":{"format":"jpeg","source":{"bytes":{"type":"Buffer","data":[1,2]}}}},{"guardContent":{"text":{"text":"Compare","qualifiers":["query"]}}},{"document":{"name":"notes","format":"md","source":{"text":"Tea"},"citations":{"enabled":true}}},{"video":{"format":"three_gp","source":{"s3Location":{"uri":"s3://clips/a","bucketOwner":"111122223333"}}}},{"audio":{"format":"webm","source":{"bytes":{"0":1,"1":2}}}},{"searchResult":{"source":"wiki","title":"Tea","content":[{"text":"Hot"}]}},{"image":{"format":"png","source":{"bytes":"b'\\x89'"}}},{"hologram":{"depth":3}},{"text":"these"}]}
    "#;
    check_rows(
        log,
        expect![[r#"
        context {"text":"Be brief","source":"system"}
        user {"text":"Compare\nthese","attachments":[{"type":"image","mediaType":"image/jpeg","url":"data:image/jpeg;base64,AQI="},{"type":"file","mediaType":"text/plain","name":"notes","url":"data:text/plain;base64,VGVh"},{"type":"file","mediaType":"video/3gpp","url":"s3://clips/a"},{"type":"file","mediaType":"audio/webm","url":"data:audio/webm;base64,AQI="},{"type":"unknown","name":"searchResult"},{"type":"image","mediaType":"image/png"},{"type":"unknown","name":"hologram"}]}
    "#]],
    );
    check_history(
        "bedrock,anthropic",
        log,
        expect![[r#"
        bedrock
          {"role":"user","content":[{"text":"Be brief"},{"cachePoint":{"type":"default"}},{"image":{"format":"jpeg","source":{"bytes":"AQI="}}},{"guardContent":{"text":{"text":"Compare","qualifiers":["query"]}}},{"document":{"name":"notes","format":"md","citations":{"enabled":true},"source":{"text":"Tea"}}},{"video":{"format":"three_gp","source":{"s3Location":{"uri":"s3://clips/a","bucketOwner":"111122223333"}}}},{"audio":{"format":"webm","source":{"bytes":"AQI="}}},{"searchResult":{"source":"wiki","title":"Tea","content":[{"text":"Hot"}]}},{"text":"[A file that could not be included: image/png]"},{"text":"these"}]}
        anthropic
          {"role":"user","content":[{"type":"text","text":"Be brief"}]}
          {"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/jpeg","data":"AQI="}},{"type":"text","text":"Compare"},{"type":"text","text":"[File: notes]\nTea"},{"type":"text","text":"[A file that could not be included: video/3gpp, s3://clips/a]"},{"type":"text","text":"[A file that could not be included: audio/webm]"},{"type":"text","text":"Tea\nwiki\nHot"},{"type":"text","text":"[A file that could not be included: image/png]"},{"type":"text","text":"these"}]}
    "#]],
    );
}

#[test]
fn a_reply_that_was_never_streamed_shows_from_the_request() {
    let log = r#"
        {"role":"user","content":[{"text":"Time?"}]}
        {"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":"Unsigned"}}},{"toolUse":{"toolUseId":"t1","name":"clock","input":{}}}]}
        {"role":"user","content":[{"toolResult":{"toolUseId":"t1","content":[]}},{"text":"In words"}]}
        {"role":"assistant","content":[{"text":"Noon"}]}
        {"role":"user","content":[{"text":"Why?"}]}
        {"contentBlockDelta":{"delta":{"reasoningContent":{"text":"Because"}},"contentBlockIndex":0}}
        {"messageStop":{"stopReason":"max_tokens"}}
        {"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":"Because"}}}]}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > Time? | (Unsigned) | clock({}) completed | > In words | Noon | [completed] | > Why? | (Because) | ! The reply reached the model's output limit. | [max-tokens]
    "#]],
    );
    check_history(
        "bedrock",
        log,
        expect![[r#"
        bedrock
          {"role":"user","content":[{"text":"Time?"}]}
          {"role":"assistant","content":[{"toolUse":{"toolUseId":"t1","name":"clock","input":{}}}]}
          {"role":"user","content":[{"toolResult":{"toolUseId":"t1","content":[{"text":"[No output]"}]}},{"text":"In words"}]}
          {"role":"assistant","content":[{"text":"Noon"}]}
          {"role":"user","content":[{"text":"Why?"}]}
    "#]],
    );
}

#[test]
fn the_history_of_other_vocabularies_alternates_from_a_user() {
    let log = r#"
        {"role":"assistant","content":"Welcome"}
        {"role":"user","content":"Anyone?"}
        {"role":"user","content":[{"type":"file","mediaType":"application/pdf","name":"a.pdf","data":"AQI="},{"type":"file","mediaType":"application/pdf","name":"a.pdf","data":"AQI="}]}
        {"role":"assistant","content":[{"type":"tool_use","id":"c.1","name":"web.get","input":{}}]}
        {"role":"user","content":[{"type":"image","source":{"type":"url","url":"https://a.example/b.png"}}]}
    "#;
    check_history(
        "bedrock",
        log,
        expect![[r#"
        bedrock
          {"role":"user","content":[{"text":"[No message]"}]}
          {"role":"assistant","content":[{"text":"Welcome"}]}
          {"role":"user","content":[{"text":"Anyone?"}]}
          {"role":"assistant","content":[{"text":"[No response]"}]}
          {"role":"user","content":[{"document":{"format":"pdf","name":"a-pdf","source":{"bytes":"AQI="}}},{"document":{"format":"pdf","name":"a-pdf-2","source":{"bytes":"AQI="}}},{"text":"[See the attached files]"}]}
          {"role":"assistant","content":[{"toolUse":{"toolUseId":"c_1","name":"web_get","input":{}}}]}
          {"role":"user","content":[{"toolResult":{"toolUseId":"c_1","content":[{"text":"This call has no result. It was cut off, or its result was not logged."}],"status":"error"}}]}
          {"role":"assistant","content":[{"text":"[No response]"}]}
          {"role":"user","content":[{"text":"[A file that could not be included: https://a.example/b.png]"}]}
    "#]],
    );
}

#[test]
fn a_message_has_no_more_images_than_bedrock_takes() {
    let image = json!({ "type": "image", "mediaType": "image/png", "data": "AQI=" });
    let fold = fold_of([json!({ "role": "user", "content": vec![image; 21] }).to_string()]);
    let content = &history(&fold, "bedrock")["messages"][0]["content"];
    assert_eq!(content[19]["image"]["format"], "png");
    assert!(content[20]["text"].as_str().unwrap().contains("too many"));
}

#[test]
fn a_trace_and_headers_reach_no_node() {
    let log = r#"
        {"ResponseMetadata":{"HTTPHeaders":{"x-id":"secret"}},"output":{"message":{"role":"assistant","content":[{"text":"No"}]}},"stopReason":"guardrail_intervened","usage":{"inputTokens":1},"trace":{"guardrail":{"modelOutput":["secret"]}}}
        {"metadata":{"metrics":{"latencyMs":1},"trace":{"promptRouter":{"invokedModelId":"secret"}}}}
        {"ResponseMetadata":{"RequestId":"secret"}}
    "#;
    let fold = fold_of(lines(log));
    assert_eq!(data_of(&fold, "turn")["reason"], "blocked");
    assert!(!json!(view(&fold, everything())).to_string().contains("secret"));
}

#[test]
fn an_applications_events_are_left_alone_and_a_malformed_one_is_named() {
    let others = [
        r#"{"metadata":{"user":"ann"}}"#,
        r#"{"metadata":{"usage":{}},"job":7}"#,
        r#"{"type":"report","metadata":{"usage":{}}}"#,
        r#"{"output":"done","stopReason":"end_turn"}"#,
    ];
    assert_eq!(fold_of(others).unclaimed(), 4);
    let bad = r#"{"contentBlockDelta":{"delta":{"reasoningContent":{"redactedContent":"b'x'"}}}}"#;
    check_story(
        bad,
        expect![[r#"
        no run: ! Skipped line 1: it is malformed for its type: a field has the wrong shape.
    "#]],
    );
}

#[test]
fn however_two_responses_interleave_there_is_one_notice_and_the_turn_ends() {
    // Each bit says whose event is next. The first begins, and has not stopped when the second does.
    let orders = (0..1_u32 << 10).filter(|it| it.count_ones() == 5 && it & 1 == 0 && it & 15 != 0);
    for order in orders {
        let mut responses = ["a", "b"].map(|text| response(text, "end_turn").into_iter());
        let next = |nth: u32| responses[(order >> nth & 1) as usize].next().unwrap();
        let log: Vec<_> = (0..10).map(next).collect();
        let fold = fold_of(&log);
        assert_eq!(overlaps(&fold), 1, "{log:#?}");
        assert_eq!(data_of(&fold, "run")["state"], "idle", "{log:#?}");
        assert_eq!(data_of(&fold, "turn")["usage"]["inputTokens"], 10, "{log:#?}");
    }
}

#[test]
fn a_retry_or_the_late_rest_of_a_stopped_response_is_no_overlap() {
    let [a, b] = ["a", "b"].map(|text| response(text, "end_turn"));
    let stop = r#"{"type":"run/end","data":{"reason":"aborted"}}"#;
    for cut in 0..=a.len() {
        let retried = [&a[..cut], &b].concat();
        for stopped_at in 0..=retried.len() {
            let (before, after) = retried.split_at(stopped_at);
            let log = [before, &[stop.into()], after, &[PROMPT.into()], &a].concat();
            let fold = fold_of(&log);
            assert_eq!(overlaps(&fold), 0, "{log:#?}");
            assert_eq!(data_of(&fold, "turn")["reason"], "completed", "{log:#?}");
        }
    }
}

#[test]
fn each_lane_has_its_own_response_and_its_tokens_count() {
    let claim =
        |name| format!(r#"{name} {{"type":"run/claim","data":{{"name":"{name}","within":"w"}}}}"#);
    let mut log = vec![r#"w {"type":"run/claim","data":{}}"#.into(), format!("w {PROMPT}")];
    log.extend(["a", "b"].map(claim));
    for (a, b) in response("A", "end_turn").into_iter().zip(response("B", "end_turn")) {
        log.extend([format!("a {a}"), format!("b {b}")]);
    }
    log.extend(
        ["a", "b", "w"].map(|name| format!(r#"{name} {{"type":"run/end","data":{{"own":true}}}}"#)),
    );
    let fold = check_writers(
        &log.join("\n"),
        expect![[r#"
        idle: > Hi | a: A | b: B | [completed]
    "#]],
    );
    assert_eq!(data_of(&fold, "turn")["usage"]["inputTokens"], 10);
}
