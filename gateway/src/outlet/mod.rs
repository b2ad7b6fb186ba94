//! Where frames meet a viewer's connection.
//!
//! A connection is a [`Wire`], with an [`Outlet`] for each of its watches. A session writes through
//! its outlet straight to the socket. What does not fit, and all that goes over HTTP/2, waits in the
//! backlog for the connection's own task. The session sends no frame while an earlier one of its own
//! waits, so a slow reader's changes stay in the fold and merge, and watches take turns.

mod bodies;
mod sse;
mod wire;

use std::{sync::Arc, time::Instant};

use foldgate_projection::driver::End;

pub use self::{
    bodies::{Bodies, PIECE, ResponseBody},
    sse::{Event, Tag},
    wire::{FrameSource, Next, Room, Wire},
};
use crate::{budget::Holder, refusal::Refusal};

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

    /// The watch has opened. It keeps its source until it ends.
    pub fn adopt(&self, source: Box<dyn FrameSource>) {
        self.wire.adopt(self.watch, source);
    }

    /// For the shares that the watch needs. To take one back is to end the watch.
    pub fn holder(&self) -> Holder {
        let outlet = self.clone();
        Holder::new(self.wire.user, move |refusal| outlet.end(&refusal.to_end()))
    }

    /// The event, with memory for it to wait in. If there is none, the watch has been ended.
    pub fn reserve(&self, event: Event) -> Result<Event, Refusal> {
        let held = event.held_by(|| {
            let Self { wire, watch } = self.clone();
            Holder::new(wire.user, move |refusal| wire.drop_watch(watch, &refusal.to_end()))
        });
        // Another thread may have taken the share, and not got as far as ending the watch. The next
        // frame must not follow one that was dropped.
        held.inspect_err(|refusal| self.end(&refusal.to_end()))
    }

    /// Never waits. A frame must have been [reserved](Self::reserve).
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
