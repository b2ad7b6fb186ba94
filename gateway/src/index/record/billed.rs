//! Which of a session's charges have been announced.
//!
//! A charge is news if its entry comes after that of the last one. A late entry or a failover can change
//! those before it, so their sum is kept too, and any difference in it is announced as a correction.

use std::collections::BTreeMap;

use foldgate_projection::event::{Tokens, TurnOutcome};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::announcement::Announcement;
use crate::{log::EntryId, session_id::SessionId};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Billed {
    /// The last entry that had a charge.
    through: EntryId,
    /// The sum of the charges that have been dealt with, and the first entry of the log that had them.
    /// A log that has been trimmed or made again has another, so what it lacks is not given back.
    sum: Option<(Tokens, EntryId)>,
    corrections: u64,
    definitions: u64,
}

pub struct Charge<'a> {
    pub turn: Option<u64>,
    pub model: Option<&'a str>,
    pub tokens: Tokens,
    pub position: u64,
    pub entry: EntryId,
}

/// All that a fold has charged.
pub struct Account<'a> {
    pub session: &'a SessionId,
    pub charges: Vec<Charge<'a>>,
    pub first: EntryId,
    pub last: EntryId,
    pub position: u64,
    /// No entries wait behind a hole.
    pub is_whole: bool,
    pub definitions: u64,
}

impl Billed {
    /// What follows this, which was made when the log ended with `old_last`. It adds what is new to `news`.
    pub fn after(
        mut self,
        old_last: Option<EntryId>,
        account: &Account<'_>,
        is_recent: impl Fn(EntryId) -> bool,
        news: &mut Vec<Announcement>,
    ) -> Self {
        let Account { session, ref charges, first, last, position, is_whole, definitions } =
            *account;
        if self.definitions != definitions {
            // Other definitions may find other charges in entries that were dealt with long ago.
            (self.through, self.sum) = (self.through.max(old_last.unwrap_or_default()), None);
        }
        let known = self.sum.filter(|(_, since)| *since == first).map(|(sum, _)| sum);
        if known.is_none() && last < self.through {
            // It is another log, whose ids have begun again.
            self.through = EntryId::START;
        }
        let is_new = |charge: &&Charge<'_>| {
            charge.entry > self.through
                && (old_last.is_some_and(|it| it < charge.entry) || is_recent(charge.entry))
        };
        let mut counts = BTreeMap::new();
        let mut fresh: Vec<_> = (charges.iter().filter(is_new))
            .map(|it| {
                let count = counts.entry((it.entry.millis, it.entry.counter));
                announce(session, it, *count.and_modify(|nth| *nth += 1).or_insert(0))
            })
            .collect();
        let announced =
            known.map(|sum| sum + charges.iter().filter(is_new).map(|it| it.tokens).sum());
        let sum = charges.iter().map(|it| it.tokens).sum();
        if let Some(announced) = announced.filter(|it| is_whole && *it != sum) {
            self.corrections += 1;
            let tokens = sum - announced;
            let correction = Charge { turn: None, model: None, tokens, position, entry: last };
            // Counted from the other end, so that it never has the receipt of a charge.
            fresh.push(announce(session, &correction, !self.corrections));
        }
        join(news, fresh);
        Self {
            through: charges.iter().map(|it| it.entry).fold(self.through, EntryId::max),
            sum: if is_whole { Some(sum) } else { announced }.map(|sum| (sum, first)),
            corrections: self.corrections,
            definitions,
        }
    }
}

/// `nth` tells it from the others at its entry.
fn announce(session: &SessionId, charge: &Charge<'_>, nth: u64) -> Announcement {
    let Charge { turn, model, tokens, position, entry } = *charge;
    // With a producer's own ids, a session that is begun again has the same entries, but other counts.
    let hash = xxh3_64(format!("{nth} {}", tokens.to_json()).as_bytes());
    let receipt = format!("{}/{entry}/{hash:016x}", session.as_str());
    Announcement {
        session: session.clone(),
        change: "usage",
        turn,
        position,
        entry,
        // Consumers that know no such change keep quiet about a turn with this outcome.
        outcome: Some(TurnOutcome::Interrupted),
        model: model.map(Into::into),
        usage: (!tokens.is_empty()).then_some((tokens, receipt)),
    }
}

/// Gives each change its turn's last charge at that event. The others are entries of their own.
fn join(changes: &mut Vec<Announcement>, mut charges: Vec<Announcement>) {
    let place = |it: &Announcement| (it.entry, it.position, it.turn);
    let mut last: BTreeMap<_, _> = charges.iter().map(place).zip(0..).collect();
    for change in &mut *changes {
        if let Some(charge) = last.remove(&place(change)).and_then(|at: usize| charges.get_mut(at))
        {
            (change.model, change.usage) = (charge.model.take(), charge.usage.take());
        }
    }
    changes.extend(charges.into_iter().filter(|it| it.usage.is_some()));
    changes.sort_by_key(|it| it.position);
}
