//! Which response an event belongs to. Only the first and last events name it. So a new item goes to the
//! current one, and moves to another if a later event shows that it is theirs.

use serde::{Deserialize, Serialize};

use super::{
    items::Context,
    matching::{Act, Key, Table},
    wire::Response,
};
use crate::{
    ledger::{Ledger, OpenRow},
    vocabularies::{
        json::filled,
        recent::{self, Output, Phase, Recent},
    },
};

/// One response.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Stream {
    pub table: Table,
    pub context: Context,
    /// Once it has ended, whether its items came in events of their own.
    pub was_streamed: bool,
}

impl Output for Stream {
    fn rows(&self) -> Vec<OpenRow> {
        let open = self.table.held.values().filter(|held| !held.is_done || held.item.is_call());
        open.filter_map(|held| held.item.row()).collect()
    }
}

impl Recent<Stream> {
    pub(super) fn begin(&mut self, response: &Response, ledger: &mut Ledger<'_>) {
        let id = filled(&response.id);
        self.start(id, Stream { context: Context::of_response(id), ..Stream::default() }, ledger);
        ledger.report_model(response.model.as_str());
    }

    /// Takes the news that the response with this id is in progress.
    pub(super) fn hear_of(&mut self, id: Option<&str>, ledger: &mut Ledger<'_>) {
        let named = self.list.iter().rposition(|it| id.is_some() && it.id.as_deref() == id);
        if let Some(at) = named.filter(|at| self.list[*at].phase == Phase::CutOff) {
            self.resume(at, ledger);
        }
    }

    /// Makes the event's response the current one, and gives its item there, with whether an id named
    /// that. The rest of a response that has been left behind has none.
    pub(super) fn find_item(
        &mut self,
        key: &Key<'_>,
        ledger: &mut Ledger<'_>,
    ) -> Option<(u64, bool)> {
        if let Some(current) = self.list.last().filter(|it| it.is_live(ledger))
            && let Some(item) = current.output.table.named(key)
            && key.act != Act::Add
        {
            return Some((item, true));
        }
        match self.owner_of(key, ledger) {
            Some(at) => self.resume(at, ledger).then_some(())?,
            None => self.reach(key, ledger),
        }
        let has_rival = self.rival_of(self.list.len().checked_sub(1)?).is_some();
        let table = &mut self.list.last_mut()?.output.table;
        let is_open = |at: &u64| table.held.get(at).is_some_and(|held| !held.is_done);
        if let Some(item) = table.named(key).filter(|at| key.act != Act::Add || is_open(at)) {
            return Some((item, true));
        }
        let likeliest = table.likeliest(key, has_rival);
        let item = likeliest.unwrap_or_else(|| table.add(key));
        if likeliest.is_some() || (key.act == Act::Extend && key.id.is_none()) {
            self.guess(ledger);
        }
        Some((item, false))
    }

    /// The response, other than the current one, that is writing the item which the event names.
    fn owner_of(&mut self, key: &Key<'_>, ledger: &mut Ledger<'_>) -> Option<usize> {
        if key.act == Act::Add {
            return None;
        }
        let names = |at: usize| Some((at, self.list[at].output.table.named(key)?));
        let (at, item) = (0..self.list.len()).rev().find_map(names)?;
        if self.list[at].phase != Phase::Ended {
            return (at + 1 < self.list.len()).then_some(at);
        }
        // Its response has ended without it, so it was another's.
        let is_open = self.list[at].output.table.held.get(&item).is_some_and(|held| !held.is_done);
        let rival = self.rival_of(at).filter(|rival| {
            let (ended, rival) = (&self.list[at].start, &self.list[*rival].start);
            is_open
                && ended.turn == rival.turn
                && (self.turn.has_overlap || rival.position < ended.position)
        })?;
        self.move_item(at, item, rival, ledger);
        Some(rival)
    }

    /// Makes sure of a current response for an item to be in, in case its start was lost.
    fn reach(&mut self, key: &Key<'_>, ledger: &mut Ledger<'_>) {
        if let Some(at) = self.latest(Phase::Open).or_else(|| self.left_over(ledger)) {
            let (response, is_alone) = (&self.list[at], self.rival_of(at).is_none());
            let table = &response.output.table;
            // After an `error`, only a new item shows that the response goes on.
            let has_failed = response.phase == Phase::Open
                && is_alone
                && !ledger.is_responding()
                && response.start.turn == ledger.turn_id();
            if has_failed && table.named(key).or_else(|| table.likeliest(key, false)).is_some() {
                return self.turn_to(at, ledger);
            } else if self.resume(at, ledger) {
                return;
            }
        }
        if ledger.is_responding() || ledger.is_hidden() || ledger.is_late_response() {
            self.add(None, Stream::default(), ledger);
        } else {
            self.start(None, Stream::default(), ledger);
        }
    }

