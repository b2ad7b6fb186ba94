//! The archive: the older entries of each log, in object storage.
//!
//! `store` holds them, and `ownership` makes sure that it is this deployment's. `join` finds where a
//! stream goes on from its archive, and `reading` makes one log of the two. `moving` takes entries from
//! the one to the other, when `urgency` says so and as far as `needs` allows.

mod checkpoint;
mod erasing;
mod inventory;
mod join;
mod moving;
mod needs;
mod ownership;
mod purging;
mod reading;
mod search;
mod store;
#[cfg(test)]
mod tests;
mod tiered;
mod urgency;

use std::sync::Arc;

pub use self::{
    inventory::InventoryPage,
    moving::Extent,
    needs::Blocker,
    store::{Intent, names::Removal},
    urgency::Usage,
};
use self::{
    ownership::Ownership,
    store::{Bucket, Folder},
};
use crate::{
    log::{Error, RedisLog},
    session_id::SessionId,
    settings::{Secret, Settings},
};

/// As a [`Log`](crate::log::Log), it reads the archive and Redis as one.
pub struct Archive {
    pub redis: Arc<RedisLog>,
    bucket: Arc<Bucket>,
    intent: Intent,
    pub ownership: Arc<Ownership>,
    settings: Settings,
}

impl Archive {
    /// Fails on a bad URL, or a store that does not answer, refuses what `intent` needs, or is another
    /// deployment's.
    pub async fn open(
        url: &Secret,
        intent: Intent,
        redis: Arc<RedisLog>,
        settings: &Settings,
    ) -> anyhow::Result<Self> {
        let bucket = Bucket::open(url, intent, settings.archive_timeout).await?;
        let archive = Self::new(bucket, intent, redis, settings);
        match archive.ownership.check_readable().await {
            // While Redis is away nothing can be read, and the first read will check.
            Ok(()) | Err(Error::Unreachable) => Ok(archive),
            Err(Error::Refused(cause)) if !cause.contains("NOPERM") => Ok(archive),
            Err(error) => Err(error.into()),
        }
    }

    /// For a gateway: follows whose store it is, and has open sessions told of moves.
    pub async fn start_watching(&self) {
        tokio::spawn(self.redis.clone().signal_moves(self.ownership.check_every));
        self.ownership.start_watching().await;
    }

    fn new(bucket: Bucket, intent: Intent, redis: Arc<RedisLog>, settings: &Settings) -> Self {
        let bucket = Arc::new(bucket);
        let ownership = Arc::new(Ownership::new(redis.clone(), bucket.clone(), intent, settings));
        Self { redis, bucket, intent, ownership, settings: settings.clone() }
    }

    fn folder<'a>(&'a self, session: &'a SessionId) -> Folder<'a> {
        Folder::new(&self.bucket, session)
    }
}
