//! The OpenAI Agents SDK. To keep the logs short, a word before an event says what it is wrapped in.

use expect_test::expect;
use serde_json::{Value, json};

use crate::{check_history, check_rows, check_story, data_of, fold_of, lines, story};

fn wrapped(log: &str) -> String {
    let wrap = |line: &str| {
        let Some((word, json)) = line.split_once(" {").filter(|_| !line.starts_with('{')) else {
            return line.to_owned();
        };
        let item = |name: &str, member: &str| {
            format!(
                r#"{{"name":"{name}","item":{{"agent":{{"name":"Clerk"}},{member}:{{{json}}},"type":"run_item_stream_event"}}"#
            )
        };
        match word {
            "raw" => format!(r#"{{"data":{{{json},"type":"raw_response_event"}}"#),
            "js" => format!(r#"{{"data":{{{json},"type":"raw_model_stream_event"}}"#),
            "model" => format!(
                r#"{{"data":{{"type":"model","event":{{{json}}},"type":"raw_model_stream_event"}}"#
            ),
            "agent" => format!(r#"{{"new_agent":{{{json},"type":"agent_updated_stream_event"}}"#),
            "item" => item("any", r#""raw_item""#),
            "js-item" => item("any", r#""rawItem""#),
            "js-ran" => item("tool_output", r#""executionStatus":"executed","rawItem""#),
            "js-asks" => item("tool_approval_requested", r#""rawItem""#),
            _ => panic!("{line}"),
        }
    };
    lines(log).map(|line| wrap(line) + "\n").collect()
}

const HANDOFF: &str = r#"
    agent {"name":"Clerk"}
    raw {"type":"response.created","response":{"id":"r1","model":"gpt","instructions":"Be terse"}}
    raw {"type":"response.output_text.delta","item_id":"msg_1","output_index":1,"delta":"One moment"}
    raw {"type":"response.completed","response":{"id":"r1","usage":{"input_tokens":5,"output_tokens":2},"output":[{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"One moment"}]},{"type":"function_call","id":"fc_1","call_id":"c1","name":"transfer_to_chef","arguments":"{}"}]}}
    item {"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"One moment"}]}
    item {"type":"function_call","id":"fc_1","call_id":"c1","name":"transfer_to_chef","arguments":"{}"}
    item {"type":"function_call_output","call_id":"c1","output":"Chef"}
    agent {"name":"Chef"}
    raw {"type":"response.created","response":{"id":"r2"}}
    raw {"type":"response.output_text.delta","item_id":"msg_2","output_index":1,"delta":"Soup"}
    raw {"type":"response.completed","response":{"id":"r2","usage":{"input_tokens":7,"output_tokens":1},"output":[{"type":"message","id":"msg_2","role":"assistant","content":[{"type":"output_text","text":"Soup"}]}]}}
    item {"type":"message","id":"msg_2","role":"assistant","content":[{"type":"output_text","text":"Soup"}]}
    ---
    {"type":"run/end"}
"#;

#[test]
fn items_repeat_nothing_and_only_the_runs_end_ends_the_turn() {
    check_story(
        &wrapped(HANDOFF),
        expect![[r#"
        running: One moment | transfer_to_chef({}) completed | Soup
        idle: One moment | transfer_to_chef({}) completed | Soup | [completed]
    "#]],
    );
    check_rows(
        &wrapped(&HANDOFF.replace("---", "")),
        expect![[r#"
        assistant {"status":"complete","blocks":[{"type":"text","text":"One moment"}],"name":"Clerk"}
        tool {"callId":"c1","name":"transfer_to_chef","arguments":"{}","status":"completed","result":{"text":"Chef"},"subCalls":[]}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Soup"}],"name":"Clerk"}
    "#]],
    );
    let turn = data_of(&fold_of(lines(&wrapped(&HANDOFF.replace("---", "")))), "turn");
    assert_eq!((&turn["usage"]["inputTokens"], &turn["model"]), (&json!(12), &json!("gpt")));
}

#[test]
fn a_log_that_leaves_out_a_kind_of_event_tells_the_same_story() {
    let told = |left_out: &[&str]| {
        let kept = lines(HANDOFF).filter(|line| !left_out.iter().any(|it| line.contains(it)));
        let log = wrapped(&kept.collect::<Vec<_>>().join("\n").replace("---", ""));
        // The second run shows that the first has left nothing open.
        let next = log.replace("_1", "_3").replace("_2", "_4").replace("c1", "c2");
        let fold = fold_of(lines(&log).chain([&*crate::prompt("More")]).chain(lines(&next)));
        (story(&fold), crate::support::history(&fold, "openai-responses")["messages"].take())
    };
    let kinds: [&[&str]; 5] = [
        &["raw {"],
        &["raw {", "agent {"],
        &["response.created", "response.completed"],
        &["response.completed"],
        &["delta"],
    ];
    for left_out in kinds {
        assert_eq!(told(left_out), told(&[]), "{left_out:?}");
    }
}

#[test]
fn text_shows_once_whichever_of_its_twins_are_logged_and_however_they_are_merged() {
    let of_responses = |text| json!({ "type": "response.output_text.delta", "item_id": "m", "output_index": 0, "delta": text });
    let of_chat = |text| json!({ "id": "m", "choices": [{ "delta": { "content": text } }] });
    let providers: [(Value, &dyn Fn(&'static str) -> Value); 2] = [
        (json!({ "type": "response.created", "response": { "id": "r" } }), &of_responses),
        (json!({ "id": "m", "choices": [{ "delta": { "role": "assistant" } }] }), &of_chat),
    ];
    let orders = [
        "js:Té model:Té js:a model:a js:pot model:pot",
        "model:Té js:Té model:a js:a model:pot js:pot",
        "js:Té js:apot",
        "model:Téa model:pot",
        "js:Té model:Téa js:apot model:pot",
        "model:T js:Téa model:éapot js:pot",
    ];
    for ((start, of_provider), order) in
        providers.iter().flat_map(|it| orders.map(|order| (it, order)))
    {
        let mut log = format!("js {}\nmodel {start}\n", json!({ "type": "response_started" }));
        for (twin, text) in order.split(' ').filter_map(|it| it.split_once(':')) {
            let own = json!({ "type": "output_text_delta", "delta": text, "itemId": "m" });
            log += &format!("{twin} {}\n", if twin == "js" { own } else { of_provider(text) });
        }
        assert_eq!(story(&fold_of(lines(&wrapped(&log)))), "running: Téapot streaming", "{log}");
    }
}

#[test]
fn chunks_in_js_are_a_response_that_its_end_closes_if_they_have_not() {
    let log = r#"
        js {"type":"response_started"}
        model {"id":"a","choices":[{"delta":{"role":"assistant","reasoning":"Hm"}}]}
        model {"id":"a","choices":[{"delta":{"tool_calls":[{"index":0,"id":"c1","function":{"name":"ls","arguments":"{}"}}]}}]}
        js {"type":"response_done","response":{"id":"a","output":[]}}
        js-item {"type":"reasoning","content":[],"rawContent":[{"type":"reasoning_text","text":"Hm"}]}
        js-item {"type":"function_call","id":"a","callId":"c1","name":"ls","arguments":"{}"}
        ---
        js-ran {"type":"function_call_result","callId":"c1","output":{"type":"text","text":"a.txt"}}
        js {"type":"response_started"}
        model {"id":"b","choices":[{"delta":{"role":"assistant","content":"One"},"finish_reason":"stop"}]}
        js {"type":"output_text_delta","delta":"One","itemId":"b"}
        js {"type":"response_done","response":{"id":"b","output":[]}}
        js-item {"type":"message","id":"b","role":"assistant","content":[{"type":"output_text","text":"One"}]}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: (Hm) | ls({}) running
        running: (Hm) | ls({}) completed | One
    "#]],
    );
    check_history(
        "openai-chat,openai-responses",
        &wrapped(&log.replace("---", "")),
        expect![[r#"
        openai-chat
          {"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"ls","arguments":"{}"}}],"reasoning":"Hm"}
          {"role":"tool","tool_call_id":"c1","content":"a.txt"}
          {"role":"assistant","content":"One"}
        openai-responses
          {"type":"function_call","call_id":"c1","name":"ls","arguments":"{}"}
          {"type":"function_call_output","call_id":"c1","output":"a.txt"}
          {"type":"message","role":"assistant","content":[{"type":"output_text","text":"One","annotations":[]}]}
    "#]],
    );
}

#[test]
fn an_unknown_providers_text_streams_and_the_end_of_its_response_gives_the_rest() {
    let log = r#"
        js {"type":"response_started"}
        model {"type":"reasoning-delta","id":"0","delta":"Hm"}
        model {"type":"error","error":"Not ours to read"}
        js {"type":"output_text_delta","delta":"Look"}
        ---
        js {"type":"response_done","response":{"id":"r1","providerData":{"model":"other"},"usage":{"inputTokens":9,"outputTokens":3,"inputTokensDetails":[{"cached_tokens":4}]},"output":[{"type":"reasoning","content":[{"type":"input_text","text":"Hm"}],"providerData":{"vendor":{"signature":"S"}}},{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Looking"}]},{"type":"hosted_tool_call","id":"h1","name":"find","arguments":"{}","output":"Found"},{"type":"function_call","id":"x","callId":"c1","name":"ls","arguments":"{}","providerData":{"vendor":1}}]}}
        js-item {"type":"reasoning","content":[{"type":"input_text","text":"Hm"}]}
        js-item {"type":"message","role":"assistant","content":[{"type":"output_text","text":"Looking"}]}
        js-item {"type":"hosted_tool_call","id":"h1","name":"find","arguments":"{}","output":"Found"}
        js-item {"type":"function_call","id":"x","callId":"c1","name":"ls","arguments":"{}"}
        js-ran {"type":"function_call_result","callId":"c1","output":{"type":"text","text":"a.txt"}}
        js {"type":"response_started"}
        js {"type":"output_text_delta","delta":"Do"}
        {"type":"run/end","data":{"reason":"aborted"}}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: Look streaming
        idle: (Hm) | Looking | find({}) completed | ls({}) completed | Do interrupted | [aborted]
    "#]],
    );
    let log = wrapped(&log.replace("---", ""));
    check_history(
        "openai-responses",
        &log,
        expect![[r#"
            openai-responses
              {"type":"reasoning","summary":[{"type":"summary_text","text":"Hm"}]}
              {"type":"message","role":"assistant","content":[{"type":"output_text","text":"Looking","annotations":[]}]}
              {"type":"function_call","call_id":"h1","name":"find","arguments":"{}"}
              {"type":"function_call","call_id":"c1","name":"ls","arguments":"{}"}
              {"type":"function_call_output","call_id":"h1","output":"Found"}
              {"type":"function_call_output","call_id":"c1","output":"a.txt"}
              {"type":"message","role":"assistant","content":[{"type":"output_text","text":"Do","annotations":[]}]}
        "#]],
    );
    expect![[r#"{"reason":"aborted","usage":{"inputTokens":5,"outputTokens":3,"cacheReadTokens":4,"cacheWriteTokens":0,"reasoningTokens":0},"model":"other"}"#]].assert_eq(&data_of(&fold_of(lines(&log)), "turn").to_string());
}

#[test]
fn made_up_ids_name_no_message_and_reach_no_provider() {
    let step = |id: &str, text: &str| {
        let data = json!({ "model": "other", "response_id": id });
        let thought = json!({ "type": "reasoning", "id": "__fake_id__", "summary": [{ "type": "summary_text", "text": "Hm" }], "provider_data": data });
        let message = json!({ "type": "message", "id": "__fake_id__", "role": "assistant", "content": [{ "type": "output_text", "text": text }], "provider_data": data });
        let events = [
            json!({ "type": "response.created", "response": { "id": "__fake_id__" } }),
            json!({ "type": "response.output_item.added", "output_index": 0, "item": thought }),
            json!({ "type": "response.output_text.delta", "output_index": 1, "item_id": "__fake_id__", "delta": text }),
            json!({ "type": "response.completed", "response": { "id": "__fake_id__", "output": [thought, message] } }),
        ];
        let raw = events.map(|event| format!("raw {event}\n")).concat();
        format!("{raw}item {thought}\nitem {message}\n")
    };
    let end = r#"
        item {"type":"message","id":"__fake_id__","role":"assistant","content":[{"type":"output_text","text":"From an error handler"}]}
        {"type":"run/end"}
        {"type":"chat/delete","data":{"id":"a"}}
    "#;
    let log = wrapped(&(step("a", "Gone") + &step("b", "Kept") + end));
    check_story(
        &log,
        expect![[r#"
        idle: (Hm) | Kept | From an error handler | [completed]
    "#]],
    );
    check_history(
        "openai-responses",
        &log,
        expect![[r#"
            openai-responses
              {"type":"reasoning","summary":[{"type":"summary_text","text":"Hm"}]}
              {"type":"message","role":"assistant","content":[{"type":"output_text","text":"Kept"}]}
              {"type":"message","role":"assistant","content":[{"type":"output_text","text":"From an error handler"}]}
        "#]],
    );
}

#[test]
fn a_result_shows_the_answer_to_its_approval_as_far_as_it_can() {
    let log = r#"
        js-item {"type":"function_call","callId":"c1","name":"rm","arguments":"1"}
        js-item {"type":"function_call","callId":"c2","name":"rm","arguments":"2"}
        js-asks {"type":"function_call","callId":"c1","name":"rm","arguments":"1"}
        js-asks {"type":"function_call","callId":"c2","name":"rm","arguments":"2"}
        {"type":"run/end"}
        ---
        js-ran {"type":"function_call_result","callId":"c1","output":"Done"}
        js-asks {"type":"function_call","callId":"c2","name":"rm","arguments":"2"}
        {"type":"run/end"}
        ---
        js-item {"type":"function_call_result","callId":"c2","output":"Not today"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        waiting: rm(1) awaiting-approval | rm(2) awaiting-approval | c1? pending | c2? pending | [blocked]
        waiting: rm(1) completed | rm(2) awaiting-approval | c1? approved | c2? pending | [blocked]
        idle: rm(1) completed | rm(2) denied | c1? approved | c2? denied | [blocked]
    "#]],
    );
    let log = r#"
        item {"type":"function_call","call_id":"c1","name":"rm","arguments":"1"}
        item {"type":"function_call","call_id":"c2","name":"rm","arguments":"2"}
        item {"type":"function_call","call_id":"c3","name":"rm","arguments":"3"}
        {"type":"approval/asked","data":{"id":"c1","callId":"c1"}}
        {"type":"approval/asked","data":{"id":"c2","callId":"c2"}}
        {"type":"approval/asked","data":{"id":"c3","callId":"c3"}}
        {"type":"run/end"}
        {"type":"approval/decided","data":{"id":"c1","outcome":"denied"}}
        agent {"name":"Clerk"}
        item {"type":"function_call_output","call_id":"c1","output":"Not today"}
        item {"type":"function_call_output","call_id":"c2","output":"Tool execution was not approved."}
        item {"type":"function_call_output","call_id":"c3","output":"Who knows"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: rm(1) denied | rm(2) denied | rm(3) completed | c1? denied | c2? denied | c3? resolved | [blocked]
    "#]],
    );
}

#[test]
fn the_answer_to_another_prompt_stops_the_wait_for_an_approval() {
    let log = r#"
        item {"type":"function_call","call_id":"c1","name":"rm","arguments":"1"}
        {"type":"approval/asked","data":{"id":"c1","callId":"c1"}}
        {"type":"run/end"}
        {"role":"user","content":"Never mind"}
        agent {"name":"Clerk"}
        item {"type":"message","id":"msg_1","content":[{"text":"Fine"}]}
        {"type":"run/end"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        idle: rm(1) interrupted | c1? resolved | [blocked] | > Never mind | Fine | [completed]
    "#]],
    );
}

#[test]
fn a_question_from_an_agent_that_is_a_tool_adds_no_call() {
    let log = r#"
        js-item {"type":"function_call","callId":"c1","name":"ask_chef","arguments":"{}"}
        js-asks {"type":"function_call","callId":"inner","name":"buy","arguments":"1"}
        {"type":"run/end"}
    "#;
    check_rows(
        &wrapped(log),
        expect![[r#"
        tool {"callId":"c1","name":"ask_chef","arguments":"{}","status":"running","subCalls":[]}
        approval {"status":"pending","callId":"inner","toolName":"buy","details":{"arguments":"1"}}
    "#]],
    );
}

#[test]
fn that_question_waits_only_until_its_agent_is_done_or_another_prompt_is_answered() {
    let asked = r#"
        item {"type":"function_call","call_id":"c1","name":"chef","arguments":"1"}
        {"type":"approval/asked","data":{"id":"inner","callId":"inner"}}
        {"type":"run/end"}
    "#;
    let resumed = r#"
        agent {"name":"Clerk"}
        ---
        item {"type":"function_call_output","call_id":"c1","output":"Bought"}
        {"type":"run/end"}
    "#;
    let passed_over = r#"
        {"role":"user","content":"Never mind"}
        agent {"name":"Clerk"}
        {"type":"run/end"}
    "#;
    check_story(
        &wrapped(&format!("{asked}{resumed}")),
        expect![[r#"
        waiting: chef(1) running | inner? pending | [blocked]
        idle: chef(1) completed | inner? resolved | [blocked] | [completed]
    "#]],
    );
    check_story(
        &wrapped(&format!("{asked}{passed_over}")),
        expect![[r#"
        idle: chef(1) interrupted | inner? resolved | [blocked] | > Never mind | [completed]
    "#]],
    );
}

#[test]
fn a_failure_shows_once_and_a_retry_resumes_its_turn() {
    let log = r#"
        agent {"name":"Clerk"}
        raw {"type":"response.created","response":{"id":"r1"}}
        raw {"type":"error","code":"busy","message":"Try later"}
        raw {"type":"response.failed","response":{"id":"r1","error":{"message":"Try later"}}}
        ---
        raw {"type":"response.created","response":{"id":"r2"}}
        raw {"type":"response.failed","response":{"id":"r2","error":{"message":"No credit"}}}
        {"type":"run/end","data":{"reason":"error"}}
        ---
        {"role":"user","content":"Rude"}
        agent {"name":"Clerk"}
        {"type":"run/end","data":{"reason":"error","message":"A guardrail"}}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        failed: ! Try later | [error]
        failed: ! Try later | ! No credit | [error]
        failed: ! Try later | ! No credit | [error] | > Rude | ! A guardrail | [error]
    "#]],
    );
}

#[test]
fn items_that_come_after_a_rewind_bring_nothing_back() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        raw {"type":"response.created","response":{"id":"r1"}}
        raw {"type":"response.completed","response":{"id":"r1","output":[{"type":"message","id":"m1","content":[{"text":"Well"}]},{"type":"function_call","call_id":"c1","name":"ls"}]}}
        {"type":"chat/rewind","data":{"from":"r1"}}
        item {"type":"message","id":"m1","content":[{"text":"Well"}]}
        item {"type":"function_call","call_id":"c1","name":"ls"}
        item {"type":"function_call_output","call_id":"c1","output":"a.txt"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        idle: > Hi
    "#]],
    );
}

#[test]
fn js_items_come_back_as_the_apis_own() {
    let log = r#"
        {"role":"user","content":[{"type":"input_image","image":"data:image/png;base64,AAAA"},{"type":"input_file","file":{"url":"https://example.com/a.pdf"}}]}
        js-item {"type":"compaction","id":"cmp_1","encrypted_content":"E0","created_by":"api","providerData":{"type":"compaction"}}
        js-item {"type":"reasoning","id":"rs_1","content":[{"type":"input_text","text":"Hm"}],"providerData":{"type":"reasoning","encrypted_content":"E1"}}
        js-item {"type":"hosted_tool_call","id":"ws_1","name":"web_search_call","status":"completed","providerData":{"type":"web_search_call","action":{"type":"search","query":"owls"}}}
        js-item {"type":"hosted_tool_call","id":"ig_1","name":"image_generation_call","status":"completed","output":"BBBB","providerData":{"type":"image_generation_call"}}
        js-item {"type":"tool_search_call","id":"ts_1","arguments":{"paths":["crm"]},"providerData":{"call_id":null,"execution":"server"}}
        js-item {"type":"tool_search_output","id":"to_1","tools":[{"type":"tool_reference","functionName":"draw"}],"toolSearchAgentName":"Clerk","providerData":{"call_id":null,"execution":"server"}}
        js-item {"type":"message","id":"msg_1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Owls","providerData":{"annotations":[{"type":"url_citation","url":"https://example.com/"}]}}],"providerData":{}}
        js-item {"type":"shell_call","id":"sh_1","callId":"c1","action":{"commands":["ls"],"timeoutMs":9},"providerData":{"type":"shell_call"}}
        js-item {"type":"computer_call","id":"cu_1","callId":"c2","action":{"type":"screenshot"},"providerData":{"type":"computer_call"}}
        js-item {"type":"function_call","id":"fc_1","callId":"c3","name":"draw","arguments":"{}","providerData":{"type":"function_call"}}
        js-item {"type":"shell_call_output","callId":"c1","output":[{"stdout":"a","stderr":"","outcome":{"type":"exit","exitCode":0}}]}
        js-item {"type":"computer_call_result","callId":"c2","output":{"type":"computer_screenshot","data":"data:image/png;base64,CCCC"}}
        js-ran {"type":"function_call_result","callId":"c3","name":"draw","output":[{"type":"input_text","text":"Here"},{"type":"input_image","image":{"id":"file_1"}},{"type":"input_file","file":"DDDD","filename":"a.pdf"}]}
    "#;
    check_rows(
        &wrapped(log),
        expect![[r#"
        user {"text":"","attachments":[{"type":"image","url":"data:image/png;base64,AAAA"},{"type":"file","url":"https://example.com/a.pdf"}]}
        compaction {"summary":""}
        assistant {"status":"complete","blocks":[{"type":"reasoning","text":"Hm"}],"name":"Clerk"}
        tool {"callId":"ws_1","name":"web_search","arguments":"{\"type\":\"search\",\"query\":\"owls\"}","status":"completed","subCalls":[]}
        tool {"callId":"ig_1","name":"image_generation","arguments":"","status":"completed","result":{"text":"","attachments":[{"type":"image","mediaType":"image/png","url":"data:image/png;base64,BBBB"}]},"subCalls":[]}
        tool {"callId":"ts_1","name":"tool_search","arguments":"{\"paths\":[\"crm\"]}","status":"completed","result":{"text":"[{\"type\":\"tool_reference\",\"function_name\":\"draw\"}]"},"subCalls":[]}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Owls"},{"type":"source","url":"https://example.com/"}],"name":"Clerk"}
        tool {"callId":"c1","name":"shell","arguments":"{\"commands\":[\"ls\"],\"timeout_ms\":9}","status":"completed","result":{"text":"[{\"stdout\":\"a\",\"stderr\":\"\",\"outcome\":{\"type\":\"exit\",\"exit_code\":0}}]"},"subCalls":[]}
        tool {"callId":"c2","name":"computer","arguments":"{\"type\":\"screenshot\"}","status":"completed","result":{"text":"","attachments":[{"type":"image","url":"data:image/png;base64,CCCC"}]},"subCalls":[]}
        tool {"callId":"c3","name":"draw","arguments":"{}","status":"completed","result":{"text":"Here","attachments":[{"type":"image","id":"file_1"},{"type":"file","name":"a.pdf","url":"data:application/pdf;base64,DDDD"}]},"subCalls":[]}
    "#]],
    );
    check_history(
        "openai-responses",
        &wrapped(log),
        expect![[r#"
        openai-responses
          {"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,AAAA","detail":"auto"},{"type":"input_file","file_url":"https://example.com/a.pdf"}]}
          {"type":"compaction","id":"cmp_1","encrypted_content":"E0"}
          {"type":"reasoning","encrypted_content":"E1","id":"rs_1","summary":[{"type":"summary_text","text":"Hm"}]}
          {"type":"web_search_call","action":{"type":"search","query":"owls"},"id":"ws_1","status":"completed"}
          {"type":"image_generation_call","id":"ig_1","status":"completed","result":"BBBB"}
          {"execution":"server","type":"tool_search_call","id":"ts_1","arguments":{"paths":["crm"]}}
          {"execution":"server","type":"tool_search_output","id":"to_1","tools":[{"type":"tool_reference","function_name":"draw"}]}
          {"type":"message","id":"msg_1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Owls","annotations":[{"type":"url_citation","url":"https://example.com/"}]}]}
          {"type":"shell_call","id":"sh_1","call_id":"c1","action":{"commands":["ls"],"timeout_ms":9}}
          {"type":"computer_call","id":"cu_1","call_id":"c2","action":{"type":"screenshot"}}
          {"type":"function_call","call_id":"c3","name":"draw","arguments":"{}","id":"fc_1"}
          {"type":"shell_call_output","call_id":"c1","output":[{"stdout":"a","stderr":"","outcome":{"type":"exit","exit_code":0}}]}
          {"type":"computer_call_output","call_id":"c2","output":{"type":"computer_screenshot","image_url":"data:image/png;base64,CCCC"}}
          {"type":"function_call_output","call_id":"c3","output":[{"type":"input_text","text":"Here"},{"type":"input_image","file_id":"file_1"},{"type":"input_file","file_data":"data:application/pdf;base64,DDDD","filename":"a.pdf"}]}
    "#]],
    );
}

#[test]
fn an_mcp_servers_question_is_asked_once_and_its_answer_goes_back() {
    let log = r#"
        js-item {"type":"hosted_tool_call","id":"l1","name":"mcp_list_tools","status":"completed","providerData":{"type":"mcp_list_tools","server_label":"disk","tools":[]}}
        js-item {"type":"hosted_tool_call","id":"q1","name":"mcp_approval_request","status":"completed","providerData":{"type":"mcp_approval_request","name":"rm","arguments":"{}"}}
        js-asks {"type":"hosted_tool_call","id":"q1","name":"rm","status":"in_progress","providerData":{"type":"mcp_approval_request","name":"rm","arguments":"{}"}}
        {"type":"run/end"}
        ---
        js-item {"type":"hosted_tool_call","name":"mcp_approval_response","providerData":{"approve":true,"approval_request_id":"q1"}}
        js-item {"type":"hosted_tool_call","id":"c1","name":"mcp_call","status":"completed","output":"Gone","providerData":{"type":"mcp_call","name":"rm","arguments":"{}","approval_request_id":"q1"}}
        {"type":"run/end"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        waiting: q1? pending | [blocked]
        idle: q1? approved | [blocked] | rm({}) completed | [completed]
    "#]],
    );
    check_history(
        "openai-responses",
        &wrapped(&log.replace("---", "")),
        expect![[r#"
        openai-responses
          {"type":"mcp_list_tools","server_label":"disk","tools":[],"id":"l1"}
          {"type":"mcp_approval_request","name":"rm","arguments":"{}","id":"q1"}
          {"type":"mcp_approval_response","approval_request_id":"q1","approve":true}
          {"type":"mcp_call","name":"rm","arguments":"{}","approval_request_id":"q1","id":"c1","output":"Gone"}
    "#]],
    );
}

#[test]
fn what_python_adds_to_a_shells_output_stays_out_of_the_history() {
    let log = r#"
        item {"type":"shell_call","id":"sh_1","call_id":"c1","action":{"commands":["ls"]},"created_by":"api"}
        item {"type":"shell_call_output","call_id":"c1","status":"failed","output":[{"stdout":"","stderr":"No"}],"shell_output":[{"command":"ls"}],"provider_data":{"a":1}}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: shell({"commands":["ls"]}) failed
    "#]],
    );
    check_history(
        "openai-responses",
        &wrapped(log),
        expect![[r#"
        openai-responses
          {"type":"shell_call","id":"sh_1","call_id":"c1","action":{"commands":["ls"]}}
          {"type":"shell_call_output","call_id":"c1","output":[{"stdout":"","stderr":"No"}]}
    "#]],
    );
}
