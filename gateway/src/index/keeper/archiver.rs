//! When each log is archived. It works beside the looks, so that a long move delays no summary.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::{
    cached_fold::CachedFold,
    context::Context,
    timetable::{Timetable, WARN_AFTER, retry_after},
};
use crate::{
    archive::{Archive, Blocker, Extent, Usage},
    log::{
        self, EntryId,
        Error::{ArchiveAway, Unreachable, WrongStore},
        Streams, unless_it_panics,
    },
    session_id::SessionId,
};

/// Each holds a few copies of a segment, and keeps a core busy while it compresses.
const MOVES_AT_ONCE: usize = 4;
/// The least time between two checks of a log's size and its time to live.
const SIZE_CHECK: Duration = Duration::from_secs(2);
/// The time between two moves of a log that is about to expire.
const LAST_CALLS: Duration = Duration::from_millis(200);
const FIRST_RETRY: Duration = Duration::from_millis(500);

/// A log with entries that have yet to leave Redis.
#[derive(Clone, Copy, PartialEq)]
pub struct Unarchived {
    pub last: EntryId,
    /// When it will have been quiet for the `archive-after`.
    pub is_quiet_at: Instant,
}

pub struct Archiver {
    archive: Arc<Archive>,
    context: Arc<Context>,
    logs: HashMap<SessionId, LogState>,
    /// It lacks those that are being moved.
    due: Timetable,
    moves: JoinSet<(SessionId, CheckResult)>,
    checkpoints: JoinSet<()>,
    _signs_of_life: AbortOnDropHandle<()>,
}

/// How a check of a log went.
struct CheckResult {
    usage: Usage,
    is_copied: bool,
    /// How much of it was due to move, if any, and whom the rest waits for.
    moved: log::Result<(Option<Extent>, Option<Blocker>)>,
}

#[derive(Default)]
struct LogState {
    /// As of the last look.
    unarchived: Option<Unarchived>,
    usage: Usage,
    /// It may have changed since its last check began.
    has_changed: bool,
    /// How many checks in a row had no change before them.
    idle_checks: u32,
    /// It was copied whole because it would expire, and has not changed since.
    is_copied: bool,
    failures: u32,
    /// Whom it waits for, and at how many checks in a row it has.
    held: Option<(Blocker, u32)>,
    /// When it first fell due, of the tries since the last that went well.
    overdue_since: Option<Instant>,
}

impl Archiver {
    pub fn new(context: &Arc<Context>) -> Option<Self> {
        let archive = context.archive.clone()?;
        let _signs_of_life =
            AbortOnDropHandle::new(tokio::spawn(archive.ownership.clone().give_signs_of_life()));
        let (logs, due, moves, checkpoints) = Default::default();
        Some(Self {
            archive,
            context: context.clone(),
            logs,
            due,
            moves,
            checkpoints,
            _signs_of_life,
        })
    }

    /// A log may outgrow Redis faster than a look can fold it, so its size is checked without one.
    pub fn signal(&mut self, session: &SessionId, now: Instant) {
        self.check_by(session, now + SIZE_CHECK, now).is_copied = false;
    }

    /// Takes what a look has found.
    pub fn note(&mut self, session: &SessionId, unarchived: Option<Unarchived>, now: Instant) {
        if let Some(Unarchived { is_quiet_at, last }) = unarchived {
            let state = self.check_by(session, is_quiet_at.clamp(now, now + SIZE_CHECK), now);
            state.is_copied &= state.unarchived.is_none_or(|known| known.last == last);
        }
        if let Some(state) = self.logs.get_mut(session) {
            state.unarchived = unarchived;
        }
    }

    /// Begins the moves whose time has come, as far as there is room for them.
    pub fn begin_due(&mut self, now: Instant) {
        while self.moves.len() < MOVES_AT_ONCE
            && let Some((at, session)) = self.due.pop_due(now)
            && let Some(state) = self.logs.get_mut(&session)
        {
            let has_changed = std::mem::take(&mut state.has_changed);
            state.idle_checks = if has_changed { 0 } else { state.idle_checks + 1 };
            let has_failed = state.failures > 0;
            let may_be_large = has_changed || state.usage.is_large || has_failed;
            state.overdue_since.get_or_insert(at);
            let quiet = state.unarchived.filter(|it| it.is_quiet_at <= now);
            let (archive, mut usage) = (self.archive.clone(), state.usage);
            // Any change from here on takes this back.
            let is_copied = std::mem::replace(&mut state.is_copied, true);
            self.moves.spawn(async move {
                let moved = unless_it_panics(async {
                    archive.measure_life(&session, &mut usage).await?;
                    if has_failed {
                        // The store may have taken a commit whose answer was lost, and this lists it.
                        archive.tidy(&session).await?;
                    }
                    if may_be_large {
                        archive.measure_size(&session, &mut usage).await?;
                    }
                    let has_come = |at: Option<Instant>| at.is_some_and(|at| at <= Instant::now());
                    let is_expiring = (has_come(usage.expiry_nears_at) && !is_copied)
                        || (has_come(usage.last_call) && archive.redis.length(&session).await? > 1);
                    let extent = match quiet {
                        _ if is_expiring => Extent::Expiring,
                        Some(quiet) => Extent::Whole(quiet.last),
                        None if usage.is_large => Extent::OldPart,
                        None => return Ok((None, None)),
                    };
                    Ok((Some(extent), archive.move_log(&session, extent).await?))
                });
                let moved = moved.await;
                let is_safe = is_copied || matches!(moved, Ok((Some(Extent::Expiring), _)));
                (session, CheckResult { usage, is_copied: is_safe, moved })
            });
        }
    }

