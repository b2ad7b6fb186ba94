//! Keeps the index, for as long as this replica has the lease.
//!
//! All that a keeper remembers belongs to one `term`. When a commit is refused or goes unanswered the
//! term ends, and the next begins from what the store has. That one path covers a takeover, a pause,
//! a failover and an index that has been deleted.

mod agenda;
mod archiver;
mod cached_fold;
mod context;
mod dating;
mod deadlines;
mod retention;
mod sweep;
mod term;
mod timetable;
mod tracker;

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use self::{
    context::Context,
    term::{Term, TermEnd},
};
use super::store::{Lease, Store};
use crate::{archive::Archive, hub::Hub, log, telemetry::METRICS};

/// A lease is renewed, or asked for, this many times in its length.
const TRIES: u32 = 5;
const AFTER_A_TERM: Duration = Duration::from_millis(20);

/// Returns after the first try for the lease, so that a new index is older than any request.
pub async fn start(hub: Arc<Hub>, store: Arc<dyn Store>, archive: Option<Arc<Archive>>) {
    let (first, admission) = (try_for_lease(&*store).await, hub.admit());
    tokio::spawn(async move {
        tokio::select! {
            () = keep(&hub, &store, archive, first) => {}
            () = hub.until_draining() => {}
        }
        METRICS.index_lease.set(0);
        let _ = store.give_up_lease().await;
        drop(admission);
    });
}

type Attempt = log::Result<Option<(Lease, u64)>>;

/// With the lease comes a name for the term, which no other has.
async fn try_for_lease(store: &dyn Store) -> Attempt {
    let name = fastrand::u64(..);
    Ok(store.take_lease(&term::stamp(name, 0)).await?.map(|lease| (lease, name)))
}

async fn keep(
    hub: &Arc<Hub>,
    store: &Arc<dyn Store>,
    archive: Option<Arc<Archive>>,
    mut attempt: Attempt,
) {
    let (pause, mut last_refusal) = (hub.settings.index_lease / TRIES, None);
    loop {
        match attempt {
            Ok(Some((lease, name))) => {
                tracing::info!("this replica keeps the index");
                METRICS.index_lease.set(1);
                let context = Context::new(hub, store.clone(), archive.clone(), lease);
                let ending = Term::new(hub.clone(), context, name, pause).run().await;
                METRICS.index_lease.set(0);
                METRICS.index_lag.set(0);
                METRICS.archive_lag.set(0);
                METRICS.archive_held.set(0);
                last_refusal = None;
                if let TermEnd::Store(refusal @ log::Error::Refused(_)) = ending {
                    tracing::warn!("cannot keep the index: {refusal}");
                    sleep(pause).await;
                } else {
                    tracing::info!("stopped keeping the index: {ending}");
                    sleep(AFTER_A_TERM).await;
                }
            }
            // The link has said so already.
            Ok(None) | Err(log::Error::Unreachable) => sleep(pause).await,
            Err(error) => {
                if last_refusal.replace(error.to_string()) != last_refusal {
                    tracing::warn!("cannot keep the index: {error}");
                }
                sleep(pause).await;
            }
        }
        // With the wrong store it could read no log, so it leaves the lease to another replica.
        while hub.log.check_usable().is_err() {
            sleep(pause).await;
        }
        attempt = try_for_lease(&**store).await;
    }
}
