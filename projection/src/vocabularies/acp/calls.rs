//! Tool calls. Each field of an update replaces the one before, and an absent one stays.

use serde_json::Value;

use super::{
    state::{Known, State},
    wire::Call,
};
use crate::{
    conversation::CallState,
    event::{ApprovalStatus, RowId, ToolOutput, ToolStatus, Write},
    heap, json_text,
    ledger::Ledger,
    vocabularies::{
        content::{attachments_of, text_of},
        json::{filled, items},
    },
};

/// What tells of a call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Told {
    Start,
    Update,
    /// A permission request, whose copy of the call may be reworded for the question.
    Permission,
}

impl Told {
    pub fn by_update(starts: bool) -> Self {
        if starts { Self::Start } else { Self::Update }
    }
}

impl State {
    pub(super) fn call(
        &mut self,
        session: Option<&str>,
        call: &Call<'_>,
        told: Told,
        ledger: &mut Ledger<'_>,
    ) {
        let told = if told == Told::Update && is_start(call, ledger) { Told::Start } else { told };
        let (row, is_new) = self.card(session, &call.tool_call_id, told, ledger);
        let known = self.calls.of(row, is_new, ledger);
        describe(row, call, told == Told::Permission && !is_new, known, ledger);
        let Some(state) = ledger.call(row).map(|call| call.state) else { return };
        let status = call.status.as_deref().filter(|_| told != Told::Permission);
        let begins =
            status == Some("in_progress") && !std::mem::replace(&mut known.in_progress, true);
        let is_refused = matches!(state, CallState::Refused | CallState::Over(ToolStatus::Denied));
        let (status, answer) = match (status, state) {
            (Some("completed"), _) => (ToolStatus::Completed, ApprovalStatus::Approved),
            (Some("failed" | "cancelled"), _) if is_refused => {
                (ToolStatus::Denied, ApprovalStatus::Denied)
            }
            (Some("failed"), _) => (ToolStatus::Failed, ApprovalStatus::Resolved),
            (Some("cancelled"), _) => (ToolStatus::Interrupted, ApprovalStatus::Cancelled),
            _ if told == Told::Permission => return,
            (_, CallState::Over(status)) => (status, ApprovalStatus::Resolved),
            // Some agents report progress before they ask, so this is only a guide where no answer is logged.
            (_, CallState::AwaitingApproval) if begins && !self.requests.has_client => {
                (ToolStatus::Running, ApprovalStatus::Resolved)
            }
            (_, CallState::Running | CallState::Writing)
                if (known.in_progress && !is_new) || call.raw_output.is_some() =>
            {
                (ToolStatus::Running, ApprovalStatus::Resolved)
            }
            // Until it runs, its content only describes it.
            _ => {
                if call.content.is_array() && known.in_progress {
                    known.content =
                        Some(text_of(&blocks(&call.content), "\n")).filter(|text| !text.is_empty());
                    known.is_content_shown = false;
                }
                if known.in_progress || known.has_input {
                    ledger.dispatch(row);
                }
                return self.end_if_late(row, session, ledger);
            }
        };
        report(row, call, status, answer, known, ledger);
    }

    /// Takes `tool_call_content_chunk`.
    pub(super) fn append_output(
        &mut self,
        session: Option<&str>,
        update: &Value,
        ledger: &mut Ledger<'_>,
    ) {
        let id = update["toolCallId"].as_str().unwrap_or_default();
        let (row, is_new) = self.card(session, id, Told::Update, ledger);
        let known = self.calls.of(row, is_new, ledger);
        let was_shown = std::mem::replace(&mut known.is_content_shown, true);
        let kept = known.content.as_ref().map(String::len).filter(|_| was_shown);
        let output = known.content.get_or_insert_default();
        heap::push_text(output, update["content"]["content"]["text"].as_str().unwrap_or_default());
        let status = match ledger.call(row).map(|call| call.state) {
            Some(CallState::Over(status)) => status,
            _ => ToolStatus::Running,
        };
        let output = ToolOutput { text: Some(output), kept, ..ToolOutput::default() };
        ledger.settle(row, status, output, ApprovalStatus::Resolved);
    }

