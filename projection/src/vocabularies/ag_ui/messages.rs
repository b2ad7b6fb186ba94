//! Messages, calls and activities as they stream.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wire::{Channel, Piece};
use crate::{
    conversation::{Kind, Row, Spot},
    event::{ApprovalStatus, Delta, RowId, ToolOutput, ToolStatus, Write},
    ledger::{Ledger, Prompt},
    vocabularies::layout::Content,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Role {
    Assistant,
    Reasoning,
    User,
    System,
    Developer,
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

    pub fn is_reply(self) -> bool {
        matches!(self, Self::Assistant | Self::Reasoning)
    }

    /// The `source` of injected context.
    pub fn source(self) -> Option<&'static str> {
        match self {
            Self::System => Some("system"),
            Self::Developer => Some("developer"),
            _ => None,
        }
    }
}

/// Where the deltas of each of this run's message ids go.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Messages(
    #[serde(serialize_with = "crate::stored::sorted")] HashMap<String, Target>,
);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Target {
    row: RowId,
    role: Role,
    /// Whether it is between its start and its end, so that a delta is surely more of it.
    announced: bool,
    /// Another run started while it streamed. If more of it comes, the two runs overlap.
    is_cut_off: bool,
}

impl Messages {
    /// The same id in a later run is another message. One that was rewound as it streamed is kept
    /// for a run, since its worker may not have stopped yet, and so is one that this run `cuts_off`.
    pub fn begin_run(&mut self, cuts_off: bool, ledger: &Ledger<'_>) {
        let recent = ledger.runs.current.turn.previous_first_row..ledger.next_row();
        self.0.retain(|_, target| {
            let is_undone = ledger.is_undone(target.row);
            target.is_cut_off = cuts_off && target.role.is_reply() && !is_undone;
            target.announced && (is_undone || target.is_cut_off) && recent.contains(&target.row)
        });
    }

    /// The row that this run writes the message to, and whether it is reasoning.
    pub fn row_of(&self, id: &str) -> Option<(RowId, bool)> {
        self.0.get(id).map(|target| (target.row, target.role == Role::Reasoning))
    }

    /// Lets deltas go on with a reply that a list of messages began.
    pub fn resume_at(&mut self, id: &str, row: RowId, role: Role) {
        self.0.insert(id.into(), Target { row, role, announced: false, is_cut_off: false });
    }

    pub fn start(
        &mut self,
        channel: Channel,
        id: &str,
        piece: &Piece<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        let role = match channel {
            Channel::Call => return start_call(id, piece, ledger),
            _ if activity(id, ledger).is_some() => return,
            Channel::Reasoning => Role::Reasoning,
            Channel::Text => piece.role.as_deref().and_then(Role::named).unwrap_or(Role::Assistant),
        };
        if role.is_reply() {
            ledger.ensure_turn();
        }
        let is_current = |target: &Target| {
            ledger.row(target.row).is_some_and(|row| ledger.is_of_current_turn(row))
        };
        let (row, role) = match self.0.get(id).copied().filter(is_current) {
            Some(held) if !held.role.is_reply() => (held.row, held.role),
            // Some producers give reasoning the id of its answer, and the two share a row.
            Some(held) if ledger.continue_reply(held.row) => {
                (held.row, if role == Role::Assistant { role } else { held.role })
            }
            _ if role.is_reply() => (start_reply(id, piece, ledger), role),
            _ => (start_input(id, role, piece, ledger), role),
        };
        ledger.set_speaker(row, piece.name.as_deref());
        self.0.insert(id.into(), Target { row, role, announced: true, is_cut_off: false });
    }

    /// Returns the row that the delta went to.
    pub fn append(
        &mut self,
        channel: Channel,
        id: &str,
        piece: &Piece<'_>,
        delta: &Delta<'_>,
        ledger: &mut Ledger<'_>,
    ) -> RowId {
        let write = Write::Append(delta);
        if channel == Channel::Call {
            let row = ledger.find_call(id).unwrap_or_else(|| {
                if !ledger.is_call_undone(id) {
                    start_call(id, piece, ledger);
                }
                ledger.call_or_new(id)
            });
            ledger.write_arguments(row, None, write);
            return row;
        }
        let target = match self.0.get_mut(id) {
            Some(target) if target.announced && ledger.is_undone(target.row) => return target.row,
            Some(target) if !target.role.is_reply() => {
                ledger.write_input(target.row, write);
                return target.row;
            }
            Some(target) => {
                if target.is_cut_off && target.announced {
                    ledger.ensure_turn();
                    ledger.revive_reply(target.row);
                }
                if !ledger.continue_reply(target.row) {
                    ledger.ensure_turn();
                    target.row = start_reply(id, piece, ledger);
                }
                *target
            }
            None if activity(id, ledger).is_some() => return RowId::DISCARDED,
            None => {
                ledger.ensure_turn();
                let role =
                    if channel == Channel::Reasoning { Role::Reasoning } else { Role::Assistant };
                let target = Target {
                    row: start_reply(id, piece, ledger),
                    role,
                    announced: false,
                    is_cut_off: false,
                };
                self.0.insert(id.into(), target);
                target
            }
        };
        let reasoning = channel == Channel::Reasoning || target.role == Role::Reasoning;
        ledger.write_reply(target.row, u64::from(!reasoning), reasoning, write);
        target.row
    }

