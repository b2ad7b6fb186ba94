//! Which summaries a list shows.

use std::str::FromStr;

use foldgate_projection::{
    driver::{Summary, check_label},
    event::RunState,
};

use super::words::Words;

/// As many as a session can have.
const MOST_LABELS: usize = 32;
const STALLED: &str = "stalled";

/// Each part admits everything by default.
#[derive(Clone, Default)]
pub struct Filter {
    pub states: States,
    pub labels: Labels,
    pub words: Words,
}

impl Filter {
    pub fn admits(&self, summary: &Summary) -> bool {
        self.states.admit(summary)
            && self.labels.admit(summary)
            && self.words.are_in(summary.title.as_deref().unwrap_or_default())
    }

    /// Whether it may turn down sessions that the store's order cannot leave out.
    pub fn needs_summaries(&self) -> bool {
        self.states.stalled || !self.labels.0.is_empty() || !self.words.is_empty()
    }

    pub fn heap_bytes(&self) -> usize {
        let labels =
            self.labels.0.iter().map(|(label, _)| size_of::<(String, bool)>() + label.len());
        labels.sum::<usize>() + self.words.heap_bytes()
    }
}

/// A session must be in one of them, unless there are none.
#[derive(Clone, Default)]
pub struct States {
    whole: Vec<RunState>,
    stalled: bool,
}

impl FromStr for States {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut states = Self::default();
        for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            match serde_json::from_value(name.into()) {
                Ok(state) if states.whole.contains(&state) => {}
                Ok(state) => states.whole.push(state),
                Err(_) if name == STALLED => states.stalled = true,
                Err(error) => return Err(format!("{error}, `{STALLED}`")),
            }
        }
        Ok(states)
    }
}

impl States {
    /// Whether any session whose run is in this state could be admitted.
    pub fn may_admit(&self, state: RunState) -> bool {
        self.admit_all(state) || (self.stalled && state == RunState::Running)
    }

    fn admit_all(&self, state: RunState) -> bool {
        self.whole.contains(&state) || (self.whole.is_empty() && !self.stalled)
    }

    fn admit(&self, summary: &Summary) -> bool {
        self.admit_all(summary.state) || (self.stalled && summary.stalled)
    }
}

/// Each with whether a session must have it, or must not.
#[derive(Clone, Default)]
pub struct Labels(Vec<(String, bool)>);

impl FromStr for Labels {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        if list.is_empty() {
            return Ok(Self::default());
        }
        if list.split(',').count() > MOST_LABELS {
            return Err(format!("a filter has {MOST_LABELS} labels at most"));
        }
        let labels = list.split(',').map(|item| {
            let (label, is_wanted) = item.strip_prefix('-').map_or((item, true), |it| (it, false));
            check_label(label).map(|()| (label.into(), is_wanted))
        });
        labels.collect::<Result<_, _>>().map(Self)
    }
}

impl Labels {
    fn admit(&self, summary: &Summary) -> bool {
        self.0.iter().all(|(label, is_wanted)| summary.tags.labels.contains(label) == *is_wanted)
    }
}
