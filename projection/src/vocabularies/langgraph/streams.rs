//! Finds the reply that a delta is for, and tells when that reply is over.

use super::{
    message::Message,
    reply::{Reply, has_output},
    state::State,
    tree::Json,
    wire::Origin,
};
use crate::{event::RowId, ledger::Ledger};

/// How many replies may stream at once, and how many that have ended are remembered.
const MOST_OPEN: usize = 256;
const MOST_ENDED: usize = 16;

impl State {
    pub(super) fn take_chunk(
        &mut self,
        chunk: &Message<'_>,
        origin: &Origin<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        let key = origin.run_id.as_ref().or(chunk.id.as_ref()).map_or("", |key| key);
        let known =
            self.find(key, ledger).or_else(|| self.continued_by(chunk, key, origin, ledger));
        let at = match known {
            Some(at) if !self.replies[at].has_ended || !has_output(chunk) => at,
            // A backend may log the sum of the chunks after them.
            Some(at) if self.replies[at].rows.show(chunk, chunk.text(), ledger) => return,
            Some(at) if !key.is_empty() => at,
            _ => self.start(key, chunk.id.as_deref(), origin, ledger),
        };
        self.write(at, has_output(chunk), ledger, |reply, ledger| reply.add_chunk(chunk, ledger));
    }

    pub(super) fn take_block(
        &mut self,
        news: &Json<'_>,
        origin: &Origin<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        let key = origin.run_id.clone().unwrap_or_else(|| origin.task().into());
        let event = news.get("event").text().unwrap_or_default();
        let at = match self.find(&key, ledger) {
            _ if event == "message-start" => {
                let id = news.any(&["id", "message_id"]).text();
                let at = self.start(&key, id.as_deref(), origin, ledger);
                // The graph's state has the other kinds of message whole.
                self.replies[at].rows.is_closed =
                    news.get("role").text().is_some_and(|it| it != "ai" && it != "assistant");
                at
            }
            Some(at) if event == "error" => {
                let reply = self.replies.remove(at);
                reply
                    .rows
                    .replies
                    .iter()
                    .for_each(|it| ledger.settle_reply(it.0, true, None, None));
                reply.rows.calls.by_id.values().for_each(|row| ledger.supersede_call(*row));
                return self.note_streaming(ledger);
            }
            Some(at) => at,
            None if event.starts_with("content-block") => self.start(&key, None, origin, ledger),
            None => return,
        };
        let is_output = event.starts_with("content-block");
        self.write(at, is_output, ledger, |reply, ledger| reply.add_event(&event, news, ledger));
    }

    pub(super) fn find(&self, key: &str, ledger: &Ledger<'_>) -> Option<usize> {
        let may_go_on =
            |reply: &Reply| reply.is_current(ledger) || !(reply.has_ended || key.is_empty());
        self.replies
            .iter()
            .rposition(|reply| reply.key == key && !reply.is_whole && may_go_on(reply))
    }

    /// With no graph, JavaScript may give only a reply's first and last chunks its id, and the chunk with its
    /// tokens an id of its own.
    fn continued_by(
        &self,
        chunk: &Message<'_>,
        key: &str,
        origin: &Origin<'_>,
        ledger: &Ledger<'_>,
    ) -> Option<usize> {
        let last = self.replies.last().filter(|last| last.is_current(ledger))?;
        let is_count = || {
            !last.has_usage()
                && last.rows.first.is_some()
                && !has_output(chunk)
                && chunk.fields.get("usage_metadata").value()["output_tokens"].as_u64() > Some(0)
        };
        (origin.metadata.is_null() && ((key.is_empty() && !last.has_ended) || is_count()))
            .then(|| self.replies.len() - 1)
    }

    fn start(
        &mut self,
        key: &str,
        id: Option<&str>,
        origin: &Origin<'_>,
        ledger: &mut Ledger<'_>,
    ) -> usize {
        self.begin(ledger);
        let metadata = origin.metadata.open();
        let step = (origin.graph(), metadata.get("langgraph_step").unread().to_owned());
        // Nothing else may say that a reply is over. A graph takes one step at a time, and with no graph,
        // a model is asked one thing at a time.
        for at in (0..self.replies.len()).filter(|_| origin.run_id.is_none()) {
            let (graph, number) = &self.replies[at].step;
            if *graph == step.0 && (*number != step.1 || number.is_empty()) {
                self.end_reply(at, ledger);
            }
        }
        let subagent = self.subagents.enter(&origin.task(), ledger);
        ledger.report_model(metadata.get("ls_model_name").text().as_deref());
        let mut reply = Reply::new(key, id, subagent, ledger);
        reply.step = step;
        self.push(reply, ledger)
    }

    pub(super) fn push(&mut self, reply: Reply, ledger: &mut Ledger<'_>) -> usize {
        let mut ended = self.replies.iter().enumerate().rev().filter(|(_, reply)| reply.has_ended);
        let oldest = ended.nth(MOST_ENDED).map(|(at, _)| at);
        if let Some(at) = oldest.or((self.replies.len() >= MOST_OPEN).then_some(0)) {
            self.end_reply(at, ledger);
            self.replies.remove(at);
        }
        self.replies.push(reply);
        self.replies.len() - 1
    }

    /// Has `add` write to a reply, and say whether that ends it.
    fn write(
        &mut self,
        at: usize,
        is_output: bool,
        ledger: &mut Ledger<'_>,
        add: impl FnOnce(&mut Reply, &mut Ledger<'_>) -> bool,
    ) {
        let reply = &mut self.replies[at];
        let (had_rows, had_ended) = (reply.rows.first.is_some(), reply.has_ended);
        reply.rows.is_closed |= !reply.is_current(ledger);
        ledger.set_subagent(reply.subagent.as_deref());
        if had_ended && is_output && !reply.rows.is_closed {
            reply.rows.replies.last().into_iter().for_each(|it| _ = ledger.continue_reply(it.0));
        }
        reply.has_ended = false;
        let ends = add(reply, ledger) || (had_ended && !is_output);
        if let Some(first) = reply.rows.first.filter(|_| !had_rows) {
            let id = reply.rows.id.clone();
            self.remember(id.as_deref(), first, 0);
            self.note_streaming(ledger);
        }
        if ends {
            self.end_reply(at, ledger);
        }
    }

    pub(super) fn end_reply(&mut self, at: usize, ledger: &mut Ledger<'_>) {
        let reply = &mut self.replies[at];
        if !reply.has_ended && reply.is_current(ledger) {
            reply.end(ledger);
            if reply.subagent.is_none() {
                self.outcome = reply.outcome();
            }
            self.note_streaming(ledger);
        }
    }

    /// Ends the reply that has made this call, since the call runs.
    pub(super) fn end_reply_with(&mut self, call: RowId, ledger: &mut Ledger<'_>) {
        let Some(id) = ledger.row(call).map(|row| &*row.id) else { return };
        if let Some(at) =
            self.replies.iter().rposition(|it| it.rows.calls.by_id.get(id) == Some(&call))
        {
            self.end_reply(at, ledger);
        }
    }

    /// A prompt ends a turn that has had no `run/end`, and must know whether that cuts a reply off.
    pub(super) fn note_streaming(&self, ledger: &mut Ledger<'_>) {
        let open = self.replies.iter().filter(|reply| !reply.has_ended && reply.is_current(ledger));
        let first = open.filter_map(|reply| reply.rows.first).min();
        if ledger.is_turn_open() && ledger.marks_turn() {
            ledger.runs.current.turn.response = first.map(|first| (ledger.entry.vocabulary, first));
        }
    }
}
