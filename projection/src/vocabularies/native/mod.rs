//! DeepSeek Harness's vocabulary, the native one. Any backend may write its events.

mod chunk;
mod decode;
mod ending;
mod inputs;
mod message;
mod packed;
mod reply;
mod report;
mod token;
mod wire;

pub(super) use packed::members;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{
    inputs::{Arrival, add_unshown, input, tool_result},
    message::failure_text,
    reply::Replies,
    report::report,
    wire::{ClaimData, Data, Dispatch, Kind, Retry, Surface, Wire},
};
use super::{
    content::{attachments_of, text_of},
    losses::Losses,
    vocabulary::Vocabulary,
};
use crate::{
    conversation::{CallState, Span, history::Replaces},
    entry::Fault,
    event::{Answer, ApprovalStatus, Body, Format, ToolOutput, ToolStatus, Write},
    ledger::{Claim, Ending, Ledger, Question},
    run::Role,
};

pub(super) struct Native;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    replies: Replies,
    /// A compaction's summary, until the message that puts it into effect.
    summary: Option<String>,
}

impl Vocabulary for Native {
    type State = State;
    type Event<'a> = Wire<'a>;

    fn name(&self) -> &str {
        "native"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Wire<'a>>, Fault> {
        decode::decode(name, json)
    }

    fn translate(&self, state: &mut State, wire: &Wire<'_>, ledger: &mut Ledger<'_>) {
        ledger.set_time(wire.time);
        ledger.entry.format = Some(Format::Native);
        (ledger.entry.turn, ledger.entry.step) = (wire.turn, wire.step);
        match &wire.payload {
            Kind::Chunk(chunk) => state.replies.chunk(chunk, ledger),
            // A replacement changes what the model sees, and nothing that the reader saw.
            Kind::Other { data, surface: Surface::Replace(span) } => {
                state.replace(data, *span, ledger)
            }
            Kind::Other { data, surface } => state.event(data, *surface, ledger),
        }
    }

    fn end_run(&self, _: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        ending::end_turn(ending, ledger);
    }

    fn forget(&self, state: &mut State, _: &Losses<'_>) {
        state.summary = None;
        state.replies.forget();
    }

    fn is_token(&self, wire: &Wire<'_>) -> bool {
        matches!(&wire.payload, Kind::Chunk(chunk) if chunk.text.is_some())
    }

    fn role<'e>(&self, wire: &'e Wire<'_>) -> Role<'e> {
        let Kind::Other { data, .. } = &wire.payload else { return Role::Output };
        match &**data {
            Data::TurnStart | Data::RunClaim(_) => Role::Opening,
            Data::User(message) if message.injected_by().is_none() => Role::Opening,
            Data::TurnEnd { .. } | Data::RunEnd { .. } => Role::Ending,
            Data::Rewind { .. }
            | Data::Switch { .. }
            | Data::Delete { .. }
            | Data::Update { .. }
            | Data::Steering(_)
            | Data::Inbox { .. }
            | Data::PromptQueued { .. }
            | Data::ApprovalDecided { .. }
            | Data::CommandRun { .. }
            | Data::CommandDone { .. }
            | Data::Title { .. }
            | Data::Tags(_)
            | Data::Goal { .. }
            | Data::PlanMode { .. } => Role::Aside,
            _ => Role::Output,
        }
    }

    fn seq(&self, wire: &Wire<'_>) -> Option<u64> {
        wire.seq
    }
}

