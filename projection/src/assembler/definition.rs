//! The trait behind every node kind.

use std::{borrow::Cow, collections::BTreeMap};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::Context;
use crate::{
    event::Event,
    node::Visibility,
    selection::{Part, Parts, Target},
};

/// A small state machine that turns events into the nodes of one kind.
///
/// Each id that [`matches`](Self::matches) names has a *context* with a state of its own. Every
/// method must be a pure function of its arguments, or replicas will disagree.
pub trait Definition: Send + Sync + 'static {
    /// What a context remembers. Checkpoints hold it.
    type State: Serialize + DeserializeOwned + Send + Sync + 'static;
    /// The node's `data`.
    type Data: Serialize;

    /// The `kind` of its nodes: letters, digits, `-`, `_` and `.`.
    fn kind(&self) -> &str;

    /// The projection that its nodes belong to.
    fn target(&self) -> Target {
        Target::Chat
    }

    /// Change this with the definition's behaviour, to retire older cursors and checkpoints.
    fn version(&self) -> u64 {
        0
    }

    /// Which of its contexts the event is for, if any.
    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>>;

    /// A new context's state. [`update`](Self::update) gets the same event next.
    fn start(&self, event: &Event<'_>, context: &Context<'_>) -> Self::State;

    /// Folds one matched event.
    fn update(&self, state: &mut Self::State, event: &Event<'_>, context: &Context<'_>) -> Change;

    /// Whether another start for the same id should open a new context.
    fn is_finished(&self, _state: &Self::State) -> bool {
        true
    }

    /// How soon viewers should see what the event changed.
    fn publication(&self, event: &Event<'_>) -> Publication {
        if event.is_token() { Publication::Frame } else { Publication::Immediate }
    }

    /// A value for other definitions to read from the context's turn or step.
    fn location_data(&self, _state: &Self::State) -> Option<Value> {
        None
    }

    /// The context's node as seen through `lens`, or `None` if it has nothing to show.
    fn view(&self, state: &Self::State, lens: &mut Lens) -> Option<View<Self::Data>>;
}

/// The contexts that an event is for.
#[derive(Debug)]
#[non_exhaustive]
pub enum Match<'e> {
    /// Opens a context for the id, unless an unfinished one has it.
    Start(Cow<'e, str>),
    /// Goes to the latest context with the id, and opens one if its start was lost.
    Update(Cow<'e, str>),
    /// Goes to the latest context with the id, if there is one.
    Known(Cow<'e, str>),
    /// Goes to every unfinished context.
    Unfinished,
    /// Drops the latest context with the id, and its node.
    Remove(Cow<'e, str>),
}

/// What an update did to its node.
#[derive(Debug)]
pub struct Change(pub(crate) Effect);

#[derive(Debug)]
pub(crate) enum Effect {
    None,
    Any,
    /// For each watcher that can see the string: its pointer, and the text added.
    Appended(Vec<Option<(String, String)>>),
}

impl Change {
    /// The node is as it was.
    pub const NONE: Self = Self(Effect::None);
    /// The node may differ. Viewers get the difference.
    pub const ANY: Self = Self(Effect::Any);

    /// [`ANY`](Self::ANY) if `changed`, else [`NONE`](Self::NONE).
    pub fn when(changed: bool) -> Self {
        if changed { Self::ANY } else { Self::NONE }
    }

    /// Stores `value` in `field`, and reports whether that made a difference.
    pub fn assign<T: PartialEq>(field: &mut T, value: T) -> Self {
        let changed = *field != value;
        *field = value;
        Self::when(changed)
    }
}

/// How soon a change is sent, from least to most urgent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Publication {
    /// With the next frame, or within a second.
    None,
    /// At the viewer's cadence.
    Frame,
    /// Now.
    #[default]
    Immediate,
}

/// What a definition says about its node. The assembler adds identity, order and location.
#[derive(Debug)]
pub struct View<D> {
    pub(crate) data: D,
    pub(crate) label: Option<String>,
    pub(crate) visibility: Visibility,
}

impl<D> View<D> {
    const LABEL_CHARS: usize = 200;

    /// A visible node with this `data`.
    pub fn new(data: D) -> Self {
        Self { data, label: None, visibility: Visibility::Visible }
    }

    /// Adds a label, made into one line of at most 200 characters.
    pub fn label(mut self, label: &str) -> Self {
        let breaks_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        let line =
            label.chars().take(Self::LABEL_CHARS).map(|c| if breaks_line(c) { ' ' } else { c });
        self.label = Some(line.collect());
        self
    }

    /// Marks the node as one that clients hold but do not draw.
    pub fn hidden(mut self) -> Self {
        self.visibility = Visibility::Hidden;
        self
    }
}

/// What one viewer may see of a node.
#[derive(Clone, Debug)]
pub struct Lens {
    hide: Parts,
    previews: bool,
    pub(crate) truncated: BTreeMap<String, usize>,
}

impl Lens {
    pub(crate) const PREVIEW_BYTES: usize = 16 << 10;

    pub(crate) fn whole(hide: Parts) -> Self {
        Self { hide, previews: false, truncated: BTreeMap::new() }
    }

    pub(crate) fn previews(hide: Parts) -> Self {
        Self { previews: true, ..Self::whole(hide) }
    }

    /// Whether `part` must be left out.
    pub fn hides(&self, part: Part) -> bool {
        self.hide.contains(part)
    }

    /// `text`, cut to a preview if it is large. `pointer` says where in the node it will stand.
    pub fn preview<'t>(&mut self, text: &'t str, pointer: impl FnOnce() -> String) -> &'t str {
        if !self.previews || text.len() <= Self::PREVIEW_BYTES {
            return text;
        }
        self.truncated.insert(pointer(), text.len());
        &text[..text.floor_char_boundary(Self::PREVIEW_BYTES)]
    }
}
