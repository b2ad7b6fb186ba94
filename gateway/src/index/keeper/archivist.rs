//! When each log is archived. It works beside the looks, so that a long move delays no summary.

use std::{
    collections::{BTreeSet, HashMap},
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use tokio::task::JoinSet;

use crate::{
    archive::{Archive, Extent},
    log::{self, EntryId},
    session_id::SessionId,
};

/// Each holds a few copies of a segment, and keeps a core busy while it compresses.
const MOVES_AT_ONCE: usize = 4;
/// How long after a change a log's size is checked.
const SIZE_CHECK: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// A log's failures are warned of once, when there have been this many in a row.
const WARN_AFTER: u32 = 3;

/// A log with entries that have yet to leave Redis.
#[derive(Clone, Copy, PartialEq)]
pub struct Backlog {
    pub last: EntryId,
    /// When it will have been quiet for the `archive-after`.
    pub is_quiet_at: Instant,
}

pub struct Archivist {
    archive: Arc<Archive>,
    cases: HashMap<SessionId, Case>,
    due: BTreeSet<(Instant, SessionId)>,
    moves: JoinSet<(SessionId, Extent, log::Result<()>)>,
}

struct Case {
    backlog: Backlog,
    /// `None` while it is being moved.
    due: Option<Instant>,
    /// A look has found a backlog since its move began.
    is_noted_again: bool,
    failures: u32,
    /// When it first fell due, of the tries since the last that went well.
    overdue_since: Option<Instant>,
}

impl Archivist {
    pub fn new(archive: Arc<Archive>) -> Self {
        Self { archive, cases: HashMap::new(), due: BTreeSet::new(), moves: JoinSet::new() }
    }

    /// Takes what a look has found.
    pub fn note(&mut self, session: SessionId, backlog: Backlog, now: Instant) {
        let at = backlog.is_quiet_at.clamp(now, now + SIZE_CHECK);
        let Some(case) = self.cases.get_mut(&session) else {
            let case = Case {
                backlog,
                due: None,
                is_noted_again: false,
                failures: 0,
                overdue_since: None,
            };
            self.cases.insert(session.clone(), case);
            return self.plan(session, at);
        };
        (case.backlog, case.is_noted_again) = (backlog, true);
        if case.failures == 0 && case.due.is_some_and(|due| at < due) {
            self.plan(session, at);
        }
    }

    /// Begins the moves whose time has come, as far as there is room for them.
    pub fn begin_due(&mut self, now: Instant) {
        while self.moves.len() < MOVES_AT_ONCE
            && self.due.first().is_some_and(|(at, _)| *at <= now)
            && let Some((at, session)) = self.due.pop_first()
            && let Some(case) = self.cases.get_mut(&session)
        {
            (case.due, case.is_noted_again) = (None, false);
            case.overdue_since.get_or_insert(at);
            let Backlog { last, is_quiet_at } = case.backlog;
            let extent = if is_quiet_at <= now { Extent::Whole(last) } else { Extent::OldPart };
            let archive = self.archive.clone();
            self.moves.spawn(async move {
                let moved =
                    AssertUnwindSafe(archive.take_in(&session, extent)).catch_unwind().await;
                let panicked = |_| Err(log::Error::Refused("the archiver panicked".into()));
                (session, extent, moved.unwrap_or_else(panicked))
            });
        }
    }

    /// Waits for a move to end. It gives the session if that should now be looked at.
    pub async fn conclude(&mut self) -> Option<SessionId> {
        let Some(Ok((session, extent, moved))) = self.moves.join_next().await else {
            return std::future::pending().await;
        };
        let (now, case) = (Instant::now(), self.cases.get_mut(&session)?);
        let is_whole = moved.is_ok() && extent == Extent::Whole(case.backlog.last);
        let next = match moved {
            Ok(()) => {
                (case.failures, case.overdue_since) = (0, None);
                let quiet = case.backlog.is_quiet_at.max(now);
                if case.is_noted_again { quiet.min(now + SIZE_CHECK) } else { quiet }
            }
            Err(error) => {
                case.failures += 1;
                // The link and the store have said so already.
                let is_news = !matches!(error, log::Error::Unreachable | log::Error::ArchiveAway);
                if is_news && case.failures == WARN_AFTER {
                    tracing::warn!(%session, "cannot archive a log, and will keep trying: {error}");
                }
                now + LONGEST_RETRY.min(FIRST_RETRY * (1 << (case.failures - 1).min(8)))
            }
        };
        if is_whole {
            self.cases.remove(&session);
        } else {
            self.plan(session.clone(), next);
        }
        self.begin_due(now);
        is_whole.then_some(session)
    }

    /// For a log that a look has found to have no backlog.
    pub fn forget(&mut self, session: &SessionId) {
        if let Some(due) = self.cases.get(session).and_then(|case| case.due) {
            self.due.remove(&(due, session.clone()));
            self.cases.remove(session);
        }
    }

    /// How long the most overdue log has waited to be moved.
    pub fn lag(&self, now: Instant) -> Duration {
        let since = self.cases.values().filter_map(|case| case.overdue_since.or(case.due)).min();
        since.map_or(Duration::ZERO, |since| now - since)
    }

    fn plan(&mut self, session: SessionId, at: Instant) {
        if let Some(due) = self.cases.get_mut(&session).and_then(|case| case.due.replace(at)) {
            self.due.remove(&(due, session.clone()));
        }
        self.due.insert((at, session));
    }
}