impl State {
    fn event(&mut self, data: &Data<'_>, surface: Surface, ledger: &mut Ledger<'_>) {
        match data {
            Data::User(message) => {
                // DeepSeek Harness never edits a prompt, but some of its logs reuse ids.
                let arrival = match (surface, message.injected_by()) {
                    (Surface::Unstated, None) => Arrival::MayRepeat,
                    _ => Arrival::New,
                };
                input(message, message.injected_by(), arrival, ledger);
            }
            Data::Steering(message) => {
                input(message, message.injected_by(), Arrival::Steering, ledger)
            }
            Data::Developer(message) if !text_of(message.content(), "").is_empty() => {
                input(message, Some("developer"), Arrival::New, ledger);
            }
            Data::Assistant(message) => self.replies.settle(message, ledger),
            Data::System(_) | Data::Developer(_) => add_unshown(data, None, ledger),
            Data::ToolResult(message) => tool_result(message, ledger),

            Data::Rewind { from, discard } => ledger.rewind_message(from, *discard != Some(true)),
            Data::Switch { version } => ledger.switch(version),
            Data::Delete { id } => ledger.delete(id),
            Data::Update { id, meta } => ledger.update_meta(id, meta.as_ref()),
            Data::Tags(changes) => ledger.update_tags(changes),
            Data::RunEnd { reason, message, code, turn, writer, own } => {
                let message = message.as_ref().map(|message| &*message.text);
                let ending = ending::named(reason.as_deref(), message, code.as_deref());
                match own {
                    Some(true) => ledger.end_own_run(ending),
                    _ => ledger.end_runs(
                        ending,
                        writer.as_deref().filter(|it| !it.is_empty()),
                        *turn,
                    ),
                }
            }
            Data::RunClaim(claim) => {
                let ClaimData { beside, within, name, key } = claim
                    .as_ref()
                    .unwrap_or(&ClaimData { beside: None, within: None, name: None, key: None });
                let [within, name, key] =
                    [within, name, key].map(|it| it.as_deref().filter(|it| !it.is_empty()));
                ledger.claim(&Claim { beside: *beside == Some(true), within, name, key });
            }
            Data::PromptQueued { id, content } => ledger.queue_prompt(
                id,
                &content.as_str().map_or_else(|| text_of(content, "\n"), Into::into),
            ),
            Data::TurnStart => {
                self.replies.reach_boundary();
                ledger.start_turn();
                // A run of another vocabulary may fill it, in place of cutting it off.
                ledger.runs.current.turn.wraps = true;
            }
            Data::TurnEnd { reason } if !names_earlier_turn(ledger) => {
                self.replies.reach_boundary();
                ending::turn_end(reason.as_ref().unwrap_or(&Value::Null), ledger);
            }
            Data::StepStart => ledger.start_step(),
            Data::StepEnd if !names_earlier_turn(ledger) => {
                self.replies.reach_boundary();
                ledger.end_step();
            }
            Data::Attempt { stream } => {
                self.replies.attempt(stream.as_deref().unwrap_or_default(), ledger)
            }
            Data::ToolCall { call_id, id, name, arguments } => {
                let id = call_id.as_deref().or(id.as_deref()).unwrap_or_default();
                tool_call(id, name, arguments.as_ref().map(|arguments| &*arguments.text), ledger);
            }
            Data::DispatchStart(dispatch) => sub_call(dispatch, false, ledger),
            Data::DispatchEnd(dispatch) => sub_call(dispatch, true, ledger),
            Data::Retry(Retry { retry_id, retry, failure }) => {
                self.replies.void(ledger);
                let message = failure.as_ref().and_then(failure_text).unwrap_or_default();
                let id = retry_id.as_deref().unwrap_or_default();
                ledger.report(Body::RetryScheduled { id, attempt: retry.unwrap_or(1), message });
            }
            Data::CompactionSummary { summary } => self.summary = Some(text_of(summary, "")),
            Data::ApprovalAsked {
                id,
                tool_name,
                call_id,
                reason,
                response_schema,
                details,
                expires_at,
            } => {
                let question = Question {
                    call_id: call_id.as_deref(),
                    tool_name: tool_name.as_deref(),
                    reason: reason.as_deref(),
                    response_schema: response_schema.as_ref(),
                    details: details.as_ref(),
                    expires_at: expires_at.as_deref(),
                    ..Question::default()
                };
                ledger.ask(id.as_deref().or(question.call_id).unwrap_or_default(), question);
            }
            Data::ApprovalDecided { id, call_id, outcome, by, answer } => {
                let id = id.as_deref().or(call_id.as_deref()).unwrap_or_default();
                let answer = Answer { by: by.as_deref(), reason: answer.as_deref() };
                ledger.decide_with(id, approval_status(outcome), answer);
            }
            data => report(data, ledger),
        }
    }

    fn replace(&mut self, data: &Data<'_>, span: Span, ledger: &mut Ledger<'_>) {
        add_unshown(data, Some(Replaces::Span(span)), ledger);
        if let Data::User(message) = data
            && (message.source("kind") == Some("compact-checkpoint")
                || message.source("plugin") == Some("compact"))
        {
            let summary = &self.summary.take().unwrap_or_else(|| text_of(message.content(), "\n"));
            let id = message.source("compactionId").unwrap_or_default();
            ledger.report_in(
                message.id(),
                Body::Compaction { id, summary, amends: false, injected: false },
            );
        }
    }
}

/// Whether the entry names a turn before the open one, by its producer's own numbers.
fn names_earlier_turn(ledger: &Ledger<'_>) -> bool {
    let turn = &ledger.runs.current.turn;
    ledger.is_turn_open() && turn.is_numbered && ledger.entry.turn.is_some_and(|n| n < turn.number)
}

fn tool_call(id: &str, name: &str, arguments: Option<&str>, ledger: &mut Ledger<'_>) {
    // The model's own writing of the call has usually made its card.
    let state = ledger.find_call(id).and_then(|row| Some(ledger.call(row)?.state));
    if state != Some(CallState::Writing) {
        ledger.start_call(id, name, None);
    }
    if let Some(arguments) = arguments {
        let row = ledger.call_or_new(id);
        ledger.write_arguments(row, Some(name), Write::Replace(arguments));
    }
    ledger.dispatch_call(id);
}

fn sub_call(dispatch: &Dispatch<'_>, ended: bool, ledger: &mut Ledger<'_>) {
    let content = dispatch.content.as_ref().unwrap_or(&Value::Null);
    let text = text_of(content, "\n");
    ledger.nest_call(Body::SubCall {
        root: &dispatch.root_call_id,
        parent: dispatch.parent_call_id.as_deref().unwrap_or(&dispatch.root_call_id),
        id: &dispatch.sub_call_id,
        name: dispatch.name.as_deref().unwrap_or_default(),
        arguments: dispatch.arguments.as_ref().map_or("", |arguments| &arguments.text),
        status: match (ended, dispatch.is_error) {
            (false, _) => ToolStatus::Running,
            (true, Some(true)) => ToolStatus::Failed,
            (true, _) => ToolStatus::Completed,
        },
        output: ToolOutput {
            text: ended.then_some(&text),
            attachments: &attachments_of(content),
            meta: None,
            error: dispatch.error.as_ref().and_then(failure_text),
            ..ToolOutput::default()
        },
    });
}

fn approval_status(outcome: &str) -> ApprovalStatus {
    match outcome {
        "allowed-once" | "allowed" | "approved" => ApprovalStatus::Approved,
        "rejected" | "denied" => ApprovalStatus::Denied,
        "cancelled" | "canceled" | "unavailable" => ApprovalStatus::Cancelled,
        _ => ApprovalStatus::Resolved,
    }
}
