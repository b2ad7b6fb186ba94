//! Subagents. Each is known by the id of the call that started it.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    event::{RowId, WorkStatus},
    ledger::{Ledger, SubagentNews},
    vocabularies::json::filled,
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Subagents {
    #[serde(serialize_with = "crate::stored::sorted")]
    running: HashMap<String, Subagent>,
    /// Those that the end of the turn concerns: they began in it, or have open calls.
    busy: BTreeSet<String>,
    /// Every one that there has been.
    #[serde(serialize_with = "crate::stored::sorted_set")]
    known: HashSet<String>,
    /// By the id of its task, or of its agent.
    #[serde(serialize_with = "crate::stored::sorted")]
    by_task: HashMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Subagent {
    /// Its call has a result at once, and it may outlast the turn.
    in_background: bool,
    is_detached: bool,
    calls: Vec<RowId>,
}

impl Subagents {
    /// Says who does what is told next. A subagent whose call is not in the log shows even so.
    pub fn enter(&mut self, id: Option<&str>, ledger: &mut Ledger<'_>) {
        if let Some(id) = id.filter(|id| !self.known.contains(*id)) {
            self.start(id, None, ledger);
        }
        ledger.set_subagent(id);
    }

    pub fn is_any_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn start(&mut self, id: &str, name: Option<&str>, ledger: &mut Ledger<'_>) {
        if self.running.contains_key(id) {
            return;
        }
        self.known.insert(id.into());
        if !ledger.is_hidden() && !ledger.is_call_undone(id) {
            self.running.insert(id.into(), Subagent::default());
            self.busy.insert(id.into());
            report(id, WorkStatus::Running, name, None, ledger);
        }
    }

    pub fn note_call(&mut self, id: &str, call: RowId) {
        if let Some(subagent) = self.running.get_mut(id) {
            subagent.calls.push(call);
            self.busy.insert(id.into());
        }
    }

    /// Takes any `tool_result` block, and its structured copy.
    pub fn settle(&mut self, id: &str, result: &Value, meta: &Value, ledger: &mut Ledger<'_>) {
        let Some(subagent) = self.running.get_mut(id) else { return };
        subagent.in_background |= meta["status"] == "async_launched" || meta["isAsync"] == true;
        if result["is_error"] == true {
            self.end(id, WorkStatus::Failed, None, ledger);
        } else if !subagent.in_background {
            self.end(id, WorkStatus::Completed, None, ledger);
        } else if let Some(task) = filled(&meta["agentId"]) {
            self.by_task.insert(task.into(), id.into());
        }
    }

    pub fn task_started(&mut self, line: &Value, ledger: &mut Ledger<'_>) {
        let (Some(task), Some(id)) = (filled(&line["task_id"]), filled(&line["tool_use_id"]))
        else {
            return;
        };
        // Shell jobs are tasks too.
        if line["task_type"] == "local_agent" {
            self.start(id, filled(&line["subagent_type"]), ledger);
        }
        if let Some(subagent) = self.running.get_mut(id) {
            subagent.in_background |= line["is_backgrounded"] == true;
            self.by_task.insert(task.into(), id.into());
        }
    }

    /// Takes `task_updated` or `task_notification`.
    pub fn task_changed(&mut self, line: &Value, ledger: &mut Ledger<'_>) {
        let news = line.get("patch").unwrap_or(line);
        let Some(id) = self.find(filled(&line["task_id"]), filled(&line["tool_use_id"])) else {
            return;
        };
        if let Some(subagent) = self.running.get_mut(&id) {
            subagent.in_background |= news["is_backgrounded"] == true;
        }
        if let Some(status) = news["status"].as_str().and_then(ending) {
            self.end(&id, status, filled(&news["error"]), ledger);
        }
    }

    /// The running subagent with this task or call.
    pub fn find(&self, task: Option<&str>, call: Option<&str>) -> Option<String> {
        let of_task = task.and_then(|task| Some(self.by_task.get(task)?.as_str()));
        [of_task, call]
            .into_iter()
            .flatten()
            .find(|id| self.running.contains_key(*id))
            .map(Into::into)
    }

    pub fn end(
        &mut self,
        id: &str,
        status: WorkStatus,
        error: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) {
        let Some(subagent) = self.running.remove(id) else { return };
        subagent.calls.into_iter().for_each(|call| ledger.interrupt_call(call));
        ledger.interrupt_subagent(id);
        if !ledger.is_call_undone(id) {
            report(id, status, None, error, ledger);
        }
    }

    /// Keeps only those that outlast the turn which is ending, and gives their open calls.
    pub fn detach(&mut self, ledger: &mut Ledger<'_>) -> Vec<String> {
        let mut open = Vec::new();
        for id in std::mem::take(&mut self.busy) {
            let Some(subagent) = self.running.get_mut(&id) else { continue };
            if !subagent.in_background || ledger.is_call_undone(&id) {
                self.running.remove(&id);
                continue;
            } else if !std::mem::replace(&mut subagent.is_detached, true) {
                report(&id, WorkStatus::Detached, None, None, ledger);
            }
            subagent.calls.retain(|row| ledger.call(*row).is_some_and(|call| call.state.is_open()));
            let calls = subagent.calls.iter().filter_map(|row| ledger.row(*row));
            open.extend(calls.map(|call| call.id.to_string()));
            self.busy.extend((!subagent.calls.is_empty()).then_some(id));
        }
        open
    }
}

/// How a task's status ends its subagent, if it does.
pub(super) fn ending(status: &str) -> Option<WorkStatus> {
    match status {
        "completed" => Some(WorkStatus::Completed),
        "failed" => Some(WorkStatus::Failed),
        "stopped" | "killed" => Some(WorkStatus::Cancelled),
        _ => None,
    }
}

fn report(
    id: &str,
    status: WorkStatus,
    name: Option<&str>,
    error: Option<&str>,
    ledger: &mut Ledger<'_>,
) {
    let call_id = ledger.find_call(id).map(|_| id);
    ledger.report_subagent(id, status, SubagentNews { name, call_id, error, error_code: None });
}
