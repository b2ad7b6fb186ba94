//! Who holds how much of one limit, and so who must give way.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use slab::Slab;

use crate::{refusal::Refusal, user::User};

pub(super) type ShareKey = usize;
type OnEnd = Arc<dyn Fn(&Refusal) + Send + Sync>;

/// The user of a share, and the way to take it back.
#[derive(Clone)]
pub struct Holder {
    pub user: User,
    ending: Option<OnEnd>,
}

impl Holder {
    /// `end` lets go of what the share stood for. It must not wait.
    pub fn new(user: User, end: impl Fn(&Refusal) + Send + Sync + 'static) -> Self {
        Self { user, ending: Some(Arc::new(end)) }
    }

    /// For a request that is soon over anyway.
    pub fn brief(user: User) -> Self {
        Self { user, ending: None }
    }

    pub(super) fn end(&self, refusal: &Refusal) {
        self.ending.iter().for_each(|end| end(refusal));
    }
}

pub(super) struct Accounts {
    shares: Slab<Account>,
    total: usize,
    limit: usize,
    /// It is built when the limit is reached, and dropped at half of that. So a replica with room
    /// to spare pays for no ranking.
    ranking: Option<Box<Ranking>>,
}

struct Account {
    holder: Holder,
    amount: usize,
    is_ended: bool,
}

struct Ranking {
    totals: HashMap<User, usize>,
    users: BTreeSet<(usize, User)>,
    shares: BTreeSet<(User, usize, ShareKey)>,
}

impl Accounts {
    pub fn new(limit: usize) -> Self {
        Self { shares: Slab::new(), total: 0, limit, ranking: None }
    }

    pub fn total(&self) -> usize {
        self.total
    }

    pub fn is_ended(&self, key: ShareKey) -> bool {
        self.shares[key].is_ended
    }

    pub fn open(&mut self, holder: Holder, amount: usize) -> ShareKey {
        let key = self.shares.insert(Account { holder, amount: 0, is_ended: false });
        self.change(key, |_| amount);
        key
    }

    pub fn change(&mut self, key: ShareKey, amount: impl FnOnce(usize) -> usize) {
        self.update(key, |entry| entry.amount = amount(entry.amount));
    }

    pub fn pass(&mut self, key: ShareKey, user: User) {
        self.update(key, |entry| (entry.holder.user, entry.is_ended) = (user, false));
    }

    pub fn close(&mut self, key: ShareKey) -> Holder {
        self.change(key, |_| 0);
        self.shares.remove(key).holder
    }

    /// Stops counting the share that should go first, and gives its holder. What nobody uses goes
    /// before all else. Then it is the largest share of the user who holds the most, unless the user
    /// of `asker` holds about as much.
    pub fn end_one(&mut self, asker: Option<ShareKey>) -> Option<Holder> {
        let unused = self.ranking().largest_of(User::NOBODY);
        let key =
            unused.or_else(|| asker.filter(|asker| !self.is_outweighed(*asker))).or_else(|| {
                let ranking = self.ranking();
                ranking.largest_of(ranking.users.last()?.1)
            })?;
        self.update(key, |entry| entry.is_ended = true);
        Some(self.shares[key].holder.clone())
    }

    /// Whether somebody holds clearly more than this share's user. Without the margin, two users
    /// who need about the same would end each other in turn for ever.
    pub fn is_outweighed(&mut self, key: ShareKey) -> bool {
        let bar = self.held_by_user_of(key) + self.shares[key].amount / 4;
        self.ranking().users.last().is_some_and(|(most, _)| *most > bar)
    }

    /// Whether the share can grow into what is free or unused, or at another user's cost.
    pub fn has_room_for(&mut self, key: ShareKey, amount: usize) -> bool {
        let excess = (self.total + amount).saturating_sub(self.limit);
        excess == 0 || excess <= self.held_by(User::NOBODY) || self.is_outweighed(key)
    }

    pub fn held_by_user_of(&mut self, key: ShareKey) -> usize {
        self.held_by(self.shares[key].holder.user)
    }

    fn held_by(&mut self, user: User) -> usize {
        self.ranking().totals.get(&user).copied().unwrap_or_default()
    }

    fn update(&mut self, key: ShareKey, update: impl FnOnce(&mut Account)) {
        let entry = &mut self.shares[key];
        let before = (entry.holder.user, entry.counted(), key);
        update(entry);
        let after = (entry.holder.user, entry.counted(), key);
        self.total = self.total - before.1 + after.1;
        self.ranking.take_if(|_| self.total < self.limit / 2);
        if let Some(ranking) = &mut self.ranking {
            ranking.shares.remove(&before);
            ranking.change_total(before.0, |total| total - before.1);
            ranking.shares.extend((after.1 > 0).then_some(after));
            ranking.change_total(after.0, |total| total + after.1);
        }
    }

    fn ranking(&mut self) -> &Ranking {
        self.ranking.get_or_insert_with(|| Box::new(Ranking::of(&self.shares)))
    }
}

impl Account {
    fn counted(&self) -> usize {
        if self.is_ended { 0 } else { self.amount }
    }
}

impl Ranking {
    fn of(entries: &Slab<Account>) -> Self {
        let shares = entries.iter().map(|(key, entry)| (entry.holder.user, entry.counted(), key));
        let shares: BTreeSet<_> = shares.filter(|(_, amount, _)| *amount > 0).collect();
        let mut totals = HashMap::new();
        shares.iter().for_each(|(user, amount, _)| *totals.entry(*user).or_default() += amount);
        Self { users: totals.iter().map(|(user, total)| (*total, *user)).collect(), totals, shares }
    }

    fn largest_of(&self, user: User) -> Option<ShareKey> {
        let all = (user, 0, 0)..=(user, usize::MAX, ShareKey::MAX);
        self.shares.range(all).next_back().map(|(_, _, key)| *key)
    }

    fn change_total(&mut self, user: User, change: impl FnOnce(usize) -> usize) {
        let before = self.totals.remove(&user).unwrap_or_default();
        self.users.remove(&(before, user));
        let after = change(before);
        if after > 0 {
            self.totals.insert(user, after);
            self.users.insert((after, user));
        }
    }
}
