//! Claude Code: the lines of `--output-format stream-json` and of the Agent SDK, and transcripts.
//!
//! Its messages are Anthropic's. Around them, live output marks each turn with `init` and `result`,
//! while a transcript marks none, and is a tree.

mod approvals;
mod notes;
mod plans;
mod prompts;
mod replies;
mod retractions;
mod state;
mod subagents;
mod transcript;
mod turns;
mod wire;

use serde_json::Value;

use self::{
    state::State,
    wire::{Line, Wire},
};
use super::{
    anthropic::Kind,
    json::{field, filled},
    losses::Losses,
    vocabulary::Vocabulary,
};
use crate::{
    entry::Fault,
    event::Format,
    event::{Body, TurnOutcome},
    ledger::{Ending, Ledger},
    run::Role,
};

pub(super) struct ClaudeCode;

impl Vocabulary for ClaudeCode {
    type State = State;
    type Event<'a> = Wire<'a>;

    fn name(&self) -> &str {
        "Claude Code"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Wire<'a>>, Fault> {
        Ok(wire::decode(name, json)?)
    }

    fn translate(&self, state: &mut State, wire: &Wire<'_>, ledger: &mut Ledger<'_>) {
        ledger.entry.format = Some(Format::Anthropic);
        match wire {
            Wire::Stream(streamed) => {
                let subagent = streamed.parent_tool_use_id.as_deref();
                state.subagents.enter(subagent, ledger);
                state.stream_event(&streamed.event, subagent, ledger);
            }
            Wire::Assistant(line) => state.placed(line, None, ledger, State::assistant),
            Wire::User(line) => {
                state.placed(line, Some(&line.message.content), ledger, State::user);
            }
            Wire::Other(line, fields) => {
                state.placed(line, None, ledger, |state, _, subagent, ledger| {
                    state.other(fields, subagent, ledger);
                });
            }
            Wire::Nothing => {}
        }
    }

    fn end_run(&self, state: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        let will_have_result = !ledger.is_between_responses();
        state.end_early(ending, ledger);
        if will_have_result {
            ledger.expect_late_response();
        }
    }

    fn forget(&self, state: &mut State, losses: &Losses<'_>) {
        state.early_results.retain(|id, _| losses.is_call_kept(id));
        state.replies.forget(losses);
        state.plans.forget(losses);
        state.transcript.forget(losses);
    }

    fn is_token(&self, wire: &Wire<'_>) -> bool {
        matches!(wire, Wire::Stream(line) if line.event.kind == Kind::ContentBlockDelta)
    }

    fn role<'e>(&self, wire: &'e Wire<'_>) -> Role<'e> {
        match wire {
            Wire::User(line) => prompts::role(line),
            Wire::Other(_, fields) if fields["subtype"] == "init" => Role::Opening,
            _ => Role::Output,
        }
    }
}

impl State {
    /// Finds whose line it is, and has `read` read it, unless it has been read before.
    fn placed<'a, M>(
        &mut self,
        line: &Line<'a, M>,
        content: Option<&Value>,
        ledger: &mut Ledger<'_>,
        read: impl FnOnce(&mut Self, &Line<'a, M>, Option<&str>, &mut Ledger<'_>),
    ) {
        if self.transcript.has_read(line) {
            return;
        }
        let sidechain = self.transcript.enter(line, content, ledger);
        let subagent = sidechain.as_deref().or(line.parent_tool_use_id.as_deref());
        self.subagents.enter(subagent, ledger);
        if let Some(uuids) = &line.supersedes {
            self.lines.retract(uuids, &mut self.subagents, ledger);
        }
        read(self, line, subagent, ledger);
        self.transcript.leave(line, sidechain);
    }

    fn other(&mut self, line: &Value, subagent: Option<&str>, ledger: &mut Ledger<'_>) {
        let kind = line["type"].as_str().unwrap_or_default();
        let subtype = line["subtype"].as_str().unwrap_or_default();
        let is_late = kind == "system" && subtype != "local_command" && self.transcript.catch_up();
        match (kind, subtype) {
            ("control_request", _) => approvals::request(line, ledger),
            ("control_response", _) => approvals::response(&line["response"], ledger),
            ("control_cancel_request", _) => approvals::cancel(line, ledger),
            ("system", "permission_denied") => approvals::deny(line, ledger),
            ("system", "task_started") => self.subagents.task_started(line, ledger),
            ("system", "task_updated" | "task_notification") => {
                self.subagents.task_changed(line, ledger);
            }
            ("system", "compact_boundary") => self.prompts.compact(filled(&line["uuid"]), ledger),
            ("system", "local_command" | "local_command_output") => {
                self.prompts.local_command(line["content"].as_str().unwrap_or_default(), ledger);
            }
            // The reply that is above it shows that the request has got through since.
            ("system", "api_error") if is_late => {}
            ("system", "api_retry" | "api_error") => self.retry(line, subagent, ledger),
            ("system", "model_refusal_fallback") => {
                if subagent.is_none() && ledger.paused_outcome() == Some(TurnOutcome::Blocked) {
                    ledger.resume_responses();
                }
                let uuids = field(line, "retractedMessageUuids").unwrap_or(&Value::Null);
                self.lines.retract(uuids, &mut self.subagents, ledger);
                advise(line, ledger);
            }
            ("system", "model_refusal_no_fallback" | "informational") => advise(line, ledger),
            _ if subagent.is_some() => {}
            ("system", "init") => self.init(line, ledger),
            ("system", "turn_duration") => self.end_unmarked_turn(ledger),
            ("result", _) => self.result(line, ledger),
            ("attachment", _) => self.attachment(&line["attachment"], ledger),
            ("custom-title", _) => {
                self.has_custom_title = true;
                filled(&line["customTitle"]).map(|title| ledger.report(Body::Title(title)));
            }
            ("ai-title", _) if !self.has_custom_title => {
                filled(&line["aiTitle"]).map(|title| ledger.report(Body::Title(title)));
            }
            _ => {}
        }
    }
}

fn advise(line: &Value, ledger: &mut Ledger<'_>) {
    if let Some(text) = filled(&line["content"]).filter(|_| !ledger.is_hidden()) {
        ledger.report(Body::Advisory { text: &anstream::adapter::strip_str(text).to_string() });
    }
}
