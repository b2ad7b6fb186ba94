//! Where the events of ADK's session are in the conversation. A rewind names them by invocation, a
//! compaction by time, and the stored session repeats them all.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::wire::{Compaction, Event};
use crate::{
    conversation::history::{Replaces, Span, Unshown},
    event::{Body, RowId},
    ledger::Ledger,
    vocabularies::gemini::{Part, given},
};

/// Ids are kept as hashes, and times in microseconds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Session {
    /// The whole events so far. Many have no row to be known by.
    seen: BTreeSet<u64>,
    /// The first row of each invocation, and the time of its first event in this log.
    invocations: BTreeMap<u64, (RowId, u64)>,
    /// The first and the last entry of each event that has content, by its time.
    entries: BTreeMap<u64, (u64, u64)>,
}

impl Session {
    /// Notes a whole event, and says whether it is new. `has_streamed` says that rows with its id are its own.
    pub fn admit(&mut self, event: &Event<'_>, has_streamed: bool, ledger: &Ledger<'_>) -> bool {
        let Some(id) = given(&event.id) else { return true };
        let is_shown =
            !has_streamed && (ledger.rows_of(id).next().is_some() || ledger.is_deleted(id));
        // The prompt of a run that has streamed, which its backend has logged in some other way.
        let invocation = self.invocations.get(&hash(&event.invocation_id));
        let is_passed =
            |(_, began): &(RowId, u64)| micros(event.timestamp).is_some_and(|it| it < *began);
        let is_old_prompt = event.is_persons() && invocation.is_some_and(is_passed);
        self.seen.insert(hash(id)) && !is_shown && !is_old_prompt
    }

    /// Notes an event that must not show, now or when it is repeated.
    pub fn pass_over(&mut self, event: &Event<'_>) {
        self.seen.extend(given(&event.id).filter(|_| !event.is_partial()).map(hash));
    }

    pub fn has_seen(&self, event: &Event<'_>) -> bool {
        given(&event.id).is_some_and(|id| self.seen.contains(&hash(id)))
    }

    /// Notes an event's invocation. That begins at its prompt, which may have been logged before it.
    pub fn begin(&mut self, event: &Event<'_>, ledger: &Ledger<'_>) {
        self.invocations.entry(hash(&event.invocation_id)).or_insert_with(|| {
            let first = ledger.unanswered_prompt().unwrap_or(ledger.next_row());
            (first, micros(event.timestamp).unwrap_or_default())
        });
    }

    /// Notes that an event's content has been logged in the entries from `first` to the current one.
    pub fn place(&mut self, event: &Event<'_>, first: u64, ledger: &Ledger<'_>) {
        if let Some(time) = micros(event.timestamp) {
            self.entries.entry(time).or_insert((first, 0)).1 = ledger.seq();
        }
    }

    pub fn rewind(&self, invocation_id: &str, ledger: &mut Ledger<'_>) {
        match self.invocations.get(&hash(invocation_id)) {
            Some((first, _)) => ledger.rewind_since(*first),
            None => {
                let text = "The agent went back to a point that this log does not have.";
                ledger.report(Body::Advisory { text });
            }
        }
    }

    /// Shows a summary, and gives it to the model in place of the events that it covers.
    pub fn compact(&self, id: Option<&str>, compaction: &Compaction<'_>, ledger: &mut Ledger<'_>) {
        let parts = compaction.compacted_content.iter().flat_map(|content| content.parts());
        let summary: &String = &parts.filter(|part| !part.is_thought()).map(Part::words).collect();
        let node = &ledger.position().to_string();
        ledger.report_in(id, Body::Compaction { id: node, summary, amends: false, injected: true });
        let span = self.span(compaction).filter(|_| !summary.trim().is_empty());
        if let Some(span) = span {
            let summary = Unshown { is_injected: true, text: summary.into(), ..Unshown::default() };
            ledger.add_unshown((id, None), summary, None, Some(Replaces::Span(span)));
        }
    }

    fn span(&self, compaction: &Compaction<'_>) -> Option<Span> {
        let (from, to) = (micros(compaction.start_timestamp)?, micros(compaction.end_timestamp)?);
        let (first, last) =
            (self.entries.range(from..).next()?, self.entries.range(..=to).next_back()?);
        let (start, end) = (first.1.0, last.1.1);
        (first.0 <= last.0 && start <= end).then_some(Span { start, end })
    }
}

pub(super) fn hash(id: &str) -> u64 {
    xxh3_64(id.as_bytes())
}

/// A database keeps no more of a timestamp than this.
fn micros(seconds: Option<f64>) -> Option<u64> {
    Some((seconds? * 1e6).round() as u64)
}
