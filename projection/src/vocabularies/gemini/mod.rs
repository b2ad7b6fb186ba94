//! Gemini.

use super::vocabulary::Vocabulary;
use crate::{entry::Fault, ledger::Ledger};

pub(super) struct Gemini;

impl Vocabulary for Gemini {
    type State = ();
    type Event<'a> = ();

    fn name(&self) -> &str {
        "Gemini"
    }

    fn decode(&self, _: &str, _: &str) -> Result<Option<()>, Fault> {
        Ok(None)
    }

    fn translate(&self, (): &mut (), (): &(), _: &mut Ledger<'_>) {}
}
