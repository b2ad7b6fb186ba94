//! The definitions in use, with their state types erased.

use std::{any::Any, io, sync::Arc};

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::{Change, Context, Definition, Lens, Match, Publication, View};
use crate::{Target, definitions, event::Event};

pub(crate) type State = Box<dyn Any + Send + Sync>;

/// The definitions that a fold runs, in order. It is cheap to clone.
#[derive(Clone)]
pub struct Registry {
    definitions: Arc<Vec<Arc<dyn Erased>>>,
    /// The positions of the definitions that are offered tokens.
    token_readers: Arc<Vec<usize>>,
    built_in: usize,
}

/// A definition has the kind of one that is already registered.
#[derive(Debug, thiserror::Error)]
#[error("the kind {0:?} is already defined")]
pub struct DuplicateKind(String);

impl Registry {
    /// Every built-in kind.
    pub fn built_in() -> Self {
        let kinds = definitions::built_in();
        Self {
            built_in: kinds.len(),
            token_readers: Arc::new(
                (0..kinds.len()).filter(|at| kinds[*at].reads_tokens).collect(),
            ),
            definitions: Arc::new(kinds.into_iter().map(|kind| kind.definition).collect()),
        }
    }

    /// Adds a definition after those already there.
    pub fn with(mut self, definition: impl Definition) -> Result<Self, DuplicateKind> {
        let kind = Definition::kind(&definition);
        if self.position(kind).is_some() {
            return Err(DuplicateKind(kind.into()));
        }
        Arc::make_mut(&mut self.token_readers).push(self.definitions.len());
        Arc::make_mut(&mut self.definitions).push(Arc::new(definition));
        Ok(self)
    }

    /// Equal for registries that give the same view of every log.
    pub fn fingerprint(&self) -> u64 {
        let mut text = format!("{} {}", env!("CARGO_PKG_VERSION"), definitions::REVISION);
        for definition in self.all() {
            text += &format!(
                " {} {:?} {}",
                definition.kind(),
                definition.target(),
                definition.version()
            );
        }
        xxh3_64(text.as_bytes())
    }

    pub(crate) fn all(&self) -> &[Arc<dyn Erased>] {
        &self.definitions
    }

    /// The position of the `nth` definition that is offered a token or, if not, any other event.
    pub(crate) fn reader(&self, nth: usize, of_token: bool) -> Option<usize> {
        if of_token {
            self.token_readers.get(nth).copied()
        } else {
            (nth < self.definitions.len()).then_some(nth)
        }
    }

    pub(crate) fn has_extensions(&self) -> bool {
        self.definitions.len() > self.built_in
    }

    pub(crate) fn position(&self, kind: &str) -> Option<usize> {
        self.definitions.iter().position(|definition| definition.kind() == kind)
    }
}

/// [`Definition`] as a trait object. The assembler only hands a definition its own states.
pub(crate) trait Erased: Any + Send + Sync {
    fn kind(&self) -> &str;
    fn target(&self) -> Target;
    fn version(&self) -> u64;
    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>>;
    fn start(&self, event: &Event<'_>, context: &Context<'_>) -> State;
    fn update(&self, state: &mut State, event: &Event<'_>, context: &Context<'_>) -> Change;
    fn is_finished(&self, state: &State) -> bool;
    fn publication(&self, event: &Event<'_>) -> Publication;
    fn location_data(&self, state: &State) -> Option<Value>;
    fn view(&self, state: &State, lens: &mut Lens) -> serde_json::Result<Option<View<Value>>>;
    fn save(&self, state: &State, to: &mut dyn io::Write) -> Option<()>;
    fn load(&self, bytes: &[u8]) -> Option<State>;
}

impl<D: Definition> Erased for D {
    fn kind(&self) -> &str {
        Definition::kind(self)
    }

    fn target(&self) -> Target {
        Definition::target(self)
    }

    fn version(&self) -> u64 {
        Definition::version(self)
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        Definition::matches(self, event)
    }

    fn start(&self, event: &Event<'_>, context: &Context<'_>) -> State {
        Box::new(Definition::start(self, event, context))
    }

    fn update(&self, state: &mut State, event: &Event<'_>, context: &Context<'_>) -> Change {
        state
            .downcast_mut()
            .map_or(Change::NONE, |state| Definition::update(self, state, event, context))
    }

    fn is_finished(&self, state: &State) -> bool {
        state.downcast_ref().is_none_or(|state| Definition::is_finished(self, state))
    }

    fn publication(&self, event: &Event<'_>) -> Publication {
        Definition::publication(self, event)
    }

    fn location_data(&self, state: &State) -> Option<Value> {
        Definition::location_data(self, state.downcast_ref()?)
    }

    fn view(&self, state: &State, lens: &mut Lens) -> serde_json::Result<Option<View<Value>>> {
        let view = state.downcast_ref().and_then(|state| Definition::view(self, state, lens));
        let erase = |View { data, label, visibility }| {
            Ok(View { data: serde_json::to_value(data)?, label, visibility })
        };
        view.map(erase).transpose()
    }

    fn save(&self, state: &State, to: &mut dyn io::Write) -> Option<()> {
        rmp_serde::encode::write_named(to, state.downcast_ref::<D::State>()?).ok()
    }

    fn load(&self, bytes: &[u8]) -> Option<State> {
        Some(Box::new(rmp_serde::from_slice::<D::State>(bytes).ok()?))
    }
}
