//! Erases all the sessions with a prefix: it finds them, erases some at a time, and checks that none was missed.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use axum::http::StatusCode;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::{sync::OwnedMutexGuard, time::timeout};

use super::{problem::Problem, services::Services};
use crate::{
    budget::Turns,
    log::{Error, Found, unless_it_panics},
    refusal::Refusal,
    session_id::SessionId,
    telemetry::METRICS,
    user::User,
};

/// A search goes through every key of Redis.
const SEARCHES_AT_ONCE: usize = 4;
/// Half as many as the requests that a store is sent at once, so that viewers have the rest.
const ERASURES_AT_ONCE: usize = 24;

type PrefixLock = tokio::sync::Mutex<()>;

pub struct Eraser {
    services: Services,
    searches: Arc<Turns>,
    erasures: Arc<Turns>,
    /// A repeat waits for the request that its client gave up on, or both would erase each session.
    locks: Mutex<HashMap<SessionId, Weak<PrefixLock>>>,
}

impl Eraser {
    pub fn new(services: Services) -> Arc<Self> {
        let (searches, erasures) = (Turns::new(SEARCHES_AT_ONCE), Turns::new(ERASURES_AT_ONCE));
        Arc::new(Self { services, searches, erasures, locks: Mutex::default() })
    }

    pub async fn erase(self: Arc<Self>, prefix: SessionId, user: User) -> Result<(), Problem> {
        let hub = &self.services.hub;
        let admission = hub.admit()?;
        let wait = async { (self.lock(&prefix).await, self.searches.take(user, 1).await) };
        let (lock, turn) = timeout(hub.settings.request_timeout, wait).await.map_err(|_| {
            unfinished("other erasures kept this one waiting for the whole `request-timeout`")
        })?;
        // In a task of its own, so that a client that hangs up leaves no session half erased.
        let erasure = tokio::spawn(async move {
            let _held = (admission, lock);
            let found = tokio::select! {
                biased;
                () = self.services.hub.until_draining() => return Err(Refusal::Draining.into()),
                found = self.find(&prefix) => found?,
            };
            drop(turn);
            self.erase_each(Vec::from_iter(found.sessions), user).await?;
            Ok(found.confirmation.await?)
        });
        erasure.await.unwrap_or_else(|_| Err(Error::Panicked.into()))
    }

    async fn lock(&self, prefix: &SessionId) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.locks.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(prefix).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(prefix.clone(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }

    /// It has no time limit, or a Redis with enough keys could never have anything erased.
    async fn find(&self, prefix: &SessionId) -> Result<Found<'_>, Error> {
        let mut found = self.services.hub.log.find(prefix).await?;
        found.sessions.extend(self.services.index.sessions(prefix).await?);
        Ok(found)
    }

    /// Begins erasures for as long as the `request-timeout`, and finishes each that it has begun.
    async fn erase_each(&self, mut sessions: Vec<SessionId>, user: User) -> Result<(), Problem> {
        let (hub, mut left) = (&self.services.hub, sessions.len());
        // So that sessions which are slow to fail cannot use up the time of every try.
        fastrand::shuffle(&mut sessions);
        let end = async {
            _ = timeout(hub.settings.request_timeout, hub.until_draining()).await;
        };
        let erasures = stream::iter(sessions).take_until(end).map(|it| self.erase_one(it, user));
        let mut outcomes = std::pin::pin!(erasures.buffer_unordered(ERASURES_AT_ONCE));
        let (mut failure, mut conflicts) = (None, 0);
        while let Some(outcome) = outcomes.next().await {
            match outcome {
                Ok(()) => left -= 1,
                Err(conflict @ (_, Error::NeedsArchive | Error::NotAStream)) => {
                    conflicts += 1;
                    failure.get_or_insert(conflict);
                }
                Err(other) => failure = Some(other),
            }
        }
        let count = format!("sessions left to erase: {left}");
        match failure {
            None if left == 0 => Ok(()),
            None => Err(unfinished(format!("{count}; repeat the request"))),
            Some((session, error)) => {
                // No repeat can help with a conflict.
                let is_final = conflicts == left;
                let detail = format!("{count}; {session}: {error}");
                Err(if is_final {
                    Problem::new(StatusCode::CONFLICT, detail)
                } else {
                    unfinished(detail)
                })
            }
        }
    }

    async fn erase_one(&self, session: SessionId, user: User) -> Result<(), (SessionId, Error)> {
        let Services { hub, index, .. } = &self.services;
        let _turn = self.erasures.take(user, 1).await;
        let erasure = async {
            hub.log.erase_found(&session).await?;
            METRICS.erased.increment(1);
            index.forget(&session).await
        };
        unless_it_panics(erasure).await.map_err(|error| (session, error))
    }
}

fn unfinished(detail: impl ToString) -> Problem {
    Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail)
}
