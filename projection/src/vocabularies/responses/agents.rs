//! The subagents of a response that has several agents. Each item names the one that wrote it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    event::WorkStatus,
    ledger::{Ledger, SubagentNews},
    vocabularies::json::filled,
};

/// An agent's name is its path below this, which is the main agent.
const ROOT: &str = "/root";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Agents {
    /// The turn, and the subagents that are at work in it.
    turn: u64,
    running: BTreeSet<String>,
}

impl Agents {
    /// Does `work` as the first agent that one of these fields names.
    pub fn act<const N: usize>(
        &mut self,
        fields: [&Value; N],
        ledger: &mut Ledger<'_>,
        work: impl FnOnce(&mut Ledger<'_>),
    ) {
        let id = fields.into_iter().find_map(|it| filled(&it["agent_name"]).or(filled(it)));
        // These subagents cannot outlast their response, so their late rows are cut off with the rest.
        let Some(id) = id.filter(|id| *id != ROOT && ledger.is_responding()) else {
            return work(ledger);
        };
        self.enter_turn(ledger);
        if self.running.insert(id.into()) {
            let name = id.rsplit('/').next().filter(|name| !name.is_empty());
            ledger.report_subagent(
                id,
                WorkStatus::Running,
                SubagentNews { name, ..Default::default() },
            );
        }
        ledger.set_subagent(Some(id));
        work(ledger);
        ledger.set_subagent(None);
    }

    /// No event says that a subagent is done, but they all are when the last response is.
    pub fn finish(&mut self, ledger: &mut Ledger<'_>) {
        self.enter_turn(ledger);
        for id in std::mem::take(&mut self.running) {
            ledger.report_subagent(&id, WorkStatus::Completed, SubagentNews::default());
        }
    }

    fn enter_turn(&mut self, ledger: &Ledger<'_>) {
        if self.turn != ledger.turn_id() {
            *self = Self { turn: ledger.turn_id(), ..Self::default() };
        }
    }
}
