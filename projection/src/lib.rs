//! Folds an agent's event log into view nodes, and the changes between them into frames.
//!
//! The crate does no I/O and reads no clock, so the same log and the same [`Registry`] give the
//! same view everywhere. Entries go into a [`Fold`], and each [`Viewer`] takes frames out of it.
//!
//! ```
//! use foldgate_projection::{Entry, Fold, Limits, Origin, Registry, Selection};
//!
//! let mut fold = Fold::new("s1", Registry::built_in(), Limits::default());
//! let prompt = br#"{"type":"user/message","data":{"content":"Hi"}}"#;
//! fold.push(Entry::new(Origin::Line(1), Some(prompt)));
//! assert_eq!(fold.nodes(Selection::default())[0].data["text"], "Hi");
//! ```
#![warn(missing_docs)]

mod assembler;
mod checkpoint;
mod definitions;
mod entry;
pub mod event;
mod fold;
mod formats;
mod limits;
mod node;
mod schema;
mod selection;
mod view;
mod window;

pub use assembler::{
    Change, Context, Definition, DuplicateKind, Lens, Match, Publication, Registry, View,
};
pub use checkpoint::UnusableCheckpoint;
pub use definitions::Plugin;
pub use entry::{Entry, Fault, Origin};
pub use fold::Fold;
pub use limits::Limits;
pub use node::{Location, Node, Visibility};
pub use schema::json_schema;
pub use selection::{Part, Parts, Selection, Target, Targets, UnknownName};
pub use view::{Frame, FrameKind, Reason, Viewer, Window};

// For the gateway, which depends on this exact version. Any release may change what is hidden.
#[doc(hidden)]
pub use self::{
    fold::Counts,
    formats::{Row, unpack},
    view::{End, EndReason, LogHealth, Ping},
};
