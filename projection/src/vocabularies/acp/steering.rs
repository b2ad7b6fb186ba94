//! `_session/steering`, an extension that puts a message into the turn that is running. An agent may
//! turn the message down, so it shows only once the response has come.

use serde_json::Value;

use super::state::{State, Steering};
use crate::{
    ledger::{Ledger, Prompt, SUBAGENT_PROMPT},
    vocabularies::{json::filled, layout::Content},
};

pub(super) const METHOD: &str = "_session/steering";

impl Steering {
    pub fn new(params: &Value, ledger: &Ledger<'_>) -> Self {
        let text = |name| filled(&params[name]).map(Into::into);
        let (content, first_row) = (params["prompt"].clone(), ledger.next_row());
        Self { session: text("sessionId"), id: text("messageId"), content, first_row }
    }
}

impl State {
    pub(super) fn steer(&mut self, request: &Steering, outcome: &str, ledger: &mut Ledger<'_>) {
        let steering = match outcome {
            "injected" => true,
            "startedNewTurn" => false,
            _ => return,
        };
        let Steering { session, id, content, first_row } = request;
        let content = Content::of(content);
        let text = &content.text;
        let source = self.sessions.enter(session.as_deref(), ledger).map(|_| SUBAGENT_PROMPT);
        if !self.messages.has_echoed(*first_row, text) {
            ledger.add_input(&Prompt { source, steering, ..content.prompt(id.as_deref()) });
            self.messages.expect_echo(text);
        }
        // No response would end a turn that the agent has begun for it.
        if !ledger.is_turn_open() {
            self.turn.ended_at = Some(ledger.exchange());
        }
    }
}
