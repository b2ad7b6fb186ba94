//! The model's history as Gemini's `contents`.

use expect_test::expect;

use crate::check_history;

#[test]
fn its_own_parts_come_back_in_camel_case_with_their_signatures() {
    let log = r#"
        {"role":"user","parts":[{"text":"Plot it"},{"file_data":{"mime_type":"video/mp4","file_uri":"https://generativelanguage.googleapis.com/v1beta/files/a","display_name":null},"video_metadata":{"start_offset":"2s"}}]}
        {"candidates":[{"content":{"parts":[{"text":"Use code.","thought":true},{"executable_code":{"language":"PYTHON","code":"plot()"},"thought_signature":"S1"},{"code_execution_result":{"outcome":"OUTCOME_OK","output":"Done"}}]}}],"responseId":"r1"}
        {"candidates":[{"content":{"parts":[{"toolCall":{"id":"t1","toolType":"URL_CONTEXT","args":{"page_url":"a"}}},{"toolResponse":{"id":"t1","toolType":"URL_CONTEXT","response":{"page_size":2}},"thoughtSignature":"S2"}]}}],"responseId":"r1"}
        {"candidates":[{"content":{"parts":[{"inline_data":{"mime_type":"image/png","data":"-_8="},"thought_signature":"S3"},{"functionCall":{"id":"c1","name":"save","args":{"file_name":"a"}},"thoughtSignature":"S4"},{"functionCall":{"name":"mail"}}]},"finishReason":"STOP"}],"responseId":"r1"}
        {"role":"user","parts":[{"functionResponse":{"name":"mail","response":{"error":"Down"}}},{"functionResponse":{"id":"c1","name":"save","response":{"ok":true},"parts":[{"inlineData":{"mimeType":"image/png","data":"AAAA"}}]}}]}
        {"candidates":[{"content":{"parts":[{"text":"Saved"}]}}],"responseId":"r2"}
        {"candidates":[{"content":{"parts":[{"text":".","thoughtSignature":"S5"},{"text":"","thoughtSignature":"S6"}]},"finishReason":"STOP"}],"responseId":"r2"}
    "#;
    check_history(
        "gemini,anthropic",
        log,
        expect![[r#"
            gemini
              {"role":"user","parts":[{"text":"Plot it"},{"fileData":{"mimeType":"video/mp4","fileUri":"https://generativelanguage.googleapis.com/v1beta/files/a"},"videoMetadata":{"startOffset":"2s"}}]}
              {"role":"model","parts":[{"text":"Use code.","thought":true},{"executableCode":{"language":"PYTHON","code":"plot()"},"thoughtSignature":"S1"},{"codeExecutionResult":{"outcome":"OUTCOME_OK","output":"Done"}},{"toolCall":{"id":"t1","toolType":"URL_CONTEXT","args":{"page_url":"a"}}},{"toolResponse":{"id":"t1","toolType":"URL_CONTEXT","response":{"page_size":2}},"thoughtSignature":"S2"},{"inlineData":{"mimeType":"image/png","data":"+/8="},"thoughtSignature":"S3"},{"functionCall":{"id":"c1","name":"save","args":{"file_name":"a"}},"thoughtSignature":"S4"},{"functionCall":{"name":"mail","args":{}}}]}
              {"role":"user","parts":[{"functionResponse":{"id":"c1","name":"save","response":{"ok":true},"parts":[{"inlineData":{"mimeType":"image/png","data":"AAAA"}}]}},{"functionResponse":{"name":"mail","response":{"error":"Down"}}}]}
              {"role":"model","parts":[{"text":"Saved.","thoughtSignature":"S5"},{"text":"","thoughtSignature":"S6"}]}
            anthropic
              {"role":"user","content":[{"type":"text","text":"Plot it"},{"type":"text","text":"[A file that could not be included: video/mp4, https://generativelanguage.googleapis.com/v1beta/files/a]"}]}
              {"role":"assistant","content":[{"type":"tool_use","id":"_1_1_0","name":"code_execution","input":{"language":"PYTHON","code":"plot()"}},{"type":"tool_use","id":"t1","name":"url_context","input":{"page_url":"a"}},{"type":"tool_use","id":"c1","name":"save","input":{"file_name":"a"}},{"type":"tool_use","id":"_3_1_3","name":"mail","input":{}}]}
              {"role":"user","content":[{"type":"tool_result","tool_use_id":"_1_1_0","content":"Done"},{"type":"tool_result","tool_use_id":"t1","content":"{\"page_size\":2}"},{"type":"tool_result","tool_use_id":"c1","content":[{"type":"text","text":"{\"ok\":true}"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]},{"type":"tool_result","tool_use_id":"_3_1_3","content":"Down","is_error":true},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"+/8="}}]}
              {"role":"assistant","content":[{"type":"text","text":"Saved."}]}
        "#]],
    );
}

#[test]
fn another_models_calls_need_no_signature_and_their_results_become_objects() {
    let log = r#"
        {"type":"message_start","message":{"id":"m1","content":[{"type":"thinking","thinking":"Hm","signature":"S1"},{"type":"tool_use","id":"t1","name":"3d/view","input":{}},{"type":"tool_use","id":"t2","name":"pay","input":{"sum":2}},{"type":"tool_use","id":"t3","name":"wait","input":{}}]}}
        {"type":"message_stop"}
        {"role":"user","content":[{"type":"tool_result","tool_use_id":"t2","content":"Declined","is_error":true},{"type":"tool_result","tool_use_id":"t1","content":[{"type":"text","text":"A cube"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]}]}
        {"role":"user","content":[{"type":"text","text":"And these?"},{"type":"input_audio","input_audio":{"data":"AAAA","format":"mp3"}},{"type":"image_url","image_url":{"url":"https://example.com/a.png"}},{"type":"image_url","image_url":{"url":"https://example.com/b"}}]}
    "#;
    check_history(
        "gemini",
        log,
        expect![[r#"
        gemini
          {"role":"user","parts":[{"text":"Continue."}]}
          {"role":"model","parts":[{"functionCall":{"name":"_3d_view","args":{}},"thoughtSignature":"skip_thought_signature_validator"},{"functionCall":{"name":"pay","args":{"sum":2}}},{"functionCall":{"name":"wait","args":{}}}]}
          {"role":"user","parts":[{"functionResponse":{"name":"_3d_view","response":{"output":"A cube"}}},{"functionResponse":{"name":"pay","response":{"error":"Declined"}}},{"functionResponse":{"name":"wait","response":{"error":"This call has no result. It was cut off, or its result was not logged."}}}]}
          {"role":"user","parts":[{"inlineData":{"mimeType":"image/png","data":"AAAA"}}]}
          {"role":"user","parts":[{"text":"And these?"},{"inlineData":{"mimeType":"audio/mpeg","data":"AAAA"}},{"fileData":{"mimeType":"image/png","fileUri":"https://example.com/a.png"}},{"text":"[A file that could not be included: https://example.com/b]"}]}
    "#]],
    );
}

#[test]
fn a_hosted_call_that_was_cut_off_becomes_an_ordinary_one_and_a_call_that_waits_stays() {
    let log = r#"
        {"role":"user","parts":[{"text":"Add"}]}
        {"candidates":[{"content":{"parts":[{"executableCode":{"language":"PYTHON","code":"1+1"},"thoughtSignature":"S1"}]}}]}
        {"error":{"code":503,"message":"Busy"}}
        {"role":"user","parts":[{"text":"Again"}]}
        {"candidates":[{"content":{"parts":[{"functionCall":{"name":"add"},"thoughtSignature":"S2"},{"functionCall":{"name":"log","willContinue":true}}]}}]}
    "#;
    check_history(
        "gemini",
        log,
        expect![[r#"
        gemini
          {"role":"user","parts":[{"text":"Add"}]}
          {"role":"model","parts":[{"functionCall":{"name":"code_execution","args":{"language":"PYTHON","code":"1+1"}},"thoughtSignature":"skip_thought_signature_validator"}]}
          {"role":"user","parts":[{"functionResponse":{"name":"code_execution","response":{"error":"This call has no result. It was cut off, or its result was not logged."}}}]}
          {"role":"user","parts":[{"text":"Again"}]}
          {"role":"model","parts":[{"functionCall":{"name":"add","args":{}},"thoughtSignature":"S2"}]}
    "#]],
    );
}

#[test]
fn code_that_the_model_went_on_from_needs_no_result_and_a_signature_splits_no_text() {
    let log = r#"
        {"role":"user","parts":[{"text":"Total?"}]}
        {"candidates":[{"content":{"parts":[{"executableCode":{"code":"search()"}},{"executableCode":{"code":"sum()"}}]}}]}
        {"candidates":[{"content":{"parts":[{"codeExecutionResult":{"outcome":"OUTCOME_OK","output":"9"}}]}}]}
        {"candidates":[{"content":{"parts":[{"text":"It is "},{"text":"","thoughtSignature":"S1"},{"text":"nine."}]},"finishReason":"STOP"}]}
    "#;
    check_history(
        "gemini",
        log,
        expect![[r#"
        gemini
          {"role":"user","parts":[{"text":"Total?"}]}
          {"role":"model","parts":[{"executableCode":{"code":"search()"}},{"executableCode":{"code":"sum()"}},{"codeExecutionResult":{"outcome":"OUTCOME_OK","output":"9"}},{"text":"It is nine."},{"text":"","thoughtSignature":"S1"}]}
    "#]],
    );
}
