//! Makes the entries that a purge puts in place of a log's.
//!
//! ```text
//! before:  100-0 prompt           101-0 token         …  150-0 delete     later: 170-0 prompt
//! after:   149-1000000000 start   149-1000000001 row  …  150-0 end               170-0 prompt
//! ```
//!
//! The new entries end at the id where the old ones did. So what is written meanwhile simply follows them,
//! a consumer that had read to the end finds nothing new, and the log is no younger than it was. Each has
//! the purge's time in a field, by which a reader tells it from any entry that had its id.

use std::collections::HashMap;

use bytes::Bytes;
use foldgate_projection::driver::carried_counts;
use serde_json::json;

use super::{
    Entry, EntryId, Erasure, Error, KeyedClaim, NewEvent, Progress, Purge, RawEntry, Replacement,
    Result, RunEvent, Streams, read_to_end, remove_late,
};
use crate::{clock::unix_millis, offload::offload, session_id::SessionId};

/// `replace.lua` needs the ids below this one.
const LOWEST_COUNTER: u64 = 2;
/// No old entry is likely to have had such an id, so `GET /events` takes none of theirs for a new one's.
const UNUSED_COUNTER: u64 = 1_000_000_000;

/// An entry's names and values in turn.
type Fields = Vec<Bytes>;

/// A purge that is ready to be committed.
pub struct Purging {
    /// The session's record as it is, and as it will be.
    pub old: Option<Erasure>,
    pub new: Erasure,
    /// The stream's first entry, and the last one to be replaced, if the stream has that.
    pub first: Option<Entry>,
    pub last: Option<Entry>,
    /// The last entry that the archive had when the log was read.
    pub archived: Option<EntryId>,
    pub entries: Vec<RawEntry>,
}

impl Purging {
    /// `events` are the settled form of the log up to `through`. A writer that has been silent since
    /// before `writers_since` counts as gone.
    pub async fn prepare(
        log: &dyn Streams,
        session: &SessionId,
        events: Vec<NewEvent>,
        (through, archived): (EntryId, Option<EntryId>),
        writers_since: u64,
    ) -> Result<Self> {
        // The record must have all that the old entries say of an earlier erasure.
        let old = remove_late(log, session, |_| false).await?;
        let (through, earlier) = (through.without_era(), old.as_ref().and_then(Erasure::purge));
        let writers = Progress::of_writers(log, session, writers_since, earlier).await?;
        let claims = keyed_claims(log, session, through).await?;
        let after = old.iter().map(|it| it.at).chain(earlier.map(|it| it.at)).max();
        let at = unix_millis().max(after.unwrap_or_default().saturating_add(1));
        let (count, field) = (events.len(), Bytes::copy_from_slice(log.event_field().as_bytes()));
        let entries = offload(move || entries(events, &claims, &field, through, at)).await?;
        let id_of = |nth: usize| entries.get(nth).map_or(through, |entry| entry.id);
        let kept = id_of(count.saturating_sub(1));
        let purge = Purge { at, through, kept, writers, ..Purge::default() };
        Ok(Self {
            new: Erasure::after_purge(old.as_ref(), purge, Some(id_of(0))),
            old,
            first: log.entry_from(session, EntryId::START).await?,
            last: log.entry_from(session, through).await?.filter(|last| last.id == through),
            archived,
            entries,
        })
    }

    /// Commits it to a log that has no archive.
    pub async fn replace_live(self, log: &dyn Streams, session: &SessionId) -> Result<()> {
        let Self { old, new, first, last, entries, .. } = self;
        let (old, first, last) = (old.as_ref(), first.as_ref(), last.as_ref());
        let replacement = Replacement { old, new: &new, first, last, entries };
        let is_done = last.is_some() && log.replace(session, replacement).await?;
        is_done.then_some(()).ok_or(Error::Changing)
    }
}

/// The claims up to `through` whose keys are still taken, each with its key.
async fn keyed_claims(
    log: &dyn Streams,
    session: &SessionId,
    through: EntryId,
) -> Result<Vec<(Entry, String)>> {
    let add = |claims: &mut Vec<_>, entry: Entry| {
        if let Some(RunEvent::Claim(claim)) = RunEvent::of(&entry)
            && let Some(key) = claim.key
        {
            claims.push((entry, key));
        }
    };
    let since = unix_millis().saturating_sub(KeyedClaim::NEEDED);
    let mut claims = read_to_end(log, session, EntryId::new(since, 0), Vec::new(), add).await?;
    claims.retain(|(entry, key)| entry.id <= through && KeyedClaim::new(entry, key).time >= since);
    Ok(claims)
}

fn entries(
    events: Vec<NewEvent>,
    claims: &[(Entry, String)],
    event_field: &Bytes,
    through: EntryId,
    at: u64,
) -> Result<Vec<RawEntry>> {
    let counts = events.last().and_then(|end| carried_counts(&end.event)).unwrap_or_default();
    let counts = HashMap::from_iter(counts);
    let settled = events.into_iter().map(|new| vec![event_field.clone(), new.event.into()]);
    let claims = claims.iter().filter_map(|(claim, key)| repeat(claim, key, &counts, event_field));
    let (all, at) = (Vec::from_iter(settled.chain(claims)), Bytes::from(at.to_string()));
    let ids = ids_up_to(through, all.len() as u64).ok_or(Error::TooFewIds)?;
    let entry = |(id, mut fields): (EntryId, Fields)| {
        fields.extend([Entry::PURGED_AT.into(), at.clone()]);
        RawEntry { id, fields, seam: None }
    };
    Ok(ids.zip(all).map(entry).collect())
}

/// A worker looks in the stream for an earlier claim with its key, so each is logged again after the settled
/// log, with its number and time. It stops nobody, and a fold takes it for a retry.
fn repeat(
    claim: &Entry,
    key: &str,
    counts: &HashMap<Option<String>, u64>,
    event_field: &Bytes,
) -> Option<Fields> {
    let event = json!({ "type": "run/claim", "data": { "beside": true, "key": key } });
    let time = KeyedClaim::new(claim, key).time;
    let mut fields = vec![event_field.clone(), event.to_string().into()];
    fields.extend([Entry::IMPORTED.into(), time.to_string().into()]);
    if let Some((writer, index)) = claim.writer_and_index() {
        // One that the fold never counted would be news to it.
        counts.get(&Some(writer.into())).filter(|next| index < **next)?;
        fields
            .extend(["writer", writer, "index", &index.to_string()].map(|it| it.to_owned().into()));
    }
    Some(fields)
}

/// This many ids in order, of which `last` is the last. `None` if there are not so many.
fn ids_up_to(last: EntryId, count: u64) -> Option<impl Iterator<Item = EntryId>> {
    let before = count.saturating_sub(1);
    let (millis, first) = match last.millis.checked_sub(1) {
        Some(millis) => (millis, UNUSED_COUNTER),
        None => (0, last.counter.checked_sub(before).filter(|first| *first >= LOWEST_COUNTER)?),
    };
    Some((first..first + before).map(move |counter| EntryId::new(millis, counter)).chain([last]))
}
