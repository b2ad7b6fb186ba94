//! Whether a person can send a prompt, and the prompts that wait for the agent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    run::{Run, concerns_run},
    support::singleton,
};
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event, QueuedPrompt, RunState},
    selection::Target,
};

pub(super) struct Composer;

/// The state of the prompt box.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ComposerData {
    mode: ComposerMode,
    /// Prompts that the agent has accepted and not yet read.
    queued: Vec<Queued>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum ComposerMode {
    /// The agent is not running.
    #[default]
    Ready,
    /// The agent is running.
    Busy,
    /// An approval needs an answer first.
    Blocked,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Queued {
    /// The id that its `user` node will have.
    id: String,
    text: String,
    /// Present if it is for the running turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    steering: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Inbox {
    mode: ComposerMode,
    next_turn: Vec<QueuedPrompt>,
    next_step: Vec<QueuedPrompt>,
    /// What the agent took from `next_step`, until it is logged as a message.
    taken: Vec<String>,
}

impl Inbox {
    pub fn was_taken_mid_turn(&self, id: &str) -> bool {
        self.taken.iter().any(|taken| taken == id)
    }
}

impl Definition for Composer {
    type State = Inbox;
    type Data = ComposerData;

    fn kind(&self) -> &str {
        "composer"
    }

    fn target(&self) -> Target {
        Target::Status
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        singleton(
            concerns_run(event)
                || matches!(event.body, Body::Inbox { .. } | Body::MessageDeleted { .. }),
        )
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Inbox {
        Inbox::default()
    }

    fn update(&self, state: &mut Inbox, event: &Event<'_>, context: &Context<'_>) -> Change {
        match event.body {
            Body::Inbox { next_step, start, removed, inserted, taken } => {
                let list = if next_step { &mut state.next_step } else { &mut state.next_turn };
                let span = start.min(list.len())..start.saturating_add(removed).min(list.len());
                let removed: Vec<_> = list.splice(span, inserted.iter().cloned()).collect();
                if next_step {
                    state.taken.retain(|id| inserted.iter().all(|prompt| prompt.id != *id));
                    state.taken.extend(
                        removed
                            .into_iter()
                            .filter(|prompt| taken && prompt.text.is_some())
                            .map(|prompt| prompt.id),
                    );
                }
                return Change::ANY;
            }
            // It keeps its place, since the agent edits its inbox by position.
            Body::MessageDeleted { id } => {
                let queued = state.next_step.iter_mut().chain(&mut state.next_turn);
                return Change::when(
                    queued
                        .filter(|prompt| prompt.id == id)
                        .filter_map(|prompt| prompt.text.take())
                        .count()
                        > 0,
                );
            }
            Body::Input { id, .. } => state.taken.retain(|taken| taken != id),
            _ => {}
        }
        let mode = match context.previous_state::<Run>().map(|run| run.state()) {
            Some(RunState::Running) => ComposerMode::Busy,
            Some(RunState::Waiting) => ComposerMode::Blocked,
            _ => ComposerMode::Ready,
        };
        Change::assign(&mut state.mode, mode)
    }

    fn view(&self, state: &Inbox, _: &mut Lens) -> Option<View<ComposerData>> {
        let prompts = state
            .next_step
            .iter()
            .map(|prompt| (prompt, true))
            .chain(state.next_turn.iter().map(|prompt| (prompt, false)));
        let queued = prompts.filter_map(|(prompt, steering)| {
            Some(Queued { id: prompt.id.clone(), text: prompt.text.clone()?, steering })
        });
        Some(View::new(ComposerData { mode: state.mode, queued: queued.collect() }))
    }
}
