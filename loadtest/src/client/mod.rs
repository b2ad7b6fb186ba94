//! A client written from the wire contract alone. It shares no code with the gateway.

mod list;
mod metrics;
mod stream;
mod view;

pub use list::{List, session_ids};
pub use metrics::Metrics;
pub use stream::{Client, Frame, Stream};
pub use view::{View, text_of};
