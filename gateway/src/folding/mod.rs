//! From a log to a fold: reading on through it, loading it whole, and checkpoints. The hub and the
//! index both keep folds in this way.

mod batch;
pub mod checkpoints;
mod load;
mod memory;
mod reader;
mod saving;
mod workshop;

pub use self::{
    batch::{Batch, Effort},
    load::{Loaded, Work, load},
    memory::Charge,
    reader::{Bookmark, Check, Read, Reader},
    saving::Saving,
    workshop::{Purpose, Workshop},
};
