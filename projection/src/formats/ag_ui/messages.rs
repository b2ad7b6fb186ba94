//! The messages and calls that an AG-UI client would hold, as they stream.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{content::Content, wire::Channel};
use crate::{
    event::{ApprovalStatus, Body, Delta, Item, ToolOutput, ToolStatus, Write},
    formats::{Out, timeline::Vocabulary::AgUi},
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Messages {
    pub held: HashMap<String, Held>,
    pub calls: HashMap<String, Call>,
    /// What this run's subagents have begun and not finished: the subagent, the kind and the id.
    pub delegated: Vec<(String, Item, String)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Held {
    pub role: Role,
    /// The turn in which it began. The same id in a later turn is another message.
    pub turn: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Role {
    Assistant,
    Reasoning,
    User,
    System,
    Developer,
    Activity(String),
}

impl Role {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "assistant" => Self::Assistant,
            "reasoning" => Self::Reasoning,
            "user" => Self::User,
            "system" => Self::System,
            "developer" => Self::Developer,
            _ => return None,
        })
    }

    pub fn item(&self) -> Item {
        match self {
            Self::Assistant | Self::Reasoning => Item::Reply,
            Self::User | Self::System | Self::Developer => Item::Input,
            Self::Activity(_) => Item::Custom,
        }
    }

    /// Whether messages of the two roles show as the same kind of node.
    fn has_node_of(&self, other: &Self) -> bool {
        self.item() == other.item() && (*self == Self::User) == (*other == Self::User)
    }

    /// Sends `write` to the node that a message of this role has.
    pub fn write(
        &self,
        id: &str,
        reasoning: bool,
        fresh: bool,
        write: Write<'_>,
        content: &Content<'_>,
        out: &mut Out<'_>,
    ) {
        let source = match self {
            Self::Assistant | Self::Reasoning => {
                // Some producers give reasoning the id of its answer. It goes first.
                out.emit(Body::ReplyText { id, slot: u64::from(!reasoning), reasoning, write });
                return;
            }
            Self::Activity(_) => return,
            Self::User => None,
            Self::System => Some("system"),
            Self::Developer => Some("developer"),
        };
        out.emit(Body::Input {
            id,
            fresh,
            source,
            write,
            attachments: &content.attachments,
            steering: false,
        });
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Call {
    pub name: String,
    /// How many calls have had this id.
    pub uses: usize,
    pub answered: bool,
}

impl Messages {
    pub fn start(
        &mut self,
        channel: Channel,
        id: &str,
        role_or_name: Option<&str>,
        out: &mut Out<'_>,
    ) {
        let role = match channel {
            Channel::Call => return self.start_call(id, role_or_name.unwrap_or_default(), out),
            Channel::Reasoning => Role::Reasoning,
            Channel::Text => role_or_name.and_then(Role::named).unwrap_or(Role::Assistant),
        };
        if role.item() == Item::Reply {
            out.ensure_turn(AgUi);
            self.delegate(Item::Reply, id, out);
        }
        let turn = out.timeline.turns;
        let current = self
            .held
            .get_mut(id)
            .filter(|held| held.turn == turn || held.role.item() == Item::Custom);
        match current {
            Some(held) if held.role.item() == Item::Reply => {
                if role == Role::Assistant {
                    held.role = role;
                }
                out.emit(Body::ReplyStart { id, fresh: false });
            }
            Some(_) => {}
            None => {
                match role.item() {
                    Item::Reply => _ = out.emit(Body::ReplyStart { id, fresh: true }),
                    _ => role.write(id, false, true, Write::Replace(""), &Content::default(), out),
                }
                self.held.insert(id.into(), Held { role, turn });
            }
        }
    }

    pub fn start_call(&mut self, id: &str, name: &str, out: &mut Out<'_>) {
        out.ensure_turn(AgUi);
        self.note_call(id, name);
        self.delegate(Item::Call, id, out);
        out.emit(Body::ToolStart { id, name });
    }

    fn delegate(&mut self, item: Item, id: &str, out: &Out<'_>) {
        self.delegated.extend(out.subagent.map(|agent| (agent.into(), item, id.into())));
    }

    fn finish(&mut self, item: Item, id: &str) {
        self.delegated.retain(|(_, kind, open)| (*kind, &**open) != (item, id));
    }

    /// Ends what the subagent of the current event leaves open.
    pub fn interrupt_subagent(&mut self, out: &mut Out<'_>) {
        let failed = out.subagent;
        for (_, item, id) in self.delegated.extract_if(.., |open| Some(&*open.0) == failed) {
            if item == Item::Call && self.calls.contains_key(&id) {
                out.interrupt_call(&id);
            } else if item == Item::Reply && self.held.contains_key(&id) {
                out.interrupt_reply(&id);
            }
        }
    }

    pub fn awaits_result(&self, id: &str) -> bool {
        self.calls.get(id).is_some_and(|call| !call.answered)
    }

    pub fn note_call(&mut self, id: &str, name: &str) {
        let call = self.calls.entry(id.into()).or_default();
        call.uses += usize::from(call.uses == 0 || call.answered);
        (call.name, call.answered) = (name.into(), false);
    }

    pub fn append(&mut self, channel: Channel, id: &str, delta: &Delta<'_>, out: &mut Out<'_>) {
        out.saw_token(out.time);
        let write = Write::Append(delta);
        if channel == Channel::Call {
            if !self.calls.contains_key(id) {
                self.start_call(id, "", out);
            }
            out.emit(Body::ToolArguments { id, name: None, write });
            return;
        }
        let turn = out.timeline.turns;
        let held = match self.held.get(id).filter(|held| held.turn == turn) {
            Some(held) => held,
            None => {
                self.start(channel, id, None, out);
                let Some(held) = self.held.get(id) else { return };
                held
            }
        };
        let reasoning = channel == Channel::Reasoning || held.role == Role::Reasoning;
        held.role.write(id, reasoning, false, write, &Content::default(), out);
    }

    pub fn end(&mut self, channel: Channel, id: &str, out: &mut Out<'_>) {
        match (channel, self.held.get(id).map(|held| &held.role)) {
            (Channel::Call, _) => _ = out.emit(Body::ToolRun { id }),
            (_, Some(Role::Assistant | Role::Reasoning)) => {
                self.finish(Item::Reply, id);
                out.end_reply(id);
            }
            (_, Some(role)) => role.write(id, false, false, Write::End, &Content::default(), out),
            (_, None) => {}
        }
    }

    pub fn result(
        &mut self,
        id: &str,
        content: &Content<'_>,
        error: Option<&str>,
        out: &mut Out<'_>,
    ) {
        self.finish(Item::Call, id);
        let call = self.calls.entry(id.into()).or_default();
        (call.uses, call.answered) = (call.uses.max(1), true);
        let status = if error.is_some() { ToolStatus::Failed } else { ToolStatus::Completed };
        let output = ToolOutput {
            text: Some(&content.text),
            attachments: &content.attachments,
            meta: None,
            error,
        };
        // A refusal comes as an ordinary result, so a result does not say what the answer was.
        out.settle_call(id, status, output, ApprovalStatus::Resolved);
    }

    /// Makes `id` a message of this role, in place of whatever had the id. Says whether it is new.
    pub fn hold(&mut self, id: &str, role: Role, out: &mut Out<'_>) -> bool {
        match self.held.get_mut(id) {
            Some(held) if held.role.has_node_of(&role) => {
                held.role = role;
                false
            }
            other => {
                if let Some(held) = other {
                    out.emit(Body::Retract { item: held.role.item(), id });
                }
                self.held.insert(id.into(), Held { role, turn: out.timeline.turns });
                true
            }
        }
    }

    pub fn activity(&mut self, id: &str, name: &str, value: &Value, out: &mut Out<'_>) {
        self.hold(id, Role::Activity(name.into()), out);
        out.emit(Body::Custom { id: Some(id), name, value });
    }
}
