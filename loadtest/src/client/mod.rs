//! A client written from the wire contract alone. It shares no code with the gateway.

mod stream;
mod view;

pub use stream::{Client, Frame, Stream};
pub use view::{View, text_of};
