//! Lists the whole store, for the sessions and changes that Redis has forgotten.

use std::collections::BTreeSet;

use futures_util::{Stream, TryStreamExt, future::try_join_all};

use super::{
    Archive,
    store::names::{self, Object, Removal},
};
use crate::{log::Result, session_id::SessionId};

/// What one part of the listing has shown.
pub struct InventoryPage {
    /// The sessions that have segments.
    pub held: Vec<SessionId>,
    /// Those whose archives were newer than the catalog said.
    pub changed: Vec<SessionId>,
}

impl Archive {
    /// The catalog is complete once this has been read to its end.
    pub fn inventory(&self) -> impl Stream<Item = Result<InventoryPage>> {
        async_stream::try_stream! {
            self.ownership.check_readable().await?;
            let pass = self.redis.begin_catalog().await?;
            for await names in self.bucket.list_in_parts(names::SESSIONS, None) {
                yield self.inventory_page(&names?).await?;
            }
            self.bucket.check_present().await?;
            self.redis.finish_catalog(pass).await?;
        }
    }

    /// The sessions that have been erased or purged since that time, each with when. Times are in Unix milliseconds.
    pub async fn removals_since(&self, time: u64) -> Result<Vec<(Removal, u64, SessionId)>> {
        self.ownership.check_readable().await?;
        let after = names::erasures_from(time);
        let names: Vec<_> =
            self.bucket.list_in_parts(names::ERASURES, Some(&after)).try_concat().await?;
        self.bucket.check_present().await?;
        Ok(names.iter().filter_map(|name| names::removal_of(name)).collect())
    }

    async fn inventory_page(&self, names: &[String]) -> Result<InventoryPage> {
        let (mut held, mut versions, mut checkpoints) = (BTreeSet::new(), Vec::new(), Vec::new());
        for (folder, name) in names.iter().filter_map(|name| name.split_once('/')) {
            match names::session_of(folder).zip(Object::named(name)) {
                Some((session, Object::Manifest(version))) => versions.push((session, version)),
                Some((session, Object::Segment(_))) => _ = held.insert(session),
                Some((session, Object::Checkpoint(edition))) => {
                    checkpoints.push((session, edition))
                }
                None => {}
            }
        }
        let with_segments = &held;
        let check = |(session, of)| async move {
            self.clean_if_outdated(&session, of, with_segments.contains(&session)).await
        };
        try_join_all(checkpoints.into_iter().map(check)).await?;
        Ok(InventoryPage {
            held: held.into_iter().collect(),
            changed: self.redis.list(&versions).await?,
        })
    }
}
