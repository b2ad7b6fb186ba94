//! AG-UI, the protocol between an agent and its front end.

mod chunks;
mod content;
mod interrupts;
mod kept;
mod list;
mod messages;
mod run;
mod wire;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{
    chunks::Chunks,
    interrupts::Announced,
    messages::Messages,
    wire::{Channel, Kind, Phase, Piece, Wire},
};
use super::{losses::Losses, vocabulary::Vocabulary};
use crate::{
    conversation::Spot,
    entry::Fault,
    event::{ApprovalStatus, Body, Format, RowId, ToolOutput, ToolStatus, WorkStatus},
    ledger::{Ending, Ledger, SubagentNews},
    run::Role,
};

pub(super) struct AgUi;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    messages: Messages,
    /// The id given to the latest message that came without one, as old `THINKING_*` events do.
    unnamed: String,
    /// The id of the turn of each `runId`.
    #[serde(serialize_with = "crate::stored::sorted")]
    runs: HashMap<String, u64>,
    run: RunScope,
}

/// What means something only until the run ends.
#[derive(Default, Serialize, Deserialize)]
struct RunScope {
    chunks: Chunks,
    /// The call that each result answers, by the result's message id.
    results: BTreeMap<String, RowId>,
    /// The call that started each subagent.
    parent_calls: BTreeMap<String, String>,
    interrupts: Vec<Announced>,
    /// What was streaming in chunks when a snapshot left it out. A chunk has no end, so this is only
    /// dropped if no more of it has come when the run finishes.
    unlisted: BTreeSet<RowId>,
}

impl Vocabulary for AgUi {
    type State = State;
    type Event<'a> = Wire<'a>;

    fn name(&self) -> &str {
        "AG-UI"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Wire<'a>>, Fault> {
        Ok(wire::decode(name, json)?)
    }

    fn translate(&self, state: &mut State, wire: &Wire<'_>, ledger: &mut Ledger<'_>) {
        ledger.entry.format = Some(Format::AgUi);
        match wire {
            Wire::Stream(channel, phase, piece) => {
                ledger.set_time(piece.timestamp.0);
                ledger.set_subagent(piece.subagent_run_id.as_deref());
                state.stream(*channel, *phase, piece, ledger);
                if let Some(metadata) = piece.metadata.as_deref()
                    && let Some(place) = piece
                        .id(*channel)
                        .and_then(|id| state.place_of(id, *channel == Channel::Call, ledger))
                {
                    kept::keep(place, None, Some(metadata), ledger);
                }
            }
            Wire::Other(other) => {
                let (kind, agent) = (&other.0, other.1.subagent_run_id.as_deref());
                ledger.set_time(other.1.timestamp.0);
                ledger.set_subagent(agent);
                if closes_chunks(kind) {
                    state.run.chunks.close(|open| open.is_of(agent), &mut state.messages, ledger);
                }
                state.event(kind, agent, ledger);
            }
        }
    }

    fn end_run(&self, state: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        state.end_run(ending, &[], ledger);
    }

    fn forget(&self, state: &mut State, _: &Losses<'_>) {
        state.run.interrupts.clear();
    }

    fn is_token(&self, wire: &Wire<'_>) -> bool {
        matches!(wire, Wire::Stream(_, Phase::Content | Phase::Chunk, _))
    }

    fn role<'e>(&self, wire: &'e Wire<'_>) -> Role<'e> {
        match wire {
            Wire::Other(other) if matches!(other.0, Kind::RunStarted { .. }) => Role::Opening,
            _ => Role::Output,
        }
    }

    fn changes_state(&self, name: &str) -> bool {
        matches!(name, "STATE_SNAPSHOT" | "STATE_DELTA" | "RUN_STARTED")
    }
}

impl State {
    fn stream(
        &mut self,
        channel: Channel,
        phase: Phase,
        piece: &Piece<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        if phase == Phase::Chunk {
            let row = self.run.chunks.chunk(channel, piece, &mut self.messages, ledger);
            if let Some(row) = row.filter(|_| !self.run.unlisted.is_empty()) {
                self.run.unlisted.remove(&row);
            }
            return;
        }
        let agent = piece.subagent_run_id.as_deref();
        self.run.chunks.close(|open| open.is_of(agent), &mut self.messages, ledger);
        if piece.id(channel).is_none() && (phase == Phase::Start || self.unnamed.is_empty()) {
            self.unnamed = format!("@{}", ledger.position());
        }
        let id = piece.id(channel).unwrap_or(&self.unnamed);
        match (phase, &piece.delta) {
            (Phase::Start, _) => self.messages.start(channel, id, piece, ledger),
            (Phase::Content, Some(delta)) => {
                _ = self.messages.append(channel, id, piece, delta, ledger)
            }
            _ => self.messages.end(channel, id, ledger),
        }
    }

