//! What tools do and give back.

use serde_json::Value;

use super::{
    calls::{text_of, write_whole},
    inputs::content_of,
    interrupts::OpenCalls,
    merge::copy,
    message::{Kind, Message},
    state::{Standing, State},
    tree::Json,
    wire::Origin,
};
use crate::{
    conversation::{CallState, Spot, history::MADE_UP},
    event::{ApprovalStatus, RowId, ToolOutput, ToolStatus},
    heap,
    ledger::{Ledger, Tense},
    vocabularies::json::{as_text, filled},
};

impl State {
    /// Takes a `tool` message. `reply` is the first row of the message before it in its list, which tells its
    /// call from others with that id.
    pub(super) fn take_result(
        &mut self,
        message: &Message<'_>,
        standing: Standing,
        reply: Option<RowId>,
        ledger: &mut Ledger<'_>,
    ) {
        let (id, digest) = (message.id.as_deref(), message.digest());
        let Some(call_id) = message.fields.get("tool_call_id").text() else { return };
        let card = match standing {
            Standing::Held(seen) if seen.digest == digest => return,
            Standing::Held(seen) if ledger.call(seen.row).is_some() => Some(seen.row),
            Standing::New
                if reply != Some(RowId::DISCARDED) && !ledger.is_call_undone(&call_id) =>
            {
                reply.and_then(|first| {
                    ledger.calls_with(&call_id).rev().take_while(|row| *row >= first).last()
                })
            }
            _ => return,
        };
        let latest = card.or_else(|| ledger.find_call(&call_id));
        let call = latest.and_then(|row| ledger.call(row).zip(ledger.row(row)));
        match call.filter(|(call, _)| !call.state.is_open() && call.result.is_some()) {
            // It only comes again, without an id or from a history that has been sent back.
            Some((_, held)) if id.is_none() || !ledger.is_mine(held) || is_made_up(id) => return,
            Some(_) => {}
            None if is_made_up(id) && latest.is_some() => return,
            None if ledger.entry.tense == Tense::Past => {}
            None => self.go_on(ledger),
        }
        let row = card.unwrap_or_else(|| ledger.call_or_new(&call_id));
        self.remember(id, row, digest);
        if !ledger.admit_result(row, id) {
            return;
        }
        let has_failed = message.fields.get("status").text().is_some_and(|it| it == "error");
        let (review, content) = (message.extra("lc_data"), content_of(message));
        self.settle(row, has_failed, review["decision"].as_str(), content.output(), ledger);
        if ledger.call(row).is_some_and(|call| call.name.is_empty()) {
            ledger.set_name(row, message.fields.get("name").text().as_deref());
        }
        let mut rest = Value::Null;
        copy(
            &mut rest,
            &message.fields,
            &["id", "artifact", "additional_kwargs", "response_metadata"],
        );
        if !rest.is_null() {
            ledger.keep(Spot::new(row, Spot::RESULT), &rest, &[]);
        }
    }

    /// Results are in the order of their calls, but middleware writes its own before any tool has run. A model
    /// may have bound a signature to that order.
    pub(super) fn keep_place_of_result(
        &self,
        message: &Message<'_>,
        place: usize,
        ledger: &Ledger<'_>,
    ) {
        if !message.extra("lc_source").is_null()
            && let Standing::Held(seen) =
                self.standing(message.id.as_deref(), ledger.next_row(), ledger)
            && ledger.call(seen.row).is_some()
        {
            ledger.keep_member(seen.row, Spot::RESULT, "place", &place.into());
        }
    }

    /// `decision` is what a person has answered in place of running the call.
    fn settle(
        &mut self,
        row: RowId,
        has_failed: bool,
        decision: Option<&str>,
        output: ToolOutput<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        self.end_reply_with(row, ledger);
        self.outputs.remove(&row);
        let state = ledger.call(row).map(|call| call.state);
        let was_refused =
            matches!(state, Some(CallState::Refused | CallState::Over(ToolStatus::Denied)));
        let (status, answer) = match decision {
            _ if has_failed && (was_refused || decision == Some("reject")) => {
                (ToolStatus::Denied, ApprovalStatus::Denied)
            }
            _ if has_failed => (ToolStatus::Failed, ApprovalStatus::Resolved),
            Some(_) => (ToolStatus::Completed, ApprovalStatus::Resolved),
            None => (ToolStatus::Completed, ApprovalStatus::Approved),
        };
        ledger.settle(row, status, output, answer);
        for id in self.subagents.finish(row, has_failed, ledger) {
            let its = self.replies.iter().rposition(|it| it.subagent.as_ref() == Some(&id));
            its.into_iter().for_each(|at| self.end_reply(at, ledger));
        }
    }

