//! Tells the late entries of an erased session from those of a new log with its id.
//!
//! ```text
//! erased:  w1:0  w1:1
//! since:   w1:2  title  w2:0  w1:3  w2:1 prompt  w1:4  title
//! shown:                w2:0        w2:1               title
//! ```
//!
//! An entry that goes on with a count of the erased log is late. Any other *waits*, until one begins a
//! new log. That writer's own entries then show, and the rest that waited are late. The outcome follows
//! from the record and the stream alone, so every replica hides the same entries.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use foldgate_projection::Registry;

use crate::{
    log::{
        Access, Edition, Entry, EntryId, Erasure, ErasureUpdate, Error, FromFields, Head, Mark,
        Page, PageRequest, Removal, Result, Streams, mark::numbers, read_to_end,
    },
    session_id::SessionId,
};

/// The cleaner may change a record between two steps of a read.
const TRIES: usize = 8;

#[derive(Clone)]
pub(super) struct LateFilter {
    /// The record as it is stored, and as the judged entries leave it.
    pub stored: Erasure,
    erasure: Erasure,
    registry: Registry,
    /// The first and the last entry that have been judged.
    start: Option<EntryId>,
    last: Option<EntryId>,
    /// The first that shows. None before it does.
    first: Option<EntryId>,
    last_shown: Option<Mark>,
    /// The late entries, and those that wait.
    hidden: BTreeMap<EntryId, Mark>,
    /// The id and event of the last one to be hidden.
    seen: Option<(EntryId, Bytes)>,
    /// Each with its count, if it has one: a writer's, or that of `seq`.
    waiting: Vec<(EntryId, Option<Option<String>>)>,
}

impl LateFilter {
    /// Judges the whole stream.
    pub async fn of(log: &dyn Streams, session: &SessionId, stored: Erasure) -> Result<Self> {
        let (erasure, registry) = (stored.clone(), log.cleaner().registry());
        let (start, last, first, last_shown, hidden, seen, waiting) = Default::default();
        let filter = Self {
            stored,
            erasure,
            registry,
            start,
            last,
            first,
            last_shown,
            hidden,
            seen,
            waiting,
        };
        if !filter.stored.is_active() {
            return Ok(filter);
        }
        let mut filter = read_to_end(log, session, EntryId::START, filter, Self::judge).await?;
        if filter.start.is_some() && filter.first != filter.stored.first {
            // The head comes last, and must be that of the stream that was judged.
            let head = log.head(session, Access::Bulk).await?;
            if head.first == filter.start && filter.stored.vouches_for(head) {
                filter.erasure.first = filter.first;
            }
        }
        if filter.erasure.is_reopened() && filter.erasure.time_left().is_zero() {
            filter.erasure.forget_counts();
        }
        Ok(filter)
    }

    /// Judges anew what follows the last entry that shows. No reader would notice if Redis went back and
    /// gave those ids to other entries. `None` if that entry is gone too, or there is none.
    async fn resumed(&self, log: &dyn Streams, session: &SessionId) -> Result<Option<Self>> {
        let Some(id) = self.last_shown.map(|mark| mark.0) else { return Ok(None) };
        let mut filter = Self { last: Some(id), ..self.clone() };
        filter.hidden.retain(|hidden, _| *hidden < id);
        let judge = |(filter, is_there): &mut (Self, Option<bool>), entry| match is_there {
            None => *is_there = Some(filter.last_shown == Some(Mark::of(&entry))),
            Some(true) => filter.judge(entry),
            Some(false) => {}
        };
        let (filter, is_there) = read_to_end(log, session, id, (filter, None), judge).await?;
        Ok((is_there == Some(true)).then_some(filter))
    }

    fn judge(&mut self, entry: Entry) {
        self.start.get_or_insert(entry.id);
        self.last = Some(entry.id);
        let numbers = numbers(&entry);
        let may_wait = !self.erasure.is_for_age && self.erasure.is_in_its_day(entry.id);
        if self.erasure.is_continued_by(&entry, numbers.as_ref()) {
            return self.hide(&entry);
        } else if !self.erasure.is_reopened() {
            let count = numbers.map(|(writer, _)| writer.map(String::from));
            let begins_run = |event: &[u8]| self.registry.begins_run(event);
            if may_wait && !entry.opens && !entry.event.as_deref().is_some_and(begins_run) {
                self.waiting.push((entry.id, count));
                return self.hide(&entry);
            }
            for (id, other) in std::mem::take(&mut self.waiting) {
                // With no count, nothing says that two entries have one writer.
                if count.is_some() && other == count {
                    self.first.get_or_insert(id);
                    self.hidden.remove(&id);
                }
            }
            self.erasure.reopened_by = self.first.or(Some(entry.id));
        }
        self.first.get_or_insert(entry.id);
        self.last_shown = Some(Mark::of(&entry));
    }

    fn hide(&mut self, entry: &Entry) {
        self.hidden.insert(entry.id, Mark::of(entry));
        // A copy, since the event may be a slice of its whole page.
        self.seen = entry.event.as_deref().map(|event| (entry.id, Bytes::copy_from_slice(event)));
    }

    fn shows(&self, id: EntryId) -> bool {
        self.first.is_some_and(|first| first <= id) && !self.hidden.contains_key(&id)
    }

