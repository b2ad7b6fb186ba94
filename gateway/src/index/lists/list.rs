//! The rows of one viewer's list: every session from a floor on, and enough to fill its window.

use std::collections::HashSet;

use foldgate_projection::{
    Frame, Window,
    driver::{ListViewer, Rank},
    event::RunState,
};

use super::query::{Descent, Filter, PAGE};
use crate::{
    clock::unix_millis, index::store::Store, log::Result, offload::offload_if, scope::Scope,
    session_id::SessionId,
};

/// Past this, the oldest rows go, and the list says that it has earlier ones.
const MOST_ROWS: usize = 10_000;

/// What the viewer of a list asks to see.
pub struct ListWish {
    pub scope: Scope,
    /// `None` for all.
    pub states: Option<Vec<RunState>>,
    pub window: Window,
    pub cursor: Option<String>,
}

pub struct List {
    filter: Filter,
    window: usize,
    floor: Rank,
    viewer: ListViewer,
}

impl List {
    /// With its first frame.
    pub async fn open(store: &dyn Store, wish: ListWish) -> Result<(Self, Frame)> {
        let ListWish { scope, states, window, cursor } = wish;
        let window =
            if let Window::Newest(count) = window { count.min(MOST_ROWS) } else { MOST_ROWS };
        let above_all = (u64::MAX, String::new());
        let floor = cursor.as_deref().and_then(ListViewer::floor_in).unwrap_or(above_all);
        let mut list =
            Self { filter: Filter { scope, states }, window, floor, viewer: ListViewer::default() };
        list.reload(store).await?;
        // One that began with no rows takes those that change from now on.
        list.floor = list.floor.min((unix_millis(), String::new()));
        Ok(offload_if(list.len() > PAGE, move || {
            let frame = list.viewer.open(cursor.as_deref());
            (list, frame)
        })
        .await)
    }

    pub fn len(&self) -> usize {
        self.viewer.ranks().len()
    }

    pub fn poll(&mut self) -> Option<Frame> {
        self.viewer.poll()
    }

    /// Reads every row afresh.
    pub async fn reload(&mut self, store: &dyn Store) -> Result<()> {
        let found = self.descend(store, None, 0).await?;
        let held = self.viewer.ranks().iter().map(|(_, session)| session);
        for gone in Vec::from_iter(held.filter(|session| !found.contains(*session)).cloned()) {
            self.viewer.set(&gone, None);
        }
        Ok(())
    }

    /// Reads these sessions afresh, and whatever it takes to keep the window full.
    pub async fn update(&mut self, store: &dyn Store, sessions: &[SessionId]) -> Result<()> {
        let mut may_differ_below = false;
        for (session, summary) in sessions.iter().zip(self.filter.summaries(store, sessions).await?)
        {
            let (id, is_listed) = (session.as_str(), summary.is_some());
            let row = summary.filter(|it| (it.updated_at, id) >= (self.floor.0, &self.floor.1));
            // It may have been the last of those below the floor, or be the first.
            may_differ_below |= self.viewer.has_earlier && !self.viewer.holds(id);
            may_differ_below |= is_listed && row.is_none();
            self.viewer.set(id, row);
        }
        if may_differ_below || (self.viewer.has_earlier && self.len() < self.window) {
            self.descend(store, Some(self.floor.clone()), self.len()).await?;
        }
        Ok(())
    }

    /// Raises the floor until it holds this many rows at most, but never fewer than its window.
    pub fn cut_to(&mut self, rows: usize) {
        while self.len() > rows.clamp(self.window, MOST_ROWS)
            && let Some((time, oldest)) = self.viewer.ranks().first().cloned()
        {
            self.viewer.set(&oldest, None);
            self.viewer.has_earlier = true;
            self.floor = self.viewer.ranks().first().cloned().unwrap_or((time + 1, String::new()));
        }
    }

    /// Takes rows from just below `before`, until it is past the floor and the window is full. `held`
    /// rows count towards that already. Gives the sessions that it took.
    async fn descend(
        &mut self,
        store: &dyn Store,
        before: Option<Rank>,
        held: usize,
    ) -> Result<HashSet<String>> {
        let mut descent = Descent::new(store, &self.filter, before, MOST_ROWS + 1).await?;
        let (mut taken, mut least) = (HashSet::new(), 1);
        loop {
            let rows = held + taken.len();
            // One more than is needed shows whether there are earlier ones.
            let count = (self.window.saturating_sub(rows) + 1).clamp(least, PAGE);
            let ranks = descent.next(count).await?;
            let is_wanted = |(rank, row): &(&Rank, usize)| {
                *row < self.window || (**rank >= self.floor && *row < MOST_ROWS)
            };
            let wanted = &ranks[..ranks.iter().zip(rows..).take_while(is_wanted).count()];
            let sessions: Vec<SessionId> =
                wanted.iter().filter_map(|(_, id)| id.parse().ok()).collect();
            if let Some(lowest) = wanted.last().filter(|lowest| **lowest < self.floor) {
                self.floor = lowest.clone();
            }
            // Each may have changed since it was ranked. A live list hears of that too.
            for (session, summary) in
                sessions.iter().zip(self.filter.summaries(store, &sessions).await?)
            {
                taken.extend(summary.is_some().then(|| session.to_string()));
                self.viewer.set(session.as_str(), summary);
            }
            if wanted.len() < count {
                self.viewer.has_earlier = wanted.len() < ranks.len();
                return Ok(taken);
            }
            least = PAGE.min(count * 2);
        }
    }
}
