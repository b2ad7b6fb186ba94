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

// Each of these imports only from the groups above its own. The gateway's `tests/imports.rs` checks that.
mod heap;
mod json_text;
mod limits;
mod seam;
mod selection;
mod stored;

mod entry;
mod node;

pub mod event;

mod conversation;

mod run;

mod ledger;

mod assembler;
mod vocabularies;

mod definitions;
mod intake;
mod view;

mod history;

mod fold;
mod schema;

pub use assembler::{Change, Context, Definition, DuplicateKind, Lens, Match, Publication, View};
pub use definitions::Plugin;
pub use entry::{Entry, Fault, Origin};
pub use event::File;
pub use fold::{Fold, Registry, UnusableCheckpoint, driver};
pub use history::HistoryFormat;
pub use ledger::{Ending, Ledger, Question, RepeatedPrompt};
pub use limits::Limits;
pub use node::{Location, Node, Visibility};
pub use run::Role;
pub use schema::json_schema;
pub use selection::{Part, Parts, Selection, Target, Targets, UnknownName};
pub use view::{Frame, FrameKind, Reason, Viewer, Window};
pub use vocabularies::{Losses, Vocabulary};
