//! The events that change a conversation, in a log of any vocabulary.

use serde_json::json;

use super::Writer;

pub fn scene(w: &mut Writer) {
    // These are the prefixes of the ids that the other scenes give to messages.
    let prefix = w.pick(&["u", "user", "m", "m", "assistant", "assistant", "c", "act"]);
    let (id, prompt_prefix) = (w.id(prefix), w.pick(&["u", "user"]));
    let reason = w.pick(&["completed", "aborted", "error"]);
    let events = [
        json!({ "type": "chat/rewind", "data": { "from": id } }),
        json!({ "type": "chat/rewind", "data": { "from": w.id(prefix) } }),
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
