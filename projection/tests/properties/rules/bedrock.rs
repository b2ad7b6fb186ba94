//! What Bedrock's Converse API refuses.

use std::collections::HashSet;

use serde_json::Value;

use super::{Verdict, is_plain, list, text};

/// Gives the count of calls that have no result.
pub fn check(messages: &[Value]) -> Result<usize, String> {
    let (mut ids, mut names) = (HashSet::new(), HashSet::new());
    let (mut owed, mut hosted) = (HashSet::new(), HashSet::new());
    for (at, message) in messages.iter().enumerate() {
        let (is_user, blocks) = (at % 2 == 0, list(&message["content"]));
        need!(
            message["role"] == if is_user { "user" } else { "assistant" },
            "roles do not alternate"
        );
        need!(blocks.iter().any(|it| it.get("cachePoint").is_none()), "an empty message");
        need!(is_user || owed.is_empty(), "a call is not answered");
        check_files(blocks, is_user, &mut names)?;
        for (nth, block) in blocks.iter().enumerate() {
            if let Some(call) = block.get("toolUse") {
                let id = text(&call["toolUseId"]);
                let is_good = is_plain(&id.replace(['.', ':'], "_"), 64) && ids.insert(id);
                need!(is_good, "the id {id:?} is bad, or repeats");
                need!(is_plain(text(&call["name"]), 64), "a bad name: {call}");
                need!(!is_user && call["input"].is_object(), "a bad call: {call}");
                if call["type"] == "server_tool_use" { &mut hosted } else { &mut owed }.insert(id);
            } else if let Some(result) = block.get("toolResult") {
                let calls = if is_user { &mut owed } else { &mut hosted };
                need!(calls.remove(text(&result["toolUseId"])), "a result has no call: {result}");
                need!(!list(&result["content"]).is_empty(), "an empty result");
                let follows_text = blocks[..nth].iter().any(|it| it.get("text").is_some());
                need!(!is_user || !follows_text, "a result follows text");
            } else if let Some(reasoning) = block["reasoningContent"].get("reasoningText") {
                need!(!text(&reasoning["signature"]).is_empty(), "unsigned reasoning");
            }
        }
    }
    Ok(owed.len() + hosted.len())
}

/// Checks the texts and files of a message, with those in its results and cited blocks.
fn check_files<'a>(blocks: &'a [Value], is_user: bool, names: &mut HashSet<&'a str>) -> Verdict {
    let inner = |key| blocks.iter().flat_map(move |block: &Value| list(&block[key]["content"]));
    let all: Vec<_> =
        blocks.iter().chain(inner("toolResult")).chain(inner("citationsContent")).collect();
    need!(
        all.iter().all(|it| it.as_object().is_some_and(|it| it.len() == 1)),
        "a block is no union"
    );
    let of_kind = |key| all.iter().filter_map(|it| it.get::<&str>(key)).collect::<Vec<_>>();
    need!(of_kind("text").iter().all(|it| !text(it).trim().is_empty()), "blank text");
    let (images, documents) = (of_kind("image"), of_kind("document"));
    need!(images.len() <= 20 && documents.len() <= 5, "too many files");
    let has = |key| blocks.iter().any(|it| it.get::<&str>(key).is_some());
    // The results of Bedrock's own calls go back as it gave them.
    need!(is_user || !(has("image") || has("document")), "the model sends a file");
    need!(has("text") || !has("document"), "a document has no text beside it");
    for bytes in images.iter().chain(&documents).filter_map(|file| file["source"].get("bytes")) {
        let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
        need!(
            bytes != "" && bytes.as_str().is_some_and(|it| it.chars().all(is_base64)),
            "bad bytes"
        );
    }
    for name in documents.into_iter().map(|it| text(&it["name"])) {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || " -()[]".contains(c);
        let is_good = (1..=200).contains(&name.len()) && name.chars().all(is_allowed);
        need!(is_good && !name.contains("  ") && names.insert(name), "a bad name: {name:?}");
    }
    Ok(())
}