    /// The response that was cut off, if the one that cut it off has ended too.
    fn left_over(&self, ledger: &Ledger<'_>) -> Option<usize> {
        self.latest(Phase::CutOff).filter(|at| ledger.may_reopen(&self.list[*at].start))
    }

    /// Makes the response that ends the current one, and says whether the ending is news.
    pub(super) fn find_ending(
        &mut self,
        response: &Response,
        is_failure: bool,
        stands_alone: bool,
        ledger: &mut Ledger<'_>,
    ) -> bool {
        let id = filled(&response.id);
        let named = self.called(id, stands_alone);
        let open = self.latest(Phase::Open).filter(|_| self.turn.id == ledger.turn_id());
        // The last event of a stream may have a new id, as each of its events may.
        let found = match named {
            None if stands_alone => open.filter(|at| id.is_none() || self.list[*at].id.is_none()),
            None if self.turn.has_forgotten && id.is_some() => {
                ledger.report_overlap();
                return false;
            }
            None => open.or_else(|| self.left_over(ledger)),
            Some(at) => Some(at),
        };
        match found.map(|at| (at, &self.list[at])) {
            // A backend may log the response that its SDK has put together, after the stream.
            Some((_, it)) if it.phase == Phase::Ended && it.output.was_streamed => return false,
            Some((at, it)) if it.phase != Phase::Ended => {
                let is_over = it.phase == Phase::Open
                    && it.start.turn == ledger.turn_id()
                    && !ledger.is_responding();
                if is_over && (is_failure || self.rival_of(at).is_none()) {
                    self.turn_to(at, ledger);
                    return true;
                } else if self.resume(at, ledger) {
                    return true;
                } else if at + 1 < self.list.len() || ledger.is_responding() {
                    return false;
                }
            }
            _ => {}
        }
        self.begin(response, ledger);
        true
    }

    /// The response that an ending with this id means. A server may have one id for all.
    fn called(&self, id: Option<&str>, stands_alone: bool) -> Option<usize> {
        let fit = |(at, response): (usize, &recent::Response<Stream>)| {
            let fit = match response.phase {
                _ if id.is_none() || response.id.as_deref() != id => return None,
                _ if response.start.turn != self.turn.id => (!stands_alone).then_some(0)?,
                Phase::Open => 3,
                Phase::Ended if stands_alone => 2,
                Phase::CutOff => 1,
                Phase::Ended => 0,
            };
            Some((fit, at))
        };
        self.list.iter().enumerate().filter_map(fit).max().map(|(_, at)| at)
    }

    /// Fetches the items that the current response lists, and that had gone to another.
    pub(super) fn claim_items(&mut self, list: &[Key<'_>], ledger: &mut Ledger<'_>) {
        let Some(to) = self.list.len().checked_sub(1).filter(|_| self.turn.has_overlap) else {
            return;
        };
        for key in list {
            let holds = |from: usize| {
                let response = &self.list[from];
                let item = response.output.table.named(key)?;
                let is_free = !response.output.table.held.get(&item)?.is_listed;
                (is_free && response.start.turn == self.turn.id).then_some((from, item))
            };
            if let Some((from, item)) = (0..=to).rev().find_map(holds).filter(|it| it.0 != to) {
                self.move_item(from, item, to, ledger);
            }
        }
    }

    /// Gives another response the items that still stream though the current one has ended without them.
    pub(super) fn pass_on_items(&mut self, are_all_named: bool, ledger: &mut Ledger<'_>) {
        let Some(from) = self.list.len().checked_sub(1) else { return };
        let mut of_turn = self.list.iter().filter(|it| it.start.turn == self.turn.id);
        let has_clash = of_turn.any(|it| it.output.table.has_clash);
        if has_clash && self.turn.has_overlap && !are_all_named {
            // Only the order has matched its list, among items of which some are another's.
            return ledger.report_overlap();
        }
        let (items, rival) = (self.list[from].output.table.unfinished(), self.rival_of(from));
        let is_evident = are_all_named && (has_clash || self.turn.has_overlap);
        let Some(to) = rival.filter(|_| is_evident && !items.is_empty()) else { return };
        items.into_iter().for_each(|item| self.move_item(from, item, to, ledger));
        if self.resume(to, ledger) {
            // The one that is ending must stay the current one.
            self.turn_to(from - 1, ledger);
        }
    }

    fn move_item(&mut self, from: usize, item: u64, to: usize, ledger: &mut Ledger<'_>) {
        let Some(held) = self.list[from].output.table.take(item) else { return };
        let is_live = self.list[to].is_live(ledger);
        let Stream { table, context, .. } = &mut self.list[to].output;
        if let Some(row) = held.item.row() {
            ledger.set_message(row.row, context.response_id.as_deref());
            if is_live && (!held.is_done || held.item.is_call()) {
                ledger.switch_response();
                ledger.reopen_row(row);
            }
        }
        table.put(held);
    }
}
