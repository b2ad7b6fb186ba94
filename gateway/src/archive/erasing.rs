//! Erases a session, though an archiver may be at work on it.

use super::{
    Archive,
    store::{Folder, Manifest, names::Object, newest},
};
use crate::{
    log::{Error, Log, Result},
    session_id::SessionId,
};

const TRIES: usize = 16;

impl Archive {
    /// An archiver reads the manifest and then the stream. The first tombstone stops one that had
    /// begun, and the second one that began before the stream was gone.
    pub(super) async fn erase_everywhere(&self, session: &SessionId) -> Result<()> {
        self.bucket.prepare().await?;
        self.bucket.check_present().await?;
        let folder = self.folder(session);
        let (mut first, _) = self.commit_tombstone(session, &folder).await?;
        for _ in 0..TRIES {
            self.redis.erase_live(session).await?;
            let (second, newest_segment) = self.commit_tombstone(session, &folder).await?;
            if newest_segment <= first.version {
                folder.tidy(&second).await?;
                folder.delete_unfinished().await?;
                // A reader may have held the old archive until now, and saved what it showed.
                return self.redis.drop_checkpoint(session).await;
            }
            // A segment came between the two tombstones. It may hold the start of a stream that has been
            // written since, whose rest must then go too.
            first = second;
        }
        Err(Error::Changing)
    }

    /// Commits an empty manifest, and gives it with the highest version that any segment was written for.
    /// It reads no manifest, so that a damaged archive can be erased too.
    async fn commit_tombstone(
        &self,
        session: &SessionId,
        folder: &Folder<'_>,
    ) -> Result<(Manifest, u64)> {
        for _ in 0..TRIES {
            let (listed, objects) = (self.redis.listed(session).await?, folder.objects().await?);
            let segments = objects.iter().filter_map(|(_, object)| match object {
                Object::Segment(version) => Some(*version),
                Object::Manifest(_) => None,
            });
            let newest_segment = segments.max().unwrap_or_default();
            let (manifest, version) = (newest(&objects), listed.version);
            // Where manifests have been lost, it must still be above every segment.
            let version = (manifest.max(version) + 1).max(newest_segment);
            if let Some(tombstone) = folder.commit(Manifest::empty(session, version)).await? {
                self.redis.list(&[(session.clone(), tombstone.version)]).await?;
                return Ok((tombstone, newest_segment));
            }
        }
        Err(Error::Changing)
    }
}
