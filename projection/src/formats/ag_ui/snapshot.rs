//! Whole lists of messages: `MESSAGES_SNAPSHOT`, and the request that `RUN_STARTED` echoes.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{
    content::Content,
    messages::{Messages, Role},
    wire::{Message, ToolCall},
};
use crate::{
    event::{Body, Item, Timing, Write},
    formats::Out,
};

/// How often each call id has come up in the list so far.
type Uses<'a> = HashMap<&'a str, usize>;

impl Messages {
    /// Adds the messages that are not held yet, and leaves the rest alone.
    pub fn echo<'a>(&mut self, messages: &'a [Message<'_>], out: &mut Out<'a>) {
        let mut uses = Uses::default();
        for message in messages {
            let held = message.id.as_deref().is_some_and(|id| self.held.contains_key(id));
            self.restate(message, !held, false, &mut uses, out);
        }
        out.subagent = None;
    }

    /// Makes the held messages those of the list, in its order.
    pub fn replace<'a>(
        &mut self,
        messages: &'a [Message<'_>],
        metadata: Option<&Value>,
        out: &mut Out<'a>,
    ) {
        self.drop_unlisted(messages, metadata, out);
        let mut uses = Uses::default();
        for message in messages {
            out.ranked = &*message.role != "tool";
            self.restate(message, true, true, &mut uses, out);
            if &*message.role == "user" {
                out.rank_as_opening();
            }
        }
        out.reorder();
    }

    fn drop_unlisted(
        &mut self,
        messages: &[Message<'_>],
        metadata: Option<&Value>,
        out: &mut Out<'_>,
    ) {
        let lists = |role: &str| messages.iter().any(|message| &*message.role == role);
        let (lists_reasoning, lists_activity) = (lists("reasoning"), lists("activity"));
        let authority = metadata
            .and_then(|metadata| metadata["@ag-ui/client"].get("authoritativeActivityTypes"));
        let covers = |role: &Role| match (role, authority) {
            (Role::Reasoning, _) => lists_reasoning,
            (Role::Activity(name), Some(Value::Array(names))) => {
                names.iter().any(|listed| listed == name)
            }
            (Role::Activity(_), Some(Value::Null)) => true,
            (Role::Activity(_), _) => lists_activity,
            _ => true,
        };
        let ids: HashSet<_> = messages.iter().filter_map(|message| message.id.as_deref()).collect();
        let calls = messages
            .iter()
            .flat_map(|message| message.tool_calls.iter().flatten().map(|call| &*call.id));
        let call_ids: HashSet<_> = calls
            .chain(messages.iter().filter_map(|message| message.tool_call_id.as_deref()))
            .collect();

        let unlisted = self.held.extract_if(|id, held| !ids.contains(&**id) && covers(&held.role));
        let mut dropped: Vec<_> = unlisted.map(|(id, held)| (id, held.role.item())).collect();
        dropped.extend(
            self.calls
                .extract_if(|id, _| !call_ids.contains(&**id))
                .map(|(id, _)| (id, Item::Call)),
        );
        // Definitions must not see the maps' order.
        dropped.sort_by(|a, b| a.0.cmp(&b.0));
        for (id, item) in dropped {
            out.emit(Body::Retract { item, id: &id });
        }
    }

    fn restate<'a>(
        &mut self,
        message: &'a Message<'_>,
        write_text: bool,
        overwrite: bool,
        uses: &mut Uses<'a>,
        out: &mut Out<'a>,
    ) {
        out.subagent = message.subagent_run_id.as_deref();
        let content = match &*message.role {
            "tool" | "activity" => Content::of(message.content.as_ref()),
            _ => Content::of_message(message.content.as_ref()),
        };
        match (&*message.role, message.id.as_deref()) {
            ("tool", _) => {
                let id = message.tool_call_id.as_deref().unwrap_or_default();
                let is_due = |call: &super::messages::Call| {
                    uses.get(id).is_none_or(|uses| *uses == call.uses)
                        && (overwrite || !call.answered)
                };
                if self.calls.get(id).is_none_or(is_due) {
                    self.result(id, &content, message.error.as_deref(), out);
                }
            }
            ("activity", Some(id)) if write_text => {
                let value = serde_json::from_str(&content.text)
                    .unwrap_or_else(|_| Value::from(&*content.text));
                self.activity(
                    id,
                    message.activity_type.as_deref().unwrap_or_default(),
                    &value,
                    out,
                );
            }
            (role, Some(id)) if write_text => {
                if let Some(role) = Role::named(role) {
                    self.restate_text(id, role, &content, out);
                }
            }
            _ => {}
        }
        for call in message.tool_calls.iter().flatten() {
            let uses = uses.entry(&call.id).or_default();
            *uses += 1;
            self.restate_call(call, *uses, overwrite, out);
        }
    }

    fn restate_text(&mut self, id: &str, role: Role, content: &Content<'_>, out: &mut Out<'_>) {
        let is_reply = role.item() == Item::Reply;
        if is_reply && content.text.is_empty() && !self.held.contains_key(id) {
            return;
        }
        let is_new = self.hold(id, role.clone(), out);
        role.write(id, role == Role::Reasoning, false, Write::Replace(&content.text), content, out);
        if is_reply && is_new {
            out.emit(Body::ReplyEnd {
                id,
                interrupted: false,
                blocks: None,
                usage: None,
                timing: Timing::default(),
            });
        }
    }

    /// Only the latest call with an id can still be reached, so earlier `uses` are left as they are.
    fn restate_call(
        &mut self,
        call: &ToolCall<'_>,
        uses: usize,
        overwrite: bool,
        out: &mut Out<'_>,
    ) {
        let (id, name) = (&*call.id, call.function.name.as_deref());
        let arguments = call.function.arguments.as_ref().map_or("", |arguments| &arguments.text);
        let known = self.calls.get(id).map_or(0, |call| call.uses);
        if uses > known {
            self.note_call(id, name.unwrap_or_default());
            out.emit(Body::ToolStart { id, name: name.unwrap_or_default() });
            out.set_arguments(id, name, arguments);
            out.emit(Body::ToolRun { id });
        } else if uses == known && overwrite {
            out.set_arguments(id, name, arguments);
        }
    }
}
