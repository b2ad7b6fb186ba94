//! Erases a session from Redis and the store, and keeps it erased.
//!
//! Both hold the record of the erasure: Redis beside the stream, and the store in each manifest. Whichever
//! lacks it is behind, and is put right. A store is behind if it was full, or an archiver was at work. Redis
//! is behind if it has gone back to an earlier state, or has lost its data. That goes for a purge too.

use super::{
    Archive,
    store::{
        Folder, Intent, Manifest,
        names::{self, Object},
        newest,
    },
};
use crate::{
    log::{
        Access, AgeCheck, Entry, EntryId, Erasure, ErasureUpdate, Error, FromFields, Mark,
        PageRequest, Purge, RawEntry, Removal, Replacement, Result, Streams, erase_live,
        erase_live_if,
    },
    offload::offload,
    session_id::SessionId,
};

const TRIES: usize = 16;

impl Archive {
    pub(super) async fn erase_everywhere(&self, session: &SessionId) -> Result<()> {
        self.ownership.check_owned(true).await?;
        let erasure = erase_live(&*self.redis, session, self.sum_up(session).await?).await?;
        self.erase_archived(session, &erasure).await
    }

    pub(super) async fn erase_everywhere_if(
        &self,
        session: &SessionId,
        check: AgeCheck<'_>,
    ) -> Result<()> {
        self.ownership.check_owned(true).await?;
        let permit = self.redis.watch_permit(session).await?;
        // A reader does without a slow store where the catalog lists no archive, and that may have gone back.
        self.manifest_to_follow(session).await?;
        let archived = self.sum_up(session).await?;
        let erasure = erase_live_if(&*self.redis, session, archived, Some(permit), check).await?;
        self.erase_archived(session, &erasure).await
    }

    /// What is left to do once Redis has the record.
    async fn erase_archived(&self, session: &SessionId, erasure: &Erasure) -> Result<()> {
        self.write_tombstone(session, erasure).await?;
        self.redis.signal_if_gone(session).await?;
        // Last, since a reader may have held the old archive until now, and saved what it showed.
        self.redis.drop_checkpoint(session).await
    }

    /// What the record must say of the archived part of a log. A damaged archive can be erased too.
    pub(super) async fn sum_up(&self, session: &SessionId) -> Result<Erasure> {
        let (folder, mut erasure) = (self.folder(session), Erasure::default());
        let listed = self.redis.listed(session).await?.version;
        erasure.version = next_version(&folder.objects().await?).max(listed + 1);
        let Some(manifest) = unless_damaged(folder.manifest(0).await)?.flatten() else {
            return Ok(erasure);
        };
        let mut era = None;
        for segment in &manifest.segments {
            // The last has the writers that may still be at work, and these the starts of streams.
            let has_start = era.replace(segment.last.era) != Some(segment.last.era);
            if has_start || Some(segment) == manifest.segments.last() {
                let entries = unless_damaged(folder.entries(&manifest, segment).await)?;
                let (field, start) =
                    (self.settings.event_field.clone(), manifest.segments[0].first);
                erasure = offload(move || {
                    for entry in entries.into_iter().flatten() {
                        let is_start = entry.seam.is_some() || entry.id == start;
                        erasure.add(&Entry::from_raw(entry, &field), is_start, None);
                    }
                    erasure
                })
                .await;
            }
        }
        erasure.follow(manifest.erasure.as_ref());
        Ok(erasure)
    }

    /// Commits a tombstone, unless the manifest has that erasure already, and deletes all that is older.
    /// `None` if the store has no room for it. The text is gone even so, and the cleaner tries again.
    async fn write_tombstone(
        &self,
        session: &SessionId,
        erasure: &Erasure,
    ) -> Result<Option<Manifest>> {
        let (folder, mut is_emptied) = (self.folder(session), false);
        for _ in 0..TRIES {
            // Before the manifest, so that neither can have anything of a log that was begun since.
            let (listed, objects) = (self.redis.listed(session).await?, folder.objects().await?);
            let manifest = match folder.manifest(0).await {
                Err(Error::ArchiveDamaged(_)) if newest(&objects) < erasure.version => None,
                manifest => manifest?.filter(|manifest| !manifest.is_erased_by(erasure)),
            };
            let version = next_version(&objects).max(listed.version).max(erasure.version);
            let committed = match manifest {
                Some(manifest) => Ok(Some(manifest)),
                None => self.commit_tombstone(session, version, erasure).await,
            };
            match committed {
                Ok(Some(manifest)) => {
                    self.redis.list(&[(session.clone(), manifest.version)]).await?;
                    folder.tidy(&manifest).await?;
                    folder.delete_unfinished().await?;
                    return Ok(Some(manifest));
                }
                Ok(None) => {}
                Err(Error::ArchiveAway) if is_emptied => {
                    self.redis.set_owed(session, true).await?;
                    self.redis.list(&[(session.clone(), erasure.version)]).await?;
                    return Ok(None);
                }
                // That may well make the room.
                Err(Error::ArchiveAway) => {
                    for (name, _) in
                        objects.iter().filter(|it| !matches!(it.1, Object::Manifest(_)))
                    {
                        folder.delete(name).await?;
                    }
                    folder.delete_unfinished().await?;
                    is_emptied = true;
                }
                Err(error) => return Err(error),
            }
        }
        Err(Error::Changing)
    }

