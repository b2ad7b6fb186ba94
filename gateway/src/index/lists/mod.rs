//! Lists of sessions, as any replica serves them from the store.

mod list;
mod live;
mod post;
mod query;

pub use self::{list::ListQuery, live::Lists};
