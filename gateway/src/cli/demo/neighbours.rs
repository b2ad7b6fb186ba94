//! The sessions beside the demo's story, so that its list has one in each state.

use std::time::Duration;

use serde_json::json;

use super::agent::{Agent, Write};

/// All that they have logged. It is in the past, so it has no pauses.
pub fn history(session: &str) -> impl Iterator<Item = Write> {
    let agent = |name: &str| Agent::new(format!("{session}.{name}"));
    [finished(agent("retries")), failed(agent("invoices")), waiting(agent("cleanup"))]
        .into_iter()
        .flat_map(|mut agent| agent.take_writes())
        .map(|write| Write { pause: Duration::ZERO, ..write })
}

fn finished(mut agent: Agent) -> Agent {
    agent.start_turn("Which HTTP errors are safe to retry?");
    agent.answer(
        "Retry **408**, **429** and **503**, with a growing wait.\n\n\
         - [x] Honour `Retry-After`\n\
         - [ ] Send an idempotency key with each `POST`",
    );
    agent
}

fn failed(mut agent: Agent) -> Agent {
    agent.emit("session/title", json!({ "title": "Reconcile March's invoices" }));
    agent.start_turn("Match March's invoices with the bank statement.");
    agent.say("I'll start with the statement.");
    agent.end_reply();
    let message = "The model's provider refused the request.\nThis month's budget is spent.";
    let error = json!({ "message": message, "code": "QUOTA" });
    agent.emit("turn/end", json!({ "reason": { "kind": "error", "error": error } }));
    agent
}

/// Nobody ever answers it.
fn waiting(mut agent: Agent) -> Agent {
    agent.emit("session/title", json!({ "title": "Clear out old uploads" }));
    agent.start_turn("Delete the uploads that nobody has opened for two years.");
    agent.say("I found 18,204 of them, which take 312 GB.");
    let sql = "DELETE FROM uploads\nWHERE opened_at < now() - interval '2 years'";
    let call = agent.call("query", json!({ "database": "production", "sql": sql }));
    let (id, reason) = (agent.new_id("approval"), "This deletes 18,204 uploads for good.");
    agent.emit(
        "approval/asked",
        json!({ "id": id, "callId": call, "toolName": "query", "reason": reason }),
    );
    agent
}
