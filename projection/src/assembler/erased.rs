//! A definition with its state type erased, so that one list can hold them all.

use std::{any::Any, io};

use serde_json::Value;

use super::{Change, Context, Definition, Lens, Match, Publication, View};
use crate::{event::Event, selection::Target};

pub(crate) type State = Box<dyn Any + Send + Sync>;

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
    fn to_json(&self, state: &State) -> Option<Value>;
    fn read_json(&self, json: Value) -> serde_json::Result<State>;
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

    fn to_json(&self, state: &State) -> Option<Value> {
        serde_json::to_value(state.downcast_ref::<D::State>()?).ok()
    }

    fn read_json(&self, json: Value) -> serde_json::Result<State> {
        Ok(Box::new(serde_json::from_value::<D::State>(json)?))
    }
}
