//! Reads the store's changed ids once for the whole replica, and tells each live list of its own sessions.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use foldgate_projection::driver::{LogHealth, Ping};
use parking_lot::Mutex;
use slab::Slab;
use tokio::{sync::Notify, time::sleep};

use crate::{
    index::store::Store,
    log::{self, ChangeCursor},
    scope::Scope,
    session_id::SessionId,
};

const READ_EVERY: Duration = Duration::from_millis(200);
/// A list that has this many sessions to read reads all of its rows instead.
const MOST_CHANGES: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Health {
    Complete,
    Incomplete,
    Unreachable,
}

impl Health {
    pub fn of(is_complete: bool) -> Self {
        if is_complete { Self::Complete } else { Self::Incomplete }
    }

    /// For a list that may have given up looking for its rows.
    pub fn ping(self, is_cut_short: bool) -> Ping {
        let mut ping = Ping::new(
            None,
            if self == Self::Unreachable { LogHealth::Unreachable } else { LogHealth::Ok },
        );
        ping.incomplete = self == Self::Incomplete || is_cut_short;
        ping
    }
}

#[derive(Default)]
pub struct Mail {
    pub changed: HashSet<SessionId>,
    /// Any session may have changed.
    pub is_doubtful: bool,
    /// `None` until the changed ids have been read for the first time.
    pub health: Option<Health>,
}

pub struct Mailbox {
    scope: Scope,
    mail: Mutex<Mail>,
    pub bell: Notify,
}

impl Mailbox {
    pub fn take(&self) -> Mail {
        let mail = &mut *self.mail.lock();
        std::mem::replace(mail, Mail { health: mail.health, ..Mail::default() })
    }

    pub fn put(&self, write: impl FnOnce(&mut Mail)) {
        write(&mut self.mail.lock());
        self.keep_at_most(MOST_CHANGES);
        self.bell.notify_one();
    }

    /// Past this many sessions, it only remembers to read all of its rows.
    pub fn keep_at_most(&self, sessions: usize) {
        let mail = &mut *self.mail.lock();
        if mail.is_doubtful || mail.changed.len() > sessions {
            (mail.changed, mail.is_doubtful) = (HashSet::new(), true);
        }
    }

    /// What the id of each of its sessions begins with.
    fn addresses(&self) -> impl Iterator<Item = &str> {
        let ids = self.scope.ids().iter().map(SessionId::as_str);
        ids.chain(self.scope.prefixes().iter().map(String::as_str))
    }
}

#[derive(Default)]
pub struct Dispatcher {
    subscribers: Mutex<Subscribers>,
    subscribed: Notify,
}

#[derive(Default)]
struct Subscribers {
    mailboxes: Slab<Arc<Mailbox>>,
    by_address: HashMap<String, HashSet<usize>>,
    /// Those that have yet to be told the index's health.
    newcomers: Vec<Arc<Mailbox>>,
}

/// Its mailbox gets mail until it is dropped.
pub struct Subscription {
    pub mailbox: Arc<Mailbox>,
    dispatcher: Arc<Dispatcher>,
    number: usize,
}

impl Dispatcher {
    pub fn subscribe(self: &Arc<Self>, scope: Scope) -> Subscription {
        let mailbox = Arc::new(Mailbox { scope, mail: Mutex::default(), bell: Notify::new() });
        let subscribers = &mut *self.subscribers.lock();
        let number = subscribers.mailboxes.insert(mailbox.clone());
        for address in mailbox.addresses() {
            subscribers.by_address.entry(address.into()).or_default().insert(number);
        }
        subscribers.newcomers.push(mailbox.clone());
        self.subscribed.notify_one();
        Subscription { mailbox, dispatcher: self.clone(), number }
    }

    /// Never returns. It asks nothing of the store while no list is open.
    pub async fn deliver(self: Arc<Self>, store: Arc<dyn Store>) {
        let (mut cursor, mut told) = (ChangeCursor::default(), None);
        loop {
            if self.subscribers.lock().mailboxes.is_empty() {
                self.subscribed.notified().await;
                cursor = ChangeCursor::default();
            }
            let newcomers = std::mem::take(&mut self.subscribers.lock().newcomers);
            let health =
                self.read(&*store, &mut cursor).await.map_or(Health::Unreachable, Health::of);
            let tell = |mailbox: &Arc<Mailbox>| mailbox.put(|mail| mail.health = Some(health));
            if told.replace(health) == Some(health) {
                newcomers.iter().for_each(tell);
            } else {
                self.subscribers.lock().mailboxes.iter().for_each(|(_, mailbox)| tell(mailbox));
            }
            sleep(READ_EVERY).await;
        }
    }

    /// Hands out the changes after `cursor`, and says whether the index was complete before them.
    async fn read(&self, store: &dyn Store, cursor: &mut ChangeCursor) -> log::Result<bool> {
        let is_complete = store.is_complete().await?;
        let read = store.changed_ids(cursor.back_to()).await?;
        let subscribers = self.subscribers.lock();
        // A list may have read a commit that Redis then lost, with its entry, before this came to it.
        // Such a loss ends the keeper's term, so the empty entry of a new term is a cause for doubt too.
        match cursor.accept(read).filter(|new| new.iter().all(|it| !it.sessions.is_empty())) {
            Some(new) => {
                new.iter().flat_map(|it| &it.sessions).for_each(|id| subscribers.tell_of(id))
            }
            None => subscribers
                .mailboxes
                .iter()
                .for_each(|(_, it)| it.put(|mail| mail.is_doubtful = true)),
        }
        Ok(is_complete)
    }
}

impl Subscribers {
    fn tell_of(&self, session: &SessionId) {
        let id = session.as_str();
        let numbers =
            (0..=id.len()).filter_map(|length| self.by_address.get(&id[..length])).flatten();
        for mailbox in
            numbers.map(|number| &self.mailboxes[*number]).filter(|it| it.scope.covers(session))
        {
            mailbox.put(|mail| _ = mail.changed.insert(session.clone()));
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let subscribers = &mut *self.dispatcher.subscribers.lock();
        subscribers.mailboxes.remove(self.number);
        for address in self.mailbox.addresses() {
            let numbers = subscribers.by_address.get_mut(address);
            if numbers.is_some_and(|numbers| numbers.remove(&self.number) && numbers.is_empty()) {
                subscribers.by_address.remove(address);
            }
        }
    }
}
