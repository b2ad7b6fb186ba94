//! The events that change a conversation, in a log of any vocabulary.

use foldgate_projection::{Parts, Selection, Target};
use serde_json::{Value, json};

use super::Writer;
use crate::support::fold_of;

pub fn scene(w: &mut Writer) {
    // These are the prefixes of the ids that the other scenes give to messages.
    let prefix = w.pick(&["u", "user", "m", "m", "assistant", "assistant", "c", "act"]);
    let (id, prompt_prefix) = (w.id(prefix), w.pick(&["u", "user"]));
    let reason = w.pick(&["completed", "aborted", "error"]);
    let events = [
        json!({ "type": "chat/rewind", "data": { "from": id } }),
        json!({ "type": "chat/rewind", "data": { "from": w.id(prefix) } }),
        json!({ "type": "chat/rewind", "data": { "from": id, "discard": true } }),
        json!({ "type": "chat/delete", "data": { "id": id } }),
        json!({ "type": "chat/delete", "data": { "id": w.id(prefix) } }),
        json!({ "type": "user/message", "data": { "id": w.id(prompt_prefix), "content": w.text() } }),
        json!({ "type": "message/update", "data": { "id": id, "meta": { "rating": w.pick(&[json!(1), json!(2), json!(null)]) } } }),
        json!({ "type": "run/end", "data": { "reason": reason } }),
    ];
    for _ in 0..2 {
        let event = w.pick(&events);
        w.usually(event);
    }
}

/// Switches to a version that the chat lists, or else makes one.
pub fn versions(w: &mut Writer) {
    let nodes =
        fold_of(&w.events).nodes(Selection::new([Target::Chat].into_iter().collect(), Parts::NONE));
    let lists = nodes
        .iter()
        .flat_map(|node| ["prompt", "answer"].map(|list| &node.data["versions"][list]["ids"]));
    let ids: Vec<_> = lists.filter_map(Value::as_array).flatten().collect();
    let messages: Vec<_> = nodes.iter().filter_map(|node| node.message_id.as_ref()).collect();
    let prompt =
        json!({ "type": "user/message", "data": { "id": w.id("u"), "content": w.text() } });
    if !ids.is_empty() && !w.one_in(4) {
        for _ in 0..=w.number() {
            let version = w.pick(&ids);
            w.write(json!({ "type": "chat/switch", "data": { "version": version } }));
        }
    } else if nodes.iter().any(|node| node.kind == "user") && !messages.is_empty() {
        let from = w.pick(&messages);
        w.write(json!({ "type": "chat/rewind", "data": { "from": from } }));
        w.usually(prompt);
    } else {
        w.write(prompt);
    }
}
