//! Which of a session's charges have been announced, and the entries that the others go on.
//!
//! A charge is news if its entry comes after that of the last one. A late entry or a failover can change
//! those before it, so their sum is kept too, and any difference in it is announced as a correction.

use std::collections::{BTreeMap, BTreeSet};

use foldgate_projection::{
    driver::Charge,
    event::{Tokens, TurnOutcome},
};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    announcement::{Announcement, Bill},
    seen::{FoldedLog, RecordContext, entry_of},
};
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

impl Billed {
    /// What follows this, which was made when the log ended with `old_last`. It adds what is new to `news`.
    pub fn after(
        mut self,
        old_last: Option<EntryId>,
        seen: &FoldedLog,
        context: RecordContext,
        news: &mut Vec<Announcement>,
    ) -> Self {
        let FoldedLog { session, fold, last, .. } = *seen;
        let first = fold.charged_since().map_or(EntryId::START, entry_of);
        if self.definitions != context.definitions {
            // Other definitions may find other charges in entries that were dealt with long ago.
            (self.through, self.sum) = (self.through.max(old_last.unwrap_or_default()), None);
        }
        let known = self.sum.filter(|(_, since)| *since == first).map(|(sum, _)| sum);
        if known.is_none() && last < self.through {
            // It is another log, whose ids have begun again.
            self.through = EntryId::START;
        }
        let (mut fresh, mut sum, mut through) = (Vec::new(), Tokens::default(), self.through);
        for charge in fold.charges() {
            let entry = entry_of(charge.origin);
            let is_unread = old_last.is_some_and(|it| it < entry);
            if entry > self.through && (is_unread || context.is_recent(entry, entry == last)) {
                fresh.push(charge);
            }
            (sum, through) = (sum + charge.tokens, through.max(entry));
        }
        add_to_changes(news, session, &fresh);

        let announced = known.map(|sum| sum + fresh.iter().map(|it| it.tokens).sum());
        // While entries wait behind a hole, the fold lacks charges that it will have again.
        let is_whole = fold.waiting_since().is_none();
        if let Some(announced) = announced.filter(|it| is_whole && *it != sum) {
            self.corrections += 1;
            let tokens = sum - announced;
            // Counted from the other end, so that it never has the receipt of a charge.
            let mut bill = Bill::new(receipt(session, last, !self.corrections, tokens));
            bill.add(None, tokens);
            let correction = tokens_alone(session, None, fold.position(), last);
            news.push(Announcement { bill: Some(bill), ..correction });
        }
        let sum = if is_whole { Some(sum) } else { announced }.map(|sum| (sum, first));
        Self { through, sum, definitions: context.definitions, ..self }
    }
}

/// Puts each charge on the latest of its turn's changes that is no later than it. One with none begins
/// an entry of its own.
///
/// An entry has the receipt of its first charge. If a failover takes entries back, the keeper reads at least
/// as much at once as it did before. It may then join what was apart, but gives no receipt that is new.
/// For that, even charges that cancel out are announced.
fn add_to_changes(news: &mut Vec<Announcement>, session: &SessionId, charges: &[&Charge]) {
    let changes = news.len();
    let mut places: BTreeMap<_, _> =
        news.iter().map(|it| (it.turn, it.position)).zip(0..).collect();
    let mut finishes: BTreeSet<_> =
        news.iter().filter(|it| it.change == "finished").map(|it| it.entry).collect();
    let mut counts = BTreeMap::new();
    for &&Charge { turn, ref model, tokens, outcome, position, origin, .. } in charges {
        let (entry, place) = (entry_of(origin), (turn, position));
        let latest = places.range((turn, 0)..=place).next_back().map(|(_, at)| *at);
        // A turn that the next cuts short has no milestone. It must not pass for a repeat of one either.
        let is_cut_short = matches!(outcome, Some(TurnOutcome::Aborted | TurnOutcome::Interrupted))
            && !places.contains_key(&place)
            && finishes.insert(entry);
        let at = latest.filter(|_| !is_cut_short).unwrap_or_else(|| {
            let own = tokens_alone(session, turn, position, entry);
            news.push(if is_cut_short {
                Announcement { change: "finished", outcome, ..own }
            } else {
                own
            });
            places.insert(place, news.len() - 1);
            news.len() - 1
        });
        let nth = *counts.entry(entry.without_era()).and_modify(|nth| *nth += 1).or_insert(0);
        let change = &mut news[at];
        // The last charge is the one with the footer's model.
        change.model.clone_from(model);
        if !tokens.is_empty() {
            let new = || Bill::new(receipt(session, entry, nth, tokens));
            change.bill.get_or_insert_with(new).add(model.as_deref(), tokens);
        }
    }
    let others = news.split_off(changes);
    news.extend(others.into_iter().filter(|it| it.bill.is_some()));
    news.sort_by_key(|it| it.position);
}

fn tokens_alone(
    session: &SessionId,
    turn: Option<u64>,
    position: u64,
    entry: EntryId,
) -> Announcement {
    Announcement {
        session: session.clone(),
        change: "usage",
        turn,
        position,
        entry,
        // The push recipe of 0.2 fails on a change that it doesn't know, unless it has such an outcome.
        outcome: Some(TurnOutcome::Interrupted),
        model: None,
        bill: None,
    }
}

/// `nth` tells a charge from the others at its entry.
fn receipt(session: &SessionId, entry: EntryId, nth: u64, tokens: Tokens) -> String {
    // With a producer's own ids, a session that is begun again has the same entries, but other counts.
    let hash = xxh3_64(format!("{nth} {}", tokens.to_json()).as_bytes());
    format!("{}/{entry}/{hash:016x}", session.as_str())
}
