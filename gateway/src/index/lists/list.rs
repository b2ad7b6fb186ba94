//! The rows of one viewer's list: every session from a floor on, and enough to fill its window.
//!
//! A list remembers how far back it has read, and hears of each change since. So it never reads
//! that stretch again, however few of the sessions in it the filter admits.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use foldgate_projection::{
    Frame, Window,
    driver::{ListViewer, Rank, Summary},
};

use super::{
    filter::Filter,
    query::{self, NewestFirst},
    reader::{PAGE, Reader, SHORT_ROWS},
};
use crate::{
    budget::Hold,
    clock::unix_millis,
    folding::MemoryReservation,
    offload::{LARGE, offload_if},
    refusal::Refusal,
    scope::Scope,
    session_id::SessionId,
};

/// A list with no rows: its task, its mailbox and the first of each table.
const LIST_BYTES: usize = 6 << 10;
/// Each id or prefix of its scope, in the tables that send it mail.
const ADDRESS_BYTES: usize = 256;
/// A row, its rank, its mail and their share of the tables, without their text.
const ROW_BYTES: usize = 400;
/// A rank alone, without its text.
const RANK_BYTES: usize = 64;
/// Rows with more text than this take as long to render as a page of ordinary ones.
const LONG_TEXT: usize = 256 << 10;
/// Past this, the oldest rows go, and the list says that it has earlier ones.
const MOST_ROWS: usize = 10_000;
/// Once its filter has turned down more sessions than this, a list reads no further back.
const MOST_MISSES: usize = 10_000;
const BELOW_ALL: Rank = (0, String::new());

/// What the viewer of a list asks to see.
#[derive(Clone)]
pub struct ListQuery {
    pub scope: Scope,
    pub filter: Arc<Filter>,
    pub window: Window,
    pub cursor: Option<String>,
}

pub struct List {
    scope: Scope,
    window: usize,
    floor: Rank,
    /// It knows of every session that it admits from this rank on. `None` before it has read any.
    read_to: Option<Rank>,
    /// Those of them that are below the floor.
    earlier: BTreeSet<Rank>,
    /// How many sessions the filter turned down on the way there.
    misses: usize,
    viewer: ListViewer,
    /// How much text has come or gone since the last frame.
    bytes_moved: usize,
    /// What it takes with no sessions.
    own_bytes: usize,
    memory: MemoryReservation,
    _hold: Hold,
    /// It has its first rows. Until then, it may be refused for lack of memory.
    is_open: bool,
}

impl ListQuery {
    pub(super) fn rows(&self) -> usize {
        if let Window::Newest(count) = self.window { count.min(MOST_ROWS) } else { MOST_ROWS }
    }
}

impl List {
    /// With its first frame.
    pub async fn open(
        reader: &mut Reader,
        (memory, _hold): (MemoryReservation, Hold),
        query: ListQuery,
    ) -> Result<(Self, Frame), Refusal> {
        let (window, ListQuery { scope, filter, cursor, .. }) = (query.rows(), query);
        let addresses = scope.ids().len() + scope.prefixes().len();
        let above_all = (u64::MAX, String::new());
        let mut list = Self {
            scope,
            window,
            floor: cursor.as_deref().and_then(ListViewer::floor_in).unwrap_or(above_all),
            read_to: None,
            earlier: BTreeSet::new(),
            misses: 0,
            viewer: ListViewer::default(),
            bytes_moved: 0,
            own_bytes: LIST_BYTES + addresses * ADDRESS_BYTES + filter.heap_bytes(),
            memory,
            _hold,
            is_open: false,
        };
        list.fill(reader).await?;
        // One that began with no rows takes those that change from now on.
        (list.floor, list.is_open) = (list.floor.min((unix_millis(), String::new())), true);
        let frame = list.render(list.len() > PAGE, move |it| it.open(cursor.as_deref())).await;
        Ok((list, frame))
    }

    pub fn len(&self) -> usize {
        self.viewer.ranks().len()
    }

    /// Whether it gave up before it had filled its window and found an earlier session.
    pub fn is_cut_short(&self) -> bool {
        self.earlier.is_empty() && self.read_to != Some(BELOW_ALL)
    }

    pub async fn poll(&mut self) -> Option<Frame> {
        self.measure();
        self.memory.settle();
        self.render(false, ListViewer::poll).await
    }

