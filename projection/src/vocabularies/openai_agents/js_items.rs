//! JS has items of its own, for any provider. These are the Responses API's items that they stand for.

use serde_json::{Map, Value, json};

use crate::vocabularies::{
    content::data_url,
    json::{count, filled, items},
};

type Object = Map<String, Value>;

/// The API's names for those that JS spells in its own way.
const NAMES: [(&str, &str); 10] = [
    ("callId", "call_id"),
    ("callerId", "caller_id"),
    ("timeoutMs", "timeout_ms"),
    ("maxOutputLength", "max_output_length"),
    ("exitCode", "exit_code"),
    ("moveTo", "move_to"),
    ("functionName", "function_name"),
    ("encryptedContent", "encrypted_content"),
    ("pendingSafetyChecks", "pending_safety_checks"),
    ("acknowledgedSafetyChecks", "acknowledged_safety_checks"),
];

/// A call that another provider has run itself gives two items, and any other gives one.
pub(super) fn convert(item: Value) -> Vec<Value> {
    let Value::Object(mut item) = item else { return Vec::new() };
    let mut data = match item.shift_remove("providerData") {
        Some(Value::Object(data)) => data,
        _ => Object::new(),
    };
    let kind = item.get("type").and_then(filled).unwrap_or("message").to_owned();
    // JS leaves there what it has no member for. From OpenAI, that includes the item's own type.
    let is_of_openai = data.contains_key("type");
    let mut take = |name: &str| item.shift_remove(name).unwrap_or_default();
    let changes = match &*kind {
        "message" => {
            json!({ "type": kind, "content": items(&take("content")).iter().map(part).collect::<Value>() })
        }
        "reasoning" => {
            let texts = |list: Value, kind: &str| {
                let text = |part: &Value| json!({ "type": kind, "text": part["text"] });
                items(&list).iter().map(text).collect::<Vec<_>>()
            };
            let summary = texts(take("content"), "summary_text");
            let content = texts(take("rawContent"), "reasoning_text");
            // This is how Python marks the reasoning that OpenAI cannot be sent.
            let is_own = is_of_openai || data.keys().any(|name| name.starts_with("encrypted"));
            json!({
                "summary": summary,
                "content": (!content.is_empty() && summary.is_empty()).then_some(content),
                "provider_data": (!is_own).then(Object::new),
            })
        }
        // Other providers' ids of items would be refused.
        "function_call" => json!({ "id": Some(take("id")).filter(|_| is_of_openai) }),
        "function_call_result" => {
            ["name", "namespace"].into_iter().for_each(|name| _ = take(name));
            json!({ "type": "function_call_output", "output": output(take("output")) })
        }
        "computer_call_result" => {
            let output =
                json!({ "type": "computer_screenshot", "image_url": take("output")["data"] });
            json!({ "type": "computer_call_output", "output": output })
        }
        "program_output" => json!({ "result": take("output") }),
        "hosted_tool_call" | "unknown" => {
            let (name, arguments, output) = (take("name"), take("arguments"), take("output"));
            let own = data.get("type").unwrap_or(&name).as_str().unwrap_or_default();
            match own {
                "image_generation_call" => json!({ "type": own, "result": output }),
                // Its status is not the API's, which has none for most of these.
                "mcp_call"
                | "mcp_list_tools"
                | "mcp_approval_request"
                | "mcp_approval_response" => {
                    take("status");
                    json!({ "type": own, "output": output })
                }
                _ if (is_of_openai && own.ends_with("_call")) || kind == "unknown" => {
                    json!({ "type": own })
                }
                _ => return of_other_host(&take("id"), name, arguments, output),
            }
        }
        _ => Value::Null,
    };
    if !is_of_openai && matches!(&*kind, "message" | "function_call" | "function_call_result") {
        data.clear();
    }
    item.retain(|name, _| !name.starts_with("toolSearch"));
    let changes = if let Value::Object(changes) = changes { changes } else { Object::new() };
    data.extend(item.into_iter().chain(changes).filter(|(_, value)| !value.is_null()));
    vec![respelled(data)]
}

