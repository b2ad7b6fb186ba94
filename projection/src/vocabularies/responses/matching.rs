//! Which item an event means. Ids come first, but some servers change them with every event, or give all
//! items the same. An `output_index` may be missing or used again. What is left is the order.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{calls::Call, items::Item};
use crate::vocabularies::json::filled;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Sort {
    Message,
    Reasoning,
    Call,
    #[default]
    Other,
}

/// What an event does to its item.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Act {
    Add,
    Extend,
    /// It gives a part again, or a source, which may come after the item's end.
    Amend,
    Finish,
}

/// What an event says of its item.
#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    pub act: Act,
    pub sort: Sort,
    pub index: Option<u64>,
    pub id: Option<&'a str>,
    pub call_id: Option<&'a str>,
    /// Its `type`, which only a whole item has.
    pub kind: Option<&'a str>,
}

impl<'a> Key<'a> {
    pub fn of_part(act: Act, sort: Sort, index: Option<u64>, id: Option<&'a str>) -> Self {
        Self { act, sort, index, id: id.filter(|id| !id.is_empty()), call_id: None, kind: None }
    }

    pub fn of_item(act: Act, index: Option<u64>, item: &'a Value) -> Self {
        let kind = item["type"].as_str();
        let sort = match kind {
            Some("message") => Sort::Message,
            Some("reasoning") => Sort::Reasoning,
            _ if Call::of(item).is_some() => Sort::Call,
            _ => Sort::Other,
        };
        Self { act, sort, index, id: filled(&item["id"]), call_id: filled(&item["call_id"]), kind }
    }
}

/// An item, with what it is known by.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Held {
    pub item: Item,
    pub is_done: bool,
    /// The list that ended a response has named it.
    pub is_listed: bool,
    sort: Sort,
    index: Option<u64>,
    id: Option<String>,
    call_id: Option<String>,
    kind: Option<String>,
    was_added: bool,
    /// A delta has repeated its id, so another id means another item.
    has_steady_id: bool,
}

impl Held {
    fn is_called(&self, key: &Key<'_>) -> bool {
        // A delta may name a call by either of its ids.
        let names = [&self.id, &self.call_id];
        names.into_iter().flatten().any(|name| [key.id, key.call_id].contains(&Some(name)))
    }

    /// Whether the event tells of another item, whatever the ids say.
    fn differs(&self, key: &Key<'_>) -> bool {
        fn differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
            one.zip(other).is_some_and(|(one, other)| one != other)
        }
        let is_settled = self.is_done || key.act == Act::Add;
        let has_same_call = key.call_id.is_some() && key.call_id == self.call_id.as_deref();
        self.sort != key.sort
            || (self.sort == Sort::Other && differ(self.kind.as_deref(), key.kind))
            || (is_settled && differ(self.call_id.as_deref(), key.call_id))
            || (is_settled && !has_same_call && differ(self.index, key.index))
    }
}

/// The items of one response, numbered in the order that they came.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Table {
    pub held: BTreeMap<u64, Held>,
    count: u64,
    /// The latest of each sort at an index, and under an id.
    #[serde(with = "crate::stored::pairs")]
    by_index: BTreeMap<(Sort, u64), u64>,
    by_id: [BTreeMap<String, u64>; 4],
    unfinished: BTreeSet<(Sort, u64)>,
    /// Two items have had one index, as they do if they are of two responses.
    pub has_clash: bool,
    indexes: BTreeSet<u64>,
}

impl Table {
    /// The item that the event names by an id.
    pub fn named(&self, key: &Key<'_>) -> Option<u64> {
        let fits =
            |at: &u64| self.held.get(at).is_some_and(|it| it.is_called(key) && !it.differs(key));
        let by_id = |id: Option<&str>| self.by_id[key.sort as usize].get(id?).copied().filter(fits);
        by_id(key.call_id).or_else(|| self.at_index(key).filter(fits)).or_else(|| by_id(key.id))
    }

    /// The item that the event means if it names none. While another response may be writing, a new id
    /// is more likely to be a new item than a new name: that is `has_rival`.
    pub fn likeliest(&self, key: &Key<'_>, has_rival: bool) -> Option<u64> {
        let fits = |at: &u64| {
            let Some(held) = self.held.get(at).filter(|held| !held.differs(key)) else {
                return false;
            };
            let is_renamed = key.id.is_some() && held.id.is_some();
            let keeps_id = held.has_steady_id || (has_rival && !held.was_added);
            match key.act {
                Act::Add => false,
                Act::Amend => true,
                Act::Extend => !(held.is_done || (is_renamed && keeps_id)),
                Act::Finish => !held.is_done,
            }
        };
        let in_order = || {
            let mut unfinished = self.unfinished.range((key.sort, 0)..=(key.sort, u64::MAX));
            let (_, at) =
                if key.act == Act::Finish { unfinished.next() } else { unfinished.next_back() }?;
            let index = self.held.get(at)?.index;
            (index.is_none() || key.index.is_none() || index == key.index).then_some(*at)
        };
        let latest = || self.held.last_key_value().map(|(at, _)| *at);
        let placed = self.at_index(key).filter(fits).or_else(|| in_order().filter(fits));
        placed.or_else(|| {
            latest().filter(|at| key.act == Act::Amend && key.index.is_none() && fits(at))
        })
    }

