//! Finds a scope's sessions in the store. No query reads a session outside its scope.

use foldgate_projection::{
    driver::{Rank, Summary},
    event::RunState,
};

use crate::{
    index::{
        order,
        store::{RangeEnd, Store},
    },
    log::Result,
    scope::Scope,
    session_id::SessionId,
};

/// Redis does nothing else while it reads this many.
pub const PAGE: usize = 500;

/// Which sessions a list is of.
#[derive(Clone)]
pub struct Filter {
    pub scope: Scope,
    /// `None` for all.
    pub states: Option<Vec<RunState>>,
}

impl Filter {
    fn admits(&self, state: RunState) -> bool {
        self.states.as_ref().is_none_or(|states| states.contains(&state))
    }

    /// The summary of each session, or `None` if it is not in the list.
    pub async fn summaries(
        &self,
        store: &dyn Store,
        sessions: &[SessionId],
    ) -> Result<Vec<Option<Summary>>> {
        let mut summaries = Vec::with_capacity(sessions.len());
        for page in sessions.chunks(PAGE) {
            let records = store.records(page).await?.into_iter();
            summaries.extend(
                records.map(|record| Some(record?.summary).filter(|it| self.admits(it.state))),
            );
        }
        Ok(summaries)
    }
}

/// Up to `count` of the scope's ids in order, beginning after `after`.
pub async fn ids(
    store: &dyn Store,
    scope: &Scope,
    after: Option<&SessionId>,
    count: usize,
) -> Result<Vec<SessionId>> {
    let ranges: Vec<_> =
        scope.prefixes().iter().map(|prefix| order::by_id(prefix, after)).collect();
    let members = store.members(&ranges, RangeEnd::Low, count).await?;
    let named: Vec<_> = scope.ids().iter().filter(|id| Some(*id) > after).cloned().collect();
    let found = store
        .records(&named)
        .await?
        .into_iter()
        .zip(named)
        .filter_map(|(record, id)| record.and(Some(id)));
    let mut ids: Vec<_> =
        members.iter().filter_map(|member| order::id_of(member)).chain(found).collect();
    ids.sort();
    ids.truncate(count);
    Ok(ids)
}

/// Goes through a list from newer to older.
pub struct NewestFirst<'a> {
    store: &'a dyn Store,
    filter: &'a Filter,
    before: Option<Rank>,
    /// The sessions that the store does not keep in order of time for this scope, newest first:
    /// those that it names one by one, or by a prefix that does not end in `:`.
    unlisted: Vec<Rank>,
}

impl<'a> NewestFirst<'a> {
    /// It begins just below `before`, and will be asked for `most` sessions at most.
    pub async fn new(
        store: &'a dyn Store,
        filter: &'a Filter,
        before: Option<Rank>,
        most: usize,
    ) -> Result<Self> {
        let mut newest_first = Self { store, filter, before, unlisted: Vec::new() };
        newest_first.add_unlisted(filter.scope.ids(), most).await?;
        for prefix in filter.scope.prefixes().iter().filter(|prefix| !order::has_list(prefix)) {
            let (scope, mut page) = (Scope::of([format!("{prefix}*")]), Vec::new());
            loop {
                page = ids(store, &scope, page.last(), PAGE).await?;
                newest_first.add_unlisted(&page, most).await?;
                if page.len() < PAGE {
                    break;
                }
            }
        }
        Ok(newest_first)
    }

    async fn add_unlisted(&mut self, sessions: &[SessionId], most: usize) -> Result<()> {
        let summaries = self.filter.summaries(self.store, sessions).await?;
        let ranks = sessions
            .iter()
            .zip(summaries)
            .filter_map(|(id, it)| Some((it?.updated_at, id.to_string())));
        self.unlisted
            .extend(ranks.filter(|rank| self.before.as_ref().is_none_or(|before| rank < before)));
        self.unlisted.sort_by(|a, b| b.cmp(a));
        self.unlisted.truncate(most);
        Ok(())
    }

    /// The next `count` sessions, or all that are left.
    pub async fn next(&mut self, count: usize) -> Result<Vec<Rank>> {
        let before = self.before.as_ref();
        let mut ranges = Vec::new();
        for prefix in self.filter.scope.prefixes().iter().filter(|prefix| order::has_list(prefix)) {
            let states = order::STATES.into_iter().filter(|state| self.filter.admits(*state));
            ranges.extend(states.map(|state| order::by_time(prefix, state, before)));
        }
        let members = self.store.members(&ranges, RangeEnd::High, count).await?;
        let unlisted =
            self.unlisted.iter().filter(|rank| before.is_none_or(|before| *rank < before));
        let mut ranks: Vec<_> = members
            .iter()
            .filter_map(|it| order::rank_of(it))
            .chain(unlisted.take(count).cloned())
            .collect();
        ranks.sort_by(|a, b| b.cmp(a));
        ranks.truncate(count);
        self.before = ranks.last().cloned().or(self.before.take());
        Ok(ranks)
    }
}
