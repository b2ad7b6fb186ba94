//! One request's hold on a session.

use std::sync::Arc;

use foldgate_projection::Fold;
use tokio::sync::oneshot;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    Refusal,
    session::{Session, Waiter},
};
use crate::log;

/// Keeps a session resident, and the replica from stopping.
pub struct Visit {
    pub(super) session: Arc<Session>,
    _admission: TaskTrackerToken,
}

impl Visit {
    pub(super) fn new(session: &Arc<Session>, admission: TaskTrackerToken) -> Self {
        session.arrive();
        Self { session: session.clone(), _admission: admission }
    }

    pub(super) async fn catch_up(&self, cursor: Option<&str>) -> Result<(), Refusal> {
        let (reply, replied) = oneshot::channel();
        let waiter =
            Waiter { cursor: cursor.map(Into::into), span: tracing::Span::current(), reply };
        self.session.ask(waiter);
        replied.await.map_err(|_| log::Error::Unreachable)?
    }

    pub async fn read<T>(&self, read: impl FnOnce(&mut Fold) -> T) -> Result<T, Refusal> {
        let read = self.session.render(|state| state.fold.as_mut().map(read));
        Ok(read.await.ok_or(log::Error::Unreachable)?)
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.session.leave();
    }
}
