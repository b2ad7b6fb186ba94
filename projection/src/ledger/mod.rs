//! The rules of a conversation. A vocabulary says what happened, and the ledger decides what follows
//! from it, so the same story gives the same nodes whoever tells it.
//!
//! A [`Ledger`] lasts for one entry. It changes the conversation and that entry's run, and tells a
//! [`Sink`] of each change. Each file here has the rules for one thing.

mod approvals;
mod aside;
mod calls;
mod charges;
mod claims;
mod custom;
mod edits;
mod ending;
mod history;
mod inputs;
mod lanes;
mod late;
mod meta;
mod notes;
mod overlaps;
mod ownership;
mod replies;
mod responses;
mod rows;
mod settled;
mod silence;
mod sink;
mod turns;
mod usage;
mod versions;

use std::cell::{Cell, RefCell, RefMut};

use serde::{Deserialize, Serialize};

pub(crate) use self::overlaps::{OpenRow, ResponseStart};
pub use self::{approvals::Question, ending::Ending};
pub(crate) use self::{
    claims::{Claim, MOST_RUNS},
    history::SUBAGENT_PROMPT,
    inputs::Prompt,
    replies::SubagentNews,
    sink::{Amendment, Reach, Sink},
};
use crate::{
    conversation::{Conversation, Order, VocabularyId},
    entry::{Fault, Origin, WriterId, WriterNames},
    event::{Body, Event, Format, PlanEdit, RowId},
    run::{Role, Run, Runs},
};

/// All that the ledger keeps from one entry to the next.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct LedgerState {
    pub conversation: Conversation,
    pub order: Order,
    pub runs: Runs,
    pub repeated_prompt: RepeatedPrompt,
}

/// The vocabularies, as far as the ledger needs them.
pub(crate) trait EndRun {
    /// Has the ledger's current vocabulary end the run, as a `run/end` asks.
    fn end_run(&self, ending: Ending, ledger: &mut Ledger<'_>);
}

/// What a [`Vocabulary`](crate::Vocabulary) tells of one event.
///
/// Any order of calls is allowed. An update whose start is missing shows with what is known, and the
/// end of a turn settles whatever it leaves open.
pub struct Ledger<'a> {
    conversation: &'a mut Conversation,
    pub(crate) runs: &'a mut Runs,
    log: &'a LogPlace<'a>,
    /// These two are in cells so that an event can borrow from the conversation.
    order: RefCell<&'a mut Order>,
    sink: RefCell<&'a mut dyn Sink>,
    vocabularies: &'a dyn EndRun,
    repeated_prompt: RepeatedPrompt,
    pub(crate) entry: EntryFacts,
}

/// Where in its log an entry is, and whose.
pub(crate) struct LogPlace<'a> {
    pub origin: Origin,
    pub position: u64,
    /// The number by which native events name it.
    pub seq: u64,
    pub writer: Option<WriterId>,
    pub names: &'a dyn WriterNames,
}

/// What is known of the current entry. It holds for all the events that are made of it.
#[derive(Default)]
pub(crate) struct EntryFacts {
    pub vocabulary: VocabularyId,
    /// The format of the messages that it is a part of.
    pub format: Option<Format>,
    writer: Option<WriterId>,
    pub time: Option<i64>,
    /// Its own turn and step, where it names them.
    pub turn: Option<u64>,
    pub step: Option<u64>,
    subagent: Option<Box<str>>,
    /// How a plan that it reports differs from the last one.
    pub plan_edit: Option<PlanEdit>,
    pub tense: Tense,
    /// It has the shape of its vocabulary, but is of a kind which that does not know.
    pub is_unclaimed: bool,
    /// It has shown some of an agent's work.
    has_output: Cell<bool>,
    /// It is a claim that has lost to an earlier one with its key.
    pub is_duplicate: bool,
    /// It has been refused, or another vocabulary, which it asked to end a run, has failed.
    pub fault: Option<Box<Fault>>,
}

/// Whether rows tell of something as it happens.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Tense {
    #[default]
    Live,
    /// They come from a list of messages, and belong to the latest prompt in it.
    Restated,
    /// They come from before that prompt, so they are part of no turn that this log has.
    Past,
}

