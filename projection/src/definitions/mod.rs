//! The built-in node kinds, one to a file, and the plugins that a settings file describes.

mod approval;
mod assistant;
mod command;
mod compaction;
mod composer;
mod context;
mod custom;
mod message;
mod notice;
mod plan;
mod plugin;
mod retry;
mod run;
mod session;
mod state;
mod subagent;
mod support;
mod tool;
mod tools;
mod turn;
mod usage;
mod user;
mod workflow;

use std::sync::Arc;

pub use plugin::Plugin;
use schemars::{JsonSchema, Schema, SchemaGenerator};

use crate::{Definition, assembler::Erased};

/// Raise this whenever a log would fold differently, to retire older cursors and checkpoints.
pub(crate) const REVISION: u32 = 1;

pub(crate) struct Kind {
    pub definition: Arc<dyn Erased>,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    /// Nearly every event is a token, so only the kinds that may match one are offered it.
    pub reads_tokens: bool,
}

impl Kind {
    fn reading_tokens(self) -> Self {
        Self { reads_tokens: true, ..self }
    }
}

/// Each definition sees an event after those above it, so it can read what they made of it.
pub(crate) fn built_in() -> Vec<Kind> {
    vec![
        kind(user::User).reading_tokens(),
        kind(context::InjectedContext).reading_tokens(),
        kind(assistant::Assistant).reading_tokens(),
        kind(tool::Tool).reading_tokens(),
        kind(approval::Approval),
        kind(plan::Plan),
        kind(subagent::Subagent),
        kind(workflow::Workflow),
        kind(command::Command),
        kind(compaction::Compaction),
        kind(retry::Retry),
        kind(custom::Custom),
        kind(notice::Notice),
        kind(turn::Turn),
        kind(run::Run),
        kind(composer::Composer),
        kind(session::Session),
        kind(tools::Tools).reading_tokens(),
        kind(message::ModelMessage),
        kind(usage::Analytics).reading_tokens(),
        kind(state::SharedState),
    ]
}

fn kind<D: Definition<Data: JsonSchema>>(definition: D) -> Kind {
    Kind {
        definition: Arc::new(definition),
        schema: SchemaGenerator::subschema_for::<D::Data>,
        reads_tokens: false,
    }
}
