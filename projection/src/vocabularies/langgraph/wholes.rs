//! A whole message of the model's, which may have streamed, have been given before, or be a copy of one.

use super::{
    message::Message,
    reply::Reply,
    rows::Rows,
    state::{Seen, State},
    wire::{Origin, Source},
};
use crate::{
    conversation::{Kind, Row},
    event::RowId,
    ledger::{Ledger, Tense},
};

impl State {
    /// Takes a whole message that the chat may not have, and gives its first row.
    pub(super) fn add_reply(
        &mut self,
        message: &Message<'_>,
        (source, origin): (Source, &Origin<'_>),
        ledger: &mut Ledger<'_>,
    ) -> Option<RowId> {
        let of_run = origin.run_id.as_deref().and_then(|key| self.find(key, ledger));
        if let Some(at) = of_run {
            return self.rewrite(at, message, source, ledger);
        } else if let Some(first) = self.rename_twin(message, source, ledger) {
            return Some(first);
        } else if ledger.entry.tense == Tense::Live {
            self.begin(ledger);
        }
        let path = if source == Source::Model { origin.task() } else { origin.graph() };
        let subagent = self.subagents.enter(&path, ledger);
        let at = self.push(Reply::new("", message.id.as_deref(), subagent, ledger), ledger);
        self.rewrite(at, message, source, ledger)
    }

    /// Takes a whole message that the chat has. A node may have put another in its place.
    pub(super) fn restate_reply(
        &mut self,
        message: &Message<'_>,
        seen: Seen,
        source: Source,
        ledger: &mut Ledger<'_>,
    ) {
        let streamed = self.replies.iter().rposition(|reply| reply.rows.first == Some(seen.row));
        if seen.digest == message.digest() {
            return streamed.into_iter().for_each(|at| _ = self.replies.remove(at));
        }
        let is_own = |row: &&Row| {
            ledger.is_mine(row)
                && ledger.owns(seen.row)
                && row.message.as_deref() == message.id.as_deref()
        };
        let held = ledger
            .row(seen.row)
            .filter(is_own)
            .filter(|row| matches!(row.kind, Kind::Reply(_) | Kind::Call(_)));
        let Some((held, id)) = held.zip(message.id.as_deref()) else { return };
        let at = streamed.unwrap_or_else(|| {
            let mut reply = Reply::new("", None, held.subagent.as_deref().map(Into::into), ledger);
            (reply.rows, reply.turn, reply.is_counted) =
                (Rows::held(id, seen.row, ledger), held.turn, true);
            self.replies.push(reply);
            self.replies.len() - 1
        });
        // What was cut off stays as it was.
        if streamed.is_none() || self.replies[at].is_current(ledger) {
            self.rewrite(at, message, source, ledger);
        }
    }

    fn rewrite(
        &mut self,
        at: usize,
        message: &Message<'_>,
        source: Source,
        ledger: &mut Ledger<'_>,
    ) -> Option<RowId> {
        let mut reply = self.replies.remove(at);
        let is_current = reply.is_current(ledger) || ledger.entry.tense == Tense::Past;
        if !is_current && !reply.is_counted {
            return reply.rows.first;
        }
        reply.rows.is_closed = !is_current;
        reply.rows.rename(message.id.as_deref(), ledger);
        ledger.set_subagent(reply.subagent.as_deref());
        let cards = reply.take_whole(message, ledger);
        reply.end(ledger);
        if ledger.entry.tense == Tense::Past {
            cards.iter().for_each(|row| ledger.interrupt_call(*row));
        } else if reply.subagent.is_none() && !reply.is_counted {
            self.outcome = reply.outcome();
        }
        // Its first row may have been a call that it no longer has.
        let first =
            reply.rows.first.filter(|row| ledger.row(*row).is_some()).or(cards.first().copied());
        self.remember(message.id.as_deref(), first.unwrap_or(RowId::DISCARDED), message.digest());
        if !reply.is_counted
            && (source == Source::Model || (message.id.is_none() && !source.is_state()))
        {
            self.replies.push(reply);
        }
        self.note_streaming(ledger);
        first
    }

    /// Gives a message's id to the reply that it is a copy of. Nodes often make a new message of what a model
    /// has said, and JavaScript gives a plain message its id only once that is in the state.
    fn rename_twin(
        &mut self,
        message: &Message<'_>,
        source: Source,
        ledger: &mut Ledger<'_>,
    ) -> Option<RowId> {
        let text = (!self.replies.is_empty()).then(|| message.text())?;
        let is_twin = |reply: &Reply| {
            // Two nodes, or two calls to a model, may well say the same.
            let are_plain = reply.rows.id.is_none() && message.id.is_none() && !source.is_state();
            let is_apart = reply.is_whole && (are_plain || source == Source::Model);
            reply.is_current(ledger) && !is_apart && reply.rows.show(message, text, ledger)
        };
        let at = self.replies.iter().position(is_twin)?;
        self.end_reply(at, ledger);
        let first = self.replies[at].rows.first?;
        if message.id.is_some() || source.is_state() {
            self.replies.remove(at).rows.rename(message.id.as_deref(), ledger);
            self.remember(message.id.as_deref(), first, message.digest());
        }
        Some(first)
    }
}
