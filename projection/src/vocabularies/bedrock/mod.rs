//! Bedrock.

use super::vocabulary::Vocabulary;
use crate::{entry::Fault, ledger::Ledger};

pub(super) struct Bedrock;

impl Vocabulary for Bedrock {
    type State = ();
    type Event<'a> = ();

    fn name(&self) -> &str {
        "Bedrock"
    }

    fn decode(&self, _: &str, _: &str) -> Result<Option<()>, Fault> {
        Ok(None)
    }

    fn translate(&self, (): &mut (), (): &(), _: &mut Ledger<'_>) {}
}