impl<'a> Ledger<'a> {
    #[inline(always)]
    pub(crate) fn new(
        state: &'a mut LedgerState,
        sink: &'a mut dyn Sink,
        vocabularies: &'a dyn EndRun,
        log: &'a LogPlace<'a>,
    ) -> Self {
        let LedgerState { conversation, order, runs, repeated_prompt } = state;
        let (order, sink, repeated_prompt) = (order.into(), sink.into(), *repeated_prompt);
        let entry = EntryFacts::default();
        Self { conversation, runs, log, order, sink, vocabularies, repeated_prompt, entry }
    }

    /// Finds the entry's run, and says whether the entry reaches it.
    #[inline]
    pub(crate) fn route<'r>(
        &mut self,
        writer: Option<WriterId>,
        role: impl Fn() -> Role<'r>,
        is_token: impl Fn() -> bool,
    ) -> bool {
        self.entry.writer = writer;
        let is_routed = self.runs.route(writer, &role);
        if is_routed && self.run().exchange != self.conversation.exchange {
            self.hear_of_others_prompt(matches!(role(), Role::Start(_)) || is_token());
        }
        is_routed
    }

    #[inline]
    fn run(&self) -> &Run {
        &self.runs.current
    }

    /// The count of events before this one. It makes an id for a thing that has none.
    pub fn position(&self) -> u64 {
        self.log.position
    }

    /// Gives the event's timestamp, in Unix milliseconds. Call it first.
    pub fn set_time(&mut self, time: Option<i64>) {
        self.entry.time = time;
    }

    /// Says which subagent does what is told next, or with `None`, that the main agent does.
    pub fn set_subagent(&mut self, id: Option<&str>) {
        self.entry.subagent = id.map(Into::into);
    }

    pub(crate) fn is_subagent(&self) -> bool {
        self.entry.subagent.is_some()
    }

    /// Passes on a fact that needs no account kept of it, such as [`Body::Title`] or
    /// [`Body::State`]. Says whether any definition took it.
    pub fn report(&mut self, fact: Body<'_>) -> bool {
        self.emit(None, None, fact)
    }

    /// Like [`report`](Self::report), for a node that goes if this message does.
    pub(crate) fn report_in(&mut self, message_id: Option<&str>, fact: Body<'_>) {
        self.emit(None, message_id, fact);
    }

    /// The turn and step of the current entry.
    #[inline]
    pub(crate) fn place(&self) -> (Option<u64>, Option<u64>) {
        let run = self.run();
        let named = self.entry.turn.filter(|_| !run.id.is_side && !run.turn.is_renumbered);
        (named.or(run.shown_number()), self.entry.step.or(run.turn.step))
    }

    /// Emits an event about a row, unless that is gone. `body` is given the id of its node.
    #[inline]
    fn tell<'s>(&'s self, row: RowId, body: impl FnOnce(&'s str) -> Body<'s>) {
        if let Some(held) = self.row(row) {
            self.emit(Some(row), held.message.as_deref(), body(&held.id));
        }
    }

    #[inline]
    fn emit(&self, row: Option<RowId>, message_id: Option<&str>, body: Body<'_>) -> bool {
        let (run, (turn, step)) = (self.run(), self.place());
        let turn_id = run.shown_turn();
        let is_prompt = matches!(body, Body::Input { source: None, .. });
        let is_start = matches!(body, Body::TurnStart | Body::TurnResumed);
        let event = Event {
            body,
            position: self.log.position,
            time: self.entry.time,
            turn,
            step,
            subagent: self.entry.subagent.as_deref(),
            message_id,
            origin: &self.log.origin,
            row,
            lane: run.name.as_deref().filter(|_| turn_id.is_some() && !is_prompt),
            writer: if is_start { self.log.names.name(run.writer) } else { None },
            turn_id,
            has_company: self.runs.others.iter().any(|other| other.parent.is_none()),
            log_bytes: self.conversation.log_bytes,
            plan_edit: self.entry.plan_edit.as_ref(),
        };
        let is_taken = self.sink.borrow_mut().take(&event, self.runs, &mut self.order());
        if is_taken && run.silence.is_broken_by(&event) {
            self.entry.has_output.set(true);
        }
        is_taken
    }

    fn amend(&self, amendment: Amendment<'_>) {
        self.sink.borrow_mut().amend(amendment, &mut self.order());
    }

    fn order(&self) -> RefMut<'_, &'a mut Order> {
        self.order.borrow_mut()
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
