//! Logs in bounded memory, for a single process with no Redis.

use std::collections::{BTreeMap, HashMap};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use parking_lot::Mutex;
use tokio::sync::broadcast;

use super::{
    Access, AgeCheck, CleanerHandle, Entry, EntryId, Erasure, ErasureUpdate, Error, Found,
    FromFields, Head, Listing, Log, NewEvent, Page, PageRequest, Purging, RawEntry, ReadState,
    Removal, Replacement, Result, Signal, Signals, Streams, Vacancy, erase_live, erase_live_if,
};
use crate::{clock::unix_millis, offload::DropInBackground, session_id::SessionId};

const SESSIONS_PER_PAGE: usize = 1000;
/// A listener that falls further behind is given a doubt.
const UNHEARD_CHANGES: usize = 4096;
const OVERHEAD_PER_ENTRY: usize = 2 * size_of::<Entry>();

pub struct MemoryLog {
    logs: Mutex<Logs>,
    cleaner: CleanerHandle,
    signals: Signals,
    changes: broadcast::Sender<SessionId>,
}

struct Logs {
    by_session: BTreeMap<SessionId, Vec<Entry>>,
    erasures: HashMap<SessionId, Erasure>,
    free_bytes: usize,
}

impl Logs {
    fn append(&mut self, session: &SessionId, events: &[NewEvent]) -> Result<EntryId> {
        let bytes = events.iter().map(|new| new.event.len() + OVERHEAD_PER_ENTRY).sum();
        self.free_bytes = self.free_bytes.checked_sub(bytes).ok_or(Error::Full)?;
        let now = EntryId::new(unix_millis(), 0);
        let mut id = EntryId::START;
        for NewEvent { event, number, writer, opens, fields } in events {
            let log = self.by_session.entry(session.clone()).or_default();
            id = log.last().map_or(now, |last| now.max(last.id.successor()));
            let number = number.map(|number| number.to_string().into());
            let (seq, index) = if writer.is_some() { (None, number) } else { (number, None) };
            let writer = writer.as_ref().map(|name| Bytes::copy_from_slice(name.as_bytes()));
            let mut entry = Entry { id, seq, writer, index, opens: *opens, ..Entry::default() };
            fields.iter().for_each(|(name, value)| entry.add_field(name, value.clone(), ""));
            log.push(Entry { event: Some(event.clone().into()), ..entry });
        }
        Ok(id)
    }

    fn record(&mut self, session: &SessionId, record: &Erasure) {
        let Self { by_session, erasures, .. } = self;
        // Before the map grows, so that this takes a constant time for each erasure.
        if erasures.len() == erasures.capacity() {
            erasures.retain(|id, it| !it.time_left().is_zero() || by_session.contains_key(id));
            erasures.reserve(erasures.len());
        }
        erasures.insert(session.clone(), record.clone());
    }
}

fn room_for(entry: &Entry) -> usize {
    entry.bytes() + OVERHEAD_PER_ENTRY
}

impl MemoryLog {
    pub fn new(capacity: usize) -> Self {
        let logs =
            Logs { by_session: BTreeMap::new(), erasures: HashMap::new(), free_bytes: capacity };
        Self {
            logs: Mutex::new(logs),
            cleaner: CleanerHandle::default(),
            signals: Signals::default(),
            changes: broadcast::Sender::new(UNHEARD_CHANGES),
        }
    }

    fn signal(&self, session: &SessionId) {
        self.signals.send(Signal::Changed(session.clone()));
        let _ = self.changes.send(session.clone());
    }
}

#[async_trait]
impl Streams for MemoryLog {
    async fn read_live(&self, request: PageRequest<'_>) -> Result<Page> {
        let PageRequest { session, from, count, .. } = request;
        let logs = self.logs.lock();
        let log = logs.by_session.get(session).map_or(&[][..], Vec::as_slice);
        let rest = &log[log.partition_point(|entry| entry.id < from)..];
        Ok(Page::of(rest.iter().take(count).cloned().collect(), count))
    }

    async fn head(&self, session: &SessionId, _: Access) -> Result<Head> {
        let first = self.logs.lock().by_session.get(session).and_then(|log| Some(log.first()?.id));
        Ok(Head { first, removed: 0 })
    }

    async fn erasure(&self, session: &SessionId) -> Result<Option<Erasure>> {
        Ok(self.logs.lock().erasures.get(session).cloned())
    }

    async fn amend(&self, session: &SessionId, update: ErasureUpdate<'_>) -> Result<bool> {
        // Ids never repeat here, so an entry that was seen cannot have become another.
        let ErasureUpdate { old, new, seen: _, removal } = update;
        let mut logs = self.logs.lock();
        let Logs { by_session, erasures, free_bytes } = &mut *logs;
        let log = by_session.get(session).map_or(&[][..], Vec::as_slice);
        if erasures.get(session) != old || log.iter().any(|entry| removal.is_barred_by(entry, new))
        {
            return Ok(false);
        }
        let mut log = by_session.remove(session).unwrap_or_default();
        let removed = log.extract_if(.., |entry| match &removal {
            Removal::Stream { .. } | Removal::Unchanged { .. } => true,
            Removal::Entries { before, ids } => {
                Some(entry.id) < *before || ids.binary_search(&entry.id).is_ok()
            }
        });
        *free_bytes += removed.map(|it| room_for(&it)).sum::<usize>();
        by_session.extend((!log.is_empty()).then(|| (session.clone(), log)));
        logs.record(session, new);
        drop(logs);
        self.signal(session);
        Ok(true)
    }

