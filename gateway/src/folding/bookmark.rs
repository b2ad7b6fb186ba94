//! What is remembered of entries that were read, to tell later whether the log still has them.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    log::{self, Entry, EntryId, Log, PageRequest, PageSize, ReadState},
    session_id::SessionId,
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Seen {
    pub id: EntryId,
    hash: u64,
    pub bytes: usize,
}

impl Seen {
    pub fn of(entry: &Entry) -> Self {
        let fields = [&entry.seq, &entry.writer, &entry.index, &entry.event].into_iter().flatten();
        let hash = fields.fold(entry.purged_at.map_or(0, u64::from), |hash, field| {
            xxh3_64_with_seed(field, hash)
        });
        Self { id: entry.id, hash, bytes: entry.bytes() }
    }
}

/// The last few entries that a reader had, in little enough room to keep one for every session.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    from: EntryId,
    hash: u64,
    /// The version of the log's archive.
    version: u64,
    /// The archive has the last of the entries.
    pub is_archived: bool,
    /// A seam lies between the archive and these entries. A move may yet put others before it, unseen.
    #[serde(default)]
    follows_seam: bool,
}

impl Bookmark {
    const ENTRIES: usize = 8;
    /// Bounds the memory of a check.
    const MOST_LATER: usize = 256;

    /// It begins no earlier than the archive's last entry, so that Redis alone can confirm it.
    pub(super) fn of(trail: &[Seen], state: &ReadState) -> Option<Self> {
        let archived = trail.partition_point(|seen| state.is_archived(seen.id));
        let marked = &trail[trail.len().saturating_sub(Self::ENTRIES).max(archived.max(1) - 1)..];
        let (from, version) = (marked.first()?.id, state.version);
        let (hash, is_archived) = (hash_of(marked), archived == trail.len());
        let follows_seam = state.seam_before(from).is_some();
        Some(Self { from, hash, version, is_archived, follows_seam })
    }

    /// If the log still has those entries, and after them only a few that change labels or `meta`: the
    /// bookmark of its end, and those few.
    pub async fn confirm(
        self,
        log: &dyn Log,
        session: &SessionId,
    ) -> log::Result<Option<(Self, Vec<Entry>)>> {
        let count = Self::ENTRIES + 1;
        if log.archive_version(session).await? == self.version {
            let page =
                log.streams().read_live(PageRequest::bulk(session, self.from, count)).await?;
            let seen = Vec::from_iter(page.entries.iter().map(Seen::of));
            if (!page.more && hash_of(&seen) == self.hash)
                || (self.is_archived && log.streams().length(session).await? == 0)
            {
                return Ok(Some((self, Vec::new())));
            } else if self.version == 0
                && !page.entries.last().is_some_and(Entry::changes_only_tags)
            {
                return Ok(None);
            }
        } else if self.follows_seam {
            return Ok(None);
        }
        self.read_on(log, session).await
    }

    /// The same through the whole log, which may take the store.
    async fn read_on(
        self,
        log: &dyn Log,
        session: &SessionId,
    ) -> log::Result<Option<(Self, Vec<Entry>)>> {
        let (mut seen, mut later, mut state) = (Vec::<Seen>::new(), None, ReadState::default());
        loop {
            let last = seen.last().map(|last| last.id);
            let request = PageRequest::bulk(session, last.unwrap_or(self.from), PageSize::BLIND);
            let page = log.read(request, &mut state).await?;
            let mut entries = page.entries.into_iter();
            if last.is_some()
                && entries.next().map(|first| Seen::of(&first)).as_ref() != seen.last()
            {
                return Ok(None);
            }
            for entry in entries {
                seen.push(Seen::of(&entry));
                match &mut later {
                    None if hash_of(&seen) == self.hash => later = Some(Vec::new()),
                    None if seen.len() < Self::ENTRIES => {}
                    Some(later) if later.len() < Self::MOST_LATER && entry.changes_only_tags() => {
                        later.push(entry)
                    }
                    _ => return Ok(None),
                }
            }
            if !page.more {
                return Ok(Self::of(&seen, &state).zip(later));
            }
        }
    }
}

fn hash_of(entries: &[Seen]) -> u64 {
    entries.iter().fold(0, |before, Seen { id, hash, .. }| {
        let entry = [id.millis, id.counter, *hash].map(u64::to_le_bytes);
        xxh3_64_with_seed(entry.as_flattened(), before)
    })
}