fn of_other_host(id: &Value, name: Value, arguments: Value, output: Value) -> Vec<Value> {
    let arguments = filled(&arguments).unwrap_or("{}");
    let output = if output.is_null() { "".into() } else { output };
    vec![
        json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments }),
        json!({ "type": "function_call_output", "call_id": id, "output": output }),
    ]
}

/// Only the members that JS has made are entered. The rest are a model's or a tool's own.
fn respelled(object: Object) -> Value {
    fn enter(value: Value) -> Value {
        match value {
            Value::Object(object) => respelled(object),
            Value::Array(list) => list.into_iter().map(enter).collect(),
            other => other,
        }
    }
    let members = object.into_iter().map(|(name, value)| {
        let is_made =
            matches!(&*name, "caller" | "action" | "operation" | "output" | "outcome" | "tools");
        let own = NAMES.iter().find(|(js, _)| *js == name);
        (own.map_or(name, |(_, own)| (*own).into()), if is_made { enter(value) } else { value })
    });
    members.collect()
}

/// A part of a reply.
fn part(part: &Value) -> Value {
    let data = &part["providerData"];
    if part["type"] == "refusal" {
        return json!({ "type": "refusal", "refusal": part["refusal"] });
    }
    let annotations = items(&data["annotations"]).iter().map(|annotation| {
        // Chat Completions has its fields one level down.
        let Value::Object(mut fields) = annotation["url_citation"].clone() else {
            return annotation.clone();
        };
        fields.insert("type".into(), "url_citation".into());
        fields.into()
    });
    let mut texts = [&part["text"], &part["transcript"], &data["transcript"]].into_iter();
    let (text, annotations) = (texts.find_map(filled), annotations.collect::<Value>());
    json!({ "type": "output_text", "text": text.unwrap_or_default(), "annotations": annotations, "logprobs": data["logprobs"] })
}

/// What a function gave.
fn output(output: Value) -> Value {
    match output {
        Value::Array(parts) => parts.iter().map(output_part).collect(),
        Value::Object(_) if output["type"] == "text" => output["text"].clone(),
        Value::Object(_) => json!([output_part(&output)]),
        text => text,
    }
}

fn output_part(part: &Value) -> Value {
    let is_image = part["type"] == "input_image" || part["type"] == "image";
    let file = &part[if is_image { "image" } else { "file" }];
    if file.is_null() {
        return json!({ "type": "input_text", "text": part["text"].as_str().unwrap_or_default() });
    }
    let name = filled(&part["filename"]).or(filled(&file["filename"]));
    let url = [file, &file["url"], &file["data"]].into_iter().find_map(filled).map(|place| {
        // Base64 has no colon.
        if place.contains(':') {
            return place.to_owned();
        }
        let guess = name.and_then(|name| mime_guess::from_path(name).first_raw());
        let usual = if is_image { "image/png" } else { "application/octet-stream" };
        data_url(filled(&file["mediaType"]).or(guess).unwrap_or(usual), place)
    });
    let (kind, member) = match &url {
        _ if is_image => ("input_image", "image_url"),
        Some(url) if url.starts_with("data:") => ("input_file", "file_data"),
        _ => ("input_file", "file_url"),
    };
    let members = [
        ("type", Some(kind)),
        (member, url.as_deref()),
        ("file_id", filled(&file["id"]).or(filled(&file["fileId"]))),
        ("filename", name),
        ("detail", filled(&part["detail"])),
    ];
    members.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// The counts of a response. Their details may be lists, with one for each request.
pub(super) fn usage(usage: &Value) -> Value {
    let detail = |details: &str, name: &str| {
        let all = items(&usage[details]).iter().chain([&usage[details]]);
        all.filter_map(|it| count(&it[name])).fold(0, u64::saturating_add)
    };
    json!({
        "input_tokens": usage["inputTokens"],
        "output_tokens": usage["outputTokens"],
        "input_tokens_details": {
            "cached_tokens": detail("inputTokensDetails", "cached_tokens"),
            "cache_write_tokens": detail("inputTokensDetails", "cache_write_tokens"),
        },
        "output_tokens_details": { "reasoning_tokens": detail("outputTokensDetails", "reasoning_tokens") },
    })
}