    pub fn end(&mut self, channel: Channel, id: &str, ledger: &mut Ledger<'_>) {
        if channel == Channel::Call {
            return ledger.dispatch_call(id);
        }
        let Some(target) = self.0.get_mut(id) else { return };
        target.announced = false;
        if target.role.is_reply() {
            ledger.end_reply(target.row);
        } else {
            ledger.write_input(target.row, Write::End);
        }
    }
}

fn start_reply(id: &str, piece: &Piece<'_>, ledger: &mut Ledger<'_>) -> RowId {
    // A chunk that goes on with a message may leave its id out. One that never had an id has ours.
    let is_named =
        piece.message_id.is_some() || ledger.rows_of(id).next().is_some() || ledger.is_deleted(id);
    ledger.start_named_reply(id, is_named.then_some(id))
}

fn start_input(id: &str, role: Role, piece: &Piece<'_>, ledger: &mut Ledger<'_>) -> RowId {
    // A run may stream the prompt that was logged for it, or that its request held. That shows already.
    let is_shown = |row: &Row| {
        role == Role::User
            && row.is_prompt()
            && (ledger.is_of_current_turn(row)
                || (ledger.runs.current.id.is_side && row.exchange == ledger.exchange()))
    };
    if ledger.rows_of(id).next_back().is_some_and(|(_, row)| is_shown(row)) {
        return RowId::DISCARDED;
    }
    ledger.add_input(&Prompt {
        id: piece.message_id.as_deref(),
        source: role.source(),
        ..Prompt::default()
    })
}

fn start_call(id: &str, piece: &Piece<'_>, ledger: &mut Ledger<'_>) {
    ledger.ensure_turn();
    // For a call with no parent, a client makes a message with the call's own id.
    let message_id = piece.parent_message_id.as_deref().filter(|id| !id.is_empty()).unwrap_or(id);
    ledger.start_call(id, piece.tool_call_name.as_deref().unwrap_or_default(), Some(message_id));
}

/// Says whether the result was taken, which it is not if its message has been deleted.
pub(super) fn settle_call(
    row: RowId,
    message_id: Option<&str>,
    content: &Content,
    error: Option<&str>,
    ledger: &mut Ledger<'_>,
) -> bool {
    if !ledger.admit_result(row, message_id) {
        return false;
    }
    let status = if error.is_some() { ToolStatus::Failed } else { ToolStatus::Completed };
    let output = ToolOutput { error, ..content.output() };
    // A refusal comes as an ordinary result, so a result does not say what the answer was.
    ledger.settle(row, status, output, ApprovalStatus::Resolved);
    ledger.keep_member(row, Spot::RESULT, "id", &message_id.into());
    true
}

/// The activity with this id.
pub(super) fn activity(id: &str, ledger: &Ledger<'_>) -> Option<RowId> {
    let (row, last) = ledger.rows_of(id).next_back()?;
    (ledger.owns(row) && ledger.is_mine(last) && matches!(last.kind, Kind::Custom(_)))
        .then_some(row)
}

/// With `replace`, the activity takes the place of whatever message has its id.
pub(super) fn set_activity(
    id: &str,
    name: &str,
    value: &Value,
    replace: bool,
    ledger: &mut Ledger<'_>,
) {
    if let Some(row) = activity(id, ledger) {
        if replace {
            ledger.set_custom(row, name, value);
        }
        return;
    }
    let texts = ledger.rows_of(id).filter(|(id, row)| {
        ledger.owns(*id)
            && ledger.is_mine(row)
            && matches!(row.kind, Kind::Input(_) | Kind::Reply(_))
    });
    let texts: Vec<_> = texts.map(|(row, _)| row).collect();
    if (replace || texts.is_empty()) && !ledger.is_deleted(id) {
        texts.into_iter().for_each(|row| ledger.withdraw(row));
        ledger.add_custom(id, Some(id), name, value);
    }
}
