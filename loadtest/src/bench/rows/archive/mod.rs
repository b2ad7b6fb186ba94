//! What the archive saves, and what it costs to fill and to read.

mod archiver;
mod chat;
pub mod labels;
pub mod memory;
pub mod open;
mod prose;
pub mod size;

pub use self::{
    chat::{Chat, TOKENS},
    prose::Prose,
};
