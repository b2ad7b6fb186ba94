//! Where frames meet a viewer's connection.
//!
//! A connection is a [`Wire`], with an [`Outlet`] for each of its watches. A session writes through
//! its outlet straight to the socket. What does not fit, and all that goes over HTTP/2, waits in the
//! backlog for the connection's own task. The session sends no frame while an earlier one of its own
//! waits, so a slow reader's changes stay in the fold and merge, and watches take turns.
//!
//! A compressed stream's events wait as text, and are compressed in the order in which they leave.

mod bodies;
mod gzip;
mod part;
mod sse;
mod wire;

pub use self::{
    bodies::{Bodies, PIECE, ResponseBody},
    gzip::gzip,
    part::Framing,
    sse::{Event, Tag},
    wire::{FrameSource, Next, Outlet, Room, Wire},
};
