//! A summary of every session, watched or not, and the lists that are made of them.
//!
//! One replica at a time is the `keeper`: it folds the logs that change, and writes a `record` of each
//! to the `store`. It also sends logs to the archive. Every replica serves `lists` from that store.

mod keeper;
mod lists;
mod order;
mod record;
mod store;

use std::sync::Arc;

pub use self::{
    lists::{Filter, ListQuery, Lists},
    store::{MemoryStore, RedisStore, Store},
};
use crate::{archive::Archive, hub::Hub, telemetry::METRICS};

/// Starts this replica's part in keeping the index.
pub async fn start(
    hub: &Arc<Hub>,
    store: Arc<dyn Store>,
    archive: Option<Arc<Archive>>,
) -> Arc<Lists> {
    METRICS.index_on.set(1);
    keeper::start(hub.clone(), store.clone(), archive).await;
    Lists::start(hub.clone(), store)
}
