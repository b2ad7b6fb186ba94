//! Which writer a run belongs to. A worker that was stopped may write on for a while, and once its
//! run has been replaced, that must not land in the next one.

use xxhash_rust::xxh3::xxh3_64;

use crate::{
    entry::WriterId,
    event::TurnOutcome,
    formats::ledger::{
        Ledger,
        book::writers::Standing,
        ending::{Ending, is_cut_short},
    },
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
        self.book.turns.writers.owners.extend(joins);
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
            (self.book.turns.tail, self.book.replies.open_from) = (None, self.next_row());
        }
        is_all
    }

    pub(super) fn note_ending(&mut self) {
        if let Some(writer) = self.writer.filter(|_| self.is_own_run()) {
            self.book.turns.writers.standing(writer).has_ended = true;
        }
    }

    /// Takes `run/claim`: the session is now the current writer's, until its `run/end`.
    pub(in crate::formats) fn claim_run(&mut self) {
        self.end_any_run(Ending::new(TurnOutcome::Interrupted), None);
        self.book.turns.writers.claimant = self.writer;
        self.book.replies.open_from = self.next_row();
    }

    /// Silences another writer that has claimed the session, and gives it.
    pub(in crate::formats) fn call_off_claim(&mut self) -> Option<WriterId> {
        let writers = &mut self.book.turns.writers;
        let claimant = writers.claimant.take_if(|claimant| Some(*claimant) != self.writer)?;
        writers.standing(claimant).is_called_off = true;
        Some(claimant)
    }

    /// A `run/end` for whichever run is open, or claimed and about to be.
    pub(in crate::formats) fn end_any_run(&mut self, ending: Ending, number: Option<u64>) {
        let is_stop = is_cut_short(ending.outcome) && number.is_none();
        let stopped = is_stop.then(|| self.call_off_claim()).flatten();
        self.release_claim();
        let owners = &self.book.turns.writers.owners;
        if stopped.is_some_and(|writer| !owners.contains(&writer)) && !self.is_turn_open() {
            self.end_unbegun_run(ending);
            // That was the stopped writer's run, and not this one's.
            self.book.turns.writers.owners.clear();
        } else {
            self.request_end(ending, number);
        }
    }

    /// A `run/end` for the current writer's run and no other. If the writer never got to begin one,
    /// its failure, or the replies that it wrote outside any turn, still get an ending.
    pub(in crate::formats) fn end_own_run(&mut self, ending: Ending) {
        self.release_claim();
        let turns = &self.book.turns;
        let is_worth_showing = is_cut_short(ending.outcome) || turns.last_output > turns.footer;
        if self.is_own_run() || self.writer.is_none() {
            self.request_end(ending, None);
        } else if is_worth_showing && !self.is_turn_open() {
            self.end_unbegun_run(ending);
        }
    }

    fn release_claim(&mut self) {
        self.book.turns.writers.claimant.take_if(|claimant| Some(*claimant) == self.writer);
    }

    fn end_unbegun_run(&mut self, ending: Ending) {
        self.start_turn();
        self.close_turn(ending);
    }
}
