//! Replies: which one a piece of text joins, and how each ends.

use super::{Ledger, Tense};
use crate::{
    conversation::{Kind, history::HistoryEdit},
    event::{Attachment, Body, Delta, RowId, Timing, Usage, WorkStatus, Write},
    run::Run,
};

#[derive(Default)]
pub(crate) struct SubagentNews<'a> {
    pub name: Option<&'a str>,
    pub call_id: Option<&'a str>,
    pub error: Option<&'a str>,
    pub error_code: Option<&'a str>,
}

impl Ledger<'_> {
    /// Begins a reply, as part of the message with this id.
    pub fn start_reply(&mut self, message_id: Option<&str>) -> RowId {
        match message_id {
            Some(id) => self.start_named_reply(id, message_id),
            None => self.start_named_reply(&self.position().to_string(), None),
        }
    }

    /// Adds text to a reply, below its reasoning. If a call or a prompt has come since that reply,
    /// the text begins another, and `reply` is changed to that.
    pub fn append_text(&mut self, reply: &mut RowId, delta: &Delta<'_>) {
        self.append(reply, false, delta);
    }

    /// Adds reasoning to a reply, as [`append_text`](Self::append_text) adds text.
    pub fn append_reasoning(&mut self, reply: &mut RowId, delta: &Delta<'_>) {
        self.append(reply, true, delta);
    }

    /// Ends a reply as complete.
    pub fn end_reply(&mut self, reply: RowId) {
        self.settle_reply(reply, false, None, None);
    }

    fn append(&mut self, reply: &mut RowId, reasoning: bool, delta: &Delta<'_>) {
        if !self.continue_reply(*reply) {
            let message_id = self.row(*reply).and_then(|row| row.message.clone());
            *reply = self.start_reply(message_id.as_deref());
        }
        self.write_reply(*reply, u64::from(!reasoning), reasoning, Write::Append(delta));
    }

    /// Begins a reply whose node has an id other than its message's.
    pub(crate) fn start_named_reply(&mut self, id: &str, message_id: Option<&str>) -> RowId {
        let row = self.add(id, message_id, Kind::Reply(Box::default()));
        if row != RowId::DISCARDED {
            self.runs.current.open.replies.insert(row);
            self.note_output(row);
            self.tell(row, |_| Body::ReplyStart { id, fresh: true });
        }
        row
    }

    /// Says whether more text may go to this reply, and opens it again if it had ended. If not, the
    /// reply is ended, and the text needs a new one.
    pub(crate) fn continue_reply(&mut self, row: RowId) -> bool {
        let Some(held) = self.row(row) else {
            // The run that was writing a rewound or deleted reply may go on. Its text goes nowhere.
            let is_of_turn = (self.run().turn.first_row..self.next_row()).contains(&row);
            return self.is_undone(row)
                && (self.runs.current.closed.is_stopped() || (self.is_turn_open() && is_of_turn));
        };
        if self.is_passed(row) {
            self.end_reply(row);
            return false;
        }
        if !held.is_streaming() && self.is_turn_open() {
            self.tell(row, |id| Body::ReplyStart { id, fresh: false });
            self.set_streaming(row, true);
        }
        true
    }

    /// Whether the conversation has moved past a reply: a turn, a writer or a prompt has come since, or a call
    /// of the same agent. Text and a call may stream side by side, so while the reply is open, a
    /// call counts only once it is written.
    #[inline]
    pub(crate) fn is_passed(&self, row: RowId) -> bool {
        let Some(held) = self.row(row) else { return false };
        if held.run != self.runs.current.id {
            return true;
        }
        let call = self.runs.current.turn.agent(held.subagent.as_deref()).and_then(|agent| {
            if held.is_streaming() { agent.last_written } else { agent.last_call }
        });
        call > Some(row) || held.turn < self.turn_id() || held.exchange != self.exchange()
    }

    /// Writes to the block that sorts at `slot`.
    #[inline]
    pub(crate) fn write_reply(&mut self, row: RowId, slot: u64, reasoning: bool, write: Write<'_>) {
        let Some(Kind::Reply(reply)) = self.conversation.rows.kind_mut(row) else { return };
        if reasoning { &mut reply.reasoning } else { &mut reply.text }.write(write);
        if let Write::Append(_) = write {
            self.saw_token(self.entry.time);
        }
        self.tell(row, |id| Body::ReplyText { id, slot, reasoning, write });
    }

    /// Empties the block at `slot`, and leaves the others.
    pub(crate) fn clear_block(&mut self, row: RowId, slot: u64) {
        let (reasoning, write) = (false, Write::Replace(""));
        self.edit_history(HistoryEdit::Clear { row, slot });
        self.tell(row, |id| Body::ReplyText { id, slot, reasoning, write });
    }

    pub(crate) fn attach(
        &mut self,
        row: RowId,
        slot: u64,
        reasoning: bool,
        attachment: &Attachment,
    ) {
        self.tell(row, |id| Body::ReplyAttachment { id, slot, reasoning, attachment });
    }

    /// Ends a reply that is streaming. With `blocks`, only the slots below that number remain.
    pub(crate) fn settle_reply(
        &mut self,
        row: RowId,
        interrupted: bool,
        blocks: Option<u64>,
        usage: Option<Usage>,
    ) {
        if self.runs.current.open.replies.contains(&row) {
            let is_timed = self.entry.tense == Tense::Live;
            let timing = if is_timed { self.take_timing(usage) } else { Timing::default() };
            self.close_reply(row, interrupted, blocks, usage, timing);
        }
    }

    /// Gives news of a subagent that works in this log. Its node goes with the call that started it.
    pub(crate) fn report_subagent(&mut self, id: &str, status: WorkStatus, news: SubagentNews<'_>) {
        let SubagentNews { name, call_id, error, error_code } = news;
        let call = call_id.and_then(|id| self.row(self.find_call(id)?));
        let (session_id, this_log) = (None, false);
        let news =
            Body::Subagent { id, status, name, session_id, call_id, error, error_code, this_log };
        self.emit(None, call.and_then(|call| call.message.as_deref()), news);
    }

    /// Interrupts the replies and calls that a subagent leaves open.
    pub(crate) fn interrupt_subagent(&mut self, id: &str) {
        for row in std::mem::take(&mut self.runs.current.turn.agent_mut(Some(id)).rows) {
            self.settle_reply(row, true, None, None);
            self.interrupt_call(row);
        }
    }

    /// Says whether more may go to a reply that the start of another response has cut off, since its own
    /// response turns out to go on. If so, it is part of the open turn from now on.
    pub(crate) fn revive_reply(&mut self, row: RowId) -> bool {
        let Run { id, exchange, .. } = *self.run();
        let held = self.conversation.rows.get_mut(row);
        let held = held.filter(|held| held.run == id && held.exchange == exchange);
        let Some((held, turn)) = held.zip(self.runs.current.open_turn()) else { return false };
        held.turn = turn;
        let rows = self.conversation.turn_mut(turn).map(|turn| &mut turn.rows);
        rows.into_iter().for_each(|rows| rows.start = rows.start.min(row));
        self.continue_reply(row)
    }

    /// Ends every reply that is streaming, at the end of a step or turn.
    pub(super) fn end_replies(&mut self, are_whole: bool) {
        while let Some(row) = self.runs.current.open.replies.pop_first() {
            self.close_reply(row, !are_whole, None, None, Timing::default());
        }
    }

    /// Ends a reply as cut off, whichever run's it is.
    pub(super) fn interrupt_reply(&mut self, row: RowId) {
        self.open_rows_with(row).forget(row);
        self.close_reply(row, true, None, None, Timing::default());
    }

    /// Notes a reply or call that has just begun. Those in a list of messages are old news.
    pub(super) fn note_output(&mut self, row: RowId) {
        let held = self.conversation.rows.get(row).filter(|_| self.entry.tense == Tense::Live);
        let Some(held) = held else { return };
        let agent = self.runs.current.turn.agent_mut(held.subagent.as_deref());
        agent.rows.extend(held.subagent.is_some().then_some(row));
        self.runs.current.last_output = Some(row);
        match held.kind {
            Kind::Call(_) => agent.last_call = Some(row),
            _ => self.runs.current.last_reply = Some(row),
        }
    }

    /// Notes that the model has finished writing a call.
    pub(super) fn note_written(&mut self, row: RowId) {
        if let Some(held) =
            self.conversation.rows.get(row).filter(|_| self.entry.tense == Tense::Live)
        {
            let agent = self.runs.current.turn.agent_mut(held.subagent.as_deref());
            agent.last_written = agent.last_written.max(Some(row));
        }
    }

    fn close_reply(
        &mut self,
        row: RowId,
        interrupted: bool,
        blocks: Option<u64>,
        usage: Option<Usage>,
        timing: Timing,
    ) {
        self.set_streaming(row, false);
        self.tell(row, |id| Body::ReplyEnd { id, interrupted, blocks, usage, timing });
    }

    fn set_streaming(&mut self, row: RowId, is_streaming: bool) {
        let Some(Kind::Reply(reply)) = self.conversation.rows.kind_mut(row) else { return };
        reply.has_ended = !is_streaming;
        let replies = &mut self.runs.current.open.replies;
        _ = if is_streaming { replies.insert(row) } else { replies.remove(&row) };
    }
}