    async fn commit_tombstone(
        &self,
        session: &SessionId,
        version: u64,
        erasure: &Erasure,
    ) -> Result<Option<Manifest>> {
        // By this, an index that has gone back finds what it has missed without a listing of every session.
        let marker = names::removal(names::Removal::Erasure, erasure.at, session);
        self.bucket.create(&marker, "".into()).await?;
        self.folder(session).commit(Manifest::tombstone(session, version, erasure)).await
    }

    /// The session's manifest as it is stored, given what the catalog and the record say.
    pub(super) async fn stored_manifest(
        &self,
        folder: &Folder<'_>,
        listed: u64,
        record: Option<&Erasure>,
    ) -> Result<Option<Manifest>> {
        // A tombstone that a full store has yet to take is listed all the same.
        let may_be_owed = record.is_some_and(|record| listed <= record.version);
        folder.manifest(if may_be_owed { 0 } else { listed }).await
    }

    /// The manifest that a reader may go by. [`Error::Changing`] if Redis was behind, and has been put right.
    pub(super) async fn reconciled(
        &self,
        session: &SessionId,
        manifest: Manifest,
        record: Option<&Erasure>,
    ) -> Result<Manifest> {
        if let Some(record) = record.filter(|record| manifest.is_erased_by(record)) {
            self.redis.cleaner().send(session);
            return Ok(Manifest::tombstone(session, manifest.version, record));
        } else if let Some(stored) = manifest.erasure.as_ref().filter(|it| it.is_ahead_of(record)) {
            self.erase_again(session, &manifest, stored, record).await?;
        }
        if manifest.edition().purged_at > Erasure::edition_of(record).purged_at {
            self.purge_again(session, &manifest, record).await?;
        }
        Ok(manifest)
    }

    /// The manifest that a new one may follow, which by now the catalog lists. `None` if there is none.
    pub(super) async fn manifest_to_follow(&self, session: &SessionId) -> Result<Option<Manifest>> {
        let (record, listed) =
            (self.redis.erasure(session).await?, self.redis.listed(session).await?);
        let folder = self.folder(session);
        let manifest = self.stored_manifest(&folder, listed.version, record.as_ref()).await?;
        match (manifest, &record) {
            (Some(manifest), _) if record.as_ref().is_none_or(|it| !manifest.is_erased_by(it)) => {
                self.redis.list(&[(session.clone(), manifest.version)]).await?;
                self.reconciled(session, manifest, record.as_ref()).await.map(Some)
            }
            (_, Some(record)) => {
                self.write_tombstone(session, record).await?.ok_or(Error::ArchiveAway).map(Some)
            }
            (_, None) => Ok(None),
        }
    }

    /// Finishes an erasure or a purge that was cut short, and deletes what an archiver that woke after it left behind.
    pub async fn tidy(&self, session: &SessionId) -> Result<()> {
        self.ownership.check_owned(true).await?;
        match self.manifest_to_follow(session).await? {
            Some(manifest) if manifest.segments.is_empty() || manifest.erasure.is_some() => {
                self.folder(session).tidy(&manifest).await
            }
            _ => Ok(()),
        }
    }

