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

use crate::{
    assembler::{Definition, Kind},
    event::Token,
};

pub(crate) struct BuiltIn {
    pub kind: Kind,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

impl BuiltIn {
    fn reading(self, tokens: &'static [Token]) -> Self {
        Self { kind: Kind { tokens, ..self.kind }, ..self }
    }

    fn showing_rows(self) -> Self {
        Self { kind: Kind { shows_rows: true, ..self.kind }, ..self }
    }
}

/// Each definition sees an event after those above it, so it can read what they made of it.
pub(crate) fn built_in() -> Vec<BuiltIn> {
    vec![
        kind(user::User).showing_rows().reading(&[Token::Input]),
        kind(context::InjectedContext).showing_rows().reading(&[Token::Input]),
        kind(assistant::Assistant).showing_rows().reading(&[Token::Reply]),
        kind(tool::Tool).showing_rows().reading(&[Token::Arguments]),
        kind(approval::Approval).showing_rows(),
        kind(plan::Plan),
        kind(subagent::Subagent),
        kind(workflow::Workflow),
        kind(command::Command),
        kind(compaction::Compaction),
        kind(retry::Retry),
        kind(custom::Custom).showing_rows(),
        kind(notice::Notice),
        kind(turn::Turn).showing_rows(),
        kind(run::Run),
        kind(composer::Composer),
        kind(session::Session),
        kind(tools::Tools).reading(&[Token::Arguments]),
        kind(message::ModelMessage).showing_rows(),
        kind(usage::Analytics).reading(&[Token::Arguments]),
        kind(state::SharedState),
    ]
}

fn kind<D: Definition<Data: JsonSchema>>(definition: D) -> BuiltIn {
    let kind = Kind { definition: Arc::new(definition), tokens: &[], shows_rows: false };
    BuiltIn { kind, schema: SchemaGenerator::subschema_for::<D::Data> }
}
