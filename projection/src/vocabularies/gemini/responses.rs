//! Which response a chunk is a part of, and how that ends.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{
    ending::{blocked, ending_for},
    hosted::Hosted,
    reply::Reply,
    results::Waiting,
    wire::{Content, Line, Part, given},
};
use crate::{
    conversation::Kind,
    event::{RowId, TurnOutcome, Usage},
    ledger::{Ending, Ledger, OpenRow},
    vocabularies::{
        json::text_field,
        losses::Losses,
        recent::{Output, Phase, Recent, Response},
    },
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::vocabularies) struct State {
    recent: Recent<Stream>,
    pub(super) waiting: Waiting,
    /// The first row after the latest response that ended a turn.
    answered: RowId,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stream {
    reply: Reply,
    /// It was logged as a content, and not in chunks.
    is_listed: bool,
    /// It ended with `STOP`, which the oldest models say in every chunk.
    has_stopped: bool,
    /// Another request may go on with it, under an id of its own.
    may_continue: bool,
    /// The tokens of the requests that it has gone on from, and the sum that is yet to be reported.
    earlier: Usage,
    uncounted: Option<Usage>,
}

impl Output for Stream {
    fn rows(&self) -> Vec<OpenRow> {
        self.reply.open_rows()
    }
}

impl State {
    pub(super) fn take_chunk(&mut self, chunk: &Line<'_>, ledger: &mut Ledger<'_>) {
        let (id, parts, candidate) = (given(&chunk.response_id), chunk.reply(), chunk.candidate());
        let ending = ending_of(chunk);
        let is_news = ending.is_some() || !parts.iter().all(Part::is_empty);
        let known = self.find(chunk, is_news, ledger);
        if known.is_none() && !is_news && id.is_none() {
            return;
        } else if let Some(at) = known {
            let response = &self.recent.list[at];
            let takes_more = response.phase == Phase::Open || response.output.has_stopped;
            if !((is_news || (takes_more && candidate.is_some())) && self.recent.resume(at, ledger))
            {
                self.note_usage(at, chunk);
                return self.count(at, ledger);
            }
        } else {
            if let Some(history) = chunk.automatic_function_calling_history {
                self.take_history(history, ledger);
            }
            self.start(id, ledger);
            ledger.report_model(given(&chunk.model_version));
        }
        let at = self.recent.list.len() - 1;
        self.write(parts, ledger);
        self.note_usage(at, chunk);
        let stream = &mut self.recent.list[at].output;
        if let Some(candidate) = candidate {
            stream
                .reply
                .cite([&candidate.grounding_metadata, &candidate.citation_metadata], ledger);
            stream.may_continue |= candidate.continuation_token.is_some();
        }
        // The client sends a token back, and the next request's counts begin afresh.
        let continues = chunk.finish_reason() == Some("CONTINUATION");
        if continues {
            (stream.may_continue, stream.earlier) =
                (true, stream.uncounted.unwrap_or(stream.earlier));
        }
        // Sources or a signature may follow `STOP`, and no other will come.
        stream.has_stopped &= parts.iter().all(|part| part.words().is_empty() && !part.is_call());
        let ending = ending.or(stream.has_stopped.then(|| Ending::new(TurnOutcome::Completed)));
        // Each chunk has new counts, which are not worth a frame each.
        if known.is_none() || ending.is_some() || !is_news {
            self.count(at, ledger);
        }

        ending.into_iter().filter(|_| !continues).for_each(|ending| self.end(ending, ledger));
    }

    /// Takes a content of the model's. Mostly it only repeats the chunks, for the next request.
    pub(super) fn take_reply(
        &mut self,
        id: Option<&str>,
        parts: &[Part<'_>],
        ledger: &mut Ledger<'_>,
    ) {
        let latest = self.recent.list.last().filter(|it| it.start.exchange == ledger.exchange());
        if !ledger.has_answered() || latest.is_some_and(|it| it.output.is_listed) {
            self.add_reply(id, parts, ledger);
        }
    }

    pub(super) fn count_all(&mut self, ledger: &mut Ledger<'_>) {
        (0..self.recent.list.len()).for_each(|at| self.count(at, ledger));
    }

    pub(super) fn forget(&mut self, losses: &Losses<'_>) {
        self.recent.list.iter_mut().for_each(|it| it.output.reply.forget(losses));
    }

    /// The place of the response that a chunk is a part of, unless it begins one.
    fn find(&mut self, chunk: &Line<'_>, is_news: bool, ledger: &Ledger<'_>) -> Option<usize> {
        let id = given(&chunk.response_id);
        let is_it = |it: &Response<Stream>| it.id.as_deref() == id || (id.is_none() && !is_news);
        let Some(at) = self.recent.list.iter().rposition(is_it) else {
            let latest = self.recent.list.last_mut()?;
            (latest.output.may_continue && latest.is_live(ledger)).then_some(())?;
            latest.id = id.map(Into::into);
            return Some(self.recent.list.len() - 1);
        };
        let response = &self.recent.list[at];
        let Stream { has_stopped, is_listed, reply, .. } = &response.output;
        let is_next = || ledger.has_input_since(&response.start);
        let goes_on = match response.phase {
            _ if !is_news => true,
            // A client may stop reading at a call. With no id, only words after its result tell of that.
            _ if response.is_live(ledger) => {
                let has_words = || chunk.reply().iter().any(|part| !part.words().is_empty());
                !(id.is_none() && !reply.calls().is_empty() && is_next() && has_words())
            }
            Phase::Ended => {
                let is_alike = reply.calls().is_empty() && chunk.finish_reason().is_some();
                let may_have_more = *has_stopped && (id.is_some() || is_alike);
                may_have_more && !is_listed && !is_next() && ledger.may_reopen(&response.start)
            }
            _ => id.is_some() || (self.recent.is_late(at, ledger) && !is_next()),
        };
        goes_on.then_some(at)
    }

    fn start(&mut self, id: Option<&str>, ledger: &mut Ledger<'_>) {
        self.count_all(ledger);
        let stream = Stream { reply: Reply::of_message(id), ..Stream::default() };
        self.recent.start(id, stream, ledger);
        self.waiting.move_on(ledger);
    }

    /// Adds parts to the current response.
    fn write(&mut self, parts: &[Part<'_>], ledger: &mut Ledger<'_>) {
        let Some(reply) = self.recent.list.last_mut().map(|it| &mut it.output.reply) else {
            return;
        };
        for part in parts {
            let before = reply.calls().len();
            reply.write(part, ledger);
            if let Some((&row, call)) = reply.calls().get(before).zip(part.call.as_ref()) {
                ledger.leave_to_client(row);
                self.waiting.add(given(&call.name).unwrap_or_default(), row);
            }
        }
    }

    /// Adds a content of the model's. Python keeps one for each chunk, so neighbours are one response.
    fn add_reply(&mut self, id: Option<&str>, parts: &[Part<'_>], ledger: &mut Ledger<'_>) {
        let latest = self.recent.list.last().filter(|it| it.output.is_listed);
        let joins =
            latest.is_some_and(|it| it.id.as_deref() == id && !ledger.has_input_since(&it.start));
        if !(joins && self.recent.resume(self.recent.list.len() - 1, ledger)) {
            self.start(id, ledger);
        }
        self.recent.list.last_mut().into_iter().for_each(|it| it.output.is_listed = true);
        self.write(parts, ledger);
        self.end(Ending::new(TurnOutcome::Completed), ledger);
    }

    /// Takes the request's contents from Python's automatic function calling. Only they have the
    /// results and, if the reply is not streamed, the calls.
    fn take_history(&mut self, history: &RawValue, ledger: &mut Ledger<'_>) {
        let contents: Vec<&RawValue> = serde_json::from_str(history.get()).unwrap_or_default();
        let read = contents.iter().rev().map_while(|it| serde_json::from_str(it.get()).ok());
        let is_reply = |content: &Content<'_>| content.role() == Some("model");
        let mut since_prompt =
            read.take_while(|it| is_reply(it) || it.parts().iter().any(Part::is_result)).peekable();
        if since_prompt
            .peek()
            .is_none_or(|last| self.waiting.settle_if_waiting(last.parts(), ledger))
        {
            return;
        }
        let Some(mut shown) = self.calls_since_prompt(ledger) else { return };
        let is_call = |part: &&Part<'_>| {
            part.call.is_some() || Hosted::of(part).is_some_and(|it| !it.is_result)
        };
        let mut is_new = shown == 0;
        for content in Vec::from_iter(since_prompt).into_iter().rev() {
            match (is_reply(&content), is_new) {
                (true, true) => self.add_reply(None, content.parts(), ledger),
                (false, true) => self.waiting.settle(content.parts(), None, |_| false, ledger),
                (true, false) => {
                    shown = shown.saturating_sub(content.parts().iter().filter(is_call).count());
                }
                (false, false) => {
                    is_new = shown == 0;
                    if is_new {
                        self.waiting.settle_if_waiting(content.parts(), ledger);
                    }
                }
            }
        }
    }

    /// How many calls the answer to the latest prompt has shown, unless some of it has been removed.
    fn calls_since_prompt(&self, ledger: &Ledger<'_>) -> Option<usize> {
        let first = self.answered.max(ledger.last_prompt().unwrap_or_default());
        let is_whole = !(first.0..ledger.next_row().0).any(|row| ledger.is_undone(RowId(row)));
        let calls = ledger.rows_since(first).filter(|(_, row)| matches!(row.kind, Kind::Call(_)));
        is_whole.then(|| calls.count())
    }

    fn note_usage(&mut self, at: usize, chunk: &Line<'_>) {
        let stream = &mut self.recent.list[at].output;
        if let Some(mut usage) = chunk.usage() {
            usage += stream.earlier;
            stream.uncounted = Some(usage);
        }
    }

    fn count(&mut self, at: usize, ledger: &mut Ledger<'_>) {
        let response = &mut self.recent.list[at];
        let is_of_turn = response.start.turn == ledger.turn_id();
        if let Some(usage) = response.output.uncounted.take().filter(|_| is_of_turn) {
            self.recent.count(at, usage, ledger);
        }
    }

    /// Ends the current response.
    fn end(&mut self, ending: Ending, ledger: &mut Ledger<'_>) {
        let has_others = self.recent.has_others_open();
        let Some(response) = self.recent.list.last_mut() else { return };
        let stream = &mut response.output;
        let is_whole = matches!(ending.outcome, TurnOutcome::Completed | TurnOutcome::Unknown);
        (response.phase, stream.has_stopped) =
            (Phase::Ended, ending.outcome == TurnOutcome::Completed);
        if is_whole {
            stream.reply.close_call(ledger);
        }
        // A response that makes a call says `STOP` too, and its result may have been logged already.
        let goes_on = is_whole && !stream.reply.calls().is_empty();
        match (ending.outcome, ending.error.as_deref()) {
            (TurnOutcome::Error, error) => {
                ledger.fail_response(error, ending.error_code.as_deref())
            }
            (_, Some(_)) if !has_others => ledger.end_response(Some(ending)),
            (outcome, _) => self.recent.end((!goes_on).then_some(outcome), is_whole, ledger),
        }
        if is_whole && !goes_on {
            self.answered = ledger.next_row();
        }
    }
}

fn ending_of(chunk: &Line<'_>) -> Option<Ending> {
    if let Some(feedback) = chunk.block_reason().and(chunk.prompt_feedback.as_ref()) {
        return Some(blocked(text_field(feedback, "blockReasonMessage")));
    }
    let ending = ending_for(chunk.finish_reason()?, given(&chunk.candidate()?.finish_message));
    Some(ending.unwrap_or(Ending::new(TurnOutcome::Unknown)))
}
