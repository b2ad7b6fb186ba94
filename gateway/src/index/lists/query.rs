//! Finds a scope's sessions in the store. No query reads a session outside its scope.

use foldgate_projection::driver::Rank;

use super::reader::{PAGE, Reader};
use crate::{
    index::{
        order,
        store::{RangeEnd, Store},
    },
    log::Result,
    scope::Scope,
    session_id::SessionId,
};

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

/// Whether it has sessions that must all be read to find the newest.
pub fn is_read_whole(scope: &Scope) -> bool {
    !scope.ids().is_empty() || !scope.prefixes().iter().all(|prefix| order::has_list(prefix))
}

/// Goes from newer to older through the sessions that a reader's filter may admit.
pub struct NewestFirst<'a> {
    scope: &'a Scope,
    before: Option<Rank>,
    /// The sessions that the store does not keep in order of time for this scope, newest first:
    /// those that it names one by one, or by a prefix that does not end in `:`.
    unlisted: Vec<Rank>,
    most_unlisted: usize,
    has_all_unlisted: bool,
}

impl<'a> NewestFirst<'a> {
    /// It begins just below `before`, and holds `most_unlisted` ranks at a time, which is over a page.
    pub fn new(scope: &'a Scope, before: Option<Rank>, most_unlisted: usize) -> Self {
        Self { scope, before, unlisted: Vec::new(), most_unlisted, has_all_unlisted: false }
    }

    /// The next `count` sessions, or all that are left.
    pub async fn next(&mut self, reader: &mut Reader, count: usize) -> Result<Vec<Rank>> {
        if self.unlisted.len() < count && !self.has_all_unlisted {
            self.read_unlisted(reader).await?;
        }
        let mut ranges = Vec::new();
        for prefix in self.scope.prefixes().iter().filter(|prefix| order::has_list(prefix)) {
            let states = order::STATES.into_iter().filter(|it| reader.filter.states.may_admit(*it));
            ranges.extend(states.map(|state| order::by_time(prefix, state, self.before.as_ref())));
        }
        let members = reader.store.members(&ranges, RangeEnd::High, count).await?;
        let mut ranks: Vec<_> = members
            .iter()
            .filter_map(|it| order::rank_of(it))
            .chain(self.unlisted.iter().take(count).cloned())
            .collect();
        ranks.sort_by(|a, b| b.cmp(a));
        ranks.truncate(count);
        if let Some(last) = ranks.last() {
            self.unlisted.retain(|rank| rank < last);
            self.before = Some(last.clone());
        }
        Ok(ranks)
    }

    async fn read_unlisted(&mut self, reader: &mut Reader) -> Result<()> {
        self.unlisted.clear();
        self.add_unlisted(reader, self.scope.ids()).await?;
        for prefix in self.scope.prefixes().iter().filter(|prefix| !order::has_list(prefix)) {
            let (scope, mut page) = (Scope::of([format!("{prefix}*")]), Vec::new());
            loop {
                page = ids(&*reader.store, &scope, page.last(), PAGE).await?;
                self.add_unlisted(reader, &page).await?;
                if page.len() < PAGE {
                    break;
                }
            }
        }
        self.has_all_unlisted = self.unlisted.len() < self.most_unlisted;
        Ok(())
    }

    async fn add_unlisted(&mut self, reader: &mut Reader, sessions: &[SessionId]) -> Result<()> {
        let ranks = sessions
            .iter()
            .zip(reader.summaries(sessions).await?)
            .filter_map(|(id, it)| Some((it?.updated_at, id.to_string())));
        self.unlisted
            .extend(ranks.filter(|rank| self.before.as_ref().is_none_or(|before| rank < before)));
        self.unlisted.sort_by(|a, b| b.cmp(a));
        self.unlisted.truncate(self.most_unlisted);
        Ok(())
    }
}
