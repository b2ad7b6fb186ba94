//! From the shared fold to each viewer's frames.

mod cursor;
mod diff;
mod driver;
mod feed;
mod frame;
mod viewer;

pub(crate) use feed::Feed;
pub use frame::{End, EndReason, Frame, FrameKind, LogHealth, Ping, Reason};
pub(crate) use frame::{Patch, Snapshot};
pub use viewer::{Viewer, Window};
