//! Which run gets an entry: its writer's. An entry whose writer has none, or that names no writer,
//! goes to the main run.
//!
//! A run that another writer takes over gets a new id. So a worker that writes on after that reaches
//! a run which is gone, and cannot land in the next one.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Run, keys::Keys};
use crate::{
    conversation::RunId,
    entry::WriterId,
    event::{Tokens, TurnOutcome},
};

/// What an event is to a run. It decides whether the event shows if its writer's run has been
/// replaced: by another writer's, by a rewind, or by a `run/end` from outside.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Role<'a> {
    /// Part of a run. It shows nothing.
    Output,
    /// The end of a run. It shows nothing.
    Ending,
    /// A start that may also come within a run. The writer's events show again from here if it had
    /// ended its last run, or if this names another message.
    Start(Option<&'a str>),
    /// A prompt, or a start that always begins a run. The writer's events show again from here.
    Opening,
    /// No part of any run, as a title is. It shows.
    Aside,
}

/// The runs of a session. There is always a main run, and most sessions have no other.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Runs {
    /// The run of the entry that is being folded, or of the last one.
    pub current: Run,
    pub others: Vec<Run>,
    pub keys: Keys,
    /// By id.
    pub(super) writers: Vec<Writer>,
    pub(super) count: u32,
    /// The fold takes these after each event.
    #[serde(skip)]
    pub due: Vec<Due>,
}

/// Tokens of one model that are to be charged.
pub(crate) struct Due {
    pub turn: Option<u64>,
    pub model: Option<Box<str>>,
    pub tokens: Tokens,
    pub outcome: Option<TurnOutcome>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Writer {
    /// The run whose turn it has begun or joined.
    pub run: Option<RunId>,
    /// It had claimed its run and was stopped, so not even a start brings it back.
    pub is_called_off: bool,
    /// Its claim lost to an earlier one with the same key. Nothing of it shows.
    pub is_duplicate: bool,
    /// The writer itself has ended its latest turn.
    pub has_ended: bool,
    /// A hash of the message that its latest start named.
    message: Option<u64>,
}

impl Runs {
    /// Makes the entry's run the current one, and says whether the entry reaches it.
    #[inline]
    pub fn route<'r>(&mut self, writer: Option<WriterId>, role: impl FnOnce() -> Role<'r>) -> bool {
        if !self.others.is_empty() {
            let own = self.all().find(|run| run.id.is_side && run.writer == writer);
            self.switch_to(own.map_or(RunId::MAIN, |run| run.id));
        }
        let Some(writer) = writer else { return true };
        let (id, writer) = (self.current.id, self.writer(writer));
        let live = writer.run.filter(|joined| *joined == id);
        match role() {
            _ if writer.is_duplicate => return false,
            Role::Aside => return true,
            _ if writer.is_called_off => return false,
            Role::Output => {}
            Role::Ending => writer.has_ended = true,
            Role::Opening => *writer = Writer { run: live, ..Writer::default() },
            Role::Start(message) => {
                let message = message.map(|id| xxh3_64(id.as_bytes())).or(writer.message);
                if writer.run == live || writer.has_ended || message != writer.message {
                    *writer = Writer { run: live, message, ..Writer::default() };
                }
            }
        }
        writer.run == live
    }

    pub fn all(&self) -> impl Iterator<Item = &Run> {
        [&self.current].into_iter().chain(&self.others)
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Run> {
        [&mut self.current].into_iter().chain(&mut self.others)
    }

    pub fn get(&self, id: RunId) -> Option<&Run> {
        self.all().find(|run| run.id.is_same(id))
    }

    #[inline]
    pub fn get_mut(&mut self, id: RunId) -> Option<&mut Run> {
        self.all_mut().find(|run| run.id.is_same(id))
    }

    /// The run that answers for what a run has left open: itself or, once it is gone, the main one.
    pub fn heir_of(&self, id: RunId) -> RunId {
        self.get(id).map_or(RunId::MAIN, |run| run.id)
    }

    /// Says whether that run is still there.
    pub fn switch_to(&mut self, id: RunId) -> bool {
        if let Some(other) = self.others.iter_mut().find(|run| run.id.is_same(id)) {
            std::mem::swap(&mut self.current, other);
        }
        self.current.id.is_same(id)
    }

    /// The chosen runs, in the order in which their turns began.
    pub fn chosen(&self, is_chosen: impl Fn(&Run) -> bool) -> Vec<RunId> {
        let mut runs: Vec<_> = self.all().filter(|run| is_chosen(run)).collect();
        runs.sort_by_key(|run| (!run.has_begun, run.turn.id, run.id.count));
        runs.into_iter().map(|run| run.id).collect()
    }

    /// Adds a run beside the main one, or a lane, and makes it the current one.
    pub fn add(&mut self, parent: Option<RunId>) {
        let run = Run { id: self.next_id(true), parent, ..Run::default() };
        self.others.push(std::mem::replace(&mut self.current, run));
    }

    /// Drops the runs that have nothing more to do, and makes the main one the current one.
    pub fn tidy(&mut self) {
        self.switch_to(RunId::MAIN);
        for run in self.others.extract_if(.., |run| run.is_over() && run.open.is_empty()) {
            // Its writer has not become one of those that write to the main run.
            if let Some(writer) = run.writer.and_then(|writer| self.writers.get_mut(writer.0)) {
                writer.run.get_or_insert(run.id);
            }
        }
    }

    pub fn writer(&mut self, writer: WriterId) -> &mut Writer {
        if self.writers.len() <= writer.0 {
            self.writers.resize_with(writer.0 + 1, Writer::default);
        }
        &mut self.writers[writer.0]
    }

    pub fn has_joined(&self, writer: Option<WriterId>) -> bool {
        writer.and_then(|writer| self.writers.get(writer.0)?.run) == Some(self.current.id)
    }

    pub fn join(&mut self, writer: Option<WriterId>) {
        if let Some(id) = writer.filter(|_| !self.has_joined(writer)) {
            self.writer(id).run = Some(self.current.id);
            self.current.writers += 1;
        }
    }

    /// Gives the main run a new id, which leaves behind all its writers but this one. Any other run has
    /// one writer for life.
    pub fn take_over(&mut self, writer: Option<WriterId>) {
        if self.current.id.is_side {
            return;
        }
        let stays = self.has_joined(writer);
        if !stays && self.current.writers > 0 {
            // Their names now tell their late events from the rest.
            self.current.closed.end(None);
        }
        (self.current.id, self.current.writers) = (self.next_id(false), 0);
        self.join(writer.filter(|_| stays));
    }

    fn next_id(&mut self, is_side: bool) -> RunId {
        self.count = self.count.wrapping_add(1);
        RunId { count: self.count, is_side }
    }
}
