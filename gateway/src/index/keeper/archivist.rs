//! When each log is archived. It works beside the looks, so that a long move delays no summary.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::task::JoinSet;

use super::timetable::{Timetable, WARN_AFTER, retry_after};
use crate::{
    archive::{Archive, Extent},
    log::{self, EntryId, unless_it_panics},
    session_id::SessionId,
};

/// Each holds a few copies of a segment, and keeps a core busy while it compresses.
const MOVES_AT_ONCE: usize = 4;
/// How long after a change a log's size is checked.
const SIZE_CHECK: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(500);

/// A log with entries that have yet to leave Redis.
#[derive(Clone, Copy, PartialEq)]
pub struct Unarchived {
    pub last: EntryId,
    /// When it will have been quiet for the `archive-after`.
    pub is_quiet_at: Instant,
}

pub struct Archivist {
    archive: Arc<Archive>,
    cases: HashMap<SessionId, Case>,
    /// It lacks those that are being moved.
    due: Timetable,
    moves: JoinSet<(SessionId, Extent, log::Result<()>)>,
}

#[derive(Default)]
struct Case {
    /// As of the last look.
    unarchived: Option<Unarchived>,

    /// It may have changed since its move began.
    has_changed: bool,
    failures: u32,
    /// When it first fell due, of the tries since the last that went well.
    overdue_since: Option<Instant>,
}

impl Archivist {
    pub fn new(archive: Arc<Archive>) -> Self {
        Self { archive, cases: HashMap::new(), due: Timetable::default(), moves: JoinSet::new() }
    }

    /// A log may outgrow Redis faster than a look can fold it, so its size is checked without one.
    pub fn signal(&mut self, session: &SessionId, now: Instant) {
        self.check_by(session, now + SIZE_CHECK);
    }

    /// Takes what a look has found.
    pub fn note(&mut self, session: &SessionId, unarchived: Option<Unarchived>, now: Instant) {
        if let Some(Unarchived { is_quiet_at, .. }) = unarchived {
            self.check_by(session, is_quiet_at.clamp(now, now + SIZE_CHECK));
        }
        if let Some(case) = self.cases.get_mut(session) {
            case.unarchived = unarchived;
        }
    }

    /// Begins the moves whose time has come, as far as there is room for them.
    pub fn begin_due(&mut self, now: Instant) {
        while self.moves.len() < MOVES_AT_ONCE
            && let Some((at, session)) = self.due.pop_due(now)
            && let Some(case) = self.cases.get_mut(&session)
        {
            case.has_changed = false;
            case.overdue_since.get_or_insert(at);
            let quiet = case.unarchived.filter(|it| it.is_quiet_at <= now);
            let extent = quiet.map_or(Extent::OldPart, |it| Extent::Whole(it.last));
            let archive = self.archive.clone();
            self.moves.spawn(async move {
                let moved = unless_it_panics(archive.take_in(&session, extent)).await;
                (session, extent, moved)
            });
        }
    }

    /// Waits for a move to end. It gives the session if that should now be looked at.
    pub async fn conclude(&mut self) -> Option<SessionId> {
        let Some(Ok((session, extent, moved))) = self.moves.join_next().await else {
            return std::future::pending().await;
        };
        let (now, case) = (Instant::now(), self.cases.get_mut(&session)?);
        let is_whole = |it: &mut Unarchived| moved.is_ok() && extent == Extent::Whole(it.last);
        let is_whole = case.unarchived.take_if(is_whole).is_some();
        let next = match moved {
            Ok(()) => {
                (case.failures, case.overdue_since) = (0, None);
                let quiet = case.unarchived.map(|it| it.is_quiet_at.max(now));
                quiet.into_iter().chain(case.has_changed.then_some(now + SIZE_CHECK)).min()
            }
            Err(error) => {
                case.failures += 1;
                // The link and the store have said so already.
                let is_news = !matches!(error, log::Error::Unreachable | log::Error::ArchiveAway);
                if is_news && case.failures == WARN_AFTER {
                    tracing::warn!(%session, "cannot archive a log, and will keep trying: {error}");
                }
                Some(now + retry_after(FIRST_RETRY, case.failures - 1))
            }
        };
        match next {
            Some(next) => self.due.plan(session.clone(), next),
            None => _ = self.cases.remove(&session),
        }
        self.begin_due(now);
        is_whole.then_some(session)
    }

    /// How long the most overdue log has waited to be moved.
    pub fn lag(&self, now: Instant) -> Duration {
        let since = self
            .cases
            .iter()
            .filter_map(|(session, case)| case.overdue_since.or_else(|| self.due.get(session)))
            .min();
        since.map_or(Duration::ZERO, |since| now - since)
    }

    /// A move that has failed keeps its time, and one that is under way is planned when it ends.
    fn check_by(&mut self, session: &SessionId, at: Instant) {
        let Some(case) = self.cases.get_mut(session) else {
            self.cases.insert(session.clone(), Case::default());
            return self.due.plan(session.clone(), at);
        };
        case.has_changed = true;
        if case.failures == 0 && self.due.get(session).is_some() {
            self.due.plan(session.clone(), at);
        }
    }
}
