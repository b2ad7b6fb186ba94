//! One share that several users need at once, such as the memory of a session that they all watch.
//!
//! It counts once, for whoever has held it longest. When that one leaves or is ended, it passes to
//! the next. So nobody is ended for sharing something with a user who holds much.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use super::{Budget, Holder, Share};
use crate::{refusal::Refusal, user::User};

pub struct JointShare {
    pub share: Share,
    holders: Mutex<Holders>,
    give_up: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
struct Holders {
    by_arrival: BTreeMap<u64, Holder>,
    arrivals: u64,
}

/// One holder's need of a joint share, until it is dropped.
pub struct Hold {
    joint: Arc<JointShare>,
    arrival: u64,
}

impl JointShare {
    /// An empty one. `give_up` is called if its room is needed while nobody holds it.
    pub fn new(budget: &Arc<Budget>, give_up: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new_cyclic(|joint: &Weak<Self>| {
            let joint = joint.clone();
            let end = move |refusal: &Refusal| {
                joint.upgrade().iter().for_each(|it| it.end_payer(refusal))
            };
            let key = budget.accounts.lock().open(Holder::new(User::NOBODY, end), 0);
            let share = Share { budget: budget.clone(), key };
            Self { share, holders: Mutex::default(), give_up: Box::new(give_up) }
        })
    }

    /// It makes no room. That is for a `claim`.
    pub fn hold(self: &Arc<Self>, holder: Holder) -> Hold {
        let holders = &mut *self.holders.lock();
        if holders.by_arrival.is_empty() {
            self.share.pass_to(holder.user);
        }
        holders.arrivals += 1;
        holders.by_arrival.insert(holders.arrivals, holder);
        Hold { joint: self.clone(), arrival: holders.arrivals }
    }

    /// The user for whom it counts.
    pub fn payer(&self) -> User {
        self.holders.lock().payer()
    }

    pub fn is_given_up(&self) -> bool {
        self.share.is_ended()
    }

    fn end_payer(&self, refusal: &Refusal) {
        let mut holders = self.holders.lock();
        // It may have passed to somebody else since it was chosen.
        if !self.share.is_ended() {
            return;
        }
        let Some((_, payer)) = holders.by_arrival.pop_first() else {
            drop(holders);
            return (self.give_up)();
        };
        self.share.pass_to(holders.payer());
        drop(holders);
        payer.end(refusal);
    }
}

impl Holders {
    fn payer(&self) -> User {
        self.by_arrival.values().next().map_or(User::NOBODY, |holder| holder.user)
    }

    fn is_payer(&self, arrival: u64) -> bool {
        self.by_arrival.keys().next() == Some(&arrival)
    }
}

impl Hold {
    /// Makes room for the share, if this is the hold that pays for it. It fails if that ends the hold.
    pub fn claim(&self) -> Result<(), Refusal> {
        let JointShare { share, holders, .. } = &*self.joint;
        if holders.lock().is_payer(self.arrival) {
            share.claim()?;
        }
        let is_held = holders.lock().by_arrival.contains_key(&self.arrival);
        if is_held { Ok(()) } else { Err(share.budget.refusal.clone()) }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut holders = self.joint.holders.lock();
        let was_payer = holders.is_payer(self.arrival);
        let holder = holders.by_arrival.remove(&self.arrival);
        if was_payer {
            self.joint.share.pass_to(holders.payer());
        }
        // In this order, since the holder may own other holds.
        drop(holders);
        drop(holder);
    }
}
