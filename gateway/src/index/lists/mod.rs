//! Lists of sessions, as any replica serves them from the store.

mod dispatcher;
mod list;
mod live;
mod query;

pub use self::{list::ListQuery, live::Lists};
