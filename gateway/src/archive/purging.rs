//! Purges a session that has an archive: the store first, and then Redis.
//!
//! The commit is one manifest, with the new log's segments and the record of the purge. From then on Redis
//! is behind, just as if it had gone back, and whoever meets the session next puts that right. So a purge
//! that is cut short and a failover take one path, and the conversation is never in Redis alone.

use super::{
    Archive,
    moving::ManifestBuilder,
    store::names::{self, Removal},
};
use crate::{
    log::{Access, Erasure, Error, Purging, RawEntry, Result, Streams},
    session_id::SessionId,
};

/// The first puts Redis right, and others may be at the same work.
const TRIES: usize = 8;

impl Archive {
    pub(super) async fn purge_everywhere(
        &self,
        session: &SessionId,
        purging: Purging,
    ) -> Result<()> {
        let Purging { old, mut new, first, archived, entries, .. } = purging;
        let Some(mut purge) = new.purge().cloned() else { return Ok(()) };
        self.ownership.check_owned(false).await?;
        self.bucket.prepare().await?;
        self.redis.check_replaceable(session, purge.through).await?;
        let folder = self.folder(session);
        let base = self.begin(session, &folder).await?;
        // It may have gained entries that the settled log lacks.
        if base.edition() != Erasure::edition_of(old.as_ref())
            || base.archived().map(|it| it.last) != archived
        {
            return Err(Error::Changing);
        }
        let mut old_log = self.sum_up(session).await?;
        first.iter().for_each(|first| old_log.add(first, true, None));
        let head = self.redis.head(session, Access::Bulk).await?;
        purge.starts = old_log.into_starts();
        purge.left = (first.is_none() || head.removed > 0).then_some(base.version);
        let marker = names::removal(Removal::Purge, purge.at, session);
        (new.purge, new.version) = (Some(Box::new(purge)), new.version.max(1));

        let mut builder = ManifestBuilder::replacing(&folder, &base, new);
        if let Err(error) = self.store(entries, &mut builder, &marker).await {
            return Err(builder.discard(error).await);
        }
        let committed = builder.commit().await;
        // Even a commit that failed may have been taken.
        self.redis.cleaner().send(session);
        committed?;
        self.finish_purge(session).await
    }

    async fn store(
        &self,
        entries: Vec<RawEntry>,
        builder: &mut ManifestBuilder<'_>,
        marker: &str,
    ) -> Result<()> {
        for entry in entries {
            builder.add(entry).await?;
        }
        builder.flush().await?;
        self.bucket.create(marker, "".into()).await.map(drop)
    }

    async fn finish_purge(&self, session: &SessionId) -> Result<()> {
        let mut tries = 0..TRIES;
        while let Err(error) = self.tidy(session).await {
            if !matches!(error, Error::Changing) || tries.next().is_none() {
                return Err(error);
            }
        }
        self.folder(session).delete_unfinished().await?;
        self.redis.signal_if_gone(session).await?;
        self.redis.drop_checkpoint(session).await
    }
}
