//! What Gemini refuses in `contents`.

use serde_json::Value;

use super::{Verdict, list, text};

const KINDS: [&str; 9] = [
    "text",
    "inlineData",
    "fileData",
    "functionCall",
    "functionResponse",
    "executableCode",
    "codeExecutionResult",
    "toolCall",
    "toolResponse",
];

/// Gives the count of calls that have no result.
pub fn check(contents: &[Value]) -> Result<usize, String> {
    let (mut owed, mut previous_role): (Vec<&Value>, _) = (Vec::new(), "");
    for (at, content) in contents.iter().enumerate() {
        let (role, parts) = (text(&content["role"]), list(&content["parts"]));
        need!(matches!(role, "user" | "model") && !parts.is_empty(), "a bad content: {content}");
        parts.iter().try_for_each(|part| check_part(part, role))?;
        let of_kind = |kind| parts.iter().filter_map(move |part| part.get(kind));
        // The last results may be those of some calls, with their files, while others wait.
        let is_among_last =
            contents.len() - at <= 2 && contents[at..].iter().all(|it| it["role"] == "user");
        let mut calls = std::mem::take(&mut owed).into_iter();
        for result in of_kind("functionResponse") {
            need!(previous_role == "model", "a result is not in the next content: {result}");
            let is_its =
                |call: &&Value| call["name"] == result["name"] && call["id"] == result["id"];
            owed.extend(calls.clone().take_while(|call| !is_its(call)));
            need!(
                calls.find(is_its).is_some(),
                "a result has no call, or is out of order: {result}"
            );
        }
        owed.extend(calls);
        need!(owed.is_empty() || is_among_last, "a call is not answered");
        for call in of_kind("functionCall") {
            need!(previous_role == "user", "a call does not follow the user: {call}");
            owed.push(call);
        }
        previous_role = role;
    }
    Ok(owed.len())
}

fn check_part(part: &Value, role: &str) -> Verdict {
    let members = part.as_object().into_iter().flatten();
    let is_spelt_right = |(name, value): (&String, &Value)| !name.contains('_') && !value.is_null();
    need!(members.into_iter().all(is_spelt_right), "Python's spelling: {part}");
    let kinds: Vec<_> = KINDS.into_iter().filter(|kind| part.get(kind).is_some()).collect();
    let [kind] = kinds[..] else { return Err(format!("a part is not of one kind: {part}")) };
    let fields = &part[kind];
    let is_whole = match kind {
        "text" => !text(fields).trim().is_empty() || part["thoughtSignature"].is_string(),
        "inlineData" => {
            text(&fields["mimeType"]).contains('/') && !text(&fields["data"]).contains(['-', '_'])
        }
        "fileData" => fields["mimeType"].is_string() && fields["fileUri"].is_string(),
        "functionCall" => role == "model" && fields["name"] != "" && fields["args"].is_object(),
        "functionResponse" => role == "user" && fields["response"].is_object(),
        "executableCode" => role == "model" && fields["code"].is_string(),
        _ => role == "model",
    };
    need!(is_whole, "a bad part: {part}");
    Ok(())
}
