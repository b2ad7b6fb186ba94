//! Where frames meet a viewer's connection.
//!
//! A connection is a [`Wire`], with an [`Outlet`] for each of its watches. A session writes through
//! its outlet straight to the socket. What does not fit, and all that goes over HTTP/2, waits in the
//! backlog for the connection's own task. The session sends no frame while an earlier one of its own
//! waits, so a slow reader's changes stay in the fold and merge, and watches take turns.

mod budget;
mod sse;
mod wire;

use std::{sync::Arc, time::Instant};

use foldgate_projection::driver::{End, Ping};

pub use self::{
    budget::{Budget, PIECE},
    sse::{Event, Tag},
    wire::{Next, Room, Wire},
};

/// Whatever sends a watch its frames. Dropping it lets go of all that the watch holds.
pub trait Supply: Send + Sync {
    fn ping(&self) -> Ping;

    /// Says that the outlet has room again.
    fn wake(&self);
}

/// One watch's way onto its connection.
#[derive(Clone)]
pub struct Outlet {
    wire: Arc<Wire>,
    watch: usize,
}

impl Outlet {
    pub fn new(wire: &Arc<Wire>, watch: usize) -> Self {
        Self { wire: wire.clone(), watch }
    }

    /// Whoever is told `Full` is woken when that has passed.
    pub fn room(&self) -> Room {
        self.wire.room(self.watch)
    }

    pub fn is_closed(&self) -> bool {
        self.wire.is_closed(self.watch)
    }

    /// Never waits.
    pub fn send(&self, event: &Event, now: Instant) {
        self.wire.send(self.watch, event, now);
    }

    /// Sends the watch's last event.
    pub fn end(&self, end: &End) {
        self.wire.end_watch(self.watch, end);
    }
}

impl PartialEq for Outlet {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.wire, &other.wire) && self.watch == other.watch
    }
}
