//! Finds the sessions with a prefix that have yet to be erased, in Redis or the store.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    Archive,
    store::{
        Manifest, StoredObject,
        names::{self, Object},
    },
};
use crate::{
    log::{Error, Found, Result, Streams, Traces},
    session_id::SessionId,
};

const RECORDS_AT_ONCE: usize = 64;

impl Archive {
    pub(super) async fn find_everywhere(&self, prefix: &SessionId) -> Result<Found<'_>> {
        self.ownership.check_owned(true).await?;
        // Redis comes first, since a log moves from there to the store, and never back.
        let (Traces { mut held, recorded, listed }, confirmation) =
            self.redis.find_traces(prefix).await?;
        let folders = self.bucket.folders(names::SESSIONS, &names::folder_start(prefix)).await?;
        self.bucket.check_present().await?;
        let stored = folders.into_iter().map(|(name, it)| Some((names::session_of(&name)?, it)));
        let mut others = BTreeMap::from_iter(stored.flatten());
        for session in recorded.into_iter().chain(listed) {
            others.entry(session).or_default();
        }
        others.retain(|session, _| !held.contains(session));
        let checks = stream::iter(others).map(|(id, objects)| self.unless_erased(id, objects));
        let left: Vec<_> = checks.buffer_unordered(RECORDS_AT_ONCE).try_collect().await?;
        held.extend(left.into_iter().flatten());
        Ok(Found { sessions: held, confirmation })
    }

    /// For a session with no stream. It reads no object, or a user's tombstones could use up each repeat's time.
    async fn unless_erased(
        &self,
        session: SessionId,
        objects: Vec<StoredObject>,
    ) -> Result<Option<SessionId>> {
        let record = match self.redis.erasure(&session).await {
            // That is for its own erasure to report.
            Err(Error::Refused(_)) => None,
            record => record?.filter(|it| it.at > 0 && it.version > 0 && !it.is_reopened()),
        };
        let Some(record) = record else { return Ok(Some(session)) };
        let (mut has_tombstone, mut has_older) = (false, false);
        for object in &objects {
            match Object::named(&object.name) {
                Some(Object::Segment(_) | Object::Checkpoint(_)) => return Ok(Some(session)),
                None if object.is_unfinished() => return Ok(Some(session)),
                None => {}
                Some(Object::Manifest(version)) => {
                    // The manifest that an archiver begins with has no segments either, and is shorter.
                    let empty = Manifest::empty(&session, version).encode().len() as u64;
                    let is_tombstone = version >= record.version && object.bytes > empty;
                    has_tombstone |= is_tombstone;
                    has_older |= !is_tombstone;
                }
            }
        }
        let is_erased = (has_tombstone && !has_older) || self.redis.is_owed(&session).await?;
        Ok((!is_erased).then_some(session))
    }
}
