//! From a log to a fold: reading on through it, loading it whole, and checkpoints. The hub and the
//! index both keep folds in this way.

mod batch;
mod bookmark;
pub mod checkpoints;
mod heavy;
mod load;
mod memory;
mod reader;
mod storm;
mod workshop;

pub use self::{
    batch::{Batch, HoleWait, Work},
    bookmark::Bookmark,
    checkpoints::Saving,
    heavy::{Task, Thread},
    load::{Loaded, load},
    memory::{Charge, SESSION_OVERHEAD},
    reader::{Check, Read, Reader},
    workshop::{Purpose, Workshop},
};