    /// Takes an event of the `tools` mode, which JavaScript spells as version 2 does.
    pub(super) fn take_tool(
        &mut self,
        news: &Json<'_>,
        origin: &Origin<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        let id = news.any(&["tool_call_id", "toolCallId"]).text();
        let name = news.any(&["tool_name", "name"]).text().unwrap_or_default();
        let event = news.get("event").text().unwrap_or_default();
        let result = Message::read(news.get("output").clone()).filter(|it| it.kind == Kind::Tool);
        if let Some(result) = result {
            let standing = self.standing(result.id.as_deref(), ledger.next_row(), ledger);
            return self.take_result(&result, standing, None, ledger);
        }
        let row = match &id {
            Some(id) => ledger.find_call(id),
            None => OpenCalls::of(ledger).take(&name, &text_of(news.get("input")), ledger),
        };
        let is_open = |row: &RowId| ledger.call(*row).is_some_and(|call| call.state.is_open());
        match (&*event, row.filter(is_open), id) {
            ("tool-started" | "on_tool_start", Some(row), _) => {
                self.go_on(ledger);
                self.end_reply_with(row, ledger);
            }
            ("tool-started" | "on_tool_start", None, Some(id))
                if row.is_none() && !ledger.is_call_undone(&id) =>
            {
                self.begin(ledger);
                self.subagents.enter(&origin.graph(), ledger);
                let row = ledger.add_call(&id, &name, None);
                write_whole(row, None, news.get("input"), ledger);
                ledger.dispatch(row);
            }
            ("tool-output-delta" | "on_tool_event", Some(row), _) if ledger.is_turn_open() => {
                let kept = self.outputs.get(&row).map(String::len);
                let so_far = self.outputs.entry(row).or_default();
                heap::push_text(so_far, &as_text(&news.any(&["delta", "data"]).value()));
                let output = ToolOutput { text: Some(so_far), kept, ..ToolOutput::default() };
                ledger.settle(row, ToolStatus::Running, output, ApprovalStatus::Approved);
            }
            // Any other output may be a command, with the graph's state in it. The result follows.
            ("tool-finished" | "on_tool_end", Some(row), Some(_))
                if let Some(text) = news.get("output").text() =>
            {
                self.settle(
                    row,
                    false,
                    None,
                    ToolOutput { text: Some(&text), ..ToolOutput::default() },
                    ledger,
                );
            }
            ("tool-error" | "on_tool_error", Some(row), _) => {
                let error = news.any(&["message", "error"]).value();
                if let Some(error) = failure_in(&error) {
                    self.settle(
                        row,
                        true,
                        None,
                        ToolOutput { error: Some(error), ..ToolOutput::default() },
                        ledger,
                    );
                }
            }
            _ => {}
        }
    }
}

fn is_made_up(id: Option<&str>) -> bool {
    id.is_some_and(|id| id.starts_with(MADE_UP))
}

/// The words of a tool's error, without its stack. LangGraph also raises to pause, or to leave a subgraph.
fn failure_in(error: &Value) -> Option<&str> {
    let (text, signals) =
        (as_text(error), ["Interrupt(", "GraphInterrupt", "Command(", "ParentCommand"]);
    let is_failure = !signals.iter().any(|signal| text.contains(signal));
    let words = filled(error).or(filled(&error["message"])).filter(|_| is_failure)?;
    let trace = words
        .find("\n    at ")
        .map(|at| words[..at].rsplit_once("\n\n").map_or(&words[..at], |it| it.0));
    Some(trace.unwrap_or(words))
}