    fn event(&mut self, kind: &Kind<'_>, agent: Option<&str>, ledger: &mut Ledger<'_>) {
        match kind {
            Kind::RunStarted { run_id, input } => {
                self.start_run(run_id.as_deref(), input.as_ref(), ledger)
            }
            Kind::RunFinished { run_id, .. } | Kind::RunError { run_id, .. }
                if self.is_over(run_id.as_deref(), ledger) => {}
            Kind::RunFinished { outcome, usage, .. } => {
                self.finish_run(outcome.as_ref().unwrap_or(&Value::Null), usage.as_ref(), ledger);
            }
            Kind::RunError { run_id, message, code, usage } => {
                let [message, code] =
                    [message, code].map(|it| it.as_ref().map(|it| it.text.clone()));
                self.fail_run(
                    run_id.as_deref().is_some_and(|id| self.runs.contains_key(id)),
                    message,
                    code,
                    usage.as_ref(),
                    ledger,
                );
            }
            Kind::StepStarted if agent.is_none() && ledger.is_turn_open() => ledger.start_step(),
            Kind::ToolCallResult { message_id, tool_call_id, content, metadata } => {
                let row = ledger.call_or_new(tool_call_id);
                let (id, content) = (message_id.as_deref(), content::of_result(content.as_ref()));
                if messages::settle_call(row, id, &content, None, ledger) {
                    kept::keep((row, Spot::RESULT), None, metadata.as_ref(), ledger);
                    self.run.results.extend(id.map(|id| (id.into(), row)));
                }
            }
            Kind::ReasoningEncryptedValue {
                subtype,
                entity_id: Some(id),
                encrypted_value: Some(value),
            } => {
                self.pydantic_outcome(id, value, ledger);
                if let Some(place) =
                    self.place_of(id, subtype.as_deref() == Some("tool-call"), ledger)
                {
                    kept::keep(place, Some(value), None, ledger);
                }
            }
            Kind::StateSnapshot { snapshot } => _ = ledger.report(Body::State(snapshot)),
            Kind::StateDelta { delta } => _ = ledger.report(Body::StatePatch(delta)),
            Kind::MessagesSnapshot { messages, metadata } => {
                self.take_snapshot(messages, metadata.as_ref(), ledger)
            }
            Kind::ActivitySnapshot { message_id: id, activity_type, content, replace } => {
                messages::set_activity(id, activity_type, content, *replace != Some(false), ledger);
            }
            Kind::ActivityDelta { message_id: id, activity_type, patch } => {
                if let Some(row) = messages::activity(id, ledger) {
                    ledger.patch_custom(row, activity_type.as_deref(), patch);
                }
            }
            Kind::SubagentStarted { .. }
            | Kind::SubagentFinished { .. }
            | Kind::SubagentError { .. } => {
                self.subagent(kind, agent.unwrap_or_default(), ledger);
            }
            Kind::Custom { name, value, raw_event } if &**name == "on_interrupt" => {
                self.run.interrupts.push(Announced::new(
                    value,
                    *raw_event,
                    agent,
                    ledger.position(),
                ));
            }
            Kind::Custom { name, value, .. } => {
                _ = ledger.report(Body::Custom { id: None, name, value })
            }
            _ => {}
        }
    }

    /// Where the notes on the call or the message with this id go.
    fn place_of(&self, id: &str, is_call: bool, ledger: &Ledger<'_>) -> Option<kept::Place> {
        if is_call {
            return Some((ledger.find_call(id)?, Spot::MAIN));
        } else if let Some(call) = self.run.results.get(id) {
            return Some((*call, Spot::RESULT));
        }
        let listed =
            || ledger.rows_of(id).next_back().map(|(row, held)| (row, held.is_only_reasoning()));
        let (row, is_reasoning) = self.messages.row_of(id).or_else(listed)?;
        Some(kept::place_of_message(row, is_reasoning, ledger))
    }

    /// A result has no error flag, so Pydantic AI follows it with its outcome as an "encrypted" value.
    fn pydantic_outcome(&self, message_id: &str, value: &str, ledger: &mut Ledger<'_>) {
        let Some(&call) = self.run.results.get(message_id) else { return };
        let value: Value = serde_json::from_str(value).unwrap_or_default();
        let (status, answer) = match value["pydantic_ai"]["outcome"].as_str() {
            Some("failed" | "retried") => (ToolStatus::Failed, ApprovalStatus::Resolved),
            Some("denied") => (ToolStatus::Denied, ApprovalStatus::Denied),
            _ => return,
        };
        ledger.settle(call, status, ToolOutput::default(), answer);
    }

    fn subagent(&mut self, kind: &Kind<'_>, id: &str, ledger: &mut Ledger<'_>) {
        // The tag names the subagent itself, whose own node belongs to its parent.
        ledger.set_subagent(None);
        let (mut name, mut call_id, mut error, mut error_code) = (None, None, None, None);
        let status = match kind {
            Kind::SubagentStarted { name: given, parent_tool_call_id, parent_subagent_run_id } => {
                (name, call_id) = (given.as_deref(), parent_tool_call_id.as_deref());
                self.run.parent_calls.extend(call_id.map(|call| (id.into(), call.into())));
                ledger.set_subagent(parent_subagent_run_id.as_deref());
                WorkStatus::Running
            }
            Kind::SubagentError { message, code } => {
                (error, error_code) = (message.as_deref(), code.as_ref().map(|code| &*code.text));
                ledger.interrupt_subagent(id);
                WorkStatus::Failed
            }
            Kind::SubagentFinished { outcome: Some(outcome) } if outcome["type"] == "suspended" => {
                WorkStatus::Suspended
            }
            _ => WorkStatus::Completed,
        };
        ledger.report_subagent(id, status, SubagentNews { name, call_id, error, error_code });
    }
}

/// Whether the event ends the chunks that its agent is streaming. Runs and snapshots see to that
/// themselves.
fn closes_chunks(kind: &Kind<'_>) -> bool {
    !matches!(
        kind,
        Kind::RunStarted { .. }
            | Kind::RunFinished { .. }
            | Kind::RunError { .. }
            | Kind::MessagesSnapshot { .. }
            | Kind::Raw
            | Kind::ActivitySnapshot { .. }
            | Kind::ActivityDelta { .. }
            | Kind::ReasoningEncryptedValue { .. }
            | Kind::SubagentStarted { .. }
    )
}
