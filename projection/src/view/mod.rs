//! From the shared contexts to each viewer's frames.

mod cursor;
mod diff;
mod feed;
mod frame;
mod stage;
mod viewer;

pub(crate) use cursor::Cursor;
pub use frame::{End, EndReason, Frame, FrameKind, LogHealth, Ping, Reason};
pub(crate) use frame::{Patch, Snapshot};
pub(crate) use stage::Stage;
pub use viewer::{Viewer, Window};
