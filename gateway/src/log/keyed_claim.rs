//! Of the claims with one key within ten minutes, the first in the stream wins.

use xxhash_rust::xxh3::xxh3_128;

use super::{
    Entry, EntryId, Result, RunEvent, Streams,
    streams::{LivePages, sum_up},
};
use crate::session_id::SessionId;

/// A `run/claim` with a key. It holds only hashes, so its size does not depend on the entry's.
#[derive(Clone, Copy)]
pub struct KeyedClaim {
    id: EntryId,
    /// When it was first logged, in Unix milliseconds.
    pub time: u64,
    key: u128,
    /// Its writer and index.
    number: Option<(u128, u64)>,
}

/// What the entries before a claim say of it.
#[derive(Clone, Copy)]
pub enum Verdict {
    First,
    Duplicate,
    /// Its writer sent it twice, and only this earlier entry counts.
    RetryOf(KeyedClaim),
}

impl KeyedClaim {
    /// How long a key is taken for, in milliseconds.
    const WINDOW: u64 = 10 * 60 * 1000;
    /// How long a claim must stay in the stream. A worker looks back some time after it has claimed, and
    /// Redis's clock may be behind this one.
    pub const NEEDED: u64 = Self::WINDOW + 60_000;

    pub fn new(entry: &Entry, key: &str) -> Self {
        let number = entry.writer_and_index();
        Self {
            id: entry.id,
            time: entry.imported.filter(|time| *time != 0).unwrap_or(entry.id.millis),
            key: xxh3_128(key.as_bytes()),
            number: number.map(|(writer, index)| (xxh3_128(writer.as_bytes()), index)),
        }
    }

    pub fn of(entry: &Entry) -> Option<Self> {
        let RunEvent::Claim(claim) = RunEvent::of(entry)? else { return None };
        Some(Self::new(entry, &claim.key?))
    }

    /// Gives a verdict for each of `claims`, from one pass over the ten minutes before them.
    pub async fn judge(
        log: &dyn Streams,
        session: &SessionId,
        claims: &[Self],
    ) -> Result<Vec<Verdict>> {
        let earliest = claims.iter().map(|claim| claim.time.min(claim.id.millis)).min();
        let (Some(earliest), Some(last)) = (earliest, claims.iter().map(|it| it.id).max()) else {
            return Ok(Vec::new());
        };
        let mut verdicts = Vec::from_iter(claims.iter().map(|claim| (*claim, Verdict::First)));
        let from = EntryId::new(earliest.saturating_sub(Self::WINDOW), 0);
        let mut pages = LivePages::new(log, session, from);
        while let Some(page) = pages.next().await?
            && page.first().is_some_and(|first| first.id < last)
        {
            verdicts = sum_up(page, verdicts, |verdicts, entry| {
                let Some(other) = Self::of(&entry) else { return };
                verdicts.iter_mut().for_each(|(claim, verdict)| claim.compare(other, verdict));
            })
            .await?;
        }
        Ok(verdicts.into_iter().map(|(_, verdict)| verdict).collect())
    }

    /// Whether it lost. A retry fares as its first entry did.
    pub async fn is_duplicate(mut self, log: &dyn Streams, session: &SessionId) -> Result<bool> {
        loop {
            match Self::judge(log, session, &[self]).await?.pop() {
                Some(Verdict::RetryOf(first)) => self = first,
                verdict => return Ok(matches!(verdict, Some(Verdict::Duplicate))),
            }
        }
    }

    fn compare(&self, other: Self, verdict: &mut Verdict) {
        if other.id >= self.id || other.key != self.key || matches!(verdict, Verdict::RetryOf(_)) {
            return;
        }
        match self.number.zip(other.number) {
            Some((own, others)) if own == others => *verdict = Verdict::RetryOf(other),
            Some(((writer, _), (other_writer, _))) if writer == other_writer => {}
            _ if other.time >= self.time.saturating_sub(Self::WINDOW) => {
                *verdict = Verdict::Duplicate;
            }
            _ => {}
        }
    }
}
