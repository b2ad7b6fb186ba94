//! Whether a person can send a prompt, and the prompts that wait for the agent.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    run::{RunStatus, concerns_run},
    support::singleton,
};
use crate::{
    assembler::{Change, Context, Definition, Incremental, Lens, Match, View},
    event::{Body, Event, QueuedPrompt, RunState},
    limits::Limits,
    selection::Target,
};

pub(crate) struct Composer;

/// The state of the prompt box.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ComposerData {
    mode: ComposerMode,
    /// Prompts that the agent or its backend has accepted, and that are not yet in the chat.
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
#[serde(default)]
pub(crate) struct Inbox {
    mode: ComposerMode,
    /// The two lists, as keys of `prompts`. Prompts mostly join at the back and leave at the front.
    next_turn: VecDeque<u64>,
    next_step: VecDeque<u64>,
    /// Those that the backend has queued. They show last.
    queued: BTreeSet<u64>,
    /// Those in the lists that show, by the order of their arrival.
    prompts: BTreeMap<u64, Prompt>,
    by_id: BTreeSet<(String, u64)>,
    arrivals: u64,
    text_bytes: usize,
    /// What the agent took from `next_step`, until it is logged as a message.
    taken: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Prompt {
    id: String,
    text: String,
}

impl Inbox {
    pub fn clear(&mut self) {
        *self = Self { mode: self.mode, ..Self::default() };
    }

    pub fn was_taken_mid_turn(&self, id: &str) -> bool {
        self.taken.contains(id)
    }

    fn admit(&mut self, QueuedPrompt { id, text }: &QueuedPrompt) -> u64 {
        let key = self.next_key();
        text.iter().for_each(|text| self.show(key, id, text));
        key
    }

    fn next_key(&mut self) -> u64 {
        self.arrivals += 1;
        self.arrivals
    }

    fn show(&mut self, key: u64, id: &str, text: &str) {
        self.text_bytes += 2 * id.len() + text.len();
        self.by_id.insert((id.into(), key));
        self.prompts.insert(key, Prompt { id: id.into(), text: text.into() });
    }

    fn keys_of(&self, id: &str) -> Vec<u64> {
        let found = self.by_id.range((id.into(), 0)..=(id.into(), u64::MAX));
        found.map(|(_, key)| *key).collect()
    }

    /// Gives the prompt's id, if it showed.
    fn forget(&mut self, key: u64) -> Option<String> {
        let Prompt { id, text } = self.prompts.remove(&key)?;
        self.text_bytes -= 2 * id.len() + text.len();
        self.queued.remove(&key);
        let entry = (id, key);
        self.by_id.remove(&entry);
        Some(entry.0)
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
                || matches!(
                    event.body,
                    Body::Inbox { .. } | Body::PromptQueued { .. } | Body::MessageDeleted { .. }
                ),
        )
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Inbox {
        Inbox::default()
    }

    fn update(&self, state: &mut Inbox, event: &Event<'_>, context: &Context<'_>) -> Change {
        let mut has_changed = false;
        match event.body {
            Body::Inbox { next_step, start, removed, inserted, taken } => {
                let keys: Vec<_> = inserted.iter().map(|prompt| state.admit(prompt)).collect();
                let list = if next_step { &mut state.next_step } else { &mut state.next_turn };
                let removed = splice(list, start, removed, keys);
                let removed: Vec<_> =
                    removed.into_iter().filter_map(|key| state.forget(key)).collect();
                if next_step {
                    inserted.iter().for_each(|prompt| _ = state.taken.remove(&prompt.id));
                    state.taken.extend(removed.into_iter().filter(|_| taken));
                }
                return Change::ANY;
            }
            // It keeps its place, since the agent edits its inbox by position.
            Body::MessageDeleted { id } => {
                let keys = state.keys_of(id);
                keys.iter().for_each(|key| _ = state.forget(*key));
                return Change::when(!keys.is_empty());
            }
            Body::PromptQueued { id, text } => {
                // One that is queued again has new words, and keeps its place.
                let held = state.keys_of(id).into_iter().find(|key| state.queued.contains(key));
                held.map(|key| state.forget(key));
                let key = held.unwrap_or_else(|| state.next_key());
                state.show(key, id, text);
                state.queued.insert(key);
                has_changed = true;
            }
            Body::Input { id, .. } => {
                state.taken.remove(id);
                let held = state.keys_of(id).into_iter().find(|key| state.queued.contains(key));
                has_changed = held.and_then(|key| state.forget(key)).is_some();
            }
            _ => {}
        }
        let mode = match context.previous_state::<RunStatus>().map(|run| run.state()) {
            Some(RunState::Running) => ComposerMode::Busy,
            Some(RunState::Waiting) => ComposerMode::Blocked,
            _ => ComposerMode::Ready,
        };
        Change::when(std::mem::replace(&mut state.mode, mode) != mode || has_changed)
    }

    fn view(&self, state: &Inbox, _: &mut Lens) -> Option<View<ComposerData>> {
        let prompts = state
            .next_step
            .iter()
            .map(|key| (key, true))
            .chain(state.next_turn.iter().chain(&state.queued).map(|key| (key, false)));
        let queued = prompts.filter_map(|(key, steering)| {
            let Prompt { id, text } = state.prompts.get(key)?;
            Some(Queued { id: id.clone(), text: text.clone(), steering })
        });
        Some(View::new(ComposerData { mode: state.mode, queued: queued.collect() }))
    }
}

impl Incremental for Composer {
    const NOT_SETTLED: &[&str] = &["/by_id", "/text_bytes"];

    fn heap_bytes(&self, state: &Inbox) -> Option<usize> {
        const BYTES_PER_PROMPT: usize = 160;
        let lists = (state.next_turn.capacity() + state.next_step.capacity()) * size_of::<u64>();
        let prompts = state.prompts.len() + state.taken.len();
        Some(lists + prompts * BYTES_PER_PROMPT + state.text_bytes)
    }

    fn rebuild(&self, state: &mut Inbox) {
        (state.by_id, state.text_bytes) = Default::default();
        state.arrivals = state.arrivals.min(Limits::SEQ_END);
        for (key, Prompt { id, text }) in std::mem::take(&mut state.prompts) {
            state.show(key, &id, &text);
        }
    }
}

/// Replaces `count` items from `start` on, and gives them. It moves only the shorter side of the list.
fn splice(list: &mut VecDeque<u64>, start: usize, count: usize, inserted: Vec<u64>) -> Vec<u64> {
    let (start, end) = (start.min(list.len()), start.saturating_add(count).min(list.len()));
    list.rotate_left(start);
    let removed = list.drain(..end - start).collect();
    let up_to_the_rest = start + inserted.len();
    list.extend(inserted);
    list.rotate_right(up_to_the_rest);
    removed
}
