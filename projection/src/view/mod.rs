//! From the shared contexts to each viewer's frames.

mod cursor;
mod diff;
mod draft;
mod effort;
mod excerpt;
mod feed;
mod frame;
mod gather;
mod list;
mod search;
pub(crate) mod size;
mod state;
mod viewer;

pub(crate) use cursor::Cursor;
pub use draft::Draft;
pub(crate) use effort::Effort;
pub use effort::Heavy;
pub use frame::{End, EndReason, Frame, FrameKind, LogHealth, Ping, Reason};
pub(crate) use frame::{Patch, Snapshot};
pub use gather::Window;
pub use list::{ListViewer, Rank, Summary};
pub(crate) use state::ViewState;
pub use viewer::Viewer;
