//! The calls that Gemini runs itself, and whose results are parts of its reply.

use serde_json::{Map, Value};

use super::{results::open_call_named, wire::Part};
use crate::{
    conversation::Spot,
    event::{RowId, ToolOutput, ToolStatus},
    ledger::Ledger,
    vocabularies::{
        content::without_secrets,
        json::{as_text, filled},
    },
};

const CODE: &str = "code_execution";

/// A hosted call or its result.
pub(super) struct Hosted {
    pub id: Option<String>,
    pub name: String,
    /// Its arguments or its result.
    pub text: String,
    pub is_result: bool,
    failure: Option<String>,
    /// The part without that text, which the history puts back.
    note: Map<String, Value>,
}

impl Hosted {
    pub fn of(part: &Part<'_>) -> Option<Self> {
        let kinds = ["executableCode", "toolCall", "codeExecutionResult", "toolResponse"];
        let kind = kinds.into_iter().find(|kind| part.rest.contains_key(*kind))?;
        let mut note = part.rest.clone();
        let fields = note.get_mut(kind)?.as_object_mut()?;
        let word = |name| fields.get(name).and_then(filled).map(str::to_owned);
        let (id, outcome) = (word("id"), word("outcome"));
        let name = word("toolType").map_or(CODE.into(), |name| name.to_lowercase());
        let content = match kind {
            "executableCode" => Some(Value::from_iter(
                ["language", "code"].iter().filter_map(|name| fields.shift_remove_entry(*name)),
            )),
            "toolCall" => fields.shift_remove("args").or(Some(Map::new().into())),
            "codeExecutionResult" => fields.shift_remove("output"),
            _ => {
                let shown = fields.get("response").and_then(without_secrets);
                shown.or_else(|| fields.shift_remove("response"))
            }
        };
        let text = content.map(|content| as_text(&content).into()).unwrap_or_default();
        let has_failed = kind == "codeExecutionResult" && outcome.as_deref() != Some("OUTCOME_OK");
        let failure = has_failed.then(|| outcome.unwrap_or("OUTCOME_UNSPECIFIED".into()));
        Some(Self { id, name, text, is_result: kinds[2..].contains(&kind), failure, note })
    }

    /// The call that this result is for, if the log has it. With no id that is the reply's `latest`, since
    /// an earlier one may never get a result.
    pub fn call(&self, latest: Option<RowId>, ledger: &Ledger<'_>) -> Option<RowId> {
        let named = self.id.as_deref().and_then(|id| ledger.find_call(id));
        let fits = |row: &RowId| {
            ledger.call(*row).is_some_and(|call| call.state.is_open() && call.name == self.name)
        };
        named.or(latest.filter(fits)).or_else(|| open_call_named(&self.name, ledger))
    }

    /// Gives this result to a call.
    pub fn settle(self, call: RowId, ledger: &mut Ledger<'_>) {
        let Some(id) = ledger.row(call).map(|row| row.id.clone()) else { return };
        let error = self.failure.as_deref();
        let status = if error.is_some() { ToolStatus::Failed } else { ToolStatus::Completed };
        let output = ToolOutput { text: Some(&self.text), error, ..ToolOutput::default() };
        let call = ledger.settle_call(&id, status, output);
        self.keep(Spot::new(call, Spot::RESULT), ledger);
    }

    pub fn keep(self, spot: Spot, ledger: &Ledger<'_>) {
        ledger.keep(spot, &self.note.into(), &[]);
    }
}
