//! One look at one session: what its log says now, and what the store must be told.

use std::time::{Duration, Instant};

use super::{archiver::Unarchived, cached_fold::CachedFold, context::Context, dating};
use crate::{
    clock::unix_millis,
    index::{
        record::{Announcement, Arrival, FoldedLog, Record, RecordContext, awaits_usage},
        store::Changes,
    },
    log::{EntryId, Page, Tail},
    refusal::Refusal,
    session_id::SessionId,
};

/// A log that has grown this recently is still being written.
const AT_REST: Duration = Duration::from_secs(3);
/// A log whose last entry is younger than this may well get another.
const LIVE_MILLIS: u64 = 10_000;
/// It needs no limit on bytes, since Redis took all of those entries within the last few seconds.
const TAIL_ENTRIES: usize = 1000;
/// The pauses of a look that waits for a count of tokens. With the second that may pass before a look
/// begins, a change is still told within two.
const USAGE_PAUSE_MILLIS: [u64; 3] = [100, 200, 300];

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// The log was written to.
    Signal,
    /// Time has passed.
    Alarm,
    Sweep,
}

#[derive(Default)]
pub struct Tracker {
    /// `None` until the store has been asked.
    records: Option<Records>,
    cached: Option<CachedFold>,
    /// When a look last found new entries, and the time before that.
    grew: [Option<Instant>; 2],
    /// At the last look, Redis held no entry of the log but the archive's last.
    is_put_away: bool,
}

/// Each is `None` if the session has no log.
struct Records {
    stored: Option<Record>,
    latest: Option<Record>,
}

impl Tracker {
    pub fn has_fold(&self) -> bool {
        self.cached.is_some()
    }

    pub fn fold_bytes(&self) -> usize {
        self.cached.as_ref().map_or(0, CachedFold::bytes)
    }

    pub fn drop_fold(&mut self) {
        self.cached = None;
    }

    pub fn last_growth(&self) -> Option<Instant> {
        self.grew[0]
    }

    /// Whether its fold would be loaded again at once: its log keeps growing, or it waits for a hole.
    pub fn is_in_use(&self) -> bool {
        self.grew[1].is_some_and(|grew| grew.elapsed() < 2 * AT_REST) || self.hole().is_some()
    }

    fn hole(&self) -> Option<u64> {
        self.cached.as_ref()?.fold().waiting_since()
    }

    fn is_at_rest(&self) -> bool {
        self.grew[0].is_none_or(|grew| grew.elapsed() >= AT_REST)
    }

    /// The read that the next look can begin with, if it may go in a batch.
    pub fn tail(&self, session: &SessionId) -> Option<Tail> {
        self.cached.as_ref().filter(|_| !self.is_at_rest())?.reader().tail(session, TAIL_ENTRIES)
    }

    /// When to look again if no signal comes: to give up on a hole, to find the run stalled, or to
    /// store where the log came to rest.
    pub fn alarm(&self, context: &Context) -> Option<Instant> {
        let Records { stored, latest } = self.records.as_ref()?;
        let settings = &context.loader.settings;
        let hole_ends = self.hole().map(|since| since + settings.gap_wait.as_millis() as u64);
        let stalls =
            latest.as_ref().and_then(|it| it.stalls_at(settings.stall_after.as_millis() as u64));
        let rests = self.grew[0]
            .filter(|_| stored != latest || !self.is_at_rest())
            .map(|grew| grew + AT_REST);
        [hole_ends, stalls].into_iter().flatten().map(instant).chain(rests).min()
    }

    /// What is left to archive, as of the last look.
    pub fn unarchived(&self, context: &Context) -> Option<Unarchived> {
        let record = self.records.as_ref()?.latest.as_ref().filter(|_| !self.is_put_away)?;
        let after = context.loader.settings.archive_after.as_millis() as u64;
        Some(Unarchived {
            last: record.last.without_era(),
            is_quiet_at: instant(record.quiet_since + after),
        })
    }

    /// As of the last look.
    pub fn arrival(&self) -> Option<Arrival> {
        self.records.as_ref()?.latest.as_ref()?.arrival
    }

    /// The caller must commit the changes, or end the term.
    pub async fn look(
        &mut self,
        context: &Context,
        session: &SessionId,
        cause: Cause,
        page: Option<Page>,
    ) -> Result<Changes, Refusal> {
        let old = self.latest(context, session).await?;
        let confirmed = match old.as_ref().filter(|_| self.cached.is_none()) {
            Some(record) => confirm(record, context, session).await?,
            None => None,
        };
        let (latest, announcements) = match confirmed {
            Some(mut record) => {
                let stalled = record.stall(session, context.record_context(false));
                (Some(record), Vec::from_iter(stalled))
            }
            None => {
                let cached = self.fold_to_end(context, session, cause, page).await?;
                let cached = wait_for_usage(cached, old.as_ref(), context, session, cause).await?;
                let log = &*context.loader.log;
                let arrival = dating::arrival(old.as_ref(), cached.reader(), log, session).await?;
                let record_context = context.record_context(cause == Cause::Signal);
                let (mut record, news) = self.sum_up(cached, old, record_context, session);
                record.iter_mut().for_each(|record| record.arrival = Some(arrival));
                (record, news)
            }
        };
        let basis = latest.as_ref().and_then(|record| record.basis);
        let is_archived = basis.is_some_and(|(bookmark, _)| bookmark.is_archived);
        // A failover can undo a trim, and an archiver can stop just before one.
        let length = if is_archived {
            context.loader.log.streams().length(session).await.ok()
        } else {
            None
        };
        self.is_put_away = length.is_some_and(|length| length <= 1);
        if self.is_put_away {
            self.drop_fold();
        }
        Ok(self.settle(session, latest, announcements))
    }

