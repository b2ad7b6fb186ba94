//! The trait behind every vocabulary.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use serde::{Serialize, de::DeserializeOwned};

use super::losses::Losses;
use crate::{
    entry::Fault,
    ledger::{Ending, Ledger},
    run::{Memory, Role},
};

/// One producer's way of writing events.
///
/// It knows its events by their shape, and tells the [`Ledger`] what each says. It keeps no account
/// of what is open or finished. Every method must be a pure function of its arguments, or replicas
/// will disagree.
pub trait Vocabulary: Send + Sync + 'static {
    /// What it must remember to read later events, such as the reply that a part's id stands for.
    /// Each run has its own, and checkpoints and settled logs hold them.
    type State: Default + Serialize + DeserializeOwned + Send + Sync + 'static;
    /// One of its events, which may borrow from the log.
    type Event<'a>;

    /// Its name, for notices.
    fn name(&self) -> &str;

    /// Change this with the vocabulary's behaviour, to retire older cursors and checkpoints.
    fn version(&self) -> u64 {
        0
    }

    /// Reads `json`, whose `type` is `name`, or empty if it has none. `None` says that the event is
    /// not of this vocabulary, and an error that it is, but is malformed. It is offered the events of
    /// others too, so look at `name` before parsing.
    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Self::Event<'a>>, Fault>;

    /// Tells the ledger what the event says.
    fn translate(&self, state: &mut Self::State, event: &Self::Event<'_>, ledger: &mut Ledger<'_>);

    /// Ends a run that it began, for a `run/end`.
    fn end_run(&self, _state: &mut Self::State, ending: Ending, ledger: &mut Ledger<'_>) {
        ledger.end_turn(ending);
    }

    /// What the event is to a run, which matters once its writer's run has been replaced.
    fn role<'e>(&self, _event: &'e Self::Event<'_>) -> Role<'e> {
        Role::Output
    }

    /// Whether the event only adds a piece to some streamed text. Such an event is quick to fold in a
    /// session of any size, so it need not go to another thread.
    fn is_token(&self, _event: &Self::Event<'_>) -> bool {
        false
    }

    /// The event's number, if the vocabulary numbers all the events of a session from 0.
    fn seq(&self, _event: &Self::Event<'_>) -> Option<u64> {
        None
    }

    /// Whether events of this type change the shared state, which is then incomplete if one is lost.
    fn changes_state(&self, _name: &str) -> bool {
        false
    }

    /// Takes out of a copy of its state, which a settled log is to hold, every word of what has been
    /// deleted or discarded. It is called only if something has been, and by default forgets everything.
    fn forget(&self, state: &mut Self::State, _losses: &Losses<'_>) {
        *state = Self::State::default();
    }
}

/// An event that a vocabulary has decoded.
pub(super) trait Known {
    fn seq(&self) -> Option<u64>;
    fn role(&self) -> Role<'_>;
    fn is_token(&self) -> bool;
    fn translate(&self, state: &mut Memory, ledger: &mut Ledger<'_>);
}

struct Decoded<'v, 'a, V: Vocabulary>(&'v V, &'v V::Event<'a>);

impl<V: Vocabulary> Known for Decoded<'_, '_, V> {
    fn seq(&self) -> Option<u64> {
        self.0.seq(self.1)
    }

    fn role(&self) -> Role<'_> {
        catch_unwind(AssertUnwindSafe(|| self.0.role(self.1))).unwrap_or(Role::Output)
    }

    fn is_token(&self) -> bool {
        catch_unwind(AssertUnwindSafe(|| self.0.is_token(self.1))).unwrap_or(false)
    }

    fn translate(&self, state: &mut Memory, ledger: &mut Ledger<'_>) {
        if let Some(state) = state.downcast_mut() {
            self.0.translate(state, self.1, ledger);
        }
    }
}

/// [`Vocabulary`] as a trait object. The translator only hands a vocabulary its own state.
pub(super) trait Erased: Send + Sync {
    fn name(&self) -> &str;
    fn version(&self) -> u64;
    /// Says whether the event is this vocabulary's, and if so gives it to `then`. With a callback,
    /// the event can stay on the stack though only the vocabulary knows its type.
    fn decode(
        &self,
        name: &str,
        json: &str,
        then: &mut dyn FnMut(&dyn Known),
    ) -> Result<bool, Fault>;
    fn end_run(&self, state: &mut Memory, ending: Ending, ledger: &mut Ledger<'_>);
    fn changes_state(&self, name: &str) -> bool;
    fn new_state(&self) -> Memory;
    fn save(&self, state: &Memory) -> Option<Vec<u8>>;
    fn load(&self, bytes: &[u8]) -> Option<Memory>;
    fn settle(&self, state: &Memory, losses: Option<&Losses<'_>>) -> Option<String>;
    fn resume(&self, json: &str) -> Option<Memory>;
}

impl<V: Vocabulary> Erased for V {
    fn name(&self) -> &str {
        Vocabulary::name(self)
    }

    fn version(&self) -> u64 {
        Vocabulary::version(self)
    }

    fn decode(
        &self,
        name: &str,
        json: &str,
        then: &mut dyn FnMut(&dyn Known),
    ) -> Result<bool, Fault> {
        // Events are large, so one is used where it was decoded, and never moved.
        let mut is_decoded = false;
        let decode = || match &Vocabulary::decode(self, name, json) {
            Ok(Some(event)) => {
                is_decoded = true;
                then(&Decoded(self, event));
                Ok(true)
            }
            Ok(None) => Ok(false),
            Err(fault) => Err(fault.clone()),
        };
        catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|panic| match is_decoded {
            true => resume_unwind(panic),
            false => Err(Fault::Panicked(Vocabulary::name(self).into())),
        })
    }

    fn end_run(&self, state: &mut Memory, ending: Ending, ledger: &mut Ledger<'_>) {
        if let Some(state) = state.downcast_mut() {
            Vocabulary::end_run(self, state, ending, ledger);
        }
    }

    fn changes_state(&self, name: &str) -> bool {
        Vocabulary::changes_state(self, name)
    }

    fn new_state(&self) -> Memory {
        Box::new(V::State::default())
    }

    fn save(&self, state: &Memory) -> Option<Vec<u8>> {
        rmp_serde::to_vec_named(state.downcast_ref::<V::State>()?).ok()
    }

    fn load(&self, bytes: &[u8]) -> Option<Memory> {
        Some(Box::new(rmp_serde::from_slice::<V::State>(bytes).ok()?))
    }

    fn settle(&self, state: &Memory, losses: Option<&Losses<'_>>) -> Option<String> {
        let mut copy = self.load(&self.save(state)?)?.downcast::<V::State>().ok()?;
        losses.into_iter().for_each(|losses| self.forget(&mut copy, losses));
        serde_json::to_string(&copy).ok()
    }

    fn resume(&self, json: &str) -> Option<Memory> {
        Some(Box::new(serde_json::from_str::<V::State>(json).ok()?))
    }
}
