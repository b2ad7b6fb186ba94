//! What the demo's agent does: it speeds up a slow export, and shows every chat kind on the way.

use std::{cmp::Ordering, time::Duration};

use serde_json::json;

use super::agent::{Agent, Write, text_blocks};

const PLAN: [&str; 3] =
    ["Find where the export spends its time", "Fix the slow query", "Measure it again"];
const FOLLOW_UP: &str = "Run the checks before we ship it.";

const FINDINGS: &str =
    "The export is fast again. It looked up the items of **each order** with a full table scan, \
because `order_items.order_id` had no index.

| Stage | Before | After |
|---|--:|--:|
| Read orders | 4 s | 4 s |
| Look up items | 38 min | 11 s |

The fix is one migration, which doesn't block writes:

```sql
CREATE INDEX CONCURRENTLY ON order_items (order_id);
```";

pub struct Story {
    agent: Agent,
    /// The workflow's members, each with a log of its own.
    checkers: [Agent; 2],
    gap_wait: Duration,
}

impl Story {
    pub fn new(session: &str, gap_wait: Duration) -> Self {
        let checkers = ["tests", "lint"].map(|name| Agent::new(format!("{session}.{name}")));
        Self { agent: Agent::new(session.to_owned()), checkers, gap_wait }
    }

    /// Tells the story once more, as further turns of the same session.
    pub fn tell(&mut self) -> Vec<Write> {
        self.investigate();
        self.ask_subagent();
        self.fix();
        self.compact();
        self.check();
        self.lose_and_resend();
        self.edit();
        self.agent.wait(8000);
        self.agent.take_writes()
    }

    fn plan(&mut self, done: usize) {
        let status = |index: usize| match index.cmp(&done) {
            Ordering::Less => "completed",
            Ordering::Equal => "in_progress",
            Ordering::Greater => "pending",
        };
        let todos: Vec<_> = PLAN
            .iter()
            .enumerate()
            .map(|(index, text)| json!({ "content": text, "status": status(index) }))
            .collect();
        self.agent.emit("todo/write", json!({ "todos": todos }));
    }

    fn investigate(&mut self) {
        let agent = &mut self.agent;
        agent.emit("session/title", json!({ "title": "Speed up the nightly export" }));
        agent.emit(
            "request/context",
            json!({ "provider": "demo", "model": "scripted-agent", "contextWindow": 32_000 }),
        );
        agent.start_turn(
            "The nightly export went from one minute to forty. Can you find out why and fix it?",
        );
        agent.emit(
            "user/message",
            json!({
                "content": "Ask before changing a database. Keep migrations reversible.",
                "source": { "kind": "agent-instructions", "changes": [{ "path": "AGENTS.md" }] },
            }),
        );
        agent.think("A slowdown that large is rarely the machine. More likely a query changed its plan as a table grew. I should measure before I guess.");
        agent.say("I'll profile the export first, so that we fix what is really slow.");
        self.plan(0);

        let agent = &mut self.agent;
        let call = agent.call("run_script", json!({ "goal": "profile the nightly export" }));
        agent.nested_call(
            &call,
            "read_file",
            json!({ "path": "jobs/export.py" }),
            "for order in orders:\n    items = items_of(order.id)",
        );
        agent.nested_call(
            &call,
            "query",
            json!({ "sql": "EXPLAIN SELECT * FROM order_items WHERE order_id = 7" }),
            "Seq Scan on order_items (rows=2140000)",
        );
        agent.finish_call(&call, "items_of: 38 min in 51,200 calls");
    }

    /// In AG-UI's words: one log may mix vocabularies.
    fn ask_subagent(&mut self) {
        let agent = &mut self.agent;
        let (run, message) = (agent.new_id("subagent"), agent.new_id("message"));
        agent.wait(400);
        agent.log(json!({ "type": "SUBAGENT_STARTED", "subagentRunId": run, "name": "Migration historian" }));
        agent.wait(700);
        agent.log(
            json!({ "type": "TEXT_MESSAGE_START", "subagentRunId": run, "messageId": message }),
        );
        for word in "Migration `0042` rebuilt `order_items` last week and left out its index."
            .split_inclusive(' ')
        {
            agent.wait(60);
            agent.log(json!({ "type": "TEXT_MESSAGE_CONTENT", "subagentRunId": run, "messageId": message, "delta": word }));
        }
        agent
            .log(json!({ "type": "TEXT_MESSAGE_END", "subagentRunId": run, "messageId": message }));
        agent.log(json!({ "type": "SUBAGENT_FINISHED", "subagentRunId": run }));
    }

    fn fix(&mut self) {
        self.plan(1);
        let agent = &mut self.agent;
        agent.next_step();
        agent.say("That explains it. This attempt is about to fail, and its words will be");
        agent.wait(500);
        agent.retry("The model's server was overloaded.");
        agent.say("That explains it. I'll put the index back.");
        let call = agent.call("migrate", json!({ "name": "0043_index_order_items" }));
        let approval = agent.new_id("approval");
        agent.emit("approval/asked", json!({ "id": approval, "callId": call, "toolName": "migrate", "reason": "This adds an index to a table of 2.1 million rows." }));
        agent.wait(3000);
        agent.emit("approval/decided", json!({ "id": approval, "outcome": "allowed-once" }));
        agent.wait(1000);
        agent.finish_call(&call, "Applied 0043_index_order_items.");
        self.plan(2);

        let agent = &mut self.agent;
        let queued = json!({ "id": agent.new_id("prompt"), "role": "user", "content": text_blocks(FOLLOW_UP), "source": { "kind": "user" } });
        agent.emit(
            "agent/inbox/spliced",
            json!({ "target": "next-turn", "start": 0, "inserted": [queued] }),
        );
        agent.wait(800);
        agent.log(json!({ "type": "CUSTOM", "name": "benchmark", "value": { "beforeSeconds": 2284, "afterSeconds": 15 } }));
        self.plan(3);
        let agent = &mut self.agent;
        agent.next_step();
        agent.answer(FINDINGS);
    }

