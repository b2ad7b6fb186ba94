//! The conversation in the OpenAI Agents SDK, as the producer libraries log it with a Responses model.

use serde_json::{Value, json};

use super::{Log, output, prompt};

/// What Python's model of a response has, whether or not the server sent it.
const SETTINGS: &str = "created_at error incomplete_details metadata parallel_tool_calls temperature \
    tool_choice top_p background completed_at conversation max_output_tokens max_tool_calls \
    previous_response_id prompt prompt_cache_key prompt_cache_retention reasoning safety_identifier \
    service_tier status text top_logprobs truncation user";

impl Log {
    pub(super) fn agents_python_turn(&mut self) {
        self.agents_turn(|log| {
            if log.step == 1 {
                log.write(json!({ "type": "agent_updated_stream_event", "new_agent": { "name": "Coder" } }));
            }
            log.response(Self::python_event);
            let result = json!({ "call_id": log.id("call"), "output": output(), "type": "function_call_output" });
            log.python_item("tool_output", &result);
        });
    }

    pub(super) fn agents_js_turn(&mut self) {
        self.agents_turn(|log| {
            log.response(Self::js_event);
            let result = json!({
                "type": "function_call_result", "name": "read", "callId": log.id("call"),
                "status": "completed", "output": { "type": "text", "text": output() },
            });
            log.js_item("tool_output", &result);
        });
    }

    fn agents_turn(&mut self, step: fn(&mut Self)) {
        self.write(json!({ "type": "user/message", "data": { "content": prompt() } }));
        for number in 1..=self.shape.steps_per_turn {
            self.step = number;
            step(self);
        }
        self.write(json!({ "type": "run/end" }));
    }

    fn python_event(&mut self, mut event: Value) {
        if let Some(response) = event.get_mut("response") {
            SETTINGS.split_whitespace().for_each(|name| response[name] = Value::Null);
        }
        event.sort_all_objects();
        self.write(json!({ "type": "raw_response_event", "data": event }));
        listed(&event).iter().for_each(|item| self.python_item(name_of(item), item));
    }

    fn python_item(&mut self, name: &str, raw: &Value) {
        let item = json!({ "type": name, "agent": { "name": "Coder" }, "raw_item": raw, "output": raw["output"] });
        self.write(json!({ "type": "run_item_stream_event", "name": name, "item": item }));
    }

    fn js_event(&mut self, event: Value) {
        let items: Vec<_> = listed(&event).iter().map(js_form).collect();
        let mut own = |data| self.write(json!({ "data": data, "type": "raw_model_stream_event" }));
        if event["type"] == "response.created" {
            own(json!({ "type": "response_started", "providerData": event }));
        } else if event["type"] == "response.completed" {
            let usage = json!({ "inputTokens": 900, "outputTokens": 200, "totalTokens": 1100 });
            let response =
                json!({ "id": event["response"]["id"], "output": items, "usage": usage });
            own(json!({ "type": "response_done", "response": response }));
        }
        let source = "openai-responses";
        let data = json!({ "type": "model", "event": event, "providerData": { "rawModelEventSource": source } });
        self.write(json!({ "data": data, "source": source, "type": "raw_model_stream_event" }));
        items.iter().for_each(|item| self.js_item(name_of(item), item));
    }

    fn js_item(&mut self, name: &str, raw: &Value) {
        let item = json!({ "type": name, "rawItem": raw, "agent": { "name": "Coder" }, "output": raw["output"]["text"] });
        self.write(json!({ "name": name, "item": item, "type": "run_item_stream_event" }));
    }
}

/// The items that follow this event.
fn listed(event: &Value) -> &[Value] {
    event["response"]["output"].as_array().map_or(&[], Vec::as_slice)
}

fn name_of(item: &Value) -> &'static str {
    match item["type"].as_str() {
        Some("reasoning") => "reasoning_item_created",
        Some("message") => "message_output_created",
        _ => "tool_called",
    }
}

fn js_form(item: &Value) -> Value {
    let data = json!({ "id": item["id"], "type": item["type"], "encrypted_content": item["encrypted_content"] });
    let members =
        item.as_object().into_iter().flatten().filter_map(|(name, value)| match &**name {
            "summary" => Some(("content", value.clone())),
            "call_id" => Some(("callId", value.clone())),
            "encrypted_content" => None,
            name => Some((name, value.clone())),
        });
    members.chain([("providerData", data)]).collect()
}
