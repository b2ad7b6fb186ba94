//! The to-do list, which the agent keeps by calling tools.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    event::{Body, PlanEdit, PlanItem},
    ledger::Ledger,
    vocabularies::{
        content::text_of,
        json::{as_text, filled, items},
        losses::Losses,
    },
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Plans {
    tasks: Vec<PlanItem>,
    /// Where each task is, by its id.
    #[serde(serialize_with = "crate::stored::sorted")]
    places: HashMap<String, usize>,
    /// The call that gave each task its words, by the task's id.
    #[serde(serialize_with = "crate::stored::sorted")]
    authors: HashMap<String, String>,
    version: u64,
    /// By call id. An edit counts once it has succeeded, and only its result has a new task's id.
    #[serde(serialize_with = "crate::stored::sorted")]
    edits: HashMap<String, Edit>,
}

#[derive(Serialize, Deserialize)]
struct Edit {
    /// `None` for a new task.
    task: Option<String>,
    subject: Option<String>,
    status: Option<String>,
}

impl Plans {
    pub fn write_todos(input: &Value, ledger: &mut Ledger<'_>) {
        if input["todos"].is_array() {
            let item = |todo: &Value| {
                PlanItem::new(todo["content"].as_str().unwrap_or_default(), todo["status"].as_str())
            };
            ledger.report(Body::Plan(&items(&input["todos"]).iter().map(item).collect::<Vec<_>>()));
        }
    }

    /// Takes a call of `TaskCreate` or `TaskUpdate`.
    pub fn propose(&mut self, call_id: &str, input: &Value) {
        let text = |field| filled(&input[field]).map(Into::into);
        let task = input.get("taskId").map(|id| as_text(id).into());
        let edit = Edit { task, subject: text("subject"), status: text("status") };
        self.edits.insert(call_id.into(), edit);
    }

    /// Takes any `tool_result` block, and its structured copy.
    pub fn settle(&mut self, id: &str, result: &Value, meta: &Value, ledger: &mut Ledger<'_>) {
        let Some(Edit { task, subject, status }) = self.edits.remove(id) else { return };
        if result["is_error"] == true || meta["success"] == false {
            return;
        }
        let (call, id) =
            (id, task.or_else(|| new_task_id(result, meta)).unwrap_or_else(|| id.into()));
        self.authors.extend(subject.is_some().then(|| (id.clone(), call.into())));
        let index = match (self.places.get(&id).copied(), subject, status.as_deref()) {
            (Some(_), _, Some("deleted")) => {
                self.remove(&id);
                None
            }
            (Some(index), subject, status) => {
                let item = &mut self.tasks[index];
                let edited = PlanItem::new(subject.as_ref().unwrap_or(&item.text), status);
                *item =
                    PlanItem { status: status.map_or(item.status, |_| edited.status), ..edited };
                Some(index)
            }
            (None, Some(subject), status) => {
                self.places.insert(id, self.tasks.len());
                self.tasks.push(PlanItem::new(&subject, status));
                Some(self.tasks.len() - 1)
            }
            (None, None, _) => return,
        };
        self.version += 1;
        ledger.entry.plan_edit = Some(PlanEdit { version: self.version, index });
        ledger.report(Body::Plan(&self.tasks));
        ledger.entry.plan_edit = None;
    }

    pub fn forget(&mut self, losses: &Losses<'_>) {
        self.edits.retain(|call, _| losses.is_call_kept(call));
        let lost: Vec<_> = self.authors.extract_if(|_, call| !losses.is_call_kept(call)).collect();
        lost.iter().for_each(|(id, _)| self.remove(id));
    }

    fn remove(&mut self, id: &str) {
        let Some(index) = self.places.remove(id) else { return };
        self.tasks.remove(index);
        self.places.values_mut().for_each(|place| *place -= usize::from(*place > index));
    }
}

/// A subagent's results have no structured copy, but their text begins "Task #3".
fn new_task_id(result: &Value, meta: &Value) -> Option<String> {
    let text = text_of(&result["content"], "");
    let written = || Some(text.strip_prefix("Task #")?.split(' ').next()?.into());
    meta["task"].get("id").map(|id| as_text(id).into()).or_else(written)
}
