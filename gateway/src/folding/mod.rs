//! From a log to a fold: reading on through it, loading it whole, and checkpoints. The hub and the
//! index both keep folds in this way.

mod allocator;
mod batch;
mod bookmark;
pub mod checkpoints;
mod heavy;
mod load;
mod loader;
mod memory;
mod purging;
mod reader;
mod settling;

pub use self::{
    batch::{Batch, HoleWait, MeasuredFold},
    bookmark::Bookmark,
    checkpoints::CheckpointTimer,
    heavy::{Task, Thread},
    load::{Loaded, load},
    loader::{FoldLoader, Purpose},
    memory::{MemoryReservation, SESSION_OVERHEAD},
    purging::{PurgeError, Purged, purge},
    reader::{Check, LogReader, Read, Sign},
    settling::{FreshFold, SettleError},
};
