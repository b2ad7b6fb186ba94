//! What the index costs: to list from, to keep up, and to build.

mod approvals;
pub mod at_rest;
pub mod filter;
pub mod indexing;
pub mod list;
mod population;
mod replica;
pub mod sweep;
