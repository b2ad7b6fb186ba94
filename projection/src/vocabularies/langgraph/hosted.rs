//! Calls that the provider runs. LangChain has them only as blocks of content: in its own shape, in
//! Anthropic's, or as items of the Responses API, which hold a call and its result in one.

use serde_json::Value;

use super::{
    block::{holes_of, is_hosted_call, is_hosted_result},
    merge::set,
    rows::Rows,
};
use crate::{
    conversation::Spot,
    event::{Attachment, AttachmentType, RowId, ToolOutput, Write, hole},
    ledger::Ledger,
    vocabularies::{
        content::{data_url, without_secrets},
        json::{as_text, filled},
    },
};

/// Gives a call its card.
pub(super) fn start(block: &Value, rows: &mut Rows, ledger: &mut Ledger<'_>) {
    let kind = block["type"].as_str().unwrap_or_default();
    let Some(id) = filled(&block["id"]).filter(|_| is_hosted_call(kind)) else { return };
    let name = filled(&block["name"]).unwrap_or(kind.trim_end_matches("_call"));
    let row = rows.card(id, name, ledger);
    rows.is_sealed = true;
    keep_call(row, block, &[], ledger);
}

/// Takes a block that is whole. A result's `spot` is its place among the message's blocks.
pub(super) fn finish(
    block: &Value,
    spot: &mut Option<Spot>,
    rows: &mut Rows,
    ledger: &mut Ledger<'_>,
) {
    let kind = block["type"].as_str().unwrap_or_default();
    let any =
        |names: &[&str]| names.iter().map(|it| &block[it]).find(|it| !it.is_null() && *it != "");
    if is_hosted_result(kind) {
        let Some(id) = any(&["tool_use_id", "tool_call_id", "toolCallId"]).and_then(Value::as_str)
        else {
            return;
        };
        let (row, text) = settle(id, any(&["content", "output"]), block, &[], ledger);
        ledger.keep(Spot::new(row, Spot::RESULT), block, &[(hole::RESULT, &text)]);
        let spot = spot.get_or_insert_with(|| rows.next_slot(ledger));
        return ledger.keep_place_of_result(spot.clone(), row);
    }
    let Some((id, &row)) = filled(&block["id"]).and_then(|id| rows.calls.by_id.get_key_value(id))
    else {
        return;
    };
    let arguments =
        any(&["partial_json", "input", "args", "action", "arguments", "code", "queries"]);
    let arguments = arguments.map_or("{}".into(), as_text);
    ledger.write_arguments(row, None, Write::Replace(&arguments));
    if ledger.call(row).is_some_and(|call| call.is_being_written()) {
        ledger.dispatch(row);
    }
    let (image, mut text) = (image_in(block), String::new());
    if kind.ends_with("_call") && !kind.starts_with("server_") {
        text = settle(
            id,
            any(&["output", "outputs", "results", "error"]),
            block,
            image.as_slice(),
            ledger,
        )
        .1;
    }
    let held =
        [&[(hole::TEXT, &*arguments), (hole::RESULT, &*text)][..], &holes_of(image.as_ref())]
            .concat();
    keep_call(row, block, &held, ledger);
}

/// Gives the call's row, and the text that it shows.
fn settle(
    id: &str,
    output: Option<&Value>,
    block: &Value,
    attachments: &[Attachment],
    ledger: &mut Ledger<'_>,
) -> (RowId, String) {
    let shown = output.map(|it| as_text(without_secrets(it).as_ref().unwrap_or(it)).into_owned());
    let has_failed = matches!(block["status"].as_str(), Some("error" | "failed"))
        || block["is_error"] == true
        || !block["error"].is_null()
        || block["content"]["type"].as_str().is_some_and(|kind| kind.ends_with("_error"));
    let text = shown.unwrap_or_default();
    let output = ToolOutput { text: Some(&text), attachments, ..ToolOutput::default() };
    (ledger.settle_or_deny(id, has_failed, output), text)
}

fn image_in(block: &Value) -> Option<Attachment> {
    let base64 = filled(&block["result"]).filter(|_| block["type"] == "image_generation_call")?;
    let media_type = format!("image/{}", filled(&block["output_format"]).unwrap_or("png"));
    let url = Some(data_url(&media_type, base64));
    Some(Attachment {
        kind: AttachmentType::Image,
        media_type: Some(media_type),
        url,
        ..Attachment::default()
    })
}

fn keep_call(row: RowId, block: &Value, held: &[(u64, &str)], ledger: &Ledger<'_>) {
    let mut note = block.clone();
    set(&mut note, "is_hosted", true.into());
    ledger.keep(Spot::new(row, Spot::MAIN), &note, held);
}