    /// Waits for a move to end. It gives the session if that should now be looked at.
    pub async fn conclude(&mut self) -> Option<SessionId> {
        let Some(Ok((session, CheckResult { usage, is_copied, moved }))) =
            self.moves.join_next().await
        else {
            return std::future::pending().await;
        };
        let (now, state) = (Instant::now(), self.logs.get_mut(&session)?);
        (state.usage, state.is_copied) = (usage, state.is_copied && is_copied);
        let is_whole = |it: &mut Unarchived| match moved {
            Ok((Some(Extent::Whole(last)), None)) => last == it.last,
            Ok((Some(Extent::Expiring), None)) => !state.has_changed,
            _ => false,
        };
        let is_whole = state.unarchived.take_if(is_whole).is_some();
        let next = match moved {
            Ok((extent, blocker)) => {
                (state.failures, state.overdue_since) = (0, None);
                if extent.is_some() && blocker.is_none() {
                    state.usage = usage.after_move();
                }
                let holds = state.held.map_or(0, |(_, holds)| holds);
                state.held = blocker.map(|blocker| (blocker, holds + 1));
                // Redis does not signal that a group has read on, or that a run has died.
                let due = match blocker {
                    Some(_) => Some(now + retry_after(FIRST_RETRY, holds)),
                    None => state.unarchived.map(|it| it.is_quiet_at.max(now)),
                };
                let expiry = usage.expiry_nears_at.filter(|_| !state.is_copied);
                let last_call = usage.last_call.map(|at| at.max(now + LAST_CALLS));
                let pace = self.archive.pace_of_expiry_checks().filter(|_| due.is_some());
                let pace = pace.map(|first| retry_after(first, state.idle_checks));
                let check = state.has_changed.then_some(SIZE_CHECK).or(pace).map(|it| now + it);
                [due, expiry, last_call, check].into_iter().flatten().min()
            }
            Err(error) => {
                state.failures += 1;
                // The link and the store have said so already.
                let is_news = !matches!(error, Unreachable | ArchiveAway | WrongStore(_));
                if is_news && state.failures == WARN_AFTER {
                    tracing::warn!(%session, "cannot archive a log, and will keep trying: {error}");
                }
                // The last tries for a log that will expire must not be a minute apart.
                let most = usage.expiry_nears_at.map(|at| at.max(now + SIZE_CHECK));
                most.into_iter().chain([now + retry_after(FIRST_RETRY, state.failures - 1)]).min()
            }
        };
        match next {
            Some(next) => self.due.plan(session.clone(), next),
            None => _ = self.logs.remove(&session),
        }
        self.begin_due(now);
        if is_whole && self.context.loader.settings.checkpoint_every > 0 {
            while self.checkpoints.try_join_next().is_some() {}
            self.checkpoints.spawn(save_checkpoint(self.context.clone(), session.clone()));
        }
        is_whole.then_some(session)
    }

    /// How many logs wait for a consumer group.
    pub fn held(&self) -> usize {
        self.logs.values().filter(|it| matches!(it.held, Some((Blocker::ConsumerGroup, _)))).count()
    }

    /// How long the most overdue log has waited to be moved.
    pub fn lag(&self, now: Instant) -> Duration {
        let since = self
            .logs
            .iter()
            .filter_map(|(session, state)| state.overdue_since.or_else(|| self.due.get(session)))
            .min();
        since.map_or(Duration::ZERO, |since| now - since)
    }

    /// A move that has failed keeps its time, and one that is under way is planned when it ends. A log's
    /// first check is at once, since its time to live may be short.
    fn check_by(&mut self, session: &SessionId, at: Instant, now: Instant) -> &mut LogState {
        match self.logs.entry(session.clone()) {
            Entry::Vacant(entry) => {
                self.due.plan(session.clone(), now);
                entry.insert(LogState { has_changed: true, ..LogState::default() })
            }
            Entry::Occupied(entry) => {
                let state = entry.into_mut();
                state.has_changed = true;
                if state.failures == 0 && self.due.get(session).is_some() {
                    self.due.plan(session.clone(), at);
                }
                state
            }
        }
    }
}

/// No move waits for this, and if it fails, the log only opens more slowly.
async fn save_checkpoint(context: Arc<Context>, session: SessionId) {
    let _turn = context.resting_loads.acquire().await;
    // One that was on its way to Redis may have landed just after the move dropped the last.
    let _ = context.loader.log.streams().drop_checkpoint(&session).await;
    let _ = unless_it_panics(CachedFold::load_and_archive(&context, &session)).await;
}

/// A move that was cut off after its commit would leave the catalog behind, and readers untold.
impl Drop for Archiver {
    fn drop(&mut self) {
        self.moves.detach_all();
    }
}
