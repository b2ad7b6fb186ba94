//! The one account of a conversation: its turns, and the prompts, replies, calls and approvals in
//! them. A vocabulary says what happened, and the ledger decides what follows from it, so the same
//! story gives the same nodes whoever tells it.
//!
//! The `book` is what it remembers. Each other file has the rules for one thing, as methods of [`Ledger`].

mod approvals;
mod book;
mod calls;
mod custom;
mod edits;
mod ending;
mod fingerprint;
mod history;
mod inputs;
mod replies;
mod rows;
mod turns;
mod voice;

use serde::{Deserialize, Serialize};

pub use self::{approvals::Question, ending::Ending, turns::Role};
pub(super) use self::{
    book::{
        Book,
        calls::CallState,
        history::Span,
        rows::{Kind, Row},
    },
    fingerprint::Fingerprint,
    history::HistoryEntry,
    inputs::Prompt,
    voice::Voice,
};
use crate::{
    entry::WriterId,
    event::{Body, Event, PlanEdit, PlanItem, RowId, Sink},
};

/// What a [`Vocabulary`](super::Vocabulary) tells of one event.
///
/// Any order of calls is allowed. An update whose start is missing shows with what is known, and the
/// end of a turn settles whatever it leaves open.
pub struct Ledger<'a> {
    book: &'a mut Book,
    out: Out<'a>,
    voice: Voice,
    /// Whose entry it is, if it names a writer.
    writer: Option<WriterId>,
    repeated_prompt: RepeatedPrompt,
    /// How the rows now being added relate to the conversation.
    pub(super) tense: Tense,
    /// The number of the entry in its log, by which a compaction names it.
    pub(super) seq: u64,
    /// A `run/end` for the vocabulary that began the run to carry out.
    pub(super) end_request: Option<(Voice, Ending)>,
    /// The event has the shape of its vocabulary, but is of a kind which that does not know.
    pub(super) is_unclaimed: bool,
}

/// Whether rows tell of something as it happens.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tense {
    Live,
    /// They come from a list of messages, and belong to the latest prompt in it.
    Restated,
    /// They come from before that prompt, so they are part of no run that this log has.
    Past,
}

/// The sink, and what the current entry says of all its events. It is apart from the book so that
/// an event can borrow from there.
struct Out<'a> {
    sink: &'a mut dyn Sink,
    position: u64,
    time: Option<i64>,
    /// The entry's own turn and step, where it names them.
    turn: Option<u64>,
    step: Option<u64>,
    subagent: Option<Box<str>>,
    plan_edit: Option<PlanEdit>,
}

impl Out<'_> {
    fn emit(&mut self, book: &Book, row: Option<RowId>, body: Body<'_>) -> bool {
        let message_id = row.and_then(|row| book.rows.get(row)?.message.as_deref());
        self.emit_as(book, row, message_id, body)
    }

    fn emit_as(
        &mut self,
        book: &Book,
        row: Option<RowId>,
        message_id: Option<&str>,
        body: Body<'_>,
    ) -> bool {
        let (turn, step) = self.place(book);
        let (position, time, subagent) = (self.position, self.time, self.subagent.as_deref());
        let run = book.turns.open_run();
        let (log_bytes, plan_edit) = (book.log_bytes, self.plan_edit.as_ref());
        self.sink.take(&Event {
            body,
            position,
            time,
            turn,
            step,
            subagent,
            message_id,
            row,
            run,
            log_bytes,
            plan_edit,
        })
    }

    fn place(&self, book: &Book) -> (Option<u64>, Option<u64>) {
        (self.turn.or(book.turns.open_number()), self.step.or(book.turns.step))
    }
}

impl<'a> Ledger<'a> {
    pub(super) fn new(
        book: &'a mut Book,
        sink: &'a mut dyn Sink,
        voice: Voice,
        repeated_prompt: RepeatedPrompt,
        position: u64,
    ) -> Self {
        let out = Out {
            sink,
            position,
            time: None,
            turn: None,
            step: None,
            subagent: None,
            plan_edit: None,
        };
        let (tense, seq, end_request) = (Tense::Live, position, None);
        Self {
            book,
            out,
            voice,
            writer: None,
            repeated_prompt,
            tense,
            seq,
            end_request,
            is_unclaimed: false,
        }
    }

    /// The count of events before this one. It makes an id for a thing that has none.
    pub fn position(&self) -> u64 {
        self.out.position
    }

    /// Gives the event's timestamp, in Unix milliseconds. Call it first.
    pub fn set_time(&mut self, time: Option<i64>) {
        self.out.time = time;
    }

    /// Says which subagent does what is told next, or with `None`, that the main agent does.
    pub fn set_subagent(&mut self, id: Option<&str>) {
        self.out.subagent = id.map(Into::into);
    }

    /// Passes on a fact that needs no account kept of it, such as [`Body::Title`] or
    /// [`Body::State`]. Says whether any definition took it.
    pub fn report(&mut self, fact: Body<'_>) -> bool {
        self.out.emit(self.book, None, fact)
    }

    /// Passes on a whole plan, and how it differs from the last one that was given this way.
    pub(super) fn report_plan(&mut self, items: &[PlanItem], edit: PlanEdit) {
        self.out.plan_edit = Some(edit);
        self.report(Body::Plan(items));
        self.out.plan_edit = None;
    }

    /// Says which model is in use, if the event names one.
    pub(super) fn report_model(&mut self, name: Option<&str>) {
        if let Some(name) = name {
            self.report(Body::Model { name, context_window: None });
        }
    }

    /// Like [`report`](Self::report), for a node that goes if this message does.
    pub(super) fn report_in(&mut self, message_id: Option<&str>, fact: Body<'_>) {
        self.out.emit_as(self.book, None, message_id, fact);
    }

    pub(super) fn time(&self) -> Option<i64> {
        self.out.time
    }

    pub(super) fn set_place(&mut self, turn: Option<u64>, step: Option<u64>) {
        (self.out.turn, self.out.step) = (turn, step);
    }

    /// The turn and step of the current entry.
    pub(super) fn place(&self) -> (Option<u64>, Option<u64>) {
        self.out.place(self.book)
    }

    /// Hands the rest of this entry to another vocabulary.
    pub(super) fn set_voice(&mut self, voice: Voice) {
        self.voice = voice;
    }

    /// Where the row sorts, if it is in the chat.
    pub(super) fn anchor(&self, row: RowId) -> Option<u64> {
        self.out.sink.anchor(row)
    }

    /// Puts these rows in this order. `opening` is the prompt of the open turn.
    pub(super) fn reorder(&mut self, rows: &[RowId], opening: Option<RowId>) {
        self.out.sink.reorder(rows, opening);
    }
}

/// What a prompt means when the chat already holds one with its id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RepeatedPrompt {
    /// It is that prompt edited, sent again for another answer, or echoed on resuming.
    #[default]
    Rewind,
    /// It is another prompt. This is for a backend that gives them all one id.
    Append,
}
