//! LangGraph. To keep the logs short, a word before some JSON says what that is wrapped in.

use expect_test::expect;
use serde_json::{Value, json};

use crate::{
    check, check_history, check_rows, check_story, check_writers, data_of, fold_of, lines, story,
};

/// `word@node` is of the subgraph that this node runs.
pub(crate) fn wrapped(log: &str) -> String {
    let wrap = |line: &str| {
        let Some((word, json)) = line.split_once(' ').filter(|_| !line.starts_with('{')) else {
            return line.to_owned();
        };
        let (word, ns) = word
            .split_once('@')
            .map_or((word, vec![]), |(word, node)| (word, vec![format!("{node}:1")]));
        let mut data: Value = serde_json::from_str(json).expect(line);
        let part = |mode: &str, data| json!({ "type": mode, "ns": ns, "data": data });
        let event = match word {
            "chunk" => {
                data["type"] = "AIMessageChunk".into();
                let step = data.as_object_mut().unwrap().remove("step").unwrap_or(1.into());
                part("messages", json!([data, { "langgraph_step": step }]))
            }
            "whole" => part("messages", json!([data, {}])),
            "update" => part("updates", json!({ "node": { "messages": data } })),
            "state" => part("values", json!({ "messages": data })),
            "asks" => part("updates", json!({ "__interrupt__": data })),
            "prompt" => json!({ "type": "user/message", "data": data }),
            "v3" => {
                json!({ "type": "event", "method": data[0], "params": { "namespace": ns, "data": data[1] } })
            }
            mode => part(mode, data),
        };
        event.to_string()
    };
    lines(log).map(|line| wrap(line) + "\n").collect()
}

const SOUP: &str = r#"
    prompt {"id":"u1","content":"Soup?"}
    chunk {"id":"m1","content":[{"type":"thinking","thinking":"Ask the ","index":0}],"usage_metadata":{"input_tokens":9,"output_tokens":0,"total_tokens":9,"input_token_details":{"cache_read":4}}}
    chunk {"id":"m1","content":[{"type":"thinking","thinking":"cook","signature":"sealed","index":0}]}
    chunk {"id":"m1","content":[{"type":"text","text":"I will see","index":1}]}
    chunk {"id":"m1","content":[{"type":"tool_use","id":"c1","name":"menu","input":{},"index":2}],"tool_call_chunks":[{"index":2,"id":"c1","name":"menu","args":""}]}
    chunk {"id":"m1","content":[{"type":"input_json_delta","partial_json":"{\"day\": 3}","index":2}],"tool_call_chunks":[{"index":2,"args":"{\"day\": 3}"}],"tool_calls":[{"name":"","args":{}}]}
    chunk {"id":"m1","content":[],"response_metadata":{"model_name":"chef"},"usage_metadata":{"input_tokens":0,"output_tokens":5,"total_tokens":5},"chunk_position":"last"}
"#;

const SOUP_WHOLE: &str = r#"{"type":"ai","id":"m1","content":[{"type":"thinking","thinking":"Ask the cook","signature":"sealed","index":0},{"type":"text","text":"I will see","index":1},{"type":"tool_use","id":"c1","name":"menu","input":{},"index":2,"partial_json":"{\"day\": 3}"}],"tool_calls":[{"type":"tool_call","id":"c1","name":"menu","args":{"day":3}}],"response_metadata":{"model_name":"chef"},"usage_metadata":{"input_tokens":9,"output_tokens":5,"total_tokens":14,"input_token_details":{"cache_read":4}}}"#;
const LEEK: &str =
    r#"{"type":"tool","id":"r1","tool_call_id":"c1","content":"Leek","artifact":{"row":7}}"#;

