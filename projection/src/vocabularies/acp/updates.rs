//! The updates that are neither a token nor a call.

use serde_json::{Value, json};

use super::state::State;
use crate::{
    event::{Body, PlanItem, WorkStatus},
    ledger::{Ledger, Prompt, SUBAGENT_PROMPT},
    vocabularies::{
        content::text_of,
        json::{filled, items},
    },
};

/// These concern a client's controls, and not the conversation.
const UNSHOWN: [&str; 10] = [
    "available_commands_update",
    "config_option_update",
    "current_mode_update",
    "cursor_update",
    "prompt_suggestions_update",
    "replay_complete",
    "session_message",
    "session_message_chunk",
    "terminal_output_chunk",
    "terminal_update",
];

impl State {
    pub(super) fn other_update(
        &mut self,
        session: Option<&str>,
        update: &Value,
        ledger: &mut Ledger<'_>,
    ) {
        let kind = update["sessionUpdate"].as_str().unwrap_or_default();
        let is_main = self.sessions.is_main(session);
        match kind {
            "agent_message_chunk"
            | "agent_thought_chunk"
            | "agent_message"
            | "agent_thought"
            | "user_message_chunk"
            | "user_message" => self.message(session, kind, update, ledger),
            "tool_call_content_chunk" => self.append_output(session, update, ledger),
            "state_update" => self.change_state(session.filter(|_| !is_main), update, ledger),
            "subagent_update" => {
                self.sessions.enter(session, ledger);
                let id = update["sessionId"].as_str().unwrap_or_default();
                self.sessions.announce(id, filled(&update["title"]), ledger);
                self.change_state(Some(id), &update["state"], ledger);
            }
            "notice" => {
                let parts =
                    [&update["title"], &update["description"]].into_iter().filter_map(filled);
                ledger.report(Body::Advisory { text: &parts.collect::<Vec<_>>().join("\n") });
            }
            "plan" | "plan_update" | "plan_removed" if is_main && !ledger.is_hidden() => {
                self.begin_output(session, false, ledger);
                ledger.report(Body::Plan(&plan(update.get("plan").unwrap_or(update))));
            }
            "session_info_update" if is_main => {
                filled(&update["title"]).map(|title| ledger.report(Body::Title(title)));
            }
            "usage_update" if is_main => {
                let (tokens, window) = (update["used"].as_u64(), update["size"].as_u64());
                ledger.report(Body::ContextSize { tokens, window });
            }
            "compaction_update" | "compaction_summary_chunk" if is_main => {
                self.compact(update, ledger)
            }
            _ => {
                ledger.entry.is_unclaimed =
                    is_main && !ledger.is_hidden() && !UNSHOWN.contains(&kind)
            }
        }
    }

    fn message(
        &mut self,
        session: Option<&str>,
        kind: &str,
        update: &Value,
        ledger: &mut Ledger<'_>,
    ) {
        let (id, is_whole) = (filled(&update["messageId"]), !kind.ends_with("_chunk"));
        let content = if is_whole { &update["content"] } else { &json!([update["content"]]) };
        if content.is_null() {
            return;
        }
        if kind.starts_with("agent") {
            let subagent = self.begin_output(session, true, ledger);
            self.messages.add(subagent, id, kind.contains("thought"), (content, is_whole), ledger);
        } else if self.sessions.enter(session, ledger).is_some() {
            let (source, text) = (Some(SUBAGENT_PROMPT), &text_of(content, "\n"));
            ledger.add_input(&Prompt { source, text, ..Prompt::default() });
        } else {
            self.messages.replay(id, (content, is_whole), self.turn.is_prompted(ledger), ledger);
        }
    }

    fn change_state(&mut self, subagent: Option<&str>, state: &Value, ledger: &mut Ledger<'_>) {
        match (state["state"].as_str(), subagent) {
            (Some("idle"), _) => self.stop(subagent, state, ledger),
            (Some("running"), Some(id)) => {
                self.sessions.report(id, WorkStatus::Running, None, ledger)
            }
            (Some("running"), None) => ledger.ensure_turn(),
            _ => {}
        }
    }

    /// A compaction shows once it has completed, since it may yet fail.
    fn compact(&mut self, update: &Value, ledger: &mut Ledger<'_>) {
        let id = update["compactionId"].as_str().unwrap_or_default();
        self.compaction.take_if(|(held, _)| held != id);
        let (_, summary) = self.compaction.get_or_insert_with(|| (id.into(), String::new()));
        summary.push_str(update["content"]["text"].as_str().unwrap_or_default());
        if let Some(whole) = update.get("summary") {
            *summary = text_of(whole, "\n");
        }
        match update["status"].as_str() {
            Some("completed") => {
                let message_id = filled(&update["compactionId"]);
                ledger.summarise(message_id, summary, false);
                ledger.report_in(
                    message_id,
                    Body::Compaction { id, summary, amends: true, injected: false },
                );
            }
            Some("failed") => {
                let cause = filled(&update["error"]).unwrap_or("no cause was given");
                ledger.report(Body::Advisory { text: &format!("The compaction failed: {cause}") });
            }
            _ => {}
        }
    }
}

/// A plan in Markdown is one item, and one that was removed has none.
fn plan(plan: &Value) -> Vec<PlanItem> {
    let item =
        |entry: &Value| Some(PlanItem::new(entry["content"].as_str()?, entry["status"].as_str()));
    items(&plan["entries"]).iter().chain([plan]).filter_map(item).collect()
}
