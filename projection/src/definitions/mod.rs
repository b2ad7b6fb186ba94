//! The built-in node kinds, one to a file, and the plugins that a settings file describes.

mod approval;
mod assistant;
mod command;
mod compaction;
mod composer;
mod context;
mod custom;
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

use std::any::Any;

pub use plugin::Plugin;
use schemars::{JsonSchema, Schema, SchemaGenerator};

pub(crate) use self::{
    approval::Approval,
    assistant::{Assistant, Reply},
    composer::Composer,
    context::InjectedContext,
    custom::Custom,
    notice::Notice,
    run::{Halt, RunStatus},
    session::Session,
    support::InputText,
    tool::{Call, Tool},
    turn::Turn,
    user::User,
};
use crate::{
    assembler::{Definition, Incremental, Kind},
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
        incremental(User).showing_rows().reading(&[Token::Input]),
        incremental(InjectedContext).showing_rows().reading(&[Token::Input]),
        incremental(Assistant).showing_rows().reading(&[Token::Reply]),
        incremental(Tool).showing_rows().reading(&[Token::Arguments]),
        incremental(Approval).showing_rows(),
        incremental(plan::Plan),
        kind(subagent::Subagent),
        incremental(workflow::Workflow),
        kind(command::Command),
        kind(compaction::Compaction),
        kind(retry::Retry),
        incremental(Custom).showing_rows(),
        kind(Notice),
        kind(Turn).showing_rows(),
        incremental(RunStatus),
        incremental(Composer),
        kind(Session),
        incremental(tools::Tools).reading(&[Token::Arguments]),
        kind(usage::Analytics).reading(&[Token::Arguments]),
        incremental(state::SharedState),
    ]
}

fn kind<D: Definition<Data: JsonSchema>>(definition: D) -> BuiltIn {
    BuiltIn { kind: Kind::new(definition), schema: SchemaGenerator::subschema_for::<D::Data> }
}

fn incremental<D: Incremental<Data: JsonSchema>>(definition: D) -> BuiltIn {
    let schema = SchemaGenerator::subschema_for::<D::Data>;
    BuiltIn { kind: Kind::incremental(definition), schema }
}

/// The kind for a definition that is not built in.
pub(crate) fn extension(definition: impl Definition) -> Kind {
    match (&definition as &dyn Any).downcast_ref::<Plugin>() {
        Some(plugin) => Kind::incremental(plugin.clone()),
        None => Kind::new(definition),
    }
}
