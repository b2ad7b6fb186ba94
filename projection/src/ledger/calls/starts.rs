//! The writing of a call: which card a start means, and its arguments.

use crate::{
    conversation::{CallState, Fingerprint, Kind, Row, calls::Call},
    event::{Body, Delta, Format, RowId, Write},
    ledger::Ledger,
    run::Wait,
};

impl Ledger<'_> {
    /// Begins a call, as part of the message with this id. The start of a call that is open goes on
    /// with its card, and the next arguments replace the old ones.
    pub fn start_call(&mut self, id: &str, name: &str, message_id: Option<&str>) {
        let earlier = self.find_call(id).or_else(|| self.adopt_left_call(id));
        let Some(row) = earlier.filter(|row| self.is_started_again(*row, name)) else {
            let may_repeat = earlier.filter(|row| self.may_run_again(*row, name));
            if let Some(earlier) = earlier {
                self.supersede_call(earlier);
            }
            let row = self.add_call(id, name, message_id);
            if let Some(call) = self.call_mut(row) {
                call.may_repeat = may_repeat;
            }
            return;
        };
        self.rename_call(row, Some(name));
        if self.call(row).is_some_and(|call| call.state == CallState::HandedOver) {
            self.enter(row, CallState::Running);
        }
        self.tell(row, |_| Body::ToolStart { id, name });
    }

    /// Adds to a call's arguments.
    pub fn append_arguments(&mut self, id: &str, delta: &Delta<'_>) {
        let row = self.call_or_new(id);
        self.write_arguments(row, None, Write::Append(delta));
    }

    /// Says that a call's arguments are whole, and that it runs.
    pub fn dispatch_call(&mut self, id: &str) {
        if let Some(row) = self.find_call(id) {
            self.dispatch(row);
        }
    }

    /// The call that news under this id is for. If its start was lost, it begins with no name.
    pub(crate) fn call_or_new(&mut self, id: &str) -> RowId {
        match self.call_for_result(id) {
            Some(row) => row,
            None if self.is_call_undone(id) => RowId::DISCARDED,
            None => {
                let message_id = self.open_message();
                self.insert_call(id, "", message_id.as_deref(), None)
            }
        }
    }

    /// Begins a card, whatever its id.
    pub(crate) fn add_call(&mut self, id: &str, name: &str, message_id: Option<&str>) -> RowId {
        let row = self.insert_call(id, name, message_id, None);
        if row != RowId::DISCARDED {
            self.tell(row, |_| Body::ToolStart { id, name });
        }
        row
    }

    /// Gives a call the card that its result has begun, if that was logged first.
    pub(crate) fn name_early_result(
        &mut self,
        id: &str,
        name: &str,
        message_id: Option<&str>,
    ) -> Option<RowId> {
        let row = self.find_call(id)?;
        let (held, call) = (self.row(row)?, self.call(row)?);
        if !call.name.is_empty() || call.result.is_none() || held.exchange != self.exchange() {
            return None;
        }
        self.set_message(row, message_id);
        self.set_name(row, Some(name));
        self.add_to_history(row);
        Some(row)
    }

    /// Writes a call's arguments, and its name where that is given again.
    pub(crate) fn write_arguments(&mut self, row: RowId, name: Option<&str>, write: Write<'_>) {
        self.rename_call(row, name);
        let Some(call) = self.call_mut(row) else { return };
        call.arguments.write_unspaced(write);
        if let Write::Append(_) = write {
            self.saw_token(self.entry.time);
        }
        let verbatim = self.entry.format.is_some_and(Format::has_arguments_as_text);
        self.tell(row, |id| Body::ToolArguments { id, name, write, verbatim });
    }

    pub(crate) fn set_name(&mut self, row: RowId, name: Option<&str>) {
        if name.is_some_and(|name| self.call(row).is_some_and(|call| call.name != name)) {
            self.write_arguments(row, name, Write::End);
        }
    }

    pub(crate) fn set_title(&mut self, row: RowId, title: &str) {
        self.tell(row, |id| Body::ToolTitle { id, title });
    }

    pub(crate) fn dispatch(&mut self, row: RowId) {
        let Some(call) = self.call(row) else { return };
        let is_alike = |earlier: &RowId| {
            self.call(*earlier).is_some_and(|earlier| earlier.arguments == call.arguments)
        };
        if let Some(earlier) = call.may_repeat.filter(is_alike) {
            self.withdraw(row);
            return self.move_call(earlier, CallState::Running);
        }
        if call.is_being_written() {
            self.enter(row, CallState::Running);
        } else if call.state.is_given_up()
            && self.row(row).map(|row| row.turn) == self.runs.current.open_turn()
        {
            // Its turn seemed to have ended, and has gone on.
            self.move_call(row, CallState::Running);
        }
        self.tell(row, |id| Body::ToolRun { id });
    }

    pub(super) fn insert_call(
        &mut self,
        id: &str,
        name: &str,
        message_id: Option<&str>,
        card: Option<RowId>,
    ) -> RowId {
        let call = Call {
            name: name.into(),
            state: CallState::Writing,
            asked: false,
            result: None,
            card,
            arguments: Fingerprint::default(),
            changed_in: self.turn_id(),
            may_repeat: None,
        };
        let row = self.add(id, message_id, Kind::Call(call.into()));
        let calls = &mut self.conversation.calls;
        if row == RowId::DISCARDED {
            calls.undone.insert(id.into());
            return row;
        }
        calls.undone.remove(id);
        self.runs.current.open.calls.insert(row);
        if let Some(card) = card {
            calls.nested.insert(id, row);
            self.conversation.rows.depend(row, card);
        } else {
            calls.cards.insert(id, row);
            self.note_output(row);
        }
        row
    }

    fn rename_call(&mut self, row: RowId, name: Option<&str>) {
        if let Some(name) = name.filter(|name| !name.is_empty())
            && let Some(call) = self.call_mut(row).filter(|call| call.name != name)
        {
            call.name = name.into();
        }
    }

    /// Whether a start is for this open call. Producers start a call again when they resume, some
    /// under another name, but many also number their calls afresh for each prompt.
    fn is_started_again(&self, row: RowId, name: &str) -> bool {
        let Some(held @ Row { kind: Kind::Call(call), .. }) = self.row(row) else { return false };
        let is_same_turn = self.is_turn_open() && self.is_of_current_turn(held);
        let is_owed = call.state == CallState::Allowed && call.name == name;
        call.state.is_open() && (is_same_turn || is_owed || held.exchange == self.exchange())
    }

    /// Whether a start may be this finished call's. On resuming, LangGraph runs the whole step that
    /// was interrupted again, before the model has said anything.
    fn may_run_again(&self, row: RowId, name: &str) -> bool {
        let is_resuming = self.runs.current.waited == Some(Wait::Person)
            && self.runs.current.last_reply < Some(self.runs.current.turn.first_row);
        is_resuming
            && self.row(row).is_some_and(|held| held.exchange == self.exchange())
            && self.call(row).is_some_and(|call| {
                !call.state.is_open() && call.name == name && call.changed_in < self.turn_id()
            })
    }
}
