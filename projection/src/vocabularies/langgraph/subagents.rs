//! Models and graphs that a tool runs. What they say is no part of the conversation, unlike what a
//! subgraph says that is a node.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    event::{RowId, WorkStatus},
    ledger::{Ledger, SubagentNews},
};

/// Any more have no node of their own.
const MOST: usize = 256;

/// Those at work, by the path of the task that runs each, with its call if only one can be that.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Subagents(BTreeMap<String, Option<RowId>>);

impl Subagents {
    /// Tells the ledger which subagent, if any, works at this path, and gives its id.
    pub fn enter(&mut self, path: &str, ledger: &mut Ledger<'_>) -> Option<String> {
        ledger.set_subagent(None);
        // No event says that a node runs tools, but it is named so, and works while a call is open.
        let (task, below) = path.rsplit('|').enumerate().find_map(|(below, task)| {
            task.split(':').next()?.to_ascii_lowercase().contains("tool").then_some((task, below))
        })?;
        let id = path.rsplitn(below + 1, '|').last().unwrap_or(task);
        if !self.0.contains_key(id) {
            let open = &ledger.runs.current.open;
            let calls = open.calls.iter().chain(&open.handed_over).copied();
            let is_running =
                |row: &RowId| ledger.call(*row).is_some_and(|it| !it.is_being_written());
            let running: Vec<_> = calls.rev().take(MOST).filter(is_running).collect();
            let call = match running[..] {
                [] => return None,
                [only] => Some(only),
                _ => None,
            };
            if self.0.len() < MOST {
                self.0.insert(id.into(), call);
                let card = call.and_then(|row| {
                    Some((ledger.row(row)?.id.clone(), ledger.call(row)?.name.clone()))
                });
                let (call_id, name) = card.as_ref().map(|(id, name)| (&**id, &**name)).unzip();
                ledger.report_subagent(
                    id,
                    WorkStatus::Running,
                    SubagentNews { name, call_id, ..SubagentNews::default() },
                );
            }
        }
        ledger.set_subagent(Some(id));
        Some(id.into())
    }

    /// Ends the subagent of a call that is over and, if no other call is left, those whose call is not known.
    /// Gives their ids.
    pub fn finish(
        &mut self,
        call: RowId,
        has_failed: bool,
        ledger: &mut Ledger<'_>,
    ) -> Vec<String> {
        let is_last = !ledger.runs.current.open.has_calls();
        let ended = self.0.extract_if(.., |_, its| its.map_or(is_last, |its| its == call));
        let report = |(id, its): (String, Option<RowId>)| {
            let status = if has_failed && its.is_some() {
                WorkStatus::Failed
            } else {
                WorkStatus::Completed
            };
            ledger.set_subagent(None);
            ledger.report_subagent(&id, status, SubagentNews::default());
            id
        };
        ended.map(report).collect()
    }

    /// Takes the end of a turn, which they outlast only while it waits for a person.
    pub fn pause(&mut self, is_waiting: bool, ledger: &mut Ledger<'_>) {
        self.0.retain(|_, call| is_waiting && call.is_none_or(|row| ledger.row(row).is_some()));
        for id in self.0.keys() {
            ledger.report_subagent(id, WorkStatus::Suspended, SubagentNews::default());
        }
    }
}