    /// The last entry that a new log may yet turn out to begin with.
    pub fn last_waiting(&self) -> Option<EntryId> {
        self.waiting.last().map(|(id, _)| *id)
    }

    /// Whether there is nothing to remove or to record.
    pub fn is_clean(&self) -> bool {
        self.hidden.is_empty() && self.erasure == self.stored
    }

    /// Removes every entry that does not show, and gives the new record. `None` if something came between.
    pub async fn remove(self, log: &dyn Streams, session: &SessionId) -> Result<Option<Erasure>> {
        let Self { stored, erasure: mut new, last, first, hidden, seen, .. } = self;
        let removal = match first {
            None => Removal::Stream { last, takes_unnamed: false },
            Some(first) => Removal::Entries {
                before: hidden.range(..first).next().map(|_| first),
                ids: hidden.range(first..).map(|(id, _)| *id).collect(),
            },
        };
        new.note_dropped(hidden.into_values());
        new.step += 1;
        let update = ErasureUpdate { old: Some(&stored), new: &new, seen, removal };
        Ok(log.amend(session, update).await?.then_some(new))
    }
}

/// What one reader knows of its session's erasure. While a stream goes on from where it was read, it
/// has not been erased, so a token costs no look at the record.
#[derive(Clone, Default)]
pub struct ErasureState {
    is_known: bool,
    /// The first entry of the last page.
    began_with: Option<EntryId>,
    /// `None` if the session has no record.
    filter: Option<Arc<LateFilter>>,
}

impl ErasureState {
    pub fn is_known(&self) -> bool {
        self.is_known
    }

    pub fn erasure(&self) -> Option<&Erasure> {
        self.filter.as_ref().map(|filter| &filter.stored)
    }

    pub fn edition(&self) -> Edition {
        Erasure::edition_of(self.erasure())
    }

    /// Whether a read that goes around it could give a late entry.
    pub fn is_active(&self) -> bool {
        self.erasure().is_some_and(Erasure::is_active)
    }

    /// Whether it has hidden nothing, and the stored record is up to date.
    pub fn is_clean(&self) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.is_clean())
    }

    /// The page, less its late entries. `read` gives a page as it is stored.
    pub async fn read<'a, E: FromFields, F: Future<Output = Result<Page<E>>>>(
        &mut self,
        log: &dyn Streams,
        request @ PageRequest { session, from, .. }: PageRequest<'a>,
        read: impl Fn(PageRequest<'a>) -> F + Sync,
    ) -> Result<Page<E>> {
        let read = |from| read(PageRequest { from, ..request });
        let mut page = self.judged_page(log, session, from.without_era(), &read).await?;
        let Some(filter) = self.filter.as_ref().filter(|_| self.is_active()) else {
            return Ok(page);
        };
        if !filter.is_clean() {
            log.cleaner().send(session);
        }
        let mut entries = Vec::new();
        while filter.first.is_some() {
            let end = page.entries.last().map(E::id);
            let judged = page.entries.into_iter().filter(|entry| Some(entry.id()) <= filter.last);
            entries.extend(judged.filter(|entry| filter.shows(entry.id())));
            // A reader asks again for the last entry that it has, so it needs two to get on.
            let is_behind = |id: &EntryId| {
                end < filter.last || (filter.hidden.contains_key(id) && *id != EntryId::LAST)
            };
            match end.filter(|id| page.more && entries.len() < 2 && is_behind(id)) {
                Some(end) => page = read(end.successor()).await?,
                None => return Ok(Page { entries, more: page.more || end > filter.last }),
            }
        }
        Ok(Page { entries, more: false })
    }

    /// Entries are judged before they are read, since the cleaner may remove one between the two. And the
    /// record is asked for after, so that it is no older than the page.
    async fn judged_page<E: FromFields, F: Future<Output = Result<Page<E>>>>(
        &mut self,
        log: &dyn Streams,
        session: &SessionId,
        from: EntryId,
        read: &impl Fn(EntryId) -> F,
    ) -> Result<Page<E>> {
        let mut may_go_on = self.is_known;
        if let Some(filter) = self.filter.as_mut().filter(|filter| filter.stored.is_active()) {
            match filter.resumed(log, session).await? {
                Some(resumed) => *filter = Arc::new(resumed),
                None => may_go_on = false,
            }
        }
        let mut page = read(from).await?;
        let first = page.entries.first().map(E::id);
        let goes_on = may_go_on && [Some(from), self.began_with].contains(&first);
        if !goes_on && (first.is_some() || !self.is_known) {
            (self.is_known, self.filter) = (false, None);
            for tries in 1.. {
                match log.erasure(session).await? {
                    stored if stored.as_ref() == self.erasure() => break,
                    _ if tries == TRIES => return Err(Error::Changing),
                    Some(it) => {
                        self.filter = Some(Arc::new(LateFilter::of(log, session, it).await?))
                    }
                    None => self.filter = None,
                }
                page = read(from).await?;
            }
        }
        (self.is_known, self.began_with) = (true, page.entries.first().map(E::id));
        Ok(page)
    }

    /// The stream's head, as if the late entries had never been written.
    pub fn head(&self, mut head: Head) -> Head {
        let Some(filter) = &self.filter else { return head };
        if filter.stored.is_active() {
            head.first = head.first.zip(filter.first).map(|(stored, shown)| stored.max(shown));
        }
        if filter.erasure.vouches_for(head) {
            head.removed = 0;
        }
        head
    }
}