    async fn replace(&self, session: &SessionId, replacement: Replacement<'_>) -> Result<bool> {
        let Replacement { old, new, first, last, entries } = replacement;
        let entries = entries.into_iter().map(|entry| Entry::from_raw(entry, self.event_field()));
        let entries = Vec::from_iter(entries);
        let purged_at = entries.first().and_then(|entry| entry.purged_at);
        let mut logs = self.logs.lock();
        let Logs { by_session, erasures, free_bytes } = &mut *logs;
        let Some(log) = by_session.get_mut(session) else { return Ok(false) };
        let replaced = &log[..log.partition_point(|it| Some(it.id) <= last.map(|last| last.id))];
        if erasures.get(session) != old || (replaced.first(), replaced.last()) != (first, last) {
            return Ok(false);
        }
        let [freed, taken] = [replaced, &entries].map(|it| it.iter().map(room_for).sum::<usize>());
        *free_bytes = (*free_bytes + freed).checked_sub(taken).ok_or(Error::Full)?;
        let later = log.split_off(replaced.len()).into_iter().map(|it| Entry { purged_at, ..it });
        let _replaced = DropInBackground::new(std::mem::replace(log, entries));
        log.extend(later);
        logs.record(session, new);
        drop(logs);
        self.signal(session);
        Ok(true)
    }

    fn event_field(&self) -> &str {
        "event"
    }

    async fn length(&self, session: &SessionId) -> Result<u64> {
        Ok(self.logs.lock().by_session.get(session).map_or(0, |log| log.len() as u64))
    }

    async fn append(&self, session: &SessionId, events: &[NewEvent]) -> Result<EntryId> {
        let id = self.logs.lock().append(session, events)?;
        self.signal(session);
        Ok(id)
    }

    async fn append_if_vacant(
        &self,
        session: &SessionId,
        vacancy: &Vacancy,
        events: &[NewEvent],
    ) -> Result<bool> {
        let mut logs = self.logs.lock();
        let last = logs.by_session.get(session).and_then(|log| Some(log.last()?.id));
        if logs.erasures.get(session) != vacancy.erasure.as_ref() || last > vacancy.last {
            return Ok(false);
        }
        logs.append(session, events)?;
        drop(logs);
        self.signal(session);
        Ok(true)
    }

    async fn sessions(&self, page: Option<&str>) -> Result<Listing> {
        // The token is an offset, not an id, which could belong to somebody else.
        let offset: usize = page.map_or(Ok(0), str::parse).map_err(|_| Error::BadPage)?;
        let logs = self.logs.lock();
        let sessions =
            logs.by_session.keys().skip(offset).take(SESSIONS_PER_PAGE).cloned().collect();
        let next = offset.saturating_add(SESSIONS_PER_PAGE);
        Ok(Listing { sessions, next: (next < logs.by_session.len()).then(|| next.to_string()) })
    }

    fn signals(&self) -> &Signals {
        &self.signals
    }

    fn cleaner(&self) -> &CleanerHandle {
        &self.cleaner
    }
}

#[async_trait]
impl Log for MemoryLog {
    fn streams(&self) -> &dyn Streams {
        self
    }

    async fn read(&self, request: PageRequest<'_>, state: &mut ReadState) -> Result<Page> {
        state.erased.read(self, request, |request| self.read_live(request)).await
    }

    async fn read_raw(
        &self,
        request: PageRequest<'_>,
        state: &mut ReadState,
    ) -> Result<Page<RawEntry>> {
        let Page { entries, more } = self.read(request, state).await?;
        Ok(Page {
            entries: entries.into_iter().map(|it| to_raw(it, self.event_field())).collect(),
            more,
        })
    }

    async fn erase(&self, session: &SessionId) -> Result<()> {
        erase_live(self, session, Erasure::default()).await.map(drop)
    }

    async fn erase_if(&self, session: &SessionId, check: AgeCheck<'_>) -> Result<()> {
        erase_live_if(self, session, Erasure::default(), None, check).await.map(drop)
    }

    async fn find(&self, prefix: &SessionId) -> Result<Found<'_>> {
        let logs = self.logs.lock();
        let later = logs.by_session.range(prefix..).map(|(session, _)| session.clone());
        let sessions = later.take_while(|it| it.as_str().starts_with(prefix.as_str())).collect();
        Ok(Found { sessions, confirmation: Box::pin(async { Ok(()) }) })
    }

    async fn purge(&self, session: &SessionId, purging: Purging) -> Result<()> {
        purging.replace_live(self, session).await
    }

    fn all_signals(&self) -> BoxStream<'static, Signal> {
        let mut changes = self.changes.subscribe();
        Box::pin(async_stream::stream! {
            yield Signal::Doubt;
            loop {
                match changes.recv().await {
                    Ok(session) => yield Signal::Changed(session),
                    Err(broadcast::error::RecvError::Lagged(_)) => yield Signal::Doubt,
                    Err(broadcast::error::RecvError::Closed) => return,
                }
            }
        })
    }
}

/// With its fields in the order in which an append gives them to Redis.
fn to_raw(entry: Entry, event_field: &str) -> RawEntry {
    let notice = Entry::NOTICES.into_iter().find(|(_, seam)| Some(*seam) == entry.copied_seam);
    let fields = [
        ("writer", entry.writer),
        ("index", entry.index),
        ("seq", entry.seq),
        ("opens", entry.opens.then(|| "1".into())),
        (event_field, entry.event),
        (Entry::IMPORTED, entry.imported.map(|time| time.to_string().into())),
        (Entry::NOTICE, notice.map(|(code, _)| code.into())),
    ];
    let pair = |(name, value): (&str, _)| Some([Bytes::copy_from_slice(name.as_bytes()), value?]);
    let fields = fields.into_iter().filter_map(pair).flatten().collect();
    RawEntry { id: entry.id, fields, seam: None }
}
