//! Lists of sessions, as any replica serves them from the store.

mod dispatcher;
mod filter;
mod list;
mod live;
mod query;
mod reader;
#[cfg(test)]
mod tests;
mod words;

pub use self::{filter::Filter, list::ListQuery, live::Lists};
