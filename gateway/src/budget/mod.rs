//! How users share a limit. When it runs out, the user who holds the most gives way.
//!
//! Say that there is room for 100 viewers, and Ann has them all. Her next one is turned away. Bob's
//! first is let in, and one of Ann's is ended for it. That goes on until each of them has 50.
//!
//! A [`Budget`] is for what is held for long, such as viewers and memory. A [`JointShare`] is one share of it
//! that several users need. [`Turns`] is for work that ends by itself, so that waiting is enough.

mod accounts;
mod joint;
#[cfg(test)]
mod tests;
mod turns;

use std::sync::Arc;

use metrics::Gauge;
use parking_lot::Mutex;

use self::accounts::{Accounts, ShareKey};
pub use self::{
    accounts::Holder,
    joint::{Hold, JointShare},
    turns::{Turn, Turns},
};
use crate::{refusal::Refusal, user::User};

pub struct Budget {
    pub limit: usize,
    /// What those who give way are told.
    refusal: Refusal,
    accounts: Mutex<Accounts>,
    gauge: Gauge,
}

/// A part of a budget. It counts until it is dropped, or ended to make room.
pub struct Share {
    budget: Arc<Budget>,
    key: ShareKey,
}

impl Budget {
    pub fn new(limit: usize, refusal: Refusal) -> Arc<Self> {
        Self::with_gauge(limit, refusal, Gauge::noop())
    }

    /// The gauge shows how much of it is taken.
    pub fn with_gauge(limit: usize, refusal: Refusal, gauge: Gauge) -> Arc<Self> {
        Arc::new(Self { limit, refusal, accounts: Mutex::new(Accounts::new(limit)), gauge })
    }

    /// A new share, if there is room for it or room can be made.
    pub fn take(self: &Arc<Self>, holder: Holder, amount: usize) -> Result<Share, Refusal> {
        let key = self.accounts.lock().open(holder, amount);
        let share = Share { budget: self.clone(), key };
        share.claim().map(|()| share)
    }

    /// By how much it is over its limit.
    pub fn excess(&self) -> usize {
        self.accounts.lock().total().saturating_sub(self.limit)
    }

    /// Ends shares until the limit holds, or until the `asker` itself is ended. Says which it was.
    fn make_room(&self, asker: Option<ShareKey>) -> bool {
        loop {
            let mut accounts = self.accounts.lock();
            let is_refused = asker.is_some_and(|asker| accounts.is_ended(asker));
            let next = if is_refused || accounts.total() <= self.limit {
                None
            } else {
                accounts.end_one(asker)
            };
            let Some(holder) = next else {
                self.gauge.set(accounts.total() as f64);
                return !is_refused;
            };
            // Whatever it lets go of may have shares of its own.
            drop(accounts);
            holder.end(&self.refusal);
        }
    }
}

impl Share {
    /// Counts another amount, and leaves it to `claim` or `settle` to make room for that.
    pub fn change(&self, amount: impl FnOnce(usize) -> usize) {
        let accounts = &mut *self.budget.accounts.lock();
        accounts.change(self.key, amount);
        self.budget.gauge.set(accounts.total() as f64);
    }

    /// Makes room for a share that nothing relies on yet. If its own user must give way, it is the
    /// one that is ended.
    pub fn claim(&self) -> Result<(), Refusal> {
        if self.budget.make_room(Some(self.key)) {
            Ok(())
        } else {
            Err(self.budget.refusal.clone())
        }
    }

    /// As `claim`, for a share that is still growing, perhaps by as much as `growth`. Its user may yet
    /// turn out to hold as much as the others, so they give way only once the limit is well passed.
    pub fn claim_so_far(&self, growth: usize) -> Result<(), Refusal> {
        let Budget { accounts, limit, refusal, .. } = &*self.budget;
        let mut accounts = accounts.lock();
        if !accounts.has_room_for(self.key, growth) {
            return Err(refusal.clone());
        }
        let must_claim =
            accounts.is_ended(self.key) || accounts.total().saturating_sub(*limit) > limit / 4;
        drop(accounts);
        if must_claim { self.claim() } else { Ok(()) }
    }

    /// Makes room for a share that is in use and has grown. Whoever gives way loses their largest.
    pub fn settle(&self) {
        self.budget.make_room(None);
    }

    fn is_ended(&self) -> bool {
        self.budget.accounts.lock().is_ended(self.key)
    }

    /// It counts again, even if it had been ended.
    fn pass_to(&self, user: User) {
        self.budget.accounts.lock().pass(self.key, user);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut accounts = self.budget.accounts.lock();
        let holder = accounts.close(self.key);
        self.budget.gauge.set(accounts.total() as f64);
        // In this order, since the holder may own other shares.
        drop(accounts);
        drop(holder);
    }
}
