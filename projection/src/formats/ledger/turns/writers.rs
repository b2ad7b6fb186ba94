//! Which writer a run belongs to. A worker that was stopped may write on for a while, and once its
//! run has been replaced, that must not land in the next one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Ending, is_cut_short};
use crate::{entry::WriterId, formats::ledger::Ledger};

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

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Standing {
    is_replaced: bool,
    /// It was stopped before its run began, so not even a start brings it back.
    is_called_off: bool,
    /// The writer itself has ended its latest run.
    has_ended: bool,
    /// A hash of the message that its latest start named.
    message: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Writers {
    /// By id.
    standings: Vec<Standing>,
    /// Those whose run is the latest. There are two if one marks the turn and another fills it.
    owners: Vec<WriterId>,
    /// Those that are about to begin a run, each with the count of runs when it said so.
    claims: BTreeMap<WriterId, u64>,
}

impl Writers {
    fn standing(&mut self, writer: WriterId) -> &mut Standing {
        if self.standings.len() <= writer.0 {
            self.standings.resize_with(writer.0 + 1, Standing::default);
        }
        &mut self.standings[writer.0]
    }
}

impl Ledger<'_> {
    /// Says whose the entry is, and learns whether it may show.
    pub(in crate::formats) fn admit(&mut self, writer: WriterId, role: Role<'_>) -> bool {
        self.writer = Some(writer);
        let standing = self.book.turns.writers.standing(writer);
        match role {
            Role::Aside => return true,
            _ if standing.is_called_off => return false,
            Role::Output => {}
            Role::Ending => standing.has_ended = true,
            Role::Opening => *standing = Standing::default(),
            Role::Start(message) => {
                let message = message.map(|id| xxh3_64(id.as_bytes())).or(standing.message);
                if !standing.is_replaced || standing.has_ended || message != standing.message {
                    *standing = Standing { message, ..Standing::default() };
                }
            }
        }
        !standing.is_replaced
    }

    /// Whether the latest run belongs to a writer, and the current entry is not that writer's.
    pub(in crate::formats) fn is_others_run(&self) -> bool {
        !self.book.turns.writers.owners.is_empty() && !self.is_own_run()
    }

    fn is_own_run(&self) -> bool {
        self.writer.is_some_and(|writer| self.book.turns.writers.owners.contains(&writer))
    }

    /// Makes the latest run the current writer's too.
    pub(in crate::formats) fn join_run(&mut self) {
        let joins = self.writer.filter(|_| !self.is_own_run());
        let writers = &mut self.book.turns.writers;
        writers.owners.extend(joins);
        writers.claims.retain(|writer, _| Some(*writer) != self.writer);
    }

    /// From now on, what the other writers of the latest run add to it shows nothing. Says whether
    /// that is all of its writers, since nothing else then has to be done about their late events.
    pub(in crate::formats) fn replace_writers(&mut self) -> bool {
        let (is_all, current) = (self.is_others_run(), self.writer);
        let writers = &mut self.book.turns.writers;
        for owner in std::mem::take(&mut writers.owners) {
            if Some(owner) == current {
                writers.owners.push(owner);
            } else {
                writers.standing(owner).is_replaced = true;
            }
        }
        if is_all {
            self.book.turns.tail = None;
        }
        is_all
    }

    pub(super) fn note_ending(&mut self) {
        if let Some(writer) = self.writer.filter(|_| self.is_own_run()) {
            self.book.turns.writers.standing(writer).has_ended = true;
        }
    }

    /// Takes `run/claim`: the current writer is about to begin a run.
    pub(in crate::formats) fn claim_run(&mut self) {
        let runs = self.runs();
        self.book.turns.writers.claims.extend(self.writer.map(|writer| (writer, runs)));
    }

    /// Calls off the runs that other writers have claimed and not begun, which could otherwise start
    /// late and replace the next one. Says whether any was claimed since the latest run began.
    pub(in crate::formats) fn call_off_claims(&mut self) -> bool {
        let (runs, writers) = (self.runs(), &mut self.book.turns.writers);
        let is_others = |writer: &WriterId, _: &mut u64| Some(*writer) != self.writer;
        let claims: Vec<_> = writers.claims.extract_if(.., is_others).collect();
        claims.iter().for_each(|(writer, _)| writers.standing(*writer).is_called_off = true);
        claims.iter().any(|(_, claimed_at)| *claimed_at == runs)
    }

    /// A `run/end` for whichever run is open, or about to be.
    pub(in crate::formats) fn end_any_run(&mut self, ending: Ending, number: Option<u64>) {
        let is_stop = is_cut_short(ending.outcome) && number.is_none();
        if is_stop && self.call_off_claims() && !self.is_turn_open() {
            self.end_unbegun_run(ending);
        } else {
            self.request_end(ending, number);
        }
    }

    /// A `run/end` for the current writer's run and no other. If the writer never got to begin one,
    /// its failure, or the replies that it wrote outside any turn, still get an ending.
    pub(in crate::formats) fn end_own_run(&mut self, ending: Ending) {
        let turns = &mut self.book.turns;
        turns.writers.claims.retain(|writer, _| Some(*writer) != self.writer);
        let is_worth_showing = is_cut_short(ending.outcome) || turns.last_output > turns.footer;
        if self.is_own_run() || self.writer.is_none() {
            self.request_end(ending, None);
        } else if is_worth_showing && !self.is_turn_open() {
            self.end_unbegun_run(ending);
        }
    }

    fn end_unbegun_run(&mut self, ending: Ending) {
        self.start_turn();
        self.close_turn(ending);
    }
}
