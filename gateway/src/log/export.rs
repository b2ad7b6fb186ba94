//! Reads a whole log with every field, in one go or in pages that need nothing kept between them.

use std::{fmt, str::FromStr};

use foldgate_projection::driver::Seam;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    Access, Edition, EntryId, Error, Log, PageRequest, Pager, RawEntry, ReadState, Result,
};
use crate::{
    offload::{LARGE, offload_if},
    session_id::SessionId,
};

/// A page has no more text than this, unless it is one line.
const PAGE_BYTES: usize = 1 << 20;
pub const MOST_LINES: usize = 10_000;

/// The entry that a page comes after: `1700000000000-0`, or with a seal, `1700000000000-0.2.9f86d081884c7d65`.
///
/// An id alone can come again, after a seam or in a log that has replaced this one. So the seal adds
/// the entry's era, and a hash of the entry and of the session's last erasure and purge.
#[derive(Clone, Copy)]
pub struct After {
    id: EntryId,
    seal: Option<u64>,
}

pub struct ExportPage {
    pub text: Vec<u8>,
    /// `None` if the log ends here.
    pub next: Option<After>,
}

pub struct Export<'a> {
    log: &'a dyn Log,
    session: &'a SessionId,
    pager: Pager<RawEntry>,
    state: ReadState,
}

impl<'a> Export<'a> {
    pub fn new(log: &'a dyn Log, session: &'a SessionId) -> Self {
        Self { log, session, pager: Pager::default(), state: ReadState::default() }
    }

    /// The entries of the next read, which asks Redis for at most `most`. `None` after the last.
    pub async fn next(&mut self, most: usize) -> Result<Option<Vec<RawEntry>>> {
        let Self { log, session, .. } = *self;
        let Some((from, count)) = self.pager.next_read() else { return Ok(None) };
        // A read begins with the last entry of the one before.
        let request = PageRequest::bulk(session, from, count.min(most + 1));
        let page = log.read_raw(request, &mut self.state).await?;
        let mut entries = self.pager.accept(page)?;
        if from == EntryId::START && !entries.is_empty() {
            let head = self.state.head(log.streams(), session, Access::Bulk).await?;
            // The head was asked for after the page, so a trim may have come between the two.
            let removed_since = match entries.iter().position(|it| Some(it.id) == head.first) {
                None if head.removed > 0 => return Err(Error::Changing),
                place => place.unwrap_or_default() as u64,
            };
            entries[0].seam = (head.removed > removed_since).then_some(Seam::Trimmed);
        }
        Ok(Some(entries))
    }

    /// Up to `limit` lines, from the log's start or from the entry that follows `after`.
    pub async fn page(mut self, after: Option<After>, limit: usize) -> Result<ExportPage> {
        let mut entries = match after {
            Some(after) => self.skip_to(after, limit).await?,
            None => Vec::new(),
        };
        // One entry more than fits shows that the log goes on.
        let mut bytes: usize = entries.iter().map(RawEntry::bytes).sum();
        while entries.len() <= limit
            && (bytes <= PAGE_BYTES || entries.len() < 2)
            && let Some(read) = self.next(limit + 1 - entries.len()).await?
        {
            bytes += read.iter().map(RawEntry::bytes).sum::<usize>();
            entries.extend(read);
        }
        let edition = self.state.erased.edition();
        Ok(offload_if(bytes > LARGE, move || write_page(&entries, limit, edition)).await)
    }

    /// Finds that entry, and gives those that were read with it.
    async fn skip_to(&mut self, After { id, seal }: After, most: usize) -> Result<Vec<RawEntry>> {
        let eras = match seal {
            Some(_) => vec![id.era],
            None => self.log.eras_with(self.session, id).await?,
        };
        let id = match eras[..] {
            [era] if id != EntryId::START => EntryId { era, ..id },
            [] | [_] => return Err(Error::AfterIsGone),
            _ => return Err(Error::AfterIsAmbiguous),
        };
        self.pager = Pager::starting_at(id);
        let mut entries = self.next(most).await?.unwrap_or_default().into_iter();
        let found = entries.next().map(|first| After::of(&first, self.state.erased.edition()));
        match found {
            Some(found) if found.id == id && (seal.is_none() || seal == found.seal) => {
                Ok(entries.collect())
            }
            _ => Err(Error::AfterIsGone),
        }
    }
}

fn write_page(entries: &[RawEntry], limit: usize, edition: Edition) -> ExportPage {
    let (mut text, mut written) = (Vec::new(), 0);
    for entry in entries.iter().take(limit) {
        let before = text.len();
        entry.write_line(&mut text);
        if written > 0 && text.len() > PAGE_BYTES {
            text.truncate(before);
            break;
        }
        written += 1;
    }
    let last = entries[..written].last().filter(|_| written < entries.len());
    ExportPage { text, next: last.map(|last| After::of(last, edition)) }
}

impl After {
    fn of(entry: &RawEntry, Edition { erased_at, purged_at }: Edition) -> Self {
        let times = [erased_at, purged_at].map(|time| time.unwrap_or_default().to_le_bytes());
        Self { id: entry.id, seal: Some(xxh3_64_with_seed(times.as_flattened(), entry.hash())) }
    }
}

impl fmt::Display for After {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.id)?;
        self.seal.map_or(Ok(()), |seal| write!(f, ".{}.{seal:016x}", self.id.era))
    }
}

impl FromStr for After {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let parse = || {
            let Some((id, rest)) = text.split_once('.') else {
                return Some(Self { id: text.parse().ok()?, seal: None });
            };
            let (era, seal) = rest.split_once('.')?;
            let id = EntryId { era: era.parse().ok()?, ..id.parse().ok()? };
            Some(Self { id, seal: Some(u64::from_str_radix(seal, 16).ok()?) })
        };
        parse().ok_or("it must be a page's `Foldgate-Next`, or a line's `entry`")
    }
}