    /// Writes the tombstones that a full store had no room for. The replica that erased may be gone.
    pub async fn write_owed_tombstones(&self) -> Result<()> {
        for session in self.redis.owed().await? {
            match self.tidy(&session).await {
                Ok(()) => self.redis.set_owed(&session, false).await?,
                Err(error @ Error::ArchiveAway) => return Err(error),
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Gives Redis the record that it lacks, and removes the erased entries that have come back with that.
    async fn erase_again(
        &self,
        session: &SessionId,
        manifest: &Manifest,
        stored: &Erasure,
        record: Option<&Erasure>,
    ) -> Result<()> {
        let entry_from = async |from| {
            let page =
                self.redis.read_stored::<RawEntry>(PageRequest::bulk(session, from, 1)).await?;
            Ok::<_, Error>(page.entries.into_iter().next())
        };
        let parse = |entry| Entry::from_raw(entry, &self.settings.event_field);
        let (mut ids, mut seen) = (Vec::new(), None);
        for mark in &stored.dropped {
            if let Some(entry) = entry_from(mark.0).await?.map(parse)
                && Mark::of(&entry) == *mark
            {
                ids.push(entry.id);
                seen = entry.event.map(|event| (entry.id, event));
            }
        }
        ids.sort();
        let head = self.redis.head(session, Access::Bulk).await?;
        let mut is_whole = record.map_or(head.removed == 0, |record| record.vouches_for(head));
        let mut bound = None;
        if let Some(first) = entry_from(EntryId::START).await?.filter(|it| !manifest.ends_with(it))
        {
            let first = parse(first);
            let is_erased = record.is_none_or(|record| record.at < stored.at)
                && stored.is_of_stream(&first, head.removed > 0);
            let erased = is_erased.then(|| stored.last_erased(first.id));
            // What came before the new log's first entry was late, however much it was.
            let new_log = stored.reopened_by.filter(|it| it.time().and(first.id.time()).is_some());
            let before = erased.map(EntryId::successor).max(new_log);
            bound = before.filter(|before| first.id < *before).zip(erased.max(new_log));
            is_whole |= bound.is_some();
        }
        let removes_any = bound.is_some() || !ids.is_empty();
        let removal = match bound {
            Some((before, last)) if entry_from(before).await?.is_none() => {
                Removal::Stream { last: Some(last), takes_unnamed: false }
            }
            _ => Removal::Entries { before: bound.map(|(before, _)| before), ids },
        };
        if self.intent == Intent::Reading {
            let cause =
                "it has gone back to before the session's erasure, and no gateway has seen to that";
            return if removes_any { Err(Error::Refused(cause.into())) } else { Ok(()) };
        }
        let mut new = stored.clone();
        new.version = new.version.max(1);
        // A purge since is a step of its own.
        new.purge = record.filter(|it| it.at == stored.at).and_then(|it| it.purge.clone());
        // That is about the stream in Redis, which may not be the one that the store knows of.
        new.first = if is_whole && removes_any { None } else { record.unwrap_or(stored).first };
        self.redis.drop_checkpoint(session).await?;
        self.redis.amend(session, ErasureUpdate { old: record, new: &new, seen, removal }).await?;
        Err(Error::Changing)
    }

    /// Gives Redis the record of the manifest's purge, and the end of the new log in place of the old one.
    async fn purge_again(
        &self,
        session: &SessionId,
        manifest: &Manifest,
        record: Option<&Erasure>,
    ) -> Result<()> {
        let Some(stored) = &manifest.erasure else { return Ok(()) };
        let Some(purge) = stored.purge() else { return Ok(()) };
        let first = self.redis.entry_from(session, EntryId::START).await?;
        let entries = match &first {
            Some(first) if self.is_purged_stream(session, purge, first).await? => {
                self.kept_entries(session, manifest, purge).await?
            }
            _ => Vec::new(),
        };
        if self.intent == Intent::Reading {
            let cause =
                "it still has what the session's purge removed, and no gateway has seen to that";
            return if entries.is_empty() { Ok(()) } else { Err(Error::Refused(cause.into())) };
        }
        let mut new = Erasure::after_purge(record.or(Some(stored)), purge.clone(), stored.first);
        new.version = new.version.max(1);
        // First, since a reader with an older manifest would take the stream for the whole log.
        self.redis.list(&[(session.clone(), manifest.version)]).await?;
        let replacement =
            Replacement { old: record, new: &new, first: first.as_ref(), last: None, entries };
        self.redis.replace(session, replacement).await?;
        self.redis.drop_checkpoint(session).await?;
        self.redis.cleaner().send(session);
        Err(Error::Changing)
    }

    async fn is_purged_stream(
        &self,
        session: &SessionId,
        purge: &Purge,
        first: &Entry,
    ) -> Result<bool> {
        let is_trimmed = self.redis.head(session, Access::Bulk).await?.removed > 0;
        // A producer that chooses its own ids may begin a new stream just as it began the old one.
        let is_new = match purge.left.filter(|_| !is_trimmed && first.id.time().is_none()) {
            Some(version) => self.redis.has_left(session, version).await?,
            None => false,
        };
        Ok(!is_new && purge.is_of_stream(first, is_trimmed))
    }

    /// None if the archive lacks any, as it may if it was begun after the purge.
    async fn kept_entries(
        &self,
        session: &SessionId,
        manifest: &Manifest,
        &Purge { kept, through, .. }: &Purge,
    ) -> Result<Vec<RawEntry>> {
        let mut entries = Vec::new();
        for segment in manifest.segments_from(kept).iter().take_while(|it| it.first <= through) {
            entries.extend(self.folder(session).entries(manifest, segment).await?);
        }
        entries.retain(|entry| (kept..=through).contains(&entry.id));
        Ok(if entries.last().is_some_and(|it| it.id == through) { entries } else { Vec::new() })
    }
}

/// Where manifests have been lost, it must still be no lower than any segment's.
fn next_version(objects: &[(String, Object)]) -> u64 {
    let next = |(_, object): &(_, Object)| match *object {
        Object::Manifest(version) => version + 1,
        Object::Segment(version) => version,
        Object::Checkpoint(_) => 1,
    };
    objects.iter().map(next).max().unwrap_or(1)
}

fn unless_damaged<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        // An archiver that has replaced a segment has left its live writers in the stream.
        Err(Error::ArchiveDamaged(_) | Error::Changing) => Ok(None),
        read => read.map(Some),
    }
}