    /// The card for this id, and whether it is new. An id may come back in the next turn.
    fn card(
        &mut self,
        session: Option<&str>,
        id: &str,
        told: Told,
        ledger: &mut Ledger<'_>,
    ) -> (RowId, bool) {
        if told == Told::Update && ledger.is_call_undone(id) {
            return (RowId::DISCARDED, false);
        }
        let subagent = if told == Told::Update && ledger.find_call(id).is_some() {
            session.filter(|_| !self.sessions.is_main(session))
        } else {
            self.begin_output(session, false, ledger)
        };
        let is_it = |row: &RowId| {
            ledger.row(*row).is_some_and(|row| {
                row.subagent.as_deref() == subagent
                    && (told == Told::Update || row.turn >= ledger.turn_id().max(1))
            })
        };
        let earlier = ledger.calls_with(id).rev().take(MOST_SHARING_AN_ID).find(is_it);
        match earlier.or(ledger.find_call(id).filter(|_| told == Told::Update)) {
            Some(row) => (row, false),
            None => {
                self.messages.seal(subagent, ledger);
                (ledger.add_call(id, "", None), true)
            }
        }
    }

    /// Nothing else would end a call that the agent reports after its turn.
    fn end_if_late(&self, row: RowId, session: Option<&str>, ledger: &mut Ledger<'_>) {
        if !ledger.is_turn_open() && self.sessions.is_main(session) {
            ledger.interrupt_call(row);
        }
    }
}

/// How many sessions may have a call with one id open at once, and still be told apart.
const MOST_SHARING_AN_ID: usize = 16;

/// Version 2 has only updates. One that describes a call afresh is not for an earlier turn's.
fn is_start(call: &Call<'_>, ledger: &Ledger<'_>) -> bool {
    let earlier = ledger.find_call(&call.tool_call_id).and_then(|row| ledger.call(row));
    call.title.is_some()
        && ledger.is_turn_open()
        && earlier.is_some_and(|call| call.state == CallState::Over(ToolStatus::Completed))
}

/// Writes a call's name, title and arguments or, with `only_gaps`, those that it lacks.
fn describe(
    row: RowId,
    call: &Call<'_>,
    only_gaps: bool,
    known: &mut Known,
    ledger: &mut Ledger<'_>,
) {
    // Few agents name their tools, and a title may give the arguments away.
    let name = call.name.as_deref().or(filled(&call.meta["claudeCode"]["toolName"]));
    let is_nameless = ledger.call(row).is_some_and(|call| call.name.is_empty());
    let kind = call.kind.as_deref().filter(|_| !known.has_name).or(is_nameless.then_some("other"));
    known.has_name |= name.is_some();
    ledger.set_name(row, name.or(kind));
    if let Some(title) = call.title.as_deref().filter(|_| !only_gaps) {
        ledger.set_title(row, title);
    }
    let input = call.raw_input.as_ref().map(|input| &*input.text);
    let is_placeholder = input.is_none_or(|input| input == "{}");
    let diffs = diffs(&call.content).filter(|_| is_placeholder && !known.has_input);
    let may_replace = !known.has_input || !(only_gaps || is_placeholder);
    if let Some(arguments) = diffs.as_deref().or(input).filter(|_| may_replace) {
        ledger.write_arguments(row, None, Write::Replace(arguments));
        known.has_input |= !is_placeholder;
    }
}

fn blocks(content: &Value) -> Value {
    items(content).iter().filter_map(|item| item.get("content")).cloned().collect()
}

/// The changes to files in a call's content, as JSON.
fn diffs(content: &Value) -> Option<String> {
    let diffs = items(content).iter().filter(|item| item["type"] == "diff");
    let diffs: Vec<_> = diffs.collect();
    serde_json::to_string(&diffs).ok().filter(|_| !diffs.is_empty())
}

/// Gives a call its status, and any output that comes with that.
fn report(
    row: RowId,
    call: &Call<'_>,
    status: ToolStatus,
    answer: ApprovalStatus,
    known: &mut Known,
    ledger: &mut Ledger<'_>,
) {
    let blocks = blocks(&call.content);
    let (shown, attachments) = (text_of(&blocks, "\n"), &attachments_of(&blocks));
    let has_content = !shown.is_empty() || !attachments.is_empty();
    // Raw text comes first, since agents dress the content up in Markdown.
    let (text, meta) = match &call.raw_output {
        Some(raw) if raw.is_json && has_content => (Some(&shown), json_text::parse(&raw.text)),
        Some(raw) => (Some(&raw.text), None),
        None => (has_content.then_some(&shown), None),
    };
    let earlier = known.content.take_if(|_| text.is_some() || status == ToolStatus::Completed);
    let text = text.or(earlier.as_ref().filter(|_| call.content.is_null()));
    // The ledger must know the whole output of a failure, to tell when that is only repeated.
    let has_failed = matches!(status, ToolStatus::Failed | ToolStatus::Denied);
    let text = text.or(known.content.as_ref().filter(|_| has_failed && known.is_content_shown));
    let output = ToolOutput {
        text: text.map(String::as_str),
        attachments,
        meta: meta.as_ref(),
        ..ToolOutput::default()
    };
    ledger.settle(row, status, output, answer);
}
