//! Matches responses with requests. Each side numbers its own, so one id can be open twice.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{State, calls::Told, turns::failure, wire::Permission};
use crate::{
    event::{ApprovalOption, ApprovalStatus},
    formats::{
        json::{as_text, filled, items},
        ledger::{Ledger, Question},
    },
};

const AGENT_METHODS: [&str; 5] = ["fs/", "terminal/", "elicitation/", "mcp/", "$/"];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Requests {
    /// The log has the client's side too.
    has_client: bool,
    /// The conversation's latest prompt. The response to an earlier one comes too late to matter.
    prompt: Option<String>,
    /// The prompts to other sessions, each with its session.
    other_prompts: HashMap<String, String>,
    permissions: HashMap<String, Vec<ApprovalOption>>,
    /// A `session/load`, and whether the log already has the history that it replays.
    load: Option<(String, bool)>,
    others: HashSet<String>,
}

impl Requests {
    pub fn is_repeating_history(&self) -> bool {
        matches!(self.load, Some((_, true)))
    }

    pub fn has_client(&self) -> bool {
        self.has_client
    }

    fn may_be_prompt(&self, id: &str) -> bool {
        self.prompt.as_ref().is_none_or(|prompt| prompt == id)
    }
}

impl State {
    pub(super) fn request(
        &mut self,
        id: Option<&str>,
        method: &str,
        params: &Value,
        ledger: &mut Ledger<'_>,
    ) {
        let is_clients = method.starts_with("session/")
            || matches!(method, "initialize" | "authenticate" | "logout");
        let is_agents = AGENT_METHODS.iter().any(|start| method.starts_with(start));
        ledger.is_unclaimed = !is_clients && !is_agents && !method.starts_with('_');
        if method == "initialize" {
            self.requests = Requests::default();
            self.sessions.reset();
        }
        self.requests.has_client |= is_clients;
        let owned_id = id.unwrap_or_default().to_owned();
        match method {
            "session/prompt" => {
                self.requests.load = None;
                match self.prompt(params, ledger) {
                    Some(session) => {
                        _ = self.requests.other_prompts.insert(owned_id, session.into())
                    }
                    None => self.requests.prompt = id.map(Into::into),
                }
            }
            "session/cancel" if self.sessions.is_main(filled(&params["sessionId"])) => {
                self.turn.cancel(ledger);
            }
            "session/load" | "session/resume" => {
                let is_known = self.sessions.has_shown(filled(&params["sessionId"]));
                self.requests.load = Some((owned_id, is_known));
            }
            _ => self.requests.others.extend(id.map(Into::into)),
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
            let options = requests.permissions.remove(id).unwrap_or_default();
            ledger.decide_if_asked(id, answer(&result["outcome"], &options));
        } else if result["stopReason"].is_string() {
            let subagent = requests.other_prompts.remove(id);
            if subagent.is_some() || requests.may_be_prompt(id) {
                self.stop(subagent.as_deref(), result, ledger);
            }
        } else if requests.load.take_if(|(load, _)| load == id).is_some() || !requests.has_client {
            ledger.end_unmarked_turn();
        } else {
            requests.others.remove(id);
        }
    }

    /// An error has only its id to go by. While the agent waits for the client, it is the client's.
    pub(super) fn error(&mut self, id: &str, error: &Value, ledger: &mut Ledger<'_>) {
        let requests = &mut self.requests;
        if requests.has_client && requests.permissions.remove(id).is_some() {
            return ledger.decide_pending(id, ApprovalStatus::Cancelled);
        } else if requests.has_client && requests.others.remove(id) {
            return;
        }
        let is_load = requests.load.take_if(|(load, _)| load == id).is_some();
        let subagent = requests.other_prompts.remove(id);
        if is_load || subagent.is_some() || requests.may_be_prompt(id) {
            self.finish(subagent.as_deref(), failure(error), None, true, ledger);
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
