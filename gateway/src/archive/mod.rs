//! The archive: the older entries of each log, in object storage.
//!
//! `store` holds them. `join` finds where a stream goes on from its archive, `reading` makes one log
//! of the two, and `moving` takes entries from the one to the other.

mod erasing;
mod inventory;
mod join;

mod moving;
mod reading;
mod store;
#[cfg(test)]
mod tests;
mod tiered;
mod walk;

use std::sync::Arc;

use self::store::{Bucket, Folder};
pub use self::{inventory::Stock, moving::Extent, store::Intent};
use crate::{
    log::RedisLog,
    session_id::SessionId,
    settings::{Secret, Settings, bytes},
};

/// As a [`Log`](crate::log::Log), it reads the archive and Redis as one.
pub struct Archive {
    redis: Arc<RedisLog>,
    bucket: Bucket,
    event_field: String,
    /// The `archive-size`.
    size: usize,
}

impl Archive {
    /// Fails on a bad URL, or a store that refuses what `intent` needs. One that is only away does not.
    pub async fn open(
        url: &Secret,
        intent: Intent,
        redis: Arc<RedisLog>,
        settings: &Settings,
    ) -> anyhow::Result<Self> {
        Ok(Self::new(Bucket::open(url, intent, settings.archive_timeout).await?, redis, settings))
    }

    fn new(bucket: Bucket, redis: Arc<RedisLog>, settings: &Settings) -> Self {
        let (event_field, size) = (settings.event_field.clone(), bytes(settings.archive_size));
        Self { redis, bucket, event_field, size }
    }

    fn folder<'a>(&'a self, session: &'a SessionId) -> Folder<'a> {
        Folder::new(&self.bucket, session)
    }
}
