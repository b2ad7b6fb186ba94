//! A history is acceptable wherever its log broke off.

use expect_test::expect;

use crate::check_history;

#[test]
fn calls_that_were_stopped_get_an_error_and_unsigned_thinking_is_left_out() {
    let log = r#"
        {"role":"user","content":"Go"}
        {"type":"message_start","message":{"id":"m1","role":"assistant","content":[{"type":"text","text":" "},{"type":"tool_use","id":"t1","name":"ls","input":{}},{"type":"server_tool_use","id":"s1","name":"web_search","input":{}}]}}
        {"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"t2","name":"rm","input":{}}}
        {"type":"content_block_delta","index":3,"delta":{"partial_json":"{\"path\":\"a"}}
        {"type":"run/end","data":{"reason":"aborted"}}
        {"role":"user","content":"Again"}
        {"type":"message_start","message":{"id":"m2","role":"assistant","content":[]}}
        {"type":"content_block_delta","index":0,"delta":{"thinking":"Well"}}
        {"type":"run/end","data":{"reason":"aborted"}}
    "#;
    check_history(
        "anthropic,openai-responses,ai-sdk",
        log,
        expect![[r#"
        anthropic
          {"role":"user","content":"Go"}
          {"role":"assistant","content":[{"type":"tool_use","id":"t1","name":"ls","input":{}},{"type":"tool_use","id":"s1","name":"web_search","input":{}},{"type":"tool_use","id":"t2","name":"rm","input":{}}]}
          {"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"This call has no result. It was cut off, or its result was not logged.","is_error":true},{"type":"tool_result","tool_use_id":"s1","content":"This call has no result. It was cut off, or its result was not logged.","is_error":true},{"type":"tool_result","tool_use_id":"t2","content":"This call has no result. It was cut off, or its result was not logged.","is_error":true}]}
          {"role":"user","content":"Again"}
        openai-responses
          {"role":"user","content":"Go"}
          {"type":"function_call","call_id":"t1","name":"ls","arguments":"{}"}
          {"type":"function_call","call_id":"s1","name":"web_search","arguments":"{}"}
          {"type":"function_call","call_id":"t2","name":"rm","arguments":"{}"}
          {"type":"function_call_output","call_id":"t1","output":"This call has no result. It was cut off, or its result was not logged."}
          {"type":"function_call_output","call_id":"s1","output":"This call has no result. It was cut off, or its result was not logged."}
          {"type":"function_call_output","call_id":"t2","output":"This call has no result. It was cut off, or its result was not logged."}
          {"role":"user","content":"Again"}
        ai-sdk
          {"id":"message:0","role":"user","parts":[{"type":"text","text":"Go"}]}
          {"id":"m1","role":"assistant","parts":[{"type":"step-start"},{"type":"tool-ls","toolCallId":"t1","input":{},"errorText":"This call has no result. It was cut off, or its result was not logged.","state":"output-error"},{"type":"tool-web_search","toolCallId":"s1","input":{},"errorText":"This call has no result. It was cut off, or its result was not logged.","state":"output-error"},{"type":"tool-rm","toolCallId":"t2","input":{},"errorText":"This call has no result. It was cut off, or its result was not logged.","state":"output-error"}]}
          {"id":"message:2","role":"user","parts":[{"type":"text","text":"Again"}]}
    "#]],
    );
}

#[test]
fn a_call_that_waits_stays_as_it_is_and_one_that_is_half_written_is_left_out() {
    let log = r#"
        {"type":"start","messageId":"m1"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"tool-input-available","toolCallId":"c2","toolName":"mv","input":{}}
        {"type":"tool-approval-request","approvalId":"q2","toolCallId":"c2"}
        {"type":"approval/decided","data":{"id":"q2","outcome":"denied","answer":"Leave it"}}
        {"type":"tool-input-start","toolCallId":"c3","toolName":"cp"}
    "#;
    check_history(
        "anthropic,ai-sdk",
        log,
        expect![[r#"
        anthropic
          {"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"rm","input":{}},{"type":"tool_use","id":"c2","name":"mv","input":{}}]}
          {"role":"user","content":[{"type":"tool_result","tool_use_id":"c2","content":"This call was not allowed to run. The reason given: Leave it","is_error":true}]}
        ai-sdk
          {"id":"m1","role":"assistant","parts":[{"type":"tool-rm","toolCallId":"c1","input":{},"state":"approval-requested","approval":{"id":"q1"}},{"type":"tool-mv","toolCallId":"c2","input":{},"state":"approval-responded","approval":{"id":"q2","approved":false,"reason":"Leave it"}}]}
    "#]],
    );
}

#[test]
fn a_prompt_in_place_of_an_answer_ends_the_wait() {
    let log = r#"
        {"type":"start","messageId":"m1"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"finish"}
        {"type":"user/message","data":{"id":"u2","content":"Never mind"}}
    "#;
    check_history(
        "openai-chat,ai-sdk,ag-ui",
        log,
        expect![[r#"
            openai-chat
              {"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"rm","arguments":"{}"}}]}
              {"role":"tool","tool_call_id":"c1","content":"This call has no result. It was cut off, or its result was not logged."}
              {"role":"user","content":"Never mind"}
            ai-sdk
              {"id":"m1","role":"assistant","parts":[{"type":"tool-rm","toolCallId":"c1","input":{},"errorText":"This call has no result. It was cut off, or its result was not logged.","state":"output-error"}]}
              {"id":"u2","role":"user","parts":[{"type":"text","text":"Never mind"}]}
            ag-ui
              {"id":"m1","role":"assistant","toolCalls":[{"id":"c1","type":"function","function":{"name":"rm","arguments":"{}"}}]}
              {"id":"foldgate:0:tool","role":"tool","toolCallId":"c1","content":"This call has no result. It was cut off, or its result was not logged.","error":"This call has no result. It was cut off, or its result was not logged."}
              {"id":"u2","role":"user","content":"Never mind"}
        "#]],
    );
}

#[test]
fn reasoning_goes_with_an_item_that_was_cut_off_and_a_shell_gets_an_output_of_its_own_kind() {
    let log = r#"
        {"type":"response.created","response":{"id":"r1"}}
        {"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"E1"}}
        {"type":"response.output_item.added","output_index":1,"item":{"type":"message","id":"msg_1","content":[]}}
        {"type":"response.output_text.delta","output_index":1,"item_id":"msg_1","delta":"Hal"}
        {"type":"run/end","data":{"reason":"aborted"}}
        {"role":"user","content":"Again"}
        {"object":"response","id":"r2","output":[{"type":"local_shell_call","id":"ls_1","call_id":"c1","action":{"command":["ls"]}}]}
        {"role":"user","content":"Stop"}
    "#;
    check_history(
        "openai-responses",
        log,
        expect![[r#"
        openai-responses
          {"type":"message","role":"assistant","content":[{"type":"output_text","text":"Hal","annotations":[]}]}
          {"role":"user","content":"Again"}
          {"type":"local_shell_call","id":"ls_1","call_id":"c1","action":{"command":["ls"]}}
          {"type":"local_shell_call_output","id":"c1","call_id":"c1","output":"This call has no result. It was cut off, or its result was not logged."}
          {"role":"user","content":"Stop"}
    "#]],
    );
}

#[test]
fn ids_and_names_are_made_ones_that_the_provider_takes() {
    let log = r#"
        {"type":"tool/call","data":{"callId":"functions.read:0","name":"Read a file"}}
        {"type":"tool/result","data":{"callId":"functions.read:0","content":""}}
        {"type":"tool/call","data":{"callId":"functions.read:0","name":"read","arguments":"[1]"}}
        {"type":"tool/result","data":{"callId":"functions.read:0","isError":true}}
        {"type":"tool/result","data":{"callId":"an-id-that-is-longer-than-some-servers-will-take","content":"Its call was lost"}}
    "#;
    check_history(
        "anthropic,openai-chat",
        log,
        expect![[r#"
            anthropic
              {"role":"assistant","content":[{"type":"tool_use","id":"functions_read_0","name":"Read_a_file","input":{}}]}
              {"role":"user","content":[{"type":"tool_result","tool_use_id":"functions_read_0"}]}
              {"role":"assistant","content":[{"type":"tool_use","id":"functions_read_0_2","name":"read","input":{"input":"[1]"}}]}
              {"role":"user","content":[{"type":"tool_result","tool_use_id":"functions_read_0_2","content":"This call failed.","is_error":true}]}
              {"role":"assistant","content":[{"type":"tool_use","id":"an-id-that-is-longer-than-some-servers-will-take","name":"unknown","input":{}}]}
              {"role":"user","content":[{"type":"tool_result","tool_use_id":"an-id-that-is-longer-than-some-servers-will-take","content":"Its call was lost"}]}
            openai-chat
              {"role":"assistant","content":null,"tool_calls":[{"id":"functions_read_0","type":"function","function":{"name":"Read_a_file","arguments":"{}"}}]}
              {"role":"tool","tool_call_id":"functions_read_0","content":""}
              {"role":"assistant","content":null,"tool_calls":[{"id":"functions_read_0_2","type":"function","function":{"name":"read","arguments":"{\"input\":\"[1]\"}"}}]}
              {"role":"tool","tool_call_id":"functions_read_0_2","content":"This call failed."}
              {"role":"assistant","content":null,"tool_calls":[{"id":"an-id-that-is-longer-than-some-_2a142dca","type":"function","function":{"name":"unknown","arguments":"{}"}}]}
              {"role":"tool","tool_call_id":"an-id-that-is-longer-than-some-_2a142dca","content":"Its call was lost"}
        "#]],
    );
}
