//! Finds where a stream leaves its archive, and how the rest of it follows.

use std::collections::{HashSet, VecDeque};

use foldgate_projection::driver::Seam;

use super::{
    Archive,
    store::{Folder, Manifest},
};
use crate::{
    log::{
        Access, EntryId, ErasureState, Head, PageRequest, Pager, RawEntry, RedisLog, Result,
        Streams,
    },
    session_id::SessionId,
};

pub struct Join {
    /// The last of the entries at the stream's start that the archive has too.
    pub shared: Option<RawEntry>,
    pub continuation: Continuation,
}

#[derive(Clone, Copy)]
pub enum Continuation {
    /// The stream has the archive's last entry, and whatever follows it there simply goes on.
    Seamless,
    /// It lacks that entry, and has none that the archive lacks.
    Nothing,
    /// It lacks that entry, and goes on with the one that has this id, in a new era.
    After(Seam, EntryId),
}

impl Archive {
    /// Takes from `walk` the entries that are in both. Nearly always that is the archive's last alone.
    pub(super) async fn join(
        &self,
        session: &SessionId,
        manifest: &Manifest,
        walk: &mut Walk<'_>,
    ) -> Result<Join> {
        let Some(archived) = manifest.archived() else {
            return Ok(Join { shared: None, continuation: Continuation::Seamless });
        };
        let after =
            |seam, id| Continuation::After(seam, EntryId { era: archived.last.era + 1, ..id });
        let folder = self.folder(session);
        // A producer that chooses its own ids may begin a new stream just as it began the old one.
        if let Some(first) = walk.peek().await?.filter(|it| it.id.time().is_none()).cloned()
            && self.redis.has_left(session, manifest.version).await?
            && walk.head().await? == (Head { first: Some(first.id), removed: 0 })
            && !is_copied_back(&folder, manifest, &first).await?
        {
            return Ok(Join { shared: None, continuation: after(Seam::Restart, first.id) });
        }
        let (mut shared, mut search) = (None, Search { manifest, hashes: HashSet::new() });
        while let Some(entry) = walk.peek().await? {
            if manifest.ends_with(entry) {
                return Ok(Join {
                    shared: walk.next().await?,
                    continuation: Continuation::Seamless,
                });
            } else if !search.finds(&folder, entry).await? {
                let id = entry.id;
                let seam = match shared {
                    Some(_) => Seam::Fork,
                    None if walk.head().await?.removed > 0 => Seam::Trimmed,
                    None => Seam::Restart,
                };
                return Ok(Join { shared, continuation: after(seam, id) });
            }
            shared = walk.next().await?;
        }
        Ok(Join { shared, continuation: Continuation::Nothing })
    }
}

/// A whole stream that begins with the last of the old stream's several entries is that stream.
async fn is_copied_back(
    folder: &Folder<'_>,
    manifest: &Manifest,
    first: &RawEntry,
) -> Result<bool> {
    let Some(segment) = manifest.segments.last().filter(|_| manifest.ends_with(first)) else {
        return Ok(false);
    };
    let last = folder.entries(manifest, segment).await?.pop();
    Ok(last.is_some_and(|last| {
        last.seam != Some(Seam::Restart) && last.id != manifest.segments[0].first
    }))
}

/// Looks for entries in an archive, with one segment in hand.
struct Search<'a> {
    manifest: &'a Manifest,
    hashes: HashSet<u64>,
}

impl Search<'_> {
    async fn finds(&mut self, folder: &Folder<'_>, entry: &RawEntry) -> Result<bool> {
        let hash = entry.hash();
        for segment in self.manifest.segments.iter().rev() {
            if self.hashes.contains(&hash) {
                break;
            } else if segment.may_hold(entry.id) {
                let entries = folder.entries(self.manifest, segment).await?;
                self.hashes = entries.iter().map(RawEntry::hash).collect();
            }
        }
        Ok(self.hashes.contains(&hash))
    }
}

/// Reads a stream from its start, an entry at a time, with every field.
pub struct Walk<'a> {
    redis: &'a RedisLog,
    session: &'a SessionId,
    pub erased: ErasureState,
    pager: Pager<RawEntry>,
    page: VecDeque<RawEntry>,
}

impl<'a> Walk<'a> {
    pub fn new(redis: &'a RedisLog, session: &'a SessionId) -> Self {
        let (erased, pager, page) = Default::default();
        Self { redis, session, erased, pager, page }
    }

    pub async fn peek(&mut self) -> Result<Option<&RawEntry>> {
        while self.page.is_empty()
            && let Some((from, count)) = self.pager.next_read()
        {
            let request = PageRequest::bulk(self.session, from, count);
            let page = self.redis.read_as(request, &mut self.erased);
            self.page = self.pager.accept(page.await?)?.into();
        }
        Ok(self.page.front())
    }

    /// Call it after a `peek`.
    pub async fn head(&self) -> Result<Head> {
        Ok(self.erased.head(self.redis.head(self.session, Access::Bulk).await?))
    }

    pub async fn next(&mut self) -> Result<Option<RawEntry>> {
        self.peek().await?;
        Ok(self.page.pop_front())
    }
}