#[test]
fn a_message_shows_and_is_counted_once_whatever_repeats_it() {
    let log = wrapped(&format!(
        r#"{SOUP}
        update [{SOUP_WHOLE}]
        whole {LEEK}
        update {LEEK}
        state [{{"type":"human","id":"u1","content":"Soup?"}},{SOUP_WHOLE},{LEEK}]
        ---
        {{"type":"run/end"}}"#
    ));
    check_story(
        &log,
        expect![[r#"
        running: > Soup? | (Ask the cook) I will see | menu({"day": 3}) completed
        idle: > Soup? | (Ask the cook) I will see | menu({"day": 3}) completed | [completed]
    "#]],
    );
    let fold = fold_of(lines(&log).filter(|line| *line != "---"));
    expect![[r#"{"reason":"completed","usage":{"inputTokens":5,"outputTokens":5,"cacheReadTokens":4,"cacheWriteTokens":0,"reasoningTokens":0},"model":"chef"}"#]].assert_eq(&data_of(&fold, "turn").to_string());
}

#[test]
fn chunks_add_up_to_the_whole_message_in_the_history() {
    let [streamed, whole] = [
        SOUP.into(),
        format!("prompt {{\"id\":\"u1\",\"content\":\"Soup?\"}}\nupdate [{SOUP_WHOLE}]"),
    ]
    .map(|log: String| wrapped(&format!("{log}\nupdate [{LEEK}]")));
    let history =
        |log: &str| crate::support::history(&fold_of(lines(log)), "langchain")["messages"].take();
    assert_eq!(history(&streamed)[1], serde_json::from_str::<Value>(SOUP_WHOLE).unwrap());
    assert_eq!(history(&whole)[1]["content"][0], history(&streamed)[1]["content"][0]);
    check_history(
        "langchain,anthropic",
        &streamed,
        expect![[r#"
        langchain
          {"type":"human","id":"u1","content":"Soup?"}
          {"type":"ai","id":"m1","content":[{"type":"thinking","thinking":"Ask the cook","index":0,"signature":"sealed"},{"type":"text","text":"I will see","index":1},{"type":"tool_use","id":"c1","name":"menu","input":{},"index":2,"partial_json":"{\"day\": 3}"}],"tool_calls":[{"type":"tool_call","id":"c1","name":"menu","args":{"day":3}}],"usage_metadata":{"input_tokens":9,"output_tokens":5,"total_tokens":14,"input_token_details":{"cache_read":4}},"response_metadata":{"model_name":"chef"}}
          {"type":"tool","id":"r1","tool_call_id":"c1","name":"menu","content":"Leek","status":"success","artifact":{"row":7}}
        anthropic
          {"role":"user","content":"Soup?"}
          {"role":"assistant","content":[{"type":"text","text":"I will see"},{"type":"tool_use","id":"c1","name":"menu","input":{"day":3}}]}
          {"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"Leek"}]}
    "#]],
    );
}

#[test]
fn the_whole_message_sends_a_viewer_none_of_its_words_again() {
    let log = r#"
        chunk {"id":"m1","content":"Leek "}
        chunk {"id":"m1","content":"soup"}
        update [{"type":"ai","id":"m1","content":"Leek soup"}]
        state [{"type":"ai","id":"m1","content":"Leek soup"}]
    "#;
    check(
        &wrapped(log),
        expect![[r#"
        1 put assistant:m1 {"status":"streaming","blocks":[{"type":"text","text":"Leek "}]}
        2 append assistant:m1 /data/blocks/0/text "soup"
        3 set assistant:m1 /data/status "complete"
    "#]],
    );
}

#[test]
fn parallel_nodes_keep_their_own_replies_and_the_next_step_ends_them() {
    let log = r#"
        chunk {"id":"a","content":"Le"}
        chunk {"id":"b","tool_call_chunks":[{"index":0,"id":"c1","name":"menu","args":"{}"}],"chunk_position":"last"}
        chunk {"id":"c","content":"Br"}
        chunk {"id":"a","content":"ek"}
        chunk {"id":"c","content":"ead"}
        ---
        chunk {"id":"d","content":"Both","step":2}
        ---
        {"type":"run/end"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: Leek streaming | menu({}) running | Bread streaming
        running: Leek | menu({}) running | Bread | Both streaming
        idle: Leek | menu({}) completed | Bread | Both | [completed]
    "#]],
    );
}

#[test]
fn javascripts_chunk_is_a_delta_only_where_it_streams() {
    let chunk = |fields: &str| {
        format!(
            r#"{{"lc":1,"type":"constructor","id":["langchain_core","messages","AIMessageChunk"],"kwargs":{{{fields}}}}}"#
        )
    };
    let (start, end) = (chunk(r#""id":"m1","content":"Le""#), chunk(r#""id":"m1","content":"ek""#));
    let counts = r#""usage_metadata":{"input_tokens":3,"output_tokens":2}"#;
    let count = chunk(&format!(r#""id":"run-1","content":"",{counts}"#));
    let sum = chunk(&format!(r#""id":"m1","content":"Leek",{counts}"#));
    let log = format!("{start}\n{end}\n{count}\n{sum}\nupdate [{sum}]\n{{\"type\":\"run/end\"}}");
    let fold = fold_of(lines(&wrapped(&log)));
    assert_eq!(story(&fold), "idle: Leek | [completed]");
    assert_eq!(data_of(&fold, "turn")["usage"]["outputTokens"], 2);
}

#[test]
fn chunks_with_no_id_go_on_with_the_reply_that_has_begun() {
    let log = r#"
        {"type":"AIMessageChunk","id":"m1","content":""}
        {"type":"AIMessageChunk","content":"Leek"}
        {"type":"AIMessageChunk","id":"m1","content":"","additional_kwargs":{"seal":"x"},"chunk_position":"last"}
        {"type":"AIMessageChunk","content":"Bread"}
        {"type":"run/end"}
    "#;
    check_history(
        "langchain",
        log,
        expect![[r#"
        langchain
          {"type":"ai","id":"m1","content":"Leek","additional_kwargs":{"seal":"x"}}
          {"type":"ai","id":"foldgate:1:ai","content":"Bread"}
    "#]],
    );
}

#[test]
fn a_call_that_is_not_valid_does_not_run_but_may_be_answered() {
    let log = r#"
        update [{"type":"ai","id":"m1","content":"","invalid_tool_calls":[{"id":"c1","name":"menu","args":"{da"}]}]
        ---
        update [{"type":"tool","id":"r1","tool_call_id":"c1","content":"Again","status":"error","additional_kwargs":{"lc_data":"odd"}}]
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: menu({da) interrupted
        running: menu({da) failed
    "#]],
    );
}

#[test]
fn reasoning_is_found_wherever_a_provider_puts_it() {
    let log = r#"
        chunk {"id":"m1","content":"","additional_kwargs":{"reasoning_content":"Beside"}}
        chunk {"id":"m1","content":"One"}
        chunk {"id":"m2","content":"<thi"}
        chunk {"id":"m2","content":"nk>Tagged</think>Two"}
        chunk {"id":"m3","content":[{"type":"reasoning","id":"rs","index":0,"summary":[{"index":0,"type":"summary_text","text":"First"}]}]}
        chunk {"id":"m3","content":[{"type":"reasoning","index":0,"summary":[{"index":1,"type":"summary_text","text":"Second"}]}]}
        chunk {"id":"m3","content":[{"type":"reasoning","id":"rs","index":0,"encrypted_content":"sealed"},{"type":"text","text":"Three","index":1}]}
        chunk {"id":"m4","content":[{"type":"reasoning_content","reasoning_content":{"text":"Nes"},"index":0}]}
        chunk {"id":"m4","content":[{"type":"reasoning_content","reasoning_content":{"text":"ted","signature":"sealed"},"index":0}]}
        chunk {"id":"m4","content":[{"type":"text","text":"Fo"}]}
        chunk {"id":"m4","content":[{"type":"text","text":"ur"}]}
        update [{"type":"ai","id":"m5","content":[{"type":"reasoning","reasoning":"Twice"},{"type":"text","text":"Five"}],"additional_kwargs":{"reasoning_content":"Twice"}}]
        {"type":"run/end"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        idle: (Beside) One | (Tagged) Two | (First) (Second) Three | (Nested) Four | (Twice) Five | [completed]
    "#]],
    );
    check_history(
        "langchain",
        &wrapped(log),
        expect![[r#"
        langchain
          {"type":"ai","id":"m1","content":"One","additional_kwargs":{"reasoning_content":"Beside"}}
          {"type":"ai","id":"m2","content":"<think>Tagged</think>Two"}
          {"type":"ai","id":"m3","content":[{"type":"reasoning","id":"rs","index":0,"summary":[{"index":0,"type":"summary_text","text":"First"},{"index":1,"type":"summary_text","text":"Second"}],"encrypted_content":"sealed"},{"type":"text","text":"Three","index":1}]}
          {"type":"ai","id":"m4","content":[{"type":"reasoning_content","reasoning_content":{"text":"Nested","signature":"sealed"},"index":0},{"type":"text","text":"Four"}]}
          {"type":"ai","id":"m5","content":[{"type":"reasoning","reasoning":"Twice"},{"type":"text","text":"Five"}],"additional_kwargs":{"reasoning_content":"Twice"}}
    "#]],
    );
}

#[test]
fn files_sources_and_hosted_calls_show_without_their_secrets() {
    let log = r#"
        state [{"type":"human","id":"u1","content":[{"type":"image","base64":"AAAA","mime_type":"image/png"},{"type":"text","text":"What is it?"}]}]
        chunk {"id":"m1","content":[{"type":"server_tool_use","id":"s1","name":"search","input":{},"index":0}]}
        chunk {"id":"m1","content":[{"type":"input_json_delta","partial_json":"{\"q\":\"leek\"}","index":0}],"tool_call_chunks":[{"index":0,"args":"{\"q\":\"leek\"}"}]}
        chunk {"id":"m1","content":[{"type":"web_search_tool_result","tool_use_id":"s1","content":[{"title":"Leeks","encrypted_content":"sealed"}],"index":1}]}
        chunk {"id":"m1","content":[{"type":"text","text":"A leek","index":2}]}
        chunk {"id":"m1","content":[{"type":"text","citations":[{"url":"https://example.com/","title":"Leeks","encrypted_index":"sealed"}],"index":2}]}
        update [{"type":"ai","id":"m2","content":[{"type":"image_generation_call","id":"g1","result":"BBBB"},{"type":"image","url":"https://example.com/leek.png"},{"type":"novel","secret":"sealed"}]}]
        {"type":"run/end"}
    "#;
    check_rows(
        &wrapped(log),
        expect![[r#"
        user {"text":"What is it?","attachments":[{"type":"image","mediaType":"image/png","url":"data:image/png;base64,AAAA"}]}
        tool {"callId":"s1","name":"search","arguments":"{\"q\":\"leek\"}","status":"completed","result":{"text":"[{\"title\":\"Leeks\"}]"},"subCalls":[]}
        assistant {"status":"complete","blocks":[{"type":"text","text":"A leek"},{"type":"source","name":"Leeks","url":"https://example.com/"}]}
        tool {"callId":"g1","name":"image_generation","arguments":"{}","status":"completed","result":{"text":"","attachments":[{"type":"image","mediaType":"image/png","url":"data:image/png;base64,BBBB"}]},"subCalls":[]}
        assistant {"status":"complete","blocks":[{"type":"image","url":"https://example.com/leek.png"},{"type":"unknown","name":"novel"}]}
    "#]],
    );
    check_history(
        "langchain,openai-chat",
        &wrapped(log),
        expect![[r#"
        langchain
          {"type":"human","id":"u1","content":[{"type":"image","base64":"AAAA","mime_type":"image/png"},{"type":"text","text":"What is it?"}]}
          {"type":"ai","id":"m1","content":[{"type":"server_tool_use","id":"s1","name":"search","input":{},"index":0,"partial_json":"{\"q\":\"leek\"}"},{"type":"web_search_tool_result","tool_use_id":"s1","content":[{"title":"Leeks","encrypted_content":"sealed"}],"index":1},{"type":"text","text":"A leek","index":2,"citations":[{"url":"https://example.com/","title":"Leeks","encrypted_index":"sealed"}]}]}
          {"type":"ai","id":"m2","content":[{"type":"image_generation_call","id":"g1","result":"BBBB"},{"type":"image","url":"https://example.com/leek.png"},{"type":"novel","secret":"sealed"}]}
        openai-chat
          {"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}},{"type":"text","text":"What is it?"}]}
          {"role":"assistant","content":null,"tool_calls":[{"id":"s1","type":"function","function":{"name":"search","arguments":"{\"q\":\"leek\"}"}}]}
          {"role":"tool","tool_call_id":"s1","content":"[{\"title\":\"Leeks\"}]"}
          {"role":"assistant","content":"A leek"}
          {"role":"assistant","content":null,"tool_calls":[{"id":"g1","type":"function","function":{"name":"image_generation","arguments":"{}"}}]}
          {"role":"tool","tool_call_id":"g1","content":""}
          {"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,BBBB"}},{"type":"image_url","image_url":{"url":"https://example.com/leek.png"}}]}
    "#]],
    );
}

#[test]
fn an_interrupt_is_asked_once_and_the_next_run_answers_it() {
    let log = r#"
        prompt {"id":"u1","content":"Order"}
        update [{"type":"ai","id":"m1","content":"","tool_calls":[{"id":"c1","name":"order","args":{}}]}]
        asks@kitchen [{"id":"i1","value":{"question":"Sure?"}}]
        asks [{"id":"i1","value":{"question":"Sure?"}}]
        {"type":"values","ns":[],"data":{},"interrupts":[{"id":"i1","value":{"question":"Sure?"}}]}
        {"type":"run/end"}
        ---
        update [{"type":"tool","id":"r1","tool_call_id":"c1","content":"Done"}]
        asks []
        {"type":"run/end"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        waiting: > Order | order({}) running | i1? pending | [blocked]
        idle: > Order | order({}) completed | i1? resolved | [blocked] | [completed]
    "#]],
    );
}

#[test]
fn a_run_that_fails_before_its_first_part_shows_that_and_answers_no_interrupt() {
    let log = r#"
        a {"type":"updates","ns":[],"data":{"__interrupt__":[{"id":"i1","value":"Salt?"}]}}
        a {"type":"run/end","data":{"own":true}}
        b {"role":"user","content":"Never mind"}
        b {"type":"run/end","data":{"own":true,"reason":"error","message":"No key"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        waiting: i1? pending | [blocked] | > Never mind | ! No key | [error]
    "#]],
    );
}

#[test]
fn each_action_under_review_is_an_approval_of_its_own_call() {
    let log = r#"
        update [{"type":"ai","id":"m1","content":"","tool_calls":[{"id":"c1","name":"order","args":{"n":1}},{"id":"c2","name":"order","args":{"n":2}},{"id":"c3","name":"order","args":{"n":3}}]}]
        asks [{"id":"i1","value":{"action_requests":[{"name":"order","args":{"n":2},"description":"Two?"},{"name":"order","args":{"n":3},"description":"Three?"}],"review_configs":[{"allowed_decisions":["approve"]},{"allowed_decisions":["reject"]}]}}]
        {"type":"run/end"}
        ---
        update [{"type":"tool","id":"r3","tool_call_id":"c3","content":"No","status":"error","additional_kwargs":{"lc_data":{"decision":"reject"}}}]
        update [{"type":"tool","id":"r1","tool_call_id":"c1","content":"Out","status":"error"},{"type":"tool","id":"r2","tool_call_id":"c2","content":"Done"}]
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        waiting: order({"n":1}) running | order({"n":2}) awaiting-approval | order({"n":3}) awaiting-approval | i1:0? pending | i1:1? pending | [blocked]
        running: order({"n":1}) failed | order({"n":2}) completed | order({"n":3}) denied | i1:0? approved | i1:1? denied | [blocked]
    "#]],
    );
    let fold = fold_of(lines(&wrapped(log)).take(2));
    expect![[r#"{"status":"pending","callId":"c3","toolName":"order","reason":"Three?","details":{"action_requests":[{"name":"order","args":{"n":3},"description":"Three?"}],"review_configs":[{"allowed_decisions":["reject"]}]}}"#]].assert_eq(&data_of(&fold, "approval").to_string());
}

#[test]
fn a_rejection_keeps_its_place_before_the_results_of_the_calls_that_ran() {
    let reply = r#"{"type":"ai","id":"m1","content":"","tool_calls":[{"id":"c1","name":"order","args":{}},{"id":"c2","name":"order","args":{}}]}"#;
    let refusal = r#"{"type":"tool","id":"r2","tool_call_id":"c2","content":"No","additional_kwargs":{"lc_source":"review"}}"#;
    let result = r#"{"type":"tool","id":"r1","tool_call_id":"c1","content":"Done"}"#;
    let log =
        format!("update {reply}\nwhole {refusal}\nupdate [{reply},{refusal}]\nupdate {result}");
    let history = crate::support::history(&fold_of(lines(&wrapped(&log))), "langchain");
    assert_eq!([1, 2].map(|at| &history["messages"][at]["id"]), ["r2", "r1"]);
}

#[test]
fn an_agent_that_a_tool_runs_is_a_subagent_and_stays_out_of_the_history() {
    let log = r#"
        update [{"type":"ai","id":"m1","content":"","tool_calls":[{"id":"c1","name":"cook","args":{}}]}]
        chunk@tools {"id":"inner","content":"Chopping"}
        update [{"type":"tool","id":"r1","tool_call_id":"c1","content":"Done"}]
        chunk@team {"id":"m2","content":"Served"}
    "#;
    check_rows(
        &wrapped(log),
        expect![[r#"
            tool {"callId":"c1","name":"cook","arguments":"{}","status":"completed","result":{"text":"Done"},"subCalls":[]}
            subagent {"name":"cook","status":"completed","callId":"c1"}
            assistant {"status":"complete","blocks":[{"type":"text","text":"Chopping"}]}
            assistant {"status":"streaming","blocks":[{"type":"text","text":"Served"}]}
        "#]],
    );
    check_history(
        "langchain",
        &wrapped(log),
        expect![[r#"
        langchain
          {"type":"ai","id":"m1","content":"","tool_calls":[{"type":"tool_call","id":"c1","name":"cook","args":{}}]}
          {"type":"tool","id":"r1","tool_call_id":"c1","name":"cook","content":"Done","status":"success"}
          {"type":"ai","id":"m2","content":"Served"}
    "#]],
    );
}

#[test]
fn the_tools_mode_shows_output_as_it_grows_and_an_interrupt_is_no_failure() {
    let log = r#"
        tools {"event":"tool-started","tool_call_id":"c1","tool_name":"boil","input":{"n":1}}
        tools {"event":"tool-output-delta","tool_call_id":"c1","delta":"Wa"}
        tools {"event":"tool-output-delta","tool_call_id":"c1","delta":"rm"}
        tools {"event":"on_tool_start","toolCallId":"c2","name":"fry","input":"{}"}
        {"event":"on_tool_error","run_id":"r","name":"boil","data":{"input":{"n":1},"error":"GraphInterrupt: []"}}
        {"event":"on_tool_error","run_id":"r","name":"fry","data":{"input":{},"error":"No oil\n\nError: No oil\n    at fry (pan.js:1)"}}
    "#;
    check_rows(
        &wrapped(log),
        expect![[r#"
        tool {"callId":"c1","name":"boil","arguments":"{\"n\":1}","status":"running","result":{"text":"Warm"},"subCalls":[]}
        tool {"callId":"c2","name":"fry","arguments":"{}","status":"failed","error":"No oil","subCalls":[]}
    "#]],
    );
}

#[test]
fn version_2_has_the_prompt_and_ends_its_own_turn() {
    let log = r#"
        {"event":"on_chain_start","run_id":"g","data":{"input":{"messages":[["user","Soup?"]]}},"parent_ids":[]}
        {"event":"on_chat_model_stream","run_id":"r","data":{"chunk":{"type":"AIMessageChunk","id":"m1","content":"Le"}},"parent_ids":["g"]}
        {"event":"on_chat_model_stream","run_id":"r","data":{"chunk":{"type":"AIMessageChunk","id":"other","content":"ek"}},"parent_ids":["g"]}
        {"event":"on_chat_model_end","run_id":"r","data":{"output":{"type":"ai","id":"m1","content":"Leek","response_metadata":{"finish_reason":"length"}}},"parent_ids":["g"]}
        {"event":"on_custom_event","run_id":"r","name":"stage","data":1}
        ---
        {"event":"on_chain_end","run_id":"g","data":{"output":{"messages":[{"type":"human","id":"u1","content":"Soup?"},{"type":"ai","id":"m1","content":"Leek"}]}},"parent_ids":[]}
        {"type":"run/end"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > Soup? | Leek | stage=1
        idle: > Soup? | Leek | stage=1 | ! The reply reached the model's output limit. | [max-tokens]
    "#]],
    );
}

#[test]
fn version_3_streams_blocks_and_only_the_roots_lifecycle_ends_the_turn() {
    let log = r#"
        v3 ["messages",{"event":"message-start","id":"m1","run_id":"r"}]
        v3 ["messages",{"event":"content-block-delta","index":0,"delta":{"type":"reasoning-delta","reasoning":"Hm"},"run_id":"r"}]
        v3 ["messages",{"event":"content-block-finish","index":0,"content":{"type":"reasoning","reasoning":"Hm","extras":{"signature":"sealed"}},"run_id":"r"}]
        v3 ["messages",[{"event":"content-block-start","index":1,"content":{"type":"tool_call_chunk","id":"c1","name":"menu","args":""}},{"run_id":"r"}]]
        v3 ["messages",{"event":"content-block-delta","index":1,"delta":{"type":"tool-call-delta","args":"{\"day\":3}"},"run_id":"r"}]
        v3 ["messages",{"event":"message-finish","run_id":"r"}]
        v3@node ["lifecycle",{"event":"completed"}]
        v3 ["lifecycle",{"event":"completed","namespace":["node:1"]}]
        ---
        v3 ["lifecycle",{"event":"failed","error":"No gas"}]
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: (Hm) | menu({"day":3}) running
        failed: (Hm) | menu({"day":3}) interrupted | ! No gas | [error]
    "#]],
    );
    check_history(
        "langchain",
        &wrapped(&log.replace("---", "")),
        expect![[r#"
            langchain
              {"type":"ai","id":"m1","content":[{"type":"reasoning","reasoning":"Hm","extras":{"signature":"sealed"}},{"type":"tool_call","id":"c1","name":"menu","args":{"day":3}}],"tool_calls":[{"type":"tool_call","id":"c1","name":"menu","args":{"day":3}}],"response_metadata":{"output_version":"v1"}}
              {"type":"tool","id":"foldgate:1:tool","tool_call_id":"c1","name":"menu","content":"This call has no result. It was cut off, or its result was not logged.","status":"error"}
        "#]],
    );
}

#[test]
fn what_a_stopped_graph_still_sends_begins_no_turn() {
    let log = r#"
        prompt {"id":"u1","content":"Soup?"}
        chunk {"id":"m1","content":"Le"}
        {"type":"run/end","data":{"reason":"aborted"}}
        chunk {"id":"m1","content":"ek","tool_call_chunks":[{"index":0,"id":"c1","name":"menu"}]}
        update [{"type":"ai","id":"m1","content":"Leek soup"}]
        ---
        prompt {"id":"u2","content":"Bread?"}
        chunk {"id":"m2","content":"Ry"}
        prompt {"id":"u3","content":"Well?"}
        update [{"type":"ai","id":"m3","content":"Rye"}]
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        idle: > Soup? | Leek interrupted | [aborted]
        running: > Soup? | Leek interrupted | [aborted] | > Bread? | Ry interrupted | [interrupted] | > Well? | Rye
    "#]],
    );
}

#[test]
fn an_applications_own_events_with_these_names_are_left_alone() {
    let log = r#"
        {"type":"messages","data":[]}
        {"type":"values","ns":"shop","data":{}}
        {"type":"ai","content":"Leek"}
        {"type":"tool","id":"t"}
        {"type":"event","method":"messages","params":{}}
        {"event":"on_sale"}
    "#;
    let mut fold = fold_of(lines(log));
    assert_eq!((fold.take_counts().bad, fold.unclaimed()), (0, 6));
    check_rows(
        r#"{"type":"messages","ns":[],"data":[7]}"#,
        expect![[r#"
        notice {"code":"bad-event","text":"Skipped line 1: it is malformed for its type: expected a message and its metadata.","count":1}
    "#]],
    );
}
