//! Matches responses with requests. Each side numbers its own, so one id can be open twice.

use serde_json::Value;

use super::{
    calls::Told,
    state::Steering,
    state::{Requests, State},
    steering,
    turns::failure,
    wire::Permission,
};
use crate::{
    event::{ApprovalOption, ApprovalStatus},
    ledger::{Ledger, Question},
    vocabularies::json::{as_text, filled, items},
};

const AGENT_METHODS: [&str; 5] = ["fs/", "terminal/", "elicitation/", "mcp/", "$/"];
const MOST_WAITING: usize = 100;
/// JSON-RPC's code. Every agent has `session/prompt`, so this answers something else.
const NO_SUCH_METHOD: i64 = -32601;

impl State {
    pub(super) fn request(
        &mut self,
        id: Option<&str>,
        method: &str,
        params: &Value,
        ledger: &mut Ledger<'_>,
    ) {
        let is_clients = method.starts_with("session/")
            || matches!(method, "initialize" | "authenticate" | "logout" | steering::METHOD);
        let is_agents = AGENT_METHODS.iter().any(|start| method.starts_with(start));
        ledger.entry.is_unclaimed = !is_clients && !is_agents && !method.starts_with('_');
        if method == "initialize" {
            self.requests = Requests::default();
            self.sessions.reset();
        }
        self.requests.has_client |= is_clients;
        let owned_id = id.unwrap_or_default().to_owned();
        match method {
            "session/prompt" => self.prompt_request(owned_id, params, ledger),
            "session/cancel" if self.sessions.is_main(filled(&params["sessionId"])) => {
                self.turn.cancel(ledger);
            }
            "session/new" | "session/load" | "session/resume" => {
                let is_known = self.sessions.has_shown(filled(&params["sessionId"]));
                self.requests.load = Some((owned_id, is_known));
            }
            steering::METHOD => {
                self.requests.others.extend(id.map(Into::into));
                self.requests.steering.insert(owned_id, Steering::new(params, ledger));
            }
            _ => self.requests.others.extend(id.map(Into::into)),
        }
    }

    fn prompt_request(&mut self, id: String, params: &Value, ledger: &mut Ledger<'_>) {
        let requests = &mut self.requests;
        // A cancel and the next prompt may both be sent before the agent has answered the last.
        let waits = self.turn.is_prompted(ledger)
            && (1..MOST_WAITING).contains(&requests.prompts.len())
            && !requests.is_prompt(&id);
        (requests.load, requests.has_prompts) = (None, true);
        if let Some(session) = self.prompt(params, waits, ledger) {
            self.requests.other_prompts.insert(id, session.into());
            return;
        } else if !waits {
            let Requests { prompts, permissions, others, .. } = &mut self.requests;
            (*prompts, *permissions, *others) = Default::default();
        }
        self.requests.prompts.push_back(id);
    }

    fn take_waiting_prompt(&mut self, ledger: &mut Ledger<'_>) {
        if !self.requests.prompts.is_empty() && !ledger.is_turn_open() {
            self.turn.start(ledger);
        }
    }

    pub(super) fn ask(&mut self, id: &str, request: &Permission<'_>, ledger: &mut Ledger<'_>) {
        let Permission { call, params } = request;
        let session = filled(&params["sessionId"]);
        match call {
            Some(call) => self.call(session, call, Told::Permission, ledger),
            None => _ = self.begin_output(session, false, ledger),
        }
        let option = |option: &Value| ApprovalOption {
            id: as_text(&option["optionId"]).into(),
            name: option["name"].as_str().unwrap_or_default().into(),
            kind: option["kind"].as_str().unwrap_or_default().replace('_', "-"),
        };
        let options: Vec<_> = items(&params["options"]).iter().map(option).collect();
        let call_id = call.as_ref().map(|call| &*call.tool_call_id);
        let question = Question {
            call_id: call_id.or(filled(&params["subject"]["toolCallId"])),
            reason: filled(&params["title"]).or(filled(&params["toolCall"]["title"])),
            details: params.get("toolCall").or(params.get("subject")),
            options: &options,
            ..Question::default()
        };
        ledger.ask(id, question);
        self.requests.permissions.insert(id.into(), options);
    }

    pub(super) fn result(&mut self, id: &str, result: &Value, ledger: &mut Ledger<'_>) {
        let requests = &mut self.requests;
        if result["outcome"].is_object() {
            if let Some(options) = requests.permissions.remove(id) {
                ledger.decide(id, answer(&result["outcome"], &options));
            }
        } else if let Some(outcome) = result["outcome"].as_str()
            && let Some(request) = requests.steering.remove(id)
        {
            requests.others.remove(id);
            self.steer(&request, outcome, ledger);
        } else if result["stopReason"].is_string() {
            let subagent = requests.other_prompts.remove(id);
            if subagent.is_some() || requests.answer_prompt(id) {
                self.stop(subagent.as_deref(), result, ledger);
                self.take_waiting_prompt(ledger);
            }
        } else if requests.load.take_if(|(load, _)| load == id).is_some() || !requests.has_client {
            ledger.end_unmarked_turn();
        } else if !requests.others.remove(id) {
            // In version 2, a prompt's response only says that it has been taken.
            requests.prompts.retain(|prompt| prompt != id);
        }
    }

    /// An error has only its id to go by. While the agent waits for the client, it is the client's.
    pub(super) fn error(&mut self, id: &str, error: &Value, ledger: &mut Ledger<'_>) {
        let requests = &mut self.requests;
        if requests.has_client && requests.permissions.remove(id).is_some() {
            return ledger.decide_pending(id, ApprovalStatus::Cancelled);
        } else if requests.has_client && requests.others.remove(id) {
            requests.steering.remove(id);
            return;
        }
        let is_load = requests.load.take_if(|(load, _)| load == id).is_some();
        let subagent = requests.other_prompts.remove(id);
        let is_prompts = if requests.has_prompts {
            requests.is_prompt(id)
        } else {
            error["code"] != NO_SUCH_METHOD
        };
        if subagent.is_some() || (is_load && !ledger.is_turn_open()) || is_prompts {
            requests.answer_prompt(id);
            self.finish(subagent.as_deref(), failure(error), None, true, ledger);
            self.take_waiting_prompt(ledger);
        }
    }
}

/// An option's id says nothing of what it does.
fn answer(outcome: &Value, options: &[ApprovalOption]) -> ApprovalStatus {
    let chosen = as_text(&outcome["optionId"]);
    match options.iter().find(|option| option.id == chosen) {
        _ if outcome["outcome"] == "cancelled" => ApprovalStatus::Cancelled,
        Some(option) if option.kind.starts_with("allow") => ApprovalStatus::Approved,
        Some(option) if option.kind.starts_with("reject") => ApprovalStatus::Denied,
        _ => ApprovalStatus::Resolved,
    }
}