    fn at_index(&self, key: &Key<'_>) -> Option<u64> {
        self.by_index.get(&(key.sort, key.index?)).copied()
    }

    pub fn add(&mut self, key: &Key<'_>) -> u64 {
        self.put(Held {
            sort: key.sort,
            index: key.index,
            id: key.id.map(Into::into),
            call_id: key.call_id.map(Into::into),
            kind: key.kind.map(Into::into),
            was_added: key.act == Act::Add,
            ..Held::default()
        })
    }

    pub fn put(&mut self, held: Held) -> u64 {
        let (at, sort) = (self.count, held.sort);
        self.count += 1;
        if let Some(index) = held.index {
            self.by_index.insert((sort, index), at);
            self.has_clash |= !self.indexes.insert(index);
        }
        let names = [&held.id, &held.call_id].into_iter().flatten();
        self.by_id[sort as usize].extend(names.map(|name| (name.clone(), at)));
        self.unfinished.extend((!held.is_done).then_some((sort, at)));
        self.held.insert(at, held);
        at
    }

    pub fn take(&mut self, at: u64) -> Option<Held> {
        self.held.remove(&at).inspect(|held| _ = self.unfinished.remove(&(held.sort, at)))
    }

    pub fn unfinished(&self) -> Vec<u64> {
        self.unfinished.iter().map(|(_, at)| *at).collect()
    }

    pub fn has_unfinished(&self, sort: Sort) -> bool {
        self.unfinished.range((sort, 0)..=(sort, u64::MAX)).next().is_some()
    }

    /// The latest item, if a delta names it by both its place and its id, as nearly all do.
    #[inline]
    pub fn latest_as(&mut self, key: &Key<'_>) -> Option<&mut Item> {
        let held = self.held.last_entry()?.into_mut();
        let is_placed = held.sort == key.sort && key.index.is_some() && held.index == key.index;
        let is_named = is_placed && key.id.is_some() && held.id.as_deref() == key.id;
        held.has_steady_id |= is_named;
        is_named.then_some(&mut held.item)
    }

    /// The item that a delta adds to. `is_named` says that it has repeated the item's id.
    pub fn extend(&mut self, at: u64, is_named: bool) -> Option<&mut Item> {
        let held = self.held.get_mut(&at)?;
        held.has_steady_id |= is_named;
        Some(&mut held.item)
    }

    /// Marks an item as done, under the names that it has now. Says whether it was done before.
    pub fn finish(&mut self, at: u64, key: &Key<'_>) -> bool {
        let Some(held) = self.held.get_mut(&at) else { return true };
        for (name, given) in [(&mut held.id, key.id), (&mut held.call_id, key.call_id)] {
            if let Some(given) = given.filter(|given| name.as_deref() != Some(given)) {
                self.by_id[held.sort as usize].insert(given.into(), at);
                *name = Some(given.into());
            }
        }
        held.kind = key.kind.map(Into::into);
        self.unfinished.remove(&(held.sort, at));
        std::mem::replace(&mut held.is_done, true)
    }

    /// Finds the items of the list that ends a response: by id, and the rest by type in order. Says
    /// whether ids found them all.
    pub fn match_list(&self, list: &[Key<'_>]) -> (Vec<Option<u64>>, bool) {
        let mut found = vec![None; list.len()];
        self.match_by(list, &mut found, |it| it.call_id.as_deref(), |key| key.call_id);
        self.match_by(list, &mut found, |it| it.id.as_deref(), |key| key.id);
        let are_all_named = found.iter().all(Option::is_some);
        self.match_by(list, &mut found, |it| it.kind.as_deref(), |key| key.kind);
        // Of an item that has had only deltas, no more than the sort is known.
        self.match_by(list, &mut found, |it| it.kind.is_none().then_some(""), |_| Some(""));
        (found, are_all_named)
    }

    fn match_by<'k>(
        &self,
        list: &[Key<'k>],
        found: &mut [Option<u64>],
        of_held: impl Fn(&Held) -> Option<&str>,
        of_listed: impl Fn(&Key<'k>) -> Option<&'k str>,
    ) {
        let taken: BTreeSet<u64> = found.iter().flatten().copied().collect();
        let mut queues = BTreeMap::<_, VecDeque<u64>>::new();
        for (at, held) in self.held.iter().filter(|(at, _)| !taken.contains(at)) {
            if let Some(name) = of_held(held) {
                queues.entry((held.sort, name)).or_default().push_back(*at);
            }
        }
        for (key, found) in list.iter().zip(found).filter(|(_, found)| found.is_none()) {
            *found = of_listed(key).and_then(|name| queues.get_mut(&(key.sort, name))?.pop_front());
        }
    }
}
