//! Lists of sessions, as any replica serves them from the store.

mod dispatcher;
mod filter;
mod list;
mod live;
mod query;
mod reader;
mod words;

pub use self::{filter::Filter, list::ListQuery, live::Lists};
