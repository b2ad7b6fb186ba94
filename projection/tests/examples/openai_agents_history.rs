//! What the items of the OpenAI Agents SDK give back as a history.

use expect_test::expect;
use serde_json::json;

use crate::{check_history, check_rows, check_story, openai_agents::wrapped};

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
