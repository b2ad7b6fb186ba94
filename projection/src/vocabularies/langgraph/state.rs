//! What is remembered of a run, and how its turns begin and end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{reply::Reply, subagents::Subagents};
use crate::{
    conversation::history::MADE_UP,
    event::{RowId, TurnOutcome},
    ledger::{Ending, Ledger},
    vocabularies::losses::Losses,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::vocabularies) struct State {
    /// The replies that stream, and the latest that a graph's state has yet to list.
    pub(super) replies: Vec<Reply>,
    /// By the hash of a message's id. The ledger does not know a prompt by the id that only the graph has
    /// for it, nor any message that has been discarded.
    seen: BTreeMap<u64, Seen>,
    /// The latest prompt that was logged apart, and has been found among the graph's messages.
    pub(super) matched: Option<RowId>,
    /// What each running call has written so far.
    pub(super) outputs: BTreeMap<RowId, String>,
    pub(super) subagents: Subagents,
    /// How the turn's latest reply ended, unless that was as usual.
    pub(super) outcome: Option<TurnOutcome>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Seen {
    /// Its first row or, for a result, its call.
    pub row: RowId,
    /// Of the message as it was last given whole, or 0.
    pub digest: u64,
}

/// What the chat has of a message.
#[derive(Clone, Copy)]
pub(super) enum Standing {
    New,
    Held(Seen),
    /// It has been taken out, and must not come back.
    Gone,
}

impl State {
    pub(super) fn remember(&mut self, id: Option<&str>, row: RowId, digest: u64) {
        self.seen.extend(id.map(|id| (xxh3_64(id.as_bytes()), Seen { row, digest })));
    }

    /// The rows from `first_new` on are of the list that is being read, so no history has named them.
    pub(super) fn standing(
        &self,
        id: Option<&str>,
        first_new: RowId,
        ledger: &Ledger<'_>,
    ) -> Standing {
        let Some(id) = id else { return Standing::New };
        let seen = self.seen.get(&xxh3_64(id.as_bytes())).copied();
        let made_up =
            id.strip_prefix(MADE_UP).and_then(|rest| rest.split(':').next()?.parse().ok());
        let made_up = made_up.map(RowId).filter(|row| *row < first_new);
        let is_there = |row: &RowId| ledger.row(*row).is_some();
        let by_id = || ledger.rows_of(id).next().map(|(row, _)| row).or(made_up.filter(is_there));
        match seen
            .filter(|it| is_there(&it.row))
            .or_else(|| Some(Seen { row: by_id()?, digest: 0 }))
        {
            _ if ledger.is_deleted(id) => Standing::Gone,
            Some(held) => Standing::Held(held),
            None if seen.is_some() || made_up.is_some() || ledger.is_set_aside(id) => {
                Standing::Gone
            }
            None => Standing::New,
        }
    }

    /// Makes sure of a turn, for something new that the graph has done.
    pub(super) fn begin(&mut self, ledger: &mut Ledger<'_>) {
        if !ledger.is_turn_open() {
            // The worker of the last turn may yet write more of a reply that was cut off.
            self.replies.retain(|reply| !reply.has_ended && reply.turn == ledger.turn_id());
            (self.outputs, self.outcome) = (BTreeMap::new(), None);
            ledger.start_unmarked_turn();
            ledger.presume_answers();
        }
        ledger.join_run();
        // A reply's id tells whether it is late, so the ledger need not judge by the vocabulary.
        ledger.runs.current.closed.unfinished = None;
    }

    /// The same for a mere sign of life, which after a stop is the stopped worker's.
    pub(super) fn go_on(&mut self, ledger: &mut Ledger<'_>) {
        if !ledger.runs.current.closed.is_stopped() {
            self.begin(ledger);
        }
    }

    pub(super) fn end(&mut self, mut ending: Ending, ledger: &mut Ledger<'_>) {
        for at in 0..self.replies.len() {
            if ending.hands_over {
                self.end_reply(at, ledger);
            } else if self.replies[at].is_current(ledger) {
                self.replies[at].save(ledger);
            }
        }
        ledger.set_subagent(None);
        self.replies.retain(|reply| !reply.has_ended);
        self.outputs.clear();
        let is_waiting = ending.hands_over && ledger.runs.current.open.has_approvals();
        self.subagents.pause(is_waiting, ledger);
        if ending.outcome == TurnOutcome::Completed && !is_waiting {
            ending.outcome = self.outcome.take().unwrap_or(TurnOutcome::Completed);
            settle_passed_calls(ledger);
        }
        ledger.end_turn(ending);
    }

    pub(super) fn forget(&mut self, losses: &Losses<'_>) {
        self.replies.retain(|reply| !losses.touch(reply.turn, reply.rows.id.as_deref()));
        self.outputs.retain(|row, _| losses.is_kept(*row));
        self.seen.values_mut().for_each(|seen| seen.digest = 0);
    }
}

/// A call may only be the way in which a model gives structured output, and then gets no result. If the
/// graph has gone on to another reply, nobody waits for one.
fn settle_passed_calls(ledger: &mut Ledger<'_>) {
    let run = &ledger.runs.current;
    let Some((last, reply)) = run.last_reply.and_then(|row| Some((row, ledger.row(row)?))) else {
        return;
    };
    let is_apart =
        |call: &RowId| ledger.row(*call).is_some_and(|call| call.message != reply.message);
    let passed: Vec<_> = run.open.calls.range(..last).copied().filter(is_apart).collect();
    passed.into_iter().for_each(|row| ledger.presume_result(row));
}
