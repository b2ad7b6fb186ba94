//! Why a run may show nothing: it wrote events that no vocabulary or plugin knows.

use serde::{Deserialize, Serialize};

use crate::event::{Body, Event};

const MOST_NAMED: usize = 5;
const LONGEST_NAME: usize = 80;

/// What a run has written since it was given its work.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Silence {
    /// It has shown something, so there is nothing to explain.
    pub is_broken: bool,
    /// The first types that nothing knew.
    types: Vec<Box<str>>,
    has_more: bool,
}

impl Silence {
    #[inline]
    pub fn is_broken_by(&self, event: &Event<'_>) -> bool {
        !self.is_broken && is_output(event)
    }

    pub fn note_unclaimed(&mut self, name: &str) {
        let name = &name[..name.floor_char_boundary(LONGEST_NAME)];
        if self.is_broken || self.types.iter().any(|it| **it == *name) {
            return;
        }
        if self.types.len() < MOST_NAMED {
            self.types.push(name.into());
        } else {
            self.has_more = true;
        }
    }

    /// What to tell the reader of a run that has completed, if anything.
    pub fn explanation(&self) -> Option<String> {
        (!self.is_broken && !self.types.is_empty()).then(|| {
            let more = if self.has_more { ", and others" } else { "" };
            format!(
                "The run has nothing to show. No vocabulary or plugin knows these types of event: {}{more}.",
                self.types.join(", ")
            )
        })
    }
}

/// Whether this is something that an agent says or does, and not a mark, a count or a prompt.
#[inline]
fn is_output(event: &Event<'_>) -> bool {
    use Body::*;
    !event.is_flaw()
        && !matches!(
            event.body,
            TurnStart
                | TurnResumed
                | TurnEnd { .. }
                | TurnUpdated(_)
                | LaneEnd { .. }
                | StepStart
                | StepEnd
                | ReplyStart { .. }
                | ReplyEnd { .. }
                | Input { .. }
                | Speaker { .. }
                | PromptQueued { .. }
                | PromptMetadata { .. }
                | PromptVersions { .. }
                | Retract { .. }
                | Restore { .. }
                | SettledCall { .. }
                | MessageDeleted { .. }
                | Inbox { .. }
                | Usage { .. }
                | ContextSize { .. }
                | Model { .. }
                | Title(_)
                | Tags(_)
                | PlanMode(_)
        )
}