    /// The record that follows `old`, with its news. It keeps the fold if that may be needed soon.
    fn sum_up(
        &mut self,
        cached: CachedFold,
        old: Option<Record>,
        record_context: RecordContext,
        session: &SessionId,
    ) -> (Option<Record>, Vec<Announcement>) {
        // A key that holds no stream is no session.
        let Some(last) = cached.reader().last_id().filter(|last| *last != EntryId::START) else {
            return (None, Vec::new());
        };
        let is_settled = cached.fold().waiting_since().is_none();
        let bookmark = cached.reader().bookmark().filter(|_| is_settled);
        let (sign, purged_at) = (cached.reader().last_sign, cached.reader().edition().purged_at);
        let seen = FoldedLog { session, fold: cached.fold(), last, sign, bookmark, purged_at };
        let (record, news) = Record::after(old.as_ref(), &seen, record_context);
        if is_live(record_context, old.is_some(), last) && old.as_ref() != Some(&record) {
            self.grew = [Some(Instant::now()), self.grew[0]];
        }
        // A sweep meets every session once, and nearly all of them are at rest.
        self.cached = (self.grew[0].is_some() || !is_settled).then_some(cached);
        (Some(record), news)
    }

    /// What the store must be told, now that this is the latest record.
    fn settle(
        &mut self,
        session: &SessionId,
        latest: Option<Record>,
        announcements: Vec<Announcement>,
    ) -> Changes {
        let mut stored = self.records.take().and_then(|records| records.stored);
        let is_alike =
            matches!((&stored, &latest), (Some(old), Some(new)) if old.says_the_same_as(new));
        // While only tokens come, the stored record may lag. It then merely fails to be current.
        let may_lag = is_alike && announcements.is_empty() && !self.is_at_rest();
        let mut changes = Changes::default();
        changes.announcements = announcements;
        if stored != latest && !may_lag {
            changes.replace(session, stored.as_ref(), latest.clone());
            stored.clone_from(&latest);
        }
        self.records = Some(Records { stored, latest });
        changes
    }

    async fn latest(
        &mut self,
        context: &Context,
        session: &SessionId,
    ) -> Result<Option<Record>, Refusal> {
        if self.records.is_none() {
            let stored =
                context.store.records(std::slice::from_ref(session)).await?.pop().flatten();
            self.records = Some(Records { latest: stored.clone(), stored });
        }
        Ok(self.records.as_ref().and_then(|records| records.latest.clone()))
    }

    async fn fold_to_end(
        &mut self,
        context: &Context,
        session: &SessionId,
        cause: Cause,
        page: Option<Page>,
    ) -> Result<CachedFold, Refusal> {
        let loader = &context.loader;
        let is_swept_load = cause == Cause::Sweep && self.cached.is_none();
        let _turn = if is_swept_load { context.resting_loads.acquire().await.ok() } else { None };
        let cached = match self.cached.take() {
            Some(cached) => cached.catch_up(loader, session, page).await?,
            None => CachedFold::load_and_archive(context, session).await?,
        };
        Ok(cached.save(loader, session).await)
    }
}

/// Folds on for a moment if a count is about to follow a change, so that the change's entry has it.
/// Nothing is stored meanwhile, so a keeper that dies here leaves the change to the next.
async fn wait_for_usage(
    mut cached: CachedFold,
    old: Option<&Record>,
    context: &Context,
    session: &SessionId,
    cause: Cause,
) -> Result<CachedFold, Refusal> {
    let logged_at = cached.reader().last_id().and_then(EntryId::time);
    if !logged_at.map_or(cause == Cause::Signal, |time| unix_millis() < time + LIVE_MILLIS) {
        return Ok(cached);
    }
    for millis in USAGE_PAUSE_MILLIS {
        if !awaits_usage(cached.fold(), old.map(|old| old.last)) {
            break;
        }
        tokio::time::sleep(Duration::from_millis(millis)).await;
        cached = cached.catch_up(&context.loader, session, None).await?;
    }
    Ok(cached)
}

/// Whether a log that has changed is likely to change again. `was_known` says that it had a record.
fn is_live(record_context: RecordContext, was_known: bool, last: EntryId) -> bool {
    let is_recent = last.time().map(|time| record_context.now < time + LIVE_MILLIS);
    if record_context.is_signalled {
        // An old log that has been restored is signalled too.
        was_known || is_recent != Some(false)
    } else {
        // Where signals were missed, a sweep is what finds the busy logs.
        was_known && is_recent == Some(true)
    }
}

/// The record as it now stands, if that can be told with no fold: the log is as it was, but for labels.
async fn confirm(
    record: &Record,
    context: &Context,
    session: &SessionId,
) -> Result<Option<Record>, Refusal> {
    let (loader, definitions) = (&context.loader, context.definitions);
    let basis = record.basis.filter(|(_, by)| *by == definitions);
    let Some(((bookmark, _), arrival)) = basis.zip(record.arrival) else {
        return Ok(None);
    };
    let Some((bookmark, labels)) = bookmark.confirm(&*loader.log, session).await? else {
        return Ok(None);
    };
    let mut record = record.clone();
    record.basis = Some((bookmark, definitions));
    record.arrival = Some(arrival.after(&labels, unix_millis()));
    let rules = (&*loader.registry.read(), &loader.settings.limits());
    Ok(record.after_labels(&labels, rules, unix_millis()))
}

/// For a time in Unix milliseconds, or now if that is past.
fn instant(millis: u64) -> Instant {
    Instant::now() + Duration::from_millis(millis.saturating_sub(unix_millis()))
}
