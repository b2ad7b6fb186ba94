//! An edge gateway for AI agent products: Redis Streams in, view-node diffs out over SSE.
//!
//! Use it as a library to serve node kinds of your own. Implement
//! [`Definition`](projection::Definition), add it to a [`Registry`](projection::Registry), and pass
//! that to [`run`].
#![warn(missing_docs)]

mod archive;
mod auth;
mod budget;
mod cli;
mod clock;
mod folding;
mod http;
mod hub;
mod index;
mod log;
mod offload;
mod outlet;
mod publish;
mod refusal;
mod remote;
mod saved;
mod scope;
mod session_id;
mod settings;
mod stderr;
mod telemetry;
mod user;
mod user_agent;

pub use cli::run;
pub use foldgate_projection as projection;
