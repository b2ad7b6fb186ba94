//! A slash command.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::support::owned;
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event},
};

pub(super) struct Command;

/// A command that a person ran.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CommandData {
    /// Empty if the start of the command was lost.
    name: String,
    args: String,
    status: CommandStatus,
    /// What it answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum CommandStatus {
    #[default]
    Running,
    Completed,
    Failed,
}

impl Definition for Command {
    type State = CommandData;
    type Data = CommandData;

    fn kind(&self) -> &str {
        "command"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::CommandRun { id, .. } => Some(Match::Start(id.into())),
            Body::CommandDone { id, .. } => Some(Match::Update(id.into())),
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> CommandData {
        CommandData::default()
    }

    fn update(&self, state: &mut CommandData, event: &Event<'_>, _: &Context<'_>) -> Change {
        match event.body {
            Body::CommandRun { name, args, .. } => {
                (state.name, state.args) = (name.into(), args.into())
            }
            Body::CommandDone { failed, text, .. } => {
                state.status =
                    if failed { CommandStatus::Failed } else { CommandStatus::Completed };
                state.text = owned(text);
            }
            _ => {}
        }
        Change::ANY
    }

    fn is_finished(&self, state: &CommandData) -> bool {
        state.status != CommandStatus::Running
    }

    fn view(&self, state: &CommandData, _: &mut Lens) -> Option<View<CommandData>> {
        Some(View::new(state.clone()))
    }
}
