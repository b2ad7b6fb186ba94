//! The rows of one viewer's list: every session from a floor on, and enough to fill its window.

use std::{collections::HashSet, sync::Arc};

use foldgate_projection::{
    Frame, Window,
    driver::{ListViewer, Rank},
    event::RunState,
};

use super::query::{Filter, NewestFirst, PAGE};
use crate::{
    budget::Hold, clock::unix_millis, folding::MemoryReservation, index::store::Store,
    offload::offload_if, refusal::Refusal, scope::Scope, session_id::SessionId,
};

/// A list with no rows: its task, its mailbox and the first of each table.
const LIST_BYTES: usize = 6 << 10;
/// Each id or prefix of its scope, in the tables that send it mail.
const ADDRESS_BYTES: usize = 256;
/// A row, its rank, its mail and their share of the tables, without their text.
const ROW_BYTES: usize = 320;
/// Past this, the oldest rows go, and the list says that it has earlier ones.
const MOST_ROWS: usize = 10_000;
const SHORT_ROWS: usize = 100;
/// Over half of the readers' turns, so that long lists are read one at a time.
const LONG_WEIGHT: usize = 5;

/// What the viewer of a list asks to see.
#[derive(Clone)]
pub struct ListQuery {
    pub scope: Scope,
    /// `None` for all.
    pub states: Option<Vec<RunState>>,
    pub window: Window,
    pub cursor: Option<String>,
}

pub struct List {
    store: Arc<dyn Store>,
    filter: Filter,
    window: usize,
    floor: Rank,
    /// A session below the floor. Until it changes, the list is known to have earlier rows.
    earlier: Option<String>,
    viewer: ListViewer,
    memory: MemoryReservation,
    _hold: Hold,
    /// It has its first rows. Until then, it may be refused for lack of memory.
    is_open: bool,
}

impl ListQuery {
    /// How many of the readers' turns its first reading takes. Others wait behind all that is being read.
    pub(super) fn weight(&self) -> usize {
        if matches!(self.window, Window::Newest(rows) if rows <= SHORT_ROWS) {
            1
        } else {
            LONG_WEIGHT
        }
    }
}

impl List {
    /// With its first frame.
    pub async fn open(
        store: Arc<dyn Store>,
        (memory, _hold): (MemoryReservation, Hold),
        query: ListQuery,
    ) -> Result<(Self, Frame), Refusal> {
        let ListQuery { scope, states, window, cursor } = query;
        let above_all = (u64::MAX, String::new());
        let mut list = Self {
            store,
            filter: Filter { scope, states },
            window: if let Window::Newest(count) = window {
                count.min(MOST_ROWS)
            } else {
                MOST_ROWS
            },
            floor: cursor.as_deref().and_then(ListViewer::floor_in).unwrap_or(above_all),
            earlier: None,
            viewer: ListViewer::default(),
            memory,
            _hold,
            is_open: false,
        };
        list.reload().await?;
        // One that began with no rows takes those that change from now on.
        (list.floor, list.is_open) = (list.floor.min((unix_millis(), String::new())), true);
        Ok(offload_if(list.len() > PAGE, move || {
            list.viewer.has_earlier = list.earlier.is_some();
            let frame = list.viewer.open(cursor.as_deref());
            (list, frame)
        })
        .await)
    }

    pub fn len(&self) -> usize {
        self.viewer.ranks().len()
    }

    pub fn poll(&mut self) -> Option<Frame> {
        self.measure();
        self.memory.settle();
        self.viewer.has_earlier = self.earlier.is_some();
        self.viewer.poll()
    }

    fn measure(&mut self) {
        let addresses = self.filter.scope.ids().len() + self.filter.scope.prefixes().len();
        let rows = self.len() * ROW_BYTES + self.viewer.text_bytes();
        self.memory.set(LIST_BYTES + addresses * ADDRESS_BYTES + rows);
    }

    /// Reads every row afresh.
    pub async fn reload(&mut self) -> Result<(), Refusal> {
        let found = self.descend(None, 0).await?;
        let held = self.viewer.ranks().iter().map(|(_, session)| session);
        for gone in Vec::from_iter(held.filter(|session| !found.contains(*session)).cloned()) {
            self.viewer.set(&gone, None);
        }
        Ok(())
    }

    /// Reads these sessions afresh, and whatever it takes to keep the window full.
    pub async fn update(&mut self, sessions: &[SessionId]) -> Result<(), Refusal> {
        let mut may_have_no_earlier = false;
        for (session, summary) in
            sessions.iter().zip(self.filter.summaries(&*self.store, sessions).await?)
        {
            let (id, floor) = (session.as_str(), (self.floor.0, self.floor.1.as_str()));
            let is_below = summary.as_ref().is_some_and(|it| (it.updated_at, id) < floor);
            if is_below {
                (self.earlier, may_have_no_earlier) = (Some(id.into()), false);
            } else {
                may_have_no_earlier |= self.earlier.as_deref() == Some(id);
            }
            self.viewer.set(id, summary.filter(|_| !is_below));
        }
        if may_have_no_earlier || (self.earlier.is_some() && self.len() < self.window) {
            self.descend(Some(self.floor.clone()), self.len()).await?;
        }
        Ok(())
    }

    /// Raises the floor until it holds this many rows at most, but never fewer than its window.
    pub fn cut_to(&mut self, rows: usize) {
        while self.len() > rows.clamp(self.window, MOST_ROWS)
            && let Some((time, oldest)) = self.viewer.ranks().first().cloned()
        {
            self.viewer.set(&oldest, None);
            self.floor = self.viewer.ranks().first().cloned().unwrap_or((time + 1, String::new()));
            self.earlier = Some(oldest);
        }
    }

    /// Takes rows from just below `before`, until it is past the floor and the window is full. `held`
    /// rows count towards that already. Gives the sessions that it took.
    async fn descend(
        &mut self,
        before: Option<Rank>,
        held: usize,
    ) -> Result<HashSet<String>, Refusal> {
        let (store, filter) = (self.store.clone(), self.filter.clone());
        let mut newest_first = NewestFirst::new(&*store, &filter, before, MOST_ROWS + 1).await?;
        let (mut taken, mut least) = (HashSet::new(), 1);
        loop {
            let rows = held + taken.len();
            // One more than is needed shows whether there are earlier ones.
            let count = (self.window.saturating_sub(rows) + 1).clamp(least, PAGE);
            let ranks = newest_first.next(count).await?;
            let is_wanted = |(rank, row): &(&Rank, usize)| {
                *row < self.window || (**rank >= self.floor && *row < MOST_ROWS)
            };
            let (wanted, rest) =
                ranks.split_at(ranks.iter().zip(rows..).take_while(is_wanted).count());
            let sessions: Vec<SessionId> =
                wanted.iter().filter_map(|(_, id)| id.parse().ok()).collect();
            if let Some(lowest) = wanted.last().filter(|lowest| **lowest < self.floor) {
                self.floor = lowest.clone();
            }
            // Each may have changed since it was ranked. A live list hears of that too.
            for (session, summary) in
                sessions.iter().zip(self.filter.summaries(&*self.store, &sessions).await?)
            {
                taken.extend(summary.is_some().then(|| session.to_string()));
                self.viewer.set(session.as_str(), summary);
            }
            self.measure();
            if !self.is_open {
                self.memory.claim()?;
            }
            if wanted.len() < count {
                self.earlier = rest.first().map(|(_, session)| session.clone());
                return Ok(taken);
            }
            least = PAGE.min(count * 2);
        }
    }
}