    fn compact(&mut self) {
        let agent = &mut self.agent;
        agent.wait(2000);
        let (command, compaction) = (agent.new_id("command"), agent.new_id("compaction"));
        let ids = json!({ "compactionId": compaction, "sourceCommandId": command, "turn": null });
        let summary = text_blocks(
            "The export was slow because `order_items` lost its index. Migration `0043` restored it.",
        );
        agent.emit("command/run", json!({ "commandId": command, "name": "compact" }));
        agent.emit("compaction/start", ids.clone());
        agent.wait(900);
        agent.emit(
            "compaction/summary",
            json!({ "compactionId": compaction, "sourceCommandId": command, "summary": summary }),
        );
        agent.replace_history(json!({
            "content": summary,
            "source": { "kind": "compact-checkpoint", "compactionId": compaction, "sourceCommandId": command },
        }));
        agent.emit("compaction/end", ids);
        agent.emit("command/done", json!({ "commandId": command, "kind": "success" }));
    }

    fn check(&mut self) {
        let agent = &mut self.agent;
        agent.wait(1000);
        agent.emit(
            "agent/inbox/spliced",
            json!({ "target": "next-turn", "start": 0, "removedCount": 1, "inserted": [] }),
        );
        agent.start_turn(FOLLOW_UP);
        let run = agent.new_id("workflow");
        agent.emit("tool-workflow/run-start", json!({ "runId": run, "name": "Release checks" }));
        let tasks = [
            ("Run the tests", "All **212** tests pass."),
            ("Lint the migration", "The migration is reversible and takes no lock."),
        ];
        for (number, (checker, (task, report))) in self.checkers.iter_mut().zip(tasks).enumerate() {
            agent.emit("tool-workflow/agent-start", json!({ "runId": run, "seq": number + 1, "label": task, "childId": checker.session() }));
            checker.start_turn(task);
            checker.wait(500);
            checker.answer(report);
            agent.wait_for(checker);
            agent.emit(
                "tool-workflow/agent-end",
                json!({ "runId": run, "seq": number + 1, "outcome": "completed" }),
            );
        }
        agent.emit("tool-workflow/run-end", json!({ "runId": run, "stopReason": "completed" }));
    }

    fn lose_and_resend(&mut self) {
        let agent = &mut self.agent;
        agent.say("Both checks pass. Now watch the log lose an event. The gateway holds the text back, then shows the gap, and repairs it when the **missing** word arrives late.");
        let lost = agent.lose_write(3);
        agent.wait(self.gap_wait.as_millis() as u64 + 3000);
        agent.resend(lost);
        agent.wait(1500);
        agent.end_reply();

        agent.next_step();
        agent.say("This reply runs into the model's output limit, so it stops in the middle of a");
        agent.end_reply();
        agent.end_turn("max-tokens");
    }

    fn edit(&mut self) {
        let agent = &mut self.agent;
        agent.wait(1000);
        let prompt = agent.start_turn("Write the release note, as a poem.");
        agent.answer("The export crawled the whole night through,\nuntil an index made it new.");
        agent.wait(2000);
        agent.emit("chat/rewind", json!({ "from": prompt }));
        agent.start_turn("Write the release note, in one plain line.");
        agent.answer("You edited your prompt, so the poem is gone.\n\n> The nightly export takes 15 seconds again.");
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use foldgate_projection::{Entry, Fold, Limits, Origin, Registry, Selection};

    use super::*;

    #[test]
    fn every_telling_is_a_clean_log_that_adds_the_same_rows_and_leaves_the_agent_idle() {
        let mut story = Story::new("demo", Duration::from_secs(2));
        let mut fold = Fold::new("demo", Registry::built_in(), Limits::default());
        let mut rows = Vec::new();
        for _ in 0..3 {
            for write in story.tell().iter().filter(|write| write.session == "demo") {
                let (event, seq) = (write.event.to_string(), write.seq.to_string());
                let mut entry = Entry::new(Origin::Line(write.seq), Some(event.as_bytes()));
                entry.seq = Some(seq.as_bytes());
                assert_eq!(fold.push(entry), None, "{event}");
            }
            assert_eq!(fold.waiting_since(), None);
            let nodes = fold.nodes(Selection::default());
            let states: BTreeSet<_> = nodes
                .iter()
                .filter_map(|node| node.data["status"].as_str().or(node.data["state"].as_str()))
                .collect();
            assert_eq!(states, ["approved", "complete", "completed", "idle", "started"].into());
            rows.push(nodes.len());
        }
        assert!(rows[0] < rows[1]);
        assert_eq!(rows[1] - rows[0], rows[2] - rows[1]);
    }
}