    /// On another thread, if the frame may be long.
    async fn render<T: Send + 'static>(
        &mut self,
        has_many_rows: bool,
        frame: impl FnOnce(&mut ListViewer) -> T + Send + 'static,
    ) -> T {
        self.viewer.has_earlier = !self.earlier.is_empty() || self.is_cut_short();
        let is_long = std::mem::take(&mut self.bytes_moved) > LONG_TEXT || has_many_rows;
        let mut viewer = std::mem::take(&mut self.viewer);
        let (frame, viewer) = offload_if(is_long, move || (frame(&mut viewer), viewer)).await;
        self.viewer = viewer;
        frame
    }

    fn measure(&mut self) {
        let rows = self.len() * ROW_BYTES + self.viewer.text_bytes();
        let earlier: usize = self.earlier.iter().map(|(_, id)| RANK_BYTES + id.len()).sum();
        self.memory.set(self.own_bytes + rows + earlier);
    }

    /// Reads every row afresh.
    pub async fn reload(&mut self, reader: &mut Reader) -> Result<(), Refusal> {
        for (_, session) in self.viewer.ranks().clone() {
            self.set(&session, None).await;
        }
        (self.read_to, self.earlier, self.misses) = (None, BTreeSet::new(), 0);
        self.fill(reader).await
    }

    /// Reads these sessions afresh, and whatever it takes to keep the window full.
    pub async fn update(
        &mut self,
        reader: &mut Reader,
        sessions: &[SessionId],
    ) -> Result<(), Refusal> {
        self.read(reader, sessions).await?;
        // Each may be a miss no more. So a list that gave up reads on, by one session for each change.
        self.misses = self.misses.saturating_sub(sessions.len());
        self.fill(reader).await
    }

    /// Raises the floor until it holds this many rows at most, but never fewer than its window.
    pub fn cut_to(&mut self, rows: usize) {
        while self.len() > rows.clamp(self.window, MOST_ROWS)
            && let Some(oldest) = self.viewer.ranks().first().cloned()
        {
            self.viewer.set(&oldest.1, None);
            let above = (oldest.0 + 1, String::new());
            self.floor = self.viewer.ranks().first().cloned().unwrap_or(above);
            self.earlier.insert(oldest);
        }
        while self.earlier.len() > PAGE {
            self.earlier.pop_first();
            (self.read_to, self.misses) = (self.earlier.first().cloned(), 0);
        }
    }

    /// Goes back until it is past the floor, the window is full, and it knows of an earlier session.
    async fn fill(&mut self, reader: &mut Reader) -> Result<(), Refusal> {
        while self.len() < self.window && !self.earlier.is_empty() {
            let newest = self.earlier.iter().rev().take(self.window - self.len());
            let sessions = sessions_of(newest);
            self.read(reader, &sessions).await?;
        }
        let scope = self.scope.clone();
        let mut newest_first = NewestFirst::new(&scope, self.read_to.clone(), MOST_ROWS + PAGE);
        // To have some to spare saves reading such a scope again whenever a row goes.
        let mut least = if query::is_read_whole(&scope) { SHORT_ROWS } else { 1 };
        while self.is_cut_short() && self.misses <= MOST_MISSES {
            // One more than is needed shows whether there are earlier ones.
            let count = (self.window.saturating_sub(self.len()) + 1).clamp(least, PAGE);
            let count = count.min(MOST_MISSES + 1 - self.misses);
            let ranks = newest_first.next(reader, count).await?;
            self.read_to = Some(ranks.get(count - 1).cloned().unwrap_or(BELOW_ALL));
            // Each may have changed since it was ranked. A live list hears of that too.
            self.misses += self.read(reader, &sessions_of(&ranks)).await?;
            self.cut_to(MOST_ROWS);
            self.measure();
            if !self.is_open {
                self.memory.claim()?;
            }
            least = PAGE.min(count * 2);
        }
        Ok(())
    }

    /// Puts each session where it now belongs, and says how many are not admitted.
    async fn read(
        &mut self,
        reader: &mut Reader,
        sessions: &[SessionId],
    ) -> Result<usize, Refusal> {
        let summaries = reader.summaries(sessions).await?;
        let ids = HashSet::<&str>::from_iter(sessions.iter().map(SessionId::as_str));
        self.earlier.retain(|(_, id)| !ids.contains(&**id));
        for id in ids {
            self.set(id, None).await;
        }

        let found = sessions.iter().zip(summaries).filter_map(|(id, it)| Some((id, it?)));
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|(id, summary)| Reverse((summary.updated_at, id.as_str())));
        let misses = sessions.len() - found.len();
        for (session, summary) in found {
            let rank = (summary.updated_at, session.to_string());
            if self.read_to.as_ref().is_none_or(|read_to| rank < *read_to) {
                // Others that it has not read may come between. It will come to this one with them.
                break;
            }
            let is_next = self.len() < self.window && self.earlier.last() < Some(&rank);
            if rank >= self.floor || is_next {
                self.set(session.as_str(), Some(summary)).await;
                self.floor = rank.min(std::mem::take(&mut self.floor));
            } else {
                self.earlier.insert(rank);
            }
        }
        Ok(misses)
    }

    /// Each row is hashed, and a page of large ones in one go would hold up the thread's tokens.
    async fn set(&mut self, session: &str, summary: Option<Summary>) {
        let (before, moved) = (self.viewer.text_bytes(), self.bytes_moved);
        self.viewer.set(session, summary);
        self.bytes_moved += self.viewer.text_bytes().abs_diff(before);
        if self.bytes_moved / LARGE > moved / LARGE {
            tokio::task::yield_now().await;
        }
    }
}

fn sessions_of<'a>(ranks: impl IntoIterator<Item = &'a Rank>) -> Vec<SessionId> {
    ranks.into_iter().filter_map(|(_, id)| id.parse().ok()).collect()
}
