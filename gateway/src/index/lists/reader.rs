//! Reads the summaries of one list, in its user's turn.

use std::sync::Arc;

use foldgate_projection::driver::Summary;

use super::filter::Filter;
use crate::{
    budget::{Turn, Turns},
    index::store::Store,
    log::Result,
    offload::{LARGE, offload_if},
    session_id::SessionId,
    user::User,
};

/// Redis does nothing else while it reads this many.
pub const PAGE: usize = 500;
pub const SHORT_ROWS: usize = 100;
/// Over half of the readers' turns, so that long lists are read one at a time.
const LONG_WEIGHT: usize = 5;
/// A filter that turns down few sessions finds a short list's rows among this many.
const SHORT_SEARCH: usize = 4 * SHORT_ROWS;

/// It holds a turn until it is dropped. Others wait behind all that is being read.
pub struct Reader {
    pub store: Arc<dyn Store>,
    pub filter: Arc<Filter>,
    turns: Arc<Turns>,
    user: User,
    turn: Option<Turn>,
    pub summaries_read: usize,
}

impl Reader {
    /// Waits for a turn to read about this many rows.
    pub async fn start(
        (store, turns): (Arc<dyn Store>, Arc<Turns>),
        user: User,
        filter: Arc<Filter>,
        rows: usize,
    ) -> Self {
        let turn = turns.take(user, if rows <= SHORT_ROWS { 1 } else { LONG_WEIGHT }).await;
        Self { store, filter, turns, user, turn: Some(turn), summaries_read: 0 }
    }

    /// The summary of each session, or `None` if the filter does not admit it.
    pub async fn summaries(&mut self, sessions: &[SessionId]) -> Result<Vec<Option<Summary>>> {
        let mut summaries = Vec::with_capacity(sessions.len());
        for page in sessions.chunks(PAGE) {
            self.summaries_read += page.len();
            // Nobody can tell beforehand how long a search is. One that turns out long queues for each page.
            if self.filter.needs_summaries() && self.summaries_read > SHORT_SEARCH {
                self.turn = None;
                self.turn = Some(self.turns.take(self.user, LONG_WEIGHT).await);
            }
            let (records, filter) = (self.store.records(page).await?, self.filter.clone());
            let titles = records.iter().flatten().filter_map(|it| it.summary.title.as_ref());
            let is_heavy =
                !filter.words.is_empty() && titles.map(String::len).sum::<usize>() > LARGE;
            let admit = move || {
                let found = records.into_iter().map(|record| Some(record?.summary));
                Vec::from_iter(found.map(|summary| summary.filter(|it| filter.admits(it))))
            };
            summaries.extend(offload_if(is_heavy, admit).await);
        }
        Ok(summaries)
    }
}
