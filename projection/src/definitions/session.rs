//! Facts about the whole session, of which the latest holds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::support::singleton;
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event, Goal, Tags},
    selection::Target,
};

pub(crate) struct Session;

/// The session's title, settings and labels.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SessionData {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    goal: Option<Goal>,
    /// Whether the agent only plans.
    #[serde(skip_serializing_if = "Option::is_none")]
    plan_mode: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(flatten)]
    pub tags: Tags,
}

impl Definition for Session {
    type State = SessionData;
    type Data = SessionData;

    fn kind(&self) -> &str {
        "session"
    }

    fn target(&self) -> Target {
        Target::Status
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        singleton(matches!(
            event.body,
            Body::Title(_) | Body::Tags(_) | Body::Goal(_) | Body::PlanMode(_) | Body::Model { .. }
        ))
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> SessionData {
        SessionData::default()
    }

    fn update(&self, state: &mut SessionData, event: &Event<'_>, _: &Context<'_>) -> Change {
        match event.body {
            Body::Title(title) => Change::assign(&mut state.title, Some(title.into())),
            Body::Tags(tags) => Change::assign(&mut state.tags, tags.clone()),
            Body::Goal(goal) => Change::assign(&mut state.goal, goal.cloned()),
            Body::PlanMode(active) => Change::assign(&mut state.plan_mode, Some(active)),
            Body::Model { name, .. } => Change::assign(&mut state.model, Some(name.into())),
            _ => Change::NONE,
        }
    }

    fn view(&self, state: &SessionData, _: &mut Lens) -> Option<View<SessionData>> {
        Some(View::new(state.clone()))
    }
}
