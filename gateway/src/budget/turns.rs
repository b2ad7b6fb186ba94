//! A limit on work that ends by itself, such as loading a session.
//!
//! Nothing is ended here. Users who wait are served in rotation, so one with a long queue delays
//! mostly their own work. Work may be slow to end, so a user who asks for little does not wait behind
//! one who asks for more: about half of the limit is lent to such users, on top of it.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::accounts::{Accounts, Holder, ShareKey};
use crate::user::User;

/// To ask for little is to ask for one turn, or for no more than this part of the limit.
const LITTLE: usize = 8;

pub struct Turns {
    limit: usize,
    state: Mutex<TurnsState>,
}

struct TurnsState {
    /// What each user has or waits for.
    demand: Accounts,
    running: usize,
    waiting: HashMap<User, VecDeque<Waiter>>,
    /// The users in `waiting`, with the next to be served first.
    rotation: VecDeque<User>,
}

struct Waiter {
    amount: usize,
    grant: oneshot::Sender<()>,
}

/// It lasts until it is dropped.
pub struct Turn {
    turns: Arc<Turns>,
    key: ShareKey,
    amount: usize,
    /// `None` once the turn is known to have come.
    granted: Option<oneshot::Receiver<()>>,
}

impl Turns {
    pub fn new(limit: usize) -> Arc<Self> {
        let (waiting, rotation) = Default::default();
        let state = TurnsState { demand: Accounts::new(limit), running: 0, waiting, rotation };
        Arc::new(Self { limit, state: Mutex::new(state) })
    }

    /// Waits until this much of the limit is free. Dropping the future gives up its place.
    pub async fn take(self: &Arc<Self>, user: User, amount: usize) -> Turn {
        let mut turn = self.ask(user, amount.min(self.limit));
        if let Some(granted) = &mut turn.granted {
            let _ = granted.await;
            turn.granted = None;
        }
        turn
    }

    pub fn has_queue(&self) -> bool {
        !self.state.lock().rotation.is_empty()
    }

    fn ask(self: &Arc<Self>, user: User, amount: usize) -> Turn {
        let state = &mut *self.state.lock();
        let key = state.demand.open(Holder::brief(user), amount);
        let mut turn = Turn { turns: self.clone(), key, amount, granted: None };
        let fits = state.rotation.is_empty() && state.running + amount <= self.limit;
        let may_borrow = |state: &mut TurnsState| {
            state.running < self.limit.saturating_add(self.limit.div_ceil(2))
                && state.demand.held_by_user_of(key) <= amount.max(self.limit / LITTLE)
                && state.demand.is_outweighed(key)
        };
        if fits || may_borrow(state) {
            state.running += amount;
        } else {
            let (grant, granted) = oneshot::channel();
            let queue = state.waiting.entry(user).or_default();
            state.rotation.extend(queue.is_empty().then_some(user));
            queue.push_back(Waiter { amount, grant });
            turn.granted = Some(granted);
        }
        turn
    }
}

impl TurnsState {
    /// Gives what is free of `limit` to those who wait.
    fn hand_out(&mut self, limit: usize) {
        while let Some(&user) = self.rotation.front()
            && let Some(queue) = self.waiting.get_mut(&user)
            && let Some(Waiter { amount, grant }) = queue
                .pop_front_if(|next| next.grant.is_closed() || self.running + next.amount <= limit)
        {
            let is_granted = grant.send(()).is_ok();
            self.running += if is_granted { amount } else { 0 };
            if queue.is_empty() {
                self.waiting.remove(&user);
                self.rotation.pop_front();
            } else if is_granted {
                self.rotation.rotate_left(1);
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let state = &mut *self.turns.state.lock();
        // Turns are granted under this lock, so none can come after the look.
        if self.granted.take().is_none_or(|mut granted| granted.try_recv().is_ok()) {
            state.running -= self.amount;
        }
        state.demand.close(self.key);
        state.hand_out(self.turns.limit);
    }
}
