//! The model's history gives each format's own messages back whole, and converts the others.

use expect_test::expect;

use crate::{check_history, check_targets};

#[test]
fn anthropics_blocks_come_back_in_place_and_a_hosted_call_becomes_an_ordinary_one_elsewhere() {
    let log = r#"
        {"role":"user","content":"Is the ferry running?"}
        {"type":"message_start","message":{"id":"m1","role":"assistant","content":[]}}
        {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}
        {"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Look it up."}}
        {"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"S1"}}
        {"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"R1"}}
        {"type":"content_block_start","index":2,"content_block":{"type":"server_tool_use","id":"s1","name":"web_search","input":{"query":"ferry"},"caller":null}}
        {"type":"content_block_stop","index":2}
        {"type":"content_block_start","index":3,"content_block":{"type":"web_search_tool_result","tool_use_id":"s1","content":[{"title":"Times","encrypted_content":"E1"}]}}
        {"type":"content_block_start","index":4,"content_block":{"type":"text","text":""}}
        {"type":"content_block_delta","index":4,"delta":{"type":"citations_delta","citation":{"url":"https://example.com/","encrypted_index":"I1"}}}
        {"type":"content_block_delta","index":4,"delta":{"type":"text_delta","text":"Hourly."}}
        {"type":"content_block_start","index":5,"content_block":{"type":"thinking","thinking":"","signature":"S2"}}
        {"type":"content_block_start","index":6,"content_block":{"type":"tool_use","id":"t1","name":"book","input":{"seats":2}}}
        {"type":"message_stop"}
        {"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}},{"type":"text","text":"Your ticket"}]}]}
    "#;
    check_history(
        "anthropic,openai-chat",
        log,
        expect![[r#"
        anthropic
          {"role":"user","content":"Is the ferry running?"}
          {"role":"assistant","content":[{"type":"thinking","thinking":"Look it up.","signature":"S1"},{"type":"redacted_thinking","data":"R1"},{"type":"server_tool_use","id":"s1","name":"web_search","input":{"query":"ferry"}},{"type":"web_search_tool_result","tool_use_id":"s1","content":[{"title":"Times","encrypted_content":"E1"}]},{"type":"text","text":"Hourly.","citations":[{"url":"https://example.com/","encrypted_index":"I1"}]},{"type":"thinking","thinking":"","signature":"S2"},{"type":"tool_use","id":"t1","name":"book","input":{"seats":2}}]}
          {"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}},{"type":"text","text":"Your ticket"}]}]}
        openai-chat
          {"role":"user","content":"Is the ferry running?"}
          {"role":"assistant","content":null,"tool_calls":[{"id":"s1","type":"function","function":{"name":"web_search","arguments":"{\"query\":\"ferry\"}"}}]}
          {"role":"tool","tool_call_id":"s1","content":"[{\"title\":\"Times\"}]"}
          {"role":"assistant","content":"Hourly.","tool_calls":[{"id":"t1","type":"function","function":{"name":"book","arguments":"{\"seats\":2}"}}]}
          {"role":"tool","tool_call_id":"t1","content":"Your ticket"}
          {"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]}
    "#]],
    );
}

#[test]
fn the_items_of_a_response_come_back_as_it_ended_with_them() {
    let log = r#"
        {"role":"user","content":"Tidy up"}
        {"type":"response.created","response":{"id":"r1"}}
        {"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"early"}}
        {"type":"response.completed","response":{"id":"r1","output":[{"type":"reasoning","id":"rs_1","status":null,"summary":[{"type":"summary_text","text":"Plan"}],"encrypted_content":"final"},{"type":"mcp_list_tools","id":"l1","tools":[]},{"type":"message","id":"msg_1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"On it.","annotations":[]}]},{"type":"shell_call","id":"sh_1","call_id":"c1","action":{"commands":["ls"]}},{"type":"shell_call_output","id":"sho_1","call_id":"c1","output":[{"stdout":"a.txt"}]},{"type":"function_call","id":"fc_1","call_id":"c2","name":"rm","namespace":"disk","arguments":"{\"path\": \"a.txt\"}"},{"type":"mcp_approval_request","id":"q1","name":"mail","server_label":"post","arguments":"{}"}]}}
        {"type":"function_call_output","call_id":"c2","output":"Gone"}
        {"type":"mcp_approval_response","approval_request_id":"q1","approve":false,"reason":"Not now"}
    "#;
    check_history(
        "openai-responses,anthropic",
        log,
        expect![[r#"
        openai-responses
          {"role":"user","content":"Tidy up"}
          {"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"Plan"}],"encrypted_content":"final"}
          {"type":"mcp_list_tools","id":"l1","tools":[]}
          {"type":"message","id":"msg_1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"On it.","annotations":[]}]}
          {"type":"shell_call","id":"sh_1","call_id":"c1","action":{"commands":["ls"]}}
          {"type":"shell_call_output","id":"sho_1","call_id":"c1","output":[{"stdout":"a.txt"}]}
          {"type":"function_call","id":"fc_1","call_id":"c2","name":"rm","namespace":"disk","arguments":"{\"path\": \"a.txt\"}"}
          {"type":"mcp_approval_request","id":"q1","name":"mail","server_label":"post","arguments":"{}"}
          {"type":"function_call_output","call_id":"c2","output":"Gone"}
          {"type":"mcp_approval_response","approval_request_id":"q1","approve":false,"reason":"Not now"}
        anthropic
          {"role":"user","content":"Tidy up"}
          {"role":"assistant","content":[{"type":"text","text":"On it."},{"type":"tool_use","id":"c1","name":"shell","input":{"commands":["ls"]}},{"type":"tool_use","id":"c2","name":"rm","input":{"path":"a.txt"}}]}
          {"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"[{\"stdout\":\"a.txt\"}]"},{"type":"tool_result","tool_use_id":"c2","content":"Gone"}]}
    "#]],
    );
}

#[test]
fn items_that_are_logged_one_by_one_keep_their_reasoning_once() {
    let log = r#"
        {"role":"user","content":"Hi"}
        {"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"E1"}
        {"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"Hello","annotations":[]}]}
        {"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"E1"}
        {"role":"user","content":"Bye"}
    "#;
    check_history(
        "openai-responses",
        log,
        expect![[r#"
        openai-responses
          {"role":"user","content":"Hi"}
          {"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"E1"}
          {"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"Hello","annotations":[]}]}
          {"role":"user","content":"Bye"}
    "#]],
    );
}

#[test]
fn reasoning_goes_back_to_a_chat_server_in_the_field_that_it_came_in() {
    let log = r#"
        {"role":"user","content":"One"}
        {"id":"a","choices":[{"delta":{"reasoning_content":"Hm","content":"1"},"finish_reason":"stop"}]}
        {"role":"user","content":"Two"}
        {"id":"b","choices":[{"delta":{"reasoning":"H","reasoning_details":[{"type":"reasoning.text","index":0,"text":"H"}]}}]}
        {"id":"b","choices":[{"delta":{"reasoning":"m","reasoning_details":[{"type":"reasoning.text","index":0,"text":"m","signature":"S1"},{"type":"reasoning.encrypted","index":0,"data":"E1"}]}}]}
        {"id":"b","choices":[{"delta":{"tool_calls":[{"id":"ls:0","function":{"name":"ls","arguments":"{ }"},"extra_content":{"google":{"thought_signature":"G1"}}}]},"finish_reason":"tool_calls"}]}
        {"role":"tool","tool_call_id":"ls:0","content":"a.txt"}
        {"id":"c","choices":[{"delta":{"content":"<think>Hm</think>2"},"finish_reason":"stop"}]}
        {"role":"user","content":"Three"}
        {"id":"d","choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm"}]},{"type":"text","text":"3"}]},"finish_reason":"stop"}]}
        {"role":"user","content":"Four"}
        {"id":"e","choices":[{"delta":{"refusal":"No."},"finish_reason":"stop"}]}
    "#;
    check_history(
        "openai-chat",
        log,
        expect![[r#"
        openai-chat
          {"role":"user","content":"One"}
          {"role":"assistant","content":"1","reasoning_content":"Hm"}
          {"role":"user","content":"Two"}
          {"role":"assistant","content":null,"tool_calls":[{"id":"ls:0","type":"function","function":{"name":"ls","arguments":"{ }"},"extra_content":{"google":{"thought_signature":"G1"}}}],"reasoning_details":[{"type":"reasoning.text","index":0,"text":"Hm","signature":"S1"},{"type":"reasoning.encrypted","index":0,"data":"E1"}],"reasoning":"Hm"}
          {"role":"tool","tool_call_id":"ls:0","content":"a.txt"}
          {"role":"assistant","content":"<think>Hm</think>2"}
          {"role":"user","content":"Three"}
          {"role":"assistant","content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm"}]},{"type":"text","text":"3"}]}
          {"role":"user","content":"Four"}
          {"role":"assistant","content":null,"refusal":"No."}
    "#]],
    );
}

#[test]
fn an_ai_sdk_answer_keeps_its_steps_metadata_and_approval_across_two_requests() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","metadata":{"tab":2},"content":[{"type":"data-place","data":"Oslo"},{"type":"text","text":"Order it","providerMetadata":{"a":{"cache":true}}}]}}
        {"type":"start","messageId":"m1","messageMetadata":{"tier":"small"}}
        {"type":"start-step"}
        {"type":"reasoning-start","id":"0"}
        {"type":"reasoning-end","id":"0","providerMetadata":{"a":{"signature":"S1"}}}
        {"type":"tool-input-available","toolCallId":"s1","toolName":"search","input":{},"providerExecuted":true}
        {"type":"tool-output-available","toolCallId":"s1","output":[{"title":"Shop","encryptedContent":"E1"}],"providerExecuted":true}
        {"type":"source-url","sourceId":"x","url":"https://example.com/"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"order","dynamic":true,"input":{"n":1},"providerMetadata":{"a":{"signature":"S2"}}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1","signature":"S3"}
        {"type":"finish"}
        {"type":"approval/decided","data":{"id":"q1","outcome":"approved","answer":"Go on"}}
        {"type":"start","messageId":"m1"}
        {"type":"tool-output-available","toolCallId":"c1","output":"{\"as\":\"text\"}"}
        {"type":"start-step"}
        {"type":"data-total","id":"t","data":40}
        {"type":"text-delta","id":"0","delta":"Ordered."}
        {"type":"finish"}
    "#;
    check_history(
        "ai-sdk,ag-ui",
        log,
        expect![[r#"
            ai-sdk
              {"id":"u1","role":"user","metadata":{"tab":2},"parts":[{"type":"data-place","data":"Oslo"},{"type":"text","text":"Order it","providerMetadata":{"a":{"cache":true}}}]}
              {"id":"m1","role":"assistant","metadata":{"tier":"small"},"parts":[{"type":"step-start"},{"type":"reasoning","text":"","state":"done","id":"0","providerMetadata":{"a":{"signature":"S1"}}},{"type":"tool-search","toolCallId":"s1","providerExecuted":true,"input":{},"output":[{"title":"Shop","encryptedContent":"E1"}],"state":"output-available"},{"type":"source-url","sourceId":"x","url":"https://example.com/"},{"type":"dynamic-tool","toolName":"order","toolCallId":"c1","callProviderMetadata":{"a":{"signature":"S2"}},"input":{"n":1},"output":"{\"as\":\"text\"}","state":"output-available","approval":{"id":"q1","approved":true,"reason":"Go on","signature":"S3"}},{"type":"step-start"},{"type":"data-total","id":"t","data":40},{"type":"text","text":"Ordered.","state":"done"}]}
            ag-ui
              {"id":"u1","role":"user","content":[{"type":"text","text":"Order it"}],"metadata":{"tab":2}}
              {"id":"m1","role":"assistant","toolCalls":[{"id":"s1","type":"function","function":{"name":"search","arguments":"{}"}},{"id":"c1","type":"function","function":{"name":"order","arguments":"{\"n\":1}"}}]}
              {"id":"foldgate:2:tool","role":"tool","toolCallId":"s1","content":"[{\"title\":\"Shop\"}]"}
              {"id":"foldgate:4:tool","role":"tool","toolCallId":"c1","content":"{\"as\":\"text\"}"}
              {"id":"foldgate:8:assistant","role":"assistant","content":"Ordered."}
        "#]],
    );
}

#[test]
fn ag_uis_encrypted_values_go_back_on_what_they_name() {
    let log = r#"
        {"type":"RUN_STARTED","input":{"messages":[{"id":"s","role":"system","content":"Be brief"},{"id":"u1","role":"user","name":"Ann","content":"Hi"}]}}
        {"type":"REASONING_MESSAGE_START","messageId":"r1"}
        {"type":"REASONING_MESSAGE_END","messageId":"r1"}
        {"type":"REASONING_ENCRYPTED_VALUE","subtype":"message","entityId":"r1","encryptedValue":"E1"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"ls","parentMessageId":"a1","delta":"{}","metadata":{"node":"agent"}}
        {"type":"REASONING_ENCRYPTED_VALUE","subtype":"tool-call","entityId":"c1","encryptedValue":"E2"}
        {"type":"TOOL_CALL_RESULT","messageId":"t1","toolCallId":"c1","content":"a.txt"}
        {"type":"REASONING_ENCRYPTED_VALUE","subtype":"message","entityId":"t1","encryptedValue":"E3"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"x","subagentRunId":"scout","delta":"Not for the model"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"a2","delta":"One file."}
        {"type":"RUN_FINISHED"}
    "#;
    check_history(
        "ag-ui,ai-sdk",
        log,
        expect![[r#"
        ag-ui
          {"id":"s","role":"system","content":"Be brief"}
          {"id":"u1","role":"user","name":"Ann","content":"Hi"}
          {"id":"r1","role":"reasoning","content":"","encryptedValue":"E1"}
          {"id":"a1","role":"assistant","toolCalls":[{"id":"c1","type":"function","function":{"name":"ls","arguments":"{}"},"encryptedValue":"E2","metadata":{"node":"agent"}}]}
          {"id":"t1","role":"tool","toolCallId":"c1","content":"a.txt","encryptedValue":"E3"}
          {"id":"a2","role":"assistant","content":"One file."}
        ai-sdk
          {"id":"s","role":"user","parts":[{"type":"text","text":"Be brief"}]}
          {"id":"u1","role":"user","parts":[{"type":"text","text":"Hi"}]}
          {"id":"r1","role":"assistant","parts":[{"type":"step-start"},{"type":"tool-ls","toolCallId":"c1","input":{},"output":"a.txt","state":"output-available"},{"type":"step-start"},{"type":"text","text":"One file.","state":"done"}]}
    "#]],
    );
}

#[test]
fn a_prompts_parts_keep_their_order_and_each_format_takes_the_files_that_it_can() {
    let log = r#"
        {"role":"user","content":[{"type":"text","text":"Compare"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA","detail":"low"}},{"type":"text","text":"with"},{"type":"document","source":{"type":"url","url":"https://example.com/a.pdf"}},{"type":"document","title":"notes","source":{"type":"text","media_type":"text/plain","data":"Milk"}},{"type":"input_file","file_id":"f1"}]}
    "#;
    check_history(
        "anthropic,openai-responses,openai-chat,ai-sdk,ag-ui",
        log,
        expect![[r#"
            anthropic
              {"role":"user","content":[{"type":"text","text":"Compare"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}},{"type":"text","text":"with"},{"type":"document","source":{"type":"url","url":"https://example.com/a.pdf"}},{"type":"document","title":"notes","source":{"type":"text","media_type":"text/plain","data":"Milk"}},{"type":"text","text":"[A file that could not be included: f1]"}]}
            openai-responses
              {"role":"user","content":[{"type":"input_text","text":"Compare"},{"type":"input_image","image_url":"data:image/png;base64,AAAA","detail":"auto"},{"type":"input_text","text":"with"},{"type":"input_file","file_url":"https://example.com/a.pdf"},{"type":"input_text","text":"[File: notes]\nMilk"},{"type":"input_file","file_id":"f1"}]}
            openai-chat
              {"role":"user","content":[{"type":"text","text":"Compare"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA","detail":"low"}},{"type":"text","text":"with"},{"type":"text","text":"[A file that could not be included: application/pdf, https://example.com/a.pdf]"},{"type":"text","text":"[File: notes]\nMilk"},{"type":"text","text":"[A file that could not be included: f1]"}]}
            ai-sdk
              {"id":"message:0","role":"user","parts":[{"type":"text","text":"Compare"},{"type":"file","mediaType":"image/png","url":"data:image/png;base64,AAAA"},{"type":"text","text":"with"},{"type":"file","mediaType":"application/pdf","url":"https://example.com/a.pdf"},{"type":"file","mediaType":"text/plain","filename":"notes","url":"data:text/plain;base64,TWlsaw=="},{"type":"text","text":"[A file that could not be included: f1]"}]}
            ag-ui
              {"id":"foldgate:0:user","role":"user","content":[{"type":"text","text":"Compare"},{"type":"image","source":{"type":"data","value":"AAAA","mimeType":"image/png"}},{"type":"text","text":"with"},{"type":"document","source":{"type":"url","value":"https://example.com/a.pdf","mimeType":"application/pdf"}},{"type":"document","source":{"type":"data","value":"TWlsaw==","mimeType":"text/plain"},"metadata":{"filename":"notes"}},{"type":"text","text":"[A file that could not be included: f1]"}]}
        "#]],
    );
}

#[test]
fn text_that_looks_like_a_hole_comes_back_as_it_was() {
    let log = r#"
        {"object":"response","id":"r1","output":[{"type":"message","id":"msg_1","role":"assistant","phase":"\u0000s0","content":[{"type":"output_text","text":"\u0000j1"}]}]}
    "#;
    check_history(
        "openai-responses",
        log,
        expect![[r#"
        openai-responses
          {"type":"message","id":"msg_1","role":"assistant","phase":"\u0000s0","content":[{"type":"output_text","text":"\u0000j1"}]}
    "#]],
    );
}

#[test]
fn the_model_target_has_any_vocabularys_messages_once_they_are_written() {
    let log = r#"
        {"role":"user","content":"Hi"}
        {"type":"message_start","message":{"id":"m1","role":"assistant","content":[]}}
        {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"Hm","signature":"S1"}}
        {"type":"content_block_delta","index":1,"delta":{"text":"Looking."}}
        {"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"t1","name":"ls","input":{}}}
        {"type":"message_stop"}
        {"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"a.txt"}]}
        {"type":"assistant/message","data":{"content":[{"type":"reasoning","text":"So","signature":"S2"},{"type":"redacted_thinking","data":"R1"},{"type":"novel","secret":1},{"type":"text","text":"One file."}]}}
        {"type":"chat/delete","data":{"id":"m1"}}
    "#;
    check_targets(
        "model",
        log,
        expect![[r#"
        1 put message:0 {"role":"user","content":[{"type":"text","text":"Hi"}]}
        5 put message:1 {"role":"assistant","content":[{"type":"reasoning","text":"Hm"},{"type":"text","text":"Looking."}]}
        6 set message:1 /data/content/2 {"type":"tool-call","id":"t1","name":"ls","arguments":"{}"}
        7 put message:2 {"role":"user","content":[{"type":"tool-result","toolCallId":"t1","content":[{"type":"text","text":"a.txt"}],"isError":false}]}
        8 put message:4 {"role":"assistant","content":[{"type":"reasoning","text":"So"},{"type":"text","text":"One file."}]}
        9 remove message:1
        9 remove message:2
    "#]],
    );
}
