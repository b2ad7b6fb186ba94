//! ADK.

use super::vocabulary::Vocabulary;
use crate::{entry::Fault, ledger::Ledger};

pub(super) struct Adk;

impl Vocabulary for Adk {
    type State = ();
    type Event<'a> = ();

    fn name(&self) -> &str {
        "ADK"
    }

    fn decode(&self, _: &str, _: &str) -> Result<Option<()>, Fault> {
        Ok(None)
    }

    fn translate(&self, (): &mut (), (): &(), _: &mut Ledger<'_>) {}
}
