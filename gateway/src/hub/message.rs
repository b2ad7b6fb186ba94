//! What a shard is told.

use std::{sync::Arc, time::Duration};

use foldgate_projection::Reason;
use tokio::sync::{mpsc, oneshot};

use super::{
    schedule::PublishOutcome,
    session::{Session, SessionShared},
};
use crate::{
    budget::{Hold, Holder},
    folding::{Batch, Loaded, LogReader},
    log,
    refusal::Refusal,
    session_id::SessionId,
};

pub(super) type Inbox = mpsc::UnboundedSender<Message>;
/// A session's place in its shard. It stays until every step that was begun for it has come back.
pub(super) type RunnerKey = usize;

pub(super) enum Message {
    /// A handle has been asked for. It sends `Leave` when it is dropped, whatever the answer.
    Arrive(SessionId, Holder, Request),
    One(SessionId, News),
    All(fn() -> News),
    Fetched(RunnerKey, Box<Fetched>),
    /// A session is back from heavy work.
    Returned(RunnerKey, Box<Session>, WorkResult),
}

pub(super) enum News {
    Leave,
    /// A viewer who was passed over has room again.
    Room,
    Job(SessionJob),
    Changed,
    Moved,
    Doubt,
    Redefined,
    /// Nobody holds the session, and its memory is needed.
    StopLingering,
}

/// Waits for a read of the log that begins after it.
pub(super) struct Request {
    pub cursor: Option<String>,
    pub span: tracing::Span,
    pub reply: oneshot::Sender<Result<(Arc<SessionShared>, Hold), Refusal>>,
}

/// Something that a handle wants done with the session, between its own steps.
pub(super) struct SessionJob {
    pub run: Box<dyn FnOnce(&mut Session) + Send>,
    /// Its cost follows the size of the fold.
    pub renders: bool,
}

pub(super) enum Fetched {
    /// `None` if the old fold should stay, since a repair would lose history.
    Loaded(Reason, Result<Option<Loaded>, Refusal>),
    /// `None` if the log has changed.
    Read(LogReader, log::Result<Option<Batch>>),
}

pub(super) enum WorkResult {
    Published(PublishOutcome),
    Saved { took: Duration, is_saved: bool },
    RanJobs,
    Panicked,
}
